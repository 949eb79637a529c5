"""The words and places that stand behind an answer."""

from functools import cached_property

import numpy as np
from scipy import sparse

from placelore.atlas.categories.scores import CategoryScores
from placelore.atlas.corpus.corpus import Corpus
from placelore.linalg import row_numbers, scaled, telling

_LONG_NAME = 32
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
_MINOR_KINDS = ("bus", "road", "motoring", "everyday services", "gallery", "apartments")


def best(
    matrix: sparse.csr_array, count: int, groups: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (row, column, value) of each row's largest positive entries, in order; of each group of columns, if given."""
    rows, keep = row_numbers(matrix).astype(np.int64), matrix.data > 0
    rows, columns, values = rows[keep], matrix.indices[keep], matrix.data[keep].astype(np.float32)
    if groups is not None:
        rows = rows * (groups.max(initial=0) + 1) + groups[columns]
    order = np.argsort(
        (rows << 32) - values.view(np.int32), kind="stable"
    )  # Positive floats sort as their bits do.
    rows = rows[order]
    starts = np.flatnonzero(np.diff(rows, prepend=-1))
    first = np.arange(len(rows)) - np.repeat(starts, np.diff(starts, append=len(rows))) < count
    return rows[first], columns[order][first], values[order][first]


def joined(size: int, rows: np.ndarray, labels: list[str] | np.ndarray) -> np.ndarray:
    """For each of ``size`` rows, its distinct labels as one text."""
    lists: list[dict[str, None]] = [{} for _ in range(size)]
    for row, label in zip(rows.tolist(), labels, strict=True):
        lists[row][label] = None
    return np.array([", ".join(one) for one in lists], object)


class Reasons:
    """Words and places for some areas, given as areas × documents."""

    def __init__(self, corpus: Corpus, members: sparse.csr_array) -> None:
        self.corpus, self.members, self.size = corpus, members, members.shape[0]
        self.places = sparse.csr_array(members[:, : len(corpus.places)])

    @cached_property
    def _telling(self) -> sparse.csr_array:
        counts = self.members @ self.corpus.bags
        return scaled(
            telling(counts, self.corpus.presence, counts.sum(axis=1)), columns=self.corpus.readable
        )

    def telling_words(self, among: np.ndarray | None = None) -> sparse.csr_array:
        """Areas × words: how much each word sets the area apart. ``among`` weighs the words."""
        return self._telling if among is None else scaled(self._telling, columns=among)

    def words(self, weights: sparse.csr_array, count: int = 6) -> np.ndarray:
        """The heaviest words of each row, as text."""
        rows, columns, _ = best(weights, count)
        return joined(weights.shape[0], rows, self.corpus.word_labels[columns])


def texts_about(corpus: Corpus, scores: CategoryScores) -> np.ndarray:
    """About how many texts each place has: those at its door, and its reviews."""
    return (
        scores.venues @ corpus.cells["texts"].to_numpy(np.float32)
        + corpus.review_words.sum(axis=1) / 5
    )


def notability(corpus: Corpus, scores: CategoryScores) -> np.ndarray:
    """How well each place stands for its area: briefly named, much written about, a landmark, no chain or home."""
    places, of_kind = corpus.places, scores.places
    texts = texts_about(corpus, scores)
    rarity = of_kind @ np.log((len(places) + 1) / (of_kind.sum(axis=0) + 1))
    codes, _ = places["name"].factorize()
    named = np.where(places["name"] != "", 1 / np.sqrt(np.bincount(codes)[codes]), 0) + 0.02
    brief = _LONG_NAME / np.maximum(places["name"].str.len().to_numpy(), _LONG_NAME)
    described = 0.3 * np.log1p(corpus.name_words.sum(axis=1))
    kinds = scores.kinds["kind"]
    standing = (
        1 + of_kind @ (0.5 * kinds.isin(LANDMARK_KINDS) - 0.4 * kinds.isin(_MINOR_KINDS)).to_numpy()
    )
    public = corpus.public & (of_kind @ (kinds == "home").to_numpy(np.float32) <= 0.5)
    return named * brief * standing * public * (1 + np.log1p(texts) + 0.5 * rarity + described)
