"""Looks for cliffs: times many shapes of model and data beside the fastest peer.

A peer whose answer differs from ours, as those that clamp or underflow do on some of these models,
does not count. Exits with status 1 if a cell misses its target or no peer confirms our answer.
"""

import sys
import timeit
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial

import numpy as np

import markovkit as mk
import report
from measure import Cell, measure, parser
from workloads import Floats, Workload, categorical, dense, diagonal, draw, full, normalised

SMALL_CALL = "small-call"
SMALL_CALL_MICROSECONDS = 5
ROWS = 100_000
# hmmlearn's log mode is slower than its scaled one wherever that works.
USUAL_PEERS = ("dynamax", "ghmm", "hmmlearn-scaling")


@dataclass(frozen=True)
class Case:
    """A workload, whom to time it against, and the ratio that it should reach."""

    name: str
    build: Callable[[], Workload]
    peers: tuple[str, ...] = USUAL_PEERS
    target: float = 2


def _rows(states: int) -> int:
    """Few enough for the peers to take a fraction of a second."""
    return max(min(ROWS, 50_000_000 // states**2), 192)


def _sized(name: str, states: int, lengths: list[int], transitions: Floats | None = None) -> Case:
    return Case(
        name,
        lambda: draw(diagonal(states), lengths, transitions),
        target=2 if states <= 256 else 1,
    )


def _sizes() -> Iterator[Case]:
    for states in (2, 3, 5, 7, 13, 16, 31, 64, 100, 129, 256, 513, 1024):
        yield _sized(f"states-{states}", states, [_rows(states)])
    for states in (3, 13, 100, 256, 1024):
        yield _sized(f"states-{states}-batch", states, [16] * (_rows(states) // 16))
    for columns in (2, 3, 13, 39, 100):
        lengths = [ROWS * 4 // (columns + 3)]
        yield Case(f"diagonal-{columns}", partial(draw, diagonal(5, columns), lengths))
        yield Case(f"full-{columns}", partial(draw, full(5, columns), lengths))
    yield Case("symbols-3", partial(draw, categorical(3, symbols=27), [ROWS]))


def _sequences() -> Iterator[Case]:
    def case(name: str, lengths: list[int], peers: tuple[str, ...] = USUAL_PEERS) -> Case:
        return Case(name, partial(draw, diagonal(5), lengths), peers)

    for count in (1, 2, 3, 10, 100, 1000):
        yield case(f"sequences-{count}", [ROWS // count] * count)
    # hmmlearn spends tens of microseconds on each sequence.
    yield case("sequences-20000", [10] * 20_000, ("dynamax",))
    yield case("sequences-1000000", [3] * 1_000_000, ("dynamax",))
    yield case("ragged", np.random.default_rng(0).integers(1, 500, 400).tolist())
    yield case("long-among-short", [20] * 500 + [ROWS] + [20] * 500)
    for columns in (1, 4):
        yield Case(f"missing-{columns}", partial(draw, diagonal(5, columns), [ROWS], missing=0.1))


def _moves(states: int, *steps: int) -> Floats:
    """Ones where a move is `steps` ahead, round the circle."""
    ahead = np.arange(states) - np.arange(states)[:, None]
    return np.isin(ahead % states, steps).astype(np.float64)


def _left_to_right(states: int, stay: float) -> Floats:
    return normalised(stay * np.eye(states) + (1 - stay) * np.eye(states, k=1))


def _chains() -> Iterator[Case]:
    def case(name: str, transitions: Floats, from_first_state: bool = False) -> Case:
        emission = diagonal(len(transitions))
        build = partial(draw, emission, [ROWS], transitions, from_first_state=from_first_state)
        return Case(name, build, (*USUAL_PEERS, "hmmlearn-log"))

    yield case("sticky", dense(4, stay=1 - 1e-5))
    yield case("left-to-right", _left_to_right(5, stay=1 - 5 / ROWS), from_first_state=True)
    yield case("block-diagonal", np.kron(np.eye(2), dense(3)))
    yield case("periodic", np.kron(_moves(3, 1), dense(2)))
    for rare in (0, 1e-300):
        yield case(f"transitions-{rare}", normalised(np.where(_moves(6, 2, 3) > 0, rare, dense(6))))

    # With states far apart, such transitions leave some predictions below the range of a double.
    for states in (16, 64, 256):
        rare_moves = np.random.default_rng(0).random((states, states)) < 0.5
        fitted = normalised(np.where(rare_moves, 1e-300, dense(states)) + np.eye(states))
        apart = mk.Gaussian(40.0 * np.arange(states)[:, None], np.ones((states, 1)))
        lengths = [64] * (_rows(states) // 1024 * 16 or 32)
        yield Case(f"far-apart-{states}", partial(draw, apart, lengths, fitted))

    far_apart = mk.Gaussian(np.outer(np.arange(8.0), np.full(13, 8.0)), np.ones((8, 13)))
    for name, lengths in [("log-domain", [ROWS // 2]), ("log-domain-batch", [100] * 500)]:
        transitions = _left_to_right(8, stay=1 - 8 / lengths[0])
        build = partial(draw, far_apart, lengths, transitions, from_first_state=True)
        yield Case(name, build, ("hmmlearn-log",), target=5)

    for states in (64, 256, 1024):
        lengths = [_rows(states)]
        scattered = np.random.default_rng(0).permuted(_moves(states, 0, 1), axis=1)
        for name, pattern in [("banded", _moves(states, 0, 2)), ("sparse", scattered)]:
            transitions = normalised(pattern + _moves(states, 1))
            yield _sized(f"{name}-{states}", states, lengths, transitions)


def _small_call() -> bool:
    workload = draw(diagonal(3), [10])
    score = partial(workload.model.log_likelihood, workload.rows)
    microseconds = min(timeit.repeat(score, number=2000, repeat=20)) / 2000 * 1e6
    met = microseconds <= SMALL_CALL_MICROSECONDS
    flag = "" if met else f"  OVER {SMALL_CALL_MICROSECONDS}"
    print(f"Scoring 10 observations: {microseconds:.2f} microseconds a call{flag}")
    return met


def _flag(cell: Cell, case: Case) -> str:
    if not cell.peers:
        return "  UNCONFIRMED"
    return f"  UNDER {case.target}x" if cell.ratio < case.target else ""


def main() -> int:
    """Runs the sweep."""
    arguments = parser(__doc__, seconds=0.03)
    arguments.add_argument(
        "--workloads", nargs="+", default=["*"], metavar="PATTERN", help="such as 'states-*'"
    )
    arguments.add_argument("--list", action="store_true", help="print the names of the workloads")
    options = arguments.parse_args()

    cases = {case.name: case for group in (_sizes, _sequences, _chains) for case in group()}
    names = [n for n in (*cases, SMALL_CALL) if any(fnmatch(n, p) for p in options.workloads)]
    if not names:
        arguments.error("no workload matches; see --list")
    if options.list:
        print(*names, sep="\n")
        return 0

    print(f"{report.LEGEND}\n\n{report.heading()}")
    cells, flagged = [], []
    for case in (cases[name] for name in names if name in cases):
        for cell in measure(case.name, case.build(), case.peers, options):
            flag = "" if options.ours_only else _flag(cell, case)
            print(report.line(cell) + flag, flush=True)
            cells.append(cell)
            if flag:
                flagged.append(report.line(cell) + flag)
    print("", *report.totals(cells), sep="\n")
    met = SMALL_CALL not in names or _small_call()
    if not options.ours_only:
        print(f"\n{len(flagged)} of {len(cells)} cells are flagged.", *flagged, sep="\n")
    return 0 if met and not flagged else 1


if __name__ == "__main__":
    sys.exit(main())
