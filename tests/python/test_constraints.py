import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

import markovkit as mk
from specimens import KINDS, blocks, levels, random_model, two_states


def test_fit_hmm_fixes_and_ties_and_keeps_the_users_numbering():
    fit = mk.fit_hmm(blocks(), 2, fixed={"means[0]": 10.5}, tied=["variances"])
    assert fit.model.emission.means == pytest.approx([10.5, 0])
    assert fit.model.emission.variances == pytest.approx([1.125, 1.125])
    assert fit.parameter_count == 4
    assert fit.aic == pytest.approx(8 - 2 * fit.log_likelihood)


@pytest.mark.filterwarnings("ignore:.*may be fitting chance")
@pytest.mark.parametrize("seed", range(6))
def test_the_search_puts_components_where_their_fixed_weights_suit_them(seed):
    rng = np.random.default_rng(seed)
    weights = rng.permuted(
        [[0.9, 0.07, 0.03], [0.6, 0.3, 0.1] if seed % 2 else [0.9, 0.07, 0.03]], axis=1
    )
    means = 9.0 * rng.permutation(6).reshape(2, 3)
    truth = two_states(mk.GaussianMixture(weights, means, np.ones((2, 3))))
    rows, fixed = truth.sample(700, seed=seed).observations, {"weights": weights}
    fit = mk.fit_hmm(rows, 2, "gaussian-mixture", components=3, fixed=fixed, restarts=4)
    assert (
        fit.log_likelihood > truth.fit(rows, fixed=fixed, start="stationary").log_likelihood - 0.1
    )


def test_rules_that_treat_states_alike_leave_them_in_canonical_order():
    for seed in range(5):
        fit = mk.fit_hmm(-blocks(), 2, tied="variances", sticky=5, seed=seed)
        assert fit.model.emission.means == pytest.approx([-10, 0], abs=1e-9)


def test_a_prior_for_one_state_keeps_its_number():
    fit = mk.fit_hmm(blocks(), 2, conjugate={"means[0]": (12, 100)})
    assert fit.model.emission.means == pytest.approx([11, 0], abs=1e-3)


def test_fit_hmm_needs_the_value_of_what_is_fixed():
    with pytest.raises(mk.InputError, match=r"means\[0\].*value"):
        mk.fit_hmm(blocks(), 2, fixed=["means[0]"])


def test_training_keeps_the_models_rules_unless_it_is_given_others():
    model = levels().with_constraints(fixed="means")
    assert list(model.fit(blocks()).model.emission.means) == [0, 3]
    assert model.fit(blocks(), fixed=[]).model.emission.means == pytest.approx([0, 10])


def test_rules_read_back_and_pickle():
    model = levels().with_constraints(fixed={"means[1]": 2}, tied=["variances"])
    model = model.with_priors(dirichlet={"start": [2, 3]}, sticky=1, conjugate={"means": (1, 2)})
    assert model.constraints == {"fixed": {"means[1]": 2}, "tied": [["variances"]]}
    assert levels().with_constraints(**model.constraints).with_priors(**model.priors) == model
    assert pickle.loads(pickle.dumps(model)).log_prior() == model.log_prior()
    assert model.with_priors().log_prior() == 0


def test_the_posterior_mode_is_the_one_that_a_general_optimiser_finds():
    counts = two_states(mk.Poisson([2, 7])).sample(80, seed=3).observations

    def minus_log_posterior(free):
        stay, rates = 1 / (1 + np.exp(-free[0])), np.exp(free[1:])
        model = mk.HMM("stationary", [[stay, 1 - stay], [1 - stay, stay]], mk.Poisson(rates))
        prior = 2 * (4 * np.log(stay) + np.log(1 - stay)) + 2 * np.sum(5 * np.log(rates) - rates)
        return -model.log_likelihood(counts) - prior

    best = optimize.minimize(minus_log_posterior, [1, 1, 2]).x
    fit = mk.fit_hmm(
        counts,
        2,
        "poisson",
        tied=[["transitions[0, 0]", "transitions[1, 1]"]],
        dirichlet={"transitions": 2},
        sticky=3,
        conjugate={"rates": (5, 2)},
    )
    assert fit.model.emission.rates == pytest.approx(np.exp(best[1:]), rel=1e-3)
    assert fit.model.transitions[1, 1] == pytest.approx(1 / (1 + np.exp(-best[0])), rel=1e-3)


@given(st.sampled_from(KINDS), st.integers(0, 1000), st.data())
def test_whatever_is_fixed_stays_and_the_likelihood_does_not_fall(kind, seed, data):
    model = random_model(kind, seed)
    names = data.draw(st.lists(st.sampled_from(model.parameter_names), min_size=1, max_size=5))
    x = model.sample(400, seed=seed).observations
    after = model.with_constraints(fixed=names).maximize(model.expect(x))
    held = np.isin(model.parameter_names, names)
    assert after.parameter_values[held] == pytest.approx(model.parameter_values[held], rel=1e-14)
    assert after.log_likelihood(x) >= model.log_likelihood(x)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixed": 3}, "fixed must be a list of names"),
        ({"fixed": [0]}, "named by a string"),
        ({"fixed": {"means": "low"}}, "value for means"),
        ({"tied": ["means[0]", "means[1]"]}, "tied to nothing"),
        ({"dirichlet": 2}, "dirichlet must be a dict"),
        ({"conjugate": {"means": 0}}, r"pair \(value, weight\)"),
        ({"sticky": float("nan")}, "sticky"),
    ],
)
def test_malformed_rules_are_refused(options, message):
    with pytest.raises(mk.InputError, match=message):
        levels().fit(blocks(), **options)
