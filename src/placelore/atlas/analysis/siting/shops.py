"""The user's shops, and a measure of how well shops do: one row for each shop."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from placelore.atlas.analysis import targets
from placelore.atlas.analysis.siting.huff import points_of
from placelore.atlas.corpus.corpus import Corpus
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.inputs.tables.points import read_sites
from placelore.inputs.tables.targets import read_targets_and_ids
from placelore.metrics.regression import rank_correlation

_ANYWHERE_NEAR_KM = 1000
_SAME_ORDER = 0.9  # The rank correlation at which the shops' totals and means tell one story.


def own_shops(
    corpus: Corpus, source: Source | None, column: str | None, options: ReadOptions
) -> pd.DataFrame:
    """name, lat, lon, value: the user's shops. The value is that of ``column``, or NaN."""
    if source is None:
        return pd.DataFrame(columns=["name", "lat", "lon", "value"], dtype=float)
    rows = read_sites(source, options, column).dropna(subset="lat")
    rows = targets.one_position_a_door(targets.one_position_each(rows))
    shops = _pooled(rows, "points", column, options)
    if not is_near(corpus, shops, _ANYWHERE_NEAR_KM).any():
        raise InputError(
            "None of your own shops is anywhere near this atlas. Are lat and lon swapped?"
        )
    firsts = rows.drop_duplicates(["lat", "lon"])
    return shops.assign(name=firsts["name"].where(firsts["name"] != "", firsts["id"]).to_numpy())


def measured_shops(
    corpus: Corpus, source: Source, column: str, rivals: np.ndarray, km: float, options: ReadOptions
) -> pd.DataFrame:
    """lat, lon, value: the shops in a table of success. ``rivals`` marks the category's places."""
    given = read_targets_and_ids(source, options, column)
    if given.table["lat"].isna().all() and targets.are_region_ids(corpus, given):
        raise InputError(
            "--success needs the ids of the atlas's places, or lat and lon. "
            f"These ids, such as {given.table['id'].iloc[0]!r}, are not those of its places."
        )
    rows = targets.locate(corpus, given.table)

    # A table of all the city's places has other categories too. But one with no place of this
    # category is of shops that the atlas calls something else.
    is_place = targets.are_places(corpus, rows)
    is_rival = is_place & rows["id"].isin(corpus.places["place_id"][rivals])
    if is_rival.any():
        is_other = is_place & ~is_rival
        options.leave_out("targets", "a place of another category", int(is_other.sum()))
        rows = rows[~is_other]

    usable = rows.dropna(subset=["lat", "value"])
    reason = "no value, or no position and not a place of the atlas"
    options.leave_out("targets", reason, len(rows) - len(usable))
    near = is_near(corpus, usable, km)
    options.leave_out("targets", "no place or text nearby", int((~near).sum()))
    return _pooled(usable[near], "targets", column, options)


def is_near(corpus: Corpus, table: pd.DataFrame, km: float) -> np.ndarray:
    """Which rows have a place or a text within this distance."""
    distances, _ = KDTree(corpus.points).query(points_of(table))
    return distances <= km


def _pooled(
    rows: pd.DataFrame, table: str, column: str | None, options: ReadOptions
) -> pd.DataFrame:
    """lat, lon, value: the rows at one position are one shop, whose value is their mean.

    The mean is right for a row a month, and the total for a row a sale. Where the two would put the
    shops in different orders, the user must choose.
    """
    by_shop = rows.groupby(["lat", "lon"], sort=False, as_index=False)
    shops = by_shop.agg(
        id=("id", "first"), value=("value", "mean"), total=("value", "sum"), rows=("value", "count")
    )
    measured = shops[shops["rows"] > 0]
    if measured["rows"].nunique() > 1:
        _check_mean_and_total_agree(measured, column)
    if len(shops) < len(rows):
        note = f"{len(rows):,} rows are {len(shops):,} shops"
        if column is not None:
            note += f", each with the mean of its rows' {column}"
        options.note(table, note)
    return shops[["lat", "lon", "value"]]


def _check_mean_and_total_agree(shops: pd.DataFrame, column: str | None) -> None:
    if rank_correlation(shops["value"].to_numpy(), shops["total"].to_numpy()) >= _SAME_ORDER:
        return
    most = shops.loc[shops["rows"].idxmax()]
    name = repr(most["id"]) if most["id"] else f"at {most['lat']:.5f}, {most['lon']:.5f}"
    raise InputError(
        f"The shop {name} has {most['rows']:,} rows, and another has {shops['rows'].min():,}. So "
        f"the total of {column} and its mean would rank the shops differently. Give one row for "
        "each shop, with the figure that you mean."
    )
