"""What the program writes is safe in a spreadsheet, and reads back."""

import csv
import io
from pathlib import Path

import pytest

from table_forms import (
    DAYS,
    FORMS,
    KINDS,
    VALUES,
    save,
)

FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(1)", "\t=1", "'=1", "\uff1d1", "-", "+", "-1.5", "#1"]


def assert_inert(text, delimiter=","):
    for row in csv.reader(io.StringIO(text), delimiter=delimiter):
        for cell in row:
            if len(cell) > 1 and cell[0] in "=+-@\t\r\uff1d":
                float(cell)


def test_no_command_writes_a_formula_and_its_output_reads_back(program, model):
    def write(header, rows):
        with Path("d.csv").open("w", newline="") as file:
            csv.writer(file, quoting=csv.QUOTE_ALL).writerows([header, *rows])

    symbols = [text for text in FORMULAS if text != "'=1"]
    emission = {"family": "categorical", "symbols": symbols, "probabilities": [[0.1] * 10] * 2}
    names = {"columns": ["=x"], "by": "@id", "state_names": ["=a", "-b"]}
    words = model("words.json", emission=emission, **names)
    write(["@id", "=x", "+note"], [[FORMULAS[k // 10], s, "=2"] for k, s in enumerate(symbols * 2)])
    for command in (
        ["decode", "--method", "smooth"],
        ["decode", "--stream"],
        ["paths", "--best", 2],
        ["two-step-posteriors"],
        ["impute"],
    ):
        text = program.run(command[0], words, "d.csv", *command[1:]).stdout
        assert_inert(text)
        assert all(plain in text for plain in (",-,", ",+,", ",-1.5,"))
        assert program.json("score", words, save("out.csv", text)) == program.json(
            "score", words, "d.csv"
        )
        assert program.run("impute", words, "out.csv").stdout == text
    for command in (
        ["decode", "--format", "segments"],
        ["score", "--per-sequence"],
        ["forecast"],
        ["forecast", "--paths", 9],
        ["backtest", "--format", "csv"],
        ["gradient"],
    ):
        assert_inert(program.run(command[0], words, "d.csv", *command[1:]).stdout)
    assert_inert(program.run("decode", words, "d.csv", "--format", "bed").stdout, "\t")
    assert_inert(program.run("sample", words, "--length", 99).stdout)
    program.run("fit", "chain", "d.csv", "--columns", "=x", "-o", "chain.json")
    assert_inert(program.run("analyze", "chain.json", "--moves").stdout)
    assert_inert(program.run("sample", "chain.json", "--length", 99).stdout)

    write(["=date", "=x"], zip(DAYS, VALUES, strict=True))
    for kind, options in KINDS.items():
        program.run("fit", kind, "d.csv", *options, "-o", "m.json")
        for command in ("predict" if kind == "arima" else "decode", "residuals", "forecast"):
            assert_inert(program.run(command, "m.json", "d.csv").stdout)
        assert_inert(program.run("sample", "m.json", "--length", 3).stdout)


@pytest.mark.parametrize("form", ["thousands points", "percent signs", "no header", "title"])
def test_output_that_carries_a_table_reads_back(program, form):
    path = save("d.csv", FORMS[form])
    program.run("fit", "hmm", path, *KINDS["hmm"], "-o", "m.json")
    program.run("decode", "m.json", path, "--method", "smooth", "-o", "out.csv")
    assert program.json("score", "m.json", "out.csv") == program.json("score", "m.json", path)
    program.run("impute", "m.json", path, "-o", "out.csv")
    assert program.json("score", "m.json", "out.csv")["missing_values"] == 0
