"""Markov chains on public data: published counts, and an independent Kneser-Ney model."""

import gzip
from collections import Counter, defaultdict
from math import exp, fsum, log

import numpy as np
import pytest

import markovkit as mk


def test_alofi_has_its_published_matrix_and_stationary_distribution(published):
    chain = mk.fit_chain(published("rainfall/alofi.csv")["rain_mm"]).model
    expected = [
        [0.6605839, 0.2299270, 0.1094891],
        [0.4625850, 0.3061224, 0.2312925],
        [0.1976285, 0.3122530, 0.4901186],
    ]
    assert chain.symbols == ["0", "1-5", "6+"]
    assert chain.transitions == pytest.approx(np.array(expected), abs=5e-8)
    assert chain.stationary() == pytest.approx([0.5008871, 0.2693656, 0.2297473], abs=5e-8)


def test_snoqualmie_counts_no_transition_across_years(published):
    years = published("rainfall/snoqualmie_january.csv").groupby("year")["wet"]
    chain = mk.fit_chain([days for _, days in years]).model
    assert chain.counts.tolist() == [[186, 123], [128, 643]]


@pytest.mark.filterwarnings("ignore::markovkit.FitWarning")
def test_the_geyser_needs_order_two(published):
    long = (published("geyser/geyser.csv")["duration"] >= 3).astype(int)
    assert mk.fit_chain(long).model.counts.tolist() == [[0, 104], [105, 89]]
    second = mk.fit_chain(long, order=2).model
    assert second.contexts == [(0, 1), (1, 0), (1, 1)]
    assert second.counts.tolist() == [[69, 35], [0, 104], [35, 54]]
    for criterion in "aic", "bic", "likelihood-ratio":
        assert mk.select_chain(long, criterion=criterion).best.model.order == 2


def sentences(folder, part):
    with gzip.open(folder / f"language/en_ewt-ud-{part}.conllu.gz", "rt", encoding="utf-8") as file:
        blocks = file.read().strip().split("\n\n")
    rows = ([line.split("\t") for line in block.split("\n")] for block in blocks)
    return [[row[1] for row in block if row[0].isdigit()] for block in rows]


def trigrams(sentence):
    padded = ["<s>", "<s>", *sentence, "</s>"]
    return zip(padded, padded[1:], padded[2:], strict=False)


class KneserNey:
    """Chen and Goodman's interpolated model, straight from its formulas."""

    def __init__(self, text, modified):
        self.words = {word for sentence in text for word in sentence} | {"</s>", "<unk>"}
        self.counts, self.totals, self.freed = {}, Counter(), defaultdict(float)
        level = Counter(gram for sentence in text for gram in trigrams(sentence))
        for _ in range(3):
            n = Counter(level.values())
            y = n[1] / (n[1] + 2 * n[2])
            discounts = [k - (k + 1) * y * n[k + 1] / n[k] if modified else y for k in (1, 2, 3)]
            for gram, count in level.items():
                discount = discounts[min(count, 3) - 1]
                self.counts[gram] = count - discount
                self.totals[gram[:-1]] += count
                self.freed[gram[:-1]] += discount
            level = Counter(gram[1:] for gram in level)

    def probability(self, gram):
        lower = self.probability(gram[1:]) if len(gram) > 1 else 1 / len(self.words)
        total = self.totals[gram[:-1]]
        return (
            (self.counts.get(gram, 0) + self.freed[gram[:-1]] * lower) / total if total else lower
        )

    def perplexity(self, text):
        known = ([word if word in self.words else "<unk>" for word in own] for own in text)
        logs = [log(self.probability(gram)) for own in known for gram in trigrams(own)]
        return exp(-fsum(logs) / len(logs))


@pytest.mark.parametrize("smoothing", ["kneser-ney", "modified-kneser-ney"])
def test_word_trigrams_agree_with_an_independent_kneser_ney(public_data, smoothing):
    train, test = sentences(public_data, "train"), sentences(public_data, "test")
    options = {"smoothing": smoothing, "boundaries": True, "unknown": "<unk>"}
    chain = mk.fit_chain(mk.Sequences(train), order=2, **options).model
    expected = KneserNey(train, smoothing.startswith("modified")).perplexity(test)
    assert chain.perplexity(mk.Sequences(test)) == pytest.approx(expected, rel=1e-12)
    # The first words of held-out sentences give contexts that are seen, half seen and unseen.
    for history in [[], *(sentence[:3] for sentence in test[:200])]:
        assert chain.predict(history).sum() == pytest.approx(1, abs=1e-12)
    assert chain.predict(["of", "the"], steps=3).sum() == pytest.approx(1, abs=1e-12)
