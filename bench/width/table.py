"""Prints results as Markdown."""

import math
from collections.abc import Callable, Iterable

from .measure import ROUTES, Result, Timing

_COLUMNS = ("operation", "size", *ROUTES, "file MB/s", "beside", "its time", "ratio", "growth")
HEADER = f"| {' | '.join(_COLUMNS)} |\n|{' --- |' * len(_COLUMNS)}"
_WORST = 10
# Below this, the program's time beyond the call is mostly its start-up.
_LEAST_FILE_BYTES = 2_000_000


def _duration(seconds: float) -> str:
    if math.isnan(seconds):
        return ""
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:.3g} {unit}"


def _figure(value: float, form: str) -> str:
    return "" if math.isnan(value) else form.format(value)


def _file_rate(timing: Timing) -> float:
    """The bytes that the program moved, over the time that it took beyond the call itself."""
    call = timing.routes.get("C++", timing.routes.get("Python", math.nan))
    extra = timing.routes.get("program", math.nan) - call
    telling = timing.file_bytes > _LEAST_FILE_BYTES and extra > call
    return timing.file_bytes / extra / 1e6 if telling else math.nan


def lines(result: Result) -> Iterable[str]:
    """A line for each size."""
    for timing in result.timings:
        cells = [
            result.name,
            f"{timing.size:,}",
            *(_duration(timing.routes.get(route, math.nan)) for route in ROUTES),
            _figure(_file_rate(timing), "{:.0f}"),
            f"floor: {timing.beside}" if timing.is_floor else timing.beside,
            _duration(timing.theirs),
            _figure(timing.ratio, "{:,.2f}x"),
            _figure(result.growth, "{:.2f}") if timing is result.timings[-1] else "",
        ]
        yield f"| {' | '.join(cells)} |"


def _least(results: list[Result], figure: Callable[[Timing], float], form: str) -> Iterable[str]:
    worst = []
    for result in results:
        cells = [(figure(t), t.size) for t in result.timings if not math.isnan(figure(t))]
        if cells:
            worst.append((*min(cells), result.name))
    for value, size, name in sorted(worst)[:_WORST]:
        yield f"- {name} ({size:,}): {form.format(value)}"


def summary(results: list[Result]) -> Iterable[str]:
    """The overall standing, and the worst rows by each measure."""
    ratios = [t.ratio for r in results for t in r.timings if t.beside and not t.is_floor]
    if ratios:
        mean = math.exp(sum(map(math.log, ratios)) / len(ratios))
        yield (
            f"\n{len(results)} operations. Of {len(ratios)} timings beside a peer, "
            f"{sum(r < 1 for r in ratios)} are slower and {sum(r >= 10 for r in ratios)} ten times "
            f"faster or more; their geometric mean is {mean:.1f}x."
        )
    yield "\nLeast ahead of a peer:"
    yield from _least(results, lambda t: math.nan if t.is_floor else t.ratio, "{:.2f}x")
    yield "\nFarthest from a floor:"
    yield from _least(results, lambda t: t.ratio if t.is_floor else math.nan, "{:.3f}x")
    yield "\nSlowest files in the program:"
    yield from _least(results, _file_rate, "{:.0f} MB/s")
    yield "\nFastest growth, where 1 is the job's own:"
    growing = [(r.growth, r.name) for r in results if not math.isnan(r.growth)]
    for growth, name in sorted(growing, reverse=True)[:_WORST]:
        yield f"- {name}: {growth:.2f}"
