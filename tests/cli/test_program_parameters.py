"""Constraints, priors, standard errors and the gradient."""

import json
import math
from pathlib import Path

import pytest

ONE_RATE = {"start": [1], "transitions": [[1]], "emission": {"family": "poisson", "rates": [2]}}


@pytest.fixture
def counts(put):
    return put("counts.csv", "count\n3\n5\n4\n")


def test_errors_and_gradient_of_one_rate_have_their_closed_forms(program, model, counts):
    fit = program.json("fit", "hmm", counts, "--init", model(**ONE_RATE), "-o", "fitted.json")
    errors = program.json("standard-errors", "fitted.json", counts)
    assert errors == fit["standard_errors"]
    rate, stay = errors["estimates"][:2]
    assert rate["standard_error"] == pytest.approx(math.sqrt(4 / 3), rel=1e-5)
    assert (stay["status"], stay["standard_error"]) == ("fixed", None)
    assert program.rows("gradient", "model.json", counts)[0] == {
        "name": "rates[0]",
        "value": "2",
        "gradient": "3",
    }


def test_a_saved_model_keeps_its_constraints_and_priors(program, put):
    data = put("x.csv", "x\n" + "-1\n1\n" * 10 + "9\n11\n" * 10)
    rules = ["--fixed", "transitions[0, 1]=0.25", "--tied", "variances[0]=variances[1]"]
    rules += ["--conjugate", "means=-2,10:20", "--dirichlet", "transitions[1]=2", "--sticky", 1]
    first = program.json("fit", "hmm", data, "--states", 2, *rules, "-o", "m.json")
    again = program.json("fit", "hmm", data, "--init", "m.json")
    for fit in (first, again):
        assert fit["parameter_count"] == 4
        assert fit["model"]["transitions"][0] == [0.75, 0.25]
        assert fit["model"]["emission"]["means"] == pytest.approx([-1, 10], abs=1e-4)
        assert fit["model"]["emission"]["variances"] == pytest.approx([2, 2], abs=1e-4)
    assert json.loads(Path("m.json").read_text())["fixed"] == ["transitions[0, 1]"]


def test_a_file_whose_tied_parameters_differ_is_refused(program, model):
    assert "means[0]" in program.error("show", model(tied=["means"]))


@pytest.mark.parametrize(
    ("option", "text", "status", "message"),
    [
        ("--fixed", "means[0]=low", 2, '"low" is not a number'),
        ("--conjugate", "means=0", 2, "VALUE:WEIGHT"),
        ("--dirichlet", "transitions", 2, "NAME=CONCENTRATION"),
        ("--fixed", "rates[0]=1", 1, "it has means, variances"),
    ],
)
def test_a_bad_rule_is_explained(program, counts, option, text, status, message):
    assert message in program.error(
        "fit", "hmm", counts, "--states", 1, option, text, status=status
    )
