"""Tests on the known rows that are as hard as the rows to be filled in.

Each known row is hidden together with a block round it, so that the nearest value left is about as
far away as it is for a row to be filled in (nearest-neighbour distance matching; Milà et al. 2022).
Rows at one position, such as the months of one shop, are always hidden together.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from placelore.metrics.regression import spatial_groups

ALONE = -1
_SAME_KM = 0.01  # Distances are compared by their ratio, after this is added.
_CLOSE_ENOUGH = 1.25  # A row needs no block if its nearest neighbour is within this ratio.
_BANDS = 5
# A band with few tests must not give them great weights, so every band's count is raised by these.
_SHARE_ADDED = 1 / 50
_COUNT_ADDED = 2
_FOLDS = 10


@dataclass(frozen=True)
class Locations:
    """The distinct positions of some rows, in the order in which they first come."""

    of_row: np.ndarray  # The number of each row's position.
    first_rows: np.ndarray  # The first row at each position.

    @classmethod
    def of(cls, points: np.ndarray) -> "Locations":
        _, first, number = np.unique(points, axis=0, return_index=True, return_inverse=True)
        first_rows = np.sort(first)
        return cls(np.searchsorted(first_rows, first[number.ravel()]), first_rows)

    def __len__(self) -> int:
        return len(self.first_rows)


@dataclass(frozen=True)
class Holdout:
    """What is hidden to test each known row. Rows are numbered among the known ones."""

    blocks: list[np.ndarray]
    block: np.ndarray  # For each row, the block that is hidden with it, or ALONE.
    km: np.ndarray  # To the nearest row that is not hidden.
    weights: np.ndarray  # They sum to one, and make up for what the blocks could not match.

    @property
    def allowance(self) -> float:
        """What errors are multiplied by: 1 + 1/n, for the effective number n of separate tests.

        The rows of a block err together, and a fit flatters a few separate tests.
        """
        alone = self.block == ALONE
        of_blocks = np.bincount(self.block[~alone], self.weights[~alone])
        shares = np.append(of_blocks, self.weights[alone])
        return 1 + float(shares @ shares)


def rows_by_group(groups: np.ndarray, count: int) -> list[np.ndarray]:
    """The rows of each of the groups 0 to ``count`` − 1, in order."""
    ends = np.cumsum(np.bincount(groups, minlength=count))
    return np.split(np.argsort(groups, kind="stable"), ends[:-1])


def matched(known: np.ndarray, wanted_km: np.ndarray) -> Holdout:
    """The tests for these points. ``wanted_km`` is how far from them each row to fill in lies.

    With no such row, the tests are as hard as compact spatial folds.
    """
    locations = Locations.of(known)
    points = known[locations.first_rows]
    if not len(wanted_km):
        wanted_km = _fold_distances(points)
    tests = _matched_points(points, wanted_km)
    if len(points) == len(known):
        return tests

    # Each position stands for all of its rows. One that was hidden alone is a block of its own.
    rows_at = rows_by_group(locations.of_row, len(locations))
    sizes = np.bincount(locations.of_row)
    shared = np.flatnonzero((tests.block == ALONE) & (sizes > 1))
    block = tests.block.copy()
    block[shared] = len(tests.blocks) + np.arange(len(shared))
    blocks = [np.concatenate([rows_at[one] for one in hidden]) for hidden in tests.blocks]
    blocks += [rows_at[one] for one in shared]
    weights = tests.weights / sizes
    at = locations.of_row
    return Holdout(blocks, block[at], tests.km[at], weights[at])


def _matched_points(points: np.ndarray, wanted_km: np.ndarray) -> Holdout:
    """The same for points that all differ."""
    count = len(points)
    to_neighbour, _ = KDTree(points).query(points, [2])  # The nearest point is the point itself.
    km = to_neighbour.ravel()

    # The most isolated point aims at the longest of the wanted distances, and so on down.
    ranks = np.argsort(np.argsort(km, kind="stable"))
    quantiles = ((ranks + 0.5) / count * len(wanted_km)).astype(np.int64)
    target_km = np.sort(wanted_km)[quantiles] + _SAME_KM
    needs_block = target_km > _CLOSE_ENOUGH * (km + _SAME_KM)

    blocks: list[np.ndarray] = []
    block = np.full(count, ALONE)
    block_size = np.ones(count)

    def mismatch(rows: np.ndarray, distances: np.ndarray) -> np.ndarray:
        return np.abs(np.log((distances + _SAME_KM) / target_km[rows]))

    def offer(rows: np.ndarray, others: np.ndarray, beyond_km: np.ndarray) -> None:
        """Try a block, and then its halves. Each of its rows keeps the block that matches best.

        ``beyond_km`` is the distance to what lies outside both the block and the ``others``.
        """
        if len(rows) < 2 or not needs_block[rows].any():
            return
        to_others, _ = KDTree(points[others]).query(points[rows])
        outside_km = np.minimum(beyond_km, to_others)
        new = mismatch(rows, outside_km)
        old = mismatch(rows, km[rows])
        as_good_and_smaller = (new == old) & (len(rows) < block_size[rows])
        better = needs_block[rows] & ((new < old) | as_good_and_smaller)
        if better.any():
            block[rows[better]] = len(blocks)
            km[rows[better]] = outside_km[better]
            block_size[rows[better]] = len(rows)
            blocks.append(rows)
        first_half = spatial_groups(points[rows], 2) == 0
        for half in (first_half, ~first_half):
            offer(rows[half], rows[~half], outside_km[half])

    # Halves and thirds of the town, halved again and again, give blocks of many sizes.
    for parts in (2, 3):
        groups = spatial_groups(points, parts)
        for group in range(parts):
            inside = groups == group
            offer(np.flatnonzero(inside), np.flatnonzero(~inside), np.array(np.inf))
    return Holdout(blocks, block, km, _weights(km, wanted_km))


def _weights(have: np.ndarray, want: np.ndarray) -> np.ndarray:
    """Weights that give one sample of distances the distribution of another, band by band."""
    edges = np.quantile(want, np.arange(1, _BANDS) / _BANDS)
    band = np.searchsorted(edges, have)
    wanted = np.bincount(np.searchsorted(edges, want), minlength=_BANDS) / len(want) * len(have)
    present = np.bincount(band, minlength=_BANDS) + len(have) * _SHARE_ADDED + _COUNT_ADDED
    trust = len(want) / (len(want) + 2 * _BANDS)  # A handful of distances make no distribution.
    weights = 1 - trust + trust * (wanted / present)[band]
    return weights / weights.sum()


def _fold_distances(points: np.ndarray) -> np.ndarray:
    """How far each point is from the rest, when it is hidden with its compact spatial fold."""
    groups = spatial_groups(points, min(_FOLDS, len(points) // 2))
    distances = []
    for group in np.unique(groups):
        km, _ = KDTree(points[groups != group]).query(points[groups == group])
        distances.append(km)
    return np.concatenate(distances)
