"""From the same parameters, hmmlearn gives the same answers."""

import numpy as np
import pytest
from hmmlearn import hmm
from numpy.testing import assert_allclose, assert_array_equal

from specimens import KINDS, random_model

LENGTHS = [400, 1, 37, 162]


def peer_of(model):
    """With every prior switched off, so that its M-step is maximum likelihood."""
    emission = model.emission
    options = {"n_components": model.states, "init_params": "", "n_iter": 1}
    if emission.family == "categorical":
        peer = hmm.CategoricalHMM(n_features=len(emission.symbols), **options)
        peer.emissionprob_ = emission.probabilities.copy()
    elif emission.family == "poisson":
        peer = hmm.PoissonHMM(**options)
        peer.lambdas_ = emission.rates.copy()
    else:
        options["covariance_type"] = emission.covariance.replace("diagonal", "diag")
        if emission.family == "gaussian":
            peer = hmm.GaussianHMM(covars_prior=0, covars_weight=0, **options)
        else:
            peer = hmm.GMMHMM(n_mix=emission.components, **options)
            peer.weights_ = emission.weights.copy()
            if emission.covariance == "spherical":  # Its default is flat only if K equals D.
                peer.covars_prior = -(emission.columns + 2) / 2
        peer.n_features = emission.columns
        peer.means_ = emission.means.copy()
        peer.covars_ = spread_of(emission).copy()
    peer.startprob_, peer.transmat_ = model.start.copy(), model.transitions.copy()
    return peer


def spread_of(emission):
    """Both libraries give each form the same shape."""
    parameters = emission.parameters
    return parameters.get("variances", parameters.get("covariances"))


def setting(kind):
    model = random_model(kind, seed=1, states=4, columns=3)
    rows = model.sample(sum(LENGTHS), seed=2).observations.reshape(sum(LENGTHS), -1)
    return model, peer_of(model), rows


@pytest.mark.parametrize("kind", KINDS)
def test_scores_posteriors_and_paths_agree(kind):
    model, peer, rows = setting(kind)
    score, posteriors = peer.score_samples(rows, LENGTHS)
    log_probability, states = peer.decode(rows, LENGTHS)
    path = model.viterbi(rows, lengths=LENGTHS)
    assert_allclose(model.log_likelihood(rows, lengths=LENGTHS), score, rtol=1e-11)
    assert_allclose(model.smooth(rows, lengths=LENGTHS), posteriors, atol=1e-10)
    assert_allclose(path.log_probability, log_probability, rtol=1e-11)
    if kind == "categorical":  # With few symbols, different paths tie.
        theirs = model.log_probability(rows, states, lengths=LENGTHS)
        ours = model.log_probability(rows, path.states, lengths=LENGTHS)
        assert_allclose([ours, theirs], log_probability, rtol=1e-13)
    else:
        assert_array_equal(path.states, states)


@pytest.mark.parametrize("kind", KINDS)
def test_one_em_step_agrees(kind):
    model, peer, rows = setting(kind)
    stepped = model.maximize(model.expect(rows, lengths=LENGTHS))
    peer.fit(rows, LENGTHS)
    assert_allclose(stepped.start, peer.startprob_, atol=1e-10)
    assert_allclose(stepped.transitions, peer.transmat_, atol=1e-10)
    names = {
        "probabilities": "emissionprob_",
        "rates": "lambdas_",
        "means": "means_",
        "weights": "weights_",
    }
    for name in names.keys() & stepped.emission.parameters.keys():
        assert_allclose(getattr(stepped.emission, name), getattr(peer, names[name]), atol=1e-9)
    if stepped.emission.family == "gaussian":
        expected = peer._covars_[:, 0] if kind.endswith("spherical") else peer._covars_
        assert_allclose(spread_of(stepped.emission), expected, atol=1e-9)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "mixture" in kind])
def test_one_em_step_agrees_on_the_covariances_of_mixtures(kind):
    # hmmlearn centres these on the means from before the step, which adds each mean's move squared.
    model, peer, rows = setting(kind)
    after = model.maximize(model.expect(rows, lengths=LENGTHS)).emission
    peer.fit(rows, LENGTHS)
    move = after.means - model.emission.means
    outer = move[..., :, None] * move[..., None, :]
    excess = {
        "full": outer,
        "diagonal": move**2,
        "spherical": (move**2).mean(axis=-1),
        "tied": np.einsum("nk,nkij->nij", after.weights, outer),
    }
    assert_allclose(spread_of(after) + excess[after.covariance], peer.covars_, atol=1e-8)
