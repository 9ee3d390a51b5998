"""Regime-switching autoregressions, against enumeration, publications and statsmodels."""

import itertools
import json
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import markovkit as mk
from specimens import blocks, quietly

MOVES = np.array([[0.9, 0.1], [0.2, 0.8]])
HAMILTON = mk.SwitchingAutoregression(MOVES, means=[-1, 2], ar=[0.5, -0.2], variances=0.6)
B = blocks()


class Case:
    """A random model of any form with some data, and its answers from the defining equations."""

    def __init__(self, seed, rows=6):
        random = np.random.default_rng(seed)
        self.states, self.lags = random.choice([1, 2, 2, 3]), random.integers(3)
        n, d, k = self.states, random.integers(1, 3), random.integers(2)
        self.mean_form, self.driven = random.random() < 0.6, random.random() < 0.4
        self.levels, self.slopes = random.normal(0, 1.5, (n, d)), random.normal(0, 1, (n, d, k))
        self.ar = random.normal(0, 0.3, (n, self.lags, d, d))
        roots = random.normal(0, 0.4, (n, d, d)) + np.eye(d)
        self.spread = roots @ roots.transpose(0, 2, 1) + 0.2 * np.eye(d)
        self.logits = random.normal(0, 1, (n, n, 2)) * [1, self.driven]
        self.y, self.x = random.normal(0, 2, (rows + 3, d)), random.normal(0, 1, (rows + 3, k))
        self.z, self.rows = random.normal(0, 1, rows + 3), rows
        flat = (lambda a, *shape: a.reshape(n, *shape)) if d == 1 else lambda a, *_: a
        self.model = mk.SwitchingAutoregression(
            mk.LogitTransitions(self.logits) if self.driven else self.moves(0),
            **{"means" if self.mean_form else "intercepts": flat(self.levels)},
            **{"variances" if d == 1 else "covariances": flat(self.spread)},
            ar=flat(self.ar, self.lags) if self.lags else None,
            coefficients=flat(self.slopes, k) if k else None,
            start=np.ones(n) / n if self.driven else None,
        )

    def moves(self, t):
        return special.softmax(self.logits[..., 0] + self.logits[..., 1] * self.z[t], axis=1)

    def inputs(self, first, last, prefix=""):
        both = {"covariates": self.driven and self.z, "regressors": self.x.size > 0 and self.x}
        return {prefix + key: rows[first:last] for key, rows in both.items() if rows is not False}

    def law(self, path):
        """The prior of a path, and the joint normal law of the rows after the first lags."""
        d, p, size = self.y.shape[1], self.lags, len(path)
        own = [self.levels[s] + self.slopes[s] @ self.x[t] for t, s in enumerate(path)]
        mean, loading = np.zeros((size, d)), np.zeros((size, d, size, d))
        mean[:p] = self.y[:p]
        for t in range(p, size):
            mean[t], loading[t, :, t] = own[t], np.linalg.cholesky(self.spread[path[t]])
            for lag, matrix in enumerate(self.ar[path[t]], 1):
                mean[t] += matrix @ (mean[t - lag] - self.mean_form * own[t - lag])
                loading[t] += np.tensordot(matrix, loading[t - lag], 1)
        steps = [self.moves(t)[path[t - 1], path[t]] for t in range(1, size)]
        loading = loading.reshape(size * d, -1)
        return self.model.start[path[0]] * np.prod(steps), mean.ravel(), loading @ loading.T

    def enumerate(self, y, ahead=0):
        """Each path with its joint probability, and the moments of the last row given the data."""
        d = y.shape[1]
        seen = np.flatnonzero(~np.isnan(y.ravel()))
        seen = seen[seen >= self.lags * d]
        paths = np.array(list(itertools.product(range(self.states), repeat=len(y) + ahead)))
        found = []
        for path in paths:
            prior, mean, covariance = self.law(path)
            inner, gap = covariance[np.ix_(seen, seen)], y.ravel()[seen] - mean[seen]
            gain = np.linalg.solve(inner, covariance[seen, -d:]).T
            density = np.exp(-gap @ np.linalg.solve(inner, gap) / 2)
            density /= np.sqrt(np.linalg.det(2 * np.pi * inner))
            variance = np.diag(covariance[-d:, -d:] - gain @ covariance[seen, -d:])
            found.append((prior * density, mean[-d:] + gain @ gap, variance))
        return paths, *map(np.array, zip(*found, strict=True))


@settings(max_examples=25)
@given(st.integers(0, 2**32))
def test_every_answer_equals_enumeration(seed):
    case = Case(seed)
    model, y, inputs = case.model, case.y[:5], case.inputs(0, 5)
    paths, joint, _, _ = case.enumerate(y)
    assert model.log_likelihood(y, **inputs) == pytest.approx(np.log(joint.sum()), rel=1e-9)
    smoothed = np.tensordot(joint / joint.sum(), np.eye(case.states)[paths], 1)
    assert_allclose(model.smooth(y, **inputs), smoothed, atol=1e-9)
    assert_allclose(model.filter(case.y, **case.inputs(0, None))[4], smoothed[4], atol=1e-9)
    best = model.viterbi(y, **inputs)
    assert best.log_probability == pytest.approx(np.log(joint.max()), rel=1e-9)
    assert joint[np.all(paths == best.states, axis=1)] == pytest.approx(joint.max(), rel=1e-9)
    assert mk.from_json(model.to_json()).log_likelihood(y, **inputs) == model.log_likelihood(
        y, **inputs
    )


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.booleans())
def test_forecasts_equal_enumeration_even_after_a_gap(seed, gap):
    """Too few rows follow the gap for the model to condition on them anew."""
    case = Case(seed)
    y = case.y[: 3 + gap * (case.states < 3 and case.lags != 1)].copy()
    if gap:
        y[2, 0] = np.nan
    rows = len(y)
    paths, joint, means, variances = case.enumerate(y, 2)
    weights = joint / joint.sum()
    inputs = case.inputs(0, rows) | case.inputs(rows, rows + 2, "future_")
    ahead = case.model.forecast(y, 2, paths=4000, seed=1, **inputs)
    mean = weights @ means
    variance = weights @ (variances + (means - mean) ** 2)
    assert_allclose(ahead.states[1], weights @ np.eye(case.states)[paths[:, -1]], atol=1e-9)
    assert_allclose(ahead.mean[1], mean, atol=1e-9)
    assert_allclose(ahead.variance[1], variance, rtol=1e-9)
    below = weights @ stats.norm.cdf(ahead.quantile(0.1)[1], means, np.sqrt(variances))
    assert_allclose(below, 0.1, rtol=1e-7)
    assert_allclose(np.mean(ahead.paths[:, 1] < ahead.quantile(0.1)[1], axis=0), 0.1, atol=0.025)


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.sets(st.integers(1, 19), max_size=8))
def test_a_stream_is_the_filter_however_it_is_cut_or_resumed(seed, cuts):
    case = Case(seed, rows=20)
    model, y = case.model, case.y[:20].copy()
    y[np.random.default_rng(seed).random(y.shape) < 0.2] = np.nan
    y[4:6] = 1
    stream, blocks = mk.SwitchingFilter(model), []
    for first, last in itertools.pairwise([0, *sorted(cuts), 20]):
        blocks.append(stream.update(y[first:last], **case.inputs(first, last)))
        stream = pickle.loads(pickle.dumps(stream))
    inputs, future = case.inputs(0, 20), case.inputs(20, 23, "future_")
    assert_allclose(np.vstack(blocks), model.filter(y, **inputs), atol=1e-10)
    assert stream.log_likelihood == pytest.approx(model.log_likelihood(y, **inputs), rel=1e-10)
    ahead, expected = stream.forecast(3, **future), model.forecast(y, 3, **inputs, **future)
    assert_allclose([ahead.mean, ahead.variance], [expected.mean, expected.variance], 1e-8, 1e-10)


def test_a_stream_takes_single_values_and_survives_a_bad_one():
    stream = mk.SwitchingFilter(HAMILTON)
    stream.update(B[0])
    with pytest.raises(mk.InputError, match="no 2 complete rows"):
        stream.forecast()
    with pytest.raises(mk.InputError, match="step 1: inf"):
        stream.update([1, np.inf])
    rows = [stream.update(value) for value in B[1:50]]
    assert_allclose(rows, HAMILTON.filter(B[:50])[1:], atol=1e-12)
    saved = json.loads(stream.to_json())
    assert (stream.steps, saved["memory"]["values"]) == (50, list(B[48:50]))
    saved["memory"]["values"] = [1]
    with pytest.raises(mk.InputError, match="fewer rows than the model has lags"):
        mk.SwitchingFilter.from_json(json.dumps(saved))


def test_many_sequences_are_forecast_each_from_its_own_end():
    pieces = [B[:30], np.append(B[15:24], [np.nan, 9]), np.append(B[:2], np.nan)]
    together = HAMILTON.forecast(pieces, 3)
    for k, piece in enumerate(pieces):
        alone = HAMILTON.forecast(piece, 3)
        assert_allclose([together.mean[k], together.variance[k]], [alone.mean, alone.variance])


def test_far_forecasts_have_the_stationary_moments():
    ahead = HAMILTON.forecast(HAMILTON.sample(50, seed=1).observations, 150)
    shares = np.array([2, 1]) / 3
    assert_allclose(ahead.states[-1], shares)
    assert ahead.mean[-1] == pytest.approx(0, abs=1e-12)
    of_errors = 0.6 * 1.2 / (0.8 * (1.2**2 - 0.5**2))
    assert ahead.variance[-1] == pytest.approx(shares @ [1, 4] + of_errors)
    draws = HAMILTON.sample(100_000, seed=1).observations
    assert np.var(draws) == pytest.approx(ahead.variance[-1], rel=0.03)


def test_a_backtest_adds_up_to_the_likelihood():
    y = HAMILTON.sample(120, seed=2).observations
    result = HAMILTON.backtest(y, start=40)
    expected = HAMILTON.log_likelihood(y) - HAMILTON.log_likelihood(y[:40])
    assert result.log_score * 80 == pytest.approx(expected)
    assert HAMILTON.backtest(y, start=80, refit=20).fits == 2
    values = HAMILTON.residuals(y).values
    assert np.isnan(values[:2]).all()
    assert HAMILTON.forecast(y[:60]).quantile(stats.norm.cdf(values[60])) == pytest.approx(y[60])


def test_the_likelihood_conditions_anew_after_a_gap():
    model = mk.SwitchingAutoregression([[1]], intercepts=[1], ar=[0.5], variances=2)
    expected = stats.norm.logpdf([2, 5], [1.5, 3], 2**0.5).sum()
    assert model.log_likelihood([1, 2, None, 4, 5]) == pytest.approx(expected)
    y = HAMILTON.sample(400, seed=1).observations.copy()
    y[::10] = np.nan
    with pytest.warns(mk.FitWarning, match="follow a gap too closely"):
        assert mk.fit_switching(y, 2, 2).log_likelihood >= HAMILTON.log_likelihood(y)


@pytest.mark.parametrize("seed", range(7))
def test_the_search_reaches_the_optimum_near_the_truth(seed):
    case = Case(seed, rows=600)
    model, inputs = case.model, case.inputs(0, None)
    y = model.sample(len(case.y), seed=seed, **inputs).observations
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mk.FitWarning)
        near = model.fit(y, **inputs)
        fit = mk.fit_switching(y, model.states, model.lags, model.form, model.switching, **inputs)
        errors = fit.model.standard_errors(y, **inputs)
    assert np.all(np.diff(near.history) > -1e-8)
    assert fit.log_likelihood >= near.log_likelihood - 1e-3
    assert fit.parameter_count == model.parameter_count
    assert not any("maximum" in warning for warning in errors.warnings)


@pytest.mark.parametrize("form", ["mean", "intercept"])
@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1, 1e9)])
def test_no_estimate_depends_on_the_units_or_offset(form, scale, offset):
    y, x = HAMILTON.sample(300, seed=3).observations, np.sin(np.arange(300))
    options = {"form": form, "switching": [form, "ar", "variance"]}
    plain = mk.fit_switching(y, regressors=x, **options)
    moved = mk.fit_switching(y * scale + offset, regressors=x * 50 + 1e5, **options)
    assert moved.log_likelihood + 299 * np.log(scale) == pytest.approx(
        plain.log_likelihood, abs=1e-4
    )
    assert_allclose(moved.model.ar, plain.model.ar, atol=1e-3)
    assert_allclose(moved.model.variances / scale**2, plain.model.variances, rtol=1e-3)
    ours = moved.model.standard_errors(y * scale + offset, regressors=x * 50 + 1e5)["ar[0, 0]"]
    expected = plain.model.standard_errors(y, regressors=x)["ar[0, 0]"]
    assert ours.standard_error == pytest.approx(expected.standard_error, rel=1e-2)


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_forecasts_follow_the_units(scale):
    def ahead(unit):
        model = mk.SwitchingAutoregression(
            [[0.9, 0.1], [0.2, 0.8]], means=[0, 3 * unit], ar=[0.5], variances=unit**2
        )
        return np.divide(model.forecast(unit * np.array([0.3, 2.5]), 3).interval(), unit)

    assert_allclose(ahead(scale), ahead(1))


def test_an_offset_and_a_gap_do_not_break_a_switching_regression():
    options = {"lags": 0, "switching": ["mean", "variance"]}
    plain, shifted = mk.fit_switching(B, **options), mk.fit_switching(B + 1e6, **options)
    assert plain.log_likelihood == pytest.approx(mk.fit_hmm(B, 2).log_likelihood, abs=1e-6)
    assert shifted.log_likelihood == pytest.approx(plain.log_likelihood, abs=1e-6)
    assert_allclose(shifted.model.means - 1e6, [0, 10], atol=1e-6)
    assert_allclose(shifted.model.variances, 1, atol=1e-6)
    gappy = np.insert(B, 100, np.nan)
    fit = mk.fit_switching(gappy, **options)
    assert fit.log_likelihood == pytest.approx(mk.fit_hmm(gappy, 2).log_likelihood, abs=1e-6)


def test_a_series_that_regimes_explain_exactly_is_never_a_sound_fit():
    exact = mk.SwitchingAutoregression(MOVES, means=[0, 10], ar=[-0.9], variances=0.1)
    with pytest.warns(mk.FitWarning, match="collapsed"):
        assert exact.fit(B).stop_reason == "degenerate"
    fit = quietly(mk.fit_switching, B, switching="mean")
    assert fit.degenerate or fit.model.variances[0] > 1e-3


def test_one_regime_is_least_squares_with_its_errors():
    y = HAMILTON.sample(200, seed=4).observations + 50
    design = np.column_stack([np.ones(198), y[1:-1], y[:-2]])
    expected, (squares,), *_ = np.linalg.lstsq(design, y[2:], rcond=None)
    errors = mk.fit_switching(y, 1, 2, "intercept").model.standard_errors(y)
    assert_allclose([estimate.value for estimate in errors][:4], [*expected, squares / 198])
    covariance = np.linalg.inv(design.T @ design) * squares / 198
    assert_allclose(errors.covariance()[:3, :3], covariance, rtol=1e-4)


def test_a_long_series_and_many_short_ones_recover_the_truth():
    y = HAMILTON.sample(30_000, seed=5).observations
    for lengths in (None, [30] * 1000):
        model = mk.fit_switching(y, 2, 2, lengths=lengths).model
        assert_allclose([*model.means, *model.ar[0]], [-1, 2, 0.5, -0.2], atol=0.04)


def test_frames_keep_their_index_and_fits_pickle():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.standard_normal((300, 2)), np.arange(300) * 3, ["x", "z"])
    frame["y"] = HAMILTON.sample(300, seed=6).observations + frame.x
    fit = mk.fit_switching(frame, 2, 2, switching=["mean"], regressors="x", covariates="z")
    assert fit.model.log_likelihood(frame) == fit.log_likelihood
    assert fit.model.filter(frame).index.equals(frame.index)
    assert_array_equal(fit.model.viterbi(frame).states.index, frame.index)
    assert pickle.loads(pickle.dumps(fit)).summary() == fit.summary()
    assert "logits[0, 1, 1]" in fit.summary()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mk.fit_switching([1.0, 2, 4, 3, 5, 1], 2, 2), "too short"),
        (lambda: mk.fit_switching(np.full(50, 5.0)), "constant, or follows exactly"),
        (lambda: mk.fit_switching(np.arange(50.0), form="intercept"), "follows exactly"),
        (lambda: mk.fit_switching(B, 2, 20), "lags, or the intercept form"),
        (lambda: mk.fit_switching(B, form="mean", switching=["intercept"]), "choose from mean"),
        (lambda: mk.fit_switching(B, lags=0, switching=["ar"]), "without lags"),
        (lambda: mk.fit_switching(B, switching=[]), "nothing would tell"),
        (lambda: mk.fit_switching(B, regressors=np.ones(200)), "regressor 0 is constant"),
        (lambda: mk.fit_switching([*B, np.inf]), "step 200: inf is not a finite"),
        (lambda: HAMILTON.smooth(B, regressors=B), "takes no regressors"),
        (lambda: HAMILTON.smooth(np.ones((5, 2))), "2 columns, but the model has 1"),
        (lambda: HAMILTON.forecast([1.0]), "no 2 complete rows"),
        (lambda: HAMILTON.residuals(B, "ordinary"), "forecast residuals only"),
        (lambda: mk.SwitchingAutoregression(MOVES, means=[0, 1, 2], variances=1), "2 states"),
        (lambda: mk.SwitchingAutoregression(MOVES, means=[0, 1], variances=-1), "positive"),
        (
            lambda: mk.SwitchingAutoregression(MOVES, means=[0, 1], variances=1, switching=[]),
            'differ in "mean"',
        ),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(mk.InputError, match=message):
        call()


@pytest.mark.parametrize("form", ["mean", "intercept"])
def test_the_likelihood_is_that_of_statsmodels(form):
    regimes = pytest.importorskip("statsmodels.tsa.api")
    y, x = HAMILTON.sample(150, seed=7).observations, np.cos(np.arange(150))
    levels, ar, slopes, variances = [-1, 2], [0.5, 0.1], [0.3, -0.4], [0.5, 0.9]
    if form == "mean":
        peer = regimes.MarkovAutoregression(
            y, 2, 1, exog=x, switching_exog=True, switching_variance=True
        )
        values = [*MOVES[:, 0], *levels, *slopes, *variances, *ar]
    else:
        exog = np.column_stack([x[1:], y[:-1]])
        peer = regimes.MarkovRegression(y[1:], 2, exog=exog, switching_variance=True)
        values = [*MOVES[:, 0], *levels, *slopes, *ar, *variances]
    given = {f"{form}s": levels, "ar": np.c_[ar], "coefficients": np.c_[slopes]}
    model = mk.SwitchingAutoregression(MOVES, variances=variances, **given)
    assert model.log_likelihood(y, regressors=x) == pytest.approx(peer.loglike(values), rel=1e-12)


def test_hamiltons_business_cycle(published):
    growth = published("gnp/gnp.csv").growth
    for seed in range(5):
        fit = mk.fit_switching(growth, states=2, lags=4, form="mean", switching=["mean"], seed=seed)
        assert fit.log_likelihood == pytest.approx(-181.26339, abs=1e-5)
    errors = fit.model.standard_errors(growth)
    for name, value, error in [
        ("transitions[0, 0]", 0.754673, 0.0965189),
        ("transitions[1, 0]", 0.095915, 0.0377362),
        ("means[0]", -0.358811, 0.2645396),
        ("means[1]", 1.163516, 0.0745187),
        ("ar[0]", 0.013486, 0.1199942),
        ("ar[1]", -0.057521, 0.137663),
        ("ar[2]", -0.246983, 0.1069103),
        ("ar[3]", -0.212923, 0.1105311),
    ]:
        assert (errors[name].value, errors[name].standard_error) == pytest.approx(
            (value, error), abs=5e-5
        )
    assert errors["variance"].value ** 0.5 == pytest.approx(0.769005, abs=2e-5)
    expected = published("gnp/ar4_regime_probabilities.csv")
    assert_allclose(fit.model.filter(growth)[1][4:], expected.filtered_high, atol=1e-4)
    assert_allclose(fit.model.smooth(growth)[1][4:], expected.smoothed_high, atol=1e-4)
