"""The sequence classifier on plain sequences."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import markovkit as mk

NORMAL = mk.Gaussian(means=[0, 2], variances=[1, 1])
LETTERS = mk.Categorical([[0.7, 0.1, 0.1, 0.1], [0.1, 0.1, 0.1, 0.7]], symbols="ACGT")


def staying(probability, emission=NORMAL):
    moves = [[probability, 1 - probability], [1 - probability, probability]]
    return mk.HMM([0.5, 0.5], moves, emission)


def draw(models, count, seed=0):
    labels = np.arange(count) % len(models)
    return [models[k].sample(60, seed=seed + n).observations for n, k in enumerate(labels)], labels


def gestures(count, seed=0):
    """A circle one way or the other, at an uneven pace. Only the order of the rows tells which."""
    random, labels = np.random.default_rng(seed), ["left", "right"] * (count // 2)
    sequences = []
    for label in labels:
        angle = 2 * np.pi * np.linspace(0, 1, random.integers(20, 50)) ** random.uniform(0.7, 1.4)
        path = np.c_[np.sin(angle if label == "left" else -angle), np.cos(angle)]
        sequences.append(path + 0.3 * random.standard_normal(path.shape))
    return sequences, labels


@given(st.floats(0.01, 0.99), st.lists(st.floats(-30, 30), min_size=1, max_size=20))
def test_probabilities_follow_bayes_rule(prior, values):
    models, x = [staying(0.9), staying(0.4)], np.array(values)
    model = mk.Classifier(["a", "b"], [prior, 1 - prior], models)
    joint = np.log([prior, 1 - prior]) + [own.log_likelihood(x) for own in models]
    expected = np.exp(joint - np.logaddexp(*joint))
    np.testing.assert_allclose(model.probabilities([x]), [expected], rtol=1e-9)
    assert model.predict(x).tolist() == ["ab"[model.probabilities(x).argmax()]]


@pytest.mark.parametrize("emission", [NORMAL, LETTERS, mk.Poisson([1, 6])], ids=lambda e: e.family)
def test_defaults_do_as_well_as_full_fits_of_the_true_size(emission):
    models = [staying(0.95, emission), staying(0.6, emission)]
    test, labels = draw(models, 400, seed=1000)
    train, known = draw(models, 100)
    fit = mk.fit_classifier(train, known, emission=emission.family)
    full = [mk.fit_hmm(train[k::2], 2, emission.family).model for k in (0, 1)]
    best = mk.Classifier([0, 1], [0.5, 0.5], full).classify(test, labels).accuracy
    assert fit.converged
    assert len(fit.model.models[0].start) == 2
    assert fit.model.classify(test, labels).accuracy > best - 0.01 > 0.9


def test_defaults_choose_left_to_right_models_for_gestures():
    model = mk.fit_classifier(*gestures(30)).model
    test, labels = gestures(60, seed=1)
    assert "left to right" in model.describe()
    assert model.predict(test).tolist() == labels
    assert np.isfinite(model.log_likelihoods([test[0][:1]])).all()


@pytest.mark.parametrize(
    "options",
    [
        {"states": 6},
        {"states": 5, "topology": "left-to-right", "covariance": "spherical"},
        {"states": 5, "topology": "left-to-right", "components": 2, "covariance": "tied"},
        {"states": 5, "branches": 2, "components": 2},
        {"states": 5, "branches": 2, "emission": "student-t"},
    ],
    ids=str,
)
def test_a_fit_reports_its_own_likelihood_and_repeats_on_any_threads(options):
    sequences, labels = gestures(20)
    sequences[0][3:6, 0] = np.nan
    fit = mk.fit_classifier(sequences, labels, **options)
    own = fit.model.log_likelihoods(sequences)[np.arange(20), np.arange(20) % 2]
    assert fit.log_likelihood == pytest.approx(own.sum() + 20 * np.log(0.5), rel=1e-12)
    assert fit.missing_values == 3
    assert fit.model == mk.fit_classifier(sequences, labels, threads=1, **options).model
    assert fit.model.classify(*gestures(40, seed=1)).accuracy >= 0.9


@pytest.mark.parametrize("topology", ["full", "left-to-right"])
def test_units_do_not_matter_even_for_a_column_that_is_constant_in_one_class(topology):
    random = np.random.default_rng(0)
    labels = np.arange(20) % 2
    plain = [random.standard_normal((30, 2)) * [1, label] for label in labels]
    for scale in (1e-6, 1, 1e6):
        sequences = [x * scale for x in plain]
        model = mk.fit_classifier(sequences, labels, states=2, topology=topology).model
        assert model.predict(sequences).tolist() == labels.tolist()


def test_a_symbol_that_one_class_lacks_is_unlikely_there_but_possible():
    model = mk.fit_classifier(["abababab", "babababa", "cdcdcdcd"], [1, 1, 2]).model
    np.testing.assert_allclose(model.priors, [2 / 3, 1 / 3])
    assert model.predict(["ababcab", "dcdcdca"]).tolist() == [1, 2]
    with pytest.raises(mk.InputError, match='"z"'):
        model.predict("abz")


@pytest.mark.parametrize("emission", ["bernoulli", "poisson", "negative-binomial"])
def test_a_count_that_one_class_lacks_is_possible_there(emission):
    sequences = [np.tile(row, (20, 1)) for row in ([0, 1], [1, 0])]
    model = mk.fit_classifier(sequences, [0, 1], emission=emission).model
    assert np.isfinite(model.log_likelihoods(np.ones((3, 2)))).all()
    assert model.predict(sequences).tolist() == [0, 1]


def test_plain_lists_are_sequences_where_the_labels_or_the_model_say_so():
    numbers, tokens = [[1, 2, 3.5], [9, 8.5]], [["go", "on"], ["stop", "it"]]
    for lists in (numbers, tokens):
        model = mk.fit_classifier(lists, ["a", "b"]).model
        assert model.predict(lists).tolist() == ["a", "b"]
        assert model.predict(lists[1]).tolist() == ["b"]
    with pytest.raises(mk.InputError, match="if each row is a sequence"):
        mk.fit_classifier(np.eye(4), [0, 0, 1, 1])


def test_a_transform_is_remembered_for_arrays_and_files(tmp_path):
    steps, labels = draw([staying(0.95), staying(0.5)], 6)
    walks = [np.r_[0, np.cumsum(x)] for x in steps]
    plain = mk.fit_classifier([np.diff(x) for x in walks], labels).model
    expected = plain.log_likelihoods([np.diff(x) for x in walks])
    frame = pd.concat(pd.DataFrame({"walk": k, "level": x}) for k, x in enumerate(walks))
    frame.to_csv(tmp_path / "walks.csv", index=False)
    for data, by in ((walks, None), (frame, "walk"), (tmp_path / "walks.csv", "walk")):
        fit = mk.fit_classifier(data, labels, by=by, transform="diff")
        found = mk.from_json(fit.model.to_json()).log_likelihoods(data)
        np.testing.assert_array_equal(found, expected)


def test_accuracy_and_confusion_count_labelled_sequences_only():
    points = [mk.HMM([1], [[1]], mk.Gaussian([mean], [1])) for mean in (0, 10)]
    model = mk.Classifier(["low", "high"], [0.5, 0.5], points)
    rows = np.array([0.0, 0, 10, 10, 10, 5])
    labels = ["low", "high", "high", "odd", None, "low"]
    result = model.classify(rows, labels, lengths=[1] * 6)
    assert result.classes == ["low", "high", "odd"]
    assert result.labels == labels
    assert result.confusion.tolist() == [[2, 0], [1, 1], [0, 1]]
    assert result.accuracy == 3 / 5
    assert "60.00% (3 of 5)" in result.summary()
    assert model.classify(rows).accuracy is None
    assert model.with_priors([0.4, 0.6]).predict([5.0]).tolist() == ["high"]


def test_a_frame_a_file_and_arrays_give_one_model_that_remembers_its_columns(tmp_path):
    sequences, labels = gestures(10)
    frame = pd.concat(
        pd.DataFrame(x, columns=["u", "v"]).assign(take=f"t{k}", kind=labels[k])
        for k, x in enumerate(sequences)
    )
    frame.to_csv(tmp_path / "all.csv", index=False)
    fit = mk.fit_classifier(frame, by="take", label="kind")
    assert fit.model == mk.fit_classifier(tmp_path / "all.csv", by="take", label="kind").model
    expected = mk.fit_classifier(sequences, labels).model.log_likelihoods(sequences)
    fit.model.save(tmp_path / "model.json")
    for model in (mk.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fit)).model):
        for data in (frame[["kind", "v", "take", "u"]], str(tmp_path / "all.csv")):
            np.testing.assert_array_equal(model.log_likelihoods(data), expected)
            assert model.classify(data).names[:2] == ["t0", "t1"]
            assert model.classify(data).labels == labels


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([0, 1], {}, "2 labels for 4 sequences"),
        (None, {}, "no labels"),
        ([0, 0, 0, 0], {}, "two or more classes"),
        ([0, 1, np.nan, 1], {}, "sequence 2.*no label"),
        ([0, 1, 0, 1], {"states": 0}, "states is 0"),
        ([0, 1, 0, 1], {"states": 90}, "too few for 90 states"),
        ([0, 1, 0, 1], {"branches": 2, "topology": "full"}, "left-to-right"),
        ([0, 1, 0, 1], {"priors": [1]}, "1 priors for 2 classes"),
        ([0, 1, 0, 1], {"features": "speech"}, "needs audio files"),
        ([0, 1, 0, 1], {"emission": "poisson"}, "sequence 0, step 0"),
    ],
)
def test_bad_input_is_refused(labels, options, message):
    with pytest.raises(mk.InputError, match=message):
        mk.fit_classifier(gestures(4)[0], labels, **options)


def test_a_sequence_that_no_class_allows_is_an_error():
    certain = [mk.HMM([1], [[1]], mk.Categorical([row])) for row in ([1, 0], [0, 1])]
    with pytest.raises(mk.InputError, match=r"sequence 1.*impossible in every class"):
        mk.Classifier([0, 1], [0.5, 0.5], certain).predict(mk.Sequences([[0, 0], [0, 1]]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"classes": ["a", "a"]}, "listed twice"),
        ({"priors": [0.5, 0.7]}, "priors"),
        ({"models": [{}, {}]}, r"models\[0\]"),
        ({"features": {"kind": "pen", "points": 8}}, "reads 1 columns, not 7"),
        ({"features": {"kind": "pen", "points": 10**12}}, "the limit is 1024"),
    ],
)
def test_a_bad_model_file_is_refused(change, message):
    text = mk.Classifier(["a", "b"], [0.5, 0.5], [staying(0.9), staying(0.4)]).to_json()
    with pytest.raises(mk.InputError, match=message):
        mk.from_json(json.dumps(json.loads(text) | change))
