"""A report's panels hold the numbers that they claim to, and its page stays small and inert."""

import datetime
import html
import re
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import markovkit as mk

MOVES = [[0.95, 0.05], [0.1, 0.9]]
HMM = mk.HMM("stationary", MOVES, mk.Gaussian([0, 4], [1, 2]))
X = HMM.sample(200, seed=1).observations
CHECKS = ["residuals", "qq", "autocorrelation"]
HIDDEN = ["series", "probabilities", "trellis", "diagram", "matrix"]


def panel(model, data, view, **options):
    (only,) = model.report(data, views=view, **options).panels
    return only


def marks(own, kind, label=None):
    return [m for m in own.marks if m.kind == kind and label in (None, m.label)]


def boxes(mark):
    """The middle, width and top of each."""
    x, y = mark.x.reshape(-1, 5)[:, :4], mark.y.reshape(-1, 5)[:, :4]
    return x.mean(1), np.ptp(x, axis=1), y.max(1)


def area(mark):
    total = 0.0
    for part in np.split(np.c_[mark.x, mark.y], np.flatnonzero(np.isnan(mark.x))):
        x, y = part[~np.isnan(part[:, 0])].T
        total += abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    return total


@pytest.mark.parametrize(
    ("fit", "views"),
    [
        (lambda: mk.fit_hmm(X, 2), [*HIDDEN, "densities", "training", "forecast", *CHECKS]),
        (lambda: mk.fit_mixture(X, 2), ["series", "densities", "training", *CHECKS]),
        (lambda: mk.fit_switching(X, 2, lags=1), [*HIDDEN, "training", "forecast", *CHECKS]),
        (lambda: mk.fit_arima(X, order=(1, 0, 1)), ["series", "training", "forecast", *CHECKS]),
        (
            lambda: mk.fit_lds(X, structure="local-level"),
            ["series", "states", "training", "forecast", *CHECKS],
        ),
    ],
)
def test_each_family_gets_the_panels_that_suit_it(fit, views):
    fit = fit()
    report = fit.report(X)
    assert [own.view for own in report.panels] == views
    assert report.notes == []
    assert f"log-likelihood {fit.log_likelihood:.2f}" in report.subtitle
    assert [p.view for p in fit.model.report(X).panels] == [v for v in views if v != "training"]
    curve = marks(panel(fit, None, "training"), "line")[0]
    np.testing.assert_array_equal(curve.y, fit.history)
    # The tables hold every word of the summary, in its order.
    shown = html.unescape(re.sub("<[^>]*>", " ", report.html().split("<h2>Summary</h2>")[1]))
    assert shown.split() == fit.summary().split("\n", 1)[1].split()


def test_the_series_and_probabilities_are_those_of_the_decoders():
    states = HMM.viterbi(X).states
    series, probabilities = HMM.report(X, views=["series", "probabilities"]).panels
    for k in range(2):
        (dots,) = marks(series, "dots", f"state {k}")
        np.testing.assert_array_equal(dots.x, np.flatnonzero(states == k))
        np.testing.assert_array_equal(dots.y, X[states == k])
        (layer,) = marks(probabilities, "area", f"state {k}")
        assert area(layer) == pytest.approx(HMM.smooth(X)[:, k].sum())


def test_the_trellis_shows_the_chosen_stretch():
    days = pd.Series(X, pd.date_range("2020-01-01", periods=len(X)))
    trellis = panel(HMM, days, "trellis", trellis="2020-02-10", trellis_steps=12)
    assert trellis.x.tick_labels[0] == "2020-02-10"
    (path,) = marks(trellis, "line", "best path")
    drawn = [trellis.y.tick_labels[int(y)] for y in path.y]
    assert drawn == [str(state) for state in HMM.viterbi(X).states[40:52]]
    areas = np.array([dot.size**2 for dot in marks(trellis, "dots")]) / 20**2
    np.testing.assert_allclose(areas, HMM.smooth(X)[40:52].ravel(), atol=0.016)
    assert np.ptp(marks(panel(HMM, X, "trellis"), "line", "best path")[0].y) == 1


@pytest.mark.parametrize(
    ("emission", "densities"),
    [
        (HMM.emission, [stats.norm(0, 1).pdf, stats.norm(4, 2**0.5).pdf]),
        (mk.Poisson([2, 9]), [stats.poisson(2).pmf, stats.poisson(9).pmf]),
    ],
)
def test_densities_lie_over_a_histogram_of_area_one(emission, densities):
    model = mk.HMM("stationary", MOVES, emission)
    x = model.sample(300, seed=2).observations
    own = panel(model, x, "densities")
    middles, widths, tops = boxes(marks(own, "area", "data")[0])
    half = widths[0] / 0.92 / 2
    edges = np.r_[middles - half, middles[-1] + half]
    edges[0] -= 1e-9
    np.testing.assert_allclose(tops, np.histogram(x, edges, density=True)[0])
    for k, share in enumerate(model.smooth(x).mean(0)):
        (curve,) = [mark for mark in own.marks if mark.label == f"state {k}"]
        np.testing.assert_allclose(curve.y, share * densities[k](curve.x), atol=1e-4)


def test_the_fan_holds_the_forecasts_quantiles_on_later_dates():
    days = pd.Series(X, pd.date_range("2020-01-01", periods=len(X), tz="Asia/Tokyo"))
    own = panel(HMM, days, "forecast", steps=7)
    lower, upper = HMM.forecast(X, steps=7).interval(0.8)
    (band,) = marks(own, "area", "80%")
    np.testing.assert_allclose(band.y[:-1], np.r_[upper, lower[::-1]])
    first = (datetime.date(2020, 1, 1) - datetime.date(1970, 1, 1)).days
    np.testing.assert_allclose(band.x[:7], first + 200 + np.arange(7))


@pytest.mark.parametrize("rows", [150, 5000])
def test_the_quantile_plot_has_exact_order_statistics(rows):
    x = HMM.sample(rows, seed=3).observations
    ordered = np.sort(HMM.residuals(x).values)
    (dots,) = marks(panel(HMM, x, "qq"), "dots")
    ranks = np.round(stats.norm.cdf(dots.x) * rows - 0.5).astype(int)
    np.testing.assert_array_equal(dots.y, ordered[ranks])
    assert (ranks[0], ranks[-1]) == (0, rows - 1)
    _, bars = marks(panel(HMM, x, "autocorrelation"), "area")
    np.testing.assert_allclose(bars.y[2::5], HMM.residuals(x).checks[0].autocorrelations)


@pytest.mark.parametrize("lengths", [None, [40] * 15_000, [250_000, 7, 349_993]])
def test_long_data_are_checked_by_exact_residuals_from_end_to_end(lengths):
    # This chain forgets slowly, so a stretch that started afresh would have other residuals.
    slow = mk.HMM([0.5, 0.5], [[0.9999, 1e-4], [1e-4, 0.9999]], mk.Gaussian([0, 0.05], [1, 1]))
    x = slow.sample(600_000, seed=4).observations
    x[570_000:] += 10
    own = panel(slow, x, "qq", lengths=lengths)
    assert "evenly spaced stretches" in own.caption
    ordered = np.sort(slow.residuals(x, lengths=lengths).values)
    (dots,) = marks(own, "dots")
    np.testing.assert_allclose(
        ordered[np.searchsorted(ordered, dots.y - 1e-11)], dots.y, atol=1e-11
    )
    assert dots.y.max() > 10


def test_a_long_series_keeps_its_one_outlier_in_a_small_page():
    many = mk.HMM(
        np.full(12, 1 / 12),
        np.full((12, 12), 1 / 12),
        mk.Gaussian(np.random.default_rng(0).normal(size=(12, 6)), np.ones((12, 6))),
    )
    x = many.sample(50_000, seed=5).observations
    x[31_234, 0] = 60
    report = many.report(x, plot_columns=range(6))
    assert len(report.html().encode()) < 2_000_000
    top = max(marks(report.panels[0], "area"), key=lambda mark: np.nanmax(mark.y))
    assert np.nanmax(top.y) == pytest.approx(60, rel=0.01)
    assert top.x[np.nanargmax(top.y)] == pytest.approx(31_234, abs=100)
    assert top.label in [f"state {many.viterbi(x).states[31_234]}", "others"]


def test_a_chain_shows_its_moves_and_symbols():
    chain = mk.MarkovChain([[0.75, 0.25], [0.5, 0.5]], symbols=["a", "b"])
    series, diagram, matrix, shares, ahead = chain.report("bbbaababbb").panels
    assert series.y.tick_labels == ["b", "a"]
    middles, _, tops = boxes(series.marks[0])
    assert list(middles[tops > 1]) == [3, 4, 6]
    cells = {
        (x, y): t for m in marks(matrix, "text") for x, y, t in zip(m.x, m.y, m.texts, strict=True)
    }
    assert cells == {(0, 1): "0.75", (1, 1): "0.25", (0, 0): "0.50", (1, 0): "0.50"}
    assert sorted(marks(diagram, "text")[1].texts) == sorted(cells.values())
    np.testing.assert_allclose(boxes(shares.marks[0])[2], [0.3, 0.7])
    np.testing.assert_allclose(shares.marks[1].y, [2 / 3, 1 / 3])
    np.testing.assert_allclose(marks(ahead, "dots", "a")[0].y[:2], [0.5, 0.625])


def test_linear_models_show_their_own_estimates():
    arima = mk.ARIMA(ar=[0.5], mean=1.0, variance=4.0)
    series = panel(arima, X, "series")
    np.testing.assert_allclose(marks(series, "line", "prediction")[0].y[1:], 0.5 + 0.5 * X[:-1])
    np.testing.assert_allclose(series.marks[0].y[1:200], 0.5 + 0.5 * X[:-1] + 2 * 1.959964)
    system = mk.LinearDynamicalSystem([[0.9]], [[2.0]], [[1.0]], [[3.0]], [0.0], [[1.0]])
    smoothed = system.smooth(X)
    series = panel(system, X, "series")
    np.testing.assert_allclose(marks(series, "line", "signal")[0].y, 2 * smoothed.means[:, 0])
    reach = series.marks[0].y[:200] - 2 * smoothed.means[:, 0]
    np.testing.assert_allclose(reach, 1.959964 * 2 * smoothed.covariances[:, 0, 0] ** 0.5)


def test_a_long_filter_draws_the_same_on_any_number_of_threads():
    model = mk.ARIMA(ar=[0.5], variance=1.0)
    x = model.sample(60_000, seed=1).observations
    views = ["series", "forecast", *CHECKS, "parameters"]
    assert model.report(x).html() == model.report(x, views=views, threads=1).html()


@pytest.mark.parametrize(
    ("index", "kind", "label"),
    [
        (pd.period_range("1950Q1", periods=200, freq="Q"), "dates", "1960"),
        (pd.date_range("2021-01-15", periods=200), "dates", "Apr 2021"),
        (pd.date_range("2021-01-01 20:00", periods=200, freq="5min"), "dates", "2 Jan 2021"),
        (pd.date_range("2021-01-15", periods=200).date, "dates", "Apr 2021"),
        (pd.Index([f"{1950 + k // 4}Q{k % 4 + 1}" for k in range(200)]), "dates", "1960"),
        (pd.Index(range(1800, 2000), name="year"), "numbers", "1900"),
        (pd.Index([f"visit {k}" for k in range(200)]), "names", "visit 100"),
        (
            pd.date_range("2021-01-01", periods=100).append([pd.date_range("2020", periods=100)]),
            "names",
            "2021-01-01",
        ),
    ],
)
def test_rows_lie_on_their_own_times(index, kind, label):
    for axis in (
        panel(HMM, pd.Series(X, index), "series").x,
        panel(HMM, X, "series", times=index).x,
    ):
        assert axis.kind == kind
        assert label in axis.tick_labels


@pytest.mark.parametrize("fit", [mk.fit_hmm, mk.fit_mixture, mk.fit_switching])
def test_differences_lie_on_their_later_rows(fit):
    levels = pd.Series(np.cumsum(X), range(1800, 2000))
    report = fit(levels, 2, transform="diff").report(levels)
    assert report.notes == []
    drawn = {x: y for m in marks(report.panels[0], "dots") for x, y in zip(m.x, m.y, strict=True)}
    assert drawn == pytest.approx(dict(zip(range(1801, 2000), X[1:], strict=True)))


def test_a_frames_column_of_dates_places_its_differences():
    frame = pd.DataFrame({"x": np.cumsum(X), "day": pd.date_range("2020-01-01", periods=200)})
    model = mk.fit_hmm(frame["x"], 2, transform="diff").model
    assert "2020-01-02 to 2020-07-18" in model.report(frame).subtitle
    assert "2020-01-02 to" in model.report(np.cumsum(X), times=frame["day"]).subtitle


def test_what_cannot_be_drawn_is_a_note_unless_it_was_asked_for():
    wind = np.linspace(-1, 1, len(X))
    model = mk.fit_hmm(X, 2, covariates=wind, restarts=1).model
    report = model.report(X, covariates=wind)
    assert report.notes == ["No forecast: it would need the future covariates or regressors."]
    assert "vary" in report.panels[4].caption
    with pytest.raises(mk.InputError, match="cannot draw the forecast"):
        model.report(X, covariates=wind, views="forecast")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"views": "trelis"}, 'Did you mean "trellis"'),
        ({"views": "states"}, 'no "states" view'),
        ({"views": "training"}, "only a fit"),
        ({"plot_columns": "z"}, 'no column "z"'),
        ({"trellis": 200}, "from 0 to 199"),
        ({"trellis_steps": 10**9}, "the limit is 60"),
        ({"steps": 10**9}, "the limit is 1000"),
        ({"times": [1, 2]}, "each of 200 rows"),
    ],
)
def test_a_bad_option_leaves_the_file_alone(options, message, tmp_path):
    (tmp_path / "r.html").write_text("kept")
    with pytest.raises(mk.InputError, match=message):
        HMM.report(X, tmp_path / "r.html", **options)
    assert (tmp_path / "r.html").read_text() == "kept"


@settings(max_examples=30)
@given(
    st.lists(st.text("<>&\"'/ \n\x01$_é字script", min_size=1), min_size=2, max_size=2, unique=True)
)
def test_names_and_symbols_never_become_markup(names):
    def tags(words):
        emission = mk.Categorical([[0.7, 0.3], [0.2, 0.8]], symbols=words)
        model = mk.HMM("stationary", MOVES, emission, state_names=words, columns=words[:1])
        report = model.report(np.array(words * 4, object), times=np.array(words * 4, object))
        ET.fromstring(report.svg())
        tree = ET.fromstring(report._repr_html_())
        return {node.tag for node in tree.iter()} - {"p", "th"}

    assert tags(names) == tags(["a", "b"])


@settings(max_examples=40)
@given(
    st.lists(st.floats(-1e100, 1e100) | st.just(np.nan), min_size=1, max_size=30),
    st.sampled_from([1, 1, 100]),
)
def test_any_series_gives_a_well_formed_picture(values, repeats):
    x = np.tile(values, repeats)
    for model in (HMM, mk.ARIMA(ar=[0.5], variance=1.0)):
        report = model.report(x)
        ET.fromstring(report.svg())
        assert not re.search(r"\b(nan|inf)\b", report.svg())
        assert all(a.low < a.high for own in report.panels for a in (own.x, own.y))


@pytest.mark.parametrize(
    "names",
    [["two  spaces", "  leading"], ["1.5", "->"], ["Note: a", "... and b"], ["雨", "a\n\nb"]],
)
def test_any_name_is_one_cell_of_the_tables(names):
    model = mk.HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], mk.Categorical(np.eye(2), names))
    page = model.with_names(states=names).report(views="parameters").html()
    shown = [name.replace("\n", " ") for name in names]

    def rows(title):
        table = page.partition(f"<h2>{title}</h2>")[2].partition("</table>")[0]
        found = [re.findall(r"<(t[hd])[^>]*>([^<]*)", row) for row in table.split("<tr>")[1:]]
        return [[(tag, html.unescape(cell)) for tag, cell in row] for row in found]

    for title, corner, first in [
        ("Transitions", "from \\ to", ["0.9000", "0.1000"]),
        ("Emission: categorical", "state", ["1", "0"]),
    ]:
        header, row, _ = rows(title)
        assert header == [("th", cell) for cell in [corner, *shown]]
        assert row == [("td", cell) for cell in [shown[0], *first]]


def test_a_notebook_shows_tables_and_pictures():
    fit = mk.fit_hmm(X, 2)
    assert re.findall('data-view="(.*?)"', fit._repr_html_()) == ["diagram", "matrix", "training"]
    assert "<td>0.9500</td><td>0.0500</td>" in HMM._repr_html_()
    for result in (
        HMM.residuals(X),
        fit.model.standard_errors(X),
        mk.select_hmm(X, states=[1, 2, 3]),
    ):
        assert "<table>" in result._repr_html_()


def test_progress_is_shown_on_request_and_then_blanked(capsys):
    quiet = mk.fit_hmm(X, 2)
    mk.fit_hmm(X, 2, progress=False)
    assert capsys.readouterr().err == ""
    assert mk.fit_hmm(X, 2, progress=True).model == quiet.model
    *shown, blank, _ = capsys.readouterr().err.split("\r")
    assert re.search(r"\[#* *\] 0 s, searching \d+/\d+, log-likelihood -\d", "".join(shown))
    assert blank.isspace()
