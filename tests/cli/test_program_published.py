"""Published and closed-form results, through the program."""

import gzip
import math
from collections import Counter

import pytest


@pytest.mark.parametrize(
    ("options", "log_likelihood", "aic", "bic"),
    [
        (["--states", 2], -342.31827, 692.6365, 703.3278),
        (["--states", 2, "--start", "estimated"], -341.87870, 693.7574, 707.1216),
        (["--states", 3], -329.46028, 676.9206, 700.976),
        (["--states", 3, "--start", "estimated"], -328.52748, 679.055, 708.4561),
    ],
)
def test_earthquakes_reach_the_books_optimum_unaided(
    program, public_data, options, log_likelihood, aic, bic
):
    data = public_data / "earthquakes/earthquakes.csv"
    fit = program.json("fit", "hmm", data, "--emission", "poisson", *options, "-o", "m.json")
    assert fit["converged"]
    assert fit["log_likelihood"] == pytest.approx(log_likelihood, abs=1e-5)
    assert (fit["aic"], fit["bic"]) == pytest.approx((aic, bic), abs=1e-3)
    score = program.json("score", "m.json", data)
    assert score["log_likelihood"] == pytest.approx(log_likelihood, abs=1e-5)


def test_baum_welch_gives_the_books_iterates(program, public_data, model):
    start = model(
        transitions=[[0.9, 0.1], [0.1, 0.9]], emission={"family": "poisson", "rates": [10, 30]}
    )
    history = program.json(
        *("fit", "hmm", public_data / "earthquakes/earthquakes.csv", "--init", start),
        *("--method", "baum-welch", "--max-iterations", 30, "--tolerance", 0),
    )["history"]
    assert [-history[i] for i in (0, 1, 2, 30)] == pytest.approx(
        [413.27542, 343.76023, 343.13618, 341.87871], abs=1e-5
    )


def test_the_casinos_loaded_stretches_are_found(program, public_data, model):
    casino = model(
        state_names=["F", "L"],
        columns=["roll"],
        transitions=[[0.95, 0.05], [0.1, 0.9]],
        emission={
            "family": "categorical",
            "symbols": [1, 2, 3, 4, 5, 6],
            "probabilities": [[1 / 6] * 6, [0.1] * 5 + [0.5]],
        },
    )
    both = (casino, public_data / "textbook/casino.csv")
    assert float(program.run("score", *both).stdout) == pytest.approx(-516.927712, abs=1e-6)
    assert program.json("decode", *both)["log_probability"] == pytest.approx(-539.494003, abs=1e-6)
    assert sum(row["die"] == row["state"] for row in program.rows("decode", *both)) == 272
    segments = program.rows("decode", *both, "--format", "segments")
    loaded = [(int(s["start"]) + 1, int(s["end"])) for s in segments if s["state"] == "L"]
    assert loaded == [(49, 66), (79, 112), (180, 192), (271, 289)]


def test_stamps_best_path_differs_from_his_best_steps(program, model, put):
    rings = model(
        state_names=["H", "C"],
        start=[0.6, 0.4],
        transitions=[[0.7, 0.3], [0.4, 0.6]],
        emission={"family": "categorical", "probabilities": [[0.1, 0.4, 0.5], [0.7, 0.2, 0.1]]},
    )
    both = (rings, put("rings.csv", "size\n0\n1\n0\n2\n"))
    assert [row["state"] for row in program.rows("decode", *both)] == list("CCCH")
    steps = program.rows("decode", *both, "--method", "smooth")
    assert [row["state"] for row in steps] == list("CHCH")
    assert [float(row["p_H"]) for row in steps] == pytest.approx(
        [0.1881698, 0.5194318, 0.2288776, 0.8039794], abs=1e-7
    )


def read_bases(path):
    text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return "".join(text.decode().splitlines()[1:]).upper()


@pytest.mark.parametrize(
    ("name", "length"), [("lambda.fa", 48_502), ("ecoli_k12_mg1655.fa.gz", 4_639_675)]
)
def test_genomes_are_fitted_and_decoded_from_fasta(program, public_data, name, length):
    genome = public_data / "dna" / name
    fit = program.json("fit", "hmm", genome, "--states", 2, "-o", "m.json")
    bases = read_bases(genome)
    independent = sum(n * math.log(n / length) for n in Counter(bases).values())
    assert (fit["rows"], fit["converged"]) == (length, True)
    assert fit["log_likelihood"] > independent + 100

    # The segments must tile the genome, and be the path whose probability is reported.
    start, moves, emission = (fit["model"][key] for key in ("start", "transitions", "emission"))
    position, before, log_probability = 0, start, 0.0
    for line in program.run("decode", "m.json", genome, "--format", "bed").stdout.splitlines():
        begin, end, state = map(int, line.split("\t")[1:])
        assert begin == position
        log_probability += math.log(before[state])
        log_probability += (end - begin - 1) * math.log(moves[state][state])
        for base, p in zip(emission["symbols"], emission["probabilities"][state], strict=True):
            log_probability += bases.count(base, begin, end) * math.log(p)
        position, before = end, moves[state]
    assert position == length
    reported = program.json("decode", "m.json", genome)["log_probability"]
    assert reported == pytest.approx(log_probability, rel=1e-9)


def test_an_assembly_gap_is_missing(program, public_data):
    genome = public_data / "dna/human_chr22_20-21M.fa.gz"
    fit = program.json("fit", "hmm", genome, "--states", 1)
    counts = [211155, 236200, 237112, 215533]
    assert fit["missing_values"] == 100_000
    assert fit["log_likelihood"] == pytest.approx(sum(n * math.log(n / 900_000) for n in counts))
