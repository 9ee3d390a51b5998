import json
from pathlib import Path

import pytest

QUAKES = ("--columns", "count", "--emission", "poisson")


def test_a_mixture_is_fitted_saved_and_used(program, public_data):
    data = public_data / "earthquakes/earthquakes.csv"
    fit = program.json("fit", "mixture", data, *QUAKES, "--components", 3, "-o", "m.json")
    assert fit["log_likelihood"] == pytest.approx(-356.8489, abs=1e-4)
    assert fit["model"]["weights"] == pytest.approx([0.278, 0.593, 0.130], abs=1e-3)
    assert program.json("score", "m.json", data)["log_likelihood"] == fit["log_likelihood"]
    rows = program.rows("decode", "m.json", data, "--method", "smooth")
    assert sum(float(row["p_1"]) for row in rows) / 107 == pytest.approx(0.593, abs=1e-3)
    assert "weights[2]" in program.run("standard-errors", "m.json", data).stdout
    assert list(program.rows("sample", "m.json", "--length", 3)[0]) == ["count", "state"]
    walked = program.json("backtest", "m.json", data, "--start", 1)
    assert walked["mean"] == pytest.approx([19.3645] * 106, abs=1e-4)
    assert walked["count"] == 106
    again = program.json("fit", "mixture", data, "--init", "m.json", "--method", "em")
    assert again["history"][0] == fit["log_likelihood"]
    hmm = program.json("fit", "hmm", data, "--init", "m.json")
    assert hmm["log_likelihood"] == pytest.approx(-329.4603, abs=1e-3)


def test_sizes_and_order_are_compared(program, public_data):
    fit = ("fit", "mixture", public_data / "earthquakes/earthquakes.csv", *QUAKES)
    selection = program.json(*fit, "--components", "1-4", "--criterion", "aic")
    assert selection["components"] == 3
    assert [row["log_likelihood"] for row in selection["table"]] == pytest.approx(
        [-391.9189, -360.3690, -356.8489, -356.7337], abs=1e-4
    )
    comparison = program.json(*fit, "--components", 2, "--compare-hmm")
    assert comparison["statistic"] == pytest.approx(2 * (360.3690 - 342.3183), abs=1e-3)


def test_a_verb_or_kind_that_does_not_apply_is_named(program, put, model):
    heading = {"format": "markovkit", "version": 1, "model": "mixture"}
    emission = {"family": "poisson", "rates": [1, 5]}
    put("m.json", json.dumps(heading | {"weights": [0.5, 0.5], "emission": emission}))
    put("d.csv", "count\n1\n7\n")
    assert 'm.json: "gradient" does not apply to a mixture' in program.error(
        "gradient", "m.json", "d.csv"
    )
    assert "this is a hidden Markov model, not a mixture" in program.error(
        "fit", "mixture", "d.csv", "--init", model()
    )
    put("gap.csv", "count\n1\nNA\n")
    assert float(program.rows("impute", "m.json", "gap.csv")[1]["count"]) == pytest.approx(3)
    assert "--components" in program.error("fit", "mixture", "d.csv", status=2)
    assert "sticky" in program.error("fit", "mixture", "d.csv", "--sticky", 2, status=2)


@pytest.mark.parametrize("method", ["viterbi", "smooth", "filter"])
def test_every_method_gives_each_row_its_likeliest_component(program, method):
    count = 3000
    emission = {"family": "gaussian", "means": list(range(count)), "variances": [0.01] * count}
    model = {"model": "mixture", "weights": [1 / count] * count, "emission": emission}
    Path("m.json").write_text(json.dumps({"format": "markovkit", "version": 1} | model))
    Path("d.csv").write_text("x\n7.2\n2998.9\n0.4\n")
    rows = program.rows("decode", "m.json", "d.csv", "--method", method)
    assert [row["state"] for row in rows] == ["7", "2999", "0"]
    assert ("p_7" in rows[0]) == (method != "viterbi")
