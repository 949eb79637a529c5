"""What lies round a point, and which city a point belongs to."""

import numpy as np
from scipy import sparse

from placelore.linalg import grouping, matrix_of
from placelore.spatial.tiles import tiles

_REACH = 2.5  # Standard deviations.
_TILES = 1.5  # To a standard deviation.


def reach_km(sigma_km: float) -> float:
    """Nothing further than this from a centre has any effect on its sum."""
    return sigma_km * (_REACH + np.sqrt(3) / _TILES)


class Surroundings:
    """Gaussian sums of the points' values round some centres.

    Points are pooled in tiles first, which keeps it linear. Those out of reach cost next to nothing.
    """

    def __init__(self, centres: np.ndarray, points: np.ndarray, sigma_km: float) -> None:
        from scipy.spatial import KDTree

        low, high = centres.min(axis=0, initial=np.inf), centres.max(axis=0, initial=-np.inf)
        rows = np.flatnonzero(
            ((points > low - reach_km(sigma_km)) & (points < high + reach_km(sigma_km))).all(axis=1)
        )
        tile, middles = tiles(points[rows], sigma_km / _TILES)
        near = KDTree(centres).sparse_distance_matrix(
            KDTree(middles), _REACH * sigma_km, output_type="ndarray"
        )
        weights = np.exp(-0.5 * (near["v"] / sigma_km) ** 2).astype(np.float32)
        used = np.bincount(near["j"], minlength=len(middles)) > 0
        number, rows, tile = np.cumsum(used) - 1, rows[used[tile]], tile[used[tile]]
        self._kernel = matrix_of(near["i"], number[near["j"]], weights, (len(centres), used.sum()))
        self._pool = matrix_of(
            number[tile], rows, np.ones(len(rows), np.float32), (used.sum(), len(points))
        )

    def __matmul__(self, values: np.ndarray | sparse.csr_array) -> np.ndarray:
        pooled = self._pool @ values
        return self._kernel @ (pooled.toarray() if sparse.issparse(pooled) else pooled)


def find_cities(points: np.ndarray, least: int, apart_km: float) -> np.ndarray:
    """The centres of the clusters of at least ``least`` points that lie so far apart, largest first.

    There is always one.
    """
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    tile, middles = tiles(points, apart_km / 2)
    pairs = KDTree(middles).query_pairs(apart_km, output_type="ndarray")
    links = matrix_of(pairs[:, 0], pairs[:, 1], np.ones(len(pairs)), (len(middles), len(middles)))
    cluster = connected_components(links, directed=False)[1][tile]
    sizes = np.bincount(cluster)
    kept = np.argsort(-sizes, kind="stable")[: max(1, (sizes >= least).sum())]
    return (grouping(cluster, len(sizes)) @ points / sizes[:, None])[kept]


def nearest_city(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The number of the nearest centre."""
    if len(centres) == 1:
        return np.zeros(len(points), np.int64)
    from scipy.spatial import KDTree

    return KDTree(centres).query(points)[1]
