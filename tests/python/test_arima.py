"""ARIMA models against the dense Gaussian, closed forms and their own invariances."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import linalg, optimize, signal, special, stats

import markovkit as mk

pytestmark = pytest.mark.filterwarnings("ignore:a root of the:markovkit.FitWarning")

Y = signal.lfilter([1, 0.4], [1, -0.7], np.random.default_rng(1).standard_normal(200))
AIRLINE = mk.ARIMA(ma=[-0.4], differences=1, seasonal_ma=[-0.6], seasonal_differences=1, period=12)


def spread(coefficients, period):
    polynomial = np.zeros(len(coefficients) * period + 1)
    polynomial[::period] = [1, *coefficients]
    return polynomial


def dense(model, count):
    """The mean and covariance of `count` values, summed from zero if the model is differenced."""
    period = max(model.period, 1)
    left = np.convolve(spread(-model.ar, 1), spread(-model.seasonal_ar, period))
    right = np.convolve(spread(model.ma, 1), spread(model.seasonal_ma, period))
    weights = signal.lfilter(right, left, signal.unit_impulse(4000))
    lagged = [weights[lag:] @ weights[: len(weights) - lag] for lag in range(count)]
    sums = np.eye(count)
    for lag in [1] * model.differences + [period] * model.seasonal_differences:
        sums = signal.lfilter([1], spread([-1], lag), sums, axis=0)
    covariance = sums @ linalg.toeplitz(lagged) @ sums.T
    return model.mean * sums.sum(axis=1), model.variance * covariance


def conditional(model, y):
    """The mean and covariance of the missing values; any first ones that fix a start are seen."""
    skipped = model.differences + model.seasonal_differences * model.period
    mean, covariance = dense(model, len(y) - skipped)
    steps = [1]
    for lag in [1] * model.differences + [model.period] * model.seasonal_differences:
        steps = np.convolve(steps, spread([-1], lag))
    if skipped:
        start = signal.lfiltic([1], steps, y[:skipped][::-1])
        mean = mean + signal.lfilter([1], steps, np.zeros(len(mean)), zi=start)[0]
    y = y[skipped:]
    gap, seen = np.isnan(y), ~np.isnan(y)
    gain = linalg.solve(covariance[seen][:, seen], covariance[seen][:, gap]).T
    return (
        mean[gap] + gain @ (y[seen] - mean[seen]),
        covariance[gap][:, gap] - gain @ covariance[seen][:, gap],
    )


small = st.lists(st.floats(-0.3, 0.3), max_size=3)
models = st.builds(
    mk.ARIMA,
    ar=small,
    ma=small,
    mean=st.floats(-2, 2),
    variance=st.floats(0.1, 3),
    differences=st.integers(0, 1),
    seasonal_ar=st.lists(st.floats(-0.8, 0.8), max_size=1),
    seasonal_ma=st.lists(st.floats(-1, 1), max_size=1),
    seasonal_differences=st.integers(0, 1),
    period=st.integers(2, 4),
)


@given(models, st.integers(0, 1000))
def test_forecasts_and_imputed_values_are_the_dense_conditionals(model, seed):
    y = model.sample(40, seed=seed).observations + 3
    y[5 + np.random.default_rng(seed).choice(35, 9, replace=False)] = np.nan
    mean, covariance = conditional(model, np.append(y, [np.nan] * 6))
    ahead = model.forecast(y, steps=6)
    assert_allclose(ahead.mean, mean[9:], atol=1e-7)
    assert_allclose(ahead.variance, np.diag(covariance)[9:], rtol=1e-7)
    assert_allclose(model.impute(y)[np.isnan(y)], mean[:9], atol=1e-7)


@given(models)
def test_a_model_survives_its_file_and_its_repr(model):
    assert mk.from_json(model.to_json()) == pickle.loads(pickle.dumps(model)) == model
    assert eval(repr(model), {"ARIMA": mk.ARIMA, "array": np.array}).order == model.order


def test_values_before_the_first_are_imputed_too():
    model = mk.ARIMA([0.6], [0.3], mean=5)
    y = np.array([np.nan, np.nan, 7, np.nan, 4, 6])
    assert_allclose(model.impute(y)[np.isnan(y)], conditional(model, y)[0])
    drifting = mk.ARIMA(mean=2, differences=1)
    assert_allclose(drifting.impute([np.nan, 1, np.nan, 2, np.nan]), [-1, 1, 1.5, 2, 4])


def test_a_model_that_is_not_invertible_scores_like_its_mirror_image():
    mirrored = mk.ARIMA(ma=[2.0], variance=0.25)
    assert mirrored.log_likelihood(Y) == pytest.approx(mk.ARIMA(ma=[0.5]).log_likelihood(Y))
    with pytest.raises(mk.InputError, match="not invertible"):
        mirrored.fit(Y)


def test_predictions_and_residuals_make_up_the_likelihood():
    y = pd.Series(AIRLINE.sample(80, seed=2).observations, index=np.arange(80) + 1900)
    y.iloc[[3, 40]] = np.nan
    mean, variance = AIRLINE.predict(y)
    assert mean.index.equals(y.index)
    # April's start is missing, so the next April takes its place.
    assert list(np.flatnonzero(mean.isna())) == [*range(13), 15]
    scores = stats.norm.logpdf(y, mean, np.sqrt(variance))
    assert np.nansum(scores) == pytest.approx(AIRLINE.log_likelihood(y))
    assert_allclose(AIRLINE.residuals(y).values, (y - mean) / np.sqrt(variance))


def test_the_residual_check_loses_a_degree_of_freedom_for_each_coefficient():
    residuals = mk.fit_arima(Y, (1, 0, 1)).model.residuals(Y, lags=8)
    check = residuals.checks[0]
    assert check.autocorrelation_statistic == pytest.approx(mk.ljung_box(residuals.values, 8)[0])
    assert check.autocorrelation_p_value == pytest.approx(
        stats.chi2.sf(check.autocorrelation_statistic, 6)
    )


def test_samples_start_from_the_stationary_distribution():
    model = mk.ARIMA([0.9], [0.5], mean=3, variance=2, seasonal_ma=[0.7], period=2)
    draws = np.array([model.sample(4, seed=seed).observations for seed in range(4000)])
    mean, covariance = dense(model, 4)
    assert_allclose(draws.mean(axis=0), mean, atol=0.5)
    assert_allclose(np.cov(draws.T), covariance, rtol=0.08)


def test_simulated_futures_have_the_joint_distribution():
    model = mk.ARIMA([0.5], [0.3], mean=1, differences=1)
    y = np.append(Y[:20], np.nan)
    paths = model.forecast(y, steps=3, paths=20000, seed=1).paths
    mean, covariance = conditional(model, np.append(y, [np.nan] * 3))
    assert_allclose(paths.mean(axis=0), mean[1:], atol=0.1)
    assert_allclose(np.cov(paths.T), covariance[1:, 1:], rtol=0.05)


def test_a_backtest_of_single_steps_is_the_predictions():
    model = mk.ARIMA([0.7], [0.4])
    assert_allclose(model.backtest(Y, start=100).table["mean"], model.predict(Y).mean[100:])
    refitted = model.backtest(Y, start=150, refit=100)
    early = mk.fit_arima(Y[:150], (1, 0, 1)).model
    assert_allclose(refitted.table["mean"], early.predict(Y).mean[150:])


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-6, 0), (1, 1e9), (-1e100, 0)])
def test_estimates_do_not_depend_on_units_or_offset(scale, offset):
    y = Y * scale + offset
    fit = mk.fit_arima(y, order=(1, 0, 1))
    found = [*fit.model.ar, *fit.model.ma, fit.model.variance / scale**2]
    assert_allclose(found, [0.42250, 0.57573, 0.80178], atol=2e-5)
    assert fit.log_likelihood + 200 * np.log(abs(scale)) == pytest.approx(-262.212913, abs=5e-6)
    errors = [estimate.standard_error for estimate in fit.model.standard_errors(y).estimates]
    plain = mk.fit_arima(Y, order=(1, 0, 1)).model.standard_errors(Y).estimates
    expected = [estimate.standard_error for estimate in plain]
    assert_allclose(errors / np.array([1, 1, abs(scale), scale**2]), expected, rtol=1e-4)
    assert mk.fit_arima(y).model.order == mk.fit_arima(Y).model.order


def test_a_regressors_units_and_offset_change_only_its_coefficient_and_the_mean():
    x = np.random.default_rng(2).standard_normal(200)
    plain = mk.fit_arima(Y + 2 * x, (1, 0, 1), regressors=x)
    moved = mk.fit_arima(Y + 2 * x, (1, 0, 1), regressors=1e-3 * x + 1e4)
    assert moved.log_likelihood == pytest.approx(plain.log_likelihood, abs=1e-6)
    assert_allclose(moved.model.coefficients, 1e3 * plain.model.coefficients, rtol=1e-6)


@pytest.mark.parametrize("gaps", [[], [50]])
def test_a_larger_model_never_ends_below_one_that_it_nests(gaps):
    y = np.random.default_rng(1).standard_normal(100)
    y[gaps] = np.nan
    fits = [[mk.fit_arima(y, (p, 0, q)) for q in range(5)] for p in range(5)]
    values = np.array([[fit.log_likelihood for fit in row] for row in fits])
    assert np.diff(values, axis=0).min() > -1e-6
    assert np.diff(values, axis=1).min() > -1e-6
    for fit in np.ravel(fits):
        assert fit.model.log_likelihood(y) == pytest.approx(fit.log_likelihood, abs=1e-6)
        for polynomial in ([1, *-fit.model.ar], [1, *fit.model.ma]):
            assert np.all(np.abs(np.roots(polynomial)) < 1)


@pytest.mark.parametrize("order", [None, (1, 0, 1)])
def test_a_constant_series_is_fitted_exactly_and_flagged(order):
    with pytest.warns(mk.FitWarning, match="constant"):
        fit = mk.fit_arima([5.0] * 30, order)
    assert (fit.model.mean, fit.degenerate, fit.stop_reason) == (5, True, "degenerate")
    assert list(fit.model.forecast([5.0] * 30, steps=2).mean) == [5, 5]


@pytest.mark.parametrize(
    ("y", "order", "next_value"),
    [(0.1 * np.arange(40), None, 4), (np.sin(np.arange(60)), (2, 0, 0), np.sin(60))],
)
def test_a_series_without_noise_is_flagged_and_continued(y, order, next_value):
    with pytest.warns(mk.FitWarning, match="no maximum"):
        fit = mk.fit_arima(y, order)
    assert fit.degenerate
    assert fit.model.forecast(y).mean[0] == pytest.approx(next_value, abs=1e-4)


def test_a_fit_with_gaps_is_the_maximum_of_the_dense_likelihood():
    y = Y[:80].copy()
    y[[0, 7, 8, 50, 79]] = np.nan
    seen = ~np.isnan(y)

    def minus(values):
        mean, covariance = dense(mk.ARIMA(values[:1], values[1:2], *values[2:]), 80)
        return -stats.multivariate_normal.logpdf(y[seen], mean[seen], covariance[seen][:, seen])

    fit = mk.fit_arima(y, (1, 0, 1))
    values = fit.model.parameter_values
    assert fit.log_likelihood == pytest.approx(-minus(values), abs=1e-9)
    assert np.abs(optimize.approx_fprime(values, minus, 1e-7)).max() < 1e-2
    steps = 1e-4 * np.eye(4)
    slopes = [optimize.approx_fprime(values + step, minus, 1e-4) for step in [0, *steps]]
    information = (slopes[1:] - slopes[0]) / 1e-4
    assert_allclose(
        fit.model.standard_errors(y).covariance(), linalg.inv(information), rtol=0.01, atol=2e-5
    )


def test_a_series_with_every_other_value_missing_still_shows_its_memory():
    y = mk.ARIMA([0.8]).sample(4000, seed=1).observations
    y[::2] = np.nan
    assert abs(mk.fit_arima(y, (1, 0, 0)).model.ar[0]) == pytest.approx(0.8, abs=0.03)


def test_a_long_gap_in_a_twice_differenced_series_loses_no_digits():
    y = mk.ARIMA([0.5], differences=2).sample(3300, seed=1).observations
    y[150:3150] = np.nan
    fit = mk.fit_arima(y, (1, 2, 0))
    assert fit.converged
    assert fit.log_likelihood == pytest.approx(fit.model.log_likelihood(y), abs=1e-6)
    assert fit.model.ar[0] == pytest.approx(0.5, abs=0.12)


def test_the_filter_keeps_its_digits_with_roots_on_both_sides_near_the_circle():
    noise = 1e-4 * np.random.default_rng(0).standard_normal(400)
    y = np.sin(0.7 * np.arange(400)) + noise
    fit = mk.fit_arima(y, (2, 2, 2))
    assert fit.model.log_likelihood(y) == pytest.approx(fit.log_likelihood, abs=1e-3)


def test_sequences_share_parameters_and_a_weight_counts_as_copies():
    parts = [Y[:90], Y[90:93], Y[93:]]
    weighted = mk.fit_arima(parts, (1, 0, 1), weights=[2, 1, 1])
    copied = mk.fit_arima([parts[0], *parts], (1, 0, 1))
    assert weighted.log_likelihood == pytest.approx(copied.log_likelihood)
    assert_allclose(weighted.model.parameter_values, copied.model.parameter_values, atol=1e-5)
    each = copied.model.log_likelihood(parts, per_sequence=True)
    assert each @ [2, 1, 1] == pytest.approx(copied.log_likelihood)
    assert copied.model.forecast(parts, 2).mean[1][0] == copied.model.forecast(parts[1]).mean[0]


def test_a_period_of_365_is_recovered():
    true = mk.ARIMA([0.6], seasonal_ma=[-0.5], seasonal_differences=1, period=365)
    y = true.sample(2000, seed=3).observations
    y[[100, 900, 901]] = np.nan
    fit = mk.fit_arima(y, (1, 0, 0), (0, 1, 1, 365))
    assert_allclose(fit.model.parameter_values, true.parameter_values, atol=0.07)
    assert fit.log_likelihood == pytest.approx(fit.model.log_likelihood(y), abs=1e-6)


def test_orders_differences_and_drift_are_chosen():
    assert mk.fit_arima(mk.ARIMA([0.5, -0.6]).sample(400, seed=1).observations).model.order == (
        2,
        0,
        0,
    )
    drifting = mk.fit_arima(
        mk.ARIMA(ma=[0.6], mean=1, differences=1).sample(300, seed=1).observations
    )
    assert (drifting.model.differences, drifting.model.has_mean) == (1, True)
    assert drifting.aicc == min(candidate.aicc for candidate in drifting.candidates)
    assert not mk.fit_arima(np.cumsum(Y + 1), (1, 1, 1)).model.has_mean

    y = AIRLINE.sample(300, seed=1).observations + 9 * np.sin(np.arange(300) * np.pi / 6)
    seasonal = mk.fit_arima(y, period=12)
    assert (seasonal.model.differences, seasonal.model.seasonal_differences) == (1, 1)
    assert seasonal.aicc <= mk.fit_arima(y, (0, 1, 1), (0, 1, 1, 12)).aicc + 1e-6
    assert mk.fit_arima(Y, period=12).model.seasonal_differences == 0


def test_an_ma_root_on_the_unit_circle_is_reported():
    y = np.random.default_rng(3).standard_normal(100)
    with pytest.warns(mk.FitWarning, match="one difference fewer"):
        fit = mk.fit_arima(y, (0, 1, 1))
    assert -1 < fit.model.ma[0] < -0.9999
    with pytest.warns(mk.FitWarning, match="end of the range"):
        assert fit.model.standard_errors(y)["ma[0]"].status == "boundary"


def test_the_bootstrap_agrees_with_the_information():
    model = mk.fit_arima(Y, (1, 0, 1)).model
    drawn = model.bootstrap(Y, 400)
    for estimate in model.standard_errors(Y).estimates:
        assert drawn[estimate.name].standard_error == pytest.approx(
            estimate.standard_error, rel=0.3
        )
    assert np.array_equal(drawn.samples, model.bootstrap(Y, 400, threads=1).samples)


def test_training_starts_from_the_model_and_can_be_limited_or_stopped():
    start = mk.ARIMA([0.1], [0.1])
    fit = start.fit(Y)
    assert fit.history[0] == start.log_likelihood(Y)
    assert np.all(np.diff(fit.history) >= 0)
    assert fit.log_likelihood == pytest.approx(-262.212913, abs=1e-6)
    with pytest.warns(mk.FitWarning, match="not converged"):
        assert start.fit(Y, max_iterations=1).stop_reason == "iteration-limit"
    for order in [None, (2, 0, 2)]:
        assert mk.fit_arima(Y, order, progress=lambda _: False).stop_reason == "stopped"


def test_a_fit_pickles_with_its_candidates():
    fit = mk.fit_arima(Y)
    copy = pickle.loads(pickle.dumps(fit))
    assert (copy.candidates, copy.aicc, copy.summary()) == (fit.candidates, fit.aicc, fit.summary())


def test_regressors_are_remembered_by_name():
    frame = pd.DataFrame({"y": Y, "a": np.sin(np.arange(200)), "b": np.arange(200.0)})
    fit = mk.fit_arima(frame.y, (1, 0, 0), regressors=frame[["a", "b"]])
    assert fit.model.log_likelihood(frame) == pytest.approx(fit.log_likelihood)
    ahead = fit.model.forecast(frame[:190], 10, future_regressors=frame[["b", "a"]][190:])
    assert ahead.mean[0] == pytest.approx(fit.model.predict(frame).mean[190])
    with pytest.raises(mk.InputError, match="rows ahead"):
        fit.model.forecast(frame, 3)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([1, 2, 4], {"order": (2, 0, 2)}, r"too short for ARIMA\(2,0,2\): it has 3 observed"),
        (Y[:22], {"order": (0, 0, 0), "seasonal": (0, 1, 1, 12)}, "coefficient at lag 12"),
        (Y[:10], {"seasonal": (0, 1, 0, 12)}, "0 observed values once differenced"),
        ([np.nan] * 9, {}, "0 observed values"),
        ([1.0], {}, "too short"),
        ([1, 2, np.inf, 4], {}, "step 2.*inf"),
        (list("abcabc"), {}, "symbols"),
        (np.ones((9, 2)), {}, "one column"),
        (Y, {"order": (1, 0)}, r"\(p, d, q\)"),
        (Y, {"order": (1, 0, -1)}, "order"),
        (Y, {"order": (101, 0, 0)}, "limit is 100"),
        (Y, {"seasonal": (1, 0, 0, 1)}, "period of at least 2"),
        (Y, {"order": (1, 0, 0), "differences": 1}, "give one of them"),
        (Y, {"order": (1, 0, 1), "method": "burg"}, "plain autoregressions"),
        (Y, {"method": "css"}, "yule-walker"),
        (Y, {"regressors": np.ones(200), "differences": 0}, "regressor 0 is constant"),
        (Y, {"regressors": np.c_[Y[::-1], 2 * Y[::-1] + 1]}, "regressor 1 is"),
        (Y, {"regressors": np.where(np.arange(200) == 9, np.nan, Y)}, "step 9"),
        (Y * 1e-170, {}, "too small"),
    ],
)
def test_bad_input_is_refused_with_the_reason(data, options, message):
    with pytest.raises(mk.InputError, match=message):
        mk.fit_arima(data, **options)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"ar": [0.5, 0.5]}, r"ar = \[0.5, 0.5\] is not stationary"),
        ({"seasonal_ar": [1.1], "period": 4}, "seasonal_ar"),
        ({"seasonal_ma": [0.1]}, "period"),
        ({"ma": [0.1, np.nan]}, r"ma\[1\]"),
        ({"variance": 0}, "positive"),
    ],
)
def test_bad_parameters_are_refused(parameters, message):
    with pytest.raises(mk.InputError, match=message):
        mk.ARIMA(**parameters)


def test_a_season_that_was_never_seen_is_not_forecast():
    y = AIRLINE.sample(96, seed=1).observations
    y[2::12] = np.nan
    model = mk.fit_arima(y, (0, 1, 1), (0, 1, 1, 12)).model
    assert np.isfinite(model.forecast(y, 2).mean).all()
    with pytest.raises(mk.InputError, match="step 3"):
        model.forecast(y, 3)


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from([0, 1, 2, 1e6, np.nan]) | st.floats(-9, 9), min_size=1, max_size=30),
    st.none() | st.tuples(st.integers(0, 3), st.integers(0, 2), st.integers(0, 3)),
    st.sampled_from([0, 3]),
)
def test_any_short_series_is_fitted_or_refused(values, order, period):
    y = np.array(values, float)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mk.FitWarning)
        try:
            fit = mk.fit_arima(y, order, period=period)
        except mk.InputError as error:
            assert "too short" in str(error) or "too small" in str(error)  # noqa: PT017
            return
    assert fit.model.invertible
    assert fit.degenerate or fit.model.log_likelihood(y) == pytest.approx(
        fit.log_likelihood, abs=1e-4
    )


def test_correlations_follow_their_definitions():
    centred = Y - Y.mean()
    expected = np.correlate(centred, centred, "full")[199:208] / (centred @ centred)
    assert_allclose(mk.acf(Y * 1e200 + 1e203, 8), expected, atol=1e-11)
    last = [linalg.solve_toeplitz(expected[:k], expected[1 : k + 1])[-1] for k in range(1, 9)]
    assert_allclose(mk.pacf(Y, 8), [1, *last])
    statistic = 200 * 202 * np.sum(expected[1:] ** 2 / (200 - np.arange(1, 9)))
    assert_allclose(mk.ljung_box(Y, 8, fitted=3), [statistic, stats.chi2.sf(statistic, 5), 8])
    assert_allclose(mk.acf([Y, Y], 8), expected)
    assert np.isnan(mk.acf([1, np.nan, 2, np.nan, 4], 2)[1])


@pytest.mark.parametrize("lags", [40, 800])
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_correlations_of_long_sequences_count_each_pair_once(lags, gaps):
    random = np.random.default_rng(lags)
    pieces = [random.normal(size=length) for length in (17_000, 3, 900)]
    for piece in pieces:
        piece[random.random(len(piece)) < gaps] = np.nan
    mean = np.nanmean(np.concatenate(pieces))

    def covariance(lag):
        products = np.concatenate([(y[lag:] - mean) * (y[: -lag or None] - mean) for y in pieces])
        lost = sum(min(lag, len(y)) for y in pieces)
        return np.nansum(products) / (np.isfinite(products).sum() + lost)

    chosen = [1, 2, 3, lags - 1, lags]
    expected = np.array([covariance(lag) for lag in chosen]) / covariance(0)
    assert_allclose(mk.acf(pieces, lags)[chosen], expected, atol=1e-13)


@pytest.mark.parametrize("slope", [0, 0.003, 0.01, 0.02])
def test_kpss_has_the_tail_of_anderson_and_darlings_series(slope):
    test = mk.kpss(Y + slope * np.arange(200), 6)
    k, x = np.arange(30), test.statistic
    z = (4 * k + 1) ** 2 / (16 * x)
    terms = special.binom(k - 0.5, k) * np.sqrt(4 * k + 1) * np.exp(-z) * special.kv(0.25, z)
    assert test.p_value == pytest.approx(1 - terms.sum() / (np.pi * np.sqrt(x)), abs=1e-12)


@pytest.mark.parametrize("trend", [False, True])
def test_kpss_follows_its_definition_and_holds_its_level(trend):
    left = signal.detrend(Y, type="linear" if trend else "constant")
    long_run = left @ linalg.toeplitz(np.maximum(1 - np.arange(200) / 5, 0)) @ left
    test = mk.kpss(Y, trend=trend)
    assert test.lags == 4
    assert test.statistic == pytest.approx(np.sum(np.cumsum(left) ** 2) / 200 / long_run)
    noise = np.random.default_rng(0).standard_normal((600, 300))
    assert (
        stats.kstest([mk.kpss(y, 0, trend=trend).p_value for y in noise], "uniform").pvalue > 0.01
    )
    assert 0 < mk.kpss(np.cumsum(noise[0]), trend=trend).p_value < 1e-3


@pytest.mark.parametrize("function", [mk.acf, mk.pacf, mk.ljung_box, mk.kpss])
def test_correlations_refuse_a_constant_series_and_too_many_lags(function):
    with pytest.raises(mk.InputError, match="no two different"):
        function([5.0] * 30)
    with pytest.raises(mk.InputError, match="lags is 30"):
        function(Y[:30], 30)


@pytest.mark.parametrize("order", [None, (2, 1, 1), (4, 1, 0)])
def test_a_fit_without_noise_can_score_and_continue_its_series(order):
    y = np.tile([1.0, -1], 30)
    with pytest.warns(mk.FitWarning):
        model = mk.fit_arima(y, order).model
    assert np.isfinite(model.log_likelihood(y))
    np.testing.assert_allclose(model.forecast(y, 2).mean, [1, -1], atol=1e-6)


@pytest.mark.filterwarnings("ignore::markovkit.FitWarning")
def test_a_difference_that_the_model_undoes_is_not_taken():
    undone = 0
    for seed in range(60):
        y = mk.ARIMA([0.8], mean=5).sample(200, seed=seed).observations
        model = mk.fit_arima(y).model
        assert model.has_mean or abs(1 + model.ma.sum()) > 1e-4
        undone += model.differences == 0 and mk.kpss(y, lags=3).p_value < 0.05
    assert undone > 0


def test_an_ma_root_on_the_unit_circle_is_chosen_only_if_it_is_clearly_better():
    """Least AICc alone ends there for about a quarter of these series."""
    draws = [mk.ARIMA([0.8]).sample(200, seed=seed).observations for seed in range(50)]
    assert sum(bool(mk.fit_arima(y).warnings) for y in draws) <= 4
    noise = np.random.default_rng(0).standard_normal(301)
    assert mk.fit_arima(np.diff(noise), mean=False).model.ma.sum() == pytest.approx(-1, abs=0.05)
