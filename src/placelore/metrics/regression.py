"""Regression on few rows that lie in space: folds that do not leak, and a ridge that tunes itself."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from placelore import runtime

Fold = tuple[np.ndarray, np.ndarray]  # The rows to train on, and those to test on.
_PENALTIES = np.logspace(-3, 2, 16)  # For each row, on standardised columns.


def r2(actual: np.ndarray, predicted: np.ndarray) -> float:
    """The share of the variance that is explained."""
    return float(
        1 - np.sum((actual - predicted) ** 2) / max(np.sum((actual - actual.mean()) ** 2), 1e-300)
    )


def spatial_groups(points: np.ndarray, count: int) -> np.ndarray:
    """Compact groups of equal size, by cutting the points in two along their longest axis, again and again."""
    groups = np.zeros(len(points), np.int64)
    if count > 1:
        centred = points - points.mean(axis=0)
        axis = np.linalg.eigh(centred.T @ centred)[1][:, -1]
        order = np.argsort(centred @ (axis * np.sign(axis[np.abs(axis).argmax()])), kind="stable")
        left, right = np.split(order, [len(order) * (count // 2) // count])
        groups[left] = spatial_groups(points[left], count // 2)
        groups[right] = count // 2 + spatial_groups(points[right], count - count // 2)
    return groups


def folds_of(groups: np.ndarray, touching: sparse.csr_array | None = None) -> list[Fold]:
    """One fold for each group. A row that is ``touching`` a test row is not trained on."""
    folds = []
    for group in np.unique(groups):
        test = groups == group
        near = touching @ test.astype(np.float32) > 0 if touching is not None else test
        folds.append((np.flatnonzero(~test & ~near), np.flatnonzero(test)))
    return folds


def out_of_fold(
    predict: Callable[[np.ndarray, np.ndarray], np.ndarray], folds: list[Fold]
) -> np.ndarray:
    """Each row's ``predict(train, test)`` from the fold that tests it."""
    values = np.concatenate(runtime.parallel(lambda fold: predict(*fold), folds))
    return values[np.argsort(np.concatenate([test for _, test in folds]))]


def ridge_path(x: np.ndarray, y: np.ndarray, new: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """New rows × penalties: the predictions of ridge regression with an intercept."""
    mean = x.mean(axis=0)
    variances, axes = np.linalg.eigh((x - mean).T @ (x - mean))
    weights = (axes.T @ ((x - mean).T @ (y - y.mean())))[:, None] / (
        np.maximum(variances, 0)[:, None] + penalties
    )
    return (new - mean) @ axes @ weights + y.mean()


def tuned_ridge(
    x: np.ndarray, y: np.ndarray, groups: np.ndarray, new: np.ndarray, standardise: bool = True
) -> np.ndarray:
    """Ridge regression whose penalty is chosen by holding out the groups, a fifth of them at a time."""
    x, new = x.astype(np.float64), new.astype(np.float64)
    spread = x.std(axis=0) if standardise else np.full(x.shape[1], np.sqrt(x.var(axis=0).mean()))
    spread = np.where(spread > 1e-9, spread, np.inf)
    x, new, errors = x / spread, new / spread, np.zeros(len(_PENALTIES))
    inner = np.unique(groups, return_inverse=True)[1] % 5
    for train, test in folds_of(inner if inner.any() else np.arange(len(y)) % 5):
        if len(train):
            errors += (
                (ridge_path(x[train], y[train], x[test], _PENALTIES * len(train)) - y[test, None])
                ** 2
            ).sum(axis=0)
    return ridge_path(x, y, new, _PENALTIES[[errors.argmin()]] * len(y))[:, 0]
