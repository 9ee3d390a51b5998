"""pandas objects in and out. pandas is imported only if the caller has imported it."""

import sys
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from markovkit import _core
from markovkit._encode import Prepared, encode_array, encode_items, is_scalar_type
from markovkit._errors import InputError

# The rows that tell which way a table's times run.
_TELLING_ROWS = 64
# From here on, a look at a frame's first row costs less than converting the frame in vain.
_LONG_FRAME = 100


def classes(*names: str) -> tuple[type, ...]:
    """The classes of these names in pandas; none if nobody can have passed one."""
    pandas = sys.modules.get("pandas")
    return tuple(getattr(pandas, name) for name in names) if pandas else ()


def is_table(value: object) -> bool:
    """Whether this is a Series or a DataFrame."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, (pandas.Series, pandas.DataFrame))


def column_names(table: Any) -> list[str]:
    """The names of the columns; none unless each is a string."""
    labels = [table.name] if table.ndim == 1 else table.columns.tolist()
    return labels if all(isinstance(label, str) for label in labels) else []


def _runs_backwards(index: Any) -> bool | None:
    """None if the index only counts the rows."""
    pandas = sys.modules["pandas"]
    if isinstance(index, (pandas.DatetimeIndex, pandas.PeriodIndex)):
        return _core.times_run_backwards(index.asi8[:_TELLING_ROWS])
    if isinstance(index, pandas.MultiIndex):
        return _runs_backwards(index[:_TELLING_ROWS].get_level_values(-1))
    if index.name is None and (type(index) is pandas.RangeIndex or index.dtype.kind in "iuf"):
        return None
    cells = list(map(str, index[:_TELLING_ROWS].tolist()))
    return _core.cells_run_backwards(str(index.name), cells)


def refuse_backwards(table: Any, spare: Iterable[Any] = ()) -> None:
    """Raises InputError if the index, or else a column of dates among `spare`, runs newest first.

    The program reverses such a file. Here, labels, covariates and results that are matched with
    the rows by position would then be out of step without a sign of it.
    """
    backwards = _runs_backwards(table.index)
    if backwards:
        raise InputError(
            "the index runs newest first, so the rows would be modelled backwards in time; call "
            "sort_index(), or reset_index(drop=True) to model them as they stand"
        )
    spare = set(spare) if backwards is None else set()
    for place, (name, dtype) in enumerate(table.dtypes.items() if spare else ()):
        if name in spare and (dtype.kind == "M" or _core.named_as_label(str(name))):
            if _runs_backwards(sys.modules["pandas"].Index(table.iloc[:_TELLING_ROWS, place])):
                raise InputError(
                    f'the column "{name}" runs newest first, so the rows would be modelled '
                    f'backwards in time; call sort_values("{name}"), or drop that column to model '
                    "them as they stand"
                )
            if dtype.kind == "M":
                return


def require_columns(labels: list[Any], names: Iterable[str], where: str = "") -> None:
    """Raises InputError, which starts with `where`, unless each name is one of the labels once."""
    counts = Counter(labels)
    for name in names:
        if counts[name] != 1:
            problem = "several columns" if counts[name] else "no column"
            hint = "" if counts[name] else _core.did_you_mean(str(name), list(map(str, labels)))
            raise InputError(
                f'{where}the frame has {problem} named "{name}"; it has {labels}{hint}'
            )


def select(table: Any, columns: list[str], by: str) -> Any:
    """The columns that a model remembers, in its order. One column comes back as a Series."""
    if table.ndim == 1:
        refuse_backwards(table)
        return table
    labels = table.columns.tolist()
    if by and by in labels and table[by].nunique() > 1:
        raise InputError(
            f'the model splits sequences by the column "{by}", and this frame holds several; '
            f'pass [part for _, part in frame.groupby("{by}", sort=False)]'
        )
    if not columns or labels == columns or not any(isinstance(label, str) for label in labels):
        refuse_backwards(table)
        return table[labels[0]] if len(labels) == 1 else table
    require_columns(labels, columns)
    refuse_backwards(table, set(labels).difference(columns))
    if len(columns) == 1:
        return table[columns[0]]
    places = {label: place for place, label in enumerate(labels)}
    return table.take([places[name] for name in columns], axis=1)


def _column_values(series: Any) -> NDArray[Any]:
    values = series.values
    kind = values.dtype.kind
    if kind in "mMc":
        raise InputError(f'column "{series.name}" holds {series.dtype}, not numbers or symbols')
    if type(values) is np.ndarray:
        return values
    if kind in "iuf":
        return np.asarray(values.to_numpy(dtype=np.float64, na_value=np.nan))
    return np.asarray(series.to_numpy(dtype=object))


def _column_numbers(series: Any) -> NDArray[Any]:
    values = _column_values(series)
    if values.dtype != object:
        return values
    try:
        column = encode_items(values.tolist())
        if column.symbols is None:
            return np.asarray(column.values)
    except InputError:
        pass  # The message below names the column.
    present = values[~series.isna().to_numpy()]
    stray = next(
        item for item in present if isinstance(item, str) or not is_scalar_type(type(item))
    )
    raise InputError(
        f'column "{series.name}" holds {stray!r}, which is not a number; '
        "select the columns of observations, as in frame[[...]], or give each a family, "
        "as in emission={...}"
    )


def to_numpy(table: Any) -> NDArray[Any]:
    """The values, without a copy where pandas allows that. Several columns must be numbers."""
    if table.ndim == 1:
        return _column_values(table)
    if len(table) < _LONG_FRAME or table.iloc[:1].to_numpy().dtype != object:
        values: NDArray[Any] = table.to_numpy()
        if values.dtype.kind in "biuf" or values.size == 0:
            return values
    numbers = np.empty(table.shape)
    for place, (_, column) in enumerate(table.items()):
        numbers[:, place] = _column_numbers(column)
    return numbers


def categories(values: Any) -> Prepared | None:
    """The codes and categories of a Categorical; None for anything else."""
    if type(values) not in classes("Categorical"):
        return None
    return Prepared(values.codes.astype(np.int32), values.categories.tolist())


def encode(table: Any, symbols: bool = True) -> Prepared:
    """The values of a frame or a Series. Without `symbols`, categories count as their values."""
    if table.ndim == 1 and not isinstance(table.dtype, np.dtype):
        if symbols and (declared := categories(table.array)):
            return declared
        arrow = isinstance(table.array, sys.modules["pandas"].arrays.ArrowExtensionArray)
        if arrow and table.dtype.kind in "OU" and table.dtype.type is str and len(table):
            # Only the distinct strings need to become Python's.
            codes, distinct = table.array.factorize()
            prepared = encode_items([*distinct.tolist(), None])
            prepared.values = prepared.values[codes]
            return prepared
    return encode_array(to_numpy(table))


def on_index(result: Any, source: Any, labels: list[str]) -> Any:
    """A result, or a list of them, on the index of the pandas objects from which it came."""
    if isinstance(result, list):
        return [on_index(*pair, labels) for pair in zip(result, source, strict=True)]
    if not is_table(source):
        return result
    pandas = sys.modules["pandas"]
    if result.ndim == 1:
        name = labels[0] if labels else "state"
        return pandas.Series(result, index=source.index, name=name, copy=False)
    frame = pandas.DataFrame(result, index=source.index, columns=labels or None, copy=False)
    return frame.infer_objects() if result.dtype == object else frame


def without_first_rows(source: Any, firsts: list[int]) -> Any:
    """What `on_index` needs after differences: each sequence of `source` without its first row."""
    if isinstance(source, list):
        return [without_first_rows(part, [0]) for part in source]
    return source.iloc[np.delete(np.arange(len(source)), firsts)] if is_table(source) else source


def row_labels(mirrored: Any, rows: NDArray[Any]) -> NDArray[Any] | None:
    """The index at some rows of a result in the form of the data; None unless that is pandas."""
    parts = mirrored if isinstance(mirrored, list) else [mirrored]
    if not all(map(is_table, parts)):
        return None
    index = parts[0].index.append([part.index for part in parts[1:]])
    return np.asarray(index[rows].to_numpy())
