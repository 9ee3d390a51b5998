"""Labels, weights and a starting model, in the commands that Python's keywords promise them for."""

import math

import numpy as np
import pytest


def test_a_score_with_every_label_is_that_paths_probability(program, model, put):
    put("d.csv", "x,known\n0,0\n3,1\n")
    found = program.json("score", model(), "d.csv", "--columns", "x", "--labels", "known")
    assert found["log_likelihood"] == pytest.approx(math.log(0.5 * 0.1 / (2 * math.pi)))


def test_a_switching_model_trains_on_from_a_file_with_weights(program, put):
    values = np.repeat([0, 6, 0, 6], 20) + np.random.default_rng(0).normal(size=80)
    put("d.csv", "x,w\n" + "".join(f"{value},3\n" for value in values))
    fit = ("fit", "switching", "d.csv", "--columns", "x")
    first = program.json(*fit, "--lags", 1, "--restarts", 1, "-o", "m.json")
    again = program.json(*fit, "--init", "m.json", "--weights", "w")
    assert again["history"][0] == pytest.approx(3 * first["log_likelihood"])
    assert "excludes" in program.error(*fit, "--init", "m.json", "--lags", 2, status=2)
