"""What each command reads and writes."""

import gzip
import json
import math
import statistics
from pathlib import Path

import pytest

LETTERS = {
    "family": "categorical",
    "symbols": list("ACGT"),
    "probabilities": [[0.5, 0, 0, 0.5], [0, 0.5, 0.5, 0]],
}


def test_a_missing_value_is_marginalised_however_the_data_arrive(program, model, put):
    text = "x\n0\nNA\n3\n"
    Path("d.csv.gz").write_bytes(gzip.compress(text.encode()))
    with Path("d.csv.gz").open() as packed:
        results = [
            program.run("score", model(), put("d.csv", text)),
            program.run("score", model(), "d.csv.gz"),
            program.run("score", model(), "-", input=text),
            program.run("score", model(), "-", stdin=packed),
            program.run("score", model(), put("s.csv", "x\n0\n-999\n3\n"), "--missing", -999),
            program.run("score", model(), put("b.csv", "x\n0\n\n3\n"), "--missing", ""),
        ]
    for result in results:
        assert float(result.stdout) == pytest.approx(-4.209842440698633, abs=1e-12)


def test_the_filter_does_not_look_ahead(program, model, put):
    rows = program.rows("decode", model(), put("d", "x\n0\n1.5\n3\n3\n"), "--method", "filter")
    assert float(rows[1]["p_1"]) == pytest.approx(0.107691, abs=1e-6)


def test_interleaved_rows_come_back_in_their_own_order(program, model, put):
    data = put("d.csv", "date,who,x\nd1,a,-1\nd1,b,5\nd2,a,-1\nd2,b,5\nd3,a,6\n")
    arguments = ("decode", model(), data, "--by", "who")
    assert program.run(*arguments).stdout == (
        "date,who,x,state\nd1,a,-1,0\nd1,b,5,1\nd2,a,-1,0\nd2,b,5,1\nd3,a,6,1\n"
    )
    assert program.json(*arguments)["states"] == [0, 1, 0, 1, 1]
    assert program.run(*arguments, "--format", "segments").stdout == (
        "who,start,end,length,state,first_date,last_date\n"
        "a,0,2,2,0,d1,d2\na,2,3,1,1,d3,d3\nb,0,2,2,1,d1,d2\n"
    )


def test_each_sequence_can_be_scored(program, model, put):
    arguments = ("score", model(), put("d", "id,x\na,0\nb,1.5\n"), "--by", "id", "--per-sequence")
    density = statistics.NormalDist().pdf
    expected = [math.log((density(0) + density(3)) / 2), math.log(density(1.5))]
    assert [float(r["log_likelihood"]) for r in program.rows(*arguments)] == pytest.approx(expected)
    assert program.json(*arguments)["log_likelihoods"] == pytest.approx(expected)


def test_the_model_remembers_its_columns(program, put):
    rows = [f"{i % 2},{i % 7},{(i // 20 % 2) * 10 + i % 3}\n" for i in range(80)]
    data = put("d.csv", "who,other,x\n" + "".join(rows))
    options = ("--columns", "x", "--by", "who", "--states", 2)
    fit = program.json("fit", "hmm", data, *options, "-o", "m.json")
    score = program.json("score", "m.json", data)
    assert score["sequences"] == 2
    assert score["log_likelihood"] == pytest.approx(fit["log_likelihood"], rel=1e-12)
    assert program.json("show", "m.json") == fit["model"] == json.loads(Path("m.json").read_text())


def test_fasta_is_decoded_in_each_format(program, model, put):
    both = (model(emission=LETTERS), put("d.fa", ">one x\naTgN\n>two\nC\n"))
    assert program.run("decode", *both, "--format", "bed").stdout == (
        "one\t0\t2\t0\none\t2\t4\t1\ntwo\t0\t1\t1\n"
    )
    assert program.run("decode", *both).stdout == (
        "sequence,position,symbol,state\none,0,A,0\none,1,T,0\none,2,G,1\none,3,,1\ntwo,0,C,1\n"
    )


@pytest.mark.parametrize("output", [[], ["--format", "bed"], ["--json"]])
def test_best_steps_that_are_no_path_are_pointed_out(program, model, put, output):
    fork = model(
        start=[0.4, 0.3, 0.3],
        transitions=[[1, 0, 0], [0, 0, 1], [0, 0, 1]],
        emission={"family": "categorical", "symbols": ["a"], "probabilities": [[1], [1], [1]]},
    )
    arguments = ("decode", fork, put("d.csv", "s\na\na\n"), *output)
    warning = program.run(*arguments, "--method", "smooth").stderr
    assert "not a possible path" in warning
    assert "d.csv:3: state 2 cannot follow state 0" in warning
    assert program.run(*arguments).stderr == ""


def test_an_impossible_sequence_scores_minus_infinity_and_has_no_path(program, model, put):
    both = (model(transitions=[[0.9, 0.1], [0, 1]], emission=LETTERS), put("d.csv", "s\nA\nC\nA\n"))
    assert program.json("score", *both)["log_likelihood"] == -math.inf
    assert program.run("score", *both).stdout == "-inf\n"
    assert "d.csv:4" in program.error("decode", *both)


def test_text_cannot_become_a_formula(program, model, put):
    cells = ["=1+1", "@SUM(A1)", "+cmd", "-2+3", "-", "+", "-1.5e3", "+7"]
    data = put("d.csv", "=note,x\n" + "".join(f"{cell},0\n" for cell in cells))
    named = model(state_names=["=low", "high"], columns=["x"])
    rows = program.rows("decode", named, data)
    assert [row["'=note"] for row in rows] == ["'" + cell for cell in cells[:4]] + cells[4:]
    assert {row["state"] for row in rows} == {"'=low"}


def test_a_sample_is_fitted_back_to_its_model(program, model):
    program.run("sample", model(), "--length", 20_000, "--seed", 1, "-o", "draw.csv.gz")
    assert gzip.decompress(Path("draw.csv.gz").read_bytes()).startswith(b"observation,state\n")
    fit = program.json("fit", "hmm", "draw.csv.gz", "--columns", "observation", "--states", 2)
    assert sorted(fit["model"]["emission"]["means"]) == pytest.approx([0, 3], abs=0.06)
    rows = program.rows("decode", model(), "draw.csv.gz")
    assert statistics.fmean(row["state"] == row["decoded_state"] for row in rows) > 0.95


def test_only_a_seed_makes_a_sample_repeat(program, model):
    def draw(*options):
        return program.run("sample", model(), "--length", 5, *options).stdout

    assert draw("--seed", 3) == draw("--seed", 3)
    assert draw() != draw()


def test_threads_do_not_change_a_bit(program, model):
    program.run("sample", model(columns=["x"]), "--length", 200_000, "--seed", 2, "-o", "d.csv")
    one, two = (
        program.run("fit", "hmm", "d.csv", "--init", "model.json", "--json", "--threads", n).stdout
        for n in (1, 2)
    )
    assert one == two


def test_the_model_can_go_to_standard_output(program):
    data = program.root / "examples/us_gdp.csv"
    result = program.run("fit", "hmm", data, "--states", 2, "--start", "1,0", "-o", "-")
    assert json.loads(result.stdout)["start_rule"] == "fixed"
    assert "202 rows in 1 sequence" in result.stderr
    assert "2 states, gaussian" in program.run("show", "-", input=result.stdout).stdout


def test_a_declared_alphabet_may_go_beyond_the_data(program, put):
    options = ("--states", 1, "--symbols", "1,2,3", "-o", "m.json")
    fit = program.json("fit", "hmm", put("d.csv", "s\n1\n2\n1\n"), *options)
    assert list(map(str, fit["model"]["emission"]["symbols"])) == ["1", "2", "3"]
    assert math.isfinite(float(program.run("score", "m.json", put("e.csv", "s\n3\n")).stdout))
