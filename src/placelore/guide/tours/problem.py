"""What makes a tour good: the weights, and the arrays of them that the search takes."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from placelore.guide.data.interactions import Interactions
from placelore.guide.tours.activities import EATING, EVENING, MEAL
from placelore.guide.tours.candidates import Candidates
from placelore.guide.tours.habits import Habits
from placelore.guide.tours.legs import minutes_for
from placelore.guide.tours.outing import MOST_HOURS, Frame
from placelore.guide.tours.search import Problem
from placelore.guide.tours.timetable import Timetable, timetable
from placelore.spatial.sphere import haversine_km

_NEXT_DOOR_KM = 0.3
_SAME_SPOT_KM = 0.06  # Two stops of one activity that are this close are much the same.
_SAME_SPOT_LOSS = 2.0
_SAME_NAME_LOSS = 6.0
_EVENING_LOSS = 2.0  # A tour without a time is taken to be by day.
_AWKWARD_LOSS = 2.5
_CHOSEN_MONOTONY = 0.1  # If the query chose the kinds, it does not mind more of them.

# Where the number of stops is free, the best few are worth this much for a stay of an hour. A
# longer stay is worth more, but not in proportion.
_BEST_WORTH = 9.0
_LEAST_CHOSEN_WORTH = 7.0  # Of a place that the query asks for.
_STOP_COST = 1.0  # So that a poor place is not added only to fill the time.
_WORTH_SLOPE = 1.5  # For each unit of appeal.
_BEST_FEW = 5
_STAY_POWER = 0.6


@dataclass(frozen=True)
class Weights:
    """How much each consideration counts, where the logarithm of a stop's visitors counts one.

    Attributes:
        walk: A leg loses this × log(1 + km / 0.3).
        tiring: And this × (km + km²), so that several short legs are better than a long one.
        following: The weight of how often people take a leg, as a logarithm of a lift.
        variety: The weight of each activity's monotony.
        busyness: The weight of how busy a stop is at its hour.
    """

    walk: float = 1.3
    tiring: float = 0.6
    following: float = 0.4
    variety: float = 1.0
    busyness: float = 0.8


def problem_of(
    data: Interactions,
    frame: Frame,
    chosen: Candidates,
    start_time: pd.Timestamp | None,
    weights: Weights,
    are_asked_for: bool,
) -> Problem:
    """Weigh the candidates and their pairs. The walks are left to :func:`with_walks`."""
    count = len(chosen.rows)
    habits = Habits(data, np.append(chosen.rows, [frame.start.place, frame.end.place]))
    stays = habits.stays(np.array([activity.minutes for activity in chosen.activities]))

    worth = chosen.appeal
    if start_time is None and weights.variety and not are_asked_for:
        is_evening = np.isin([activity.name for activity in chosen.activities], EVENING)
        worth = worth - _EVENING_LOSS * is_evening
    if frame.between is None:
        among_the_best = np.sort(worth)[-_BEST_FEW:].mean()
        an_hour = _BEST_WORTH + _WORTH_SLOPE * (worth - among_the_best)
        if are_asked_for:
            an_hour = np.logaddexp(an_hour, _LEAST_CHOSEN_WORTH)
        worth = an_hour * (stays / 60) ** _STAY_POWER - _STOP_COST

    monotony = weights.variety * _monotony(chosen, are_asked_for, start_time is not None)
    clashes = monotony.copy()
    steps = weights.following * habits.following()
    steps[:count, :count] -= monotony / 2  # It is worse yet one after the other.
    if weights.variety and not are_asked_for:
        clashes += _sameness(data, chosen)
        steps[:count, :count] -= _awkwardness(chosen)

    if start_time is not None:
        length = 60 * MOST_HOURS if frame.minutes is None else frame.minutes
        busyness = weights.busyness * habits.busyness()[:count]
        hours = timetable(
            data.places,
            chosen.rows,
            chosen.activities,
            stays,
            busyness,
            start_time,
            length,
            are_asked_for,
        )
    else:
        hours = Timetable.timeless(count, frame.minutes or 0)
    return Problem(
        worth=worth,
        clashes=clashes.astype(np.float32),
        steps=steps,
        walks=np.zeros(steps.shape, np.int32),
        stays=stays,
        timetable=hours,
        count=frame.between,
        fills_time=frame.minutes is not None,
    )


def with_walks(problem: Problem, km: np.ndarray, weights: Weights) -> Problem:
    """Add the cost and the minutes of each leg to a problem that has none."""
    costs = weights.walk * np.log1p(km / _NEXT_DOOR_KM) + weights.tiring * (km + km**2)
    steps = (problem.steps - costs).astype(np.float32)
    if not problem.timetable.length:  # Nothing limits the time, so nothing need take any.
        return replace(problem, steps=steps, stays=np.zeros_like(problem.stays))
    return replace(problem, steps=steps, walks=minutes_for(km))


def _monotony(chosen: Candidates, are_asked_for: bool, is_timed: bool) -> np.ndarray:
    """Candidates × candidates: what two lose for being the same activity."""
    names = np.array([activity.name for activity in chosen.activities])
    losses = np.array([activity.monotony for activity in chosen.activities], float)
    if are_asked_for:
        losses = np.minimum(losses, _CHOSEN_MONOTONY)
    elif is_timed:  # The mealtimes keep meals apart.
        losses[names == MEAL.name] = 0
    return np.where(names[:, None] == names, np.maximum(losses[:, None], losses), 0)


def _awkwardness(chosen: Candidates) -> np.ndarray:
    """Candidates × candidates: what it loses to go from one activity straight to the other."""
    names = np.array([activity.name for activity in chosen.activities])
    is_eating = np.isin(names, EATING)
    is_evening = np.isin(names, EVENING)
    eats_twice = is_eating[:, None] & is_eating
    back_to_the_day = is_evening[:, None] & ~is_evening & (names != MEAL.name)
    return _AWKWARD_LOSS * (eats_twice | back_to_the_day)


def _sameness(data: Interactions, chosen: Candidates) -> np.ndarray:
    """Candidates × candidates: what two lose for being branches of a chain, or parts of a place."""
    places = data.places
    names = np.array(places.columns["name"].take(chosen.rows).tolist(), str)
    same_name = (names[:, None] == names) & (names != "")
    lat = places.columns["lat"][chosen.rows]
    lon = places.columns["lon"][chosen.rows]
    activities = np.array([activity.name for activity in chosen.activities])
    same_spot = haversine_km(lat[:, None], lon[:, None], lat, lon) < _SAME_SPOT_KM
    same_spot &= activities[:, None] == activities
    return _SAME_SPOT_LOSS * same_spot + _SAME_NAME_LOSS * same_name
