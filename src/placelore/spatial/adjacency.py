"""Which regions overlap, touch or nearly touch."""

import numpy as np
import shapely
from numpy.typing import ArrayLike
from scipy import sparse

from placelore import runtime
from placelore.spatial.shapes import as_array, shifted
from placelore.spatial.sphere import EARTH_RADIUS_KM

_METRES_A_DEGREE = EARTH_RADIUS_KM * 1000 * np.pi / 180
_LAST_LATITUDE = 89.9999
_PIECES = 16


def neighbours(geometries: ArrayLike, within_m: float = 30) -> sparse.csr_matrix:
    """A symmetric matrix, with no diagonal, of ones where two regions come within a distance of each other."""
    shapes = _mercator(geometries)
    i, j = _close(shapes, shapes, within_m)
    return _ones(np.concatenate([i, j]), np.concatenate([j, i]), (len(shapes), len(shapes)))


def between(a: ArrayLike, b: ArrayLike, within_m: float = 30) -> sparse.csr_matrix:
    """A len(a) × len(b) matrix of ones where a region of each comes within a distance of the other."""
    left, right = _mercator(a), _mercator(b)
    return _ones(*_close(left, right, within_m), (len(left), len(right)))


def overlap_shares(a: ArrayLike, b: ArrayLike) -> sparse.csr_matrix:
    """A len(a) × len(b) matrix: the share of the area of each ``a`` that lies in each ``b``."""
    left, right = as_array(a), shifted(as_array(b), 0)
    shapely.prepare(right)
    j, i = shapely.STRtree(left).query(right, predicate="intersects")
    shares = np.ones(len(i), np.float32)
    cut = np.flatnonzero(~shapely.contains_properly(right[j], left[i]))

    def share(pairs: np.ndarray) -> np.ndarray:
        return shapely.area(shapely.intersection(left[i[pairs]], right[j[pairs]])) / shapely.area(
            left[i[pairs]]
        )

    shares[cut] = np.concatenate(runtime.parallel(share, np.array_split(cut, len(cut) // 64 + 1)))
    real = shares > 1e-9
    return sparse.csr_matrix(
        (np.minimum(shares[real], 1), (i[real], j[real])), shape=(len(left), len(right))
    )


def _ones(i: np.ndarray, j: np.ndarray, shape: tuple[int, int]) -> sparse.csr_matrix:
    return sparse.csr_matrix((np.ones(len(i), bool), (i, j)), shape=shape).astype(np.float32)


def _mercator(geometries: ArrayLike) -> np.ndarray:
    """Copies on Mercator's map, in degrees of longitude: around any one point its scale is the same every way."""

    def project(xy: np.ndarray) -> np.ndarray:
        xy[:, 1] = np.degrees(
            np.arcsinh(np.tan(np.radians(xy[:, 1].clip(-_LAST_LATITUDE, _LAST_LATITUDE))))
        )
        return xy

    return shapely.transform(as_array(geometries), project)


def _reach(y: np.ndarray, metres: float) -> np.ndarray:
    return metres / _METRES_A_DEGREE * np.cosh(np.radians(y))


def _close(a: np.ndarray, b: np.ndarray, metres: float) -> tuple[np.ndarray, np.ndarray]:
    """The close pairs; each just once, and none of a region with itself, when ``a is b``."""
    same, owners = a is b, np.arange(len(b))
    west, south, east, north = shapely.bounds(b).T
    reach = _reach(np.maximum(-south, north), metres)
    for shift, edge in ((-360, east + reach >= 180), (360, west - reach <= -180)):
        rows = np.flatnonzero(edge)
        b, owners = np.concatenate([b, shifted(b[rows], shift)]), np.concatenate([owners, rows])
    box_a, box_b = shapely.bounds(a), shapely.bounds(b)
    j, i = shapely.STRtree(a).query(
        shapely.box(*(box_b + np.outer(reach[owners], [-1, -1, 1, 1])).T)
    )
    if same:
        i, j = i[i < owners[j]], j[i < owners[j]]
    middle = (np.maximum(box_a[i, 1], box_b[j, 1]) + np.minimum(box_a[i, 3], box_b[j, 3])) / 2
    distance = _reach(middle, metres)
    shapes, k = (
        (b, j) if same else (np.concatenate([a, b]), j + len(a))
    )  # With copies or not, b starts with a.
    close = _share_a_square(shapes, i, k, distance.min(initial=360) / np.sqrt(2))
    close[~close] = _within(shapes, i[~close], k[~close], distance[~close])
    return i[close], owners[j[close]]


def _share_a_square(shapes: np.ndarray, i: np.ndarray, j: np.ndarray, side: float) -> np.ndarray:
    """Which pairs have a corner each in one square of a fine grid. Most neighbours do, and that is quick to tell."""
    if side < 1e-6 or not len(i):
        return np.zeros(len(i), bool)
    xy, owners = shapely.get_coordinates(shapes, return_index=True)
    x, y = np.floor(xy / side).astype(np.int64).T
    squares = (x << 32) + y
    fresh = np.append(True, (squares[1:] != squares[:-1]) | (owners[1:] != owners[:-1]))
    distinct, codes = np.unique(squares[fresh], return_inverse=True)
    corners = sparse.csr_array(
        (np.ones(len(codes), bool), (owners[fresh], codes)), (len(shapes), len(distinct))
    )
    return (corners @ corners.T).sorted_indices()[i, j]


def _within(shapes: np.ndarray, i: np.ndarray, j: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """The exact test. The larger of a pair is prepared, and each prepared geometry stays on one thread."""
    size = shapely.get_num_coordinates(shapes)
    large, small = np.where(size[i] < size[j], (j, i), (i, j))
    shapely.prepare(shapes[np.unique(large)])
    close, boxes = np.zeros(len(i), bool), shapely.envelope(shapes)

    def test(piece: int) -> None:
        at = np.flatnonzero(large % _PIECES == piece)
        at = at[
            shapely.dwithin(shapes[large[at]], boxes[small[at]], distance[at])
        ]  # Quick, and rules out most.
        close[at] = shapely.dwithin(shapes[large[at]], shapes[small[at]], distance[at])

    runtime.parallel(test, range(_PIECES))
    return close
