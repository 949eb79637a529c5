"""Keeping a few famous places, or one kind of place, from filling everyone's list."""

import numpy as np

from placelore.guide.methods.base import Ranking

_LENGTH = 10  # Exposure is the share of lists that have a place or a kind among this many first.
# In each round, what is overexposed has its penalty raised by _STEP × log(its exposure / limit).
_ROUNDS = 30
_STEP = 0.25
_KIND_STEP = 0.6  # A kind's exposure answers more slowly, as its next place takes over.
_FAIR_SHARES = 3  # A place may always be in so many times as many lists as the average place.
_FAIR_KIND_SHARES = 1.2  # Likewise for a kind.


def exposure_penalties(
    lists: list[Ranking], kinds: np.ndarray, most: float, most_for_kind: float
) -> np.ndarray:
    """The penalty on each place's score that keeps it, and its kind, in a share of the top tens.

    A place loses nothing if both are under their shares.

    Args:
        lists: A sample of people's lists, long enough for other places to move up into the ten.
        kinds: A number for the kind of each of the guide's places, or -1 if it has none.
        most: The greatest share of the lists that one place should be in.
        most_for_kind: The greatest share of the lists that one kind should be in.
    """
    penalties = np.zeros(len(kinds), np.float32)
    lists = [(places, scores) for places, scores in lists if len(places) > _LENGTH]
    if not lists:
        return penalties
    depth = min(len(places) for places, _ in lists)
    all_places = np.array([places[:depth] for places, _ in lists])
    all_scores = np.array([scores[:depth] for _, scores in lists])

    # Where there is little choice, everything is in many lists, so the limits give way.
    limit = max(most, _FAIR_SHARES * _LENGTH / len(np.unique(all_places)))
    listed_kinds = kinds[all_places]
    n_kinds = len(np.unique(listed_kinds[listed_kinds >= 0]))
    kind_limit = max(most_for_kind, _FAIR_KIND_SHARES * _LENGTH / max(n_kinds, 1))

    for _ in range(_ROUNDS):
        best_first = np.argsort(penalties[all_places] - all_scores, kind="stable")
        top = np.take_along_axis(all_places, best_first[:, :_LENGTH], axis=1)
        exposure = np.bincount(top.ravel(), minlength=len(kinds)) / len(lists)
        penalties += _STEP * np.log(np.maximum(exposure / limit, 1))
        penalties += _KIND_STEP * np.log(np.maximum(_of_kinds(top, kinds) / kind_limit, 1))
    return penalties


def of_new_places(penalties: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Extend the penalties to further places. Each gets the least that its kind has."""
    old_kinds, new_kinds = np.split(kinds, [len(penalties)])
    least = np.full(kinds.max() + 2, np.inf, np.float32)
    np.minimum.at(least, old_kinds, penalties)
    least[-1] = 0  # It stands for the places of no kind.
    return np.append(penalties, np.nan_to_num(least[new_kinds], posinf=0))


def _of_kinds(top: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """For each place, the share of these lists that hold its kind. It is zero without a kind."""
    is_held = np.zeros((len(top), kinds.max() + 2), bool)
    is_held[np.arange(len(top))[:, None], kinds[top]] = True
    is_held[:, -1] = False
    return is_held.mean(axis=0)[kinds]
