"""Local time. A guide counts days since 1970 on the clock of the place of each visit."""

from dataclasses import dataclass
from datetime import UTC, date, datetime
from datetime import time as time_of_day

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from placelore.errors import InputError
from placelore.guide.data.events import SECONDS_A_DAY, Events
from placelore.guide.data.places import Places
from placelore.inputs.parsing.times import FIRST_YEAR, LAST_YEAR, timezone_at
from placelore.storage import replace

EPOCH = pd.Timestamp(0).as_unit("s")
_ZONE_DIGITS = 2  # Of a degree. Places that agree to these share a look-up.


def moment(time: object) -> pd.Timestamp:
    """A query's time: a datetime, "now", or text such as "2026-03-06 19:30" or today's "19:30"."""
    try:
        parsed = _parsed(time.strip()) if isinstance(time, str) else time
        stamp = pd.Timestamp(parsed) if isinstance(parsed, date | np.datetime64) else pd.NaT
    except (ValueError, OverflowError):
        stamp = pd.NaT
    if pd.isna(stamp):
        raise InputError(
            'The time is "now", or one such as "2026-03-06 19:30", with or without a zone; '
            f"not {time!r}."
        )
    if not FIRST_YEAR <= stamp.year <= LAST_YEAR:
        raise InputError(
            f"The time must be in the years {FIRST_YEAR} to {LAST_YEAR}, not in {stamp.year}."
        )
    return stamp


def _parsed(text: str) -> datetime:
    if text == "now":
        return datetime.now(UTC)
    if ":" in text[:3]:
        return datetime.combine(date.today(), time_of_day.fromisoformat(text.zfill(5)))
    return datetime.fromisoformat(text)


@dataclass(frozen=True)
class Clock:
    """The local time of each place. Unless ``zone`` is given, it is that of its coordinates."""

    places: Places
    zone: str | None

    def zones(self, rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """The time zones of these places, as positions in a list of names, and that list.

        A place without coordinates, or a row of -1, has the zone of the most central place.
        """
        located = self.places.located
        if self.zone or not located.any():
            return np.zeros(len(rows), np.int64), [self.zone or "UTC"]
        known = located[rows] & (rows >= 0)
        if not known.all():
            points = self.places.points[located]
            central = np.flatnonzero(located)[np.argmax(points @ points.sum(axis=0))]
            rows = np.where(known, rows, central)

        # A look-up is slow, so there is one for each distinct position of the distinct places.
        place_codes, places = pd.factorize(rows)
        positions = self.places.table[["lat", "lon"]].to_numpy(float)[places].round(_ZONE_DIGITS)
        position_codes, distinct = pd.MultiIndex.from_arrays(positions.T).factorize()
        zones = np.array([timezone_at(lat, lon) for lat, lon in distinct], object)
        zone_codes, names = pd.factorize(zones)
        return zone_codes[position_codes][place_codes], list(names)

    def days(self, time: ArrayLike, utc: ArrayLike, rows: np.ndarray) -> np.ndarray:
        """The days of visits to these places. Times that are not ``utc`` are local already."""
        local = np.array(time, "datetime64[s]")
        zoned = np.flatnonzero(np.asarray(utc) & ~np.isnat(local))
        if len(zoned):
            codes, names = self.zones(rows[zoned])
            for code, name in enumerate(names):
                in_zone = zoned[codes == code]
                universal = pd.DatetimeIndex(local[in_zone], tz="UTC")
                local[in_zone] = universal.tz_convert(name).tz_localize(None)
        return _days_since_1970(local)

    def timed(self, events: Events, time: ArrayLike, utc: ArrayLike) -> Events:
        """The events with these times, made local where they are ``utc``."""
        days = self.days(time, utc, events.places)
        if not np.any(utc):
            return replace(events, days=days, utc_offsets=None)
        shifts = days - _days_since_1970(np.array(time, "datetime64[s]"))
        utc_offsets = np.where(utc, np.round(shifts * SECONDS_A_DAY), np.nan)
        return replace(events, days=days, utc_offsets=utc_offsets.astype(np.float32))

    def retimed(self, events: Events) -> Events:
        """The events with the times that were given in UTC made local again, by this clock."""
        if events.days is None or events.utc_offsets is None:
            return events
        seconds = np.round(events.days * SECONDS_A_DAY) - np.nan_to_num(events.utc_offsets)
        given = EPOCH.to_datetime64() + seconds.astype("timedelta64[s]")
        return self.timed(events, given, np.isfinite(events.utc_offsets))

    def at(self, stamp: pd.Timestamp, rows: np.ndarray) -> np.ndarray:
        """The day that it is at each of these places. A time without a zone is the same for all."""
        zoned = stamp.tzinfo is not None
        plain = stamp.tz_convert(None) if zoned else stamp
        return self.days(np.full(len(rows), plain.as_unit("s").to_datetime64()), zoned, rows)

    def day(self, time: object, place: int = -1) -> float:
        """A query's time, on the clock of a place."""
        return float(self.at(moment(time), np.array([place]))[0])


def _days_since_1970(times: np.ndarray) -> np.ndarray:
    return (times - EPOCH.to_datetime64()) / np.timedelta64(1, "D")
