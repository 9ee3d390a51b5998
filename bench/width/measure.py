"""Measures a row at its sizes, and says how it stands against its peer and its own growth."""

import math
from dataclasses import dataclass, field
from pathlib import Path

from .clock import Clock
from .row import Floor, Job, Peer, Row

ROUTES = ("C++", "Python", "program")
_TIMES = 10
# Shorter times are mostly the cost of a call or a process, and say little about growth.
_LEAST_FOR_GROWTH = 1e-4
_GROWTH_TO_CONFIRM = 2


@dataclass
class Timing:
    """One size of a row, in seconds."""

    size: int
    routes: dict[str, float] = field(default_factory=dict)
    beside: str = ""
    is_floor: bool = False
    theirs: float = math.nan
    ratio: float = math.nan
    """How many times faster than `beside` we are."""
    file_bytes: int = 0
    """What the program read and wrote."""


@dataclass
class Result:
    """A row's timings, smallest first."""

    name: str
    timings: list[Timing]
    growth: float = math.nan
    """The time at ten times the size over what `Row.power` predicts, by the worst route."""


def _time_ours(job: Job, timing: Timing, clock: Clock, build: Path) -> None:
    driver = build / "bench" / "markovkit_width"
    if job.cpp and driver.exists():
        timing.routes["C++"] = clock.driver(driver, job.cpp)
    if job.python:
        timing.routes["Python"] = clock.call(job.python)
    if job.program:
        timing.routes["program"] = clock.command([build / "markovkit", *job.program])
        files = [word for word in (*job.program, clock.output) if isinstance(word, Path)]
        timing.file_bytes = sum(file.stat().st_size for file in files if file.is_file())


def _time_peer(peer: Peer, timing: Timing, clock: Clock, first: bool) -> None:
    timing.beside, timing.is_floor = peer.name, isinstance(peer, Floor)
    if callable(peer.run):
        if first:  # Its imports and compilation are not held against it.
            peer.run()
        timing.theirs = clock.call(peer.run)
        ours = timing.routes.get("Python") or min(timing.routes.values())
    else:
        timing.theirs = clock.command(peer.run)
        ours = timing.routes.get("program") or min(timing.routes.values())
    timing.ratio = timing.theirs / ours


def _growth(row: Row, large: Timing, larger: Timing) -> float:
    least = _TIMES * _LEAST_FOR_GROWTH
    growths = [time / large.routes[route] for route, time in larger.routes.items() if time > least]
    return max(growths, default=math.nan) / math.pow(_TIMES, row.power)


def measure(row: Row, clock: Clock, build: Path, folder: Path) -> Result:
    """Runs every route at every size, and the peer at all but the last."""
    result = Result(row.name, [])
    for size in filter(None, (row.small, row.large, _TIMES * row.large)):
        job, timing = row.job(size, folder), Timing(size)
        _time_ours(job, timing, clock, build)
        if job.beside and size <= max(row.small, row.large):
            _time_peer(job.beside, timing, clock, first=not result.timings)
        result.timings.append(timing)
    if row.large and _growth(row, *result.timings[-2:]) > _GROWTH_TO_CONFIRM:
        # A slow call is timed once, and may have met memory that the machine had never used.
        _time_ours(job, timing, clock, build)
    if row.large:
        result.growth = _growth(row, *result.timings[-2:])
    return result
