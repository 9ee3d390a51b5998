"""hmmlearn, in either of its implementations."""

from typing import Any

import numpy as np
from hmmlearn import hmm

from contenders import Call, Contender, Step
from workloads import Workload, normalised


def _estimator(workload: Workload, implementation: str) -> Any:
    model, emission = workload.model, workload.model.emission
    options = {"n_components": model.states, "implementation": implementation, "init_params": ""}
    if workload.family == "categorical":
        estimator = hmm.CategoricalHMM(n_features=len(emission.symbols), **options)
        estimator.emissionprob_ = emission.probabilities.copy()
    else:
        form = "diag" if emission.covariance == "diagonal" else "full"
        if workload.family == "gaussian":
            estimator = hmm.GaussianHMM(covariance_type=form, **options)
        else:
            estimator = hmm.GMMHMM(n_mix=emission.components, covariance_type=form, **options)
            estimator.weights_ = emission.weights.copy()
        estimator.n_features = emission.columns
        estimator.means_ = emission.means.copy()
        estimator.covars_ = np.array(emission.variances if form == "diag" else emission.covariances)
    estimator.startprob_, estimator.transmat_ = model.start.copy(), model.transitions.copy()
    estimator._check()
    return estimator


def _read_step(result: Any) -> Step:
    sums = result[0]
    if "m_n" in sums:
        return Step(sums["trans"], sums["m_n"] / sums["post_mix_sum"][..., None])
    if "post" in sums:
        return Step(sums["trans"], sums["obs"] / sums["post"][:, None])
    return Step(sums["trans"], normalised(sums["obs"]))


def calls(workload: Workload, implementation: str) -> Contender:
    """None for missing values, which hmmlearn refuses."""
    if workload.has_missing:
        return {}
    estimator = _estimator(workload, implementation)
    data = workload.rows.reshape(len(workload.rows), -1), workload.lengths
    return {
        "score": Call(lambda: estimator.score(*data)),
        "viterbi": Call(lambda: estimator.predict(*data)),
        "posteriors": Call(lambda: estimator.predict_proba(*data)),
        # `fit` would add its checks and the M-step.
        "e-step": Call(lambda: estimator._do_estep(*data), _read_step),
    }
