"""Keeping a few famous places from filling everyone's list."""

import numpy as np

from placelore.guide.methods.base import Ranking

_LENGTH = 10  # Of the lists whose shares are counted.
_ROUNDS, _STEP = 20, 0.25


def handicaps(lists: list[Ranking], n_places: int, most: float) -> np.ndarray:
    """What to take off each place's score so that it is in the top ten of at most this share of these long lists.

    A place under that share loses nothing. Where there is little choice, it may be in three times its fair share.
    """
    lists, result = [one for one in lists if len(one[0]) > _LENGTH], np.zeros(n_places, np.float32)
    if not lists:
        return result
    depth = min(len(places) for places, _ in lists)
    places, scores = (np.array([one[part][:depth] for one in lists]) for part in range(2))
    most = max(most, 3 * _LENGTH / len(np.unique(places)))
    for _ in range(_ROUNDS):
        top = np.take_along_axis(
            places, np.argsort(result[places] - scores, kind="stable")[:, :_LENGTH], axis=1
        )
        shares = np.bincount(top.ravel(), minlength=n_places) / len(lists)
        result += _STEP * np.log(np.maximum(shares / most, 1))
    return result
