"""Covariates and regressors: finding them by name, and seasonal terms."""

import sys
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from markovkit import _core, _pandas
from markovkit._encode import unmasked
from markovkit._errors import InputError

Given: TypeAlias = ArrayLike | str | Iterable[Any]
Floats = NDArray[np.float64]

_KINDS = ("covariates", "regressors")


class Table(NamedTuple):
    """The rows of all sequences, T x K. `lengths` is empty unless they came in pieces."""

    values: Floats
    names: list[str]
    lengths: list[int]


def _is_frame(value: object) -> bool:
    return isinstance(value, _pandas.classes("DataFrame"))


def _pieces(value: Any) -> list[Any]:
    """The sequences of a list of arrays or tables; anything else is one piece."""
    listed = isinstance(value, list | tuple) and value
    if listed and all(hasattr(item, "__array__") and np.ndim(item) > 0 for item in value):
        return list(value)
    return [value]


def _days(times: Any) -> Floats:
    """Numbers as they are, and dates as the days since 1970 on their own clock."""
    if getattr(getattr(times, "dtype", None), "tz", None) is not None:
        times = getattr(times, "dt", times).tz_localize(None)
    values = unmasked(times)
    if values.ndim != 1:
        raise InputError(f"times must have one dimension, but their shape is {values.shape}")
    if values.dtype.kind in "biuf":
        return values.astype(np.float64)
    try:
        since = values.astype("datetime64[us]") - np.datetime64(0, "us")
    except (TypeError, ValueError) as error:
        raise InputError(f"times must be numbers or dates: {error}") from None
    return np.asarray(since / np.timedelta64(1, "D"))


def _numbers(values: Any, what: str) -> Floats:
    advice = f"{what} must be numbers; write a category as columns of 0 and 1"
    try:
        array = _pandas.to_numpy(values) if _pandas.is_table(values) else unmasked(values)
        if array.dtype.kind in "biufO":
            return array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{advice} ({str(error).partition(';')[0]})") from None
    raise InputError(f"{advice} (these are {array.dtype})")


def _source(frame: Any, name: str) -> str:
    """The column from which a name is read, which for a seasonal term is that of its times."""
    return name if name in frame.columns else _core.seasonal_column(name) or name


def _column(frame: Any, name: str, kind: str) -> Floats:
    source = _source(frame, name)
    values = frame[source] if source in frame.columns else frame.index.to_series()
    if source == name:
        return _numbers(values, f'{kind} such as "{name}"')
    return _core.seasonal_values(name, _days(values))


def _named_columns(frame: Any, names: list[str], kind: str) -> Floats:
    labels, sources = frame.columns.tolist(), [_source(frame, name) for name in names]
    in_index = None if frame.index.name in labels else frame.index.name
    _pandas.require_columns(labels, (name for name in sources if name != in_index), f"{kind}: ")
    return np.column_stack([_column(frame, name, kind) for name in names])


def _join(pieces: list[Floats], names: list[str], kind: str) -> Table:
    if len(pieces) == 1 and pieces[0].ndim == 3:
        pieces = list(pieces[0])
    if not pieces or any(piece.ndim not in (1, 2) or piece.size == 0 for piece in pieces):
        raise InputError(f"{kind} must hold one number or a row of numbers for each step")
    pieces = [piece.reshape(len(piece), -1) for piece in pieces]
    if len({piece.shape[1] for piece in pieces}) > 1:
        raise InputError(f"the sequences differ in their number of {kind}")
    if len(pieces) == 1:
        return Table(np.require(np.asarray(pieces[0]), requirements=["C", "A"]), names, [])
    return Table(np.ascontiguousarray(np.concatenate(pieces)), names, [len(p) for p in pieces])


def _by_name(frames: list[Any], names: list[str], kind: str) -> Table:
    return _join([_named_columns(frame, names, kind) for frame in frames], names, kind)


def convert(given: Any, remembered: list[str], kind: str) -> Table:
    """Values in any form. Frames are matched to the names that a model remembers."""
    pieces = _pieces(given)
    if all(map(_is_frame, pieces)) and (own := _pandas.column_names(pieces[0])):
        return _by_name(pieces, remembered or own, kind)
    names = _pandas.column_names(pieces[0]) if _pandas.is_table(pieces[0]) else []
    return _join([_numbers(piece, kind) for piece in pieces], names, kind)


def _names_in(given: Any) -> list[str]:
    if isinstance(given, str):
        return [given]
    listed = isinstance(given, list | tuple) and all(isinstance(item, str) for item in given)
    return list(given) if listed else []


def _check_indexes(data: list[Any], given: list[Any], kind: str) -> None:
    for ours, theirs in zip(data, given, strict=False):
        if not (_pandas.is_table(ours) and _pandas.is_table(theirs)) or len(ours) != len(theirs):
            continue
        if not ours.index.equals(theirs.index):
            raise InputError(
                f"the {kind} and the data have different indexes; align them, or pass "
                f"{kind}.to_numpy() to match rows by position"
            )


def separate(
    data: Any, given: tuple[Any, Any], remembered: tuple[list[str], list[str]], keep: list[str]
) -> tuple[Any, Table | None, Table | None]:
    """The observations, covariates and regressors. Columns not in `keep` leave frames if used."""
    frames = _pieces(data)
    framed = all(map(_is_frame, frames))
    tables: list[Table | None] = []
    used: set[str] = set()
    for value, known, kind in zip(given, remembered, _KINDS, strict=True):
        names = known if value is None and framed else _names_in(value)
        if names and not framed:
            raise InputError(f"{kind} can be given by name only if the data are DataFrames")
        if names:
            # The model's own order holds, however its names are listed.
            tables.append(_by_name(frames, known if set(known) == set(names) else names, kind))
            used.update(_source(frames[0], name) for name in names)
        elif value is None:
            tables.append(None)
        else:
            _check_indexes(frames, _pieces(value), kind)
            tables.append(convert(value, known, kind))
    if used:
        for frame in frames:
            _pandas.refuse_backwards(frame, used)
        rest = [frame.drop(columns=list(used - set(keep)), errors="ignore") for frame in frames]
        data = rest[0] if _is_frame(data) else rest
    return data, tables[0], tables[1]


def seasonal_terms(times: ArrayLike, period: float, harmonics: int = 1) -> Any:
    """A smooth cycle, for `covariates=` or `regressors=`: a sine and a cosine per harmonic.

    Dates count in days, so a year has the period 365.25. A Series or an Index gives a DataFrame.
    If it has a name, the columns are named like "sin1(date/365.25)", and a model that remembers
    those names works the terms out again from any frame that has that column.
    """
    indexed = isinstance(times, _pandas.classes("Series", "Index"))
    name = getattr(times, "name", None) if indexed else None
    values, names = _core.seasonal_terms(
        _days(times), period, harmonics, name if isinstance(name, str) else None
    )
    if not indexed:
        return values
    index = getattr(times, "index", times)
    return sys.modules["pandas"].DataFrame(values, index=index, columns=names)
