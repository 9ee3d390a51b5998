"""Models on which a scaled pass goes wrong, with answers computed at 60 digits."""

import json
from pathlib import Path

import numpy as np
import pytest

import markovkit as mk

CASES = json.loads((Path(__file__).parents[1] / "cases" / "exact.json").read_text())
FAMILIES = {"categorical": mk.Categorical, "gaussian": mk.Gaussian, "poisson": mk.Poisson}


def build(case):
    parameters = dict(case["model"]["emission"])
    emission = FAMILIES[parameters.pop("family")](**parameters)
    model = mk.HMM(case["model"]["start"], case["model"]["transitions"], emission)
    if "runs" in case:
        return model, np.repeat(*zip(*case["runs"], strict=True))
    return model, case["observations"]


def exactly(value):
    return pytest.approx(float(value), rel=1e-10, abs=1e-10)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_default_settings_give_the_exact_answer(case):
    model, data = build(case)
    assert model.log_likelihood(data) == exactly(case["log_likelihood"])
    if case["log_likelihood"] == "-inf":
        for verb in (model.viterbi, model.smooth, model.filter, model.expect):
            with pytest.raises(mk.InputError, match=r"step \d"):
                verb(data)
        return
    path = model.viterbi(data)
    assert path.log_probability == exactly(case["viterbi_log_probability"])
    assert model.log_probability(data, path.states) == exactly(case["viterbi_log_probability"])
    assert model.expect(data).log_likelihood == exactly(case["log_likelihood"])
    np.testing.assert_allclose(model.smooth(data).sum(axis=1), 1, rtol=1e-10)


def named(name):
    return build(next(case for case in CASES if case["name"] == name))


def test_ties_go_to_the_lowest_state():
    model, data = named("viterbi_all_ties")
    assert model.viterbi(data).states.tolist() == [0, 0, 0, 0]


def test_a_spike_spoils_no_other_posterior():
    model, data = named("outlier_1e8")
    expected = [0.9586541611753345, 0.5087756954172793, 0, 0.5188759234646599, 0.9788906895131222]
    assert model.smooth(data)[:, 0] == pytest.approx(expected, abs=1e-12)


def test_states_chosen_step_by_step_say_when_they_are_no_path():
    model, data = named("posterior_path_is_illegal")
    with pytest.warns(mk.ImpossiblePathWarning, match="viterbi"):
        path = model.most_likely_states(data)
    assert path.states.tolist() == [0, 2]
    assert not path.possible
    assert model.viterbi(data).possible
