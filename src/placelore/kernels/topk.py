"""The best k of many scores, and the places most often visited together."""

import numpy as np

from placelore.kernels.jit import inline, kernel
from placelore.kernels.simd import LANES, any_above, load, splat

_BISECTIONS = 18  # Values closer than 2⁻¹⁸ of the largest may be taken for a tie.


@inline
def _insert(best: np.ndarray, scores: np.ndarray, row: int, column: int, score: float) -> None:
    """Put an entry in a row sorted from best to worst, behind its equals, and drop the last."""
    rank = best.shape[1] - 1
    while rank > 0 and scores[row, rank - 1] < score:
        best[row, rank] = best[row, rank - 1]
        scores[row, rank] = scores[row, rank - 1]
        rank -= 1
    best[row, rank] = column
    scores[row, rank] = score


@kernel
def keep_best(
    block: np.ndarray,
    rows: np.ndarray,
    first: int,
    indptr: np.ndarray,
    skipped: np.ndarray,
    best: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Merge one block of a large matrix of scores into each row's best k so far.

    Nearly all scores fall short of their row's k-th best. Eight are tested at once, so the block
    is read at the speed of the cache.

    Args:
        block: The scores, as float32, (lines, width). The skipped ones are overwritten.
        rows: The row of the matrix that each line of the block belongs to, (lines,).
        first: The column of the matrix at which the block starts.
        indptr: Where each row's skipped columns start, (rows + 1,).
        skipped: Each row's columns to leave out, sorted, end to end.
        best: Each row's best columns, best first, which are changed in place, (rows, k).
        scores: Their scores, which start at minus infinity, (rows, k).
    """
    width = block.shape[1]
    last = best.shape[1] - 1
    for line, row in enumerate(rows):
        row_skipped = skipped[indptr[row] : indptr[row + 1]]
        skipped_start = np.searchsorted(row_skipped, first)
        skipped_stop = np.searchsorted(row_skipped, first + width)
        for entry in range(skipped_start, skipped_stop):
            block[line, row_skipped[entry] - first] = -np.inf

        floor = splat(scores[row, last])
        for start in range(0, width, LANES):
            is_partial = start + LANES > width
            if is_partial or any_above(load(block, line * width + start), floor):
                for column in range(start, min(start + LANES, width)):
                    score = block[line, column]
                    if score > scores[row, last]:
                        _insert(best, scores, row, first + column, score)
                floor = splat(scores[row, last])


@kernel
def covisited(
    first: int,
    place_indptr: np.ndarray,
    visitors: np.ndarray,
    user_indptr: np.ndarray,
    places: np.ndarray,
    user_weight: np.ndarray,
    place_weight: np.ndarray,
    best: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Find the k other places that are most visited together with each of a run of places.

        score = the other place's weight × Σ weights of the users who visited both

    Args:
        first: The first place of the run.
        place_indptr: Where the visitors of each place of the run start, (run + 1,).
        visitors: The visitors of all places, end to end, (visits,).
        user_indptr: Where each user's places start, (users + 1,).
        places: The places of all users, end to end, (visits,).
        user_weight: The positive weight of each user, (users,).
        place_weight: The positive weight of each place, (places,).
        best: It gets the other places, (run, k). A row is filled from the left, in no order.
        scores: It gets their scores, (run, k).
    """
    place_count = len(place_weight)
    sums = np.zeros(place_count, np.float32)
    partners = np.empty(place_count + 1, np.int32)
    values = np.empty(place_count, np.float32)
    k = best.shape[1]
    for row in range(len(best)):
        # A place becomes a partner when its sum leaves zero, so this one never does.
        place = first + row
        sums[place] = 1
        partner_count = 0
        for user in visitors[place_indptr[row] : place_indptr[row + 1]]:
            for visit in range(user_indptr[user], user_indptr[user + 1]):
                # It is always written, but kept only if it is new. That needs no branch.
                partner = places[visit]
                partners[partner_count] = partner
                partner_count += sums[partner] == 0
                sums[partner] += user_weight[user]
        sums[place] = 0
        for slot in range(partner_count):
            partner = partners[slot]
            values[slot] = sums[partner] * place_weight[partner]
            sums[partner] = 0

        low, high = _bracket(values[:partner_count], k)
        surely_best = (high, np.float32(np.inf))
        tied_for_last = (low, high)
        filled = 0
        for floor, ceiling in (surely_best, tied_for_last):
            for slot in range(partner_count):
                if floor < values[slot] <= ceiling and filled < k:
                    best[row, filled] = partners[slot]
                    scores[row, filled] = values[slot]
                    filled += 1


@inline
def _bracket(values: np.ndarray, k: int) -> tuple[np.float32, np.float32]:
    """Return two close bounds, with over k positive values above the lower but not the higher.

    They are found by bisection, since counting needs no branch. Both are zero for k or fewer.
    """
    low = np.float32(0)
    high = np.float32(0)
    if len(values) > k:
        for slot in range(len(values)):
            high = max(high, values[slot])
        for _ in range(_BISECTIONS):
            middle = (low + high) / np.float32(2)
            above = 0
            for slot in range(len(values)):
                above += values[slot] > middle
            if above > k:
                low = middle
            else:
                high = middle
    return low, high
