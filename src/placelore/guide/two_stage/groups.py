"""Turning people into the flat arrays that the first stage takes."""

from collections.abc import Sequence

import numpy as np

from placelore.guide.data.events import pair_keys
from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.data.ragged import Rows, largest, run_starts, scatter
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
    friend_lists = [_sample(person.friends, settings.most_friends) for person in people]
    common = common_places(data, *friend_lists)
    has_few_places = np.array([len(person.places) < settings.few_places for person in people])
    tastes = np.zeros((len(people), 2, sources.places.shape[1]))
    for row, person in enumerate(people):
        places += [person.places, person.hints]
        traits.append(_traits(person, sources, settings))
        if has_few_places[row]:
            tastes[row, 0] = _taste(person, sources, settings)
            tastes[row, 1] = _taste(common.as_person(row), sources, settings)
    return Group(
        users=np.array([person.user for person in people], np.int64),
        offsets=np.cumsum([0, *map(len, traits)]),
        places=np.concatenate(places, dtype=np.int32),
        traits=np.concatenate(traits),
        friends=_friend_sums(people, common, index, widen=has_few_places),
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


def _friend_sums(
    people: Sequence[Person], common: CommonPlaces, index: Index, widen: np.ndarray
) -> FriendSums:
    """Sum each person's friends at their common places.

    The people that ``widen`` marks also get the places that are linked to those, with sums of zero.
    With few places of their own, they would have few candidates for the factors to judge.
    """
    # Likeness too is judged by the common places alone. Otherwise a claimed visit would test
    # whether one friend had made it.
    common_keys = pair_keys(common.people, common.places)
    own_people = np.arange(len(people)).repeat([len(person.places) for person in people])
    own_keys = pair_keys(own_people, np.concatenate([person.places for person in people]))
    is_also_own = _are_among(common_keys, np.sort(own_keys))
    own_rarity = np.where(is_also_own, index.rarity[common.places], 0.0)
    shared_rarity = np.bincount(
        common.visit_ties, own_rarity[common.visit_places], len(common.ties)
    )
    damping = index.lengths[common.ties] + _FRIEND_DAMPING
    likeness = shared_rarity**2 / damping

    keys = np.append(common_keys, _linked_keys(common, common_keys, index, widen))
    sums = np.bincount(common.visit_places, (damping**-0.5)[common.visit_ties], len(keys))
    alike_sums = np.bincount(common.visit_places, likeness[common.visit_ties], len(keys))
    is_heeded = np.bincount(common.visit_ties, minlength=len(common.ties)) > 0

    # Each person's linked places go right after their common ones. A key has the person in
    # its upper half, and the place in its lower.
    key_people = keys >> 32
    order = np.argsort(key_people, kind="stable")
    return FriendSums(
        offsets=key_people[order].searchsorted(np.arange(len(people) + 1)),
        places=(keys[order] & 0xFFFFFFFF).astype(np.int32),
        # NumPy gives whole numbers where it had nothing to sum.
        sums=sums[order].astype(float),
        alike_sums=alike_sums[order].astype(float),
        counts=np.bincount(common.tie_people[is_heeded], minlength=len(people)),
    )


def _linked_keys(
    common: CommonPlaces, common_keys: np.ndarray, index: Index, widen: np.ndarray
) -> np.ndarray:
    """Return the keys of the further places that are linked to the marked people's common ones."""
    is_widened = widen[common.people]
    if not is_widened.any():
        return common_keys[:0]
    link_offsets, link_targets, _ = index.links
    links = Rows(link_offsets, link_targets)
    linked, lengths = links.gather(common.places[is_widened], index.most.links_back)
    keys = np.sort(pair_keys(common.people[is_widened].repeat(lengths), linked))
    keys = keys[run_starts(keys)]
    return keys[~_are_among(keys, common_keys)]


def _are_among(keys: np.ndarray, sorted_keys: np.ndarray) -> np.ndarray:
    """Do what ``np.isin`` does, but much sooner, as the second array is already sorted."""
    return sorted_keys.searchsorted(keys, side="right") > sorted_keys.searchsorted(keys)


def _taste(person: Person, sources: Sources, settings: TwoStageSettings) -> np.ndarray:
    """The factors that fit a person's visits."""
    followable = sources.followable[person.places]
    if not followable.any():
        return np.zeros(len(sources.gram), np.float32)
    weights = WrmfSettings(alpha=settings.alpha).confidence(person.counts[followable])
    return least_squares(sources.places[person.places[followable]], sources.gram, weights)
