"""Adding visits to those that a guide has, so that none counts twice.

A *pair* is a user and a place. One with very many visits is *folded* by ``aggregation.py``: it
keeps the times of only its first visit and its latest ones. Those between are added to the count of
the first, and the stretch of time that they lay in is its *fold*.
"""

from dataclasses import dataclass

import numpy as np

from placelore.guide.data import aggregation
from placelore.guide.data.aggregation import in_order
from placelore.guide.data.events import Events
from placelore.guide.data.ragged import run_starts
from placelore.storage import replace

# New visits are taken for a later export of the old log only if that has this many pairs without a
# time. Fewer might all come again by chance.
_FEWEST_IN_AN_EXPORT = 50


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
    old_count = len(both) - len(new)
    is_new = np.arange(len(both)) >= old_count
    order = np.lexsort((both.moments(), both.pairs()))
    both = both.only(order)
    is_new = is_new[order]

    # The events of one pair at one moment are now a run, and each run becomes one event.
    exact = both.moments()
    moments = _with_folds_closed(both, is_new)
    starts = run_starts(both.pairs(), moments)

    # For each pair and moment: its count in the old list, and in the new.
    before = np.add.reduceat(np.where(is_new, 0, both.counts), starts)
    after = np.add.reduceat(np.where(is_new, both.counts, 0), starts)
    timed = np.isfinite(moments[starts])
    shared = (before > 0) & (after > 0)
    folded = np.logical_or.reduceat(moments != exact, starts)

    # A later export has every old pair without a time, and at least as many visits to each.
    untimed_elsewhere = np.isinf(old.only(~touched).moments()).any()
    is_export = (
        not untimed_elsewhere
        and np.count_nonzero(before[~timed]) >= _FEWEST_IN_AN_EXPORT
        and bool((after >= before)[~timed].all())
    )
    once = timed | is_export  # Whether a run's old and new visits are the same ones.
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
    # Each run is a pair's visits with a time, or those without. Only a long one can have a fold.
    firsts = run_starts(both.pairs(), np.isfinite(moments))
    ends = np.append(firsts[1:], len(both))
    long = ends - firsts >= aggregation.MOST_TIMES
    for first, end in zip(firsts[long], ends[long], strict=True):
        pair = slice(first, end)
        moments[pair] = _close_folds(moments[pair], both.counts[pair], is_new[pair])
    return moments


def _close_folds(days: np.ndarray, counts: np.ndarray, is_new: np.ndarray) -> np.ndarray:
    """Return one pair's days, with those within a fold moved to its start.

    A list that is folded has lost its times between its first and its second, so whether it has a
    visit of that stretch cannot be looked up. The stretch then counts as one moment.
    """
    folds = []
    for side in (~is_new, is_new):
        is_folded = side.sum() >= aggregation.MOST_TIMES and counts[side][0] > 1
        if is_folded:
            folds.append((days[side][0], days[side][1]))

    closed = days.copy()
    comparable = np.ones(len(days), bool)
    for start, end in sorted(folds, reverse=True):
        within = (closed >= start) & (closed < end)
        closed[within] = start
        comparable &= ~within

    # If old and new visits alternate outside the folds, and no two have the same time, the lists
    # come from different sources. Their visits within the folds then differ too, and all count.
    take_turns = np.count_nonzero(np.diff(is_new[comparable])) > 1
    never_agree = bool(np.diff(days).all())
    return days if take_turns and never_agree else closed
