"""Fitting each family: maxima, standard errors, and the faults that ordinary data bring out."""

import pickle

import numpy as np
import pytest
from scipy import optimize, stats

import markovkit as mk
from specimens import blocks, quietly

STICKY = [[0.95, 0.05], [0.05, 0.95]]
B = blocks()
B_PATH = np.tile(np.repeat([0, 1], 20), 5)
# Each takes B into the family's range.
SPREAD_FAMILIES = {
    "gamma": lambda b: b + 5,
    "lognormal": lambda b: b + 5,
    "beta": lambda b: (b + 5) / 2000,
    "student-t": lambda b: b,
    "von-mises": lambda b: b / 10,
    "zero-inflated-gamma": lambda b: b + 5,
}
EXAMPLES = [
    mk.Bernoulli([[0.1, 0.2], [0.9, 0.7]]),
    mk.Binomial([0.2, 0.6], 20),
    mk.Multinomial([[0.1, 0.2, 0.7], [0.6, 0.3, 0.1]], trials=8),
    mk.NegativeBinomial([3, 40], [2, 6]),
    mk.Exponential([5, 0.2]),
    mk.Gamma([2, 5], [0.5, 2]),
    mk.Lognormal([0, 3], [0.5, 1]),
    mk.Beta([2, 7], [8, 2]),
    mk.StudentT([0, 8], [1, 2], [3, 4]),
    mk.VonMises([-1, 2], [4, 2]),
    mk.ZeroInflatedPoisson([3, 15], [0.4, 0.2]),
    mk.ZeroInflatedBinomial([0.2, 0.7], 20, [0.4, 0.2]),
    mk.ZeroInflatedNegativeBinomial([5, 60], [4, 6], [0.4, 0.2]),
    mk.ZeroInflatedExponential([5, 0.2], [0.4, 0.2]),
    mk.ZeroInflatedGamma([2, 5], [0.5, 2], [0.4, 0.2]),
    mk.ZeroInflatedLognormal([0, 3], [0.5, 1], [0.4, 0.2]),
    mk.ZeroInflatedBeta([2, 7], [8, 2], [0.4, 0.2]),
]
each_example = pytest.mark.parametrize("emission", EXAMPLES, ids=lambda emission: emission.family)
each_spread_family = pytest.mark.parametrize("family", SPREAD_FAMILIES)


def options_for(emission):
    trials = getattr(emission, "trials", None)
    return {"emission": emission.family} | ({"trials": trials} if trials else {})


@each_example
def test_selection_finds_two_states_whose_errors_cover_the_truth(emission):
    truth = mk.HMM("stationary", STICKY, emission)
    x = truth.sample(800, seed=4).observations
    fit = quietly(mk.select_hmm, x, states=[1, 2], **options_for(emission)).best
    assert type(fit.model.emission) is type(emission)
    assert fit.log_likelihood >= truth.fit(x).log_likelihood - 1e-3
    model = fit.model.aligned(truth)
    errors = model.standard_errors(x)
    for key, value in zip(truth.parameter_names, truth.parameter_values, strict=True):
        assert abs(errors[key].value - value) < 4 * errors[key].standard_error, key
    assert abs(np.std(model.residuals(x, counts="random").values) - 1) < 0.1


@each_example
def test_an_emission_is_rebuilt_from_its_parameters_its_file_and_a_pickle(emission):
    model = mk.HMM("stationary", STICKY, emission)
    assert type(emission)(**emission.parameters) == emission
    assert pickle.loads(pickle.dumps(emission)) == emission
    assert mk.from_json(model.to_json()).emission == emission
    assert model.permuted([1, 0]).emission != emission
    assert emission.family in model.describe()


@pytest.mark.parametrize(
    ("family", "law", "truth"),
    [
        ("gamma", lambda a, scale: stats.gamma(a, scale=scale), [0.4, 30]),
        ("gamma", lambda a, scale: stats.gamma(a, scale=scale), [15000, 0.0025]),
        ("beta", stats.beta, [0.3, 0.6]),
        ("beta", stats.beta, [400, 3]),
        ("student-t", lambda at, scale, df: stats.t(df, at, scale), [5, 2, 1.5]),
        ("von-mises", lambda mean, k: stats.vonmises(k, mean), [3, 0.8]),
        ("negative-binomial", lambda mean, r: stats.nbinom(r, r / (r + mean)), [300, 0.3]),
        ("negative-binomial", lambda mean, r: stats.nbinom(r, r / (r + mean)), [0.4, 1]),
    ],
)
def test_one_state_has_the_maximum_and_the_curvature_of_scipys_likelihood(family, law, truth):
    x = law(*truth).rvs(1000, random_state=1)

    def total(values):
        frozen = law(*values)
        return (frozen.logpmf if family == "negative-binomial" else frozen.logpdf)(x).sum()

    fit = mk.fit_hmm(x, 1, family, tolerance=1e-10)
    found, errors = np.array(fit.model.parameter_values[:-1]), fit.model.standard_errors(x)
    assert fit.log_likelihood == pytest.approx(total(found), abs=1e-6)
    size = len(found)
    covariance = errors.covariance()[:size, :size]
    for step in np.linalg.cholesky(covariance).T * 1e-3:
        above, below = total(found + step) - total(found), total(found - step) - total(found)
        assert abs(above - below) < 1e-6
        assert above + below == pytest.approx(-1e-6, rel=0.03)


@pytest.mark.parametrize(
    ("family", "tie", "law"),
    [
        ("gamma", "shapes", lambda shared, own: stats.gamma(shared, scale=own)),
        ("gamma", "scales", lambda shared, own: stats.gamma(own, scale=shared)),
        ("beta", "betas", lambda shared, own: stats.beta(own, shared)),
        ("von-mises", "means", lambda shared, own: stats.vonmises(own, shared)),
    ],
)
def test_a_tied_parameter_reaches_the_joint_maximum(family, tie, law):
    labels = np.repeat([0, 1], 150)
    x = law(2.0, np.where(labels, 6.0, 1.5)).rvs(random_state=2)

    def loss(logs):
        return -law(np.exp(logs[0]), np.exp(logs[1 + labels])).logpdf(x).sum()

    best = optimize.minimize(loss, np.log([2, 1.5, 6]))
    fit = mk.fit_hmm(x, 2, family, labels=labels, tied=[[tie]])
    np.testing.assert_allclose(getattr(fit.model.emission, tie), np.exp(best.x[0]), rtol=1e-4)


@pytest.mark.parametrize("family", ["exponential", "gamma", "lognormal", "student-t"])
@pytest.mark.parametrize("unit", [1e-100, 1e-3, 1e80])
def test_a_fit_does_not_depend_on_the_units(family, unit):
    x = mk.HMM("stationary", STICKY, mk.Gamma([2, 3], [0.2, 5])).sample(300, seed=1).observations
    plain, scaled = mk.fit_hmm(x, 2, family), mk.fit_hmm(x * unit, 2, family)
    shift = -len(x) * np.log(unit)
    assert scaled.log_likelihood == pytest.approx(plain.log_likelihood + shift, abs=1e-4)
    assert np.array_equal(scaled.model.viterbi(x * unit).states, plain.model.viterbi(x).states)


@pytest.mark.parametrize("family", ["gamma", "lognormal", "student-t", "zero-inflated-gamma"])
@pytest.mark.parametrize("offset", [1e8, 1e9])
def test_far_from_zero_a_family_fits_as_the_gaussian_that_it_becomes(family, offset):
    fit = mk.fit_hmm(B + offset, 2, family, start="estimated")
    assert fit.log_likelihood == pytest.approx(-320.392614, abs=1e-3)


@pytest.mark.parametrize(("family", "centre"), [("beta", 0.3), ("von-mises", np.pi)])
def test_a_narrow_family_fits_as_the_gaussian_that_it_becomes(family, centre):
    fit = mk.fit_hmm(centre + (B - 0.3) * 1e-7, 2, family, start="estimated")
    assert fit.log_likelihood == pytest.approx(-320.392614 - 200 * np.log(1e-7), abs=1e-3)


def test_huge_counts_keep_their_dispersion():
    x = mk.HMM([1], [[1]], mk.NegativeBinomial([1e10], [1e7])).sample(2000, seed=1).observations
    fitted = mk.fit_hmm(x, 1, "negative-binomial").model.emission
    assert fitted.dispersions[0] == pytest.approx(x.mean() ** 2 / (x.var() - x.mean()), rel=1e-3)


@pytest.mark.parametrize(
    ("family", "limit", "x"),
    [("negative-binomial", "poisson", np.tile([4, 5, 6], 50)), ("student-t", "gaussian", B[:20])],
)
def test_without_excess_a_family_becomes_its_limit_and_says_so(family, limit, x):
    fit = mk.fit_hmm(x, 1, family)
    assert fit.converged
    assert fit.log_likelihood == pytest.approx(mk.fit_hmm(x, 1, limit).log_likelihood, abs=1e-5)
    last = fit.model.parameter_names[-2]
    assert np.isnan(quietly(fit.model.standard_errors, x)[last].standard_error)


@each_spread_family
def test_a_constant_column_is_named_and_changes_no_state(family):
    x = SPREAD_FAMILIES[family](np.column_stack([B, np.full(200, 7)]))
    with pytest.warns(mk.FitWarning, match="column 1 is constant"):
        fit = mk.fit_hmm(x, 2, family)
    assert not fit.degenerate
    assert np.array_equal(fit.model.viterbi(x).states, B_PATH)


@each_spread_family
def test_a_collapse_is_floored_and_flagged(family):
    assert quietly(mk.fit_hmm, SPREAD_FAMILIES[family](np.full(20, 5.0)), 2, family).degenerate
    x = SPREAD_FAMILIES[family](np.r_[np.full(30, 4.0), B[:40]])
    with pytest.warns(mk.FitWarning, match="collapsed"):
        fit = mk.fit_hmm(x, 2, family, labels=np.repeat([0, 1], [30, 40]))
    assert fit.degenerate
    assert np.isfinite([fit.log_likelihood, *fit.model.parameter_values]).all()
    assert quietly(mk.select_hmm, x, states=[1, 2, 3], emission=family).best.degenerate is False


def test_an_exponential_state_of_zeros_collapses():
    with pytest.warns(mk.FitWarning, match="collapsed"):
        mk.fit_hmm(
            np.r_[np.zeros(30), B + 2], 2, "exponential", labels=np.repeat([0, 1], [30, 200])
        )


@each_example
def test_a_state_that_is_never_visited_keeps_its_values(emission):
    x = mk.HMM("stationary", STICKY, emission).sample(200, seed=1).observations
    with pytest.warns(mk.FitWarning) as caught:
        fit = mk.HMM([1, 0], [[1, 0], [0.5, 0.5]], emission).fit(x)
    assert any("state 1 explains none" in str(warning.message) for warning in caught)
    for key, values in emission.parameters.items():
        if key != "trials":
            np.testing.assert_array_equal(fit.model.emission.parameters[key][1], values[1])


@pytest.mark.parametrize(
    "family", [e.family for e in EXAMPLES if "zero" in e.family or "nomial" in e.family][2:]
)
def test_nothing_but_zeros_is_certain(family):
    fit = quietly(mk.fit_hmm, np.zeros(30), 2, family)
    assert fit.log_likelihood == pytest.approx(0, abs=1e-6)


def test_a_dry_state_is_no_collapse():
    truth = mk.HMM("stationary", STICKY, mk.ZeroInflatedGamma([1, 2], [1, 3], [1, 0.2]))
    x = truth.sample(1500, seed=2).observations
    fit = mk.fit_hmm(x, 2, "zero-inflated-gamma")
    assert fit.log_likelihood > truth.log_likelihood(x)
    assert fit.model.emission.zero_probabilities[0] > 0.99


def test_a_few_amounts_among_many_zeros_are_still_estimated():
    amounts = [3, 4, 3.5, 3.3]
    fitted = mk.fit_hmm([0] * 200 + amounts, 1, "zero-inflated-gamma").model.emission
    shape, _, scale = stats.gamma.fit(amounts, floc=0)
    np.testing.assert_allclose([fitted.shapes[0], fitted.scales[0]], [shape, scale], rtol=1e-6)


def test_a_bootstrap_does_not_cut_an_angle_near_pi_in_two():
    x = mk.HMM([1], [[1]], mk.VonMises([np.pi], [3])).sample(300, seed=1).observations
    model = mk.fit_hmm(x, 1, "von-mises").model
    drawn = model.bootstrap(x, replicates=100)["means[0]"].standard_error
    assert drawn == pytest.approx(model.standard_errors(x)["means[0]"].standard_error, rel=0.3)


def test_what_a_fit_assumes_is_said():
    with pytest.warns(mk.FitWarning, match="largest count, 9; set trials"):
        assert mk.fit_hmm([1, 2, 9, 7], 1, "binomial").model.emission.trials == 9
    with pytest.warns(mk.FitWarning, match="if they are degrees"):
        mk.fit_hmm([10, 350, 20, 181], 1, "von-mises")


def test_multinomial_totals_may_vary():
    rng = np.random.default_rng(1)
    x = rng.multinomial(rng.integers(1, 30, 300), [0.2, 0.3, 0.5])
    model = mk.fit_hmm(x, 1, "multinomial").model
    assert model.emission.trials is None
    np.testing.assert_allclose(model.emission.probabilities[0], x.sum(0) / x.sum())
    with pytest.raises(mk.InputError, match="no number of trials"):
        model.sample(5)
    assert mk.fit_hmm([np.array([[1, 3], [2, 2]])], 1, "multinomial").model.emission.trials == 4


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([0, 1, 2, 1, 0, 2, 2, 1], {"emission": "multinomial"}, "at least two categories"),
        ([[1, 2], [2, 2]], {"emission": "multinomial", "trials": 3}, "step 1: .* add up to 4"),
        ([0, 1, 2], {"emission": "bernoulli"}, "step 2: 2 is out of range"),
        ([0, 1, 12], {"emission": "binomial", "trials": 10}, "12 is more than the 10 trials"),
        ([0, 1, 2], {"emission": "binomial", "trials": 0}, "trials is 0"),
        ([0, 1, 2], {"emission": "poisson", "trials": 5}, "trials is for the emission binomial"),
        ([1, 2.5], {"emission": "negative-binomial"}, "2.5 is not a whole number"),
        ([1, 0, 2], {"emission": "gamma"}, "step 1: 0 .* zero-inflated-gamma allows zeros"),
        ([1, -2], {"emission": "zero-inflated-lognormal"}, "-2 is negative"),
        ([0.5, 1], {"emission": "beta"}, "strictly between 0 and 1"),
        ([1, 2], {"emission": "zero-inflated-gaussian"}, "unknown emission family"),
        ([1, 2], {"emission": "gamma", "conjugate": {"shapes": (1, 1)}}, "no conjugate prior"),
    ],
)
def test_data_and_options_that_do_not_suit_are_refused(x, options, message):
    with pytest.raises(mk.InputError, match=message):
        mk.fit_hmm(np.array(x), 2, **options)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: mk.Gamma([1, 0], [1, 1]), r"shapes\[1\] is 0"),
        (lambda: mk.Gamma([1, 2], [1]), "scales has the shape 1"),
        (lambda: mk.Bernoulli([[0.5, 1.2]]), r"probabilities\[0, 1\] is 1.2"),
        (lambda: mk.VonMises([np.nan], [1]), r"means\[0\]"),
        (lambda: mk.Binomial([0.5], 2.5), "trials"),
        (lambda: mk.ZeroInflatedPoisson([1], [-0.1]), r"zero_probabilities\[0\]"),
        (lambda: mk.Multinomial([[1], [1]]), "at least two categories"),
    ],
)
def test_parameters_out_of_range_are_refused(build, message):
    with pytest.raises(mk.InputError, match=message):
        build()


@pytest.mark.parametrize("rate", [1e-3, 0.7, 9.99, 10, 37.5, 4000, 1e9, 9e14])
def test_poisson_draws_have_the_distribution(rate):
    count = 200_000
    drawn = mk.HMM([1], [[1]], mk.Poisson([rate])).sample(count, seed=1).observations
    cuts = np.unique(np.floor(rate + np.sqrt(rate) * np.linspace(-3.5, 3.5, 40)).clip(0))
    law = stats.poisson(rate) if rate < 1e12 else stats.norm(rate, np.sqrt(rate))
    expected = count * np.diff(law.cdf(cuts), prepend=0, append=1)
    found = np.bincount(np.searchsorted(cuts, drawn), minlength=len(expected))
    assert stats.chisquare(found, expected).pvalue > 1e-3
