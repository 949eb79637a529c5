"""Tests on the known rows that are as hard as the rows to be filled in.

Each known row is hidden together with a block round it, so that the nearest value left is about as far away as it is
for a row to be filled in (nearest-neighbour distance matching; Milà et al. 2022).
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from placelore.metrics.regression import spatial_groups

_SAME_KM = 0.01  # Distances are compared by their ratio, after this is added.
_CLOSE_ENOUGH = 1.25
_BANDS = 5


@dataclass(frozen=True)
class Holdout:
    """Rows are numbered among the known ones."""

    blocks: list[np.ndarray]
    block: np.ndarray  # For each row, the block that is hidden with it; −1 if it is hidden alone.
    km: np.ndarray  # To the nearest row that is not hidden.
    weights: np.ndarray  # They sum to one, and make up for what the blocks could not match.

    @property
    def allowance(self) -> float:
        """What errors are multiplied by. The rows of a block err together, and a fit flatters a few separate tests."""
        alone = self.block < 0
        shares = np.append(
            np.bincount(self.block[~alone], self.weights[~alone]), self.weights[alone]
        )
        return 1 + float(shares @ shares)


def matched(known: np.ndarray, wanted_km: np.ndarray) -> Holdout:
    """The tests for these points, where ``wanted_km`` are the distances to them from the rows to be filled in."""
    alone = KDTree(known).query(known, [2])[0][:, 0]
    ranks = np.argsort(np.argsort(alone, kind="stable"))
    target = (
        np.sort(wanted_km)[((ranks + 0.5) / len(known) * len(wanted_km)).astype(np.int64)]
        + _SAME_KM
    )
    unsettled = target > _CLOSE_ENOUGH * (alone + _SAME_KM)
    blocks: list[np.ndarray] = []
    block, km, sizes = np.full(len(known), -1), alone.copy(), np.ones(len(known))

    def offer(rows: np.ndarray, others: np.ndarray, beyond: np.ndarray) -> None:
        """Try a block, and then its halves. ``beyond`` is the distance to what lies outside both it and ``others``."""
        if len(rows) < 2 or not unsettled[rows].any():
            return
        far = np.minimum(beyond, KDTree(known[others]).query(known[rows])[0])
        new, old = (np.abs(np.log((one + _SAME_KM) / target[rows])) for one in (far, km[rows]))
        better = unsettled[rows] & ((new < old) | ((new == old) & (len(rows) < sizes[rows])))
        if better.any():
            block[rows[better]], km[rows[better]], sizes[rows[better]] = (
                len(blocks),
                far[better],
                len(rows),
            )
            blocks.append(rows)
        first = spatial_groups(known[rows], 2) == 0
        for half in (first, ~first):
            offer(rows[half], rows[~half], far[half])

    for count in (2, 3):
        groups = spatial_groups(known, count)
        for group in range(count):
            offer(
                np.flatnonzero(groups == group), np.flatnonzero(groups != group), np.array(np.inf)
            )
    return Holdout(blocks, block, km, _weights(km, wanted_km))


def _weights(have: np.ndarray, want: np.ndarray) -> np.ndarray:
    """Weights that give one sample of distances the distribution of another, band by band."""
    edges = np.quantile(want, np.arange(1, _BANDS) / _BANDS)
    band = np.searchsorted(edges, have)
    wanted = np.bincount(np.searchsorted(edges, want), minlength=_BANDS) / len(want) * len(have)
    trust = len(want) / (len(want) + 2 * _BANDS)  # A handful of distances make no distribution.
    weights = (
        1
        - trust
        + trust * (wanted / (np.bincount(band, minlength=_BANDS) + len(have) / 50 + 2))[band]
    )
    return weights / weights.sum()


def fold_distances(known: np.ndarray, count: int = 10) -> np.ndarray:
    """What to match where nothing is to be filled in: the distances that compact spatial folds leave."""
    groups = spatial_groups(known, min(count, len(known) // 2))
    return np.concatenate(
        [
            KDTree(known[groups != group]).query(known[groups == group])[0]
            for group in range(groups.max() + 1)
        ]
    )
