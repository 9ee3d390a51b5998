"""Each emission family's score, sample, default fit and residuals, with and without inputs."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from hmmlearn import _hmmc
from scipy import special, stats

import markovkit as mk

from .families_inputs import MOVES, START, Case, drawn, hmm_of, saved
from .row import Floor, Job, Peer, Row

_RISE, _SHARES, _ZEROS = np.array([1.3, 4.1, 11.7]), np.array([0.13, 0.47, 0.81]), np.full(3, 0.23)
_TABLE = np.random.default_rng(0).dirichlet(np.full(5, 2), 3)

# Each with SciPy's distribution, given the states to take. That of a zero-inflated family lacks the
# zeros, which spares the peer some work.
_LAWS: list[tuple[mk.Emission, Callable[[Any], Any]]] = [
    (mk.Gaussian(_RISE, _SHARES), lambda k: stats.norm(_RISE[k], _SHARES[k] ** 0.5)),
    (mk.Poisson(300 * _RISE), lambda k: stats.poisson(300 * _RISE[k])),
    (mk.Bernoulli(_SHARES), lambda k: stats.bernoulli(_SHARES[k])),
    (mk.Binomial(_SHARES, 37), lambda k: stats.binom(37, _SHARES[k])),
    (
        mk.NegativeBinomial(90 * _RISE, _RISE),
        lambda k: stats.nbinom(_RISE[k], 1 / 91),
    ),
    (mk.Exponential(_RISE**2), lambda k: stats.expon(0, _RISE[k] ** -2)),
    (mk.Gamma(_RISE, _SHARES), lambda k: stats.gamma(_RISE[k], 0, _SHARES[k])),
    (mk.Lognormal(_RISE, _SHARES), lambda k: stats.lognorm(_SHARES[k] ** 0.5, 0, np.exp(_RISE[k]))),
    (mk.Beta(_RISE, _RISE[::-1]), lambda k: stats.beta(_RISE[k], _RISE[::-1][k])),
    (mk.StudentT(_RISE, _SHARES, 3 + _RISE), lambda k: stats.t(3 + _RISE[k], _RISE[k], _SHARES[k])),
    (mk.VonMises(6 * _SHARES - 3, _RISE), lambda k: stats.vonmises(_RISE[k], 6 * _SHARES[k] - 3)),
    (mk.ZeroInflatedPoisson(3 * _RISE, _ZEROS), lambda k: stats.poisson(3 * _RISE[k])),
    (mk.ZeroInflatedBinomial(_SHARES, 37, _ZEROS), lambda k: stats.binom(37, _SHARES[k])),
    (
        mk.ZeroInflatedNegativeBinomial(5 * _RISE, _RISE, _ZEROS),
        lambda k: stats.nbinom(_RISE[k], 1 / 6),
    ),
    (mk.ZeroInflatedExponential(_RISE**2, _ZEROS), lambda k: stats.expon(0, _RISE[k] ** -2)),
    (mk.ZeroInflatedGamma(_RISE, _SHARES, _ZEROS), lambda k: stats.gamma(_RISE[k], 0, _SHARES[k])),
    (
        mk.ZeroInflatedLognormal(_RISE, _SHARES, _ZEROS),
        lambda k: stats.lognorm(_SHARES[k] ** 0.5, 0, np.exp(_RISE[k])),
    ),
    (mk.ZeroInflatedBeta(_RISE, _RISE[::-1], _ZEROS), lambda k: stats.beta(_RISE[k], 4.1)),
]
_Make = Callable[[], mk.HMM]
_Law = Callable[[Any], Any]


def _forward(logs: Any) -> object:
    return _hmmc.forward_scaling(START, MOVES, np.exp(np.fmin(np.fmax(logs, -600), 600)))


def _score(make: _Make, law: Any, rows: int, folder: Path) -> Job:
    case = drawn(make, rows, folder, gaps=True)
    log_density = law.logpmf if hasattr(law, "logpmf") else law.logpdf
    return Job(
        python=lambda: case.model.log_likelihood(case.x),
        cpp=["families-score", *case.files],
        program=["score", *case.files],
        beside=Peer("SciPy and hmmlearn", lambda: _forward(log_density(case.x[:, None]))),
    )


def _sample(make: _Make, draw: Callable[[int], object], rows: int, folder: Path) -> Job:
    model = make()
    file = saved(model, folder)
    return Job(
        python=lambda: model.sample(rows, seed=2),
        cpp=["families-sample", file, rows],
        program=["sample", file, "--length", rows],
        beside=Floor("SciPy's draws, given the states", lambda: draw(rows)),
    )


def _draw(law: _Law, rows: int) -> object:
    return law(np.arange(rows) % 3).rvs(random_state=np.random.default_rng(2))


def _e_steps(case: Case) -> Floor:
    return Floor("300 E-steps", lambda: [case.model.expect(case.x) for _ in range(300)])


def _fit(make: _Make, rows: int, folder: Path) -> Job:
    case = drawn(make, rows, folder, gaps=True)
    family = case.model.emission.family
    return Job(
        python=lambda: mk.fit_hmm(case.x, 3, family),
        cpp=["families-fit", *case.files],
        program=["fit", "hmm", case.data_file, "--states", 3, "--emission", family],
        beside=_e_steps(case),
    )


def _quantiles(law: Any, x: Any) -> object:
    return special.ndtri(law.cdf(x[:, None]) @ START)


def _residuals(make: _Make, law: Any, rows: int, folder: Path) -> Job:
    case = drawn(make, rows, folder, gaps=True)
    return Job(
        python=lambda: case.model.residuals(case.x),
        cpp=["families-residuals", *case.files],
        program=["residuals", *case.files, "--checks"],
        beside=Peer("SciPy's cdf, given the filter", lambda: _quantiles(law, case.x)),
    )


def _family_rows() -> Iterator[Row]:
    for emission, law in _LAWS:
        make, name, each = hmm_of(emission), emission.family, law(slice(None))
        yield Row(f"{name} score", 0, 9_000, partial(_score, make, each))
        yield Row(f"{name} sample", 0, 9_000, partial(_sample, make, partial(_draw, law)))
        yield Row(f"{name} default fit", 0, 450, partial(_fit, make))
        yield Row(f"{name} residuals", 0, 9_000, partial(_residuals, make, each))
    make, shares = hmm_of(mk.Multinomial(_TABLE, 59)), stats.multinomial(59, _TABLE)
    draw = partial(np.random.default_rng(2).multinomial, 59, _TABLE[0])
    yield Row("multinomial score", 0, 9_000, partial(_score, make, shares))
    yield Row("multinomial sample", 0, 9_000, partial(_sample, make, draw))
    yield Row("multinomial default fit", 0, 450, partial(_fit, make))


_INPUTS = [f"z{k}" for k in range(5)]
_SLOPES = np.random.default_rng(0).normal(0, 0.3, (3, 3, 5))
_LINES = np.c_[[-1.5, 0.5, 2], _SLOPES[0]]
_GIVEN: dict[str, tuple[Any, mk.Emission, Callable[[Any], Any]]] = {
    "gaussian regression": (MOVES, mk.GaussianRegression(_LINES, _SHARES), stats.norm),
    "poisson regression": (MOVES, mk.PoissonRegression(_LINES), lambda t: stats.poisson(np.exp(t))),
    "logistic regression": (
        MOVES,
        mk.LogisticRegression(_LINES),
        lambda t: stats.bernoulli(special.expit(t)),
    ),
    "logit transitions": (
        mk.LogitTransitions(np.dstack([np.log(MOVES), _SLOPES])),
        mk.Gaussian(_RISE, _SHARES),
        stats.norm,
    ),
}


@cache
def _with_inputs(name: str, rows: int, folder: Path) -> tuple[Case, dict[str, Any]]:
    """The case, and the keyword that gives its inputs."""
    transitions, emission, _ = _GIVEN[name]
    keyword = "covariates" if name == "logit transitions" else "regressors"
    given: dict[str, Any] = {keyword: np.random.default_rng(1).normal(size=(rows, 5))}
    model = mk.HMM(START, transitions, emission)
    y = np.asarray(model.sample(seed=1, **given).observations)
    names: dict[str, Any] = {"columns": ["y"], keyword: _INPUTS}
    file = saved(model.with_names(**names), folder)
    table = pd.DataFrame(given[keyword].round(3), columns=_INPUTS).assign(y=y)
    table.to_csv(file.with_suffix(".csv"), index=False)
    return Case(model, y, file, file.with_suffix(".csv")), given


def _given_inputs(verb: str, name: str, rows: int, folder: Path) -> Job:
    case, given = _with_inputs(name, rows, folder)
    ((keyword, z),), model, y = given.items(), case.model, case.x
    law, family, plain = _GIVEN[name][2], model.emission.family, hmm_of(_LAWS[0][0])()
    fitting = ["--columns", "y", f"--{keyword}", ",".join(_INPUTS), "--emission", family]
    return {
        "E-step": Job(
            python=lambda: model.expect(y, **given),
            cpp=["families-expect", *case.files],
            beside=Floor("a plain Gaussian's", lambda: plain.expect(y)),
        ),
        "sample": Job(
            python=lambda: model.sample(seed=2, **given),
            program=["sample", case.model_file, "--inputs", case.data_file],
            beside=Floor("a plain Gaussian's", lambda: plain.sample(rows, seed=2)),
        ),
        "default fit": Job(
            python=lambda: mk.fit_hmm(y, 3, family, **given),
            cpp=["families-fit", *case.files],
            program=["fit", "hmm", case.data_file, "--states", 3, *fitting],
            beside=Floor("300 E-steps", lambda: [model.expect(y, **given) for _ in range(300)]),
        ),
        "residuals": Job(
            python=lambda: model.residuals(y, **given),
            cpp=["families-residuals", *case.files],
            program=["residuals", *case.files, "--checks"],
            beside=Peer(
                "SciPy's cdf, given the filter",
                lambda: _quantiles(law(_LINES[:, 0] + z @ _LINES[:, 1:].T), y),
            ),
        ),
    }[verb]


ROWS = [
    *_family_rows(),
    *(
        Row(f"{name} {verb}", 0, size, partial(_given_inputs, verb, name))
        for name in _GIVEN
        for verb, size in {
            "E-step": 3_000,
            "sample": 3_000,
            "default fit": 300,
            "residuals": 3_000,
        }.items()
    ),
]
