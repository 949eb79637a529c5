"""Adding visits to those that a guide has, so that none counts twice.

A pair with very many visits is *folded*: it has lost the times of all but its first and its latest.
``aggregation.py`` does that.
"""

from dataclasses import dataclass

import numpy as np

from placelore.guide.data import aggregation
from placelore.guide.data.aggregation import in_order
from placelore.guide.data.events import Events
from placelore.guide.data.ragged import run_starts
from placelore.storage import replace

_FEWEST_IN_AN_EXPORT = 50  # Fewer pairs may all come again by chance.


@dataclass(frozen=True)
class Merged:
    """Old and new visits together, and what became of the new ones.

    Attributes:
        events: All of them, in order.
        repeated: How many new rows the guide had already.
        presumed: How many of those are only presumed so, as their pair's times are folded.
        added_untimed: How many pairs have visits without a time on both sides, which add up.
    """

    events: Events
    repeated: int = 0
    presumed: int = 0
    added_untimed: int = 0


def merge_visits(old: Events, new: Events) -> Merged:
    """Both lists as one. A visit is known by its user, its place and its time, to the second.

    Where both lists have a visit, the larger count holds. Visits without a time add up, unless the
    new ones include all of the old: then they are a later export of the same log.
    """
    new = in_order(new)
    if not len(old):
        return Merged(new)
    touched = np.isin(old.pairs(), new.pairs())
    if not touched.any():
        return Merged(in_order(Events.joined(old, new)))

    # Only the pairs that both lists have need a closer look.
    both = Events.joined(in_order(old.only(touched)), new)
    is_new = np.arange(len(both)) >= len(both) - len(new)
    order = np.lexsort((both.moments(), both.pairs()))
    both = both.only(order)
    is_new = is_new[order]

    exact = both.moments()
    moments = _with_folds_closed(both, is_new)
    starts = run_starts(both.pairs(), moments)

    # For each pair and moment: its count in the old list, and in the new.
    before = np.add.reduceat(np.where(is_new, 0, both.counts), starts)
    after = np.add.reduceat(np.where(is_new, both.counts, 0), starts)
    timed = np.isfinite(moments[starts])
    shared = (before > 0) & (after > 0)
    folded = np.logical_or.reduceat(moments != exact, starts)

    untimed_elsewhere = np.isinf(old.only(~touched).moments()).any()
    is_export = (
        not untimed_elsewhere
        and np.count_nonzero(before[~timed]) >= _FEWEST_IN_AN_EXPORT
        and bool((after >= before)[~timed].all())
    )
    once = timed | is_export
    counts = np.where(once, np.maximum(before, after), before + after)
    events = Events.joined(old.only(~touched), replace(both.only(starts), counts=counts))
    presumed = int(np.minimum(before, after)[folded].sum())
    return Merged(
        in_order(events),
        repeated=int(np.count_nonzero(shared & once & ~folded)) + presumed,
        presumed=presumed,
        added_untimed=int(np.count_nonzero(shared & ~once)),
    )


def _with_folds_closed(both: Events, is_new: np.ndarray) -> np.ndarray:
    """The moments of sorted events. Those within a fold take the moment at which it starts."""
    moments = both.moments().copy()
    firsts = run_starts(both.pairs(), np.isfinite(moments))
    ends = np.append(firsts[1:], len(both))
    long = ends - firsts >= aggregation.MOST_TIMES
    for first, end in zip(firsts[long], ends[long], strict=True):
        pair = slice(first, end)
        moments[pair] = _close_folds(moments[pair], both.counts[pair], is_new[pair])
    return moments


def _close_folds(days: np.ndarray, counts: np.ndarray, is_new: np.ndarray) -> np.ndarray:
    """The same for one pair.

    A list that is folded has lost its times between its first and its second, so whether it has a
    visit of that stretch cannot be looked up. The stretch then counts as one moment.
    """
    folds = []
    for side in (~is_new, is_new):
        if side.sum() >= aggregation.MOST_TIMES and counts[side][0] > 1:
            folds.append((days[side][0], days[side][1]))

    closed = days.copy()
    comparable = np.ones(len(days), bool)
    for start, end in sorted(folds, reverse=True):
        within = (closed >= start) & (closed < end)
        closed[within] = start
        comparable &= ~within

    # Lists that take turns where their times are known, and never agree, hold different visits.
    take_turns = np.count_nonzero(np.diff(is_new[comparable])) > 1
    never_agree = bool(np.diff(days).all())
    return days if take_turns and never_agree else closed
