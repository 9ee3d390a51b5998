"""Recurrent and Transformer models. bench/neural.py trains them at full size."""

import functools
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import markovkit as mk

torch = pytest.importorskip("torch")
import markovkit.torch as mt  # noqa: E402

MOVES = [[0.9, 0.05, 0.05], [0.1, 0.8, 0.1], [0.05, 0.15, 0.8]]
TRUE = {
    "gaussian": mk.Gaussian([0, 2, 5], [1, 0.5, 2]),
    "categorical": mk.Categorical(0.1 + 0.7 * np.eye(3), symbols="abc"),
    "poisson": mk.Poisson([1, 5, 12]),
    "pairs": mk.Gaussian([[0, 0], [2, 1], [4, -3]], covariances=[[1, 0.8], [0.8, 1]]),
}
FITS = {
    "lstm": mt.fit_recurrent,
    "gru": functools.partial(mt.fit_recurrent, cell="gru", layers=2),
    "transformer": mt.fit_transformer,
}
CASES = [("lstm", "gaussian"), ("gru", "poisson"), ("transformer", "categorical")]
CASES += [("transformer", "pairs")]
# One iteration of a tiny network.
BRIEF = {"width": 8, "context": 4, "tolerance": 1e9, "patience": 1}


def drawn(family, length, seed=0):
    return mk.HMM("stationary", MOVES, TRUE[family]).sample(length, seed=seed).observations


@functools.cache
def small(architecture, family):
    emission = "gaussian" if family == "pairs" else family
    return FITS[architecture](drawn(family, 300), emission=emission, **BRIEF).model


every_case = pytest.mark.parametrize(("architecture", "family"), CASES)


@pytest.mark.parametrize("family", ["gaussian", "categorical"])
def test_both_kinds_come_close_to_the_true_hmm(family):
    x = drawn(family, 8000)
    models = {name: FITS[name](x[:6000], width=16, patience=2) for name in ("lstm", "transformer")}
    models["true"] = mk.HMM("stationary", MOVES, TRUE[family])
    models["orderless"] = mk.HMM([1 / 3] * 3, [models["true"].start] * 3, TRUE[family])
    scores = {
        name: logs.mean() for name, logs in mk.compare(models, x, start=6000).log_scores.items()
    }
    assert scores["true"] - scores["orderless"] > 0.15
    assert scores["true"] - min(scores["lstm"], scores["transformer"]) < 0.03


def test_both_kinds_beat_a_chain_of_order_2_on_english(public_data):
    book = (public_data / "language/pride_and_prejudice.txt").read_text()
    text, symbols = book[:110_000], sorted(set(book))
    models = {"chain": mk.fit_chain(text[:100_000], 2, smoothing="kneser-ney", symbols=symbols)}
    for name in "lstm", "transformer":
        models[name] = FITS[name](
            text[:100_000], symbols=symbols, context=16, progress=lambda now: now.iteration < 4
        )
    assert mk.compare(models, text, start=100_000).table.name[-1] == "chain"


@every_case
@settings(max_examples=8)
@given(length=st.integers(2, 400), share=st.floats(0, 1, exclude_max=True))
def test_changing_the_future_changes_no_earlier_prediction(architecture, family, length, share):
    model, cut = small(architecture, family), int(share * length)
    x, other = drawn(family, length, 1), drawn(family, length, 2)
    other = other if family == "categorical" else 1000 * other
    changed = np.concatenate([x[:cut], other[cut:]])
    np.testing.assert_array_equal(model.log_densities(changed)[:cut], model.log_densities(x)[:cut])


@every_case
def test_scoring_forecasting_and_comparing_agree(architecture, family):
    model, x = small(architecture, family), drawn(family, 4200, 3)
    logs = model.log_densities(x)
    for step in 1, 2, 129, 4199:
        forecast = model.forecast(x[:step], 2).log_densities(x[step - 1 : step + 1][::-1])
        assert forecast[0] == pytest.approx(logs[step], abs=1e-5)
    held_out = mk.compare([model], x, start=4100).log_scores[architecture]
    np.testing.assert_allclose(held_out, logs[4100:], atol=1e-5)
    pieces = [x[:300], x[300:301], x[400:420]]
    alone = list(map(model.log_likelihood, pieces))
    np.testing.assert_allclose(model.log_likelihood(pieces, per_sequence=True), alone, rtol=1e-5)


def test_probabilities_sum_to_one_and_later_steps_average_over_the_earlier():
    model = small("transformer", "categorical")
    pairs = [first + second for first in "abc" for second in "abc"]
    whole = model.log_likelihood(mk.Sequences(["cab" + pair for pair in pairs]), per_sequence=True)
    joint = np.exp(whole - model.log_likelihood("cab")).reshape(3, 3)
    assert joint.sum() == pytest.approx(1, abs=1e-5)
    ahead = model.forecast("cab", 2, paths=4000, seed=1)
    np.testing.assert_allclose(ahead.probabilities, [joint.sum(1), joint.sum(0)], atol=0.03)
    shares = [np.mean((ahead.paths == list(pair)).all(1)) for pair in pairs]
    np.testing.assert_allclose(shares, joint.ravel(), atol=0.03)


@pytest.mark.parametrize(("architecture", "family"), [CASES[1], CASES[3]])
def test_paths_have_the_moments_of_the_forecast(architecture, family):
    ahead = small(architecture, family).forecast(drawn(family, 20), 3, paths=4000, seed=1)
    np.testing.assert_allclose(ahead.paths.mean(0), ahead.mean, atol=0.3)
    np.testing.assert_allclose(ahead.paths.var(0), ahead.variance, rtol=0.15)


def test_missing_values_are_marginalised():
    model, x = small("transformer", "pairs"), drawn("pairs", 9)
    x[3], x[5, 1], x[8, 0] = np.nan, np.nan, np.nan
    logs = model.log_densities(x)
    assert logs[3] == 0
    for step in 5, 8:
        expected = model.forecast(x[:step]).log_densities(x[step : step + 1])
        assert logs[step] == pytest.approx(expected[0], abs=1e-5)
    fit = model.fit(np.tile(x, (20, 1)), tolerance=1e9, patience=1)
    assert fit.missing_values == 80
    assert fit.history[1] > fit.history[0]


def test_the_fit_does_not_depend_on_units_or_offset():
    x = drawn("gaussian", 300)
    moved = mt.fit_recurrent(1e9 + 1e3 * x, **BRIEF).log_likelihood + 300 * np.log(1e3)
    assert moved == pytest.approx(small("lstm", "gaussian").log_likelihood(x), abs=0.01)


def test_a_random_walk_is_followed_beyond_the_range_of_training():
    moves = np.random.default_rng(0).normal(0.3, 1, 1500)
    walk, true = np.cumsum(moves), stats.norm(0.3).logpdf(moves[1000:]).mean()
    assert mt.fit_recurrent(walk[:1000]).model.log_densities(walk)[1000:].mean() > true - 0.1


@pytest.mark.parametrize("place", [100, 290], ids=["trained on", "held back"])
def test_one_wild_value_does_not_spoil_the_fit(place):
    x, unseen = drawn("gaussian", 300), drawn("gaussian", 500, 1)
    x[place] = 1e8
    clean = small("lstm", "gaussian").log_likelihood(unseen)
    assert mt.fit_recurrent(x, **BRIEF).model.log_likelihood(unseen) > clean - 0.1 * 500


@pytest.mark.parametrize("symbols", ["cab", [7, 2, 5]])
def test_declared_symbols_keep_their_order(symbols):
    with pytest.warns(mk.FitWarning, match="not settled"):
        fit = mt.fit_recurrent(list(symbols[:2]) * 20, symbols=symbols, max_iterations=0)
    assert fit.model.symbols == list(symbols)


def test_a_constant_series_is_fitted_with_a_warning():
    with pytest.warns(mk.FitWarning, match="column 0 is 5 in 100% of its rows"):
        model = mt.fit_transformer([5.0] * 30, **BRIEF).model
    assert model.forecast([5.0]).mean[0] == pytest.approx(5, abs=0.5)


@every_case
def test_a_backtest_has_the_same_scores(architecture, family):
    model, x = small(architecture, family), drawn(family, 40, 4)
    result = model.backtest(x, start=30)
    np.testing.assert_allclose(result.table.log_score, model.log_densities(x)[30:], atol=1e-5)
    assert mk.backtest(lambda _: model, x, start=30).log_score == result.log_score


def test_a_backtest_refits_from_the_past_alone():
    x = drawn("gaussian", 60, 4)
    result = small("lstm", "gaussian").backtest(x, start=50, refit=10)
    alone = mt.fit_recurrent(x[:50], width=8, context=4).model.log_densities(x)[50:]
    np.testing.assert_allclose(result.table.log_score, alone, atol=1e-5)


def test_a_density_gains_nothing_from_rounded_values():
    x = np.tile([0.0, 1, 2, 3, 4], 60)
    model = mt.fit_recurrent(x, **BRIEF | {"patience": 4, "learning_rate": 0.1}).model
    assert model.log_densities(x).max() <= -np.log(2 * np.pi * 0.5**2) / 2


def test_training_stops_early_and_keeps_the_best_weights():
    noise = np.random.default_rng(0).choice(list("abcd"), 200)
    fit = mt.fit_recurrent(noise, patience=2)
    assert fit.converged
    assert fit.history[-1] < fit.history.max()
    assert fit.log_likelihood == fit.model.log_likelihood(noise) > -200 * np.log(4) - 5
    assert "converged" in fit.summary()
    with pytest.warns(mk.FitWarning, match="raise max_iterations"):
        same = fit.model.fit(noise, max_iterations=0)
    assert (same.model, same.stop_reason) == (fit.model, "iteration-limit")


def test_seeds_repeat_in_threads_and_leave_pytorch_as_it_was():
    x, state, threads = drawn("gaussian", 300), torch.get_rng_state(), torch.get_num_threads()
    with ThreadPoolExecutor(3) as pool:
        models = list(pool.map(lambda k: mt.fit_recurrent(x, seed=k, **BRIEF).model, [0, 0, 1]))
    with torch.inference_mode():
        assert models[0] == models[1] == mt.fit_recurrent(x, **BRIEF).model != models[2]
    first, second, fresh = (models[0].sample(5, seed).observations for seed in (1, 1, None))
    assert first.tolist() == second.tolist() != fresh.tolist()
    assert torch.equal(state, torch.get_rng_state())
    assert threads == torch.get_num_threads()


def test_frames_are_read_by_name_and_results_take_their_index():
    frame = pd.DataFrame(drawn("pairs", 300), columns=["u", "v"], index=range(7, 307))
    model = mt.fit_recurrent([part for _, part in frame.groupby(frame.index // 3)], **BRIEF).model
    logs = model.log_densities(frame[["v", "u"]].assign(day="Monday"))
    pd.testing.assert_series_equal(logs, model.log_densities(frame))
    assert logs.index.equals(frame.index)


@every_case
def test_the_model_file_is_json_that_keeps_every_bit(architecture, family, tmp_path):
    model, x = small(architecture, family), drawn(family, 50)
    model.save(tmp_path / "model.json")
    assert json.loads((tmp_path / "model.json").read_text())["architecture"] == architecture
    for copy in mk.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert copy.log_likelihood(x) == model.log_likelihood(x)
        assert copy.sample(3, 1).observations.tolist() == model.sample(3, 1).observations.tolist()


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("sizes", {"width": 4096, "layers": 32}, "parameters, and the limit is"),
        ("sizes", {"layers": 10**9}, "layers must be a whole number from 1 to 32"),
        ("sizes", {"width": 9}, "have the shape .* but these sizes need"),
        ("sizes", {"heads": 2}, "has the sizes"),
        ("weights", {"head.bias": [1e39] * 12}, "not a finite number in single precision"),
        ("weights", {"extra": [1]}, '"extra"'),
        ("scaling", {"step": [0]}, "positive"),
    ],
)
def test_a_damaged_file_is_refused(key, change, message):
    members = json.loads(small("lstm", "gaussian").to_json())
    members[key] |= change
    with pytest.raises(mk.InputError, match=f"^model:.*{message}"):
        mk.from_json(json.dumps(members))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mt.fit_recurrent([1.0, 2.0]), "at least 20 rows"),
        (lambda: mt.fit_recurrent([1.5] * 30, emission="poisson"), "step 0: 1.5 is not a count"),
        (lambda: mt.fit_recurrent([np.inf] * 30), "step 0: inf is not between"),
        (lambda: mt.fit_recurrent([np.nan] * 30), "no values"),
        (lambda: mt.fit_recurrent("ab" * 20, "lsmt"), 'Did you mean "lstm"'),
        (lambda: mt.fit_recurrent("ab" * 20, emission="gaussian"), "the model needs numbers"),
        (lambda: mt.fit_recurrent("ab" * 20, validation=1), "between 0 and 1"),
        (lambda: mt.fit_transformer("ab" * 20, width=10), "a multiple of 4 heads"),
        (lambda: small(*CASES[2]).log_likelihood("abz"), 'step 2: unknown symbol "z"'),
        (lambda: small(*CASES[3]).log_likelihood([1.0, 2.0]), "1 columns, but the model has 2"),
        (lambda: small(*CASES[0]).forecast([1.0], 10**9), "steps is 1000000000, and the limit"),
        (
            lambda: mk.compare([small(*CASES[0]), small(*CASES[1])], [1, 2, 3], start=1),
            '"lstm" gives densities, but "gru" gives probabilities',
        ),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(mk.InputError, match=message):
        call()
