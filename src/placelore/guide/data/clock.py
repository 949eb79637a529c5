"""Local time. A guide counts days since 1970 on the clock of the place where each visit was made."""

from dataclasses import dataclass
from datetime import UTC, date, datetime
from datetime import time as time_of_day
from typing import Any

import numpy as np
import pandas as pd

from placelore.errors import InputError
from placelore.guide.data.places import Places
from placelore.inputs.parsing.times import timezone_at

EPOCH = pd.Timestamp(0).as_unit("s")
_ZONE_DIGITS = 2  # Of a degree. Places that agree to these share a look-up.


def moment(time: Any) -> pd.Timestamp:
    """A query's time: a datetime, "now", or text such as "2026-03-06 19:30" or, for today, "19:30"."""
    if isinstance(time, str) and time.strip() == "now":
        return pd.Timestamp(datetime.now(UTC))
    try:
        if isinstance(time, str) and ":" in time[:3]:
            time = datetime.combine(date.today(), time_of_day.fromisoformat(time.strip().zfill(5)))
        elif isinstance(time, str):
            time = datetime.fromisoformat(time.strip())
        if isinstance(time, date | np.datetime64) and not pd.isna(time):
            return pd.Timestamp(time)
    except ValueError:
        pass
    raise InputError(
        f'The time is "now", or one such as "2026-03-06 19:30", with or without a zone; not {time!r}.'
    )


@dataclass(frozen=True)
class Clock:
    places: Places
    zone: str | None  # Unless one was given, each place has that of its coordinates.

    def zones(self, rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """The zones of these places, as positions among names. One without coordinates has that of a central place."""
        located, spots = self.places.located, self.places.table[["lat", "lon"]].to_numpy(float)
        if self.zone or not located.any():
            return np.zeros(len(rows), np.int64), [self.zone or "UTC"]
        if not (known := located[rows] & (rows >= 0)).all():
            points = self.places.points[located]
            rows = np.where(
                known, rows, located.nonzero()[0][np.argmax(points @ points.sum(axis=0))]
            )
        cells, distinct = pd.factorize((spots.round(_ZONE_DIGITS) @ [1, 1j])[rows])
        codes, names = pd.factorize(
            np.array([timezone_at(one.real, one.imag) for one in distinct], object)
        )
        return codes[cells], list(names)

    def days(self, time: pd.Series | np.ndarray, utc: Any, rows: np.ndarray) -> np.ndarray:
        """The days of visits to these places. Times that are not ``utc`` are local already."""
        local = np.array(time, "datetime64[s]")
        zoned = (np.asarray(utc) & ~np.isnat(local)).nonzero()[0]
        codes, names = self.zones(rows[zoned]) if len(zoned) else (zoned, [])
        for code, name in enumerate(names):
            some = zoned[codes == code]
            local[some] = pd.DatetimeIndex(local[some], tz="UTC").tz_convert(name).tz_localize(None)
        return (local - EPOCH.to_datetime64()) / np.timedelta64(1, "D")

    def at(self, stamp: pd.Timestamp, rows: np.ndarray) -> np.ndarray:
        """The day that it is at each of these places. A time without a zone is the same for all."""
        zoned = stamp.tzinfo is not None
        plain = (stamp.tz_convert(None) if zoned else stamp).as_unit("s").to_datetime64()
        return self.days(np.full(len(rows), plain), zoned, rows)

    def day(self, time: Any, place: int = -1) -> float:
        """A query's time, on the clock of a place."""
        return float(self.at(moment(time), np.array([place]))[0])
