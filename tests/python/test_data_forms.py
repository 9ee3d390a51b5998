"""Every form of data gives the same numbers, and results take the form of the input."""

import array
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import markovkit as mk
from specimens import letters, levels, pairs, two_states

VALUES = [0, 1, 4, 3, 0]
NUMBERS = np.array(VALUES, float)
TABLE = np.array([[0.5, 9], [1, 12], [3, 15], [2, 13]])


def read_only(values):
    values.flags.writeable = False
    return values


def unaligned(values):
    return np.frombuffer(b"\0" + values.tobytes(), offset=1)


def ids(value):
    return f"{type(value).__name__}-{getattr(value, 'dtype', '')}"


@pytest.mark.parametrize(
    "data",
    [
        VALUES,
        tuple(VALUES),
        [0.0, 1, np.float32(4), Decimal(3), False],
        *(NUMBERS.astype(code) for code in [*"bBhHiIlLqQefgO", ">f8", ">i4"]),
        np.repeat(NUMBERS, 2)[::2],
        NUMBERS[::-1].copy()[::-1],
        NUMBERS[:, None],
        read_only(NUMBERS.copy()),
        unaligned(NUMBERS),
        np.ma.array(NUMBERS),
        array.array("d", VALUES),
        pd.Index(VALUES),
        *(pd.Series(VALUES, dtype=dtype) for dtype in ("int8", "Int64", "Float32", object)),
        pd.DataFrame({"x": VALUES}),
    ],
    ids=ids,
)
def test_numbers_of_any_type_and_layout_score_the_same(data):
    assert levels().log_likelihood(data) == levels().log_likelihood(NUMBERS)


@pytest.mark.parametrize(
    "data",
    [
        np.asfortranarray(TABLE),
        TABLE.astype(np.float32),
        TABLE.astype(object),
        pd.DataFrame(TABLE),
        pd.DataFrame(TABLE).convert_dtypes(),
        mk.Sequences([TABLE.tolist()]),
    ],
    ids=ids,
)
def test_tables_of_any_type_and_layout_score_the_same(data):
    assert pairs().log_likelihood(data) == pairs().log_likelihood(TABLE)


@pytest.mark.parametrize(
    "data",
    [
        np.array([0, np.nan, 3]),
        [0, None, 3],
        [0, pd.NA, 3],
        [0, np.ma.masked, 3],
        np.ma.masked_equal([0, -999, 3], -999),
        [np.ma.masked_equal([0.0, -999, 3], -999)],
        pd.Series([0, None, 3], dtype="Int64"),
        pd.Series([0, pd.NA, 3], dtype=object),
        mk.Sequences([[0, None, 3]]),
    ],
    ids=ids,
)
def test_a_missing_number_still_takes_its_transition(data):
    assert levels().log_likelihood(data) == pytest.approx(-4.209842440698633, rel=1e-13)


def test_a_partly_missing_row_of_a_frame_is_marginalised():
    frame = pd.DataFrame({"a": pd.array([0, None, 3], "Int64"), "b": [pd.NA] * 3})
    first_column = two_states(mk.Gaussian([0, 3], [1, 2]))
    assert pairs().log_likelihood(frame) == pytest.approx(first_column.log_likelihood([0, None, 3]))


@pytest.mark.parametrize(
    "data",
    [
        "cabc",
        list("cabc"),
        *(np.array(list("cabc"), dtype) for dtype in ("U", "S", "O", "T")),
        *(pd.Series(list("cabc"), dtype=dtype) for dtype in (object, "string", "category")),
        pd.Categorical(list("cabc"), categories=["unused", "c", "b", "a"]),
        pd.DataFrame({"letter": list("cabc")}),
    ],
    ids=ids,
)
def test_symbols_of_any_type_score_the_same(data):
    assert letters().log_likelihood(data) == letters(None).log_likelihood([2, 0, 1, 2])


@pytest.mark.parametrize(
    "data",
    [
        *(["c", gap, "a"] for gap in (None, np.nan, pd.NA)),
        np.ma.array(["c", "z", "a"], mask=[0, 1, 0]),
        *(pd.Series(["c", None, "a"], dtype=dtype) for dtype in ("string", "category")),
    ],
    ids=ids,
)
def test_a_missing_symbol_is_summed_over(data):
    total = np.logaddexp.reduce([letters().log_likelihood(f"c{s}a") for s in "abc"])
    assert letters().log_likelihood(data) == pytest.approx(total)


@pytest.mark.parametrize("dtype", ["string[pyarrow]", "large_string[pyarrow]"])
def test_arrow_strings_are_strings(dtype):
    pytest.importorskip("pyarrow")
    for words in (["c", None, "a", "c"], list("cab"), [None, None]):
        series = pd.concat([pd.Series(words, dtype=dtype)] * 2)
        assert letters().log_likelihood(series) == letters().log_likelihood(words * 2)
    assert mk.fit_chain(pd.Series(list("cabcab"), dtype=dtype)).model.symbols == list("abc")


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.none() | st.booleans() | st.integers(-(2**70), 2**70) | st.floats(-9, 9)))
def test_a_list_of_any_numbers_is_their_array(items):
    for values in ([1, *items], [np.int8(1), *items]):
        assert levels().log_likelihood(values) == levels().log_likelihood(np.array(values, float))


@pytest.mark.parametrize("least", [7, 2**31, 2**53, 2**63 - 2000, -(2**62)])
def test_whole_symbols_in_a_list_keep_every_digit(least):
    symbols = [least, least + 1, least + 2]
    assert letters(symbols).log_likelihood(symbols[::-1]) == letters().log_likelihood("cba")


def test_a_long_frame_of_mixed_types_is_its_numbers():
    rows = np.tile(TABLE, (50, 1))
    rows[7] = np.nan
    frame = pd.DataFrame(rows).astype({0: object, 1: "Int64"})
    assert pairs().log_likelihood(frame) == pairs().log_likelihood(rows)
    frame.loc[150, 0] = "n/a"
    with pytest.raises(mk.InputError, match="column \"0\" holds 'n/a'"):
        pairs().log_likelihood(frame)


def test_no_string_is_missing():
    model = letters(["NA", "", "nan"])
    assert model.log_likelihood(["nan", "NA", ""]) == letters().log_likelihood("cab")


def test_characters_are_not_bytes():
    assert letters("é字🙂").log_likelihood("🙂é字") == letters().log_likelihood("cab")


def test_the_byte_255_is_a_number():
    data = np.array([255, 0], np.uint8)
    assert levels().log_likelihood(data) == levels().log_likelihood([255, 0])
    assert letters([0, 1, 255]).log_likelihood(data) == letters().log_likelihood("ca")


def test_booleans_are_zero_and_one():
    flags = np.array([True, False, True])
    for model in (levels(), letters([False, True, 2])):
        assert model.log_likelihood(flags) == model.log_likelihood([1, 0, 1])


@pytest.mark.parametrize(
    "data",
    [
        [NUMBERS[:2], NUMBERS[2:]],
        (NUMBERS[:2], NUMBERS[2:, None]),
        *([NUMBERS[:2].astype(code), NUMBERS[2:].astype(code)] for code in "BilfO"),
        [NUMBERS[:2].astype(int), NUMBERS[2:]],
        [NUMBERS[:2], VALUES[2:]],
        np.array([NUMBERS[:2], NUMBERS[2:]], dtype=object),
        mk.Sequences([VALUES[:2], VALUES[2:]]),
        mk.Sequences(piece for piece in (NUMBERS[:2], NUMBERS[2:])),
    ],
    ids=ids,
)
def test_a_list_gives_a_list(data):
    joined = levels().smooth(NUMBERS, lengths=[2, 3])
    assert joined.shape == (5, 2)
    first, second = levels().smooth(data)
    assert_array_equal(first, joined[:2])
    assert_array_equal(second, joined[2:])
    path = levels().viterbi(data)
    assert [states.tolist() for states in path.states] == [[0, 0], [1, 1, 0]]
    assert levels().log_probability(data, path.states) == pytest.approx(path.log_probability)


@pytest.mark.parametrize(
    ("data", "lengths"),
    [
        (mk.Sequences(["ca", "bcc"]), None),
        (mk.Sequences([["c", "a"], "bcc"]), None),
        ([np.array(list("ca")), pd.Series(list("bcc"), dtype="category")], None),
        ("cabcc", [2, 3]),
        (list("cabcc"), np.array([2, 3])),
    ],
)
def test_many_sequences_of_symbols(data, lengths):
    scores = letters().log_likelihood(data, lengths=lengths, per_sequence=True)
    assert scores == pytest.approx([letters().log_likelihood(text) for text in ("ca", "bcc")])


def test_a_stack_gives_a_stack():
    stack = np.stack([TABLE, TABLE[::-1], TABLE + 1])
    assert_array_equal(pairs().filter(stack), pairs().filter(list(stack)))
    path = pairs().viterbi(stack)
    assert path.states.shape == (3, 4)
    assert pairs().log_probability(stack, path.states) == pytest.approx(path.log_probability)


def test_pandas_gives_pandas_on_the_same_index():
    series = pd.Series(NUMBERS, index=pd.date_range("2020-01-01", periods=5))
    model = levels(state_names=["low", "high"])
    expected = pd.DataFrame(model.smooth(NUMBERS), series.index, ["low", "high"])
    pd.testing.assert_frame_equal(model.smooth(series), expected)
    assert model.filter(series, lengths=[2, 3]).index.equals(series.index)
    first, second = model.viterbi([series[:2], series[2:]]).states
    assert first.index.append(second.index).equals(series.index)
    assert second.tolist() == [1, 1, 0]


def test_columns_are_matched_by_the_names_that_the_model_remembers():
    frame = pd.DataFrame({"note": list("wxyz"), "b": TABLE[:, 1], "a": TABLE[:, 0]})
    model = pairs(columns=["a", "b"])
    assert model.log_likelihood(frame) == model.log_likelihood(TABLE)
    assert model.log_likelihood([frame, frame]) == model.log_likelihood([TABLE, TABLE])
    assert model.log_likelihood(pd.DataFrame(TABLE)) == model.log_likelihood(TABLE)


def test_frames_in_a_list_are_matched_with_the_first():
    frame = pd.DataFrame(TABLE, columns=["a", "b"])
    first, second = pairs().log_likelihood([frame, frame[["b", "a"]]], per_sequence=True)
    assert first == second


@pytest.mark.parametrize("dtype", [np.float64, np.int64, np.int32, np.uint8])
@pytest.mark.parametrize(
    "form",
    [lambda x: x, lambda x: [x, x], lambda x: pd.Series(x, copy=False)],
    ids=["array", "list", "series"],
)
@pytest.mark.filterwarnings("ignore::markovkit.FitWarning")
def test_plain_arrays_are_read_where_they_lie(dtype, form):
    memory = np.arange(200, dtype=dtype) % 5
    data = form(memory)

    def overwrite(_):
        memory[:] = 2

    # A fit that had copied its data would never see the change.
    model = two_states(mk.Poisson([1, 3]))
    fit = model.fit(data, method="baum-welch", max_iterations=5, tolerance=0, progress=overwrite)
    assert fit.model.emission.rates == pytest.approx([2, 2])


def test_results_are_not_copied_into_numpy():
    data = pd.Series(np.zeros(100_000))
    tracemalloc.start()
    try:
        result = levels().smooth(data)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < result.to_numpy().nbytes / 10


def test_results_outlive_their_neighbours_and_can_be_changed():
    last = levels().smooth([NUMBERS] * 1000)[-1]
    last *= 2
    assert last.sum() == pytest.approx(10)
