"""The words and places that stand behind an answer."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from placelore.atlas.categories.scores import CategoryScores
from placelore.atlas.corpus.corpus import Corpus
from placelore.linalg import row_numbers, scaled, telling

LANDMARK_KINDS = (
    "theatre",
    "museum",
    "stadium",
    "zoo",
    "university",
    "park",
    "worship",
    "rail",
    "airport",
    "ferry",
)
_MINOR_KINDS = (
    "bus",
    "road",
    "motoring",
    "everyday services",
    "gallery",
    "public art",
    "apartments",
)
MOSTLY = 0.5  # A place is of a kind if its score for that is above this.

_WORDS_PER_REVIEW = 5
# What a place's notability is made of.
_LANDMARK_BONUS = 0.5
_MINOR_PENALTY = 0.4
_RARITY_WEIGHT = 0.5
_DESCRIPTION_WEIGHT = 0.3
_NAMELESS = 0.02  # Against 1 for a name that no other place has.
_LONG_NAME = 32  # In characters.


class Entries(NamedTuple):
    """Some entries of a matrix."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray


def best(matrix: sparse.csr_array, count: int, groups: np.ndarray | None = None) -> Entries:
    """Return the largest positive entries of each row, by row and then largest first.

    Args:
        matrix: The matrix to pick from.
        count: The most entries of one row.
        groups: The number of each column's group. If given, each group of each row counts as a row
            of its own, whose number is row × the number of groups + group.
    """
    is_positive = matrix.data > 0
    rows = row_numbers(matrix)[is_positive].astype(np.int64)
    columns = matrix.indices[is_positive]
    values = matrix.data[is_positive].astype(np.float32)
    if groups is not None:
        group_count = groups.max(initial=0) + 1
        rows = rows * group_count + groups[columns]

    # Positive floats sort as their bits do, so one integer orders by row and by falling value.
    order = np.argsort((rows << 32) - values.view(np.int32), kind="stable")
    rows = rows[order]
    row_starts = np.flatnonzero(np.diff(rows, prepend=-1))
    row_lengths = np.diff(row_starts, append=len(rows))
    ranks = np.arange(len(rows)) - np.repeat(row_starts, row_lengths)
    is_among_best = ranks < count
    chosen = order[is_among_best]
    return Entries(rows[is_among_best], columns[chosen], values[chosen])


def joined(size: int, rows: np.ndarray, labels: list[str] | np.ndarray) -> np.ndarray:
    """Return a text for each of ``size`` rows, which lists its distinct labels in their order.

    Args:
        size: How many rows there are.
        rows: The row of each label.
        labels: The labels.
    """
    labels_of_row: list[list[str]] = [[] for _ in range(size)]
    for row, label in zip(rows.tolist(), labels, strict=True):
        labels_of_row[row].append(label)
    texts = [", ".join(dict.fromkeys(row_labels)) for row_labels in labels_of_row]
    return np.array(texts, object)


class Reasons:
    """The words and places of some areas.

    Attributes:
        corpus: The corpus that the areas' documents are in.
        members: Areas × documents.
        size: How many areas there are.
        places: Areas × places.
    """

    def __init__(self, corpus: Corpus, members: sparse.csr_array) -> None:
        self.corpus = corpus
        self.members = members
        self.size = members.shape[0]
        self.places = sparse.csr_array(members[:, : len(corpus.places)])

    @cached_property
    def _keyness(self) -> sparse.csr_array:
        counts = self.members @ self.corpus.bags
        keyness = telling(counts, self.corpus.presence, counts.sum(axis=1))
        return scaled(keyness, columns=self.corpus.readable)

    def telling_words(self, among: np.ndarray | None = None) -> sparse.csr_array:
        """Return areas × words: how far each sets the area apart, times its weight ``among``."""
        if among is None:
            return self._keyness
        return scaled(self._keyness, columns=among)

    def words(self, weights: sparse.csr_array, count: int = 6) -> np.ndarray:
        """Return a text for each row of a matrix of rows × words, which lists its heaviest."""
        heaviest = best(weights, count)
        labels = self.corpus.word_labels[heaviest.columns]
        return joined(weights.shape[0], heaviest.rows, labels)


def texts_about(corpus: Corpus, scores: CategoryScores) -> np.ndarray:
    """Return about how many texts each place has: those written there, and its reviews."""
    written_there = scores.venues @ corpus.cells["texts"].to_numpy(np.float32)
    reviews = corpus.review_words.sum(axis=1) / _WORDS_PER_REVIEW
    return written_there + reviews


def notability(corpus: Corpus, scores: CategoryScores) -> np.ndarray:
    """Return how well each place stands for its area. It is zero for a home.

    A notable place has a short name of its own, is of a rare kind or a landmark, and is much
    written about.
    """
    names = corpus.places["name"]
    name_codes, _ = names.factorize()
    namesakes = np.bincount(name_codes)[name_codes]
    has_name = names != ""
    uniqueness = np.where(has_name, 1 / np.sqrt(namesakes), 0) + _NAMELESS
    brevity = _LONG_NAME / np.maximum(names.str.len().to_numpy(), _LONG_NAME)

    kinds = scores.kinds["kind"]
    bonus = _LANDMARK_BONUS * kinds.isin(LANDMARK_KINDS)
    penalty = _MINOR_PENALTY * kinds.isin(_MINOR_KINDS)
    standing = 1 + scores.places @ (bonus - penalty).to_numpy()

    home_score = scores.places @ (kinds == "home").to_numpy(np.float32)
    is_public = corpus.public & (home_score <= MOSTLY)

    kind_sizes = scores.places.sum(axis=0)
    kind_rarity = np.log((len(names) + 1) / (kind_sizes + 1))
    rarity = _RARITY_WEIGHT * (scores.places @ kind_rarity)
    description = _DESCRIPTION_WEIGHT * np.log1p(corpus.name_words.sum(axis=1))
    interest = 1 + np.log1p(texts_about(corpus, scores)) + rarity + description
    return np.where(is_public, uniqueness * brevity * standing * interest, 0)
