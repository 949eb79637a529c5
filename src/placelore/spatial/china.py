"""The offset coordinates of China's web maps, which PROJ does not know.

GCJ-02 moves each WGS84 position by up to 700 m, and Baidu's BD-09 moves that by about as much
again. Both are defined as forward steps, so they are undone here by iteration.
"""

import numpy as np

GCJ02 = "GCJ-02"
BD09 = "BD-09"
SYSTEMS = (GCJ02, BD09)

# Krasovsky's ellipsoid.
_RADIUS_M = 6_378_245.0
_ECCENTRICITY_SQUARED = 0.006693421622965943
# Positions are moved only within this box.
_WEST = 72.004
_EAST = 137.8347
_SOUTH = 0.8293
_NORTH = 55.8271
_STEPS = 4  # Each step makes the error about fifty times smaller.


def system_named(name: str) -> str | None:
    """``GCJ02`` or ``BD09``, however it is spelt, and None for any other name."""
    plain = name.upper().replace("-", "").removesuffix("LL")
    return next((system for system in SYSTEMS if system.replace("-", "") == plain), None)


def to_wgs84(lon: np.ndarray, lat: np.ndarray, system: str) -> tuple[np.ndarray, np.ndarray]:
    """(lon, lat) in WGS84 from those of one of the ``SYSTEMS``."""
    true_lon = lon
    true_lat = lat
    for _ in range(_STEPS):
        moved_lon, moved_lat = _to_gcj02(true_lon, true_lat)
        if system == BD09:
            moved_lon, moved_lat = _to_bd09(moved_lon, moved_lat)
        true_lon = true_lon + lon - moved_lon
        true_lat = true_lat + lat - moved_lat
    inside = (lon > _WEST) & (lon < _EAST) & (lat > _SOUTH) & (lat < _NORTH)
    return np.where(inside, true_lon, lon), np.where(inside, true_lat, lat)


def _to_gcj02(lon: np.ndarray, lat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offset, in metres, is a polynomial and some waves. Its numbers have no other meaning."""
    x = lon - 105
    y = lat - 35
    ripple = _waves(x, {1 / 6: 20, 1 / 2: 20})
    east_m = 300 + x + 2 * y + 0.1 * x * x + 0.1 * x * y + 0.1 * np.sqrt(np.abs(x))
    east_m += ripple + _waves(x, {1: 20, 3: 40, 12: 150, 30: 300})
    north_m = -100 + 2 * x + 3 * y + 0.2 * y * y + 0.1 * x * y + 0.2 * np.sqrt(np.abs(x))
    north_m += ripple + _waves(y, {1: 20, 3: 40, 12: 160, 30: 320})

    flattening = 1 - _ECCENTRICITY_SQUARED * np.sin(np.radians(lat)) ** 2
    parallel_radius_m = _RADIUS_M / np.sqrt(flattening) * np.cos(np.radians(lat))
    meridian_radius_m = _RADIUS_M * (1 - _ECCENTRICITY_SQUARED) / flattening**1.5
    moved_lon = lon + np.degrees(east_m / parallel_radius_m)
    moved_lat = lat + np.degrees(north_m / meridian_radius_m)
    return moved_lon, moved_lat


def _waves(degrees: np.ndarray, heights: dict[float, int]) -> np.ndarray:
    """A sum of sine waves. ``heights`` has each one's height by half of its length."""
    waves = [height * np.sin(np.pi * degrees / half) for half, height in heights.items()]
    return np.sum(waves, axis=0) * 2 / 3


def _to_bd09(lon: np.ndarray, lat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """BD-09 from GCJ-02: a ripple in polar coordinates, and a shift."""
    radius = np.hypot(lon, lat) + 0.00002 * np.sin(np.radians(3000 * lat))
    angle = np.arctan2(lat, lon) + 0.000003 * np.cos(np.radians(3000 * lon))
    return radius * np.cos(angle) + 0.0065, radius * np.sin(angle) + 0.006
