"""The sizes of a network and the options of training, with their limits."""

import operator
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np
import torch

from markovkit import _core
from markovkit._errors import InputError

Sizes = dict[str, int]

_MOST = {"width": 4096, "layers": 32, "context": 1024, "heads": 64, "components": 256}


def whole(value: Any, name: str, least: int = 1, most: int = 2**63 - 1) -> int:
    """The value, if it is a whole number in that range."""
    if not hasattr(value, "__index__") or not least <= operator.index(value) <= most:
        limits = f"from {least} to {most}" if most < 2**63 - 1 else f"of at least {least}"
        raise InputError(f"{name} must be a whole number {limits}, not {value!r}")
    return operator.index(value)


def choice(value: Any, name: str, known: Sequence[str]) -> str:
    """The value, if it is one of the known ones."""
    if value not in known:
        hint = _core.did_you_mean(str(value), known)
        raise InputError(f'{name} is "{value}"; choose one of {", ".join(known)}{hint}')
    return str(value)


def checked_sizes(sizes: dict[str, Any], architecture: str, emission: str) -> Sizes:
    """The sizes, if they are exactly those that such a model has."""
    needed = {"width", "layers", "context"}
    needed |= {"heads"} if architecture == "transformer" else set()
    needed |= {"components"} if emission != "categorical" else set()
    if set(sizes) != needed:
        raise InputError(f"such a model has the sizes {sorted(needed)}, not {sorted(sizes)}")
    checked = {name: whole(size, name, most=_MOST[name]) for name, size in sorted(sizes.items())}
    if checked["width"] % checked.get("heads", 1):
        raise InputError(
            f"width is {sizes['width']}; it must be a multiple of {sizes['heads']} heads"
        )
    return checked


def generator_for(seed: Any) -> torch.Generator:
    """Without a seed its values are fresh."""
    # PyTorch reads only the low 32 bits of a seed, so all of them are first mixed into those.
    mixed = np.random.SeedSequence(None if seed is None else whole(seed, "seed", 0))
    return torch.Generator().manual_seed(int(mixed.generate_state(1)[0]))


@dataclass(frozen=True)
class Progress:
    """Where a fit stands. The log-likelihood is that of the rows held back."""

    stage: str
    iteration: int
    max_iterations: int
    log_likelihood: float


@dataclass(frozen=True)
class Training:
    """The options that every neural fit takes. `fit_recurrent` describes them."""

    seed: int = 0
    validation: float = 0.1
    max_iterations: int = 200
    tolerance: float = 1e-3
    patience: int = 4
    learning_rate: float | None = None
    progress: Callable[[Progress], bool | None] | None = None
    threads: int | None = None

    def __post_init__(self) -> None:
        for name, least in ("seed", 0), ("max_iterations", 0), ("patience", 1):
            object.__setattr__(self, name, whole(getattr(self, name), name, least))
        for name in ["validation", *(["learning_rate"] if self.learning_rate is not None else [])]:
            if not (isinstance(value := getattr(self, name), Real) and 0 < float(value) < 1):
                raise InputError(f"{name} is {value!r}; it lies between 0 and 1")
        if not (isinstance(self.tolerance, Real) and self.tolerance >= 0):
            raise InputError(f"tolerance is {self.tolerance!r}; it is a number, and not negative")


class _Callers:
    """The calls that have changed PyTorch's thread count, and what it was before the first."""

    lock: ClassVar = threading.Lock()
    count = 0
    before = 0


@contextmanager
def isolated(threads: Any) -> Iterator[None]:
    """Runs PyTorch on so many threads, and free of the modes that the caller may have set."""
    count = 1 if threads is None else whole(threads, "threads", most=1024)
    with _Callers.lock:
        # A thread's first question also makes it take up the process's setting, once and for all.
        current = torch.get_num_threads()
        _Callers.before = _Callers.before if _Callers.count else current
        _Callers.count += 1
    try:
        torch.set_num_threads(count)
        with (
            torch.inference_mode(False),
            torch.no_grad(),
            torch.autocast("cpu", enabled=False),
        ):
            yield
    finally:
        with _Callers.lock:
            _Callers.count -= 1
            torch.set_num_threads(_Callers.before)
