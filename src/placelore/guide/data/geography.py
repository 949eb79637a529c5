"""Which places are near which."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from placelore import runtime
from placelore.spatial.sphere import EARTH_RADIUS_KM

# A k-d tree takes quadratic time over equal points, so each is moved at random by about this much.
_NUDGE = 1e-8  # In radians, which is about 6 cm.
_NEIGHBOURS = 10  # A new place borrows from at most this many old ones.
_NEXT_DOOR_KM = 0.2
_PIECE = 4096  # How many places one thread searches for at a time.
_TINY = 1e-30  # It stands for a divisor of 0.


def nearest(
    points: np.ndarray, k: int, among: np.ndarray | None = None, rows: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The k nearest other places of each place, and how many km away they are.

    Where there are too few, the place's own row fills in, infinitely far away.

    Args:
        points: Places × 3, on the unit sphere. A place without a position has zeros.
        k: How many neighbours to find.
        among: A mask of the places that may be neighbours. Default: all.
        rows: The places to find them for. Default: all.
    """
    if rows is None:
        rows = np.arange(len(points))
    located = np.asarray(points.any(axis=1))
    candidates = np.flatnonzero(located if among is None else located & among)
    neighbours = np.repeat(rows.astype(np.int32)[:, None], k, axis=1)
    # Distances are straight lines through the unit sphere, which in a city equal those over it.
    chords = np.full(neighbours.shape, np.inf, np.float32)
    if not len(candidates):
        return neighbours, chords
    nudged = points + np.random.default_rng(0).normal(0, _NUDGE, points.shape)
    tree = cKDTree(nudged[candidates])
    asking = np.flatnonzero(located[rows])  # Only a place with a position has neighbours.

    def search(first: int) -> None:
        piece = asking[first : first + _PIECE]
        themselves = rows[piece, None]
        # One more is asked for, as a place finds itself. The tree gives a position past the end
        # for a neighbour that does not exist.
        distances, positions = tree.query(nudged[rows[piece]], k + 1)
        others = candidates[np.minimum(positions, len(candidates) - 1)]
        others = np.where(np.isfinite(distances), others, themselves)

        # The place itself is sorted to the end, and cut off.
        distances[others == themselves] = np.inf
        order = np.argsort(distances, axis=1, kind="stable")[:, :k]
        neighbours[piece] = np.take_along_axis(others, order, axis=1)
        chords[piece] = np.take_along_axis(distances, order, axis=1)

    runtime.parallel(search, range(0, len(asking), _PIECE))
    return neighbours, chords * np.float32(EARTH_RADIUS_KM)


def cubes(points: np.ndarray, km: float | np.ndarray) -> np.ndarray:
    """Cut space into cubes with sides of ``km``, and number the cube that each point lies in."""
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
    totals = np.maximum(weights.sum(axis=1, keepdims=True), _TINY)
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
        """Find the neighbours of the new places, which are those from row ``first`` on."""
        rows = np.arange(len(points))
        neighbours, km = nearest(points, _NEIGHBOURS, among=rows < first, rows=rows[first:])
        exists = np.isfinite(km)
        next_door = km < _NEXT_DOOR_KM
        any_next_door = next_door.any(axis=1, keepdims=True)
        weights = np.where(any_next_door, next_door, exists)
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
    picks = averaging(neighbours, km < within_km, len(points))
    joined = (picks + picks.T) > 0  # It is enough that either picked the other.
    return joined.astype(np.float32).tocsr()
