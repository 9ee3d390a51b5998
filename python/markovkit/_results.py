"""What forecasting, residual checks and selection return."""

from dataclasses import dataclass
from typing import Any, Generic, SupportsIndex, TypeVar

import numpy as np
from numpy.typing import NDArray

from markovkit import _core
from markovkit._values import show

Floats = NDArray[np.float64]
FitType = TypeVar("FitType", bound=_core.Fit)


class Forecast:
    """The distribution of the steps that follow the data: a mixture of the states' emissions.

    Arrays have a row per step ahead. For several sequences they take the form of the input: a list
    for a list, a leading axis for a 3-D array, and concatenated rows for `lengths=`.

    Attributes:
        states: Steps x N, the probability of each state.
        mean, variance: Steps x D, or a vector for one column. None for symbols.
        probabilities: Steps x M, the probability of each of `symbols`. None for numbers.

    """

    def __init__(
        self, emission: _core.Emission, steps: int, layout: str, **rows: Floats | None
    ) -> None:
        self.steps = steps
        self.symbols: list[int | str] | None = getattr(emission, "symbols", None)
        self._emission, self._layout, self._rows = emission, layout, rows["states"]
        self.states = self._arrange(rows["states"])
        self.mean = self._arrange(rows["mean"])
        self.variance = self._arrange(rows["variance"])
        self.probabilities = self._arrange(rows["probabilities"])

    def _arrange(self, rows: Floats | None) -> Any:
        if rows is None or self._layout == "rows":
            return rows
        stack = rows.reshape(-1, self.steps, *rows.shape[1:])
        return list(stack) if self._layout == "list" else stack

    def quantile(self, probability: float, *, threads: SupportsIndex | None = None) -> Any:
        """Shaped like `mean`: the least value not exceeded with at least this probability."""
        rows = _core.forecast_quantile(self._emission, self._rows, probability, threads)
        return self._arrange(rows)

    def interval(
        self, level: float = 0.95, *, threads: SupportsIndex | None = None
    ) -> tuple[Any, Any]:
        """The lower and upper quantiles that hold `level` between them; for counts, at least."""
        lower, upper = _core.forecast_interval(self._emission, self._rows, level, threads)
        return self._arrange(lower), self._arrange(upper)

    def __repr__(self) -> str:
        names = (
            ("states", "mean", "variance")
            if self.symbols is None
            else ("states", "symbols", "probabilities")
        )
        return show(type(self), {name: getattr(self, name) for name in names})


@dataclass(frozen=True)
class ResidualCheck:
    """Whether one column's residuals look like independent normal draws.

    Normality is D'Agostino and Pearson's test, and autocorrelation Ljung and Box's, over pairs in
    one sequence. What there are too few values to work out is NaN; the tests need 20.
    """

    column: str
    count: int
    mean: float
    variance: float
    skewness: float
    excess_kurtosis: float
    normality_statistic: float
    normality_p_value: float
    autocorrelation_statistic: float
    autocorrelation_p_value: float
    autocorrelations: list[float]


@dataclass(frozen=True, eq=False, repr=False)
class Residuals:
    """Each value's place in its own distribution, as a standard normal quantile.

    Attributes:
        values: In the form of the data, with NaN where those are missing.
        lower, upper: The interval of each count. None if no column holds counts.
        checks: One per column. They are always made on forecast residuals with random points.

    """

    values: Any
    lower: Any
    upper: Any
    checks: list[ResidualCheck]
    _summary: str

    def summary(self) -> str:
        """The checks as text for people."""
        return self._summary

    __repr__ = summary


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Generic[FitType]):
    """Fits of several sizes, and the best of them.

    Attributes:
        table: A record array with a row per size, which `pandas.DataFrame` takes as it is.
        fits: The fit of each row.
        warnings: What was also raised as FitWarning.

    """

    table: np.recarray[Any, Any]
    fits: list[FitType]
    best: FitType
    criterion: str
    warnings: list[str]
    _summary: str

    def summary(self) -> str:
        """The table as text for people."""
        return self._summary

    __repr__ = summary


def records(columns: dict[str, list[Any]]) -> np.recarray[Any, Any]:
    """A table from its columns."""
    arrays = [np.asarray(column) for column in columns.values()]
    fields = [(name, array.dtype) for name, array in zip(columns, arrays, strict=True)]
    return np.rec.fromarrays(arrays, dtype=fields)
