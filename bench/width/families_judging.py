"""Selection, errors, backtests and comparisons, and every verb of mixtures."""

from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from hmmlearn.hmm import GaussianHMM
from scipy import special
from sklearn.mixture import GaussianMixture

import markovkit as mk

from .families_inputs import MOVES, START, drawn, hmm_of, saved
from .row import Floor, Job, Peer, Row

_LEVELS = np.array([-1.1, 1.7, 4.9])
_HMM = hmm_of(mk.Gaussian(_LEVELS, np.ones(3)))
_ANGLES = hmm_of(mk.VonMises(_LEVELS / 2, [1.3, 4.1, 11.7]))
_CENTRES = np.random.default_rng(0).normal(0, 3, (7, 3))


def _refits(x: Any, count: int) -> None:
    for _ in range(count):
        peer = GaussianHMM(3, init_params="", n_iter=1000, tol=1e-5, implementation="scaling")
        peer.startprob_, peer.transmat_ = START, MOVES
        peer.means_, peer.covars_ = _LEVELS[:, None], np.ones((3, 1))
        peer.fit(x[:, None])


def _judge(verb: str, rows: int, folder: Path) -> Job:
    case = drawn(_ANGLES if verb == "backtest of angles" else _HMM, rows, folder)
    model, x, files = case.model, case.x, case.files
    rival = mk.Mixture(START, model.emission)
    both = f"{case.model_file},{saved(rival, folder)}"

    def passes(count: int) -> Floor:
        return Floor(f"{count} E-steps", lambda: [model.expect(x) for _ in range(count)])

    backtest = Job(
        lambda: model.backtest(x), ["families-backtest", *files], ["backtest", *files], passes(100)
    )
    return {
        "select_hmm": Job(
            lambda: mk.select_hmm(x, range(1, 4)),
            ["families-select", *files],
            ["select", case.data_file, "--states", "1-3"],
            Floor("its three fits", lambda: [mk.fit_hmm(x, size) for size in range(1, 4)]),
        ),
        "standard errors": Job(
            lambda: model.standard_errors(x),
            ["families-errors", *files],
            ["standard-errors", *files],
            passes(2 * model.parameter_count),
        ),
        "bootstrap": Job(
            lambda: model.bootstrap(x, 11),
            ["families-bootstrap", *files],
            ["bootstrap", *files, "--replicates", 11],
            Peer("hmmlearn's refits", lambda: _refits(x, 11)),
        ),
        "ordinary residuals": Job(
            python=lambda: model.residuals(x, "ordinary"),
            program=["residuals", *files, "--kind", "ordinary"],
            beside=Floor("smooth", lambda: model.smooth(x)),
        ),
        "backtest": backtest,
        "backtest of angles": backtest,
        "compare": Job(
            lambda: mk.compare([model, rival], x, start=0),
            ["families-compare", *files],
            ["compare", case.data_file, "--models", both, "--start", 0],
            passes(100),
        ),
    }[verb]


def _mixture() -> mk.Mixture:
    spread = np.tile(np.eye(3) + 0.3, (7, 1, 1))
    return mk.Mixture(np.arange(3, 10) / 42, mk.Gaussian(_CENTRES, covariances=spread))


@cache
def _peer_mixture(iterations: int = 1) -> Any:
    model = _mixture()
    peer = GaussianMixture(7, max_iter=iterations, tol=0, init_params="random_from_data")
    peer.set_params(weights_init=model.weights, means_init=_CENTRES)
    return peer.fit(model.sample(500, seed=3).observations)


def _search(x: Any, components: int) -> object:
    """Ten starts, each of which stops near a thousandth of log-likelihood."""
    return GaussianMixture(components, n_init=10, tol=1e-3 / len(x), random_state=0).fit(x)


def _mix(verb: str, rows: int, folder: Path) -> Job:
    case = drawn(_mixture, rows, folder)
    model, x, files = case.model, case.x, case.files
    fit: list[Any] = ["fit", "mixture", case.data_file, "--components"]
    learn = partial(Peer, "scikit-learn")
    scores = Floor("its score", lambda: model.log_likelihood(x))
    python, program, beside = {
        "score": (
            lambda: model.log_likelihood(x),
            ["score", *files],
            learn(lambda: _peer_mixture().score(x)),
        ),
        "log-densities": (
            lambda: model.log_densities(x),
            [],
            learn(lambda: _peer_mixture().score_samples(x)),
        ),
        "responsibilities": (
            lambda: model.responsibilities(x),
            ["decode", *files, "--method", "smooth"],
            learn(lambda: _peer_mixture().predict_proba(x)),
        ),
        "assign": (
            lambda: model.assign(x),
            ["decode", *files],
            learn(lambda: _peer_mixture().predict(x)),
        ),
        "sample": (
            lambda: model.sample(rows, seed=2),
            ["sample", case.model_file, "--length", rows],
            learn(lambda: np.random.default_rng(2).permutation(_peer_mixture().sample(rows)[0])),
        ),
        "forecast": (lambda: model.forecast(x, steps=3), ["forecast", *files], scores),
        "residuals": (
            lambda: model.residuals(x),
            ["residuals", *files, "--checks"],
            Peer(
                "SciPy",
                lambda: special.ndtri(special.ndtr(x[..., None] - _CENTRES.T) @ model.weights),
            ),
        ),
        "standard errors": (
            lambda: model.standard_errors(x),
            ["standard-errors", *files],
            Floor("276 scores", lambda: [model.log_likelihood(x) for _ in range(276)]),
        ),
        "training": (
            lambda: model.fit(x, method="em", max_iterations=9, tolerance=0),
            [],
            learn(lambda: _peer_mixture(9).fit(x)),
        ),
        "default fit": (lambda: mk.fit_mixture(x, 7), [*fit, 7], learn(lambda: _search(x, 7))),
        "selection": (
            lambda: mk.select_mixture(x, range(1, 4)),
            [*fit, "1-3"],
            learn(lambda: [_search(x, size) for size in range(1, 4)]),
        ),
        "against an HMM": (
            lambda: mk.compare_with_hmm(x, 2),
            [*fit, 2, "--compare-hmm"],
            Floor("both fits", lambda: (mk.fit_mixture(x, 2), mk.fit_hmm(x, 2))),
        ),
    }[verb]
    return Job(python, [f"mixture-{verb.replace(' ', '-')}", *files], program, beside)


_JUDGING = {
    "select_hmm": (90, 700),
    "standard errors": (90, 7_000),
    "bootstrap": (0, 700),
    "ordinary residuals": (90, 7_000),
    "backtest": (90, 700),
    "backtest of angles": (0, 90),
    "compare": (90, 700),
}
_MIXING = {
    **dict.fromkeys(
        ["score", "log-densities", "responsibilities", "assign", "sample", "forecast", "residuals"],
        (70, 7_000),
    ),
    **dict.fromkeys(["standard errors", "training"], (0, 3_000)),
    **dict.fromkeys(["default fit", "selection", "against an HMM"], (0, 500)),
}
ROWS = [
    *(Row(verb, *sizes, partial(_judge, verb)) for verb, sizes in _JUDGING.items()),
    *(Row(f"mixture {verb}", *sizes, partial(_mix, verb)) for verb, sizes in _MIXING.items()),
]
