"""Hiding visits from the default method's sources, in the ways that queries come."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from placelore.guide.data.geography import cubes
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import Rows, scatter
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.metrics import splits
from placelore.spatial.sphere import EARTH_RADIUS_KM

_OUTING_KM = (0.5, 100)
_BLOCK_KM, _BLOCKS_A_DISTRICT = 0.2, 16
_MOST_TOGETHER = 0.8
_MOST_KNOWN = 5  # Of a newcomer's places.


@dataclass(frozen=True)
class Holdout:
    """A log with some visits hidden. A traveller's are those within an area: its centre, and the least cosine to it."""

    data: Interactions
    hidden: Rows
    areas: dict[int, tuple[np.ndarray, float]]


def hide(
    data: Interactions,
    users: np.ndarray,
    together: float,
    settings: TwoStageSettings,
    rng: np.random.Generator,
) -> Holdout:
    """Hide the latest places of each of these users. ``together`` is the log's :func:`outing_share`.

    Newcomers also keep only a few of the others, or only their friends. Travellers lose one whole area instead.
    """
    events, firsts = data.events, data.events.firsts
    pairs, lengths = data.visits.positions(users)
    owners = np.arange(len(users)).repeat(lengths)
    if events.days is None:
        days = _outings(owners, data.places.points[data.visits.values[pairs]], together, rng)
    else:
        days = events.days[firsts[pairs]]
    position = splits.positions(owners, rng, days)
    held = splits.last_share(owners, position, rng.uniform(0.15, 0.35, len(users))[owners])
    held |= (position == lengths[owners] - 1) & (position > 0)

    role, known = rng.random(len(users)), rng.integers(0, _MOST_KNOWN + 1, len(users))
    known = np.maximum(known, data.friends.lengths()[users] == 0)
    untold = (role[owners] < settings.newcomers) & (
        splits.positions(owners, rng, held * 1.0) >= known[owners]
    )
    held |= untold & (known[owners] == 0)  # With nothing known, no answer is too easy.
    areas, starts = {}, lengths.cumsum() - lengths
    for at in (role > 1 - settings.travellers).nonzero()[0]:
        points = data.places.points[data.visits[users[at]]]
        if trip := _trip(points, rng):
            areas[int(users[at])] = trip
            held[starts[at] : starts[at] + len(points)] = points @ trip[0] >= trip[1]

    hidden, dropped = np.zeros((2, len(firsts)), bool)
    hidden[pairs[held]] = dropped[pairs[untold]] = True
    gone = events.spread(hidden)
    keep = ~gone
    if events.days is not None:
        keep = splits.before_cut(
            events.users, np.where(np.isin(events.users, list(areas)), np.nan, events.days), gone
        )
    answers = Rows.of(data.visits.owners()[hidden], data.visits.values[hidden], data.n_users)
    return Holdout(data.only(keep & ~events.spread(dropped)), answers, areas)


def outing_share(data: Interactions) -> float:
    """In a log without times, the share of visits that are taken to be made together with their neighbours.

    It is how much more often than by chance two of a person's places in one district are in one block. That is
    common among check-ins, and rare among reviews.
    """
    if data.events.days is not None:
        return 0.0
    located = data.places.located[data.visits.values]
    users, places = (
        data.visits.owners()[located].astype(np.int64) << 32,
        data.visits.values[located],
    )

    def others(keys: np.ndarray) -> np.ndarray:
        codes = pd.factorize(keys)[0]
        return np.bincount(codes)[codes] - 1

    sides = _BLOCK_KM, _BLOCK_KM * _BLOCKS_A_DISTRICT
    block, district = (pd.factorize(cubes(data.places.points, km))[0][places] for km in sides)
    next_door, around, here = others(users | block), others(users | district), others(places)
    chance = (
        (others(block) - here - next_door)
        / (others(district) - here - around).clip(1)
        * (around > 0)
    )
    return float(
        np.clip((next_door / around.clip(1)).sum() / (chance.sum() + 1) - 1, 0, _MOST_TOGETHER)
    )


def _outings(
    owners: np.ndarray, points: np.ndarray, share: float, rng: np.random.Generator
) -> np.ndarray:
    """Made-up days for visits that have none. Many of a user's visits to one area share a day.

    Places next to each other are often visited on one outing, and so fall on one side of any real date. Hiding visits
    one by one would teach the ranker to trust the place next door too much.
    """
    km = np.exp(rng.uniform(np.log(_OUTING_KM[0]), np.log(_OUTING_KM[1]), owners[-1] + 1))[
        owners, None
    ]
    together = points.any(axis=1) & (rng.random(len(owners)) < share)
    shared = scatter(cubes(points, km) + owners * 1_000_003, int(rng.integers(2**32)))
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
