"""The verbs of the hidden Markov model."""

from functools import cache
from pathlib import Path

import numpy as np

import markovkit as mk

from .row import Floor, Job, Row


@cache
def _case(rows: int, folder: Path) -> tuple[mk.HMM, np.ndarray, Path, Path]:
    model = mk.HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], mk.Gaussian([0, 3], [1, 1]))
    x = np.asarray(model.sample(rows, seed=1).observations)
    model_file, data_file = folder / "hmm.json", folder / f"hmm-{rows}.npy"
    model.save(model_file)
    np.save(data_file, x)
    return model, x, model_file, data_file


def _score(rows: int, folder: Path) -> Job:
    model, x, *files = _case(rows, folder)
    return Job(
        python=lambda: model.log_likelihood(x),
        cpp=["hmm-score", *files],
        program=["score", *files],
        beside=Floor("an exponential a row", lambda: np.exp(x)),
    )


ROWS = [Row("HMM score", 170, 130_000, _score)]
