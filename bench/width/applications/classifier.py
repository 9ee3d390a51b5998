"""Classifiers of tables and of pen strokes. A size is the number of sequences."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import markovkit as mk

from ..row import Floor, Job, Peer, Row, Words
from .saved import file_rows

CLASSES, STATES = 3, 5
Table = tuple[list[np.ndarray], list[int], Path]


def _table(sequences: list[np.ndarray], header: str, path: Path, classes: int = CLASSES) -> Table:
    labels = [k % classes for k in range(len(sequences))]
    ids = np.repeat(np.arange(len(sequences)), [len(own) for own in sequences])
    rows = np.column_stack([ids, ids % classes, np.concatenate(sequences)])
    np.savetxt(path, rows, "%.7g", ",", header=f"id,kind,{header}", comments="")
    return sequences, labels, path


@cache
def _curves(count: int, folder: Path, classes: int = CLASSES) -> Table:
    """Each class passes through levels of its own in three columns, at any speed."""
    rng = np.random.default_rng(0)
    levels = rng.normal(0, 2, (classes, STATES, 3))
    paths = [np.sort(rng.integers(0, STATES, n)) for n in rng.integers(19, 54, count)]
    sequences = [rng.normal(levels[k % classes, path]) for k, path in enumerate(paths)]
    return _table(sequences, "a,b,c", folder / f"curves-{count}-{classes}.csv", classes)


@cache
def _strokes(count: int, folder: Path) -> Table:
    """Lissajous figures in two strokes."""
    rng = np.random.default_rng(0)
    times = [np.linspace(0, 6, n) for n in rng.integers(23, 61, count)]
    sequences = [
        rng.normal(
            np.column_stack([np.cos(t), np.sin((1 + k % CLASSES) * t), t > 4]), [0.1, 0.1, 0]
        )
        for k, t in enumerate(times)
    ]
    return _table(sequences, "x,y,stroke", folder / f"strokes-{count}.csv")


@cache
def _model(folder: Path, classes: int = CLASSES, pen: bool = False) -> tuple[mk.Classifier, Path]:
    table = _strokes(150, folder) if pen else _curves(7 * classes, folder, classes)
    shape: dict[str, Any] = {} if pen else {"states": STATES, "topology": "left-to-right"}
    model = mk.fit_classifier(table[2], by="id", label="kind", **shape).model
    model.save(path := folder / f"classifier-{classes}-{pen}.json")
    return model, path


def _peer_fit(sequences: list[np.ndarray], states: int, in_order: bool = False) -> list[Any]:
    """One run for each class, which stops at our tolerance."""
    from hmmlearn.hmm import GaussianHMM

    models = []
    for own in (sequences[k::CLASSES] for k in range(CLASSES)):
        x = np.concatenate(own)
        model = GaussianHMM(states, "full", n_iter=200, tol=1e-3 * len(x), random_state=0)
        model.implementation = "scaling"
        if in_order:
            model.init_params, model.startprob_ = "c", np.eye(states)[0]
            moves = np.eye(states) + np.eye(states, k=1)
            model.transmat_ = moves / moves.sum(1, keepdims=True)
            parts = np.concatenate([np.arange(len(s)) * states // len(s) for s in own])
            model.means_ = np.array([x[parts == state].mean(0) for state in range(states)])
        models.append(model.fit(x, [len(s) for s in own]))
    return models


def _fit(topology: str) -> Callable[[int, Path], Job]:
    def job(count: int, folder: Path) -> Job:
        x, labels, path = _curves(count, folder)
        shape: dict[str, Any] = {"states": STATES, "topology": topology}
        options: Words = [
            "--by",
            "id",
            "--label",
            "kind",
            "--states",
            STATES,
            "--topology",
            topology,
        ]
        return Job(
            python=lambda: mk.fit_classifier(x, labels, **shape),
            cpp=["classifier-fit", path, STATES, topology],
            program=["fit", "classifier", path, *options],
            beside=Peer("hmmlearn", lambda: _peer_fit(x, STATES, topology != "full")),
        )

    return job


def _default_fit(count: int, folder: Path) -> Job:
    x, labels, path = _curves(count, folder)
    return Job(
        python=lambda: mk.fit_classifier(x, labels),
        cpp=["classifier-fit", path],
        program=["fit", "classifier", path, "--by", "id", "--label", "kind"],
        beside=Peer("hmmlearn, 1 to 6 states", lambda: [_peer_fit(x, n) for n in (1, 2, 3, 4, 6)]),
    )


@cache
def _peer_models(folder: Path) -> list[Any]:
    return _peer_fit(_curves(7 * CLASSES, folder)[0], STATES, in_order=True)


def _classify(count: int, folder: Path) -> Job:
    (x, labels, path), (model, saved) = _curves(count, folder), _model(folder)
    return Job(
        python=lambda: model.classify(x, labels),
        cpp=["classifier-classify", saved, path],
        program=["classify", saved, path],
        beside=Peer("hmmlearn", lambda: [m.score(s) for m in _peer_models(folder) for s in x]),
    )


def _predict_frame(count: int, folder: Path) -> Job:
    import pandas as pd

    frame, model = pd.read_csv(_curves(count, folder)[2]), _model(folder)[0]

    def peer() -> object:
        groups = [own[["a", "b", "c"]].to_numpy() for _, own in frame.groupby("id")]
        return [m.score(own) for m in _peer_models(folder) for own in groups]

    return Job(python=lambda: model.predict(frame), beside=Peer("hmmlearn", peer))


def _pen_features(count: int, folder: Path) -> Job:
    x, _, path = _strokes(count, folder)
    even = np.linspace(0, 1, 32)

    def resampled() -> object:
        return [np.interp(even, np.cumsum(np.hypot(*np.diff(s[:, :2].T))), s[1:, 0]) for s in x]

    return Job(
        python=lambda: mk.PenFeatures()(x),
        cpp=["pen-features", path],
        beside=Floor("NumPy resampling x", resampled),
    )


def _pen_fit(count: int, folder: Path) -> Job:
    x, labels, path = _strokes(count, folder)
    return Job(
        python=lambda: mk.fit_classifier(x, labels, features="pen"),
        cpp=["classifier-fit", path],
        program=["fit", "classifier", path, "--by", "id", "--label", "kind"],
        beside=Peer("hmmlearn", lambda: _peer_fit(list(mk.PenFeatures()(x)), 12)),
    )


def _pen_classify(count: int, folder: Path) -> Job:
    (x, _, path), (model, saved) = _strokes(count, folder), _model(folder, pen=True)
    cells = np.ones(count * 32 * sum(own.states for own in model.models))
    return Job(
        python=lambda: model.probabilities(x),
        cpp=["classifier-classify", saved, path],
        program=["classify", saved, path],
        beside=Floor("an exponential a row and state", lambda: np.exp(cells)),
    )


ROWS = [
    Row("classifier fit, left to right", 21, 210, _fit("left-to-right")),
    Row("classifier fit, connected", 21, 90, _fit("full")),
    Row("classifier fit, default", 0, 24, _default_fit),
    Row("classifier classify", 7, 210, _classify),
    Row("classifier predict, DataFrame", 7, 210, _predict_frame),
    *file_rows("classifier", 3, 17, lambda classes, folder: _model(folder, classes)[1]),
    Row("pen features", 7, 190, _pen_features),
    Row("pen fit", 0, 190, _pen_fit),
    Row("pen classify", 7, 190, _pen_classify),
]
