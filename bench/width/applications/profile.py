"""Profile HMMs beside HMMER's programs, which must be on the path."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

import markovkit as mk

from ..row import Job, Peer, Row
from .saved import file_rows

AMINO, BASES = b"ACDEFGHIKLMNPQRSTVWY", b"ACGT"
# Roughly each amino acid's share of proteins, in percent.
SHARES = np.array([8, 2, 5, 7, 4, 7, 2, 6, 6, 10, 2, 4, 5, 4, 5, 7, 5, 7, 1, 3]) / 100
POSITIONS = {AMINO: 211, BASES: 137}


def _letters(rng: np.random.Generator, alphabet: bytes, length: int) -> np.ndarray:
    shares = SHARES if alphabet == AMINO else None
    return rng.choice(np.frombuffer(alphabet, np.uint8), length, p=shares)


def _relative(rng: np.random.Generator, alphabet: bytes, positions: int) -> bytes:
    """A row of the family's alignment, with one deletion."""
    row = _letters(np.random.default_rng(positions), alphabet, positions)
    changed = rng.random(positions) < (0.5 if alphabet == AMINO else 0.3)
    row[changed] = _letters(rng, alphabet, int(changed.sum()))
    row[rng.integers(positions) :][:3] = ord("-")
    return row.tobytes()


def _write(path: Path, records: list[bytes]) -> Path:
    with path.open("wb") as file:
        for k, letters in enumerate(records):
            lines = (letters[at : at + 70] for at in range(0, len(letters), 70))
            file.write(b">s%d\n%s\n" % (k, b"\n".join(lines)))
    return path


@cache
def _alignment(folder: Path, alphabet: bytes, positions: int, rows: int = 29) -> Path:
    rng = np.random.default_rng(0)
    records = [_relative(rng, alphabet, positions) for _ in range(rows)]
    return _write(folder / f"family-{len(alphabet)}-{positions}-{rows}.afa", records)


@cache
def _model(folder: Path, alphabet: bytes, positions: int = 0) -> tuple[mk.Profile, Path]:
    """HMMER's text, with a model file beside it."""
    alignment = _alignment(folder, alphabet, positions or POSITIONS[alphabet])
    model = mk.fit_profile(alignment).model
    model.save(alignment.with_suffix(".json"))
    model.save(path := alignment.with_suffix(".hmm"))
    return model, path


@cache
def _targets(count: int, folder: Path, alphabet: bytes, every: int) -> tuple[list[str], Path]:
    """Proteins, or pieces of one chromosome, of about 330 letters; one in `every` is a member."""
    rng = np.random.default_rng(1)
    ends = np.cumsum(rng.integers(41, 620, count))
    records = [own.tobytes() for own in np.split(_letters(rng, alphabet, ends[-1]), ends[:-1])]
    for k in range(0, count, every):
        records[k] += _relative(rng, alphabet, POSITIONS[alphabet]).replace(b"-", b"")
    records = records if alphabet == AMINO else [b"".join(records)]
    path = _write(folder / f"targets-{count}-{len(alphabet)}-{every}.fa", records)
    return [own.decode() for own in records], path


def _build(alignment: Path) -> Job:
    return Job(
        python=lambda: mk.fit_profile(alignment),
        cpp=["profile-fit", alignment],
        program=["fit", "profile", alignment, "-o", alignment.with_name("built.hmm")],
        beside=Peer("hmmbuild", ["hmmbuild", "--cpu", 0, os.devnull, alignment]),
    )


def _search(alphabet: bytes, every: int, filtered: bool = True) -> Callable[[int, Path], Job]:
    def job(count: int, folder: Path) -> Job:
        (model, saved), path = _model(folder, alphabet), _targets(count, folder, alphabet, every)[1]
        peer = "hmmsearch" if alphabet == AMINO else "nhmmer"
        return Job(
            python=lambda: model.search(path, filter=filtered),
            cpp=["profile-search", saved, path, int(filtered)],
            program=["search", saved, path, *["--no-filter"] * (not filtered)],
            beside=Peer(peer, [peer, "--cpu", 0, *["--max"] * (not filtered), saved, path]),
        )

    return job


def _score(method: str) -> Callable[[int, Path], Job]:
    def job(count: int, folder: Path) -> Job:
        (model, saved), (letters, path) = _model(folder, AMINO), _targets(count, folder, AMINO, 97)
        return Job(
            python=lambda: model.score(letters, method),
            cpp=["profile-score", saved, path, method],
            beside=Peer("hmmsearch --max", ["hmmsearch", "--cpu", 0, "--max", saved, path]),
        )

    return job


def _align(count: int, folder: Path) -> Job:
    (model, saved), (letters, path) = _model(folder, AMINO), _targets(count, folder, AMINO, 1)
    return Job(
        python=lambda: [model.align(own) for own in letters],
        cpp=["profile-align", saved, path],
        beside=Peer("hmmalign", ["hmmalign", saved, path]),
    )


def _read_hmmer(positions: int, folder: Path) -> Job:
    path = _model(folder, AMINO, positions)[1]
    return Job(
        python=lambda: mk.read_profiles(path),
        cpp=["profile-load", path],
        program=["show", path],
        beside=Peer("hmmstat", ["hmmstat", path]),
    )


def _write_hmmer(positions: int, folder: Path) -> Job:
    model, path = _model(folder, AMINO, positions)
    return Job(
        python=lambda: model.save(folder / "copy.hmm"),
        cpp=["profile-save", path, folder / "copy.hmm"],
        beside=Peer("hmmconvert", ["hmmconvert", path]),
    )


ROWS = [
    Row("profile fit, positions", 23, 97, lambda n, to: _build(_alignment(to, AMINO, n))),
    Row("profile fit, rows", 3, 900, lambda n, to: _build(_alignment(to, AMINO, 97, n))),
    Row("profile fit, DNA", 23, 97, lambda n, to: _build(_alignment(to, BASES, n))),
    Row("profile score, Forward", 3, 230, _score("forward")),
    Row("profile score, Viterbi", 3, 230, _score("viterbi")),
    Row("profile align", 1, 23, _align),
    Row("profile search, proteins", 23, 2300, _search(AMINO, 97)),
    Row("profile search, all members", 1, 23, _search(AMINO, 1)),
    Row("profile search, unfiltered", 3, 230, _search(AMINO, 97, filtered=False)),
    Row("profile search, DNA", 23, 1700, _search(BASES, 211)),
    Row("profile load, HMMER text", 23, 97, _read_hmmer),
    Row("profile save, HMMER text", 23, 97, _write_hmmer),
    *file_rows("profile", 23, 97, lambda n, to: _model(to, AMINO, n)[1].with_suffix(".json")),
]
