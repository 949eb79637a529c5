"""Scoring category profiles against graded truth."""

import numpy as np

MIN_PLACES = 20
RANKS = 5


def ratios(counts: np.ndarray) -> np.ndarray:
    """Regions × categories: a region's share of a category over the share in all these regions' rows pooled."""
    pooled = counts.sum(axis=0) / counts.sum()
    return counts / counts.sum(axis=1, keepdims=True) / np.maximum(pooled, 1e-12)


def levels(ratio: np.ndarray) -> np.ndarray:
    """Level 1 below 0.8, 3 from 1.25, else 2."""
    return 1 + (ratio >= 0.8) + (ratio >= 1.25).astype(np.int64)


def difference_levels(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For pairs of rows of ratios: 1, 2 or 3 for the third, within the pair, that the absolute difference falls in."""
    order = np.abs(first - second).argsort(axis=1, kind="stable").argsort(axis=1)
    return 1 + 3 * order // first.shape[1]


def ndcg(scores: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Rows × RANKS: NDCG@1..5 with gain 2^level − 1. Ties, and rows without scores, fall in a fixed random order."""
    shuffle = np.random.default_rng(0).random(scores.shape)
    gains = 2.0 ** np.nan_to_num(level) - 1
    ranked = np.take_along_axis(
        gains, np.lexsort((shuffle, -np.nan_to_num(scores, nan=-1e30)), axis=1), axis=1
    )
    discount = 1 / np.log2(2 + np.arange(scores.shape[1]))
    best = np.cumsum(-np.sort(-gains, axis=1) * discount, axis=1)
    return (np.cumsum(ranked * discount, axis=1) / np.maximum(best, 1e-12))[:, :RANKS]
