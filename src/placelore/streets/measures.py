"""Lengths of lines in degrees."""

import numpy as np
import shapely

from placelore.spatial.sphere import EARTH_RADIUS_KM, haversine_km

KM_A_DEGREE = EARTH_RADIUS_KM * np.pi / 180


def segments(lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All the corners as (lon, lat), and the kilometres from each to the next: 0 where a new line starts."""
    corners, line = shapely.get_coordinates(lines, return_index=True)
    lon, lat = corners.T
    return corners, haversine_km(lat[:-1], lon[:-1], lat[1:], lon[1:]) * (np.diff(line) == 0)
