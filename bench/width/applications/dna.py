"""DNA models of five states and order 3. A size is the number of letters."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import markovkit as mk

from ..row import Floor, Job, Peer, Row
from .saved import file_rows

STATES = 5


@cache
def _model(folder: Path, states: int = STATES, order: int = 3) -> tuple[mk.DNAModel, Path]:
    rng = np.random.default_rng(0)
    moves = 0.997 * np.eye(states) + 0.003 * rng.dirichlet(np.ones(states), states)
    bases = rng.dirichlet(np.full(4, 6), (states, 4**order))
    names = ["background", *(f"kind{k}" for k in range(1, states))]
    model = mk.DNAModel(np.full(states, 1 / states), moves, bases, state_names=names)
    model.save(path := folder / f"dna-{states}-{order}.json")
    return model, path


@cache
def _genome(size: int, folder: Path, ambiguous: bool) -> tuple[str, np.ndarray, Path]:
    """If `ambiguous`, one letter in 700 is, and there is a gap in every 50,000."""
    draw = _model(folder)[0].sample(size, seed=1)
    letters = np.frombuffer(str(draw.observations).encode(), "S1").copy()
    if ambiguous:
        letters[300::700] = np.resize(np.frombuffer(b"RYNSKB", "S1"), len(letters[300::700]))
        letters[(np.arange(size) - 1000) % 50_000 < 900] = b"N"
    text, path = letters.tobytes().decode(), folder / f"genome-{size}-{ambiguous}.fa"
    path.write_text(f">chr\n{text}\n")
    return text, draw.states, path


def _peer(model: mk.DNAModel, verb: str, size: int) -> Peer:
    """It has no contexts and no ambiguous letters, and its symbols are numbered already."""
    from hmmlearn.hmm import CategoricalHMM

    peer = CategoricalHMM(STATES, n_features=4, implementation="scaling")
    peer.startprob_, peer.transmat_ = model.start, model.transitions
    peer.emissionprob_ = model.probabilities[:, 0]
    x = size if verb == "sample" else np.random.default_rng(0).integers(0, 4, (size, 1))
    return Peer("hmmlearn, order 0", lambda: getattr(peer, verb)(x))


def _verb(name: str, peer: str, ambiguous: bool, *command: str) -> Callable[[int, Path], Job]:
    def job(size: int, folder: Path) -> Job:
        (model, saved), (text, states, path) = _model(folder), _genome(size, folder, ambiguous)
        given: tuple[Any, ...] = (text, states) if name == "log_probability" else (text,)
        return Job(
            python=lambda: getattr(model, name)(*given),
            cpp=[f"dna-{name}", saved, path],
            program=[command[0], saved, path, *command[1:]] if command else [],
            beside=_peer(model, peer, size),
        )

    return job


def _sample(size: int, folder: Path) -> Job:
    model, saved = _model(folder)
    return Job(
        python=lambda: model.sample(size, seed=1),
        cpp=["dna-sample", saved, size],
        program=["sample", saved, "--length", size],
        beside=_peer(model, "sample", size),
    )


def _fit(size: int, folder: Path) -> Job:
    (text, states, path), bed = _genome(size, folder, True), folder / "known.bed"
    known = [("chr", run.start, run.end, "_abcd"[run.state]) for run in mk.segments(states)]
    mk.write_bed(known, bed)
    return Job(
        python=lambda: mk.fit_dna({"chr": text}, known, order=3),
        cpp=["dna-fit", path, bed],
        program=["fit", "dna", path, "--intervals", bed, "--order", 3],
        beside=Floor("counting pairs", lambda: np.bincount(states[1:] * STATES + states[:-1])),
    )


_VERBS = [
    ("log_likelihood", "score", "score"),
    ("viterbi", "predict"),
    ("annotate", "predict", "decode", "--format", "bed"),
    ("smooth", "predict_proba"),
    ("filter", "predict_proba"),
    ("most_likely_states", "predict_proba"),
    ("log_probability", "score"),
]
ROWS = [
    Row("dna fit", 2300, 70_000, _fit),
    *(
        Row(f"dna {name}{note}", 2300, 70_000, _verb(name, peer, bool(note), *command))
        for note in ("", ", ambiguous letters")
        for name, peer, *command in _VERBS
    ),
    Row("dna sample", 230, 23_000, _sample),
    *file_rows("dna", 2, 3, lambda states, folder: _model(folder, states, 5)[1]),
]
