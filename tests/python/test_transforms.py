"""A model with a transform does to any data what NumPy would."""

import pickle

import numpy as np
import pandas as pd
import pytest

import markovkit as mk

SPREADS = np.repeat([0.01, 0.05] * 2, 30)
PRICES = 100 * np.exp(np.cumsum(np.random.default_rng(3).normal(0, SPREADS)))
RETURNS = np.diff(np.log(PRICES))
FITS = {
    "hmm": lambda x, **own: mk.fit_hmm(x, 2, **own),
    "selected hmm": lambda x, **own: mk.select_hmm(x, [1, 2], folds=2, **own).best,
    "mixture": lambda x, **own: mk.fit_mixture(x, 2, **own),
    "selected mixture": lambda x, **own: mk.select_mixture(x, [1, 2], folds=2, **own).best,
    "switching": lambda x, **own: mk.fit_switching(x, 2, 1, restarts=2, **own),
    "arima": lambda x, **own: mk.fit_arima(x, order=(1, 0, 0), **own),
    "lds": lambda x, **own: mk.fit_lds(x, structure="local-level", **own),
}


@pytest.mark.filterwarnings("ignore::markovkit.FitWarning")
@pytest.mark.parametrize("kind", FITS)
def test_every_kind_remembers_and_applies_its_transform(kind):
    # Differences of logs are exact in either language, so these fits agree to the bit.
    logs = np.log(PRICES)
    fit, plain = FITS[kind](logs, transform="diff"), FITS[kind](RETURNS)
    model = mk.from_json(fit.model.to_json())
    assert (model.transform, plain.model.transform) == ("diff", None)
    assert model.with_transform(None) == plain.model
    assert model.log_likelihood(logs) == plain.model.log_likelihood(RETURNS)
    assert model.with_transform("log-return").log_likelihood(PRICES) == pytest.approx(
        fit.log_likelihood
    )
    assert model.forecast(logs, steps=2).mean == pytest.approx(
        plain.model.forecast(RETURNS, steps=2).mean
    )
    assert model.fit(logs).model.transform == "diff"
    assert model.standard_errors(logs).summary() == plain.model.standard_errors(RETURNS).summary()
    without = [
        line
        for line in pickle.loads(pickle.dumps(fit)).summary().splitlines()
        if "diff" not in line.split()
    ]
    assert without == plain.summary().splitlines()
    if hasattr(model, "with_names"):
        assert model.with_names(columns=["x"]).transform == "diff"
    if hasattr(model, "backtest"):
        assert (
            model.backtest(logs, refit=40).log_score
            == plain.model.backtest(RETURNS, refit=40).log_score
        )
    if hasattr(model, "bootstrap"):
        drawn = model.bootstrap(logs, replicates=20, seed=0)
        assert drawn.summary() == plain.model.bootstrap(RETURNS, replicates=20, seed=0).summary()


def two_states():
    emission = mk.Gaussian(means=[0, 0], variances=[1e-4, 2e-3])
    return mk.HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], emission)


def test_each_sequence_loses_its_first_row_and_results_keep_their_index():
    plain = two_states()
    model = plain.with_transform("log-return")
    series = pd.Series(PRICES, pd.date_range("2024-01-01", periods=len(PRICES)))
    parts = [series[:50], series[50:]]
    expected = pd.concat(plain.smooth([np.log(part).diff()[1:] for part in parts]))
    pd.testing.assert_frame_equal(pd.concat(model.smooth(parts)), expected)
    pd.testing.assert_frame_equal(model.smooth(series, lengths=[50, 70]), expected)
    assert model.smooth(PRICES.reshape(2, 60, 1)).shape == (2, 59, 2)


def test_labels_and_covariates_stay_with_their_rows():
    labels, covariate = np.arange(len(PRICES)) // 7 % 2, np.sin(np.arange(len(PRICES)))
    logs, kept = np.log(PRICES), np.arange(len(PRICES)) % 60 > 0
    own = {"states": 2, "restarts": 1, "max_iterations": 50}
    fit = mk.fit_hmm(
        logs, labels=labels, covariates=covariate, lengths=[60, 60], transform="diff", **own
    )
    plain = mk.fit_hmm(
        np.diff(logs)[kept[1:]],
        labels=labels[kept],
        covariates=covariate[kept],
        lengths=[59, 59],
        **own,
    )
    assert fit.model.with_transform(None) == plain.model


def test_a_long_series_is_searched_on_parts_with_its_transform():
    steps = two_states().sample(30_000, seed=0).observations
    assert mk.fit_hmm(np.cumsum(steps), 2, transform="diff").model.transform == "diff"


def test_what_would_ignore_a_transform_refuses_it():
    model = two_states().with_transform("diff")
    for stream in (mk.Filter, mk.StreamingViterbi, mk.OnlineEM):
        with pytest.raises(mk.InputError, match="with_transform"):
            stream(model)
    with pytest.raises(mk.InputError, match="has a transform"):
        mk.backtest(lambda _: model, PRICES)
    with pytest.raises(mk.InputError, match=r"step 1: the transform log needs finite, positive"):
        model.with_transform("log").log_likelihood([1.0, 0.0])
    with pytest.raises(mk.InputError, match='Did you mean "log-return"'):
        mk.fit_hmm(PRICES, 2, transform="log_returns")


def test_a_misspelt_column_of_a_frame_gets_a_suggestion():
    with pytest.raises(mk.InputError, match='Did you mean "Price"'):
        two_states().with_names(columns=["price"]).log_likelihood(pd.DataFrame({"Price": PRICES}))
