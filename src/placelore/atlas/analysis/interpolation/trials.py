"""Estimates with their intervals, and their tests, on plain arrays.

A *known* row has a value, and a *new* one is to be filled in. *Covariates* are the user's own
further columns, which may have blanks. New rows that have the same covariates make a *case*, and a
*trial* fits and tests every model for one case.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import ndtri

from placelore import runtime
from placelore.atlas.analysis.interpolation import holdout, models
from placelore.atlas.analysis.interpolation.applicability import Dissimilarity, on_unsampled_ground
from placelore.atlas.analysis.interpolation.holdout import ALONE, Locations
from placelore.atlas.analysis.interpolation.kriging import Normal
from placelore.atlas.analysis.interpolation.scale import Scale

FEWEST = 10  # A model needs known values at this many positions.
LEVEL = 0.8  # The chance that an interval holds the true value.
_MOST_PATTERNS = 4  # Only so many patterns of missing covariates get a case of their own.
_LEAST_SHARE_KNOWN = 0.25  # This share of the known rows must have all of a case's covariates.
_EVEN_QUANTILES = np.arange(0.025, 1, 0.05)  # The middles of twenty equally likely bands.


@dataclass(frozen=True)
class Dataset:
    """All the rows: those that are known, and those to fill in."""

    values: np.ndarray  # NaN where unknown.
    points: np.ndarray
    covariates: np.ndarray  # NaN where a row lacks one.
    features: dict[str, models.Features]  # By model. The first model's are the fullest.
    scale: Scale
    odd_size: np.ndarray  # The regions that are far larger or smaller than any known one.


@dataclass(frozen=True)
class Case:
    """Rows to fill in that have the same covariates, and the known rows that have those too."""

    covariates: np.ndarray  # For each covariate, whether the case uses it.
    known: np.ndarray
    new: np.ndarray


class Estimates(NamedTuple):
    """In the value's own units, with the interval that holds it with the chance ``LEVEL``."""

    predicted: np.ndarray
    low: np.ndarray
    high: np.ndarray


def cases(data: Dataset) -> list[Case]:
    """Part the rows to fill in by their covariates, so that no model leans on one that they lack.

    Known rows that no such case can test are tested in a last one, without covariates.
    """
    given = ~np.isnan(data.covariates)
    known = np.flatnonzero(~np.isnan(data.values))
    new = np.flatnonzero(np.isnan(data.values))
    described = new if len(new) else known
    patterns, counts = np.unique(given[described], axis=0, return_counts=True)
    commonest = patterns[np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]]
    masks = [_learnable(data, known, pattern) for pattern in commonest]
    masks.sort(key=lambda mask: -mask.sum())
    masks.append(np.zeros(given.shape[1], bool))

    # A new row goes to the first case whose covariates it has, which is the one that uses the most.
    chosen = []
    untested = np.ones(len(known), bool)
    for mask in masks:
        new_has_all = given[new][:, mask].all(axis=1)
        known_has_all = given[known][:, mask].all(axis=1)
        if new_has_all.any() or (untested & known_has_all).any():
            chosen.append(Case(mask, known[known_has_all], new[new_has_all]))
            new = new[~new_has_all]
            untested &= ~known_has_all
    return chosen


def _learnable(data: Dataset, known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The wanted covariates, less the rarest, until enough known rows have all that are left."""
    given = ~np.isnan(data.covariates[known])
    mask = wanted.copy()
    for rarest in np.argsort(given.sum(axis=0), kind="stable"):
        rows = known[given[:, mask].all(axis=1)]
        enough = len(rows) >= _LEAST_SHARE_KNOWN * len(known)
        if enough and can_learn(data.values[rows], data.points[rows]):
            break
        mask[rarest] = False
    return mask


def can_learn(values: np.ndarray, points: np.ndarray) -> bool:
    """Whether these known values lie at enough positions, and differ."""
    return len(Locations.of(points)) >= FEWEST and np.ptp(values) > 0


def weighted_quantiles(values: np.ndarray, weights: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return quantiles of weighted values, counting a value yet to come as one more of them.

    As in conformal prediction, that moves the quantiles of a small sample up.
    """
    order = np.argsort(values, kind="stable")
    one_more = (weights**2).sum() / weights.sum()  # The weight of a typical value.
    shares_up_to = np.cumsum(weights[order]) / (weights.sum() + one_more)
    return np.interp(levels, shares_up_to, values[order])


class Trial:
    """Every model, fitted for one case and tested on its known rows.

    ``extrapolated`` marks the rows to fill in that lie outside the area of applicability, and
    ``km`` is each one's distance from a known row. ``holdout`` is as hard as the unmarked rows are,
    or as the marked ones if there are no others.
    """

    def __init__(self, data: Dataset, case: Case, seed: int) -> None:
        self.case = case
        self.scale = data.scale
        self.actual = data.values[case.known]
        rows = np.concatenate([case.known, case.new])
        known_points = data.points[case.known]
        new_points = data.points[case.new]

        y = self.scale.transform(self.actual)
        self._mean = y.mean()
        self._sd = y.std()
        # Covariates are put on the value's scale, such as logarithms, where they can be. One that
        # is in proportion to the value, such as last year's, then stays in line with it.
        covariates = data.covariates[rows][:, case.covariates]
        rescaled = self.scale.admits(covariates.min(axis=0))
        covariates[:, rescaled] = self.scale.transform(covariates[:, rescaled])
        standard_y = (y - self._mean) / self._sd
        self.task = models.Task.of(standard_y, data.points[rows], covariates, seed)

        features = [of_model.take(rows) for of_model in data.features.values()]
        positions = self.task.locations.of_row[: len(y)]
        dissimilarity = Dissimilarity.of([*features[0].blocks, covariates], positions, seed)
        self.extrapolated = (
            data.odd_size[case.new]
            | on_unsampled_ground(known_points, new_points)
            | dissimilarity.beyond_the_known()
        )
        self._widening = np.where(self.extrapolated, dissimilarity.widening(), 1)

        self.km, _ = KDTree(known_points).query(new_points)
        wanted_km = self.km if self.extrapolated.all() else self.km[~self.extrapolated]
        self.holdout = holdout.matched(known_points, wanted_km)

        fitted = runtime.parallel(partial(models.process_for, self.task), features)
        self.models = dict(zip(data.features, fitted, strict=True))
        self._tests = {
            name: models.tested(self.task, model, self.holdout)
            for name, model in self.models.items()
        }

    def tested(self, name: str) -> Estimates:
        """The known rows, each estimated without its own value and those hidden with it."""
        return self._calibrated(self._tests[name], self._tests[name])

    def filled(self, name: str) -> Estimates:
        """The rows to fill in. The intervals of extrapolated ones may be widened."""
        if not len(self.case.new):
            return Estimates(np.empty(0), np.empty(0), np.empty(0))
        expected = models.filled(self.task, self.models[name])
        return self._calibrated(expected, self._tests[name], self._widening)

    def _calibrated(
        self, expected: Normal, tests: Normal, widening: np.ndarray | float = 1.0
    ) -> Estimates:
        """Estimates in the value's own units, from how far off the tests were.

        A test's error is z = (y − mean) / sd, and an interval is mean + sd · (the quantiles of z).

        Args:
            expected: What the model expects of the rows to be estimated.
            tests: What it expected of the known rows while they were hidden.
            widening: What each row's interval is multiplied by.
        """
        hidden = self.holdout
        z = (self.task.y - tests.mean) / tests.sd
        tails = np.array([(1 - LEVEL) / 2, (1 + LEVEL) / 2])
        # Tests in a few blocks give rough quantiles, so they are met halfway by the model's own.
        z_low, z_high = (weighted_quantiles(z, hidden.weights, tails) + ndtri(tails)) / 2
        unit = expected.sd * widening
        # An interval always holds the mean, even if the tests all erred to one side.
        low = self._in_own_units(expected.mean + unit * min(z_low, 0))
        high = self._in_own_units(expected.mean + unit * max(z_high, 0))

        # On a curved scale, the mean is not the inverse of the scale's mean. So it is taken over
        # evenly spread errors (Duan's smearing estimate).
        errors = weighted_quantiles(z, hidden.weights, _EVEN_QUANTILES)
        errors -= errors.mean()
        outcomes = self._in_own_units(expected.mean[:, None] + expected.sd[:, None] * errors)
        predicted = np.clip(outcomes.mean(axis=1), low, high)

        # If no known value is negative, no estimate is.
        floor = 0 if self.actual.min() >= 0 else -np.inf
        return Estimates(*np.maximum([predicted, low, high], floor))

    def _in_own_units(self, y: np.ndarray) -> np.ndarray:
        return self.scale.inverse(self._mean + self._sd * y)

    def plain_mean(self) -> np.ndarray:
        """For each known row, the mean of the values that are not hidden with it."""
        in_block = self.holdout.block != ALONE
        block = self.holdout.block[in_block]
        sums = np.array([self.actual[rows].sum() for rows in self.holdout.blocks])
        counts = np.array([len(rows) for rows in self.holdout.blocks])
        # A row that is in no block hides only itself.
        hidden_sum = self.actual.copy()
        hidden_sum[in_block] = sums[block]
        hidden_count = np.ones(len(self.actual))
        hidden_count[in_block] = counts[block]
        return (self.actual.sum() - hidden_sum) / (len(self.actual) - hidden_count)
