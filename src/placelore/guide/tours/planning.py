"""Planning a tour: from a request to the best route, or to the reason why there is none."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from placelore.errors import InputError
from placelore.guide.data.clock import EPOCH, Clock
from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.model import GuideModel
from placelore.guide.queries.filters import Filters
from placelore.guide.queries.hours import checked_time
from placelore.guide.queries.named import Omissions
from placelore.guide.queries.people import Asker, Who, asker
from placelore.guide.queries.request import Request, checked_request
from placelore.guide.tours.candidates import Candidates, candidates
from placelore.guide.tours.legs import DETOUR, Legs, minutes_for
from placelore.guide.tours.outing import Frame, Outing, frame_of
from placelore.guide.tours.problem import Weights, problem_of, with_walks
from placelore.guide.tours.search import Problem, Route, best_route
from placelore.spatial.sphere import haversine_km

_MOST_FURTHER_VARIETY = 3  # What a diversity of one adds to the weight of variety.
_FURTHEST_START_KM = 25  # From the nearest place, for a position.


@dataclass(frozen=True)
class Plan:
    """A tour, with all that it was chosen from.

    Attributes:
        name: The id of the person, or what stands for it.
        person: What is known of them.
        request: The checked filters, with the notes so far.
        frame: The ends and the size.
        start_time: The local time of the start, if the query has one.
        chosen: The candidates.
        stays: The minutes at each of them.
        problem: What the search was last given.
        route: What it found.
        legs: The walks between the candidates, and after them the start and the end.
    """

    name: str
    person: Person
    request: Request
    frame: Frame
    start_time: pd.Timestamp | None
    chosen: Candidates
    stays: np.ndarray
    problem: Problem
    route: Route
    legs: Legs

    @property
    def points(self) -> list[int]:
        """The positions among the legs' points of the start, the stops and the end."""
        return _points(self.chosen, self.route)


def plan(
    model: GuideModel, who: Who, outing: Outing, filters: Filters, weights: Weights | None = None
) -> Plan:
    """Find the best tour, or say why there is none. ``Guide.tour`` describes the parameters."""
    data = model.data
    # The time is that of the start, so it is no reason to leave out what is shut just then.
    request = checked_request(model, 1, replace(filters, time=None))
    asking = asker(data, who, request.notes, has_wishes=True)
    frame = frame_of(data, outing, asking.person)
    _check_ends(data, frame)
    start_time = None if filters.time is None else _local_start(data, frame, filters)

    are_asked_for = filters.category is not None or filters.among is not None
    request = _for_a_tour(data, request, asking, frame, are_asked_for)
    chosen = candidates(model, asking.person, request, frame, are_asked_for)
    if len(chosen.rows) < (1 if frame.between is None else frame.between):
        raise InputError(_too_few(request, frame, len(chosen.rows)))

    weights = weights or Weights()
    if request.everything:  # The tour is only to be like those that people make.
        weights = replace(weights, tiring=0, variety=0)
    weights = replace(weights, variety=weights.variety + _MOST_FURTHER_VARIETY * request.diversity)
    unwalked = problem_of(data, frame, chosen, start_time, weights, are_asked_for)

    lat = np.append(data.places.columns["lat"][chosen.rows], [frame.start.lat, frame.end.lat])
    lon = np.append(data.places.columns["lon"][chosen.rows], [frame.start.lon, frame.end.lon])
    legs = Legs(lat, lon, model)
    # A tour stands once the streets bear its legs out. Each round measures from further points.
    while True:
        problem = with_walks(unwalked, legs.km, weights)
        route = best_route(problem)
        if route is None:
            raise InputError(_no_time(frame, start_time))
        if not legs.measure(_points(chosen, route)):
            break
    return Plan(
        asking.name,
        asking.person,
        request,
        frame,
        start_time,
        chosen,
        unwalked.stays,
        problem,
        route,
        legs,
    )


def _points(chosen: Candidates, route: Route) -> list[int]:
    count = len(chosen.rows)
    return [count, *route.stops.tolist(), count + 1]


def _nearest_place(data: Interactions, lat: float, lon: float) -> tuple[int, float]:
    """The row of the place that is nearest to a position, homes aside, and its km."""
    km = haversine_km(lat, lon, data.places.columns["lat"], data.places.columns["lon"])
    km = np.where(data.places.located & ~data.places.homes, km, np.inf)
    return int(km.argmin()), float(km.min())


def _check_ends(data: Interactions, frame: Frame) -> None:
    """Refuse ends that are far from everything, or too far apart for the time."""
    for name, point in (("start", frame.start), ("end", frame.end)):
        if point.is_place or point.is_open:
            continue
        _, km = _nearest_place(data, point.lat, point.lon)
        if km > _FURTHEST_START_KM:
            raise InputError(
                f"--{name} is {km:,.0f} km from the nearest place of this guide. Are its lat and "
                "lon swapped?"
            )
    if frame.minutes is None or frame.end.is_open:
        return
    straight = haversine_km(frame.start.lat, frame.start.lon, frame.end.lat, frame.end.lon)
    if minutes_for(straight) > frame.minutes:
        raise InputError(
            "The walk from the start to the end alone takes about "
            f"{minutes_for(DETOUR * straight):,} minutes, and the tour has {frame.minutes:,}. "
            "Give more --hours."
        )


def _local_start(data: Interactions, frame: Frame, filters: Filters) -> pd.Timestamp:
    """The time of the start on its own clock, to the minute."""
    assert filters.time is not None
    place, _ = _nearest_place(data, frame.start.lat, frame.start.lon)
    [day] = Clock(data.places, data.zone).at(checked_time(filters.time), np.array([place]))
    return (EPOCH + pd.Timedelta(days=day).round("s").as_unit("s")).ceil("min")


def _for_a_tour(
    data: Interactions, request: Request, asking: Asker, frame: Frame, are_asked_for: bool
) -> Request:
    """Leave out of a request's places those that cannot be stops."""
    places = data.places
    allowed = request.allowed.copy()
    allowed[frame.places] = False
    named = np.setdiff1d(request.named, frame.places)
    omissions = Omissions(places, named, are_asked_for, request.notes)

    allowed &= places.located & ~places.homes & ~places.details["closed"].to_numpy(bool)
    omissions.note(allowed, "closed, or without coordinates")
    if not (request.everything or are_asked_for):
        is_unasked = places.sensitive.copy()
        is_unasked[named] = False
        allowed &= ~is_unasked
    if not request.revisits:
        # Real tours often return to a place of an earlier day, so only the query's visits go.
        allowed[asking.claimed] = False
        omissions.note(allowed, "the person has been, and --revisits allows it")
    return replace(request, allowed=allowed, named=omissions.rows)


def _too_few(request: Request, frame: Frame, found: int) -> str:
    """Say that the filters, or the time, leave too few places."""
    if frame.minutes is not None and found < np.count_nonzero(request.allowed):
        return (
            f"Too few places that qualify are within a walk of {frame.minutes:,} minutes. Give "
            "more --hours, or another --start."
        )
    needed = "some" if frame.between is None else f"{frame.between:,}"
    advice = "Ask for fewer --stops, or loosen" if found else "Loosen"
    further = "" if request.everything else ", as --everything does"
    problem = f"The tour needs {needed} places besides its ends, and {found:,} qualify."
    return " ".join([*request.notes, problem, f"{advice} the filters{further}."])


def _no_time(frame: Frame, start_time: pd.Timestamp | None) -> str:
    """Say that no tour keeps to the hours."""
    size = "tour"
    remedies = []
    if frame.between is not None:
        size = f"tour of {frame.between + len(frame.places):,} stops"
        remedies.append("fewer --stops")
    span = "a day"
    if frame.minutes is not None:
        span = f"{frame.minutes:,} minutes"
        remedies.append("more --hours")
    limits = "the walks and the usual stays"
    if start_time is not None:
        span += f" from {start_time:%H:%M}"
        limits = "the walks, the usual stays and the opening hours"
        remedies.append("another --time")
    return f"No {size} fits into {span}, with {limits}. Try {', or '.join(remedies)}."
