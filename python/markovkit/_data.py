"""Works out which form data are in: one sequence or many, and what the results should mirror."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from markovkit import _pandas
from markovkit._encode import (
    Prepared,
    encode_array,
    encode_items,
    is_scalar_type,
    plain_type,
    unmasked,
)
from markovkit._errors import InputError
from markovkit._mixed import prepare_mixed

Data: TypeAlias = ArrayLike | Iterable[Any]

# Distinct strings of this mean length or more look like sequences as much as like tokens.
_LONG_STRING = 6

_NESTED_LISTS = (
    "nested lists can mean two things: pass np.array(data) if they are the rows of one sequence, "
    "or markovkit.Sequences(data) if each is a sequence"
)
_LONG_STRINGS = (
    "these strings are long and all different: pass markovkit.Sequences(data) if each is a "
    "sequence of characters, or np.array(data) if they are the tokens of one sequence"
)


class Sequences:
    """Many sequences: the way to pass several strings or plain lists.

    Each item is one sequence in any form. Results come back as a list.
    """

    def __init__(self, sequences: Iterable[Data]) -> None:
        if isinstance(sequences, str) or _pandas.is_table(sequences):
            raise InputError("Sequences takes a list of sequences; for one, pass Sequences([data])")
        self._items = _as_list(sequences)

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Data]:
        return iter(self._items)

    def __getitem__(self, index: int) -> Data:
        item: Data = self._items[index]
        return item

    def __repr__(self) -> str:
        return f"<Sequences: {len(self)}>"


def _as_list(data: Any) -> list[Any]:
    if isinstance(data, bytes | bytearray):
        raise InputError(
            "bytes can mean two things: pass data.decode() for characters, "
            "or np.frombuffer(data, np.uint8) for numbers"
        )
    if isinstance(data, os.PathLike):
        raise InputError(
            "this call takes the data themselves: read the file first, as with pandas.read_csv"
        )
    if isinstance(data, Mapping | Set) or not isinstance(data, Iterable):
        raise InputError(
            f"a sequence must be an array, a list, a string or a pandas object, "
            f"not {type(data).__name__}"
        )
    return list(data)


def _require_rank(array: NDArray[Any], most: int, what: str) -> NDArray[Any]:
    if not 1 <= array.ndim <= most:
        raise InputError(f"{what} must have 1 to {most} dimensions, but its shape is {array.shape}")
    return array


def _table(table: Any, columns: list[str], by: str) -> Prepared:
    chosen = _pandas.select(table, columns, by)
    prepared = _pandas.encode(chosen)
    # A lone Series needs no matching, so its name does not have to be the model's.
    prepared.columns = [] if columns and table.ndim == 1 else _pandas.column_names(chosen)
    prepared.pandas = table
    return prepared


def _piece(item: Any, columns: list[str], by: str) -> NDArray[Any]:
    """One sequence among many, as an array of any type."""
    if _pandas.is_table(item):
        return _pandas.to_numpy(_pandas.select(item, columns, by))
    if hasattr(item, "__array__"):
        return _require_rank(unmasked(item), 2, "it")
    return _require_rank(np.array(_as_list(item), dtype=object), 2, "it")


def _pieces(items: list[Any], columns: list[str], by: str) -> list[NDArray[Any]]:
    pieces = []
    try:
        for item in items:
            plain = type(item) is np.ndarray and 1 <= item.ndim <= 2
            pieces.append(item if plain else _piece(item, columns, by))
    except InputError as error:
        raise InputError(f"sequence {len(pieces)}: {error}") from None
    return pieces


def _lengths(items: Sequence[Any]) -> NDArray[np.int64]:
    return np.fromiter(map(len, items), np.int64, len(items))


def _join(pieces: list[NDArray[Any]]) -> Prepared:
    """The pieces themselves if the library can read them, and otherwise one converted array."""
    dtypes = {piece.dtype for piece in pieces}
    numeric = all(dtype.kind in "biuf" for dtype in dtypes)
    common = np.result_type(*dtypes) if numeric or len(dtypes) == 1 else np.dtype(object)
    readable = numeric and dtypes == {np.dtype(plain_type(common))}
    if readable and all(piece.flags.c_contiguous and piece.flags.aligned for piece in pieces):
        return Prepared(pieces)
    try:
        joined = np.concatenate(pieces, dtype=common)
    except ValueError:
        if (widths := {math.prod(piece.shape[1:]) for piece in pieces}) != {1}:
            raise InputError(
                f"the sequences differ in their number of columns: {sorted(widths)}"
            ) from None
        joined = np.concatenate([piece.ravel() for piece in pieces], dtype=common)
    prepared = encode_array(joined)
    prepared.lengths = _lengths(pieces)
    return prepared


def _many(items: list[Any], columns: list[str], by: str) -> Prepared:
    types = set(map(type, items))
    if all(issubclass(kind, str) for kind in types):
        return Prepared(items, many=True)
    if types <= {list, tuple}:
        flat = list(chain.from_iterable(items))
        if flat and is_scalar_type(type(flat[0])):
            prepared = encode_items(flat)
            prepared.lengths, prepared.many = _lengths(items), True
            return prepared
    has_tables = any(issubclass(kind, _pandas.classes("Series", "DataFrame")) for kind in types)
    # Without a model's names, the first frame sets the order of the columns.
    names = columns or _shared_names(items) if has_tables else []
    prepared = _join(_pieces(items, names, by))
    prepared.many = True
    if has_tables:
        prepared.pandas, prepared.columns = items, [] if columns else names
    return prepared


def _shared_names(items: list[Any]) -> list[str]:
    tables = list(filter(_pandas.is_table, items))
    names = _pandas.column_names(tables[0])
    for table in tables if names else ():
        others = _pandas.column_names(table)
        if others != names and set(others) != set(names):
            if table.ndim == 1 or not names or not others:
                return []
            raise InputError(f"the frames differ in their columns: {names} and {others}")
    return names


def _listed(items: list[Any], columns: list[str], by: str) -> Prepared:
    first = type(items[0])
    if issubclass(first, list | tuple):
        raise InputError(_NESTED_LISTS)
    if not is_scalar_type(first) and np.ndim(items[0]) > 0:
        return _many(items, columns, by)
    prepared = encode_items(items)
    symbols = prepared.symbols or []
    if len(symbols) == len(items) and sum(len(str(s)) for s in symbols) >= _LONG_STRING * len(
        items
    ):
        prepared.doubt = _LONG_STRINGS
    return prepared


def _mixed(data: Any, columns: list[str], by: str, symbolic: list[int]) -> Prepared:
    one = _pandas.is_table(data) or (hasattr(data, "__array__") and np.ndim(data) < 3)
    pieces = [data] if one else _as_list(data)
    if not pieces:
        raise InputError("the data are empty")
    if not (one or isinstance(data, Sequences) or hasattr(pieces[0], "__array__")):
        raise InputError(_NESTED_LISTS.replace("np.array(data)", "np.array(data, dtype=object)"))
    prepared = prepare_mixed(pieces, columns, by, symbolic)
    prepared.many = not one
    if one:
        prepared.lengths = None
    if any(map(_pandas.is_table, pieces)):
        prepared.pandas = data if one else pieces
    return prepared


def prepare(data: Any, columns: list[str], by: str, symbolic: list[int]) -> Prepared:
    """Reads any form of data, given the columns that a model remembers and which hold symbols."""
    if symbolic and len(columns) > 1:
        return _mixed(data, columns, by, symbolic)
    if _pandas.is_table(data):
        return _table(data, columns, by)
    if declared := _pandas.categories(data):
        return declared
    if hasattr(data, "__array__"):
        array = _require_rank(unmasked(data), 3, "an array of observations")
        if array.dtype != object or array.ndim > 1 or not array.size or np.ndim(array[0]) == 0:
            return encode_array(array)
    items = _as_list(data)
    if not items:
        raise InputError("the data are empty")
    if isinstance(data, Sequences):
        return _many(items, columns, by)
    return _listed(items, columns, by)
