"""Which regions hold which points."""

import numpy as np
import shapely
from numpy.typing import ArrayLike
from scipy import sparse

from placelore import runtime
from placelore.spatial.shapes import as_array, shifted

_REGIONS_A_PIECE = 16
_TESTS_A_STEP = 500_000


class _Bands:
    """Points in bands of latitude, each sorted by longitude, so that those in a box are a few runs."""

    def __init__(self, lat: np.ndarray, lon: np.ndarray) -> None:
        rows = np.flatnonzero(np.isfinite(lat) & np.isfinite(lon)).astype(np.int32)
        sample = np.sort(lat[rows[:: max(1, len(rows) // 100_000)]])
        self.edges = np.unique(sample[:: max(1, int(2 * len(sample) / np.sqrt(len(rows) + 1)))])
        keys = self._key(np.searchsorted(self.edges, lat[rows]), lon[rows])
        order = np.argsort(keys)
        self.keys, self.rows = keys[order], rows[order]
        self.lat, self.lon = lat[self.rows], lon[self.rows]

    @staticmethod
    def _key(band: np.ndarray, lon: ArrayLike) -> np.ndarray:
        return band * 1024.0 + lon

    def near(self, west: float, south: float, east: float, north: float) -> np.ndarray:
        """Positions of all the points in a box, and of a few just above and below it."""
        bands = np.arange(self.edges.searchsorted(south), self.edges.searchsorted(north) + 1)
        starts = self.keys.searchsorted(self._key(bands, west))
        sizes = self.keys.searchsorted(self._key(bands, east), side="right") - starts
        ends = sizes.cumsum()
        return np.arange(ends[-1]) + (starts - ends + sizes).repeat(sizes)


def points_in(lat: ArrayLike, lon: ArrayLike, geometries: ArrayLike, layers: ArrayLike) -> sparse.csr_matrix:
    """A points × regions matrix with a one wherever the region holds the point. A NaN is in no region.

    Borders count as inside. A point on a border that regions of one layer share goes to just one of them: the one
    that reaches furthest west, then south.
    """
    y, x = np.asarray(lat, dtype=np.float64), np.asarray(lon, dtype=np.float64)
    shapes = shifted(as_array(geometries), 0)  # Our own copies: a prepared geometry must stay on one thread.
    boxes, bands = np.nan_to_num(shapely.bounds(shapes)), _Bands(y, x)

    def held(first: int) -> list[np.ndarray]:
        piece = range(first, min(first + _REGIONS_A_PIECE, len(shapes)))
        return [bands.rows[_inside(shapes[i], bands.near(*boxes[i]), bands)] for i in piece]

    members = [rows for piece in runtime.parallel(held, range(0, len(shapes), _REGIONS_A_PIECE)) for rows in piece]
    names = np.unique(np.asarray(layers, dtype=str), return_inverse=True)[1]
    for layer in np.unique(names):
        _settle_borders(np.flatnonzero(names == layer), members, shapes, boxes, y, x)
    starts = np.cumsum([0, *map(len, members)])
    rows = np.concatenate([np.empty(0, np.int32), *members])
    del members[:]
    flags = sparse.csc_matrix((np.ones(len(rows), bool), rows, starts), shape=(len(y), len(shapes))).tocsr()
    return sparse.csr_matrix((flags.data.astype(np.float32), flags.indices, flags.indptr), shape=flags.shape)


def _inside(shape: shapely.Geometry, candidates: np.ndarray, bands: _Bands) -> np.ndarray:
    if not len(candidates):
        return candidates
    shapely.prepare(shape)
    steps = (candidates[i : i + _TESTS_A_STEP] for i in range(0, len(candidates), _TESTS_A_STEP))
    return np.concatenate([step[shapely.intersects_xy(shape, bands.lon[step], bands.lat[step])] for step in steps])


def _settle_borders(
    layer: np.ndarray, members: list[np.ndarray], shapes: np.ndarray, boxes: np.ndarray, y: np.ndarray, x: np.ndarray
) -> None:
    """Leave each point that is on the border of several regions of a layer with the first of them."""
    contested = np.bincount(np.concatenate([members[i] for i in layer]), minlength=len(y)) > 1
    if not contested.any():
        return
    taken = np.zeros(len(y), bool)
    rivals = [i for i in layer if contested[members[i]].any()]
    for i in sorted(rivals, key=lambda i: (*boxes[i], shapes[i].area, shapes[i].centroid.coords[0])):
        at = np.flatnonzero(contested[members[i]])
        rows = members[i][at]
        border = ~shapely.contains_xy(shapes[i], x[rows], y[rows])
        members[i] = np.delete(members[i], at[border & taken[rows]])
        taken[rows[border]] = True
