"""Choosing the number of states."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import markovkit as mk
from specimens import blocks, letters, levels, quietly


def select(*arguments, **options):
    return quietly(mk.select_hmm, *arguments, **options)


def test_bic_picks_three_states_for_the_earthquakes(published):
    counts = published("earthquakes/earthquakes.csv")["count"]
    found = mk.select_hmm(counts, states=range(1, 6), emission="poisson")
    assert found.best.model.states == 3
    assert_allclose(found.table.bic[1:3], [703.3278, 700.976], atol=1e-3)
    assert_allclose(found.table.aic[1:3], [692.6365, 676.9206], atol=1e-3)
    assert list(found.table.parameter_count) == [1, 4, 9, 16, 25]


@pytest.mark.parametrize("criterion", ["bic", "icl", "held-out"])
@pytest.mark.parametrize("lengths", [[900], [30] * 30])
def test_criteria_find_the_true_number(criterion, lengths):
    rows = [levels().sample(n, seed=k).observations for k, n in enumerate(lengths)]
    assert select(rows, [3, 1, 2], criterion=criterion).best.model.states == 2


def test_the_table_holds_the_fits_and_their_criteria():
    rows = levels().sample(300, seed=0).observations
    found = pickle.loads(
        pickle.dumps(select(rows, range(1, 4), criterion="aic", start="estimated", seed=3))
    )
    table = pd.DataFrame(found.table)
    assert list(table.states) == [1, 2, 3]
    assert found.best is found.fits[table.aic.idxmin()]
    assert table.held_out.isna().all()
    assert (
        found.fits[1].log_likelihood
        == mk.fit_hmm(rows, 2, start="estimated", seed=3).log_likelihood
    )
    complete = np.array([fit.model.viterbi(rows).log_probability for fit in found.fits])
    assert_allclose(table.icl, table.parameter_count * np.log(300) - 2 * complete)


def test_every_option_of_a_fit_is_an_option_of_a_selection():
    def keywords(function):
        return set(re.findall(r"(\w+): ", function.__doc__.splitlines()[0]))

    assert keywords(mk.select_hmm) - keywords(mk.fit_hmm) == {"criterion", "folds"}
    assert keywords(mk.fit_hmm) < keywords(mk.select_hmm)


@pytest.mark.parametrize(("lengths", "block"), [([120], 5), ([10] * 12, 10)])
def test_held_out_rows_are_not_trained_on(lengths, block):
    rows = np.random.default_rng(0).normal(size=120)
    folds, expected = np.arange(120) // block % 3, 0
    for fold in range(3):
        others = rows[folds != fold]
        expected += stats.norm.logpdf(rows[folds == fold], others.mean(), others.std()).sum()
    assert select(rows, [1], folds=3, lengths=lengths).table.held_out[0] == pytest.approx(expected)


def test_folds_know_a_symbol_that_only_one_of_them_has():
    text = "".join(letters().sample(200, seed=0).observations) + "z"
    assert np.isfinite(select(text, [1, 2], criterion="held-out").table.held_out).all()


def test_labels_reach_the_fits_and_their_folds():
    draw = levels().sample(300, seed=0)
    labels = np.array(["low", "high"], dtype=object)[draw.states]
    labels[100:] = None
    found = select(draw.observations, [2, 3], labels=labels, folds=2)
    assert [fit.model.state_names for fit in found.fits] == [["high", "low"], ["high", "low", "2"]]
    assert np.isfinite(found.table.held_out[0])


@pytest.mark.parametrize("criterion", ["bic", "aic", "icl", "held-out"])
def test_a_collapsed_fit_never_wins(criterion):
    rows = np.insert(blocks(), 100, 1000)
    found = select(rows, range(1, 4), criterion=criterion)
    assert found.table.degenerate.any()
    assert found.table.degenerate[found.table.bic.argmin()]
    assert not found.best.degenerate
    assert any("collapsed" in warning for warning in found.warnings)


@pytest.mark.parametrize("topology", ["full", "left-to-right"])
def test_a_larger_model_is_never_worse_than_a_smaller_one(topology):
    # So little training leaves the fits on their own out of order.
    hasty = {"emission": "poisson", "topology": topology, "restarts": 1, "max_iterations": 1}
    mended = 0
    for seed in range(10):
        rows = np.random.default_rng(seed).poisson(np.repeat([3, 9], 40))
        table = select(rows, [1, 2, 3, 5, 6], seed=seed, **hasty).table
        assert np.all(np.diff(table.log_likelihood) > -1e-9)
        assert_allclose(table.bic, table.parameter_count * np.log(80) - 2 * table.log_likelihood)
        mended += (
            table.log_likelihood[-1] > select(rows, [6], seed=seed, **hasty).best.log_likelihood
        )
    assert mended > 0


def test_the_same_bits_at_any_thread_count():
    rows = levels().sample(400, seed=0).observations
    assert_array_equal(*(select(rows, [1, 2, 3], folds=2, threads=n).table for n in (1, None)))


def test_a_best_model_at_the_edge_is_pointed_out():
    with pytest.warns(mk.FitWarning, match="largest tried"):
        mk.select_hmm(blocks(), [1, 2])


def test_the_callback_stops_the_whole_selection():
    found = select(blocks(), [2, 3, 4], progress=lambda _: False)
    assert len(found.table) == 1
    assert any("stopped early" in warning for warning in found.warnings)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"states": []}, "states is empty"),
        ({"states": range(3)}, "includes 0"),
        ({"states": 3}, r"range\(1, 6\)"),
        ({"states": [1, 1000]}, "1000 states to 200 rows"),
        ({"states": range(1, 10**12)}, "more than"),
        ({"criterion": "dic"}, "bic, aic, icl, held-out"),
        ({"folds": 1}, "folds is 1"),
        ({"start": [1, 0]}, "one number of states"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(mk.InputError, match=message):
        mk.select_hmm(blocks(), **options)
