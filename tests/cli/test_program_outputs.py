"""Every command keeps its outputs off its inputs, and fails cleanly when it cannot write."""

import math
import os
import re
import resource
import shutil
import signal
import struct
import subprocess
import wave
from pathlib import Path

import pytest

# A word with a dot in it is an input.
LINES = [
    "fit hmm x.csv --init hmm-left-to-right.json --max-iterations 1",
    "fit mixture x.csv --components 1",
    "fit chain s.csv",
    "fit switching x.csv --states 1 --lags 1",
    "fit arima x.csv --init ar.json",
    "fit lds x.csv --dimensions 1 --max-iterations 1 --restarts 1",
    "fit classifier c.csv --by id --label kind --states 1",
    "fit tagger tiny.conllu",
    "fit dna g.fa --intervals g.bed --order 1",
    "fit profile g.fa",
    "select x.csv --states 1",
    "score m.json x.csv",
    "decode m.json x.csv",
    "decode m.json x.csv --stream",
    "classify classifier-speech.json a.wav b.wav",
    "recognize classifier-speech.json a.wav b.wav",
    "forecast r.json n.csv --steps 12 --future u.csv",
    "backtest m.json x.csv",
    "compare x.csv --models m.json,ar.json --start 5",
    "paths m.json x.csv --best 2",
    "two-step-posteriors m.json x.csv",
    "impute m.json x.csv",
    "online-em m.json x.csv --block 2",
    "tag tagger.json tiny.conllu",
    "search profile.json g.fa",
    "sample r.json --inputs u.csv",
    "show m.json",
    "report m.json x.csv",
    "analyze m.json",
    "test independence s.csv",
    "test homogeneity s.csv",
    "predict ar.json x.csv",
    "correlations x.csv",
    "residuals m.json x.csv",
    "standard-errors m.json x.csv",
    "gradient lds-local-level.json x.csv",
    "bootstrap m.json x.csv --replicates 4",
]


def words_of(line):
    return line.split()[: 2 if line.startswith(("fit", "test")) else 1]


@pytest.fixture
def inputs(program, model, put):
    def write(line):
        model("m.json")
        slopes = {"family": "poisson-regression", "coefficients": [[0, 0.5], [1, -0.2]]}
        model("r.json", emission=slopes, regressors=["u"])
        put("ar.json", '{"format": "markovkit", "version": 1, "model": "arima", "variance": 1}')
        numbers = [3 * (k // 6 % 2) + math.sin(k * k) for k in range(24)]
        put("x.csv", "x\n" + "".join(f"{x}\n" for x in numbers))
        put("s.csv", "s\n" + "a\na\nb\nb\n" * 20)
        put("n.csv", "n,u\n1,0.5\n2,0.1\n")
        put("u.csv", "u\n" + "0.5\n" * 12)
        rows = (f"{k // 6},{'ab'[k // 6 % 2]},{x}\n" for k, x in enumerate(numbers))
        put("c.csv", "id,kind,x\n" + "".join(rows))
        put("g.fa", ">g\nATTACGCGCGATTA\n")
        put("g.bed", "g\t4\t10\n")
        names = re.findall(r"[\w-]+\.\w+", line)
        for name in names:
            for folder in ("examples", "tests/saved/1"):
                if (program.root / folder / name).exists():
                    shutil.copy(program.root / folder / name, name)
            if name.endswith(".wav"):
                write_tone(name)
        return names

    return write


def write_tone(path):
    with wave.open(path, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(struct.pack("<4000h", *(int(9e3 * math.sin(k / 3)) for k in range(4000))))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_every_command_is_tried(program):
    def commands(*words):
        listed = program.run(*words, "--help").stdout.split("Commands:")[1].split("\n\n")[0]
        return [[*words, name] for name in re.findall(r"^  (\S+)", listed, re.MULTILINE)]

    every = [*commands("fit"), *commands("test"), *commands()]
    tried = [["fit"], ["test"], *map(words_of, LINES)]
    assert [words for words in every if words not in tried] == []


@pytest.mark.parametrize("line", LINES)
def test_a_command_harms_no_file_and_reports_what_it_cannot_write(program, inputs, put, line):
    names, command = inputs(line), [program.path, *line.split()]
    put("out", "precious")
    before = contents()
    for name in names:
        assert "is also an input" in program.error(*line.split(), "-o", name, status=2)

    full = subprocess.run(
        [*command, "-o", "out"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4, 4)),
    )
    if "this build cannot read audio" in full.stderr:
        pytest.skip("the build has no audio")
    assert full.returncode == 1
    assert "out: cannot write: File too large" in full.stderr
    assert contents() == before

    reader, writer = os.pipe()
    os.close(reader)
    closed = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, restore_signals=False)
    os.close(writer)
    assert closed.returncode == -signal.SIGPIPE
    assert b"error" not in closed.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    "line",
    [
        "--version",
        "fit --help",
        "show m.json",
        "fit chain s.csv -o chain",
        "classify kinds c.csv --label kind -o classes",
    ],
)
def test_a_failed_write_to_standard_output_is_an_error(program, inputs, line):
    inputs(line)
    program.run(*LINES[6].split(), "-o", "kinds")
    with open("/dev/full", "w") as full:
        result = subprocess.run([program.path, *line.split()], stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1
    assert b"standard output: cannot write: No space left" in result.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("score m.json x.csv -o link", "--output is also an input (x.csv)"),
        ("score m.json x.csv -o twin", "--output is also an input (x.csv)"),
        ("score m.json link -o sounds/../x.csv", "--output is also an input (link)"),
        ("fit hmm x.csv --init m.json --report m.json", "--report is also an input"),
        ("fit hmm x.csv --states 2 -o new --report x.csv", "--report is also an input"),
        ("fit hmm x.csv --states 2 -o new --report ./new", "are the same file"),
        ("fit hmm x.csv --states 2 -o new --report ahead", "are the same file"),
        ("online-em m.json x.csv --state new -o new", "are the same file"),
        ("online-em m.json x.csv --state m.json", "--state is also an input"),
        ("decode m.json x.csv --stream --method filter --state new -o new", "are the same file"),
        ("fit classifier sounds -o sounds/one/a.wav", "--output is also an input (sounds)"),
    ],
)
def test_a_clash_is_refused_before_any_work_under_any_name(program, inputs, line, message):
    inputs("")
    Path("link").symlink_to("x.csv")
    Path("ahead").symlink_to("new")
    os.link("x.csv", "twin")
    Path("sounds/one").mkdir(parents=True)
    write_tone("sounds/one/a.wav")
    before = contents()
    assert message in program.error(*line.split(), status=2)
    assert contents() == before


def test_a_summary_is_not_appended_to_the_data(program, inputs):
    inputs("")
    before = contents()
    with open("s.csv", "a") as data:
        result = subprocess.run([program.path, "fit", "chain", "s.csv", "-o", "new"], stdout=data)
    assert result.returncode == 2
    assert contents() == before


def test_a_report_that_cannot_be_written_is_known_before_the_fit(program, inputs):
    inputs("")
    assert "cannot write" in program.error("fit", "chain", "s.csv", "--report", "no/r.html")


@pytest.mark.parametrize("stream", [1, 2])
def test_text_for_a_closed_stream_does_not_land_in_the_model(program, inputs, stream):
    inputs("")
    line = ["fit", "hmm", "x.csv", "--states", "2", "--max-iterations", "1", "-o"]
    assert "warning" in program.run(*line, "due").stderr
    subprocess.run([program.path, *line, "found"], preexec_fn=lambda: os.close(stream))
    assert Path("found").read_text() == Path("due").read_text()


def test_a_link_and_the_permissions_outlast_a_save(program, model, put):
    put("old", "old").chmod(0o640)
    Path("link").symlink_to("old")
    program.run("show", model(), "-o", "link")
    assert Path("link").is_symlink()
    assert Path("old").read_text().startswith("Hidden Markov model")
    assert Path("old").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_in_the_middle_of_a_write_leaves_the_old_file(program, model, put, ending):
    command = [program.path, "decode", model(), "-", "--stream", "-o", put("out", "precious")]
    before = contents()
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        # This returns only when most rows have been read, and many written.
        process.stdin.write(b"x\n" + b"0.125\n" * 60_000)
        process.stdin.flush()
        process.send_signal(ending)
        assert process.wait() == -ending
    after = contents()
    assert after[Path("out")] == b"precious"
    # Only some file systems have files without names, and nothing else can outwit SIGKILL.
    assert after == before or ending == signal.SIGKILL
