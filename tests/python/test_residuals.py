"""Pseudo-residuals against enumeration and SciPy, and the level of their checks."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import markovkit as mk
from specimens import KINDS, every_path, letters, levels, marginals, pairs, random_model, two_states

STANDARD = mk.HMM([1], [[1]], mk.Gaussian([0], [1]))
NUMERIC = [kind for kind in KINDS if kind != "categorical"]


@given(st.sampled_from(NUMERIC), st.sampled_from(["forecast", "ordinary"]), st.integers(0, 1000))
def test_residuals_are_those_of_every_path(family, kind, seed):
    model = random_model(family, seed)
    rows = model.sample(4, seed=seed).observations.astype(float)
    rows[seed % 4, seed % 2] = np.nan
    found = model.residuals(rows, kind)
    for step in range(4):
        others = rows.copy()
        others[step : step + 1 if kind == "ordinary" else None] = np.nan
        paths, logs = every_path(model, others)
        weights = np.bincount(paths[:, step], special.softmax(logs))[:, None]
        for column, value in enumerate(rows[step]):
            shares, parts = marginals(model.emission, column)
            high = np.sum(weights * shares * parts.cdf(value))
            low = np.sum(weights * shares * parts.cdf(value - (family == "poisson")))
            assert_allclose(stats.norm.cdf(found.values[step, column]), (low + high) / 2)
            if family == "poisson":
                ends = [found.lower[step, column], found.upper[step, column]]
                assert_allclose(stats.norm.cdf(ends), [low, high])


@given(st.sampled_from(NUMERIC), st.sampled_from(["forecast", "ordinary"]), st.integers(0, 1000))
def test_a_forbidden_move_is_the_limit_of_a_rare_one(family, kind, seed):
    base, found = random_model(family, seed), []
    rows = base.sample(40, seed=seed).observations
    for rare in (0, 1e-60):
        transitions = np.vstack([[0.7, 0.3, rare], base.transitions[1:]])
        model = mk.HMM([0.5, 0, 0.5], transitions, base.emission)
        found.append(model.residuals(rows, kind, lengths=[25, 1, 14]).values)
    assert_allclose(*found, atol=1e-9)


def test_a_standard_normal_gives_its_values_back_however_far_out():
    values = np.array([0, 1e-3, 5, 9, 35.9, 36.1, 37.6, 39, 100, 1e4, 1e8, 1e100])
    values = np.concatenate([values, -values])
    assert_allclose(STANDARD.residuals(values, "ordinary").values, values, rtol=1e-12)


@pytest.mark.parametrize("start", [[0.5, 0.5], [1, 1e-200]])
def test_a_spike_does_not_spoil_its_neighbours(start):
    # After 1e8 the state is certainly 1, and before it the move to 1 is certain too.
    found = levels().with_start(start).residuals([1.5, 1e8, 1.5], "ordinary").values
    before = np.multiply(start, [0.1, 0.8])
    below = stats.norm.cdf([1.5, -1.5])
    assert_allclose(
        stats.norm.cdf(found[[0, 2]]), [below @ before / before.sum(), below @ [0.2, 0.8]]
    )


def test_a_tail_can_belong_to_a_state_whose_probability_underflows():
    model = mk.HMM([0.5, 0.5], np.eye(2), mk.Gaussian([0, 0], [1, 1e4]))
    found = model.residuals(np.append(np.zeros(200), 300.0)).values[-1]
    assert found == pytest.approx(-special.ndtri_exp(200 * np.log(0.01) + stats.norm.logsf(3)))


@pytest.mark.parametrize(
    ("rate", "count"),
    [
        (2, 30),
        (2, 1000),
        (1e-300, 3),
        (900, 0),
        (5000, 100),
        (5e5, 540_000),
        (2e6, 2_000_100),
        (2e6, 1_900_000),
        (1e8, 100_500_000),
    ],
)
def test_counts_far_from_their_rate(rate, count):
    found = mk.HMM([1], [[1]], mk.Poisson([rate])).residuals([count])
    sign = 1 if count > rate else -1
    logs = stats.poisson.logpmf(count + sign * np.arange(30_000), rate)
    logs[0] -= np.log(2)
    expected = -sign * special.ndtri_exp(special.logsumexp(logs))
    assert found.values[0] == pytest.approx(expected, rel=1e-7)
    assert found.lower[0] < found.values[0] < found.upper[0]


def test_labels_and_end_probabilities_inform_the_state():
    assert_allclose(levels().residuals([1.0, 1.0], labels=[0, 1]).values, [1, -2])
    model = levels(end=[0.5, 0.1])
    for step, rows in enumerate([[np.nan, 2.0], [2.0, np.nan]]):
        expected = model.smooth(rows)[step] @ stats.norm.cdf([2, -1])
        assert stats.norm.cdf(
            model.residuals([2.0, 2.0], "ordinary").values[step]
        ) == pytest.approx(expected)


def test_random_points_are_seeded_and_lie_in_their_intervals():
    model = two_states(mk.Poisson([0.2, 3]))
    counts = model.sample(100_000, seed=0).observations
    found = model.residuals(counts, counts="random", seed=1, threads=1)
    assert np.all((found.lower <= found.values) & (found.values <= found.upper))
    assert stats.kstest(found.values, "norm").pvalue > 0.01
    again = model.residuals(counts, counts="random", seed=1)
    assert_array_equal(again.values, found.values)
    assert again.checks == found.checks == model.residuals(counts, "ordinary", seed=1).checks
    assert model.residuals(counts, counts="random", seed=2).values[0] != found.values[0]


def test_the_checks_are_the_classical_ones_on_one_complete_sequence():
    values = np.random.default_rng(0).standard_t(8, 200)
    (check,) = STANDARD.residuals(values, lags=7).checks
    assert_allclose([check.normality_statistic, check.normality_p_value], stats.normaltest(values))
    centred, lags = values - values.mean(), np.arange(1, 8)
    correlations = np.correlate(centred, centred, "full")[199 + lags] / (centred @ centred)
    statistic = 200 * 202 * np.sum(correlations**2 / (200 - lags))
    assert check.autocorrelation_p_value == pytest.approx(stats.chi2.sf(statistic, 7))


def test_no_pair_spans_a_boundary_or_closes_a_gap():
    twins = np.repeat(np.random.default_rng(0).normal(size=300), 2)[1:-1]
    assert STANDARD.residuals(twins).checks[0].autocorrelation_p_value < 1e-10
    assert STANDARD.residuals(twins, lengths=[2] * 299).checks[0].autocorrelation_p_value > 0.01
    spaced = np.column_stack([twins, np.full_like(twins, np.nan)]).ravel()
    first, second = STANDARD.residuals(spaced).checks[0].autocorrelations[:2]
    assert np.isnan(first)
    assert second == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    "model", [levels(), two_states(mk.Poisson([0.3, 4]))], ids=["levels", "counts"]
)
@pytest.mark.parametrize("lengths", [[150], [5] * 30])
def test_the_checks_hold_their_level(model, lengths):
    rng, trials, rejected = np.random.default_rng(0), 1500, np.zeros(2)
    for trial in range(trials):
        rows = [model.sample(n, seed=trial * 30 + k).observations for k, n in enumerate(lengths)]
        rows = np.where(rng.random(150) < 0.2, np.nan, np.concatenate(rows))
        (check,) = model.residuals(rows, lengths=lengths, seed=trial).checks
        rejected += np.array([check.normality_p_value, check.autocorrelation_p_value]) < 0.05
    assert_allclose(rejected / trials, 0.05, atol=0.02)


def test_the_checks_see_a_missing_state():
    rows = levels().sample(1000, seed=0).observations
    (check,) = mk.fit_hmm(rows, 1).model.residuals(rows).checks
    assert max(check.normality_p_value, check.autocorrelation_p_value) < 1e-6


@pytest.mark.parametrize("values", [[1.0], [np.nan] * 30, [2.0] * 32])
def test_too_little_to_check_gives_no_p_values(values):
    (check,) = STANDARD.residuals(values).checks
    assert np.isnan([check.normality_p_value, check.autocorrelation_p_value]).all()


def test_residuals_keep_the_form_of_the_data():
    frame = pd.DataFrame(
        pairs().sample(30, seed=0).observations, columns=["x", "y"], index=range(5, 35)
    )
    found = pickle.loads(pickle.dumps(pairs().residuals(frame)))
    assert found.values.index.equals(frame.index)
    assert list(found.values) == [check.column for check in found.checks] == ["x", "y"]
    assert found.lower is None
    assert levels().residuals(frame["x"]).values.name == "residual"
    listed = pairs().residuals([frame.to_numpy(), frame.to_numpy()[:4]]).values
    assert_allclose(listed[1], found.values[:4])


def test_bad_requests_are_refused():
    with pytest.raises(mk.InputError, match="no order"):
        letters().residuals("abc")
    with pytest.raises(mk.InputError, match="forecast, ordinary"):
        levels().residuals([0.0], "pearson")
    with pytest.raises(mk.InputError, match="lags is 0"):
        levels().residuals([0.0], lags=0)
    with pytest.raises(mk.InputError, match="impossible"):
        two_states(mk.Poisson([0, 0])).residuals([0, 1])


def normal_scores(below, at, above):
    low, high = below + at / 2, above + at / 2
    return np.where(low < high, special.ndtri(low), -special.ndtri(high))


@pytest.mark.parametrize(
    ("emission", "law"),
    [
        (mk.Poisson([740]), stats.poisson(740)),
        (mk.Binomial([0.93], 61), stats.binom(61, 0.93)),
        (mk.NegativeBinomial([450], [0.5]), stats.nbinom(0.5, 0.5 / 450.5)),
        (mk.Exponential([3]), stats.expon(0, 1 / 3)),
        (mk.Gamma([0.3], [2]), stats.gamma(0.3, 0, 2)),
        (mk.Gamma([5000], [2]), stats.gamma(5000, 0, 2)),
        (mk.Lognormal([1], [4]), stats.lognorm(2, 0, np.e)),
        (mk.Beta([0.7], [90]), stats.beta(0.7, 90)),
        (mk.StudentT([1], [2], [2.5]), stats.t(2.5, 1, 2)),
    ],
    ids=lambda own: getattr(own, "family", ""),
)
def test_many_rows_of_each_law_equal_scipy(emission, law):
    model = mk.HMM([1], [[1]], emission)
    rows = model.sample(3001, seed=1).observations.astype(float)
    rows[::97] = np.nan
    at = law.pmf(rows) if hasattr(law, "pmf") else 0
    expected = normal_scores(law.cdf(rows - hasattr(law, "pmf")), at, law.sf(rows))
    assert_allclose(model.residuals(rows).values, expected, atol=1e-11)


@pytest.mark.parametrize("kind", ["forecast", "ordinary"])
@pytest.mark.parametrize("slope", [1, 500], ids=["likely moves", "moves that underflow"])
def test_logits_give_the_residuals_of_their_matrices(kind, slope):
    rng = np.random.default_rng(0)
    moves = mk.LogitTransitions(rng.normal(size=(3, 3, 3)) * [1, 1, slope])
    emission, given = mk.Gaussian([0, 1, 3], [1, 2, 1]), rng.normal(size=(300, 2))
    model = mk.HMM([0.2, 0.3, 0.5], moves, emission)
    rows = model.sample(covariates=given, seed=1).observations
    found = model.residuals(rows, kind, covariates=given, lengths=[171, 1, 128]).values
    for part in slice(171), slice(171, 172), slice(172, 300):
        listed = mk.HMM(model.start, moves.at(given[part]), emission)
        assert_allclose(found[part], listed.residuals(rows[part], kind).values, atol=1e-9)


@pytest.mark.parametrize("gaps", [False, True])
def test_many_lags_are_the_mean_products_of_their_pairs(gaps):
    values = np.random.default_rng(0).normal(size=700)
    values[::11] = np.nan if gaps else values[::11]
    (check,) = STANDARD.residuals(values, lags=120, lengths=[431, 9, 260]).checks
    parts = np.split((values - np.nanmean(values)) / np.nanstd(values), [431, 440])
    expected = [
        np.nanmean(np.concatenate([part[:-lag] * part[lag:] for part in parts]))
        for lag in range(1, 121)
    ]
    assert_allclose(check.autocorrelations, expected, atol=1e-12)
