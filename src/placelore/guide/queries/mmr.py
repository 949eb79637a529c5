"""The diversity control: maximal marginal relevance (Carbonell and Goldstein 1998).

A list is picked from a pool of the best places, one place at a time. Each pick is the place with
the highest

    (1 − diversity) × relevance − diversity × likeness to the most like of the places picked

Relevance falls evenly with the rank in the pool, by one in fifty ranks. Each pick looks a little
deeper into the pool than the last, and no deeper for the sake of later ones. So a list is the start
of any longer one.
"""

import numpy as np

from placelore.guide.data.interactions import Interactions
from placelore.guide.methods.base import Ranking
from placelore.guide.queries.likeness import km_from

_FIRST_DEPTH = 50  # The first pick is from so many of the best places.
_DEEPER_EACH_PICK = 2

_HALVING_KM = 0.5  # Places this far apart count as half in the same area.
_CATEGORY_WEIGHT = 2  # The visitors and the area each weigh one.
_TINY = 1e-12  # It stands for a divisor of zero.


def pool_size(k: int) -> int:
    """Return how many of the best places a varied list of k chooses from."""
    return _FIRST_DEPTH + _DEEPER_EACH_PICK * (k - 1)


def varied(
    data: Interactions, vectors: np.ndarray, pool: Ranking, k: int, diversity: float
) -> Ranking:
    """Pick a list of k places from a pool. They keep their scores.

    Args:
        data: The guide's data.
        vectors: The factors of all places, as places × factors.
        pool: The places to pick from, best first.
        k: How many to pick.
        diversity: From 0, for the pool's own order, to 1, for variety alone.
    """
    places, scores = pool
    likeness = _Likeness(data, vectors, places)
    relevance = 1 - np.arange(len(places)) / _FIRST_DEPTH
    gains = (1 - diversity) * relevance
    redundancy = np.zeros(len(places))
    picks = []
    for length in range(1, min(k, len(places)) + 1):
        merits = gains - diversity * redundancy
        pick = int(np.argmax(merits[: pool_size(length)]))
        picks.append(pick)
        gains[pick] = -np.inf
        redundancy = np.maximum(redundancy, likeness.to(pick))
    return places[picks], scores[picks]


class _Likeness:
    """The likeness of a pool's places: a weighted mean over their visitors, area and category.

    The area counts only if some place of the guide has one, and likewise the category.
    """

    def __init__(self, data: Interactions, vectors: np.ndarray, places: np.ndarray) -> None:
        # The vector of a place that few went to points at those visitors' other places.
        usable = np.where(data.followable[places, None], vectors[places], 0)
        lengths = np.linalg.norm(usable, axis=1, keepdims=True)
        self.directions = usable / np.maximum(lengths, _TINY)

        self.points = data.places.points[places]
        self.located = data.places.located[places]
        self.categories, self.category_counts = data.places.categories.gather(places)
        self.category_owners = np.arange(len(places)).repeat(self.category_counts)

        self.total_weight = 1
        if data.places.located.any():
            self.total_weight += 1
        if data.places.category_names:
            self.total_weight += _CATEGORY_WEIGHT

    def to(self, pick: int) -> np.ndarray:
        """Return each place's likeness to the one at this position in the pool."""
        # A product of matrices would round each row by the size of the pool.
        cosines = (self.directions * self.directions[pick]).sum(axis=1)
        same_visitors = np.maximum(cosines, 0)

        km = km_from(self.points[pick], self.points)
        same_area = self.located / (1 + km / _HALVING_KM)

        # The cosine of the two sets of categories.
        picked_categories = self.categories[self.category_owners == pick]
        is_shared = np.isin(self.categories, picked_categories)
        shared = np.bincount(self.category_owners[is_shared], minlength=len(self.points))
        sizes = self.category_counts * self.category_counts[pick]
        same_category = shared / np.sqrt(np.maximum(sizes, 1))

        total = same_visitors + same_area + _CATEGORY_WEIGHT * same_category
        return total / self.total_weight
