"""The program's commands on a switching autoregression."""

import json

import pytest

HAMILTON = {
    "format": "markovkit",
    "version": 1,
    "model": "switching",
    "form": "mean",
    "transitions": [[0.9, 0.1], [0.2, 0.8]],
    "means": [-1, 3],
    "ar": [0.5],
    "variances": 0.3,
    "columns": ["y"],
}


def test_a_drawn_series_is_fitted_decoded_and_forecast(program, put):
    put("truth.json", json.dumps(HAMILTON))
    draw = program.rows("sample", "truth.json", "--length", 500, "--seed", 1)
    put("data.csv", "\n".join(["t,y", *(f"{t},{row['y']}" for t, row in enumerate(draw))]))
    fit = program.json("fit", "switching", "data.csv", "--columns", "y", "-o", "fit.json")
    assert fit["model"]["means"] == pytest.approx([-1, 3], abs=0.2)
    assert fit["standard_errors"] == program.json("standard-errors", "fit.json", "data.csv")
    assert program.json("score", "fit.json", "data.csv")["log_likelihood"] == fit["log_likelihood"]
    decoded = program.rows("decode", "fit.json", "data.csv")
    assert [row["state"] for row in decoded] == [row["state"] for row in draw]
    first = program.rows("forecast", "truth.json", "data.csv", "--steps", 2)[0]
    last = int(draw[-1]["state"])
    regime = sum(p * m for p, m in zip(HAMILTON["transitions"][last], [-1, 3], strict=True))
    expected = regime + 0.5 * (float(draw[-1]["y"]) - HAMILTON["means"][last])
    assert float(first["mean"]) == pytest.approx(expected, abs=1e-3)
    assert "Switching autoregression: 2 states, 1 lag" in program.run("show", "fit.json").stdout


def test_a_stream_that_is_resumed_writes_the_filters_rows(program, put):
    put("m.json", json.dumps(HAMILTON))
    parts = ["t,y\n0,-1\n", "t,y\n1,0.5\n2,NA\n", "t,y\n3,3\n4,2\n"]
    streamed = []
    for part in parts:
        options = ["--stream", "--method", "filter", "--state", "s.json"]
        streamed += program.rows("decode", "m.json", put("part.csv", part), *options)
    put("all.csv", "t,y\n" + "".join(part[4:] for part in parts))
    whole = program.rows("decode", "m.json", "all.csv", "--method", "filter")
    for own, expected in zip(streamed, whole, strict=True):
        assert own.keys() == expected.keys()
        assert float(own["p_1"]) == pytest.approx(float(expected["p_1"]))
    assert "filter only" in program.error("decode", "m.json", "all.csv", "--stream")


def test_a_file_whose_regimes_differ_where_it_says_not_is_refused(program, put):
    path = put("model.json", json.dumps(HAMILTON | {"switching": ["variance"]}))
    assert 'differ in "mean"' in program.error("show", path)


def test_hamiltons_business_cycle(program, public_data):
    options = ["--columns", "growth", "--states", 2, "--lags", 4, "--switching", "mean"]
    fit = program.json("fit", "switching", public_data / "gnp/gnp.csv", *options)
    assert fit["log_likelihood"] == pytest.approx(-181.26339, abs=1e-5)
