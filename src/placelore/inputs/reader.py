"""The one way into any table: open it, match its columns to roles, and stream its rows."""

import re
import zipfile
import zlib
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeAlias, cast

import numpy as np
import pandas as pd
import pyarrow as pa

from placelore.errors import InputError
from placelore.inputs import sources
from placelore.inputs.fingerprints import SEEN
from placelore.inputs.formats import (
    databases,
    delimited,
    jsonfiles,
    mapfiles,
    matrices,
    nested,
    osm,
    sheets,
    workbooks,
)
from placelore.inputs.formats.headings import ID_COLUMNS, Search
from placelore.inputs.formats.sheets import Sheet
from placelore.inputs.formats.streams import Stream
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.cells import Rows, as_text
from placelore.inputs.parsing.dates import read_times
from placelore.inputs.parsing.roles import Schema, find, key
from placelore.inputs.parsing.usage import ColumnUsage
from placelore.inputs.publishers import openstreetmap
from placelore.inputs.publishers.known import LAYOUTS
from placelore.inputs.report import InputReport, listed
from placelore.inputs.sources import Item, Source

MAX_UNPACKED_BYTES = 8 * 2**30
_SHOWN_LETTERS = 300  # A library's own error is cut to this length.
_POSITION = re.compile("[1-9][0-9]?")  # The user may name a column by its number, from 1 to 99.
# A file in a zip is passed over if its name starts like this.
_NOT_DATA = re.compile(r"(?i)[._]|readme|licen[cs]e")
# A file that is named like this describes the data, and is read only if no other will do.
_ABOUT_DATA = re.compile(r"(?i)^meta_|meta.?data|notes|dictionary|codebook|table.title")
_ZIPPED_TABLE_SUFFIXES = sources.TEXT_SUFFIXES + sources.JSON_SUFFIXES
# The libraries raise these when a file is damaged.
_DAMAGE = (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError, pa.ArrowException)

# A sheet with its name, which is empty unless its file may hold several.
NamedSheet: TypeAlias = tuple[str, Sheet]


@contextmanager
def readable(label: object) -> Iterator[None]:
    """Turn the ways in which a file can be damaged into one message."""
    try:
        yield
    except RecursionError:
        raise InputError(f"{label} is nested too deeply. Give flat rows.") from None
    except UnicodeError as error:
        raise InputError(
            f"{label} is not in one encoding throughout, or not in the one that was named. "
            "Name its encoding with --encoding, such as cp1252 or cp932, or save it as UTF-8."
        ) from error
    except _DAMAGE as error:
        cause = str(error)[:_SHOWN_LETTERS].rstrip(".")
        raise InputError(f"{label} cannot be read: {cause}. Is it damaged or cut short?") from error


def label_of(item: Item, table: str) -> str:
    """What messages call a file, a frame or a stream."""
    if isinstance(item, Path | databases.Database):
        return str(item)
    return f"the {table} {sources.name_of(item)}"


def title_of(item: Item) -> str:
    """A file's name without its endings, or a table's name in its database. Others have none."""
    if isinstance(item, Path):
        return stem(item)
    if isinstance(item, databases.SQLite):
        return item.table or item.path.stem
    return item.table if isinstance(item, Stream) else ""


def stem(path: Path) -> str:
    """A file's name without the endings that tell its format."""
    name = path.name
    for ending in (".gz", ".bz2", ".zip", sources.suffix(path), ".shp", ".osm", ".geo"):
        if ending and name.lower().endswith(ending) and len(name) > len(ending):
            name = name[: -len(ending)]
    return name


def items_of(source: Source, table: str) -> list[Item]:
    """The files and frames of a source, of which there must be at least one."""
    items = sources.expand(source)
    if not items:
        raise InputError(f"The list of {table} is empty. Name at least one file.")
    return items


def open_layers(item: Item, schema: Schema, options: ReadOptions) -> list[NamedSheet]:
    """The sheets of a file or frame, with their objects flattened and any known layout applied."""
    label = label_of(item, schema.name)
    named = _named_columns(schema, options)
    positions = 0  # If all columns are named by number, this is the highest of those numbers.
    is_mapped = any(flag.startswith(f"{schema.name}.") for flag in options.columns)
    if is_mapped and named and all(_POSITION.fullmatch(name) for name in named):
        positions = max(int(name) for name in named)

    # If columns are named by position, a row with a cell "1" is no better a header for that.
    mapped = {} if positions else options.columns

    def score(header: Sequence[str]) -> int:
        """The number of roles that a header has, and USABLE more if they are enough."""
        header = header[: sheets.MAX_COLUMNS]
        found = schema.candidates(header, mapped)
        known = any(layout.fits(schema.name, header) for layout in LAYOUTS)
        if known or schema.form(found):
            return len(found) + sheets.USABLE
        return len(found)

    search = Search(score, positions, options.encoding, schema.known)
    with readable(label):
        if isinstance(item, Path):
            found = _opened(item, schema, options, search)
        elif isinstance(item, Stream):
            found = [("", item.sheet(partial(_fitting, label, schema, search)))]
        else:
            found = [("", sheets.from_frame(item))]
        return [(name, _translated(sheet, schema, options, label)) for name, sheet in found]


def _fitting(label: str, schema: Schema, search: Search, headers: dict[str, list[str]]) -> str:
    """The one table of a database that has the needed columns, or the one of those named so."""
    fitting = [name for name, header in headers.items() if search.score(header) >= sheets.USABLE]
    named_so = [name for name in fitting if schema.name.removesuffix("s") in name.lower()]
    # A guide's places need only an id, but so many tables have one that it tells nothing.
    located = [name for name in fitting if _has_position(schema.candidates(headers[name], {}))]
    for names in (list(headers), fitting, named_so, located if schema.name == "places" else []):
        if len(names) == 1:
            return names[0]
    doubt = "several tables could be" if fitting else "no table has the usual columns of"
    advice = databases.with_tables(fitting or list(headers))
    raise InputError(f"{label}: {doubt} the {schema.name}. {advice}")


def _has_position(roles: Container[str]) -> bool:
    return "lat" in roles or "geometry" in roles


def _named_columns(schema: Schema, options: ReadOptions) -> list[str]:
    """The columns of a table that the user named."""
    return [name for name in schema.chosen(options.columns).values() if name]


def _translated(sheet: Sheet, schema: Schema, options: ReadOptions, label: str) -> Sheet:
    """A sheet with a column for each field of its objects, and the roles of its known layout."""
    if len(sheet.header) > sheets.MAX_COLUMNS:
        raise InputError(f"{label} has over {sheets.MAX_COLUMNS:,} columns, which is the limit.")

    # A look at the first rows for objects takes time. So it is kept for tables in which objects are
    # usual, and for those that lack a column.
    named = _named_columns(schema, options)
    has_named = all(find(sheet.header, name, positions=True) for name in named)
    has_needed = schema.form(schema.candidates(sheet.header, options.columns, sheet)) is not None
    if schema.name == "trips" and (named or not has_needed):
        pairs = matrices.melted(sheet)
        if pairs is not None and named:
            raise InputError(
                f"{label} is a matrix: its columns are named as its rows are. "
                "It is read as it stands, so give no --map for the trips."
            )
        if pairs is not None:
            return pairs
    usual = schema.name == "places" or "user" in sheet.header
    fields = sheet.fields
    if not fields and (usual or not has_named or not has_needed):
        fields = nested.sampled(sheet)
    if fields:
        sheet = nested.flattened(sheet, fields)

    for layout in LAYOUTS:
        if layout.fits(schema.name, [*sheet.header, sheet.listed_as]):
            return layout.applied(sheet)
    return sheet


def _opened(path: Path, schema: Schema, options: ReadOptions, search: Search) -> list[NamedSheet]:
    """The sheets of a file, as the reader of its format gives them."""
    suffix = sources.suffix(path)
    polygons = schema.name == "regions"
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path} is empty.")
    if suffix in (".pbf", ".osm") or osm.is_extract(path):
        extract = osm.open_extract(path, options.last_extract)
        if polygons:
            return [("", openstreetmap.regions(extract))]
        return [("", openstreetmap.places(extract, options.ground and options.ground.bounds))]
    if suffix in sources.PARQUET_SUFFIXES:
        return [("", sheets.from_parquet(path))]
    if suffix in sources.WORKBOOK_SUFFIXES:
        return [("", workbooks.from_workbook(path, search))]
    if suffix == ".zip":
        return _unzipped(path, schema, search)
    sheet = _from_text(path, search)
    if sheet:
        return [("", sheet)]
    return mapfiles.layers(path, polygons, search.encoding)


def _from_text(path: Path, search: Search) -> Sheet | None:
    """A delimited or JSON table as a sheet, or None if the file is neither."""
    suffix = sources.suffix(path)
    if suffix in sources.TEXT_SUFFIXES or not suffix:
        return delimited.from_delimited(path, search)
    if suffix in sources.JSON_SUFFIXES:
        return jsonfiles.from_json(path, search)
    return None


def _unzipped(path: Path, schema: Schema, search: Search) -> list[NamedSheet]:
    """The files of a zip that hold the table.

    Map files come before other tables, unless those are in a publisher's layout. So of a GTFS feed
    the stops are read, and not the zones.
    """
    members = _members(path, zipfile.ZipFile(path))
    maps = [name for name in members if name.lower().endswith(sources.ZIPPED_MAP_SUFFIXES)]
    names = [name for name in members if name.lower().endswith(_ZIPPED_TABLE_SUFFIXES)]
    tables = []
    for name in names:
        try:
            sheet = _from_text(members[name], search)
        except (InputError, UnicodeError):
            if maps or _ABOUT_DATA.search(Path(name).name):  # It may be no table at all.
                continue
            raise
        if sheet:
            tables.append((name, sheet))

    data = [(name, sheet) for name, sheet in tables if not _ABOUT_DATA.search(Path(name).name)]
    found = _best_fitting(data, search) or _usable(data, search) or _usable(tables, search)
    headers = [sheet.header for _, sheet in found]
    is_known = any(layout.fits(schema.name, header) for layout in LAYOUTS for header in headers)
    if maps and not is_known:
        layers = mapfiles.layers(path, schema.name == "regions", search.encoding, maps)
        if _usable(layers, search) or not found:
            found = layers
    if tables and not found:  # The nearest gives the message about what it lacks.
        found = [max(data or tables, key=lambda table: search.score(table[1].header))]
    if not found:
        books = [name for name in members if name.lower().endswith(sources.WORKBOOK_SUFFIXES)]
        found = [(name, workbooks.from_workbook(members[name], search)) for name in books]
    if not found:
        raise InputError(
            f"{path} holds no CSV, JSON, workbook or map file. Unpack it, and name the file inside."
        )

    read = {name for name, _ in found}
    unread = [name for name in (*maps, *names) if name not in read]
    _, first = found[0]
    if first.unit == "feature":  # Layers are not named as their files are.
        unread = names
    if unread:
        first.note = sheets.joined_notes(first.note, f"files not read: {listed(unread)}")
    return found


def _best_fitting(tables: list[NamedSheet], search: Search) -> list[NamedSheet]:
    """Those of some tables that name the most regions, as a census has a file for each level."""
    if search.known is None or len(tables) < 2:
        return []
    fits = {}
    for name, sheet in tables:
        wanted = range(min(len(sheet.header), ID_COLUMNS))
        fits[name] = sum(search.fit(map(as_text, cells)) for _, cells in sheet.batches(wanted))
    # A file with the columns of a good one is a further part of it, however short.
    headers = [sheet.header for name, sheet in tables if fits[name] > max(fits.values()) / 2]
    return [(name, sheet) for name, sheet in tables if fits[name] and sheet.header in headers]


def _members(path: Path, archive: zipfile.ZipFile) -> dict[str, Path]:
    """The files in a zip by name, with the tables of the zips within it, as a year has months."""
    entries = {entry.filename: (archive, entry) for entry in archive.infolist()}
    for name in list(entries):
        if name.lower().endswith(".zip") and not _NOT_DATA.match(Path(name).name):
            _, packed = entries.pop(name)
            _check_unpacked(path, packed.file_size)
            inner = zipfile.ZipFile(archive.open(name))
            for entry in inner.infolist():
                if entry.filename.lower().endswith(_ZIPPED_TABLE_SUFFIXES):
                    entries[f"{name}/{entry.filename}"] = (inner, entry)
    _check_unpacked(path, sum(entry.file_size for _, entry in entries.values()))
    return {
        name: cast(Path, zipfile.Path(holder, entry.filename))  # It has all that is asked of one.
        for name, (holder, entry) in sorted(entries.items())
        if entry.file_size and not _NOT_DATA.match(Path(name).name)
    }


def _check_unpacked(path: Path, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path} unpacks to over 8 GiB, the limit for a zip. "
            "Unpack it, and name the files inside."
        )


def _usable(found: list[NamedSheet], search: Search) -> list[NamedSheet]:
    """Those of some sheets that have the needed columns, or all if those are named by position."""
    if search.positions:
        return found
    return [(name, sheet) for name, sheet in found if search.score(sheet.header) >= sheets.USABLE]


def _series(name: str) -> str:
    """The letters of a file's name, which the files of each month or part have in common."""
    return re.sub(r"[\W\d_]+", "", Path(name).name.lower().partition(".csv")[0])


def tables_in(item: Item, schema: Schema, options: ReadOptions, alone: bool) -> list["Table"]:
    """The table in a file or frame, which is ``alone`` if its input has no other.

    It may come in parts: the folders of a KML file, or those files of a zip whose headers differ
    only in their spelling, or whose names differ only in their numbers.
    """
    found = open_layers(item, schema, options)
    _, first = found[0]
    if len(found) == 1:
        return [Table(item, first, schema, options, alone, "")]
    folders = isinstance(item, Path) and sources.suffix(item) in (".kml", ".kmz")
    headers = {frozenset(map(key, sheet.header)) for _, sheet in found}
    series = {_series(name) for name, _ in found}
    alike = first.unit != "feature" and min(len(headers), len(series)) == 1
    if not (folders or alike):
        names = ", ".join(repr(name) for name, _ in found)
        raise InputError(
            f"{item}: layers {names} could each be the {schema.name}. "
            "Save one as a file of its own."
        )
    return [Table(item, sheet, schema, options, alone, name) for name, sheet in found]


class Table:
    """A sheet whose columns have roles. Iterating gives its rows in batches, less blank ones.

    ``part`` names the sheet, if its file has several. ``columns`` has the position of each role's
    column.
    """

    def __init__(
        self, item: Item, sheet: Sheet, schema: Schema, options: ReadOptions, alone: bool, part: str
    ) -> None:
        self.item = item
        self.sheet = sheet
        self.schema = schema
        self.options = options
        self.part = part
        in_brackets = f" ({part})" if part else ""
        self.label = label_of(item, schema.name) + in_brackets
        # If neither the user nor the layout gives the order of day and month, the first date that
        # shows it sets it for the rest of the file.
        self.date_order = options.date_order or sheet.date_order

        found = schema.match(sheet, options.columns, self.label, alone)
        self.columns = {role: positions[0] for role, positions in found.items()}
        # Several columns may fit one role. They are compared when that role is read.
        self.rivals = {role: positions for role, positions in found.items() if len(positions) > 1}

        named = _named_columns(schema, options)
        by_position = bool(named) and all(name.isdigit() for name in named)
        self.usage = ColumnUsage(sheet, by_position)
        source = sources.name_of(item)
        origin = str(item.resolve() if isinstance(item, Path) else id(item))
        self.report = InputReport(schema.name, source + in_brackets, origin, usage=self.usage)
        if sheet.note:
            self.report.note(sheet.note)

    def __iter__(self) -> Iterator[Rows]:
        wanted = set(self.columns.values()).union(*self.rivals.values())
        return self.rows(sorted(wanted))

    def uncounted(self, rows: Rows, frame: pd.DataFrame) -> pd.DataFrame:
        """The parsed rows of a batch, less those that an atlas has counted before."""
        if self.report.tally is None:
            return frame
        dated = frame
        if "time" in frame and frame["time"].isna().all():
            # Dates without a time of day are not used, but tell one day's rows from the next's.
            dates, _ = read_times(rows)
            dated = frame.assign(time=dates[rows.kept])
        counted = self.report.tally.add(dated)
        self.report.leave_out(SEEN, int(counted.sum()))
        return frame[~counted].reset_index(drop=True) if counted.any() else frame

    def whole(self) -> Rows:
        """Every column of every row, as one batch."""
        batches = list(self.rows(range(len(self.sheet.header))))
        if not batches:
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
                if not padding:
                    rows = rows.without_padding()
                if len(rows):
                    yield rows
        for reason, count in self.sheet.left_out.items():
            self.report.read += count
            self.report.leave_out(reason, count)


def open_tables(source: Source, schema: Schema, options: ReadOptions) -> Iterator[Table]:
    """Each file or frame of a source, entered in the run's report.

    After the last, it is an error if no row was of use.
    """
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
    """An input gave no rows. A caller that reads files one by one may catch this and go on."""


def require_rows(reports: Sequence[InputReport], label: str) -> None:
    """Refuse an input that gave nothing."""
    if any(report.used or SEEN in report.left_out for report in reports):
        return
    reasons = [f"{reason} ({count:,})" for reason, count in reports[0].left_out.items()]
    if reasons:
        raise NoRowsError(f"{label} has no usable rows. Left out: {'; '.join(reasons)}.")
    raise NoRowsError(f"{label} has no rows.")
