"""The Python side of emissions that users write: rebuilding, pickling and optional methods."""

import inspect
from functools import cache
from typing import Any

import numpy as np

from markovkit import _core
from markovkit._errors import InputError


def domains_of(cls: type, given: dict[str, Any]) -> list[tuple[str, str]]:
    """Each parameter's name and range, in the order in which the class lists them."""
    if not callable(getattr(cls, "log_densities", None)):
        raise InputError(f"{cls.__name__} must be a subclass that defines log_densities(rows)")
    domains: dict[str, str] = getattr(cls, "domains", {})
    for name in given:
        if name not in domains:
            raise InputError(
                f'{cls.__name__}.domains does not list "{name}"; say whether it is "real", '
                '"positive", "non-negative" or a "probability"'
            )
        if hasattr(cls, name):
            raise InputError(f'a parameter cannot be named "{name}", as an attribute already is')
    return list(domains.items())


@cache
def _own_arguments(cls: Any) -> frozenset[str] | None:
    """What a subclass's `__init__` takes by name; None if it has none of its own."""
    if not inspect.isfunction(cls.__init__):
        return None
    arguments = list(inspect.signature(cls.__init__).parameters.values())[1:]
    return frozenset(item.name for item in arguments if item.kind != item.VAR_KEYWORD)


def rebuilt(emission: Any, arrays: dict[str, Any]) -> Any:
    """The same emission with other values."""
    cls: Any = type(emission)
    if not arrays:
        return emission
    if hasattr(cls, "with_parameters"):
        result = emission.with_parameters(**arrays)
        if not isinstance(result, _core.CustomEmission):
            raise InputError(f"{cls.__name__}.with_parameters must return an emission")
        return result
    own = _own_arguments(cls)
    if own is None:
        return cls(columns=emission.columns, **arrays)
    if others := own - arrays.keys():
        raise InputError(
            f"{cls.__name__}() takes {', '.join(sorted(others))}, which training would lose; "
            "define with_parameters(self, **arrays) to build one with other values"
        )
    return cls(**arrays)


def _per_state(values: Any, emission: Any, what: str) -> Any:
    array = np.asarray(values, dtype=np.float64)
    if array.size != emission.states * emission.columns:
        raise InputError(
            f"{emission.name}.{what} gave the shape {array.shape}; "
            "it needs a number for each state and column"
        )
    return array.reshape(emission.states, emission.columns)


def cdf(emission: Any, value: float, state: int, column: int) -> float:
    """One entry of the class's `cdf`."""
    rows = np.full((1, emission.columns), value)
    return float(_per_state(emission.cdf(rows), emission, "cdf")[state, column])


def moments(emission: Any, state: int, column: int) -> tuple[float, float]:
    """One mean and variance of the class's `moments`."""
    mean, variance = (_per_state(part, emission, "moments") for part in emission.moments())
    return float(mean[state, column]), float(variance[state, column])


def restored(cls: Any, arguments: dict[str, Any], attributes: dict[str, Any]) -> Any:
    """What unpickling an emission calls. The subclass's own `__init__` is not run again."""
    emission = cls.__new__(cls)
    _core.CustomEmission.__init__(emission, **arguments)
    vars(emission).update(attributes)
    return emission


def reduced(emission: Any) -> tuple[Any, ...]:
    """An emission as `pickle` takes it."""
    if type(emission) is _core.CustomEmission:
        raise InputError(f"{emission.name} was loaded without its code; pickle the whole model")
    return restored, (type(emission), emission.parameters, vars(emission))
