"""Starting, pickling, summaries, reports, plots and the hmmlearn-style estimators."""

import pickle
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import markovkit as mk

from . import interfaces_data
from .row import Floor, Job, Peer, Row

SAVED = Path(__file__).parents[2] / "tests" / "saved" / "1"
_PASSES = ("log_likelihood", "viterbi", "smooth", "forecast", "residuals")


def _python(statement: str) -> Callable[[], object]:
    return lambda: subprocess.run([sys.executable, "-c", statement], check=True)


def _import(beside: Peer) -> Row:
    job = Job(_python("import markovkit"), beside=beside)
    return Row(f"import markovkit, beside {beside.name}", 1, 0, lambda *_: job)


@cache
def _hmm(states: int, columns: int = 3) -> mk.HMM:
    random = np.random.default_rng(states)
    moves = 0.8 * np.eye(states) + 0.2 * random.dirichlet(np.ones(states), states)
    means = random.normal(0, 3, (states, columns))
    return mk.HMM(np.full(states, 1 / states), moves, mk.Gaussian(means, np.ones_like(means)))


def _estimator(module: Any, model: mk.HMM, **options: Any) -> Any:
    estimator = module.GaussianHMM(model.states, init_params="", **options)
    estimator.startprob_, estimator.transmat_ = model.start.copy(), model.transitions.copy()
    estimator.means_, estimator.covars_ = model.emission.means.copy(), model.emission.variances
    estimator.n_features = model.emission.columns
    return estimator


def _hmmlearn(model: mk.HMM, **options: Any) -> Any:
    from hmmlearn import hmm

    return _estimator(hmm, model, implementation="scaling", **options)


def _ours(model: mk.HMM, **options: Any) -> Any:
    from markovkit import sklearn

    return _estimator(sklearn, model, **options)


def _copied(value: object) -> Callable[[], object]:
    return lambda: pickle.loads(pickle.dumps(value))


def _pickled_model(moves: int, _: Path) -> Job:
    model = _hmm(round(moves**0.5))
    return Job(_copied(model), beside=Peer("hmmlearn", _copied(_hmmlearn(model))))


def _pickled(name: str, make: Callable[[mk.HMM, Any], object], large: int) -> Row:
    def job(rows: int, _: Path) -> Job:
        x = _hmm(5).sample(rows, seed=1).observations
        return Job(_copied(make(_hmm(5), x)), beside=Floor("pickling the data", _copied(x)))

    return Row(f"pickle {name}", 170, large, job)


def _show(moves: int, folder: Path) -> Job:
    model, path = _hmm(round(moves**0.5)), folder / f"shown-{moves}.json"
    model.save(path)
    floor = Floor("numpy.array2string", lambda: np.array2string(model.transitions))
    return Job(model.describe, ["describe", path], ["show", path], floor)


def _summary(rows: int, _: Path) -> Job:
    x = _hmm(3).sample(rows, seed=1).observations
    fit = _hmm(3).fit(x)
    return Job(fit.summary, beside=Floor("standard errors", lambda: fit.model.standard_errors(x)))


def _page(kind: str) -> Row:
    """A saved model's tables and the pictures that need no data."""

    def job(*_: object) -> Job:
        path = SAVED / f"{kind}.json"
        model = mk.load(path)
        return Job(
            lambda: model.report().html(), ["report", path], ["show", path, "--format", "html"]
        )

    return Row(f"page of a saved {kind}", 1, 0, job)


def _kinds() -> dict[str, Any]:
    moves = _hmm(3).transitions
    shares = np.random.default_rng(1).dirichlet(np.ones(7), 7)
    return {
        "HMM": _hmm(5),
        "HMM of symbols": mk.HMM(moves[0], moves, mk.Categorical(shares[:3])),
        "mixture": mk.Mixture(moves[0], _hmm(3).emission),
        "chain": mk.MarkovChain(shares),
        "ARIMA": mk.ARIMA(ar=[0.5, -0.2, 0.1], ma=[0.3]),
        "linear system": mk.LinearDynamicalSystem(0.9 * moves, shares[:2, :3], [1] * 3, [1, 2]),
        "switching model": mk.SwitchingAutoregression(
            moves, intercepts=[-2, 0, 3], ar=[0.4, 0.1], variances=1
        ),
    }


def _report(kind: str) -> Row:
    def job(rows: int, folder: Path) -> Job:
        model = _kinds()[kind]
        x = np.asarray(model.sample(rows, seed=1).observations)
        files = folder / "drawn.json", folder / "drawn.npy"
        model.save(files[0])
        np.save(files[1], x)
        passes = [getattr(model, name) for name in _PASSES if hasattr(model, name)]
        passes = passes[:-1] if "symbols" in kind else passes
        floor = Floor("the passes that it draws", lambda: [run(x) for run in passes])
        return Job(lambda: model.report(x).html(), ["report", *files], ["report", *files], floor)

    return Row(f"report, {kind}", 170, 11_000, job)


def _plot(rows: int, _: Path) -> Job:
    from matplotlib.figure import Figure

    model = _hmm(3, 1)
    x = model.sample(rows, seed=1).observations

    def drawn(draw: Callable[[Any], object]) -> Callable[[], object]:
        def run() -> None:
            figure = Figure()
            draw(figure.subplots())
            figure.savefig("/dev/null", format="raw")

        return run

    by_hand = drawn(lambda ax: ax.scatter(range(rows), x, 4, model.viterbi(x).states))
    ours = drawn(lambda ax: mk.plot(model, x, "series", ax=ax))
    return Job(ours, beside=Peer("matplotlib's scatter", by_hand))


def _method(name: str, call: Callable[[Any, Any, Any], object], large: int = 7_000) -> Row:
    def job(rows: int, _: Path) -> Job:
        x = _hmm(5).sample(rows, seed=1).observations
        lengths = [rows // 3, rows - rows // 3]
        ours, theirs = (make(_hmm(5), n_iter=3, tol=0) for make in (_ours, _hmmlearn))
        peer = Peer("hmmlearn", lambda: call(theirs, x, lengths))
        return Job(lambda: call(ours, x, lengths), beside=peer)

    return Row(f"estimator's {name}", 170, large, job)


ROWS = [
    Row(
        "start the program",
        1,
        0,
        lambda *_: Job(program=["--version"], beside=Floor("an empty program", ["true"])),
    ),
    _import(Floor("NumPy", _python("import numpy"))),
    _import(Peer("hmmlearn", _python("import hmmlearn.hmm"))),
    *interfaces_data.ROWS,
    Row("pickle an HMM, by its moves", 25, 10_201, _pickled_model),
    _pickled("a fit", lambda model, x: model.fit(x, max_iterations=2), 3_000),
    _pickled("statistics", mk.HMM.expect, 0),
    _pickled("a path", mk.HMM.viterbi, 30_000),
    Row("describe an HMM, by its moves", 25, 10_201, _show),
    Row("summary of a fit", 170, 1_100, _summary),
    *map(_page, ["hmm-independent", "classifier", "dna", "profile", "tagger"]),
    *map(_report, _kinds()),
    Row("plot a series", 170, 11_000, _plot),
    _method("fit, 3 iterations", lambda own, x, lengths: own.fit(x, lengths)),
    _method("score", lambda own, x, lengths: own.score(x, lengths)),
    _method("predict", lambda own, x, lengths: own.predict(x, lengths)),
    _method("score_samples", lambda own, x, lengths: own.score_samples(x, lengths)),
    _method("bic", lambda own, x, lengths: own.bic(x, lengths)),
    _method("sample", lambda own, x, _: own.sample(len(x), 1), 700),
]
