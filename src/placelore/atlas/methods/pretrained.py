"""What an atlas takes from `--word-vectors`: starting vectors, near words, and with a sentence model, topics."""

from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import numpy as np
import pandas as pd

from placelore import runtime
from placelore.atlas.categories.topics import PROBE, Topics
from placelore.atlas.corpus.corpus import Corpus
from placelore.linalg import unit
from placelore.storage import replace
from placelore.text.pretrained.encoders import NoEncoderError, SentenceEncoder, read_encoder
from placelore.text.pretrained.files import ModelFiles
from placelore.text.pretrained.word_vectors import WordVectors, read_word_vectors
from placelore.text.tokens import singular, tokens

_OUTSIDE_WORDS, _CITY_WORDS, _SYNONYMS = 50_000, 15_000, 3
_CLOSE = 0.3
_MOST_TOPICS = 3000


@dataclass(frozen=True)
class Pretrained:
    words: WordVectors
    source: str
    encoder: SentenceEncoder | None = None


def read(source: str) -> Pretrained:
    """From a file, a model's folder, or a model's name on the Hugging Face hub."""
    if (path := Path(source).expanduser()).is_file():
        return Pretrained(read_word_vectors(path), source)
    files = ModelFiles(source, download=True)
    words = read_word_vectors(files)
    try:
        return Pretrained(words, files.source, read_encoder(files))
    except NoEncoderError as reason:
        runtime.say(
            f"Only the token table of {source} is used. It cannot read whole queries, as {reason}."
        )
        return Pretrained(words, files.source)


def start(table: WordVectors, corpus: Corpus, dim: int) -> np.ndarray:
    """The city's words × dim: the main axes of their pretrained vectors, and zeros for the words that have none."""
    known, vectors = table.of(corpus.word_index), np.zeros((len(corpus.words), dim), np.float32)
    axes = np.linalg.eigh(known.T @ known)[1][:, ::-1][:, :dim]
    vectors[:, : axes.shape[1]] = unit(known @ axes)
    runtime.say(
        f"{known.any(axis=1).sum():,} of {len(known):,} words start from pretrained vectors."
    )
    return vectors


def synonyms(table: WordVectors, corpus: Corpus) -> pd.DataFrame:
    """For words that the city never uses, the closest that it does: word, near, likeness."""
    common = corpus.word_index[np.argsort(-corpus.presence, kind="stable")]
    own = common[common.isin(table.words)][:_CITY_WORDS]
    targets = table.of(own)
    outside = np.flatnonzero(~table.words.isin(corpus.word_index))[
        : _OUTSIDE_WORDS if len(own) else 0
    ]
    count = min(_SYNONYMS, len(own))

    def closest(at: int) -> pd.DataFrame:
        rows = outside[at : at + 1000]
        likeness = table.vectors[rows] @ targets.T
        best = (
            np.argpartition(-likeness, count - 1, axis=1)[:, :count]
            if len(rows)
            else np.zeros((0, count), int)
        )
        values = np.take_along_axis(likeness, best, axis=1).ravel()
        return pd.DataFrame(
            {
                "word": table.words[np.repeat(rows, count)],
                "near": own[best.ravel()],
                "likeness": values,
            }
        )

    found = pd.concat(
        runtime.parallel(closest, range(0, max(len(outside), 1), 1000)), ignore_index=True
    )
    return found[found["likeness"] >= _CLOSE].reset_index(drop=True)


def topics(corpus: Corpus, source: str, encoder: SentenceEncoder) -> Topics | None:
    """The city's categories as the model reads them. Without any, the listed kinds that its words name."""
    labels, places = corpus.place_categories
    names, sizes, purposes = (
        labels[:_MOST_TOPICS].tolist(),
        places.sum(axis=0)[:_MOST_TOPICS],
        _purposes(),
    )
    if not names:
        names = [
            phrase
            for phrase in purposes
            if all(word in corpus.word_index for word in tokens(phrase))
        ]
        sizes = np.array(
            [corpus.presence[corpus.word_index.get_indexer(tokens(name))].min() for name in names]
        )
    if not names:
        return None
    keys = {_key(phrase): purpose for phrase, purpose in purposes.items()}
    plain = [name.lower().replace(" / ", " or ").replace("_", " ") for name in names]
    found = [
        max((key for key in keys if key in whole), key=len, default=None)
        for whole in map(_key, plain)
    ]
    used = sorted(set(filter(None, found)))
    vectors = encoder(
        [PROBE, *(f"go to the {name}" for name in plain), *(keys[key] for key in used)]
    )
    probe, named, explained = vectors[0], vectors[1 : len(names) + 1], vectors[len(names) + 1 :]
    purpose = np.array(
        [explained[used.index(key)] if key else own for key, own in zip(found, named, strict=True)]
    )
    return Topics(
        source,
        probe,
        names,
        np.stack([named, unit(named + 3 * purpose)], axis=1),
        sizes.astype(np.float32),
    )


def refreshed(old: Topics, corpus: Corpus) -> Topics | None:
    """The topics of an updated corpus. If the model is not to be had, those of the old ones that remain."""
    if not isinstance(old.encoder, str):
        return topics(corpus, old.source, old.encoder)
    runtime.say(
        f"The sentence model {old.name} is not here, so new categories will be found by their words alone."
    )
    labels = corpus.place_categories[0]
    kept = np.flatnonzero(np.isin(old.names, labels) | (len(labels) == 0))
    names = [old.names[row] for row in kept]
    return (
        replace(old, names=names, vectors=old.vectors[kept], sizes=old.sizes[kept])
        if names
        else None
    )


def _key(phrase: str) -> str:
    return f" {' '.join(map(singular, tokens(phrase)))} "


def _purposes() -> dict[str, str]:
    lines = resources.files(__package__).joinpath("purposes.txt").read_text("utf-8").splitlines()
    pairs = [line.split(": ") for line in lines if line and not line.startswith("#")]
    return {phrase: purpose for phrases, purpose in pairs for phrase in phrases.split(", ")}
