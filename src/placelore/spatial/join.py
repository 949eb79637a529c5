"""Which regions hold which points."""

from collections.abc import Iterator

import numpy as np
import shapely
from numpy.typing import ArrayLike
from scipy import sparse

from placelore import runtime
from placelore.spatial.shapes import as_array, shifted

_PIECES = 64
_TESTS_A_STEP = 200_000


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

    def near(self, boxes: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """In steps, pairs of a box and a point's position: all points in it, and a few just above and below it."""
        west, south, east, north = boxes.T
        first = np.asarray(self.edges.searchsorted(south))
        owners, bands = _runs(first, self.edges.searchsorted(north) + 1 - first)
        starts = self.keys.searchsorted(self._key(bands, west[owners]))
        sizes = self.keys.searchsorted(self._key(bands, east[owners]), side="right") - starts
        for step in np.split(
            np.arange(len(sizes)), np.flatnonzero(np.diff(sizes.cumsum() // _TESTS_A_STEP)) + 1
        ):
            runs, positions = _runs(starts[step], sizes[step])
            yield owners[step][runs], positions


def _runs(starts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Runs of consecutive numbers, end to end: the run that each belongs to, and the numbers."""
    runs = np.arange(len(sizes)).repeat(sizes)
    return runs, np.arange(len(runs)) + (starts - sizes.cumsum() + sizes)[runs]


def points_in(
    lat: ArrayLike, lon: ArrayLike, geometries: ArrayLike, layers: ArrayLike
) -> sparse.csr_matrix:
    """A points × regions matrix with a one wherever the region holds the point. A NaN is in no region.

    Borders count as inside. A point on a border that regions of one layer share goes to just one of them: the one
    that reaches furthest west, then south.
    """
    y, x = np.asarray(lat, dtype=np.float64), np.asarray(lon, dtype=np.float64)
    shapes = as_array(geometries)
    boxes, bands = np.nan_to_num(shapely.bounds(shapes)), _Bands(y, x)
    size = len(shapes) // _PIECES + 1
    pieces = [slice(first, first + size) for first in range(0, len(shapes), size)]
    found = runtime.parallel(lambda piece: _members(shapes[piece], boxes[piece], bands), pieces)
    members = [rows for piece in found for rows in piece]
    del found
    names = np.unique(np.asarray(layers, dtype=str), return_inverse=True)[1]
    for layer in np.unique(names):
        _settle_borders(np.flatnonzero(names == layer), members, shapes, boxes, y, x)
    starts = np.cumsum([0, *map(len, members)])
    rows = np.concatenate([np.empty(0, np.int32), *members])
    del members[:]
    flags = sparse.csc_matrix(
        (np.ones(len(rows), bool), rows, starts), shape=(len(y), len(shapes))
    ).tocsr()
    return sparse.csr_matrix(
        (flags.data.astype(np.float32), flags.indices, flags.indptr), shape=flags.shape
    )


def _members(shapes: np.ndarray, boxes: np.ndarray, bands: _Bands) -> list[np.ndarray]:
    """The rows of the points in each shape."""
    shapes = shifted(shapes, 0)  # Our own copies: a prepared geometry must stay on one thread.
    shapely.prepare(shapes)
    counts, rows = np.zeros(len(shapes), np.int64), []
    for owners, positions in bands.near(boxes):
        inside = shapely.intersects_xy(shapes[owners], bands.lon[positions], bands.lat[positions])
        counts += np.bincount(owners[inside], minlength=len(shapes))
        rows.append(bands.rows[positions[inside]])
    return np.split(np.concatenate(rows), counts.cumsum()[:-1])


def _settle_borders(
    layer: np.ndarray,
    members: list[np.ndarray],
    shapes: np.ndarray,
    boxes: np.ndarray,
    y: np.ndarray,
    x: np.ndarray,
) -> None:
    """Leave each point that is on the border of several regions of a layer with the first of them."""
    contested = np.bincount(np.concatenate([members[i] for i in layer]), minlength=len(y)) > 1
    if not contested.any():
        return
    taken = np.zeros(len(y), bool)
    rivals = [i for i in layer if contested[members[i]].any()]
    for i in sorted(
        rivals, key=lambda i: (*boxes[i], shapes[i].area, shapes[i].centroid.coords[0])
    ):
        at = np.flatnonzero(contested[members[i]])
        rows = members[i][at]
        border = ~shapely.contains_xy(shifted(shapes[i], 0), x[rows], y[rows])
        members[i] = np.delete(members[i], at[border & taken[rows]])
        taken[rows[border]] = True
