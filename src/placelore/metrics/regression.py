"""Regression on few rows in space: folds that do not leak, and a ridge that tunes itself."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from placelore import runtime

_PENALTIES = np.logspace(-3, 2, 16)  # For each row, on standardised columns.
_TUNING_FOLDS = 5


class Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray


def r2(actual: np.ndarray, predicted: np.ndarray) -> float:
    """The share of the variance that is explained. NaN if there is no variance."""
    if np.ptp(actual) == 0:
        return np.nan
    return float(1 - np.sum((actual - predicted) ** 2) / np.sum((actual - actual.mean()) ** 2))


def rank_correlation(one: np.ndarray, other: np.ndarray) -> float:
    """Spearman's correlation. It is 0 if either is constant."""
    if np.ptp(one) == 0 or np.ptp(other) == 0:
        return 0.0
    return float(pd.Series(one).rank().corr(pd.Series(other).rank()))


def spatial_groups(points: np.ndarray, count: int) -> np.ndarray:
    """Compact groups of equal size, from cutting the points in two again and again."""
    groups = np.zeros(len(points), np.int64)
    if count <= 1:
        return groups
    # The cut is across the longest axis. Its sign is fixed, since the solver may give either.
    centred = points - points.mean(axis=0)
    _, axes = np.linalg.eigh(centred.T @ centred)
    longest = axes[:, -1]
    longest = longest * np.sign(longest[np.abs(longest).argmax()])
    order = np.argsort(centred @ longest, kind="stable")

    on_left = count // 2
    left, right = np.split(order, [len(order) * on_left // count])
    groups[left] = spatial_groups(points[left], on_left)
    groups[right] = on_left + spatial_groups(points[right], count - on_left)
    return groups


def folds_of(groups: np.ndarray, touching: sparse.csr_array | None = None) -> list[Fold]:
    """One fold for each group. A row that is ``touching`` a test row is not trained on."""
    folds = []
    for group in np.unique(groups):
        test = groups == group
        train = ~test
        if touching is not None:
            train &= touching @ test.astype(np.float32) <= 0
        folds.append(Fold(np.flatnonzero(train), np.flatnonzero(test)))
    return folds


def out_of_fold(
    predict: Callable[[np.ndarray, np.ndarray], np.ndarray], folds: list[Fold]
) -> np.ndarray:
    """Each row's ``predict(train, test)`` from the fold that tests it."""
    values = np.concatenate(runtime.parallel(lambda fold: predict(fold.train, fold.test), folds))
    rows = np.concatenate([fold.test for fold in folds])
    return values[np.argsort(rows)]


def ridge_path(x: np.ndarray, y: np.ndarray, new: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """New rows × penalties: the predictions of ridge regression with an intercept.

    With XᵀX = V Λ Vᵀ, the weights for a penalty λ are V (Λ + λ)⁻¹ Vᵀ Xᵀ y. So one decomposition
    serves all the penalties.
    """
    mean = x.mean(axis=0)
    centred = x - mean
    variances, axes = np.linalg.eigh(centred.T @ centred)
    covariances = axes.T @ (centred.T @ (y - y.mean()))
    weights = covariances[:, None] / (np.maximum(variances, 0)[:, None] + penalties)
    return (new - mean) @ axes @ weights + y.mean()


def tuned_ridge(x: np.ndarray, y: np.ndarray, groups: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Ridge regression on standardised columns, with the penalty that is best on hidden groups."""
    # Dividing a constant column by infinity makes it 0.
    spread = x.std(axis=0, dtype=np.float64)
    spread[spread <= 1e-9] = np.inf
    x = x / spread
    new = new / spread

    # The rows of a single group can only be parted one by one.
    names, numbers = np.unique(groups, return_inverse=True)
    if len(names) == 1:
        numbers = np.arange(len(y))
    errors = np.zeros(len(_PENALTIES))
    for train, test in folds_of(numbers % _TUNING_FOLDS):
        if len(train):
            predicted = ridge_path(x[train], y[train], x[test], _PENALTIES * len(train))
            errors += ((predicted - y[test, None]) ** 2).sum(axis=0)
    best = _PENALTIES[errors.argmin()]
    return ridge_path(x, y, new, np.array([best * len(y)])).ravel()
