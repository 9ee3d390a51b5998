"""Labels, weights, topologies, end probabilities and Viterbi training."""

import numpy as np
import pytest
from scipy import sparse

import markovkit as mk
from specimens import levels

pytestmark = pytest.mark.filterwarnings("ignore::markovkit.FitWarning")


def counted(states, count):
    moves = np.zeros((count, count))
    np.add.at(moves, (states[:-1], states[1:]), 1)
    return moves / moves.sum(axis=1, keepdims=True)


def three_levels(transitions, start=(1, 0, 0)):
    return mk.HMM(start, transitions, mk.Gaussian([6, 0, 3], [1, 1, 1]))


def test_supervised_training_counts_and_averages():
    draw = levels().sample(500, seed=0)
    fit = mk.fit_hmm(draw.observations, labels=1 - draw.states, start="estimated")
    assert fit.model.transitions == pytest.approx(counted(1 - draw.states, 2))
    rows = [draw.observations[draw.states == state] for state in (1, 0)]
    assert fit.model.emission.means == pytest.approx([x.mean() for x in rows])
    assert fit.model.emission.variances == pytest.approx([x.var() for x in rows])
    joint = fit.model.log_probability(draw.observations, 1 - draw.states)
    assert (fit.log_likelihood, fit.converged) == (pytest.approx(joint), True)


def test_labels_that_are_names_name_the_states():
    draw = levels().sample(300, seed=0)
    names = np.array(["low", "high"])[draw.states]
    model = mk.fit_hmm(draw.observations, labels=names).model
    assert model.state_names == ["high", "low"]
    assert model.emission.means == pytest.approx([3, 0], abs=0.3)
    ordered = mk.fit_hmm(draw.observations, labels=names, state_names=["low", "high"]).model
    assert ordered.emission.means == pytest.approx(model.emission.means[::-1])
    again = levels(state_names=["low", "high"]).fit(draw.observations, labels=names).model
    assert again.emission.means == pytest.approx(ordered.emission.means)


@pytest.mark.parametrize("unknown", [-1, None])
def test_a_few_labels_decide_which_state_is_which(unknown):
    truth = three_levels(0.85 * np.eye(3) + 0.05)
    draws = [truth.sample(300, seed=seed) for seed in range(3)]
    # State 2 is never labelled.
    labels = [
        [int(s) if s < 2 and step % 40 == 0 else unknown for step, s in enumerate(draw.states)]
        for draw in draws
    ]
    fit = mk.fit_hmm([draw.observations for draw in draws], 3, labels=mk.Sequences(labels))
    assert fit.model.emission.means == pytest.approx([6, 0, 3], abs=0.25)


def test_a_weight_counts_like_copies():
    a, b, c = (levels().sample(150, seed=seed).observations for seed in range(3))
    for fit in (lambda x, **w: mk.fit_hmm(x, 2, **w), levels().fit):
        weighted, copied = fit([a, b, c + 40], weights=[1, 3, 0]), fit([a, b, b, b])
        assert (weighted.log_likelihood, weighted.bic) == pytest.approx(
            (copied.log_likelihood, copied.bic)
        )
        assert weighted.model.emission.means == pytest.approx(copied.model.emission.means, abs=1e-3)


def test_the_scale_of_the_weights_changes_no_parameter():
    data = [levels().sample(150, seed=seed).observations for seed in range(3)]
    plain, tiny = (mk.fit_hmm(data, 2, weights=np.array([1, 2, 3]) * k) for k in (1, 1e-9))
    assert tiny.model.emission.means == pytest.approx(plain.model.emission.means, abs=1e-4)


def test_a_sequence_without_weight_may_be_impossible():
    model = mk.HMM([1, 0], [[0.9, 0.1], [0, 1]], mk.Categorical(np.eye(2)))
    fit = model.fit(mk.Sequences([[0, 0, 1], [0, 1, 0, 1]]), weights=[1, 0])
    assert fit.model.transitions[0] == pytest.approx([0.5, 0.5])


def test_viterbi_training_ends_at_the_counts_of_its_own_path():
    data = levels().sample(500, seed=1).observations
    searched = mk.fit_hmm(data, 2, method="viterbi", start="estimated")
    for fit in (levels().fit(data, method="viterbi"), searched):
        path = fit.model.viterbi(data).states
        assert fit.converged
        assert fit.model.transitions == pytest.approx(counted(path, 2))
        assert fit.model.emission.means == pytest.approx([data[path == s].mean() for s in (0, 1)])
        assert fit.log_likelihood == pytest.approx(fit.model.log_likelihood(data))


def test_a_left_to_right_model_finds_the_changes_of_one_sequence():
    path = np.repeat([0, 1, 2, 3], [30, 400, 20, 150])
    data = np.array([5, 0, 9, 0])[path] + np.random.default_rng(0).normal(0, 0.7, len(path))
    model = mk.fit_hmm(data, 4, topology="left-to-right").model
    assert model.viterbi(data).states.tolist() == path.tolist()
    assert (model.start_rule, model.start.tolist()) == ("fixed", [1, 0, 0, 0])
    assert np.array_equal(model.transitions > 0, np.eye(4) + np.eye(4, k=1))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_mask_is_kept_and_tells_the_states_apart(form):
    truth = three_levels([[0.8, 0.2, 0], [0.1, 0.6, 0.3], [0.3, 0, 0.7]])
    allowed = truth.transitions > 0
    fit = mk.fit_hmm(truth.sample(1000, seed=0).observations, topology=form(allowed))
    assert np.array_equal(np.asarray(fit.model.transitions) > 0, allowed)
    assert fit.model.emission.means == pytest.approx([6, 0, 3], abs=0.25)
    assert fit.parameter_count == 4 + 6


@pytest.mark.parametrize(
    ("sequences", "options", "rule"),
    [
        (29, {}, "stationary"),
        (30, {}, "estimated"),
        (3, {"end": True}, "estimated"),
        (3, {"topology": [[1, 1], [0, 1]]}, "estimated"),
        (3, {"topology": [[0, 1], [1, 1]]}, "stationary"),
        (30, {"topology": "left-to-right"}, "fixed"),
    ],
)
def test_the_default_start_follows_the_rule(sequences, options, rule):
    data = [levels().sample(20, seed=seed).observations for seed in range(sequences)]
    fit = mk.fit_hmm(data, 2, **options)
    assert fit.model.start_rule == rule
    assert rule in fit.summary()


def test_end_probabilities_are_recovered():
    truth = mk.HMM([0.5, 0.5], levels().transitions, levels().emission, end=[0.02, 0.2])
    data = [truth.sample(1000, seed=seed).observations for seed in range(600)]
    fit = mk.fit_hmm(data, 2, end=True)
    assert fit.model.end == pytest.approx([0.02, 0.2], rel=0.25)
    assert fit.parameter_count == 9


def test_eisners_ten_iterations(published):
    days = published("textbook/icecream.csv")["ice_creams"]
    sheet = published("textbook/icecream_baum_welch.csv")
    cones = mk.Categorical([[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]], symbols=[1, 2, 3])
    model = mk.HMM([0.5, 0.5], np.array([[8, 1], [1, 8]]) / 9, cones, end=[0.1, 0.1])
    assert len(sheet) == 11
    for iterations, _, *values in sheet.itertuples(index=False):
        fit = model.fit(days, method="baum-welch", max_iterations=iterations, tolerance=0)
        end = fit.model.end[:, None]
        moves = np.hstack([fit.model.transitions * (1 - end), end])
        found = [*fit.model.start, *moves.ravel(), *fit.model.emission.probabilities.ravel()]
        assert found == pytest.approx(values, rel=1e-6, abs=1e-12)
    assert np.exp(fit.history) == pytest.approx(sheet["likelihood"].to_numpy(), rel=1e-7, abs=0)


def test_a_long_chain_of_states_needs_no_matrix():
    data = np.repeat(np.arange(3000.0), 3) + np.tile([-0.1, 0, 0.1], 3000)
    fit = mk.fit_hmm(data, 3000, topology="left-to-right", restarts=1, max_iterations=1)
    assert len(fit.model.transitions) == 5999
