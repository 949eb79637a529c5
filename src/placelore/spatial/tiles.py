"""Pooling points in the cubes of a fixed lattice, which are called tiles."""

import numpy as np
import pandas as pd

from placelore.linalg import grouping

_BITS_AN_AXIS = 21  # The three coordinates of a cube then fit in one 64-bit integer.


def tiles(points: np.ndarray, km: float) -> tuple[np.ndarray, np.ndarray]:
    """Pool points in cubes. Where the cubes lie does not depend on the points.

    Args:
        points: Points × 3, in kilometres from the centre of the Earth.
        km: The side of a cube.

    Returns:
        The number of each point's cube, and the mean point of each cube, as cubes × 3.
    """
    corners = np.floor(points / km).astype(np.int64)
    corners += 2 ** (_BITS_AN_AXIS - 1)  # Now none is negative.
    x, y, z = corners.T
    keys = (x << 2 * _BITS_AN_AXIS) + (y << _BITS_AN_AXIS) + z
    tile_of_point, distinct = pd.factorize(keys, sort=True)

    sums = grouping(tile_of_point, len(distinct)) @ points
    sizes = np.bincount(tile_of_point, minlength=len(distinct))
    return tile_of_point, sums / sizes[:, None]
