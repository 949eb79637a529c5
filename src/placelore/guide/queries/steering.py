"""Steering any method's lists toward what a query asks for, and away from what was disliked.

The method ranks a *pool* of more places than are wanted. Their scores are then raised for matching
the query's words, or for being like a newcomer's few places, and lowered for low ratings and for
being like what the person dislikes. Each change is in units of the spread of the pool's scores, so
that it suits any method.
"""

from collections.abc import Sequence

import numpy as np

from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.data.ragged import ranked
from placelore.guide.methods.base import Ranking
from placelore.guide.model import GuideModel
from placelore.guide.queries import likeness
from placelore.guide.queries.request import Request

_SMALLEST_POOL = 150
_SMALLEST_POOL_FOR_WORDS = 1000
_FEW_PLACES = 5  # A newcomer who names more is not steered.
_MOST_DISLIKES_FOLLOWED = 20  # To their visitors' other places.

# Standard deviations of the pool's scores, for a place that is just like a newcomer's only one,
# and for one that is just like a disliked one.
_LIKED_GAIN = 4.5
_DISLIKED_LOSS = 4.0
# Ranges of the pool's scores, for the best match. It so comes before all that do not match.
_MATCH_GAIN = 1.5
_LEAST_SPREAD = 1e-3  # It stands for that of a pool whose scores are all equal.
_TIE_BREAK = 1e-9  # For each visitor. It is too small to outweigh a better match.


def steered(
    model: GuideModel, people: Sequence[Person], request: Request, count: int
) -> list[Ranking]:
    """Return each person's ``count`` best places. Unless something steers them, the method's."""
    data = model.data
    matches = request.matches
    liked = None
    if matches is None and not request.everything:
        # A newcomer always asks alone.
        liked = _like_a_newcomers(data, people[0], nearby=request.near is None)
    has_dislikes = len(request.disliked) > 0 or len(data.disliked.values) > 0
    if matches is None and liked is None and not has_dislikes:
        return model.recommender.best(people, request.allowed, count, request.revisits)

    eligible = request.allowed
    pool_size = max(_SMALLEST_POOL, 2 * count)
    if matches is not None:
        # A person's own places may be among the best matches, and yet not be listed.
        longest_history = max(len(person.places) for person in people)
        pool_size = max(_SMALLEST_POOL_FOR_WORDS, pool_size + longest_history)
        eligible = _best_matches(data, request.allowed, matches, pool_size)
    elif liked is not None:
        eligible = _usual_and_liked(model, people[0], request, liked, pool_size)
        pool_size *= 2

    dislikes = [_disliked_by(data, person, request) for person in people]
    most_dislikes = max(map(len, dislikes))
    pools = model.recommender.best(people, eligible, pool_size + most_dislikes, request.revisits)

    lists = []
    for person, disliked, (places, scores) in zip(people, dislikes, pools, strict=True):
        kept = np.flatnonzero(~np.isin(places, disliked))[:pool_size]
        places = places[kept]
        scores = scores[kept]
        if len(places):
            gains = 0 if liked is None else _LIKED_GAIN * liked[places]
            losses = _DISLIKED_LOSS * _objections(data, person, disliked, places)
            deviation = max(scores.std(), _LEAST_SPREAD)
            scores = scores + deviation * (gains - losses)
        if matches is not None:
            scores = _raised_by_matches(scores, matches[places])
        best = ranked(scores, count)
        lists.append((places[best], scores[best]))
    return lists


def _like_a_newcomers(data: Interactions, person: Person, nearby: bool) -> np.ndarray | None:
    """Measure how like each place is to a newcomer's few. For anyone else, return None.

    In a log, one visit to a café says little, and the likeliest next place is a famous one. But
    someone who names only a café means more by it. The effect fades as they name more places.
    """
    named = np.append(person.places, person.hints)
    names_few = 0 < len(named) <= _FEW_PLACES
    if not person.is_newcomer or not names_few or data.places.uncategorised[named].all():
        return None
    to_each = [likeness.by_outing(data, place, nearby) for place in named]
    # Being alike is no reason to go where nobody does. This rises from a third toward one.
    credibility = (data.visitors + 0.5) / (data.visitors + 1.5)
    return np.max(to_each, axis=0) * credibility / np.sqrt(len(named))


def _usual_and_liked(
    model: GuideModel, newcomer: Person, request: Request, liked: np.ndarray, count: int
) -> np.ndarray:
    """Mark the method's best places, and as many well-known ones that are like the newcomer's."""
    allowed = request.allowed
    [(usual, _)] = model.recommender.best([newcomer], allowed, count, request.revisits)
    popularity = np.log(2 + model.data.visitors)
    promise = np.where(allowed, liked * popularity, 0)
    chosen = np.zeros_like(allowed)
    chosen[usual] = True
    chosen[ranked(promise, count)] = True
    return allowed & chosen


def _best_matches(
    data: Interactions, allowed: np.ndarray, matches: np.ndarray, count: int
) -> np.ndarray:
    """Mark the ``count`` allowed places that match best, and all that tie for the best match."""
    options = np.flatnonzero(allowed)
    best_match = matches[options].max(initial=0)
    chosen = allowed & (matches == best_match)
    merits = matches[options] + _TIE_BREAK * data.visitors[options]
    chosen[options[ranked(merits, count)]] = True
    return chosen


def _raised_by_matches(scores: np.ndarray, matches: np.ndarray) -> np.ndarray:
    """Raise a pool's scores, given how well each of its places matches the words."""
    if not matches.any():
        return scores
    spread = max(np.ptp(scores), _LEAST_SPREAD)
    return scores + _MATCH_GAIN * spread * matches / matches.max()


def _disliked_by(data: Interactions, person: Person, request: Request) -> np.ndarray:
    """Return the places that the person rated low, or that the query says they dislike."""
    if person.is_newcomer:
        return np.unique(request.disliked)
    return np.union1d(request.disliked, data.disliked[person.user])


def _objections(
    data: Interactions, person: Person, disliked: np.ndarray, places: np.ndarray
) -> np.ndarray:
    """Sum up what speaks against each of these places.

    That is its share of low ratings, and its likeness in kind and in visitors to the disliked ones.
    """
    low_ratings = data.low_ratings[places]
    # Two more people are assumed, so that one low rating does not condemn a place.
    low_share = low_ratings / (low_ratings + data.visitors[places] + 2)
    if not len(disliked):
        return low_share

    same_kind = _disliked_share_of_kind(data, person, disliked, places)
    followed = disliked[:_MOST_DISLIKES_FOLLOWED]
    to_each = [likeness.by_visitors(data, place)[places] for place in followed]
    same_visitors = np.max(to_each, axis=0)
    return low_share + same_kind + same_visitors / 2


def _disliked_share_of_kind(
    data: Interactions, person: Person, disliked: np.ndarray, places: np.ndarray
) -> np.ndarray:
    """Average, over each place's categories, the share of the person's places that they dislike.

    So one bad bar says little against bars to someone who goes to twenty.
    """
    categories = data.places.categories
    n_categories = len(data.places.category_names)
    disliked_codes, _ = categories.gather(disliked)
    visited_codes, _ = categories.gather(person.places)
    dislikes = np.bincount(disliked_codes, minlength=n_categories)
    visits = np.bincount(visited_codes, minlength=n_categories)
    shares = dislikes / (dislikes + visits + 0.5)

    codes, category_counts = categories.gather(places)
    owners = np.arange(len(places)).repeat(category_counts)
    totals = np.bincount(owners, shares[codes], len(places))
    return totals / category_counts.clip(1)
