"""A .npy file is read as the table of its values."""

import gzip
from pathlib import Path

import numpy as np
import pytest

from table_forms import KINDS, SKY, VALUES, WORDS, clean_results, results, save


@pytest.mark.parametrize(
    ("dtype", "order"),
    list(zip(["<f8", ">f8", "<f4", "<f2", "<i8", ">i2", "u1", "?"], "CF" * 4, strict=True)),
)
def test_an_array_of_any_type_is_the_table_of_its_values(program, model, dtype, order):
    array = np.random.default_rng(0).normal(0, 2, (3, 5, 2))
    array = np.asarray((abs(array) if dtype == "u1" else array).astype(dtype), order=order)
    np.save("d.npy", array)
    rows = (
        f"{k // 5},{x!r},{y!r}\n"
        for k, (x, y) in enumerate(array.reshape(-1, 2).astype(float).tolist())
    )
    save("d.csv", "id,x,y\n" + "".join(rows))
    emission = {"family": "gaussian", "means": [[0, 1], [3, 0]], "variances": [[1, 2], [1, 4]]}
    path = model(emission=emission, columns=["x", "y"], by="id")
    for command in ("score", "decode"):
        assert program.json(command, path, "d.npy") == program.json(command, path, "d.csv")


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_a_long_array_is_read_whole_also_when_its_size_is_unknown(program, model, dtype):
    values = np.random.default_rng(0).normal(size=50_001).astype(dtype)
    np.save("d.npy", values)
    packed = gzip.compress(Path("d.npy").read_bytes(), 1)
    Path("d.npy.gz").write_bytes(packed)
    path = model(emission={"family": "gaussian", "means": [0, 0], "variances": [1, 1]})
    expected = -np.sum(values.astype(float) ** 2 + np.log(2 * np.pi)) / 2
    for name in ("d.npy", "d.npy.gz"):
        assert program.json("score", path, name)["log_likelihood"] == pytest.approx(expected, 1e-12)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_takes_an_array(program, kind):
    np.save("d.npy", [float(value or "nan") for value in VALUES])
    expected = clean_results(program, kind)
    assert results(program, kind, "d.npy") == expected


def test_an_array_may_hold_symbols_or_spare_columns(program):
    np.save("words.npy", np.array(WORDS))
    np.save("wide.npy", np.array([[k, WORDS.count(word)] for k, word in enumerate(WORDS)]))
    expected = program.json("fit", "chain", save("d.csv", SKY))
    assert (
        program.json("fit", "chain", "words.npy")["model"]["symbols"]
        == expected["model"]["symbols"]
    )
    np.save("codes.npy", np.unique(WORDS, return_inverse=True)[1])
    assert program.json("fit", "chain", "codes.npy")["log_likelihood"] == expected["log_likelihood"]
    assert program.json("fit", "chain", "wide.npy", "--columns", 2)["model"]["symbols"] == [6, 12]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([1, "a", None], dtype=object), "pickled objects"),
        (np.zeros(3, dtype=[("x", "f8")]), "named fields"),
        (np.zeros(3, dtype=complex), '"<c16"'),
        (np.zeros((2, 2, 2, 2)), "4 dimensions"),
        (np.float64(3), "0 dimensions"),
        (np.zeros(0), "empty"),
        (np.zeros((2, 9)), "more columns than rows"),
        (np.array([1, np.inf, 2]), "d.npy:2"),
    ],
)
def test_an_array_that_is_no_data_is_refused(program, array, message):
    np.save("d.npy", array)
    assert message in program.error("fit", "hmm", "d.npy", "--states", 1)


def test_an_array_that_lacks_its_bytes_is_refused(program, model):
    np.save("d.npy", np.zeros(3))
    whole = Path("d.npy").read_bytes()
    vast = whole.replace(b"(3,), }" + b" " * 24, b"(99999999999, 99999999999,), }".ljust(31))
    for damaged in (whole[:8], whole[:40], whole[:-1], vast):
        Path("d.npy").write_bytes(damaged)
        assert "truncated" in program.error("score", model(), "d.npy")
