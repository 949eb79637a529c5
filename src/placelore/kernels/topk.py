"""The best k of many scores, and the places most often visited together."""

import numpy as np

from placelore.kernels.jit import inline, kernel
from placelore.kernels.simd import LANES, any_above, load, splat


@inline
def _insert(best: np.ndarray, scores: np.ndarray, row: int, column: int, score: float) -> None:
    """Put an entry in a row that is sorted from best to worst, behind its equals, and drop the last."""
    at = best.shape[1] - 1
    while at > 0 and scores[row, at - 1] < score:
        best[row, at], scores[row, at] = best[row, at - 1], scores[row, at - 1]
        at -= 1
    best[row, at], scores[row, at] = column, score


@kernel
def keep_best(
    block: np.ndarray, rows: np.ndarray, first: int, indptr: np.ndarray, skipped: np.ndarray, best: np.ndarray,
    scores: np.ndarray,
) -> None:  # fmt: skip
    """Merge a block of scores, for these ``rows`` and the columns from ``first``, into each row's running best.

    ``skipped`` holds each row's sorted columns to leave out. ``scores`` starts at minus infinity. Nearly all lanes
    fall short of the row's last entry, so the block is read at the speed of the cache.
    """
    width, last = block.shape[1], best.shape[1] - 1
    for line, row in enumerate(rows):
        mine = skipped[indptr[row] : indptr[row + 1]]
        for e in range(np.searchsorted(mine, first), np.searchsorted(mine, first + width)):
            block[line, mine[e] - first] = -np.inf
        floor = splat(scores[row, last])
        for start in range(0, width, LANES):
            if start + LANES > width or any_above(load(block, line * width + start), floor):
                for column in range(start, min(start + LANES, width)):
                    if block[line, column] > scores[row, last]:
                        _insert(best, scores, row, first + column, block[line, column])
                floor = splat(scores[row, last])


@kernel
def covisited(
    first: int, place_indptr: np.ndarray, visitors: np.ndarray, user_indptr: np.ndarray, places: np.ndarray,
    user_weight: np.ndarray, place_weight: np.ndarray, best: np.ndarray, scores: np.ndarray,
) -> None:  # fmt: skip
    """For each place, the places j with the highest ``place_weight[j] × Σ user_weight`` over visitors of both.

    ``place_indptr``, ``best`` and ``scores`` start at place ``first``. Rows are filled from the left, in no order.
    """
    sums, met = np.zeros(len(place_weight), np.float32), np.empty(len(place_weight) + 1, np.int32)
    values, k = np.empty(len(place_weight), np.float32), best.shape[1]
    for row in range(len(best)):
        place, count = first + row, 0
        sums[place] = 1  # So that it is never met.
        for user in visitors[place_indptr[row] : place_indptr[row + 1]]:
            for e in range(user_indptr[user], user_indptr[user + 1]):
                met[count] = places[e]
                count += sums[places[e]] == 0
                sums[places[e]] += user_weight[user]
        sums[place] = 0
        for m in range(count):
            values[m] = sums[met[m]] * place_weight[met[m]]
            sums[met[m]] = 0
        low, high = _bracket(values[:count], k)
        filled = 0
        for floor, ceiling in (
            (high, np.float32(np.inf)),
            (low, high),
        ):  # The sure ones, then those that tie for last.
            for m in range(count):
                if floor < values[m] <= ceiling and filled < k:
                    best[row, filled], scores[row, filled] = met[m], values[m]
                    filled += 1


@inline
def _bracket(values: np.ndarray, k: int) -> tuple[np.float32, np.float32]:
    """Close bounds on the k-th largest of some positive values, by bisection: counting needs no branch."""
    low, high = np.float32(0), np.float32(0)
    if len(values) > k:
        for m in range(len(values)):
            high = max(high, values[m])
        for _ in range(18):
            middle, above = (low + high) / np.float32(2), 0
            for m in range(len(values)):
                above += values[m] > middle
            low, high = (middle, high) if above > k else (low, middle)
    return low, high
