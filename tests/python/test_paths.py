"""The k best paths, posterior draws, two-step posteriors, segments and imputed values."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import markovkit as mk
from enumerated import random_case
from specimens import letters, levels, pairs, two_states
from test_exact_cases import CASES, build, exactly

SEEDS = st.integers(0, 10_000)


@given(SEEDS, st.sampled_from([1, 7, 1000]))
def test_the_best_paths_are_the_first_of_all_paths_in_order(seed, count):
    case = random_case(seed)
    paths, logs = case.paths()
    listed = dict(zip(map(tuple, paths), logs, strict=True))
    best = case.model.best_paths(case.rows, count, **case.given)
    assert_allclose([path.log_probability for path in best], np.sort(logs)[::-1][:count])
    for path in best:
        assert listed.pop(tuple(path.states)) == pytest.approx(path.log_probability)


@given(SEEDS)
def test_drawn_paths_have_the_frequencies_of_the_posterior(seed):
    case, count = random_case(seed, length=4), 20_000
    paths, logs = case.paths()
    drawn = case.model.sample_paths(case.rows, count, seed, **case.given)
    digits = 3 ** np.arange(4)
    counts = np.bincount(drawn @ digits, minlength=81)[paths @ digits]
    assert counts.sum() == count
    expected = stats.binom(count, special.softmax(logs))
    assert np.minimum(expected.cdf(counts), expected.sf(counts - 1)).min() > 1e-7


@given(SEEDS)
def test_two_step_posteriors_are_sums_over_all_paths(seed):
    case = random_case(seed)
    paths, logs = case.paths()
    expected = np.zeros((4, 3, 3))
    for step in range(4):
        np.add.at(expected[step], (paths[:, step], paths[:, step + 1]), special.softmax(logs))
    found = case.model.two_step_posteriors(case.rows, **case.given)
    assert_allclose(found, expected, atol=1e-13)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_underflow_changes_no_answer(case):
    model, data = build(case)
    if case["log_likelihood"] == "-inf":
        for verb, more in (("best_paths", [2]), ("sample_paths", []), ("two_step_posteriors", [])):
            with pytest.raises(mk.InputError, match=r"impossible.*step \d"):
                getattr(model, verb)(data, *more)
        return
    best = model.best_paths(data, 4)
    assert best[0].log_probability == exactly(case["viterbi_log_probability"])
    assert_array_equal(best[0].states, model.viterbi(data).states)
    for path in best:
        assert path.log_probability == exactly(model.log_probability(data, path.states))
    data = data[:20_000]
    smoothed, moves = model.smooth(data), model.two_step_posteriors(data)
    assert_allclose(moves.sum(axis=2), smoothed[:-1], atol=1e-10)
    assert_allclose(moves.sum(axis=1), smoothed[1:], atol=1e-10)
    count = 100
    drawn = model.sample_paths(data, count, seed=1)
    assert np.isfinite(model.log_probability(data, drawn[0]))
    for state in range(model.states):
        chance = smoothed[:, state].clip(0, 1)
        spread = 6 * np.sqrt(chance * (1 - chance) / count) + 4 / count * (
            chance * (1 - chance) > 1e-9
        )
        assert (np.abs((drawn == state).mean(axis=0) - chance) <= spread + 1e-8).all()


def test_each_sequence_has_its_own_ranks_and_may_run_out():
    short, long = np.array([0.0]), np.array([0.0, 3, 1])
    best = levels().best_paths([short, long], 3)
    alone = levels().best_paths(long, 3)
    assert [path.states[0].tolist() for path in best] == [[0], [1], [-1]]
    assert [path.log_probabilities[1] for path in best] == [path.log_probability for path in alone]
    assert [path.possible for path in best] == [True, True, False]


def test_results_take_the_form_of_the_input():
    model, rows = levels(), levels().sample(12, seed=1).observations
    stack, listed = rows.reshape(3, 4, 1), [rows[:1], rows[1:]]
    assert model.sample_paths(stack, 5).shape == (3, 5, 4)
    assert [part.shape for part in model.sample_paths(listed, 5)] == [(5, 1), (5, 11)]
    assert model.two_step_posteriors(stack).shape == (3, 3, 2, 2)
    first, second = model.two_step_posteriors(listed)
    assert first.shape == (0, 2, 2)
    assert_array_equal(second, model.two_step_posteriors(rows[1:]))
    dated = pd.Series(rows, pd.date_range("2020-01-01", periods=12))
    assert model.sample_paths(dated, 5).columns.equals(dated.index)
    assert model.best_paths(dated, 2)[1].states.index.equals(dated.index)


def test_draws_repeat_with_a_seed_at_any_number_of_threads():
    model = levels()
    data = [model.sample(9000, seed=seed).observations for seed in range(4)]
    assert_array_equal(
        model.sample_paths(data, 3, seed=1, threads=1), model.sample_paths(data, 3, seed=1)
    )
    assert (model.sample_paths(data[0]) != model.sample_paths(data[0])).any()


@pytest.mark.parametrize("verb", ["best_paths", "sample_paths"])
@pytest.mark.parametrize(("count", "message"), [(0, "at least one"), (10**12, "the limit is")])
def test_a_count_out_of_range_is_refused(verb, count, message):
    with pytest.raises(mk.InputError, match=message):
        getattr(levels(), verb)([0.0, 1.0], count)


def test_segments_have_places_and_dates():
    days = pd.date_range("2020-02-27", periods=5)
    runs = levels().viterbi(pd.Series([-1.0, 0, 9, 9, 9], days)).segments()
    assert runs[["sequence", "start", "end", "length", "state"]].tolist() == [
        (0, 0, 2, 2, 0),
        (0, 2, 5, 3, 1),
    ]
    assert (list(runs.first), list(runs.last)) == (list(days[[0, 2]]), list(days[[1, 4]]))


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=8), min_size=1, max_size=4))
def test_segments_tile_each_sequence_with_the_longest_runs(states):
    runs = mk.segments(mk.Sequences(states))
    for sequence, own in enumerate(states):
        part = runs[runs.sequence == sequence]
        assert np.repeat(part.state, part.length).tolist() == own
        assert part.start.tolist() == [0, *part.end[:-1]]
        assert (np.diff(part.state) != 0).all()


def test_a_concatenated_path_needs_its_lengths():
    path = levels().viterbi([0.0, 0, 0], lengths=[1, 2])
    assert path.segments(lengths=[1, 2]).length.tolist() == [1, 2]
    with pytest.raises(mk.InputError, match="lengths="):
        path.segments()


def conditional_mean(emission, state, row):
    seen, gaps = ~np.isnan(row), np.isnan(row)
    if emission.family == "poisson":
        return emission.rates[state][gaps]
    weights = np.atleast_1d(emission.weights[state] if hasattr(emission, "weights") else 1.0).copy()
    means = emission.means[state].reshape(len(weights), 2)
    covariances = emission.covariances[state].reshape(len(weights), 2, 2)
    values = means[:, gaps]
    if seen.any():
        gap, variance = row[seen] - means[:, seen], covariances[:, seen, seen]
        values = values + covariances[:, :1, 1] / variance * gap
        weights *= stats.norm.pdf(gap, scale=np.sqrt(variance))[:, 0]
    return weights @ values / weights.sum()


@given(SEEDS)
def test_imputed_values_are_expectations_given_everything_else(seed):
    case = random_case(seed)
    expected = case.rows.copy()
    for step, weights in enumerate(case.posteriors()):
        emission, gaps = case.emission(step), np.isnan(case.rows[step])
        if emission.family == "categorical":
            expected[step] = (weights @ emission.probabilities).argmax() if gaps else expected[step]
        elif gaps.any():
            means = [conditional_mean(emission, state, case.rows[step]) for state in range(3)]
            expected[step, gaps] = weights @ means
    assert_allclose(case.model.impute(case.rows, **case.given), expected)


def test_drawn_values_follow_the_conditional_distribution():
    covariance = [[4, 1.8], [1.8, 1]]
    model = mk.HMM([1], [[1]], mk.Gaussian([[10, 0]], covariances=[covariance]))
    filled = model.sample_missing(np.tile([np.nan, 2], (5000, 1)), seed=1)
    assert (filled[:, 1] == 2).all()
    assert stats.kstest(filled[:, 0], stats.norm(13.6, np.sqrt(4 - 1.8**2)).cdf).pvalue > 1e-3


def test_values_drawn_in_one_gap_share_a_path():
    model = mk.HMM([0.5, 0.5], np.eye(2), mk.Poisson([0, 100]))
    filled = model.sample_missing(np.full((400, 3, 1), np.nan), seed=1) > 0
    assert (filled == filled[:, :1]).all()
    assert 150 < filled[:, 0].sum() < 250


def test_imputing_keeps_symbols_names_and_the_index():
    assert letters().impute(["c", None, "c"]).tolist() == ["c", "c", "c"]
    frame = pd.DataFrame({"x": [0, np.nan], "y": [10, 10]}, index=["p", "q"])
    filled = pairs().impute(frame)
    assert filled.where(frame.notna()).equals(frame.astype(float))
    assert filled.notna().all(axis=None)
    assert two_states(mk.Poisson([1, 2])).sample_missing([1, None]).dtype == np.int64
