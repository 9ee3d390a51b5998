"""Threads, signals, imports and type stubs."""

import ast
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import markovkit as mk
from specimens import blocks, levels, random_model


def test_results_have_the_same_bits_at_any_thread_count():
    model = random_model("gaussian full")
    rows = model.sample(200_000, seed=0).observations

    def results(threads):
        statistics = model.expect(rows, threads=threads)
        return model.smooth(rows, threads=threads), statistics.emission, statistics.log_likelihood

    # The calls also run at once, from several Python threads.
    with ThreadPoolExecutor() as pool:
        first, *others = pool.map(results, [1, 2, 3, None])
    for other in others:
        for ours, theirs in zip(first, other, strict=True):
            assert_array_equal(ours, theirs)


def test_other_threads_run_during_a_call():
    model, rows = random_model("poisson", states=64, columns=1), np.zeros(20_000)
    go, ran = threading.Event(), threading.Event()
    thread = threading.Thread(target=lambda: (go.wait(), ran.set()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Now only a call that gives up the GIL lets the thread run.
    try:
        thread.start()
        go.set()
        seen = any(model.log_likelihood(rows) and ran.is_set() for _ in range(100))
    finally:
        sys.setswitchinterval(interval)
        thread.join()
    assert seen


def one_endless_pass():
    random_model("poisson", states=512, columns=1).log_likelihood([np.zeros(10_000)] * 10_000)


def endless_short_passes():
    levels().fit(blocks(), method="baum-welch", max_iterations=10**9, tolerance=0)


def endless_search():
    mk.fit_hmm(np.random.default_rng(0).random(50_000), 12, restarts=10_000)


def endless_bootstrap():
    levels().bootstrap(np.zeros(5000), 500_000)


def endless_replicate():
    levels().bootstrap(blocks(), 4, max_iterations=10**9, tolerance=0)


def endless_selection():
    mk.select_hmm(np.random.default_rng(0).random(5000), range(1, 100), folds=100)


@pytest.mark.parametrize(
    "work",
    [
        one_endless_pass,
        endless_short_passes,
        endless_search,
        endless_bootstrap,
        endless_replicate,
        endless_selection,
    ],
)
def test_ctrl_c_stops_a_call_that_would_take_many_minutes(work):
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            work()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)
    assert levels().log_likelihood([0, None, 3]) == pytest.approx(-4.209842440698633)


def test_numpy_is_the_only_import_and_nothing_leaks_at_exit():
    script = """
import sys
import markovkit as mk
model = mk.HMM([1], mk.Edges([(0, 0, 1)]), mk.Categorical([[0.5, 0.5]], "ab"))
fit = model.fit(mk.Sequences([["a", None], "ab"]))
repr(fit), model.sample(3), model.smooth(["a", "b"])
print(*sorted({"pandas", "scipy"} & set(sys.modules)), end="")
"""
    result = subprocess.run([sys.executable, "-Xdev", "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_the_stub_covers_the_extension_and_everything_public_is_documented():
    package = Path(mk.__file__).parent
    assert (package / "py.typed").exists()
    stub = ast.parse((package / "_core.pyi").read_text())
    declared = {getattr(node, "name", None) for node in stub.body}
    public = {name: getattr(mk, name) for name in mk.__all__ if name != "__version__"}
    assert {name for name, v in public.items() if v.__module__ == "markovkit._core"} <= declared
    assert [name for name, value in public.items() if not value.__doc__] == []
    assert "past only" in mk.HMM.filter.__doc__
