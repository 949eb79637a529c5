"""Types of area: clusters of regions, each with a label that is true of most of its members.

A *trait* is what can name a type: a kind of place or, in an atlas without any, a high or a low
attribute. A region's *location quotient* for a trait is its share of it over its city's share.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from placelore import runtime
from placelore.atlas.corpus import carrying, ids
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries import explanations
from placelore.atlas.queries.explanations import PADDING
from placelore.atlas.queries.ranking import best_first, columns, frame, positions, rounded
from placelore.atlas.view import View
from placelore.errors import InputError
from placelore.linalg import grouping, matrix_of, shares, unit, with_values
from placelore.settings import checked

MAX_CLUSTERS = 100

# Without ``k``, the number of types is chosen between these.
_FEWEST_BY_DEFAULT = 2
_MOST_BY_DEFAULT = 8
_THIN_WEIGHT = 0.3  # Against 1 for any other region.
_RESTARTS = 5  # Of k-means.
_DISTINCT_DECIMALS = 4  # Vectors that agree this far are one point to k-means.

_LEAST_QUOTIENT = 1.1  # A region has a trait if its quotient is above this.
_HIGHEST_QUOTIENT = 4  # More than this adds nothing to a trait's score.
_MAJORITY = 0.5
# What twice the city's share of the commonest trait adds to its score. Having it at all adds 1.
_EXCESS_WEIGHT = 0.5
_FIRST_TRAIT_BONUS = 0.3  # What having a type's first trait adds to a region's cosine with it.
_ROUNDS = 8
_LEAST_FIT = 0.1  # A region that fits its type less well is atypical.

_TRAITS_SHOWN = 3
_WORDS_SHOWN = 6
_WORD_WEIGHT_POWER = 0.25  # It evens out the weights, so that no one member decides the words.
_TINY = 1e-9  # It stands for a divisor of zero.


@dataclass(frozen=True)
class _Traits:
    """What can name the types of some regions.

    Attributes:
        names: The name of each trait.
        quotients: Regions × traits: the location quotients.
        prevalence: How common each trait is, against 1 for the commonest.
    """

    names: list[str]
    quotients: np.ndarray
    prevalence: np.ndarray

    @property
    def held(self) -> np.ndarray:
        """Regions × traits, with a one where the region has the trait."""
        return (self.quotients > _LEAST_QUOTIENT).astype(float)


def region_weights(regions: pd.DataFrame) -> np.ndarray:
    """Return how much each region counts when regions are grouped or plotted."""
    return np.where(regions["thin"], _THIN_WEIGHT, 1)


def clusters(
    model: AtlasModel,
    k: int | None = None,
    *,
    layer: str | None = None,
    period: str | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Sort the regions into types by k-means on their character, and name the types.

    :meth:`placelore.Atlas.clusters` describes the parameters.

    Returns:
        A row for each region that is not empty, by cluster. Cluster 1 is the largest. ``atypical``
        marks a region that lacks its type's first trait, or is little like the other members.
    """
    view = model.view(period)
    rows = np.flatnonzero(ids.in_layer(view.regions, layer) & view.filled)
    if not len(rows):
        raise InputError("None of these regions holds a place or a text.")
    vectors = unit(view.character[rows])
    weights = region_weights(view.regions)[rows]
    traits = _traits(view, rows)

    types = _k_means(vectors, weights, k, seed)
    types = _refined(types, vectors, weights, traits)
    types = _numbered_by_size(types)
    members = grouping(types, types.max() + 1)

    leading = _leading_traits(members, traits)
    trait_texts = explanations.as_texts(np.array(traits.names, object), leading)
    words = _common_words(view, rows, members)
    labels = [text or said or "mixed" for text, said in zip(trait_texts, words, strict=True)]
    fit = _fit(vectors, types, members)
    is_atypical = _lacking(leading[types, 0], traits) | (fit < _LEAST_FIT)

    order = np.argsort(types, kind="stable")
    rows = rows[order]
    types = types[order]
    regions = columns(view, "region")
    return frame(
        {
            "id": regions["id"].take(rows),
            "cluster": types + 1,
            "label": [labels[number] for number in types],
            "words": [words[number] for number in types],
            "name": regions["name"].take(rows),
            "thin": regions["thin"][rows],
            "fit": rounded(fit[order]),
            "atypical": is_atypical[order],
            **positions(view, rows),
        }
    )


def _k_means(vectors: np.ndarray, weights: np.ndarray, k: int | None, seed: int) -> np.ndarray:
    """Return each region's cluster. Of several numbers of clusters, the best silhouette wins."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    groupings = []
    counts = _cluster_counts(vectors, k)
    with runtime.one_thread():
        for count in counts:
            k_means = KMeans(count, n_init=_RESTARTS, random_state=seed)
            groupings.append(k_means.fit_predict(vectors, sample_weight=weights))
        if len(groupings) == 1:
            return groupings[0]
        return max(groupings, key=lambda types: silhouette_score(vectors, types))


def _cluster_counts(vectors: np.ndarray, k: int | None) -> range:
    """Return the numbers of clusters to try: ``k``, or for n regions from √(n / 2) to n / 2.

    So a large atlas gets the most that is given by default, and only a small one has a choice.
    """
    if k is None:
        rule_of_thumb = round(np.sqrt(len(vectors) / 2))
        fewest = np.clip(rule_of_thumb, _FEWEST_BY_DEFAULT, _MOST_BY_DEFAULT)
        most = np.clip(len(vectors) // 2, _FEWEST_BY_DEFAULT, _MOST_BY_DEFAULT)
    else:
        fewest = most = checked("k", k, 1, MAX_CLUSTERS, whole=True)
    distinct = len(np.unique(vectors.round(_DISTINCT_DECIMALS), axis=0))
    return range(min(fewest, distinct), min(most, distinct) + 1)


def _refined(
    types: np.ndarray, vectors: np.ndarray, weights: np.ndarray, traits: _Traits
) -> np.ndarray:
    """Run more rounds of k-means, in which a type draws the regions that have its first trait."""
    held = traits.held
    for _ in range(_ROUNDS):
        members = grouping(types, types.max() + 1)
        first_traits = _leading_traits(members, traits)[:, 0]
        # Where most members share no trait, the one that most of them have stands in.
        most_held = (members @ held).argmax(axis=1)
        first_traits = np.where(first_traits == PADDING, most_held, first_traits)

        centres = unit(members @ (vectors * weights[:, None]))
        scores = vectors @ centres.T + _FIRST_TRAIT_BONUS * held[:, first_traits]
        new_types = scores.argmax(axis=1)
        loses_a_type = len(np.unique(new_types)) < len(np.unique(types))
        if loses_a_type or (new_types == types).all():
            break
        types = new_types
    return types


def _numbered_by_size(types: np.ndarray) -> np.ndarray:
    """Number the types anew, from 0 for the largest."""
    largest_first = best_first(np.bincount(types))
    new_numbers = np.argsort(largest_first)
    return new_numbers[types]


def _fit(vectors: np.ndarray, types: np.ndarray, members: sparse.csr_array) -> np.ndarray:
    """Return each region's cosine with the other members of its type, or 1 if there are none."""
    type_sums = members @ vectors
    others = type_sums[types] - vectors
    cosines = (vectors * unit(others)).sum(axis=1)
    return np.where(others.any(axis=1), cosines, 1).astype(float)


def _traits(view: View, rows: np.ndarray) -> _Traits:
    """Return the regions' kinds of place or, if they have none, their attributes."""
    cities, _ = pd.factorize(view.regions["city"].to_numpy()[rows])
    kinds = _kinds_as_traits(view, rows, cities)
    attributes = carrying.attributes_of(view.corpus).iloc[rows]
    if kinds.quotients.any() or attributes.empty:
        return kinds
    return _attributes_as_traits(attributes, cities)


def _kinds_as_traits(view: View, rows: np.ndarray, cities: np.ndarray) -> _Traits:
    """Count the kinds of each region's places or, if it has none, those that its texts tell of."""
    names = view.scores.kinds["kind"].tolist()
    city_regions = grouping(cities, cities.max() + 1)
    quotients = np.zeros((len(rows), len(names)))
    prevalence = np.zeros(len(names))

    # The places come second, so that they overwrite what the texts gave.
    of_cells = (view.corpus.region_cells[rows], view.scores.cells)
    of_places = (view.corpus.region_places[rows], view.scores.places)
    for region_documents, document_kinds in (of_cells, of_places):
        # A document counts once for its city, even if it lies in several of the regions.
        times_held = city_regions @ region_documents
        city_documents = with_values(times_held, lambda times: np.minimum(times, 1))
        city_shares = _row_shares(city_documents @ document_kinds)
        region_shares = _row_shares(region_documents @ document_kinds)

        has_any = region_shares.any(axis=1)
        usual_shares = np.maximum(city_shares[cities[has_any]], _TINY)
        quotients[has_any] = region_shares[has_any] / usual_shares
        if city_shares.any():
            totals = city_shares.sum(axis=0)
            prevalence = totals / totals.max()
    return _Traits(names, quotients, prevalence)


def _row_shares(amounts: sparse.csr_array) -> np.ndarray:
    dense = amounts.toarray()
    totals = dense.sum(axis=1, keepdims=True)
    return dense / np.maximum(totals, _TINY)


def _attributes_as_traits(attributes: pd.DataFrame, cities: np.ndarray) -> _Traits:
    """Make two traits of each attribute. Its rank in the city gives a quotient from 0 to 2."""
    by_city = attributes.groupby(cities)
    percentiles = by_city.rank() / (by_city.transform("count") + 1)
    high = 2 * percentiles.to_numpy(float)
    low = 2 - high
    names = [f"high {name}" for name in attributes]
    names += [f"low {name}" for name in attributes]
    quotients = np.nan_to_num(np.hstack([high, low]))
    return _Traits(names, quotients, np.ones(len(names)))


def _leading_traits(members: sparse.csr_array, traits: _Traits) -> np.ndarray:
    """Return a padded array of types × the traits that most of their members have, best first.

    score = share of members that have it + weight × √prevalence × mean log₂ quotient
    """
    averaging = shares(members)
    share_having = averaging @ traits.held
    excess = np.log2(np.clip(traits.quotients, 1, _HIGHEST_QUOTIENT))
    excess_weights = _EXCESS_WEIGHT * np.sqrt(traits.prevalence)
    scores = share_having + excess_weights * (averaging @ excess)

    is_of_most = share_having > _MAJORITY
    scores = np.where(is_of_most, scores, share_having)
    best = best_first(scores)[:, :_TRAITS_SHOWN]
    return np.where(np.take_along_axis(is_of_most, best, axis=1), best, PADDING)


def _lacking(expected: np.ndarray, traits: _Traits) -> np.ndarray:
    """Mark the regions that hold no more than their city does of the trait ``expected`` of each."""
    regions = np.arange(len(expected))
    quotients = traits.quotients[regions, expected]
    return (expected != PADDING) & (quotients <= 1)


def _common_words(view: View, rows: np.ndarray, members: sparse.csr_array) -> list[str]:
    """Return a text for each type, of the words that are telling of most of its members."""
    summaries = explanations.summaries(view, rows)
    regions, ranks = np.nonzero(summaries.words != PADDING)
    words = summaries.words[regions, ranks]
    weights = summaries.word_weights[regions, ranks] ** _WORD_WEIGHT_POWER
    shape = (len(rows), len(view.corpus.words))
    region_words = matrix_of(regions, words, weights, shape)
    best = explanations.heaviest(members @ region_words, _WORDS_SHOWN)
    return explanations.as_texts(explanations.word_labels(view), best.columns)
