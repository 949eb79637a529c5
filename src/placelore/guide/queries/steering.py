"""Steering any method's lists toward a query's words or a newcomer's few likes, and away from what was disliked."""

from collections.abc import Sequence

import numpy as np

from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.data.ragged import ranked
from placelore.guide.methods.base import Ranking
from placelore.guide.model import GuideModel
from placelore.guide.queries import likeness
from placelore.guide.queries.request import Request

_POOL, _POOL_FOR_WORDS = 150, 1000
_MOST_DISLIKES = 20
_AGAINST = (
    4.0  # Standard deviations of the pool's scores, for a place that is wholly like a disliked one.
)
_FOR = 1.5  # Ranges of the pool's scores, for the best match: it comes before any place that does not match.
_FEW_LIKES = 5
_NONE = np.zeros(0, np.int32)
_LIKED = 4.5  # Standard deviations, for a place that is just like a newcomer's only one.


def steered(
    model: GuideModel, people: Sequence[Person], wanted: Request, count: int
) -> list[Ranking]:
    """Each person's ``count`` best places, from a larger pool of the method's best if anything steers them."""
    data, allowed, matches = model.data, wanted.allowed, wanted.matches
    liked = (
        None
        if matches is not None or wanted.everything
        else _like_theirs(data, people[0], wanted.near is None)
    )
    if matches is liked is None and not len(wanted.disliked) and not len(data.disliked.values):
        return model.recommender.best(people, allowed, count, wanted.revisits)
    size = max(_POOL, 2 * count)
    if matches is not None:
        size = max(_POOL_FOR_WORDS, size + max(len(one.places) for one in people))
        allowed = _best_matches(data, allowed, matches, size)
    elif (
        liked is not None
    ):  # The method's own best, and the well-known ones among those like the newcomer's.
        usual = model.recommender.best(people, allowed, size, wanted.revisits)[0][0]
        akin = ranked(liked * allowed * np.log(2 + data.visitors), size)
        pooled = np.zeros_like(allowed)
        pooled[usual] = pooled[akin] = True
        allowed, size = allowed & pooled, 2 * size

    dislikes = [
        np.union1d(wanted.disliked, data.disliked[one.user] if one.user >= 0 else _NONE)
        for one in people
    ]
    pools, lists = (
        model.recommender.best(people, allowed, size + max(map(len, dislikes)), wanted.revisits),
        [],
    )
    for person, disliked, pool in zip(people, dislikes, pools, strict=True):
        places, scores = (part[~np.isin(pool[0], disliked)][:size] for part in pool)
        if len(places):
            pull = 0 if liked is None else _LIKED * liked[places]
            scores = scores + max(scores.std(), 1e-3) * (
                pull - _AGAINST * _against(data, person, disliked, places)
            )
        if matches is not None and matches[places].any():
            scores = (
                scores + _FOR * max(np.ptp(scores), 1e-3) * matches[places] / matches[places].max()
            )
        chosen = ranked(scores, count)
        lists.append((places[chosen], scores[chosen]))
    return lists


def _like_theirs(data: Interactions, person: Person, nearby: bool) -> np.ndarray | None:
    """For a newcomer who names a few places: how like those each place is, fading as they name more.

    In a log, one visit to a café says little, and the likeliest next place is a famous one. Who names it means more.
    """
    own = np.append(person.places, person.hints)
    if person.user >= 0 or not 0 < len(own) <= _FEW_LIKES or data.places.uncategorised[own].all():
        return None
    proven = (data.visitors + 0.5) / (
        data.visitors + 1.5
    )  # Being alike is no reason to go where nobody does.
    return (
        np.max([likeness.by_outing(data, place, nearby) for place in own], axis=0)
        * proven
        / np.sqrt(len(own))
    )


def _best_matches(
    data: Interactions, allowed: np.ndarray, matches: np.ndarray, size: int
) -> np.ndarray:
    """The ``size`` allowed places that match best, then the most visited; and all that tie for the best match."""
    options = allowed.nonzero()[0]
    chosen = allowed & (matches == matches[options].max(initial=0))
    chosen[options[ranked(matches[options] + 1e-9 * data.visitors[options], size)]] = True
    return chosen


def _against(
    data: Interactions, person: Person, disliked: np.ndarray, places: np.ndarray
) -> np.ndarray:
    """A place's share of low ratings, and its likeness to what this person dislikes, in kind and in visitors.

    One bad bar says little against bars to someone who goes to twenty.
    """
    against = data.low_ratings[places] / (data.low_ratings[places] + data.visitors[places] + 2)
    if not len(disliked):
        return against

    categories, kinds = data.places.categories, len(data.places.category_names)
    bad, good = (
        np.bincount(categories.gather(own)[0], minlength=kinds) for own in (disliked, person.places)
    )
    codes, lengths = categories.gather(places)
    shares = np.bincount(
        np.arange(len(places)).repeat(lengths), (bad / (bad + good + 0.5))[codes], len(places)
    )
    crowd = np.max(
        [likeness.by_visitors(data, place)[places] for place in disliked[:_MOST_DISLIKES]], axis=0
    )
    return against + shares / lengths.clip(1) + crowd / 2
