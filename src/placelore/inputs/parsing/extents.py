"""Where each input of a run lies, to catch one that has latitude and longitude the wrong way round."""

import numpy as np

from placelore.errors import InputError
from placelore.spatial.sphere import haversine_km

_APART_KM = 500  # Nearer than this, real cities do mirror each other, as Cairo and Alexandria do.
_CITY_DEGREES = 3
_SAMPLE = 2000


class Extents:
    """For each input, the (lat, lon) of the corners and the middle of most of its first rows."""

    def __init__(self) -> None:
        self.known: dict[str, np.ndarray] = {}

    def add(self, label: str, lat: np.ndarray, lon: np.ndarray) -> None:
        """Take note of an input. Refuse it if it is far from another, and one lies just on the other when swapped."""
        if label in self.known or not len(rows := np.flatnonzero(np.isfinite(lat + lon))):
            return
        rows = rows[:: len(rows) // _SAMPLE + 1]
        own = np.quantile(
            np.column_stack([lat[rows], lon[rows]]), [0.05, 0.5, 0.95], axis=0, method="nearest"
        )
        for name, other in list(self.known.items()):
            if haversine_km(*own[1], *other[1]) > _APART_KM and (
                _mirrors(own, other) or _mirrors(other, own)
            ):
                raise InputError(
                    f"{label} lies round lat,lon {own[1, 0]:.2f},{own[1, 1]:.2f}, but {name} round "
                    f"{other[1, 0]:.2f},{other[1, 1]:.2f}: one of them has lat and lon swapped. Swap those columns; "
                    "in a geometry, longitude comes first."
                )
        self.known[label] = own


def _mirrors(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether the middle of ``a``, swapped, is within ``b``, and that is no larger than a city."""
    low, _, high = b
    return bool(((low <= a[1, ::-1]) & (a[1, ::-1] <= high) & (high - low < _CITY_DEGREES)).all())
