"""How often the two checks of `residuals` reject the true model at the 5% level."""

from itertools import product

import numpy as np

import markovkit as mk

DATA_SETS = 20_000
SHAPES = [(1, 30), (1, 150), (1, 1000), (30, 5)]


def main() -> None:
    """Prints the percentage of rejections for each shape of data."""
    model = mk.HMM([1], [[1]], mk.Gaussian([0], [1]))
    random = np.random.default_rng(0)
    print("sequences  rows  missing  normality  autocorrelation")
    for (sequences, rows), missing in product(SHAPES, [0, 0.2]):
        values = []
        for _ in range(DATA_SETS):
            data = random.standard_normal(sequences * rows)
            data[random.random(len(data)) < missing] = np.nan
            check = model.residuals(data, lengths=[rows] * sequences, threads=1).checks[0]
            values.append((check.normality_p_value, check.autocorrelation_p_value))
        # A data set with too few values has no test.
        shares = 100 * np.sum(np.less(values, 0.05), axis=0) / np.sum(~np.isnan(values), axis=0)
        print(f"{sequences:9} {rows:5} {missing:8.0%} {shares[0]:10.1f} {shares[1]:16.1f}")


if __name__ == "__main__":
    main()
