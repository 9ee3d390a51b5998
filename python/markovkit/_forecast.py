"""Forecasts and walk-forward backtests, for every kind of model."""

from collections.abc import Sized
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from markovkit import _core, _inputs, _pandas
from markovkit._data import Data, Sequences
from markovkit._errors import InputError
from markovkit._results import Floats, Summarized, Summary, records
from markovkit._values import look_up, look_up_columns, show

Score = tuple[int, float, list[float], list[float]]

# The options of a backtest that have a row for each row of the data, and so are cut with them.
_PER_ROW = ("covariates", "regressors", "labels")


class Forecast:
    """The distribution of the steps that follow the data. What a model does not have is None.

    Arrays have a row per step ahead. For several sequences they take the form of the input: a list
    for a list, a leading axis for a 3-D array, and concatenated rows for `lengths=`.

    Attributes:
        states: Steps x N, the probability of each state.
        mean, variance: Steps x D, or a vector for one column. None for symbols.
        covariances: Steps x D x D, for normal rows of several columns.
        probabilities: Steps x M, the probability of each of `symbols`. None for numbers.
        paths, path_states: The simulated futures that `paths=` asked for, paths x steps (x D), and
            their states.

    """

    def __init__(self, parts: dict[str, Any], layout: str) -> None:
        self._parts, self._layout = parts, layout
        self.steps: int = parts["steps"]
        self.symbols: list[int | str] | None = parts["symbols"] or None
        self.states = self._arrange(parts["states"])
        self.mean = self._arrange(parts["mean"])
        self.variance = self._arrange(parts["variance"])
        self.covariances = self._arrange(parts["covariances"])
        self.probabilities = self._arrange(parts["probabilities"])
        paths = parts.pop("paths")
        if paths is not None and self.symbols:
            paths = look_up(self.symbols, paths)
        elif paths is not None and parts["emissions"]:
            paths = look_up_columns(parts["emissions"][0], paths)
        self.paths = self._arrange(paths, axis=1)
        self.path_states = self._arrange(parts.pop("path_states"), axis=1)

    def _arrange(self, rows: NDArray[Any] | None, axis: int = 0) -> Any:
        if rows is None or self._layout == "rows":
            return rows
        shape = (*rows.shape[:axis], -1, self.steps, *rows.shape[axis + 1 :])
        stack = np.moveaxis(rows.reshape(shape), axis, 0)
        return list(stack) if self._layout == "list" else stack

    def quantile(self, probability: float, *, threads: SupportsIndex | None = None) -> Any:
        """Shaped like `mean`: the least value not exceeded with at least this probability."""
        return self._arrange(_core.forecast_quantile(self._parts, probability, threads))

    def interval(
        self, level: float = 0.95, *, threads: SupportsIndex | None = None
    ) -> tuple[Any, Any]:
        """The lower and upper quantiles that hold `level` between them; for counts, at least."""
        lower, upper = _core.forecast_interval(self._parts, level, threads)
        return self._arrange(lower), self._arrange(upper)

    def log_densities(self, outcomes: Data) -> Any:
        """The log-density, or log-probability, of what came at each step ahead."""
        return self._arrange(_core.forecast_log_densities(self._parts, outcomes))

    def __getitem__(self, column: str) -> "Forecast":
        """The forecast of one column of an `Independent`; symbols get their probabilities."""
        if not isinstance(column, str):
            raise TypeError(
                "a Forecast is indexed by a column's name; for a sequence or a step, index its "
                "arrays, as in forecast.mean[0]"
            )
        return _core.forecast_column(self._parts, column, self._layout)

    def __repr__(self) -> str:
        names = ("states", "mean", "variance", "symbols", "probabilities")
        values = {name: getattr(self, name) for name in names}
        return show(type(self), {name: part for name, part in values.items() if part is not None})


@dataclass(frozen=True, eq=False, repr=False)
class Backtest(Summarized):
    """How a model's forecasts fared. Missing outcomes are left out of the scores.

    Attributes:
        count: The forecasts that were scored.
        log_score: Their mean log predictive density. Higher is better.
        rmse, coverage: The root mean squared error of the mean, and the share of outcomes within
            the interval. An array if there are several columns, and None for symbols.
        by_step: The same scores for each step ahead, as a record array.
        table: A record array with a row per origin and step, which `pandas.DataFrame` takes as it
            is. For pandas data, `label` is the index of the row that was forecast.

    """

    count: int
    log_score: float
    rmse: Any
    coverage: Any
    by_step: np.recarray[Any, Any]
    table: np.recarray[Any, Any]
    level: float
    fits: int
    warnings: list[str]
    _summary: Summary


def _by_column(values: dict[str, Any], columns: list[str]) -> dict[str, Any]:
    """A field for each value and column, named as the program names them."""
    shaped = {name: np.reshape(rows, (-1, len(columns))) for name, rows in values.items()}
    return {
        name if len(columns) == 1 else f"{name}_{column}": rows[:, k]
        for k, column in enumerate(columns)
        for name, rows in shaped.items()
        if rows.size
    }


def assemble_backtest(
    score: Score,
    by_step: list[Score],
    places: Floats,
    values: dict[str, Floats],
    indexed: Any,
    **rest: Any,
) -> Backtest:
    """The result, from the pieces that the extension has."""
    columns = rest.pop("columns")
    sequence, origin, step, row = places[:4].astype(np.int64)
    table = {"sequence": sequence, "origin": origin, "step": step}
    if (labels := _pandas.row_labels(indexed, row)) is not None:
        table["label"] = labels
    table |= _by_column(values, columns) | {"log_score": places[4]}
    counts, log_scores, errors, shares = zip(*by_step, strict=True)
    steps = {"step": range(1, len(by_step) + 1), "count": counts, "log_score": log_scores}
    steps |= _by_column({"rmse": errors, "coverage": shares}, columns)
    rmse, coverage = (np.array(each) if each[1:] else next(iter(each), None) for each in score[2:])
    return Backtest(score[0], score[1], rmse, coverage, records(steps), records(table), **rest)


def _is_many(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return np.ndim(data[0]) > 0
    if isinstance(data, np.ndarray) and data.dtype == object and data.ndim == 1:
        return np.ndim(data[0]) > 0
    return isinstance(data, Sequences) or getattr(data, "ndim", 1) == 3


def _rows(data: Any, sequence: int, offset: int, begin: int, end: int) -> Any:
    """Some steps of one sequence, in the form in which they were given."""
    data, offset = (data[sequence], 0) if _is_many(data) else (data, offset)
    return getattr(data, "iloc", data)[offset + begin : offset + end]


def backtest(model: Any, data: Data, **options: Any) -> Backtest:
    """Walks forward through the data, forecasting from the rows so far.

    Args:
        model: A model, which makes this `model.backtest(data, **options)`. Or a function that takes
            the rows so far and returns a fit or a model. It is called at the first origin and then
            every `refit` rows, with the same rows of any covariates, regressors and labels as
            keywords.
        data: Each sequence is walked on its own.
        **options: Those of a model's `backtest`.

    """
    if not callable(model):
        result: Backtest = _forecasting(model).backtest(data, **options)
        return result
    rows: Any = data if isinstance(data, Sized) else list(data)  # type: ignore[arg-type]

    @lru_cache(maxsize=1)
    def fit(*place: int) -> Any:
        given = {name: options[name] for name in _PER_ROW if options.get(name) is not None}
        for name, value in given.items():
            by_name = name != "labels" and _inputs._names_in(value)
            given[name] = value if by_name else _rows(value, *place)
        return _forecasting(model(_rows(rows, *place), **given))

    # Frames are read as the function's models read them: by the names that those remember.
    frames, first = _inputs._pieces(rows), None
    if all(map(_inputs._is_frame, frames)):
        lengths = options.get("lengths")
        lengths = list(map(len, frames) if lengths is None else lengths)
        first = fit(*_core.first_place(lengths, options.get("start"), options.get("window", 0)))
    names = _names_of(first)

    def forecaster(*place: int) -> Any:
        fitted = fit(*place)
        if first is not None and (own := _names_of(fitted)) != names:
            raise InputError(f"the first model reads {names}, but this one {own}")
        if getattr(fitted, "transform", None):
            raise InputError(
                "the function's model has a transform; transform the data instead, or pass a "
                "fitted model with refit="
            )
        return fitted._forecaster()

    emission = getattr(first, "emission", None)
    return _core.Fitting(forecaster, names, emission).backtest(rows, **options)


def _names_of(model: Any) -> dict[str, list[str]]:
    found = {key: getattr(model, key, None) for key in ("columns", "covariates", "regressors")}
    return {key: names for key, value in found.items() if (names := _inputs._names_in(value))}


def _forecasting(fitted: Any) -> Any:
    model = getattr(fitted, "model", fitted)
    if not hasattr(model, "_forecaster"):
        raise InputError(f"a backtest needs a model that forecasts, not {type(model).__name__}")
    return model
