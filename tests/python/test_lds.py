"""The verbs of a linear dynamical system against the dense joint Gaussian and closed forms."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import markovkit as mk
from dense_gaussian import dense, random_system

LDS = mk.LinearDynamicalSystem
SEEDS = st.integers(0, 100_000)
TREND = {"transition": [[1, 1], [0, 1]], "observation": [1, 0]}


def assert_law(means, covariances, laws, tolerance=1e-8):
    """Errors count in standard deviations, and a mean whose variance is infinite not at all."""
    for mean, covariance, (true_mean, truth) in zip(means, covariances, laws, strict=True):
        size = len(mean)
        true_mean, truth = true_mean[:size], truth[:size, :size]
        assert_array_equal(np.isinf(covariance.diagonal()), np.isinf(truth.diagonal()))
        known = np.flatnonzero(np.isfinite(truth.diagonal()))
        block = np.ix_(known, known)
        unit = np.sqrt(abs(truth.diagonal()[known])) + 1e-2
        assert np.all(abs(mean - true_mean)[known] < tolerance * (unit + abs(true_mean[known])))
        assert np.all(abs(covariance[block] - truth[block]) < tolerance * np.outer(unit, unit))


def check_against_dense(model, rows, inputs, tolerance=1e-8):
    truth = dense(model, rows, **inputs)
    assert model.log_likelihood(rows, **inputs) == pytest.approx(truth.log_likelihood, tolerance)
    for verb in ("filter", "smooth"):
        found = getattr(model, verb)(rows, **inputs)
        assert_law(found.means, found.covariances, getattr(truth, verb), tolerance)
    residuals = model.residuals(rows, **inputs).values
    assert_allclose(residuals.reshape(rows.shape), truth.residuals, tolerance, tolerance)


@settings(max_examples=60)
@given(SEEDS)
def test_the_filter_and_smoother_equal_the_dense_joint_gaussian(seed):
    check_against_dense(*random_system(seed))


@pytest.mark.parametrize("states", [8, 9, 17, 50])
@pytest.mark.parametrize("start", ["known", "partly"])
def test_larger_states_do_too(states, start):
    check_against_dense(*random_system(states, states, start, length=6))


@pytest.mark.parametrize(
    "model",
    [
        LDS(**TREND, transition_covariance=[0, 1], observation_covariance=0),
        LDS(TREND["transition"], [1, 0], [0, 0], 1e-6, [0, 0], [1e12, 1e12]),
        LDS(TREND["transition"], [1, 0], [1, 1], 1, [0, 0], [1e15, 1e-3]),
        LDS(np.eye(2), [1, 1], [1, 2], 1),
        LDS([[1, 0], [0, 1]], [1, 0], [1, 2], 1),
        LDS([[0.5, 1], [0, 0]], [1, 0], np.outer([1, 0.5], [1, 0.5]), 0),
        LDS([[0.5, 1], [0, 0]], [1, 0], [1, 1], 1, start="diffuse"),
    ],
    ids=["no noise", "vague", "half vague", "sum", "unseen", "arma", "singular transition"],
)
def test_awkward_structures_do_too(model):
    rows = np.array([[np.nan], [1], [np.nan], [1.004], [1.005], [1.008], [1.01], [1.011], [np.nan]])
    check_against_dense(model, rows, {})


@pytest.mark.parametrize("before", [0, 10])
def test_a_long_gap_costs_the_smoother_no_digits(before):
    """A diffuse level whose slope walks is the same backwards, where the filter has the answer."""
    model = LDS(**TREND, transition_covariance=[0, 1], observation_covariance=1)
    rows = np.random.default_rng(0).normal(size=before + 3010)
    rows[before:-10] = np.nan
    variances = model.smooth(rows).covariances[:, 0, 0]
    if before == 0:
        assert_allclose(variances[:-10], model.filter(rows[::-1]).covariances[:9:-1, 0, 0], 1e-7)
    else:
        assert_allclose(variances, variances[::-1], 1e-7)


def test_states_that_only_show_as_a_sum_are_forecast_as_one():
    rows = np.random.default_rng(0).normal(size=30)
    two, one = (
        LDS(np.eye(2), [1, 1], [1, 2], 1).forecast(rows, 3),
        LDS(1, 1, 3, 1).forecast(rows, 3),
    )
    assert_allclose([two.mean, two.variance], [one.mean, one.variance])


@given(SEEDS)
@settings(max_examples=20)
def test_a_forecast_is_the_law_of_missing_rows(seed):
    model, rows, inputs = random_system(seed, states=2, length=9)
    rows[:2], rows[6:] = 1 + np.arange(rows.shape[1]), np.nan
    past = {name: values[:6] for name, values in inputs.items()}
    future = {f"future_{name}": values[6:] for name, values in inputs.items()}
    ahead = model.forecast(rows[:6], 3, **past, **future)
    laws = dense(model, rows, **inputs).smooth[6:]
    assert_allclose(ahead.states, [mean[:2] for mean, _ in laws], 1e-7, 1e-9)
    assert_allclose(ahead.mean.reshape(3, -1), [mean[2:] for mean, _ in laws], 1e-7, 1e-9)
    spread = ahead.variance.reshape(3, 1, 1) if rows.shape[1] == 1 else ahead.covariances
    assert_allclose(spread, [covariance[2:, 2:] for _, covariance in laws], 1e-7, 1e-9)


@given(SEEDS)
def test_the_gradient_matches_differences(seed):
    model, rows, inputs = random_system(seed, length=14, singular=False)
    values = model.parameter_values
    movable = np.array([value != 0 for value in values])
    direction = np.random.default_rng(seed).normal(size=len(values)) * movable
    step = 1e-6 * direction * np.maximum(abs(values), 1)
    ends = [model.with_parameter_values(values + sign * step) for sign in (1, -1)]
    change = ends[0].log_likelihood(rows, **inputs) - ends[1].log_likelihood(rows, **inputs)
    assert 2 * model.gradient(rows, **inputs) @ step == pytest.approx(change, rel=1e-3, abs=1e-8)


def textbook(model, rows):
    """Kalman's filter, and Rauch, Tung and Striebel's smoother."""
    moves, mean, spread = model.transition, model.initial_mean, model.initial_covariance
    kept, total = [], 0
    for row in rows:
        seen = ~np.isnan(row)
        reads = model.observation[seen]
        variance = reads @ spread @ reads.T + model.observation_covariance[np.ix_(seen, seen)]
        error, inverse = row[seen] - reads @ mean, np.linalg.inv(variance)
        total -= (np.linalg.slogdet(2 * np.pi * variance)[1] + error @ inverse @ error) / 2
        gain = spread @ reads.T @ inverse
        now = mean + gain @ error, spread - gain @ variance @ gain.T
        mean, spread = moves @ now[0], moves @ now[1] @ moves.T + model.transition_covariance
        kept.append((*now, mean, spread := (spread + spread.T) / 2))
    smoothed = [kept[-1][:2]]
    for mean, spread, next_mean, next_spread in kept[-2::-1]:
        back, later = spread @ moves.T @ np.linalg.inv(next_spread), smoothed[-1]
        smoothed.append(
            (
                mean + back @ (later[0] - next_mean),
                spread + back @ (later[1] - next_spread) @ back.T,
            )
        )
    return total, [laws[:2] for laws in kept], smoothed[::-1]


def test_a_long_sequence_settles_and_unsettles_exactly():
    rng = np.random.default_rng(4)
    model = LDS(rng.normal(size=(9, 9)) / 4, rng.normal(size=(11, 9)), np.ones(9), np.eye(11) + 1)
    rows = model.sample(2500, seed=1).observations.reshape(2500, -1)
    rows[700], rows[1000:1400, 0], rows[2000::3] = np.nan, np.nan, np.nan
    total, filtered, smoothed = textbook(model, rows)
    assert model.log_likelihood(rows) == pytest.approx(total, 1e-12)
    for found, laws in ((model.filter(rows), filtered), (model.smooth(rows), smoothed)):
        assert_allclose(found.means, [mean for mean, _ in laws], atol=1e-10)
        assert_allclose(found.covariances, [spread for _, spread in laws], atol=1e-10)


ARRAYS = [
    *("transition", "observation", "transition_covariance", "observation_covariance"),
    *("initial_mean", "initial_covariance", "transition_offset", "observation_offset"),
    *("covariate_effects", "regressor_effects"),
]


def test_a_partly_missing_row_is_marginalised():
    model = LDS([[1]], [[1], [1]], [[1]], np.eye(2), [0], [[1]])
    rows = np.ma.masked_array([[2, -999], [2, -999]], [[0, 1], [0, 1]])
    found = model.filter(rows)
    assert_allclose(found.means[:, 0], [1, 1.6])
    assert_allclose(found.covariances[:, 0, 0], [0.5, 0.6])
    assert model.log_likelihood(rows) == pytest.approx(-3.8425960226263958, 1e-14)


def test_a_missing_row_is_only_predicted():
    found = LDS(1, 1, 1, 1, 0, 1).filter([1, np.nan, 3])
    assert_allclose(found.means[:, 0], [1 / 2, 1 / 2, 16 / 7])
    assert_allclose(found.covariances[:, 0, 0], [1 / 2, 3 / 2, 5 / 7])


def test_a_vague_prior_does_not_cancel():
    model = LDS(1, 1, 0, 1e-6, 0, 1e12)
    found = model.filter([1, 1.002, 1.004])
    assert_allclose(found.means[:, 0], [1, 1.001, 1.002], 1e-14)
    assert_allclose(found.covariances[:, 0, 0], [1e-6, 1e-6 / 2, 1e-6 / 3], 1e-13)
    assert_allclose(model.smooth([1, 1.002, 1.004]).covariances, 1e-6 / 3, 1e-13)


def test_a_value_that_the_model_knows_adds_nothing_or_is_impossible():
    twins = LDS(0.5, [1, 1], 1, np.zeros((2, 2)))
    same, apart = np.array([[1.0, 1], [2, 2], [0, 0]]), np.array([[1.0, 1], [2, 2.5], [0, 0]])
    assert twins.log_likelihood(same) == pytest.approx(LDS(0.5, 1, 1, 0).log_likelihood(same[:, 0]))
    assert twins.log_likelihood(apart) == -np.inf
    with pytest.raises(mk.InputError, match="sequence 1, step 1: this row is impossible"):
        twins.smooth([same, apart])


def test_many_sequences_are_each_their_own_at_any_thread_count():
    model = LDS(**TREND, transition_covariance=[1, 0.1], observation_covariance=2)
    rng = np.random.default_rng(0)
    pieces = [rng.normal(size=length) for length in rng.integers(1, 400, 100)]
    together = model.smooth(pieces, threads=2)
    for index in (0, 57, 99):
        assert_array_equal(together.covariances[index], model.smooth(pieces[index]).covariances)
        assert_array_equal(together.means[index], model.smooth(pieces[index]).means)
    each = model.log_likelihood(pieces, per_sequence=True)
    assert_array_equal(each, [model.log_likelihood(piece) for piece in pieces])
    assert_array_equal(model.gradient(pieces, threads=1), model.gradient(pieces, threads=2))
    weights = rng.integers(0, 3, 100)
    repeated = [piece for piece, count in zip(pieces, weights, strict=True) for _ in range(count)]
    assert_allclose(model.gradient(pieces, weights=weights), model.gradient(repeated), 1e-9)


def test_results_take_the_index_of_a_frame():
    model = LDS(
        1, 1, 1, 1, regressor_effects=2, state_names=["level"], columns=["y"], regressors=["z"]
    )
    frame = pd.DataFrame({"z": [0, 1, 0], "y": [1, 5, 2]}, index=[7, 8, 9])
    found = model.smooth(frame)
    assert found.means.index.tolist() == [7, 8, 9]
    assert_allclose(found.means["level"], LDS(1, 1, 1, 1).smooth([1, 3, 2]).means[:, 0])
    assert found.covariances.shape == (3, 1, 1)


@given(SEEDS, st.sets(st.integers(1, 11)))
@settings(max_examples=25)
def test_a_stream_is_the_filter_however_it_is_cut_or_resumed(seed, cuts):
    model, rows, inputs = random_system(seed, length=12)
    stream, found, cuts = mk.LDSFilter(model), [], [0, *sorted(cuts), 12]
    for part in map(slice, cuts, cuts[1:]):
        found.append(
            stream.update(rows[part], **{name: given[part] for name, given in inputs.items()})
        )
        stream = pickle.loads(pickle.dumps(stream))
    whole = model.filter(rows, **inputs)
    assert_allclose(np.vstack([part.means for part in found]), whole.means, 1e-11, 1e-11)
    assert_array_equal(np.vstack([part.covariances for part in found]), whole.covariances)
    assert stream.log_likelihood == pytest.approx(model.log_likelihood(rows, **inputs))
    assert stream.steps == 12


def test_a_stream_takes_single_values_and_survives_a_bad_one():
    model = LDS(1, 1, 1, 1, 0, 1)
    stream = mk.LDSFilter(model)
    assert_allclose(stream.update(1.0).means, [0.5])
    with pytest.raises(mk.InputError, match="inf"):
        stream.update([2, np.inf])
    stream.update(None)
    assert_allclose(copy.copy(stream).update(3).covariances, [[5 / 7]])
    assert_allclose(stream.forecast(2).variance, model.forecast([1, np.nan], 2).variance)


def test_draws_and_paths_have_the_models_moments():
    model = LDS([[0.5, 0.3], [0, -0.4]], np.eye(2), [[2, 1], [1, 1]], [[1, -0.5], [-0.5, 1]],
                transition_offset=[1, 2])  # fmt: skip
    draw = model.sample(100_000, seed=3)
    moves = draw.states[1:] - draw.states[:-1] @ model.transition.T
    assert_allclose(moves.mean(axis=0), [1, 2], atol=0.02)
    assert_allclose(np.cov(moves.T), model.transition_covariance, atol=0.03)
    assert_allclose(
        np.cov((draw.observations - draw.states).T), model.observation_covariance, atol=0.02
    )
    assert_array_equal(model.sample(5, seed=3).observations, draw.observations[:5])
    assert not np.array_equal(model.sample(5).observations, model.sample(5).observations)
    ahead = model.forecast(draw.observations[:10], 2, paths=40_000, seed=1)
    assert_allclose(ahead.paths.mean(axis=0), ahead.mean, atol=0.04)
    assert_allclose(np.cov(ahead.paths[:, 1].T), ahead.covariances[1], atol=0.1)


def test_a_backtest_scores_the_one_step_likelihood():
    model = LDS(1, 1, 1, 2)
    rows = model.sample(60, seed=2).observations
    expected = (model.log_likelihood(rows) - model.log_likelihood(rows[:20])) / 40
    assert model.backtest(rows, start=20).log_score == pytest.approx(expected)


@given(SEEDS)
@settings(max_examples=25)
def test_a_model_round_trips_through_its_file_and_its_getters(seed):
    model = random_system(seed)[0].with_constraints(fixed=["transition[0]"])
    loaded = mk.from_json(model.to_json())
    assert loaded == model == pickle.loads(pickle.dumps(model))
    rebuilt = LDS(**{name: getattr(model, name) for name in ARRAYS}, start=model.start)
    for other in (loaded, rebuilt):
        assert_array_equal(other.parameter_values, model.parameter_values)
        assert other.diffuse == model.diffuse


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"transition": [[1, 0, 0], [0, 1, 0]]}, "transition has the shape 2 x 3"),
        ({"observation": [[1, 0, 0]]}, "observation has the shape 1 x 3, but .* 1 x 2"),
        ({"transition": [[1, np.nan], [0, 1]]}, r"transition\[0, 1\]"),
        ({"transition_covariance": [[1, 2], [2, 1]]}, "not positive semi-definite"),
        ({"transition_covariance": [[1, 0.5], [0, 1]]}, "not symmetric"),
        ({"observation_covariance": -1}, r"observation_covariance\[0, 0\] is -1"),
        ({"start": "stationary"}, "inside the unit circle"),
        ({"start": "stationary", "diffuse": [1]}, "the diffuse state 1 drives it"),
        ({"initial_mean": [0, 0]}, "needs an initial_covariance"),
        ({"diffuse": [2]}, "states are 0 to 1"),
        ({"diagonal": ["transition"]}, "not the name of a covariance"),
        ({"state_names": ["a"]}, "1 names for 2 states"),
    ],
)
def test_bad_parameters_are_refused(change, message):
    with pytest.raises(mk.InputError, match=message):
        LDS(**TREND | {"transition_covariance": [1, 1], "observation_covariance": 1} | change)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.filter(np.zeros((5, 2))), "reads 1 column, but the data have 2"),
        (lambda m: m.filter(["a", "b"]), "the data are symbols"),
        (lambda m: m.log_likelihood([1, np.inf]), "step 1: inf"),
        (lambda m: m.filter([1, 2], covariates=[1, 2]), "covariates"),
        (lambda m: m.forecast([1, np.nan], 1), "too short to forecast"),
        (lambda m: m.residuals([1, 2, 3], "ordinary"), "forecast residuals only"),
        (lambda _: LDS(1e10, 1, 1, 1).filter([1] + [np.nan] * 40), "beyond what a number"),
        (lambda _: LDS(1e10, 1, 1, 1).sample(40), "beyond what a number"),
        (lambda _: LDS(1, 1, 1, 1, regressor_effects=1).filter([1, 2]), "regressor"),
        (lambda _: LDS(1, 1, 1, 1, regressor_effects=1).filter([1], regressors=[np.nan]), "step 0"),
    ],
)
def test_bad_data_are_refused(call, message):
    with pytest.raises(mk.InputError, match=message):
        call(LDS(**TREND, transition_covariance=[1, 1], observation_covariance=1))


@given(SEEDS)
@settings(max_examples=25)
def test_imputed_values_are_the_dense_conditionals(seed):
    model, rows, inputs = random_system(seed, states=2)
    rows[:2] = 1 + np.arange(rows.shape[1])
    rows[3, 0] = rows[5] = np.nan
    expected = [mean[2:] for mean, _ in dense(model, rows, **inputs).smooth]
    assert_allclose(model.impute(rows, **inputs).reshape(rows.shape), expected, 1e-6, 1e-8)


@pytest.mark.parametrize(("columns", "correlated"), [(9, True), (19, False), (35, True)])
def test_many_columns_settle_and_lose_values_as_the_textbooks_filter_does(columns, correlated):
    rng = np.random.default_rng(columns)
    moves, reading = np.diag([0.5, -0.3, 0.2]), rng.normal(size=(columns, 3))
    root = rng.normal(size=(columns, columns))
    noise = np.eye(columns) + correlated * root @ root.T / columns
    model = LDS(moves, reading, np.eye(3), noise, np.zeros(3), np.eye(3))
    rows = model.sample(260, seed=1).observations.copy()
    rows[100:][rng.random((160, columns)) < 0.2] = np.nan
    mean, spread, total = np.zeros(3), np.eye(3), 0
    for row in rows:
        seen = ~np.isnan(row)
        ahead, joint = reading @ mean, reading @ spread @ reading.T + noise
        inner, error = joint[np.ix_(seen, seen)], (row - ahead)[seen]
        score = np.linalg.solve(inner, error)
        total -= (error @ score + np.linalg.slogdet(2 * np.pi * inner)[1]) / 2
        cross = reading[seen] @ spread
        mean = moves @ (mean + score @ cross)
        spread = moves @ (spread - cross.T @ np.linalg.solve(inner, cross)) @ moves + np.eye(3)
    assert model.log_likelihood(rows) == pytest.approx(total, rel=1e-11)
    assert_allclose(model.impute(rows)[-1], ahead + joint[:, seen] @ score, atol=1e-10)


def test_a_gap_that_the_data_say_nothing_about_is_not_imputed():
    trend = LDS(**TREND, transition_covariance=[0, 0], observation_covariance=1)
    assert_allclose(trend.impute(pd.Series([np.nan, 1, np.nan, 5])), [-1, 1, 3, 5])
    with pytest.raises(mk.InputError, match=r"step 1.*does not pin down"):
        trend.impute([1, np.nan])
