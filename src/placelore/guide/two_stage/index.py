"""The first stage's arguments: the model, a group of people and their shortlists.

They are named tuples of flat arrays, which both NumPy and the compiled kernel can take.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import Rows, scatter
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.spatial.sphere import EARTH_RADIUS_KM
from placelore.storage import replace, saved

# The columns of ``Group.traits``, which has a row for each of a person's places.
LATEST = 0  # 1 if it is among their latest places. The others are not followed.
FOLLOWABLE = 1  # 1 if it may be followed to its other visitors.
RECENCY = 2  # A weight that is 1 for the latest place, and falls for earlier ones.
LOG_COUNT = 3  # The logarithm of the number of visits.
ROOT_COUNT = 4  # Its square root.
TRAITS = 5  # How many columns there are.


@saved("guide.sources", renamed={"leads": "followable"})
class Sources:
    """The models that candidates come from.

    Attributes:
        alike: Each place's links: the places visited with it, strongest first.
        alike_weights: The weight of each link.
        nearby: Each place's neighbours, as places × neighbours. None without coordinates.
        nearby_weights: The weight of each of those.
        place_features: A row for each place, of the features that do not depend on the person.
        users: The users' factors.
        places: The places' factors.
        gram: The Gram matrix of the places' factors, with the penalty on its diagonal.
        followable: Which places may be followed to their other visitors.
        shared: Which places one person's visit may put on another's list.
    """

    alike: Rows
    alike_weights: np.ndarray
    nearby: np.ndarray | None
    nearby_weights: np.ndarray | None
    place_features: pd.DataFrame
    users: np.ndarray
    places: np.ndarray
    gram: np.ndarray
    followable: np.ndarray
    shared: np.ndarray

    def guarding(self, homes: np.ndarray, sensitive: np.ndarray) -> "Sources":
        """Return the sources for places of which more have turned out to be private."""
        shared = self.shared & ~homes & ~sensitive
        return replace(self, followable=self.followable & ~homes, shared=shared)


class Limits(NamedTuple):
    """The most of several things that the first stage follows."""

    visitors: int  # The visitors of one place among whom peers are sought.
    peers: int
    visits: int  # Of one peer.
    links_back: int  # Of one candidate.


class Index(NamedTuple):
    """The model. Ragged rows are given as their offsets and their values."""

    visits: tuple[np.ndarray, np.ndarray]  # Each user's shared places.
    visitors: tuple[np.ndarray, np.ndarray]  # Each place's visitors.
    links: tuple[np.ndarray, np.ndarray, np.ndarray]  # With their weights.
    nearby: tuple[np.ndarray, np.ndarray]  # Rows of places, and of weights.
    categories: tuple[np.ndarray, np.ndarray, np.ndarray]  # With each one's share of all visits.
    factors: tuple[np.ndarray, np.ndarray]  # The places', and which places they may put on a list.
    lengths: np.ndarray  # Of each user's whole history.
    # In km. A place without coordinates lies at the Earth's centre, and has a fourth column that
    # is added to its squared distances, so that it is far even from others like it.
    points: np.ndarray
    rarity: np.ndarray  # (1 + visitors)^−0.5
    by_popularity: np.ndarray  # All places, the most visited first.
    standing: np.ndarray  # Each place's popularity, too small to do more than break ties.
    mix: tuple[float, ...]  # The weights of peers, friends, neighbours and the two tastes.
    most: Limits


class FriendSums(NamedTuple):
    """For several people, end to end, the places that their friends have in common."""

    offsets: np.ndarray
    places: np.ndarray
    sums: np.ndarray  # Over the friends who went, of which a busy one counts for less.
    alike_sums: np.ndarray  # The same, each friend counting by their likeness to the person.
    counts: np.ndarray  # For each person, the friends who went to any of these places.

    def of_person(self, row: int) -> "FriendSums":
        span = slice(self.offsets[row], self.offsets[row + 1])
        return FriendSums(
            offsets=np.array([0, span.stop - span.start]),
            places=self.places[span],
            sums=self.sums[span],
            alike_sums=self.alike_sums[span],
            counts=self.counts[row : row + 1],
        )


class Group(NamedTuple):
    """Several people, with their places end to end."""

    users: np.ndarray  # Each person's row, or -1 for a newcomer.
    offsets: np.ndarray  # Where each person's places start.
    places: np.ndarray  # Those that they visited, and then their hints.
    traits: np.ndarray  # Those places × the columns that are named above.
    friends: FriendSums
    # People × 2 × factors: their own and their friends'. Zeros, unless they have few places.
    tastes: np.ndarray


class Shortlists(NamedTuple):
    """What the first stage finds for a group."""

    places: np.ndarray  # For each person, roughly best first, up to their size.
    sizes: np.ndarray  # The length of each person's shortlist.
    table: np.ndarray  # People × features × the first of those places.
    own_fit: np.ndarray  # The rough score of each of the group's own places.


def _read_only(values: np.ndarray, kind: type) -> np.ndarray:
    """A kernel is compiled for each type of array, and those in a model's file are read-only."""
    view = np.require(values, kind, ["C", "A"]).view()
    view.flags.writeable = False
    return view


def _flat(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    return _read_only(rows.offsets, np.int64), _read_only(rows.values, np.int32)


def indexed(data: Interactions, sources: Sources, settings: TwoStageSettings) -> Index:
    """Lay a model out as the first stage takes it."""
    places = data.places
    is_shared = sources.shared[data.visits.values]
    shared_before = np.append(0, is_shared.cumsum())
    shared_visits = Rows(shared_before[data.visits.offsets], data.visits.values[is_shared])

    by_popularity = np.lexsort((scatter(np.arange(data.n_places)), -data.visitors))
    standing = np.empty(data.n_places)
    standing[by_popularity] = np.linspace(1e-6, 1e-7, data.n_places)

    nearby = sources.nearby
    nearby_weights = sources.nearby_weights
    if nearby is None or nearby_weights is None:
        nearby = nearby_weights = np.zeros((data.n_places, 0))

    categories = places.categories
    category_visits = np.bincount(
        categories.values, data.visitors[categories.owners()], len(places.category_names)
    )
    category_shares = (category_visits + 1) / (len(data.visits.values) + 1)
    unlocated_km2 = np.where(places.located, 0, EARTH_RADIUS_KM**2)
    points = np.column_stack([places.points * EARTH_RADIUS_KM, unlocated_km2])
    mix = (
        settings.peers_weight,
        settings.friends_weight,
        settings.near_weight,
        settings.taste_weight,
        settings.friends_taste_weight,
    )
    return Index(
        visits=_flat(shared_visits),
        visitors=_flat(data.visitors_of),
        links=(*_flat(sources.alike), _read_only(sources.alike_weights, np.float32)),
        nearby=(_read_only(nearby, np.int32), _read_only(nearby_weights, np.float32)),
        categories=(*_flat(categories), category_shares),
        factors=(_read_only(sources.places, np.float32), sources.shared & (data.visitors > 0)),
        lengths=data.visits.lengths(),
        points=_read_only(points, np.float64),
        rarity=(data.visitors + 1.0) ** -0.5,
        by_popularity=by_popularity,
        standing=standing,
        mix=tuple(map(float, mix)),
        most=Limits(
            settings.most_visitors, settings.peers, 2 * settings.history, settings.links_back
        ),
    )
