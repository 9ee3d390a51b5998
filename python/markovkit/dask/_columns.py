"""Which columns of a frame hold what."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

from markovkit import _core, _pandas
from markovkit._errors import InputError

By: TypeAlias = str | Literal[False] | None
Names: TypeAlias = str | Iterable[str] | None


def listed(names: Names) -> list[str]:
    """One name or several."""
    return [names] if isinstance(names, str) else [] if names is None else list(names)


@dataclass(frozen=True)
class Columns:
    """Without `observed`, every column that has no other job holds observations."""

    observed: list[str]
    inputs: list[str]
    by: By
    order: str | None

    @classmethod
    def of_model(cls, model: _core.HMM, columns: Names, by: By, order: str | None) -> "Columns":
        """What the arguments leave out, the model remembers."""
        return cls(
            listed(columns) or model.columns,
            model.covariates + model.regressors,
            model.by or None if by is None else by,
            order,
        )

    def sources(self, labels: list[Any]) -> list[str]:
        """The columns of the inputs. That of a seasonal term holds its times."""
        found = (x if x in labels else _core.seasonal_column(x) or x for x in self.inputs)
        return list(dict.fromkeys(found))

    def settled(self, frame: Any) -> "Columns":
        """With `observed` filled in. Raises InputError unless the frame has every column."""
        labels = frame.columns.tolist()
        known = [*labels, frame.index.name]
        others = [name for name in (*self.sources(known), self.by, self.order) if name]
        observed = self.observed or [name for name in labels if name not in others]
        in_index = None if frame.index.name in labels else frame.index.name
        _pandas.require_columns(labels, (name for name in observed + others if name != in_index))
        if not observed:
            raise InputError(f"the frame has no column of observations; it has {labels}")
        return replace(self, observed=observed)

    def kept(self, labels: list[Any]) -> list[str]:
        """Those that the model reads."""
        return list(dict.fromkeys(self.observed + self.sources(labels)))

    def pick(self, frame: Any) -> Any:
        """Those columns of a frame that is one sequence."""
        if self.observed and not any(isinstance(label, str) for label in frame.columns):
            return frame
        names = replace(self, by=None).settled(frame).kept([*frame.columns, frame.index.name])
        return with_index(frame, names)[names]


def with_index(frame: Any, names: list[Any]) -> Any:
    """The frame with its index as a column, if it is among these names."""
    name = frame.index.name
    needed = name is not None and name in names and name not in frame.columns
    return frame.reset_index() if needed else frame
