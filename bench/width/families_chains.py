"""Markov chains: fitting, their verbs, and the analysis of dense and sparse ones."""

from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse, stats
from scipy.sparse import csgraph

import markovkit as mk

from .families_inputs import drawn, saved
from .row import Call, Floor, Job, Peer, Row, Words

_SYMBOLS = 13


def _dense(states: int) -> Any:
    return np.random.default_rng(0).dirichlet(np.ones(states), states)


def _chain() -> mk.MarkovChain:
    return mk.MarkovChain(_dense(_SYMBOLS))


def _cells(x: Any, order: int) -> Any:
    """Each move as one number."""
    cells = x[: len(x) - order]
    for lag in range(1, order + 1):
        cells = cells * _SYMBOLS + x[lag : len(x) - order + lag]
    return cells


def _counts(x: Any, order: int) -> Any:
    if order > 3:
        return np.unique(_cells(x, order), return_counts=True)
    counts = np.bincount(_cells(x, order), minlength=_SYMBOLS ** (order + 1))
    counts = counts.reshape(-1, _SYMBOLS)
    return counts / counts.sum(axis=1, keepdims=True)


def _fit(order: int, smoothing: Any, rows: int, folder: Path) -> Job:
    case = drawn(_chain, rows, folder)
    return Job(
        lambda: mk.fit_chain(case.x, order, smoothing=smoothing),
        ["chain-fit", *case.files, order, smoothing],
        ["fit", "chain", case.data_file, "--order", order, "--smoothing", smoothing],
        (Peer if order <= 3 else Floor)("NumPy's counts", lambda: _counts(case.x, order)),
    )


def _use(verb: str, rows: int, folder: Path) -> Job:
    case = drawn(_chain, rows, folder)
    model, x, files = case.model, case.x, case.files
    gappy = drawn(_chain, rows, folder, gaps=True)
    logs = np.log(model.transitions).ravel()
    look_up = Peer("NumPy", lambda: logs[_cells(x, 1)].sum())
    count = Floor("NumPy's counts", lambda: _counts(x, 1))
    lengths = np.diff(np.unique([0, *np.cumsum(np.arange(rows // 6) % 11 + 2) % rows, rows]))
    verbs: dict[str, tuple[Call, Words, Words, Peer]] = {
        "score": (lambda: model.log_likelihood(x), files, ["score", *files], look_up),
        "score of short sequences": (
            lambda: model.log_likelihood(x, lengths=lengths),
            [],
            [],
            Floor(look_up.name, look_up.run),
        ),
        "score through gaps": (
            lambda: model.log_likelihood(gappy.x),
            [],
            ["score", *gappy.files],
            Floor(look_up.name, look_up.run),
        ),
        "fit through gaps": (
            lambda: mk.fit_chain(gappy.x, gaps="bridge"),
            [],
            ["fit", "chain", gappy.data_file, "--gaps", "bridge"],
            count,
        ),
        "refit": (lambda: model.fit(x), files, [], count),
        "sample": (
            lambda: model.sample(rows, seed=2),
            files,
            ["sample", case.model_file, "--length", rows],
            Floor(
                "NumPy's independent draws",
                lambda: np.random.default_rng(2).choice(_SYMBOLS, rows, p=model.transitions[0]),
            ),
        ),
        "forecast": (lambda: model.forecast(x, steps=5), files, ["forecast", *files], count),
        "backtest": (lambda: model.backtest(x), files, ["backtest", *files], count),
        "order selection": (
            lambda: mk.select_chain(x, range(4)),
            files,
            ["fit", "chain", case.data_file, "--order", "0-3"],
            Peer("NumPy's counts", lambda: [_counts(x, order) for order in range(4)]),
        ),
        "independence": (
            lambda: mk.test_independence(x),
            files,
            ["test", "independence", case.data_file],
            Peer("SciPy", lambda: stats.chi2_contingency(_counts(x, 1) + 1)),
        ),
        "homogeneity": (
            lambda: mk.test_homogeneity(x, periods=3),
            files,
            ["test", "homogeneity", case.data_file, "--periods", 3],
            Floor("NumPy's counts", lambda: [_counts(part, 1) for part in np.array_split(x, 3)]),
        ),
    }
    python, cpp, program, beside = verbs[verb]
    return Job(python, [f"chain-{verb.replace(' ', '-')}", *cpp] if cpp else [], program, beside)


@cache
def _matrix(kind: str, states: int, folder: Path) -> tuple[Any, Path]:
    """A sparse chain has four moves a state. A fifth of an absorbing one is never left."""
    matrix = _dense(states) if kind != "sparse" else None
    if matrix is None:
        sources = np.arange(states)
        targets = np.c_[np.random.default_rng(0).integers(states, size=(states, 3)), sources + 1]
        places = np.repeat(sources, 4), targets.ravel() % states
        matrix = sparse.csr_array((np.full(4 * states, 0.25), places))
    if kind == "absorbing":
        matrix[: states // 5] = np.eye(states // 5, states)
    return matrix, saved(mk.MarkovChain(matrix), folder)


def _powers(matrix: Any, steps: int) -> Any:
    shares = np.eye(1, matrix.shape[0])[0]
    for _ in range(steps):
        shares = shares @ matrix
    return shares


def _analyse(kind: str, verb: str, states: int, folder: Path) -> Job:
    matrix, file = _matrix(kind, states, folder)
    chain = mk.MarkovChain(matrix)
    numpy = partial(Peer, "NumPy")

    def leaving(first: int) -> Any:
        return np.eye(states - first) - matrix[first:, first:]

    def stationary() -> Any:
        return np.linalg.solve(leaving(0).T + 1, np.ones(states))

    solve = numpy(stationary)
    passage = numpy(lambda: np.linalg.solve(leaving(1), np.ones(states - 1)))
    if kind == "sparse":
        solve = passage = Floor("100 products in SciPy", lambda: _powers(matrix, 100))
    python, beside = {
        # A chain remembers its stationary distribution, so those that need it build one anew.
        "stationary": (lambda: mk.MarkovChain(matrix).stationary(), solve),
        "classes": (
            chain.classes,
            Peer("SciPy", lambda: csgraph.connected_components(matrix, connection="strong")),
        ),
        "passage to a target": (lambda: chain.mean_first_passage([0]), passage),
        "all passage times": (
            chain.mean_first_passage,
            numpy(lambda: np.linalg.inv(leaving(0) + stationary())),
        ),
        "absorption": (
            chain.absorption,
            numpy(
                lambda: np.linalg.solve(leaving(states // 5), matrix[states // 5 :, : states // 5])
            ),
        ),
        "mixing rate": (chain.mixing_rate, numpy(lambda: np.linalg.eigvals(matrix))),
        "entropy rate": (
            lambda: mk.MarkovChain(matrix).entropy_rate(),
            numpy(lambda: stats.entropy(matrix, axis=1) @ stationary()),
        ),
        "prediction": (lambda: chain.predict([0], steps=23), numpy(lambda: _powers(matrix, 23))),
    }[verb]
    analyzed = verb in ("stationary", "absorption") and states < 999
    program: Words = ["analyze", file] if analyzed else []
    return Job(python, [f"chain-{verb.replace(' ', '-')}", file], program, beside)


_FITS = [(1, "none"), (3, "dirichlet"), (5, "kneser-ney"), (7, "modified-kneser-ney")]
_VERBS = {
    **dict.fromkeys(
        [
            *("score", "score of short sequences", "score through gaps", "refit", "sample"),
            *("forecast", "order selection", "independence", "homogeneity"),
        ],
        50_000,
    ),
    "fit through gaps": 5_000,
    "backtest": 5_000,
}
_DENSE = {
    "stationary": 3,
    "classes": 2,
    "passage to a target": 3,
    "all passage times": 3,
    "mixing rate": 3,
    "entropy rate": 3,
    "prediction": 2,
}
ROWS = [
    *(Row(f"chain fit, order {k}, {how}", 110, 50_000, partial(_fit, k, how)) for k, how in _FITS),
    *(Row(f"chain {verb}", 110, size, partial(_use, verb)) for verb, size in _VERBS.items()),
    *(
        Row(f"dense chain {verb}", 301, 43, partial(_analyse, "dense", verb), power)
        for verb, power in _DENSE.items()
    ),
    Row("dense chain absorption", 301, 43, partial(_analyse, "absorbing", "absorption"), 3),
    *(
        Row(f"sparse chain {verb}", 0, 3_100, partial(_analyse, "sparse", verb))
        for verb in ("stationary", "classes", "passage to a target", "prediction")
    ),
]
