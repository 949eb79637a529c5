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
    order = np.lexsort([tie_breaks, np.nan_to_num(days, nan=-np.inf), users])
    lengths = np.bincount(users)
    first_of_user = lengths.cumsum() - lengths
    result = np.empty(len(users), np.int64)
    result[order] = np.arange(len(users)) - first_of_user[users[order]]
    return result


def last_share(users: np.ndarray, position: np.ndarray, share: float | np.ndarray) -> np.ndarray:
    """Which rows are in the last ``share`` of their user's. Everyone keeps at least one."""
    lengths = np.bincount(users)[users]
    return position >= np.maximum(np.round(lengths * (1 - share)), 1)


def before_cut(users: np.ndarray, days: np.ndarray, held: np.ndarray) -> np.ndarray:
    """Which events are neither held out nor later than their user's first held-out one.

    A later return to a place that stays would tell the model about the future.
    """
    cut = np.full(users.max(initial=0) + 1, np.inf)
    np.fmin.at(cut, users[held], days[held])
    return ~held & ~(days > cut[users])
