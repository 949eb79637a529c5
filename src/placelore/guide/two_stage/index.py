"""The first stage's arguments: the model, a group of people and their shortlists, each in flat arrays."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pandas as pd

from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.data.ragged import Rows, largest, scatter
from placelore.guide.methods.friends import CommonPlaces, common_places
from placelore.guide.methods.wrmf import WrmfSettings, least_squares
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.spatial.sphere import EARTH_RADIUS_KM
from placelore.storage import saved

_WEIGHED = ("peers", "friends", "near", "taste", "friends_taste")


@saved("guide.sources")
class Sources:
    """The models that candidates come from."""

    alike: Rows  # The places visited with each place, strongest first.
    alike_weights: np.ndarray
    nearby: np.ndarray | None
    nearby_weights: np.ndarray | None
    place_features: pd.DataFrame
    users: np.ndarray  # Factors.
    places: np.ndarray
    gram: np.ndarray  # Of the places' factors, with its penalty.
    leads: np.ndarray  # The places that are followed to their other visitors.
    shared: np.ndarray  # The places that one person's visit may put on another's list.


class Limits(NamedTuple):
    guests: int
    peers: int
    visits: int
    links_back: int


class Index(NamedTuple):
    """Ragged rows are their offsets and their values."""

    visits: tuple[np.ndarray, np.ndarray]  # Each user's shared places.
    guests: tuple[np.ndarray, np.ndarray]
    links: tuple[np.ndarray, np.ndarray, np.ndarray]  # With their weights.
    nearby: tuple[np.ndarray, np.ndarray]  # Rows of places, and of weights.
    categories: tuple[
        np.ndarray, np.ndarray, np.ndarray
    ]  # With each category's share of all visits.
    factors: tuple[np.ndarray, np.ndarray]  # The places', and which places they may put on a list.
    lengths: np.ndarray  # Of each user's whole history.
    points: np.ndarray  # In km. A place without coordinates is the Earth's centre, and adds a fourth term to squares.
    rarity: np.ndarray
    by_popularity: np.ndarray
    standing: np.ndarray  # Popularity, too small to do more than break ties.
    mix: tuple[
        float, ...
    ]  # The weights of peers, friends, neighbours and the two tastes, against the links.
    most: Limits


class FriendSums(NamedTuple):
    """For several people, end to end, the places that their friends have in common."""

    offsets: np.ndarray
    places: np.ndarray
    sums: np.ndarray  # Over the friends who went, of which a busy one counts for less.
    alike_sums: np.ndarray  # The same, each friend counting by their likeness to the person.
    counts: np.ndarray  # For each person, the friends who went to any of these places.

    @classmethod
    def joined(cls, people: Sequence["FriendSums"]) -> "FriendSums":
        return cls(
            offsets=np.cumsum([0, *(len(one.places) for one in people)]),
            places=np.concatenate([one.places for one in people], dtype=np.int32),
            sums=np.concatenate([one.sums for one in people]),
            alike_sums=np.concatenate([one.alike_sums for one in people]),
            counts=np.concatenate([one.counts for one in people]),
        )

    def of_person(self, row: int) -> "FriendSums":
        span = slice(self.offsets[row], self.offsets[row + 1])
        return FriendSums(
            offsets=np.array([0, span.stop - span.start]),
            places=self.places[span],
            sums=self.sums[span],
            alike_sums=self.alike_sums[span],
            counts=self.counts[row : row + 1],
        )


_NO_FRIENDS = FriendSums(
    np.zeros(2, np.int64), np.zeros(0, np.int32), np.zeros(0), np.zeros(0), np.zeros(1, np.int64)
)


class Group(NamedTuple):
    """Several people. Each of their places has five ``traits``.

    They are: whether it is among the latest, whether it leads anywhere, its recency, and the logarithm and the root of
    its count.
    """

    users: np.ndarray
    offsets: np.ndarray
    places: np.ndarray
    traits: np.ndarray
    friends: FriendSums
    # People × 2 × factors: their own and their friends'. Zeros, unless they have few places.
    tastes: np.ndarray


class Shortlists(NamedTuple):
    places: np.ndarray  # For each person, roughly best first, up to their size.
    sizes: np.ndarray
    table: np.ndarray  # People × features × the first of those places.
    own_fit: np.ndarray  # The rough score of each of the group's own places.


def _fixed(values: np.ndarray, kind: type) -> np.ndarray:
    """A kernel is compiled for each type of array, and one that lies in a model's file is read-only."""
    view = np.require(values, kind, ["C", "A"]).view()
    view.flags.writeable = False
    return view


def indexed(data: Interactions, sources: Sources, settings: TwoStageSettings) -> Index:
    def flat(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        return _fixed(rows.offsets, np.int64), _fixed(rows.values, np.int32)

    places, shared = data.places, sources.shared[data.visits.values]
    visits = Rows(np.append(0, shared.cumsum())[data.visits.offsets], data.visits.values[shared])
    by_popularity, standing = (
        np.lexsort((scatter(np.arange(data.n_places)), -data.visitors)),
        np.empty(data.n_places),
    )
    standing[by_popularity] = np.linspace(1e-6, 1e-7, data.n_places)
    none, kinds = np.zeros((data.n_places, 0)), places.categories
    nearby, weights = (
        none if one is None else one for one in (sources.nearby, sources.nearby_weights)
    )
    by_kind = np.bincount(kinds.values, data.visitors[kinds.owners()], len(places.category_names))
    return Index(
        flat(visits), flat(data.guests), (*flat(sources.alike), _fixed(sources.alike_weights, np.float32)),
        (_fixed(nearby, np.int32), _fixed(weights, np.float32)),
        (*flat(kinds), (by_kind + 1) / (len(data.visits.values) + 1)),
        (_fixed(sources.places, np.float32), sources.shared & (data.visitors > 0)), data.visits.lengths(),
        _fixed(np.column_stack([places.points * EARTH_RADIUS_KM, ~places.located * EARTH_RADIUS_KM**2]), np.float64),
        (data.visitors + 1.0) ** -0.5, by_popularity, standing,
        tuple(float(getattr(settings, f"{name}_weight")) for name in _WEIGHED),
        Limits(settings.guests, settings.peers, 2 * settings.history, settings.links_back),
    )  # fmt: skip


def recency(ages: np.ndarray) -> np.ndarray:
    """A weight for each visit that halves by the sixth latest. Visits at one time, or without one, weigh the same."""
    return (1 / (1 + np.sort(ages).searchsorted(ages) / 5)).astype(np.float32)


def _heeded(friends: np.ndarray, most: int) -> np.ndarray:
    return friends if len(friends) <= most else friends[largest(scatter(friends), most)]


def grouped(
    people: Sequence[Person],
    data: Interactions,
    index: Index,
    sources: Sources,
    settings: TwoStageSettings,
) -> Group:
    offsets = list(accumulate((len(one.places) + len(one.hints) for one in people), initial=0))
    places = np.concatenate(
        [part for one in people for part in (one.places, one.hints)], dtype=np.int32
    )
    common = [common_places(data, _heeded(one.friends, settings.friends)) for one in people]
    traits, tastes = np.ones((len(places), 5)), np.zeros((len(people), 2, sources.places.shape[1]))
    traits[:, 1] = sources.leads[places]
    for row, person in enumerate(people):
        split, latest = offsets[row] + len(person.places), slice(None)
        own = traits[offsets[row] : split]
        if len(own) > settings.history:
            latest = np.lexsort((scatter(person.places), person.ages))[: settings.history]  # type: ignore[assignment]
            own[:, 0], own[latest, 0] = 0, 1
        own[latest, 2], own[:, 4] = recency(person.ages[latest]), person.counts
        traits[split : offsets[row + 1], 1] = 0
        if len(own) < settings.thin:
            tastes[row, 0] = _taste(person, sources, settings)
            tastes[row, 1] = _taste(common[row].as_person(), sources, settings)
    counts = np.maximum(traits[:, 4], 1)
    traits[:, 3], traits[:, 4] = np.log(counts), np.sqrt(counts)
    users = np.array([one.user for one in people], np.int64)
    friends = FriendSums.joined(
        [
            _friend_sums(one, shared, index, len(one.places) < settings.thin)
            for one, shared in zip(people, common, strict=True)
        ]
    )
    return Group(users, np.array(offsets), places, traits, friends, tastes)


def _friend_sums(person: Person, common: CommonPlaces, index: Index, widen: bool) -> FriendSums:
    """One person's sums. ``widen`` adds the places linked to the common ones, with sums of zero."""
    if not len(common.places):
        return _NO_FRIENDS
    places = common.places
    if widen:
        # With few places of their own, the person has few candidates for the factors to judge.
        linked, _ = Rows(*index.links[:2]).gather(places, index.most.links_back)
        places = np.append(places, np.setdiff1d(linked, places))

    # Likeness too is judged by the common places alone. Otherwise a claimed visit would test
    # whether one friend had made it.
    friends, visitors = np.unique(common.visit_friends, return_inverse=True)
    damping = index.lengths[friends] + 5.0
    _, also_own, _ = np.intersect1d(common.places, person.places, True, return_indices=True)
    own_rarity = np.zeros(len(common.places))
    own_rarity[also_own] = index.rarity[common.places[also_own]]
    likeness = np.bincount(visitors, own_rarity[common.visit_places]) ** 2 / damping
    return FriendSums(
        offsets=np.array([0, len(places)]),
        places=places,
        sums=np.bincount(common.visit_places, (damping**-0.5)[visitors], len(places)),
        alike_sums=np.bincount(common.visit_places, likeness[visitors], len(places)),
        counts=np.array([len(friends)]),
    )


def _taste(person: Person, sources: Sources, settings: TwoStageSettings) -> np.ndarray:
    """The factors that fit a person's visits."""
    leads = sources.leads[person.places]
    if not leads.any():
        return np.zeros(len(sources.gram), np.float32)
    weights = WrmfSettings(alpha=settings.alpha).confidence(person.counts[leads])
    return least_squares(sources.places[person.places[leads]], sources.gram, weights)
