"""The package's exception and warnings."""

import sys
import warnings
from contextvars import ContextVar

QUIET = ContextVar("QUIET", default=False)
"""While true, the extension raises no warnings on this thread. An adapter then words a fit's."""


class InputError(ValueError):
    """Bad data, parameters, options or files. The message says where and why."""

    __module__ = "markovkit"


class FitWarning(UserWarning):
    """Something about a fit that its user should know."""

    __module__ = "markovkit"


class ImpossiblePathWarning(UserWarning):
    """States chosen step by step form a path that the model cannot take."""

    __module__ = "markovkit"


def warn(category: type[Warning], messages: list[str]) -> None:
    """Raises each message as a warning about the line that called the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "markovkit":
        frame, level = frame.f_back, level + 1
    for message in () if QUIET.get() else messages:
        warnings.warn(message, category, stacklevel=level)


def missing_extra(module: str, library: str) -> ModuleNotFoundError:
    """The error for an optional module whose library is absent. Its extra has its name."""
    return ModuleNotFoundError(
        f'markovkit.{module} needs {library}; install it with: pip install "markovkit[{module}]"'
    )
