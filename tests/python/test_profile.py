"""Profile HMMs: building, files, searching, and agreement with HMMER."""

import gzip
import math
import pickle
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import markovkit as mk

EXAMPLES = Path(__file__).parents[2] / "examples"
AMINO = "ACDEFGHIKLMNPQRSTVWY"
ROWS = {"a": "MKV-LWE", "b": "MRVALWD", "c": "M-V-IWE", "d": "MKI-LYE"}
STOCKHOLM = "# STOCKHOLM 1.0\n\na MKV-\nb MRVA\nc M-V.\nd MKI.\n\na LWE\nb LWD\nc IWE\nd LYE\n//\n"
PROTEOME = "proteome/anaerococcus_provencensis.faa.gz"


@pytest.fixture(scope="module")
def data(public_data):
    return public_data / "protein"


@pytest.fixture(scope="module")
def proteome(data):
    return read_records(gzip.decompress((data / PROTEOME).read_bytes()).decode())


@pytest.fixture
def hmmsearch(tmp_path):
    """The score of each target that the peer reports."""
    if not shutil.which("hmmsearch"):
        pytest.skip("HMMER is not installed")

    def run(model, targets, *options):
        (tmp_path / "targets.fa").write_text(as_fasta(targets))
        table = tmp_path / "table"
        command = ["hmmsearch", "--tblout", table, *options, model, tmp_path / "targets.fa"]
        subprocess.run(command, check=True, capture_output=True)
        return read_scores(table)

    return run


@pytest.fixture(scope="module")
def finger():
    return mk.fit_profile(EXAMPLES / "fingers.sto").model


def read_records(text):
    records = (record.partition("\n") for record in text[1:].split("\n>"))
    return {title.split()[0]: letters.replace("\n", "") for title, _, letters in records}


def as_fasta(records):
    return "".join(f">{name}\n{letters}\n" for name, letters in records.items())


def read_scores(table, column=5):
    rows = (line.split() for line in table.read_text().splitlines() if line[0] != "#")
    return {row[0]: float(row[column]) for row in rows}


def random_letters(rng, length, alphabet=AMINO):
    return "".join(rng.choice(list(alphabet), length))


def test_transitions_are_the_counts_plus_the_prior():
    model = mk.fit_profile(ROWS, equal_weights=True, effective_sequences=4).model
    assert model.alignment_columns == [0, 1, 2, 4, 5, 6]
    assert model.consensus.upper() == "MKVLWE"
    prior = np.array([0.94, 0.03, 0.03])
    assert model.transitions[1, :3] == pytest.approx((prior + np.array([3, 0, 1])) / 5)
    assert model.transitions[2, 5:] == pytest.approx([0.75, 0.25])
    assert model.transitions[3, :3] == pytest.approx((prior + np.array([3, 1, 0])) / 5)


def test_a_heavy_alignment_gives_its_frequencies_and_their_likelihood():
    fit = mk.fit_profile(["AC", "AG", "AC", "AC"], equal_weights=True, effective_sequences=1e12)
    assert fit.model.alphabet == "dna"
    assert fit.model.matches == pytest.approx(np.array([[4, 0, 0, 0], [0, 3, 1, 0]]) / 4, abs=1e-9)
    assert fit.log_likelihood == pytest.approx(3 * math.log(0.75) + math.log(0.25))


def test_copies_of_a_row_share_its_weight():
    once, often = (
        mk.fit_profile(["WWKK"] * copies + ["YFRE"], effective_sequences=3).model
        for copies in (1, 9)
    )
    assert often.matches == pytest.approx(once.matches)


def test_the_ends_of_a_fragment_are_not_deletions():
    whole = ["MKVLWEDDHR"] * 3
    model = mk.fit_profile([*whole, "---LWE----"], effective_sequences=1e9).model
    assert model.transitions[:, 2].max() < 1e-6


@settings(max_examples=20)
@given(st.lists(st.text(AMINO + "--.xb", min_size=6, max_size=6), min_size=1, max_size=5))
def test_any_alignment_gives_a_profile_that_survives_both_files(tmp_path_factory, rows):
    fit = mk.fit_profile([*rows, "MKVLWE"], alphabet="protein", occupancy=0.1, equal_weights=True)
    assert math.isfinite(fit.log_likelihood)
    assert pickle.loads(pickle.dumps(fit)).model == fit.model
    path = tmp_path_factory.getbasetemp() / "any.hmm.gz"
    fit.model.save(path)
    assert mk.load(path).matches == pytest.approx(fit.model.matches, rel=2e-5)
    assert mk.load(path).transitions == pytest.approx(fit.model.transitions, rel=2e-5)


@pytest.mark.parametrize(
    "saved",
    [
        STOCKHOLM.encode(),
        b"\xef\xbb\xbf" + STOCKHOLM.replace("\n", " \t\r\n").rstrip().encode(),
        gzip.compress(STOCKHOLM.replace("LWE", "lwe").encode(), mtime=0),
        as_fasta(ROWS).lower().encode(),
    ],
    ids=["clean", "windows", "gzip", "fasta"],
)
def test_an_alignment_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "profile.txt").write_bytes(saved)
    assert mk.fit_profile(tmp_path / "profile.txt").model == mk.fit_profile(ROWS).model


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STOCKHOLM.replace("b MRVA", "b MRV"), r'bad:4: sequence "b" has 3 columns.*"a" has 4'),
        (STOCKHOLM.replace("a LWE", "a LWEE"), r'bad:8: sequence "a" has 8 columns'),
        (STOCKHOLM.replace("c IWE\n", ""), r'bad:5: sequence "c" has 4 columns'),
        (STOCKHOLM.replace("c IWE", "b IWE"), r'bad:10: sequence "b" is in this block twice'),
        (STOCKHOLM.replace("LYE", "L7E"), r"bad:11: sequence \"d\", column 6: '7' is not an amino"),
        (STOCKHOLM[:-3], r"bad:11: the file ends without"),
        (STOCKHOLM * 2, r"bad:13: .*one alignment"),
        (">a\nMKV\n>b\nMKV\n>c\nMK\n", r'bad:5: sequence "c" has 2 columns'),
        (">a\n--\n>b\n--\n", r"bad: no column"),
        ("CLUSTAL W\n", r"bad:1: not an alignment"),
        ("", r"bad: the file is empty"),
    ],
)
def test_a_bad_alignment_is_refused_with_its_place(tmp_path, text, message):
    (tmp_path / "bad").write_text(text)
    with pytest.raises(mk.InputError, match=message):
        mk.fit_profile(tmp_path / "bad")


def test_the_wrong_alphabet_is_refused_with_its_place(finger, tmp_path):
    (tmp_path / "dna.fa").write_text("\n>gene\nACGTTGCAGGATCCNNACGT\n")
    with pytest.raises(mk.InputError, match=r'dna\.fa:2: record "gene": .*DNA or RNA'):
        finger.search(tmp_path / "dna.fa")
    with pytest.raises(mk.InputError, match=r"proteins\.fa:1: record \"factor\", letter 3: 'E'"):
        mk.fit_profile(["ACGTACGT"]).model.search(EXAMPLES / "proteins.fa")
    with pytest.raises(mk.InputError, match=r"fingers\.sto:5: sequence \"one\", column 4: 'P'"):
        mk.fit_profile(EXAMPLES / "fingers.sto", alphabet="dna")
    assert math.isfinite(finger.score("GA" * 30))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("LENG  23", "LENG  24", r":\d+: position 24 of 24 should start here"),
        ("LENG  23", "LENG  22", r':\d+: "//" should follow position 22'),
        ("LENG  23", "LENG  9999999999", r":4: 9999999999 is not a whole number from 1"),
        ("amino", "DNA", r":\d+: the columns are not ACGT"),
        ("0.00000", "0.50000", r":\d+: the probabilities sum to 0.6065"),
        ("//\n", "", r":\d+: the file ends within a profile"),
        ("//\n", "//\nHMMER3/f\n", r":\d+: a second profile"),
        ("HMMER3/f", "HMMER2.0", r":1: .*hmmconvert"),
    ],
)
def test_bad_hmmer_text_is_refused_with_its_line(finger, tmp_path, old, new, message):
    (tmp_path / "bad.hmm").write_text(finger.to_hmmer().replace(old, new))
    with pytest.raises(mk.InputError, match=r"bad\.hmm" + message):
        mk.load(tmp_path / "bad.hmm")


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.search(["MKV"], e_value=0),
        lambda model: model.search(["MKV"], gathering=True),
        lambda model: model.search(["MKV"], strand="minus"),
        lambda model: model.search([1, 2]),
        lambda model: model.score("proteins.fa"),
        lambda model: model.score("MKV", "best"),
        lambda model: mk.Profile(model.matches, model.transitions[1:]),
        lambda model: mk.Profile(model.matches, model.transitions / 2),
        lambda model: mk.Profile(model.matches, model.transitions, alphabet="dna"),
        lambda model: mk.fit_profile([]),
        lambda model: mk.fit_profile(ROWS, weights=[1, 1, 1, math.nan]),
        lambda model: mk.fit_profile(ROWS, reference=True),
    ],
)
def test_bad_arguments_are_refused(finger, call):
    with pytest.raises(mk.InputError):
        call(finger)


@given(st.text(AMINO + "xbz*", max_size=40), st.integers(0, 3))
def test_alignments_spell_the_target_and_lie_within_their_envelopes(finger, flank, copies):
    target = flank + (finger.consensus + flank) * copies
    assert finger.score(target, "viterbi") <= finger.score(target) + 1e-5
    domains, reached = finger.align(target), 0
    assert len(domains) >= copies
    for d in domains:
        assert reached <= d.envelope_start <= d.start < d.end <= d.envelope_end <= len(target)
        assert d.residues.replace("-", "").upper() == target[d.start : d.end].upper()
        assert d.consensus.replace(".", "") == finger.consensus[d.profile_start : d.profile_end]
        assert d.score + d.bias <= finger.score(target) + 1e-4
        reached = d.envelope_end


def test_a_dna_family_is_found_on_either_strand():
    rng = np.random.default_rng(1)
    motif, left, right = (random_letters(rng, n, "ACGT") for n in (70, 30_000, 500))
    model = mk.fit_profile([motif]).model
    reverse = motif[::-1].translate(str.maketrans("ACGT", "ugca"))
    targets = {"plus": left + motif + right, "minus": left + reverse + "NRY" + right}
    hits = model.search(targets, e_value=1e-5)
    assert {(hit.target, hit.strand) for hit in hits} == {("plus", "+"), ("minus", "-")}
    for hit in hits:
        best = max(hit.domains, key=lambda domain: domain.score)
        assert (best.start, best.end, best.residues) == (30_000, 30_070, motif)
    assert [hit.target for hit in model.search(targets, e_value=1e-5, strand="plus")] == ["plus"]


def test_the_filter_of_a_long_target_keeps_copies_wherever_its_pieces_are_cut():
    rng = np.random.default_rng(4)
    motif = random_letters(rng, 60, "ACGT")
    model = mk.fit_profile([motif]).model
    target = motif + "".join(random_letters(rng, 2947, "ACGT") + motif for _ in range(150))
    for options in ({}, {"filter": False}):
        (hit,) = model.search([target], e_value=1e-9, **options)
        spans = [(d.start, d.end) for d in hit.domains if d.e_value < 1e-5]
        assert spans == [(start, start + 60) for start in range(0, len(target), 3007)]


def test_the_copies_of_a_transposon_are_where_nhmmer_puts_them(data):
    hits = mk.load(data / "tutorial/MADE1.hmm").search(data / "tutorial/dna_target.fa")
    found = [(hit.strand, d.end) for hit in hits for d in hit.domains if d.e_value < 1e-5]
    assert found == [("+", 174498), ("+", 302466), ("-", 174493), ("-", 302466)]


def test_composition_alone_makes_no_hit():
    rng = np.random.default_rng(2)
    model = mk.fit_profile([random_letters(rng, 80, "QQQQQQPH")], alphabet="protein").model
    stranger = [random_letters(rng, 150, "QQQQQQPH")]
    assert model.search(stranger, bias=False)[0].e_value < 1e-20
    assert model.search(stranger)[0].score < 0.15 * model.score(stranger[0])


def test_biased_stretches_do_not_hide_a_domain_elsewhere():
    rng = np.random.default_rng(5)
    motif = random_letters(rng, 50, "AAAATTTTCG")
    target = random_letters(rng, 90_000, "AT") + motif + random_letters(rng, 500, "ACGT")
    (hit,) = mk.fit_profile([motif]).model.search([target], strand="plus", e_value=1e-3)
    best = max(hit.domains, key=lambda domain: domain.score)
    assert best.end == 90_050
    assert hit.bias > 50
    assert hit.score == pytest.approx(best.score)


def test_a_file_of_many_batches_gives_what_memory_does_at_any_thread_count(finger, tmp_path):
    rng = np.random.default_rng(3)
    noise = random_letters(rng, 5000)
    targets = {f"t{k}": noise[k:] + finger.consensus * (k % 400 == 7) for k in range(1300)}
    (tmp_path / "big.fa").write_text(as_fasta(targets))
    hits = finger.search(tmp_path / "big.fa", e_value=1e-3)
    assert sorted(hit.index for hit in hits) == [7, 407, 807, 1207]
    assert hits == finger.search(targets, e_value=1e-3, threads=1)
    larger = finger.search(targets, min_score=30, database_size=2600)
    assert [hit.e_value for hit in larger] == pytest.approx([2 * h.e_value for h in hits], abs=0)


def test_forward_scores_are_those_in_hmmers_table(data):
    expected = read_scores(data / "expected/globins4_vs_globins45_nonull2.tbl")
    hits = mk.load(data / "tutorial/globins4.hmm").search(data / "tutorial/globins45.fa")
    assert {hit.target: hit.forward for hit in hits} == pytest.approx(expected, abs=0.1)
    corrected = read_scores(data / "expected/globins4_vs_globins45.tbl")
    assert {hit.target: hit.score for hit in hits} == pytest.approx(corrected, abs=0.1)


@pytest.mark.parametrize(
    "name",
    ["tutorial/fn3", "tutorial/Pkinase", "tutorial/MADE1", "pfam/LuxC", "proteome/PF02826"],
)
def test_forward_scores_are_those_of_hmmsearch(data, proteome, hmmsearch, name):
    model = mk.load(data / f"{name}.hmm")
    if model.alphabet == "dna":
        (bases,) = read_records((data / "tutorial/dna_target.fa").read_text()).values()
        targets = {f"at{k}": bases[k : k + 3000] + "NRY" for k in range(0, len(bases), 3000)}
    else:
        targets = dict(list(proteome.items())[::20]) | {"odd": "BZJUOX*" + model.consensus * 9}
    expected = hmmsearch(data / f"{name}.hmm", targets, "--max", "--nonull2", "-E", "1e9")
    assert len(expected) > 30
    scores = model.score([targets[target] for target in expected])
    assert scores == pytest.approx(list(expected.values()), abs=0.1)


def test_the_nine_domains_of_sevenless_are_hmmers(data):
    lines = (data / "tutorial/7LESS_DROME").read_text().split("\nSQ ")[1].splitlines()[1:-1]
    domains = mk.load(data / "tutorial/fn3.hmm").align("".join("".join(lines).split()))
    table = (data / "expected/fn3_vs_7LESS.domtbl").read_text().splitlines()
    rows = [line.split() for line in table if line[0] != "#"]
    assert len(domains) == len(rows) == 9
    for domain, row in zip(domains, rows, strict=True):
        assert int(row[19]) - 3 <= domain.start < domain.end <= int(row[20]) + 3
    assert domains[6].score == pytest.approx(46.2, abs=0.3)


def test_our_globin_profile_finds_all_45_and_hmmsearch_reads_it(data, hmmsearch, tmp_path):
    model = mk.fit_profile(data / "tutorial/globins4.sto").model
    globins = read_records((data / "tutorial/globins45.fa").read_text())
    hits = model.search(globins, e_value=1e-20)
    assert len(hits) == 45
    model.save(tmp_path / "own.hmm")
    expected = hmmsearch(tmp_path / "own.hmm", globins)
    assert {hit.target: hit.score for hit in hits} == pytest.approx(expected, abs=0.1)


def test_e_values_count_the_hits_among_shuffled_proteins(data, proteome):
    rng = np.random.default_rng(0)
    codes = [np.frombuffer(letters.rstrip("*").encode(), np.uint8) for letters in proteome.values()]
    shuffled = [rng.permutation(own).tobytes().decode() for own in codes * 10]
    hits = mk.fit_profile(data / "tutorial/globins4.sto").model.search(shuffled, e_value=100)
    for level in (10, 100):
        assert level / 3 < sum(hit.e_value <= level for hit in hits) < level * 3


@pytest.mark.parametrize(("alphabet", "positions"), [("ACGT", 45), (AMINO, 70)])
def test_e_values_count_the_hits_among_random_sequences(alphabet, positions):
    rng = np.random.default_rng(6)
    model = mk.fit_profile([random_letters(rng, positions, alphabet)]).model
    background = np.exp(-np.array(model.to_hmmer().splitlines()[-3].split(), float))
    letters = np.frombuffer(alphabet.encode(), np.uint8)
    rows = rng.choice(letters, (12_000, 150), p=background / background.sum())
    hits = model.search([row.tobytes().decode() for row in rows], e_value=100, strand="plus")
    assert 60 < len(hits) < 150


def test_the_filter_loses_no_significant_hit(data):
    model = mk.load(data / "proteome/PF02826.hmm")
    table = read_scores(data / "proteome/PF02826.tbl", column=4)
    hits = model.search(data / PROTEOME, e_value=1e-3)
    assert {hit.target for hit in hits} == {name for name, e in table.items() if e < 1e-3}
    assert hits == model.search(data / PROTEOME, e_value=1e-3, filter=False)
    assert len(model.search(data / PROTEOME, gathering=True)) == 7
