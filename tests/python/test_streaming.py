"""Streams against enumeration and the batch calls."""

import copy
import json
import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import markovkit as mk
from enumerated import random_case
from specimens import KINDS, letters, levels, pairs, random_model, two_states
from test_exact_cases import CASES, build, exactly

SEEDS = st.integers(0, 10_000)
CUTS = st.sets(st.integers(1, 5)).map(lambda cuts: [0, *sorted(cuts), 6])
MAKERS = {
    "filter": mk.Filter,
    "smoother": lambda model: mk.FixedLagSmoother(model, 3),
    "viterbi": mk.StreamingViterbi,
    "online": lambda model: mk.OnlineEM(model, block=7),
}


def fed(stream, case, cuts):
    return [stream.update(**case.part(*cut)) for cut in pairwise(cuts)]


@given(SEEDS, CUTS)
def test_the_filter_is_the_posterior_given_the_rows_so_far(seed, cuts):
    case = random_case(seed, length=6)
    stream = mk.Filter(case.model)
    expected = [case.posteriors(length, ending=False)[-1] for length in range(1, 7)]
    assert_allclose(np.vstack(fed(stream, case, cuts)), expected, atol=1e-13)
    assert stream.log_likelihood == pytest.approx(special.logsumexp(case.paths(ending=False)[1]))


@given(SEEDS)
def test_a_filter_forecasts_as_the_model_does(seed):
    case = random_case(seed)
    stream = mk.Filter(case.model)
    for step in range(3):
        stream.update(case.rows[step], **{name: rows[step] for name, rows in case.given.items()})
    expected = [case.known_until(3).posteriors(length, ending=False)[-1] for length in (4, 5)]
    assert_allclose(stream.forecast(**case.future(3, 5)).states, expected, atol=1e-13)


@given(SEEDS, CUTS, st.sampled_from([0, 1, 2, 9]))
def test_the_smoother_is_the_posterior_given_lag_more_rows(seed, cuts, lag):
    case = random_case(seed, length=6)
    stream = mk.FixedLagSmoother(case.model, lag)
    expected = [case.posteriors(step + lag + 1, ending=step + lag >= 6)[step] for step in range(6)]
    assert_allclose(np.vstack([*fed(stream, case, cuts), stream.finish()]), expected, atol=1e-13)


@given(SEEDS, CUTS)
def test_streamed_states_make_the_most_probable_path(seed, cuts):
    case = random_case(seed, length=6)
    stream = mk.StreamingViterbi(case.model)
    paths, logs = case.paths()
    states = np.concatenate([*fed(stream, case, cuts), stream.finish()])
    assert logs[(paths == states).all(axis=1)] == pytest.approx([logs.max()])
    assert stream.log_probability == pytest.approx(logs.max())


@given(SEEDS)
def test_a_state_is_given_as_soon_as_the_best_paths_agree_on_it(seed):
    case = random_case(seed, length=5, kinds=["gaussian full"])
    case.rows[np.isnan(case.rows)] = 0.1 * np.arange(np.isnan(case.rows).sum())
    stream = mk.StreamingViterbi(case.model)
    for length in range(1, 6):
        stream.update(**case.part(length - 1, length))
        paths, logs = case.paths(length, ending=False)
        ends = [paths[:, -1] == state for state in np.unique(paths[:, -1])]
        best = np.array([paths[own][logs[own].argmax()] for own in ends])
        assert stream.pending == (best != best[0]).any(axis=0).sum()


@pytest.mark.parametrize("kind", KINDS)
def test_the_bits_do_not_depend_on_how_rows_are_cut(kind):
    for columns in (1, 3):
        model = random_model(kind, states=5, columns=columns)
        rows = model.sample(300, seed=1).observations.astype(float)
        rows[np.random.default_rng(0).random(rows.shape) < 0.1] = np.nan
        stream = mk.Filter(model)
        assert_array_equal([stream.update(row) for row in rows], mk.Filter(model).update(rows))


def test_tied_paths_go_to_the_lowest_states_as_in_viterbi():
    emission = mk.Categorical([[0.3, 0.2, 0.4, 0.1], [0.2, 0.3, 0.1, 0.4]])
    model = mk.HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], emission)
    rows = model.sample(20_000, seed=1).observations
    decoder, states = mk.StreamingViterbi(model), model.viterbi(rows).states
    assert_array_equal(np.concatenate([decoder.update(rows), decoder.finish()]), states)
    assert_array_equal(model.best_paths(rows, 2)[0].states, states)


@pytest.mark.parametrize("states", [8, 13, 37])
def test_streams_and_paths_of_many_states_agree_with_the_engine(states):
    model = random_model("gaussian diagonal", states=states)
    rows = model.sample(60, seed=1).observations
    rows[30] *= 100
    smoothed, smoother = model.smooth(rows), mk.FixedLagSmoother(model, 40)
    assert_allclose(smoother.update(rows)[5], model.smooth(rows[:46])[5], atol=1e-12)
    assert_allclose(smoother.finish(), smoothed[20:], atol=1e-12)
    moves = model.two_step_posteriors(rows)
    assert_allclose(moves.sum(axis=2), smoothed[:-1], atol=1e-12)
    assert_allclose(moves.sum(axis=1), smoothed[1:], atol=1e-12)
    decoder, best = mk.StreamingViterbi(model), model.viterbi(rows).states
    assert_array_equal(np.concatenate([decoder.update(rows), decoder.finish()]), best)
    assert_array_equal(model.best_paths(rows, 2)[0].states, best)


@pytest.mark.parametrize("kind", KINDS)
def test_single_rows_give_the_batch_filter(kind):
    model = random_model(kind, states=5, columns=1 if "spherical" in kind else 3)
    rows = model.sample(300, seed=1).observations
    stream = mk.Filter(model)
    assert_allclose([stream.update(row) for row in rows], model.filter(rows), atol=1e-12)
    assert (stream.steps, stream.log_likelihood) == (300, exactly(model.log_likelihood(rows)))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_underflow_changes_no_answer(case):
    model, data = build(case)
    filtering, decoding = mk.Filter(model), mk.StreamingViterbi(model)
    smoothing = mk.FixedLagSmoother(model, len(data))
    if case["log_likelihood"] == "-inf":
        for stream in (filtering, decoding, smoothing):
            with pytest.raises(mk.InputError, match=r"step \d.*impossible"):
                stream.update(data)
        return
    half = min(len(data) // 2, 1000)
    filtered = [filtering.update(value) for value in data[:half]]
    resumed = mk.Filter.from_json(filtering.to_json())
    assert_allclose(
        np.vstack([*filtered, resumed.update(data[half:])]), model.filter(data), atol=1e-10
    )
    assert resumed.log_likelihood == exactly(case["log_likelihood"])
    states = np.concatenate([decoding.update(data), decoding.finish()])
    assert_array_equal(states, model.viterbi(data).states)
    assert decoding.log_probability == exactly(case["viterbi_log_probability"])
    smoothing.update(data[:20_000])
    assert_allclose(smoothing.finish(), model.smooth(data[:20_000]), atol=1e-10)


@pytest.mark.parametrize("maker", MAKERS)
@settings(max_examples=25)
@given(SEEDS, st.integers(0, 39))
def test_a_saved_stream_goes_on_with_the_same_bits(maker, seed, cut):
    case = random_case(seed, length=40)
    stream = MAKERS[maker](case.model)
    if cut:
        stream.update(**case.part(0, cut))
    resumed = pickle.loads(pickle.dumps(stream))
    assert_array_equal(resumed.update(**case.part(cut, 40)), stream.update(**case.part(cut, 40)))
    assert resumed.model == stream.model


@pytest.mark.parametrize("maker", MAKERS)
def test_an_update_that_fails_changes_nothing(maker):
    model = mk.HMM([1, 0], [[0.9, 0.1], [0, 1]], mk.Categorical(np.eye(2)))
    stream = MAKERS[maker](model)
    stream.update([0, 0])
    before = stream.to_json()
    for rows, message in (([0] * 20 + [1, 0], "step 21.*impossible"), (7, "unknown symbol")):
        with pytest.raises(mk.InputError, match=message):
            stream.update(rows)
        assert stream.to_json() == before
    with pytest.raises(mk.InputError, match="one sequence"):
        stream.update([np.zeros(2), np.zeros(2)])


@pytest.mark.parametrize("maker", MAKERS)
def test_what_a_stream_remembers_does_not_grow(maker):
    stream = MAKERS[maker](levels())
    stream.update(levels().sample(50_000, seed=1).observations)
    assert len(stream.to_json()) < 2500


@pytest.mark.parametrize("maker", MAKERS)
def test_a_damaged_file_is_refused_by_name(maker, tmp_path):
    stream, path = MAKERS[maker](levels()), tmp_path / "stream.json"
    stream.update([0, 1.5, 1.5, 1.4, 1.6, 1.5, 1.5, 1.5, 1.5])
    stream.save(path)
    assert type(stream).load(path).steps == 9
    saved = json.loads(path.read_text())
    for name in saved["memory"]:
        damaged = copy.deepcopy(saved)
        damaged["memory"][name].append(3)
        path.write_text(json.dumps(damaged))
        with pytest.raises(mk.InputError, match=r"stream\.json"):
            type(stream).load(path)


@pytest.mark.parametrize("maker", MAKERS)
def test_an_empty_block_has_no_answers(maker):
    stream = MAKERS[maker](levels())
    assert (len(stream.update([])), stream.steps) == (0, 0)


def test_a_file_of_another_kind_is_refused():
    with pytest.raises(mk.InputError, match="not a saved stream"):
        mk.Filter.from_json(levels().to_json())
    with pytest.raises(mk.InputError, match='"viterbi", not a "filter"'):
        mk.Filter.from_json(mk.StreamingViterbi(levels()).to_json())


def test_one_observation_may_come_in_any_form():
    model = pairs(columns=["x", "y"])
    expected = model.filter(np.array([[1.0, 12]]))[0]
    forms = (
        [1, 12],
        np.array([1, 12]),
        {"y": 12, "x": 1},
        pd.Series({"day": "a", "y": 12, "x": 1}),
    )
    for row in forms:
        assert_allclose(mk.Filter(model).update(row), expected)
    masked = mk.Filter(model).update(np.ma.array([1, 999], mask=[False, True]))
    assert_allclose(masked, model.filter(np.array([[1, np.nan]]))[0])
    for value in (None, pd.NA, np.ma.masked, np.float32(1.5), np.array(1.5)):
        assert_allclose(mk.Filter(levels()).update(value), [0.5, 0.5], strict=True)
    with pytest.raises(mk.InputError, match="1 column, but the model has 2"):
        mk.Filter(model).update(1.0)
    assert_allclose(mk.Filter(levels()).update(0, labels=1), [0, 1])
    assert_allclose(mk.Filter(letters()).update("abc"), letters().filter("abc"))
    words = mk.Filter(letters(["dry", "wet", "snow"]))
    assert_allclose([words.update(word) for word in (None, "dry")], letters().filter([None, "a"]))
    with pytest.raises(mk.InputError, match='unknown symbol "hail"'):
        words.update("hail")
    with pytest.raises(mk.InputError, match="not a finite number"):
        mk.Filter(levels()).update(np.inf)


@pytest.mark.parametrize("maker", ["smoother", "viterbi", "online"])
def test_a_sequence_cannot_be_finished_where_it_cannot_end(maker):
    stream = MAKERS[maker](two_states(mk.Categorical(np.eye(2)), end=[0, 0.5]))
    stream.update(0)
    with pytest.raises(mk.InputError, match="cannot end"):
        stream.finish()
    stream.update(1)
    stream.finish()
    assert stream.steps == 0


def test_the_first_update_moves_each_state_by_its_share_of_the_evidence():
    model, rows = levels(), levels().sample(200, seed=1).observations
    stream = mk.OnlineEM(model, block=200)
    assert_allclose(stream.update(rows), model.filter(rows))
    moves = model.two_step_posteriors(rows).sum(axis=0)
    visits = moves.sum(axis=1)
    assert_allclose(
        stream.model.transitions, (moves + 10 * model.transitions) / (visits + 10)[:, None]
    )
    target, share = model.maximize(model.expect(rows)).emission, visits / (visits + 10)
    assert_allclose(stream.model.emission.means, [0, 3] + share * (target.means - [0, 3]))


@pytest.mark.parametrize("kind", ["poisson", "gaussian full", "gaussian-mixture diagonal"])
def test_one_pass_comes_near_the_maximum(kind):
    truth = random_model(kind, seed=3, states=2)
    rows = truth.sample(30_000, seed=1).observations
    start = mk.HMM([0.5, 0.5], np.full((2, 2), 0.5), truth.emission)
    start = start.with_parameter_values(
        [
            value + 0.7 if name.startswith(("means", "rates")) else value
            for name, value in zip(start.parameter_names, start.parameter_values, strict=True)
        ]
    )
    stream = mk.OnlineEM(start)
    stream.update(rows)
    loss = [
        (truth.log_likelihood(rows) - m.log_likelihood(rows)) / 30_000
        for m in (start, stream.model)
    ]
    assert loss[0] > 0.03
    assert loss[1] < 0.003


def test_one_pass_finds_logits_and_coefficients():
    given = dict(
        zip(
            ("covariates", "regressors"),
            np.random.default_rng(0).normal(size=(2, 40_000)),
            strict=True,
        )
    )
    logits, slopes = np.array([[[0, 0], [-2, 1]], [[-1, -1], [0, 0]]]), np.array([[0, 1], [4, -1]])
    truth = mk.HMM([1, 0], mk.LogitTransitions(logits), mk.GaussianRegression(slopes, [1, 1]))
    guess = mk.GaussianRegression([[-1, 0], [3, 0]], [2, 2])
    stream = mk.OnlineEM(mk.HMM([1, 0], mk.LogitTransitions(0 * logits), guess))
    stream.update(truth.sample(seed=1, **given).observations, **given)
    assert_allclose(stream.model.transitions.logits, logits, atol=0.15)
    assert_allclose(stream.model.emission.coefficients, slopes, atol=0.1)


def test_training_keeps_to_constraints():
    model = (
        levels().fit([0.0, 3], max_iterations=0, fixed={"means[0]": 0}, tied=["variances"]).model
    )
    stream = mk.OnlineEM(model)
    stream.update(2 * levels().sample(3000, seed=1).observations + 0.2)
    emission = stream.model.emission
    assert (emission.means[0], emission.variances[0]) == (0, emission.variances[1])
    assert emission.variances[0] == pytest.approx(4, rel=0.2)


def test_training_does_not_depend_on_how_rows_are_cut():
    rows = levels().sample(500, seed=1).observations
    whole, single = mk.OnlineEM(levels(), block=30), mk.OnlineEM(levels(), block=30)
    assert_array_equal(whole.update(rows), [single.update(value) for value in rows])
    assert (whole.model, whole.updates) == (single.model, 5)


def test_a_state_that_is_long_absent_keeps_its_parameters():
    model = mk.HMM([0.5, 0.5], [[0.99, 0.01], [0.01, 0.99]], mk.Gaussian([0, 6], [1, 1]))
    stream = mk.OnlineEM(model, growth=0)
    stream.update(np.random.default_rng(0).normal(size=5000) + np.linspace(0, -5, 5000))
    assert stream.model.emission.means == pytest.approx([-5, 6], abs=0.4)
    assert stream.update([6.0, 6.0])[-1, 1] > 0.99


def test_many_sequences_teach_the_start_and_the_end():
    emission = mk.Gaussian([0, 5], [1, 1])
    truth = mk.HMM([0.8, 0.2], [[0.7, 0.3], [0.4, 0.6]], emission, end=[0.05, 0.3])
    stream = mk.OnlineEM(two_states(emission, end=[0.15, 0.15]), block=4, growth=2)
    for seed in range(3000):
        stream.update(truth.sample(1000, seed=seed).observations)
        stream.finish()
    for name in ("start", "transitions", "end"):
        assert_allclose(getattr(stream.model, name), getattr(truth, name), atol=0.04)


@pytest.mark.parametrize("options", [{"block": 0}, {"growth": -1}, {"growth": np.nan}])
def test_bad_options_are_refused(options):
    with pytest.raises(mk.InputError, match=next(iter(options))):
        mk.OnlineEM(levels(), **options)
