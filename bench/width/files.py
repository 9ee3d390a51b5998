"""Reading each format, and writing each output."""

import gzip
import json
import math
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import markovkit as mk

from .row import Floor, Job, Peer, Row

_BLOCK = 11_000
_RNG = np.random.default_rng(3)
_X = _RNG.normal(0, 2000, _BLOCK).tolist()
_SKIES = ["sun", "rain", "cloudy", "snow", "fog"]
_WORDS = [f"w{rank}" for rank in _RNG.zipf(1.3, _BLOCK)]
_LETTERS = "".join(_RNG.choice(list("ACGT"), _BLOCK + 61))
_NUMBERS = {"family": "gaussian", "means": [-2000, 0, 2000], "variances": [1e6] * 3}
_SYMBOLS = {"family": "categorical", "symbols": _SKIES, "probabilities": [[0.2] * 5] * 3}

Line = Callable[[int], str]
Maker = Callable[[int, Path], Job]


def _lines(path: Path, head: str, line: Line, count: int, tail: str = "") -> Path:
    """A block of lines over and over."""
    block = [line(k) for k in range(min(count, _BLOCK))]
    whole, rest = divmod(count, len(block))
    path.write_text(head + "".join(block) * whole + "".join(block[:rest]) + tail)
    return path


def _model(folder: Path, emission: object = _NUMBERS, **names: object) -> Path:
    moves = np.full((3, 3), 0.05) + 0.85 * np.eye(3)
    members = {"start": "stationary", "transitions": moves.tolist(), "emission": emission}
    head = {"format": "markovkit", "version": 1, "model": "hmm", "columns": ["x"]}
    (path := folder / "model.json").write_text(json.dumps(head | members | names))
    return path


def _beside_pandas(model: Path, data: Path, **options: Any) -> Job:
    options = {"engine": "pyarrow"} | options
    peer = Peer(f"pandas ({options['engine']})", lambda: pd.read_csv(data, **options))
    return Job(cpp=["read-for-model", model, data], program=["score", model, data], beside=peer)


def _table(head: str, line: Line, pandas: dict[str, Any] | None = None, **model: Any) -> Maker:
    def job(rows: int, folder: Path) -> Job:
        data = _lines(folder / "table.csv", head, line, rows)
        return _beside_pandas(_model(folder, **model), data, **(pandas or {}))

    return job


def _gzipped(rows: int, folder: Path) -> Job:
    text = _lines(folder / "table.csv", "", lambda k: f"{_X[k]:.3f}\n", min(rows, _BLOCK))
    members = gzip.compress(b"x\n") + gzip.compress(text.read_bytes()) * max(rows // _BLOCK, 1)
    (data := folder / "table.csv.gz").write_bytes(members)
    return _beside_pandas(_model(folder), data)


def _dated(form: str, step: int) -> Maker:
    def job(rows: int, folder: Path) -> Job:
        days = pd.date_range("1990-01-01", periods=rows // 1440 + 1).strftime(form)[::step]
        minutes = [f" {k // 60:02}:{k % 60:02},{_X[k]:.2f}\n" for k in range(1440)][::step]
        text = "".join(day + day.join(minutes[:rows]) for day in days)
        (data := folder / "table.csv").write_text("time,x\n" + text)
        dates = {"parse_dates": ["time"], "date_format": form + " %H:%M", "engine": "c"}
        return _beside_pandas(_model(folder), data, **({} if form == "%Y-%m-%d" else dates))

    return job


def _wide(columns: int, folder: Path) -> Job:
    names = [f"gene{k}" for k in range(columns)]
    row = ",".join(f"{_X[k % _BLOCK]:.2f}" for k in range(columns)) + "\n"
    (data := folder / "table.csv").write_text(",".join(names) + "\n" + row * 53)
    emission = {"family": "gaussian", "means": [[0] * columns] * 3, "variances": [1e6] * 3}
    return _beside_pandas(_model(folder, emission, columns=names), data, engine="c")


def _npy(kind: str) -> Maker:
    def job(rows: int, folder: Path) -> Job:
        np.save(data := folder / "array.npy", np.resize(_X, (rows, 3)).astype(kind))
        peer = Peer("NumPy", lambda: np.load(data).astype(float, copy=False))
        return Job(cpp=["read-data", data], beside=peer)

    return job


def _text(
    operation: str,
    line: Line,
    head: str = "",
    tail: str = "",
    python: Callable[[Path], object] | None = None,
) -> Maker:
    def job(lines: int, folder: Path) -> Job:
        data = _lines(folder / "text", head, line, lines, tail)
        floor = Floor("Python's split into words", lambda: data.read_text().split())
        return Job(python and partial(python, data), [operation, data], beside=floor)

    return job


def _stockholm(rows: int, folder: Path) -> Job:
    lines = "".join(f"row{k} {_LETTERS[k % _BLOCK :][:61]}\n" for k in range(rows))
    return _text("read-alignment", lambda _: lines, "# STOCKHOLM 1.0\n", "//\n")(1, folder)


def _hmmer(count: int, folder: Path) -> Job:
    mk.fit_profile([_LETTERS[:173], _LETTERS[1:174]]).model.save(one := folder / "one.hmm")
    text = one.read_text()
    return _text("read-profiles", lambda _: text, python=mk.read_profiles)(count, folder)


def _decode(method: str, form: str, name: str = "out") -> Maker:
    def job(rows: int, folder: Path) -> Job:
        data = _lines(folder / "table.csv", "site,x\n", lambda k: f"north,{_X[k]:.2f}\n", rows)
        model, out = _model(folder), folder / name
        smooth = method == "smooth"

        @cache
        def frame() -> pd.DataFrame:
            table, own = pd.read_csv(data), mk.load(model)
            assert isinstance(own, mk.HMM)
            table["state"] = own.viterbi(table[["x"]]).states
            if smooth:
                table[["p_0", "p_1", "p_2"]] = np.asarray(own.smooth(table[["x"]]))
            runs = table["state"][table["state"].diff() != 0].reset_index()
            return table if form == "csv" else runs.assign(end=runs["index"], length=1)

        if rows <= _ROWS[1]:
            frame()
        numbers = [int(smooth), ["csv", "segments", "bed"].index(form)]
        return Job(
            cpp=["write-decoding", model, data, out, *numbers],
            program=["decode", model, data, "--method", method, "--format", form, "-o", out],
            beside=Peer("pandas, only writing", lambda: frame().to_csv(out, index=False)),
        )

    return job


@cache
def _large_model(kind: str, size: int, folder: Path) -> tuple[mk.HMM | mk.MarkovChain, Path]:
    model: mk.HMM | mk.MarkovChain
    if kind == "matrix":
        rows = _RNG.dirichlet(np.ones(states := math.isqrt(size)), states)
        model = mk.HMM(rows[0], rows, mk.Poisson(np.arange(1.0, states + 1)))
    else:
        model = mk.fit_chain(_RNG.integers(0, 97, size), order=3).model
    model.save(path := folder / f"{kind}-{size}.json")
    return model, path


def _load(kind: str, size: int, folder: Path) -> Job:
    path = _large_model(kind, size, folder)[1]
    peer = Peer("json", lambda: json.loads(path.read_bytes()))
    return Job(lambda: mk.load(path), ["load-model", path], beside=peer)


def _save(kind: str, size: int, folder: Path) -> Job:
    model, path = _large_model(kind, size, folder)
    members = cache(lambda: json.loads(path.read_bytes()))
    if size <= _MODEL[1]:
        members()
    return Job(
        model.to_json, ["save-model", path], beside=Peer("json", lambda: json.dumps(members()))
    )


def _grouped(k: int) -> str:
    return f"site;{_X[k]:,.2f}\r\n".translate({ord(","): ".", ord("."): ","})


def _fasta(k: int) -> str:
    return (f">read{k}\n" if k % 7 == 0 else "") + _LETTERS[k : k + 61] + "\n"


def _conllu(k: int) -> str:
    return (
        "".join(f"{i}\t{_WORDS[k - i]}\t_\tNOUN\tNN\t_\t0\tdep\t_\t_\n" for i in range(1, 12))
        + "\n"
    )


def _unipen(k: int) -> str:
    return ".PEN_DOWN\n" * (k % 37 == 0) + f"{_X[k]:.0f} {_X[k - 1]:.0f}\n"


_ROWS, _LINES, _MODEL = (230, 110_000), (70, 11_000), (170, 37_000)
_GERMAN = {"sep": ";", "decimal": ",", "thousands": ".", "engine": "c"}

ROWS = [
    Row("read digits", *_ROWS, _table("x\n", lambda k: f"{int(_X[k]) % 10}\n")),
    Row("read 2 decimals", *_ROWS, _table("x\n", lambda k: f"{_X[k]:.2f}\n")),
    Row("read 17 digits", *_ROWS, _table("x\n", lambda k: f"{_X[k]}\n")),
    Row("read grouped digits", *_ROWS, _table("place;x\r\n", _grouped, _GERMAN)),
    Row("read quoted cells", *_ROWS, _table('"site","x"\n', lambda k: f'"north",{_X[k]:.2f}\n')),
    Row("read gaps", *_ROWS, _table("x\n", lambda k: f"{_X[k]:.2f}\n" if k % 3 else "NA\n")),
    Row(
        "read words",
        *_ROWS,
        _table("x\n", lambda k: f"{_SKIES[int(_X[k]) % 5]}\n", emission=_SYMBOLS),
    ),
    Row("read by", *_ROWS, _table("id,x\n", lambda k: f"unit{k % 4999},{_X[k]:.2f}\n", by="id")),
    Row("read ISO times", *_ROWS, _dated("%Y-%m-%d", 1)),
    Row("read dates, newest first", *_ROWS, _dated("%d %b %Y", -1)),
    Row("read gzip", *_ROWS, _gzipped),
    Row("read wide table", 31, 1700, _wide),
    Row("read .npy of doubles", *_ROWS, _npy("f8")),
    Row("read .npy of int16", *_ROWS, _npy("i2")),
    Row("read text as words", *_ROWS, _text("read-words", lambda k: _WORDS[k] + " \n"[k % 9 == 0])),
    Row(
        "read text as characters",
        *_ROWS,
        _text("read-characters", lambda k: _WORDS[k] + " \n"[k % 9 == 0]),
    ),
    Row("read FASTA", *_LINES, _text("read-data", _fasta)),
    Row("read CoNLL-U", 7, 3100, _text("read-corpus", _conllu, python=mk.read_corpus)),
    Row(
        "read BED",
        *_LINES,
        _text("read-bed", lambda k: f"chr1\t{k}00\t{k}70\tisland\n", python=mk.read_bed),
    ),
    Row("read Stockholm", *_LINES, _stockholm),
    Row("read HMMER", 1, 23, _hmmer),
    Row("read UNIPEN", 230, 33_000, _text("read-examples", _unipen)),
    Row("write states", *_ROWS, _decode("viterbi", "csv")),
    Row("write probabilities", 230, 33_000, _decode("smooth", "csv")),
    Row("write gzip", 230, 33_000, _decode("viterbi", "csv", "out.gz")),
    Row("write segments", *_ROWS, _decode("viterbi", "segments")),
    Row("write BED", *_ROWS, _decode("viterbi", "bed")),
    Row("load a matrix", *_MODEL, partial(_load, "matrix")),
    Row("save a matrix", *_MODEL, partial(_save, "matrix")),
    Row("load counts", *_MODEL, partial(_load, "counts")),
    Row("save counts", *_MODEL, partial(_save, "counts")),
]
