"""Fits, their options and their reports."""

import numpy as np
import pandas as pd
import pytest

import markovkit as mk
from specimens import FORMS, TRANSITIONS, blocks, letters, levels, pairs

quietly = pytest.mark.filterwarnings("ignore::markovkit.FitWarning")


def test_a_fit_reaches_the_closed_form_and_reports_it():
    fit = mk.fit_hmm(blocks(), states=2, start="estimated")
    assert fit.log_likelihood == pytest.approx(-320.392614, abs=1e-5)
    assert (fit.converged, fit.stop_reason, fit.warnings) == (True, "converged", [])
    assert (fit.sequences, fit.rows, fit.missing_values, fit.parameter_count) == (1, 200, 0, 7)
    assert fit.history[-1] == fit.log_likelihood
    assert fit.aic == pytest.approx(2 * 320.392614 + 14)
    assert "-320.39" in fit.summary()
    assert "-320.39" in repr(fit)


@quietly
@pytest.mark.parametrize(
    ("data", "symbols"),
    [
        ("abbbaabab" * 5, ["a", "b"]),
        (["up", "down", None, "down"] * 9, ["down", "up"]),
        (np.arange(40) % 3 == 0, [0, 1]),
        ([True, False, None, False] * 9, [0, 1]),
        (pd.Series([7, 9, 9] * 9, dtype="category"), [7, 9]),
    ],
)
def test_anything_but_numbers_gets_a_categorical(data, symbols):
    assert mk.fit_hmm(data, 2).model.emission.symbols == symbols


@quietly
def test_numbers_get_a_gaussian_unless_told_otherwise():
    data = [7, 100000, 7, 7, 100000] * 4
    assert isinstance(mk.fit_hmm(data, 1).model.emission, mk.Gaussian)
    assert mk.fit_hmm(data, 1, "categorical").model.emission.symbols == [7, 100000]
    assert mk.fit_hmm("abba", 1, symbols="abc").model.emission.symbols == ["a", "b", "c"]


@quietly
@pytest.mark.parametrize("form", FORMS)
def test_options_shape_the_model(form):
    rows = pairs().sample(300, seed=0).observations
    options = {"covariance": form, "components": 3, "restarts": 1, "max_iterations": 3}
    model = mk.fit_hmm(rows, 2, "gaussian-mixture", start=[1, 0], **options).model
    assert (model.emission.covariance, model.emission.components) == (form, 3)
    assert (model.start_rule, model.start.tolist()) == ("fixed", [1, 0])


def test_a_fit_remembers_the_columns_of_a_frame():
    frame = pd.DataFrame(pairs().sample(300, seed=0).observations, columns=["x", "y"])
    fit = mk.fit_hmm(frame, 2, lengths=[100, 200])
    assert fit.model.columns == ["x", "y"]
    assert fit.sequences == 2
    score = fit.model.log_likelihood(frame[["y", "x"]], lengths=[100, 200])
    assert score == pytest.approx(fit.log_likelihood)


def test_warnings_are_raised_at_the_callers_line():
    model = mk.HMM([1, 0], np.eye(2), levels().emission)
    with pytest.warns(mk.FitWarning, match="state 1") as raised:
        fit = model.fit(blocks())
    assert [str(warning.message) for warning in raised] == fit.warnings
    assert raised[0].filename == __file__


@quietly
def test_running_out_of_iterations_is_not_convergence():
    fit = levels().fit(blocks(), max_iterations=1)
    assert (fit.converged, fit.stop_reason) == (False, "iteration-limit")


def test_maximize_warns_of_a_state_that_it_knows_nothing_about():
    model = mk.HMM([1, 0], np.eye(2), letters().emission)
    with pytest.warns(mk.FitWarning, match="state 1"):
        stepped = model.maximize(model.expect("abca"))
    assert stepped.emission.probabilities[1].tolist() == [0.1, 0.2, 0.7]


@quietly
def test_progress_can_stop_a_fit():
    seen = []

    def watch(progress):
        seen.append(progress)
        return None if len(seen) < 3 else False

    model = mk.HMM([0.5, 0.5], TRANSITIONS, mk.Gaussian([4, 6], [30, 30]))
    fit = model.fit(blocks(), method="baum-welch", tolerance=0, progress=watch)
    assert fit.stop_reason == "stopped"
    assert np.diff([progress.iteration for progress in seen]).tolist() == [1, 1]
    assert seen[0].stage == "training"


def test_an_exception_in_progress_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        mk.fit_hmm(blocks(), 2, progress=lambda _: 1 / 0)
