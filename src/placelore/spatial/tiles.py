"""Points pooled in cubes."""

import numpy as np
import pandas as pd

from placelore.linalg import grouping


def tiles(points: np.ndarray, km: float) -> tuple[np.ndarray, np.ndarray]:
    """Each point's cube of this size, and each cube's mean point. The cubes are the same whatever the points."""
    corner = np.floor(points / km).astype(np.int64) + 2**20
    tile, distinct = pd.factorize(
        (corner[:, 0] << 42) + (corner[:, 1] << 21) + corner[:, 2], sort=True
    )
    return tile, grouping(tile, len(distinct)) @ points / np.bincount(
        tile, minlength=len(distinct)
    )[:, None]
