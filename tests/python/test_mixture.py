import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats
from sklearn.mixture import GaussianMixture

import markovkit as mk
from specimens import blocks, quietly

# Two clusters whose maximum is known: equal weights, means 0 and 10, and variances 1.
B = blocks()
B_MAXIMUM = 200 * (np.log(0.5) + stats.norm.logpdf(1))
PAIR = mk.Mixture([0.3, 0.7], mk.Gaussian(means=[0, 3], variances=[1, 2]))


def joint_logs(x, weights, means, variances):
    terms = stats.norm.logpdf(np.asarray(x)[:, None], means, np.sqrt(variances))
    return np.log(weights) + np.nan_to_num(terms, nan=0)


def warned_fit(match, *arguments, **options):
    fit = quietly(mk.fit_mixture, *arguments, **options)
    assert match in " ".join(fit.warnings)
    return fit


@given(st.integers(1, 9), st.lists(st.integers(1, 400), min_size=1, max_size=6), st.integers(0, 99))
def test_every_verb_matches_the_formula(components, lengths, seed):
    random = np.random.default_rng(seed)
    weights = random.dirichlet(np.ones(components))
    means, variances = random.normal(0, 3, components), random.uniform(0.1, 4, components)
    model = mk.Mixture(weights, mk.Gaussian(means, variances))
    x = random.normal(0, 20, sum(lengths))
    x[random.random(len(x)) < 0.1] = np.nan
    joint = joint_logs(x, weights, means, variances)
    rows = special.logsumexp(joint, axis=1)
    firsts = np.cumsum([0, *lengths[:-1]])
    assert_allclose(model.log_densities(x), rows, rtol=1e-12, atol=1e-12)
    assert_allclose(model.smooth(x, lengths=lengths), special.softmax(joint, axis=1), atol=1e-11)
    assert_array_equal(model.assign(x, lengths=lengths), joint.argmax(axis=1))
    assert model.viterbi(x).log_probability == pytest.approx(joint.max(axis=1).sum())
    pieces = [piece.copy() for piece in np.split(x, firsts[1:])]
    for each in (
        model.log_likelihood(x, lengths=lengths, per_sequence=True),
        model.log_likelihood(pieces, per_sequence=True),
    ):
        assert_allclose(each, np.add.reduceat(rows, firsts), rtol=1e-12, atol=1e-12)


def test_tasks_that_cut_sequences_add_up_alike_on_any_threads():
    random = np.random.default_rng(0)
    lengths = np.r_[90_000, random.integers(1, 9, 20_000), 50_000]
    weights = random.uniform(0, 2, len(lengths))
    x = random.normal(1, 2, lengths.sum())
    joint = joint_logs(x, [0.3, 0.7], [0, 3], [1, 2])
    assert_allclose(
        PAIR.log_likelihood(x, lengths=lengths, per_sequence=True),
        np.add.reduceat(special.logsumexp(joint, axis=1), np.cumsum(np.r_[0, lengths[:-1]])),
        rtol=1e-12,
    )
    options = {"lengths": lengths, "weights": weights, "max_iterations": 1, "tolerance": 0}
    one, two = (PAIR.fit(x, method="em", threads=n, **options).model for n in (1, 2))
    assert one == two
    shares = special.softmax(joint, axis=1) * np.repeat(weights, lengths)[:, None]
    assert_allclose(one.weights, shares.sum(axis=0) / shares.sum(), rtol=1e-11)
    assert_allclose(one.emission.means, x @ shares / shares.sum(axis=0), rtol=1e-11)


@pytest.mark.parametrize(
    ("components", "value", "rates"),
    [
        (2, 360.3690, [15.777, 26.840]),
        (3, 356.8489, [12.736, 19.785, 31.629]),
        (4, 356.7337, [10.584, 15.528, 20.969, 32.079]),
    ],
)
def test_earthquakes_reach_the_published_optima(published, components, value, rates):
    counts = published("earthquakes/earthquakes.csv")["count"]
    for seed in range(5):
        fit = mk.fit_mixture(counts, components, "poisson", seed=seed)
        assert fit.log_likelihood == pytest.approx(-value, abs=1e-4)
        assert_allclose(fit.model.emission.rates, rates, atol=0.02)
    assert fit.bic == pytest.approx(2 * value + (2 * components - 1) * np.log(107), abs=1e-3)


def test_order_matters_for_earthquakes(published):
    counts = published("earthquakes/earthquakes.csv")["count"]
    comparison = pickle.loads(pickle.dumps(mk.compare_with_hmm(counts, 3, "poisson")))
    assert comparison.statistic == pytest.approx(2 * (356.8489 - 329.4603), abs=1e-3)
    assert comparison.p_value == pytest.approx(stats.chi2.sf(comparison.statistic, 4))
    started = comparison.mixture.model.to_hmm().fit(counts)
    assert started.history[0] == pytest.approx(comparison.mixture.log_likelihood)
    assert started.log_likelihood == pytest.approx(-329.4603, abs=1e-3)


def test_independent_rows_give_even_p_values():
    truth = mk.Mixture([0.4, 0.6], mk.Poisson([2, 12]))
    draws = (truth.sample(300, seed=seed).observations for seed in range(40))
    p_values = [mk.compare_with_hmm(x, 2, "poisson", restarts=2).p_value for x in draws]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("form", ["full", "tied", "diag", "spherical"])
def test_em_agrees_with_scikit_learn_from_the_same_start(form):
    random = np.random.default_rng(1)
    x = random.normal(size=(900, 2)) @ [[1, 0.5], [0, 1]] + np.repeat([0, 3, 6], 300)[:, None]
    weights, means = [0.2, 0.3, 0.5], x[[0, 400, 800]]
    shapes = {"full": np.tile(np.eye(2), (3, 1, 1)), "tied": np.eye(2), "diag": np.ones((3, 2))}
    unit = shapes.get(form, np.ones(3))
    spread = "covariances" if form in ("full", "tied") else "variances"
    start = mk.Mixture(weights, mk.Gaussian(means, **{spread: unit}))
    ours = start.fit(x, method="em", max_iterations=20, tolerance=0)
    theirs = GaussianMixture(
        3,
        covariance_type=form,
        tol=0,
        reg_covar=0,
        max_iter=20,
        weights_init=weights,
        means_init=means,
        precisions_init=unit,
    ).fit(x)
    assert_allclose(ours.model.weights, theirs.weights_, rtol=1e-9)
    assert_allclose(ours.model.emission.means, theirs.means_, atol=1e-9)
    # A tied matrix is shown for each component, and a spherical variance for each column.
    spreads = getattr(ours.model.emission, spread)
    own = {"tied": spreads[0], "spherical": spreads[:, 0]}.get(form, spreads)
    assert_allclose(own, theirs.covariances_, atol=1e-9)
    assert_allclose(ours.model.responsibilities(x), theirs.predict_proba(x), atol=1e-9)
    assert ours.bic == pytest.approx(theirs.bic(x), rel=1e-11)


@pytest.mark.parametrize(
    ("emission", "family"),
    [
        (mk.Poisson([2, 9]), "poisson"),
        (mk.Bernoulli([[0.1, 0.2, 0.1, 0.8], [0.9, 0.8, 0.7, 0.3]]), "bernoulli"),
        (mk.Binomial([0.2, 0.7], trials=12), "binomial"),
        (mk.Exponential([5, 0.1]), "exponential"),
        (mk.Gamma([4, 20], [1, 1]), "gamma"),
        (mk.Beta([2, 9], [9, 2]), "beta"),
        (mk.VonMises([-1.5, 1.5], [6, 6]), "von-mises"),
        (
            mk.Independent({"n": mk.Poisson([2, 9]), "x": mk.Gaussian([0, 2], [1, 1])}),
            {"n": "poisson", "x": "gaussian"},
        ),
    ],
)
def test_each_family_is_recovered_and_saved(emission, family, tmp_path):
    truth = mk.Mixture([0.35, 0.65], emission)
    draw = truth.sample(2000, seed=3)
    x = draw.observations
    fit = mk.fit_mixture(x, 2, family, **({"trials": 12} if family == "binomial" else {}))
    assert 0 < fit.log_likelihood - truth.log_likelihood(x) < 15
    assert fit.model.log_likelihood(x) == pytest.approx(fit.model.to_hmm().log_likelihood(x))
    assert_allclose(fit.model.aligned(truth).weights, truth.weights, atol=0.05)
    fit.model.save(tmp_path / "m.json")
    assert mk.load(tmp_path / "m.json") == pickle.loads(pickle.dumps(fit)).model == fit.model


def test_two_regression_lines_are_found():
    random = np.random.default_rng(0)
    u = random.uniform(-3, 3, 600)
    y = np.where(random.random(600) < 0.4, -2 + u, 3 - 2 * u) + random.normal(0, 0.3, 600)
    model = mk.fit_mixture(y, 2, regressors=u).model
    assert_allclose(model.emission.coefficients, [[-2, 1], [3, -2]], atol=0.06)
    assert model.responsibilities(y, regressors=u).mean(axis=0) == pytest.approx(
        model.weights, 1e-3
    )


@pytest.mark.parametrize("shuffled", [False, True])
def test_the_search_finds_many_uneven_clusters_in_any_order(shuffled):
    random = np.random.default_rng(2)
    sizes = np.r_[np.full(8, 7000), np.full(4, 300)]
    centres = 7.0 * np.array([(i // 4, i % 4) for i in random.permutation(12)])
    x = np.repeat(centres, sizes, axis=0) + random.normal(size=(sizes.sum(), 2))
    truth = mk.Mixture(sizes / sizes.sum(), mk.Gaussian(centres, np.ones(12)))
    fit = mk.fit_mixture(random.permutation(x) if shuffled else x, 12, covariance="spherical")
    assert fit.log_likelihood > truth.log_likelihood(x)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-3, 0), (1e6, 0), (1, 1e9)])
def test_neither_seed_units_nor_offset_change_the_fit(scale, offset):
    for seed in range(5):
        fit = mk.fit_mixture(B * scale + offset, 2, seed=seed)
        assert fit.log_likelihood == pytest.approx(B_MAXIMUM - 200 * np.log(scale), abs=1e-6)
        assert_allclose((fit.model.emission.means - offset) / scale, [0, 10], atol=1e-6)
        assert_allclose(fit.model.emission.variances / scale**2, 1, rtol=1e-6)
        assert np.all(np.diff(fit.history) > -1e-8)


@pytest.mark.parametrize("x", [np.full(20, 5.0), np.r_[np.zeros(30), B[:40]]])
def test_a_collapse_is_flagged_or_avoided(x):
    fit = quietly(mk.fit_mixture, x, 3)
    assert np.isfinite(fit.log_likelihood)
    assert fit.degenerate == (fit.model.emission.variances.min() < 1e-4)
    assert not (fit.degenerate and fit.converged)


@pytest.mark.filterwarnings("ignore::markovkit.FitWarning")
def test_a_collapsed_fit_does_not_win_the_selection():
    selection = mk.select_mixture(np.insert(B, 100, 1000), range(1, 5))
    assert selection.table.degenerate.any()
    assert not selection.best.degenerate


def test_constant_and_duplicated_columns_are_named():
    for other, cause in ((7.0, 'column "y" is constant'), (B, 'column "y" is linearly dependent')):
        frame = pd.DataFrame({"x": B, "y": other})
        assert_array_equal(warned_fit(cause, frame, 2).model.assign(frame), B > 5)


def test_a_component_that_explains_nothing_is_kept_and_reported():
    start = mk.Mixture([1 / 3] * 3, mk.Gaussian([0, 10, 1000], [1, 1, 1]))
    with pytest.warns(mk.FitWarning, match="component 2 explains none.*fewer components"):
        fit = start.fit(B)
    assert fit.log_likelihood == pytest.approx(B_MAXIMUM)
    assert len(fit.warnings) == 1


def test_missing_values_are_marginalised():
    gappy = mk.fit_mixture(np.insert(B, [3, 100], np.nan), 2)
    assert (gappy.log_likelihood, gappy.missing_values) == (pytest.approx(B_MAXIMUM), 2)
    assert gappy.bic == pytest.approx(mk.fit_mixture(B, 2).bic)
    covariances = [[[1, 0.5], [0.5, 1]], [[2, -1], [-1, 4]]]
    plane = mk.Mixture([0.3, 0.7], mk.Gaussian([[0, 1], [3, 2]], covariances=covariances))
    rows = np.array([[1, np.nan], [np.nan, np.nan]])
    assert_allclose(plane.responsibilities(rows), [PAIR.responsibilities([1])[0], [0.3, 0.7]])


def test_a_gap_is_imputed_from_the_rest_of_its_row():
    covariances = [[[1, 0.5], [0.5, 1]], [[2, -1], [-1, 4]]]
    plane = mk.Mixture([0.3, 0.7], mk.Gaussian([[0, 1], [3, 2]], covariances=covariances))
    shares = special.softmax(np.log([0.3, 0.7]) + stats.norm.logpdf(1, [0, 3], [1, 2**0.5]))
    expected = [[1, shares @ [1 + 0.5, 2 + 1]], [2.1, 1.7]]
    rows = np.array([[1, np.nan], [np.nan, np.nan]])
    assert_allclose(plane.impute(rows), expected)
    drawn = plane.sample_missing(np.tile(rows, (4000, 1)), seed=0)
    assert_allclose(drawn.reshape(-1, 2, 2).mean(axis=0), expected, atol=0.1)


def test_more_components_than_a_matrix_could_hold_are_sampled_and_forecast():
    count = 90_000
    model = mk.Mixture(np.full(count, 1 / count), mk.Poisson(1 + np.arange(count) % 3))
    assert model.sample(4000, seed=0).observations.mean() == pytest.approx(2, abs=0.1)
    ahead = model.forecast([1], 2, paths=2000, seed=0)
    assert_allclose([ahead.mean, ahead.variance], [[2, 2], [2 + 2 / 3] * 2])
    assert_allclose(ahead.paths.mean(axis=0), 2, atol=0.15)


def test_selection_finds_the_number_of_components():
    x = mk.Mixture([0.3, 0.3, 0.4], mk.Poisson([1, 10, 30])).sample(400, seed=1).observations
    selection = mk.select_mixture(x, range(1, 5), "poisson", folds=3)
    assert selection.best.model.components == 3
    assert np.all(np.diff(selection.table.log_likelihood) > -1e-9)
    assert np.all(selection.table.icl >= selection.table.bic - 1e-9)
    assert selection.table.held_out[2] > selection.table.held_out[1] > selection.table.held_out[0]


def test_standard_errors_match_a_numerical_hessian():
    x = mk.Mixture([0.4, 0.6], mk.Poisson([3, 8])).sample(500, seed=5).observations
    model = mk.fit_mixture(x, 2, "poisson").model

    def score(p):
        return np.log(stats.poisson.pmf(x[:, None], p[:2]) @ [p[2], 1 - p[2]]).sum()

    point = np.r_[model.emission.rates, model.weights[0]]
    hessian = optimize.approx_fprime(point, lambda p: optimize.approx_fprime(p, score, 1e-4), 1e-4)
    errors = model.standard_errors(x)
    found = [errors[name].standard_error for name in ("rates[0]", "rates[1]", "weights[0]")]
    assert_allclose(found, np.sqrt(np.diag(np.linalg.inv(-hessian))), rtol=0.01)
    assert errors.covariance().shape == (4, 4)


def test_labels_constraints_and_priors_apply():
    labels = np.where(B > 5, "high", "low")[:150]
    known = mk.fit_mixture(B[:150], labels=labels, dirichlet={"weights": [31, 1]}).model
    assert known.state_names == ["high", "low"]
    assert_allclose(known.weights, [100 / 180, 80 / 180])
    held = mk.fit_mixture(B[:150], 2, fixed={"weights": [0.2, 0.8]}, tied="variances")
    assert held.parameter_count == 3
    assert_allclose(held.model.weights, [0.2, 0.8])
    assert_allclose(held.model.emission.means, [10, 0], atol=1e-6)
    assert json.loads(held.model.to_json())["fixed"] == ["weights"]
    assert mk.from_json(held.model.to_json()).parameter_count == 3
    assert held.model.to_hmm(0.5).parameter_count == 5


def test_persistence_keeps_the_weights_stationary():
    hmm = PAIR.to_hmm(persistence=0.8)
    assert_allclose(hmm.transitions, [[0.86, 0.14], [0.06, 0.94]])
    assert_allclose(hmm.start, PAIR.weights)
    assert_allclose(PAIR.forecast([9.0], steps=2).mean, [2.1, 2.1])


def test_components_that_the_data_cannot_tell_apart_are_reported():
    warned_fit("cannot tell the components apart", list("abcab" * 9), 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mk.Mixture([0.5, 0.6], PAIR.emission), "weights"),
        (lambda: mk.Mixture([1], PAIR.emission), "the emission has 2 components"),
        (lambda: mk.fit_mixture(B), "components is 0 or not given"),
        (lambda: mk.fit_mixture([1.0, 2], 3), "cannot fit 3 components to 2 rows"),
        (lambda: mk.fit_mixture(B, 5000), "the limit is 4096"),
        (lambda: mk.fit_mixture([1, 2.5, 3], 2, "poisson"), "2.5"),
        (lambda: mk.fit_mixture(B, 2, fixed={"transitions": 0.5}), "has no transitions"),
        (lambda: mk.fit_mixture(B, 2, fixed={"weight": 0.5}), "has means, variances, weights$"),
        (lambda: mk.fit_mixture(B, 2, fixed={"weights[3]": 0.5}), r"no weights\[3\]"),
        (lambda: mk.fit_mixture(B, 2, method="baum-welch"), "auto, em, viterbi"),
        (lambda: mk.compare_with_hmm(B, 1), "one component"),
        (lambda: mk.compare_with_hmm(B, 2, lengths=[1] * 200), "no order"),
        (lambda: PAIR.to_hmm(1), "persistence"),
        (lambda: PAIR.assign(np.ones((3, 2))), "2 columns"),
        (lambda: PAIR.assign(B, covariates=B), "covariates"),
        (lambda: mk.Mixture([1], mk.Poisson([0])).assign([0, 0, 4]), "step 2.*impossible"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises(mk.InputError, match=message):
        call()
