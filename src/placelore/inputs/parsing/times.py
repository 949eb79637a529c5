"""Local time."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from placelore.spatial.sphere import check_coordinate

# A time outside these years is a mistake, or stands for "never".
FIRST_YEAR = 1800
LAST_YEAR = 2199

_HOURS_A_WEEK = 7 * 24
_THURSDAY = 3 * 24  # The hour of the week at which 1970 began.


def hour_of_week(time: ArrayLike, utc: ArrayLike, timezone: str) -> np.ndarray:
    """Local hours since Monday 00:00, -1 where there is no time.

    Times that are not marked as ``utc`` are local already.
    """
    stamps = np.asarray(time, dtype="datetime64[s]").copy()
    universal = np.broadcast_to(np.asarray(utc, dtype=bool), stamps.shape)
    if universal.any():
        zoned = pd.DatetimeIndex(stamps[universal], tz="UTC").tz_convert(timezone)
        stamps[universal] = zoned.tz_localize(None)
    hours = (stamps.view(np.int64) // 3600 + _THURSDAY) % _HOURS_A_WEEK
    return np.where(np.isnat(stamps), -1, hours).astype(np.int16)


def timezone_at(lat: float, lon: float) -> str:
    """The name of the time zone at a point, found offline."""
    from tzfpy import get_tz

    check_coordinate(lat, lon)
    return get_tz(float(lon), float(lat)) or "UTC"
