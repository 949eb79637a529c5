"""Which regions overlap, touch or nearly touch.

Distances are measured on Mercator's map, in degrees of longitude, since round any one point its
scale is the same in every direction. A list of pairs is two arrays of rows, ``left`` and ``right``.
"""

import numpy as np
import shapely
from numpy.typing import ArrayLike
from scipy import sparse

from placelore import runtime
from placelore.spatial.shapes import as_array, shifted
from placelore.spatial.sphere import EARTH_RADIUS_KM

_METRES_A_DEGREE = EARTH_RADIUS_KM * 1000 * np.pi / 180
_LAST_LATITUDE = 89.9999  # Mercator's map has no place for the poles.
_PIECES = 16  # The exact tests are shared among the threads in this many pieces.
_OVERLAPS_A_PIECE = 64
_SAMPLES = 300
_FEWEST_SAMPLES = 20
_GOLDEN = 0.6180339887  # Steps of this share, wrapped round, spread most evenly.
_LEAST_SHARE = 1e-9  # A smaller overlap is a rounding error along a common border.
_SMALLEST_SQUARE_DEGREES = 1e-6  # The row of a square must fit in 32 bits.


def neighbours(geometries: ArrayLike, within_m: float = 30) -> sparse.csr_matrix:
    """Return a symmetric matrix, with a one where two regions come within a distance.

    No region is its own neighbour.
    """
    shapes = _mercator(geometries)
    left, right = _close_pairs(shapes, shapes, within_m)
    rows = np.concatenate([left, right])
    columns = np.concatenate([right, left])
    return _ones(rows, columns, (len(shapes), len(shapes)))


def between(a: ArrayLike, b: ArrayLike, within_m: float = 30) -> sparse.csr_matrix:
    """Return a matrix of a × b, with a one where two regions come within a distance."""
    left_shapes = _mercator(a)
    right_shapes = _mercator(b)
    left, right = _close_pairs(left_shapes, right_shapes, within_m)
    return _ones(left, right, (len(left_shapes), len(right_shapes)))


def overlap_shares(a: ArrayLike, b: ArrayLike) -> sparse.csr_matrix:
    """Return a matrix of a × b: the share of the area of each ``a`` that lies in each ``b``."""
    left_shapes = as_array(a)
    right_shapes = shifted(as_array(b), 0)  # Copies, so that the caller's are not prepared.
    shapely.prepare(right_shapes)
    right, left = shapely.STRtree(left_shapes).query(right_shapes, predicate="intersects")

    def measure(pairs: np.ndarray) -> np.ndarray:
        wholes = left_shapes[left[pairs]]
        overlaps = shapely.intersection(wholes, right_shapes[right[pairs]])
        return shapely.area(overlaps) / shapely.area(wholes)

    # Intersections are slow, and a region that lies wholly inside another needs none.
    is_inside = shapely.contains_properly(right_shapes[right], left_shapes[left])
    cut = np.flatnonzero(~is_inside)
    pieces = np.array_split(cut, len(cut) // _OVERLAPS_A_PIECE + 1)
    shares = np.ones(len(left), np.float32)
    shares[cut] = np.concatenate(runtime.parallel(measure, pieces))

    is_real = shares > _LEAST_SHARE
    values = np.minimum(shares[is_real], 1)
    positions = (left[is_real], right[is_real])
    return sparse.csr_matrix((values, positions), shape=(len(left_shapes), len(right_shapes)))


def share_near(areas: ArrayLike, others: ArrayLike, within_m: float) -> np.ndarray:
    """Return the share of each area that lies within a distance of the others, from a sample.

    It is too low for an area so thin that few points of the sample fall in it.
    """
    tree = shapely.STRtree(_mercator(others))
    number = np.arange(_SAMPLES)
    east = (number + 0.5) / len(number)
    north = number * _GOLDEN % 1
    shares = []
    for area in _mercator(areas):
        left, bottom, right, top = area.bounds
        x = left + east * (right - left)
        y = bottom + north * (top - bottom)
        inside = shapely.contains_xy(area, x, y)
        points = shapely.points(x[inside], y[inside])
        near, _ = tree.query(points, "dwithin", _map_distance(within_m, y[inside]))
        shares.append(len(np.unique(near)) / max(len(points), _FEWEST_SAMPLES))
    return np.array(shares)


def _ones(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_matrix:
    """Make a matrix with ones at some positions, however often a position is listed."""
    flags = np.ones(len(rows), bool)
    return sparse.csr_matrix((flags, (rows, columns)), shape=shape).astype(np.float32)


def _mercator(geometries: ArrayLike) -> np.ndarray:
    """Return copies of geometries on Mercator's map, where y = arsinh(tan(latitude))."""

    def project(corners: np.ndarray) -> np.ndarray:
        latitudes = np.radians(corners[:, 1].clip(-_LAST_LATITUDE, _LAST_LATITUDE))
        corners[:, 1] = np.degrees(np.arcsinh(np.tan(latitudes)))  # Shapely hands over a copy.
        return corners

    return shapely.transform(as_array(geometries), project)


def _map_distance(metres: float, y: np.ndarray) -> np.ndarray:
    """Return how long some metres are on Mercator's map, at each height on it."""
    return metres / _METRES_A_DEGREE * np.cosh(np.radians(y))


def _close_pairs(
    left_shapes: np.ndarray, right_shapes: np.ndarray, metres: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs of shapes that come within a distance of each other.

    If both sides are the same array, a pair is listed in one order only, and no shape is paired
    with itself.
    """
    is_one_array = left_shapes is right_shapes
    _, south, _, north = shapely.bounds(right_shapes).T
    reach = _map_distance(metres, np.maximum(-south, north))
    right_shapes, originals = _with_wrapped_copies(right_shapes, reach)

    # The candidates are the pairs whose bounding boxes are close.
    right_boxes = shapely.bounds(right_shapes)
    grown_boxes = right_boxes + np.outer(reach[originals], [-1, -1, 1, 1])
    right, left = shapely.STRtree(left_shapes).query(shapely.box(*grown_boxes.T))
    if is_one_array:
        is_in_order = left < originals[right]
        left = left[is_in_order]
        right = right[is_in_order]

    # The scale is that of the latitude at which the two boxes meet.
    _, left_south, _, left_north = shapely.bounds(left_shapes).T
    _, right_south, _, right_north = right_boxes.T
    meeting_y = np.maximum(left_south[left], right_south[right])
    meeting_y += np.minimum(left_north[left], right_north[right])
    meeting_y /= 2
    distances = _map_distance(metres, meeting_y)

    if is_one_array:  # The right side, with its copies, starts with the left.
        is_close = _are_close(right_shapes, left, right, distances)
    else:
        shapes = np.concatenate([left_shapes, right_shapes])
        is_close = _are_close(shapes, left, right + len(left_shapes), distances)
    return left[is_close], originals[right[is_close]]


def _with_wrapped_copies(shapes: np.ndarray, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Append a copy, on the other side of the map, of each shape near the antimeridian.

    Returns:
        The shapes and their copies, and for each of them the row of its original.
    """
    west, _, east, _ = shapely.bounds(shapes).T
    eastern = np.flatnonzero(east + reach >= 180)
    western = np.flatnonzero(west - reach <= -180)
    moved_west = shifted(shapes[eastern], -360)
    moved_east = shifted(shapes[western], 360)
    originals = np.concatenate([np.arange(len(shapes)), eastern, western])
    return np.concatenate([shapes, moved_west, moved_east]), originals


def _are_close(
    shapes: np.ndarray, left: np.ndarray, right: np.ndarray, distances: np.ndarray
) -> np.ndarray:
    """Say which pairs come within their distances: by a quick test, and failing that exactly."""
    # Any two points in a square of this side are within the least of the distances.
    side = distances.min(initial=360) / np.sqrt(2)
    is_close = _share_a_square(shapes, left, right, side)
    undecided = ~is_close
    is_close[undecided] = _within(shapes, left[undecided], right[undecided], distances[undecided])
    return is_close


def _share_a_square(
    shapes: np.ndarray, left: np.ndarray, right: np.ndarray, side: float
) -> np.ndarray:
    """Say which pairs have a corner each in one square of a fine grid, as most neighbours do."""
    if side < _SMALLEST_SQUARE_DEGREES or not len(left):
        return np.zeros(len(left), bool)
    corners, owners = shapely.get_coordinates(shapes, return_index=True)
    column, row = np.floor(corners / side).astype(np.int64).T
    squares = (column << 32) + row

    # A run of one shape's corners within one square need only be listed once.
    changes = (squares[1:] != squares[:-1]) | (owners[1:] != owners[:-1])
    starts_run = np.append(True, changes)
    distinct, square_numbers = np.unique(squares[starts_run], return_inverse=True)
    flags = np.ones(len(square_numbers), bool)
    positions = (owners[starts_run], square_numbers)
    has_corner_in = sparse.csr_array((flags, positions), (len(shapes), len(distinct)))
    sharing = (has_corner_in @ has_corner_in.T).sorted_indices()
    return sharing[left, right]


def _within(
    shapes: np.ndarray, left: np.ndarray, right: np.ndarray, distances: np.ndarray
) -> np.ndarray:
    """Say exactly which pairs come within their distances. The larger of each pair is prepared."""
    corner_counts = shapely.get_num_coordinates(shapes)
    right_is_larger = corner_counts[left] < corner_counts[right]
    larger = np.where(right_is_larger, right, left)
    smaller = np.where(right_is_larger, left, right)
    shapely.prepare(shapes[np.unique(larger)])
    boxes = shapely.envelope(shapes)

    def close_in_piece(piece: int) -> np.ndarray:
        # A prepared geometry must stay on one thread, so all its pairs are in one piece.
        pairs = np.flatnonzero(larger % _PIECES == piece)
        # The smaller shape's box is quick to test, and rules out most pairs.
        for outlines in (boxes, shapes):
            prepared = shapes[larger[pairs]]
            others = outlines[smaller[pairs]]
            pairs = pairs[shapely.dwithin(prepared, others, distances[pairs])]
        return pairs

    is_close = np.zeros(len(left), bool)
    for pairs in runtime.parallel(close_in_piece, range(_PIECES)):
        is_close[pairs] = True
    return is_close
