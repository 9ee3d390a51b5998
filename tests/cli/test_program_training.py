"""The options of `fit hmm` that steer training."""

import pytest

TABLE = """id,x,kind,w
a,1,low,2
a,3,low,2
a,10,high,2
a,12,,2
b,5,low,1
b,14,high,1
b,13,high,1
"""


def test_labels_and_weights_come_from_columns(program, put):
    put("d.csv", TABLE.replace("12,,", "12,high,"))
    fit = program.json("fit", "hmm", "d.csv", "--by", "id", "--labels", "kind", "--weights", "w")
    means = [(2 * 22 + 27) / 6, (2 * 4 + 5) / 5]
    assert fit["model"]["emission"]["means"] == pytest.approx(means)


def test_an_empty_label_is_unknown_and_names_set_the_order(program, put):
    put("d.csv", TABLE)
    arguments = "fit", "hmm", "d.csv", "--columns", "x", "--by", "id", "--labels", "kind"
    fit = program.json(*arguments, "--state-names", "low,high")
    assert fit["model"]["emission"]["means"] == pytest.approx([3, 12.25], abs=1e-3)
    assert 'd.csv:4: the label "high"' in program.error(*arguments, "--state-names", "low,top")


def test_a_weight_that_changes_within_a_sequence_is_refused(program, put):
    put("d.csv", TABLE)
    arguments = "fit", "hmm", "d.csv", "--columns", "x", "--states", 1, "--weights", "w"
    assert 'd.csv:6: column "w"' in program.error(*arguments)


@pytest.mark.parametrize("topology", [("left-to-right", "--states", 2), ("11/01",)])
@pytest.mark.parametrize("method", ["auto", "viterbi"])
def test_a_topology_and_end_probabilities(program, put, topology, method):
    put("d.csv", TABLE + "c,2,,1\nc,4,,1\nc,11,,1\n")
    arguments = "fit", "hmm", "d.csv", "--columns", "x", "--by", "id", "--method", method
    fit = program.json(*arguments, "--end", "--topology", *topology)
    assert fit["model"]["transitions"] == [pytest.approx([0.4, 0.6], abs=1e-3), [0, 1]]
    assert fit["model"]["end"] == pytest.approx([0, 0.6], abs=1e-3)
    assert 1 <= fit["starts_at_best"] <= fit["starts"]


def test_a_ragged_mask_is_bad_usage(program, put):
    put("d.csv", TABLE)
    assert "2 entries" in program.error("fit", "hmm", "d.csv", "--topology", "11/1", status=2)
