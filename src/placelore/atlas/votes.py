"""Each place and each cell of texts votes for the kinds of place that it seems to be."""

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.city import City
from placelore.atlas.lexicon import Lexicon
from placelore.atlas.surroundings import in_km
from placelore.linalg import scaled, with_values

_LEARNT = 3.0  # A learnt word against a listed one. Learnt words are many, but each is unsure.
_DOUBT = 0.1  # Evidence of this size makes half a vote.
_UNSEEN = 2.0  # A word starts as if it had been met this often, pointing nowhere.
_SAME_VENUE_KM = 0.02
_BORROWED = 0.7
_SMALLEST = 0.02


def _as_votes(evidence: sparse.csr_array) -> sparse.csr_array:
    votes = scaled(evidence, 1 / (evidence.sum(axis=1) + _DOUBT))
    return with_values(votes, lambda share: np.where(share < _SMALLEST, 0, share))


def _labelled(city: City, lexicon: Lexicon) -> sparse.csr_array:
    """Places × kinds, by the category or, where that says nothing, by the name."""
    by_category = lexicon.read(city.places["category"])
    sure = by_category.sum(axis=1)
    by_name = lexicon.read(city.places["name"].where(sure == 0, ""))
    return scaled(by_category, 1 / np.maximum(sure, 1e-6)) + by_name


def learn_words(city: City, lexicon: Lexicon, labelled: sparse.csr_array) -> sparse.csr_array:
    """Words × kinds: the listed words, and those that keep their company more than chance would have it.

    So a chain's name, a dish, or a word of another language comes to stand for a kind.
    """
    seeds, words = lexicon.seeds(city.word_index), city.prominence
    votes = sparse.vstack([labelled, cell_votes(city, seeds)], format="csr")
    company = (words.T @ votes).toarray() / (words.sum(axis=0)[:, None] + _UNSEEN)
    same = lexicon.kind_to_category @ lexicon.kind_to_category.T
    usual = votes.sum(axis=0) @ same / max(votes.sum(), 1e-9)
    chance = usual * company.sum(axis=1, keepdims=True)
    learnt = company * np.maximum(1 - chance / np.maximum(company @ same, 1e-9), 0)
    return with_values(sparse.csr_array(_LEARNT * learnt * (learnt > _SMALLEST / 2)) + seeds, lambda weight: weight)


def cell_votes(city: City, word_kinds: sparse.csr_array) -> sparse.csr_array:
    """Cells × kinds, from the texts of the hours that the city sees."""
    return _as_votes(city.prominence[len(city.places) :] @ word_kinds)


def same_venue(city: City) -> sparse.csr_array:
    """Places × cells: the cell of texts at a place's own door, if there is one."""
    from scipy.spatial import KDTree

    fine = np.flatnonzero(city.cells["radius_km"].to_numpy() < 0.05)
    points = in_km(*city.positions)
    count = len(city.places)
    distance, nearest = KDTree(points[count + fine]).query(points[:count], distance_upper_bound=_SAME_VENUE_KM)
    found = np.isfinite(distance)
    starts = np.concatenate([[0], np.cumsum(found)])
    return sparse.csr_array(
        (np.ones(found.sum(), np.float32), fine[nearest[found]], starts), shape=(count, len(city.cells))
    )


def vote(city: City, lexicon: Lexicon) -> dict[str, pd.DataFrame | sparse.csr_array]:
    """The parts that hold the votes for the built-in kinds."""
    labelled = _labelled(city, lexicon)
    word_kinds = learn_words(city, lexicon, labelled)
    cells = cell_votes(city, word_kinds)
    venues = same_venue(city)
    guessed = _as_votes(city.prominence[: len(city.places)] @ word_kinds + _BORROWED * (venues @ cells))
    return {
        "kinds": pd.DataFrame({"kind": lexicon.kinds, "category": np.array(lexicon.categories)[lexicon.category_of]}),
        "word_kinds": word_kinds,
        "place_votes": labelled + scaled(guessed, _BORROWED * np.maximum(1 - labelled.sum(axis=1), 0)),
        "cell_votes": cells,
        "venues": venues,
    }


def own_votes(city: City, lexicon: Lexicon) -> sparse.csr_array:
    """Documents × the user's own categories, and a last column for "none of them", since those need not cover all."""
    words = city.prominence
    evidence = words @ lexicon.seeds(city.word_index)
    singular = lexicon.forms(city.word_index)
    for phrase, kinds in lexicon.phrases.items():
        if len(phrase) > 1 and all(word in singular for word in phrase):
            held = np.min([words[:, singular[word]].sum(axis=1) for word in phrase], axis=0)
            named = np.isin(np.arange(len(lexicon.kinds)), [kind for kind, _ in kinds])
            evidence += sparse.csr_array(held[:, None]) @ sparse.csr_array(named[None].astype(np.float32))
    votes = _as_votes(evidence)
    rest = (np.diff(words.indptr) > 0) - votes.sum(axis=1)
    return sparse.hstack([votes, sparse.csr_array(rest[:, None])], format="csr", dtype=np.float32)
