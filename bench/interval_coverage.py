"""How often the 95% intervals of `standard_errors` cover the truth, by model and kind of parameter.

Each replicate draws data from a true model and trains from it, which keeps the states' numbers. An
estimate without an interval counts as a miss. The exit status is 1 if a figure is outside 92-98%.
"""

import argparse
import sys
import warnings
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import markovkit as mk

TWO = [[0.9, 0.1], [0.2, 0.8]]
THREE = [[0.8, 0.1, 0.1], [0.15, 0.7, 0.15], [0.1, 0.2, 0.7]]
ACCEPTED = (92, 98)


@dataclass
class Design:
    """A true model and the size of its data sets."""

    truth: mk.HMM
    rows: int
    sequences: int = 1
    missing: float = 0

    def draw(self, random: np.random.Generator) -> list[NDArray[np.float64]]:
        """One data set."""
        seeds = random.integers(2**62, size=self.sequences)
        data = [self.truth.sample(self.rows, seed=s).observations.astype(float) for s in seeds]
        for values in data:
            values[random.random(values.shape) < self.missing] = np.nan
        return data


def designs() -> dict[str, Design]:
    """The models of the study, by name."""

    def steady(transitions: list[list[float]], emission: mk.Emission) -> mk.HMM:
        return mk.HMM("stationary", transitions, emission)

    full = [[[1, 0.6], [0.6, 2]], [[1.5, -0.5], [-0.5, 1]]]
    symbols = [[0.6, 0.25, 0.1, 0.05], [0.05, 0.1, 0.25, 0.6]]
    mixture = mk.GaussianMixture([[0.4, 0.6], [0.5, 0.5]], [[0, 4], [8, 13]], [[1, 1], [1, 2]])
    onward = [[0.9, 0.1, 0], [0, 0.85, 0.15], [0, 0, 1.0]]
    spherical = mk.Gaussian([[0, 0, 0], [2, 1, 0], [0, 2, 2]], [1, 0.5, 2])
    even = steady([[0.9, 0.1], [0.1, 0.9]], mk.Gaussian([0, 2], [1, 1]))
    tied = [["variances"], ["transitions[0, 0]", "transitions[1, 1]"]]
    return {
        "Gaussian": Design(steady(TWO, mk.Gaussian([0, 2.5], [1, 1.5])), 1000),
        "Variance only": Design(
            steady([[0.98, 0.02], [0.05, 0.95]], mk.Gaussian([0, 0], [1, 9])), 2000
        ),
        "Full, 10% missing": Design(
            steady(TWO, mk.Gaussian([[0, 0], [2, 2]], covariances=full)), 1000, missing=0.1
        ),
        "Mixture": Design(steady(TWO, mixture), 2000),
        "Poisson": Design(steady(THREE, mk.Poisson([2, 9, 20])), 1000),
        "Categorical": Design(steady(TWO, mk.Categorical(symbols)), 3000),
        "Estimated start": Design(mk.HMM([0.3, 0.7], TWO, mk.Poisson([[1, 6], [4, 3]])), 12, 100),
        "Left to right": Design(mk.HMM([1, 0, 0], onward, spherical).with_start("fixed"), 30, 60),
        "Fixed and tied": Design(even.with_constraints(fixed=["means[0]"], tied=tied), 500),
    }


def true_values(truth: mk.HMM) -> dict[str, float]:
    """What each estimate aims at."""
    values = dict(zip(truth.parameter_names, truth.parameter_values, strict=True))
    for state, share in enumerate(truth.stationary()):
        leaving = 1 - truth.transitions[state, state]
        values[f"stationary[{state}]"] = share
        values[f"durations[{state}]"] = 1 / leaving if leaving > 0 else np.inf
    return values


def study(
    design: Design, replicates: int, seed: int, bootstrap: int
) -> tuple[dict[str, float], int]:
    """The percentage covered for each kind of parameter, and how many intervals were withheld."""
    random, truth = np.random.default_rng(seed), true_values(design.truth)
    tried: Counter[str] = Counter()
    covered: Counter[str] = Counter()
    withheld = 0
    for trial in range(replicates):
        data = design.draw(random)
        model = design.truth.fit(data, threads=1).model
        errors = (
            model.bootstrap(data, bootstrap, seed=trial)
            if bootstrap
            else model.standard_errors(data, threads=1)
        )
        for estimate in errors.estimates:
            if estimate.status != "fixed":
                kind = estimate.name.partition("[")[0]
                tried[kind] += 1
                covered[kind] += estimate.lower <= truth[estimate.name] <= estimate.upper
                withheld += estimate.status != "estimated"
    return {kind: 100 * covered[kind] / count for kind, count in tried.items()}, withheld


def main() -> int:
    """Prints the table and returns the exit status."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--bootstrap", type=int, default=0, help="use it, with this many draws")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", mk.FitWarning)
    print("| Model | Sequences x rows | Covered, % | Withheld |\n|---|---|---|---|")
    figures: list[float] = []
    for name, design in designs().items():
        coverage, withheld = study(
            design, arguments.replicates, arguments.seed, arguments.bootstrap
        )
        cells = ", ".join(f"{kind} {percent:.1f}" for kind, percent in coverage.items())
        print(f"| {name} | {design.sequences} x {design.rows} | {cells} | {withheld} |", flush=True)
        figures += coverage.values()
    print(f"\nAll {len(figures)} figures lie between {min(figures):.1f} and {max(figures):.1f}.")
    return 0 if ACCEPTED[0] <= min(figures) and max(figures) <= ACCEPTED[1] else 1


if __name__ == "__main__":
    sys.exit(main())
