"""Values of any type as the numbers or symbol codes that the library reads."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from markovkit import _core
from markovkit._errors import InputError


@dataclass
class Prepared:
    """Data in a form that the extension reads directly."""

    values: Any
    """A plain array, a list of plain arrays of one type, or a list of strings."""
    symbols: list[Any] | None = None
    """If given, the values are codes into it, and -1 is missing."""
    column_symbols: list[list[Any]] | None = None
    """If given, the same for each column; a column of numbers has none, and NaN is missing."""
    boolean: bool = False
    """The values were True and False."""
    lengths: NDArray[np.int64] | None = None
    """Cuts one array into the sequences of a list."""
    many: bool = False
    """Results come back as a list."""
    columns: Iterable[str] = ()
    pandas: Any = None
    """The object, or list of them, whose index the results take."""
    doubt: str = ""
    """The error to raise unless the model knows the symbols."""


def is_masked(array: object) -> bool:
    """Whether this is a masked array. Asking NumPy would import `numpy.ma`, which is slow."""
    module = sys.modules.get("numpy.ma")
    return module is not None and isinstance(array, module.MaskedArray)


def missing_types() -> tuple[type, ...]:
    """The types of None and of NumPy's and pandas' missing values."""
    masked, pandas = sys.modules.get("numpy.ma"), sys.modules.get("pandas")
    values = [None, masked and masked.masked, pandas and pandas.NA, pandas and pandas.NaT]
    return tuple(map(type, values))


def kind_of(kind: type) -> int:
    """0 to 4 for the type of a missing, boolean, whole, real or text value; 5 for any other."""
    decimal = sys.modules.get("decimal")
    reals = (Real, decimal.Decimal) if decimal else Real
    kinds = (missing_types(), (bool, np.bool_), Integral, reals, str, object)
    return next(place for place, own in enumerate(kinds) if issubclass(kind, own))


def is_scalar_type(kind: type) -> bool:
    """Whether values of this type are single observations."""
    return kind is str or kind is float or kind_of(kind) < 5


def plain_type(dtype: np.dtype[Any]) -> type:
    """The type that the library reads and that holds numbers of `dtype`."""
    if dtype.kind == "f":
        return np.float64
    if dtype.kind == "b" or dtype == np.uint8:
        return np.uint8
    if np.can_cast(dtype, np.int32):
        return np.int32
    return np.int64 if np.can_cast(dtype, np.int64) else np.float64


def unmasked(array: Any) -> NDArray[Any]:
    """A base-class array, with NaN or None for masked entries."""
    values = np.asarray(array)
    if not is_masked(array) or not np.ma.is_masked(array):
        return values
    gap: Any = np.nan if values.dtype.kind in "iuf" else None
    return np.where(np.ma.getmaskarray(array), gap, values)


def encode_items(items: list[Any]) -> Prepared:
    """A flat list of numbers or tokens, with any of the missing values among them."""
    values, symbols, boolean = _core.encode_items(items)
    return Prepared(values, symbols, boolean=boolean)


def encode_array(array: NDArray[Any]) -> Prepared:
    """An array of any type and layout. One that is plain already is not copied."""
    kind = array.dtype.kind
    if kind in "biuf":
        plain: NDArray[Any] = np.ascontiguousarray(array, plain_type(array.dtype))
        return Prepared(plain if plain.flags.aligned else plain.copy(), boolean=kind == "b")
    if kind not in "OUST":
        raise InputError(f"observations must be numbers or strings, not {array.dtype}")
    prepared = encode_items((array.astype(str) if kind == "S" else array).ravel().tolist())
    if prepared.symbols is not None and array.ndim > 1 and array.shape[-1] != 1:
        raise InputError(
            f"symbols take one column, but this array of strings has {array.shape[-1]}; "
            "if each row is a sequence, pass list(data)"
        )
    prepared.values = prepared.values.reshape(array.shape)
    return prepared
