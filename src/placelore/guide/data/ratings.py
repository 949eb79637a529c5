"""Ratings: their scale, which are low, and which of a pair's is the latest."""

from dataclasses import dataclass

import numpy as np

from placelore.errors import InputError
from placelore.guide.data.events import Events
from placelore.guide.data.ragged import run_starts
from placelore.guide.data.records import Records

_LOW_SHARE = 1 / 3  # Of the way from the worst rating to the best: two stars of one to five.
_ROUNDING = 1e-6


def scale_of(records: Records, given: tuple[float, float] | None) -> tuple[float, float] | None:
    """The scale that new ratings must be on, if one is known.

    A guide of format 2 kept no ratings and was told no scale, so a given one may correct its own.
    """
    kept = records.rating_scale
    if given and kept and given != kept and records.ratings is not None:
        raise InputError(
            f"This guide's ratings are from {kept[0]:g} to {kept[1]:g}, not from {given[0]:g} to "
            f"{given[1]:g}. Convert the new ones and leave out --rating-scale, or fit a new guide."
        )
    return given or kept


def is_low(ratings: np.ndarray, scale: tuple[float, float]) -> np.ndarray:
    """Which ratings are in the lowest third of the scale."""
    worst, best = scale
    return (ratings - worst) / (best - worst) <= _LOW_SHARE + _ROUNDING


@dataclass(frozen=True)
class LatestRatings:
    """Each pair's latest rating, and what became of the new ones that contradict the guide's.

    Attributes:
        ratings: One event for each pair, whose count is the rating.
        outdated: How many new ratings yield to the guide's.
        replacing: How many replace the guide's only for coming later, as neither has a time.
    """

    ratings: Events
    outdated: int
    replacing: int


def latest_ratings(old: Events, new: Events, scale: tuple[float, float]) -> LatestRatings:
    """The rating that counts for each pair.

    One with a time is later than one without. Of two without, the new one is later. Of two that are
    as late as each other, the lower counts.
    """
    new = new.only(_latest(new, np.zeros(len(new), bool)))
    if not len(old):
        return LatestRatings(new, 0, 0)
    both = Events.joined(old, new)
    is_new = np.arange(len(both)) >= len(old)
    untimed = np.isinf(both.moments())
    winners = _latest(both, yields=untimed & ~is_new)

    pairs = both.pairs()
    winner = winners[pairs[winners].searchsorted(pairs)]
    low = is_low(both.counts, scale)
    overruled = low != low[winner]
    return LatestRatings(
        both.only(winners),
        outdated=int(np.count_nonzero(overruled & is_new)),
        replacing=int(np.count_nonzero(overruled & ~is_new & untimed[winner])),
    )


def _latest(ratings: Events, yields: np.ndarray) -> np.ndarray:
    """The position of each pair's latest rating. One that ``yields`` loses a tie."""
    pairs = ratings.pairs()
    order = np.lexsort((ratings.counts, yields, -ratings.moments(), pairs))
    return order[run_starts(pairs[order])]
