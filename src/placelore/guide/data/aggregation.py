"""Holding a log of any length in memory that follows its (user, place) pairs, not its rows."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from placelore.guide.data.events import SECONDS_A_DAY, Events, pair_keys
from placelore.guide.data.ragged import run_starts
from placelore.inputs.tables.visits import join_visits
from placelore.storage import replace

MOST_TIMES = 256  # Of one pair's visits, no more times are kept.
_ROWS_HELD = 1_000_000  # At least so many rows are read before they are aggregated.


@dataclass(frozen=True)
class Runs:
    """Rows in runs of one pair and one moment.

    A pair with more than ``MOST_TIMES`` moments is *folded*: it keeps its latest runs, and its
    first, which takes the counts of those between. Its visits without a time stay a run apart.

    Attributes:
        order: The positions of the rows, by pair and then by moment.
        starts: Where each run starts in that order.
        kept: Which runs are not folded into another.
    """

    order: np.ndarray
    starts: np.ndarray
    kept: np.ndarray

    @classmethod
    def of(cls, pairs: np.ndarray, moments: np.ndarray, timed: np.ndarray) -> "Runs":
        """From each row's pair, its moment, and whether it has a time at all."""
        if not timed.any():
            order = np.argsort(pairs, kind="stable")
            starts = run_starts(pairs[order])
            return cls(order, starts, np.ones(len(starts), bool))

        order = np.lexsort((moments, pairs))
        starts = run_starts(pairs[order], moments[order])
        leaders = order[starts]
        firsts = run_starts(pairs[leaders], timed[leaders])
        lengths = np.diff(firsts, append=len(starts))
        from_the_end = (firsts + lengths).repeat(lengths) - np.arange(len(starts))
        kept = from_the_end < MOST_TIMES
        kept[firsts] = True
        return cls(order, starts, kept)

    def totals(self, counts: np.ndarray, once: np.ndarray | None = None) -> np.ndarray:
        """The count of each run that is kept, with those that are folded into it.

        A run's rows add up, unless the mask ``once`` has the run: then the largest holds.
        """
        ordered = counts[self.order]
        if once is None:
            return np.add.reduceat(ordered, self.starts[self.kept])
        largest = np.maximum.reduceat(ordered, self.starts)
        of_runs = np.where(once, largest, np.add.reduceat(ordered, self.starts))
        return np.add.reduceat(of_runs, np.flatnonzero(self.kept))


def in_order(events: Events) -> Events:
    """The events sorted, with one for each pair and moment, and long histories folded."""
    if not len(events):
        return events
    moments = events.moments()
    timed = np.isfinite(moments)
    runs = Runs.of(events.pairs(), moments, timed)
    kept = events.only(runs.order[runs.starts[runs.kept]])
    if not timed.any():
        kept = replace(kept, days=None, utc_offsets=None)
    return replace(kept, counts=runs.totals(events.counts))


def aggregated(batches: Iterable[pd.DataFrame], overlapping: bool = False) -> pd.DataFrame:
    """Batches of visits as one frame, with a row for each time at which a user went to a place.

    The result depends neither on the order of the rows nor on how they fall into batches. A row
    whose count is 0 is no visit, but holds the latest rating of a pair that is folded.

    With ``overlapping``, each batch is a whole table that is aggregated already, and a visit that
    several have at one time of day counts once. Visits with only a date may well be different ones.
    """
    held: list[pd.DataFrame] = []
    waiting = 0
    limit = _ROWS_HELD  # It grows with the result, so that no row is sorted very often.
    for batch in batches:
        held.append(batch.astype({"count": float}))
        waiting += len(batch)
        if waiting >= limit and len(held) > 1:
            held.append(_aggregate(_emptied(held), overlapping))
            waiting = 0
            limit = max(_ROWS_HELD, len(held[0]))
    if not held:
        return pd.DataFrame({"user_id": [], "place_id": []}, dtype="category")
    return _aggregate(_emptied(held), overlapping) if waiting else held[0]


def _emptied(held: list[pd.DataFrame]) -> pd.DataFrame:
    """The frames of a list as one. The list is cleared, to free their memory."""
    joined = join_visits(held)
    held.clear()
    pa.default_memory_pool().release_unused()  # Arrow keeps what the batches were read into.
    return joined


def _aggregate(visits: pd.DataFrame, overlapping: bool) -> pd.DataFrame:
    """Merge the rows of each pair and moment. Of their ratings, the lowest holds."""
    # The arrays that sort the rows are freed before the result is made, which lowers the peak.
    rows, columns = _merged_columns(visits, overlapping)
    others = visits.drop(columns=list(columns)).iloc[rows]
    return others.reset_index(drop=True).assign(**columns)


def _merged_columns(
    visits: pd.DataFrame, overlapping: bool
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The row that stands for each pair and moment, and the count and the rating of each."""
    users = visits["user_id"].cat.codes.to_numpy()
    pairs = pair_keys(users, visits["place_id"].cat.codes.to_numpy())

    # A time in UTC is another moment than the same local one. An absent time is the least number.
    timed = visits["time"].notna().to_numpy()
    seconds = visits["time"].to_numpy("datetime64[s]").view(np.int64)
    moments = np.where(timed, seconds * 2 + visits["utc"].to_numpy(), seconds)
    runs = Runs.of(pairs, moments, timed)
    del moments

    leaders = runs.order[runs.starts]  # The first row of each run.
    once = None
    if overlapping:
        once = timed[leaders] & (seconds[leaders] % SECONDS_A_DAY > 0)
    counts = np.zeros(len(leaders))
    counts[runs.kept] = runs.totals(visits["count"].to_numpy(), once)
    columns = {"count": counts}
    kept = runs.kept.copy()
    if "rating" in visits:
        columns["rating"] = np.fmin.reduceat(visits["rating"].to_numpy()[runs.order], runs.starts)
        # Each pair's latest rating stays, even if its run is folded.
        newest_first = np.flatnonzero(np.isfinite(columns["rating"]))[::-1]
        kept[newest_first[run_starts(pairs[leaders[newest_first]])]] = True
    return leaders[kept], {name: values[kept] for name, values in columns.items()}
