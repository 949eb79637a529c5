"""What the default method's ranker learns from: visits that are hidden from the sources, and must be found again."""

from dataclasses import dataclass

import numpy as np

from placelore.guide.log import Log
from placelore.guide.ragged import Rows, scatter
from placelore.guide.signals import Signals
from placelore.guide.training.assemble import Data
from placelore.metrics import splits
from placelore.spatial.sphere import EARTH_RADIUS_KM

_NEWCOMERS = 0.3
_TRAVELLERS = 0.08
_TOGETHER = 0.5
_OUTING_KM = (0.5, 100)
_ROWS = 72  # About how many places a lesson draws from its shortlist, besides those that were visited.
_MOST_ANSWERS = 20


@dataclass(frozen=True)
class Lesson:
    """Part of one person's shortlist: the signals, which places were visited, and how many each row stands for."""

    user: int
    names: list[str]
    table: np.ndarray
    visited: np.ndarray
    stands_for: np.ndarray


@dataclass(frozen=True)
class Exam:
    """A log with some visits hidden. A traveller's are those within an area: its centre, and the least cosine to it."""

    log: Log
    hidden: Rows
    areas: dict[int, tuple[np.ndarray, float]]


def hide(data: Data, whole: Log, pupils: np.ndarray, rng: np.random.Generator) -> Exam:
    """Hide some places of each of these users, in the ways that queries come.

    Most lose their latest places. Newcomers keep five at most, or only their friends.
    Travellers lose all that they know of one area.
    """
    events, firsts = data.events, data.events.firsts()
    pairs, lengths = whole.visits.positions(pupils)
    owners = np.arange(len(pupils)).repeat(lengths)
    if events.days is None:
        days = _outings(owners, whole.points[whole.visits.values[pairs]], rng)
    else:
        days = events.days[firsts[pairs]]
    position = splits.positions(owners, rng, days)
    held = splits.last_share(owners, position, rng.uniform(0.15, 0.35, len(pupils))[owners])
    held |= (position == lengths[owners] - 1) & (position > 0)

    role, known = rng.random(len(pupils)), rng.integers(0, 6, len(pupils))
    known = np.minimum(np.maximum(known, whole.friends.lengths()[pupils] == 0), lengths - 1)
    held = np.where(role[owners] < _NEWCOMERS, position >= known[owners], held)
    areas, starts = {}, lengths.cumsum() - lengths
    for pupil in (role > 1 - _TRAVELLERS).nonzero()[0]:
        points = whole.points[whole.visits[pupils[pupil]]]
        if trip := _trip(points, rng):
            areas[int(pupils[pupil])] = trip
            held[starts[pupil] : starts[pupil] + len(points)] = points @ trip[0] >= trip[1]

    hidden = np.zeros(len(firsts), bool)
    hidden[pairs[held]] = True
    gone = hidden.repeat(np.diff(firsts, append=len(events.users)))
    keep = ~gone
    if events.days is not None:
        keep = splits.before_cut(events.users, np.where(np.isin(events.users, list(areas)), np.nan, events.days), gone)
    return Exam(
        data.only(keep).log(), Rows.of(whole.visits.owners()[hidden], whole.visits.values[hidden], whole.n_users), areas
    )


def _outings(owners: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Made-up days for visits that have none. Many of a user's visits to one area share a day.

    Places next to each other are often visited on one outing, and so fall on one side of any real date. Hiding visits
    one by one would teach the ranker to trust the place next door too much.
    """
    km = np.exp(rng.uniform(np.log(_OUTING_KM[0]), np.log(_OUTING_KM[1]), owners[-1] + 1))[owners, None]
    cells = np.floor(points * EARTH_RADIUS_KM / km).astype(np.int64)
    together = points.any(axis=1) & (rng.random(len(owners)) < _TOGETHER)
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


def lesson(
    exam: Exam, signals: Signals, user: int, everywhere: tuple[np.ndarray, np.ndarray], rng: np.random.Generator
) -> Lesson | None:
    """The user's lesson, unless the shortlist holds no hidden visit or nothing else."""
    allowed, fallback = everywhere
    if user in exam.areas:
        centre, cosine = exam.areas[user]
        allowed = signals.log.points @ centre >= cosine
        fallback = signals.finder.fallback(allowed)
    evidence = signals.finder.find(signals.log.person(user), allowed, fallback)
    marked = np.zeros(len(evidence.tally.ids) + 1, bool)
    marked[evidence.tally.find(exam.hidden[user])] = True
    visited = marked[evidence.order]
    if visited.all() or not visited.any():
        return None
    chance = 1 / (np.arange(len(visited)) + 20.0)
    chance = np.where(visited, _MOST_ANSWERS / visited.sum(), chance * _ROWS / chance.sum()).clip(max=1)
    rows = (rng.random(len(chance)) < chance).nonzero()[0]
    table = signals.table(evidence, evidence.order[rows])
    return Lesson(
        user, signals.names, table.astype(np.float16, order="C"), visited[rows], (1 / chance[rows]).astype(np.float32)
    )
