"""The estimators in programs written for hmmlearn, and among scikit-learn's tools."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hmmlearn import hmm as peer
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import markovkit as mk
from markovkit import sklearn as hmm
from specimens import blocks, random_model

B = blocks()[:, None]
BEST = -320.392614
FORMS = ["diag", "full", "spherical", "tied"]
either = pytest.mark.parametrize("library", [hmm, peer], ids=["markovkit", "hmmlearn"])


def machine(library):
    """Three regimes of a machine's temperature and vibration, set by hand."""
    model = library.GaussianHMM(n_components=3, covariance_type="full")
    model.startprob_ = np.array([0.8, 0.2, 0.0])
    model.transmat_ = np.array([[0.9, 0.1, 0.0], [0.1, 0.8, 0.1], [0.2, 0.0, 0.8]])
    model.means_ = np.array([[20.0, 0.0], [30.0, 4.0], [45.0, 1.0]])
    model.covars_ = np.tile([[2.0, 0.3], [0.3, 0.5]], (3, 1, 1))
    return model


# The same programs run on both libraries.


@either
def test_program_that_samples_fits_and_decodes(library):
    source = machine(library)
    x, z = source.sample(600, random_state=3)
    learner = library.GaussianHMM(3, "full", n_iter=100, random_state=2).fit(x, [400, 200])
    assert learner.monitor_.converged
    order = np.argsort(learner.means_[:, 0])
    assert np.mean(order[z] == learner.predict(x)) > 0.99
    assert_allclose(learner.means_[order], source.means_, atol=0.5)
    assert learner.covars_.shape == (3, 2, 2)
    assert pickle.loads(pickle.dumps(learner)).score(x) == learner.score(x)
    assert source.sample(4, currstate=2)[1][0] == 2


@either
def test_program_with_a_left_to_right_model(library):
    takes = [np.repeat([4.0, 0, 9], n)[:, None] + np.sin(np.arange(3 * n))[:, None] for n in (8, 9)]
    model = library.GaussianHMM(3, init_params="mc", params="tmc", n_iter=50, random_state=0)
    model.startprob_ = np.array([1.0, 0, 0])
    model.transmat_ = np.array([[0.6, 0.4, 0], [0, 0.6, 0.4], [0, 0, 1.0]])
    model.fit(np.concatenate(takes), [len(take) for take in takes])
    assert_array_equal(model.startprob_, [1, 0, 0])
    assert_array_equal(np.tril(model.transmat_, -1) + np.triu(model.transmat_, 2), 0)
    if library is hmm:
        assert_allclose(model.means_[:, 0], [4, 0, 9], atol=0.3)


@either
def test_program_that_picks_the_number_of_states(library):
    x = np.random.default_rng(0).poisson(np.repeat([3, 14, 3, 14], 40))[:, None]
    fits = [library.PoissonHMM(n, n_iter=200, random_state=1).fit(x) for n in (1, 2)]
    best = min(fits, key=lambda model: model.bic(x))
    assert_allclose(np.sort(best.lambdas_.ravel()), [3, 14], atol=0.7)


@either
def test_program_that_finds_a_biased_spinner(library):
    source = library.CategoricalHMM(n_components=2, random_state=5)
    source.startprob_, source.transmat_ = [1.0, 0.0], [[0.96, 0.04], [0.06, 0.94]]
    source.emissionprob_ = [[0.25] * 4, [0.04, 0.03, 0.03, 0.9]]
    spins, truth = source.sample(2000)
    model = library.CategoricalHMM(2, init_params="se", n_iter=200, random_state=0)
    model.transmat_ = np.array([[0.9, 0.1], [0.1, 0.9]])
    states = model.fit(spins).predict(spins)
    assert model.n_features == 4
    assert max(np.mean(states == truth), np.mean(states != truth)) > 0.85


@either
def test_program_that_trains_counts_from_a_guess(library):
    baskets = np.tile([[5, 1, 0]] * 4 + [[0, 2, 4]] * 4, (5, 1))
    model = library.MultinomialHMM(2, n_trials=6, n_iter=60, init_params="")
    model.n_features = 3
    model.startprob_, model.transmat_ = np.full(2, 0.5), np.full((2, 2), 0.5)
    model.emissionprob_ = np.array([[0.5, 0.3, 0.2], [0.2, 0.3, 0.5]])
    assert_allclose(6 * model.fit(baskets).emissionprob_, [[5, 1, 0], [0, 2, 4]], atol=1e-3)
    assert_array_equal(model.sample(9)[0].sum(axis=1), 6)


@either
def test_program_with_its_own_stopping_rule(library):
    class GoodEnough(hmm.ConvergenceMonitor):
        @property
        def converged(self):
            return self.history[-1] > -500

    model = library.GaussianHMM(2, n_iter=100, init_params="", covars_prior=0)
    model.startprob_, model.transmat_ = np.full(2, 0.5), np.full((2, 2), 0.5)
    model.means_, model.covars_ = np.array([[3.0], [7.0]]), np.full((2, 1), 9.0)
    model.monitor_ = GoodEnough(model.monitor_.tol, model.monitor_.n_iter, model.monitor_.verbose)
    *earlier, last = model.fit(B).monitor_.history
    assert max(earlier) <= -500 < last


# Defaults.


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=8)
@given(seed=st.integers(0, 99), scale=st.sampled_from([1e-4, 1, 1e5]))
def test_defaults_find_the_maximum_from_any_seed_in_any_unit(form, seed, scale):
    model = hmm.GaussianHMM(2, form, random_state=seed).fit(B * scale)
    assert model.score(B * scale) + len(B) * np.log(scale) == pytest.approx(BEST, abs=1e-5)
    assert_allclose(model.covars_, np.full((2, 1, 1), scale**2), rtol=1e-6)
    assert model.monitor_.converged


def test_running_out_of_iterations_is_not_convergence(capsys):
    x = random_model("poisson").sample(300, seed=0).observations
    with pytest.warns(mk.FitWarning, match="raise n_iter,"):
        model = hmm.PoissonHMM(3, n_iter=1).fit(x)
    assert (model.monitor_.converged, model.monitor_.stop_reason) == (False, "iteration-limit")
    model.set_params(init_params="", n_iter=3, tol=0, verbose=True).fit(x)
    printed = np.loadtxt(capsys.readouterr().err.splitlines())
    assert_allclose(printed[:, 1], model.monitor_.history)


def test_zeros_set_by_hand_hold_in_every_fit_but_estimated_ones_do_not():
    model = hmm.GaussianHMM(2)
    model.transmat_ = np.array([[0.9, 0.1], [0, 1]])
    for _ in range(2):
        assert model.fit(B).transmat_[1, 0] == 0
    free = hmm.GaussianHMM(2).fit(np.sort(B, axis=0))
    assert free.transmat_.min() < 1e-12
    assert free.fit(B).score(B) == pytest.approx(BEST, abs=1e-5)
    free.means_ = free.means_ + 1
    with pytest.warns(mk.FitWarning, match='means_ is set but will be replaced; take "m"'):
        free.fit(B)


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", [hmm.GaussianHMM, hmm.GMMHMM])
@pytest.mark.filterwarnings("ignore::markovkit.FitWarning")
def test_any_one_attribute_can_be_given_and_held(kind, form, columns):
    x = machine(hmm).sample(150, random_state=0)[0][:, :columns]
    blank = kind(2, covariance_type=form, n_iter=5, means_weight=0.1, covars_weight=9)
    blank.set_params(covars_prior=1, **({"n_mix": 2} if kind is hmm.GMMHMM else {}))
    fitted = clone(blank).fit(x)
    names = {"s": "startprob_", "t": "transmat_", "m": "means_", "c": "covars_", "w": "weights_"}
    for letter in blank.params:
        rest = blank.params.replace(letter, "")
        model = clone(blank).set_params(params=rest, init_params=rest)
        setattr(model, names[letter], getattr(fitted, names[letter]))
        assert_allclose(getattr(model.fit(x), names[letter]), getattr(fitted, names[letter]))
        assert model.score(x) > fitted.score(x) - 25


def test_criteria_count_only_free_parameters():
    model = hmm.GaussianHMM(3)
    model.startprob_, model.transmat_ = [1, 0, 0], [[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]]
    x = np.repeat([0.0, 5, 9], 20) + np.sin(np.arange(60))
    assert model.fit(x).aic(x) + 2 * model.score(x) == pytest.approx(2 * 8)


def test_the_native_model_follows_the_attributes():
    model = machine(hmm)
    model.means_[0, 0] = 21
    model.covars_[1] *= 2
    assert model.model_.emission.means[0, 0] == 21
    assert model.model_.emission.covariances[1, 0, 0] == 4
    assert model.score([[21, np.nan]]) == model.model_.log_likelihood(np.array([[21, np.nan]]))
    assert_array_equal(model.sample(5, 1)[0], model.sample(5, 1)[0])
    state = np.random.RandomState(0)
    assert (model.sample(5, state)[0] != model.sample(5, state)[0]).all()


# scikit-learn.


@pytest.mark.parametrize("name", [name for name in hmm.__all__ if name.endswith("HMM")])
def test_fitting_changes_no_argument_and_a_clone_is_blank(name):
    x = np.tile([[0, 3], [1, 1], [3, 0], [2, 4]], (20, 1))[:, : 1 if "Cat" in name else 2]
    model = getattr(hmm, name)().set_params(n_components=1, random_state=4)
    before = model.get_params()
    assert model.fit(x).get_params() == before
    assert repr(model) == f"{name}(random_state=4)"
    assert pickle.loads(pickle.dumps(model)).model_ == model.model_
    with pytest.raises(NotFittedError, match="has no startprob_"):
        clone(model).predict(x)


def test_pipelines_pass_lengths_and_ignore_a_target():
    pipeline = make_pipeline(StandardScaler(), hmm.GaussianHMM(2))
    pipeline.fit(B, B[:, 0] > 5, gaussianhmm__lengths=[20] * 10)
    assert_allclose(pipeline[-1].startprob_, [0.5, 0.5])
    assert_array_equal(pipeline.fit(B, B[:, 0] > 5).predict(B), B[:, 0] > 5)
    assert pipeline.score(B) == pytest.approx(BEST + len(B) * np.log(B.std()))


def test_grid_search_splits_rows_or_whole_sequences():
    x = machine(hmm).sample(600, random_state=0)[0]
    for data in x, np.split(x, 12), x.reshape(12, 50, 2):
        search = GridSearchCV(hmm.GaussianHMM(), {"n_components": [1, 2, 3]}, cv=KFold(2))
        assert search.fit(data).best_params_ == {"n_components": 3}


# Bad input.


def changed(**attributes):
    model = machine(hmm)
    for name, value in attributes.items():
        setattr(model, name, value)
    return model.score(np.zeros((2, 2)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: changed(startprob_=[0.5, 0.5]), r"startprob_ must have the shape \(3,\)"),
        (lambda: changed(transmat_=np.ones((3, 3))), "row 0 of transitions sums to 3"),
        (lambda: changed(covars_=np.ones((3, 2))), r"covars_ must have the shape \(3, 2, 2\)"),
        (lambda: changed(covariance_type="diag"), 'not of the covariance_type "diag"'),
        (lambda: changed(covariance_type="round"), "covariance_type must be one of"),
        (lambda: machine(hmm).score(np.zeros((4, 2)), [1, 2]), "lengths"),
        (lambda: machine(hmm).decode(np.zeros((4, 2)), algorithm="best"), "algorithm must be"),
        (lambda: machine(hmm).sample(3, currstate=3), "the states are 0 to 2"),
        (lambda: hmm.GaussianHMM(2).fit([[1, 2], [3]]), "rows of X differ in length"),
        (lambda: hmm.GaussianHMM(0).fit(B), "n_components must be 1 or more"),
        (lambda: hmm.GaussianHMM(2, transmat_prior=0.5).fit(B), "at least 1"),
        (lambda: hmm.GaussianHMM(2, covars_prior=-1).fit(B), "negative count or sum"),
        (lambda: hmm.CategoricalHMM(2).fit([[0], [-1], [1]]), "-1"),
        (lambda: hmm.CategoricalHMM(2).fit([[0], [10**12]]), "symbols are too many"),
        (lambda: hmm.CategoricalHMM(2, n_features=2).fit([[0], [2], [1]]), "symbol"),
        (lambda: hmm.MultinomialHMM(2).fit([[0], [1], [2], [1]]), "categorical"),
        (lambda: hmm.MultinomialHMM(1, 3).fit([[1, 2], [2, 2]]), "row 1 sums to 4, but n_trials"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(mk.InputError, match=message):
        call()


def test_a_frame_with_other_columns_is_refused():
    frame = pd.DataFrame(machine(hmm).sample(200, 0)[0], columns=["heat", "shake"])
    model = hmm.GaussianHMM(3).fit(frame)
    with pytest.raises(mk.InputError, match=r"fitted to \['heat', 'shake'\]"):
        model.predict(frame[["shake", "heat"]])


def test_the_adapters_load_only_on_request_and_name_a_missing_library():
    script = """
import sys
import markovkit
assert not {"dask", "sklearn", "pandas"} & set(sys.modules)
for name in "dask", "sklearn":
    sys.modules[name] = None
    try:
        __import__(f"markovkit.{name}")
    except ImportError as error:
        print(error)
"""
    lines = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert [line.split()[-1] for line in lines] == ['"markovkit[dask]"', '"markovkit[sklearn]"']
