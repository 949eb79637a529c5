"""Distances and centres on the sphere. Latitudes and longitudes are in degrees.

This module needs only NumPy, so a query can import it at no cost.
"""

from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from placelore.errors import InputError

Degrees = TypeVar("Degrees", float, np.ndarray)

EARTH_RADIUS_KM = 6371.0088  # The mean radius.
KM_A_DEGREE = EARTH_RADIUS_KM * np.pi / 180  # Of latitude.
_COMPASS = (
    "north",
    "north-east",
    "east",
    "south-east",
    "south",
    "south-west",
    "west",
    "north-west",
)


def in_km(lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    """Return points as rows of (x, y, z), in kilometres from the centre of the Earth."""
    return unit_vectors(lat, lon) * EARTH_RADIUS_KM


def haversine_km(lat1: ArrayLike, lon1: ArrayLike, lat2: ArrayLike, lon2: ArrayLike) -> np.ndarray:
    """Return the great-circle distances between points. The arguments broadcast.

        haversine = sin²((φ₂ − φ₁) / 2) + cos φ₁ × cos φ₂ × sin²((λ₂ − λ₁) / 2)
        distance = 2 × radius × arcsin √haversine

    Here φ (phi) is a latitude and λ (lambda) a longitude, both in radians.
    """
    phi1 = _radians(lat1)
    phi2 = _radians(lat2)
    lambda1 = _radians(lon1)
    lambda2 = _radians(lon2)
    haversine = _haversine(phi2 - phi1)
    haversine = haversine + np.cos(phi1) * np.cos(phi2) * _haversine(lambda2 - lambda1)
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.clip(haversine, 0, 1)))


def unit_vectors(lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    """Return points as rows of (x, y, z) on the unit sphere.

    Points that are nearer in a straight line are nearer on the ground too.
    """
    latitude = np.atleast_1d(_radians(lat))
    longitude = np.atleast_1d(_radians(lon))
    x = np.cos(latitude) * np.cos(longitude)
    y = np.cos(latitude) * np.sin(longitude)
    z = np.sin(latitude)
    return np.stack([x, y, z], axis=-1)


def directions(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (lat, lon) that vectors of any length point at. This undoes ``unit_vectors``."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    lat = np.degrees(np.arctan2(z, np.hypot(x, y)))
    lon = np.degrees(np.arctan2(y, x))
    return lat, lon


def centre(lat: ArrayLike, lon: ArrayLike) -> tuple[float, float]:
    """Return the mean (lat, lon) of points, which may lie across the antimeridian.

    Points with a NaN are skipped. If none is left, the answer is NaN.
    """
    vectors = unit_vectors(lat, lon)
    vectors = vectors[np.isfinite(vectors).all(axis=1)]
    if not len(vectors):
        return np.nan, np.nan
    mean_lat, mean_lon = directions(vectors.sum(axis=0))
    return float(mean_lat), float(mean_lon)


def wrapped(lon: Degrees) -> Degrees:
    """Bring longitudes into −180..180. Of a difference, that is the shorter way round the globe."""
    return (lon + 180) % 360 - 180


def check_coordinate(lat: float, lon: float) -> None:
    """Refuse a position that is not on the globe."""
    if not -90 <= lat <= 90:
        hint = "Give degrees, as LAT,LON."
        if abs(lat) <= 180 and abs(lon) <= 90:
            hint = "Are lat and lon swapped?"
        raise InputError(f"latitude {lat:.10g} is outside -90..90. {hint}")
    if not -180 <= lon <= 180:
        raise InputError(f"longitude {lon:.10g} is outside -180..180. Give degrees, as LAT,LON.")


def _radians(degrees: ArrayLike) -> np.ndarray:
    return np.radians(np.asarray(degrees, dtype=np.float64))


def _haversine(angle: np.ndarray) -> np.ndarray:
    return np.sin(angle / 2) ** 2


def compass_point(from_lat: float, from_lon: float, to_lat: float, to_lon: float) -> str:
    """Return the point of the compass in which one position lies from another that is near."""
    east = wrapped(to_lon - from_lon) * np.cos(np.radians(to_lat))
    north = to_lat - from_lat
    step = 2 * np.pi / len(_COMPASS)
    steps = round(np.arctan2(east, north) / step)
    return _COMPASS[steps % len(_COMPASS)]
