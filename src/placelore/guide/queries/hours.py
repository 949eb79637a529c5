"""The filter ``time``: which places are open, by their OpenStreetMap ``opening_hours``."""

from datetime import date, datetime, timedelta
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from placelore.errors import InputError, UnsupportedError
from placelore.guide.data.clock import EPOCH, Clock, moment
from placelore.guide.data.events import SECONDS_A_DAY
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.places import Places

if TYPE_CHECKING:
    from opening_hours import OpeningHours

_DATE_LENGTHS = (len("20260306"), len("2026-03-06"))
# The sun's hours, and public and school holidays, depend on where a place is.
_LOCAL_RULES = "sun|dawn|dusk|PH|SH"
_MINUTE = timedelta(minutes=1)


def checked_time(time: str | datetime) -> pd.Timestamp:
    """Read a query's time, and refuse a date that has no time of day."""
    stamp = moment(time)
    if is_date_alone(time):
        raise InputError(f'--time needs a time of day too, such as "{stamp:%Y-%m-%d} 19:30".')
    return stamp


def is_date_alone(time: str | datetime) -> bool:
    """Tell whether a query's time lacks a time of day."""
    if isinstance(time, str):
        return len(time.strip()) in _DATE_LENGTHS and ":" not in time
    return type(time) is date


def open_at(data: Interactions, allowed: np.ndarray, time: pd.Timestamp) -> np.ndarray:
    """Return the mask ``allowed`` without the places that are shut at this time.

    A place stays if its hours are unknown or unreadable.
    """
    places = data.places
    hours = places.details["opening_hours"]
    has_hours = (hours != "").to_numpy()
    if data.clock is None and not has_hours.any():
        raise UnsupportedError(
            "--time needs a guide that was fitted with visits' times, or places' opening_hours."
        )
    rows = np.flatnonzero(has_hours & allowed)
    if not len(rows):
        return allowed

    days = Clock(places, data.zone).at(time, rows)
    lat, lon = _positions(places, rows)
    is_shut = cache(_is_shut)  # Parsing is slow, and many places have the same hours.
    shut = list(map(is_shut, hours.iloc[rows], days, lat, lon))

    still_allowed = allowed.copy()
    still_allowed[rows[shut]] = False
    return still_allowed


def open_minutes(
    places: Places, rows: np.ndarray, start: pd.Timestamp, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Say when some places are open, in so many minutes from a local time.

    Returns:
        A mask of places × minutes, and a mask of the places whose hours are known. The others count
        as always open.
    """
    is_open = np.ones((len(rows), count), bool)
    is_known = np.zeros(len(rows), bool)
    hours = places.details["opening_hours"].iloc[rows].to_numpy(object)
    lat, lon = _positions(places, rows)
    first = start.to_pydatetime()
    for row in np.flatnonzero(hours != "").tolist():
        rules = _rules(hours[row], lat[row], lon[row])
        if rules is None:
            continue
        is_known[row] = True
        for since, until, state, _ in rules.intervals(first, first + count * _MINUTE):
            if str(state) == "closed":
                shuts = (since.replace(tzinfo=None) - first) // _MINUTE
                opens = count if until is None else (until.replace(tzinfo=None) - first) // _MINUTE
                is_open[row, max(shuts, 0) : opens] = False
    return is_open, is_known


def _positions(places: Places, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (lat, lon) of the places whose hours depend on it, and zeros for the others.

    They are exact, since a position that was rounded may lie in the next country.
    """
    hours = places.details["opening_hours"].iloc[rows]
    matters = hours.str.contains(_LOCAL_RULES).to_numpy(bool) & places.located[rows]
    lat = np.where(matters, places.columns["lat"][rows], 0)
    lon = np.where(matters, places.columns["lon"][rows], 0)
    return lat, lon


def _is_shut(hours: str, day: float, lat: float, lon: float) -> bool:
    """Say whether these hours are readable, and rule out this local time (in days since 1970)."""
    rules = _rules(hours, lat, lon)
    local_time = EPOCH + pd.Timedelta(seconds=round(day * SECONDS_A_DAY))
    return rules is not None and rules.is_closed(local_time.to_pydatetime())


def _rules(hours: str, lat: float, lon: float) -> "OpeningHours | None":
    """Read the opening hours of a place. None if they are unreadable."""
    from opening_hours import OpeningHours, validate

    if not validate(hours):
        return None
    coordinates = (lat, lon) if lat or lon else None
    return OpeningHours(hours, coords=coordinates)
