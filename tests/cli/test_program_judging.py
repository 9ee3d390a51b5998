"""The commands forecast, residuals, select and bootstrap."""

import json
from pathlib import Path
from statistics import NormalDist

import pytest


def test_forecast_gives_the_next_states_and_their_mean(program, model, put):
    arguments = ("forecast", model(), put("x.csv", "x\n0\n1.5\n"), "--steps", 2)
    first, second = program.rows(*arguments)
    assert list(first) == ["step", "mean", "variance", "lower", "upper", "p_0", "p_1"]
    assert [float(first[name]) for name in ("mean", "p_0")] == pytest.approx(
        [0.526151, 0.824616], abs=1e-6
    )
    below = sum(
        float(second[f"p_{k}"]) * NormalDist(3 * k).cdf(float(second["upper"])) for k in (0, 1)
    )
    assert below == pytest.approx(0.975)
    assert program.json(*arguments)["upper"] == [float(row["upper"]) for row in (first, second)]
    assert "--level" in program.error(*arguments, "--level", 95, status=2)


def test_forecast_of_symbols_in_several_sequences(program, model, put):
    letters = model(
        emission={"family": "categorical", "symbols": ["a", "b"], "probabilities": [[1, 0], [0, 1]]}
    )
    arguments = (letters, put("x.csv", "id,x\n=p,a\nq,a\n=p,b\n"), "--by", "id")
    rows = program.rows("forecast", *arguments)
    assert [row["sequence"] for row in rows] == ["'=p", "q"]
    assert [float(row["symbol_a"]) for row in rows] == pytest.approx([0.2, 0.9])
    assert program.json("forecast", *arguments)["symbols"] == ["a", "b"]
    assert "no order" in program.error("residuals", *arguments)


def test_residuals_stand_beside_their_rows(program, model, put):
    normal = model(
        start=[1],
        transitions=[[1]],
        emission={"family": "gaussian", "means": [1], "variances": [4]},
    )
    data = put("x.csv", "id,residual,x\np,u,3\nq,v,NA\np,w,-3\nq,z,2\n")
    arguments = ("residuals", normal, data, "--by", "id", "--columns", "x")
    rows = program.rows(*arguments)
    assert [row["residual"] for row in rows] == list("uvwz")
    assert [float(row["pseudo_residual"] or 9) for row in rows] == pytest.approx([1, 9, -2, 0.5])
    found = program.json(*arguments)
    assert found["values"] == pytest.approx([1, None, -2, 0.5])
    assert program.json(*arguments, "--checks") == {"checks": found["checks"]}
    assert (found["checks"][0]["count"], found["checks"][0]["normality_p_value"]) == (3, None)


def test_residuals_of_counts_have_intervals(program, model, put):
    counts = model(emission={"family": "poisson", "rates": [1, 1]})
    zero, one = program.rows("residuals", counts, put("x.csv", "x\n0\n1\n"), "--kind", "ordinary")
    assert zero["lower"] == ""
    assert float(zero["upper"]) == pytest.approx(NormalDist().inv_cdf(0.36787944117))
    assert float(one["lower"]) == pytest.approx(float(zero["upper"]))


def test_select_picks_three_states_for_the_earthquakes(program, public_data):
    data = public_data / "earthquakes/earthquakes.csv"
    found = program.json(
        "select",
        data,
        "--columns",
        "count",
        "--emission",
        "poisson",
        "--states",
        "1-3,5",
        "-o",
        "m.json",
    )
    assert [row["states"] for row in found["table"]] == [1, 2, 3, 5]
    assert found["states"] == 3
    assert found["best"]["bic"] == pytest.approx(700.976, abs=1e-3)
    assert json.loads(Path("m.json").read_text()) == found["best"]["model"]
    assert program.json("score", "m.json", data)["log_likelihood"] == pytest.approx(-329.46028)


@pytest.mark.parametrize("states", ["5-1", "0-3", "1-", "a", "1-99999999"])
def test_select_refuses_a_bad_range(program, put, states):
    assert "--states" in program.error(
        "select", put("x.csv", "x\n1\n"), "--states", states, status=2
    )


def test_bootstrap_has_the_form_of_standard_errors(program):
    data = program.root / "examples/us_gdp.csv"
    program.run("fit", "hmm", data, "--states", 2, "-o", "m.json")
    ours = program.json("bootstrap", "m.json", data, "--replicates", 50)
    theirs = program.json("standard-errors", "m.json", data)
    assert set(ours) - set(theirs) == {"replicates", "failed", "collapsed", "unconverged"}
    assert [row["name"] for row in ours["estimates"]] == [
        row["name"] for row in theirs["estimates"]
    ]
    assert ours == program.json("bootstrap", "m.json", data, "--replicates", 50, "--threads", 1)
