import math

import pytest

FLAT = {"start": [1], "transitions": [[1]]}


def test_compare_ranks_model_files_by_the_held_out_rows(program, put, model):
    put("x.csv", "x\n9\n9\n0\n1\n")
    for name, mean in ("far.json", 3), ("near.json", 0):
        model(name, **FLAT, emission={"family": "gaussian", "means": [mean], "variances": [1]})
    arguments = "compare", "x.csv", "--models", "far.json,near.json", "--start", 2
    result = program.json(*arguments)
    assert result["count"] == 2
    near, far = result["table"]
    assert near["name"] == "near.json"
    assert near["log_score"] == pytest.approx(-math.log(2 * math.pi) / 2 - 0.25)
    assert far["difference"] == pytest.approx(-3)
    assert "2 held-out rows" in program.run(*arguments).stdout
    assert "also an input" in program.error(*arguments, "-o", "far.json", status=2)
    assert "--start" in program.error(*arguments[:-2], status=2)


def test_compare_refuses_scores_that_are_not_comparable(program, put, model):
    put("x.csv", "x,y\n1,1\n2,2\n3,4\n")
    model("normal.json", columns=["x"])
    model("other.json", columns=["y"])
    model("counts.json", columns=["x"], emission={"family": "poisson", "rates": [1, 3]})

    def refusal(second):
        return program.error("compare", "x.csv", "--models", f"normal.json,{second}", "--start", 1)

    assert 'densities, but "counts.json" gives probabilities' in refusal("counts.json")
    assert 'x.csv:4: column "x": "normal.json" reads 3 and "other.json" 4' in refusal("other.json")


def test_a_network_is_shown_but_not_run(program, put):
    put("x.csv", "x\na\nb\n")
    put(
        "net.json",
        """{"format": "markovkit", "version": 1, "model": "network", "architecture": "gru",
        "emission": "categorical", "symbols": ["a", "b"], "sizes": {"width": 1},
        "weights": {"head.bias": [0.1, 0.30000001192092896]}}""",
    )
    assert "Neural network: gru, categorical emission" in program.run("show", "net.json").stdout
    assert program.json("show", "net.json")["weights"] == {"head.bias": [0.1, 0.3]}
    assert "does not apply to a neural network" in program.error("score", "net.json", "x.csv")


def test_a_warning_about_the_data_is_given_once(program, put, model):
    put("x.csv", "x\n1\n-\n0\n2\n")
    model("one.json")
    model("two.json")
    done = program.run("compare", "x.csv", "--models", "one.json,two.json", "--start", 1)
    assert done.stderr.count("is read as a missing value") == 1
