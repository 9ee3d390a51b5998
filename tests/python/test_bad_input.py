"""Bad input raises InputError, which names the cause."""

import json

import numpy as np
import pandas as pd
import pytest

import markovkit as mk
from specimens import START, TRANSITIONS, blocks, letters, levels, pairs, two_states

ONE = mk.Poisson([1, 2])
FRAME = pd.DataFrame({"a": [1.0, 2.0], "id": ["x", "y"]})


def refusal(message):
    return pytest.raises(mk.InputError, match=message)


def test_an_input_error_is_a_value_error():
    with pytest.raises(ValueError, match="empty"):
        levels().log_likelihood([])


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (levels(), np.array([[0, 0, 3, 3]]), "4 columns"),
        (pairs(), np.zeros(5), "1 column"),
        (pairs(), [np.zeros((2, 2)), np.zeros((2, 3))], "sequence 1 has 3 columns"),
        (levels(), np.zeros((2, 2, 2, 1)), "dimensions"),
        (levels(), [np.zeros(2), np.zeros((2, 2, 1))], "sequence 1.*dimensions"),
        (levels(), [0, np.inf], "step 1.*inf"),
        (levels(), [np.zeros(3), np.array([0, -np.inf])], "sequence 1, step 1.*inf"),
        (levels(), np.zeros(0), "empty|no (observations|values|rows)"),
        (levels(), np.zeros((3, 0)), "empty|no (observations|values|rows)|column"),
        (levels(), np.zeros((0, 3, 1)), "empty|no (observations|values|rows)"),
        (levels(), [np.zeros(2), np.zeros(0)], "sequence 1"),
        (letters(), "", "empty|no (observations|values|rows)"),
        (letters(), mk.Sequences(["ab", ""]), "sequence 1"),
        (letters(), "abz", 'step 2.*"z"'),
        (letters(None), [0, 3], "step 1.*3"),
        (letters(None), [0, -1], "step 1.*-1"),
        (letters(None), [0, 1.5], r"step 1.*1\.5"),
        (letters(), ["a", 1.5], r"1\.5"),
        (letters(), np.array([["a", "b"], ["b", "c"]]), r"list\(data\)"),
        (letters(), b"abc", "decode"),
        (levels(), "abc", '"a" is not a number'),
        (two_states(ONE), [1, 2, 2.5], r"step 2.*2\.5"),
        (two_states(ONE), [1, -2], "step 1.*-2"),
        (levels(), 3.5, "not float"),
        (levels(), {1, 2}, "not set"),
        (levels(), [1, [2]], "value 1.*list"),
        (levels(), np.array([1j]), "complex"),
        (levels(), pd.Series(pd.date_range("2020", periods=2), name="day"), '"day".*datetime'),
        (pairs(), FRAME, "\"id\" holds 'x'"),
        (pairs(columns=["a", "b"]), FRAME, 'no column named "b"'),
        (levels(columns=["a"]).with_names(by="id"), FRAME, "groupby"),
        (levels(), [FRAME[["a"]], FRAME[["a"]].add_prefix("b")], "differ in their columns"),
        (levels(), [[0, 1], [2, 3]], r"np\.array\(data\).*Sequences\(data\)"),
        (letters(), ["abcabcab", "ccbbaacc"], r"Sequences\(data\).*np\.array\(data\)"),
    ],
)
def test_bad_data(model, data, message):
    with refusal(message):
        model.log_likelihood(data)


def test_long_tokens_are_not_in_doubt_if_the_model_knows_them():
    model = letters(["overcast", "sunshine", "downpour"])
    assert model.log_likelihood(["sunshine", "overcast"]) == letters().log_likelihood("ba")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lengths": [2, 1]}, "3.*4|4.*3"),
        ({"lengths": [4, 0]}, "sequence 1|length"),
        ({"lengths": [5, -1]}, "lengths"),
        ({"lengths": [1.5, 2.5]}, r"lengths.*1\.5"),
        ({"lengths": []}, "lengths"),
        ({"lengths": 4}, "lengths"),
        ({"threads": -1}, "threads.*-1"),
        ({"threads": 1.5}, r"threads.*1\.5"),
    ],
)
def test_bad_options(options, message):
    with refusal(message):
        levels().smooth(np.zeros(4), **options)


@pytest.mark.parametrize("data", [[np.zeros(4)], mk.Sequences([[0] * 4]), np.zeros((1, 4, 1))])
def test_lengths_cannot_cut_a_list(data):
    with refusal("sequences already"):
        levels().smooth(data, lengths=[2, 2])


@pytest.mark.parametrize(
    ("states", "message"),
    [([0, 1], "2.*3|3.*2"), ([0, 1, 2], "states.*2"), ([0, 0.5, 1], r"0\.5"), ("aba", "names")],
)
def test_bad_paths(states, message):
    with refusal(message):
        levels().log_probability([0, 1, 2], states)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: mk.HMM(START, [[1.2, -0.2], [0.2, 0.8]], ONE), r"transitions.*-0\.2"),
        (lambda: mk.HMM(START, [[0.5, 0.4], [0.2, 0.8]], ONE), r"transitions.*0\.9"),
        (lambda: mk.HMM(START, [[1], [0.2, 0.8]], ONE), "transitions must be a rectangular"),
        (lambda: mk.HMM(START, [(0, 1, 1.0), (1, 0, 1.0)], ONE), "Edges"),
        (lambda: mk.HMM([0.5, np.nan], TRANSITIONS, ONE), "start.*nan"),
        (lambda: mk.HMM([1], TRANSITIONS, ONE), "start"),
        (lambda: mk.HMM("estimated", TRANSITIONS, ONE), "stationary"),
        (lambda: two_states(mk.Poisson([1, 2, 3])), "3"),
        (lambda: levels(state_names=["only"]), "names"),
        (lambda: mk.Poisson(3), "rates must be an array"),
        (lambda: mk.Poisson([1, -1]), "rates.*-1"),
        (lambda: mk.Gaussian([0, 1]), "variances"),
        (lambda: mk.Gaussian([0, 1], [1, 0]), "variance"),
        (lambda: mk.Gaussian([0, np.inf], [1, 1]), "means.*inf"),
        (lambda: mk.Gaussian([[0, 0]], covariances=[[[1, 2], [2, 1]]]), "positive definite"),
        (lambda: letters("aab"), '"a"'),
        (lambda: letters("ab"), "symbols"),
        (lambda: letters(["a", "b", None]), "None"),
        (lambda: levels().sample(-1), "length"),
        (lambda: levels().maximize(pairs().expect(np.zeros((2, 2)))), "model"),
        (lambda: levels().expect([0]) + pairs().expect(np.zeros((2, 2))), "model"),
        (lambda: mk.Sequences("abc"), r"Sequences\(\[data\]\)"),
    ],
)
def test_bad_parameters(build, message):
    with refusal(message):
        build()


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (blocks(), {"states": 0}, "state"),
        (blocks(), {"states": -2}, "states.*-2"),
        (blocks(), {"states": 2, "emission": "normal"}, "normal.*gaussian"),
        (blocks(), {"states": 2, "covariance": "diag"}, "diag.*diagonal"),
        (blocks(), {"states": 2, "start": "uniform"}, "uniform.*stationary"),
        (blocks(), {"states": 2, "emission": "poisson"}, "-1"),
        (blocks()[None], {"states": 2}, r"more columns than rows.*data\.T"),
        (["ACGTACGTAC", "GGGTTTAAAC"], {"states": 2}, "Sequences"),
    ],
)
def test_bad_fits(data, options, message):
    with refusal(message):
        mk.fit_hmm(data, **options)


def test_an_impossible_sequence_is_named_with_its_first_impossible_step():
    model = mk.HMM([1, 0], [[0.9, 0.1], [0, 1]], mk.Categorical(np.eye(2)))
    data = mk.Sequences([[0, 0, 1], [0, 1, 0]])
    assert model.log_likelihood(data, per_sequence=True)[1] == -np.inf
    for verb in (model.viterbi, model.fit):
        with refusal("sequence 1, step 2"):
            verb(data)


def test_bad_files(tmp_path):
    path = tmp_path / "model.json"
    with refusal(r"model\.json.*No such file"):
        mk.load(path)
    path.write_text(levels().to_json()[:-20])
    with refusal(r"model\.json.*(truncated|cut|end)"):
        mk.load(path)
    path.write_text(json.dumps(json.loads(levels().to_json()) | {"version": 99}))
    with refusal(r"model\.json.*version 99"):
        mk.load(path)
    path.write_bytes(b'{"format": "\xff\xfe"}')
    with refusal(r"model\.json"):
        mk.load(path)
    with refusal("absent"):
        levels().save(tmp_path / "absent" / "model.json")
