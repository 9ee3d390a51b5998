"""Training linear dynamical systems, against publications, closed forms and SciPy."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

import markovkit as mk
from dense_gaussian import dense, random_system

LDS = mk.LinearDynamicalSystem
CYCLE = LDS(
    [[0.8, -0.3], [0.3, 0.8]], [[1, 0], [0.5, 1], [-1, 2]], [1, 0.5], [0.5, 1, 2],
    observation_offset=[10, -5, 0],
)  # fmt: skip


def walk():
    rng = np.random.default_rng(0)
    return np.cumsum(rng.standard_normal(60)) + rng.standard_normal(60)


def variances(fit):
    return [
        *fit.model.transition_covariance.diagonal(),
        *fit.model.observation_covariance.diagonal(),
    ]


@pytest.mark.parametrize("method", ["auto", "direct", "em"])
def test_the_niles_local_level(published, method):
    flow = published("nile/nile.csv")["flow"]
    fit = mk.fit_lds(flow, structure="local-level", method=method)
    assert fit.converged
    assert fit.model.parameter_count == fit.parameter_count == 2
    assert_allclose(variances(fit), [1469.1, 15099], 1e-3)
    if method != "em":
        assert_allclose(variances(fit), [1469.1, 15099], 6e-5)
    assert fit.log_likelihood == pytest.approx(-632.545625, abs=1e-6)


def test_the_niles_forecast_and_residuals(published):
    flow = published("nile/nile.csv")["flow"].to_numpy()
    model = LDS(1, 1, 1469.1, 15099, start="diffuse")
    assert model.log_likelihood(flow) == pytest.approx(-632.545625, abs=5e-7)
    ahead = model.forecast(flow, 1)
    assert ahead.mean[0] == pytest.approx(798.3703, abs=5e-5)
    assert ahead.variance[0] - 15099 == pytest.approx(5501.258, abs=5e-4)
    residuals = model.residuals(flow, lags=9)
    check, squares = residuals.checks[0], residuals.values[1:] ** 2
    found = [check.autocorrelation_statistic, check.skewness, check.excess_kurtosis + 3]
    assert_allclose(found, [8.84, -0.03, 3.09], atol=0.005)
    assert squares[-33:].sum() / squares[:33].sum() == pytest.approx(0.61, abs=0.005)


def test_the_niles_local_trend(published):
    flow = published("nile/nile.csv")["flow"]
    fit = mk.fit_lds(flow, structure="local-trend")
    assert fit.converged
    assert_allclose(variances(fit), [1752.8, 0, 14678.0], atol=0.05)
    assert fit.model.state_names == ["level", "slope"]
    with pytest.warns(mk.FitWarning, match="end of the range"):
        assert fit.model.standard_errors(flow)["transition_covariance[1, 1]"].status == "boundary"


@pytest.mark.parametrize("how", [{}, {"method": "em", "max_iterations": 30, "tolerance": 0}])
@pytest.mark.parametrize("form", [{"structure": "local-level"}, {"dimensions": 1}])
@pytest.mark.parametrize(("scale", "offset"), [(1, 1000), (1, 1e9), (1e-6, 0), (1e8, 1e9)])
def test_estimates_do_not_depend_on_units_or_offset(form, how, scale, offset):
    plain, moved = (mk.fit_lds(y, **how, **form) for y in (walk(), scale * walk() + offset))
    assert_allclose(np.divide(variances(moved), scale**2), variances(plain), 1e-3)
    assert_allclose(moved.model.transition, plain.model.transition, 1e-4)
    count = 60 - len(plain.model.diffuse)
    assert moved.log_likelihood + count * np.log(scale) == pytest.approx(
        plain.log_likelihood, abs=1e-5
    )


def test_nor_do_they_from_a_model_built_by_hand():
    model, fixed = LDS(1, 1, 1, 1, 0, 1), ["transition", "observation"]
    plain, moved = (model.fit(y, fixed=fixed) for y in (walk(), walk() + 1000))
    assert_allclose(variances(moved), variances(plain), 1e-5)


def test_columns_and_inputs_have_units_and_offsets_of_their_own():
    rng = np.random.default_rng(1)
    u, z = rng.normal(size=(2, 300))
    truth = LDS(0.7, [1, 2], 1, [1, 1], covariate_effects=1.5, regressor_effects=[-1, 3])
    y = truth.sample(covariates=u, regressors=z, seed=1).observations
    plain = mk.fit_lds(y, 1, covariates=u, regressors=z)
    moved_y, inputs = (
        y * [1e-3, 1e3] + [5, 1e9],
        {"covariates": u / 100 + 1e4, "regressors": z + 1e7},
    )
    moved = mk.fit_lds(moved_y, 1, **inputs)
    assert_allclose(plain.model.covariate_effects, [[1.5]], atol=0.2)
    assert_allclose(plain.model.regressor_effects, [[-1], [3]], atol=0.3)
    assert moved.model.log_likelihood(moved_y, **inputs) == pytest.approx(
        plain.log_likelihood, abs=1e-4
    )
    assert_allclose(moved.model.covariate_effects * 10, plain.model.covariate_effects, 1e-3)
    assert_allclose(
        moved.model.regressor_effects / [[1e-3], [1e3]], plain.model.regressor_effects, 1e-3
    )
    level, far = (mk.fit_lds(y[:, 0], structure="local-level", regressors=r) for r in (z, z + 1e7))
    assert_allclose(far.model.parameter_values, level.model.parameter_values, 1e-4)


def test_an_em_step_is_the_textbooks():
    """Its moments come from the dense law of a state that also holds the state before."""
    model = LDS(
        [[0.7, 0.2], [-0.1, 0.5]], [[1, 0.5], [0, 1]], [1, 2], [[1, 0.3], [0.3, 1]], [1, 0], [1, 1]
    )
    rows = CYCLE.sample(12, seed=1).observations[:, :2] - [10, -5]
    rows[3, 0] = rows[7] = np.nan
    zero, one = np.zeros((2, 2)), np.eye(2)
    paired = LDS(
        np.block([[model.transition, zero], [one, zero]]), np.hstack([model.observation, zero]),
        [1, 2, 0, 0], model.observation_covariance, [1, 0, 0, 0], [1, 1, 0, 0],
    )  # fmt: skip
    laws = dense(paired, rows).smooth
    moments = np.array([spread + np.outer(mean, mean) for mean, spread in laws])
    now, before, seen = slice(0, 2), slice(2, 4), slice(4, 6)
    stepped = model.fit(rows, method="em", max_iterations=1, tolerance=0).model
    for name, sums, left, right in (
        ("transition", moments[1:].mean(axis=0), now, before),
        ("observation", moments.mean(axis=0), seen, now),
    ):
        weights = sums[left, right] @ np.linalg.inv(sums[right, right])
        assert_allclose(getattr(stepped, name), weights, 1e-9)
        noise = sums[left, left] - weights @ sums[right, left]
        assert_allclose(getattr(stepped, f"{name}_covariance"), noise, 1e-9)
    assert_allclose(stepped.initial_mean, laws[0][0][now])


@pytest.mark.filterwarnings("ignore::markovkit.FitWarning")
@settings(max_examples=30)
@given(st.integers(0, 100_000), st.sampled_from(["em", "direct", "auto"]))
def test_training_never_falls_and_keeps_what_is_fixed(seed, method):
    model, rows, inputs = random_system(seed, states=2, length=60)
    fixed = ["transition[0, 1]", "observation[0]"]
    fit = model.fit(rows, fixed=fixed, method=method, max_iterations=12, tolerance=0, **inputs)
    assert len(fit.history) == 13
    assert np.all(np.diff(fit.history) > -1e-7)
    assert fit.history[0] == pytest.approx(model.log_likelihood(rows, **inputs))
    assert (
        fit.history[0] < fit.history[-1] == pytest.approx(fit.model.log_likelihood(rows, **inputs))
    )
    assert fit.model.transition[0, 1] == model.transition[0, 1]
    assert_array_equal(fit.model.observation[0], model.observation[0])
    assert np.all(
        fit.model.transition_covariance.diagonal()[model.transition_covariance.diagonal() == 0] == 0
    )


@pytest.mark.parametrize("method", ["em", "direct"])
def test_both_methods_reach_scipys_maximum_with_gaps_and_many_sequences(method):
    pieces = [
        LDS(0.8, 1, 1, 1, observation_offset=3).sample(40, seed=k).observations for k in range(5)
    ]
    pieces[1][::4] = np.nan

    def model_at(x):
        return LDS(np.tanh(x[0]), 1, np.exp(x[1]), np.exp(x[2]), observation_offset=x[3])

    best = optimize.minimize(lambda x: -model_at(x).log_likelihood(pieces), np.zeros(4))
    fit = model_at(np.zeros(4) + 0.1).fit(pieces, fixed="observation", method=method)
    assert fit.converged
    assert fit.log_likelihood == pytest.approx(-best.fun, abs=1e-6)
    assert_allclose(fit.model.parameter_values, model_at(best.x).parameter_values, 2e-3)


def test_a_general_model_is_recovered_in_the_basis_of_its_first_columns():
    rows = CYCLE.sample(1500, seed=4).observations
    rows[np.random.default_rng(0).random(rows.shape) < 0.1] = np.nan
    fit = mk.fit_lds(rows, dimensions=2, covariance="diagonal")
    assert fit.converged
    assert fit.log_likelihood == pytest.approx(fit.model.log_likelihood(rows))
    assert fit.log_likelihood > CYCLE.log_likelihood(rows)
    assert fit.model.parameter_count == fit.parameter_count == 4 + 2 + 3 + 3 + 3
    basis = CYCLE.observation[:2]
    back = np.linalg.inv(basis)
    truth = LDS(
        basis @ CYCLE.transition @ back, CYCLE.observation @ back,
        basis @ CYCLE.transition_covariance @ basis.T, CYCLE.observation_covariance,
        observation_offset=CYCLE.observation_offset,
    )  # fmt: skip
    errors = fit.model.standard_errors(rows)
    assert sum(estimate.status == "estimated" for estimate in errors) == 15
    for estimate, value in zip(errors, truth.parameter_values, strict=True):
        allowed = 3.5 * estimate.standard_error if estimate.status == "estimated" else 1e-12
        assert abs(estimate.value - value) <= allowed, estimate
    assert pickle.loads(pickle.dumps(fit)).summary() == fit.summary()
    assert mk.fit_lds(rows, dimensions=2, covariance="diagonal", threads=1).model == fit.model


def test_standard_errors_invert_the_hessian_of_the_likelihood():
    rows = LDS(0.8, 1, 1, 1, observation_offset=3).sample(300, seed=2).observations
    model = mk.fit_lds(rows, dimensions=1).model
    errors = model.standard_errors(rows)
    free = [k for k, estimate in enumerate(errors) if estimate.status == "estimated"]
    assert len(free) == 4
    steps = 1e-4 * np.eye(len(errors))[free]

    def at(step):
        return model.with_parameter_values(model.parameter_values + step).log_likelihood(rows)

    hessian = [
        [(at(a + b) - at(a - b) - at(b - a) + at(-a - b)) / 4e-8 for a in steps] for b in steps
    ]
    assert_allclose(errors.covariance()[np.ix_(free, free)], -np.linalg.inv(hessian), 1e-3, 1e-7)


def test_fixed_parts_and_a_first_state_from_many_sequences():
    truth = LDS([[1, 1], [0, 1]], [100, 0], [1, 0.1], 1e4, [5, -1], [[4, 1], [1, 1]])
    pieces = [truth.sample(12, seed=k).observations for k in range(400)]
    fixed = {"transition": truth.transition, "observation": [100, 0], "observation_offset": 0,
             "transition_covariance[0, 1]": 0}  # fmt: skip
    fit = mk.fit_lds(pieces, 2, start="estimated", fixed=fixed)
    assert fit.parameter_count == 8
    assert 0 < fit.log_likelihood - truth.log_likelihood(pieces) < 13
    assert_allclose(fit.model.initial_covariance, truth.initial_covariance, atol=0.6)
    assert mk.from_json(fit.model.to_json()).fit(pieces).parameter_count == 8


def test_a_level_without_noise_ends_on_the_boundary():
    """Changes that are positively correlated leave no room for observation noise."""
    changes = np.convolve(np.random.default_rng(0).normal(size=200), [1, 1])
    fit = mk.fit_lds(np.cumsum([0, *changes]), structure="local-level")
    assert fit.converged
    assert_allclose(variances(fit), [np.mean(changes**2), 0], 1e-5)


@pytest.mark.parametrize(
    ("rows", "form"),
    [
        (np.full(30, 5.0), {"structure": "local-level"}),
        (np.full(30, 5.0), {"dimensions": 1}),
        (np.arange(30.0), {"structure": "local-trend"}),
        (np.c_[walk(), 1e6 * walk()], {"dimensions": 1}),
    ],
)
def test_data_without_noise_are_flagged(rows, form):
    with pytest.warns(mk.FitWarning, match="held at a floor"):
        fit = mk.fit_lds(rows, **form)
    assert fit.stop_reason == "degenerate"
    assert np.isfinite([*fit.model.parameter_values, fit.log_likelihood]).all()
    if np.ptp(rows) == 0:
        assert fit.model.forecast(rows, 1).mean[0] == pytest.approx(5)


def test_a_fit_says_why_it_stopped():
    with pytest.warns(mk.FitWarning, match="not converged"):
        assert mk.fit_lds(walk(), 1, max_iterations=1).stop_reason == "iteration-limit"
    assert mk.fit_lds(walk(), 1, progress=lambda _: False).stop_reason == "stopped"


@pytest.mark.parametrize("form", [{"structure": "local-level"}, {"dimensions": 1}])
def test_a_backtest_refits_from_the_past_alone(form):
    rows = walk()
    found = mk.fit_lds(rows, **form).model.backtest(rows, start=40, refit=100)
    assert found.log_score == pytest.approx(
        mk.fit_lds(rows[:40], **form).model.backtest(rows, start=40).log_score
    )


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([1, 2, 4], {"structure": "local-level"}, "too short.*3 values, less 1 .* 2 free"),
        ([1, 2, 4, 3, np.nan], {"dimensions": 1}, "too short.*4 values.* 4 free"),
        (np.arange(30.0).reshape(30, 1, 1), {"dimensions": 1}, "one row"),
        (np.c_[walk(), np.nan * walk()], {"dimensions": 1}, "column 1 has no values"),
        (walk(), {}, "either"),
        (walk(), {"dimensions": 0}, "at least one state"),
        (walk(), {"dimensions": 10**6}, "the limit is"),
        (walk(), {"structure": "level"}, "choose one of local-level"),
        (walk(), {"dimensions": 1, "covariance": "tied"}, "full or diagonal"),
        (walk(), {"dimensions": 1, "fixed": "transition"}, "needs a value"),
        (walk(), {"dimensions": 1, "fixed": {"means": 1}}, "no parameter"),
        (walk(), {"dimensions": 2, "fixed": {"transition_covariance[0, 0]": 1}}, "whole block"),
        (walk(), {"dimensions": 1, "start": "known"}, "needs the values"),
        (walk(), {"structure": "local-level", "start": "stationary"}, "unit circle"),
        (
            walk(),
            {"structure": "local-level", "regressors": np.ones(60)},
            "regressor 0 is constant",
        ),
        (walk() * 1e-200, {"dimensions": 1}, "too small"),
        (walk() * 1e200, {"dimensions": 1}, "too large"),
    ],
)
def test_what_cannot_be_fitted_is_refused_with_the_reason(rows, options, message):
    with pytest.raises(mk.InputError, match=message):
        mk.fit_lds(rows, **options)
