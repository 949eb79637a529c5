"""The parts of the index for any view: those that the file holds, or else worked out when first needed, and kept."""

import threading
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray
from scipy import sparse

from placelore import runtime
from placelore.atlas.categories import lexicon
from placelore.atlas.index import Postings, QueryIndex, Summaries
from placelore.atlas.model import AtlasModel
from placelore.atlas.regions import reasons
from placelore.atlas.view import View, per_view
from placelore.linalg import idf, scaled, shares, telling, unit, with_values
from placelore.storage import replace

_OF_A_DOCUMENT = 6
_WORDS, _LABELS, _CATEGORY_WORDS, _CATEGORY_PLACES = 96, 24, 4, 3
_REGIONS_AT_ONCE = 256


def indexed(model: AtlasModel) -> AtlasModel:
    """The atlas with its index, to be saved."""
    view = model.view()
    notability = view.notability
    every, posted = runtime.together(
        lambda: summaries(view, np.arange(len(view.regions))), lambda: postings(view)
    )
    return replace(
        model,
        index=QueryIndex(
            posted, every, membership(view), notability, pd.DataFrame({"label": labels(view)})
        ),
    )


@per_view
def postings(view: View) -> Postings:
    if view.index is not None:
        return view.index.postings
    corpus = view.corpus
    loudness = np.concatenate([np.ones(len(corpus.places)), 0.5 * np.log1p(corpus.cell_texts)])
    said = scaled(
        with_values(corpus.prominence, np.square), columns=corpus.readable * idf(corpus.prominence)
    )
    built_in, row_of = (
        lexicon.built_in(),
        {kind: row for row, kind in enumerate(view.scores.kinds["kind"])},
    )
    listed = built_in.seeds(corpus.word_index).sum(axis=1) >= 1
    phrases = [
        (" ".join(words), row_of.get(built_in.kinds[kind], -1) if strength >= 1 else -1)
        for words, kinds in built_in.phrases.items()
        for kind, strength in kinds
    ]
    return Postings(
        scaled(corpus.prominence, loudness).T.tocsr(),
        *heaviest(said, _OF_A_DOCUMENT),
        corpus.presence.astype(np.float32),
        np.flatnonzero(listed | (corpus.category_words.sum(axis=0) > 0)),
        pd.DataFrame(phrases, columns=["phrase", "kind"]),
    )


@per_view
def labels(view: View) -> np.ndarray:
    """The user's category labels, commonest first."""
    return (
        view.corpus.place_categories[0]
        if view.index is None
        else view.index.labels["label"].to_numpy(object)
    )


@per_view
def word_labels(view: View) -> ExtensionArray:
    return view.corpus.words["label"].array


@per_view
def place_labels(view: View) -> ExtensionArray:
    """Each place's name, or its category where it has none."""
    places = view.corpus.places
    return (
        places["name"].where(places["name"] != "", places["category"].str.replace("|", "/")).array
    )


@per_view
def directions(view: View, kind: str) -> np.ndarray:
    """The regions, places or words as vectors of length one."""
    return unit(view.vectors(kind))


@per_view
def membership(view: View) -> tuple[np.ndarray, sparse.csr_array]:
    """Each document's group, and regions × groups. A group's documents lie in the same regions, so there are few."""
    if view.index is not None and view.index.membership[1].shape[0] == len(view.filled):
        return view.index.membership
    members = view.corpus.members
    marks = np.random.default_rng(0).random(members.shape[0]) @ members
    _, first, group = np.unique(marks, return_index=True, return_inverse=True)
    return group.astype(np.int32), members[:, first]


@dataclass(frozen=True)
class Groups:
    """Words or places, each under the category that it tells most of, with how well it does."""

    category: np.ndarray
    weight: np.ndarray
    count: int

    def best(self, matrix: sparse.csr_array, size: int) -> np.ndarray:
        """Rows × categories × the heaviest columns."""
        groups = np.append(
            self.category, self.count - 1
        )  # So that every category has one, even without members.
        found = reasons.best(scaled(matrix, columns=self.weight), size, groups)
        return _padded(*found, matrix.shape[0] * self.count, size)[0].reshape(-1, self.count, size)


def evidence(
    view: View, words: sparse.csr_array, places: sparse.csr_array
) -> tuple[Groups, Groups]:
    """Which words and places can explain some categories, given words × categories and places × categories."""
    by_word, by_place, count = words.toarray(), places.toarray().round(1), words.shape[1]
    strength, share = by_word.max(axis=1), by_place.max(axis=1)
    known = view.notability * np.asarray(place_labels(view) != "")
    return (
        Groups(
            by_word.argmax(axis=1),
            np.minimum(strength, 1) * (strength >= 0.6) * view.dispersion,
            count,
        ),
        Groups(by_place.argmax(axis=1), share**4 * (share >= 0.4) * known, count),
    )


def category_reasons(
    why: reasons.Reasons, words: Groups, places: Groups
) -> tuple[np.ndarray, np.ndarray]:
    """Areas × categories × telling words, and the same of the best-known places."""
    return words.best(why.telling_words(), _CATEGORY_WORDS), places.best(
        why.places, _CATEGORY_PLACES
    )


@per_view
def _built_in_evidence(view: View) -> tuple[Groups, Groups]:
    scores = view.scores
    return evidence(view, scores.words @ scores.to_category, scores.places @ scores.to_category)


def _summarise(view: View, rows: np.ndarray) -> tuple[np.ndarray, ...]:
    why, by_label = view.reasons(rows), view.corpus.place_categories[1]
    counts = sparse.csr_array(why.places @ by_label)
    unusual = telling(counts, by_label.sum(axis=0), counts.sum(axis=1))
    words, kinds = (
        heaviest(shares(with_values(weights, np.sqrt)), size)
        for weights, size in ((why.telling_words(view.dispersion**2), _WORDS), (unusual, _LABELS))
    )
    return *words, *kinds, *category_reasons(why, *_built_in_evidence(view))


def heaviest(matrix: sparse.csr_array, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The columns of each row's largest positive entries, padded with −1, and their values."""
    return _padded(*reasons.best(matrix, size), matrix.shape[0], size)


def _padded(
    rows: np.ndarray, columns: np.ndarray, values: np.ndarray, *shape: int
) -> tuple[np.ndarray, np.ndarray]:
    """What ``reasons.best`` gives, as two arrays."""
    found, weights = np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
    at = rows, np.arange(len(rows)) - np.searchsorted(rows, rows)
    found[at], weights[at] = columns, values
    return found, weights


class _Summarised:
    """The summaries of a view's regions, each worked out once."""

    def __init__(self, view: View) -> None:
        self.done, self.lock = np.zeros(len(view.filled), bool), threading.Lock()
        self.arrays: list[np.ndarray] = []
        if view.index is not None:
            stored = [getattr(view.index.summaries, field.name) for field in fields(Summaries)]
            self.add(np.arange(len(stored[0])), stored)

    def add(self, rows: np.ndarray, parts: list[np.ndarray] | tuple[np.ndarray, ...]) -> None:
        with self.lock:
            self.arrays = self.arrays or [
                np.zeros((len(self.done), *part.shape[1:]), part.dtype) for part in parts
            ]
            for array, part in zip(self.arrays, parts, strict=True):
                array[rows] = part
            self.done[rows] = True


_summarised = per_view(_Summarised)


def summaries(view: View, rows: np.ndarray) -> Summaries:
    """Of these regions, in this order."""
    kept = _summarised(view)
    if len(missing := np.unique(rows[~kept.done[rows]])):
        pieces = [
            missing[at : at + _REGIONS_AT_ONCE] for at in range(0, len(missing), _REGIONS_AT_ONCE)
        ]
        runtime.parallel(lambda piece: kept.add(piece, _summarise(view, piece)), pieces)
    return Summaries(*(array[rows] for array in kept.arrays))


def spelt(labels: np.ndarray | ExtensionArray, rows: np.ndarray) -> list[str]:
    """For each row of a padded array, its distinct labels as one text."""
    found = np.full(rows.shape, "", object)
    found[rows >= 0] = np.asarray(labels.take(rows[rows >= 0]), object)
    return [", ".join(filter(None, dict.fromkeys(some))) for some in found.tolist()]


def explained(view: View, words: np.ndarray, places: np.ndarray) -> dict[str, Any]:
    """The columns ``words`` and ``places``, from padded arrays."""
    return {"words": spelt(word_labels(view), words), "places": spelt(place_labels(view), places)}
