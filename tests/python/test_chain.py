"""Markov chains against counting and enumeration."""

import json
import pickle
from collections import Counter
from itertools import product
from math import fsum, log

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import optimize, stats

import markovkit as mk

pytestmark = pytest.mark.filterwarnings("ignore::markovkit.FitWarning")

WEATHER = mk.MarkovChain([[0.9, 0.1], [0.2, 0.8]], symbols=["dry", "wet"])
SMOOTHINGS = st.sampled_from(["none", "dirichlet", "kneser-ney", "modified-kneser-ney"])
TEXT = st.text("abc", min_size=8, max_size=40)
GAPPY = st.lists(
    st.lists(st.sampled_from([0, 1, 2, 0, 1, None]), min_size=1), min_size=1, max_size=4
)


def moves(sequences, order):
    windows = (tuple(s[t : t + order + 1]) for s in sequences for t in range(len(s) - order))
    return Counter(window for window in windows if None not in window)


def probability(chain, history, symbols):
    """Of `symbols` after `history`, with None summed over, one step at a time."""
    if not symbols:
        return 1.0
    row = dict(zip(chain.symbols, chain.predict(list(history)), strict=True))
    choices = [s for s in row if s != "</s>"] if symbols[0] is None else [symbols[0]]
    return fsum(row[s] * probability(chain, [*history, s], symbols[1:]) for s in choices if row[s])


@given(GAPPY, st.integers(0, 3), st.sampled_from([1, 40]), st.sampled_from([3, 500]))
def test_counts_are_those_of_the_complete_windows(sequences, order, repeats, alphabet):
    sequences = sequences * repeats
    expected = moves(sequences, order)
    assume(expected)
    fit = mk.fit_chain(mk.Sequences(sequences), order, symbols=range(alphabet), smoothing="none")
    table = fit.model.table()
    assert {(*row.context, row.symbol): row["count"] for row in table} == expected
    totals = Counter(window[:-1] for window in expected.elements())
    shares = {window: count / totals[window[:-1]] for window, count in expected.items()}
    assert fit.log_likelihood == pytest.approx(sum(map(log, map(shares.get, expected.elements()))))
    assert fit.parameter_count == len(totals) * (alphabet - 1)
    assert fit.bic == pytest.approx(
        fit.parameter_count * log(expected.total()) - 2 * fit.log_likelihood
    )


@given(TEXT, st.integers(0, 3), st.floats(0.01, 5))
def test_dirichlet_smoothing_adds_to_every_count(text, order, pseudocount):
    chain = mk.fit_chain(text, order, symbols="abc", pseudocount=pseudocount).model
    counts = moves([text], order)
    for context in product("abc", repeat=order):
        row = np.array([counts[(*context, symbol)] for symbol in "abc"]) + pseudocount
        assert chain.predict(context) == pytest.approx(row / row.sum())


@given(
    TEXT,
    st.integers(0, 3),
    SMOOTHINGS,
    st.booleans(),
    st.lists(st.sampled_from(["a", "b", None]), max_size=6),
)
def test_gaps_are_summed_over(text, order, smoothing, boundaries, tail):
    chain = mk.fit_chain(
        text, order, smoothing=smoothing, symbols="abc", boundaries=boundaries
    ).model
    head = list(text[: max(order, 1)])
    given_ones = 0 if boundaries else order
    scored = head[given_ones:] + tail + ["</s>"] * boundaries
    expected = probability(chain, head[:given_ones], scored)
    assert np.exp(chain.log_likelihood(head + tail)) == pytest.approx(expected, rel=1e-9, abs=0)


@given(TEXT, st.integers(0, 3), SMOOTHINGS)
def test_forecasts_agree_with_enumeration(text, order, smoothing):
    chain = mk.fit_chain(text, order, smoothing=smoothing, symbols="abc").model
    ahead = chain.forecast(text, steps=4).probabilities
    for step, row in enumerate(ahead):
        expected = [probability(chain, text, [None] * step + [symbol]) for symbol in "abc"]
        assert row == pytest.approx(expected, abs=1e-14)
        assert chain.predict(text, step + 1) == pytest.approx(expected, abs=1e-14)


@given(TEXT, st.integers(0, 3), SMOOTHINGS, st.booleans())
def test_a_saved_chain_is_the_same_chain(text, order, smoothing, boundaries):
    fit = mk.fit_chain(text, order, smoothing=smoothing, boundaries=boundaries, unknown="?")
    loaded = mk.from_json(fit.model.to_json())
    assert loaded == fit.model == pickle.loads(pickle.dumps(fit)).model
    assert loaded.log_likelihood("cabxbac") == fit.model.log_likelihood("cabxbac")
    assert loaded.log_likelihood(text) == pytest.approx(fit.log_likelihood)
    rebuilt = mk.MarkovChain(loaded.transitions, loaded.symbols, contexts=loaded.contexts)
    assert mk.from_json(rebuilt.to_json()).transitions == pytest.approx(loaded.transitions)


@pytest.mark.parametrize("smoothing", ["none", "dirichlet", "kneser-ney"])
def test_samples_and_paths_follow_the_chain(smoothing):
    chain = mk.fit_chain("abaabcacbbabcca", 2, smoothing=smoothing).model
    draw = chain.sample(200_000, seed=1)
    assert list(draw.observations[:50]) == list(chain.sample(50, seed=1).observations)
    refitted = mk.fit_chain(draw.observations, 2).model
    lower, upper = refitted.interval(1 - 1e-6)
    truth = np.array([chain.predict(context) for context in refitted.contexts])
    assert ((lower <= truth) & (truth <= upper)).all()
    assert np.bincount(draw.states) / 200_000 == pytest.approx(chain.frequencies(), abs=0.005)
    ahead = chain.forecast(["a", "b", None], steps=2, paths=20_000, seed=1)
    assert np.mean(ahead.paths[:, 1] == "a") == pytest.approx(ahead.probabilities[1, 0], abs=0.015)


def test_a_sample_begins_at_the_start_or_after_the_history():
    cycle = mk.MarkovChain(np.roll(np.eye(3), 1, axis=1), "abc", start=[0, 1, 0])
    assert "".join(cycle.sample(4).observations) == "bcab"
    assert "".join(cycle.sample(4, after="bc").observations) == "abca"
    sentences = mk.fit_chain(mk.Sequences(["abc", "abc"]), boundaries=True).model
    assert "".join(sentences.sample(100).observations) == "abc"


def test_a_start_scores_the_first_symbol():
    days = ["wet", "dry"]
    assert WEATHER.log_likelihood(days) == pytest.approx(log(0.2))
    assert WEATHER.with_start("stationary").log_likelihood(days) == pytest.approx(log(0.2 / 3))
    started = WEATHER.with_start([0.25, 0.75])
    assert started.log_likelihood(days) == pytest.approx(log(0.75 * 0.2))
    assert started.log_likelihood([None, "dry"]) == pytest.approx(log(0.25 * 0.9 + 0.75 * 0.2))
    assert mk.from_json(started.to_json()).start.tolist() == [0.25, 0.75]


def test_a_long_gap_loses_nothing():
    fading = mk.MarkovChain([[0.5, 0.5], [0, 1]])
    assert fading.log_likelihood(np.r_[0, [np.nan] * 4999, 0]) == pytest.approx(5000 * log(0.5))
    assert fading.log_likelihood([1, np.nan, 0]) == -np.inf
    assert WEATHER.log_likelihood(["dry", *[None] * 10**5, "wet"]) == pytest.approx(log(1 / 3))


def test_a_far_prediction_is_stationary():
    assert WEATHER.predict("wet", 10**15) == pytest.approx([2 / 3, 1 / 3], rel=1e-12)


def test_gaps_are_filled_in_as_an_hmm():
    middle = WEATHER.as_hmm().smooth(["dry", None, "wet"])[1]
    assert middle == pytest.approx(np.array([0.9 * 0.1, 0.1 * 0.8]) / 0.17)
    chain = mk.fit_chain("abaabcacbbabcca", 2).model.with_start("stationary")
    x = ["a", None, None, "c", "a"]
    assert chain.as_hmm().log_likelihood(x) == pytest.approx(chain.log_likelihood(x))


def test_a_labelled_matrix_keeps_its_labels():
    frame = pd.DataFrame([[0.2, 0.8], [0.9, 0.1]], index=["wet", "dry"], columns=["dry", "wet"])
    assert mk.MarkovChain(frame) == WEATHER
    assert mk.MarkovChain(frame, ["wet", "dry"]).transitions[0].tolist() == [0.8, 0.2]
    with pytest.raises(mk.InputError, match="same labels"):
        mk.MarkovChain(frame.rename(index={"wet": "fog"}))


def test_a_long_sequence_scores_the_same_on_any_threads():
    rows = np.random.default_rng(0).dirichlet(np.ones(3), 9)
    chain = mk.MarkovChain(rows, order=2)
    x = chain.sample(400_000, seed=1).observations
    expected = np.log(rows[3 * x[:-2] + x[1:-1], x[2:]]).sum()
    assert chain.log_likelihood(x, threads=1) == chain.log_likelihood(x, threads=2)
    assert chain.log_likelihood(x) == pytest.approx(expected, rel=1e-13)
    assert chain.perplexity(x) == pytest.approx(np.exp(-expected / (len(x) - 2)))


def test_memory_follows_the_contexts_seen():
    x = np.random.default_rng(0).integers(0, 5000, 20_000)
    fit = mk.fit_chain(x, 12)
    assert len(fit.model.table()) == len(x) - 12
    assert fit.log_likelihood == 0
    assert list(fit.model.sample(5, after=x[:12]).observations) == list(x[12:17])


def test_intervals_are_wilsons():
    chain = mk.fit_chain("aaabaabbbaaaab").model
    lower, upper = chain.interval(0.9)
    for (i, j), count in np.ndenumerate(chain.counts):
        test = stats.binomtest(int(count), int(chain.counts[i].sum()))
        assert (lower[i, j], upper[i, j]) == pytest.approx(test.proportion_ci(0.9, "wilson"))


@pytest.mark.parametrize("order", [1, 2])
def test_bridging_gaps_maximises_the_likelihood(order):
    rng = np.random.default_rng(order)
    x = mk.MarkovChain(rng.dirichlet([3, 3], 2**order), order=order).sample(600, seed=1).states
    x = np.where(rng.random(600) < 0.3, np.nan, x)
    fit = mk.fit_chain(x, order, gaps="bridge")

    def loss(p):
        return -mk.MarkovChain(np.c_[p, 1 - p], order=order).log_likelihood(x)

    best = optimize.minimize(loss, np.full(2**order, 0.5), bounds=[(0.01, 0.99)] * 2**order)
    assert fit.converged
    assert fit.log_likelihood == pytest.approx(-best.fun, abs=1e-5)
    assert fit.log_likelihood == pytest.approx(fit.model.log_likelihood(x), abs=1e-9)
    assert fit.model.transitions[:, 0] == pytest.approx(best.x, abs=1e-3)
    with pytest.raises(mk.InputError, match="too narrow"):
        fit.model.interval()


def test_weights_repeat_sequences():
    weighted = mk.fit_chain(mk.Sequences(["abba", "baab", "aa"]), weights=[3, 1, 0])
    repeated = mk.fit_chain(mk.Sequences(["abba"] * 3 + ["baab"]))
    assert weighted.model == repeated.model
    assert weighted.bic == repeated.bic


def test_fitting_a_given_chain_keeps_its_zeros_and_unseen_rows():
    chain = mk.MarkovChain([[0.5, 0.5, 0], [0.2, 0.2, 0.6], [0.3, 0, 0.7]])
    with pytest.warns(mk.FitWarning, match='never move on from "2"'):
        fit = chain.fit([0, 0, 0, 1, 2])
    assert fit.model.transitions == pytest.approx(
        np.array([[2 / 3, 1 / 3, 0], [0, 0, 1], [0.3, 0, 0.7]])
    )
    with pytest.raises(mk.InputError, match="step 1: the chain does not allow"):
        chain.fit([0, 2])


def test_a_symbol_seen_only_at_the_end_gets_a_valid_row_and_a_warning():
    with pytest.warns(mk.FitWarning, match='never move on from "c"'):
        chain = mk.fit_chain("aabac").model
    assert chain.transitions.sum(axis=1) == pytest.approx(1)


def test_a_declared_symbol_that_never_occurs_stays_possible():
    plain, declared = (mk.fit_chain([0, 1, 0, 1, 3, 3, 0, 1], symbols=s) for s in (None, range(4)))
    assert plain.model.symbols == [0, 1, 3]
    assert np.isfinite(declared.model.log_likelihood([0, 2]))
    assert declared.log_likelihood == pytest.approx(plain.log_likelihood, abs=1e-4)


def test_frames_and_sparse_symbols_are_read():
    fit = mk.fit_chain(pd.Series([7, 100000, 7, pd.NA, 100000, 7], dtype="Int64", name="x"))
    assert fit.model.symbols == [7, 100000]
    assert fit.missing_values == 1
    assert fit.model.log_likelihood(pd.DataFrame({"other": [0, 0], "x": [7, 100000]})) == 0


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.int64, float])
@pytest.mark.parametrize("rare", [-1, 3, 254, 255, 256, 3000, 2**31 - 1])
def test_any_whole_number_is_a_symbol_however_late_it_comes(dtype, rare):
    x = np.array([0, 1, 2] * 1000 + [rare, 0]).astype(dtype)
    known = mk.fit_chain(x[:-2]).model
    if x[-2] > 2 or x[-2] < 0:
        with pytest.raises(mk.InputError, match=r"step 3000.*unknown symbol"):
            known.log_likelihood(x)
    chain = mk.fit_chain([x[:3], x[3:]]).model
    assert chain.symbols == sorted(set(x.tolist()))
    assert chain.counts[chain.symbols.index(x[-2]), chain.symbols.index(0)] >= 1
    assert chain.counts.sum() == len(x) - 2


@pytest.mark.parametrize("column", [1, 10])
def test_a_negative_entry_is_found_in_a_row_that_sums_to_one(column):
    matrix = np.eye(11)
    matrix[0, column] = -0.0
    assert len(mk.MarkovChain(matrix).classes()) == 11
    matrix[0, column] = -1e-30
    with pytest.raises(mk.InputError, match=rf"transitions\[0, {column}\] is -1e-30"):
        mk.MarkovChain(matrix)


def test_a_run_of_rare_moves_does_not_underflow():
    chain = mk.MarkovChain([[1, 1e-40], [1e-40, 1]])
    assert chain.log_likelihood([0, 1] * 50) == pytest.approx(99 * log(1e-40), rel=1e-14)


def test_a_move_that_training_took_to_zero_is_no_move_of_the_hidden_chain():
    hmm = mk.HMM([1, 0, 0], np.full((3, 3), 1 / 3), mk.Categorical(np.eye(3)))
    chain = hmm.maximize(hmm.expect([0, 0, 2, 1, 2, 2, 0])).hidden_chain()
    moves = [(move.context[0], move.symbol) for move in chain.table()]
    assert moves == [(0, 0), (0, 2), (1, 2), (2, 0), (2, 1), (2, 2)]
    assert chain.log_likelihood([0, 2, 1, 2]) == pytest.approx(log(1 / 2 / 3))


def test_a_backtest_scores_each_step_by_its_transition():
    days = list(WEATHER.sample(40, seed=3).observations)
    result = WEATHER.backtest(days, start=1)
    assert result.log_score == pytest.approx(WEATHER.log_likelihood(days) / 39)


def test_the_analysis_speaks_in_symbols():
    chain = mk.MarkovChain([[1, 0, 0], [0.25, 0.5, 0.25], [0, 0, 1]], ["lost", "playing", "won"])
    assert [(own.states, own.closed) for own in chain.classes()] == [
        (["lost"], True),
        (["playing"], False),
        (["won"], True),
    ]
    assert chain.stationary_distributions().tolist() == [[1, 0, 0], [0, 0, 1]]
    assert chain.absorption().classes == [["lost"], ["won"]]
    assert chain.mean_first_passage(["lost", "won"]).tolist() == [0, 2, 0]
    assert chain.mean_first_passage("won").tolist() == [np.inf, np.inf, 0]
    with pytest.raises(mk.InputError, match=r"several stationary .* \{lost\}, \{won\}"):
        chain.stationary()


def test_a_higher_order_is_analysed_on_its_contexts():
    rows = np.random.default_rng(0).dirichlet(np.ones(2), 4)
    chain = mk.MarkovChain(rows, "ab", order=2)
    lifted = np.zeros((4, 4))
    for context, symbol in product(range(4), range(2)):
        lifted[context, context % 2 * 2 + symbol] = rows[context, symbol]
    shares = np.linalg.matrix_power(lifted, 1000)[0]
    assert chain.states == list(product("ab", repeat=2))
    assert chain.stationary() == pytest.approx(shares)
    assert chain.entropy_rate() == pytest.approx(shares @ stats.entropy(rows, axis=1))
    assert chain.mean_first_passage(("b", "a")) == pytest.approx(chain.mean_first_passage()[:, 2])


@given(st.integers(0, 10**6), st.integers(2, 12))
def test_the_mixing_rate_is_the_second_eigenvalue(seed, size):
    rng = np.random.default_rng(seed)
    weights = rng.random((size, size)) * (rng.random((size, size)) < 0.3) + np.diag(
        rng.random(size)
    )
    matrix = weights / weights.sum(axis=1, keepdims=True)
    expected = np.sort(np.abs(np.linalg.eigvals(matrix)))[-2]
    assert mk.MarkovChain(matrix).mixing_rate() == pytest.approx(expected, abs=1e-7)


def test_a_chain_that_forgets_all_has_a_mixing_rate_of_zero():
    assert mk.MarkovChain([[0.3, 0.7]] * 64, order=6).mixing_rate() == 0


def test_two_chains_side_by_side_mix_as_the_slower_does():
    parts = np.random.default_rng(0).dirichlet(np.full(26, 0.2), (2, 26))
    expected = np.sort(np.abs(np.linalg.eigvals(parts)))[:, -2].max()
    assert mk.MarkovChain(np.kron(*parts)).mixing_rate() == pytest.approx(expected, abs=1e-9)


def test_a_hidden_chain_has_the_same_analysis():
    hmm = mk.HMM([1, 0], [[0.9, 0.1], [0.2, 0.8]], mk.Poisson([1, 5]))
    chain = hmm.hidden_chain()
    assert chain.stationary() == pytest.approx([2 / 3, 1 / 3])
    assert chain.mean_first_passage() == pytest.approx(np.array([[0, 10], [5, 0]]))
    assert chain.start.tolist() == [1, 0]


def test_independence_is_the_g_test_of_the_counts():
    x = np.random.default_rng(0).integers(0, 3, 300)
    counts = mk.fit_chain(x).model.counts
    expected = stats.chi2_contingency(counts, lambda_="log-likelihood")
    found = mk.test_independence(x)
    assert (found.statistic, found.p_value, found.degrees_of_freedom) == pytest.approx(expected[:3])
    assert found.pearson == pytest.approx(stats.chi2_contingency(counts).statistic)


def test_homogeneity_compares_the_fits_of_the_periods():
    other = mk.MarkovChain([[0.6, 0.4], [0.2, 0.8]], WEATHER.symbols)
    x = np.r_[WEATHER.sample(500, seed=1).observations, other.sample(501, seed=2).observations]
    parts = [x[:501], x[500:]]
    gain = sum(mk.fit_chain(p).log_likelihood for p in parts) - mk.fit_chain(x).log_likelihood
    for found in mk.test_homogeneity(x), mk.test_homogeneity(parts, between_sequences=True):
        assert (found.statistic, found.degrees_of_freedom) == pytest.approx((2 * gain, 2))
        assert found.p_value < 1e-6


def test_the_tests_hold_their_level():
    draws = [WEATHER.sample(2000, seed=seed).states for seed in range(300)]
    same = [mk.test_homogeneity(x, periods=3).p_value for x in draws]
    first_order = [mk.select_chain(x, [1, 2]).table.p_value[1] for x in draws]
    assert stats.kstest(same, "uniform").pvalue > 0.01
    assert stats.kstest(first_order, "uniform").pvalue > 0.01


@pytest.mark.parametrize("criterion", ["bic", "aic", "likelihood-ratio"])
def test_orders_are_compared_on_the_same_observations(criterion):
    # Each symbol is nearly the parity of the two before, which order 1 cannot see at all.
    parity = mk.MarkovChain([[0.9, 0.1], [0.1, 0.9], [0.1, 0.9], [0.9, 0.1]], order=2)
    x = parity.sample(3000, seed=1).states
    selection = mk.select_chain(x, range(5), criterion=criterion)
    assert selection.best.model.order == 2
    assert selection.moves == 2996
    for row in selection.table:
        fit = mk.fit_chain(x[4 - row.order :], row.order)
        assert (row.log_likelihood, row.aic, row.bic) == pytest.approx(
            (fit.log_likelihood, fit.aic, fit.bic)
        )


def edited(**members):
    return mk.from_json(json.dumps(json.loads(mk.fit_chain("abba").model.to_json()) | members))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mk.fit_chain(mk.Sequences(["ab", "abc"]), 3), "order 3 needs .* longest has 3"),
        (lambda: mk.fit_chain("abc", 10**12), "longest has 3"),
        (lambda: mk.fit_chain("ab" * 99, 65), "limit is 64"),
        (lambda: mk.fit_chain("abc", -1), "order"),
        (lambda: mk.fit_chain([0, None, 1, None, 0]), "no missing value"),
        (lambda: mk.fit_chain([np.nan, np.nan]), "missing"),
        (lambda: mk.fit_chain([0, 1.5]), "step 1: 1.5 is not a whole number"),
        (lambda: mk.fit_chain(np.zeros((5, 2))), "one column"),
        (lambda: mk.fit_chain("abc", symbols="ab"), 'step 2: unknown symbol "c"'),
        (lambda: mk.fit_chain("abc", smoothing="good-turing"), "choose one of none, dirichlet"),
        (lambda: mk.fit_chain("abc", smoothing="kneser-ney", pseudocount=1), "for dirichlet"),
        (lambda: mk.fit_chain("abc", discount=1.5), "at most 1"),
        (lambda: mk.fit_chain("abc", pseudocount=np.nan), "pseudocount is nan"),
        (lambda: mk.fit_chain(["a", "</s>"], boundaries=True), "adds itself"),
        (lambda: WEATHER.log_likelihood(["dry", "fog"]), 'step 1: unknown symbol "fog".*symbols='),
        (lambda: mk.MarkovChain(np.eye(2)).log_likelihood([0, -1]), 'unknown symbol "-1"'),
        (lambda: WEATHER.predict("fog"), 'unknown symbol "fog"'),
        (lambda: WEATHER.predict([]), "needs a history of 1"),
        (lambda: WEATHER.perplexity(["dry"]), "no symbol follows"),
        (lambda: WEATHER.counts, "no counts"),
        (lambda: WEATHER.with_start([1]), "1 probabilities for 2 symbols"),
        (lambda: mk.MarkovChain([[1.2, -0.2], [0, 1]]), r"transitions\[0, 1\] is -0.2"),
        (lambda: mk.MarkovChain(np.eye(2), "aa"), "listed twice"),
        (lambda: mk.MarkovChain(np.eye(2), order=2), "has 2 rows, but .* 4 contexts"),
        (lambda: mk.MarkovChain(np.eye(2)).sample(3), "with a start or a history"),
        (
            lambda: mk.fit_chain([None, "a"], boundaries=True, smoothing="none").model.sample(3),
            "nothing to draw",
        ),
        (lambda: mk.test_homogeneity("abab", periods=9), "2 to 3 periods"),
        (lambda: mk.select_chain("abab", []), "no orders"),
        (lambda: edited(transitions=[[1, 0], [0, 1]]), "does not follow from"),
        (lambda: edited(counts=[["a", {"z": 1}]]), '"z" is not among the symbols'),
        (lambda: edited(counts=[["a", {"a": -1}]]), "count of -1"),
        (lambda: edited(order=2), "but the order is 2"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises(mk.InputError, match=message):
        call()


@pytest.mark.parametrize("order", [0, 1, 3])
@pytest.mark.parametrize("boundaries", [False, True])
def test_long_sequences_count_and_score_as_short_ones_do(order, boundaries):
    rows = np.random.default_rng(order).integers(3, size=9000).astype(float)
    rows[[5, 2046, 2048, 4095, 6144, 6145]] = np.nan
    chain = mk.fit_chain(rows, order, boundaries=boundaries).model
    ends = ["</s>"] * boundaries
    padded = [*ends * order, *rows, *ends]
    moves = Counter(zip(*(padded[k:] for k in range(order + 1)), strict=False))
    for context, counts in zip(chain.contexts, chain.counts, strict=True):
        assert list(counts) == [moves[(*context, symbol)] for symbol in chain.symbols]
    together = chain.log_likelihood(rows, lengths=[12] * 750, per_sequence=True)
    assert list(together[::10]) == [chain.log_likelihood(own) for own in rows.reshape(-1, 12)[::10]]


@pytest.mark.parametrize("states", [37, 131])
def test_dense_chains_agree_with_linear_algebra(states):
    matrix = np.random.default_rng(states).dirichlet(np.ones(states), states)
    chain, leaving = mk.MarkovChain(matrix), np.eye(states) - matrix
    shares = np.linalg.solve(leaving.T + 1, np.ones(states))
    fundamental = np.linalg.inv(leaving + shares)
    passage = (np.diag(fundamental) - fundamental) / shares
    close = np.testing.assert_allclose
    close(chain.stationary(), shares, 1e-10)
    close(chain.mean_first_passage(), passage, 1e-9)
    close(chain.mean_first_passage([7]), passage[:, 7], 1e-9)
    close(chain.mixing_rate(), np.sort(abs(np.linalg.eigvals(matrix)))[-2], 1e-11)
    close(chain.predict([2], steps=3), (matrix[2] @ matrix) @ matrix, 1e-12)
    close(chain.forecast([2], steps=2).probabilities, [matrix[2], matrix[2] @ matrix], 1e-12)
    matrix[:5] = np.eye(5, states)
    trapped = mk.MarkovChain(matrix)
    totals = np.linalg.solve(leaving[5:, 5:], np.c_[np.ones(states - 5), matrix[5:, :5]])
    found = trapped.absorption()
    close(np.c_[found.times, found.probabilities][5:], totals, 1e-10)
    close(trapped.mean_first_passage(range(5))[5:], totals[:, 0], 1e-10)
    assert np.isinf(trapped.mean_first_passage([0])[1:]).all()
    assert np.isinf(trapped.mean_first_passage()[~np.eye(states, dtype=bool)]).all()
