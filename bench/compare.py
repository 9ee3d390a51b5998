"""Times seven workloads by four operations beside hmmlearn, dynamax and GHMM.

Exits with status 1 if a peer's answer differs from ours.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import peer_ghmm
import report
from measure import PEERS, measure, parser
from workloads import Workload, categorical, diagonal, draw, full, mixture

WORKLOADS: dict[str, Callable[[], Workload]] = {
    "tiny": lambda: draw(diagonal(3), [500]),
    "long": lambda: draw(diagonal(4), [1_000_000]),
    "dna": lambda: draw(categorical(8, symbols=4), [1_000_000]),
    "many": lambda: draw(diagonal(8, columns=4), [100] * 5000),
    "full": lambda: draw(full(32, columns=8), [100_000]),
    "wide": lambda: draw(categorical(256, symbols=1000), [100] * 100),
    "speech": lambda: draw(mixture(8, components=4, columns=39), [60] * 1000),
}


def main() -> int:
    """Runs the benchmark."""
    arguments = parser(__doc__, seconds=0.3)
    arguments.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    arguments.add_argument("--markdown", type=Path, metavar="FILE", help="write the table here")
    arguments.add_argument("--chart", type=Path, metavar="FILE", help="write an SVG chart here")
    arguments.add_argument("--all-peers", action="store_true", help="print every peer's time")
    options = arguments.parse_args()
    if options.chart and options.ours_only:
        arguments.error("--chart needs the peers")

    print(report.LEGEND)
    if not options.ours_only and not peer_ghmm.load():
        print("GHMM is left out: it needs Debian's libghmm1 and libatlas3-base.")
    print(f"\n{report.heading()}")
    cells = []
    for name in options.workloads:
        for cell in measure(name, WORKLOADS[name](), PEERS, options):
            cells.append(cell)
            print(report.line(cell), flush=True)
            if options.all_peers:
                print("   ", ", ".join(f"{peer} {time:,.0f}" for peer, time in cell.peers.items()))
    print("", *report.totals(cells), sep="\n")

    if any(cell.disagreeing for cell in cells):
        print("Some peers' answers differ from ours.", file=sys.stderr)
        return 1
    if not options.ours_only:
        print("Every peer's answers agree with ours.")
    if options.markdown:
        report.write_markdown(cells, options.markdown)
    if options.chart:
        report.write_chart(cells, options.chart)
    return 0


if __name__ == "__main__":
    sys.exit(main())
