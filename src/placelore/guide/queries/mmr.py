"""The diversity control: maximal marginal relevance (Carbonell and Goldstein 1998)."""

import numpy as np

from placelore.guide.data.interactions import Interactions
from placelore.guide.methods.base import Ranking
from placelore.spatial.sphere import EARTH_RADIUS_KM

_SAME_AREA_KM = 0.5


def pool_size(k: int) -> int:
    """How many of the best places a varied list of k chooses from."""
    return k + min(max(4 * k, 40), 1000)


def varied(
    data: Interactions, vectors: np.ndarray, ranking: Ranking, k: int, diversity: float
) -> Ranking:
    """Pick k places in turn, trading a good rank against likeness to the nearest of those already picked.

    Likeness is the mean of what is known of these: the same visitors (the places' vectors), area and category.
    """
    places, scores = ranking
    points = data.places.points[places]
    # The vector of a place that few went to points at those visitors' other places.
    rows = np.where(data.followable[places, None], vectors[places], 0)
    rows = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    codes, lengths = data.places.categories.gather(places)
    owners, located = np.arange(len(places)).repeat(lengths), data.places.located[places]
    kinds = 1 + located.any() + 2 * bool(len(codes))
    worth = (1 - diversity) * (1 - np.arange(len(places)) / max(len(places), 1))
    repeats, picked = np.zeros(len(places)), []
    for _ in range(min(k, len(places))):
        pick = int(np.argmax(worth - diversity * repeats))
        picked.append(pick)
        worth[pick] = -np.inf
        km = np.linalg.norm(points - points[pick], axis=1) * EARTH_RADIUS_KM
        shared = np.bincount(owners[np.isin(codes, codes[owners == pick])], minlength=len(places))
        likeness = np.maximum(rows @ rows[pick], 0) + located / (1 + km / _SAME_AREA_KM)
        likeness += 2 * shared / np.sqrt(np.maximum(lengths * lengths[pick], 1))
        repeats = np.maximum(repeats, likeness / kinds)
    return places[picked], scores[picked]
