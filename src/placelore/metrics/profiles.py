"""Scoring category profiles against graded truth.

A region's *profile* is a score for each category. The truth gives each category a *level*, which is
higher the more the category marks the region. A good profile puts the highest levels first.
"""

import numpy as np

from placelore.linalg import TINY

MIN_PLACES = 20  # A region needs this many labelled places for its levels to be derived.
RANKS = 5  # A profile is judged by its first category, its first two, and so on up to this many.
_LEVELS = 3
_LEVEL_STARTS = (0.8, 1.25)  # The ratios at which levels 2 and 3 begin.
_NO_SCORE = -1e30  # A missing score ranks below any other.


def ratios(counts: np.ndarray) -> np.ndarray:
    """Regions × categories: a category's share in a region, over its share in all of them."""
    shares = counts / counts.sum(axis=1, keepdims=True)
    pooled = counts.sum(axis=0) / counts.sum()
    return shares / np.maximum(pooled, TINY)


def levels(ratio: np.ndarray) -> np.ndarray:
    """1 where a category is rarer than usual, 3 where it is commoner, and 2 between."""
    level = np.ones(ratio.shape, np.int64)
    for start in _LEVEL_STARTS:
        level[ratio >= start] += 1
    return level


def difference_levels(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For pairs of rows of ratios: 3 for the third of categories that differ most, down to 1."""
    order = np.abs(first - second).argsort(axis=1, kind="stable")
    ranks = order.argsort(axis=1)  # From 0, for the category that differs least.
    category_count = first.shape[1]
    return 1 + _LEVELS * ranks // category_count


def ndcg(scores: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Return the normalised discounted cumulative gain of each row, as rows × ``RANKS``.

    DCG@k is Σ (2^level − 1) / log₂(1 + rank) over the k categories that score highest. NDCG@k is
    that over the DCG@k of the best possible order. Ties, and rows without scores, fall in a fixed
    random order.

    Args:
        scores: The profiles, as rows × categories.
        level: The true levels, in the same shape. NaN counts as 0.
    """
    tie_breaks = np.random.default_rng(0).random(scores.shape)
    scores = np.nan_to_num(scores, nan=_NO_SCORE)
    best_first = np.lexsort((tie_breaks, -scores), axis=1)

    gains = 2.0 ** np.nan_to_num(level) - 1
    ranked_gains = np.take_along_axis(gains, best_first, axis=1)
    ideal_gains = -np.sort(-gains, axis=1)
    ranks = 1 + np.arange(scores.shape[1])
    discounts = 1 / np.log2(1 + ranks)
    achieved = np.cumsum(ranked_gains * discounts, axis=1)
    ideal = np.cumsum(ideal_gains * discounts, axis=1)
    return (achieved / np.maximum(ideal, TINY))[:, :RANKS]
