"""The forms in which DNA and its intervals come."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from markovkit._errors import InputError

DNA: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | Iterable[Any]
Intervals: TypeAlias = str | os.PathLike[str] | Iterable[Any]

# No string of bases ends like this, as neither F nor Z is among IUPAC's codes.
_FASTA_NAME = re.compile(r"\.(f[a-z]+|b?gz)$", re.IGNORECASE)


class BedInterval(NamedTuple):
    """Part of a record of DNA.

    Attributes:
        record: The record's name.
        start, end: Counted from 0, with `end` excluded.
        name: What kind of feature it is; perhaps empty.

    """

    record: str
    start: int
    end: int
    name: str = ""


def is_file(data: object) -> bool:
    """Whether these data are the path of FASTA, and not letters."""
    if isinstance(data, str):
        return _FASTA_NAME.search(data[-8:]) is not None
    return isinstance(data, os.PathLike)


def _letters(record: Any) -> str:
    if isinstance(record, bytes | bytearray):
        return record.decode("latin-1")
    if isinstance(record, str):
        return record
    # Biopython's Seq and SeqRecord give their letters as bytes.
    if hasattr(record, "__bytes__"):
        return _letters(bytes(record))
    raise InputError(f"a record of DNA is a string of letters, not {type(record).__name__}")


def records(data: Any) -> tuple[list[str], list[str], bool]:
    """The records' letters, their names if they have any, and whether there is just the one."""
    if isinstance(data, Mapping):
        return [_letters(record) for record in data.values()], [str(name) for name in data], False
    if isinstance(data, str | bytes | bytearray) or hasattr(data, "__bytes__"):
        return [_letters(data)], [], True
    if not isinstance(data, Iterable):
        raise InputError(f"DNA is a string, a list or dict of them, or a path, not {data!r}")
    return [_letters(record) for record in data], [], False


def interval_rows(intervals: Any) -> list[tuple[str, Any, Any, str]]:
    """Rows of (record, start, end, name), of which the first and the last may be left out."""
    if hasattr(intervals, "itertuples"):
        intervals = intervals.itertuples(index=False)
    rows = []
    for number, given in enumerate(intervals):
        row = () if isinstance(given, str) or not isinstance(given, Iterable) else tuple(given)
        if len(row) == 2 or (len(row) == 3 and isinstance(row[2], str)):
            row = ("", *row)
        if len(row) < 3:
            raise InputError(f"interval {number} is not (record, start, end, name): {given!r}")
        rows.append((str(row[0]), row[1], row[2], str(row[3]) if len(row) > 3 else ""))
    return rows


def joined(states: Any) -> Any:
    """The states of all the records, end to end."""
    parts = list(states.values()) if isinstance(states, Mapping) else states
    nested = isinstance(parts, list | tuple) and len(parts) > 0 and np.ndim(parts[0]) > 0
    return np.concatenate(parts) if nested else parts
