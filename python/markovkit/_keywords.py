"""A plain error for a keyword that a function of the extension does not have."""

import functools
import re
from collections.abc import Callable
from typing import Any

from markovkit import _core

# What hmmlearn, scikit-learn and our other families call the same things.
_SYNONYMS = [
    ("states", "components", "dimensions", "n_components", "n_states"),
    ("seed", "random_state"),
    ("max_iterations", "n_iter", "max_iter"),
    ("tolerance", "tol"),
    ("covariance", "covariance_type"),
    ("restarts", "n_init"),
    ("threads", "n_jobs"),
]
_OF_THE_PROGRAM = {
    "columns": ". Select them from the frame, as in frame[[...]]",
    "by": ". Pass a list of frames, as in [part for _, part in frame.groupby(...)]",
}


def _advice(word: str, known: list[str]) -> str:
    same = [name for names in _SYNONYMS if word in names for name in names if name in known]
    if same:
        return f'. Did you mean "{same[0]}"?'
    if "data" in known and word in _OF_THE_PROGRAM:
        return _OF_THE_PROGRAM[word]
    return _core.did_you_mean(word, known) or f"; it takes {', '.join(known)}"


def _checked(function: Any) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except TypeError:
            known = re.findall(r"(\w+): ", function.__doc__.partition("\n")[0])
            if (word := next((word for word in keywords if word not in known), None)) is None:
                raise
        raise TypeError(f'{function.__name__}() has no argument "{word}"{_advice(word, known)}')

    call.__module__ = "markovkit"
    vars(call)["__nb_signature__"] = function.__nb_signature__
    return call


def name_unknown_keywords(exported: dict[str, Any]) -> None:
    """Wraps the functions, whose own error lists every argument and points at none."""
    for name in exported["__all__"]:
        if hasattr(exported[name], "__nb_signature__"):
            exported[name] = _checked(exported[name])
