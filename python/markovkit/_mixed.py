"""Rows in which some columns hold symbols and the others numbers."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from markovkit import _pandas
from markovkit._encode import Prepared, encode_array, unmasked
from markovkit._errors import InputError


def _columns(piece: Any, names: list[str], by: str) -> list[Any]:
    """One sequence as a Series or an array per column."""
    if _pandas.is_table(piece):
        table = _pandas.select(piece, names, by)
        columns = [table] if table.ndim == 1 else [column for _, column in table.items()]
    else:
        rows = unmasked(piece) if hasattr(piece, "__array__") else np.array(piece, dtype=object)
        columns = list(rows.T) if rows.ndim == 2 else [rows]
    if len(columns) != len(names):
        raise InputError(f"the data have {len(columns)} columns, but the emission has {len(names)}")
    return columns


def _encode(parts: list[Any], name: str, symbolic: bool) -> tuple[NDArray[np.float64], list[Any]]:
    """One column of all the sequences as numbers, or as codes with their symbols."""
    if all(map(_pandas.is_table, parts)):
        series = sys.modules["pandas"].concat(parts) if len(parts) > 1 else parts[0]
        column = _pandas.encode(series, symbolic)
    else:
        column = encode_array(np.concatenate([np.asarray(part, dtype=object) for part in parts]))
    values = column.values.astype(np.float64)
    if column.symbols is None:
        return values, []
    if not symbolic:
        stray = next((symbol for symbol in column.symbols if not _spells_number(symbol)), None)
        what = "text" if stray is None else f"{stray!r}, which is not a number"
        raise InputError(f'column "{name}" holds {what}, and its family needs numbers')
    return np.where(values < 0, np.nan, values), column.symbols


def _spells_number(symbol: Any) -> bool:
    try:
        float(symbol)
    except ValueError:
        return False
    return True


def prepare_mixed(pieces: list[Any], names: list[str], by: str, symbolic: list[int]) -> Prepared:
    """Sequences of the named columns, of which those at the places `symbolic` hold symbols."""
    split = [_columns(piece, names, by) for piece in pieces]
    encoded = [
        _encode([columns[k] for columns in split], name, k in symbolic)
        for k, name in enumerate(names)
    ]
    return Prepared(
        np.column_stack([values for values, _ in encoded]),
        column_symbols=[symbols for _, symbols in encoded],
        lengths=np.array([len(columns[0]) for columns in split]),
        columns=names,
    )
