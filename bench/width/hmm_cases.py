"""Hidden Markov models of odd shapes, with data drawn from them and hmmlearn's counterparts."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

import markovkit as mk

Rng = np.random.Generator


def _normalised(weights: np.ndarray) -> np.ndarray:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def _normal(states: int, columns: int) -> Callable[[Rng], mk.Emission]:
    shape = states, columns
    return lambda rng: mk.Gaussian(2.5 * rng.normal(size=shape), rng.uniform(0.5, 1.5, shape))


def _symbols(states: int, count: int) -> Callable[[Rng], mk.Emission]:
    return lambda rng: mk.Categorical(_normalised(rng.gamma(0.4, size=(states, count)) + 0.01))


def _correlated(rng: Rng) -> mk.Emission:
    factors = rng.normal(size=(3, 5, 8))
    return mk.Gaussian(rng.normal(size=(3, 5)), covariances=factors @ factors.mT / 8)


def _mixed(rng: Rng) -> mk.Emission:
    means = 4 * rng.normal(size=(3, 3, 2))
    return mk.GaussianMixture(rng.dirichlet([6, 6, 6], 3), means, np.ones_like(means))


@dataclass(frozen=True)
class Shape:
    """A kind of model and data. Its size counts sequences if it has `lengths`, and else rows."""

    emission: Callable[[Rng], mk.Emission]
    options: dict[str, Any] = field(default_factory=dict)
    """What `fit_hmm` is told besides the number of states."""
    lengths: tuple[int, int] | None = None
    gaps: float = 0


_DIAGONAL = {"covariance": "diagonal"}
_CATEGORICAL = {"emission": "categorical"}
SHAPES = {
    "7 states x 3": Shape(_normal(7, 3), _DIAGONAL),
    "7 states x 3, gaps": Shape(_normal(7, 3), _DIAGONAL, gaps=0.13),
    "full covariance": Shape(_correlated),
    "full covariance, gaps": Shape(_correlated, gaps=0.13),
    "mixtures": Shape(_mixed, _DIAGONAL | {"emission": "gaussian-mixture", "components": 3}),
    "left to right": Shape(_normal(6, 2), _DIAGONAL | {"topology": "left-to-right"}, (40, 90)),
    "5 states, 11 symbols": Shape(_symbols(5, 11), _CATEGORICAL),
    "37 states, 23 symbols": Shape(_symbols(37, 23), _CATEGORICAL),
    "301 states": Shape(_symbols(301, 23), _CATEGORICAL),
    "short sequences": Shape(_symbols(3, 1500), _CATEGORICAL, (2, 9)),
    "short series": Shape(_normal(3, 1), lengths=(2, 9)),
}


class Case:
    """One shape at one size."""

    def __init__(self, name: str, size: int, folder: Path) -> None:
        self.shape, rng = SHAPES[name], np.random.default_rng(7)
        self.stem = folder / f"hmm-{list(SHAPES).index(name)}-{size}"
        emission = self.shape.emission(rng)
        stay = np.eye(states := emission.states)
        self.lengths = self.shape.lengths and rng.integers(*self.shape.lengths, size)
        if "topology" in self.shape.options:
            self.model = mk.HMM(stay[0], _normalised(9 * stay + np.eye(states, k=1)), emission)
            draws = [self.model.sample(n, seed=k) for k, n in enumerate(np.asarray(self.lengths))]
        else:
            moves = 0.85 * stay + 0.15 * _normalised(rng.gamma(1, size=stay.shape))
            self.model = mk.HMM(np.full(states, 1 / states), moves, emission)
            draws = [self.model.sample(size if self.lengths is None else self.lengths.sum(), 1)]
        self.x = np.concatenate([draw.observations for draw in draws])
        self.states = np.concatenate([draw.states for draw in draws])
        if self.shape.gaps:
            self.x[rng.random(self.x.shape) < self.shape.gaps] = np.nan
        self.rows = self.x.reshape(len(self.x), -1)

    @cached_property
    def files(self) -> tuple[Path, Path]:
        """The model and the data: a table if it needs a column for the sequences."""
        model, data = self.model, self.stem.with_suffix(".npy")
        if self.lengths is None:
            np.save(data, self.x)
        else:
            columns = [f"x{k}" for k in range(self.rows.shape[1])]
            model, data = model.with_names(columns=columns, by="id"), data.with_suffix(".csv")
            ids = np.repeat(np.arange(len(self.lengths)), self.lengths)
            cells = np.column_stack([ids, self.rows]).ravel().tolist()
            line = "%d" + ",%.6g" * len(columns) + "\n"
            data.write_text(",".join(["id", *columns]) + "\n" + line * len(ids) % tuple(cells))
        model.save(self.stem.with_suffix(".json"))
        return self.stem.with_suffix(".json"), data

    def blank_peer(self, **options: Any) -> Any:
        """An estimator of this shape, with hmmlearn's faster arithmetic."""
        from hmmlearn import hmm

        logging.getLogger("hmmlearn").setLevel(logging.ERROR)
        emission = self.model.emission
        options |= {"n_components": self.model.states, "implementation": "scaling"}
        if isinstance(emission, mk.Categorical):
            return hmm.CategoricalHMM(n_features=len(emission.symbols), **options)
        if isinstance(emission, mk.GaussianMixture):
            return hmm.GMMHMM(n_mix=emission.components, **options)
        diagonal = "covariance" in self.shape.options
        return hmm.GaussianHMM(covariance_type="diag" if diagonal else "full", **options)

    def make_peer(self, **options: Any) -> Any:
        """An estimator with this model's parameters, unless it is a mixture."""
        peer, emission = self.blank_peer(init_params="", **options), self.model.emission
        peer.startprob_, peer.transmat_ = (
            np.array(self.model.start),
            np.array(self.model.transitions),
        )
        if isinstance(emission, mk.Categorical):
            peer.emissionprob_ = np.array(emission.probabilities)
        elif isinstance(emission, mk.Gaussian):
            peer.n_features, peer.means_ = emission.columns, np.array(emission.means)
            diagonal = peer.covariance_type == "diag"
            peer.covars_ = np.array(emission.variances if diagonal else emission.covariances)
        peer._check()
        return peer

    @cached_property
    def peer(self) -> Any:
        """One such, for calls that leave it unchanged."""
        return self.make_peer()


case_of = cache(Case)
