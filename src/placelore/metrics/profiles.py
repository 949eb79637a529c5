"""Scoring category profiles against graded truth."""

import numpy as np

MIN_PLACES = 20
RANKS = 5
_LEVELS = 3
_LEVEL_STARTS = (0.8, 1.25)  # The ratios at which levels 2 and 3 begin.
_TINY = 1e-12


def ratios(counts: np.ndarray) -> np.ndarray:
    """Regions × categories: a category's share in a region, over its share in all of them."""
    shares = counts / counts.sum(axis=1, keepdims=True)
    pooled = counts.sum(axis=0) / counts.sum()
    return shares / np.maximum(pooled, _TINY)


def levels(ratio: np.ndarray) -> np.ndarray:
    """1 where a category is rarer than usual, 3 where it is commoner, and 2 between."""
    level = np.ones(ratio.shape, np.int64)
    for start in _LEVEL_STARTS:
        level[ratio >= start] += 1
    return level


def difference_levels(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For pairs of rows of ratios: 3 for the third of categories that differ most, down to 1."""
    ranks = np.abs(first - second).argsort(axis=1, kind="stable").argsort(axis=1)
    return 1 + _LEVELS * ranks // first.shape[1]


def ndcg(scores: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Rows × RANKS: NDCG@k, which is Σ (2^level − 1) / log₂(1 + rank) over its highest possible.

    Ties, and rows without scores, fall in a fixed random order.
    """
    tie_breaks = np.random.default_rng(0).random(scores.shape)
    order = np.lexsort((tie_breaks, -np.nan_to_num(scores, nan=-1e30)), axis=1)
    gains = 2.0 ** np.nan_to_num(level) - 1
    discounts = 1 / np.log2(2 + np.arange(scores.shape[1]))
    achieved = np.cumsum(np.take_along_axis(gains, order, axis=1) * discounts, axis=1)
    ideal = np.cumsum(-np.sort(-gains, axis=1) * discounts, axis=1)
    return (achieved / np.maximum(ideal, _TINY))[:, :RANKS]
