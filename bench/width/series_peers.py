"""Statsmodels and statsforecast at the jobs of series.py, with the same parameters.

Each function does the setting up that a user would do once, and returns the call to time.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from statsforecast.models import ARIMA, AutoARIMA
from statsmodels.tsa import api
from statsmodels.tsa.statespace import kalman_smoother as kalman
from statsmodels.tsa.statespace.simulation_smoother import SimulationSmoother

import markovkit as mk

from .row import Call
from .series_cases import Case

STEPS = 9
Setup = Callable[[Case], Call]


def _each(build: Callable[[Case, np.ndarray], Any], call: Callable[[Any], object]) -> Setup:
    """The peers take one sequence at a time."""

    def setup(case: Case) -> Call:
        models = [build(case, rows) for rows in case.pieces]
        return lambda: [call(model) for model in models]

    return setup


def _sarimax(case: Case, rows: np.ndarray) -> Any:
    """Where it can, it differences the series first and so filters a smaller state."""
    model = case.model
    peer = api.SARIMAX(
        rows - model.mean,
        case.inputs.get("regressors"),
        model.order,
        model.seasonal,
        simple_differencing=not np.isnan(rows).any(),
    )
    peer.update(np.r_[model.coefficients, model.ar, model.ma, model.seasonal_ma, model.variance])
    return peer.ssm


def _system(case: Case, rows: np.ndarray) -> Any:
    """Independent columns are quicker one at a time."""
    model, rows = case.model, rows.reshape(len(rows), -1)
    peer = SimulationSmoother(rows.shape[1], model.dimensions, model.dimensions)
    peer.bind(rows.copy())
    peer["design"], peer["obs_cov"] = model.observation, model.observation_covariance
    peer["transition"], peer["state_cov"] = model.transition, model.transition_covariance
    peer["selection"] = np.eye(model.dimensions)
    peer.initialize("stationary" if model.start == "stationary" else "diffuse")
    peer.filter_univariate = bool(model.diagonal)
    return peer


def _state_space(build: Callable[[Case, np.ndarray], Any]) -> dict[str, Setup]:
    states = kalman.SMOOTHER_STATE | kalman.SMOOTHER_STATE_COV
    calls: dict[str, Callable[[Any], object]] = {
        "score": lambda peer: peer.loglike(),
        "filter": lambda peer: peer.filter(),
        "predict": lambda peer: peer.filter(),
        "backtest": lambda peer: peer.filter().predict(peer.nobs // 2),
        "smooth": lambda peer: peer.smooth(states),
        "impute": lambda peer: peer.smooth(kalman.SMOOTHER_STATE).smoothed_forecasts,
        "residuals": lambda peer: peer.filter().standardized_forecasts_error,
        "forecast": lambda peer: peer.filter().predict(peer.nobs, peer.nobs + STEPS),
        "sample": lambda peer: peer.simulate(peer.nobs),
    }
    return {verb: _each(build, call) for verb, call in calls.items()}


def _fit_arima(case: Case) -> Call:
    model, regressors = case.model, case.inputs.get("regressors")
    if np.isnan(case.rows).any():  # Statsforecast refuses gaps.
        return lambda: api.ARIMA(case.rows, regressors, model.order, model.seasonal).fit()
    peer = ARIMA(model.order, max(model.seasonal[3], 1), model.seasonal[:3])
    return lambda: peer.fit(case.rows, regressors)


def _fit_by_moments(method: str, case: Case) -> Call:
    """With the exact likelihood at the estimates, as ours has."""
    peer = api.ARIMA(case.rows - case.rows.mean(), order=(STEPS, 0, 0), trend="n")
    return lambda: peer.fit(method=method, cov_type="none", low_memory=True)


def _arima_errors(case: Case) -> Call:
    peer = api.ARIMA(case.rows, order=case.model.order)
    values = np.r_[case.model.mean, case.model.ar, case.model.ma, case.model.variance]
    return lambda: peer.filter(values, cov_type="approx").bse


def _structural(case: Case) -> Any:
    """The model of the same form as ours."""
    if case.model.start == "diffuse":
        return api.UnobservedComponents(case.rows, "local linear trend")
    return api.DynamicFactor(case.rows, k_factors=case.model.dimensions, factor_order=1)


def _at_start(case: Case, call: Callable[[Any, np.ndarray], object]) -> Call:
    peer = _structural(case)
    values = peer.start_params
    return lambda: call(peer, values)


def _factor_steps(case: Case) -> Call:
    peer = api.DynamicFactorMQ(case.rows, factors=case.model.dimensions, idiosyncratic_ar1=False)
    values = peer.start_params
    return lambda: peer.fit_em(values, maxiter=STEPS, tolerance=0, return_params=True)


def _regimes(case: Case, rows: np.ndarray) -> tuple[Any, np.ndarray]:
    """A model and its parameters."""
    model = case.model
    moves = model.transitions[:, :-1].T.ravel()
    if model.form == "mean":
        peer = api.MarkovAutoregression(rows, model.states, model.lags, switching_ar=False)
        return peer, np.r_[moves, model.means, model.variances[0], model.ar[0]]
    lagged = api.lagmat(rows, model.lags, "both")
    peer = api.MarkovRegression(
        rows[model.lags :], model.states, exog=lagged, switching_variance=True
    )
    return peer, np.r_[moves, model.intercepts, model.ar.T.ravel(), model.variances]


_ARIMA: dict[str, Setup] = _state_space(_sarimax) | {
    "fit": _fit_arima,
    "choose": lambda case: lambda: AutoARIMA().fit(case.rows),
    "standard errors": _arima_errors,
    "burg": partial(_fit_by_moments, "burg"),
    "yule-walker": partial(_fit_by_moments, "yule_walker"),
    "acf": lambda case: lambda: api.acf(case.rows, nlags=len(case.rows) // 10),
    "pacf": lambda case: lambda: api.pacf(case.rows, 37, "ldb"),
    "ljung-box": lambda case: lambda: api.acf(case.rows, nlags=STEPS, qstat=True),
    "kpss": lambda case: lambda: api.kpss(case.rows, nlags=STEPS),
}
_LINEAR: dict[str, Setup] = _state_space(_system) | {
    "fit": lambda case: lambda: _structural(case).fit(disp=False, return_params=True),
    "EM": _factor_steps,
    "gradient": lambda case: _at_start(case, lambda peer, values: peer.score(values)),
    "standard errors": lambda case: _at_start(
        case, lambda peer, values: peer.filter(values, cov_type="oim").bse
    ),
}
_SWITCHING: dict[str, Setup] = {
    "score": _each(_regimes, lambda own: own[0].loglike(own[1])),
    "filter": _each(_regimes, lambda own: own[0].filter(own[1], return_raw=True)),
    "smooth": _each(_regimes, lambda own: own[0].smooth(own[1], return_raw=True)),
    "residuals": _each(_regimes, lambda own: own[0].predict(own[1], probabilities="predicted")),
    "standard errors": _each(_regimes, lambda own: own[0].hessian(own[1])),
    "fit": _each(_regimes, lambda own: own[0].fit(return_params=True)),
}


def setup_for(model: object, verb: str) -> Setup | None:
    """None where the peers have no such call."""
    if isinstance(model, mk.ARIMA):
        return _ARIMA.get(verb)
    return (_LINEAR if isinstance(model, mk.LinearDynamicalSystem) else _SWITCHING).get(verb)
