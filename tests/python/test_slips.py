"""What people pass by mistake is refused, with the way to say what they meant."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import markovkit as mk
from markovkit.sklearn import GaussianHMM
from specimens import blocks, letters, levels

X = blocks()
DAYS = pd.date_range("2023-12-20", periods=len(X))
TIMES = {
    "dates": DAYS,
    "zoned": DAYS.tz_localize("Asia/Tokyo"),
    "periods": pd.period_range("1970Q1", periods=len(X), freq="Q"),
    "date objects": pd.Index(DAYS.date),
    "text": DAYS.strftime("%Y-%m-%d"),
    "day first": DAYS.strftime("%d/%m/%Y"),
    "month first": DAYS.strftime("%m/%d/%Y"),
    "years": pd.Index(range(1800, 2000), name="year"),
    "with ties": DAYS[::2].repeat(2),
    "by sensor": pd.MultiIndex.from_product([["a", "b"], DAYS[:100]]),
}


@pytest.mark.parametrize("name", TIMES)
def test_an_index_that_runs_newest_first_is_refused(name):
    series, model = pd.Series(X, TIMES[name]), levels()
    assert model.log_likelihood(series) == model.log_likelihood(X)
    for data in (series[::-1], series[::-1].to_frame(), [series, series[::-1]]):
        with pytest.raises(mk.InputError, match=r"newest first.*sort_index"):
            model.log_likelihood(data)
    as_it_stands = series[::-1].reset_index(drop=True)
    assert model.log_likelihood(as_it_stands) == model.log_likelihood(X[::-1])


@pytest.mark.parametrize(
    "call",
    [
        lambda data: mk.fit_arima(data, (1, 0, 0)),
        lambda data: mk.fit_hmm(data, 2, transform="diff"),
        lambda data: mk.Filter(levels()).update(data),
        lambda data: GaussianHMM(2).fit(data.to_frame()),
    ],
)
def test_every_way_in_looks_at_the_dates(call):
    with pytest.raises(mk.InputError, match="newest first"):
        call(pd.Series(X, DAYS)[::-1])


@pytest.mark.parametrize("days", [DAYS, DAYS.strftime("%d.%m.%Y")])
def test_a_column_of_dates_that_runs_newest_first_is_refused(days):
    frame, model = pd.DataFrame({"id": 7, "date": days, "x": X}), levels(columns=["x"])
    assert model.log_likelihood(frame) == model.log_likelihood(X)
    with pytest.raises(mk.InputError, match=r'sort_values\("date"\)'):
        model.log_likelihood(frame[::-1].reset_index(drop=True))


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(len(X))[::-1],
        pd.Index(range(len(X), 0, -1), name="depth"),
        pd.Index([f"visit {k}" for k in range(len(X), 0, -1)]),
        DAYS[np.random.default_rng(0).permutation(len(X))],
        pd.DatetimeIndex(np.concatenate([DAYS[k : k + 5] for k in range(195, -1, -5)])),
    ],
)
def test_other_indexes_are_taken_as_they_stand(index):
    assert levels().log_likelihood(pd.Series(X, index)) == levels().log_likelihood(X)


@pytest.mark.parametrize("name", ["year", "Date", "sensor_id"])
def test_a_label_is_not_fitted_as_an_observation(name):
    frame = pd.DataFrame({name: np.arange(len(X)), "x": X})
    for fit in (mk.fit_hmm, mk.fit_mixture, mk.fit_switching, mk.fit_lds):
        with pytest.raises(mk.InputError, match=f'"{name}" would be modelled'):
            fit(frame, 2)
    assert mk.fit_hmm(frame, 2, regressors=[name], restarts=1).model.columns == ["x"]


def test_a_files_name_is_not_a_sequence_of_characters(tmp_path, monkeypatch):
    for name in ("rain.csv", Path("rain.csv")):
        with pytest.raises(mk.InputError, match="read the file first"):
            mk.fit_hmm(name, 2)
    monkeypatch.chdir(tmp_path)
    model = letters(".fa")
    assert model.log_likelihood("a.fa") == model.log_likelihood(list("a.fa"))
    Path("a.fa").touch()
    with pytest.raises(mk.InputError, match="read the file first"):
        model.log_likelihood("a.fa")


@pytest.mark.parametrize(
    ("function", "keyword", "advice"),
    [
        (mk.fit_hmm, "n_components", '"states"'),
        (mk.fit_hmm, "random_state", '"seed"'),
        (mk.fit_hmm, "emision", '"emission"'),
        (mk.fit_hmm, "columns", r"frame\[\["),
        (mk.fit_mixture, "states", '"components"'),
        (mk.acf, "fft", "it takes data, lags, lengths, threads"),
    ],
)
def test_an_unknown_keyword_is_named(function, keyword, advice):
    with pytest.raises(TypeError, match=f'no argument "{keyword}".*{advice}'):
        function(X, **{keyword: 2})
    assert pickle.loads(pickle.dumps(function)) is function


def test_a_warning_points_at_the_callers_line():
    for call in (mk.fit_hmm, lambda *given, **options: mk.select_hmm(given[0], [3], **options)):
        with pytest.warns(mk.FitWarning) as caught:
            call(np.random.default_rng(0).normal(size=99), 3, max_iterations=2)
        assert {warning.filename for warning in caught} == {__file__}
