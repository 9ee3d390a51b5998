import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import special

import markovkit as mk
from specimens import KINDS, every_path, levels, random_model


@pytest.mark.parametrize("kind", KINDS)
def test_the_gradient_is_the_slope_of_the_sum_over_every_path(kind):
    model, other = random_model(kind), random_model(kind, seed=1)
    rows = model.sample(4, seed=0).observations.reshape(4, -1).astype(float)
    rows[1, 0] = np.nan
    step = 1e-6 * (other.parameter_values - model.parameter_values)

    def score(change):
        moved = model.with_parameter_values(model.parameter_values + change)
        return special.logsumexp(every_path(moved, rows)[1])

    assert model.gradient(rows) @ step == pytest.approx((score(step) - score(-step)) / 2, rel=1e-6)


def test_errors_invert_the_second_differences_of_the_likelihood(published):
    counts = published("earthquakes/earthquakes.csv")["count"].to_numpy()
    model = mk.fit_hmm(counts, 2, "poisson", tolerance=1e-11).model
    centre = np.array([*model.emission.rates, model.transitions[0, 1], model.transitions[1, 0]])

    def score(point):
        *rates, up, down = point
        moves = [[1 - up, up], [down, 1 - down]]
        return mk.HMM("stationary", moves, mk.Poisson(rates)).log_likelihood(counts)

    def mixed(a, b):
        return sum(i * j * score(centre + i * a + j * b) for i in (1, -1) for j in (1, -1)) / 4

    steps = np.diag(1e-3 * centre)
    covariance = steps @ np.linalg.inv([[-mixed(a, b) for a in steps] for b in steps]) @ steps
    places = np.ix_([0, 1, 3, 4], [0, 1, 3, 4])
    assert model.standard_errors(counts).covariance()[places] == pytest.approx(covariance, rel=1e-3)


def test_errors_make_a_table_and_pickle():
    x = levels().sample(300, seed=0).observations
    model = levels().fit(x, start="stationary").model
    errors = model.standard_errors(x, level=0.9)
    table = pd.DataFrame(errors.table).set_index("name")
    assert list(table.index[:8]) == model.parameter_names
    mean = errors["means[1]"]
    assert table.loc["means[1]", "upper"] == pytest.approx(
        mean.value + 1.6448536 * mean.standard_error
    )
    assert pickle.loads(pickle.dumps(errors)).summary() == errors.summary()


def test_a_boundary_gives_a_warning_and_no_number():
    x = levels().sample(300, seed=0).observations
    with pytest.warns(mk.FitWarning, match=r"start\[0\] and 1 more"):
        start = levels().fit(x).model.standard_errors(x)["start[0]"]
    assert start.status == "boundary"
    assert np.isnan([start.standard_error, start.lower, start.upper]).all()


def test_a_summary_has_errors_that_do_not_need_the_callers_array():
    x = levels().sample(300, seed=0).observations.copy()
    fit = mk.fit_hmm(x, 2)
    table = fit.model.standard_errors(x).summary()
    x[:] = 0
    assert table in fit.summary()
    assert table in pickle.loads(pickle.dumps(fit)).summary()


def test_a_large_fit_leaves_errors_to_be_asked_for():
    fit = levels().fit(levels().sample(1_000_000, seed=0).observations, tolerance=1)
    assert "on request" in fit.summary()
    assert len(pickle.dumps(fit)) < 10_000


def test_labels_and_weights_count_as_in_training():
    x, known = [np.array([3, 5, 20]), np.array([22, 4, 18, 21])], [[0, 0, 1], [1, 0, 1, 1]]
    extras = {"labels": [np.array(states) for states in known], "weights": [2, 1]}
    fit = mk.fit_hmm(x, 2, "poisson", **extras)
    errors = fit.model.standard_errors(x, **extras)
    assert errors["rates[0]"].standard_error == pytest.approx(np.sqrt(4 / 5), rel=1e-5)
    assert fit.model.gradient(x, **extras)[:2] == pytest.approx([0, 0], abs=1e-9)
    assert errors.summary() in pickle.loads(pickle.dumps(fit)).summary()
