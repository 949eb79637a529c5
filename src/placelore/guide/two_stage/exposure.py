"""Keeping a few famous places from filling everyone's list."""

import numpy as np

from placelore.guide.methods.base import Ranking

_LENGTH = 10  # Of the lists whose shares are counted.
# In each round, a place's penalty rises by a step times the logarithm of its excess.
_ROUNDS = 20
_STEP = 0.25
_FAIR_SHARES = 3  # A place may always be in so many times as many lists as the average place.


def exposure_penalties(lists: list[Ranking], n_places: int, most: float) -> np.ndarray:
    """The penalty on each place's score that keeps it in at most this share of the top tens.

    ``lists`` are a sample of long lists. A place that is under the share loses nothing.
    """
    penalties = np.zeros(n_places, np.float32)
    lists = [(places, scores) for places, scores in lists if len(places) > _LENGTH]
    if not lists:
        return penalties
    depth = min(len(places) for places, _ in lists)
    all_places = np.array([places[:depth] for places, _ in lists])
    all_scores = np.array([scores[:depth] for _, scores in lists])

    # Where there is little choice, every place is in many lists, so the limit gives way.
    most = max(most, _FAIR_SHARES * _LENGTH / len(np.unique(all_places)))
    for _ in range(_ROUNDS):
        order = np.argsort(penalties[all_places] - all_scores, kind="stable")
        top = np.take_along_axis(all_places, order[:, :_LENGTH], axis=1)
        shares = np.bincount(top.ravel(), minlength=n_places) / len(lists)
        penalties += _STEP * np.log(np.maximum(shares / most, 1))
    return penalties
