"""What holds for every model and all data."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax

import markovkit as mk
from specimens import KINDS, every_path, letters, random_model

pytestmark = pytest.mark.filterwarnings("ignore::markovkit.FitWarning")

seeds = st.integers(0, 2**32)
models = st.builds(
    random_model, st.sampled_from(KINDS), seeds, states=st.integers(1, 4), columns=st.integers(1, 3)
)
ragged = st.lists(st.integers(1, 40), min_size=1, max_size=12)


def draw_rows(model, length, seed, missing=0.0):
    rows = model.sample(length, seed).observations.astype(float).reshape(length, -1)
    rows[np.random.default_rng(seed).random(rows.shape) < missing] = np.nan
    return rows


@given(models, st.integers(1, 5), seeds)
def test_inference_equals_enumeration(model, length, seed):
    rows = draw_rows(model, length, seed, missing=0.2)
    paths, joint = every_path(model, rows)
    weights = softmax(joint)
    visits = np.eye(model.states)[paths]

    assert_allclose(model.log_likelihood(rows), logsumexp(joint), atol=1e-10)
    assert_allclose(model.smooth(rows), np.einsum("p,pts->ts", weights, visits), atol=1e-10)
    assert_allclose(model.viterbi(rows).log_probability, joint.max(), atol=1e-10)
    assert_allclose(model.log_probability(rows, paths[-1]), joint[-1], atol=1e-10)
    counts = np.einsum("p,pti,ptj->ij", weights, visits[:, :-1], visits[:, 1:])
    assert_allclose(model.expect(rows).transitions, counts, atol=1e-10)


@given(models, st.integers(1, 60), seeds)
def test_alpha_and_beta_give_the_filter_the_smoother_and_the_score(model, length, seed):
    rows = draw_rows(model, length, seed, missing=0.1)
    alpha, beta = model.log_forward(rows), model.log_backward(rows)
    assert_allclose(logsumexp(alpha + beta, axis=1), model.log_likelihood(rows), atol=1e-9)
    assert_allclose(softmax(alpha, axis=1), model.filter(rows), atol=1e-10)
    assert_allclose(softmax(alpha + beta, axis=1), model.smooth(rows), atol=1e-10)


@given(models, st.integers(2, 60), seeds)
def test_the_filter_ignores_the_future(model, length, seed):
    rows = draw_rows(model, length, seed)
    half = length // 2
    assert_allclose(model.filter(rows)[:half], model.filter(rows[:half]), atol=1e-12)


@given(models, ragged, seeds)
def test_many_sequences_give_what_each_gives_alone(model, lengths, seed):
    rows = draw_rows(model, sum(lengths), seed, missing=0.1)
    pieces = np.split(rows, np.cumsum(lengths)[:-1])
    alone = [model.log_likelihood(piece) for piece in pieces]
    assert_allclose(model.log_likelihood(pieces, per_sequence=True), alone, atol=1e-9)
    assert_array_equal(np.concatenate(model.smooth(pieces)), model.smooth(rows, lengths=lengths))
    added, together = sum(model.expect(piece) for piece in pieces), model.expect(pieces)
    for name in ("log_likelihood", "start", "transitions", "end", "emission"):
        assert_allclose(getattr(added, name), getattr(together, name), atol=1e-8)


@given(models, seeds)
def test_an_em_step_never_lowers_the_likelihood(model, seed):
    rows = draw_rows(model, 300, seed, missing=0.1)
    statistics = model.expect(rows)
    assert model.maximize(statistics).log_likelihood(rows) >= statistics.log_likelihood - 1e-8


@given(models)
def test_files_pickles_and_getters_keep_every_bit(model):
    emission = model.emission
    rebuilt = mk.HMM(model.start, model.transitions, type(emission)(**emission.parameters))
    rows = draw_rows(model, 20, seed=0)
    for copy in (rebuilt, mk.from_json(model.to_json()), pickle.loads(pickle.dumps(model))):
        assert copy == model
        assert copy.log_likelihood(rows) == model.log_likelihood(rows)
    assert pickle.loads(pickle.dumps(emission)) == emission


@given(st.lists(st.text(st.characters(codec="utf-8")), min_size=3, max_size=3, unique=True), seeds)
def test_the_spelling_of_symbols_changes_nothing(symbols, seed):
    codes = letters(None).sample(30, seed).observations
    tokens = [symbols[code] for code in codes]
    assert letters(symbols).log_likelihood(tokens) == letters(None).log_likelihood(codes)
