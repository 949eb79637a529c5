"""The best places for many users at once, in blocks of scores that stay in the cache."""

from collections.abc import Sequence

import numpy as np

from placelore import runtime
from placelore.guide.methods.base import Ranking
from placelore.kernels.topk import keep_best

_USERS = 256
_PLACES = 1024


def best_by_dot(
    users: np.ndarray,
    places: np.ndarray,
    allowed: np.ndarray,
    skipped: Sequence[np.ndarray],
    count: int,
) -> list[Ranking]:
    """Each user's ``count`` highest dot products among the allowed places, less that user's sorted ``skipped`` ones.

    Places are met from the longest vector to the shortest. The lists then fill with good entries early, and a block of
    users stops once no place that is left is long enough to enter any of them.
    """
    options = allowed.nonzero()[0]
    norms = np.sqrt(np.einsum("ij,ij->i", places, places))[options]
    order = np.argsort(-norms, kind="stable")
    options, norms = options[order], norms[order]
    columns = places[options]
    position = np.full(len(places), len(options), np.int64)
    position[options] = np.arange(len(options))
    best, scores = (
        np.zeros((len(users), count), np.int64),
        np.full((len(users), count), -np.inf, np.float32),
    )

    def rank(first: int) -> None:
        rows = slice(first, first + _USERS)
        lengths = [len(own) for own in skipped[rows]]
        keys = (np.arange(len(lengths)).repeat(lengths) << 32) | position[
            np.concatenate(skipped[rows])
        ]
        left_out, offsets = np.sort(keys) & 0xFFFFFFFF, np.cumsum([0, *lengths])
        reach = np.linalg.norm(users[rows], axis=1) * 1.0001
        for start in range(0, len(options), _PLACES):
            live = (reach * norms[start] > scores[rows, -1]).nonzero()[0]
            if not len(live):
                break
            block = users[rows][live] @ columns[start : start + _PLACES].T
            keep_best(block, live, start, offsets, left_out, best[rows], scores[rows])

    runtime.parallel(rank, range(0, len(users), _USERS))
    found, chosen = (
        np.isfinite(scores).sum(axis=1).tolist(),
        options[best] if len(options) else best,
    )
    return [(chosen[row, :size], scores[row, :size]) for row, size in enumerate(found)]
