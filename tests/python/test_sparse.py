"""Transitions given as edges or as a SciPy sparse matrix."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import markovkit as mk

MATRIX = np.array([[0.9, 0.1, 0], [0, 0.5, 0.5], [0.25, 0, 0.75]])
TRIPLES = [(0, 0, 0.9), (0, 1, 0.1), (1, 1, 0.5), (1, 2, 0.5), (2, 0, 0.25), (2, 2, 0.75)]
COUNTS = [1, 0, 4, 6, 11, 2]


def build(transitions):
    return mk.HMM([1, 0, 0], transitions, mk.Poisson([1, 5, 9]))


@pytest.mark.parametrize(
    "transitions",
    [
        mk.Edges(TRIPLES[::-1]),
        mk.Edges(iter(TRIPLES), states=3),
        sparse.csr_array(MATRIX),
        sparse.csc_matrix(MATRIX),
        sparse.dok_array(MATRIX),
        sparse.dia_array(MATRIX),
    ],
    ids=lambda value: type(value).__name__,
)
def test_sparse_forms_equal_the_matrix(transitions):
    model, dense = build(transitions), build(MATRIX)
    assert list(model.transitions) == TRIPLES
    assert_array_equal(model.transitions, MATRIX)
    assert_array_equal(model.transitions.to_scipy().toarray(), MATRIX)
    assert build(pickle.loads(pickle.dumps(model.transitions))) == model
    assert_allclose(model.smooth(COUNTS), dense.smooth(COUNTS))
    counts = pickle.loads(pickle.dumps(model.expect(COUNTS))).transitions
    assert isinstance(counts, mk.Edges)
    assert_allclose(counts, dense.expect(COUNTS).transitions)


def test_repeated_entries_of_a_coo_matrix_add_as_in_scipy():
    matrix = sparse.coo_array(([0.5, 0.5, 1, 1], ([0, 0, 1, 2], [1, 1, 2, 0])))
    assert list(build(matrix).transitions) == [(0, 1, 1), (1, 2, 1), (2, 0, 1)]
    assert matrix.nnz == 4


@pytest.mark.parametrize(
    ("transitions", "message"),
    [
        (lambda: mk.Edges([(0, 1)]), "from, to, probability"),
        (lambda: mk.Edges([(0, 0, 1), (1, -1, 1)]), "edge 1: -1"),
        (lambda: mk.Edges([(0.5, 0, 1)]), r"edge 0: 0\.5"),
        (lambda: mk.Edges([*TRIPLES, (0, 7, 0.1)], states=3), "7"),
        (lambda: mk.Edges([*TRIPLES, TRIPLES[0]]), "twice|more than once"),
        (lambda: mk.Edges(TRIPLES[:4]), "2"),
        (lambda: sparse.eye_array(3, 4), "square"),
    ],
)
def test_bad_edges_are_refused(transitions, message):
    with pytest.raises(mk.InputError, match=message):
        build(transitions())


LARGE = """
import pathlib, sys, warnings
import numpy as np
from scipy import sparse
import markovkit as mk

warnings.simplefilter("ignore", mk.FitWarning)
states = 10_000
sources = np.repeat(np.arange(states), 3)
targets = (sources + np.tile([0, 1, 17], states)) % states
matrix = sparse.coo_array((np.tile([0.6, 0.3, 0.1], states), (sources, targets)))
model = mk.HMM(np.full(states, 1 / states), matrix, mk.Poisson(1 + np.arange(states) % 20))
counts = model.sample(200, seed=0).observations
fit = model.fit(counts, max_iterations=3)
assert fit.log_likelihood > fit.history[0] + 1
fit.model.save(sys.argv[1])
loaded = mk.load(sys.argv[1])
assert len(loaded.transitions) == 3 * states
assert loaded.log_likelihood(counts) == fit.model.log_likelihood(counts)
assert loaded.viterbi(counts).possible
assert len(fit.summary()) + len(repr(fit)) < 20_000
# getrusage would count the parent's peak too.
print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_ten_thousand_states_never_become_a_matrix(tmp_path):
    path = tmp_path / "large.json"
    kibibytes = subprocess.check_output([sys.executable, "-c", LARGE, path])
    assert int(kibibytes) * 1024 < 10_000**2 * 8 / 2
    assert path.stat().st_size < 3_000_000
