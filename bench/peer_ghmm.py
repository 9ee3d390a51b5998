"""GHMM 0.9, for scoring one sequence of symbols."""

import ctypes
from typing import Any

import numpy as np

from contenders import Call, Contender
from workloads import Workload

_DISCRETE = 1 << 8  # GHMM_kDiscreteHMM
_Doubles = ctypes.POINTER(ctypes.c_double)
_Ints = ctypes.POINTER(ctypes.c_int)


class _State(ctypes.Structure):
    """ghmm_dstate."""

    _fields_ = (
        ("pi", ctypes.c_double),
        ("b", _Doubles),
        ("out_id", _Ints),
        ("in_id", _Ints),
        ("out_a", _Doubles),
        ("in_a", _Doubles),
        ("out_states", ctypes.c_int),
        ("in_states", ctypes.c_int),
        ("fix", ctypes.c_int),
        ("desc", ctypes.c_char_p),
        ("position", ctypes.c_int * 2),
    )


class _Model(ctypes.Structure):
    """The start of ghmm_dmodel, which the library allocates."""

    _fields_ = (("N", ctypes.c_int), ("M", ctypes.c_int), ("s", ctypes.POINTER(_State)))


def load() -> ctypes.CDLL | None:
    """None without Debian's libghmm1, or without libatlas3-base, whose LAPACK it calls."""
    try:
        return ctypes.CDLL("libghmm.so.1")
    except OSError:
        return None


def _build(library: Any, workload: Workload) -> Any:
    probabilities, transitions = workload.model.emission.probabilities, workload.model.transitions
    states, symbols = probabilities.shape
    degrees = (ctypes.c_int * states)(*[states] * states)
    library.ghmm_dmodel_calloc.restype = ctypes.POINTER(_Model)
    model = library.ghmm_dmodel_calloc(symbols, states, _DISCRETE, degrees, degrees)
    for i in range(states):
        state = model.contents.s[i]
        state.pi, state.out_states, state.in_states = workload.model.start[i], states, states
        for symbol in range(symbols):
            state.b[symbol] = probabilities[i, symbol]
        for j in range(states):
            state.out_id[j] = state.in_id[j] = j
            state.out_a[j], state.in_a[j] = transitions[i, j], transitions[j, i]
    return model


def calls(workload: Workload) -> Contender:
    """None unless the workload is one sequence of symbols."""
    if workload.family != "categorical" or len(workload.lengths) > 1 or not (library := load()):
        return {}
    model, symbols = _build(library, workload), workload.rows.astype(np.intc)

    def score() -> float:
        result = ctypes.c_double()
        arguments = symbols.ctypes.data_as(_Ints), len(symbols), ctypes.byref(result)
        library.ghmm_dmodel_forward_lean(model, *arguments)
        return result.value

    return {"score": Call(score)}
