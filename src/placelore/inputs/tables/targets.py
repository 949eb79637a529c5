"""Values to predict, by region, by place or by position."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing import census
from placelore.inputs.parsing.cells import Rows
from placelore.inputs.parsing.locations import located
from placelore.inputs.parsing.quantities import without_codes
from placelore.inputs.parsing.region_ids import flat_texts
from placelore.inputs.parsing.roles import PLACE_IDS, POSITION, REGION, Schema, key
from placelore.inputs.reader import Table, open_tables
from placelore.inputs.sources import Source

# No header has the role place_id by itself. With --map, it says that the ids are those of places.
SCHEMA = Schema(
    "targets",
    {"id": f"{REGION} > {PLACE_IDS}", "place_id": "", **POSITION},
    "id | lat lon | geometry | place_id",
)
OWN_COLUMNS = ("id", "lat", "lon", "value")
_PLACE_HEADERS = {key(header) for header in PLACE_IDS.split()}
_REGION_HEADERS = {key(header) for header in REGION.split()} - {"id", ""}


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
    source: Source, options: ReadOptions, column: str, covariates: Sequence[str] = ()
) -> Targets:
    """The same, with what it takes to check whose ids they are. Rows need an id or a position."""
    for name in covariates:
        if name in (*OWN_COLUMNS, column):
            raise InputError(
                f"{name!r} cannot be a covariate: it is the target, "
                f"or one of {', '.join(OWN_COLUMNS)}."
            )
    named = {"value": column, **{f"covariate {name}": name for name in covariates}}
    frames = []
    id_columns = []
    for table in open_tables(source, SCHEMA.with_columns(named), options):
        role = "place_id" if "place_id" in table.columns else "id"
        has_positions = "lat" in table.columns or "geometry" in table.columns
        for rows in table if has_positions else [table.whole()]:
            ids = census.plain_ids(rows.ids(role))
            if not has_positions:
                rows.leave_out(ids == "", "no id")
                id_columns.append(_id_column(table, rows, role, ids))
            lat, lon = located(rows, needed=np.asarray(ids == ""))
            more = {name: rows.numbers(f"covariate {name}") for name in covariates}
            frames.append(rows.frame(id=ids, lat=lat, lon=lon, value=rows.numbers("value"), **more))

    targets = pd.concat(frames, ignore_index=True)
    note = partial(options.note, "targets")
    for name, header in {"value": column, **{name: name for name in covariates}}.items():
        targets[name] = without_codes(header, targets[name].to_numpy(), note)
    return Targets(targets, id_columns)


def _id_column(table: Table, rows: Rows, role: str, ids: pd.Series) -> IdColumn:
    header = rows.header(role)
    cells = ids[rows.kept]
    if role == "place_id" or key(header) in _PLACE_HEADERS:
        return IdColumn(table.label, header, cells, "places", None)
    if key(header) in _REGION_HEADERS:
        return IdColumn(table.label, header, cells, "regions", None)
    if key(header) != "id" or "targets.id" in table.options.columns:
        return IdColumn(table.label, header, cells, None, None)
    return IdColumn(table.label, header, cells, None, flat_texts(rows, set(table.columns.values())))
