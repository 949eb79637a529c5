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


def nearest(
    points: np.ndarray, k: int, among: np.ndarray | None = None, rows: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The k nearest other places, and how many km away; a place's own row at infinity where there are too few.

    ``points`` are as in ``Places.points``. ``among`` marks who may be a neighbour, and ``rows`` says whose to find.
    """
    rows = np.arange(len(points)) if rows is None else rows
    located = np.asarray(points.any(axis=1))
    known = (located if among is None else located & among).nonzero()[0]
    found = np.repeat(rows.astype(np.int32)[:, None], k, axis=1)
    km = np.full(found.shape, np.inf, np.float32)
    if not len(known):
        return found, km
    nudged = points + np.random.default_rng(0).normal(0, _NUDGE, points.shape)
    tree, asking = cKDTree(nudged[known]), located[rows].nonzero()[0]

    def search(first: int) -> None:
        some = asking[first : first + 4096]
        chords, others = tree.query(nudged[rows[some]], k + 1)
        others = np.where(
            np.isfinite(chords), known[np.minimum(others, len(known) - 1)], rows[some, None]
        )
        chords[others == rows[some, None]] = np.inf
        order = np.argsort(chords, axis=1, kind="stable")[:, :k]
        found[some], km[some] = (
            np.take_along_axis(others, order, 1),
            np.take_along_axis(chords, order, 1),
        )

    runtime.parallel(search, range(0, len(asking), 4096))
    return found, km * np.float32(EARTH_RADIUS_KM)


def cubes(points: np.ndarray, km: float | np.ndarray) -> np.ndarray:
    """A number for the cube, of this side, that each point lies in."""
    return np.floor(points * EARTH_RADIUS_KM / km).astype(np.int64) @ [1, 2**20, 2**40]


def averaging(found: np.ndarray, weights: np.ndarray, width: int) -> sparse.csr_array:
    """The matrix whose rows take the weighted mean of their neighbours. A row without any is zero."""
    shares = (weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)).astype(np.float32)
    offsets = np.arange(len(found) + 1, dtype=np.int32) * found.shape[1]
    result = sparse.csr_array(
        (shares.ravel(), found.ravel().copy(), offsets), shape=(len(found), width)
    )
    result.eliminate_zeros()
    return result


@dataclass(frozen=True)
class Neighbours:
    """The old places that new ones, which have no visits, borrow from."""

    closest: np.ndarray
    km: np.ndarray
    mean: sparse.csr_array  # Of those next door or, without any, of the nearest.

    @classmethod
    def of(cls, points: np.ndarray, first: int) -> "Neighbours":
        """For the places from row ``first`` on."""
        rows = np.arange(len(points))
        found, km = nearest(points, _NEIGHBOURS, rows < first, rows[first:])
        known, next_door = np.isfinite(km), km < _NEXT_DOOR_KM
        weights = np.where(next_door.any(axis=1, keepdims=True), next_door, known)
        return cls((found * known)[:, 0], km[:, 0], averaging(found * known, weights, first))

    @property
    def next_door(self) -> np.ndarray:
        return self.km < _NEXT_DOOR_KM

    def extended(self, rows: np.ndarray) -> np.ndarray:
        """The old places' rows, and after them each new place's mean of its neighbours'."""
        return np.concatenate([rows, self.mean @ rows])


def place_graph(points: np.ndarray, within_km: float, most: int = 64) -> sparse.csr_array:
    """The graph that joins places less than ``within_km`` apart. Each picks ``most`` at most: crowds stay cheap."""
    found, km = nearest(points, most)
    graph = averaging(found, km < within_km, len(points))
    return ((graph + graph.T) > 0).astype(np.float32).tocsr()
