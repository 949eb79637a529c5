"""How well surroundings suit a kind of business, learnt from where such places stand among others.

A logistic regression tells the kind's places (the cases) from a sample of the rest (the controls):

    log odds = log(rate) + slope · (w·x) + base + clustering · crowding

x describes the surroundings, and the rate is the kind's places for each other place. The crowding
is the logarithm of the kind's places close by, over the number that the surroundings lead one to
expect. The probability, over the kind's share of all places, is a location quotient: 2 means that
such places are twice as common in such surroundings.

A kind that clusters has the crowding in its quotient. For a kind that keeps apart, the same
coefficient says how much a competitor close by takes from a site's share:

    share kept = (1 + competitors close by / (1 + the number expected)) ^ clustering
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.special import expit

from placelore import runtime
from placelore.atlas.analysis.siting.surroundings import CUT_OFF, Mix, gaussian
from placelore.metrics.regression import spatial_groups
from placelore.spatial.tiles import tiles

_CLOSE_BY_KM = 0.15  # The bandwidth of the Gaussian count that gives the crowding.
_SAME_DOOR_KM = 0.04  # One business is often listed twice, which is no cluster.
_MOST_CASES = 3000
_MOST_CONTROLS = 7000
_COUNT_PENALTY = 30.0  # The ridge's penalty on the weight of each count of things nearby.
_FOLDS = 5
_PATCHES_IN_A_FOLD = 20  # A fold is made of this many compact patches, from all over the city.
# With n cases, the fit is multiplied by n / (n + this), since no fold can check what a few teach.
_HALF_TRUSTED = 5
# A category explains a site only if the kind's places have so many standard deviations more of it
# round them than other places do, and if that is so many standard errors.
_LEAST_EXCESS = 0.4
_CLEAR_Z = 1.65
_PIECE = 5000  # A thread works on this many points at a time.

# Newton's method stops after so many steps, or once no row's log odds change by _CONVERGED.
_MOST_STEPS = 25
_CONVERGED = 0.05
_LONGEST_STEP = 3.0  # A step is shortened so that it changes no row's log odds by more.

_TINY = 1e-9  # It keeps a divisor, or a row's weight, above 0.
_LEAST_PENALTY = 1e-3  # Added to each penalty, so that a matrix can always be inverted.
_LEAST_SD = 1e-4  # Added to each standard deviation, as a feature may be constant.


class _Calibration(NamedTuple):
    """The terms of a second regression, on the first one's held-out log odds and the crowding."""

    intercept: float
    slope: float
    clustering: float


# What the calibration starts from, and the penalties on leaving that. A strong ridge understates,
# so the slope starts above one. Unless the data differ, a competitor next door halves a share.
_EXPECTED = _Calibration(intercept=0.0, slope=1.5, clustering=-1.0)
_PENALTIES = _Calibration(intercept=0.0, slope=10.0, clustering=1.0)
# Above this, of two spots with none of the kind near, the better suited could be rated lower.
_MOST_CLUSTERING = 1.0


class Predictors(NamedTuple):
    """One sort of features of the surroundings."""

    mix: Mix
    penalty: np.ndarray | float  # The ridge's penalty on the weight of each category's share.


class Rating(NamedTuple):
    """How well some sites suit a kind.

    Attributes:
        quotient: The location quotient of the kind at each.
        share_kept: What competitors close by leave of its share. It is 1 for a kind that clusters.
    """

    quotient: np.ndarray
    share_kept: np.ndarray


def logistic(
    x: np.ndarray, y: np.ndarray, penalties: np.ndarray, offset: np.ndarray | float = 0.0
) -> np.ndarray:
    """The weights of a ridge logistic regression, by Newton's method.

    Args:
        x: Rows × features. The first column is constant.
        y: 1 for a case, and 0 for a control.
        penalties: The penalty on each feature's weight.
        offset: What is added to each row's log odds, and is not fitted.
    """
    weights = np.zeros(x.shape[1])
    # The search starts with the intercept alone, at the log odds of the whole sample.
    weights[0] = np.log(y.mean() / (1 - y.mean())) - np.mean(offset)
    for _ in range(_MOST_STEPS):
        probability = expit(x @ weights.astype(x.dtype) + offset)
        gradient = (y - probability) @ x - penalties * weights
        curvature = _information(x, probability) + np.diag(penalties)
        step = np.linalg.solve(curvature, gradient)
        change = np.abs(x @ step.astype(x.dtype)).max()
        weights += step * min(1, _LONGEST_STEP / max(change, _TINY))
        if change < _CONVERGED:
            break
    return weights


def _information(x: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """Fisher's information: Σ p (1 − p) x xᵀ."""
    sd = np.sqrt(probability * (1 - probability) + _TINY)
    weighted = x * sd.astype(x.dtype)[:, None]
    return weighted.T @ weighted


def held_out(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, penalties: np.ndarray, fold: np.ndarray
) -> np.ndarray:
    """Each row's log odds had its fold been left out, by one Newton step from the whole fit."""
    log_odds = x @ weights.astype(x.dtype)
    probability = expit(log_odds)
    residuals = y - probability
    folds = [fold == number for number in np.unique(fold)]
    by_fold = [_information(x[rows], probability[rows]) for rows in folds]
    whole = sum(by_fold, np.diag(penalties + _LEAST_PENALTY))
    for rows, of_fold in zip(folds, by_fold, strict=True):
        step = np.linalg.solve(whole - of_fold, residuals[rows] @ x[rows])
        log_odds[rows] -= x[rows] @ step.astype(x.dtype)
    return log_odds


def _z_without_prior(clustering: float, variance: float) -> float:
    """How far the data alone put the clustering from 0, in standard errors."""
    information = max(1 / variance - _PENALTIES.clustering, _TINY)
    score = clustering / variance - _PENALTIES.clustering * _EXPECTED.clustering
    # Each pair of neighbours is counted from both ends, which doubles the variance.
    return score / np.sqrt(2 * information)


class _CloseBy:
    """A Gaussian count of some places, fine enough to leave out those at a point's own door."""

    def __init__(self, points: np.ndarray) -> None:
        tile, middles = tiles(points, _SAME_DOOR_KM / 2)
        self.tree = KDTree(middles)
        self.counts = np.bincount(tile)

    def at(self, points: np.ndarray, beyond_km: float) -> np.ndarray:
        """Count the places round each point, without those nearer than ``beyond_km``."""
        return runtime.in_pieces(lambda piece: self._at(piece, beyond_km), points, rows=_PIECE)

    def _at(self, points: np.ndarray, beyond_km: float) -> np.ndarray:
        # Each pair has a point's row as i, a tile's as j, and their distance as v.
        pairs = KDTree(points).sparse_distance_matrix(
            self.tree, CUT_OFF * _CLOSE_BY_KM, output_type="ndarray"
        )
        pairs = pairs[pairs["v"] >= beyond_km]
        weights = gaussian(pairs["v"], _CLOSE_BY_KM) * self.counts[pairs["j"]]
        return np.bincount(pairs["i"], weights, len(points))


def _sample(among: np.ndarray, most: int, random: np.random.Generator) -> np.ndarray:
    return np.sort(random.permutation(np.flatnonzero(among))[:most])


class Suitability:
    """The fitted model.

    ``clustering`` is above 0 if the kind stands nearer to its like than the surroundings explain,
    and below 0 if further. ``clustering_z`` is the same in standard errors.
    """

    def __init__(
        self,
        points: np.ndarray,
        is_case: np.ndarray,
        is_control: np.ndarray,
        selves: sparse.csr_array,
        predictors: Sequence[Predictors],
    ) -> None:
        """Fit the model. A *document* is a place, or a cell of texts. The places come first.

        Args:
            points: Each document's position, in km from the centre of the Earth.
            is_case: Which documents are places of the kind.
            is_control: Which are other places.
            selves: Places × documents. It marks each place itself and the texts at its door, which
                are no part of that place's surroundings.
            predictors: The features of the surroundings.
        """
        self.mixes = [predictor.mix for predictor in predictors]
        self.rate = is_case.sum() / max(is_control.sum(), 1)
        self._cases_close_by = _CloseBy(points[is_case])
        self._controls_close_by = _CloseBy(points[is_control])

        random = np.random.default_rng(0)
        cases = _sample(is_case, _MOST_CASES, random)
        controls = _sample(is_control, _MOST_CONTROLS, random)
        rows = np.concatenate([cases, controls])
        features = self._features(points[rows], selves[rows])
        self._mean = features.mean(axis=0)
        self._sd = features.std(axis=0) + _LEAST_SD

        # With too few other places to learn from, all surroundings suit equally.
        self._weights = np.zeros(features.shape[1], np.float32)
        self._base = 0.0
        self.clustering = _EXPECTED.clustering
        self.clustering_z = 0.0
        self._is_companion = np.zeros(self.mixes[0].categories, bool)
        if len(controls) >= 2 * _FOLDS:
            penalties = [mix.by_feature(_COUNT_PENALTY, penalty) for mix, penalty in predictors]
            self._fit(points[rows], features, is_case[rows], np.concatenate(penalties))

    def _fit(
        self, points: np.ndarray, features: np.ndarray, is_case: np.ndarray, penalties: np.ndarray
    ) -> None:
        standard = (features - self._mean) / self._sd
        x = np.column_stack([np.ones(len(standard), np.float32), standard])
        y = is_case.astype(np.float32)
        penalties = np.append(0, penalties)  # The intercept is free.
        weights = logistic(x, y, penalties)
        self._is_companion = self._companions(standard, is_case)

        # How far to trust the fit, and what like neighbours add to it, are judged out of fold.
        patch_count = min(_PATCHES_IN_A_FOLD * _FOLDS, len(y) // 2)
        fold = spatial_groups(points, patch_count) % _FOLDS
        cases = is_case.sum()
        sample_log_odds = np.log(cases / (len(y) - cases))
        log_quotient = held_out(x, y, weights, penalties, fold) - sample_log_odds
        crowding = self._crowding(points, self._expected(points, log_quotient), existing=True)
        terms = np.column_stack([np.ones(len(y)), log_quotient, crowding])
        expected = np.array(_EXPECTED)
        departure = logistic(terms, y, np.array(_PENALTIES), offset=terms @ expected)
        fitted = expected + departure

        information = _information(terms, expit(terms @ fitted)) + np.diag(_PENALTIES)
        variances = _Calibration(*np.linalg.inv(information).diagonal())
        calibration = _Calibration(*fitted)
        self.clustering = min(calibration.clustering, _MOST_CLUSTERING)
        self.clustering_z = _z_without_prior(calibration.clustering, variances.clustering)

        slope = max(calibration.slope, 0) * cases / (cases + _HALF_TRUSTED)
        self._weights = (slope * weights[1:]).astype(np.float32)
        # Over all the other places, the quotient's mean is one.
        self._base = -np.log(np.exp(standard[~is_case] @ self._weights).mean())

    def _companions(self, standard: np.ndarray, is_case: np.ndarray) -> np.ndarray:
        """Mark the first mix's categories that are clearly commoner round the kind's places."""
        mix = self.mixes[0]
        excess = standard[is_case].mean(axis=0) - standard[~is_case].mean(axis=0)
        of_mix = excess[None, : len(mix.by_feature(0, 0))]
        mean_excess = mix.by_category(of_mix).ravel() / len(mix.scales)
        return (mean_excess >= _LEAST_EXCESS) & (mean_excess * np.sqrt(is_case.sum()) >= _CLEAR_Z)

    def _features(self, points: np.ndarray, selves: sparse.csr_array | None = None) -> np.ndarray:
        return np.hstack([mix.features(points, selves) for mix in self.mixes])

    def _expected(self, points: np.ndarray, log_quotient: np.ndarray) -> np.ndarray:
        """How many of the kind's places the surroundings lead one to expect close by."""
        others = self._controls_close_by.at(points, _SAME_DOOR_KM)
        return others * self.rate * np.exp(log_quotient)

    def _crowding(self, points: np.ndarray, expected: np.ndarray, existing: bool) -> np.ndarray:
        """The logarithm of the kind's places close by, over the number to be expected there."""
        actual = self._cases_close_by.at(points, _SAME_DOOR_KM if existing else 0)
        return np.log((actual + 1) / (expected + 1))

    def at(self, points: np.ndarray, competitors: np.ndarray, existing: bool) -> Rating:
        """Rate some points. An ``existing`` shop is not its own neighbour.

        Args:
            points: The sites, in km from the centre of the Earth.
            competitors: The kind's places that are not the user's own, likewise.
            existing: Whether the sites are shops already.
        """

        def log_quotients(piece: np.ndarray) -> np.ndarray:
            standard = (self._features(piece) - self._mean) / self._sd
            return standard @ self._weights + self._base

        log_quotient = runtime.in_pieces(log_quotients, points, rows=_PIECE).astype(np.float64)
        expected = self._expected(points, log_quotient)
        share_kept = np.ones(len(points))
        if self.clustering > 0:
            log_quotient += self.clustering * self._crowding(points, expected, existing)
        else:
            close_by = _CloseBy(competitors).at(points, _SAME_DOOR_KM if existing else 0)
            share_kept = (1 + close_by / (expected + 1)) ** self.clustering

        # The kind's share of all places is rate / (1 + rate).
        probability = expit(log_quotient + np.log(self.rate))
        return Rating(probability * (1 + self.rate) / self.rate, share_kept)

    def contributions(self, points: np.ndarray) -> np.ndarray:
        """Points × the first mix's categories: what an excess of each adds to the log odds.

        It is 0 for a category that may have its weight by chance, since it is to explain a site.
        """
        mix = self.mixes[0]
        features = mix.features(points)
        columns = slice(features.shape[1])  # The first mix's come first among all the features.
        excess = np.maximum(features - self._mean[columns], 0) / self._sd[columns]
        return mix.by_category(excess * self._weights[columns]) * self._is_companion
