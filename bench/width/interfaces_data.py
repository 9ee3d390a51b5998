"""Data in each form that Python takes, and results in that form.

The floor is the same call on plain arrays, after the quickest conversion by NumPy or pandas.
"""

from collections.abc import Callable
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import markovkit as mk

from .row import Floor, Job, Row

Change = Callable[[Any], Any]

WORDS = [f"word{k}" for k in range(37)]
WIDE = 301


def _model(emission: mk.Emission) -> mk.HMM:
    return mk.HMM([0.2, 0.3, 0.5], np.full((3, 3), 0.05) + 0.85 * np.eye(3), emission)


@cache
def _normal(columns: int) -> mk.HMM:
    means = np.arange(3.0)[:, None] + np.zeros(columns)
    model = _model(mk.Gaussian(means, np.ones(3)))
    return model.with_names(columns=[f"c{k}" for k in range(columns)])


def _categorical(symbols: Any) -> mk.HMM:
    shares = np.random.default_rng(1).dirichlet(np.ones(len(symbols)), 3)
    return _model(mk.Categorical(shares, symbols))


@cache
def _values(rows: int, columns: int = 1) -> Any:
    values = np.random.default_rng(2).normal(1, 2, (rows, columns))
    return values[:, 0] if columns == 1 else values


def _codes(rows: int, symbols: int) -> Any:
    return np.random.default_rng(3).integers(symbols, size=rows, dtype=np.int32)


def _lengths(count: int) -> Any:
    return 2 + np.arange(count) % 9


def _cut(rows: Any, lengths: Any) -> list[Any]:
    ends = np.cumsum(lengths).tolist()
    return [rows[begin:end] for begin, end in zip([0, *ends], ends, strict=False)]


def _dated(values: Any) -> Any:
    return pd.Series(values, pd.date_range("2001-02-03", periods=len(values), freq="min"))


def _frame(values: Any) -> Any:
    return pd.DataFrame({f"c{k}": column for k, column in enumerate(values.T)})


def _same(data: Any) -> Any:
    return data


def _floats(data: Any) -> Any:
    return np.ascontiguousarray(data, np.float64)


def _filled(table: Any) -> Any:
    return np.ascontiguousarray(table.to_numpy(np.float64, na_value=np.nan))


def _numbers(name: str, form: Change, plain: Change, columns: int = 1) -> Row:
    def job(rows: int, _: Path) -> Job:
        score, data = _normal(columns).log_likelihood, form(_values(rows, columns))
        return Job(lambda: score(data), beside=Floor("plain array", lambda: score(plain(data))))

    return Row(f"score {name}", 23, 90_000 // columns, job)


def _symbols(name: str, form: Change, plain: Change) -> Row:
    def job(rows: int, _: Path) -> Job:
        named, numbered = _categorical(WORDS), _categorical(range(len(WORDS)))
        data = form([WORDS[code] for code in _codes(rows, len(WORDS))])
        floor = Floor("pandas.factorize", lambda: numbered.log_likelihood(plain(data)))
        return Job(lambda: named.log_likelihood(data), beside=floor)

    return Row(f"score {name}", 23, 60_000, job)


def _factorized(data: Any) -> Any:
    return pd.factorize(data)[0]


def _text(rows: int, _: Path) -> Job:
    named, numbered = _categorical("ABCDE"), _categorical(range(65, 70))
    text = bytes((65 + _codes(rows, 5)).astype(np.uint8)).decode()
    floor = Floor("bytes", lambda: numbered.log_likelihood(np.frombuffer(text.encode(), np.uint8)))
    return Job(lambda: named.log_likelihood(text), beside=floor)


def _results(name: str, form: Change, columns: int = 1) -> Row:
    def job(rows: int, _: Path) -> Job:
        smooth, data = _normal(columns).smooth, form(_values(rows, columns))
        floor = Floor("pandas", lambda: pd.DataFrame(smooth(_floats(data)), data.index, copy=False))
        return Job(lambda: smooth(data), beside=floor)

    return Row(f"smooth {name}", 23, 90_000 // columns, job)


def _many(name: str, form: Change, plain: Change, large: int, columns: int = 1) -> Row:
    """Short sequences, of which `form` gets the list of arrays."""

    def job(count: int, _: Path) -> Job:
        score, lengths = _normal(columns).log_likelihood, _lengths(count)
        data = form(_cut(_values(int(lengths.sum()), columns), lengths))
        floor = Floor("lengths=", lambda: score(plain(data), lengths=lengths))
        return Job(lambda: score(data), beside=floor)

    return Row(f"score {name}", 7, large, job)


def _each(form: Change) -> Change:
    return lambda pieces: list(map(form, pieces))


def _joined(tables: Any) -> Any:
    return np.concatenate([table.to_numpy() for table in tables])


def _strings(count: int, _: Path) -> Job:
    model, lengths = _categorical("ABCDE"), _lengths(count)
    texts = _cut(bytes((65 + _codes(int(lengths.sum()), 5)).astype(np.uint8)).decode(), lengths)
    floor = Floor("lengths=", lambda: model.log_likelihood("".join(texts), lengths=lengths))
    return Job(lambda: model.log_likelihood(mk.Sequences(texts)), beside=floor)


def _stack(count: int, _: Path) -> Job:
    model, rows, lengths = _normal(3), _values(7 * count, 3), np.full(count, 7)
    floor = Floor("lengths=", lambda: model.smooth(rows, lengths=lengths))
    return Job(lambda: model.smooth(rows.reshape(count, 7, 3)), beside=floor)


def _listed_lengths(count: int, _: Path) -> Job:
    model, lengths = _normal(1), _lengths(count)
    rows, listed = _values(int(lengths.sum())), lengths.tolist()
    floor = Floor("one sequence", lambda: model.log_likelihood(rows))
    return Job(lambda: model.log_likelihood(rows, lengths=listed), beside=floor)


def _paths(name: str, form: Change, large: int) -> Row:
    def job(count: int, _: Path) -> Job:
        model, lengths = _normal(1), _lengths(count)
        rows = _values(int(lengths.sum()))
        data = list(map(form, _cut(rows, lengths)))

        def by_hand() -> object:
            return list(map(form, _cut(model.viterbi(rows, lengths=lengths).states, lengths)))

        return Job(lambda: model.viterbi(data), beside=Floor("lengths=, cut", by_hand))

    return Row(f"Viterbi, {name}", 7, large, job)


def _segments(rows: int, _: Path) -> Job:
    states = np.repeat(_codes(rows // 5, 3), 5)
    floor = Floor("numpy.diff", lambda: np.flatnonzero(np.diff(states)))
    return Job(lambda: mk.segments(states), beside=floor)


ROWS = [
    _numbers("a list of floats", np.ndarray.tolist, np.array),
    _numbers("a list with None", lambda x: np.ma.masked_greater(x, 4).tolist(), _floats),
    _numbers("float32", lambda x: x.astype(np.float32), _floats, 3),
    _numbers("a strided array", np.asfortranarray, _floats, 3),
    _numbers("a masked array", lambda x: np.ma.masked_greater(x, 4), lambda x: x.filled(np.nan)),
    _numbers("a dated Series", _dated, pd.Series.to_numpy),
    _numbers("a nullable Series", lambda x: pd.Series(x, dtype="Float64").mask(x > 4), _filled),
    _numbers("a Series of objects", lambda x: pd.Series(x, dtype=object), _floats),
    _numbers("a frame", _frame, _floats, 3),
    _numbers("a nullable frame", lambda x: _frame(x).astype("Float64"), _filled, 3),
    _numbers("a frame with objects", lambda x: _frame(x).astype({"c1": object}), _floats, 3),
    _numbers("a wide frame, reordered", lambda x: _frame(x).iloc[:, ::-1], _floats, WIDE),
    _symbols("a list of tokens", _same, lambda words: _factorized(np.array(words, object))),
    _symbols("a NumPy string array", np.array, _factorized),
    _symbols("a Series of strings", lambda words: pd.Series(words, dtype=object), _factorized),
    _symbols("Arrow strings", lambda words: pd.Series(words, dtype="string[pyarrow]"), _factorized),
    _symbols("categories", lambda words: pd.Series(words, dtype="category"), _factorized),
    Row("score a string", 23, 200_000, _text),
    _results("a dated Series", _dated),
    _results("a frame", _frame, 3),
    Row("score with lengths= as a list", 7, 10_000, _listed_lengths),
    Row("smooth a 3-D array", 7, 10_000, _stack),
    _many("short arrays", _same, np.concatenate, 10_000),
    _many("short float32 arrays", _each(np.float32), np.concatenate, 10_000),
    _many(
        "short lists",
        lambda pieces: mk.Sequences(piece.tolist() for piece in pieces),
        lambda lists: np.fromiter(chain.from_iterable(lists), np.float64),
        10_000,
    ),
    Row("score short strings", 7, 10_000, _strings),
    _many("short Series", _each(pd.Series), _joined, 10_000),
    _many("short frames", _each(_frame), _joined, 500, 3),
    _paths("short arrays", _same, 10_000),
    _paths("short Series", pd.Series, 1_000),
    Row("segments of a path", 25, 100_000, _segments),
]
