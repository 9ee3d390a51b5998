"""The results of ARIMA models and of the tests that go with them."""

from typing import Any, NamedTuple


class Predictions(NamedTuple):
    """Each row's distribution given the rows before it, in the form of the data.

    Both are NaN at the start of a differenced sequence, which the past says nothing about.

    Attributes:
        mean, variance: Of that normal distribution.

    """

    mean: Any
    variance: Any


class ARIMACandidate(NamedTuple):
    """A model that the automatic choice of orders fitted.

    Attributes:
        order, seasonal: (p, d, q) and (P, D, Q, period).
        has_mean: Whether it has a mean or, once differenced, a drift.
        log_likelihood, aicc: Of its fit. The lowest AICc is chosen.

    """

    order: tuple[int, int, int]
    seasonal: tuple[int, int, int, int]
    has_mean: bool
    log_likelihood: float
    aicc: float


class SeriesTest(NamedTuple):
    """The outcome of `ljung_box` or `kpss`.

    Attributes:
        statistic: Ljung and Box's Q, or the KPSS statistic.
        p_value: The chance of one at least as large, if the series is as the test supposes.
        lags: How many lags went into it.

    """

    statistic: float
    p_value: float
    lags: int
