"""Bad usage, bad input, and what is left behind when a run fails."""

import os
import pty
import resource
import subprocess
import time
from pathlib import Path

import pytest

COUNTS = {"family": "poisson", "rates": [1, 5]}
LETTERS = {"family": "categorical", "symbols": ["a", "b"], "probabilities": [[0.5, 0.5]] * 2}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "a command is missing"),
        ("train", "unknown command train"),
        ("fit", "the choices are hmm"),
        ("fit hmm d.csv", "--states"),
        ("fit hmm d.csv --states 0", "--states"),
        ("fit hmm d.csv --states -2", "--states"),
        ("fit hmm d.csv --states 2.5", "--states"),
        ("fit hmm d.csv --sates 2", "unknown option --sates"),
        ("fit hmm d.csv --states 2 --emission gausian", "gaussian"),
        ("fit hmm d.csv --states 2 --tolerance nan", "--tolerance"),
        ("fit hmm d.csv --states 2 --init m.json", "excludes"),
        ("fit hmm d.csv --states 2 --method newton", "baum-welch"),
        ("score m.json", "DATA"),
        ("score m.json d.csv e.csv", "unexpected argument e.csv"),
        ("score - -", "standard input"),
        ("decode m.json d.csv --method best", "viterbi, smooth, filter"),
        ("sample m.json", "--length"),
    ],
)
def test_bad_usage_exits_with_2(program, line, message):
    assert message in program.error(*line.split(), status=2)


@pytest.mark.parametrize("command", ["", "fit", "fit hmm", "score", "decode", "sample", "show"])
def test_help_has_examples(program, command):
    text = program.run(*command.split(), "--help").stdout
    assert f"Examples:\n  markovkit {command}" in text
    assert max(map(len, text.splitlines())) <= 100


def test_the_version_is_the_projects(program):
    version = program.run("--version").stdout.split()[1]
    assert f"project(markovkit VERSION {version} " in (program.root / "CMakeLists.txt").read_text()


@pytest.mark.parametrize(
    ("members", "data", "messages"),
    [
        ({"emission": COUNTS}, "count\n1\n2.5\n", ['d.csv:3: column "count"', "2.5", "whole"]),
        ({"emission": COUNTS}, "count\n1\n-2\n", ['d.csv:3: column "count"', "-2"]),
        ({"emission": LETTERS}, "s\na\nb\nzebra\n", ['d.csv:4: column "s"', "zebra"]),
        ({}, "x\n1\n-Inf\n", ["d.csv:3", "infinite"]),
        ({}, "", ["d.csv", "empty"]),
        ({}, ">r\nACGT\n", ["FASTA", "needs numbers"]),
        ({}, "x,y\n1,2\n", ["--columns", "takes 1"]),
        ({"columns": ["rain"]}, "x\n1\n", ['no column "rain"']),
        ({"version": 2}, "x\n1\n", ["model.json", "newer"]),
        ({"start": [0.5, 0.25, 0.25]}, "x\n1\n", ["model.json", "start"]),
        ({"transitions": [[1.2, -0.2], [0, 1]]}, "x\n1\n", ["model.json", "-0.2"]),
        ({"transitions": [[0.5, 0.4], [0, 1]]}, "x\n1\n", ["model.json", "0.9"]),
    ],
)
def test_bad_input_names_its_cause_and_leaves_the_output(
    program, model, put, members, data, messages
):
    both = (model(**members), put("d.csv", data))
    output = put("out", "precious")
    for command in (
        ["score", *both],
        ["decode", *both],
        ["fit", "hmm", both[1], "--init", both[0]],
    ):
        error = program.error(*command, "-o", output)
        assert all(message in error for message in messages), error
        assert output.read_text() == "precious"
    assert sorted(os.listdir()) == ["d.csv", "model.json", "out"]


def test_a_file_that_cannot_be_used_is_named(program, model, put):
    data = put("d.csv", "x\n1\n")
    assert "none.json: cannot read: No such file" in program.error("show", "none.json")
    assert "none.csv: cannot read: No such file" in program.error("score", model(), "none.csv")
    assert "Is a directory" in program.error("score", model(), ".")
    assert "truncated" in program.error("show", put("cut.json", model().read_text()[:90]))
    assert "not a model file" in program.error("score", data, model())
    assert "no/out: cannot write" in program.error("score", model(), data, "-o", "no/out")
    wide = (put("e", "a,b\n1,2\n"), "--columns", "a,b")
    assert "2 columns, but the model has 1" in program.error("score", model(), *wide)


def test_an_output_that_is_an_input_is_refused(program, model, put):
    data = put("d.csv", "x\n1\n")
    Path("link").symlink_to(data)
    for output in (data, "link", model()):
        assert "also an input" in program.error("decode", model(), data, "-o", output, status=2)
    with data.open() as stream:
        program.run("decode", model(), "-", "-o", data, stdin=stream, status=2)
    assert data.read_text() == "x\n1\n"


def test_a_write_that_fails_midway_leaves_the_old_file(program, model, put):
    output = put("out", "precious")
    result = program.run(
        *("sample", model(), "--length", 100_000, "-o", output),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        status=1,
    )
    assert "out: cannot write: File too large" in result.stderr
    assert output.read_text() == "precious"
    assert sorted(os.listdir()) == ["model.json", "out"]


def test_dev_stdout_appends_to_a_redirection(program, model, put):
    log = put("log", "before\n")
    with log.open("a") as stream:
        subprocess.run([program.path, "show", model(), "-o", "/dev/stdout"], stdout=stream)
    assert log.read_text() == "before\n" + program.run("show", model()).stdout


def test_a_named_pipe_is_written_not_replaced(program, model):
    os.mkfifo("pipe")
    with subprocess.Popen([program.path, "show", model(), "-o", "pipe"]):
        assert Path("pipe").read_text().startswith("Hidden Markov model")
    assert Path("pipe").is_fifo()


def test_a_closed_pipe_ends_quietly(program, model):
    with subprocess.Popen(
        [program.path, "sample", model(), "--length", "1000000"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        restore_signals=False,
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_long_work_shows_progress_on_a_terminal_only(program, model):
    def score_slow_input(stderr):
        with subprocess.Popen(
            [program.path, "score", model(), "-"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            env=os.environ | {"TERM": "xterm"},
        ) as process:
            process.stdin.write(b"x\n" + b"1\n" * 500_000)
            time.sleep(0.4)
            return process.communicate()[1]

    assert score_slow_input(subprocess.PIPE) == b""
    screen, terminal = pty.openpty()
    score_slow_input(terminal)
    os.close(terminal)
    shown = os.read(screen, 1 << 16)
    os.close(screen)
    assert b"reading" in shown
    assert shown.endswith(b"\r\x1b[K")
