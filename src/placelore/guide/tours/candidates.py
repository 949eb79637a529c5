"""The places that a tour may stop at, and how much each appeals to the person."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from placelore.guide.data.interactions import FEWEST_PEOPLE, Interactions, Person
from placelore.guide.data.ragged import ranked
from placelore.guide.model import GuideModel
from placelore.guide.queries.request import Request
from placelore.guide.queries.steering import steered
from placelore.guide.tours.activities import Activity, activities_at
from placelore.guide.tours.legs import DETOUR
from placelore.guide.tours.outing import Frame
from placelore.spatial.sphere import haversine_km
from placelore.streets.walking import METRES_A_MINUTE

_RANKED = 600  # So many places are ranked for the person.
_CANDIDATES = 120
_CROWDING = 0.7  # A candidate loses this × log(1 + the better ones of its activity).

_TASTE_SHARE = 0.5
_MATCH_GAIN = 3.0  # For the place that best matches the query's words.
_NAMED_GAIN = 5.0  # For one that the words name.
_CHAIN_BRANCHES = 3  # A name that so many places have is that of a chain.
_CHAIN_LOSS = 2.0
_NAMELESS_LOSS = 2.0  # Nobody can ask the way to a place without a name.

# A place loses one for each so many km out of the way, and more on a short tour.
_DETOUR_KM_A_STOP = 0.2
_MINUTES_A_STOP = 55
_FROM_NEAR_LOSS = 1.5  # For each km from the position that the query wants to be near.


@dataclass(frozen=True)
class Candidates:
    """The places among which a tour is sought.

    Attributes:
        rows: Their rows.
        appeal: How much each is worth to the person, on the scale of a logarithm of visitors.
        activities: What is done at each.
    """

    rows: np.ndarray
    appeal: np.ndarray
    activities: list[Activity]


def _likely_stops(frame: Frame) -> float:
    """About how many stops a tour has between its ends."""
    if frame.between is not None:
        return frame.between
    return (frame.minutes or 0) / _MINUTES_A_STOP


def _km_by_way_of(data: Interactions, frame: Frame) -> np.ndarray:
    """The straight way from the start through each place to the end, or NaN without coordinates."""
    lat = data.places.columns["lat"]
    lon = data.places.columns["lon"]
    km = haversine_km(frame.start.lat, frame.start.lon, lat, lon)
    if not frame.end.is_open:
        km = km + haversine_km(frame.end.lat, frame.end.lon, lat, lon)
    return km


def candidates(
    model: GuideModel, person: Person, request: Request, frame: Frame, are_asked_for: bool
) -> Candidates:
    """Choose the candidates among the places that a request allows.

    Args:
        model: The guide.
        person: Whom the tour is for.
        request: The checked filters.
        frame: The tour's ends and size.
        are_asked_for: Whether the query chose the places by their kinds or ids, so that it does not
            matter how well those kinds suit a tour.
    """
    data = model.data
    km = _km_by_way_of(data, frame)
    reach_km = np.inf if frame.minutes is None else frame.minutes * METRES_A_MINUTE / 1000
    rows = np.flatnonzero(request.allowed & (km <= reach_km))
    if not len(rows):
        return Candidates(rows, np.zeros(0), [])

    # The cheap measures narrow the city down to what the method is to rank.
    visitors = data.visitors[rows]
    popularity = np.log1p(np.where(visitors >= FEWEST_PEOPLE, visitors, 0))
    wishes = _wishes(request, rows, are_asked_for)
    detours = DETOUR * (km[rows] - km[rows].min())
    remoteness = detours / (_DETOUR_KM_A_STOP * (_likely_stops(frame) + 1))
    kept = ranked(popularity + wishes - remoteness, _RANKED)
    appeal = _with_taste(model, person, request, rows[kept], popularity[kept]) + wishes[kept]
    rows = rows[kept]

    activities = activities_at(data.places, rows)
    if not (request.everything or are_asked_for):
        appeal += _suitability(data, rows, activities, request)

    # A day needs some of everything, so the many bars and restaurants must not crowd the rest out.
    promise = pd.Series(appeal - remoteness[kept])
    names = np.array([activity.name for activity in activities])
    standings = promise.groupby(names).rank(method="first", ascending=False)
    best = ranked((promise - _CROWDING * np.log(standings)).to_numpy(), _CANDIDATES)
    best = best[np.isfinite(appeal[best])]
    return Candidates(rows[best], appeal[best], [activities[row] for row in best])


def _wishes(request: Request, rows: np.ndarray, are_asked_for: bool) -> np.ndarray:
    """What each of these places gains by the query's words and position."""
    gains = np.zeros(len(rows))
    if request.matches is not None:
        gains += _MATCH_GAIN * request.matches[rows]
        if not are_asked_for:
            gains += _NAMED_GAIN * np.isin(rows, request.named)
    if request.km is not None:
        gains -= _FROM_NEAR_LOSS * (request.km[rows] - request.km[rows].min())
    return gains


def _with_taste(
    model: GuideModel, person: Person, request: Request, rows: np.ndarray, popularity: np.ndarray
) -> np.ndarray:
    """Blend popularity with the person's list. A place that it leaves out gets minus infinity.

    Methods score on all sorts of scales. So the person's nth place is given the popularity of the
    nth most popular.
    """
    is_known = len(person.places) or len(person.hints) or len(person.friends)
    if not (is_known or len(request.disliked) or len(model.data.disliked.values)):
        return popularity
    allowed = np.zeros_like(request.allowed)
    allowed[rows] = True
    plain = replace(request, allowed=allowed, length=len(rows), tiers=None, km=None, diversity=0)
    plain = replace(plain, revisits=request.revisits or request.everything)
    [(listed, _)] = steered(model, [replace(person, everything=request.everything)], plain)

    positions = pd.Index(rows).get_indexer(listed)
    taste = np.full(len(rows), -np.inf)
    taste[positions] = np.sort(popularity[positions])[::-1]
    if not plain.revisits:  # Then having been to a place speaks neither for nor against it.
        has_been = np.isin(rows, person.places)
        taste[has_been] = popularity[has_been]
    return _TASTE_SHARE * taste + (1 - _TASTE_SHARE) * popularity


def _suitability(
    data: Interactions, rows: np.ndarray, activities: list[Activity], request: Request
) -> np.ndarray:
    """How much better each place is for a day out than its visitors suggest."""
    gains = np.array([activity.draw for activity in activities], float)
    gains[data.places.branches[rows] >= _CHAIN_BRANCHES] -= _CHAIN_LOSS
    gains[np.asarray(data.places.columns["name"].take(rows) == "")] -= _NAMELESS_LOSS
    if request.matches is None:
        return gains
    return np.where(gains < 0, gains * (1 - request.matches[rows]), gains)
