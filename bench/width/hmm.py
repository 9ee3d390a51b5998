"""The verbs of the hidden Markov model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import markovkit as mk

from .hmm_cases import Case, case_of
from .row import Floor, Job, Peer, Row

Use = Callable[[Case], object]
Beside = tuple[type[Peer], str, Use]


@dataclass(frozen=True)
class Verb:
    """`program` is a command and its options; the model and the data go after its first word."""

    python: Use
    beside: Beside
    program: str = ""


def _method(name: str, *arguments: object, **options: object) -> Use:
    return lambda c: getattr(c.model, name)(c.x, *arguments, lengths=c.lengths, **options)


def _hmmlearn(name: str) -> Beside:
    return Peer, f"hmmlearn {name}", lambda c: getattr(c.peer, name)(c.rows, c.lengths)


def _own(name: str) -> Beside:
    return Floor, f"our {name}", _method(name)


def _peer_recursion(name: str) -> Beside:
    def run(c: Case) -> object:
        from hmmlearn import _hmmc

        densities = c.peer._compute_log_likelihood(c.rows)
        return getattr(_hmmc, name)(c.peer.startprob_, c.peer.transmat_, densities)

    return Peer, f"hmmlearn {name}", run


def _peer_filter(c: Case) -> object:
    from hmmlearn import _hmmc

    densities = c.peer._compute_likelihood(c.rows)
    return _hmmc.forward_scaling(c.peer.startprob_, c.peer.transmat_, densities)


def _numpy_path(c: Case) -> object:
    densities = c.peer._compute_log_likelihood(c.rows)[np.arange(len(c.x)), c.states]
    return densities.sum() + np.log(c.peer.transmat_)[c.states[:-1], c.states[1:]].sum()


def _numpy_counts(c: Case) -> object:
    n, states = c.model.states, c.states.astype(np.int64)
    moves = np.bincount(states[:-1] * n + states[1:], minlength=n * n)
    if isinstance(c.model.emission, mk.Categorical):
        return moves, np.bincount(c.x * n + states)
    return moves, [(own.mean(0), own.var(0)) for own in (c.x[states == k] for k in range(n))]


def _peer_fit(c: Case) -> object:
    peer = c.blank_peer(n_iter=1000, random_state=0)
    if "topology" in c.shape.options:
        peer.init_params, peer.startprob_ = "mc", np.array(c.model.start)
        allowed = np.asarray(c.model.transitions) > 0
        peer.transmat_ = allowed / allowed.sum(axis=1, keepdims=True)
    return peer.fit(c.rows, c.lengths)


def _fit(c: Case, **options: Any) -> object:
    return mk.fit_hmm(c.x, c.model.states, lengths=c.lengths, **c.shape.options, **options)


def _row_by_row(c: Case) -> None:
    live = mk.Filter(c.model)
    for row in c.x:
        live.update(row)


def _built(c: Case) -> mk.HMM:
    return mk.HMM(c.model.start, c.model.transitions, c.model.emission)


_FIVE_STEPS: dict[str, Any] = {"max_iterations": 5, "tolerance": 0}
_PEER_STEPS: Beside = (
    Peer,
    "hmmlearn fit",
    lambda c: c.make_peer(n_iter=5, tol=-np.inf).fit(c.rows, c.lengths),
)
VERBS = {
    "score": Verb(_method("log_likelihood"), _hmmlearn("score"), "score"),
    "score each": Verb(
        _method("log_likelihood", per_sequence=True), _own("log_likelihood"), "score --per-sequence"
    ),
    "viterbi": Verb(_method("viterbi"), _hmmlearn("decode"), "decode"),
    "filter": Verb(
        _method("filter"), (Peer, "hmmlearn forward", _peer_filter), "decode --method filter"
    ),
    "smooth": Verb(_method("smooth"), _hmmlearn("predict_proba"), "decode --method smooth"),
    "likeliest states": Verb(_method("most_likely_states"), _hmmlearn("predict_proba")),
    "log_forward": Verb(_method("log_forward"), _peer_recursion("forward_log")),
    "log_backward": Verb(_method("log_backward"), _peer_recursion("backward_log")),
    "log_probability": Verb(
        lambda c: c.model.log_probability(c.x, c.states), (Peer, "NumPy", _numpy_path)
    ),
    "EM step": Verb(
        lambda c: c.model.maximize(c.model.expect(c.x, lengths=c.lengths)), _hmmlearn("_do_estep")
    ),
    "gradient": Verb(_method("gradient"), _own("expect"), "gradient"),
    "Baum-Welch": Verb(_method("fit", method="baum-welch", **_FIVE_STEPS), _PEER_STEPS),
    "Viterbi training": Verb(_method("fit", method="viterbi", **_FIVE_STEPS), _PEER_STEPS),
    "default fit": Verb(_fit, (Peer, "one hmmlearn run", _peer_fit)),
    "supervised fit": Verb(lambda c: _fit(c, labels=c.states), (Floor, "counting", _numpy_counts)),
    "sample": Verb(
        lambda c: c.model.sample(len(c.x), seed=1),
        (Peer, "hmmlearn sample", lambda c: c.peer.sample(len(c.x))),
    ),
    "forecast": Verb(_method("forecast", steps=3), _own("filter"), "forecast --steps 3"),
    "best paths": Verb(_method("best_paths", 3), _hmmlearn("decode"), "paths --best 3"),
    "drawn paths": Verb(
        _method("sample_paths", 3, seed=1), _hmmlearn("predict_proba"), "paths --sample 3"
    ),
    "two-step posteriors": Verb(_method("two_step_posteriors"), _hmmlearn("_do_estep")),
    "segments": Verb(
        lambda c: mk.segments(c.states, lengths=c.lengths),
        (Floor, "finding the changes", lambda c: np.flatnonzero(np.diff(c.states)).tolist()),
        "decode --format segments",
    ),
    "impute": Verb(_method("impute"), _own("smooth")),
    "sample_missing": Verb(_method("sample_missing", seed=1), _own("smooth")),
    "streamed filter": Verb(lambda c: mk.Filter(c.model).update(c.x), _own("filter")),
    "streamed filter by rows": Verb(_row_by_row, (Floor, "visiting rows", lambda c: list(c.x))),
    "fixed-lag smoother": Verb(
        lambda c: mk.FixedLagSmoother(c.model, 13).update(c.x), _hmmlearn("predict_proba")
    ),
    "streamed Viterbi": Verb(
        lambda c: mk.StreamingViterbi(c.model).update(c.x), _hmmlearn("decode")
    ),
    "online EM": Verb(lambda c: mk.OnlineEM(c.model).update(c.x), _hmmlearn("_do_estep")),
    "construction": Verb(_built, (Peer, "hmmlearn's checks", lambda c: c.make_peer())),
    "alignment": Verb(lambda c: c.model.aligned(c.model), (Floor, "construction", _built)),
}


def _job(name: str, shape: str, size: int, folder: Path) -> Job:
    case, verb = case_of(shape, size, folder), VERBS[name]
    kind, other, run = verb.beside
    if case.shape.gaps and kind is Peer:  # hmmlearn refuses gaps.
        kind, other, run = _own("log_likelihood")
    command, *options = verb.program.split() or [""]
    return Job(
        python=partial(verb.python, case),
        cpp=["hmm", name, *case.files],
        program=[command, *case.files, *options] if command else (),
        beside=kind(other, partial(run, case)),
    )


def _rows(shape: str, small: int, large: int, verbs: str) -> list[Row]:
    names = verbs.split(", ")
    return [Row(f"HMM {n}, {shape}", small, large, partial(_job, n, shape)) for n in names]


_PASSES = "score, viterbi, smooth, EM step"
_PATHS = "log_probability, best paths, drawn paths, two-step posteriors"
_STREAMS = "streamed filter, fixed-lag smoother, streamed Viterbi, online EM"
_TRAINING = "Baum-Welch, Viterbi training, supervised fit"
_ROWS = "filter, likeliest states, log_forward, log_backward"
ROWS = [
    *_rows("7 states x 3", 170, 11_000, f"{_PASSES}, {_ROWS}, {_PATHS}, {_STREAMS}, {_TRAINING}"),
    *_rows("7 states x 3", 170, 11_000, "gradient, forecast, segments, streamed filter by rows"),
    *_rows("7 states x 3", 170, 3_000, "sample"),
    *_rows("7 states x 3, gaps", 170, 11_000, "smooth, impute, sample_missing"),
    *_rows("full covariance, gaps", 170, 11_000, "impute, sample_missing"),
    *_rows("37 states, 23 symbols", 170, 1_300, f"{_PASSES}, {_PATHS}, {_STREAMS}, {_TRAINING}"),
    *_rows("301 states", 19, 130, "score, viterbi, smooth"),
    *_rows("301 states", 19, 0, "construction, alignment"),
    *_rows("short sequences", 70, 10_000, f"{_PASSES}, score each, supervised fit"),
    *_rows("short series", 70, 10_000, "forecast"),
    *_rows("short sequences", 70, 10_000, "best paths, drawn paths"),
    *_rows("7 states x 3", 0, 2_300, "default fit"),
    *_rows("full covariance", 0, 2_300, "default fit"),
    *_rows("mixtures", 0, 2_300, "default fit"),
    *_rows("5 states, 11 symbols", 0, 2_300, "default fit"),
    *_rows("left to right", 0, 37, "default fit"),
]
