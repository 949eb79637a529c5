"""A table to show on a map: an answer of placelore's, or the user's own rows."""

import json
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from placelore import context
from placelore.context import Context
from placelore.errors import InputError
from placelore.inputs import sources
from placelore.inputs.formats import mapfiles
from placelore.inputs.formats.sheets import is_text
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.cells import Rows, as_text, is_binary, unguarded
from placelore.inputs.parsing.figures import statistics
from placelore.inputs.parsing.locations import geometries, located
from placelore.inputs.parsing.roles import NAME, POSITION, Schema
from placelore.inputs.reader import readable, tables_in, title_of
from placelore.inputs.report import listed
from placelore.inputs.sources import Item
from placelore.inputs.tables.attributes import AttributeTable, is_measure
from placelore.inputs.tables.targets import Lookup
from placelore.text import TEXT

# A table needs no particular header, since its regions are found by their ids.
SCHEMA = Schema(
    "show",
    {"id": "id > region_id > place_id > site_id", "name": NAME, **POSITION},
    "lat lon | geometry |",
)
_CONTEXT_IN_GEOJSON = re.compile(rf'"{context.KEY}"\s*:\s*("(?:[^"\\]++|\\.)*+")'.encode())


@dataclass(frozen=True)
class Shown:
    """A table to show. Whatever has a value for each row is numbered from 0.

    Attributes:
        cells: Its columns, less the geometry. Amounts are numbers, and flags are booleans.
        rows: Each row's ``id``, ``name``, ``lat`` and ``lon``, and its ``shape`` if that is an area
            or a line. Any of them may be blank.
        context: What it knows beyond its rows.
        label: What messages call it.
        stem: The name of its file, if it has one.
        amounts: The columns that measure something, unlike ids and coordinates.
        notices: What the reader should know of how it was read.
    """

    cells: pd.DataFrame
    rows: pd.DataFrame
    context: Context
    label: str = ""
    stem: str = ""
    amounts: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    @classmethod
    def of_places(cls, table: pd.DataFrame, notices: list[str]) -> "Shown":
        """Take one of a guide's own tables, which needs no checking and may be empty."""
        cells = table.reset_index(drop=True)
        rows = cells[["place_id", "name", "lat", "lon"]].rename(columns={"place_id": "id"})
        known = replace(context.parsed(table.attrs.get(context.KEY)), notes=[])
        return cls(cells, rows.assign(shape=None), known, notices=notices)

    def __len__(self) -> int:
        return len(self.cells)

    def has(self, *columns: str) -> bool:
        """Whether it has all these columns."""
        return set(columns) <= set(self.cells)

    def numbers(self, column: str) -> np.ndarray:
        """A column as numbers. They are NaN where a cell is none, or the column is missing."""
        is_amount = column in self.amounts
        cells = self.cells[column] if is_amount else self.texts(column)
        values = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
        return np.where(np.isfinite(values), values, np.nan)

    def texts(self, column: str) -> pd.Series:
        """A column as text, which is empty where it is blank or missing."""
        cells = self.cells.get(column, pd.Series("", self.cells.index))
        return cells.astype(TEXT).fillna("")

    def flags(self, column: str) -> np.ndarray:
        """Where a column is true."""
        return self.texts(column).str.lower().isin(["true", "1", "1.0"]).to_numpy()

    def constant(self, column: str) -> str:
        """What every row has in a column, or nothing if they differ."""
        distinct = self.texts(column).unique()
        return str(distinct[0]) if len(distinct) == 1 else ""


def read_shown(item: Item, options: ReadOptions, atlas: Lookup | None) -> Shown:
    """Read one file or frame. With an ``atlas``, its rows may name regions and have no position."""
    schema = SCHEMA if atlas is None else replace(SCHEMA, known=atlas.known)
    tables = tables_in(item, schema, options, alone=True)
    parts = [_read_part(AttributeTable(table), atlas) for table in tables]
    return replace(
        parts[0],
        cells=pd.concat([part.cells for part in parts], ignore_index=True),
        rows=pd.concat([part.rows for part in parts], ignore_index=True),
        context=context.parsed(_stored_context(item)),
        stem=title_of(item),
    )


def _read_part(table: AttributeTable, atlas: Lookup | None) -> Shown:
    rows = table.rows
    header = rows.table.sheet.header
    ids = rows.ids("id")
    no_amounts = set(rows.table.columns.values())
    if not table.has_positions():
        found = None if atlas is None else _region_ids(table, atlas)
        if found is None:
            raise InputError(
                f"{table.label} has no lat and lon, and no shapes, and names none of this map's "
                f"regions. It has {listed(header)}. Name the columns as in --map show.lat=COLUMN."
            )
        column, region_ids = found
        ids = region_ids.reindex(range(len(rows)), fill_value="")
        no_amounts.add(header.index(column))

    lat, lon = located(rows, needed=False)
    about = {"id": ids, "name": rows.words("name"), "lat": lat, "lon": lon, "shape": _shapes(rows)}
    shown = Shown(pd.DataFrame(), pd.DataFrame(about), Context(), table.label)
    return _with_cells(shown, rows, no_amounts)


def _region_ids(table: AttributeTable, atlas: Lookup) -> tuple[str, pd.Series] | None:
    """The column that names regions, and their ids. That of the rows' names is tried last."""
    found = atlas.region_ids(table)
    if found is None and table.rows.has("name"):
        table.texts[table.rows.header("name")] = table.rows.words("name")
        found = atlas.region_ids(table)
    return found


def _shapes(rows: Rows) -> np.ndarray:
    """Each row's area or line, or None."""
    shapes = np.full(len(rows), None, object)
    if not rows.has("geometry"):
        return shapes
    try:
        given = geometries(rows)
    except InputError:
        # Beside lat and lon, a column of text that is called geometry may hold anything.
        if is_binary(rows.cells("geometry")) or not rows.has("lat"):
            raise
        return shapes
    return np.where(shapely.get_dimensions(given) > 0, given, shapes)


def _with_cells(shown: Shown, rows: Rows, no_amounts: set[int]) -> Shown:
    """Add the table's own columns. ``no_amounts`` has the positions of its ids and the like."""
    sheet = rows.table.sheet
    columns: dict[str, pd.Series] = {}
    amounts = []
    notices = []
    for position, name in enumerate(sheet.header[: len(rows.arrays) - sheet.added]):
        cells = rows.arrays[position]
        if position == rows.table.columns.get("geometry") or is_binary(cells):
            continue
        if name in columns:
            raise InputError(f"{shown.label} has two columns called {name!r}. Rename one.")
        text = unguarded(as_text(cells)) if sheet.separator else as_text(cells)
        bare = text.str.strip()
        columns[name] = _as_flags(bare) if _are_flags(bare) else text
        may_measure = is_text(cells) or _is_numeric(cells)
        if position in no_amounts or not (may_measure and is_measure(name, text, None, None)):
            continue
        rows.table.columns["value"] = position
        try:
            columns[name] = pd.Series(statistics(rows, "value"))
        except InputError as error:
            fault = str(error).removeprefix(f"{shown.label}, ")
            notices.append(f"{name} cannot be drawn, because of {fault}")
        else:
            amounts.append(name)
    cells = pd.DataFrame(columns, index=shown.rows.index)
    return replace(shown, cells=cells, amounts=amounts, notices=notices)


def _is_numeric(cells: pa.Array) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return any(test(cells.type) for test in tests)


def _are_flags(text: pd.Series) -> bool:
    filled = text[text != ""]
    return len(filled) > 0 and bool(filled.str.lower().isin(["true", "false"]).all())


def _as_flags(text: pd.Series) -> pd.Series:
    return (text.str.lower() == "true").astype("boolean").mask(text == "")


def _stored_context(item: Item) -> object:
    """The text of the context, from where ``outputs`` puts it in each format that has room."""
    if isinstance(item, pd.DataFrame):
        return item.attrs.get(context.KEY)
    if not isinstance(item, Path):
        return None
    suffix = item.suffix.lower()
    if suffix == ".gpkg":
        with mapfiles.gdal(item) as pyogrio:
            metadata = pyogrio.read_info(item, layer=0)["layer_metadata"]
        return (metadata or {}).get(context.KEY)
    if suffix in sources.PARQUET_SUFFIXES:
        with readable(item):
            metadata = pq.read_metadata(item).metadata or {}
        return metadata.get(context.KEY.encode(), b"").decode(errors="replace")
    if suffix == ".geojson":
        member = _CONTEXT_IN_GEOJSON.search(item.read_bytes())
        return member and json.loads(member[1].decode(errors="replace"), strict=False)
    return None
