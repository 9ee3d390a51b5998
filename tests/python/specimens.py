"""Models for the tests, and answers for them found by listing every path."""

import itertools
import warnings

import numpy as np
from scipy import special, stats

import markovkit as mk

FORMS = ("full", "diagonal", "spherical", "tied")
KINDS = (
    "categorical",
    "poisson",
    *(f"gaussian {form}" for form in FORMS),
    *(f"gaussian-mixture {form}" for form in FORMS),
)

START = [0.5, 0.5]
TRANSITIONS = [[0.9, 0.1], [0.2, 0.8]]


def two_states(emission, **names):
    return mk.HMM(START, TRANSITIONS, emission, **names)


def levels(**names):
    """One column with means 0 and 3."""
    return two_states(mk.Gaussian(means=[0, 3], variances=[1, 1]), **names)


def pairs(**names):
    """Two columns that cannot be swapped."""
    return two_states(mk.Gaussian([[0, 10], [3, 14]], [[1, 4], [2, 3]]), **names)


def letters(symbols="abc"):
    return two_states(mk.Categorical([[0.6, 0.3, 0.1], [0.1, 0.2, 0.7]], symbols))


def blocks():
    """Runs of twenty values around 0 and around 10, five times over."""
    return np.tile(np.concatenate([np.tile([-1.0, 1.0], 10), np.tile([9.0, 11.0], 10)]), 5)


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def quietly(function, *arguments, **options):
    """Calls a function whose FitWarnings are beside the point."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mk.FitWarning)
        return function(*arguments, **options)


def _spread(rng, form, groups, columns):
    if form in ("diagonal", "spherical"):
        shape = (*groups, columns) if form == "diagonal" else groups
        return {"variances": rng.uniform(0.5, 2, shape)}
    factors = rng.normal(size=(*(groups if form == "full" else groups[:-1]), columns, columns))
    return {"covariances": factors @ np.swapaxes(factors, -1, -2) / 2 + np.eye(columns) / 2}


def random_emission(rng, kind, states, columns):
    family, _, form = kind.partition(" ")
    if family == "categorical":
        return mk.Categorical(rng.dirichlet(np.ones(5), states))
    if family == "poisson":
        return mk.Poisson(rng.uniform(0.5, 9, (states, columns)))
    groups = (states,) if family == "gaussian" else (states, 2)
    normals = {"means": 2 * rng.normal(size=(*groups, columns))}
    normals |= _spread(rng, form, groups, columns)
    if family == "gaussian":
        return mk.Gaussian(**normals)
    return mk.GaussianMixture(rng.dirichlet([4, 4], states), **normals)


def random_model(kind, seed=0, states=3, columns=2):
    rng = np.random.default_rng(seed)
    rows = rng.dirichlet(np.full(states, 2), states + 1)
    return mk.HMM(rows[0], rows[1:], random_emission(rng, kind, states, columns))


def _log_density(emission, state, row):
    seen = ~np.isnan(row)
    if not seen.any():
        return 0.0
    if emission.family == "categorical":
        return np.log(emission.probabilities[state, int(row[0])])
    if emission.family == "poisson":
        return stats.poisson.logpmf(row[seen], emission.rates[state][seen]).sum()
    weights = emission.weights[state] if emission.family == "gaussian-mixture" else [1.0]
    means = emission.means[state].reshape(len(weights), -1)
    covariances = emission.covariances[state].reshape(len(weights), len(row), len(row))
    parts = [
        stats.multivariate_normal.logpdf(row[seen], mean[seen], covariance[np.ix_(seen, seen)])
        for mean, covariance in zip(means, covariances, strict=True)
    ]
    return special.logsumexp(parts, b=weights)


def every_path(model, rows):
    """Each path, and the log of its joint probability with the T x D rows."""
    states = range(model.states)
    densities = np.array([[_log_density(model.emission, s, row) for s in states] for row in rows])
    paths = np.array(list(itertools.product(states, repeat=len(rows))))
    moves = np.log(model.transitions)[paths[:, :-1], paths[:, 1:]].sum(axis=1)
    emitted = densities[np.arange(len(rows)), paths].sum(axis=1)
    return paths, np.log(model.start)[paths[:, 0]] + moves + emitted


def marginals(emission, column):
    """N x K weights and SciPy distributions of one column's components in each state."""
    states = emission.states
    if emission.family == "poisson":
        return np.ones((states, 1)), stats.poisson(
            emission.rates.reshape(states, 1, -1)[..., column]
        )
    weights = getattr(emission, "weights", np.ones((states, 1)))
    means, variances = (
        x.reshape(*weights.shape, -1)[..., column] for x in (emission.means, emission.variances)
    )
    return weights, stats.norm(means, np.sqrt(variances))
