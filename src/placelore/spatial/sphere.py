"""Distances and centres on the sphere. Needs only NumPy."""

import numpy as np
from numpy.typing import ArrayLike

from placelore.errors import InputError

EARTH_RADIUS_KM = 6371.0088


def in_km(lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    """Points in three dimensions, in kilometres."""
    return unit_vectors(lat, lon) * EARTH_RADIUS_KM


def haversine_km(lat1: ArrayLike, lon1: ArrayLike, lat2: ArrayLike, lon2: ArrayLike) -> np.ndarray:
    """Great-circle distances between points in degrees. The arguments broadcast."""
    phi1, lam1, phi2, lam2 = (
        np.radians(np.asarray(x, dtype=np.float64)) for x in (lat1, lon1, lat2, lon2)
    )
    h = (
        np.sin((phi2 - phi1) / 2) ** 2
        + np.cos(phi1) * np.cos(phi2) * np.sin((lam2 - lam1) / 2) ** 2
    )
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.clip(h, 0, 1)))


def unit_vectors(lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    """Points as rows of (x, y, z) on the unit sphere, where nearer in a straight line is nearer on the ground."""
    phi, lam = (np.radians(np.atleast_1d(np.asarray(x, dtype=np.float64))) for x in (lat, lon))
    return np.stack([np.cos(phi) * np.cos(lam), np.cos(phi) * np.sin(lam), np.sin(phi)], axis=-1)


def directions(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (lat, lon) that vectors of any length point at: the inverse of :func:`unit_vectors`."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def centre(lat: ArrayLike, lon: ArrayLike) -> tuple[float, float]:
    """The mean position of points, also across the antimeridian. Points with a NaN are skipped."""
    vectors = unit_vectors(lat, lon)
    vectors = vectors[np.isfinite(vectors).all(axis=1)]
    if not len(vectors):
        return np.nan, np.nan
    mean_lat, mean_lon = directions(vectors.sum(axis=0))
    return float(mean_lat), float(mean_lon)


def check_coordinate(lat: float, lon: float) -> None:
    """Refuse a position that is not on the globe."""
    if not -90 <= lat <= 90:
        hint = (
            " Are lat and lon swapped?"
            if abs(lat) <= 180 and abs(lon) <= 90
            else " Give degrees, as LAT,LON."
        )
        raise InputError(f"latitude {lat:.10g} is outside -90..90.{hint}")
    if not -180 <= lon <= 180:
        raise InputError(f"longitude {lon:.10g} is outside -180..180. Give degrees, as LAT,LON.")
