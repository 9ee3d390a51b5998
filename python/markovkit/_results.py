"""What residual checks, selection and the Kalman filter return."""

from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from markovkit import _core

Floats = NDArray[np.float64]
FitType = TypeVar("FitType", bound=_core.Fit)


class Summary(NamedTuple):
    """A result's tables, for a terminal and for a notebook."""

    text: str
    html: str


class Summarized:
    """A result that shows itself as its tables."""

    _summary: Summary

    def summary(self) -> str:
        """The result as text for people."""
        return self._summary.text

    __repr__ = summary

    def _repr_html_(self) -> str:
        return self._summary.html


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
class Residuals(Summarized):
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
    _summary: Summary


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Summarized, Generic[FitType]):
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
    _summary: Summary


@dataclass(frozen=True, eq=False)
class StateEstimates:
    """The normal law of a linear dynamical system's state at each row.

    Attributes:
        means: T x N, in the form of the data.
        covariances: T x N x N. A variance is infinite while the data have not pinned a diffuse
            state down, and its mean then says nothing.

    """

    means: Any
    covariances: Any


def records(columns: dict[str, Any]) -> np.recarray[Any, Any]:
    """A table from its columns."""
    arrays = [np.asarray(column) for column in columns.values()]
    fields = [(name, array.dtype) for name, array in zip(columns, arrays, strict=True)]
    return np.rec.fromarrays(arrays, dtype=fields)
