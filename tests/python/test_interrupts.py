"""Ctrl-C reaches the calls that are no pass over data, and a failed save harms nothing."""

import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import markovkit as mk
from specimens import blocks, levels, noise, random_model


@contextmanager
def interrupted(signals):
    """Python handles signals once when a call returns, so it sees several only if the call asks."""
    handled = []

    def handle(*_):
        handled.append(True)
        if len(handled) == signals:
            raise KeyboardInterrupt

    before = signal.signal(signal.SIGALRM, handle)
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
            yield
            signal.setitimer(signal.ITIMER_REAL, 0)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


def dense(states):
    return random_model("poisson", states=states, columns=1)


def ring(states):
    """Its eigenvalues are too alike for any short cut."""
    return mk.MarkovChain(0.01 * np.eye(states) + 0.99 * np.roll(np.eye(states), 1, axis=1))


@pytest.mark.parametrize(
    "prepare",
    [
        lambda: (ring(600).mixing_rate,),
        lambda: (dense(1000).aligned, dense(1000)),
        lambda: (mk.fit_lds, noise(3000, 300), 300),
        lambda: (mk.fit_chain, np.random.default_rng(0).integers(0, 30, 10**6), 60),
        lambda: (mk.fit_arima, noise(20_000), (100, 0, 100)),
        lambda: (mk.fit_switching, noise(5000), 2, 10),
        lambda: (dense(4).backtest, np.zeros(10**7)),
        lambda: (mk.ARIMA([0.5], seasonal_ma=[0.7], period=5000).backtest, noise(200_000)),
        lambda: (mk.LinearDynamicalSystem(*[np.eye(1000) / 2] * 4).sample, 1000),
    ],
    ids=[
        "eigenvalues",
        "aligning",
        "lds",
        "chain",
        "arima",
        "switching",
        "backtest",
        "seasons",
        "draw",
    ],
)
def test_a_long_call_looks_for_signals_as_it_goes(prepare):
    call, *arguments = prepare()
    with interrupted(3):
        call(*arguments)


def test_waiting_for_a_pipe_is_interrupted(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    silent = os.open(tmp_path / "pipe", os.O_RDWR)
    with interrupted(1):
        mk.load(tmp_path / "pipe")
    os.close(silent)


def test_an_interrupted_save_leaves_the_old_file(tmp_path):
    model, path = dense(1000), tmp_path / "model.json.gz"
    path.write_text("precious")
    with interrupted(1):
        model.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["precious"]


SAVED = Path(__file__).parents[1] / "saved/1"


@pytest.mark.parametrize(
    "save",
    [
        levels().save,
        mk.Filter(levels()).save,
        lambda path: levels().report(blocks()).save(path),
        lambda path: mk.write_bed([("chr1", 10, 20)], path),
        lambda path: mk.load(SAVED / "profile.json").save(path),
        lambda path: mk.load(SAVED / "tagger.json").tag_file(
            SAVED.parents[2] / "examples/tiny.conllu", path
        ),
    ],
    ids=["model", "stream", "report", "bed", "profile", "tags"],
)
def test_a_full_disk_leaves_the_old_file(tmp_path, save):
    path = tmp_path / "old.html"
    path.write_text("precious")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4, before[1]))
    try:
        with pytest.raises(mk.InputError, match="cannot write: File too large"):
            save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["precious"]


def test_being_killed_in_the_middle_of_a_save_leaves_the_old_file(tmp_path):
    # The kernel ends the process as the file passes 100 bytes, and no handler runs.
    script = """
import resource, signal, sys
import markovkit as mk
model = mk.load(sys.argv[1])
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
model.save(sys.argv[2])
"""
    path = tmp_path / "old"
    path.write_text("precious")
    killed = subprocess.run([sys.executable, "-c", script, SAVED / "lds.json", path])
    assert killed.returncode == -signal.SIGXFSZ
    assert path.read_text() == "precious"
