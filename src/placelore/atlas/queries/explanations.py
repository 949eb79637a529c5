"""The columns ``words`` and ``places``, which show what stands behind a row of an answer.

Short lists of words, places or labels are kept in a *padded array*: its last axis holds their row
numbers, best first, and is filled up with −1.
"""

import threading
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from pandas.api.extensions import ExtensionArray
from scipy import sparse

from placelore import runtime
from placelore.atlas.index import Summaries
from placelore.atlas.regions import character, reasons
from placelore.atlas.view import View, per_view
from placelore.linalg import scaled, shares, telling, with_values

PADDING = -1

# How many items a region's summary lists.
_WORDS_PER_REGION = 96
_LABELS_PER_REGION = 24
_WORDS_PER_CATEGORY = 4
_PLACES_PER_CATEGORY = 3
_REGIONS_AT_ONCE = 256

# The least score for a category that lets a word or a place explain it.
_LEAST_WORD_SCORE = 0.6
_LEAST_PLACE_SCORE = 0.4
_PLACE_SCORE_POWER = 4  # It favours the places that are wholly of one category.


class Heaviest(NamedTuple):
    """The largest entries of each row of a matrix: their columns, padded, and their values."""

    columns: np.ndarray
    weights: np.ndarray


class CategoryReasons(NamedTuple):
    """Two padded arrays, of regions × categories × telling words, and × notable places."""

    words: np.ndarray
    places: np.ndarray


def heaviest(matrix: sparse.csr_array, count: int) -> Heaviest:
    """Return up to ``count`` of each row's largest positive entries."""
    entries = reasons.best(matrix, count)
    return _padded(entries, matrix.shape[0], count)


def _padded(entries: reasons.Entries, row_count: int, width: int) -> Heaviest:
    """Lay out entries that are sorted by row as two arrays of ``row_count`` × ``width``."""
    columns = np.full((row_count, width), PADDING, np.int32)
    weights = np.zeros((row_count, width), np.float32)
    row_starts = np.searchsorted(entries.rows, entries.rows)
    ranks = np.arange(len(entries.rows)) - row_starts
    columns[entries.rows, ranks] = entries.columns
    weights[entries.rows, ranks] = entries.values
    return Heaviest(columns, weights)


@per_view
def word_labels(view: View) -> ExtensionArray:
    """Return each word as it is shown."""
    return view.corpus.words["label"].array


@per_view
def _place_labels(view: View) -> ExtensionArray:
    """Return each place's name, or its category where it has none."""
    names = view.corpus.places["name"]
    categories = view.corpus.places["category"].str.replace("|", "/")
    return names.where(names != "", categories).array


def as_texts(labels: np.ndarray | ExtensionArray, lists: np.ndarray) -> list[str]:
    """Write out each row of a padded array as one text, of its distinct ``labels``."""
    is_item = lists != PADDING
    items = np.full(lists.shape, "", object)
    items[is_item] = np.asarray(labels.take(lists[is_item]), object)
    texts = []
    for row in items.tolist():
        distinct = filter(None, dict.fromkeys(row))
        texts.append(", ".join(distinct))
    return texts


def as_columns(view: View, words: np.ndarray, places: np.ndarray) -> dict[str, list[str]]:
    """Make the columns ``words`` and ``places`` from two padded arrays."""
    return {
        "words": as_texts(word_labels(view), words),
        "places": as_texts(_place_labels(view), places),
    }


@dataclass(frozen=True)
class _Examples:
    """Words or places, each as an example of the one category for which it scores highest.

    Attributes:
        categories: The number of each one's category.
        weights: How good an example each is. With zero it is never shown.
        category_count: How many categories there are.
    """

    categories: np.ndarray
    weights: np.ndarray
    category_count: int

    def best(self, amounts: sparse.csr_array, count: int) -> np.ndarray:
        """From regions × words or places, make the padded array of regions × categories × those."""
        # The groups are counted by their highest number, and the last may have no example.
        groups = np.append(self.categories, self.category_count - 1)
        weighted = scaled(amounts, columns=self.weights)
        entries = reasons.best(weighted, count, groups)
        list_count = amounts.shape[0] * self.category_count
        lists = _padded(entries, list_count, count).columns
        return lists.reshape(-1, self.category_count, count)


class CategoryExamples:
    """The words and places that can explain each of some categories."""

    def __init__(
        self, view: View, word_scores: sparse.csr_array, place_scores: sparse.csr_array
    ) -> None:
        """Choose them from the matrices of words × categories and places × categories."""
        self._words = _example_words(view, word_scores.toarray())
        self._places = _example_places(view, place_scores.toarray().round(1))

    def within(self, contents: reasons.Reasons) -> CategoryReasons:
        """Return the best of them among the contents of some regions."""
        words = self._words.best(contents.telling_words(), _WORDS_PER_CATEGORY)
        places = self._places.best(contents.places, _PLACES_PER_CATEGORY)
        return CategoryReasons(words, places)


def _example_words(view: View, scores: np.ndarray) -> _Examples:
    """A good example has a high score, and is no local name."""
    highest = scores.max(axis=1)
    strengths = np.where(highest >= _LEAST_WORD_SCORE, np.minimum(highest, 1), 0)
    return _Examples(scores.argmax(axis=1), strengths * view.dispersion, scores.shape[1])


def _example_places(view: View, scores: np.ndarray) -> _Examples:
    """A good example has a high score, is notable, and has a label to show."""
    highest = scores.max(axis=1)
    strengths = np.where(highest >= _LEAST_PLACE_SCORE, highest**_PLACE_SCORE_POWER, 0)
    has_label = np.asarray(_place_labels(view) != "")
    notability = np.where(has_label, view.notability, 0)
    return _Examples(scores.argmax(axis=1), strengths * notability, scores.shape[1])


@per_view
def _built_in_examples(view: View) -> CategoryExamples:
    scores = view.scores
    word_scores = scores.words @ scores.to_category
    place_scores = scores.places @ scores.to_category
    return CategoryExamples(view, word_scores, place_scores)


def summaries(view: View, rows: np.ndarray) -> Summaries:
    """Return the summaries of the regions in these rows, in that order."""
    store = _summary_store(view)

    def summarise(batch: np.ndarray) -> None:
        store.add(batch, _summarised(view, batch))

    missing = np.unique(rows[~store.is_known[rows]])
    if len(missing):
        starts = range(0, len(missing), _REGIONS_AT_ONCE)
        batches = [missing[start : start + _REGIONS_AT_ONCE] for start in starts]
        runtime.parallel(summarise, batches)
    return store.take(rows)


def _summarised(view: View, rows: np.ndarray) -> Summaries:
    """Work out the summaries of the regions in these rows."""
    contents = view.reasons(rows)
    # Bus stops and the like play no part in likeness, so they do not explain it either.
    telling_members = scaled(contents.members, columns=_telling_documents(view))
    essentials = reasons.Reasons(view.corpus, telling_members)
    telling_words = essentials.telling_words(view.dispersion**2)
    words = heaviest(_damped_shares(telling_words), _WORDS_PER_REGION)

    _, place_labels = view.corpus.place_categories
    label_counts = sparse.csr_array(essentials.places @ place_labels)
    telling_labels = telling(label_counts, place_labels.sum(axis=0), label_counts.sum(axis=1))
    labels = heaviest(_damped_shares(telling_labels), _LABELS_PER_REGION)

    by_category = _built_in_examples(view).within(contents)
    return Summaries(
        words=words.columns,
        word_weights=words.weights,
        labels=labels.columns,
        label_weights=labels.weights,
        category_words=by_category.words,
        category_places=by_category.places,
    )


@per_view
def _telling_documents(view: View) -> np.ndarray:
    return character.telling_documents(view.corpus)


def _damped_shares(weights: sparse.csr_array) -> sparse.csr_array:
    """Scale each row's square roots to sum to one, so that no single item takes nearly all."""
    return shares(with_values(weights, np.sqrt))


class _SummaryStore:
    """The summaries of a view's regions, as far as they are known. Threads share it."""

    def __init__(self, view: View) -> None:
        self.is_known = np.zeros(len(view.filled), bool)
        self._arrays: dict[str, np.ndarray] = {}
        self._lock = threading.Lock()
        if view.index is not None:
            # Regions that were added since the index was made come after those that it has.
            saved = view.index.summaries
            self.add(np.arange(len(saved.words)), saved)

    def add(self, rows: np.ndarray, new: Summaries) -> None:
        with self._lock:
            for field in fields(Summaries):
                values = getattr(new, field.name)
                if field.name not in self._arrays:
                    shape = (len(self.is_known), *values.shape[1:])
                    self._arrays[field.name] = np.zeros(shape, values.dtype)
                self._arrays[field.name][rows] = values
            self.is_known[rows] = True

    def take(self, rows: np.ndarray) -> Summaries:
        arrays = {name: array[rows] for name, array in self._arrays.items()}
        return Summaries(**arrays)


_summary_store = per_view(_SummaryStore)
