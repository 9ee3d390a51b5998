"""A model remembers its transform, and every command applies it."""

import json
from pathlib import Path

import numpy as np
import pytest

from table_forms import KINDS, SKY, save

PRICES = 100 * np.exp(
    np.cumsum(np.random.default_rng(3).normal(0, np.repeat([0.01, 0.05] * 2, 15)))
)
TRANSFORMS = {"diff": np.diff(PRICES), "log": np.log(PRICES), "log-return": np.diff(np.log(PRICES))}


def numbers_in(text):
    """The last cell of each row."""
    return [float(line.rpartition(",")[2] or "nan") for line in text.splitlines()[1:]]


@pytest.mark.parametrize(
    ("kind", "transform"),
    [*((kind, "diff") for kind in KINDS), ("arima", "log"), ("hmm", "log-return")],
)
def test_a_transform_is_remembered_and_equals_transformed_data(program, kind, transform):
    raw = save("raw.csv", "price\n" + "\n".join(map(repr, PRICES.tolist())))
    done = save("done.csv", "price\n" + "\n".join(map(repr, TRANSFORMS[transform].tolist())))
    fit = program.run("fit", kind, raw, *KINDS[kind], "--transform", transform, "-o", "m.json")
    assert f" {transform}\n" in fit.stdout
    saved = json.loads(Path("m.json").read_text())
    assert saved.pop("transform") == transform
    plain = save("plain.json", json.dumps(saved))
    expected = program.json("fit", kind, done, *KINDS[kind])["log_likelihood"]
    assert program.json("score", "m.json", raw)["log_likelihood"] == pytest.approx(expected)
    assert (
        program.run("score", "m.json", done, "--transform", "none").stdout
        == program.run("score", plain, done).stdout
    )
    commands = [
        ["predict"] if kind == "arima" else ["decode", "--method", "filter"],
        ["residuals"],
        ["forecast"],
    ]
    if transform == "diff":
        commands += [["backtest", "--format", "csv", "--refit", 20]]
    if kind in ("hmm", "lds"):
        commands += [["decode", "--method", "filter", "--stream"]]
    for verb, *options in commands:
        found = numbers_in(program.run(verb, "m.json", raw, *options).stdout)
        assert found == pytest.approx(
            numbers_in(program.run(verb, plain, done, *options).stdout), rel=1e-6, nan_ok=True
        )
    program.run("sample", "m.json", "--length", 9, "-o", "drawn.csv")
    assert program.json("score", "m.json", "drawn.csv") == program.json(
        "score", plain, "drawn.csv", "--columns", f"{transform}(price)"
    )


def test_a_transform_keeps_to_each_sequence_and_its_rows(program, model):
    path = save("d.csv", "id,year,x,known\na,2,4,1\nb,1,9,0\na,1,1,0\nb,2,9,0\nb,3,,\nb,4,5,1\n")
    differences = model(transform="diff", columns=["x"], by="id")
    rows = program.rows("decode", differences, path, "--labels", "known")
    assert [(row["id"], row["year"]) for row in rows] == [
        ("a", "2"),
        ("b", "2"),
        ("b", "3"),
        ("b", "4"),
    ]
    assert [row["state"] for row in rows if row["known"]] == ["1", "0", "1"]
    program.run("impute", differences, path, "-o", "filled.csv")
    assert Path("filled.csv").read_text().startswith("id,year,diff(x),known\na,2,3,1\nb,2,0,0\n")
    assert program.json("score", differences, "filled.csv")["rows"] == 4
    trained = program.json("fit", "hmm", "filled.csv", "--init", differences, "--max-iterations", 0)
    assert (trained["model"]["transform"], trained["model"]["columns"]) == ("diff", ["x"])


def test_training_in_a_stream_keeps_the_transform(program, model):
    raw = save("raw.csv", "x\n" + "\n".join(map(repr, PRICES.tolist())))
    done = save("done.csv", "x\n" + "\n".join(map(repr, TRANSFORMS["diff"].tolist())))
    found = json.loads(program.run("online-em", model(transform="diff"), raw, "--block", 20).stdout)
    assert found.pop("transform") == "diff"
    assert found == json.loads(program.run("online-em", model(), done, "--block", 20).stdout)


def test_a_transform_that_cannot_be_taken_is_refused(program, model):
    logs = model(transform="log-return")
    path = save("d.csv", "x\n1\n0\n2\n")
    assert 'd.csv:3: column "x": the transform log-return needs finite, positive' in program.error(
        "score", logs, path
    )
    assert "not diff" in program.error("score", logs, path, "--transform", "diff")
    assert "d.csv:2: this is the only row" in program.error("score", logs, save("d.csv", "x\n1\n"))
    assert "needs numbers" in program.error(
        "fit", "chain", save("d.csv", SKY), "--transform", "diff"
    )
    streamed = ("decode", logs, save("d.csv", "x\n1\n2\n"), "--stream", "--method", "filter")
    assert "--state does not keep" in program.error(*streamed, "--state", "state.json")
