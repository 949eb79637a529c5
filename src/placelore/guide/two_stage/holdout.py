"""Hiding visits from the default method's sources, in the ways that queries come."""

from dataclasses import dataclass

import numpy as np

from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import Rows, scatter
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.metrics import splits
from placelore.spatial.sphere import EARTH_RADIUS_KM

_OUTING_KM = (0.5, 100)


@dataclass(frozen=True)
class Holdout:
    """A log with some visits hidden. A traveller's are those within an area: its centre, and the least cosine to it."""

    data: Interactions
    hidden: Rows
    areas: dict[int, tuple[np.ndarray, float]]


def hide(data: Interactions, users: np.ndarray, settings: TwoStageSettings, rng: np.random.Generator) -> Holdout:
    """Hide some places of each of these users, in the ways that queries come.

    Most lose their latest places. Newcomers keep five at most, or only their friends.
    Travellers lose all that they know of one area.
    """
    events, firsts = data.events, data.events.firsts
    pairs, lengths = data.visits.positions(users)
    owners = np.arange(len(users)).repeat(lengths)
    if events.days is None:
        days = _outings(owners, data.places.points[data.visits.values[pairs]], settings.together, rng)
    else:
        days = events.days[firsts[pairs]]
    position = splits.positions(owners, rng, days)
    held = splits.last_share(owners, position, rng.uniform(0.15, 0.35, len(users))[owners])
    held |= (position == lengths[owners] - 1) & (position > 0)

    role, known = rng.random(len(users)), rng.integers(0, 6, len(users))
    known = np.minimum(np.maximum(known, data.friends.lengths()[users] == 0), lengths - 1)
    held = np.where(role[owners] < settings.newcomers, position >= known[owners], held)
    areas, starts = {}, lengths.cumsum() - lengths
    for at in (role > 1 - settings.travellers).nonzero()[0]:
        points = data.places.points[data.visits[users[at]]]
        if trip := _trip(points, rng):
            areas[int(users[at])] = trip
            held[starts[at] : starts[at] + len(points)] = points @ trip[0] >= trip[1]

    hidden = np.zeros(len(firsts), bool)
    hidden[pairs[held]] = True
    gone = events.spread(hidden)
    keep = ~gone
    if events.days is not None:
        keep = splits.before_cut(events.users, np.where(np.isin(events.users, list(areas)), np.nan, events.days), gone)
    return Holdout(
        data.only(keep), Rows.of(data.visits.owners()[hidden], data.visits.values[hidden], data.n_users), areas
    )


def _outings(owners: np.ndarray, points: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Made-up days for visits that have none. Many of a user's visits to one area share a day.

    Places next to each other are often visited on one outing, and so fall on one side of any real date. Hiding visits
    one by one would teach the ranker to trust the place next door too much.
    """
    km = np.exp(rng.uniform(np.log(_OUTING_KM[0]), np.log(_OUTING_KM[1]), owners[-1] + 1))[owners, None]
    cells = np.floor(points * EARTH_RADIUS_KM / km).astype(np.int64)
    together = points.any(axis=1) & (rng.random(len(owners)) < share)
    shared = scatter(cells @ [1, 2**17, 2**34] + owners * 1_000_003, int(rng.integers(2**32)))
    return np.where(together, shared, rng.random(len(owners)))


def _trip(points: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float] | None:
    """An area round one of a person's outlying places, well short of where most of the others are."""
    points = points[points.any(axis=1)]
    if len(points) < 3:
        return None
    some = points[rng.permutation(len(points))[:50]]
    km = np.median(np.linalg.norm(some[:, None] - some, axis=2), axis=1) * EARTH_RADIUS_KM
    pick = np.argsort(-km, kind="stable")[rng.integers(len(some) // 4 + 1)]
    radius = min(km[pick] * rng.uniform(0.2, 0.6), 50) / EARTH_RADIUS_KM
    return (some[pick], 1 - radius**2 / 2) if km[pick] > 0.1 else None
