"""The spatial join: which regions hold which points."""

from collections.abc import Iterator

import numpy as np
import shapely
from numpy.typing import ArrayLike
from scipy import sparse

from placelore import runtime
from placelore.spatial.shapes import as_array, shifted

_PIECES = 64  # The regions are shared among the threads in up to this many pieces.
_TESTS_A_STEP = 200_000  # A thread tests about so many pairs of a point and a region at a time.
_SAMPLE_SIZE = 100_000  # About this many points choose the edges of the bands.
# A point's sort key is its band × this, plus its longitude. It is more than any span of longitude,
# so points sort by band first.
_KEYS_A_BAND = 1024.0


def points_in(
    lat: ArrayLike, lon: ArrayLike, geometries: ArrayLike, layers: ArrayLike
) -> sparse.csr_matrix:
    """Return a matrix of points × regions, with a one wherever the region holds the point.

    Borders count as inside. A point on a border that regions of one layer share goes to just one
    of them: the one that reaches furthest west, then south.

    Args:
        lat: Each point's latitude. A point with a NaN is in no region.
        lon: Each point's longitude.
        geometries: Each region's polygon.
        layers: The name of each region's layer.
    """
    lat = np.asarray(lat, dtype=np.float64)
    lon = np.asarray(lon, dtype=np.float64)
    shapes = as_array(geometries)
    members = _members(shapes, _Bands(lat, lon))

    layer_names, layer_of_region = np.unique(np.asarray(layers, dtype=str), return_inverse=True)
    for layer in range(len(layer_names)):
        regions = np.flatnonzero(layer_of_region == layer)
        for region, kept in _settled_borders(regions, members, shapes, lat, lon):
            members[region] = kept

    # Each region's points become a column of the matrix.
    starts = np.cumsum([0, *map(len, members)])
    rows = np.concatenate([np.empty(0, np.int32), *members])
    del members

    # Booleans take the least memory while the matrix is turned from columns to rows.
    size = (len(lat), len(shapes))
    flags = sparse.csc_matrix((np.ones(len(rows), bool), rows, starts), shape=size).tocsr()
    ones = flags.data.astype(np.float32)
    return sparse.csr_matrix((ones, flags.indices, flags.indptr), shape=size)


class _Bands:
    """An index of points. They lie in bands of latitude, and within a band in order of longitude.

    The points in a box are then a few runs of that order, one in each band that the box crosses.

    Attributes:
        edges: The latitudes at which one band ends and the next starts.
        keys: The points' sort keys, in order.
        rows: The row that each of these points had in the input.
        lat: Their latitudes.
        lon: Their longitudes.
    """

    def __init__(self, lat: np.ndarray, lon: np.ndarray) -> None:
        rows = np.flatnonzero(np.isfinite(lat) & np.isfinite(lon)).astype(np.int32)

        # There are about √n / 2 bands, with equally many of the n points in each.
        stride = max(1, len(rows) // _SAMPLE_SIZE)
        sample = np.sort(lat[rows[::stride]])
        sampled_a_band = int(2 * len(sample) / np.sqrt(len(rows) + 1))
        self.edges = np.unique(sample[:: max(1, sampled_a_band)])

        keys = _sort_keys(np.searchsorted(self.edges, lat[rows]), lon[rows])
        order = np.argsort(keys)
        self.keys = keys[order]
        self.rows = rows[order]
        self.lat = lat[self.rows]
        self.lon = lon[self.rows]

    def candidates(self, boxes: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield, a step at a time, pairs of a box's number and a point's position in the index.

        They pair each box with all the points in it, and with a few just above and below it.
        """
        west, south, east, north = boxes.T
        first_band = np.asarray(self.edges.searchsorted(south))
        last_band = self.edges.searchsorted(north)
        box_of_run, band_of_run = _expand_runs(first_band, last_band + 1 - first_band)

        west_keys = _sort_keys(band_of_run, west[box_of_run])
        east_keys = _sort_keys(band_of_run, east[box_of_run])
        starts = self.keys.searchsorted(west_keys)
        sizes = self.keys.searchsorted(east_keys, side="right") - starts

        step_of_run = sizes.cumsum() // _TESTS_A_STEP
        step_starts = np.flatnonzero(np.diff(step_of_run)) + 1
        for runs in np.split(np.arange(len(sizes)), step_starts):
            run_of_pair, positions = _expand_runs(starts[runs], sizes[runs])
            yield box_of_run[runs][run_of_pair], positions


def _sort_keys(bands: np.ndarray, lon: np.ndarray) -> np.ndarray:
    return bands * _KEYS_A_BAND + lon


def _expand_runs(starts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """List runs of consecutive numbers end to end. Return each one's run, and the numbers.

    The starts 5 and 20, with the sizes 2 and 3, give [0, 0, 1, 1, 1] and [5, 6, 20, 21, 22].
    """
    runs = np.arange(len(sizes)).repeat(sizes)
    listed_before = sizes.cumsum() - sizes
    offsets = starts - listed_before
    return runs, np.arange(len(runs)) + offsets[runs]


def _members(shapes: np.ndarray, bands: _Bands) -> list[np.ndarray]:
    """Return the rows of the points that lie in each shape or on its border."""
    piece_size = len(shapes) // _PIECES + 1

    def join_piece(first: int) -> list[np.ndarray]:
        # Preparing a shape builds an index in it, which only one thread may use. So the shapes are
        # copied, which is what a shift of 0 does.
        piece = shifted(shapes[first : first + piece_size], 0)
        shapely.prepare(piece)
        boxes = np.nan_to_num(shapely.bounds(piece))
        counts = np.zeros(len(piece), np.int64)
        rows = []
        for shape_of_pair, positions in bands.candidates(boxes):
            lon = bands.lon[positions]
            lat = bands.lat[positions]
            inside = shapely.intersects_xy(piece[shape_of_pair], lon, lat)
            counts += np.bincount(shape_of_pair[inside], minlength=len(piece))
            rows.append(bands.rows[positions[inside]])
        return np.split(np.concatenate(rows), counts.cumsum()[:-1])

    pieces = runtime.parallel(join_piece, range(0, len(shapes), piece_size))
    return [rows for piece in pieces for rows in piece]


def _settled_borders(
    regions: np.ndarray,
    members: list[np.ndarray],
    shapes: np.ndarray,
    lat: np.ndarray,
    lon: np.ndarray,
) -> Iterator[tuple[int, np.ndarray]]:
    """Leave each point on the border of several regions of one layer with the first of them.

    Yields:
        Each region that shares points with another, and the rows of the points that it keeps.
    """
    held = np.concatenate([members[region] for region in regions])
    is_contested = np.bincount(held, minlength=len(lat)) > 1
    del held
    if not is_contested.any():
        return

    def precedence(region: int) -> tuple[object, ...]:
        """Order regions by their shapes alone, so that the order of their rows does not matter."""
        shape = shapes[region]
        return shape.bounds, shape.area, shape.centroid.coords[0]

    rivals = [region for region in regions if is_contested[members[region]].any()]
    is_taken = np.zeros(len(lat), bool)
    for region in sorted(rivals, key=precedence):
        positions = np.flatnonzero(is_contested[members[region]])
        rows = members[region][positions]
        copy = shifted(shapes[region], 0)  # The next line would prepare the caller's shape.
        on_border = ~shapely.contains_xy(copy, lon[rows], lat[rows])
        lost = positions[on_border & is_taken[rows]]
        is_taken[rows[on_border]] = True
        yield region, np.delete(members[region], lost)
