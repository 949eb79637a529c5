"""The filter ``time``: which places are open, by their OpenStreetMap ``opening_hours``."""

from datetime import date, datetime
from functools import cache

import numpy as np
import pandas as pd

from placelore.errors import InputError, UnsupportedError
from placelore.guide.data.clock import EPOCH, Clock, moment
from placelore.guide.data.events import SECONDS_A_DAY
from placelore.guide.data.interactions import Interactions

_DATE_LENGTHS = (len("20260306"), len("2026-03-06"))
# The sun's hours, and public and school holidays, depend on where a place is.
_LOCAL_RULES = ("sun", "dawn", "dusk", "PH", "SH")
_GRID_DEGREES = 0.5  # Places this close share an answer. It is two minutes of the sun's course.


def checked_time(time: str | datetime) -> pd.Timestamp:
    """Read a query's time, and refuse a date that has no time of day."""
    stamp = moment(time)
    if isinstance(time, str):
        is_date_alone = len(time.strip()) in _DATE_LENGTHS and ":" not in time
    else:
        is_date_alone = type(time) is date
    if is_date_alone:
        raise InputError(f'--time needs a time of day too, such as "{stamp:%Y-%m-%d} 19:30".')
    return stamp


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
    lat = _on_grid(places.columns["lat"][rows])
    lon = _on_grid(places.columns["lon"][rows])
    is_shut = cache(_is_shut)  # Parsing is slow, and many places have the same hours.
    shut = list(map(is_shut, hours.iloc[rows], days, lat, lon))

    still_allowed = allowed.copy()
    still_allowed[rows[shut]] = False
    return still_allowed


def _on_grid(degrees: np.ndarray) -> np.ndarray:
    """Round latitudes or longitudes. One that is missing becomes zero."""
    rounded = (degrees / _GRID_DEGREES).round() * _GRID_DEGREES
    return np.nan_to_num(rounded)


def _is_shut(hours: str, day: float, lat: float, lon: float) -> bool:
    """Say whether these hours are readable, and rule out this local time (in days since 1970)."""
    from opening_hours import OpeningHours, validate

    if not validate(hours):
        return False
    is_located = lat != 0 or lon != 0
    has_local_rule = any(rule in hours for rule in _LOCAL_RULES)
    coordinates = (lat, lon) if is_located and has_local_rule else None
    local_time = EPOCH + pd.Timedelta(seconds=round(day * SECONDS_A_DAY))
    return OpeningHours(hours, coords=coordinates).is_closed(local_time.to_pydatetime())
