"""Seeded hidden Markov models of many kinds, and data drawn from them."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import markovkit as mk

Floats = NDArray[np.float64]

# "variance" states share their mean. The other Gaussian ones differ in mean and in spread.
EMISSIONS = ("one column", "diagonal", "full", "variance", "mixture", "poisson", "categorical")
CHAINS = ("sticky", "fast", "cyclic", "left-to-right", "rare")


@dataclass(frozen=True)
class Trial:
    """Data, the model that made them, and the options for `fit_hmm`."""

    name: str
    truth: mk.HMM
    sequences: list[Floats]
    options: dict[str, Any]


def _normalised(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def _transitions(rng: np.random.Generator, chain: str, states: int) -> Floats:
    same, following = np.eye(states), np.roll(np.eye(states), 1, axis=1)
    elsewhere = _normalised(rng.gamma(1.0, size=(states, states)) * (1 - same) + 1e-3)
    if chain == "fast":
        return _normalised(rng.gamma(0.6, size=(states, states)) * (1 - 0.7 * same) + 0.01)
    if chain == "cyclic":
        stay = rng.uniform(0.05, 0.7)
        return stay * same + (0.97 - stay) * following + 0.03 * elsewhere
    stays = rng.uniform(0.85, 0.98, (states, 1))
    if chain == "left-to-right":
        stays[-1] = 1
        return stays * same + (1 - stays) * following
    if chain == "rare":
        # The last state is entered at about one step in 250, and lasts about five.
        elsewhere[:, -1], stays[-1] = 0, 0.8
        moves = stays * same + (1 - stays) * _normalised(elsewhere)
        moves[:-1, -1] = 0.004
        return _normalised(moves)
    return stays * same + (1 - stays) * elsewhere


def _means(rng: np.random.Generator, count: int, columns: int) -> Floats:
    """Neighbours lie about 1.5 to 4 standard deviations apart."""
    if columns == 1:
        return rng.permutation(np.cumsum(rng.uniform(1.5, 4, count)))[:, None]
    means = rng.normal(size=(count, columns))
    distances = np.linalg.norm(means[:, None] - means, axis=-1) + np.diag(np.full(count, np.inf))
    return means * float(rng.uniform(2, 4) / np.median(distances.min(axis=1)))


def _covariances(rng: np.random.Generator, states: int, columns: int) -> Floats:
    factors = rng.normal(size=(states, columns, columns + 2))
    return factors @ np.swapaxes(factors, 1, 2) / (columns + 2) + 0.2 * np.eye(columns)


def _emission(
    rng: np.random.Generator, kind: str, states: int
) -> tuple[mk.Emission, dict[str, Any]]:
    if kind == "poisson":
        roots = 0.3 + np.cumsum(rng.uniform(0.7, 1.8, states))
        return mk.Poisson(rng.permutation(roots**2)), {"emission": kind}
    if kind == "categorical":
        symbols = int(rng.integers(states + 2, 21))
        rows = _normalised(rng.gamma(0.4, size=(states, symbols)) + 0.004)
        return mk.Categorical(rows), {"emission": kind, "symbols": range(symbols)}
    if kind == "mixture":
        columns, components = int(rng.integers(1, 5)), int(rng.integers(2, 4))
        means = _means(rng, states * components, columns).reshape(states, components, columns)
        weights = rng.dirichlet(np.full(components, 5), states)
        mixture = mk.GaussianMixture(weights, means, rng.uniform(0.5, 1.5, means.shape))
        options = {"emission": "gaussian-mixture", "components": components}
        return mixture, options | {"covariance": "diagonal"}
    if kind == "variance":
        shape = states, int(rng.integers(1, 4))
        deviations = np.cumprod(rng.uniform(1.8, 3, shape), axis=0)[rng.permutation(states)]
        return mk.Gaussian(np.zeros(shape), deviations**2), {"covariance": "diagonal"}
    columns = 1 if kind == "one column" else int(rng.integers(2, 9))
    means = _means(rng, states, columns)
    if kind == "full":
        return mk.Gaussian(means, covariances=_covariances(rng, states, columns)), {}
    return mk.Gaussian(means, rng.uniform(0.4, 1.8, means.shape)), {"covariance": "diagonal"}


def make_trial(kind: str, chain: str, seed: int) -> Trial:
    """Draws the sizes, the parameters and the data."""
    rng = np.random.default_rng([seed, EMISSIONS.index(kind), CHAINS.index(chain)])
    states = int(rng.integers(2, 5 if kind in ("variance", "mixture") else 9))
    emission, options = _emission(rng, kind, states)
    transitions = _transitions(rng, chain, states)
    rows = int(rng.choice([1000, 2000, 5000]))
    if chain == "left-to-right":
        truth = mk.HMM(np.eye(states)[0], transitions, emission)
        lengths = rng.integers(10 * states, 20 * states, rows // (15 * states)).tolist()
        # Half of these fits are not told about the structure.
        options |= {"topology": chain} if rng.random() < 0.5 else {}
    else:
        truth = mk.HMM("stationary", transitions, emission)
        count = int(rng.choice([1, 1, 5, 40]))
        lengths = [rows // count] * count
    sequences = [truth.sample(n, seed=int(rng.integers(2**32))).observations for n in lengths]
    name = f"{kind}, {chain}, {states} states, seed {seed}"
    return Trial(name, truth, sequences, options | {"states": states})


def trials(seeds: range) -> Iterator[Trial]:
    """A new true model for every emission, chain and seed."""
    for seed, kind, chain in itertools.product(seeds, EMISSIONS, CHAINS):
        yield make_trial(kind, chain, seed)
