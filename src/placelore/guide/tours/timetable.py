"""When each stop of a tour can be visited, minute by minute, and when meals are due."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from placelore.guide.data.places import Places
from placelore.guide.queries.hours import open_minutes
from placelore.guide.tours.activities import MEAL, Activity

_LONGEST_WAIT = 180  # Minutes, for a place to open.
_AT_AN_ODD_HOUR = -1.0  # For a place that the query asks for, outside the usual hours of its kind.


class Mealtime(NamedTuple):
    """The hours of a meal.

    Attributes:
        earliest: It begins no earlier than this.
        hungry: Someone who is still out at this hour wants it.
        latest: It begins no later than this.
        best: The ideal beginning.
    """

    earliest: float
    hungry: float
    latest: float
    best: float


_MEALTIMES = (Mealtime(11.75, 13.5, 14.5, 12.75), Mealtime(18, 20, 21.5, 19.25))
_AN_HOUR_OFF_MEALTIME = -0.5
_BREAK_MINUTES = 60
_TOO_LATE_HOURS = 1  # Someone who sets out within this of a meal's latest hour has had it.


@dataclass(frozen=True)
class Timetable:
    """The minutes from 0, the start of a tour, to ``length``.

    Attributes:
        length: The minute by which the tour must be over.
        begins: Candidates × minutes. When a visit begins, for someone who arrives at that minute.
        timeliness: Candidates × minutes. What a visit that begins then adds. It is minus infinity
            if the visit is impossible.
        meals: Candidates × minutes. The bit of the meal that such a visit is, or else 0.
        due: For each minute, the bits of the meals that someone who is out until then wants.
        over: For each minute, the bits of those meals for which it is too late.
        breaks: The minutes at which an hour is left free, for a meal that no candidate serves.
    """

    length: int
    begins: np.ndarray
    timeliness: np.ndarray
    meals: np.ndarray
    due: np.ndarray
    over: np.ndarray
    breaks: tuple[int, ...] = ()

    @classmethod
    def of(
        cls, timeliness: np.ndarray, meals: np.ndarray, due: np.ndarray, over: np.ndarray
    ) -> "Timetable":
        """Work out how long each arrival has to wait."""
        length = timeliness.shape[1] - 1
        minutes = np.arange(length + 1, dtype=np.int32)
        possible = np.where(np.isfinite(timeliness), minutes, length)
        begins = np.minimum.accumulate(possible[:, ::-1], axis=1)[:, ::-1]
        # An arrival that would wait too long begins at once, which is impossible.
        begins = np.where(begins - minutes > _LONGEST_WAIT, minutes, begins)
        return cls(length, begins, timeliness.astype(np.float32), meals, due, over)

    @classmethod
    def timeless(cls, count: int, length: int) -> "Timetable":
        """For a tour without a time of day, on which so many candidates are always open."""
        no_meals = np.zeros((count, length + 1), np.uint8)
        none_due = np.zeros(length + 1, np.uint8)
        return cls.of(np.zeros(no_meals.shape), no_meals, none_due, none_due)


def timetable(
    places: Places,
    rows: np.ndarray,
    activities: Sequence[Activity],
    stays: np.ndarray,
    busyness: np.ndarray,
    start: pd.Timestamp,
    length: int,
    are_asked_for: bool,
) -> Timetable:
    """Make the timetable of a tour that starts at a time.

    Args:
        places: The guide's places.
        rows: Those of the candidates.
        activities: What is done at each.
        stays: For how many minutes.
        busyness: Candidates × 24 hours. What a visit in that hour adds, by the log.
        start: The local time at which the tour starts.
        length: The most minutes that it may take.
        are_asked_for: Whether the query chose the candidates, by their kinds or their ids. Then
            only their own opening hours bind.
    """
    minutes = np.arange(length + 1)
    hours = start.hour + (start.minute + minutes) / 60  # They go on beyond 24.

    opens = np.array([activity.opens for activity in activities])[:, None]
    closes = np.array([activity.closes for activity in activities])[:, None]
    is_usual = (hours - opens) % 24 < closes - opens
    is_open, is_known = open_minutes(places, rows, start, length + 1)
    is_usual |= is_known[:, None]

    middles = (hours + stays[:, None] / 120).astype(int) % 24
    timeliness = np.take_along_axis(busyness, middles, axis=1)
    timeliness[~_throughout(is_usual, stays)] += _AT_AN_ODD_HOUR if are_asked_for else -np.inf
    timeliness[~_throughout(is_open, stays)] = -np.inf

    meal_bits, hours_off, due, over = _mealtimes(hours)
    is_meal = np.array([activity.name == MEAL.name for activity in activities], bool)
    if are_asked_for and is_meal.all():  # A tour of restaurants alone cannot keep to mealtimes.
        is_meal[:] = False
    timeliness[is_meal] += np.where(meal_bits > 0, _AN_HOUR_OFF_MEALTIME * hours_off, -np.inf)
    meals = np.where(is_meal[:, None], meal_bits, 0).astype(np.uint8)
    if are_asked_for and not is_meal.any():  # The query has ruled meals out.
        due[:] = 0
        over[:] = 0

    # A long tour on which there is nowhere to eat leaves time for a meal of the person's own.
    breaks = []
    on_offer = np.bitwise_or.reduce(meals[np.isfinite(timeliness)], initial=0)
    for bit in np.unique(meal_bits & over[-1] & ~on_offer).tolist():
        begin = int(np.where(meal_bits == bit, hours_off, np.inf).argmin())
        if bit and begin >= _BREAK_MINUTES:
            is_in_the_way = (minutes + stays[:, None] > begin) & (minutes < begin + _BREAK_MINUTES)
            timeliness[is_in_the_way] = -np.inf
            due &= ~np.uint8(bit)
            over &= ~np.uint8(bit)
            breaks.append(begin)
    return replace(Timetable.of(timeliness, meals, due, over), breaks=tuple(breaks))


def _throughout(holds: np.ndarray, stays: np.ndarray) -> np.ndarray:
    """Say, for each candidate and minute, whether something holds for a whole stay from then."""
    minute_count = holds.shape[1]
    lapses = np.pad((~holds).cumsum(axis=1, dtype=np.int16), ((0, 0), (1, 0)))
    ends = np.minimum(np.arange(minute_count) + stays[:, None], minute_count)
    return np.take_along_axis(lapses, ends, axis=1) == lapses[:, :-1]


def _mealtimes(hours: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each minute: the bit of its meal, its hours from the ideal, ``due`` and ``over``."""
    bits, due, over = np.zeros((3, len(hours)), np.uint8)
    hours_off = np.zeros(len(hours))
    tomorrows = [Mealtime(*(hour + 24 for hour in meal)) for meal in _MEALTIMES]
    for number, meal in enumerate([*_MEALTIMES, *tomorrows]):
        bit = np.uint8(1 << number)
        is_its_time = (hours >= meal.earliest) & (hours <= meal.latest)
        bits[is_its_time] = bit
        hours_off[is_its_time] = np.abs(hours[is_its_time] - meal.best)
        if hours[0] <= meal.latest - _TOO_LATE_HOURS:
            due[hours >= meal.hungry] |= bit
            over[hours > meal.latest] |= bit
    return bits, hours_off, due, over
