"""The tagger, on a language whose words follow Zipf's law. A size is the number of words."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

import markovkit as mk

from ..row import Floor, Job, Peer, Row
from .saved import file_rows

TAGS, TRAINED_ON = 23, 13_000


@cache
def _corpus(size: int, folder: Path, seed: int = 0) -> tuple[mk.Corpus, Path]:
    """Three tags share each ending, and so many of their words."""
    moves = np.random.default_rng(0).dirichlet(np.full(TAGS, 0.2), TAGS)
    chain_of_tags = mk.HMM(np.full(TAGS, 1 / TAGS), moves, mk.Poisson(np.ones(TAGS)))
    tags = chain_of_tags.sample(size, seed=seed).states
    rng = np.random.default_rng(seed)
    spelt = str.maketrans("0123456789", "aeikmnoßst")
    stems = rng.zipf(1.4, size) % 100_000 * (1 + tags % 3)
    lines, number = [], 0
    for stem, tag, last in zip(stems, tags, rng.random(size) < 0.07, strict=True):
        number += 1
        word = f"{stem}{tag // 3 + 10}".translate(spelt)
        lines.append(f"{number}\t{word}\t_\tT{tag}\t_\t_\t_\t_\t_\t_\n" + "\n" * int(last))
        number *= not last
    path = folder / f"corpus-{size}-{seed}.conllu"
    path.write_text("".join(lines), encoding="utf-8")
    return mk.read_corpus(path), path


@cache
def _model(size: int, folder: Path) -> tuple[mk.Tagger, Path]:
    model = mk.fit_tagger(_corpus(size, folder)[0]).model
    model.save(path := folder / f"tagger-{size}.json")
    return model, path


def _read(size: int, folder: Path) -> Job:
    path = _corpus(size, folder)[1]
    return Job(
        python=lambda: mk.read_corpus(path),
        cpp=["corpus-read", path],
        beside=Peer("str.split", lambda: path.read_text("utf-8").split("\t")),
    )


def _fit(size: int, folder: Path) -> Job:
    corpus, path = _corpus(size, folder)
    words, tags = corpus.words, corpus.tags

    def count() -> object:
        flat = list(chain(*tags))
        return Counter(zip(chain(*words), flat, strict=True)), Counter(pairwise(pairwise(flat)))

    return Job(
        python=lambda: mk.fit_tagger(words, tags),
        cpp=["tagger-fit", path],
        program=["fit", "tagger", path],
        beside=Floor("Counter of words and trigrams", count),
    )


def _verb(name: str, peer_verb: str) -> Callable[[int, Path], Job]:
    """The peer's model is only of the first order, and its words are numbered already."""

    def job(size: int, folder: Path) -> Job:
        from hmmlearn.hmm import CategoricalHMM

        (model, saved), (corpus, path) = _model(TRAINED_ON, folder), _corpus(size, folder, 1)
        words = corpus.words
        given: tuple[Any, ...] = (words,) if name in ("tag", "smooth") else (words, corpus.tags)
        peer = CategoricalHMM(TAGS, n_features=TAGS, implementation="scaling")
        peer.transmat_ = peer.emissionprob_ = np.full((TAGS, TAGS), 1 / TAGS)
        peer.startprob_ = peer.transmat_[0]
        numbered = np.zeros((size, 1), int), [len(sentence) for sentence in words]
        return Job(
            python=lambda: getattr(model, name)(*given),
            cpp=[f"tagger-{name}", saved, path],
            program=["tag", saved, path] if name == "evaluate" else [],
            beside=Peer("hmmlearn, first order", lambda: getattr(peer, peer_verb)(*numbered)),
        )

    return job


ROWS = [
    Row("corpus read", 130, TRAINED_ON, _read),
    Row("tagger fit", 130, TRAINED_ON, _fit),
    Row("tagger tag", 17, 7000, _verb("tag", "predict")),
    Row("tagger smooth", 17, 7000, _verb("smooth", "predict_proba")),
    Row("tagger evaluate", 17, 7000, _verb("evaluate", "predict")),
    Row("tagger log_probability", 17, 7000, _verb("log_probability", "score")),
    *file_rows("tagger", 130, TRAINED_ON, lambda size, folder: _model(size, folder)[1]),
]
