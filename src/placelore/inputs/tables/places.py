"""Places: shops, stations, parks, anything with a position."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.cells import Rows, split_list
from placelore.inputs.parsing.locations import located
from placelore.inputs.parsing.roles import TABLES
from placelore.inputs.reader import Table, items_of, label_of, open_sheet, require_rows
from placelore.inputs.sources import Source
from placelore.spatial.sphere import haversine_km

SAME_PLACE_KM = 0.25
_FIELDS = ["lat", "lon", "name", "category", "description"]


def read_places(
    source: Source, reading: ReadOptions, extra: Sequence[str] = (), need_coordinates: bool = True
) -> pd.DataFrame:
    """``place_id, lat, lon, name, category, description``, then the ``extra`` columns as text.

    Without ``need_coordinates``, a place that has none stays, with NaN.
    """
    schema = TABLES["places"].with_columns({f"extra {name}": name for name in extra})
    if not need_coordinates:
        schema = replace(schema, needs=f"{schema.needs} | place_id")
    items = items_of(source, "places")
    tables, frames = [], []
    for number, item in enumerate(items):
        table = Table(item, open_sheet(item, schema, reading), schema, reading, alone=len(items) == 1)
        tables.append(table)
        reading.reports.append(table.report)
        batches = [_batch(rows, extra, need_coordinates).assign(_table=number) for rows in table]
        if batches:
            frames.append(_with_ids(pd.concat(batches, ignore_index=True), table))
    require_rows([table.report for table in tables], label_of(items[0], "places"))
    return _distinct(pd.concat(frames, ignore_index=True), tables).drop(columns=["_table", "_row"])


def _batch(rows: Rows, extra: Sequence[str], need_coordinates: bool) -> pd.DataFrame:
    lat, lon = located(rows, need_coordinates)
    columns = {
        "place_id": rows.ids("place_id"),
        "lat": lat,
        "lon": lon,
        "name": rows.words("name"),
        "category": _categories(rows.words("category")),
        "description": rows.words("description"),
    }
    more = {name: rows.words(f"extra {name}") for name in extra if name not in columns}
    return rows.frame(**columns, **more, _row=rows.row_numbers)


def _categories(cells: pd.Series) -> pd.Series:
    """Several categories in a cell, parted by ``|``, ``;`` or commas or written as a list, joined by ``|``."""
    codes, distinct = cells.factorize()
    return pd.Series(pd.array(["|".join(split_list(cell)) for cell in distinct.tolist()], dtype="str").take(codes))


def _with_ids(places: pd.DataFrame, table: Table) -> pd.DataFrame:
    """Give each place without an id one made from what it is, so that the same place always gets the same."""
    missing = places["place_id"] == ""
    if missing.any():
        fields = zip(*(places.loc[missing, name].tolist() for name in _FIELDS), strict=True)
        keys = (f"{lat:.6f}\t{lon:.6f}\t{name}\t{category}\t{about}" for lat, lon, name, category, about in fields)
        ids = pd.Series([f"p-{hashlib.sha256(key.encode()).hexdigest()[:14]}" for key in keys], dtype="str")
        copy = ids.groupby(ids).cumcount()
        places.loc[missing, "place_id"] = ids.mask(copy > 0, ids + "-" + (copy + 1).astype("str")).array
        table.report.note(f"{missing.sum():,} places have no id, so each got one made from its position and name")
    return places


def _distinct(places: pd.DataFrame, tables: list[Table]) -> pd.DataFrame:
    """One row for each id. Rows of one place pool their categories; an id at two positions is an error."""
    repeated = places["place_id"].duplicated(keep=False)
    if not repeated.any():
        return places
    rows = places[repeated].sort_values(["place_id", *_FIELDS])
    groups = rows.groupby("place_id", sort=False)
    apart = haversine_km(rows["lat"], rows["lon"], *groups[["lat", "lon"]].transform("first").to_numpy().T)
    for _, row in rows[apart > SAME_PLACE_KM].head(1).iterrows():
        pair = sorted((r["_table"], r["_row"]) for r in (row, groups.get_group(row["place_id"]).iloc[0]))
        first, second = (f"{tables[t].label}, {tables[t].sheet.unit} {number}" for t, number in pair)
        raise InputError(
            f"{second}: the id {row['place_id']!r} is also that of a place elsewhere ({first}). Give each its own id, "
            "or name another column with --map places.place_id=COLUMN (leave COLUMN empty to have ids made)."
        )
    merged = rows.replace("", np.nan).groupby("place_id").first()
    merged["category"] = groups["category"].agg(lambda cells: "|".join(sorted(split_list("|".join(cells) + "|"))))
    later = places["place_id"].duplicated()
    for number, count in places.loc[later, "_table"].value_counts().items():
        tables[number].report.leave_out("repeats a place", count)
    places = places[~later].set_index("place_id")
    places.update(merged)
    return places.reset_index()
