"""The one way into any table: open it, match its columns to roles, and stream its rows."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
import pyarrow as pa

from placelore.errors import InputError
from placelore.inputs import sources
from placelore.inputs.fingerprints import SEEN
from placelore.inputs.formats import delimited, jsonfiles, mapfiles, nested, osm, sheets, workbooks
from placelore.inputs.formats.sheets import HeaderScore, Sheet
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.cells import Rows, as_text
from placelore.inputs.parsing.dates import read_times
from placelore.inputs.parsing.roles import Schema, find
from placelore.inputs.parsing.usage import ColumnUsage
from placelore.inputs.publishers import openstreetmap
from placelore.inputs.publishers.known import LAYOUTS
from placelore.inputs.report import InputReport
from placelore.inputs.sources import Item, Source

MAX_UNPACKED_BYTES = 8 * 2**30


@contextmanager
def readable(label: object) -> Iterator[None]:
    """Turn the ways in which a file can be damaged into one message."""
    try:
        yield
    except RecursionError:
        raise InputError(f"{label} is nested too deeply. Give flat rows.") from None
    except UnicodeError as error:
        raise InputError(
            f"{label} mixes text encodings, or is not text. Save it as UTF-8."
        ) from error
    except (
        OSError,
        EOFError,
        zlib.error,
        zipfile.BadZipFile,
        RuntimeError,
        pa.ArrowException,
    ) as error:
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
    """The sheets of a file or frame, flattened, and in our roles where the layout is known. Several have names."""

    def score(header: Sequence[str]) -> int:
        found = schema.candidates(header[: sheets.MAX_COLUMNS], mapped)
        known = any(layout.fits(schema.name, header[: sheets.MAX_COLUMNS]) for layout in LAYOUTS)
        return len(found) + sheets.USABLE * bool(known or schema.form(found))

    def translated(sheet: Sheet) -> Sheet:
        if len(sheet.header) > sheets.MAX_COLUMNS:
            raise InputError(
                f"{label_of(item, schema.name)} has over {sheets.MAX_COLUMNS:,} columns, which is the limit."
            )
        whole = all(find(sheet.header, column, positions=True) for column in chosen)
        whole = (
            whole
            and schema.form(schema.candidates(sheet.header, options.columns, sheet)) is not None
        )
        # A look at the first rows takes time, so it is kept for where objects are usual, or a column is lacking.
        look = not whole or schema.name == "places" or "user" in sheet.header
        if fields := sheet.fields or (look and nested.sampled(sheet)):
            sheet = nested.flattened(sheet, fields)
        return next(
            (layout.applied(sheet) for layout in LAYOUTS if layout.fits(schema.name, sheet.header)),
            sheet,
        )

    chosen = [column for column in schema.chosen(options.columns).values() if column]
    positions = (
        max(map(int, chosen))
        if chosen and all(re.fullmatch("[1-9][0-9]?", c) for c in chosen)
        else 0
    )
    mapped = {} if positions else options.columns  # A row with a cell "1" is no header for that.
    with readable(label_of(item, schema.name)):
        found = (
            _opened(item, schema, score, positions)
            if isinstance(item, Path)
            else [("", sheets.from_frame(item))]
        )
        return [(name, translated(sheet)) for name, sheet in found]


def _opened(
    path: Path, schema: Schema, score: HeaderScore, positions: int
) -> list[tuple[str, Sheet]]:
    suffix, polygons = sources.suffix(path), schema.name == "regions"
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path} is empty.")
    if suffix in (".pbf", ".osm") or osm.is_extract(path):
        return [("", openstreetmap.regions(path) if polygons else openstreetmap.places(path))]
    if suffix in sources.PARQUET_SUFFIXES:
        return [("", sheets.from_parquet(path))]
    if suffix in sources.WORKBOOK_SUFFIXES:
        return [("", workbooks.from_workbook(path, score, positions))]
    if suffix == ".zip":
        return _unzipped(path, polygons, score, positions)
    return (
        [("", sheet)]
        if (sheet := _from_text(path, score, positions))
        else mapfiles.layers(path, polygons)
    )


def _from_text(path: Path, score: HeaderScore, positions: int) -> Sheet | None:
    if sources.suffix(path) in (*sources.TEXT_SUFFIXES, ""):
        return delimited.from_delimited(path, score, positions)
    return (
        jsonfiles.from_json(path, score) if sources.suffix(path) in sources.JSON_SUFFIXES else None
    )


def _unzipped(
    path: Path, polygons: bool, score: HeaderScore, positions: int
) -> list[tuple[str, Sheet]]:
    """The map files in a zip, or else those of its tables that have the needed columns."""
    archive = zipfile.ZipFile(path)
    if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path} unpacks to over 8 GiB, the limit for a zip. Unpack it, and name the file inside."
        )
    names = sorted(entry.filename for entry in archive.infolist() if entry.file_size)
    names = [name for name in names if not re.match(r"(?i)[._]|readme|licen[cs]e", Path(name).name)]
    if maps := [name for name in names if name.lower().endswith(sources.ZIPPED_MAP_SUFFIXES)]:
        return mapfiles.layers(path, polygons, maps)
    texts = [
        name
        for name in names
        if name.lower().endswith(sources.TEXT_SUFFIXES + sources.JSON_SUFFIXES)
    ]
    opened = (
        (name, _from_text(cast(Path, zipfile.Path(archive, name)), score, positions))
        for name in texts
    )
    if not (found := [(name, sheet) for name, sheet in opened if sheet]):
        raise InputError(
            f"{path} holds no CSV, JSON or map file. Unpack it, and name the file inside."
        )
    usable = [
        (name, sheet) for name, sheet in found if positions or score(sheet.header) >= sheets.USABLE
    ]
    return usable or [max(found, key=lambda part: score(part[1].header))]


def tables_in(item: Item, schema: Schema, options: ReadOptions, alone: bool) -> list["Table"]:
    """The table in a file or frame. It may come in parts: the like files of a zip, or the folders of a KML file."""
    found = open_layers(item, schema, options)
    folders = isinstance(item, Path) and sources.suffix(item) in (".kml", ".kmz")
    parts = all(
        sheet.unit != "feature" and sheet.header == found[0][1].header for _, sheet in found
    )
    if len(found) > 1 and not (folders or parts):
        names = ", ".join(repr(name) for name, _ in found)
        raise InputError(
            f"{item}: layers {names} could each be the {schema.name}. Save one as a file of its own."
        )
    return [
        Table(item, sheet, schema, options, alone, name if len(found) > 1 else "")
        for name, sheet in found
    ]


class Table:
    """A sheet whose columns have roles. Iterating gives its rows in batches, less the blank ones."""

    def __init__(
        self, item: Item, sheet: Sheet, schema: Schema, options: ReadOptions, alone: bool, part: str
    ) -> None:
        self.item, self.sheet, self.schema, self.options = item, sheet, schema, options
        self.part = part
        part = part and f" ({part})"
        self.label = label_of(item, schema.name) + part
        found = schema.match(sheet, options.columns, self.label, alone)
        self.columns = {role: positions[0] for role, positions in found.items()}
        # Several columns may fit one role. They are compared when that role is read.
        self.rivals = {role: positions for role, positions in found.items() if len(positions) > 1}
        source = item.name if isinstance(item, Path) else "DataFrame"
        origin = str(item.resolve() if isinstance(item, Path) else id(item))
        self.report = InputReport(schema.name, source + part, origin)
        if sheet.note:
            self.report.note(sheet.note)
        named = [column for column in schema.chosen(options.columns).values() if column]
        by_position = bool(named) and all(column.isdigit() for column in named)
        self.usage = ColumnUsage(sheet, by_position)
        self.report.usage = self.usage
        self.date_order = (
            options.date_order or sheet.date_order
        )  # Or as a date shows it, for the rest of the file.

    def __iter__(self) -> Iterator[Rows]:
        return self.rows(sorted(set(self.columns.values()).union(*self.rivals.values())))

    def uncounted(self, rows: Rows, frame: pd.DataFrame) -> pd.DataFrame:
        """The parsed rows of a batch, less those that an atlas has counted before."""
        if self.report.tally is None:
            return frame
        dated = frame
        if "time" in frame and frame["time"].isna().all():
            # Dates without a time of day are not used, but tell one day's rows from the next's.
            dated = frame.assign(time=read_times(rows)[0][rows.kept])
        counted = self.report.tally.add(dated)
        self.report.leave_out(SEEN, int(counted.sum()))
        return frame[~counted].reset_index(drop=True) if counted.any() else frame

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
        for table in tables_in(item, schema, options, alone=len(items) == 1):
            if options.tally_for:
                table.report.tally = options.tally_for(schema.name, item, table.part)
            reports.append(table.report)
            options.reports.append(table.report)
            yield table
    require_rows(reports, label_of(items[0], schema.name))


class NoRowsError(InputError):
    """An input gave nothing. One who reads its files apart may pass over that for each."""


def require_rows(reports: Sequence[InputReport], label: str) -> None:
    """Refuse an input that gave nothing."""
    if not any(report.used or SEEN in report.left_out for report in reports):
        reasons = "; ".join(
            f"{reason} ({count:,})" for reason, count in reports[0].left_out.items()
        )
        raise NoRowsError(
            f"{label} has no usable rows. Left out: {reasons}."
            if reasons
            else f"{label} has no rows."
        )
