"""Steering any method's lists toward what a query asks for, and away from what was disliked.

A list is made in *rounds*. In each, the method ranks a *pool* of places. Their scores are raised
for being like a newcomer's few places, and lowered for distance, for low ratings and for being like
what the person dislikes. Each change is in units of the spread of the pool's scores, so that it
suits any method. The better half of the pool then joins the list.

The pools grow by fixed steps, one tier after another, and a longer list only takes more rounds. So
a list is the start of any longer one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.data.ragged import ranked
from placelore.guide.methods.base import Ranking
from placelore.guide.model import GuideModel
from placelore.guide.queries import likeness, mmr
from placelore.guide.queries.request import Request

_FIRST_POOL = 150
_POOL_GROWTH = 5
_FEW_PLACES = 5  # A newcomer who names more is not steered.
_MOST_DISLIKES_FOLLOWED = 20  # To their visitors' other places.

# Standard deviations of the pool's scores, for a place that is just like a newcomer's only one,
# and for one that is just like a disliked one.
_LIKED_GAIN = 4.5
_DISLIKED_LOSS = 4.0
# A place loses _DISTANCE_LOSS × log(1 + km / _NEXT_DOOR_KM) of them, for the km by which it is
# further away than the nearest of the pool.
_DISTANCE_LOSS = 1.5
_NEXT_DOOR_KM = 0.5


@dataclass
class Draft:
    """One person's list so far, with the places that they dislike."""

    person: Person
    disliked: np.ndarray
    places: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    scores: np.ndarray = field(default_factory=lambda: np.zeros(0))
    lowest_score: float = np.inf

    def extend(self, places: np.ndarray, scores: np.ndarray) -> None:
        """Add places at the end. Their scores are lowered as needed, to fall below the others."""
        if not len(places):
            return
        excess = max(scores.max() - self.lowest_score, 0)
        scores = np.minimum(scores - excess, self.lowest_score)
        self.places = np.append(self.places, places)
        self.scores = np.append(self.scores, scores)
        self.lowest_score = scores.min()


def steered(model: GuideModel, people: Sequence[Person], request: Request) -> list[Ranking]:
    """Return each person's list from its start. Unless something steers it, it is the method's."""
    data = model.data
    length = request.length
    liked = None
    if request.matches is None and not request.everything:
        # A newcomer with places always asks alone.
        liked = _like_a_newcomers(data, people[0], nearby=request.near is None)
    has_dislikes = len(request.disliked) > 0 or len(data.disliked.values) > 0
    has_wishes = request.tiers is not None or request.km is not None or liked is not None
    if not (has_wishes or has_dislikes or request.diversity):
        return model.recommender.best(people, request.allowed, length, request.revisits)

    drafts = [Draft(person, _disliked_by(data, person, request)) for person in people]
    for tier in tiers_of(request):
        unfinished = [draft for draft in drafts if len(draft.places) < length]
        if not unfinished:
            break
        # Variety is sought within a tier, so it brings no far place forward.
        wanted = [length - len(draft.places) for draft in unfinished]
        if request.diversity:
            pool_sizes = [mmr.pool_size(count) for count in wanted]
            pools = _best_of_tier(model, unfinished, pool_sizes, tier, request, liked)
            vectors = model.recommender.vectors("place")
            for draft, count, pool in zip(unfinished, wanted, pools, strict=True):
                draft.extend(*mmr.varied(data, vectors, pool, count, request.diversity))
        else:
            pools = _best_of_tier(model, unfinished, wanted, tier, request, liked)
            for draft, pool in zip(unfinished, pools, strict=True):
                draft.extend(*pool)
    return [(draft.places, draft.scores) for draft in drafts]


def tiers_of(request: Request) -> Iterator[np.ndarray]:
    """Give a mask of the allowed places of each tier in turn."""
    if request.tiers is None:
        yield request.allowed
        return
    sizes = np.bincount(request.tiers[request.allowed])
    for tier in np.flatnonzero(sizes).tolist():
        yield request.allowed & (request.tiers == tier)


def _best_of_tier(
    model: GuideModel,
    askers: Sequence[Draft],
    counts: Sequence[int],
    tier: np.ndarray,
    request: Request,
    liked: np.ndarray | None,
) -> list[Ranking]:
    """Rank so many of a tier's places for each person, in as many rounds as that takes."""
    drafts = [Draft(asker.person, asker.disliked) for asker in askers]
    tier_size = np.count_nonzero(tier)
    pool_size = _FIRST_POOL
    unfinished = drafts
    while unfinished:
        is_last = pool_size >= tier_size
        pools = _pools(model, unfinished, tier, request, liked, pool_size)
        for draft, (places, scores) in zip(unfinished, pools, strict=True):
            scores = _steered_scores(model, draft, places, scores, request, liked)
            fresh = np.flatnonzero(~np.isin(places, draft.places))
            room = len(fresh) if is_last else pool_size // 2 - len(draft.places)
            best = fresh[ranked(scores[fresh], room)]
            draft.extend(places[best], scores[best])
        if is_last:
            break
        pool_size *= _POOL_GROWTH
        wanted = zip(drafts, counts, strict=True)
        unfinished = [draft for draft, count in wanted if len(draft.places) < count]
    wanted = zip(drafts, counts, strict=True)
    return [(draft.places[:count], draft.scores[:count]) for draft, count in wanted]


def _pools(
    model: GuideModel,
    drafts: Sequence[Draft],
    tier: np.ndarray,
    request: Request,
    liked: np.ndarray | None,
    size: int,
) -> list[Ranking]:
    """Rank each person's pool by the method alone, without the places that they dislike."""
    people = [draft.person for draft in drafts]
    if liked is not None and size < np.count_nonzero(tier):
        # A newcomer's pool also has as many well-known places that are like their own.
        [(usual, _)] = model.recommender.best(people, tier, size, request.revisits)
        popularity = np.log(2 + model.data.visitors)
        promise = np.where(tier, liked * popularity, 0)
        chosen = np.zeros_like(tier)
        chosen[usual] = True
        chosen[ranked(promise, size)] = True
        tier = tier & chosen
        size *= 2

    most_dislikes = max(len(draft.disliked) for draft in drafts)
    rankings = model.recommender.best(people, tier, size + most_dislikes, request.revisits)
    pools = []
    for draft, (places, scores) in zip(drafts, rankings, strict=True):
        kept = np.flatnonzero(~np.isin(places, draft.disliked))[:size]
        pools.append((places[kept], scores[kept]))
    return pools


def _steered_scores(
    model: GuideModel,
    draft: Draft,
    places: np.ndarray,
    scores: np.ndarray,
    request: Request,
    liked: np.ndarray | None,
) -> np.ndarray:
    """Change the scores of a person's pool by what speaks for and against each place."""
    if not len(places):
        return scores
    change = -_DISLIKED_LOSS * _objections(model.data, draft.person, draft.disliked, places)
    if liked is not None:
        change += _LIKED_GAIN * liked[places]
    if request.km is not None:
        detours_km = request.km[places] - request.km[places].min()
        change -= _DISTANCE_LOSS * np.log1p(detours_km / _NEXT_DOOR_KM)
    deviation = max(scores.std(), model.recommender.least_spread)
    return scores + deviation * change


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
