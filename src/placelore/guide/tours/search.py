"""The search for the best tour: an orienteering problem with time windows, by beam search.

    value = Σ the stops' worth + Σ the steps' values − Σ over pairs of stops of their clash
            + Σ the stops' timeliness − the costs of waiting and of missed meals

The *beam* holds the most promising partial tours of one length. Each round adds every possible stop
to each of them, and keeps the best. Time is in whole minutes since the start.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from placelore.guide.data.ragged import ranked, scatter
from placelore.guide.tours.timetable import Timetable

# The last two rows and columns of a matrix of steps are for the ends of the tour.
START = -2
END = -1

_SCOUTING_WIDTH = 16
_WIDTH = 400
_DUPLICATES = 3  # So many times the width are looked at, as many hold the same stops.
_MISSED_MEAL = 12.0
_WAITING_MINUTE = 0.04
_PACE_SHARE = 0.8  # The rest of a tour is worth less than its mean, as the best stops are used up.


@dataclass(frozen=True)
class Problem:
    """A choice among n candidates.

    Attributes:
        worth: What each candidate adds as a stop.
        clashes: n × n. What two candidates lose by being on one tour. It may be infinite.
        steps: (n + 2) × (n + 2). What it adds, or mostly costs, to go from one to another.
        walks: The same in minutes.
        stays: The minutes at each candidate.
        timetable: When each can be visited.
        count: How many to choose. None for as many as are worth it.
        fills_time: Whether the person is out until the timetable ends, whenever the tour does.
    """

    worth: np.ndarray
    clashes: np.ndarray
    steps: np.ndarray
    walks: np.ndarray
    stays: np.ndarray
    timetable: Timetable
    count: int | None
    fills_time: bool


class Route(NamedTuple):
    """A tour's candidates in order, the minute at which each visit begins, and its value."""

    stops: np.ndarray
    begins: np.ndarray
    value: float


class _Beam(NamedTuple):
    """Partial tours. Each array has a row for each of them."""

    stops: np.ndarray
    begins: np.ndarray
    last: np.ndarray
    clock: np.ndarray  # The minute at which the last stop is left.
    value: np.ndarray
    eaten: np.ndarray  # A bit for each meal.
    gains: np.ndarray  # What each candidate would add, less its clashes with the stops so far.
    digest: np.ndarray  # A number that stands for the set of stops, in any order.


def best_route(problem: Problem) -> Route | None:
    """Find a tour of high value. None if no tour was found that keeps to the timetable."""
    if not problem.fills_time:
        return _searched(problem, _WIDTH, 0.0) or _hurried(problem)
    # A partial tour that has time left will gain more. A first, rough search says how much.
    rough = _searched(problem, _SCOUTING_WIDTH, 0.0) or _hurried(problem)
    if rough is None:
        return None
    pace = _PACE_SHARE * max(rough.value, 0) / problem.timetable.length
    fine = _searched(problem, _WIDTH, pace)
    return fine if fine is not None and fine.value >= rough.value else rough


def _hurried(problem: Problem) -> Route | None:
    """Search with an eye to time alone, for when the best stops leave no room for enough."""
    return _searched(problem, _WIDTH, _MISSED_MEAL)


def _searched(problem: Problem, width: int, pace: float) -> Route | None:
    """Search with a beam of this width. ``pace`` is the value of a minute that is left."""
    no_stops = np.zeros((1, 0), np.int32)
    beam = _Beam(
        stops=no_stops,
        begins=no_stops,
        last=np.array([START]),
        clock=np.zeros(1, np.int32),
        value=np.zeros(1, np.float32),
        eaten=np.zeros(1, np.uint8),
        gains=problem.worth[None].astype(np.float32),
        digest=np.zeros(1, np.int64),
    )
    if problem.count is not None:
        for _ in range(problem.count):
            beam = _extended(problem, beam, width, pace)
        return _finished(problem, beam)

    best = None
    while len(beam.last):
        beam = _extended(problem, beam, width, pace)
        route = _finished(problem, beam)
        if route is not None and (best is None or route.value > best.value):
            best = route
    return best


def _extended(problem: Problem, beam: _Beam, width: int, pace: float) -> _Beam:
    """Add one stop in every possible way, and keep the most promising tours."""
    timetable = problem.timetable
    count = len(problem.worth)

    # These arrays are tours × candidates.
    arrivals = beam.clock[:, None] + problem.walks[beam.last, :count]
    row_starts = np.arange(count) * (timetable.length + 1)
    begins = timetable.begins.take(row_starts + np.minimum(arrivals, timetable.length))
    cells = row_starts + begins
    leaves = begins + problem.stays
    meals = timetable.meals.take(cells)
    values = beam.value[:, None] + beam.gains + problem.steps[beam.last, :count]
    values += timetable.timeliness.take(cells) - _WAITING_MINUTE * (begins - arrivals)
    finishes = leaves + problem.walks[:count, END]
    values[(finishes > timetable.length) | ((meals & beam.eaten[:, None]) > 0)] = -np.inf

    eaten = meals | beam.eaten[:, None]
    missed = timetable.over.take(np.minimum(leaves, timetable.length)) & ~eaten
    promise = values + problem.steps[:count, END] - pace * finishes
    promise -= _MISSED_MEAL * np.bitwise_count(missed)

    # Of the tours that have the same stops and stand at the same one, only the best goes on.
    best = ranked(promise.ravel(), _DUPLICATES * width)
    tours, stops = np.divmod(best[np.isfinite(promise.ravel()[best])], count)
    digests = beam.digest[tours] + (scatter(stops) * 2**48).astype(np.int64)
    _, firsts = np.unique(digests + stops, return_index=True)
    kept = np.sort(firsts)[:width]
    tours = tours[kept]
    stops = stops[kept]

    gains = beam.gains[tours] - problem.clashes[stops]
    gains[np.arange(len(stops)), stops] = -np.inf
    return _Beam(
        stops=np.column_stack([beam.stops[tours], stops]),
        begins=np.column_stack([beam.begins[tours], begins[tours, stops]]),
        last=stops,
        clock=leaves[tours, stops],
        value=values[tours, stops],
        eaten=eaten[tours, stops],
        gains=gains,
        digest=digests[kept],
    )


def _finished(problem: Problem, beam: _Beam) -> Route | None:
    """Take each tour to the end, and return the best."""
    timetable = problem.timetable
    finishes = beam.clock + problem.walks[beam.last, END]
    in_time = np.flatnonzero(finishes <= timetable.length)
    if not len(in_time):
        return None
    out_until = timetable.length if problem.fills_time else finishes[in_time]
    missed = timetable.due[out_until] & ~beam.eaten[in_time]
    values = beam.value[in_time] + problem.steps[beam.last[in_time], END]
    values = values - _MISSED_MEAL * np.bitwise_count(missed)
    best = in_time[values.argmax()]
    return Route(beam.stops[best], beam.begins[best], float(values.max()))
