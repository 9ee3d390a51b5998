"""Memory does not grow with the length of the data beyond the input and the result."""

import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import resource
import numpy as np
import markovkit as mk

def peak_megabytes():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024

def model_of(transitions):
    states = len(transitions)
    halves = mk.Categorical(np.full((states, 2), 0.5))
    return mk.HMM(np.full(states, 1 / states), transitions, halves)
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def run(source):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(source)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()


@pytest.mark.parametrize("transitions", ["np.full((8, 8), 1 / 8)", "np.eye(8)"])
def test_long_sequences_stay_within_the_budget(transitions):
    # A T x N array would take 1,280 MB.
    scoring, counting, decoding = run(f"""
        model, x = model_of({transitions}), np.ones(20_000_000, np.uint8)
        before = peak_megabytes()
        for call in (model.log_likelihood, model.expect, model.viterbi):
            call(x, threads=2)
            print(peak_megabytes() - before)
    """)
    assert float(scoring) < 16
    assert float(counting) < 256
    assert float(decoding) < 160  # A byte for each step and state.


def test_more_cells_than_an_int_counts_are_scored_or_refused_cleanly():
    per_row, refusal = run("""
        model, x = model_of(np.full((64, 64), 1 / 64)), np.ones(2**25 + 1, np.uint8)
        resource.setrlimit(resource.RLIMIT_AS, (2**33, 2**33))
        print(model.log_likelihood(x, threads=2) / len(x) / np.log(0.5))
        try:
            model.smooth(x)
        except MemoryError:
            print("MemoryError")
    """)
    assert float(per_row) == pytest.approx(1, rel=1e-12)
    assert refusal == "MemoryError"
