"""How like every place is to one place. Each measure gives every place a number from 0 to 1."""

import numpy as np

from placelore.guide.data.interactions import FEWEST_PEOPLE, Interactions
from placelore.guide.data.ragged import Rows
from placelore.spatial.sphere import EARTH_RADIUS_KM

_MOST_VISITORS = 1000  # Of a busier place, a sample of the visitors is followed.
_EXTRA_VISITORS = 5  # They are added to each place's, so that a few shared ones prove little.
_SAME_KIND = 0.8  # The worth of other categories of the same kinds, against the same ones.
_SAME_PASTIME = 0.7  # The worth of another category for the same pastime, against the same one.
_HALVING_KM = 3.0  # A place this far away is half as good for the same outing.
_TINY = 1e-12  # It stands for a divisor of zero.


def by_visitors(data: Interactions, place: int) -> np.ndarray:
    """Measure the cosine of two places' sets of visitors, shrunk where they are few.

    Fewer than three shared visitors count as none, since they would show where those people go.
    """
    if not data.followable[place]:
        return np.zeros(data.n_places)
    visitors = data.visitors_of[place][:_MOST_VISITORS]
    their_places, _ = data.visits.gather(visitors)
    shared = np.bincount(their_places, minlength=data.n_places)
    shared[shared < FEWEST_PEOPLE] = 0
    size = len(visitors) + _EXTRA_VISITORS
    other_sizes = data.visitors + _EXTRA_VISITORS
    return shared / np.sqrt(size * other_sizes)


def by_kind(data: Interactions, place: int) -> np.ndarray:
    """Measure how far places have the same categories or, for less, ones of related kinds."""
    same_categories = _overlap(data.places.categories, place)
    shared_kinds = _overlap(data.places.kinds, place)
    return np.maximum(same_categories, _SAME_KIND * np.sqrt(shared_kinds))


def by_outing(data: Interactions, place: int, nearby: bool) -> np.ndarray:
    """Measure how well places serve the same pastime. Those of the same category do best.

    Args:
        data: The guide's data.
        place: The row of the place to compare with.
        nearby: Whether likeness also fades with the distance from that place.
    """
    places = data.places
    categories = places.categories[place].tolist()
    pastimes = {places.pastimes[code] for code in categories} - {""}
    related = [code for code, pastime in enumerate(places.pastimes) if pastime in pastimes]
    same_pastime = places.in_categories(related)
    same_category = places.in_categories(categories)
    likeness = np.maximum(_SAME_PASTIME * same_pastime, same_category)

    if nearby and places.located[place]:
        alike = np.flatnonzero(likeness)
        km = km_from(places.points[place], places.points[alike])
        likeness[alike] /= 1 + (km / _HALVING_KM) ** 2
    return likeness


def by_words(data: Interactions, place: int) -> np.ndarray:
    """Average the likeness of name, description and atlas vector, of those that the place has."""
    places = data.places
    measures = []
    for field in ("name", "description"):
        words = places.words[field].of_places
        if len(words[place]):
            measures.append(_overlap(words, place))
    if places.vectors is not None and places.vectors[place].any():
        cosines = places.vectors @ places.vectors[place]
        measures.append(cosines.clip(0))
    if not measures:
        return np.zeros(data.n_places)
    return np.mean(measures, axis=0)


def km_from(origin: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the straight distances from one row of ``Places.points`` to some others."""
    return np.linalg.norm(points - origin, axis=1) * EARTH_RADIUS_KM


def _overlap(sets: Rows, place: int) -> np.ndarray:
    """Measure the cosine of each place's set with this one's. A rarer member weighs more."""
    n_places = len(sets)
    frequencies = np.bincount(sets.values).clip(1)
    rarity = np.log((1 + n_places) / frequencies)
    squares = rarity[sets.values] ** 2

    owners = sets.owners()
    sizes = np.bincount(owners, squares, n_places)
    is_shared = np.isin(sets.values, sets[place])
    shared = np.bincount(owners[is_shared], squares[is_shared], n_places)
    return shared / np.sqrt(sizes * sizes[place] + _TINY)
