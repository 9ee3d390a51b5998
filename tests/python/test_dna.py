"""The DNA model against enumeration, and against the plain HMM of every state and context."""

import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import markovkit as mk

SETS = {"A": "A", "C": "C", "G": "G", "T": "T", "R": "AG", "Y": "CT", "S": "CG", "W": "AT"}
SETS |= {"K": "GT", "M": "AC", "B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG", "N": "ACGT"}


def random_model(seed, states, order, stay=0.0, zeros=False):
    random = np.random.default_rng(seed)
    moves = random.dirichlet(np.ones(states), states)
    moves = np.triu(moves) if zeros else moves
    moves = stay * np.eye(states) + (1 - stay) * moves / moves.sum(1, keepdims=True)
    bases = random.dirichlet(np.ones(4), (states, (4 ** (order + 1) - 1) // 3))
    return mk.DNAModel(random.dirichlet(np.ones(states)), moves, bases)


def enumerate_paths(model, letters):
    """Every path, and its probability together with the letters."""
    paths = np.array(list(itertools.product(range(model.states), repeat=len(letters))))
    index = {context: k for k, context in enumerate(model.contexts)}
    total = np.zeros(len(paths))
    for bases in map("".join, itertools.product(*(SETS[letter] for letter in letters))):
        contexts = [index[bases[max(t - model.order, 0) : t]] for t in range(len(bases))]
        total += model.probabilities[paths, contexts, ["ACGT".index(b) for b in bases]].prod(1)
    moves = model.transitions[paths[:, :-1], paths[:, 1:]].prod(1)
    return paths, model.start[paths[:, 0]] * moves * total


def marginals(model, paths, joint):
    return np.stack([joint @ (paths == s) for s in range(model.states)], 1) / joint.sum()


@given(
    letters=st.text("ACGTACGTNNRYSWKMBDHV", min_size=1, max_size=6),
    seed=st.integers(0, 1000),
    states=st.integers(1, 3),
    order=st.integers(0, 3),
    zeros=st.booleans(),
)
def test_every_verb_agrees_with_enumeration(letters, seed, states, order, zeros):
    model = random_model(seed, states, order, zeros=zeros)
    paths, joint = enumerate_paths(model, letters)
    assert model.log_likelihood(letters) == pytest.approx(np.log(joint.sum()), abs=1e-11)
    smoothed = marginals(model, paths, joint)
    np.testing.assert_allclose(model.smooth(letters), smoothed, atol=1e-11)
    assert list(model.most_likely_states(letters).states) == list(smoothed.argmax(1))
    for t, row in enumerate(model.filter(letters)):
        so_far = marginals(model, *enumerate_paths(model, letters[: t + 1]))
        np.testing.assert_allclose(row, so_far[-1], atol=1e-11)
    best = model.viterbi(letters)
    assert best.log_probability == pytest.approx(np.log(joint.max()), abs=1e-11)
    assert joint[(paths == best.states).all(1)] == pytest.approx(joint.max(), rel=1e-10)
    some = np.flatnonzero(joint)[seed % np.count_nonzero(joint)]
    assert model.log_probability(letters, paths[some]) == pytest.approx(np.log(joint[some]))


def expanded(model):
    """The plain HMM whose state is the model's with the last k + 1 bases, and its emission."""
    words = [context + base for context in model.contexts for base in "ACGT"]
    bases = model.probabilities.reshape(model.states, -1)
    context = [word[max(len(word) - model.order, 0) :] if model.order else "" for word in words]
    follows = np.array([[after[:-1] == before for after in words] for before in context])
    moves = np.einsum("ij,uv,jv->iujv", model.transitions, follows, bases)
    start = model.start[:, None] * bases * [len(word) == 1 for word in words]
    emits = {letter: [word[-1] in own for word in words] for letter, own in SETS.items()}
    hmm = mk.HMM(start.ravel(), moves.reshape(start.size, -1), mk.LogDensities(start.size))
    rows = {
        letter: np.where(np.tile(own, model.states), 0, -np.inf) for letter, own in emits.items()
    }
    return hmm, rows


def blurred(model, length, seed, rate):
    """A sample with scattered ambiguity codes and runs of N, at both ends too."""
    random = np.random.default_rng(seed)
    letters = np.array(list(model.sample(length, seed).observations))
    hidden = random.random(length) < rate
    letters[hidden] = random.choice(list(SETS), hidden.sum())
    for start, size in [(0, 3), (length // 4, 700), (length // 2, 20), (length - 5, 5)]:
        letters[start : start + size] = "N"
    return "".join(letters)


@pytest.mark.parametrize(
    ("states", "order", "rate", "zeros"),
    [
        (2, 2, 0.01, False),
        (3, 1, 0.9, False),
        (2, 0, 0.1, False),
        (3, 2, 0.05, True),
        (5, 1, 0.02, False),
        (7, 1, 0.02, False),
        (9, 1, 0.01, False),
    ],
)
def test_long_records_agree_with_the_hmm_of_all_contexts(states, order, rate, zeros):
    model = random_model(order, states, order, stay=0.99, zeros=zeros)
    # In the longer, a gap lies across the first checkpoint of the widest rows.
    letters = blurred(model, 32_760 if states > 8 else 6000, 1, rate)
    hmm, rows = expanded(model)
    data = np.array([rows[letter] for letter in letters])
    assert model.log_likelihood(letters) == pytest.approx(hmm.log_likelihood(data), rel=1e-12)
    for verb in ("filter", "smooth"):
        due = getattr(hmm, verb)(data).reshape(len(letters), states, -1).sum(2)
        np.testing.assert_allclose(getattr(model, verb)(letters), due, atol=1e-9)
    best = model.viterbi(letters)
    assert model.log_probability(letters, best.states) == pytest.approx(best.log_probability)
    rival = hmm.viterbi(data).states // (hmm.states // states)
    assert best.log_probability >= model.log_probability(letters, rival) - 1e-8


@pytest.mark.parametrize(("states", "stay"), [(2, 0.9999), (5, 0.99), (3, 1)])
def test_a_long_path_is_the_best_even_where_a_guess_lasts(states, stay):
    """In order 0 the letters are independent given the states, so a plain HMM has the same path."""
    random = np.random.default_rng(states)
    moves = stay * np.eye(states) + (1 - stay) * random.dirichlet(np.ones(states), states)
    bases = random.dirichlet(np.full(4, 500), (states, 1))
    model = mk.DNAModel(np.full(states, 1 / states), moves, bases)
    letters = blurred(model, 40_000, 1, 0.05)
    rows = {c: np.log(bases[:, 0] @ [b in own for b in "ACGT"]) for c, own in SETS.items()}
    plain = mk.HMM(model.start, moves, mk.LogDensities(states))
    due = plain.viterbi(np.array([rows[letter] for letter in letters])).log_probability
    found = model.log_probability(letters, model.viterbi(letters).states)
    assert found == pytest.approx(due, rel=1e-12)


def restless_case(seed, states, order, length):
    """Any move is about as likely as any other, so that many paths are close."""
    random = np.random.default_rng(seed)
    moves = random.dirichlet(np.full(states, 300), states)
    bases = random.dirichlet(np.ones(4), (states, 4**order))
    middle = "".join(random.choice(list("NNNBDHV"), length - 4))
    return mk.DNAModel(moves[0], moves, bases), "AC" + middle + "GT"


def best_of_all_paths(model, letters):
    """The greatest product of any first half of a path with any second half."""
    hmm, rows = expanded(model)
    size = hmm.states // model.states
    moves = np.asarray(hmm.transitions).reshape(model.states, size, model.states, size)
    allowed = [np.exp(rows[letter][:size]) for letter in letters]
    half = len(letters) // 2
    ahead = np.reshape(hmm.start, (model.states, 1, size)) * allowed[0]
    for mask in allowed[1:half]:
        ahead = np.einsum("ipu,iujv->jipv", ahead, moves * mask, optimize=True)
        ahead = ahead.reshape(model.states, -1, size)
    behind = np.ones((model.states, 1, size))
    for mask in allowed[: half - 1 : -1]:
        behind = np.einsum("iujv,jpv->ijpu", moves * mask, behind, optimize=True)
        behind = behind.reshape(model.states, -1, size)
    return np.log(max((a @ b.T).max() for a, b in zip(ahead, behind, strict=True)))


@pytest.mark.parametrize("seed", [6, 8])
def test_viterbi_finds_the_best_of_millions_of_close_paths(seed):
    model, letters = restless_case(seed, 4, 3, 11)
    best = model.viterbi(letters)
    assert best.log_probability == pytest.approx(best_of_all_paths(model, letters), abs=1e-11)
    assert model.log_probability(letters, best.states) == pytest.approx(best.log_probability)


def test_the_path_through_a_very_long_bridge_has_its_probability():
    model, letters = restless_case(0, 2, 1, 300_000)
    best = model.viterbi(letters)
    assert model.log_probability(letters, best.states) == pytest.approx(
        best.log_probability, rel=1e-12
    )


def test_viterbi_refuses_where_it_cannot_be_sure():
    model, letters = restless_case(0, 3, 5, 60)
    with pytest.raises(mk.InputError, match=r'step \d+: .*too many paths.*"smooth"'):
        model.viterbi(letters)
    assert len(model.most_likely_states(letters).states) == 60


def test_a_state_that_underflows_is_revived_across_ambiguous_letters():
    bases = np.array([[[1 - 3e-9, 1e-9, 1e-9, 1e-9]] * 4, [[1e-9, 1 - 3e-9, 1e-9, 1e-9]] * 4])
    model = mk.DNAModel([0.5, 0.5], np.eye(2), bases)
    letters = "A" * 100 + "RAR" * 30 + "SCS" * 100
    due = np.log(0.5) + 130 * np.log(1e-9) + 60 * np.log(2e-9) + 100 * np.log1p(-3e-9)
    assert model.log_likelihood(letters) == pytest.approx(due + 200 * np.log1p(-2e-9), rel=1e-12)
    assert model.filter(letters)[-1, 1] == pytest.approx(1)
    assert model.smooth(letters)[:, 1] == pytest.approx(1)
    assert set(model.viterbi(letters).states) == {1}


def test_a_gap_is_not_taken_for_the_state_with_the_most_predictable_bases():
    bases = [[[0.25] * 4] * 4, [[0.97, 0.01, 0.01, 0.01]] * 4]
    model = mk.DNAModel([1, 0], [[0.999, 0.001], [0.01, 0.99]], bases)
    assert not model.viterbi("CGTC" * 10 + "N" * 200_000 + "GCTG" * 10).states.any()


def test_results_are_the_same_at_any_thread_count_and_in_any_company():
    model = random_model(3, 2, 2, stay=0.99)
    records = [blurred(model, 60_000, seed, 0.002) for seed in range(3)]
    for verb in (model.smooth, lambda data, **more: model.viterbi(data, **more).states):
        one, two = verb(records, threads=1), verb(records, threads=2)
        assert all(np.array_equal(a, b) for a, b in zip(one, two, strict=True))
        np.testing.assert_allclose(one[2], verb(records[2]), atol=1e-10)


def test_letter_case_rna_masks_and_gaps_read_as_their_plain_forms(tmp_path):
    model = random_model(0, 2, 2)
    due = model.log_likelihood("ACGTTRNNNA")
    assert model.log_likelihood("acgUurx-.A") == due
    (tmp_path / "a.fa").write_bytes(b"\xef\xbb\xbf>one x\r\nacgUur\r\nx-.A \r\n>two\r\nC")
    assert model.log_likelihood(tmp_path / "a.fa", per_sequence=True)[0] == pytest.approx(due)
    assert model.log_likelihood([b"ACGTTRNNNA"]) == due
    assert list(model.smooth(str(tmp_path / "a.fa"))) == ["one", "two"]
    assert mk.read_fasta(tmp_path / "a.fa") == {"one": "acgUurx-.A", "two": "C"}
    with pytest.raises(mk.InputError, match='step 2: "E" is not a base'):
        model.log_likelihood("ACEG")


def test_training_smooths_the_counts_as_documented():
    fit = mk.fit_dna({"r": "AACGCGNTT"}, [("r", 2, 6, "island")], order=1)
    model = fit.model
    assert model.state_names == ["background", "island"]
    # The island has the words AC, CG, GC and CG. The background has A, AA and TT.
    alone = (np.array([0, 2, 2, 0]) + 4) / 20
    assert model.probabilities[1, 0] == pytest.approx(alone)
    assert model.probabilities[1, 2] == pytest.approx((16 * alone + [0, 0, 2, 0]) / 18)
    assert model.probabilities[0, 0] == pytest.approx((np.array([2, 0, 0, 1]) + 4) / 19)
    assert model.transitions == pytest.approx(np.array([[2.1, 1.1], [0.1, 3.1]]) / 3.2)
    states = [0, 0, 1, 1, 1, 1, 0, 0, 0]
    assert fit.log_likelihood == pytest.approx(model.log_probability("AACGCGNTT", states))
    assert (fit.rows, fit.missing_values, fit.parameter_count) == (9, 1, 27)


def test_training_recovers_a_model_and_its_segments(tmp_path):
    plain = random_model(5, 3, 2, stay=0.995)
    truth = mk.DNAModel(
        plain.start, plain.transitions, plain.probabilities, state_names=["background", "a", "b"]
    )
    draw = truth.sample(400_000, seed=1)
    runs = [run for run in mk.segments(draw.states) if run.state > 0]
    mk.write_bed([("c", r.start, r.end, "_ab"[r.state]) for r in runs], tmp_path / "known.bed")
    model = mk.fit_dna({"c": draw.observations}, tmp_path / "known.bed").model
    assert np.abs(model.probabilities - truth.probabilities)[:, 5:].mean() < 0.01
    assert model.transitions == pytest.approx(truth.transitions, abs=1e-3)
    fresh = truth.sample(20_000, seed=2)
    found = np.zeros(20_000)
    for interval in model.annotate(fresh.observations):
        found[interval.start : interval.end] = model.state_names.index(interval.name)
    assert np.array_equal(found, model.viterbi(fresh.observations).states)
    assert (found == fresh.states).mean() > 0.97


def test_a_record_after_a_very_long_one_keeps_its_place():
    rich = "GCGGCCGSNNCGCCGCGCGG" * 5
    genome = {"long": "ATTATAAT" * 1_100_000, "short": "ATTATAAT" * 5 + rich + "ATTATAAT" * 5}
    known = [("short", 40, 140, "island")]
    model = mk.fit_dna(genome, known).model
    assert model.annotate(genome) == known
    assert list(model.viterbi(genome).states["short"]) == [0] * 40 + [1] * 100 + [0] * 40


def test_intervals_of_one_name_merge_and_names_of_their_own_are_one_state():
    letters = "ACGTTGCA" * 10
    due = mk.fit_dna(letters, [(5, 30)]).model
    assert mk.fit_dna(letters, [(20, 30), (5, 25), (6, 7), (50, 50)]).model == due
    assert mk.fit_dna(letters, [(5, 20, "a"), (20, 30, "b")], name="feature").model == due
    peaks = [(start, start + 5, f"peak_{start}") for start in range(5, 30, 5)]
    with pytest.warns(mk.FitWarning, match="names of their own"):
        assert mk.fit_dna(letters, peaks).model == due
    assert mk.fit_dna(letters, [(0, 9, "E1"), (9, 20, "E2"), (20, 80, "E1")]).model.states == 2
    assert mk.fit_dna(letters, [(0, 40, "b"), (40, 80, "a")]).model.state_names == ["a", "b"]


def test_a_model_is_a_value_and_derives_its_shorter_contexts(tmp_path):
    longest = np.random.default_rng(0).dirichlet(np.ones(4), (1, 16))
    model = mk.DNAModel([1], [[1]], longest)
    assert model.probabilities[0, model.contexts.index("C")] == pytest.approx(
        longest[0, 1::4].mean(0)
    )
    model.save(tmp_path / "m.json")
    assert np.array_equal(mk.load(tmp_path / "m.json").probabilities, model.probabilities)
    assert pickle.loads(pickle.dumps(model)) == model


@pytest.mark.parametrize(
    ("probabilities", "message"),
    [
        (np.full((1, 3, 4), 0.25), "1 x 3 x 4"),
        (np.full((2, 4, 4), 0.25), "has 2 states"),
        ([[[0.5, 0.5, 0, 0]]], r"probabilities\[0, 0, 2\]"),
        ([[[0.5] * 4]], "sum to one"),
    ],
)
def test_bad_probabilities_are_refused(probabilities, message):
    with pytest.raises(mk.InputError, match=message):
        mk.DNAModel([1], [[1]], probabilities)
