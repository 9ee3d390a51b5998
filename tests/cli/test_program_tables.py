"""A table gives the same results however it was saved, or a message that says what to do."""

import csv
import gzip
import io
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from table_forms import (
    CLEAN,
    DAYS,
    FORMS,
    KINDS,
    SKY,
    VALUES,
    answers,
    clean_results,
    dated,
    newest_first,
    results,
    save,
    table,
)


@pytest.mark.parametrize("kind", KINDS)
def test_every_form_fits_scores_and_decodes_as_the_clean_file(program, kind):
    expected = clean_results(program, kind)
    # All kinds share one reader, so each but the first takes a share of the forms.
    forms = list(FORMS.items())
    if place := list(KINDS).index(kind):
        forms = forms[2 * place :: 9]
    for name, text in forms:
        assert results(program, kind, save("d.csv", text)) == expected, name


def test_every_form_streams_as_the_clean_file(program):
    clean_results(program, "hmm")
    command = ("decode", "clean.json", "-", "--method", "filter", "--stream")
    expected = answers(csv.DictReader(io.StringIO(program.run(*command, input=CLEAN).stdout)))
    assert len(expected) == len(VALUES)
    for name, text in FORMS.items():
        printed = program.run(*command, input=text).stdout
        assert answers(csv.DictReader(io.StringIO(printed))) == expected, name


@pytest.mark.parametrize(
    ("form", "encoding"),
    [
        ("export details", "utf-16"),
        ("thousands points", "utf-8"),
        ("comments", "utf-8"),
        ("CRLF", "utf-8"),
        ("one column of decimal commas", "utf-8"),
    ],
)
def test_a_stream_may_arrive_in_any_pieces(program, form, encoding):
    clean_results(program, "hmm")
    command = ["decode", "clean.json", "-", "--method", "filter", "--stream"]
    expected = answers(csv.DictReader(io.StringIO(program.run(*command, input=CLEAN).stdout)))
    data = FORMS[form].encode(encoding)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([program.path, *command, "--encoding", encoding], **pipes) as process:
        time.sleep(0.02)
        for at in range(0, 210, 3):
            process.stdin.write(data[at : at + 3])
            time.sleep(0.001)
        printed = process.communicate(data[210:])[0].decode()
    found = answers(csv.DictReader(io.StringIO(printed)))
    np.testing.assert_allclose(np.array(found, float), np.array(expected, float), rtol=1e-9)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d-%b-%y", "%Y%m%d"])
def test_newest_first_is_modelled_forwards_and_written_as_it_came(program, form):
    *numbers, steps = clean_results(program, "hmm")
    path = save("d.csv", newest_first(dated(form)))
    assert results(program, "hmm", path) == (*numbers, steps[::-1])
    assert "--keep-order" in program.run("score", "clean.json", path).stderr
    bare = save("bare.csv", newest_first(FORMS["one column"]))
    assert program.json("score", "clean.json", path, "--keep-order") == program.json(
        "score", "clean.json", bare
    )
    assert "stream cannot undo" in program.error("decode", "clean.json", path, "--stream")


def test_interleaved_sequences_are_those_of_the_sorted_file(program):
    rows = [f"{'ab'[k % 2]},{day},{VALUES[k]}\n" for k, day in enumerate(DAYS)]
    mixed = save("mixed.csv", "id,date,flow\n" + "".join(rows))
    apart = save("apart.csv", "id,date,flow\n" + "".join(sorted(rows)))
    program.run("fit", "hmm", apart, "--by", "id", *KINDS["hmm"], "-o", "clean.json")
    *numbers, steps = results(program, "hmm", mixed, "--by", "id")
    assert (*numbers, sorted(steps, key=lambda step: step[0])) == results(
        program, "hmm", apart, "--by", "id"
    )


@pytest.mark.parametrize(
    ("encoding", "name"), [("windows-1252", "débit €"), ("utf-16", "流量"), ("shift_jis", "流量")]
)
def test_another_encoding_is_named_and_never_guessed(program, encoding, name):
    expected = clean_results(program, "hmm")[0]
    path = save("d.csv", table(names=("date", name)), encoding)
    fit = ("fit", "hmm", path, *KINDS["hmm"])
    assert "d.csv:1: the text is not UTF-8; name its encoding with --encoding" in program.error(
        *fit
    )
    Path(path).write_bytes(gzip.compress(Path(path).read_bytes()))
    found = program.json(*fit, "--encoding", encoding)
    assert (found["log_likelihood"], found["model"]["columns"]) == (expected, [name])
    assert "d.csv:1: the text is not ascii" in program.error(*fit, "--encoding", "ascii")
    assert 'unknown encoding "klingon"' in program.error(*fit, "--encoding", "klingon")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SKY.replace("\n", " \r\n"),
        SKY.replace("é", "e\u0301", 2),
        SKY.replace("ciel é", "CIEL_É"),
        "# notes\n" + SKY + "\n\n",
        SKY.partition("\n")[2],
        "Weather;\n;\njour;" + "".join(f"{w}\n{k};" for k, w in enumerate(SKY.splitlines()))[:-3],
    ],
    ids=["blanks", "accents apart", "capitals", "comment", "no header", "title"],
)
def test_symbols_in_any_script_are_read_alike(program, text):
    def chain(path):
        fit = program.json("fit", "chain", path)
        return fit["model"]["symbols"], fit["log_likelihood"], program.json("score", "m.json", path)

    program.run("fit", "chain", save("clean.csv", SKY), "-o", "m.json")
    assert chain(save("d.csv", text)) == chain("clean.csv")


@pytest.mark.parametrize(
    ("text", "message", "settled"),
    [
        ("x\n1\noops\n3\n", 'd.csv:3: column "x": "oops" is not a number', ["--missing", "oops"]),
        ("x\n1\n\n3\n", "d.csv:3: a blank line", ["--missing", ""]),
        ("x,\n1,\n,\n3,\n", "d.csv:3: a blank line", ["--missing", ""]),
        ("Flow\nx\n1\nNA\n3\n", 'd.csv:2: column "Flow": "x"', ["--skip", 1]),
        ("t\tx\n1\t1,000\n2\t\n3\t3\n", "fraction or thousands", ["--decimal", ","]),
        ("t;x\n1;1.000\n2;\n3;3\n", "fraction or thousands", ["--decimal", "."]),
        ("1,0\nNA\n3,0\n", "d.csv:2", ["--decimal", ","]),
        ("t|x\n1|1\n2|\n3|3\n", "bars", ["--separator", "|"]),
        (
            "date,x\n01/03/2024,1\n02/02/2024,\n03/01/2024,3\n",
            "forwards",
            ["--dates", "month-first"],
        ),
        ("date,x\n2024-01-02,1\n2024-01-01,\n2024-01-01,3\n", "backwards", ["--keep-order"]),
        ("name,x\na,1\n#b,\nc,3\n", "d.csv:3", ["--comment", "", "--columns", "x"]),
    ],
)
def test_doubt_is_an_error_that_names_the_option_which_settles_it(
    program, model, text, message, settled
):
    expected = program.json("score", model(), save("clean.csv", "x\n1\nNA\n3\n"))
    path = save("d.csv", text)
    for command in (
        ["fit", "hmm", path, "--states", 1],
        ["score", model(), path],
        ["decode", model(), path],
    ):
        error = program.error(*command)
        assert message in error
        assert settled[0] in error
    assert program.json("score", model(), path, *settled) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t;x\n1;2,5\n2;3.5\n", 'd.csv:3: column "x": "3.5" has a decimal point, but line 2'),
        ('t,x\n1,2.5\n2,"1,23,4.5"\n', "not grouped in thousands"),
        ("t,x\n1,12%\n2,13\n", 'd.csv:3: column "x": "13" is not in the unit'),
        ("t,x\n1,$12\n2,€13\n", "is not in the unit"),
        ("t,x\n1,2,5\n2,3,5\n3,4,5\n", "d.csv:2: this row has 3 cells"),
        ("t,x\n1,2\n2,#DIV/0!\n3,1\n", 'd.csv:3: column "x": "#DIV/0!"'),
        ("x\n2\n#DIV/0!\n1\n", 'd.csv:3: column "x": "#DIV/0!"'),
        ("t,x\n,mm\n1,2\n2,3\n", "row of units"),
        ("t,x\n1,2\n2,3\nTotal,5\n", "a total"),
        ("t,x\n1,2\n2,3\nSource: a survey\n", "d.csv:4"),
        ("1O\n2\n3\n", "--no-header"),
        ("PK\x03\x04", ".xlsx"),
    ],
)
def test_what_no_option_can_mend_is_placed(program, model, text, message):
    path = save("d.csv", text)
    assert message in program.error("fit", "hmm", path, "--states", 1)
    assert message in program.error("decode", model(), path)


@pytest.mark.parametrize("word", ["oops", "NaN"])
def test_a_stray_word_among_numbers_does_not_become_a_symbol(program, word):
    rolls = "roll\n" + "1\n6\n2\n" * 3
    error = program.error("fit", "chain", save("d.csv", f"{rolls}{word}\n1\n"))
    assert f'd.csv:11: column "roll": "{word}" is a word among numbers' in error
    fit = program.json("fit", "chain", save("d.csv", f'{rolls}"{word}"\n1\n'))
    assert word in fit["model"]["symbols"]


def test_doubtful_symbols_are_pointed_out(program):
    days = "rain\nsun\n" * 5
    error = program.error("fit", "chain", save("d.csv", f"Weather in May\nsky\n{days}"))
    assert 'd.csv:2: "sky" occurs nowhere else; pass --skip 1' in error
    warning = program.run("fit", "chain", save("d.csv", f"sky\n{days}Rain\n")).stderr
    assert 'd.csv:12: column "sky": "Rain" and "rain" differ only' in warning
    path = save("d.csv", "the sky\n" + "light rain\nheavy rain\n" * 3)
    assert "--separator" in program.error("fit", "chain", path)
    assert program.json("fit", "chain", path, "--separator", ",")["rows"] == 6


def test_covariates_and_seasons_are_read_like_observations(program):
    def fit(separator, number, form):
        lines = [separator.join(("date", "rain", "flow"))]
        for k, day in enumerate(DAYS):
            lines.append(separator.join((day.strftime(form), number(k % 7 / 4), number(VALUES[k]))))
        path = save("d.csv", "\n".join(lines))
        options = ("--covariates", "rain", "--seasonal", "date:24", "--max-iterations", 3)
        return program.json("fit", "hmm", path, *KINDS["hmm"], *options)["model"]

    assert fit(";", lambda v: str(v).replace(".", ","), "%m/%d/%Y") == fit(",", str, "%Y-%m-%d")
