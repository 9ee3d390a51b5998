"""Trains and decodes 8 states on a long genome with the program, and reports time and memory.

The genome is drawn from a seeded model, so the benchmark needs no download.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import markovkit as mk
from workloads import dense, normalised

STATES = 8
PIECE = 10_000_000
LINE = 80


def write_genome(path: Path, bases: int) -> None:
    """One FASTA record, in regions of about 500 bases that differ in composition."""
    weights = np.random.default_rng(0).gamma(4, size=(STATES, 4))
    start = np.full(STATES, 1 / STATES)
    model = mk.HMM(start, dense(STATES, stay=0.998), mk.Categorical(normalised(weights)))
    letters = np.frombuffer(b"ACGT", np.uint8)
    with path.open("wb") as file:
        file.write(b">genome\n")
        for seed in range(bases // PIECE):
            lines = letters[model.sample(PIECE, seed=seed).observations].reshape(-1, LINE)
            file.write(np.pad(lines, ((0, 0), (0, 1)), constant_values=ord("\n")).tobytes())


def run(name: str, *command: str | Path) -> None:
    """Prints the command's wall time and peak resident memory."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    assert process.stdout is not None
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{name} failed")
    seconds = time.perf_counter() - start
    print(f"{name}: {seconds:.1f} s, {usage.ru_maxrss / 1024:.0f} MB\n{output[:400]}", flush=True)


def main() -> None:
    """Runs the benchmark."""
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--program", default="build/markovkit")
    arguments.add_argument("--millions", type=int, default=250, help="of bases, in tens")
    arguments.add_argument("--max-iterations", type=int, default=10)
    options = arguments.parse_args()
    program = options.program
    with tempfile.TemporaryDirectory() as folder:
        genome, model, bed = (Path(folder, name) for name in ("g.fa", "m.json", "g.bed"))
        write_genome(genome, options.millions * 1_000_000)
        settings = f"--states={STATES}", f"--max-iterations={options.max_iterations}"
        run("fit", program, "fit", "hmm", genome, *settings, "-o", model)
        run("score", program, "score", model, genome)
        run("decode", program, "decode", model, genome, "--format=bed", "-o", bed)


if __name__ == "__main__":
    main()
