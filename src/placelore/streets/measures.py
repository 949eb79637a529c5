"""Measuring lines whose corners are in degrees."""

import numpy as np
import shapely

from placelore.spatial.sphere import KM_A_DEGREE, haversine_km

ARMS_OF_A_JUNCTION = 3  # Or more.


def segments(lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Take lines apart into their straight segments.

    Returns:
        All the corners, as rows of (lon, lat), and the kilometres from each corner to the next.
        That is 0 where the next corner starts another line.
    """
    corners, line_of_corner = shapely.get_coordinates(lines, return_index=True)
    start_lon, start_lat = corners[:-1].T
    end_lon, end_lat = corners[1:].T
    km = haversine_km(start_lat, start_lon, end_lat, end_lon)
    km[np.diff(line_of_corner) != 0] = 0
    return corners, km


def local_km2(shapes: np.ndarray) -> np.ndarray:
    """Return the areas of shapes that span little latitude. It is quicker than ``area_km2``."""
    _, south, _, north = shapely.bounds(shapes).T
    return shapely.area(shapes) * np.cos(np.radians((south + north) / 2)) * KM_A_DEGREE**2


def midpoints(corners: np.ndarray) -> np.ndarray:
    """Return the point halfway from each corner to the next."""
    return (corners[1:] + corners[:-1]) / 2
