"""Holding a log of any length in memory that follows its (user, place) pairs, not its rows."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from placelore.guide.data.ragged import run_starts
from placelore.inputs.tables.visits import join_visits

MOST_TIMES = 256
_ROWS_HELD = 1_000_000


def aggregated(batches: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """The batches of ``visit_batches`` as one frame, with a row for each time at which a user went to a place.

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
    pairs = (visits["user_id"].cat.codes.to_numpy(np.int64) << 32) | visits[
        "place_id"
    ].cat.codes.to_numpy()
    times = visits["time"].to_numpy("datetime64[s]").view(np.int64)
    moments = np.where(
        visits["time"].isna(), times, times * 2 + visits["utc"].to_numpy()
    )  # An absent one is least.
    order, starts, kept, counts = summed(
        pairs, moments if visits["time"].notna().any() else None, visits["count"].to_numpy()
    )
    rated = (
        {"rating": np.fmin.reduceat(visits["rating"].to_numpy()[order], starts)[kept]}
        if "rating" in visits
        else {}
    )
    return visits.iloc[order[starts[kept]]].assign(count=counts, **rated).reset_index(drop=True)


def summed(
    pairs: np.ndarray, moments: np.ndarray | None, counts: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The rows in order, where each run of one pair and moment starts, which runs are kept, and their counts.

    A pair with more than ``MOST_TIMES`` keeps its latest, and its first, which takes the counts of those between.
    """
    order = np.argsort(pairs, kind="stable") if moments is None else np.lexsort((moments, pairs))
    starts = run_starts(pairs[order], *([] if moments is None else [moments[order]]))
    firsts = run_starts(pairs[order[starts]])
    lengths = np.diff(firsts, append=len(starts))
    kept = (firsts + lengths).repeat(lengths) - np.arange(len(starts)) < MOST_TIMES
    kept[firsts] = True
    return order, starts, kept, np.add.reduceat(counts[order], starts[kept])
