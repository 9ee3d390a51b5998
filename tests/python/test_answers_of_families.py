"""Streams, paths, imputing and backtests reach every family through the Emission interface."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import markovkit as mk
from specimens import two_states

EMISSIONS = {
    "bernoulli": lambda: mk.Bernoulli([0.1, 0.9]),
    "binomial": lambda: mk.Binomial(probabilities=[0.2, 0.7], trials=9),
    "poisson": lambda: mk.Poisson([240, 265]),
    "negative-binomial": lambda: mk.NegativeBinomial([2, 30], [3, 5]),
    "gamma": lambda: mk.Gamma([2, 9], [1, 2]),
    "student-t": lambda: mk.StudentT([0, 6], [1, 2], [4, 6]),
    "von-mises": lambda: mk.VonMises([3.1, 0], [4, 2]),
    "zero-inflated-gamma": lambda: mk.ZeroInflatedGamma([2, 9], [1, 2], [0.7, 0.1]),
    "multinomial": lambda: mk.Multinomial([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]], trials=6),
    "independent": lambda: mk.Independent(
        {
            "step": mk.Gamma([2, 9], [1, 2]),
            "act": mk.Categorical([[0.9, 0.1], [0.3, 0.7]], ["rest", "run"]),
        }
    ),
}


def drawn(model, length):
    rows = model.sample(length, seed=1).observations
    if model.emission.family == "independent":
        return pd.DataFrame(rows, columns=["step", "act"]).infer_objects()
    return pd.DataFrame(rows)


@pytest.mark.parametrize("family", EMISSIONS)
def test_answers_agree_with_the_engine(family):
    model = two_states(EMISSIONS[family]())
    rows = drawn(model, 150)
    rows = rows.mask(np.outer(np.arange(150) % 11 == 5, np.ones(rows.shape[1], bool)))
    stream = mk.Filter(model)
    singly = [stream.update(row) for row in np.squeeze(rows.to_numpy())]
    assert_allclose(singly, model.filter(rows), atol=1e-12)
    assert_array_equal(singly, mk.Filter(model).update(rows))
    decoder, best = mk.StreamingViterbi(model), model.viterbi(rows)
    states = np.concatenate([decoder.update(rows), decoder.finish()])
    assert model.log_probability(rows, states) == pytest.approx(best.log_probability)
    assert model.best_paths(rows, 2)[0].log_probability == pytest.approx(best.log_probability)
    result = model.backtest(rows, start=100)
    expected = model.log_likelihood(rows) - model.log_likelihood(rows[:100])
    assert result.count * result.log_score == pytest.approx(expected)
    assert model.backtest(rows, start=100, refit=50).log_score == pytest.approx(
        result.log_score, abs=0.3
    )
    for filled in (model.impute(rows), model.sample_missing(rows, seed=1)):
        assert filled.notna().all(axis=None)
        assert_array_equal(np.ravel(filled[:5]), np.ravel(rows[:5]))


@pytest.mark.parametrize("family", EMISSIONS)
def test_online_em_learns_the_chain_and_keeps_the_emission(family):
    truth = two_states(EMISSIONS[family]())
    rows = drawn(truth, 20_000)
    stream = mk.OnlineEM(mk.HMM(truth.start, [[0.6, 0.4], [0.4, 0.6]], truth.emission))
    stream.update(rows)
    assert stream.model.log_likelihood(rows) > truth.log_likelihood(rows) - 0.004 * len(rows)
