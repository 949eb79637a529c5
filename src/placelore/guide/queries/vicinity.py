"""The filters ``near`` and ``within_km``: which places are close enough to a position."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from placelore.errors import InputError, UnsupportedError
from placelore.guide.data.interactions import NO_ROW
from placelore.guide.data.places import Places
from placelore.query import position
from placelore.settings import checked
from placelore.spatial.sphere import haversine_km

# Unless a query gives a radius, a list uses up each of these rings before it goes on to the next.
_RINGS_KM = (1, 2, 4, 8, 16, 32, 64, 100)


class Vicinity(NamedTuple):
    """The surroundings of a query's position.

    Attributes:
        allowed: For each place, whether it was allowed and is close enough.
        centre: The checked latitude and longitude. None if the query has no position.
        nearest_place: The row of the place that is nearest to the centre, or ``NO_ROW``.
        km: Each place's distance from the centre, if there is one.
        rings: The number of each place's ring, from 0. None unless the radius was left open.
    """

    allowed: np.ndarray
    centre: tuple[float, float] | None = None
    nearest_place: int = NO_ROW
    km: np.ndarray | None = None
    rings: np.ndarray | None = None


def vicinity(
    places: Places,
    allowed: np.ndarray,
    near: Sequence[float] | str | None,
    within_km: float | None,
    notes: list[str],
) -> Vicinity:
    """Narrow the allowed places down to those near a position, if there is one.

    Args:
        places: The guide's places.
        allowed: For each place, whether the other filters allow it.
        near: The position, as the user gave it.
        within_km: The radius. Without one, the places are put in rings.
        notes: The query's notes, which get a line if no allowed place is close enough.
    """
    if near is None:
        if within_km is not None:
            raise InputError("--within-km needs --near LAT,LON (in Python: near=(lat, lon)).")
        return Vicinity(allowed)
    if not places.located.any():
        raise UnsupportedError(
            "This guide knows no coordinates. Fit it with places that have lat and lon."
        )
    lat, lon = position("near", near)
    km = haversine_km(lat, lon, places.columns["lat"], places.columns["lon"])

    rings = None
    radius: float = _RINGS_KM[-1]
    if within_km is None:
        rings = np.zeros(len(km), np.int8)
        for inner_km in _RINGS_KM[:-1]:
            rings += km > inner_km
    else:
        radius = checked("within_km", within_km, 0, 1_000_000)

    close_enough = allowed & (km <= radius)
    if not close_enough.any() and (allowed & places.located).any():
        notes.append(
            f"No place that qualifies is within {radius:,g} km. The nearest is "
            f"{np.nanmin(km[allowed]):,.1f} km away."
        )
    return Vicinity(close_enough, (lat, lon), int(np.nanargmin(km)), km, rings)
