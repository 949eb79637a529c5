"""The one way into any table: open it, match its columns to roles, and stream its rows."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa

from placelore.errors import InputError
from placelore.inputs import sources
from placelore.inputs.formats import delimited, mapfiles, osm, sheets, textfiles, workbooks
from placelore.inputs.formats.sheets import Sheet
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.cells import Rows, as_text
from placelore.inputs.parsing.roles import Schema
from placelore.inputs.publishers import catalogues, openstreetmap
from placelore.inputs.report import InputReport
from placelore.inputs.sources import Item, Source


@contextmanager
def readable(label: object) -> Iterator[None]:
    """Turn the ways in which a file can be damaged into one message."""
    try:
        yield
    except RecursionError:
        raise InputError(f"{label} is nested too deeply. Give flat rows.") from None
    except UnicodeError as error:
        raise InputError(f"{label} mixes text encodings, or is not text. Save it as UTF-8.") from error
    except (OSError, EOFError, zlib.error, BadZipFile, pa.ArrowException) as error:
        raise InputError(
            f"{label} cannot be read: {str(error)[:300].rstrip('.')}. Is it damaged or cut short?"
        ) from error


def label_of(item: Item, table: str) -> str:
    """What messages call a source."""
    return str(item) if isinstance(item, Path) else f"the {table} DataFrame"


def stem(path: Path) -> str:
    """A file's name without the endings that tell its format."""
    name = path.name
    for ending in (".gz", ".bz2", ".zip", sources.suffix(path), ".shp", ".osm", ".geo"):
        if ending and name.lower().endswith(ending) and len(name) > len(ending):
            name = name[: -len(ending)]
    return name


def items_of(source: Source, table: str) -> list[Item]:
    """The files and frames of a source, of which there must be at least one."""
    if not (items := sources.expand(source)):
        raise InputError(f"The list of {table} is empty. Name at least one file.")
    return items


def open_layers(item: Item, schema: Schema, options: ReadOptions) -> list[tuple[str, Sheet]]:
    """The sheets of a file or frame. Only a map file can have several, and then each has a name."""

    def score(header: Sequence[str]) -> int:
        found = schema.candidates(header[: sheets.MAX_COLUMNS], options.columns)
        return len(found) + sheets.USABLE * bool(schema.form(found))

    if not isinstance(item, Path):
        return [("", sheets.from_frame(item))]
    suffix = sources.suffix(item)
    with readable(item):
        if item.is_file() and not item.stat().st_size:
            raise InputError(f"{item} is empty.")
        if suffix in sources.TEXT_SUFFIXES or suffix in ("", ".dat"):
            return [("", delimited.from_delimited(item, score))]
        if suffix in sources.PARQUET_SUFFIXES:
            return [("", sheets.from_parquet(item))]
        if suffix in sources.WORKBOOK_SUFFIXES:
            return [("", workbooks.from_workbook(item, score))]
        if suffix in (".pbf", ".osm") or osm.is_extract(item):
            return [("", openstreetmap.regions(item) if schema.name == "regions" else openstreetmap.places(item))]
        lines = suffix in sources.JSON_LINES_SUFFIXES
        if (lines or suffix == ".json") and (sheet := textfiles.from_json(item, lines)):
            return [("", sheet)]
        return mapfiles.layers(item, polygons=schema.name == "regions")


def open_table(item: Item, schema: Schema, options: ReadOptions, alone: bool) -> "Table":
    """The only table of a file or frame."""
    found = open_layers(item, schema, options)
    if len(found) > 1:
        names = ", ".join(repr(name) for name, _ in found)
        raise InputError(f"{item}: layers {names} could each be the {schema.name}. Save one as a file of its own.")
    sheet = catalogues.translated(found[0][1]) if schema.name == "places" else found[0][1]
    return Table(item, sheet, schema, options, alone)


class Table:
    """A sheet whose columns have roles. Iterating gives its rows in batches, less the blank ones."""

    def __init__(self, item: Item, sheet: Sheet, schema: Schema, options: ReadOptions, alone: bool = True) -> None:
        self.item, self.sheet, self.schema, self.options = item, sheet, schema, options
        self.label = label_of(item, schema.name)
        if len(sheet.header) > sheets.MAX_COLUMNS:
            raise InputError(f"{self.label} has over {sheets.MAX_COLUMNS:,} columns, which is the limit.")
        self.columns = schema.match(sheet.header, options.columns, self.label, alone)
        self.report = InputReport(
            schema.name, item.name if isinstance(item, Path) else "DataFrame", sources.digest(item)
        )
        self.date_order = options.date_order  # Once a date has shown the order, it holds for the rest of the file.
        if sheet.note:
            self.report.note(sheet.note)

    def __iter__(self) -> Iterator[Rows]:
        return self.rows(sorted(set(self.columns.values())))

    def whole(self) -> Rows:
        """Every column of every row, as one batch."""
        if not (batches := list(self.rows(range(len(self.sheet.header))))):
            require_rows([self.report], self.label)
        arrays = {}
        for position in batches[0].arrays:
            parts = [rows.arrays[position] for rows in batches]
            if len({cells.type for cells in parts}) > 1:
                parts = [pa.array(as_text(cells), pa.large_string()) for cells in parts]
            arrays[position] = pa.concat_arrays(parts)
        return Rows(self, np.concatenate([rows.row_numbers for rows in batches]), arrays)

    def rows(self, wanted: Sequence[int], padding: bool = False) -> Iterator[Rows]:
        """Batches that hold the columns at these positions. ``padding`` keeps the blank rows."""
        with readable(self.label):
            for numbers, arrays in self.sheet.batches(wanted):
                self.report.read += len(numbers)
                rows = Rows(self, numbers, dict(zip(wanted, arrays, strict=True)))
                if len(rows := rows if padding else rows.without_padding()):
                    yield rows
        for reason, count in self.sheet.left_out.items():
            self.report.read += count
            self.report.leave_out(reason, count)


def open_tables(source: Source, schema: Schema, options: ReadOptions) -> Iterator[Table]:
    """Each file or frame of a source, entered in the run's report. At the end, some row must have been of use."""
    items = items_of(source, schema.name)
    reports = []
    for item in items:
        table = open_table(item, schema, options, alone=len(items) == 1)
        reports.append(table.report)
        options.reports.append(table.report)
        yield table
    require_rows(reports, label_of(items[0], schema.name))


def require_rows(reports: Sequence[InputReport], label: str) -> None:
    """Refuse an input that gave nothing."""
    if not any(report.used for report in reports):
        reasons = "; ".join(f"{reason} ({count:,})" for reason, count in reports[0].left_out.items())
        raise InputError(f"{label} has no usable rows. Left out: {reasons}." if reasons else f"{label} has no rows.")
