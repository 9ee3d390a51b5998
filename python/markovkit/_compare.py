"""Ranking models of any kind by their forecasts of the same held-out rows."""

import operator
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from markovkit import _core
from markovkit._data import Data, Sequences
from markovkit._errors import InputError
from markovkit._results import Floats, Summarized, Summary, records


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Summarized):
    """Models ranked by the mean log score of their one-step forecasts. Higher is better.

    Attributes:
        table: A record array with the best model first, which `pandas.DataFrame` takes as it is:
            `name`, `log_score`, its `difference` from the best, and that one's `standard_error`.
        best: The first model of the table.
        models: Each model by its name, in the order of the table.
        rows: The numbers of the rows that were scored, counted through all the sequences.
        log_scores: Each model's score of each of those rows.
        warnings: What was also raised as FitWarning.

    """

    table: np.recarray[Any, Any]
    best: Any
    models: dict[str, Any]
    rows: NDArray[np.int64]
    log_scores: dict[str, Floats]
    warnings: list[str]
    _summary: Summary


class _Entry:
    """A model as the extension takes it."""

    def __init__(self, name: str, given: Any, data: Any, lengths: Any, start: int) -> None:
        self.name, self._data, self._lengths = name, data, lengths
        self.fit = given if hasattr(given, "model") and hasattr(given, "rows") else None
        self.model = getattr(given, "model", given)
        self.scores, self.discrete = None, False
        if hasattr(self.model, "_held_out_scores"):
            try:
                self.scores, self.discrete = self.model._held_out_scores(data, lengths, start)
            except InputError as error:
                raise InputError(f'"{name}": {error}') from None
        elif not hasattr(self.model, "_forecaster"):
            raise InputError(
                f'"{name}" is a {type(self.model).__name__}; compare takes models that forecast, '
                "their fits, and functions that return either"
            )

    def score_without_last(self, rows: int) -> float:
        """The log-likelihood of all the data, or of the beginning of the first sequence."""
        if rows == 0:
            return float(self.model.log_likelihood(self._data, lengths=self._lengths))
        pieces = _sequences_of(self._data, self._lengths)
        first = _cut(pieces[0], 0, sum(map(len, pieces)) - rows)
        return float(self.model.log_likelihood(first))


def _cut(sequence: Any, begin: int, end: int) -> Any:
    return getattr(sequence, "iloc", sequence)[begin:end]


def _sequences_of(data: Any, lengths: Any) -> list[Any]:
    """Each sequence in the form in which it was given."""
    if isinstance(data, Mapping) or not hasattr(data, "__getitem__") or not len(data):
        raise InputError("the data must be one sequence or a list of them, and not empty")
    if lengths is not None:
        offsets = _core.Rows(np.zeros(len(data), np.uint8), lengths, [], []).offsets()
        return [_cut(data, *ends) for ends in pairwise(offsets)]
    rank = getattr(data, "ndim", 1)
    listed = isinstance(data, list | tuple | np.ndarray) and rank == 1 and _nests(data)
    return list(data) if listed or rank == 3 or isinstance(data, Sequences) else [data]


def _nests(items: Any) -> bool:
    return hasattr(items[0], "__array__") and np.ndim(items[0]) > 0


def _together(pieces: list[Any]) -> Any:
    return pieces if _nests(pieces) else Sequences(pieces)


def _split(data: Any, lengths: Any, start: int | None) -> tuple[Any, int, int]:
    """What functions may fit, how many sequences that takes whole, and the start in the others."""
    pieces = _sequences_of(data, lengths)
    if start is None and len(pieces) > 1:
        taken = len(pieces) * 4 // 5
        return _together(pieces[:taken]), taken, 0
    start = len(pieces[0]) * 4 // 5 if start is None else start
    if start == 0:
        raise InputError("start is 0, which leaves the functions no rows to fit")
    pasts = [_cut(piece, 0, start) for piece in pieces]
    return _together(pasts) if pasts[1:] else pasts[0], 0, start


def _label(model: Any) -> str:
    model = getattr(model, "model", model)
    return str(getattr(model, "architecture", type(model).__name__))


def _names_for(models: list[Any]) -> list[str]:
    labels = list(map(_label, models))
    return [
        label if labels.count(label) == 1 else f"{label} {labels[: at + 1].count(label)}"
        for at, label in enumerate(labels)
    ]


def compare(
    models: Mapping[Any, Any] | Iterable[Any],
    data: Data,
    *,
    start: SupportsIndex | None = None,
    lengths: ArrayLike | None = None,
    threads: SupportsIndex | None = None,
) -> Comparison:
    """Ranks models of any kind by one-step log score on the same held-out rows.

    Raises InputError unless the scores are comparable: probabilities and densities are not, nor are
    scores of different values.

    Args:
        models: A dict by name, or a list. Each is a model, a fit, or a function that takes the
            rows that are not held out and returns either.
        data: Each model takes its own columns, covariates and regressors from a frame.
        start: The rows of each sequence that come before the held-out ones; 0 if the models saw
            none of the data. It may be left out if all are functions: the last fifth of the
            sequences is then held out, or of the rows if there is one sequence.
        lengths: Cuts concatenated rows into sequences.
        threads: The most models to run at once.

    """
    if not isinstance(models, Iterable) or not (
        given := list(models.values() if isinstance(models, Mapping) else models)
    ):
        raise InputError("compare takes a list or a dict of models, with at least one")
    if start is None and not all(map(callable, given)):
        raise InputError(
            "say which rows the models have not seen: start=N if they were fitted to the first N "
            "rows of each sequence, or start=0 if they were fitted to other data"
        )
    if start is not None and (not hasattr(start, "__index__") or operator.index(start) < 0):
        raise InputError(f"start must be a whole number that is not negative, not {start!r}")
    rows: Any = list(data) if isinstance(data, Iterator) else data
    first, skipped, taken = operator.index(start or 0), 0, 0
    if any(map(callable, given)):
        past, taken, first = _split(rows, lengths, None if start is None else first)
        given = [model(past) if callable(model) else model for model in given]
        if taken:
            pieces = _sequences_of(rows, lengths)
            rows, lengths, skipped = _together(pieces[taken:]), None, sum(map(len, pieces[:taken]))
    names = list(map(str, models)) if isinstance(models, Mapping) else _names_for(given)
    if getattr(getattr(given[0], "model", given[0]), "transform", None) in ("diff", "log-return"):
        skipped -= taken  # Each sequence has lost its first row.
    entries = [_Entry(*pair, rows, lengths, first) for pair in zip(names, given, strict=True)]
    table, scored, warnings, summary = _core.compare_entries(entries, rows, first, lengths, threads)
    ranked, *columns, log_scores = zip(*table, strict=True)
    fields = ("name", "log_score", "difference", "standard_error")
    by_name = {name: entries[names.index(name)].model for name in ranked}
    return Comparison(
        records(dict(zip(fields, (ranked, *columns), strict=True))),
        by_name[ranked[0]],
        by_name,
        scored.astype(np.int64) + skipped,
        dict(zip(ranked, log_scores, strict=True)),
        warnings,
        summary,
    )
