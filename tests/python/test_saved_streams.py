"""Streams that a release saved go on from where they were. Their files are never changed."""

from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import markovkit as mk

SAVED = Path(__file__).parents[1] / "saved/1/streams"
BEFORE, AFTER = [0.1, 2.5, 3.2, 1.4, 1.5], [2.9, -0.3, 0.2] * 100


@pytest.mark.parametrize(
    ("kind", "options", "answer"),
    [
        (mk.Filter, [], lambda stream: stream.update(AFTER)),
        (mk.FixedLagSmoother, [2], lambda stream: stream.update(AFTER)),
        (mk.StreamingViterbi, [], lambda stream: stream.update(AFTER)),
        (mk.OnlineEM, [], lambda stream: (stream.update(AFTER * 9), stream.model.transitions)[1]),
        (mk.LDSFilter, [], lambda stream: stream.update(AFTER).means),
        (mk.SwitchingFilter, [], lambda stream: stream.update(AFTER)),
    ],
)
def test_a_saved_stream_goes_on_as_if_never_stopped(kind, options, answer):
    saved = kind.load(SAVED / f"{kind.__name__}.json")
    fresh = kind(saved.model, *options)
    fresh.update(BEFORE)
    assert_allclose(answer(saved), answer(fresh), rtol=1e-9, atol=1e-12)
