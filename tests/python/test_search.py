"""The default fit: where it ends, whatever the units, and what it refuses."""

import numpy as np
import pytest

import markovkit as mk
from specimens import blocks

pytestmark = pytest.mark.filterwarnings("ignore::markovkit.FitWarning")


def sticky(states, stay=0.95):
    return stay * np.eye(states) + (1 - stay) / states


def cycle(states):
    return 0.9 * np.roll(np.eye(states), 1, axis=1) + 0.1 / states


def assert_as_good_as_truth(truth, data, **options):
    fit = mk.fit_hmm(data, truth.states, **options)
    assert fit.log_likelihood > truth.fit(data, start=fit.model.start_rule).log_likelihood - 0.1
    return fit


@pytest.mark.parametrize(
    ("data", "emission", "states", "start", "published_cost"),
    [
        ("earthquakes:count", "poisson", 2, None, 342.31827),
        ("earthquakes:count", "poisson", 3, None, 329.46028),
        ("earthquakes:count", "poisson", 4, None, 327.8316),
        ("earthquakes:count", "poisson", 2, "estimated", 341.87870),
        ("earthquakes:count", "poisson", 3, "estimated", 328.52748),
        ("earthquakes:count", "poisson", 4, "estimated", 326.6749),
        ("geyser:waiting", None, 2, None, 1092.794),
        ("geyser:waiting", None, 3, None, 1051.138),
        ("geyser:waiting", None, 4, None, 1038.600),
        ("speed:rt", None, 2, "estimated", 88.7349),  # The most that rounds to 88.73.
    ],
)
def test_the_published_optima_are_met(published, data, emission, states, start, published_cost):
    folder, column = data.split(":")
    values = published(f"{folder}/{folder}.csv")[column]
    for seed in range(3):
        fit = mk.fit_hmm(values, states, emission, start=start, seed=seed)
        assert -fit.log_likelihood < published_cost + 5e-4
        assert fit.converged


def test_bic_gives_the_earthquakes_three_states(published):
    counts = published("earthquakes/earthquakes.csv")["count"]
    assert np.argmin([mk.fit_hmm(counts, states, "poisson").bic for states in range(1, 6)]) == 2


@pytest.mark.parametrize(
    ("transitions", "emission"),
    [
        (sticky(3), mk.Gaussian([0, 0, 0], [1, 6, 40])),
        (cycle(4), mk.Gaussian([0, 0, 3, 3], [1, 1, 1, 1])),
        (
            sticky(2),
            mk.Gaussian(np.zeros((2, 2)), covariances=[[[1, r], [r, 1]] for r in (-0.7, 0.7)]),
        ),
        (sticky(6), mk.Gaussian([0, 2, 4, 6, 8, 1000], np.ones(6))),
    ],
    ids=["variance", "dynamics", "correlation", "far"],
)
def test_states_are_found_however_they_differ(transitions, emission):
    truth = mk.HMM("stationary", transitions, emission)
    fit = assert_as_good_as_truth(truth, truth.sample(2000, seed=1).observations)
    assert 1 <= fit.starts_at_best <= fit.starts
    assert f"of {fit.starts} starts" in fit.summary()


def test_many_states_that_follow_one_another_at_an_uneven_pace_are_found():
    rng, states = np.random.default_rng(5), 14
    stays = np.append(rng.uniform(0.8, 0.97, states - 1), 1)
    moves = np.diag(stays) + np.diag(1 - stays[:-1], k=1)
    emission = mk.Gaussian(2.5 * rng.permutation(states), np.ones(states))
    truth = mk.HMM(np.eye(states)[0], moves, emission)
    data = [truth.sample(n, seed=n).observations for n in rng.integers(100, 220, 8)]
    assert_as_good_as_truth(truth, data, topology="left-to-right", restarts=8)


def test_many_states_that_overlap_but_last_are_found():
    means = 2.2 * np.array([divmod(state, 5) for state in range(20)])
    truth = mk.HMM("stationary", sticky(20, 0.92), mk.Gaussian(means, np.ones_like(means)))
    data = truth.sample(3000, seed=1).observations
    fit = mk.fit_hmm(data, 20, covariance="diagonal", restarts=2)
    assert fit.log_likelihood > truth.fit(data).log_likelihood - 5


def test_a_state_that_occurs_once_in_large_data_is_found():
    rng = np.random.default_rng(0)
    data = np.repeat(rng.integers(2, size=8000) * 4.0, 50) + rng.normal(size=400_000)
    data[123_400:123_500] += 15 - np.round(data[123_400:123_500].mean())
    truth = mk.HMM("stationary", sticky(3, 0.99), mk.Gaussian([0, 4, 15], [1, 1, 1]))
    assert_as_good_as_truth(truth, data)


def test_large_data_keep_a_fixed_start_and_a_symbol_that_the_search_did_not_see():
    emission = mk.Categorical([[0.1, 0.1, 0.8], [0.8, 0.1, 0.1]])
    data = mk.HMM([1, 0], sticky(2), emission).sample(400_000, seed=0).observations.astype(int)
    data[:30], data[234_567] = 2, 3
    model = mk.fit_hmm(data, 2, "categorical", start=[1, 0]).model
    assert model.start.tolist() == [1, 0]
    assert model.emission.probabilities[:, :3] == pytest.approx(emission.probabilities, abs=0.01)


@pytest.mark.parametrize(
    ("emission", "form"),
    [
        ("gaussian", "full"),
        ("gaussian", "diagonal"),
        ("gaussian", "tied"),
        ("gaussian-mixture", None),
    ],
)
@pytest.mark.parametrize(
    ("scale", "offset", "dtype"),
    [(1e-6, 0, float), (1e6, 0, float), (1, 1e9, float), (1, 0, np.float32), (1, 0, np.int64)],
)
def test_units_and_types_change_no_state(emission, form, scale, offset, dtype):
    means = np.array([[[0, 0], [3, -3]], [[7, 3], [9, 7]], [[14, -4], [17, 0]]]) * 1000
    mixture = mk.GaussianMixture(np.full((3, 2), 0.5), means, np.full((3, 2, 2), 1e6))
    rows = mk.HMM("stationary", sticky(3), mixture).sample(600, seed=0).observations.round()
    scales, offsets = np.array([scale, 1]), np.array([offset, 0])
    changed = (rows * scales + offsets).astype(dtype)
    plain, fit = (mk.fit_hmm(x, 3, emission, covariance=form) for x in (rows, changed))
    assert fit.model.viterbi(changed).states.tolist() == plain.model.viterbi(rows).states.tolist()
    assert fit.log_likelihood == pytest.approx(plain.log_likelihood - 600 * np.log(scale), abs=1e-5)
    before, after = plain.model.emission, fit.model.emission
    assert (after.means - offsets) / scales == pytest.approx(before.means, abs=0.5)
    assert after.variances / scales**2 == pytest.approx(before.variances, rel=1e-3)
    assert fit.model.transitions == pytest.approx(plain.model.transitions, abs=1e-5)


def test_states_that_are_the_same_are_reported():
    fit = mk.fit_hmm([3] * 40, 2, "poisson")
    assert any("state 0 and state 1" in warning for warning in fit.warnings)


def test_a_component_of_two_rows_is_reported():
    mixture = mk.GaussianMixture([[0.9, 0.1]], [[5, 50]], [[25, 1]])
    fit = mk.HMM([1], [[1]], mixture).fit(np.append(blocks(), [50, 50.1]))
    assert any("component 1 explains only 2.0 rows" in warning for warning in fit.warnings)


def test_progress_can_stop_a_search_with_the_best_model_so_far():
    stages = []
    fit = mk.fit_hmm(blocks(), 2, progress=lambda now: stages.append(now.stage) or False)
    assert (stages, fit.stop_reason, fit.converged) == (["searching"], "stopped", False)
    assert fit.log_likelihood == pytest.approx(fit.model.log_likelihood(blocks()))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (blocks(), {"states": 1_000_000}, "cannot fit 1000000 states to 200 rows"),
        (np.arange(2e6), {"states": 1_000_000}, "the limit is 4096"),
        (blocks(), {}, "states is 0 or not given"),
        (blocks(), {"states": 2, "emission": "poisson", "covariance": "full"}, "covariance is for"),
        (blocks(), {"states": 2, "components": 2}, "components is for"),
        (blocks(), {"states": 2, "emission": "gaussian-mixture", "components": 10**12}, "cannot"),
        (blocks(), {"states": 2, "emission": "gaussian", "symbols": "ab"}, "symbols is for"),
        (blocks(), {"states": 2, "restarts": 0}, "restarts is 0"),
        (blocks(), {"states": 2, "tolerance": np.nan}, "tolerance is nan"),
        (blocks(), {"states": 2, "start": "fixed"}, "needs its probabilities"),
        (blocks(), {"states": 2, "topology": "left-to-right", "start": "stationary"}, "for good"),
        (blocks(), {"states": 3, "topology": np.eye(2)}, "shape 2 x 2"),
        (blocks(), {"topology": [[1, 1], [0, 0]]}, "row 1 of topology"),
        (blocks(), {"states": 2, "weights": [0]}, "weight zero"),
        (blocks(), {"states": 2, "weights": [1, 1]}, "2 weights for 1"),
        (blocks(), {"states": 2, "labels": [0, 1]}, "2 labels for 200"),
        ([1, 2, 3], {"states": 2, "labels": [0, 1, 2]}, "step 2: there is no state 2"),
        ([1, 2, 3], {"states": 2, "labels": [0, 0.5, 1]}, "step 1: the label 0.5"),
        ([1, 2, 3], {"labels": "aab", "state_names": ["a", "c"]}, 'the label "b"'),
        (np.full(9, np.nan), {"states": 2}, "every value is missing"),
        (np.array([[1, np.nan], [2, np.nan], [4, np.nan]]), {"states": 1}, "column 1 is missing"),
        ([np.ones((2, 5))], {"states": 1}, "more columns than rows"),
        (blocks() * 1e200, {"states": 2}, "rescale"),
    ],
)
def test_what_cannot_be_fitted_is_refused_with_the_reason(data, options, message):
    with pytest.raises(mk.InputError, match=message):
        mk.fit_hmm(data, **options)
