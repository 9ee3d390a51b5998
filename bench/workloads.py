"""Seeded models, and data drawn from them, in a form that every contender can read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import markovkit as mk

Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Workload:
    """A model and its data as concatenated rows: T x D numbers, or T symbols."""

    model: mk.HMM
    rows: NDArray[Any]
    lengths: NDArray[np.int64]

    @property
    def family(self) -> str:
        """The name of the emission."""
        return str(self.model.emission.family)

    @property
    def has_missing(self) -> bool:
        """Whether any value is NaN."""
        return bool(np.isnan(self.rows).any())


def _rng() -> np.random.Generator:
    return np.random.default_rng(0)


def normalised(weights: Floats) -> Floats:
    """Each row divided by its sum."""
    rows: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return rows


def dense(states: int, stay: float = 0.8) -> Floats:
    """Transitions that stay with probability `stay` at least, and allow every move."""
    return stay * np.eye(states) + (1 - stay) * normalised(_rng().uniform(0.2, 1, (states, states)))


def categorical(states: int, symbols: int) -> mk.Emission:
    """States that favour different symbols."""
    return mk.Categorical(normalised(_rng().gamma(1, size=(states, symbols)) + 0.01))


def _means(*shape: int) -> Floats:
    """Neighbouring states overlap about equally, whatever the number of columns."""
    means: Floats = _rng().normal(size=shape) * 3 / np.sqrt(shape[-1])
    return means


def diagonal(states: int, columns: int = 1) -> mk.Emission:
    """Overlapping Gaussians with diagonal covariances."""
    return mk.Gaussian(_means(states, columns), _rng().uniform(0.5, 1.5, (states, columns)))


def full(states: int, columns: int) -> mk.Emission:
    """Overlapping Gaussians with full covariances."""
    factors = _rng().normal(size=(states, columns, 2 * columns))
    covariances = factors @ factors.transpose(0, 2, 1) / (4 * columns) + np.eye(columns) / 2
    return mk.Gaussian(_means(states, columns), covariances=covariances)


def mixture(states: int, components: int, columns: int) -> mk.Emission:
    """Overlapping Gaussian mixtures with diagonal covariances."""
    shape = (states, components, columns)
    weights = normalised(_rng().uniform(0.5, 1, shape[:2]))
    return mk.GaussianMixture(weights, _means(*shape), _rng().uniform(0.5, 1.5, shape))


def draw(
    emission: mk.Emission,
    lengths: Sequence[int],
    transitions: Floats | None = None,
    *,
    from_first_state: bool = False,
    missing: float = 0,
) -> Workload:
    """Builds the model and draws sequences from it, leaving out the share `missing` of values."""
    states = emission.states
    start = np.eye(states)[0] if from_first_state else np.full(states, 1 / states)
    model = mk.HMM(start, dense(states) if transitions is None else transitions, emission)
    # From a uniform start, the pieces of one long draw are possible sequences too.
    draws = lengths if from_first_state else [sum(lengths)]
    rows = np.concatenate([model.sample(n, seed=seed).observations for seed, n in enumerate(draws)])
    if emission.family != "categorical":
        rows = rows.reshape(len(rows), -1)
    if missing:
        rows[_rng().random(rows.shape) < missing] = np.nan
    return Workload(model, rows, np.array(lengths))
