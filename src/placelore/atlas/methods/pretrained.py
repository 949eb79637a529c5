"""What an atlas takes from ``--word-vectors``.

Any pretrained model gives starting vectors for the city's words, and synonyms for the words that
the city never uses. A sentence model also gives *topics*, by which a query is matched by meaning.
"""

from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import numpy as np
import pandas as pd

from placelore import runtime
from placelore.atlas.categories.lexicon import as_phrase
from placelore.atlas.categories.topics import PROBE, Topics
from placelore.atlas.corpus.corpus import Corpus
from placelore.linalg import unit
from placelore.storage import replace
from placelore.text.pretrained.encoders import NoEncoderError, SentenceEncoder, read_encoder
from placelore.text.pretrained.files import ModelFiles
from placelore.text.pretrained.word_vectors import WordVectors, read_word_vectors
from placelore.text.tokens import tokens

_MOST_OUTSIDE_WORDS = 50_000
_MOST_CITY_WORDS = 15_000
_SYNONYMS_PER_WORD = 3
_LEAST_LIKENESS = 0.3  # A cosine.
_WORDS_PER_PIECE = 1000
_MOST_TOPICS = 3000
_PURPOSE_WEIGHT = 3  # What people go to a place for, against its name.


@dataclass(frozen=True)
class Pretrained:
    """A pretrained model.

    Attributes:
        words: Its vectors of single words.
        source: The file or folder that it came from, or its name on the Hugging Face hub.
        encoder: What reads whole sentences, if it is a sentence model.
    """

    words: WordVectors
    source: str
    encoder: SentenceEncoder | None = None


def read(source: str) -> Pretrained:
    """Read a file of word vectors, a model's folder, or a model of this name on the hub."""
    path = Path(source).expanduser()
    if path.is_file():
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
    """Return the city's words × dim: their pretrained vectors along the main axes of those.

    A word that the table lacks gets zeros.
    """
    pretrained = table.of(corpus.word_index)
    _, weakest_first = np.linalg.eigh(pretrained.T @ pretrained)
    axes = np.fliplr(weakest_first)[:, :dim]

    # The table may have fewer dimensions than the atlas.
    vectors = np.zeros((len(corpus.words), dim), np.float32)
    vectors[:, : axes.shape[1]] = unit(pretrained @ axes)
    known_count = pretrained.any(axis=1).sum()
    runtime.say(f"{known_count:,} of {len(pretrained):,} words start from pretrained vectors.")
    return vectors


def synonyms(table: WordVectors, corpus: Corpus) -> pd.DataFrame:
    """Find, for words that the city never uses, the closest that it does.

    Returns:
        A row for each pair: the outside ``word``, the city's ``near`` one, and their ``likeness``.
    """
    commonest_first = corpus.word_index[np.argsort(-corpus.presence, kind="stable")]
    city_words = commonest_first[commonest_first.isin(table.words)][:_MOST_CITY_WORDS]
    city_vectors = table.of(city_words)
    outside_rows = np.flatnonzero(~table.words.isin(corpus.word_index))[:_MOST_OUTSIDE_WORDS]
    count = min(_SYNONYMS_PER_WORD, len(city_words))

    def closest_from(first: int) -> pd.DataFrame:
        rows = outside_rows[first : first + _WORDS_PER_PIECE]
        likeness = table.vectors[rows] @ city_vectors.T
        closest = np.zeros((len(rows), count), int)
        if closest.size:
            closest = np.argpartition(-likeness, count - 1, axis=1)[:, :count]
        return pd.DataFrame(
            {
                "word": table.words[np.repeat(rows, count)],
                "near": city_words[closest.ravel()],
                "likeness": np.take_along_axis(likeness, closest, axis=1).ravel(),
            }
        )

    # Without any outside words there is still one piece, which gives the table its columns.
    firsts = range(0, max(len(outside_rows), 1), _WORDS_PER_PIECE)
    pairs = pd.concat(runtime.parallel(closest_from, firsts), ignore_index=True)
    return pairs[pairs["likeness"] >= _LEAST_LIKENESS].reset_index(drop=True)


def topics(corpus: Corpus, source: str, encoder: SentenceEncoder) -> Topics | None:
    """Return the city's sorts of place as a sentence model reads them, or None if it has none."""
    purposes = _purposes()
    names, sizes = _topic_names(corpus, list(purposes))
    if not names:
        return None

    purpose_of_key = {_key(phrase): purpose for phrase, purpose in purposes.items()}
    plain_names = [name.lower().replace(" / ", " or ").replace("_", " ") for name in names]
    keys = [_longest_key_in(name, list(purpose_of_key)) for name in plain_names]
    used_keys = sorted({key for key in keys if key})

    name_sentences = [f"go to the {name}" for name in plain_names]
    purpose_sentences = [purpose_of_key[key] for key in used_keys]
    encoded = encoder([PROBE, *name_sentences, *purpose_sentences])
    probe = encoded[0]
    by_name, used_purposes = np.split(encoded[1:], [len(names)])

    # A topic with no listed purpose has its name in the place of one.
    by_purpose = by_name.copy()
    for row, key in enumerate(keys):
        if key:
            by_purpose[row] = used_purposes[used_keys.index(key)]
    with_purpose = unit(by_name + _PURPOSE_WEIGHT * by_purpose)
    vectors = np.stack([by_name, with_purpose], axis=1)
    return Topics(source, probe, names, vectors, sizes.astype(np.float32))


def refreshed(old: Topics, corpus: Corpus) -> Topics | None:
    """Return the topics of an updated corpus. Without the model, the old ones that remain do."""
    if not isinstance(old.encoder, str):
        return topics(corpus, old.source, old.encoder)
    runtime.say(
        f"The sentence model {old.name} is not here, "
        "so new categories will be found by their words alone."
    )
    labels, _ = corpus.place_categories
    if not len(labels):
        return old
    kept = np.flatnonzero(np.isin(old.names, labels))
    if not len(kept):
        return None
    names = [old.names[row] for row in kept]
    return replace(old, names=names, vectors=old.vectors[kept], sizes=old.sizes[kept])


def _topic_names(corpus: Corpus, listed: list[str]) -> tuple[list[str], np.ndarray]:
    """Return the topics' names, and how many documents each has.

    They are the places' categories or, without any, the ``listed`` phrases whose words are in use.
    """
    labels, place_labels = corpus.place_categories
    if len(labels):
        sizes = place_labels.sum(axis=0)
        return labels[:_MOST_TOPICS].tolist(), sizes[:_MOST_TOPICS]

    size_of_phrase = {}
    for phrase in listed:
        rows = corpus.word_index.get_indexer(tokens(phrase))
        if (rows >= 0).all():
            size_of_phrase[phrase] = corpus.presence[rows].min()
    return list(size_of_phrase), np.array(list(size_of_phrase.values()))


def _key(phrase: str) -> str:
    """Spell a phrase with a space round each word, so that only whole words can match within it."""
    return f" {' '.join(as_phrase(phrase))} "


def _longest_key_in(name: str, keys: list[str]) -> str | None:
    name_key = _key(name)
    contained = [key for key in keys if key in name_key]
    return max(contained, key=len, default=None)


def _purposes() -> dict[str, str]:
    """Return what people go there for, by each listed name of a sort of place."""
    text = resources.files(__package__).joinpath("purposes.txt").read_text("utf-8")
    purposes = {}
    for line in text.splitlines():
        if not line or line.startswith("#"):
            continue
        phrases, purpose = line.split(": ")
        for phrase in phrases.split(", "):
            purposes[phrase] = purpose
    return purposes
