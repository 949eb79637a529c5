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

# Unless a query gives the radius, it is wide enough to leave this much choice, within these limits.
_FEWEST_CHOICES = 100
_CHOICES_FOR_EACH = 5  # For each place on the list.
_NARROWEST_KM = 1.0
_WIDEST_KM = 100.0


class Vicinity(NamedTuple):
    """The surroundings of a query's position.

    Attributes:
        allowed: For each place, whether it was allowed and is close enough.
        centre: The checked latitude and longitude. None if the query has no position.
        nearest_place: The row of the place that is nearest to the centre, or ``NO_ROW``.
    """

    allowed: np.ndarray
    centre: tuple[float, float] | None
    nearest_place: int


def vicinity(
    places: Places,
    allowed: np.ndarray,
    near: Sequence[float] | str | None,
    within_km: float | None,
    k: int,
    notes: list[str],
) -> Vicinity:
    """Narrow the allowed places down to those near a position, if there is one.

    Args:
        places: The guide's places.
        allowed: For each place, whether the other filters allow it.
        near: The position, as the user gave it.
        within_km: The radius. Without one, it is as wide as it takes to leave a real choice.
        k: How many places are to be listed.
        notes: The query's notes, which get a line if no allowed place is close enough.
    """
    if near is None:
        if within_km is not None:
            raise InputError("--within-km needs --near LAT,LON (in Python: near=(lat, lon)).")
        return Vicinity(allowed, None, NO_ROW)
    if not places.located.any():
        raise UnsupportedError(
            "This guide knows no coordinates. Fit it with places that have lat and lon."
        )
    lat, lon = position("near", near)
    km = haversine_km(lat, lon, places.columns["lat"], places.columns["lon"])
    rising_km = np.sort(km[allowed & places.located])

    if within_km is None:
        choices = max(_FEWEST_CHOICES, _CHOICES_FOR_EACH * k)
        radius = rising_km[:choices].max(initial=_NARROWEST_KM)
        radius = min(radius, _WIDEST_KM)
    else:
        radius = checked("within_km", within_km, 0, 1_000_000)
    if len(rising_km) and rising_km[0] > radius:
        notes.append(
            f"No place that qualifies is within {radius:,g} km. The nearest is "
            f"{rising_km[0]:,.1f} km away."
        )
    return Vicinity(allowed & (km <= radius), (lat, lon), int(np.nanargmin(km)))
