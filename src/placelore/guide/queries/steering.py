"""Steering any method's lists toward a query's words, and away from what was disliked."""

from collections.abc import Sequence

import numpy as np

from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.data.ragged import ranked
from placelore.guide.methods.base import Ranking
from placelore.guide.model import GuideModel
from placelore.guide.queries.request import Request

_POOL, _POOL_FOR_WORDS = 150, 1000
_MOST_DISLIKES = 20
_AGAINST = 4.0  # Standard deviations of the pool's scores, for a place that is wholly like a disliked one.
_FOR = 1.5  # Ranges of the pool's scores, for the best match: it comes before any place that does not match.


def steered(model: GuideModel, people: Sequence[Person], wanted: Request, count: int) -> list[Ranking]:
    """Each person's ``count`` best places, from a larger pool of the method's best if anything steers them."""
    data, allowed, matches = model.data, wanted.allowed, wanted.matches
    if matches is None and not len(wanted.disliked) and not len(data.disliked.values):
        return model.recommender.best(people, allowed, count, wanted.revisits)
    dislikes = [
        np.union1d(wanted.disliked, data.disliked[one.user] if one.user >= 0 else wanted.disliked) for one in people
    ]
    size = max(_POOL, 2 * count) + max(map(len, dislikes))
    if matches is not None:
        size = max(_POOL_FOR_WORDS, size + max(len(one.places) for one in people))
        allowed = _best_matches(data, allowed, matches, size)
    lists = []
    for person, own, pool in zip(
        people, dislikes, model.recommender.best(people, allowed, size, wanted.revisits), strict=True
    ):
        places, scores = (part[~np.isin(pool[0], own)] for part in pool)
        if len(places):
            scores = scores - _AGAINST * max(scores.std(), 1e-3) * _against(data, person, own, places)
            if matches is not None:
                scores = scores + _FOR * max(np.ptp(scores), 1e-3) * matches[places] / max(matches[places].max(), 1e-9)
        chosen = ranked(scores, count)
        lists.append((places[chosen], scores[chosen]))
    return lists


def _best_matches(data: Interactions, allowed: np.ndarray, matches: np.ndarray, size: int) -> np.ndarray:
    """The ``size`` allowed places that match best, then the most visited; and all that tie for the best match."""
    options = allowed.nonzero()[0]
    chosen = allowed & (matches == matches[options].max(initial=0))
    chosen[options[ranked(matches[options] + 1e-9 * data.visitors[options], size)]] = True
    return chosen


def _against(data: Interactions, person: Person, disliked: np.ndarray, places: np.ndarray) -> np.ndarray:
    """A place's share of low ratings, and its likeness to what this person dislikes, in kind and in visitors.

    One bad bar says little against bars to someone who goes to twenty.
    """
    against = data.critics[places] / (data.critics[places] + data.visitors[places] + 2)
    if not len(disliked):
        return against
    from placelore.guide.queries.likeness import by_visitors

    categories, kinds = data.places.categories, len(data.places.category_names)
    bad, good = (np.bincount(categories.gather(own)[0], minlength=kinds) for own in (disliked, person.places))
    codes, lengths = categories.gather(places)
    shares = np.bincount(np.arange(len(places)).repeat(lengths), (bad / (bad + good + 0.5))[codes], len(places))
    crowd = np.max([by_visitors(data, place)[places] for place in disliked[:_MOST_DISLIKES]], axis=0)
    return against + shares / lengths.clip(1) + crowd
