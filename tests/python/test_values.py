"""Models and results as Python values."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import markovkit as mk
from specimens import FORMS, TRANSITIONS, blocks, letters, levels, pairs, random_model, two_states


def pickled(value):
    return pickle.loads(pickle.dumps(value))


def test_parameters_are_read_only_and_outlive_the_model():
    model = random_model("gaussian-mixture full")
    emission = model.emission
    arrays = [model.start, model.transitions, emission.weights, emission.means]
    arrays += [emission.variances, emission.covariances, letters().emission.probabilities]
    copies = [array.copy() for array in arrays]
    del model, emission
    for array, expected in zip(arrays, copies, strict=True):
        assert_array_equal(array, expected)
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_a_model_keeps_its_own_copy_of_the_parameters():
    rates = np.array([1.0, 2.0])
    model = two_states(mk.Poisson(rates))
    rates[0] = 9
    assert model.emission.rates.tolist() == [1, 2]
    with pytest.raises(AttributeError):
        model.start = [1, 0]


@pytest.mark.parametrize("form", FORMS)
def test_covariances_are_valid_input_whatever_the_form(form):
    model = random_model(f"gaussian {form}")
    assert model.emission.covariance == form
    emission = mk.Gaussian(model.emission.means, covariances=model.emission.covariances)
    rows = model.sample(20, seed=0).observations
    rebuilt = mk.HMM(model.start, model.transitions, emission)
    assert rebuilt.log_likelihood(rows) == pytest.approx(model.log_likelihood(rows))


def test_a_stationary_start_is_computed_and_remembered():
    model = mk.HMM("stationary", TRANSITIONS, mk.Poisson([1, 2]))
    assert_allclose([model.start, model.stationary()], [[2 / 3, 1 / 3]] * 2)
    assert pickled(model).start_rule == "stationary"
    assert model.with_start([1, 0]).start_rule == "fixed"


def test_names_survive_files_and_count_for_equality(tmp_path):
    model = pairs(state_names=["calm", "wild"], columns=["a", "b"]).with_names(by="id")
    model.save(tmp_path / "m.json")
    loaded = mk.load(str(tmp_path / "m.json"))
    assert (loaded.state_names, loaded.columns, loaded.by) == (["calm", "wild"], ["a", "b"], "id")
    assert len({model, loaded, copy.deepcopy(model), pairs()}) == 2
    assert model != "a model"
    assert "wild" in model.describe()


@pytest.mark.parametrize("symbols", [["sun", "rain", "fog"], [7, 100000, -1], ["none", 1, 2]])
def test_samples_are_symbols(symbols):
    model = letters(symbols)
    drawn = model.sample(200, seed=1).observations
    codes = letters(None).sample(200, seed=1).observations
    assert drawn.tolist() == [symbols[code] for code in codes]
    assert model.log_likelihood(drawn) == letters(None).log_likelihood(codes)


def test_samples_follow_their_states_and_their_seed():
    model = two_states(mk.Poisson([2, 40]))
    draw = model.sample(20_000, seed=np.int64(1))
    assert draw.observations.dtype == np.int64
    assert draw.observations[draw.states == 1].mean() == pytest.approx(40, abs=0.4)
    assert_array_equal(model.sample(20_000, seed=1).observations, draw.observations)
    assert not np.array_equal(model.sample(100).observations, model.sample(100).observations)


def test_paths_and_draws_pickle():
    path = levels().viterbi([pd.Series([0, 3], index=["x", "y"]), pd.Series([3])])
    restored = pickled(path)
    pd.testing.assert_series_equal(restored.states[0], path.states[0])
    assert restored.log_probability == pytest.approx(sum(restored.log_probabilities))
    assert restored.log_probability == path.log_probability
    draw = letters().sample(5, seed=0)
    assert_array_equal(pickled(draw).observations, draw.observations)


def test_a_fit_pickles_whole():
    fit = mk.fit_hmm(blocks(), 2)
    restored = pickled(fit)
    for name in {name for name in dir(fit) if not name.startswith("_")} - {"summary", "report"}:
        assert_array_equal(getattr(restored, name), getattr(fit, name))
    assert restored.report().html() == fit.report().html()
    assert restored.summary() == fit.summary()


@pytest.mark.filterwarnings("ignore::markovkit.FitWarning")
def test_statistics_from_a_pickled_model_come_back_to_it():
    # Training takes the move from state 1 to state 0 to exactly zero.
    model = two_states(mk.Categorical(np.eye(2)))
    model = model.maximize(model.expect([0, 0, 1, 1]))
    assert model.transitions[1, 0] == 0
    parts = [pickled(pickled(model).expect(part)) for part in ([0, 0, 0, 1], [0, 1, 1])]
    assert_allclose(sum(parts).transitions, [[2, 2], [0, 1]])
    assert_allclose(model.maximize(parts[0] + parts[1]).transitions, [[0.5, 0.5], [0, 1]])
    with pytest.raises(TypeError):
        1 + parts[0]


def large_models():
    plain = random_model("gaussian diagonal", states=15)
    ring = mk.Edges((i, (i + step) % 150, 0.5) for i in range(150) for step in (0, 1))
    visited = mk.HMM(plain.start, plain.transitions, mk.Categorical(np.eye(15), "abcdefghijklmno"))
    parts = {"a": mk.Poisson(np.arange(15)), "b": mk.Gamma(np.ones(15), np.ones(15))}
    return [
        plain.with_start("stationary").with_transform("log"),
        plain.with_start(plain.start).with_names(states=list("abcdefghijklmno"), by="id"),
        plain.with_constraints(fixed=["means[0]"], tied=["variances"]),
        plain.with_priors(dirichlet={"transitions": 2}, sticky=3, conjugate={"means": (1, 2)}),
        mk.HMM(plain.start, plain.transitions, mk.Independent(parts), end=np.full(15, 0.1)),
        mk.HMM(np.full(150, 1 / 150), ring, mk.Poisson(np.arange(150))),
        mk.HMM(plain.start, plain.transitions, mk.LogDensities(15)),
        random_model("gaussian-mixture tied", states=15),
        visited.maximize(visited.expect("abcdefghijklmnoa")),  # Most moves become zero.
    ]


@pytest.mark.filterwarnings("ignore::markovkit.FitWarning")
def test_large_models_pickle_whole_without_their_text():
    for model in large_models():
        assert b'"format"' not in pickle.dumps(model)
        assert pickled(model).to_json() == model.to_json()


def test_a_damaged_pickle_is_refused():
    restore, (name, state) = large_models()[2].__reduce__()
    for matrix, message in [(state["matrix"][:-8], "size"), (bytes(8 * 15 * 15), "sums to 0")]:
        with pytest.raises(mk.InputError, match=message):
            restore(name, state | {"matrix": matrix})


@pytest.mark.parametrize("model", [mk.ARIMA(ar=[0.5]), mk.MarkovChain(TRANSITIONS)], ids=type)
def test_every_kind_finds_its_column_by_name(model):
    named = model.with_names(columns=["x"]).with_names(by="id")
    assert (named.columns, named.by) == (["x"], "id")
    frame = pd.DataFrame({"other": 5, "x": [0, 1, 1, 0]})
    assert named.log_likelihood(frame) == model.log_likelihood(frame["x"])


def test_a_mixture_tells_its_rules():
    model = mk.Mixture([0.5, 0.5], mk.Poisson([1, 2]))
    ruled = model.with_constraints(fixed=["rates[0]"]).with_priors(conjugate={"rates": (2, 3)})
    assert model.with_constraints(**ruled.constraints).with_priors(**ruled.priors) == ruled != model


def test_a_switching_models_path_has_its_probability():
    model = mk.SwitchingAutoregression(TRANSITIONS, intercepts=[0, 3], ar=[0.3], variances=1)
    x = model.sample(30, seed=1, threads=1).observations
    path = model.viterbi(x)
    assert model.log_probability(x, path.states) == pytest.approx(path.log_probability)


def test_a_small_models_repr_builds_it():
    for model in (pairs(columns=["a", "b"]), letters()):
        assert eval(repr(model), vars(mk)) == model


def test_reprs_stay_short():
    model = random_model("gaussian diagonal", states=100, columns=30)
    data = [np.zeros((500, 30))] * 100
    for value in (model, model.viterbi(data), model.expect(data), model.sample(1000)):
        assert repr(value).startswith(type(value).__name__)
        assert len(repr(value)) < 2500
