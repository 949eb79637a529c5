"""Tests on the known rows that are as hard as the rows to be filled in.

Each known row is hidden together with a block round it, so that the nearest value left is about as
far away as it is for a row to be filled in (nearest-neighbour distance matching; Milà et al. 2022).
Rows at one position, such as the months of one shop, are always hidden together.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from placelore.metrics.regression import spatial_groups

ALONE = -1  # In place of a block's number, for a row that is hidden by itself.
_SAME_KM = 0.01  # Distances are compared by their ratio, after this is added.
_CLOSE_ENOUGH = 1.25  # A row needs no block if its nearest neighbour is within this ratio.
_BANDS = 5  # Tests are weighted by bands of distance, each with an equal share of the wanted ones.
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
        first_at_same_position = first[number.ravel()]
        return cls(np.searchsorted(first_rows, first_at_same_position), first_rows)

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

        The rows of a block err together, so they count as one test. 1/n is then the sum of the
        tests' squared weights. With few tests, the errors seem smaller than new rows' will be.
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
    blocks = [np.concatenate([rows_at[position] for position in hidden]) for hidden in tests.blocks]
    blocks += [rows_at[position] for position in shared]
    weights = tests.weights / sizes
    of_row = locations.of_row
    return Holdout(blocks, block[of_row], tests.km[of_row], weights[of_row])


def _matched_points(points: np.ndarray, wanted_km: np.ndarray) -> Holdout:
    """Do what ``matched`` does, for points that all differ."""
    count = len(points)
    to_neighbour, _ = KDTree(points).query(points, [2])  # The nearest point is the point itself.
    km = to_neighbour.ravel()

    # The most isolated point aims at the longest of the wanted distances, and so on down.
    ranks = np.argsort(np.argsort(km, kind="stable"))
    quantiles = (ranks + 0.5) / count
    wanted_ranks = (quantiles * len(wanted_km)).astype(np.int64)
    target_km = np.sort(wanted_km)[wanted_ranks] + _SAME_KM
    needs_block = target_km > _CLOSE_ENOUGH * (km + _SAME_KM)

    blocks: list[np.ndarray] = []
    block = np.full(count, ALONE)
    block_size = np.ones(count)

    def mismatch(rows: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """How far distances are from these rows' targets. Half is as bad as double."""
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
        if len(rows) == 2:  # Its halves are single rows.
            return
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


def _weights(tested_km: np.ndarray, wanted_km: np.ndarray) -> np.ndarray:
    """Weigh the tests so that their distances have the wanted distribution, band by band."""
    edges = np.quantile(wanted_km, np.arange(1, _BANDS) / _BANDS)
    band_of_test = np.searchsorted(edges, tested_km)
    band_of_wanted = np.searchsorted(edges, wanted_km)

    # How many tests each band should have, and how many it has.
    wanted_shares = np.bincount(band_of_wanted, minlength=_BANDS) / len(wanted_km)
    wanted_counts = wanted_shares * len(tested_km)
    counts = np.bincount(band_of_test, minlength=_BANDS)
    counts = counts + len(tested_km) * _SHARE_ADDED + _COUNT_ADDED
    matching = (wanted_counts / counts)[band_of_test]

    # A handful of distances make no distribution, so with few the weights stay near equal.
    strength = len(wanted_km) / (len(wanted_km) + 2 * _BANDS)
    weights = 1 - strength + strength * matching
    return weights / weights.sum()


def _fold_distances(points: np.ndarray) -> np.ndarray:
    """How far each point is from the rest, when it is hidden with its compact spatial fold."""
    groups = spatial_groups(points, min(_FOLDS, len(points) // 2))
    distances = []
    for group in np.unique(groups):
        km, _ = KDTree(points[groups != group]).query(points[groups == group])
        distances.append(km)
    return np.concatenate(distances)
