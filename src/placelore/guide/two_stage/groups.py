"""Turning people into the flat arrays that the first stage takes."""

from collections.abc import Sequence

import numpy as np

from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.data.ragged import Rows, largest, scatter
from placelore.guide.methods.friends import CommonPlaces, common_places
from placelore.guide.methods.wrmf import WrmfSettings, least_squares
from placelore.guide.two_stage.index import (
    FOLLOWABLE,
    LATEST,
    LOG_COUNT,
    RECENCY,
    ROOT_COUNT,
    TRAITS,
    FriendSums,
    Group,
    Index,
    Sources,
)
from placelore.guide.two_stage.settings import TwoStageSettings

_HALVING_VISITS = 5
_FRIEND_DAMPING = 5.0  # In places. It keeps a friend with very few from counting for too much.
_NO_FRIENDS = FriendSums(
    offsets=np.zeros(2, np.int64),
    places=np.zeros(0, np.int32),
    sums=np.zeros(0),
    alike_sums=np.zeros(0),
    counts=np.zeros(1, np.int64),
)


def grouped(
    people: Sequence[Person],
    data: Interactions,
    index: Index,
    sources: Sources,
    settings: TwoStageSettings,
) -> Group:
    """Put these people's places, friends' sums and tastes end to end."""
    places = []
    traits = []
    friends = []
    tastes = np.zeros((len(people), 2, sources.places.shape[1]))
    for row, person in enumerate(people):
        places += [person.places, person.hints]
        traits.append(_traits(person, sources, settings))
        common = common_places(data, _sample(person.friends, settings.most_friends))
        has_few_places = len(person.places) < settings.few_places
        friends.append(_friend_sums(person, common, index, widen=has_few_places))
        if has_few_places:
            tastes[row, 0] = _taste(person, sources, settings)
            tastes[row, 1] = _taste(common.as_person(), sources, settings)
    return Group(
        users=np.array([person.user for person in people], np.int64),
        offsets=np.cumsum([0, *map(len, traits)]),
        places=np.concatenate(places, dtype=np.int32),
        traits=np.concatenate(traits),
        friends=_joined(friends),
        tastes=tastes,
    )


def recency(ages: np.ndarray) -> np.ndarray:
    """A weight for each visit that halves by the sixth latest. Equal ages weigh alike."""
    later_visits = np.sort(ages).searchsorted(ages)
    return (1 / (1 + later_visits / _HALVING_VISITS)).astype(np.float32)


def _traits(person: Person, sources: Sources, settings: TwoStageSettings) -> np.ndarray:
    """A row for each of the person's places, and then one for each hint, which leads nowhere."""
    traits = np.ones((len(person.places) + len(person.hints), TRAITS))
    visited = traits[: len(person.places)]
    hints = traits[len(person.places) :]
    hints[:, FOLLOWABLE] = 0
    hints[:, LOG_COUNT] = 0

    visited[:, FOLLOWABLE] = sources.followable[person.places]
    if len(visited) > settings.history:
        latest = np.lexsort((scatter(person.places), person.ages))[: settings.history]
        visited[:, LATEST] = 0
        visited[latest, LATEST] = 1
        visited[latest, RECENCY] = recency(person.ages[latest])
    else:
        visited[:, RECENCY] = recency(person.ages)
    counts = np.maximum(person.counts, 1, dtype=float)
    visited[:, LOG_COUNT] = np.log(counts)
    visited[:, ROOT_COUNT] = np.sqrt(counts)
    return traits


def _sample(friends: np.ndarray, most: int) -> np.ndarray:
    if len(friends) <= most:
        return friends
    return friends[largest(scatter(friends), most)]


def _friend_sums(person: Person, common: CommonPlaces, index: Index, widen: bool) -> FriendSums:
    """One person's sums. ``widen`` adds the places linked to the common ones, with sums of zero."""
    if not len(common.places):
        return _NO_FRIENDS
    places = common.places
    if widen:
        # With few places of their own, the person has few candidates for the factors to judge.
        link_offsets, link_targets, _ = index.links
        linked, _ = Rows(link_offsets, link_targets).gather(places, index.most.links_back)
        places = np.append(places, np.setdiff1d(linked, places))

    # Likeness too is judged by the common places alone. Otherwise a claimed visit would test
    # whether one friend had made it.
    friends, visit_friends = np.unique(common.visit_friends, return_inverse=True)
    damping = index.lengths[friends] + _FRIEND_DAMPING
    _, also_own, _ = np.intersect1d(
        common.places, person.places, assume_unique=True, return_indices=True
    )
    own_rarity = np.zeros(len(common.places))
    own_rarity[also_own] = index.rarity[common.places[also_own]]
    likeness = np.bincount(visit_friends, own_rarity[common.visit_places]) ** 2 / damping
    return FriendSums(
        offsets=np.array([0, len(places)]),
        places=places,
        sums=np.bincount(common.visit_places, (damping**-0.5)[visit_friends], len(places)),
        alike_sums=np.bincount(common.visit_places, likeness[visit_friends], len(places)),
        counts=np.array([len(friends)]),
    )


def _joined(people: Sequence[FriendSums]) -> FriendSums:
    return FriendSums(
        offsets=np.cumsum([0, *(len(sums.places) for sums in people)]),
        places=np.concatenate([sums.places for sums in people], dtype=np.int32),
        sums=np.concatenate([sums.sums for sums in people]),
        alike_sums=np.concatenate([sums.alike_sums for sums in people]),
        counts=np.concatenate([sums.counts for sums in people]),
    )


def _taste(person: Person, sources: Sources, settings: TwoStageSettings) -> np.ndarray:
    """The factors that fit a person's visits."""
    followable = sources.followable[person.places]
    if not followable.any():
        return np.zeros(len(sources.gram), np.float32)
    weights = WrmfSettings(alpha=settings.alpha).confidence(person.counts[followable])
    return least_squares(sources.places[person.places[followable]], sources.gram, weights)
