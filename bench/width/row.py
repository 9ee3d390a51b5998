"""What a row of the table is. Each area's module lists its own in `ROWS`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

Call = Callable[[], object]
Words = Sequence[str | int | float | Path]


@dataclass(frozen=True)
class Peer:
    """Another tool doing the same job: a Python call, or a command with its arguments.

    A call is compared with our Python call, and a command with our program.
    """

    name: str
    run: Call | Words


@dataclass(frozen=True)
class Floor(Peer):
    """Where there is no peer, the cost of the work itself, such as a copy or a plain pass."""


@dataclass(frozen=True)
class Job:
    """One operation on one input, by each route that has it."""

    python: Call | None = None
    cpp: Words = ()
    """The name of an operation of `markovkit_width`, and its arguments."""
    program: Words = ()
    """The arguments of `markovkit`. Those that are a `Path` count as bytes read or written."""
    beside: Peer | None = None


@dataclass(frozen=True)
class Row:
    """An operation, which is timed at a small size, a large one, and ten times that.

    The peer is not run at the last size, so it should do its setting up on first use.
    """

    name: str
    small: int
    large: int
    job: Callable[[int, Path], Job]
    """From the size and a folder for files. All rows of an area share it, so inputs can be cached.

    A size of 0 is left out, as for start-up, which has `large=0`.
    """
    power: float = 1
    """The job's own cost grows as this power of the size."""
