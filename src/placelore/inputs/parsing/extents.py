"""Where each input of a run lies, to catch one that has latitude and longitude swapped."""

from typing import NamedTuple

import numpy as np

from placelore.errors import InputError
from placelore.spatial.sphere import haversine_km

_APART_KM = 500  # Nearer than this, real cities do mirror each other, as Cairo and Alexandria do.
_CITY_DEGREES = 3  # No city is wider.
_SAMPLE_ROWS = 2000
_QUANTILES = [0.05, 0.5, 0.95]


class Extent(NamedTuple):
    """The box that holds most of an input's first rows. Each field is a (lat, lon)."""

    south_west: np.ndarray
    middle: np.ndarray
    north_east: np.ndarray

    def holds_swapped(self, other: "Extent") -> bool:
        """Whether this is no larger than a city, and holds the other's middle once swapped."""
        swapped = other.middle[::-1]
        within = (self.south_west <= swapped) & (swapped <= self.north_east)
        small = self.north_east - self.south_west < _CITY_DEGREES
        return bool((within & small).all())

    def __str__(self) -> str:
        lat, lon = self.middle
        return f"{lat:.2f},{lon:.2f}"


class Extents:
    """The extent of each input that has been read, by its label."""

    def __init__(self) -> None:
        self.known: dict[str, Extent] = {}

    def add(self, label: str, lat: np.ndarray, lon: np.ndarray) -> None:
        """Take note of an input. Refuse it if it is far from another, but on it when swapped."""
        if label in self.known:
            return
        rows = np.flatnonzero(np.isfinite(lat + lon))
        if not len(rows):
            return
        rows = rows[:: len(rows) // _SAMPLE_ROWS + 1]
        points = np.column_stack([lat[rows], lon[rows]])
        own = Extent(*np.quantile(points, _QUANTILES, axis=0, method="nearest"))
        for name, other in list(self.known.items()):
            far = haversine_km(*own.middle, *other.middle) > _APART_KM
            if far and (other.holds_swapped(own) or own.holds_swapped(other)):
                raise InputError(
                    f"{label} lies round lat,lon {own}, but {name} round {other}: one of them has "
                    "lat and lon swapped. Swap those columns; in a geometry, longitude comes first."
                )
        self.known[label] = own
