"""Joining the tables of visits of one run, which may be overlapping exports of one log."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise

import pandas as pd

from placelore.guide.data import aggregation
from placelore.guide.data.aggregation import aggregated
from placelore.inputs.tables.visits import join_visits

_PAIR = ["user_id", "place_id"]
_VISIT = [*_PAIR, "time", "utc"]


@dataclass(frozen=True)
class Joined:
    """The tables as one aggregated frame, and how many visits that has fewer than they have."""

    log: pd.DataFrame
    shared: int


def joined(
    tables: Iterator[pd.DataFrame], reread: Callable[[], Iterable[Iterable[pd.DataFrame]]]
) -> Joined:
    """Aggregated tables as one, in which a visit that several have counts once.

    ``reread`` gives the batches of each table again. That is needed only if tables overlap in time,
    and some pair has so many visits that its earlier times were folded away.
    """
    leading = list(islice(tables, 2))
    if len(leading) == 1:
        return Joined(leading[0], 0)

    totals: list[float] = []
    spans: list[tuple[pd.Timestamp, pd.Timestamp]] = []

    def measured(table: pd.DataFrame) -> pd.DataFrame:
        totals.append(table["count"].sum())
        if table["time"].notna().any():
            spans.append((table["time"].min(), table["time"].max()))
        return table

    log = aggregated(map(measured, chain(leading, tables)), overlapping=True)
    if not totals:
        return Joined(log, 0)
    if _overlap(spans):
        log = _with_regulars_recounted(log, reread)
    return Joined(log, round(sum(totals) - log["count"].sum()))


def _overlap(spans: Sequence[tuple[pd.Timestamp, pd.Timestamp]]) -> bool:
    return any(start <= end for (_, end), (start, _) in pairwise(sorted(spans)))


def _with_regulars_recounted(
    log: pd.DataFrame, reread: Callable[[], Iterable[Iterable[pd.DataFrame]]]
) -> pd.DataFrame:
    """The log, in which the folded pairs are counted again from all their times."""
    times = log.groupby(_PAIR, observed=True)["time"].transform("count")
    is_folded = times >= aggregation.MOST_TIMES
    if not is_folded.any():
        return log
    regulars = pd.MultiIndex.from_frame(log.loc[is_folded, _PAIR].drop_duplicates())

    tables = []
    for batches in reread():
        theirs = [batch[pd.MultiIndex.from_frame(batch[_PAIR]).isin(regulars)] for batch in batches]
        by_visit = join_visits(theirs).groupby(_VISIT, observed=True, dropna=False, as_index=False)
        tables.append(by_visit.agg({"count": "sum", "rating": "min"}))
    recounted = aggregated([join_visits(tables)], overlapping=True)
    return join_visits([log[~is_folded], recounted])
