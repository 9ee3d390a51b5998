"""Fitting a recurrent or Transformer model from the data alone."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from markovkit import _core
from markovkit._data import Data
from markovkit._errors import InputError
from markovkit.torch._emissions import FAMILIES, Categorical
from markovkit.torch._model import NeuralFit, report_fit
from markovkit.torch._options import Training, checked_sizes, choice
from markovkit.torch._series import read_codes, read_numbers
from markovkit.torch._training import train_afresh

_COMPONENTS = 4


def _alphabet(data: _core.Rows, declared: Iterable[str | int] | None) -> list[int | str]:
    if declared is None:
        found: list[int | str] = data.codes()[1]
        return found
    codes, symbols = _core.Rows(np.array(list(declared), object), None, [], []).codes()
    return [symbols[int(code)] for code in codes[:, 0]]


def _fit(
    architecture: str,
    sizes: dict[str, Any],
    data: _core.Rows,
    family: str | None,
    declared: Iterable[str | int] | None,
    options: Training,
) -> NeuralFit:
    data.refuse_doubtful()
    plain = "categorical" if data.coded or declared is not None else "gaussian"
    family = choice(plain if family is None else family, "emission", FAMILIES)
    symbolic = family == Categorical.name
    if (declared is not None and not symbolic) or (sizes["components"] is not None and symbolic):
        raise InputError(f"a {family} emission has no {'components' if symbolic else 'symbols'}")
    offsets = np.array(data.offsets())
    # Small data cannot pin a wide network down, and a narrow one trains sooner.
    width = 32 if offsets[-1] < 50_000 else 64 if offsets[-1] < 2_000_000 else 128
    defaults = {"width": width} | ({} if symbolic else {"components": _COMPONENTS})
    given = {name: size for name, size in sizes.items() if size is not None}
    sizes = checked_sizes(defaults | given, architecture, family)
    symbols = _alphabet(data, declared) if symbolic else []
    rows = read_codes(data, symbols) if symbolic else read_numbers(data, family == "poisson")
    trained = train_afresh(architecture, sizes, family, symbols, rows, offsets, options)
    return report_fit(trained, data.columns)


def fit_recurrent(
    data: Data,
    cell: str = "lstm",
    *,
    emission: str | None = None,
    width: int | None = None,
    layers: int = 1,
    context: int = 64,
    components: int | None = None,
    symbols: Iterable[str | int] | None = None,
    lengths: ArrayLike | None = None,
    **options: Any,
) -> NeuralFit:
    """Fits a recurrent network that predicts each row from those before it.

    Args:
        data: Numbers or symbols, in any form that `fit_hmm` takes.
        cell: "lstm" or "gru".
        emission: "gaussian" or "poisson", each a mixture, or "categorical". By default numbers
            are Gaussian and anything else is categorical.
        width: The size of the hidden state: by default 32, 64 or 128, as the data grow.
        layers: How many are stacked.
        context: The steps through which training follows a dependence.
        components: Those of the mixture; 4 by default.
        symbols: The alphabet; by default the symbols in the data.
        lengths: Cuts concatenated rows into sequences.
        **options: Those of training. `seed` (0) repeats a fit. `validation` (0.1) is the share of
            the rows held back, up to 20,000. An iteration that raises their mean score by less
            than `tolerance` (0.001) halves the `learning_rate` (0.01, and less beyond a width
            of 64), and `patience` (4) such iterations end the fit, as does `max_iterations` (200).
            `progress` is called after each, and may return False to stop. `threads` (1) can
            change the rounding.

    """
    architecture = choice(cell, "cell", ("lstm", "gru"))
    sizes = {"width": width, "layers": layers, "context": context, "components": components}
    rows = _core.Rows(data, lengths, [], [])
    return _fit(architecture, sizes, rows, emission, symbols, Training(**options))


def fit_transformer(
    data: Data,
    *,
    emission: str | None = None,
    width: int | None = None,
    layers: int = 2,
    heads: int = 4,
    context: int = 32,
    components: int | None = None,
    symbols: Iterable[str | int] | None = None,
    lengths: ArrayLike | None = None,
    **options: Any,
) -> NeuralFit:
    """Fits a causal Transformer that predicts each row from those before it.

    Each layer attends to the last `context` rows with so many `heads`, which divide the width. The
    other arguments are those of `fit_recurrent`.
    """
    sizes = {"width": width, "layers": layers, "context": context, "components": components}
    rows = _core.Rows(data, lengths, [], [])
    return _fit(
        "transformer", sizes | {"heads": heads}, rows, emission, symbols, Training(**options)
    )
