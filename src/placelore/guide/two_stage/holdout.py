"""Hiding visits from the default method's sources, in the ways that queries come.

Most users lose their latest places. A *newcomer* also keeps only a few of the others, or only their
friends. A *traveller* loses one whole area instead.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from placelore.guide.data.geography import cubes
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import Rows, scatter
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.metrics import splits
from placelore.spatial.sphere import EARTH_RADIUS_KM

_HIDDEN_SHARES = (0.15, 0.35)  # The least and the most of a user's places.
_MOST_KNOWN = 5  # Of a newcomer's places.

# For a log without times.
_OUTING_KM = (0.5, 100)  # The least and the greatest width of one outing.
_BLOCK_KM = 0.2
_DISTRICT_KM = 16 * _BLOCK_KM
_HIGHEST_OUTING_SHARE = 0.8

_FEWEST_TRIP_PLACES = 3  # With coordinates, for a user to be a traveller.
_TRIP_SAMPLE = 50  # Of a traveller's places.
_TRIP_SHARES = (0.2, 0.6)  # A trip's radius, over its distance from the person's other places.
_WIDEST_TRIP_KM = 50
_NEAREST_TRIP_KM = 0.1


class Area(NamedTuple):
    """A disc on the unit sphere: the points with at least some cosine to its centre."""

    centre: np.ndarray
    least_cosine: float

    def holds(self, points: np.ndarray) -> np.ndarray:
        return points @ self.centre >= self.least_cosine


@dataclass(frozen=True)
class Holdout:
    """A log with some visits hidden.

    Attributes:
        data: What is left of the log.
        hidden: Each user's hidden places.
        areas: For each traveller, by their row, the area that those places are in.
    """

    data: Interactions
    hidden: Rows
    areas: dict[int, Area]


def hide(
    data: Interactions,
    users: np.ndarray,
    together: float,
    settings: TwoStageSettings,
    rng: np.random.Generator,
) -> Holdout:
    """Hide some places of each of these users.

    Args:
        data: The whole log.
        users: Their rows, in rising order.
        together: The log's :func:`outing_share`.
        settings: It gives the shares of newcomers and of travellers.
        rng: The source of every random draw.
    """
    # The arrays below have an entry for each pair of one of these users and a place.
    events = data.events
    pairs, lengths = data.visits.positions(users)
    owners = np.arange(len(users)).repeat(lengths)
    if events.days is None:
        days = _outings(owners, data.places.points[data.visits.values[pairs]], together, rng)
    else:
        days = events.days[events.firsts[pairs]]

    # Everyone loses a share of their latest places, and at least the last of several.
    position = splits.positions(owners, rng, days)
    shares = rng.uniform(*_HIDDEN_SHARES, len(users))
    held = splits.last_share(owners, position, shares[owners])
    held |= (position == lengths[owners] - 1) & (position > 0)

    # One draw decides a user's role: a low one makes a newcomer, and a high one a traveller.
    role = rng.random(len(users))

    # A newcomer tells of a few places, and of at least one if they have no friends.
    known = rng.integers(0, _MOST_KNOWN + 1, len(users))
    friendless = data.friends.lengths()[users] == 0
    known[friendless & (known == 0)] = 1
    telling_order = splits.positions(owners, rng, held.astype(float))
    untold = (role[owners] < settings.newcomers) & (telling_order >= known[owners])
    held |= untold & (known[owners] == 0)  # With no place told, all of them are to be found.

    areas = {}
    starts = lengths.cumsum() - lengths
    for traveller in np.flatnonzero(role > 1 - settings.travellers):
        points = data.places.points[data.visits[users[traveller]]]
        area = _trip(points, rng)
        if area is not None:
            areas[int(users[traveller])] = area
            held[starts[traveller] : starts[traveller] + len(points)] = area.holds(points)

    return _split_log(data, pairs[held], pairs[untold], areas)


def _split_log(
    data: Interactions, hidden_pairs: np.ndarray, untold_pairs: np.ndarray, areas: dict[int, Area]
) -> Holdout:
    """Take two sets of pairs out of a log. The hidden ones are to be found, and the others not."""
    events = data.events
    is_hidden = np.zeros(len(events.firsts), bool)
    is_hidden[hidden_pairs] = True
    is_untold = np.zeros(len(events.firsts), bool)
    is_untold[untold_pairs] = True

    hidden_events = events.spread(is_hidden)
    if events.days is None:
        keep = ~hidden_events
    else:
        # All that a person did after their first hidden visit goes too, unless they travel.
        travelling = np.isin(events.users, list(areas))
        days = np.where(travelling, np.nan, events.days)
        keep = splits.before_cut(events.users, days, hidden_events)
    keep &= ~events.spread(is_untold)

    visits = data.visits
    hidden = Rows.of(visits.owners()[is_hidden], visits.values[is_hidden], data.n_users)
    return Holdout(data.only(keep), hidden, areas)


def outing_share(data: Interactions) -> float:
    """In a log without times, the share of visits taken to be made together with their neighbours.

    It is how much more often than by chance two of a person's places in one district are in one
    block. That is common among check-ins, and rare among reviews.
    """
    if data.events.days is not None:
        return 0.0
    located = data.places.located[data.visits.values]
    places = data.visits.values[located]
    user_keys = data.visits.owners()[located].astype(np.int64) << 32
    block = pd.factorize(cubes(data.places.points, _BLOCK_KM))[0][places]
    district = pd.factorize(cubes(data.places.points, _DISTRICT_KM))[0][places]

    # For each visit: the same person's other visits nearby, and other people's to other places.
    own_in_block = _others_alike(user_keys | block)
    own_in_district = _others_alike(user_keys | district)
    to_same_place = _others_alike(places)
    theirs_in_block = _others_alike(block) - to_same_place - own_in_block
    theirs_in_district = _others_alike(district) - to_same_place - own_in_district

    observed = own_in_block / own_in_district.clip(1)
    by_chance = np.where(own_in_district > 0, theirs_in_block / theirs_in_district.clip(1), 0)
    excess = observed.sum() / (by_chance.sum() + 1) - 1
    return float(np.clip(excess, 0, _HIGHEST_OUTING_SHARE))


def _others_alike(keys: np.ndarray) -> np.ndarray:
    """How many other elements equal each one."""
    codes, _ = pd.factorize(keys)
    return np.bincount(codes)[codes] - 1


def _outings(
    owners: np.ndarray, points: np.ndarray, share: float, rng: np.random.Generator
) -> np.ndarray:
    """Made-up days for visits that have none. Many of a user's visits to one area share a day.

    Places next to each other are often visited on one outing, and so fall on one side of any real
    date. Hiding visits one by one would teach the ranker to overrate the place next door.
    """
    least, most = _OUTING_KM
    outing_km = np.exp(rng.uniform(np.log(least), np.log(most), owners[-1] + 1))
    together = points.any(axis=1) & (rng.random(len(owners)) < share)
    outings = cubes(points, outing_km[owners, None]) + owners * 1_000_003  # Apart for each user.
    shared_days = scatter(outings, int(rng.integers(2**32)))
    return np.where(together, shared_days, rng.random(len(owners)))


def _trip(points: np.ndarray, rng: np.random.Generator) -> Area | None:
    """An area round one of a person's outlying places, well short of most of the others."""
    points = points[points.any(axis=1)]
    if len(points) < _FEWEST_TRIP_PLACES:
        return None
    sample = points[rng.permutation(len(points))[:_TRIP_SAMPLE]]
    apart = np.linalg.norm(sample[:, None] - sample, axis=2)
    typical_km = np.median(apart, axis=1) * EARTH_RADIUS_KM
    outermost_first = np.argsort(-typical_km, kind="stable")
    goal = outermost_first[rng.integers(len(sample) // 4 + 1)]
    radius_km = min(typical_km[goal] * rng.uniform(*_TRIP_SHARES), _WIDEST_TRIP_KM)
    if typical_km[goal] <= _NEAREST_TRIP_KM:
        return None
    return Area(sample[goal], 1 - (radius_km / EARTH_RADIUS_KM) ** 2 / 2)
