"""The user's own numbers by region: population, income, counts."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import pairwise

import numpy as np
import pandas as pd

from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing import census, quantities
from placelore.inputs.parsing.cells import is_binary
from placelore.inputs.parsing.figures import statistics
from placelore.inputs.parsing.grid_codes import grid_cells
from placelore.inputs.parsing.locations import geometries, located
from placelore.inputs.parsing.numbers import without_marks
from placelore.inputs.parsing.region_ids import flat_texts
from placelore.inputs.parsing.roles import POSITION, REGION, Schema, find, key
from placelore.inputs.reader import Table, open_tables, require_rows
from placelore.inputs.sources import Source
from placelore.spatial import grid
from placelore.spatial.shapes import mended

# A grid's table may head the middles of its cells like this, with x or y for the braces.
_MIDDLES = "{0}_mp_100m {0}_mp_1km {0}_mp_10km > {0}_centroid centroid_{0} {0}_centre {0}_center"
SCHEMA = Schema(
    "attributes",
    {
        "id": REGION,
        "lat": f"{POSITION['lat']} > {_MIDDLES.format('y')}",
        "lon": f"{POSITION['lon']} > {_MIDDLES.format('x')}",
        "geometry": POSITION["geometry"],
    },
    "id |",
    lenient="lat lon geometry",
)

# Under these headers, numbers name, date or draw a region, and measure nothing. The first pattern
# matches a whole header without its punctuation, and the second a word at either end of one.
_CODE = re.compile(
    r"(geo|object|ogcf|f|g|cartodb|row)?id\d*|pk|index|unnamed\d*|blockgroup|block|.*fips|zip|zcta.*"
    r"|(state|county|tract|place|blkgrp)(fp|ce)?\d*|name(lsad)?\d*|intptl(at|on)\d*|.*code\d*"
    r"|shape(st)?(area|len|leng|length)|plz|ags|.*(schl(ü|ue)ssel|kennziffer)|year|jahr|ann[ée]e|"
    r"column\d+|date|anno|a[nñ]o|periodo?|reg|dep|com|epci|uu\d{4}|triris|grdquart|procom|sez\d*"
    r"|cod(reg|pro|com|loc|asc|geo)|(tipo|situacao)setor|hyosyo|htksyori|htksaki|gassan|"
)
_CODE_WORD = re.compile(
    r"(?i:^(id|[ck][oó]de?|c[oó]digo|codice|cd|cve|код)([\W_]|$)"
    r"|[\W_](id|[ck][oó]d[eu]?|cd|key|nr)$|(コード|코드|代码|代碼)$)|[a-z](I[dD]|CD)$"
)
# A cell looks like a number if it has digits, perhaps with signs such as $ or %, and no letters.
_NUMBER = r"(?:-?inf|[^A-Za-z0-9]*[0-9][^A-Za-z/:]*(?:[eE][+-]?\d+)?)"
_DOTTED_DATE = r"(?:\d\d?\.\d\d?\.(?:\d\d){1,2}|\d{4}\.\d\d?\.\d\d?)\.?"
# These are no numbers: 2020-01, 18-24, 007 and 1.3.2019.
_DATE_RANGE_OR_CODE = rf"\d-\d|^0\d+$|^\s*{_DOTTED_DATE}\s*$"
_SHOWN_COLUMNS = 25
_TRIAL_ROWS = 20
_FEWEST_NESTED = 5  # With fewer rows, numbers can start their rows' ids by chance.


class AttributeTable:
    """One file of figures by region. The caller, who knows the regions, says where the ids are."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self.rows = table.whole()
        self._header = table.sheet.header
        self.label = table.label
        self.report = table.report
        self.name = table.schema.name
        with_role = {column for role, column in table.columns.items() if role != "id"}
        self.texts = flat_texts(self.rows, with_role)

        # ``usual`` is the column that is headed like a region's id, and ``told`` is the one that
        # the user has named. Either may be None.
        self.usual = self._header[table.columns["id"]] if "id" in table.columns else None
        matches = [find(self._header, name) for name in table.options.region_id]
        named = [positions[0] for positions in matches if positions]
        self.told = self._header[named[0]] if named else None
        if self.rows.is_mapped("id") and self.usual is not None:
            self.told = self.usual

    def ids(self, column: str) -> pd.Series:
        """A column's cells as ids. A row without one is left out from now on."""
        self._table.columns["region"] = self._header.index(column)
        ids = self.rows.ids("region")
        self.rows.leave_out(ids == "", "no id")
        return census.plain_ids(ids)[self.rows.kept]

    def grid_column(self) -> str | None:
        """The column whose ids are those of a grid's cells, if there is one."""
        first_rows = {name: cells[:_TRIAL_ROWS] for name, cells in self.texts.items()}
        return next((name for name, cells in first_rows.items() if grid_cells(cells)), None)

    def has_positions(self) -> bool:
        """Whether columns of coordinates or a geometry say where the rows lie."""
        return self.rows.has("geometry") or (self.rows.has("lat") and self.rows.has("lon"))

    def ground(self) -> pd.DataFrame:
        """``lat, lon, shape, id`` of the rows that have a position. The others are left out.

        A point has no shape, and only an H3 cell has an id, which is that of its region in a grid.
        """
        rows = self.rows
        shapes = np.full(len(rows), None, object)
        ids = np.full(len(rows), "", object)
        column = self.grid_column()
        cells = None if column is None else grid_cells(self.texts[column])
        if column is not None and cells is not None:
            self._table.usage.read.add(self._header.index(column))
            lat, lon, h3_cells = cells
            rows.leave_out(np.isnan(lat), "not a cell of the grid")
            if h3_cells is not None:
                shapes[rows.kept] = grid.cell_polygons(h3_cells[rows.kept])
                ids[:] = [f"h3/{cell:x}" for cell in h3_cells.tolist()]
        else:
            lat, lon = located(rows)
            if rows.has("geometry") and (is_binary(rows.cells("geometry")) or not rows.has("lat")):
                shapes = mended(geometries(rows))
        require_rows([self.report], self.label)
        self.report.note("by position" if column is None else f"by the cells in {column}")
        return pd.DataFrame({"lat": lat, "lon": lon, "shape": shapes, "id": ids})[rows.kept]

    def values(self, id_columns: list[str]) -> pd.DataFrame:
        """The numeric columns, NaN where blank. ``id_columns`` name the regions."""
        options = self._table.options
        others = [name for name in self.texts if name not in id_columns]
        wanted = named_by([*options.counts, *options.rates], others)
        ids = self.texts[id_columns[0]] if id_columns else None
        labels = dict(pairwise(self.texts))  # A code's label is in the column after it.
        values = {}
        for name in others:
            label = self.texts[labels[name]] if name in labels else None
            if name in wanted or is_measure(name, self.texts[name], ids, label):
                values[name] = self._numbers(name)
        if not values:
            raise InputError(
                f"{self.label} has no numeric column beside its ids. "
                f"It has {', '.join(self._header[:_SHOWN_COLUMNS])}."
            )
        return pd.DataFrame(values)[self.rows.kept]

    def _numbers(self, name: str) -> np.ndarray:
        """A column's numbers, with NaN for blanks and for codes that mean "no value"."""
        if self._header.count(name) > 1:
            raise InputError(f"{self.label} has two columns called {name!r}. Rename or remove one.")
        self._table.columns["value"] = self._header.index(name)
        flags = self._table.options.counts
        spelled = [part for typed in flags for part in spellings(typed, [name])]
        is_count = any(matching(spelling, [name]) for spelling in spelled)
        values = statistics(self.rows, "value", is_count)
        return quantities.without_codes(name, values, self.report.note)


def attribute_tables(
    source: Source, options: ReadOptions, known: Callable[[pd.Series], np.ndarray]
) -> Iterator[AttributeTable]:
    """Each file or frame of a source. ``known`` tells which cells name regions."""
    return map(AttributeTable, open_tables(source, replace(SCHEMA, known=known), options))


def spellings(typed: str, columns: list[str]) -> list[str]:
    """The names in one value of a flag. It is parted at commas, unless it is a column's name."""
    parts = [typed] if typed in columns else typed.split(",")
    return [part.strip() for part in parts if part.strip()]


def matching(spelling: str, columns: list[str]) -> list[str]:
    """The columns with this name, but for case and spacing. A ``*`` stands for any letters."""
    if "*" in spelling and spelling not in columns:
        return [name for name in columns if fnmatchcase(name, spelling)]
    return [columns[position] for position in find(columns, spelling)]


def named_by(flags: list[str], columns: list[str]) -> set[str]:
    """The columns that some values of --counts or --rates name outright, and not by a pattern."""
    names = [name for typed in flags for name in spellings(typed, columns) if "*" not in name]
    return {column for name in names for column in matching(name, columns)}


def is_named_as_code(name: str) -> bool:
    """Whether a header says that its numbers name something, and do not measure it."""
    return bool(_CODE.fullmatch(key(name)) or _CODE_WORD.search(name))


def is_measure(name: str, cells: pd.Series, ids: pd.Series | None, label: pd.Series | None) -> bool:
    """Whether a column measures the regions: it is no code or margin of error, and has numbers.

    It is enough that most cells are numbers. A slip among them is then reported as an error,
    and does not lose the column. ``label`` is the next column, if there is one.
    """
    if census.is_margin(name):
        return False
    if quantities.kind_by_name(name) is None:
        if is_named_as_code(name) or (ids is not None and _encloses(cells, ids)):
            return False
        if label is not None and _is_code_of(cells, label):
            return False
    filled = without_marks(cells)
    filled = filled[filled != ""]
    numeric = filled.str.fullmatch(_NUMBER) & ~filled.str.contains(_DATE_RANGE_OR_CODE)
    return numeric.sum() > len(filled) / 2


def _is_code_of(cells: pd.Series, labels: pd.Series) -> bool:
    """Whether whole numbers and the words beside them recur in step, as 84 and its province do."""
    if len(cells) < _FEWEST_NESTED or not cells.str.fullmatch(r"\d*").all():
        return False
    distinct = cells.nunique()
    if distinct > len(cells) / 2 or labels.nunique() != distinct:
        return False
    are_words = without_marks(labels).str.contains(r"[^\d\s.,%+-]{2}").mean() > 0.5
    return are_words and (cells + " " + labels).nunique() == distinct


def _encloses(cells: pd.Series, ids: pd.Series) -> bool:
    """Whether each cell starts its row's longer id, as the code of a province or town does."""
    if len(cells) < _FEWEST_NESTED:
        return False
    pairs = zip(cells, ids, strict=True)
    return all(0 < len(cell) < len(code) and code.startswith(cell) for cell, code in pairs)
