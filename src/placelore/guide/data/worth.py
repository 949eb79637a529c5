"""Which places are worth recommending. Visits to the others still inform a guide."""

from functools import cache

import numpy as np

from placelore.guide.data.interactions import FEWEST_PEOPLE, Interactions
from placelore.guide.data.ragged import Rows
from placelore.storage import replace
from placelore.text.kinds import HOME, MUNDANE_KINDS, mundane_kind, pastime

BARRED, CLOSED, PAST, HABIT = (
    "marked not to recommend",
    "closed",
    "past events",
    "one person's haunts",
)

_HABIT_VISITS = 10  # For each visitor, at a place of no known kind that only one or two go to.
_PAST_VISITORS = 5
_PAST_DAYS, _WEEK = (
    3,
    8,
)  # Since the visits stopped; and without any, so that a weekend's venue is not over by Friday.
_PAST_FALL = 10
_BY_CHANCE = 1e-5  # That a steady place's visitors all come so close together.


def judged(data: Interactions) -> Interactions:
    """The data, with the reason to leave each place out. The first that applies counts."""
    places, kind_of = data.places, cache(mundane_kind)
    said, dull = places.details["recommend"].to_numpy(), ~places.described_as(pastime)
    visits = np.bincount(data.visits.values, data.counts, data.n_places)
    kinds = {
        kind: places.described_as(lambda name: kind_of(name) == kind) & dull  # noqa: B023
        for kind in MUNDANE_KINDS
    }
    habits = (data.visitors < FEWEST_PEOPLE) & (visits >= _HABIT_VISITS * data.visitors.clip(1))
    reasons = {
        BARRED: said == 0, CLOSED: places.details["closed"].to_numpy(), HOME: places.homes, PAST: _stopped(data),
        **kinds, HABIT: habits & places.uncategorised & dull & (data.n_users >= 10 * FEWEST_PEOPLE),
    }  # fmt: skip
    left_out = np.select([said == 1, *reasons.values()], range(-1, len(reasons)), -1).astype(
        np.int8
    )
    return replace(data, places=replace(places, left_out=left_out, reasons=list(reasons)))


def counted(data: Interactions) -> dict[str, int]:
    """How many places each reason leaves out, the most first."""
    places = data.places
    counts = np.bincount(places.left_out[~places.recommendable], minlength=len(places.reasons))
    return {
        places.reasons[code]: int(counts[code])
        for code in np.argsort(-counts, kind="stable")
        if counts[code]
    }


def _stopped(data: Interactions) -> np.ndarray:
    """The places whose visits have fallen to a tenth of their pace, with enough visitors to be sure of it.

    The pace is that of the middle four fifths of a place's visits. Time is measured in the visits to all places within
    the same degree of latitude and longitude, so a log that thins out, or that ends sooner in one city, stops nothing.
    """
    events, stopped = data.events, np.zeros(data.n_places, bool)
    if events.days is None or not (timed := np.isfinite(events.days)).any():
        return stopped
    assert events.period is not None
    places, days = events.places[timed], events.days[timed].clip(*events.period) - events.period[0]
    degrees = np.floor(data.places.table[["lat", "lon"]].fillna(999).to_numpy()) @ [1000, 1]
    area, span = np.unique(degrees, return_inverse=True)[1], np.ceil(days.max()) + 2 * _WEEK
    clock, own = np.sort(area[places] * span + days), np.sort(places * span + days)
    rows = Rows.of(places, places, data.n_places)
    tested = ((rows.lengths() >= _PAST_VISITORS) & (data.visitors >= _PAST_VISITORS)).nonzero()[0]
    first, length, start = rows.offsets[tested], rows.lengths()[tested], area[tested] * span
    tenth = (length + 4) // 10
    early, late = (own[first + at] - tested * span + start for at in (tenth, length - 1 - tenth))
    busy = clock.searchsorted(late + 0.5) - clock.searchsorted(early - 0.5)
    end = clock.searchsorted(start + span - 1)
    since, visitors = end - clock.searchsorted(late + 0.5), data.visitors[tested]
    fallen = 0.8 / busy >= _PAST_FALL * 0.1 / since.clip(1)
    chance = (busy / (busy + since)) ** (visitors * (1 - 2 * tenth / length) - 1)
    before, after = early - clock[clock.searchsorted(start)], clock[end - 1] - late
    long_enough = (after >= _PAST_DAYS) & (np.maximum(before, after) >= _WEEK)
    stopped[tested] = long_enough & fallen & (chance < _BY_CHANCE)
    return stopped
