"""hmmlearn's data, seeds and priors in the library's terms."""

from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from markovkit import _pandas
from markovkit._encode import unmasked
from markovkit._errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
Conjugates: TypeAlias = dict[str, tuple[Floats, float]]

# hmmlearn's priors may have a sum without rows, or rows without a sum. Ours come arbitrarily close.
_NO_ROWS = 1e-30
_NO_SUM = 1e-100
# One number for a covariance matrix goes into every entry, and ours has to be positive definite.
_RIDGE = 1e-12


def read_rows(X: Any, lengths: ArrayLike | None) -> tuple[NDArray[Any], ArrayLike]:
    """T x D rows and the lengths of their sequences. A list of tables is a sequence each."""
    if _pandas.is_table(X):
        _pandas.refuse_backwards(X)
    listed = isinstance(X, list | tuple) or getattr(X, "ndim", 0) == 3
    if listed and len(X) and np.ndim(X[0]) == 2:
        if lengths is not None:
            raise InputError("lengths cuts concatenated rows, but X holds sequences already")
        return np.concatenate([unmasked(piece) for piece in X]), [len(piece) for piece in X]
    if isinstance(X, list | tuple) and len(X) > 1 and np.shape(X[0]) != np.shape(X[-1]):
        raise InputError("the rows of X differ in length; a sequence is n_samples x n_features")
    rows = unmasked(X)
    if rows.ndim not in (1, 2) or rows.size == 0:
        raise InputError(f"X must be n_samples x n_features, but its shape is {rows.shape}")
    return rows.reshape(len(rows), -1), [len(rows)] if lengths is None else lengths


def lengths_in(X: Any, y: ArrayLike | None, lengths: ArrayLike | None) -> ArrayLike | None:
    """The second argument is hmmlearn's lengths, or a target that scikit-learn passes along."""
    if y is None or lengths is not None:
        return lengths
    values = np.asarray(y)
    if values.ndim == 0 or len(values) != len(X):
        return y
    # As many lengths as rows can only be ones.
    return y if values.ndim == 1 and np.ndim(X[0:1]) < 3 and (values == 1).all() else None


def to_seed(random_state: Seed) -> int | None:
    """A seed. A generator gives another at each call."""
    if random_state is None or isinstance(random_state, Integral):
        return None if random_state is None else int(random_state)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(7), "little")
    raise InputError(f"random_state must be None, a number or a RandomState, not {random_state!r}")


def to_floats(name: str, value: Any) -> Floats:
    """An array of numbers, or an error that names the attribute."""
    try:
        return np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from None


def shaped(name: str, value: Any, shape: tuple[int, ...]) -> Floats:
    """An attribute that has this shape, in which -1 stands for any size."""
    array = to_floats(name, value)
    sizes = zip(array.shape, shape, strict=False)
    if array.ndim != len(shape) or any(due not in (size, -1) for size, due in sizes):
        wanted = str(shape).replace("-1", "n_features")
        raise InputError(f"{name} must have the shape {wanted}, but it has {array.shape}")
    return array


def broadcast(name: str, value: Any, shape: tuple[int, ...]) -> Floats:
    """A prior for every entry: by NumPy's rules, or else along the first axes."""
    array = to_floats(name, value)
    for form in array, array.reshape(array.shape + (1,) * (len(shape) - array.ndim)):
        try:
            return np.broadcast_to(form, shape)
        except ValueError:
            continue
    raise InputError(f"{name} has the shape {array.shape}; give one number or the shape {shape}")


def conjugates(name: str, modes: Floats, weights: Floats) -> Conjugates:
    """Priors by name. The first axes of `modes` are those of `weights`."""
    if not weights.any():
        return {}
    if (weights == weights.flat[0]).all():
        return {name: (modes, float(weights.flat[0]))}
    return {
        f"{name}[{', '.join(map(str, index))}]": (modes[index], float(weight))
        for index, weight in np.ndenumerate(weights)
    }


def ratio_priors(name: str, sums: Floats, rows: Floats, source: str) -> Conjugates:
    """The priors that add `sums` above the line of an estimate and `rows` below it.

    If `sums` has more axes than `rows`, its last two hold covariance matrices.
    """
    if (rows < 0).any() or (sums.ndim == rows.ndim and (sums < 0).any()):
        raise InputError(f"{source} amount to a negative count or sum, so they are no prior")
    if not rows.any() and not sums.any():
        return {}
    weights = np.maximum(rows, _NO_ROWS)
    if sums.ndim == rows.ndim:
        return conjugates(name, np.maximum(sums / weights, _NO_SUM), weights)
    modes = sums / weights[..., None, None]
    return conjugates(name, modes + np.eye(modes.shape[-1]) * (_RIDGE * modes + _NO_SUM), weights)
