"""Showing, rebuilding and decoding what the extension returns."""

import reprlib
import textwrap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from markovkit import _core

_LINE_WIDTH = 88
_SHOWN_ENTRIES = 64
_SHOWN_ITEMS = 8


def _text(value: object) -> str:
    if isinstance(value, np.ndarray):
        return np.array2string(value, separator=", ", threshold=_SHOWN_ENTRIES, precision=6)
    if isinstance(value, list):
        items = [_text(item) for item in value[:_SHOWN_ITEMS]]
        separator = ",\n " if len("".join(items)) > _LINE_WIDTH else ", "
        return f"[{separator.join(items + ['...'] * (len(value) > _SHOWN_ITEMS))}]"
    return reprlib.repr(value) if isinstance(value, str) else repr(value)


def show(cls: type, arguments: dict[str, object]) -> str:
    """`Class(name=value, ...)`, on one line if it fits, with long arrays abridged."""
    parts = [
        f"{name}=" + _text(value).replace("\n", "\n" + " " * (len(name) + 1))
        for name, value in arguments.items()
    ]
    line = f"{cls.__name__}({', '.join(parts)})"
    if len(line) <= _LINE_WIDTH and "\n" not in line:
        return line
    body = textwrap.indent("".join(f"{part},\n" for part in parts), "    ")
    return f"{cls.__name__}(\n{body})"


def build(cls: type, arguments: dict[str, object]) -> object:
    """What unpickling calls."""
    return cls(**arguments)


def restore(function: str, *arguments: object) -> object:
    """The same for a function of the extension, which cannot be pickled itself."""
    return getattr(_core, function)(*arguments)


def look_up(symbols: list[int | str], codes: NDArray[np.float64]) -> NDArray[Any]:
    """The symbol of each code. Numbers among strings stay numbers."""
    mixed = len(set(map(type, symbols))) > 1
    return np.array(symbols, dtype=object if mixed else None)[codes.astype(np.intp)]


def look_up_columns(emission: Any, rows: NDArray[Any]) -> NDArray[Any]:
    """Rows with the symbols of an `Independent` in place of their codes; others as they are."""
    parts = emission.parts.values() if emission.family == "independent" else ()
    symbols: list[list[int | str]] = [
        part.symbols if part.family == "categorical" else [] for part in parts
    ]
    if not any(symbols):
        return rows
    if len(symbols) == 1:
        return look_up(symbols[0], rows)
    words = any(isinstance(symbol, str) for column in symbols for symbol in column)
    result = rows.astype(object if words else rows.dtype)
    for k, column in enumerate(symbols):
        if column:
            result[..., k] = look_up(column, rows[..., k])
    return result
