"""Leaving out the rows that lie off a run's ground, as early as their format allows."""

from collections.abc import Iterator

from placelore.inputs.formats.sheets import BEYOND
from placelore.inputs.parsing.cells import Rows
from placelore.inputs.parsing.locations import is_wgs84, located
from placelore.inputs.reader import Table
from placelore.spatial.ground import lies_beyond


def near_rows(table: Table) -> Iterator[Rows]:
    """A table's batches, less the rows that lie off the run's ground."""
    ground = table.options.ground
    if ground is None:
        yield from table
        return
    table.report.ground = ground.wkb
    _tell_format(table)
    for rows in table:
        rows.leave_out(lies_beyond(ground, *located(rows, needed=False)), BEYOND)
        if rows.kept.any():
            yield rows.only_kept()


def _tell_format(table: Table) -> None:
    """Let a format pass over far rows, if it is beyond doubt which columns give their degrees."""
    keep_to = table.sheet.keep_to
    if keep_to is None or table.options.crs or not is_wgs84(table.sheet.crs):
        return
    columns = table.columns
    chosen = table.schema.chosen(table.options.columns)
    if "geometry" in columns and not chosen.get("lat"):
        if table.sheet.crs is not None and table.sheet.header[columns["geometry"]] == "geometry":
            keep_to(table.options.ground, None)
    elif "lat" in columns and "lon" in columns:
        keep_to(table.options.ground, (columns["lon"], columns["lat"]))
