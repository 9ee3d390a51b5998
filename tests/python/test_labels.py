"""Known states, given to the passes of a model."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import markovkit as mk
from enumerated import Case, random_case
from specimens import levels


@given(st.integers(0, 10_000))
def test_every_pass_sums_over_the_paths_that_agree_with_the_labels(seed):
    free = random_case(seed)
    paths, rng = free.paths()[0], np.random.default_rng(seed)
    labels = np.where(rng.random(5) < 0.4, rng.choice(paths), -1)
    case = Case(free.model, free.rows, free.given | {"labels": labels})
    model, call, (paths, logs) = case.model, case.part(0, 5), case.paths()
    total, posteriors = special.logsumexp(logs), case.posteriors()
    assert model.log_likelihood(**call) == pytest.approx(total)
    assert model.expect(**call).log_likelihood == pytest.approx(total)
    assert model.viterbi(**call).log_probability == pytest.approx(logs.max())
    assert_allclose(model.smooth(**call), posteriors, atol=1e-12)
    assert_allclose(model.filter(**call)[2], case.posteriors(3, ending=False)[2], atol=1e-12)
    both = model.log_forward(**call) + model.log_backward(**call)
    assert_allclose(np.exp(both - total), posteriors, atol=1e-12)


def test_labels_may_be_names_and_follow_the_form_of_the_data():
    model, x = levels(state_names=["low", "high"]), np.array([0.0, 0.1, 0.2, 3.0])
    names = pd.Series([None, "high", None, None])
    assert_array_equal(model.most_likely_states(x[:2], labels=names[:2]).states[1], 1)
    each = model.log_likelihood(x, labels=names, lengths=[2, 2], per_sequence=True)
    expected = [model.log_likelihood(x[:2], labels=[-1, 1]), model.log_likelihood(x[2:])]
    assert_allclose(each, expected)
    with pytest.raises(mk.InputError, match="middle"):
        model.smooth(x, labels=["low", "middle", "low", "low"])


def test_a_weight_in_the_expectation_counts_as_copies():
    x, y = np.array([0.0, 2.5, 3.1]), np.array([0.2, -1.0])
    weighted, copied = levels().expect([x, y], weights=[2, 1]), levels().expect([x, x, y])
    assert weighted.log_likelihood == pytest.approx(copied.log_likelihood)
    assert_allclose(weighted.transitions, copied.transitions)


def test_known_states_are_scored_and_counted_across_the_tasks_of_a_long_pass():
    model, lengths = levels(), [70_000, 1, 3, 129_996]
    draw = model.sample(sum(lengths), seed=1)
    rows, states, firsts = draw.observations, draw.states, np.cumsum([0, *lengths[:-1]])
    moves = np.delete(np.column_stack([states[:-1], states[1:]]), firsts[1:] - 1, axis=0)
    counts = np.bincount(moves @ [2, 1]).reshape(2, 2)
    total = stats.norm.logpdf(rows, 3 * states).sum() + 4 * np.log(0.5)
    total += (counts * np.log(model.transitions)).sum()
    assert model.log_probability(rows, states, lengths=lengths) == pytest.approx(total, rel=1e-12)
    fitted = mk.fit_hmm(rows, labels=states, lengths=lengths, start="estimated").model
    assert_allclose(fitted.transitions, counts / counts.sum(axis=1, keepdims=True), rtol=1e-12)
    assert_allclose(fitted.emission.means, [rows[states == k].mean() for k in (0, 1)], rtol=1e-9)
