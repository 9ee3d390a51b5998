"""ARIMA models, linear dynamical systems and switching autoregressions."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import markovkit as mk

from .row import Floor, Job, Peer, Row, Words
from .series_cases import Case, Shape, case
from .series_peers import STEPS, setup_for


def _method(name: str, *arguments: object, **options: object) -> Callable[[Case], object]:
    return lambda own: getattr(own.model, name)(own.rows, *arguments, **options, **own.inputs)


def _fit_options(model: Any) -> dict[str, Any]:
    if isinstance(model, mk.ARIMA):
        return {"order": model.order, "seasonal": model.seasonal}
    if isinstance(model, mk.SwitchingAutoregression):
        return {"states": model.states, "lags": model.lags, "switching": model.switching}
    if model.start == "diffuse":
        return {"structure": "local-trend"}
    return {"dimensions": model.dimensions, "covariance": "diagonal"}


def _kind(model: object) -> str:
    return {mk.ARIMA: "arima", mk.LinearDynamicalSystem: "lds"}.get(type(model), "switching")


def _fit(own: Case, **options: object) -> object:
    return getattr(mk, f"fit_{_kind(own.model)}")(own.rows, **options, **own.inputs)


def _fit_words(own: Case, options: dict[str, Any]) -> Words:
    flags = [
        f"--{key}={','.join(map(str, value)) if isinstance(value, list | tuple) else value}"
        for key, value in (options | own.names).items()
    ]
    return ["fit", _kind(own.model), own.data_file, *flags]


def _stream(own: Case) -> None:
    stream = mk.LDSFilter(own.model)
    for row in own.rows:
        stream.update(row)


# Each verb's Python call, and the program's command and options.
_VERBS: dict[str, tuple[Callable[[Case], object], Words]] = {
    "score": (_method("log_likelihood"), ["score"]),
    "predict": (_method("predict"), ["predict"]),
    "filter": (_method("filter"), ["decode", "--method=filter"]),
    "smooth": (_method("smooth"), ["decode", "--method=smooth"]),
    "viterbi": (_method("viterbi"), ["decode"]),
    "impute": (_method("impute"), ["impute"]),
    "residuals": (_method("residuals"), ["residuals"]),
    "forecast": (_method("forecast", STEPS), ["forecast", "--steps", STEPS]),
    "backtest": (_method("backtest"), ["backtest"]),
    "gradient": (_method("gradient"), ["gradient"]),
    "standard errors": (_method("standard_errors"), ["standard-errors"]),
    "bootstrap": (_method("bootstrap", replicates=20), ["bootstrap", "--replicates=20"]),
    "stream": (_stream, ["decode", "--stream", "--method=filter"]),
    "EM": (_method("fit", method="em", max_iterations=STEPS, tolerance=0), []),
    "sample": (lambda own: own.model.sample(len(own.rows), seed=1), []),
    "acf": (lambda own: mk.acf(own.rows, len(own.rows) // 10), []),
    "pacf": (lambda own: mk.pacf(own.rows, 37), []),
    "ljung-box": (lambda own: mk.ljung_box(own.rows, STEPS), []),
    "kpss": (lambda own: mk.kpss(own.rows, STEPS), []),
}
_FITS: dict[str, Callable[[Any], dict[str, Any]]] = {
    "fit": _fit_options,
    "choose": lambda _: {},
    "burg": lambda _: {"method": "burg", "order": (STEPS, 0, 0)},
    "yule-walker": lambda _: {"method": "yule-walker", "order": (STEPS, 0, 0)},
}


def _beside(verb: str, shape: Shape, own: Case) -> Peer:
    if shape.short and verb == "fit":
        joined = replace(own, inputs={})
        return Floor("as one sequence", partial(_fit, joined, **_fit_options(own.model)))
    if verb == "stream":
        return Floor("a NumPy product a row", lambda: [row @ row for row in own.rows])
    if verb == "bootstrap":
        return Floor("20 trainings", lambda: [own.model.fit(own.rows) for _ in range(20)])
    setup = setup_for(own.model, verb)
    if setup is None:
        return Floor("scoring", partial(_VERBS["score"][0], own))
    quicker = verb in ("fit", "choose") and _kind(own.model) == "arima" and not shape.gaps
    return Peer("statsforecast" if quicker else "statsmodels", setup(own))


def _job(verb: str, shape: Shape, large: int, rows: int, folder: Path) -> Job:
    own = case(shape, rows, folder)
    files = [own.model_file, own.data_file]
    if verb in _FITS:
        options = _FITS[verb](own.model)
        python, program = partial(_fit, own, **options), _fit_words(own, options)
    else:
        call, words = _VERBS[verb]
        python, program = partial(call, own), [words[0], *files, *words[1:]] if words else []
    if verb == "sample":
        program = ["sample", own.model_file, "--length", rows]
    beside = _beside(verb, shape, own) if rows <= large else None
    return Job(python, [f"series {_kind(own.model)}", verb, *files], program, beside)


def _rows(shape: Shape, large: int, verbs: str, small: int = 170) -> Iterator[Row]:
    for verb in verbs.split(", "):
        yield Row(f"{shape}: {verb}", small, large, partial(_job, verb, shape, large))


_ARMA, _SEASONAL, _LDS = "ARMA(3,1)", "ARIMA(1,1,1)(0,1,1)[7]", "LDS 5x3"
_MEAN, _INTERCEPT = "switching mean", "switching intercept"
ROWS = [
    *_rows(Shape(_ARMA), 5300, "score, predict, residuals, forecast, sample, standard errors, fit"),
    *_rows(Shape(_ARMA), 5300, "burg, yule-walker, acf, pacf, ljung-box, kpss"),
    *_rows(Shape(_ARMA), 530, "choose, backtest, bootstrap"),
    *_rows(Shape(_ARMA, 0.15), 1300, "score, impute, fit"),
    *_rows(Shape(_ARMA, short=True), 1300, "score, forecast, fit"),
    *_rows(Shape(_SEASONAL), 1300, "score, fit"),
    *_rows(Shape(_SEASONAL, 0.15), 1300, "score, forecast, impute"),
    *_rows(Shape("AR(2), 11 regressors"), 530, "fit"),
    *_rows(Shape(_LDS), 1300, "score, filter, smooth, residuals, forecast, sample"),
    *_rows(Shape(_LDS), 530, "stream, backtest"),
    *_rows(Shape(_LDS, 0.15), 1300, "score, smooth, impute"),
    *_rows(Shape(_LDS, short=True), 1300, "score, smooth, forecast"),
    *_rows(Shape("LDS 11x2", 0.15), 1300, "score, smooth"),
    *_rows(Shape("LDS 27x5", 0.15), 530, "score, smooth, impute"),
    *_rows(Shape("LDS 3x37"), 530, "score, sample"),
    *_rows(Shape("LDS 3x37", 0.15), 530, "score, smooth"),
    *_rows(Shape("LDS 3x19 correlated", 0.15), 530, "score, impute"),
    *_rows(Shape("LDS 2x5"), 230, "EM, gradient, standard errors, fit", small=70),
    *_rows(Shape("local trend"), 530, "fit, standard errors"),
    *_rows(Shape("local trend", short=True), 530, "fit"),
    *_rows(Shape(_MEAN), 5300, "score, filter, smooth, viterbi, residuals, forecast, sample"),
    *_rows(Shape(_MEAN), 230, "standard errors, fit, backtest", small=110),
    *_rows(Shape(_MEAN, short=True), 1300, "score, smooth, forecast"),
    *_rows(Shape(_INTERCEPT), 5300, "score, filter, smooth, viterbi, residuals, forecast, sample"),
    *_rows(Shape(_INTERCEPT), 230, "standard errors, fit", small=110),
]
