"""Profile HMMs beside HMMER: agreement, calibration and the time of a search.

It needs `hmmsearch` on the path and the public data in MARKOVKIT_DATA. It times the program in
MARKOVKIT_BUILD, by default `build`.
"""

import gzip
import os
import resource
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import markovkit as mk

DATA = Path(os.environ["MARKOVKIT_DATA"]).resolve() / "protein"
PROGRAM = Path(os.environ.get("MARKOVKIT_BUILD", Path(__file__).parents[1] / "build")) / "markovkit"
FAMILY = DATA / "proteome/PF02826.hmm"
Command = list[str | Path]


def seconds(*commands: Command) -> list[float]:
    """The least processor time in three runs of each, taken in turns."""
    times = np.zeros((3, len(commands)))
    for run, k in np.ndindex(times.shape):
        started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(commands[k], check=True, stdout=subprocess.DEVNULL)
        times[run, k] = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - started
    return list(times.min(axis=0))


def compare_times(once: Path, fifty: Path) -> None:
    """Whole runs of the two programs, on one thread."""
    cases: list[tuple[str, Path, Command, Command]] = [
        ("default, 2,100 proteins", once, [], []),
        ("default, 105,000 proteins", fifty, [], []),
        ("unfiltered, 2,100 proteins", once, ["--no-filter"], ["--max"]),
        ("the same, all reported", once, ["--no-filter", "-E", "1e9"], ["--max", "-E", "1e9"]),
    ]
    for name, database, own, peer in cases:
        ours, theirs = seconds(
            [PROGRAM, "search", FAMILY, database, "--threads", "1", *own],
            ["hmmsearch", "--noali", "--cpu", "0", *peer, FAMILY, database],
        )
        print(f"{name:28} {ours:6.3f} s, hmmsearch {theirs:6.3f} s: {theirs / ours:4.1f}x")


def compare_genome(folder: Path) -> None:
    """A DNA family on both strands of a bacterial chromosome, on one thread."""
    genome, family = folder / "genome.fa", DATA / "tutorial/MADE1.hmm"
    genome.write_bytes(gzip.decompress((DATA.parent / "dna/ecoli_k12_mg1655.fa.gz").read_bytes()))
    ours, theirs = seconds(
        [PROGRAM, "search", family, genome, "--threads", "1"],
        ["nhmmer", "--noali", "--cpu", "0", family, genome],
    )
    print(f"MADE1 in E. coli: {ours:.3f} s, nhmmer {theirs:.3f} s")


def compare_scores(once: Path, proteins: dict[str, str]) -> None:
    """Every score that the peer reports without its filters and correction."""
    table = once.with_name("table")
    for path in (FAMILY, DATA / "tutorial/globins4.hmm", DATA / "pfam/RRM_1.hmm"):
        options: Command = ["--max", "--nonull2", "-E", "1e9", "--tblout", table]
        subprocess.run(["hmmsearch", *options, path, once], check=True, stdout=subprocess.DEVNULL)
        rows = [line.split() for line in table.read_text().splitlines() if line[0] != "#"]
        scores = mk.load(path).score([proteins[row[0]] for row in rows])
        gaps = np.abs(scores - [float(row[5]) for row in rows])
        print(f"{path.name:14} {len(rows)} Forward scores differ by {gaps.max():.3f} bits at most")


def background() -> np.ndarray:
    """The standard composition, which HMMER's text has as the emissions of an insert state."""
    line = mk.fit_profile(["MKV"], alphabet="protein").model.to_hmmer().splitlines()[-3]
    shares = np.exp(-np.array(line.split(), float))
    return np.asarray(shares / shares.sum())


def chance_hits(family: Path, database: Path) -> str:
    """Hits with E-values up to 1, 10 and 100: ours, and HMMER's with the profile that it built."""
    table = database.with_name("table")
    # By default its filters drop every target whose E-value would be above 0.2 here.
    options: Command = ["--nobias", "--F1", "0.15", "--F2", "1", "--F3", "0.01", "-E", "100"]
    command = ["hmmsearch", *options, "--tblout", table, family.with_suffix(".hmm"), database]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    theirs = [float(line.split()[4]) for line in table.read_text().splitlines() if line[0] != "#"]
    ours = [hit.e_value for hit in mk.fit_profile(family).model.search(database, e_value=100)]
    counts = [[sum(e <= level for e in own) for level in (1, 10, 100)] for own in (ours, theirs)]
    return f"{counts[0]}, HMMER {counts[1]}"


def check_calibration(folder: Path, proteins: dict[str, str]) -> None:
    """Ten shuffles of each protein, and as many sequences of the standard composition."""
    rng = np.random.default_rng(0)
    codes = [np.frombuffer(letters.rstrip("*").encode(), np.uint8) for letters in proteins.values()]
    amino, shares = np.frombuffer(b"ACDEFGHIKLMNPQRSTVWY", np.uint8), background()
    databases = {
        "shuffled": [rng.permutation(own) for own in codes * 10],
        "standard": [rng.choice(amino, len(own), p=shares) for own in codes * 10],
    }
    for name, records in databases.items():
        database = folder / f"{name}.fa"
        database.write_bytes(
            b"".join(b">%d\n%s\n" % (k, r.tobytes()) for k, r in enumerate(records))
        )
        for family in sorted(DATA.glob("*/*.sto")):
            if family.stem != "MADE1":
                print(f"{name} {family.stem:11} {chance_hits(family, database)}")


def main() -> None:
    """Prints each comparison."""
    text = gzip.decompress((DATA / "proteome/anaerococcus_provencensis.faa.gz").read_bytes())
    with tempfile.TemporaryDirectory() as folder:
        once, fifty = Path(folder, "once.fa"), Path(folder, "fifty.fa")
        once.write_bytes(text)
        fifty.write_bytes(text * 50)
        records = (record.partition("\n") for record in text.decode()[1:].split("\n>"))
        proteins = {title.split()[0]: letters.replace("\n", "") for title, _, letters in records}
        compare_times(once, fifty)
        compare_genome(Path(folder))
        compare_scores(once, proteins)
        check_calibration(Path(folder), proteins)


if __name__ == "__main__":
    main()
