"""Values to predict, by region, by place or by position."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, Protocol

import numpy as np
import pandas as pd

from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing import census
from placelore.inputs.parsing.cells import Rows
from placelore.inputs.parsing.figures import statistics
from placelore.inputs.parsing.grid_codes import GridCells, grid_cells
from placelore.inputs.parsing.locations import located
from placelore.inputs.parsing.quantities import without_codes
from placelore.inputs.parsing.region_ids import flat_texts
from placelore.inputs.parsing.roles import PLACE_IDS, POSITION, REGION, Schema, key
from placelore.inputs.reader import Table, open_tables
from placelore.inputs.report import listed
from placelore.inputs.sources import Source
from placelore.inputs.tables.attributes import AttributeTable

# No header has the role place_id by itself. With --map, it says that the ids are those of places.
SCHEMA = Schema(
    "targets",
    {"id": f"{REGION} > {PLACE_IDS}", "place_id": "", **POSITION},
    "id | lat lon | geometry | place_id",
)
OWN_COLUMNS = ("id", "lat", "lon", "value")
_PLACE_HEADERS = {key(header) for header in PLACE_IDS.split()}
_REGION_HEADERS = {key(header) for header in REGION.split()} - {"id", ""}


class Lookup(Protocol):
    """What an atlas can tell of a table's ids."""

    def known(self, cells: pd.Series) -> np.ndarray:
        """Which cells spell a region."""

    def has_any(self, ids: pd.Series, /) -> bool:
        """Whether the ids, as they stand, are those of regions or places."""

    def region_ids(self, table: AttributeTable) -> tuple[str, pd.Series] | None:
        """The header of the column that names regions, and their ids, if there is one."""


@dataclass(frozen=True)
class IdColumn:
    """The ids of a file that has no positions, and so nothing else to say what its rows are."""

    label: str  # What messages call the file.
    header: str
    cells: pd.Series
    owner: Literal["regions", "places"] | None  # Whose ids they are, if the header or --map says.
    others: dict[str, pd.Series] | None  # The file's other columns, if the header is just `id`.


@dataclass(frozen=True)
class Targets:
    table: pd.DataFrame  # id, lat, lon, value, then each covariate.
    id_columns: list[IdColumn]


def read_targets(
    source: Source, options: ReadOptions, column: str, covariates: Sequence[str] = ()
) -> pd.DataFrame:
    """``id, lat, lon, value``, then each covariate. A blank number is NaN."""
    return read_targets_and_ids(source, options, column, covariates).table


def read_targets_and_ids(
    source: Source,
    options: ReadOptions,
    column: str,
    covariates: Sequence[str] = (),
    atlas: Lookup | None = None,
) -> Targets:
    """The same, with what it takes to check whose ids they are. Rows need an id or a position.

    With an ``atlas`` to match them against, the ids may be under any header.
    """
    for name in covariates:
        if name in (*OWN_COLUMNS, column):
            raise InputError(
                f"{name!r} cannot be a covariate: it is the target, "
                f"or one of {', '.join(OWN_COLUMNS)}."
            )
    named = {"value": column, **{f"covariate {name}": name for name in covariates}}
    schema = SCHEMA.with_columns(named)
    if atlas is not None:
        schema = replace(schema, needs=f"{schema.needs} |", known=atlas.known)
    frames = []
    id_columns = []
    for table in open_tables(source, schema, options):
        role = "place_id" if "place_id" in table.columns else "id"
        if {"lat", "lon"} <= table.columns.keys() or "geometry" in table.columns:
            for rows in table:
                ids = census.plain_ids(rows.ids(role))
                lat, lon = located(rows, needed=np.asarray(ids == ""))
                frames.append(rows.frame(id=ids, lat=lat, lon=lon, **_values(rows, named)))
            continue

        figures = AttributeTable(table)
        rows = figures.rows
        id_column = _id_column(table, figures, role, atlas)
        id_columns.append(id_column)
        ids = id_column.cells.reindex(range(len(rows)), fill_value="")
        # Cells of a grid that the atlas lacks stand for the points at their middles.
        cells = grid_cells(ids)
        if cells is None or atlas is None or atlas.known(ids).any():
            cells = GridCells(np.full(len(rows), np.nan), np.full(len(rows), np.nan))
        frames.append(rows.frame(id=ids, lat=cells.lat, lon=cells.lon, **_values(rows, named)))

    targets = pd.concat(frames, ignore_index=True)
    note = partial(options.note, "targets")
    for name, header in {"value": column, **{name: name for name in covariates}}.items():
        targets[name] = without_codes(header, targets[name].to_numpy(), note)
    return Targets(targets, id_columns)


def _values(rows: Rows, named: dict[str, str]) -> dict[str, np.ndarray]:
    """The value, and each covariate by its name."""
    return {role.removeprefix("covariate "): statistics(rows, role) for role in named}


def _id_column(table: Table, figures: AttributeTable, role: str, atlas: Lookup | None) -> IdColumn:
    """The column that is headed as the ids, or else the one that fits the regions."""
    rows = figures.rows
    ids = census.plain_ids(rows.ids(role))
    if atlas is not None and role == "id" and not atlas.has_any(ids):
        found = atlas.region_ids(figures)
        of_grid = figures.grid_column()
        if found is None and of_grid is not None:
            found = of_grid, figures.ids(of_grid)
        if found is not None:
            header, spelt = found
            return IdColumn(table.label, header, spelt, None, None)
    if not rows.has(role):
        raise InputError(
            f"{table.label}: found no column for id, as none fits the regions. Name it with "
            "--map targets.id=COLUMN or targets.place_id=COLUMN, or give each row's lat and lon. "
            f"It has {listed(table.sheet.header)}."
        )
    rows.leave_out(ids == "", "no id")
    header = rows.header(role)
    cells = ids[rows.kept]
    if role == "place_id" or key(header) in _PLACE_HEADERS:
        return IdColumn(table.label, header, cells, "places", None)
    if key(header) in _REGION_HEADERS:
        return IdColumn(table.label, header, cells, "regions", None)
    if key(header) != "id" or "targets.id" in table.options.columns:
        return IdColumn(table.label, header, cells, None, None)
    return IdColumn(table.label, header, cells, None, flat_texts(rows, set(table.columns.values())))
