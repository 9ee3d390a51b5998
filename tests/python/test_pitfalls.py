"""Ordinary inputs on which other tools return a wrong answer, NaN or an unrelated error."""

import numpy as np
import pandas as pd
import pytest

import markovkit as mk
from specimens import FORMS, TRANSITIONS, blocks, levels

pytestmark = pytest.mark.filterwarnings("ignore::markovkit.FitWarning")

B = blocks()
PATH = (B > 5).astype(int).tolist()
# Means 0 and 10, variances 1, the counted transitions and a certain start.
BEST = -320.392614


def mentions(fit, *words):
    return any(all(word in warning for word in words) for warning in fit.warnings)


@pytest.mark.parametrize("seed", range(10))
def test_every_seed_finds_the_maximum_with_the_states_in_one_order(seed):
    fit = mk.fit_hmm(B, 2, start="estimated", seed=seed)
    assert fit.log_likelihood == pytest.approx(BEST, abs=1e-6)
    assert fit.model.emission.means == pytest.approx([0, 10], abs=1e-9)
    assert fit.model.transitions == pytest.approx(np.array([[0.95, 0.05], [4 / 99, 95 / 99]]))


def test_two_models_can_be_aligned():
    fitted = mk.fit_hmm(B, 2).model
    reference = mk.HMM([0.5, 0.5], TRANSITIONS, mk.Gaussian([9, 1], [2, 2]))
    assert fitted.order_like(reference) == [1, 0]
    assert fitted.aligned(reference).viterbi(B).states.tolist() == [1 - state for state in PATH]
    assert reference.canonical_order() == [1, 0]


def test_one_iteration_is_not_convergence():
    fit = mk.fit_hmm(B, 2, max_iterations=1)
    assert (fit.converged, fit.stop_reason, len(fit.history)) == (False, "iteration-limit", 2)
    assert mentions(fit, "max_iterations")


def test_a_state_seen_only_at_the_last_step_keeps_a_valid_row():
    model = mk.HMM([0.5, 0.5], TRANSITIONS, mk.Gaussian([0, 50], [1, 1]))
    fit = model.fit([0, 0.1, -0.1, 0.2, -0.2, 50])
    assert fit.model.transitions == pytest.approx(np.array([[0.8, 0.2], TRANSITIONS[1]]))
    assert mentions(fit, "state 1", "unestimated")


def test_a_state_that_is_never_visited_is_kept_and_reported():
    emission = mk.Gaussian([0, 10, 1000], [1, 1, 1])
    model = mk.HMM(np.full(3, 1 / 3), np.full((3, 3), 1 / 3), emission, state_names=list("abc"))
    fit = model.fit(B)
    assert fit.model.emission.means == pytest.approx([0, 10, 1000], abs=1e-9)
    assert fit.model.emission.variances == pytest.approx([1, 1, 1])
    assert fit.log_likelihood >= -320.3927
    assert mentions(fit, 'state "c"', "none of the data")


@pytest.mark.parametrize("scale", [0.01, 0.001])
def test_a_fit_follows_the_units(scale):
    fit = mk.fit_hmm(B * scale, 2, start="estimated", max_iterations=100)
    assert fit.model.emission.means / scale == pytest.approx([0, 10], abs=1e-9)
    assert fit.model.emission.variances / scale**2 == pytest.approx([1, 1])
    assert fit.log_likelihood == pytest.approx(BEST - len(B) * np.log(scale), abs=1e-6)
    assert fit.model.viterbi(B * scale).states.tolist() == PATH


@pytest.mark.parametrize("method", ["auto", "baum-welch"])
def test_the_likelihood_never_falls(method):
    model = mk.HMM([0.5, 0.5], TRANSITIONS, mk.Gaussian([0, 0.01], [1e-6, 1e-6]))
    history = model.fit(B * 0.001, method=method, max_iterations=20, tolerance=0).history
    assert len(history) == 21
    assert np.diff(history).min() > -1e-9


@pytest.mark.parametrize("offset", [1e8, 1e9])
def test_a_large_offset_costs_no_digits(offset):
    model = mk.HMM([0.5, 0.5], TRANSITIONS, mk.Gaussian([offset, offset + 10], [1, 1]))
    for fit in (model.fit(B + offset), mk.fit_hmm(B + offset, 2)):
        assert fit.model.emission.means - offset == pytest.approx([0, 10], abs=1e-6)
        assert fit.model.emission.variances == pytest.approx([1, 1])


@pytest.mark.parametrize("form", ["full", "diagonal", "tied"])
def test_a_constant_column_is_named_and_changes_no_state(form):
    frame = pd.DataFrame({"depth": 7.0, "level": B})
    fit = mk.fit_hmm(frame, 2, covariance=form)
    assert fit.model.viterbi(frame).states.tolist() == PATH
    assert len(fit.warnings) == 1
    assert mentions(fit, 'column "depth"', "floor", "likelihood depends")
    assert not fit.degenerate


@pytest.mark.parametrize("scale", [1, 1e6])
def test_a_duplicated_column_is_named_and_changes_no_state(scale):
    rows = np.column_stack([B, B]) * scale
    fit = mk.fit_hmm(rows, 2, covariance="full")
    assert fit.model.viterbi(rows).states.tolist() == PATH
    assert len(fit.warnings) == 1
    assert mentions(fit, "column 1", "dependent", "floor")


def test_data_of_one_value_are_degenerate():
    fit = mk.fit_hmm(np.full(20, 5.0), 2)
    assert (fit.stop_reason, fit.degenerate, fit.converged) == ("degenerate", True, False)
    assert fit.model.emission.means.tolist() == [5, 5]
    assert np.isfinite(fit.log_likelihood)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("data", "trap"),
    [
        (np.insert(B, 100, 1000), mk.Gaussian([5, 1000], [25, 1])),
        (np.concatenate([np.zeros(30), B[:40]]), mk.Gaussian([0, 5], [0.01, 25])),
    ],
)
def test_a_collapse_is_flagged_and_does_not_win_the_search(data, trap, seed):
    collapsed = mk.HMM([0.5, 0.5], TRANSITIONS, trap).fit(data)
    assert (collapsed.stop_reason, collapsed.degenerate) == ("degenerate", True)
    assert mentions(collapsed, "collapsed", "floor")
    fit = mk.fit_hmm(data, 2, start="estimated", seed=seed)
    assert (fit.stop_reason, fit.degenerate) == ("converged", False)
    assert fit.model.emission.variances.min() > 0.1


@pytest.mark.parametrize("symbol", [4, 2, -1])
def test_an_unknown_symbol_is_named(symbol):
    model = mk.fit_hmm([0, 1, 0, 1, 3, 3, 0, 1], 2, "categorical").model
    with pytest.raises(mk.InputError, match=f'"{symbol}".*symbols='):
        model.log_likelihood([0, symbol])


def test_a_declared_symbol_that_training_never_saw_stays_possible():
    data = [0, 1, 0, 1, 3, 3, 0, 1]
    fit = mk.fit_hmm(data, 2, symbols=range(5))
    for model in (fit.model, fit.model.fit(data).model):
        unseen = model.emission.probabilities[:, [2, 4]]
        assert 0 < unseen.min() <= unseen.max() < 1e-3
    plain = mk.fit_hmm(data, 2, "categorical")
    assert fit.log_likelihood == pytest.approx(plain.log_likelihood, abs=1e-3)


@pytest.mark.parametrize("data", [["a", "b", "a"], [7, 100000, 7, 100000]])
def test_the_vocabulary_is_the_symbols_that_occur(data):
    assert mk.fit_hmm(data, 2, "categorical").model.emission.symbols == data[:2]


@pytest.mark.parametrize("data", [[0, np.nan, 3], np.ma.masked_equal([0, -999, 3], -999)])
def test_a_missing_value_takes_its_transition(data):
    assert levels().log_likelihood(data) == pytest.approx(-4.209842440698633, abs=1e-13)


def test_the_filter_does_not_look_ahead():
    for data in ([0, 1.5], [0, 1.5, 3, 3]):
        assert levels().filter(data)[1, 1] == pytest.approx(0.107691, abs=1e-6)
    assert levels().smooth([0, 1.5, 3, 3])[1, 1] > 0.4


def test_states_chosen_step_by_step_may_be_no_path():
    moves = [[1, 0, 0], [0, 0, 1], [0, 0, 1]]
    model = mk.HMM([0.4, 0.3, 0.3], moves, mk.Categorical(np.ones((3, 1))))
    path = model.viterbi([0, 0])
    assert (path.states.tolist(), path.log_probability) == ([0, 0], pytest.approx(np.log(0.4)))
    with pytest.warns(mk.ImpossiblePathWarning):
        steps = model.most_likely_states([0, 0])
    assert (steps.states.tolist(), steps.log_probability) == ([0, 2], -np.inf)


def test_an_invalid_parameter_is_named():
    with pytest.raises(mk.InputError, match=r"transitions\[0, 1\] is -0.2"):
        mk.HMM([0.5, 0.5], [[1.2, -0.2], [0.2, 0.8]], levels().emission)


def test_data_of_the_wrong_width_are_refused():
    with pytest.raises(mk.InputError, match="4 columns"):
        levels().log_likelihood(np.array([[0, 0, 3, 3]]))
    with pytest.raises(mk.InputError, match="1 column"):
        mk.fit_hmm(np.column_stack([B, B[::-1]]), 1).model.log_likelihood(B)


@pytest.mark.parametrize("form", FORMS)
def test_what_a_model_gives_its_constructor_takes(form):
    rows = np.column_stack([B, B[::-1] + np.sin(np.arange(len(B)))])
    fit = mk.fit_hmm(rows, 2, covariance=form)
    emission = mk.Gaussian(fit.model.emission.means, covariances=fit.model.emission.covariances)
    rebuilt = mk.HMM(fit.model.start, fit.model.transitions, emission)
    assert rebuilt.log_likelihood(rows) == pytest.approx(fit.log_likelihood, abs=1e-9)


def test_structural_zeros_are_kept():
    model = mk.HMM([1, 0], [[0.9, 0.1], [0, 1]], levels().emission)
    assert model.fit(B).model.transitions[1].tolist() == [0, 1]


def test_the_criteria_count_free_parameters_only():
    fit = mk.fit_hmm(B, 3, topology="left-to-right")
    assert fit.parameter_count == 8
    assert fit.aic == pytest.approx(16 - 2 * fit.log_likelihood)
    assert fit.bic == pytest.approx(8 * np.log(200) - 2 * fit.log_likelihood)


def test_the_default_start_does_not_overfit_one_sequence():
    assert mk.fit_hmm(B, 2).model.log_likelihood([10, 10]) == pytest.approx(-2.47, abs=0.15)


@pytest.mark.parametrize("count", [3, 0])
def test_constant_counts_give_that_rate(count):
    rates = mk.fit_hmm([count] * 20, 2, "poisson").model.emission.rates
    assert rates == pytest.approx([count, count], abs=1e-12)


def test_a_count_that_is_not_whole_is_named():
    with pytest.raises(mk.InputError, match=r"step 2.*2\.5"):
        mk.fit_hmm([1, 2, 2.5, 7, 8, 9], 2, "poisson")
