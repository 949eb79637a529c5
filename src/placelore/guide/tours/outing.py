"""What a query asks of a tour: its ends, its size and its time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from placelore.errors import InputError, UnsupportedError
from placelore.guide.data.interactions import NO_ROW, Interactions, Person
from placelore.guide.queries.people import place_rows
from placelore.query import Id, as_ids, position
from placelore.settings import checked

MOST_STOPS = 30
MOST_HOURS = 24
_USUAL_STOPS = 5

Where = Id | Sequence[float]
"""A place's id, or a position."""


@dataclass(frozen=True)
class Outing:
    """A tour as the user asked for it. ``Guide.tour`` describes each field."""

    start: Where | None = None
    end: Where | None = None
    stops: int | None = None
    hours: float | None = None


class Point(NamedTuple):
    """One end of a tour. A mere position has ``NO_ROW``, and an open end has NaN too."""

    place: int
    lat: float
    lon: float

    @property
    def is_place(self) -> bool:
        return self.place != NO_ROW

    @property
    def is_open(self) -> bool:
        return bool(np.isnan(self.lat))


class Frame(NamedTuple):
    """An outing, checked.

    Attributes:
        start: Where it starts.
        end: Where it ends.
        between: How many stops are to be chosen between them. None for as many as fit.
        minutes: How long it may take. None if the query does not say.
    """

    start: Point
    end: Point
    between: int | None
    minutes: int | None

    @property
    def places(self) -> list[int]:
        """The rows of the ends that are places."""
        return [point.place for point in (self.start, self.end) if point.is_place]


def frame_of(data: Interactions, outing: Outing, person: Person) -> Frame:
    """Check an outing, and find its ends."""
    if not data.places.located.any():
        raise UnsupportedError(
            "This guide knows no coordinates, so it cannot plan a walk. Fit it with places that "
            "have lat and lon."
        )
    if outing.start is None:
        raise InputError("A tour needs --start, which is a place's id or LAT,LON.")
    start = _point(data, "start", outing.start, person)
    end = Point(NO_ROW, np.nan, np.nan)
    if outing.end is not None:
        end = _point(data, "end", outing.end, person)

    minutes = None
    stops = outing.stops
    if outing.hours is not None:
        minutes = round(60 * checked("hours", outing.hours, 0, MOST_HOURS))
    elif stops is None:
        stops = _USUAL_STOPS
    if stops is None:
        return Frame(start, end, None, minutes)

    count = checked("stops", stops, 1, MOST_STOPS, whole=True) - start.is_place - end.is_place
    if count < 0:
        raise InputError("--stops counts both ends of this tour, so it must be 2 or more.")
    return Frame(start, end, count, minutes)


def _point(data: Interactions, name: str, given: Where, person: Person) -> Point:
    """Find one end. A text is an id if the guide has it, or if it has no comma."""
    places = data.places
    parts = as_ids(given)
    text = ",".join(parts)
    if text not in places.rows and ("," in text or not text):
        return Point(NO_ROW, *position(name, text))

    [place] = place_rows(data, [text], f"to {name} at", [], needed=True).tolist()
    instead = f"Give --{name} as LAT,LON."
    # The walk from someone else's home would show where it is.
    if places.homes[place] and place not in person.places:
        raise InputError(f"{text!r} is a private home. {instead}")
    if not places.located[place]:
        raise InputError(f"The place {text!r} has no coordinates. {instead}")
    return Point(place, places.columns["lat"][place], places.columns["lon"][place])
