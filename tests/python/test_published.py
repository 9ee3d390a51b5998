"""Results from Zucchini and MacDonald, Durbin et al. and Stamp."""

import numpy as np
import pytest

import markovkit as mk


@pytest.mark.parametrize(
    ("rates", "iterates"),
    [
        ([10, 30], [413.27542, 343.76023, 343.13618, 341.87871]),
        ([10, 20, 30], [342.90781, 332.12143, 330.63689, 328.52748]),
    ],
)
def test_baum_welch_gives_the_books_iterates(published, rates, iterates):
    counts = published("earthquakes/earthquakes.csv")["count"]
    states = len(rates)
    transitions = 0.1 + np.eye(states) * (1 - 0.1 * states)
    model = mk.HMM(np.full(states, 1 / states), transitions, mk.Poisson(rates))
    fit = model.fit(counts, method="baum-welch", max_iterations=30, tolerance=0)
    assert -fit.history[[0, 1, 2, 30]] == pytest.approx(iterates, abs=1e-5)
    stepped = model.maximize(model.expect(counts))
    assert -stepped.log_likelihood(counts) == pytest.approx(iterates[1], abs=1e-5)


@pytest.mark.parametrize(
    ("start", "cost", "aic", "bic", "rates"),
    [
        (None, 329.46028, 676.9206, 700.976, [13.14573, 19.72101, 29.71437]),
        ("estimated", 328.52748, 679.055, 708.4561, [13.13376, 19.71316, 29.70972]),
    ],
)
def test_a_default_fit_finds_the_books_maximum(published, start, cost, aic, bic, rates):
    counts = published("earthquakes/earthquakes.csv")["count"]
    fit = mk.fit_hmm(counts, states=3, emission="poisson", start=start)
    assert -fit.log_likelihood == pytest.approx(cost, abs=1e-5)
    assert (fit.aic, fit.bic) == pytest.approx((aic, bic), abs=1e-3)
    assert np.sort(fit.model.emission.rates.ravel()) == pytest.approx(rates, abs=2e-3)


def test_viterbi_catches_the_dishonest_casino(published):
    casino = published("textbook/casino.csv")
    dice = mk.Categorical([[1 / 6] * 6, [0.1] * 5 + [0.5]], symbols=range(1, 7))
    model = mk.HMM([0.5, 0.5], [[0.95, 0.05], [0.1, 0.9]], dice, columns=["roll"])
    path = model.viterbi(casino)
    assert model.log_likelihood(casino) == pytest.approx(-516.927712, abs=1e-6)
    assert path.log_probability == pytest.approx(-539.494003, abs=1e-6)
    loaded = np.r_[49:67, 79:113, 180:193, 271:290]
    assert (np.flatnonzero(path.states) + 1).tolist() == loaded.tolist()
    assert (path.states == (casino["die"] == "L")).sum() == 272


def test_stamps_tree_rings():
    rings = mk.Categorical([[0.1, 0.4, 0.5], [0.7, 0.2, 0.1]], symbols="SML")
    model = mk.HMM([0.6, 0.4], [[0.7, 0.3], [0.4, 0.6]], rings)
    assert np.exp(model.log_likelihood("SMSL")) == pytest.approx(0.0096296)
    assert model.viterbi("SMSL").states.tolist() == [1, 1, 1, 0]
    assert np.exp(model.viterbi("SMSL").log_probability) == pytest.approx(0.0028224)
    hot = [0.1881698, 0.5194318, 0.2288776, 0.8039794]
    assert model.smooth("SMSL")[:, 0] == pytest.approx(hot, abs=1e-7)
    assert model.most_likely_states("SMSL").states.tolist() == [1, 0, 1, 0]
