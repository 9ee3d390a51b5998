"""The forms in which a classifier takes its examples, and its results."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from markovkit import _core, _pandas
from markovkit._data import Data, Sequences
from markovkit._encode import missing_types
from markovkit._errors import InputError
from markovkit._results import Summarized, Summary

ExamplesLike: TypeAlias = "Data | os.PathLike[str] | _core.Audio"


class Word(NamedTuple):
    """One word in a recording.

    Attributes:
        label: Its class.
        start, end: Its times, in seconds.

    """

    label: str | int
    start: float
    end: float


@dataclass(frozen=True, eq=False, repr=False)
class Classification(Summarized):
    """The class of each of S sequences, and how those compare with their labels."""

    classes: list[str | int]
    """The classifier's C classes, and then any labels that it does not know."""
    names: list[str]
    """Each sequence's name or file."""
    predicted: NDArray[Any]
    """Each sequence's most probable class."""
    labels: list[str | int | None]
    """Each sequence's own class, or None if it has none."""
    probabilities: NDArray[np.float64]
    """S x C."""
    accuracy: float | None
    """The share of the labelled sequences that got their label, if there are any."""
    confusion: NDArray[np.int32] | None
    """Counts, with a row per label and a column per prediction, in the order of `classes`."""
    _summary: Summary


def class_array(classes: list[str | int]) -> NDArray[Any]:
    """Numbers among strings stay numbers."""
    return np.array(classes, dtype=object if len(set(map(type, classes))) > 1 else None)


def classification(
    classes: list[str | int],
    names: list[str],
    predicted: NDArray[np.int32],
    labels: list[int],
    probabilities: NDArray[np.float64],
    *judged: Any,
) -> Classification:
    """From indices into the classes."""
    own = class_array(classes[: probabilities.shape[1]])
    named = [classes[k] if k >= 0 else None for k in labels]
    return Classification(classes, names, own[predicted], named, probabilities, *judged)


@dataclass
class Given:
    """Examples in one of three forms: a path, recordings, or sequences with their names."""

    labels: list[Any] | None
    path: Any = None
    recordings: list[Any] | None = None
    sequences: Any = None
    names: list[str] = field(default_factory=list)


def _listed_labels(labels: Iterable[Any] | None) -> list[Any] | None:
    if labels is None:
        return None
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise InputError(
            f"labels must hold a class for each sequence, not {labels!r}; label= names a column"
        )
    absent = missing_types()
    return [
        None if isinstance(item, absent) or (isinstance(item, float) and item != item) else item
        for item in (labels.tolist() if hasattr(labels, "tolist") else labels)
    ]


def _split_frame(frame: Any, labels: list[Any] | None, by: str, label: str) -> Given:
    if frame[by].isna().any():
        raise InputError(f'column "{by}" has a missing value, so a row belongs to no sequence')
    groups = frame.groupby(by, sort=False, observed=True)
    if label in frame.columns and labels is None:
        counts = groups[label].nunique()
        if counts.max() > 1:
            raise InputError(f'sequence "{counts.idxmax()}" has several labels in "{label}"')
        labels = _listed_labels(groups[label].first())
    rows = frame.drop(columns=[by, label], errors="ignore")
    places = sorted(groups.indices.items(), key=lambda item: item[1][0])
    parts = [rows.take(at) for _, at in places]
    return Given(labels, sequences=parts, names=[str(name) for name, _ in places])


def _is_recording(item: object, features: str | None) -> bool:
    if isinstance(item, str):
        return features == "speech" or (features is None and _core.names_audio(item))
    return isinstance(item, os.PathLike | _core.Audio)


def _recordings(items: Iterable[Any], features: str | None) -> list[Any]:
    if features not in (None, "speech"):
        raise InputError(f'recordings need the features "speech", not "{features}"')
    for place, item in enumerate(items):
        if not _is_recording(item, "speech"):
            raise InputError(f"recording {place} is {type(item).__name__}, not a path or Audio")
    return list(items)


def _is_column(data: Any) -> bool:
    return hasattr(getattr(data, "dtype", None), "kind") and data.ndim == 1


def _known_symbols(model: _core.Classifier | None) -> list[Any]:
    return list(getattr(model.models[0].emission, "symbols", [])) if model else []


def _are_sequences(items: Any, labels: list[Any] | None, model: _core.Classifier | None) -> bool:
    """Whether the labels or the model show that these are not one sequence's rows or tokens."""
    if labels is not None and len(labels) == len(items) > 1:
        return True
    if model is None:
        return False
    if isinstance(items[0], str):
        characters = all(len(str(symbol)) == 1 for symbol in _known_symbols(model))
        return characters and any(isinstance(item, str) and len(item) > 1 for item in items)
    if not isinstance(items[0], list | tuple) or not items[0]:
        return False
    one_column = model.features is None and model.models[0].emission.columns == 1
    return isinstance(items[0][0], list | tuple) or (one_column and len(items[0]) > 1)


def sort_out(
    data: Any,
    given_labels: Iterable[Any] | None,
    features: str | None,
    by: str | None,
    label: str | None,
    has_lengths: bool,
    model: _core.Classifier | None,
) -> Given:
    """A string is a path unless it may be a sequence of characters. `model` is None for a fit."""
    labels = _listed_labels(given_labels)
    if isinstance(data, os.PathLike) or (
        isinstance(data, str) and not has_lengths and (by or not _known_symbols(model))
    ):
        return Given(labels, path=data)
    if isinstance(data, _pandas.classes("DataFrame")):
        frame: Any = data
        _pandas.require_columns(frame.columns.tolist(), filter(None, (by, label)))
        own_by, own_label = (model.by, model.label) if model else ("", "")
        if (by or own_by) in frame.columns and not has_lengths:
            return _split_frame(frame, labels, by or own_by, label or own_label)
    if by or label:
        raise InputError("by= and label= name the columns of one table that holds every sequence")
    if has_lengths:
        return Given(labels, sequences=data)
    if getattr(data, "ndim", 0) == 2 and labels is not None and len(labels) == len(data) > 1:
        raise InputError(
            "a table is one sequence, but there is a label for each row: pass "
            "list(np.asarray(data)) if each row is a sequence, or cut the rows with lengths= or by="
        )
    if isinstance(data, _core.Audio):
        data = [data]
    elif isinstance(data, Iterator) or (_is_column(data) and data.dtype.kind in "OU"):
        data = list(data)
    if not isinstance(data, list | tuple) or not data:
        return Given(labels, sequences=data)
    if _is_recording(data[0], features):
        return Given(labels, recordings=_recordings(data, features))
    return Given(labels, sequences=Sequences(data) if _are_sequences(data, labels, model) else data)
