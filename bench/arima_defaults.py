"""How good fit_arima's defaults are on drawn series: its differences, its choice and its peak.

A forecast is judged against that of the true model, so no noise from the future enters.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator

import numpy as np
from statsmodels.tsa.arima.model import ARIMA

import markovkit as mk
from arima import Series, stable

STEPS = 12
# A difference in log-likelihood of less than this is a tie.
TIE = 0.01
KPSS_AT_FIVE_PERCENT = 0.463


def truths(random: np.random.Generator) -> Iterator[mk.ARIMA]:
    """Three stationary models and three with a unit root."""

    def arma(differences: int) -> mk.ARIMA:
        p, q = random.integers(4, size=2).tolist()
        return mk.ARIMA(-stable(p, random), stable(q, random), differences=differences)

    yield from (mk.ARIMA([0.8]), mk.ARIMA([random.uniform(0.85, 0.98)]), arma(0))
    yield mk.ARIMA(differences=1, mean=random.choice([0, 0.2]))
    yield from (mk.ARIMA(ma=[-random.uniform(0.3, 0.9)], differences=1), arma(1))


def with_kpss_lags(factor: int, y: Series, default: mk.ARIMAFit) -> mk.ARIMAFit:
    """Drops a difference that a test with factor x (n / 100)^(1/4) lags does not ask for."""
    needed = mk.kpss(y, int(factor * (len(y) / 100) ** 0.25)).statistic > KPSS_AT_FIVE_PERCENT
    return default if needed or not default.model.differences else mk.fit_arima(y, differences=0)


def compare_choices(rounds: int, random: np.random.Generator) -> None:
    """Prints the log score that each rule loses a step, on stationary series and on the others."""
    rules: dict[str, Callable[[Series, mk.ARIMAFit], mk.ARIMAFit]] = {
        "The default": lambda _, default: default,
        "KPSS with 4 (n / 100)^(1/4) lags": lambda y, default: with_kpss_lags(4, y, default),
        "KPSS with 12 (n / 100)^(1/4) lags": lambda y, default: with_kpss_lags(12, y, default),
    }
    found = []
    for rows in [50, 100, 200, 400] * rounds:
        for truth in truths(random):
            y = truth.sample(rows, seed=random.integers(2**32)).observations
            best, default = truth.forecast(y, STEPS), mk.fit_arima(y)
            for rule in rules.values():
                fit = rule(y, default)
                ahead = fit.model.forecast(y, STEPS)
                squares = ((ahead.mean - best.mean) ** 2 + best.variance) / ahead.variance
                loss = np.mean(np.log(ahead.variance / best.variance) + squares - 1) / 2
                found.append((fit.model.differences > 0, loss))
    table = np.reshape(found, (-1, 2, 3, len(rules), 2)).mean(axis=(0, 2))
    print("| Differences by | Stationary: differenced | Loss | Unit root: differenced | Loss |")
    print("|---" * 5 + "|")
    for name, (still, moving) in zip(rules, table.swapaxes(0, 1), strict=True):
        print(f"| {name} | {still[0]:.0%} | {still[1]:.3f} | {moving[0]:.0%} | {moving[1]:.3f} |")


def compare_peaks(count: int, random: np.random.Generator) -> None:
    """Fits orders up to (3, 3) that may be higher than the true ones."""
    gains = []
    for _ in range(count):
        p, q = random.integers(1, 4, size=2).tolist()
        ar, ma = (stable(int(random.integers(most + 1)), random) for most in (p, q))
        rows = int(random.choice([60, 130, 330]))
        y = mk.ARIMA(-ar, ma).sample(rows, seed=random.integers(2**32)).observations
        peer = ARIMA(y, order=(p, 0, q)).fit(cov_type="none", low_memory=True).llf
        restarted = mk.fit_arima(y, (p, 0, q), restarts=60).log_likelihood
        gains.append(mk.fit_arima(y, (p, 0, q)).log_likelihood - np.array([peer, restarted]))
    for name, own in zip(("statsmodels", "60 restarts"), np.transpose(gains), strict=True):
        counts = f"{np.sum(own > TIE)} higher and {np.sum(own < -TIE)} lower of {count}"
        print(f"Against {name}: {counts}; the least gain is {own.min():+.2f}")


def main() -> None:
    """Prints both comparisons."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    random = np.random.default_rng(parser.parse_args().seed)
    warnings.simplefilter("ignore")
    compare_choices(40, random)
    compare_peaks(60, random)


if __name__ == "__main__":
    main()
