"""What lies round a point, as kernel sums of places and texts at a few scales."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from placelore.linalg import grouping, matrix_of
from placelore.spatial.tiles import tiles

SCALES_KM = (0.15, 0.4, 1.2)
NEAR_SCALES_KM = SCALES_KM[:2]
CUT_OFF = 2.5  # Bandwidths, beyond which a Gaussian kernel is taken as 0.
_TILES_TO_A_BANDWIDTH = 1.5
_PRIOR_DOCUMENTS = 3.0  # A mix starts as this many documents of the city's own.
_PRIOR_COUNT = 0.5  # Added to a count, so that 0 has a logarithm.


def gaussian(km: np.ndarray, bandwidth_km: float) -> np.ndarray:
    return np.exp(-0.5 * (km / bandwidth_km) ** 2)


class KernelSums:
    """Gaussian sums of some documents' values round any points. Documents are pooled in tiles."""

    def __init__(self, points: np.ndarray, values: sparse.csr_array, bandwidth_km: float) -> None:
        self.values = values
        self.bandwidth_km = bandwidth_km
        self.tile, middles = tiles(points, bandwidth_km / _TILES_TO_A_BANDWIDTH)
        self.tree = KDTree(middles)
        self.pooled = grouping(self.tile, len(middles)) @ values

    def at(self, points: np.ndarray, selves: sparse.csr_array | None = None) -> np.ndarray:
        """Points × values. ``selves``, points × documents, marks what each point must not see."""
        pairs = KDTree(points).sparse_distance_matrix(
            self.tree, CUT_OFF * self.bandwidth_km, output_type="ndarray"
        )
        shape = (len(points), self.tree.n)
        sums = matrix_of(pairs["i"], pairs["j"], self._weights(pairs["v"]), shape) @ self.pooled
        if selves is not None:
            point, document = selves.nonzero()
            km = np.linalg.norm(points[point] - self.tree.data[self.tile[document]], axis=1)
            sums = sums - matrix_of(point, document, self._weights(km), selves.shape) @ self.values
        return np.maximum(sums.toarray(), 0).astype(np.float32)

    def _weights(self, km: np.ndarray) -> np.ndarray:
        return gaussian(km, self.bandwidth_km).astype(np.float32)


@dataclass(frozen=True)
class Mix:
    """Features of one sort: how many documents are near, and their shares by category."""

    scales: Sequence[KernelSums]  # Each of a column that counts the documents, then the categories.

    @classmethod
    def of(
        cls,
        points: np.ndarray,
        counted: np.ndarray,
        categories: sparse.csr_array,
        scales_km: Sequence[float],
    ) -> "Mix":
        """``counted`` marks the documents that count. ``categories`` has a row for every one."""
        counts = sparse.csr_array(counted[:, None])
        values = sparse.hstack([counts, categories * counted[:, None]], "csr", np.float32)
        values.eliminate_zeros()
        return cls([KernelSums(points, values, km) for km in scales_km])

    @property
    def categories(self) -> int:
        return self.scales[0].values.shape[1] - 1

    def features(self, points: np.ndarray, selves: sparse.csr_array | None = None) -> np.ndarray:
        """For each scale in turn: the logarithm of the count, then the root of each share."""
        city_count, city_mix = np.split(self.scales[0].pooled.sum(axis=0), [1])
        prior = (_PRIOR_DOCUMENTS * city_mix / max(city_count.item(), 1)).astype(np.float32)
        columns = []
        for scale in self.scales:
            count, mix = np.hsplit(scale.at(points, selves), [1])
            columns.append(np.log(count + _PRIOR_COUNT))
            columns.append(np.sqrt((mix + prior) / (count + _PRIOR_DOCUMENTS)))
        return np.hstack(columns)

    def by_feature(self, for_count: float, for_shares: np.ndarray | float) -> np.ndarray:
        """A number for each feature, from one for the counts and one for each category."""
        of_scale = np.append(for_count, np.broadcast_to(for_shares, self.categories))
        return np.tile(of_scale, len(self.scales))

    def by_category(self, values: np.ndarray) -> np.ndarray:
        """Points × features as points × categories: summed over the scales, less the counts."""
        by_scale = values.reshape(len(values), len(self.scales), 1 + self.categories)
        return by_scale.sum(axis=1)[:, 1:]
