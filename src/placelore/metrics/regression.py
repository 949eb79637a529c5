"""Cross-validation by area, and ridge regression that chooses its own penalty.

Neighbours have similar values, so a model that is tested among the rows that it learnt from looks
better than it is. Here rows are put in compact *groups*, and each *fold* tests on one whole group.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from placelore import runtime

# The penalties that are tried. Each is multiplied by the number of rows that are learnt from.
_PENALTIES = np.logspace(-3, 2, 16)
_TUNING_FOLDS = 5
_NO_SPREAD = 1e-9  # A column with no greater standard deviation is taken to be constant.


class Fold(NamedTuple):
    """The numbers of the rows to learn from, and of those to test on."""

    train: np.ndarray
    test: np.ndarray


def r2(actual: np.ndarray, predicted: np.ndarray) -> float:
    """The share of the variance that is explained. NaN if there is no variance."""
    if np.ptp(actual) == 0:
        return np.nan
    unexplained = np.sum((actual - predicted) ** 2)
    total = np.sum((actual - actual.mean()) ** 2)
    return float(1 - unexplained / total)


def rank_correlation(one: np.ndarray, other: np.ndarray) -> float:
    """Spearman's correlation. It is 0 if either is constant."""
    if np.ptp(one) == 0 or np.ptp(other) == 0:
        return 0.0
    return float(pd.Series(one).rank().corr(pd.Series(other).rank()))


def spatial_groups(points: np.ndarray, count: int) -> np.ndarray:
    """Number each point's group, of ``count`` compact and equal ones, by repeated cuts in two."""
    groups = np.zeros(len(points), np.int64)
    if count <= 1:
        return groups
    # The cut is across the longest axis. Its sign is fixed, since the solver may give either.
    centred = points - points.mean(axis=0)
    _, axes = np.linalg.eigh(centred.T @ centred)
    longest = axes[:, -1]
    longest = longest * np.sign(longest[np.abs(longest).argmax()])
    order = np.argsort(centred @ longest, kind="stable")

    left_groups = count // 2
    left_size = len(order) * left_groups // count
    left, right = np.split(order, [left_size])
    groups[left] = spatial_groups(points[left], left_groups)
    groups[right] = left_groups + spatial_groups(points[right], count - left_groups)
    return groups


def folds_of(groups: np.ndarray, touching: sparse.csr_array | None = None) -> list[Fold]:
    """Make one fold for each group.

    ``touching``, rows × rows, marks neighbours. A neighbour of a test row is not trained on.
    """
    folds = []
    for group in np.unique(groups):
        test = groups == group
        train = ~test
        if touching is not None:
            tested_neighbours = touching @ test.astype(np.float32)
            train &= tested_neighbours <= 0
        folds.append(Fold(np.flatnonzero(train), np.flatnonzero(test)))
    return folds


def out_of_fold(
    predict: Callable[[np.ndarray, np.ndarray], np.ndarray], folds: list[Fold]
) -> np.ndarray:
    """Each row's ``predict(train, test)`` from the fold that tests it."""
    by_fold = runtime.parallel(lambda fold: predict(fold.train, fold.test), folds)
    values = np.concatenate(by_fold)
    rows = np.concatenate([fold.test for fold in folds])
    return values[np.argsort(rows)]


def ridge_path(x: np.ndarray, y: np.ndarray, new: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Fit ridge regression with an intercept, and predict the ``new`` rows under each penalty.

    With XᵀX = V Λ Vᵀ, the weights for a penalty λ are V (Λ + λ)⁻¹ Vᵀ Xᵀ y. So one decomposition
    serves all the penalties. The result is new rows × penalties.
    """
    mean = x.mean(axis=0)
    centred = x - mean
    variances, axes = np.linalg.eigh(centred.T @ centred)
    covariances = axes.T @ (centred.T @ (y - y.mean()))
    variances = np.maximum(variances, 0)  # Rounding can leave one just below 0.
    weights = covariances[:, None] / (variances[:, None] + penalties)
    return (new - mean) @ axes @ weights + y.mean()


def tuned_ridge(x: np.ndarray, y: np.ndarray, groups: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Predict the ``new`` rows by ridge regression, with the penalty that cross-validates best.

    Args:
        x: The features to learn from, as rows × features. They are standardised here.
        y: The value of each row.
        groups: Each row's group. A group is held out whole.
        new: The features of the rows to predict.
    """
    # Dividing a constant column by infinity makes it 0.
    spread = x.std(axis=0, dtype=np.float64)
    spread[spread <= _NO_SPREAD] = np.inf
    x = x / spread
    new = new / spread

    # The groups are dealt out among the folds. If there is only one, its rows are dealt out.
    distinct_groups, group_numbers = np.unique(groups, return_inverse=True)
    if len(distinct_groups) == 1:
        group_numbers = np.arange(len(y))
    errors = np.zeros(len(_PENALTIES))
    for train, test in folds_of(group_numbers % _TUNING_FOLDS):
        if len(train):
            predicted = ridge_path(x[train], y[train], x[test], _PENALTIES * len(train))
            errors += ((predicted - y[test, None]) ** 2).sum(axis=0)
    best = _PENALTIES[errors.argmin()]
    return ridge_path(x, y, new, np.array([best * len(y)])).ravel()
