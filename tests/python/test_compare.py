"""Ranking models of different kinds by their one-step forecasts."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal, stats

import markovkit as mk

MOVES = [[0.95, 0.05], [0.1, 0.9]]
REGIMES = mk.HMM("stationary", MOVES, mk.Gaussian([0, 4], [1, 1]))
COUNTS = mk.HMM("stationary", MOVES, mk.Poisson([2, 9]))
X = REGIMES.sample(600, seed=1).observations
KINDS = {
    "hmm": lambda rows: mk.fit_hmm(rows, 2),
    "mixture": lambda rows: mk.fit_mixture(rows, 2),
    "arima": lambda rows: mk.fit_arima(rows, order=(2, 0, 0)),
    "lds": lambda rows: mk.fit_lds(rows, structure="local-level"),
}


def independent(emission, **names):
    return mk.HMM([1], [[1]], emission).with_names(**names)


def test_the_kind_that_made_the_data_comes_first():
    assert mk.compare(KINDS, X).table.name[0] == "hmm"
    waves = signal.lfilter([1], [1, -1.2, 0.8], np.random.default_rng(0).normal(size=600))
    kinds = {name: KINDS[name] for name in ("arima", "mixture")} | {"hmm": lambda _: REGIMES}
    result = mk.compare(kinds, waves, start=400)
    assert result.table.name[0] == "arima"
    assert result.best is result.models["arima"]


def test_each_score_is_a_ratio_of_likelihoods():
    fits = {name: fit(X[:400]) for name, fit in KINDS.items()}
    fits["switching"] = mk.fit_switching(X[:400], states=2, lags=1)
    result = mk.compare(fits, X, start=400)
    assert result.rows.tolist() == list(range(400, 600))
    assert list(result.table.log_score) == sorted(result.table.log_score, reverse=True)
    for row in result.table:
        model = fits[row["name"]].model
        gained = model.log_likelihood(X) - model.log_likelihood(X[:400])
        assert row.log_score == pytest.approx(gained / 200, abs=1e-10)
        assert row.difference == row.log_score - result.table.log_score[0]


def test_the_standard_error_is_newey_and_wests():
    import statsmodels.api as sm

    result = mk.compare({"hmm": REGIMES, "flat": independent(mk.Gaussian([1], [4]))}, X, start=88)
    np.testing.assert_allclose(result.log_scores["flat"], stats.norm(1, 2).logpdf(X[88:]))
    gaps = result.log_scores["flat"] - result.log_scores["hmm"]
    peer = sm.OLS(gaps, np.ones(512)).fit(cov_type="HAC", cov_kwds={"maxlags": 7})
    assert result.table.standard_error.tolist() == pytest.approx([0, peer.bse[0]], rel=1e-10)


@settings(max_examples=20)
@given(
    lengths=st.lists(st.integers(1, 30), max_size=5),
    start=st.integers(0, 10),
    seed=st.integers(0, 99),
)
def test_ragged_sequences_with_gaps_are_scored_on_the_rows_that_hold_values(lengths, start, seed):
    lengths = [*lengths, 30]
    random = np.random.default_rng(seed)
    x = np.where(random.random(sum(lengths)) < 0.2, np.nan, random.normal(size=sum(lengths)))
    models = [REGIMES, independent(mk.Gaussian([0], [1]))]
    result = mk.compare(models, x, start=start, lengths=lengths)
    steps = np.concatenate([np.arange(length) for length in lengths])
    assert result.rows.tolist() == np.flatnonzero((steps >= max(start, 1)) & ~np.isnan(x)).tolist()
    np.testing.assert_allclose(result.log_scores["HMM 2"], stats.norm.logpdf(x[result.rows]))
    alone = mk.compare(models, np.split(x, np.cumsum(lengths)[:-1]), start=start, threads=1)
    assert alone.table.tolist() == result.table.tolist()


def test_functions_never_see_the_held_out_rows():
    seen = []
    for data in X, [X[k::10] for k in range(10)], mk.Sequences([list(X[:5]), list(X[5:9])]):
        seen.append(mk.compare([lambda rows: seen.append(rows) or REGIMES], data).rows[0])
    np.testing.assert_array_equal(seen[0], X[:480])
    assert [seen[1], len(seen[2]), seen[3], len(seen[4]), seen[5]] == [480, 8, 481, 1, 6]
    mk.compare([lambda rows: seen.append(rows) or REGIMES], X, lengths=[200, 400], start=50)
    np.testing.assert_array_equal(seen[-1], [X[:50], X[200:250]])


def test_with_start_0_scoring_begins_where_every_model_can():
    models = [REGIMES, mk.fit_arima(X[:300], order=(0, 2, 0))]
    assert mk.compare(models, [X[300:400], X[400:]], start=0).rows[[0, 98]].tolist() == [2, 102]
    with pytest.raises(mk.InputError, match=r'"ARIMA": .*step 1: there is no forecast'):
        mk.compare(models, X[300:], start=1)


def test_a_chain_of_counts_is_ranked_against_a_poisson_model():
    counts = COUNTS.sample(900, seed=2).observations
    chain = mk.fit_chain(counts[:600], symbols=range(30), pseudocount=0.5)
    assert mk.compare([chain, COUNTS], counts, start=600).table.name.tolist() == [
        "HMM",
        "MarkovChain",
    ]


def test_an_impossible_row_ranks_last_and_is_named():
    models = {"strict": mk.fit_chain("abababab"), "smooth": mk.fit_chain("abababab", pseudocount=1)}
    with pytest.warns(mk.FitWarning, match=r'"strict": .*step 3: this row is impossible'):
        result = mk.compare(models, "abaabab", start=0)
    assert result.table.name.tolist() == ["smooth", "strict"]
    assert result.table.log_score[1] == -np.inf


@pytest.mark.parametrize(
    ("first", "second", "data", "message"),
    [
        (mk.Poisson([2]), mk.Gaussian([2], [2]), [1, 2, 3], "probabilities, but .* densities"),
        (mk.Categorical([[0.5, 0.5]]), mk.Gaussian([0], [1]), [1, 0], "probabilities, but"),
        (mk.ZeroInflatedExponential([0.5], [0.5]), mk.Gaussian([0], [1]), [1, 0.0], "at zero"),
        (mk.VonMises([0], [1]), mk.Gaussian([0], [9]), [0, -3.0, 5.0], "more than a turn"),
        (mk.LogDensities(1), mk.Gaussian([0], [1]), [-1.0, -2.0], "that the data hold"),
    ],
)
def test_scores_in_different_units_are_refused(first, second, data, message):
    with pytest.raises(mk.InputError, match=f"{message}.*not comparable"):
        mk.compare([independent(first), independent(second)], data, start=1)


def test_families_whose_units_agree_on_these_rows_are_ranked():
    families = (
        mk.ZeroInflatedExponential([0.5], [0.5]),
        mk.VonMises([0], [1]),
        mk.Gaussian([0], [1]),
    )
    assert len(mk.compare(list(map(independent, families)), [0, 1, 2.5], start=1).table) == 3


def test_each_model_takes_its_own_columns_which_must_hold_the_same_values():
    frame = pd.DataFrame({"day": "Monday", "a": X[:300], "b": X[300:]})
    ab = independent(mk.Gaussian([[0, 1]], [[1, 4]]), columns=["a", "b"])
    ba = independent(mk.Gaussian([[1, 0]], [[4, 1]]), columns=["b", "a"])
    assert mk.compare([ab, ba], frame, start=1).table.difference == pytest.approx([0, 0])
    a, b = (REGIMES.with_names(columns=[name]) for name in "ab")
    told = mk.fit_arima(frame[["a", "b"]][:200], order=(1, 0, 0), regressors=["b"])
    assert len(mk.compare([a, told], frame, start=200).rows) == 100
    with pytest.raises(mk.InputError, match="scores of different values are not comparable"):
        mk.compare([a, b], frame, start=1)
    with pytest.raises(mk.InputError, match=r"models 1 columns and .* 2"):
        mk.compare([a, ab], frame, start=1)


def test_models_that_transform_the_data_must_do_so_alike():
    prices = np.exp(np.cumsum(X) / 100)
    fit = mk.fit_hmm(prices[:400], 2, transform="log-return")
    result = mk.compare([fit, REGIMES.with_transform("log-return")], prices, start=399)
    gained = fit.model.log_likelihood(prices) - fit.log_likelihood
    assert result.log_scores["HMM 1"].sum() == pytest.approx(gained)
    for other in None, "diff":
        with pytest.raises(mk.InputError, match="not comparable"):
            mk.compare([fit, REGIMES.with_transform(other)], prices, start=400)
    with pytest.raises(mk.InputError, match="not held out"):
        mk.compare([mk.fit_hmm(prices[:500], 2, transform="log-return")], prices, start=400)


def test_a_fit_that_saw_the_held_out_rows_is_refused():
    for fit in KINDS.values():
        with pytest.raises(mk.InputError, match="fitted to all 600 rows"):
            mk.compare([fit(X), REGIMES], X, start=400)
    with pytest.raises(mk.InputError, match=r"the first 500 rows .* from 400 on are not held out"):
        mk.compare([mk.fit_hmm(pd.Series(X[:500]), 2)], pd.Series(X), start=400)
    assert len(mk.compare([mk.fit_hmm(X[:300], 2)], X[300:], start=0).rows) == 299


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        ([REGIMES], {}, "say which rows the models have not seen"),
        ([], {"start": 1}, "at least one"),
        (REGIMES, {"start": 1}, "a list or a dict"),
        ({"text": "hmm"}, {"start": 1}, '"text" is a str'),
        ([REGIMES], {"start": 600}, "no row is left to score"),
        ([REGIMES], {"start": 0.8}, "start must be a whole number"),
        (KINDS, {"start": 0}, "no rows to fit"),
        ({"counts": COUNTS}, {"start": 1}, '"counts": .*step 0'),
    ],
)
def test_bad_input_is_named(models, options, message):
    with pytest.raises(mk.InputError, match=message):
        mk.compare(models, X, **options)


def test_pytorch_is_needed_by_its_own_module_only():
    script = """if True:
        import sys
        sys.modules["torch"] = None
        import markovkit as mk
        print(mk.compare([mk.fit_chain], "abaabbab" * 9).table.name[0])
        import markovkit.torch"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "MarkovChain\n"
    assert 'pip install "markovkit[torch]"' in result.stderr


def test_rows_are_counted_after_the_transform_of_fitted_functions():
    walks = list(np.cumsum(X).reshape(5, 120))
    result = mk.compare([lambda past: mk.fit_hmm(past, 2, transform="diff")], walks)
    assert list(result.rows) == list(range(4 * 119 + 1, 5 * 119))
