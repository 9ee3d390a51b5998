"""What the rows of the families area share: a model with data, in memory and in files."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import markovkit as mk

MOVES = np.array([[0.91, 0.06, 0.03], [0.05, 0.88, 0.07], [0.08, 0.02, 0.90]])
START = np.array([0.4, 0.3, 0.3])
_NUMBERS = itertools.count()


@dataclass(frozen=True)
class Case:
    """A model, rows drawn from it, and the files that hold both."""

    model: Any
    x: Any
    model_file: Path
    data_file: Path

    @property
    def files(self) -> list[Path]:
        """As most commands take them."""
        return [self.model_file, self.data_file]


def saved(model: Any, folder: Path) -> Path:
    """A new file that holds the model."""
    file = folder / f"families-{next(_NUMBERS)}.json"
    model.save(file)
    return file


@cache
def drawn(make: Callable[[], Any], rows: int, folder: Path, gaps: bool = False) -> Case:
    """With `gaps`, every 53rd row is missing."""
    model = make()
    x = np.array(model.sample(rows, seed=1).observations, dtype=float if gaps else None)
    if gaps:
        x[7::53] = np.nan
    model_file = saved(model, folder)
    np.save(model_file.with_suffix(".npy"), x)
    return Case(model, x, model_file, model_file.with_suffix(".npy"))


def hmm_of(emission: mk.Emission) -> Callable[[], mk.HMM]:
    """Three states that last about ten steps."""
    return lambda: mk.HMM(START, MOVES, emission)
