"""How often the default fit finds the best known optimum, and how long it takes beside hmmlearn.

The best known optimum is the best sound result among the default fit, a fit started at the true
model, a fit started where hmmlearn ended, and searches from many more starts with other seeds.
"""

import argparse
import logging
import time
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from hmmlearn import hmm

import markovkit as mk
from true_models import EMISSIONS, Trial, trials

NEAR = 1.0  # In nats.


@dataclass(frozen=True)
class Outcome:
    """Shortfalls are in nats, from the best known log-likelihood."""

    name: str
    shortfall: float
    behind_truth: float
    seconds: float
    peer_shortfall: float
    peer_seconds: float


def _peer(trial: Trial) -> Any:
    """The peer's defaults, but with its faster arithmetic and iterations enough to converge."""
    emission, options = trial.truth.emission, trial.options
    common = {"n_iter": 1000, "implementation": "scaling", "random_state": 0}
    common |= {"n_components": trial.truth.states}
    if isinstance(emission, mk.Poisson):
        return hmm.PoissonHMM(**common)
    if isinstance(emission, mk.Categorical):
        return hmm.CategoricalHMM(n_features=len(emission.symbols), **common)
    if isinstance(emission, mk.GaussianMixture):
        return hmm.GMMHMM(n_mix=emission.components, **common)
    return hmm.GaussianHMM(covariance_type="diag" if "covariance" in options else "full", **common)


def _run_peer(trial: Trial) -> tuple[Any, float, float]:
    """The estimator, its log-likelihood (minus infinity if it failed) and the seconds it took."""
    estimator = _peer(trial)
    rows = np.concatenate(trial.sequences).reshape(-1, trial.truth.emission.columns)
    if isinstance(trial.truth.emission, mk.Poisson | mk.Categorical):
        rows = rows.astype(np.int64)
    if "topology" in trial.options:
        estimator.init_params = estimator.init_params.replace("s", "").replace("t", "")
        allowed = np.asarray(trial.truth.transitions) > 0
        estimator.startprob_ = trial.truth.start.copy()
        estimator.transmat_ = allowed / allowed.sum(axis=1, keepdims=True)
    began = time.perf_counter()
    try:
        estimator.fit(rows, [len(sequence) for sequence in trial.sequences])
        score = float(np.nan_to_num(estimator.monitor_.history[-1], nan=-np.inf))
    except ValueError:
        score = -np.inf
    return estimator, score, time.perf_counter() - began


def _peer_emission(estimator: Any) -> mk.Emission:
    if isinstance(estimator, hmm.PoissonHMM):
        return mk.Poisson(estimator.lambdas_)
    if isinstance(estimator, hmm.CategoricalHMM):
        return mk.Categorical(estimator.emissionprob_)
    if isinstance(estimator, hmm.GMMHMM):
        return mk.GaussianMixture(estimator.weights_, estimator.means_, estimator.covars_)
    if estimator.covariance_type == "full":
        return mk.Gaussian(estimator.means_, covariances=estimator.covars_)
    return mk.Gaussian(estimator.means_, np.diagonal(estimator.covars_, axis1=1, axis2=2))


def _sound_score(fit: mk.HMMFit) -> float:
    return -np.inf if fit.degenerate else fit.log_likelihood


def _continued(trial: Trial, like: mk.HMM, transitions: Any, emission: mk.Emission) -> float:
    """The optimum near some parameters, among the models that the default fit chose from."""
    states = like.states
    if "topology" in trial.options:
        return _sound_score(
            mk.HMM(like.start, transitions, emission).fit(trial.sequences, start="fixed")
        )
    opened = (1 - 1e-3) * np.asarray(transitions) + 1e-3 / states
    model = mk.HMM(np.full(states, 1 / states), opened, emission)
    return _sound_score(model.fit(trial.sequences, start=like.start_rule))


def run_trial(trial: Trial, searches: int, threads: int | None) -> Outcome:
    """Times both fits, and then looks for better optima."""
    began = time.perf_counter()
    fit = mk.fit_hmm(trial.sequences, threads=threads, **trial.options)
    seconds = time.perf_counter() - began
    estimator, peer_score, peer_seconds = _run_peer(trial)

    from_truth = _continued(trial, fit.model, trial.truth.transitions, trial.truth.emission)
    known = [_sound_score(fit), from_truth]
    if np.isfinite(peer_score):
        try:
            known += [_continued(trial, fit.model, estimator.transmat_, _peer_emission(estimator))]
        except mk.InputError:
            peer_score = -np.inf  # It returned parameters that are no model.
    for seed in range(1, searches + 1):
        wide = mk.fit_hmm(trial.sequences, restarts=128, seed=seed, **trial.options)
        known.append(_sound_score(wide))
    best = max(known)
    return Outcome(
        trial.name, best - known[0], from_truth - known[0], seconds, best - peer_score, peer_seconds
    )


def _row(title: str, outcomes: list[Outcome]) -> str:
    cells = [
        title,
        len(outcomes),
        sum(outcome.shortfall <= NEAR for outcome in outcomes),
        sum(outcome.behind_truth <= NEAR for outcome in outcomes),
        f"{sum(outcome.seconds for outcome in outcomes):.1f} s",
        sum(outcome.peer_shortfall <= NEAR for outcome in outcomes),
        f"{sum(outcome.peer_seconds for outcome in outcomes):.1f} s",
    ]
    return "| " + " | ".join(map(str, cells)) + " |"


def main() -> None:
    """Prints each miss, and then a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--seeds", type=int, default=4, help="each makes 35 true models")
    parser.add_argument("--searches", type=int, default=1, help="wide searches for the best known")
    parser.add_argument("--threads", type=int, help="for the default fit")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)

    outcomes = []
    for trial in trials(range(arguments.first_seed, arguments.first_seed + arguments.seeds)):
        outcomes.append(outcome := run_trial(trial, arguments.searches, arguments.threads))
        if not outcome.shortfall <= NEAR:
            print(f"{outcome.name}: {outcome.shortfall:.1f} nats short", flush=True)
    print(
        "\n| Emission | Fits | Near the best | Near the truth's fit | Time | hmmlearn near | Time |"
    )
    print("|---|" + "---:|" * 6)
    for kind in EMISSIONS:
        print(_row(kind, [outcome for outcome in outcomes if outcome.name.startswith(kind)]))
    print(_row("all", outcomes))


if __name__ == "__main__":
    main()
