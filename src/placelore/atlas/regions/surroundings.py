"""What lies round a point, and which city a point belongs to.

Points are positions in three dimensions, in kilometres, as ``spatial.sphere.in_km`` gives them.
"""

import numpy as np
from scipy import sparse

from placelore.linalg import grouping, matrix_of
from placelore.spatial.tiles import tiles

_CUTOFF_SIGMAS = 2.5
_TILES_PER_SIGMA = 1.5
TILE_DIAGONAL = np.sqrt(3)  # A tile is a cube, and this is in lengths of its side.


def reach_km(sigma_km: float) -> float:
    """Return the distance from a centre beyond which no point has any effect on its sum."""
    return sigma_km * (_CUTOFF_SIGMAS + TILE_DIAGONAL / _TILES_PER_SIGMA)


class Surroundings:
    """Gaussian sums round some centres. It multiplies as a matrix of centres × points would.

        (surroundings @ values)[centre] = Σ over points of exp(−distance² / 2σ²) × value

    Points are first pooled in small tiles, so that the work grows only linearly with their number.
    """

    def __init__(self, centres: np.ndarray, points: np.ndarray, sigma_km: float) -> None:
        from scipy.spatial import KDTree

        # Points that are out of reach of the centres' bounding box cost next to nothing.
        low = centres.min(axis=0, initial=np.inf) - reach_km(sigma_km)
        high = centres.max(axis=0, initial=-np.inf) + reach_km(sigma_km)
        in_box = ((points > low) & (points < high)).all(axis=1)
        rows = np.flatnonzero(in_box)
        tile_of_row, tile_centres = tiles(points[rows], sigma_km / _TILES_PER_SIGMA)

        pairs = KDTree(centres).sparse_distance_matrix(
            KDTree(tile_centres), _CUTOFF_SIGMAS * sigma_km, output_type="ndarray"
        )
        centre_of_pair = pairs["i"]
        tile_of_pair = pairs["j"]
        sigmas = pairs["v"] / sigma_km
        weights = np.exp(-0.5 * sigmas**2).astype(np.float32)

        # Only the tiles that are near some centre are kept, and they are numbered afresh.
        is_used = np.bincount(tile_of_pair, minlength=len(tile_centres)) > 0
        used_count = is_used.sum()
        new_number = np.cumsum(is_used) - 1
        kernel_shape = (len(centres), used_count)
        self._kernel = matrix_of(centre_of_pair, new_number[tile_of_pair], weights, kernel_shape)

        in_used_tile = is_used[tile_of_row]
        rows = rows[in_used_tile]
        tile_of_row = new_number[tile_of_row[in_used_tile]]
        ones = np.ones(len(rows), np.float32)
        self._pool = matrix_of(tile_of_row, rows, ones, (used_count, len(points)))

    def __matmul__(self, values: np.ndarray | sparse.csr_array) -> np.ndarray:
        pooled = self._pool @ values
        if sparse.issparse(pooled):
            pooled = pooled.toarray()
        return self._kernel @ pooled


def find_cities(points: np.ndarray, counts: np.ndarray, least: int, apart_km: float) -> np.ndarray:
    """Return the centres of the clusters of points, largest first. There is always at least one.

    Args:
        points: The regions' centres.
        counts: How many regions each stands for.
        least: The fewest regions that make a city.
        apart_km: About how wide a gap must be to part two cities.
    """
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    tile_of_point, tile_centres = tiles(points, apart_km / 2)
    tile_count = len(tile_centres)
    first, second = KDTree(tile_centres).query_pairs(apart_km, output_type="ndarray").T
    links = matrix_of(first, second, np.ones(len(first)), (tile_count, tile_count))
    _, cluster_of_tile = connected_components(links, directed=False)

    clusters = cluster_of_tile[tile_of_point]
    sizes = np.bincount(clusters, counts)
    sums = grouping(clusters, len(sizes)) @ points
    centres = sums / np.bincount(clusters)[:, None]
    largest_first = np.argsort(-sizes, kind="stable")
    city_count = max(1, (sizes >= least).sum())
    return centres[largest_first[:city_count]]


def nearest_city(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return, for each point, the number of the nearest of the cities' centres."""
    if len(centres) == 1:
        return np.zeros(len(points), np.int64)
    from scipy.spatial import KDTree

    _, nearest = KDTree(centres).query(points)
    return nearest
