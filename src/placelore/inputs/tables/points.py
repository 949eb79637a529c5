"""The user's own table of points, which goes back to them with columns added."""

import pandas as pd
import pyarrow as pa

from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.cells import Rows, is_binary, unguarded
from placelore.inputs.parsing.locations import geometries, located
from placelore.inputs.parsing.roles import NAME, PLACE_IDS, POSITION, Schema
from placelore.inputs.reader import open_tables
from placelore.inputs.sources import Source
from placelore.text import TEXT

SCHEMA = Schema(
    "points", {"id": f"id > {PLACE_IDS} site_id", "name": NAME, **POSITION}, "lat lon | geometry"
)
_NULLABLE = {pa.int8(): pd.Int64Dtype(), pa.int16(): pd.Int64Dtype(), pa.int32(): pd.Int64Dtype()}
_NULLABLE |= {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def read_points(source: Source, options: ReadOptions) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table as it was written, and a frame of ``id, name, lat, lon`` with a row for each of its rows.

    Cells of a text file or a workbook stay text. A file's geometry becomes WKT in degrees. Both frames are numbered
    from 0, and a DataFrame's named index becomes a column.
    """
    originals, frames = [], []
    for table in open_tables(source, SCHEMA, options):
        item = table.item
        if isinstance(item, pd.DataFrame):
            levels = [
                name for name in item.index.names if name is not None and name not in item.columns
            ]
            originals.append((item.reset_index(levels) if levels else item).reset_index(drop=True))
        for rows in table.rows(
            range(len(table.sheet.header)), padding=isinstance(item, pd.DataFrame)
        ):
            lat, lon = located(rows)
            frames.append(
                pd.DataFrame(
                    {"id": rows.ids("id"), "name": rows.words("name"), "lat": lat, "lon": lon}
                )
            )
            if not isinstance(item, pd.DataFrame):
                originals.append(_as_written(rows))
    return pd.concat(originals, ignore_index=True), pd.concat(frames, ignore_index=True)


def _as_written(rows: Rows) -> pd.DataFrame:
    own = rows.table.sheet.header[: len(rows.arrays) - rows.table.sheet.added]
    columns = {i: rows.arrays[i].to_pandas(types_mapper=_NULLABLE.get) for i in range(len(own))}
    if rows.table.sheet.separator:
        columns = {i: unguarded(cells) for i, cells in columns.items()}
    if is_binary(rows.cells("geometry")):
        import shapely

        columns[rows.table.columns["geometry"]] = pd.Series(
            shapely.to_wkt(geometries(rows), -1), dtype=TEXT
        )
    return pd.DataFrame(columns).set_axis(own, axis=1)
