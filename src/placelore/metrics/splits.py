"""Holding visits out of a log, user by user."""

import numpy as np


def positions(
    users: np.ndarray, rng: np.random.Generator, days: np.ndarray | None = None
) -> np.ndarray:
    """Each row's position among the rows of its user, from 0.

    Rows are ordered by day, and at random where days tie or are absent. A row without a day counts
    as earlier than any with one. The order of the rows plays no part.
    """
    tie_breaks = rng.random(len(users))
    if days is None:
        days = np.zeros(len(users))
    undated_first = np.nan_to_num(days, nan=-np.inf)
    order = np.lexsort([tie_breaks, undated_first, users])  # By user, then day, then at random.

    # In that order, a row's position is its distance from the first row of its user.
    lengths = np.bincount(users)
    first_of_user = lengths.cumsum() - lengths
    sorted_positions = np.arange(len(users)) - first_of_user[users[order]]
    result = np.empty(len(users), np.int64)
    result[order] = sorted_positions
    return result


def last_share(users: np.ndarray, position: np.ndarray, share: float | np.ndarray) -> np.ndarray:
    """Mark the last ``share`` of each user's rows, by ``position``, but never a user's first."""
    lengths = np.bincount(users)[users]
    kept = np.round(lengths * (1 - share))
    return position >= np.maximum(kept, 1)


def before_cut(users: np.ndarray, days: np.ndarray, held: np.ndarray) -> np.ndarray:
    """Mark the visits that are neither ``held`` out nor later than their user's first held-out one.

    A later visit, even to a place that is not held out, would tell the model about the future.
    """
    user_count = users.max(initial=0) + 1
    first_held_day = np.full(user_count, np.inf)
    np.fmin.at(first_held_day, users[held], days[held])
    later = days > first_held_day[users]  # A visit without a day is never later.
    return ~held & ~later
