"""What the analysis of a Markov chain, its tests and the choice of its order return."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from markovkit import _core, _pandas
from markovkit._errors import InputError
from markovkit._results import Summarized, Summary, records
from markovkit._values import look_up

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class CommunicatingClass:
    """States that all lead to each other. Iterating gives the states.

    Attributes:
        indices: Their places in `MarkovChain.states`.
        closed: Whether the chain never leaves them, which makes them recurrent.
        period: The greatest common divisor of the cycles' lengths; 0 if there is no cycle.

    """

    states: list[Any]
    indices: list[int]
    closed: bool
    period: int

    def __iter__(self) -> Iterator[Any]:
        return iter(self.states)

    def __len__(self) -> int:
        return len(self.states)


@dataclass(frozen=True, eq=False)
class Absorption:
    """Where a chain ends up, and how soon.

    Attributes:
        classes: The states of each of the K closed classes.
        probabilities: N x K, of ending up in each class from each state.
        times: N, the expected steps until the chain is in one of them.

    """

    classes: list[list[Any]]
    probabilities: Floats
    times: Floats


@dataclass(frozen=True, repr=False)
class ChainTest(Summarized):
    """A likelihood-ratio test on counts.

    Attributes:
        statistic: Twice the gain in log-likelihood, from which the p-value comes.
        pearson: Pearson's statistic for the same counts.
        reliable: Whether the cells hold five moves or more on average.

    """

    hypothesis: str
    statistic: float
    pearson: float
    degrees_of_freedom: int
    p_value: float
    reliable: bool
    _summary: Summary


@dataclass(frozen=True, eq=False, repr=False)
class OrderSelection(Summarized):
    """Orders compared on the same observations, and the best of them.

    Attributes:
        table: A record array with a row per order, which `pandas.DataFrame` takes as it is. Each
            row's test is of the order before against this one.
        best: The chosen order, fitted to all the moves that it can count.
        moves: How many moves the table is about.
        warnings: What was also raised as FitWarning.

    """

    table: np.recarray[Any, Any]
    best: _core.ChainFit
    criterion: str
    moves: float
    warnings: list[str]
    _summary: Summary


def order_selection(rows: list[tuple[Any, ...]], *rest: Any) -> OrderSelection:
    """A selection from its rows, each of which ends in its test, and its other fields."""
    names = ("order", "parameter_count", "log_likelihood", "aic", "bic")
    columns = {name: [row[i] for row in rows] for i, name in enumerate(names)}
    untested = {"statistic": nan, "degrees_of_freedom": 0, "p_value": nan, "reliable": False}
    for name, blank in untested.items():
        columns[name] = [getattr(row[-1], name, blank) for row in rows]
    return OrderSelection(records(columns), *rest)


def _named(states: list[Any] | None, indices: list[int]) -> list[Any]:
    return indices.copy() if states is None else [states[i] for i in indices]


def classes(
    states: list[Any] | None, found: list[tuple[list[int], bool, int]]
) -> list[CommunicatingClass]:
    """The classes, with their states by name. Without `states`, each is its own index."""
    return [CommunicatingClass(_named(states, own[0]), *own) for own in found]


def absorption(states: list[Any] | None, closed: list[list[int]], *arrays: Floats) -> Absorption:
    """The result, with its classes' states by name."""
    return Absorption(closed if states is None else [_named(states, c) for c in closed], *arrays)


def move_table(
    columns: dict[str, Any], contexts: list[tuple[Any, ...]], symbols: list[int | str]
) -> np.recarray[Any, Any]:
    """The moves, with their contexts and symbols spelled out."""
    columns["context"] = np.fromiter(contexts, object)[columns["context"].astype(np.intp)]
    columns["symbol"] = look_up(symbols, columns["symbol"])
    return records(columns)


def as_symbols(history: Any, string_is_one: bool) -> list[Any]:
    """A history as a list."""
    single = string_is_one if isinstance(history, str) else not isinstance(history, Iterable)
    return [history] if single else list(history)


def as_states(targets: Any, order: int) -> list[Any]:
    """One state or several, each as its symbols. Above order 1 a tuple is one state."""
    if order <= 1:
        return [[symbol] for symbol in as_symbols(targets, string_is_one=True)]
    return [targets] if isinstance(targets, tuple) else as_symbols(targets, string_is_one=True)


def labelled(transitions: Any, symbols: Any) -> tuple[Any, Any]:
    """A square matrix and its symbols. A frame is read by its labels, unless it has none."""
    if not _pandas.is_table(transitions) or transitions.ndim != 2:
        return transitions, symbols
    rows, columns = list(transitions.index), list(transitions.columns)
    if rows == list(range(len(rows))) and set(rows) != set(columns):
        rows = columns if len(rows) == len(columns) else rows
    wanted = columns if symbols is None else list(symbols)
    if rows == columns == list(range(len(rows))) and set(wanted) != set(rows):
        return transitions, wanted
    if not set(rows) == set(columns) == set(wanted) or len(rows) != len(wanted):
        raise InputError(
            "the rows, the columns and the symbols need the same labels; "
            "to ignore those of the frame, pass frame.to_numpy()"
        )
    order = np.ix_([rows.index(own) for own in wanted], [columns.index(own) for own in wanted])
    return transitions.to_numpy()[order], wanted
