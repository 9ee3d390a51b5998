"""Markov chains from the program."""

import json
from collections import Counter
from math import log
from pathlib import Path

import pytest


@pytest.fixture
def chain(put):
    def write(**members):
        heading = {"format": "markovkit", "version": 1, "model": "chain"}
        return put("chain.json", json.dumps(heading | members))

    return write


def test_snoqualmie_is_split_by_year(program, public_data):
    data = public_data / "rainfall/snoqualmie_january.csv"
    fit = program.json("fit", "chain", data, "--columns", "wet", "--by", "year", "-o", "m.json")
    assert fit["counts"] == [[186, 123], [128, 643]]
    assert program.json("score", "m.json", data)["log_likelihood"] == pytest.approx(
        fit["log_likelihood"]
    )
    test = program.json(
        "test", "homogeneity", data, "--columns", "wet", "--by", "year", "--between-sequences"
    )
    assert test["hypothesis"].endswith("36 periods of the sequences")


def test_alofi_has_its_published_stationary_distribution(program, public_data):
    program.run("fit", "chain", public_data / "rainfall/alofi.csv", "-o", "m.json")
    found = program.json("analyze", "m.json")
    assert found["states"] == ["0", "1-5", "6+"]
    assert found["stationary"] == pytest.approx([0.5008871, 0.2693656, 0.2297473], abs=5e-8)


def test_fasta_counts_nothing_across_records_or_gaps(program, put):
    data = put("x.fa", ">one\nACGTNNac\ngt\n>two\nTACG\n")
    program.run("fit", "chain", data, "--order", 2, "-o", "m.json")
    rows = program.rows("analyze", "m.json", "--moves")
    counts = {row["before_2"] + row["before_1"] + row["symbol"]: row["count"] for row in rows}
    assert counts == {"ACG": "3", "CGT": "2", "TAC": "1"}


@pytest.mark.parametrize("unit", ["characters", "words"])
def test_text_reads_the_same_however_it_was_saved(program, unit):
    text = '> the café, NA\nthe "café"\tthe end\n'
    Path("plain.txt").write_bytes(text.encode())
    Path("windows.txt").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    fit = program.json("fit", "chain", "plain.txt", "--text", unit, "--order", 0, "-o", "m.json")
    expected = Counter(text if unit == "characters" else text.split())
    assert dict(zip(fit["symbols"], fit["counts"][0], strict=True)) == expected
    score = program.json("score", "m.json", "windows.txt")
    assert score["log_likelihood"] == pytest.approx(fit["log_likelihood"])
    assert log(score["perplexity"]) == pytest.approx(-fit["log_likelihood"] / expected.total())


def test_a_chain_of_sentences_writes_sentences(program, put):
    data = put("x.txt", "the cat sat\n\nthe dog sat\n")
    program.run("fit", "chain", data, "--text", "words", "--lines", "--boundaries", "-o", "m.json")
    lines = program.run("sample", "m.json", "--length", 60, "--seed", 1).stdout.splitlines()
    assert (len(lines), set(lines)) == (20, {"the cat sat", "the dog sat"})
    message = program.error("score", "m.json", put("y.txt", "the cat\n\nthe cow\n"))
    assert 'y.txt:3: unknown symbol "cow"' in message


def test_the_order_of_a_sample_is_found(program, chain):
    model = chain(order=2, transitions=[[0.9, 0.1], [0.1, 0.9], [0.1, 0.9], [0.9, 0.1]])
    program.run("sample", model, "--length", 2000, "--seed", 1, "-o", "x.csv")
    found = program.json("fit", "chain", "x.csv", "--order", "0-4", "-o", "m.json")
    assert [row["order"] for row in found["table"]] == [0, 1, 2, 3, 4]
    assert found["order"] == json.loads(Path("m.json").read_text())["order"] == 2
    assert program.json("test", "independence", "x.csv", "--order", 2)["p_value"] < 1e-100


def test_a_forecast_is_a_power_of_the_matrix(program, chain, put):
    model = chain(symbols=["dry", "wet"], transitions=[[0.9, 0.1], [0.2, 0.8]])
    ahead = program.json("forecast", model, put("x.csv", "sky\nwet\ndry\n"), "--steps", 2)
    assert ahead["probabilities"][1] == pytest.approx([0.83, 0.17])


def test_gamblers_ruin_and_a_hidden_chain_are_analysed(program, chain, model):
    matrix = [[1, 0, 0, 0], [0.5, 0, 0.5, 0], [0, 0.5, 0, 0.5], [0, 0, 0, 1]]
    found = program.json("analyze", chain(transitions=matrix), "--target", 0, "--target", 3)
    assert found["absorption_probabilities"][1] == pytest.approx([2 / 3, 1 / 3])
    assert found["absorption_times"] == found["mean_first_passage"] == pytest.approx([0, 2, 2, 0])
    assert program.json("analyze", model())["stationary"] == pytest.approx([2 / 3, 1 / 3])


def test_a_symbol_stays_text_in_a_spreadsheet(program, chain):
    model = chain(symbols=["=1+1", "b"], transitions=[[0, 1], [1, 0]])
    moves = program.run("analyze", model, "--moves").stdout.split()
    assert moves[1:] == ["'=1+1,b,1", "b,'=1+1,1"]


def test_bad_input_names_its_cause(program, put, chain):
    data = put("x.csv", "sky\ndry\nwet\n")
    assert "the longest has 2" in program.error("fit", "chain", data, "--order", 2)
    assert "--smoothing" in program.error("fit", "chain", data, "--smoothing", "x", status=2)
    assert "--text" in program.error("fit", "chain", put("book.txt", "It is, he said\nso.\n"))
    Path("latin.txt").write_bytes("one\ncafé\n".encode("latin-1"))
    assert "latin.txt:2: the text is not UTF-8" in program.error(
        "fit", "chain", "latin.txt", "--text", "words"
    )
    assert 'unknown symbol "z"' in program.error(
        "analyze", chain(transitions=[[1]]), "--target", "z"
    )


def test_measurements_taken_as_symbols_get_a_warning(program):
    result = program.run("fit", "chain", program.root / "examples/us_gdp.csv")
    assert "look like measurements" in result.stderr


def test_the_choice_of_an_order_has_a_report(program, put):
    put("d.csv", "wet\n" + "a\na\nb\n" * 40)
    program.run("fit", "chain", "d.csv", "--order", "0-2", "--report", "r.html")
    assert "Markov chain of order 2" in Path("r.html").read_text()


def test_a_weight_of_two_is_two_copies_in_a_test(program, put):
    def rows(name, weight):
        return "".join(f"{name},{weight},{symbol}\n" for symbol in "aabbbabbbaaabbbb")

    put("once.csv", "id,w,x\n" + rows("p", 2))
    put("twice.csv", "id,w,x\n" + rows("p", 1) + rows("q", 1))
    options = ("--columns", "x", "--by", "id", "--weights", "w", "--threads", 1)
    once, twice = (
        program.json("test", "independence", f, *options) for f in ("once.csv", "twice.csv")
    )
    assert once["statistic"] == pytest.approx(twice["statistic"])
    assert once["statistic"] > 1
