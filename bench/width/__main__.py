"""Times every public operation through C++, Python and the program, beside a peer or a floor."""

import argparse
import importlib
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

from . import table
from .clock import Clock
from .measure import Result, measure

AREAS = ("hmm", "families", "series", "tasks", "files", "interfaces")


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.width", description=__doc__)
    parser.add_argument("areas", nargs="*", default=AREAS, help=f"of {', '.join(AREAS)}")
    parser.add_argument("--rows", default="", help="a regular expression that picks operations")
    parser.add_argument(
        "--seconds", type=float, default=0.02, help="how long to repeat each call (%(default)s)"
    )
    parser.add_argument(
        "--processor-time",
        action="store_true",
        help="put everything on one thread and count processor time, for a busy machine",
    )
    return parser.parse_args()


def _results(area: str, options: argparse.Namespace) -> Iterator[Result | None]:
    """None for a row that fails."""
    build = Path(os.environ.get("MARKOVKIT_BUILD", "build")).resolve()
    rows = importlib.import_module(f".{area}", __package__).ROWS
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        clock = Clock(options.seconds, options.processor_time, Path(folder) / "printed")
        for row in rows:
            if not re.search(options.rows, row.name):
                continue
            try:
                yield measure(row, clock, build, Path(folder))
            except Exception as error:
                print(f"{row.name} failed: {error!r}", file=sys.stderr)
                yield None


def main() -> int:
    """Prints the table as it is measured, and then the worst rows."""
    options = _options()
    if options.processor_time:
        for library in ("MARKOVKIT", "OMP_NUM", "OPENBLAS_NUM"):
            os.environ[f"{library}_THREADS"] = "1"
    print(table.HEADER)
    results = []
    for area in options.areas:
        for result in _results(area, options):
            results.append(result)
            if result:
                print("\n".join(table.lines(result)), flush=True)
    print("\n".join(table.summary([result for result in results if result])))
    return 0 if all(results) else 1


sys.exit(main())
