"""What a report needs from Python: the times of the rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from markovkit import _dna, _pandas
from markovkit._core import read_fasta
from markovkit._data import Sequences
from markovkit._errors import InputError


def words(given: Any) -> list[str]:
    """One name or number, or several, as text."""
    many = isinstance(given, Iterable) and not isinstance(given, str)
    return [str(item) for item in given] if many else [str(given)]


def bases(data: Any) -> Sequences:
    """DNA in any of its forms, in the letters that a DNA model names."""
    letters = _dna.records(read_fasta(data) if _dna.is_file(data) else data)[0]
    return Sequences(record.upper().replace("U", "T") for record in letters)


class Times:
    """A time for each row, in a pandas Index or an array."""

    def __init__(self, values: Any, name: object) -> None:
        self.values = values
        self.name = name if isinstance(name, str) else ""

    def label(self, row: int) -> str:
        """As people write it, without a midnight that says nothing."""
        value = self.values[row]
        if isinstance(value, np.datetime64):
            return str(np.datetime_as_string(value, "auto"))
        if getattr(value, "tzinfo", None) is not None:
            value = value.replace(tzinfo=None)
        return str(value).removesuffix(" 00:00:00")

    def days(self, rows: list[int]) -> list[float]:
        """Since 1970, on the local clock; none unless they are dates."""
        some = self.values[rows]
        if hasattr(some, "to_timestamp"):
            some = some.to_timestamp()
        if getattr(some, "tz", None) is not None:
            some = some.tz_localize(None)
        some = np.asarray(some)
        if some.dtype == object and all(hasattr(item, "toordinal") for item in some):
            some = np.array([self.label(row) for row in rows], "datetime64")
        if some.dtype.kind != "M":
            return []
        return list((some.astype("M8[us]") - np.datetime64("1970-01-01")) / np.timedelta64(1, "D"))


def _is(value: object, name: str) -> bool:
    return isinstance(value, _pandas.classes(name))


def _index(data: Any, mirrored: Any) -> Any:
    """The index of a pandas result or, if that only counts, a column of dates in the data."""
    parts = mirrored if isinstance(mirrored, list) else [mirrored]
    if not all(map(_pandas.is_table, parts)):
        return None
    index = (
        parts[0].index.append([part.index for part in parts[1:]]) if parts[1:] else parts[0].index
    )
    if index.nlevels > 1:
        return index.get_level_values(-1)
    if index.dtype.kind in "iu" and index.name is None and _is(data, "DataFrame"):
        dated = data.select_dtypes(["datetime", "datetimetz"])
        if dated.shape[1] > 0 and data.index.is_unique:
            return dated.loc[index].set_index(dated.columns[0]).index
    counts = _is(index, "RangeIndex") and (index.start, index.step) == (
        0,
        1,
    )
    return None if counts and index.name is None else index


def times_of(given: Any, data: Any, mirrored: Any, rows: int) -> Times | None:
    """The times that were given, or those of pandas data."""
    if given is None:
        index = _index(data, mirrored)
        return None if index is None else Times(index, index.name)
    if _is(given, "Series"):
        given = given.to_frame().set_index(given.name or 0).index
    values = given if _is(given, "Index") else np.asarray(given)
    if values.shape == (rows + 1,) and hasattr(data, "__len__") and len(data) == rows + 1:
        values = values[1:]  # A model of differences has no row for the first time.
    if values.shape != (rows,):
        raise InputError(
            f"times must hold one for each of {rows} rows, but its shape is {values.shape}"
        )
    return Times(values, getattr(given, "name", None))


def find_row(times: Times | None, time: Any) -> Any:
    """The first row of this time or, failing that, the row of this number."""
    whole = hasattr(time, "__index__")
    if times is not None and (not whole or times.values.dtype.kind in "iuf"):
        dates = isinstance(times.values, np.ndarray) and times.values.dtype.kind == "M"
        try:
            rows = np.flatnonzero(times.values == (np.datetime64(time) if dates else time))
        except (TypeError, ValueError):
            rows = np.array([], int)
        if rows.size > 0:
            return rows[0]
        if not whole:
            raise InputError(
                f'no row has the time "{time}"; they are written like "{times.label(0)}"'
            )
    return time
