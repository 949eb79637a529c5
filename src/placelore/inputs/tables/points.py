"""The user's own table of points: shops, candidate sites, or rows to add columns to."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.cells import Rows, is_binary, unguarded
from placelore.inputs.parsing.figures import statistics
from placelore.inputs.parsing.locations import geometries, located
from placelore.inputs.parsing.quantities import without_codes
from placelore.inputs.parsing.roles import NAME, PLACE_IDS, POSITION, Schema
from placelore.inputs.reader import Table, open_tables
from placelore.inputs.sources import Source
from placelore.text import TEXT

SCHEMA = Schema(
    "points", {"id": f"id > {PLACE_IDS} > site_id", "name": NAME, **POSITION}, "lat lon | geometry"
)
# Whole numbers stay whole where some are blank.
_NULLABLE = {
    pa.int8(): pd.Int64Dtype(),
    pa.int16(): pd.Int64Dtype(),
    pa.int32(): pd.Int64Dtype(),
    pa.int64(): pd.Int64Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
}


class Points(NamedTuple):
    """Both frames have a row for each row of the table, numbered from 0."""

    original: pd.DataFrame  # The table as it was written.
    positions: pd.DataFrame  # lat and lon, in degrees; and shape, if it was asked for.


def read_points(source: Source, options: ReadOptions, shapes: bool = False) -> Points:
    """A table that goes back to the user, and where its rows lie.

    Cells of a text file or a workbook stay text. A file's geometry becomes WKT in degrees, and a
    DataFrame's named index becomes a column. With ``shapes``, the geometry is among the positions
    instead, and any other column of that name becomes ``own_geometry``.
    """
    originals = []
    positions = []
    made_of_shapes = False
    for table in open_tables(source, SCHEMA, options):
        table.usage.read.update(range(len(table.sheet.header)))
        if isinstance(table.item, pd.DataFrame):
            originals.append(_with_index_as_columns(table.item))
        for rows in _every_row(table):
            lat, lon = located(rows)
            frame = pd.DataFrame({"lat": lat, "lon": lon})
            if shapes:
                frame["shape"] = _shapes(rows, lat, lon)
                made_of_shapes = _is_made_of_shapes(rows)
            positions.append(frame)
            if not isinstance(table.item, pd.DataFrame):
                originals.append(_as_written(rows))
    original = pd.concat(originals, ignore_index=True)
    if shapes:
        original = _without_geometry(original, made_of_shapes)
    return Points(original, pd.concat(positions, ignore_index=True))


def _without_geometry(table: pd.DataFrame, made_of_shapes: bool) -> pd.DataFrame:
    """A map file has one geometry, and takes no other column of that name, in any case."""
    plain = pd.DataFrame(table)
    named = [name for name in plain.columns if str(name).lower() == "geometry"]
    if made_of_shapes:
        active = [name for name, dtype in plain.dtypes.items() if str(dtype) == "geometry"]
        return plain.drop(columns=named + active[:1])
    return plain.rename(columns={name: f"own_{name}" for name in named})


def read_sites(source: Source, options: ReadOptions, column: str | None = None) -> pd.DataFrame:
    """``id, name, lat, lon, value`` of shops or sites. The value is that of ``column``, or NaN.

    A row without a position is counted as left out, but keeps its place, with NaN.
    """
    schema = SCHEMA if column is None else SCHEMA.with_columns({"value": column})
    frames = []
    for table in open_tables(source, schema, options):
        for rows in _every_row(table):
            lat, lon = located(rows)
            labels = {"id": rows.ids("id"), "name": rows.words("name")}
            numbers = {"lat": lat, "lon": lon, "value": _values(rows)}
            frames.append(pd.DataFrame(labels | numbers))
    sites = pd.concat(frames, ignore_index=True)
    if column is not None:
        note = partial(options.note, "points")
        sites["value"] = without_codes(column, sites["value"].to_numpy(), note)
    return sites


def _values(rows: Rows) -> np.ndarray:
    return statistics(rows, "value") if rows.has("value") else np.full(len(rows), np.nan)


def _every_row(table: Table) -> Iterator[Rows]:
    """Batches with every column. Only a file loses its blank rows, so that a frame's line up."""
    return table.rows(range(len(table.sheet.header)), padding=not isinstance(table.item, Path))


def _with_index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if levels:
        frame = frame.reset_index(levels)
    return frame.reset_index(drop=True)


def _is_made_of_shapes(rows: Rows) -> bool:
    """Beside lat and lon, a column of text that is called geometry may hold anything."""
    return is_binary(rows.cells("geometry")) or not (rows.has("lat") and rows.has("lon"))


def _shapes(rows: Rows, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Each row's own geometry, if the table is made of those, and else its point. None if blank."""
    import shapely

    shapes = shapely.points(lon, lat)
    shapes[np.isnan(lat)] = None
    if _is_made_of_shapes(rows):
        own = geometries(rows)
        is_outline = shapely.get_type_id(own) > shapely.GeometryType.POINT
        shapes[is_outline] = own[is_outline]
    return shapes


def _as_written(rows: Rows) -> pd.DataFrame:
    sheet = rows.table.sheet
    header = sheet.header[: len(rows.arrays) - sheet.added]
    columns = {i: rows.arrays[i].to_pandas(types_mapper=_NULLABLE.get) for i in range(len(header))}
    if sheet.separator:
        columns = {i: unguarded(cells) for i, cells in columns.items()}
    if is_binary(rows.cells("geometry")):
        import shapely

        text = shapely.to_wkt(geometries(rows), rounding_precision=-1)
        columns[rows.table.columns["geometry"]] = pd.Series(text, dtype=TEXT)
    return pd.DataFrame(columns).set_axis(header, axis=1)
