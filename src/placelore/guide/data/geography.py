"""Which places are near which."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from placelore import runtime
from placelore.spatial.sphere import EARTH_RADIUS_KM

_NUDGE = 1e-8  # Radians, about 6 cm. A k-d tree takes quadratic time over equal points.
_NEIGHBOURS = 10
_NEXT_DOOR_KM = 0.2
_PIECE = 4096  # How many places one thread searches for at a time.


def nearest(
    points: np.ndarray, k: int, among: np.ndarray | None = None, rows: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The k nearest other places of each place, and how many km away they are.

    Where there are too few, the place's own row fills in, infinitely far away.

    Args:
        points: As in ``Places.points``.
        k: How many neighbours to find.
        among: A mask of the places that may be neighbours. Default: all.
        rows: The places to find them for. Default: all.
    """
    if rows is None:
        rows = np.arange(len(points))
    located = np.asarray(points.any(axis=1))
    candidates = np.flatnonzero(located if among is None else located & among)
    neighbours = np.repeat(rows.astype(np.int32)[:, None], k, axis=1)
    chords = np.full(neighbours.shape, np.inf, np.float32)
    if not len(candidates):
        return neighbours, chords
    nudged = points + np.random.default_rng(0).normal(0, _NUDGE, points.shape)
    tree = cKDTree(nudged[candidates])
    asking = np.flatnonzero(located[rows])

    def search(first: int) -> None:
        piece = asking[first : first + _PIECE]
        themselves = rows[piece, None]
        # One more is asked for, as a place finds itself. The tree gives a position past the end
        # for a neighbour that does not exist.
        distances, positions = tree.query(nudged[rows[piece]], k + 1)
        others = candidates[np.minimum(positions, len(candidates) - 1)]
        others = np.where(np.isfinite(distances), others, themselves)
        distances[others == themselves] = np.inf
        order = np.argsort(distances, axis=1, kind="stable")[:, :k]
        neighbours[piece] = np.take_along_axis(others, order, axis=1)
        chords[piece] = np.take_along_axis(distances, order, axis=1)

    runtime.parallel(search, range(0, len(asking), _PIECE))
    return neighbours, chords * np.float32(EARTH_RADIUS_KM)


def cubes(points: np.ndarray, km: float | np.ndarray) -> np.ndarray:
    """A number for the cube, of this side, that each point lies in."""
    corners = np.floor(points * EARTH_RADIUS_KM / km).astype(np.int64)
    # Each of the three axes gets twenty bits.
    return corners @ [1, 2**20, 2**40]


def averaging(neighbours: np.ndarray, weights: np.ndarray, width: int) -> sparse.csr_array:
    """Make the matrix whose rows take the weighted mean of their neighbours.

    Args:
        neighbours: The columns that each row averages, as rows × neighbours.
        weights: The weight of each of those. A row whose weights are all zero stays zero.
        width: How many columns the matrix has.
    """
    totals = np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
    shares = (weights / totals).astype(np.float32)
    offsets = np.arange(len(neighbours) + 1, dtype=np.int32) * neighbours.shape[1]
    arrays = (shares.ravel(), neighbours.ravel().copy(), offsets)
    result = sparse.csr_array(arrays, shape=(len(neighbours), width))
    result.eliminate_zeros()
    return result


@dataclass(frozen=True)
class Neighbours:
    """The old places that new ones, which have no visits, borrow from.

    Attributes:
        closest: The nearest old place to each new one.
        km: How far away that is.
        mean: The matrix that averages the old places next door or, without any, the nearest.
    """

    closest: np.ndarray
    km: np.ndarray
    mean: sparse.csr_array

    @classmethod
    def of(cls, points: np.ndarray, first: int) -> "Neighbours":
        """For the places from row ``first`` on."""
        rows = np.arange(len(points))
        neighbours, km = nearest(points, _NEIGHBOURS, rows < first, rows[first:])
        exists = np.isfinite(km)
        next_door = km < _NEXT_DOOR_KM
        weights = np.where(next_door.any(axis=1, keepdims=True), next_door, exists)
        # A neighbour that does not exist has no weight, but still needs the row of an old place.
        neighbours = np.where(exists, neighbours, 0)
        return cls(neighbours[:, 0], km[:, 0], averaging(neighbours, weights, first))

    @property
    def next_door(self) -> np.ndarray:
        return self.km < _NEXT_DOOR_KM

    def extended(self, rows: np.ndarray) -> np.ndarray:
        """The old places' rows, and after them each new place's mean of its neighbours'."""
        return np.concatenate([rows, self.mean @ rows])


def place_graph(points: np.ndarray, within_km: float, most: int = 64) -> sparse.csr_array:
    """The graph that joins places less than ``within_km`` apart.

    Each place picks no more than ``most`` others, so that a crowd of places stays cheap.
    """
    neighbours, km = nearest(points, most)
    graph = averaging(neighbours, km < within_km, len(points))
    return ((graph + graph.T) > 0).astype(np.float32).tocsr()
