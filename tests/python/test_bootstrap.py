"""The parametric bootstrap against closed forms and the observed information."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import markovkit as mk
from specimens import letters, levels, two_states

quietly = pytest.mark.filterwarnings("ignore::markovkit.FitWarning")


def fitted(truth, length=1500, **options):
    rows = truth.sample(length, seed=1).observations
    return truth.fit(rows, start="stationary", **options).model, rows


def test_errors_of_a_mean_count_only_the_values_that_are_there():
    rows = np.random.default_rng(0).normal(5, 2, 400)
    rows[100:] = np.nan
    found = mk.fit_hmm(rows, 1).model.bootstrap(rows, 2000)["means[0]"]
    error = np.nanstd(rows) / 10
    assert found.standard_error == pytest.approx(error, rel=0.05)
    assert_allclose(
        [found.lower, found.upper],
        np.nanmean(rows) + np.array([-1.96, 1.96]) * error,
        atol=0.2 * error,
    )


@pytest.mark.parametrize(
    "truth", [levels(), two_states(mk.Poisson([2, 9]))], ids=["levels", "counts"]
)
def test_large_samples_agree_with_the_observed_information(truth):
    model, rows = fitted(truth)
    ours, theirs = model.bootstrap(rows), model.standard_errors(rows)
    for column in ("name", "value", "status"):
        assert_array_equal(ours.table[column], theirs.table[column])
    assert_allclose(ours.table["standard_error"], theirs.table["standard_error"], rtol=0.2)
    assert_allclose(ours.covariance(), np.cov(ours.samples.T), atol=1e-12)


@quietly
def test_intervals_cover_the_truth():
    truth = two_states(mk.Poisson([2, 9])).with_start("stationary")
    covered = []
    for seed in range(100):
        rows = truth.sample(400, seed=seed).observations
        table = truth.fit(rows).model.bootstrap(rows, 99, seed=seed).table
        values = truth.parameter_values
        covered.append(
            (table["lower"][: len(values)] < values) & (values < table["upper"][: len(values)])
        )
    assert 0.92 <= np.mean(covered) <= 0.98


@quietly
def test_states_keep_their_labels():
    # The order by means is a toss-up here, and the variances tell the states apart.
    model, rows = fitted(two_states(mk.Gaussian([0, 0], [9, 1])), 400)
    samples = model.bootstrap(rows, 200).samples
    assert 0.1 < np.mean(samples[:, 0] < samples[:, 1]) < 0.99
    assert np.all(samples[:, 2] > samples[:, 3])


@quietly
def test_the_same_bits_at_any_thread_count_and_after_pickling():
    model, rows = fitted(letters(), 300)
    found = model.bootstrap(rows, 40, seed=5, threads=1)
    again = pickle.loads(pickle.dumps(model.bootstrap(rows, 40, seed=5)))
    assert_array_equal(again.samples, found.samples)
    assert again.summary() == found.summary()
    assert not np.array_equal(model.bootstrap(rows, 40, seed=6).samples, found.samples)


def test_replicates_keep_the_constraints():
    tied = [["variances"], ["transitions[0, 0]", "transitions[1, 1]"]]
    model, rows = fitted(levels(), 300, fixed={"means[0]": 0}, tied=tied)
    found = model.bootstrap(rows, 50)
    assert found["means[0]"].status == found["stationary[0]"].status == "fixed"
    assert np.all(found.samples[:, 0] == 0)
    assert_array_equal(found.samples[:, 2], found.samples[:, 3])


def test_replicates_keep_the_lengths_and_the_labelled_steps():
    # The states emit alike, so only labels on the first steps tell of the start.
    model = two_states(mk.Gaussian([0, 0], [1, 1]))
    rows = np.random.default_rng(0).normal(size=400)
    labels = np.tile([0, 0, 1, 1, 0, 1, 1, 0], 50)
    found = model.bootstrap(rows, 1000, labels=labels, lengths=[2] * 200)
    assert found["start[0]"].standard_error == pytest.approx(np.sqrt(0.25 / 200), rel=0.08)


def test_replicates_of_a_model_that_ends_follow_it_to_their_end():
    # Only the last state ends. Paths that ignored this would be impossible or mislead the fit.
    model = mk.HMM([1, 0], [[0.9, 0.1], [0, 1]], mk.Gaussian([0, 10], [1, 1]), end=[0, 0.5])
    rows = [np.array([0.3, 9.5])] * 50 + [np.array([-0.3, 10.5])] * 50
    with pytest.warns(mk.FitWarning) as caught:
        found = model.bootstrap(rows, 300)
    assert any("keep the data's lengths" in str(warning.message) for warning in caught)
    assert found["means[1]"].standard_error == pytest.approx(0.1, rel=0.15)


@quietly
def test_a_state_that_a_replicate_never_leaves_has_no_longest_duration():
    model = mk.HMM([1, 0], [[0.98, 0.02], [0, 1]], mk.Poisson([1, 100]))
    found = model.bootstrap(np.repeat([1, 100], 50), 200, labels=np.repeat([0, 1], 50))
    duration = found["durations[0]"]
    assert 1 <= duration.lower < 50
    assert duration.standard_error == duration.upper == np.inf
    assert "nan" not in found.summary()


@quietly
def test_what_went_wrong_is_counted_and_said():
    model = mk.HMM("stationary", [[0.95, 0.05], [0.9, 0.1]], mk.Gaussian([0, 20], [1, 1]))
    rows = np.concatenate([np.random.default_rng(0).normal(size=27), [19, 20, 21]])
    found = model.bootstrap(rows, 200)
    assert found.collapsed > 0
    assert len(found.samples) == 200 - found.collapsed - found.failed
    assert f"{found.collapsed} of 200 replicates collapsed" in found.summary()
    assert "never visited" in found.summary()
    hasty = levels().bootstrap(levels().sample(200, seed=0).observations, 10, max_iterations=1)
    assert hasty.unconverged == 10
    assert "at least 39 replicates" in hasty.summary()
    with pytest.raises(mk.InputError, match="too few replicates"):
        mk.HMM([1], [[1]], mk.Gaussian([0], [1])).bootstrap([1.0], 10)


@pytest.mark.parametrize(
    "options",
    [
        {"replicates": 1},
        {"replicates": 10**9},
        {"level": 95},
        {"tolerance": -1},
        {"max_iterations": 0},
    ],
)
def test_bad_requests_are_refused(options):
    with pytest.raises(mk.InputError, match=f"^{next(iter(options))} is"):
        levels().bootstrap([0.0, 3.0], **options)


@quietly
@pytest.mark.parametrize("part", ["", "x."])
def test_the_components_of_a_state_keep_their_labels(part):
    # A wide and a narrow component about one mean, which fits to few rows often exchange.
    emission = mk.GaussianMixture([[0.5, 0.5]], [[0, 0]], [[1, 2]])
    model = mk.HMM([1], [[1]], mk.Independent({"x": emission}) if part else emission)
    found = model.bootstrap(model.sample(150, seed=1).observations, 40, max_iterations=100)
    column = dict(zip(found.table["name"], found.samples.T, strict=True))

    def cost(own, variance):
        mean, spread, weight = (
            column[f"{part}{name}[0, {own}]"] for name in ("means", "variances", "weights")
        )
        divergence = (variance + mean**2) / spread + (spread + mean**2) / variance - 2
        return np.log1p(divergence / 2) + 0.1 * abs(weight - 0.5)

    assert np.all(cost(0, 1) + cost(1, 2) <= cost(0, 2) + cost(1, 1))
