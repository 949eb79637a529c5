"""The best places for many users at once, in blocks of scores that stay in the cache.

Places are met in order, from the longest vector to the shortest. The lists then fill with good
entries early, and a user is done once no place that is left is long enough to enter their list.
A place's *position* is its number in that order.
"""

from collections.abc import Sequence

import numpy as np

from placelore import runtime
from placelore.guide.methods.base import Ranking
from placelore.kernels.topk import keep_best

_USERS_A_BLOCK = 256
_PLACES_A_BLOCK = 1024
_ROUNDING = 1.0001  # A dot product may exceed the product of the lengths by a rounding error.
_RELATIVE_ERROR = 1e-6  # Two ways of summing a dot product differ by less, of the lengths' product.


def best_by_dot(
    users: np.ndarray,
    places: np.ndarray,
    allowed: np.ndarray,
    skipped: Sequence[np.ndarray],
    count: int,
) -> tuple[list[Ranking], np.ndarray]:
    """Rank each user's places by the dot product of their vectors.

    Args:
        users: The users' vectors, as users × factors.
        places: The vectors of all places, as places × factors.
        allowed: For each place, whether it may be listed.
        skipped: For each user, the places to leave out of their list.
        count: The length of each list. It is shorter if too few places are left.

    Returns:
        The lists, and for each whether two scores are so close that rounding may decide its order.
    """
    options = allowed.nonzero()[0]
    squared_lengths = np.einsum("ij,ij->i", places, places)
    lengths = np.sqrt(squared_lengths[options])
    longest_first = np.argsort(-lengths, kind="stable")
    options = options[longest_first]
    lengths = lengths[longest_first]
    vectors = places[options]

    # A place that is not allowed has a position past the end.
    positions = np.full(len(places), len(options), np.int64)
    positions[options] = np.arange(len(options))

    # One more is ranked, to see how close it comes to the last.
    best_positions = np.zeros((len(users), count + 1), np.int64)
    best_scores = np.full((len(users), count + 1), -np.inf, np.float32)

    def rank_users(first_user: int) -> None:
        rows = slice(first_user, first_user + _USERS_A_BLOCK)
        user_vectors = users[rows]
        lists = best_positions[rows]
        scores = best_scores[rows]
        offsets, left_out = _sorted_positions(skipped[rows], positions)
        user_lengths = np.linalg.norm(user_vectors, axis=1) * _ROUNDING
        for start in range(0, len(options), _PLACES_A_BLOCK):
            highest_possible = user_lengths * lengths[start]
            unfinished = np.flatnonzero(highest_possible > scores[:, -1])
            if not len(unfinished):
                break
            block = user_vectors[unfinished] @ vectors[start : start + _PLACES_A_BLOCK].T
            keep_best(block, unfinished, start, offsets, left_out, lists, scores)

    runtime.parallel(rank_users, range(0, len(users), _USERS_A_BLOCK))
    sizes = np.isfinite(best_scores[:, :count]).sum(axis=1).tolist()
    best = options[best_positions] if len(options) else best_positions
    lists = [(best[row, :size], best_scores[row, :size]) for row, size in enumerate(sizes)]

    # A single product has no sum to round.
    if users.shape[1] == 1 or not len(options):
        return lists, np.zeros(len(users), bool)
    error = _RELATIVE_ERROR * np.linalg.norm(users, axis=1) * lengths[best_positions].max(axis=1)
    is_close = best_scores[:, 1:] > best_scores[:, :-1] - error[:, None]
    return lists, is_close.any(axis=1)


def _sorted_positions(
    place_lists: Sequence[np.ndarray], positions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the offsets of some lists of places, and each list's positions in rising order."""
    sizes = [len(places) for places in place_lists]
    owners = np.arange(len(sizes)).repeat(sizes)
    # A key has the list in its upper half and the position in its lower, so one sort does for all.
    keys = (owners << 32) | positions[np.concatenate(place_lists)]
    return np.cumsum([0, *sizes]), np.sort(keys) & 0xFFFFFFFF
