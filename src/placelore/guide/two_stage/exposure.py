"""Keeping a few famous places from filling everyone's list."""

import numpy as np

from placelore.guide.methods.base import Ranking

_LENGTH = 10  # A place's exposure is the share of lists that have it among this many first places.
# In each round, an overexposed place's penalty rises by _STEP × log(its exposure / the limit).
_ROUNDS = 20
_STEP = 0.25
_FAIR_SHARES = 3  # A place may always be in so many times as many lists as the average place.


def exposure_penalties(lists: list[Ranking], n_places: int, most: float) -> np.ndarray:
    """The penalty on each place's score that keeps it in at most a given share of the top tens.

    A place that is under the share loses nothing.

    Args:
        lists: A sample of people's lists, long enough for other places to move up into the ten.
        n_places: How many places the guide has.
        most: The greatest share of the lists that one place should be in.
    """
    penalties = np.zeros(n_places, np.float32)
    lists = [(places, scores) for places, scores in lists if len(places) > _LENGTH]
    if not lists:
        return penalties
    depth = min(len(places) for places, _ in lists)
    all_places = np.array([places[:depth] for places, _ in lists])
    all_scores = np.array([scores[:depth] for _, scores in lists])

    # Where there is little choice, every place is in many lists, so the limit gives way.
    fair_limit = _FAIR_SHARES * _LENGTH / len(np.unique(all_places))
    limit = max(most, fair_limit)
    for _ in range(_ROUNDS):
        best_first = np.argsort(penalties[all_places] - all_scores, kind="stable")
        top = np.take_along_axis(all_places, best_first[:, :_LENGTH], axis=1)
        exposure = np.bincount(top.ravel(), minlength=n_places) / len(lists)
        excess = np.maximum(exposure / limit, 1)
        penalties += _STEP * np.log(excess)
    return penalties
