"""How well surroundings suit a kind of business, learnt from where such places stand among all the others.

A logistic regression tells the kind's places from a sample of the rest by what lies round them. Its chance, over the
kind's share of all places, is a location quotient: 2 means that such places are twice as common in such surroundings.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.special import expit

from placelore import runtime
from placelore.atlas.regions.surroundings import tiles
from placelore.linalg import grouping, matrix_of
from placelore.metrics.regression import spatial_groups

_SCALES_KM = (0.15, 0.4, 1.2)
_SAME_DOOR_KM = 0.04  # One business is often listed twice, which is no cluster.
_CASES, _CONTROLS = 3000, 7000
_PRIOR_DOCUMENTS = 3.0  # A mix starts as this many documents of the city's own.
_FOLDS = 5
_HALF_TRUSTED = 5  # What so few places teach counts by half, since no fold can check it.
# The calibration's intercept, slope and clustering: what they start from, and the penalties on leaving that. A strong
# ridge understates, so the slope starts above one.
_EXPECTED, _CALIBRATION = np.array([0.0, 1.5, 0.0]), np.array([0.0, 10.0, 5.0])
_PIECE = 5000


class Nearby:
    """Gaussian sums of some documents' values round any points. The documents are pooled in tiles."""

    def __init__(self, points: np.ndarray, values: sparse.csr_array, km: float) -> None:
        self.values, self.km = values, km
        self.tile, middles = tiles(points, km / 1.5)
        self.tree, self.pooled = KDTree(middles), grouping(self.tile, len(middles)) @ values

    def at(self, points: np.ndarray, selves: sparse.csr_array | None = None) -> np.ndarray:
        """``selves``, points × documents, marks what each point must not see."""
        near = KDTree(points).sparse_distance_matrix(
            self.tree, 2.5 * self.km, output_type="ndarray"
        )
        sums = (
            matrix_of(near["i"], near["j"], self._weights(near["v"]), (len(points), self.tree.n))
            @ self.pooled
        )
        if selves is not None:
            point, document = selves.nonzero()
            km = np.linalg.norm(points[point] - self.tree.data[self.tile[document]], axis=1)
            sums = sums - matrix_of(point, document, self._weights(km), selves.shape) @ self.values
        return np.maximum(sums.toarray(), 0).astype(np.float32)

    def _weights(self, km: np.ndarray) -> np.ndarray:
        return np.exp(-0.5 * (km / self.km) ** 2).astype(np.float32)


@dataclass(frozen=True)
class Block:
    """Features of one sort: how many documents are near, and their mix, at some scales."""

    sums: Sequence[Nearby]  # Of a column that counts the documents, and then those of the mix.
    penalty: float

    @classmethod
    def of(
        cls,
        points: np.ndarray,
        counted: np.ndarray,
        mix: sparse.csr_array,
        penalty: float,
        scales: int,
    ) -> "Block":
        values = sparse.hstack(
            [sparse.csr_array(counted[:, None]), mix * counted[:, None]], "csr", np.float32
        )
        values.eliminate_zeros()
        return cls([Nearby(points, values, km) for km in _SCALES_KM[:scales]], penalty)

    def features(self, points: np.ndarray, selves: sparse.csr_array | None = None) -> np.ndarray:
        """Points × scales × columns: the logarithm of the count, then the root of each share."""
        sums, city = (
            np.stack([one.at(points, selves) for one in self.sums], axis=1),
            self.sums[0].pooled.sum(axis=0),
        )
        usual = (_PRIOR_DOCUMENTS * city[1:] / max(city[0], 1)).astype(np.float32)
        shares = (sums[..., 1:] + usual) / (sums[..., :1] + _PRIOR_DOCUMENTS)
        return np.concatenate([np.log(sums[..., :1] + 0.5), np.sqrt(shares)], axis=2)

    def penalties(self) -> np.ndarray:
        return np.tile([30.0, *[self.penalty] * (self.sums[0].values.shape[1] - 1)], len(self.sums))


def logistic(
    x: np.ndarray, y: np.ndarray, penalties: np.ndarray, offset: np.ndarray | float = 0.0
) -> np.ndarray:
    """The weights of a ridge logistic regression, by Newton's method. The first column of ``x`` is constant."""
    weights = np.zeros(x.shape[1])
    weights[0] = np.log(y.mean() / (1 - y.mean())) - np.mean(offset)
    for _ in range(25):
        chance = expit(x @ weights.astype(x.dtype) + offset)
        step = np.linalg.solve(
            _curvature(x, chance) + np.diag(penalties), (y - chance) @ x - penalties * weights
        )
        change = np.abs(x @ step.astype(x.dtype)).max()
        weights += step * min(1, 3 / max(change, 1e-9))
        if change < 0.05:
            break
    return weights


def _curvature(x: np.ndarray, chance: np.ndarray) -> np.ndarray:
    weighted = x * np.sqrt(chance * (1 - chance) + 1e-9).astype(x.dtype)[:, None]
    return weighted.T @ weighted


def held_out(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, penalties: np.ndarray, fold: np.ndarray
) -> np.ndarray:
    """Each row's log odds had its fold been left out, by one Newton step from the whole fit."""
    odds = x @ weights.astype(x.dtype)
    chance, folds = expit(odds), [fold == number for number in np.unique(fold)]
    curvatures = [_curvature(x[rows], chance[rows]) for rows in folds]
    whole = sum(curvatures, np.diag(penalties + 1e-3))
    for rows, own in zip(folds, curvatures, strict=True):
        odds[rows] -= x[rows] @ np.linalg.solve(whole - own, (y - chance)[rows] @ x[rows]).astype(
            x.dtype
        )
    return odds


class _Neighbours:
    """A Gaussian count of some places, fine enough to leave out those at a point's own door."""

    def __init__(self, points: np.ndarray) -> None:
        tile, middles = tiles(points, _SAME_DOOR_KM / 2)
        self.tree, self.counts = KDTree(middles), np.bincount(tile)

    def at(self, points: np.ndarray, beyond_km: float) -> np.ndarray:
        near = KDTree(points).sparse_distance_matrix(
            self.tree, 2.5 * _SCALES_KM[0], output_type="ndarray"
        )
        weights = np.exp(-0.5 * (near["v"] / _SCALES_KM[0]) ** 2) * (near["v"] >= beyond_km)
        return np.bincount(near["i"], weights * self.counts[near["j"]], len(points))


class Suitability:
    """``clustering`` is above 0 if the kind stands nearer to its like than the surroundings explain, else below.

    ``certainty`` is the same in standard errors.
    """

    def __init__(
        self, points: np.ndarray, is_case: np.ndarray, is_control: np.ndarray, selves: sparse.csr_array,
        blocks: Sequence[Block],
    ) -> None:  # fmt: skip
        """The points are the documents'. ``selves`` marks for each place itself, and the texts at its door."""
        self.blocks, self.rate = blocks, is_case.sum() / max(is_control.sum(), 1)
        self._like, self._others = _Neighbours(points[is_case]), _Neighbours(points[is_control])
        random = np.random.default_rng(0)
        cases, controls = (
            np.sort(random.permutation(np.flatnonzero(mask))[:most])
            for mask, most in ((is_case, _CASES), (is_control, _CONTROLS))
        )
        rows = np.concatenate([cases, controls])
        x, y = self._features(points[rows], selves[rows]), is_case[rows].astype(np.float32)
        self._mean, self._spread = x.mean(axis=0), x.std(axis=0) + 1e-4
        self._weights, self._base, self.clustering, self.certainty = (
            np.zeros(x.shape[1], np.float32),
            0.0,
            0.0,
            0.0,
        )
        if len(controls) < 2 * _FOLDS:
            return
        x = np.column_stack([np.ones(len(x), np.float32), (x - self._mean) / self._spread])
        penalties = np.concatenate([[0], *(block.penalties() for block in blocks)])
        weights = logistic(x, y, penalties)

        # How far to trust the fit, and what neighbours of the same kind add to it, are judged out of fold.
        fold = spatial_groups(points[rows], min(20 * _FOLDS, len(rows) // 2)) % _FOLDS
        odds = held_out(x, y, weights, penalties, fold)
        sampled = np.log(len(cases) / len(controls))
        crowding = self._crowding(points[rows], odds - sampled, standing=True)
        columns = np.column_stack([np.ones(len(y)), odds - sampled, crowding])
        calibration = logistic(columns, y, _CALIBRATION, columns @ _EXPECTED) + _EXPECTED
        information = _curvature(columns, expit(columns @ calibration)) + np.diag(_CALIBRATION)
        self.certainty = calibration[2] / np.sqrt(np.linalg.inv(information)[2, 2])
        _, slope, self.clustering = calibration * len(cases) / (len(cases) + _HALF_TRUSTED)
        self._weights = (max(slope, 0) * weights[1:]).astype(np.float32)
        self._base = -np.log(
            np.exp(x[len(cases) :, 1:] @ self._weights).mean()
        )  # Over all places, the mean is one.

    def _features(self, points: np.ndarray, selves: sparse.csr_array | None = None) -> np.ndarray:
        return np.hstack(
            [block.features(points, selves).reshape(len(points), -1) for block in self.blocks]
        )

    def _crowding(self, points: np.ndarray, quotient: np.ndarray, standing: bool) -> np.ndarray:
        """The logarithm of the kind's places close by, over those that the surroundings lead one to expect."""
        like = self._like.at(points, _SAME_DOOR_KM if standing else 0)
        others = self._others.at(points, _SAME_DOOR_KM)
        return np.log((like + 1) / (others * self.rate * np.exp(quotient) + 1))

    def at(self, points: np.ndarray, standing: bool) -> np.ndarray:
        """The location quotient at each point, with what its neighbours of the same kind add or take.

        A shop that is ``standing`` there is not its own neighbour.
        """

        def piece(some: np.ndarray) -> np.ndarray:
            quotient = (
                self._features(some) - self._mean
            ) / self._spread @ self._weights + self._base
            odds = quotient + self.clustering * self._crowding(some, quotient, standing)
            return expit(odds + np.log(self.rate)) * (1 + self.rate) / self.rate

        return np.concatenate(
            runtime.parallel(piece, np.split(points, range(_PIECE, len(points), _PIECE)))
        )

    def helps(self, points: np.ndarray) -> np.ndarray:
        """Points × the columns of the first block's mix: what having more of it than usual adds to the log odds."""
        features = self.blocks[0].features(points)
        size = features[0].size
        excess = np.maximum(features.reshape(-1, size) - self._mean[:size], 0) / self._spread[:size]
        return (excess * self._weights[:size]).reshape(features.shape).sum(axis=1)[:, 1:]
