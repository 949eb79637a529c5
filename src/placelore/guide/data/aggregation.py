"""Reading a log of any length in memory that follows its (user, place) pairs, not its rows."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from placelore.guide.data.ragged import run_starts, scatter
from placelore.inputs.tables.visits import join_visits

MOST_TIMES = 16  # A power of two, so that a count is shared among them without rounding.
_ROWS_HELD = 1_000_000


def aggregated(batches: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """The batches of ``visit_batches`` as one frame, with a row for each time at which a user went to a place.

    Of a pair with more than ``MOST_TIMES``, the first, the last and a fixed sample of the rest share its whole count.
    The result depends neither on the order of the rows nor on how they fall into batches.
    """
    held: list[pd.DataFrame] = []
    for batch in batches:
        held.append(batch.astype({"count": float}))
        if sum(map(len, held[1:])) >= max(_ROWS_HELD, len(held[0])):
            held = [_aggregate(join_visits(held))]
    return _aggregate(join_visits(held))


def _aggregate(visits: pd.DataFrame) -> pd.DataFrame:
    if visits.empty:
        return visits
    pairs = (visits["user_id"].cat.codes.to_numpy(np.int64) << 32) | visits["place_id"].cat.codes.to_numpy()
    times = visits["time"].to_numpy("datetime64[s]").view(np.int64)
    moments = np.where(visits["time"].isna(), times, times * 2 + visits["utc"].to_numpy())  # An absent one is least.
    order = np.lexsort((moments, pairs)) if visits["time"].notna().any() else np.argsort(pairs)
    starts = run_starts(pairs[order], moments[order])
    rows, counts = order[starts], np.add.reduceat(visits["count"].to_numpy()[order], starts)

    starts = run_starts(pairs[rows])
    lengths = np.diff(starts, append=len(rows))
    totals, full = np.add.reduceat(counts, starts)[lengths >= MOST_TIMES], (lengths >= MOST_TIMES).repeat(lengths)
    lengths = lengths[lengths >= MOST_TIMES]
    starts, crowded = lengths.cumsum() - lengths, full.nonzero()[0]
    lots = scatter(moments[rows[crowded]])
    lots[starts] = lots[starts + lengths - 1] = -1
    drawn = crowded[np.lexsort((lots, starts.repeat(lengths)))][starts[:, None] + np.arange(MOST_TIMES)]
    counts[drawn], full[drawn] = totals[:, None] / MOST_TIMES, False
    return visits.iloc[rows[~full]].assign(count=counts[~full]).reset_index(drop=True)
