"""Forecasts against enumeration, closed forms and published values."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special, stats

import markovkit as mk
from specimens import KINDS, every_path, letters, levels, marginals, random_model, two_states

NUMERIC = [kind for kind in KINDS if kind != "categorical"]


def test_the_next_step_of_the_textbook_model():
    ahead = levels().forecast([0, 1.5], steps=5)
    assert ahead.states.shape == (5, 2)
    assert_allclose(ahead.states[0], [0.824616, 0.175384], atol=1e-6)
    assert ahead.mean[0] == pytest.approx(0.526151, abs=1e-6)
    assert ahead.variance[0] == pytest.approx(1 + 9 * 0.824616 * 0.175384, abs=1e-5)


def test_earthquakes_have_the_published_state_predictions(published):
    counts = published("earthquakes/earthquakes.csv")["count"]
    states = mk.fit_hmm(counts, 3, "poisson").model.forecast(counts, steps=10).states
    expected = [[0.951, 0.028, 0.021], [0.909, 0.053, 0.038], [0.674, 0.220, 0.107]]
    assert_allclose(states[[0, 1, 9]], expected, atol=6e-4)


@given(st.sampled_from(NUMERIC), st.integers(0, 1000), st.sampled_from([1e-12, 0.025, 0.5, 0.9]))
def test_forecasts_are_those_of_the_mixture_over_every_path(kind, seed, probability):
    model = random_model(kind, seed)
    rows = model.sample(3, seed=seed).observations.astype(float)
    rows[seed % 3, 0] = np.nan
    paths, logs = every_path(model, np.vstack([rows, np.full((2, 2), np.nan)]))
    ahead = model.forecast(rows, steps=2)
    quantiles = ahead.quantile(probability)
    for step, column in np.ndindex(2, 2):
        weights = np.bincount(paths[:, 3 + step], special.softmax(logs))
        assert_allclose(ahead.states[step], weights)
        shares, parts = marginals(model.emission, column)
        shares = weights[:, None] * shares
        mean = np.sum(shares * parts.mean())
        assert ahead.mean[step, column] == pytest.approx(mean)
        assert ahead.variance[step, column] == pytest.approx(
            np.sum(shares * parts.moment(2)) - mean**2
        )
        at, before = (np.sum(shares * parts.cdf(quantiles[step, column] - k)) for k in (0, 1))
        if kind == "poisson":
            assert before < probability <= at
        else:
            assert at == pytest.approx(probability, rel=1e-9, abs=0)


def test_an_interval_follows_the_mixture_and_not_its_moments():
    model = mk.HMM([0.5, 0.5], np.full((2, 2), 0.5), mk.Gaussian([0, 100], [1, 4]))
    lower, upper = model.forecast([0.0]).interval(0.95)
    assert_allclose([lower[0], upper[0]], [stats.norm.ppf(0.05), 100 + 2 * stats.norm.ppf(0.95)])


@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 0), (1, 1e9)])
def test_forecasts_follow_the_units(scale, offset):
    moved = two_states(mk.Gaussian(np.array([0, 3]) * scale + offset, [scale**2] * 2))
    ahead, plain = (
        moved.forecast(np.array([0, 1.5]) * scale + offset, 3),
        levels().forecast([0, 1.5], 3),
    )
    assert_allclose(ahead.variance / scale**2, plain.variance, rtol=1e-6)
    assert_allclose((np.array(ahead.interval()) - offset) / scale, plain.interval(), rtol=1e-6)


@pytest.mark.parametrize("rate", [0, 1e-9, 3, 2e5, 1e7, 1e12])
def test_intervals_of_counts_at_any_rate(rate):
    lower, upper = mk.HMM([1], [[1]], mk.Poisson([rate])).forecast([np.nan]).interval(0.9)
    assert stats.poisson.cdf(lower - 1, rate) < 0.05 <= stats.poisson.cdf(lower, rate)
    assert stats.poisson.cdf(upper - 1, rate) < 0.95 <= stats.poisson.cdf(upper, rate)


def test_symbols_have_probabilities_and_no_quantiles():
    model = letters()
    ahead = model.forecast("abc", steps=3)
    assert ahead.symbols == ["a", "b", "c"]
    assert ahead.mean is None
    following = [model.log_likelihood("abc" + s) - model.log_likelihood("abc") for s in "abc"]
    assert_allclose(ahead.probabilities[0], np.exp(following))
    with pytest.raises(mk.InputError, match="no order"):
        ahead.interval()


def test_several_sequences_keep_the_form_of_the_input():
    model, rows = levels(), np.random.default_rng(0).normal(1, 2, (3, 4, 1))
    alone = [model.forecast(piece, 2) for piece in rows]
    listed = model.forecast(list(rows), 2)
    assert isinstance(listed.mean, list)
    assert_allclose(listed.interval()[1], [one.interval()[1] for one in alone])
    assert_allclose(model.forecast(rows, 2).states, [one.states for one in alone])
    joined = pickle.loads(pickle.dumps(model.forecast(rows.ravel(), 2, lengths=[4, 4, 4])))
    assert_allclose(joined.quantile(0.3), np.concatenate([one.quantile(0.3) for one in alone]))


@pytest.mark.parametrize(
    "transitions",
    [[[0.9, 0.1], [0.2, 0.8]], [[1 - 1e-5, 1e-5], [1e-5, 1 - 1e-5]], np.eye(2), [[0, 1], [1, 0]]],
)
def test_long_sequences_are_exact_whether_or_not_the_chain_forgets(transitions):
    model = mk.HMM([0.3, 0.7], transitions, mk.Gaussian([0, 0.01], [1, 1]))
    pieces = [model.sample(length, seed=1).observations for length in (60_000, 7, 3000)]
    expected = [filtered[-1] @ model.transitions for filtered in model.filter(pieces)]
    ahead = model.forecast(pieces, threads=1).states
    assert_allclose(np.vstack(ahead), expected, rtol=1e-9)
    assert_array_equal(model.forecast(pieces).states, ahead)


def test_a_ring_of_many_states_needs_no_matrix():
    count = 100_000
    ring = sparse.eye_array(count, k=1) + sparse.eye_array(count, k=1 - count)
    model = mk.HMM(np.eye(1, count)[0], ring, mk.Gaussian(np.arange(count), np.ones(count)))
    assert_allclose(model.forecast([0.0, 1.0, 2.0], 2).mean, [3, 4])


def test_a_forecast_is_given_that_the_sequence_goes_on():
    model = levels(end=[0.5, 0.1])
    going_on = (1 - model.end)[:, None] * model.transitions
    second = model.filter([0, 1.5])[-1] @ going_on @ going_on
    assert_allclose(model.forecast([0, 1.5], 2).states[1], second / second.sum())
    short = mk.HMM([1, 0], [[0, 1], [0, 1]], model.emission, end=[0, 1])
    with pytest.raises(mk.InputError, match="certain to end"):
        short.forecast([0.0], 2)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory in Linux's units")
def test_memory_does_not_grow_with_the_data():
    script = """
import resource, numpy as np, markovkit as mk
model = mk.HMM(np.full(16, 1 / 16), np.full((16, 16), 1 / 16), mk.Poisson(np.arange(1.0, 17)))
counts = np.ones(2_000_000)
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
model.forecast(counts, 5)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
"""
    kilobytes = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, check=True
    ).stdout
    assert int(kilobytes) < 16_000  # The filtered probabilities would take 256,000.


def test_bad_requests_are_refused():
    for steps, message in [(0, "at least one step"), (-1, "steps"), (10**12, "the limit is")]:
        with pytest.raises(mk.InputError, match=message):
            levels().forecast([0.0], steps)
    with pytest.raises(mk.InputError, match="level is 95"):
        levels().forecast([0.0]).interval(95)
    stuck = mk.HMM([1, 0], [[0.9, 0.1], [0, 1]], mk.Categorical(np.eye(2)))
    with pytest.raises(mk.InputError, match=r"impossible.*step 2"):
        stuck.forecast([0, 1, 0] + [1] * 10_000)
