"""The options of one run, the files that it names, and the account of what was read."""

import glob
import hashlib
import os
import zoneinfo
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from placelore.errors import InputError, did_you_mean
from placelore.inputs.extents import Extents
from placelore.inputs.roles import TABLES

Item: TypeAlias = Path | pd.DataFrame
Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Sequence["Source"] | Mapping[str, "Source"]

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
PARQUET_SUFFIXES = (".parquet", ".geoparquet", ".pq")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_MAP_SUFFIXES = (
    ".geojson",
    ".topojson",
    ".geojsonl",
    ".json",
    ".shp",
    ".gpkg",
    ".fgb",
    ".kml",
    ".kmz",
    ".gml",
    ".pbf",
    ".osm",
)
# What a folder stands for. A .txt file in one is more often a note than a table.
_DATA_SUFFIXES = (".csv", ".tsv", ".zip", *JSON_LINES_SUFFIXES, *PARQUET_SUFFIXES, *WORKBOOK_SUFFIXES, *_MAP_SUFFIXES)
_SIDECARS = (".dbf", ".shx", ".prj", ".cpg", ".sbn", ".sbx", ".qix", ".qmd", ".xml")


@dataclass
class Account:
    """What became of the rows of one file or frame."""

    table: str
    source: str
    digest: str = ""
    read: int = 0
    left_out: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def used(self) -> int:
        return self.read - sum(self.left_out.values())

    def leave_out(self, reason: str, rows: int) -> None:
        if rows:
            self.left_out[reason] = self.left_out.get(reason, 0) + int(rows)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


@dataclass
class Reading:
    """How to read the inputs of one run, and the account of each."""

    columns: Mapping[str, str] = field(default_factory=dict)
    region_id: Sequence[str] = ()
    timezone: str | None = None
    date_order: str | None = None
    crs: str | None = None
    accounts: list[Account] = field(default_factory=list)
    extents: Extents = field(default_factory=Extents, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        self.columns = {name.strip().lower(): column for name, column in (self.columns or {}).items()}
        self.region_id = (self.region_id,) if isinstance(self.region_id, str) else tuple(self.region_id or ())
        for name in self.columns:
            table, _, role = name.partition(".")
            if table not in TABLES:
                raise InputError(f"--map {name}: write TABLE.ROLE=COLUMN, where TABLE is one of {', '.join(TABLES)}.")
            if role not in TABLES[table].roles:
                raise InputError(f"--map {name}: the roles of {table} are {', '.join(TABLES[table].roles)}.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f"--date-order is dmy or mdy, not {self.date_order!r}.")
        if self.timezone is not None:
            try:
                zoneinfo.ZoneInfo(self.timezone)
            except (KeyError, ValueError, OSError):
                hint = did_you_mean(self.timezone, zoneinfo.available_timezones())
                raise InputError(f"--timezone {self.timezone!r} is not a zone such as Europe/Helsinki.{hint}") from None
        if self.crs is not None:
            import pyproj

            try:
                pyproj.CRS(self.crs)
            except pyproj.exceptions.CRSError:
                raise InputError(f"--crs {self.crs!r} is not a known CRS. Give a code such as EPSG:2263.") from None

    def _whole(self, table: str) -> Account:
        """The account of a table's only source, or else one for all of its sources together."""
        own = [account for account in self.accounts if account.table == table]
        together = [account for account in own if not account.source]
        if together or len(own) == 1:
            return (together or own)[0]
        self.accounts.append(Account(table, ""))
        return self.accounts[-1]

    def leave_out(self, table: str, reason: str, rows: int) -> None:
        """Record rows that a later stage could not use."""
        if rows:
            self._whole(table).leave_out(reason, rows)

    def note(self, table: str, text: str) -> None:
        """Record a remark about a table."""
        self._whole(table).note(text)

    def summary(self) -> list[dict[str, Any]]:
        """The accounts, ready for JSON. One with an empty ``source`` takes up the rows that a table's files gave."""
        entries = [{**asdict(account), "used": account.used} for account in self.accounts]
        for entry in entries:
            if not entry["source"]:
                entry["read"] = sum(a.used for a in self.accounts if a.table == entry["table"] and a.source)
                entry["used"] = max(0, entry["used"] + entry["read"])
        return entries


def describe(summary: list[dict[str, Any]]) -> str:
    """The account of the input, as printed at the end of a run."""
    lines = []
    for entry in summary:
        name = f"{entry['table']}, {entry['source'] or 'all together'}"
        lines.append(f"{name}: {entry['read']:,} read, {entry['used']:,} used")
        if len(entry["notes"]) == 1 and not entry["left_out"]:
            lines[-1] += f"; {entry['notes'][0]}"
            continue
        lines += [f"  {count:,} left out: {reason}" for reason, count in entry["left_out"].items()]
        lines += [f"  {note}" for note in entry["notes"]]
    return "\n".join(lines)


def suffix(path: Path) -> str:
    """The ending that tells a file's format, whether or not it is gzipped."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def expand(source: Source) -> list[Item]:
    """The files and frames that a source stands for. Files are sorted, and one that is named twice comes once."""
    items = list(_items(source))
    files = {item.resolve(): item for item in items if isinstance(item, Path)}
    return [*sorted(files.values()), *(item for item in items if not isinstance(item, Path))]


def _items(source: Source) -> Iterable[Item]:
    if isinstance(source, pd.DataFrame):
        yield source
    elif isinstance(source, str | os.PathLike):
        yield from _files(os.fspath(source))
    elif isinstance(source, Sequence | Mapping) and not isinstance(source, bytes):
        for part in source.values() if isinstance(source, Mapping) else source:
            yield from _items(part)
    else:
        raise InputError(f"An input is a path, a DataFrame or a list of those, not {type(source).__name__}.")


def _files(name: str) -> list[Path]:
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises on an unknown user)
    if not name or "://" in name:
        raise InputError(f"{name!r} is not a file on this computer. Download the data, and give its path.")
    try:
        if path.is_file() or (path.is_dir() and path.suffix.lower() == ".gdb"):
            return [path]
        if path.is_dir():
            found = [file for file in _visible(path) if suffix(file) in _DATA_SUFFIXES or file.suffix == ".gdb"]
            if not found:
                raise InputError(f"{path}: this folder holds no table or map file. Name the files themselves.")
            return found
        if path.exists():
            raise InputError(f"{path} is a pipe or a device, and inputs are read more than once. Save it as a file.")
        matches = [Path(match) for match in glob.glob(str(path), recursive=True)]  # noqa: PTH207
        found = [file for file in matches if file.is_file() and suffix(file) not in _SIDECARS]
        if found := [file for file in found if not file.name.startswith("~$")]:
            return found
        nearby = [file.name for file in path.parent.iterdir()] if path.parent.is_dir() else []
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error.strerror}).") from error
    raise InputError(f"{name}: no such file.{did_you_mean(path.name, nearby)}")


def _visible(folder: Path) -> Iterable[Path]:
    """A folder's files, with those of its partitions (``month=3/``), without hidden, marker and lock files."""
    for path in folder.iterdir():
        if path.is_dir() and "=" in path.name and not path.is_symlink():
            yield from _visible(path)
        elif not path.name.startswith((".", "_", "~$")) and (path.is_file() or path.suffix == ".gdb"):
            yield path


def _parts(path: Path) -> list[Path]:
    """The files that together hold one source."""
    if path.is_dir():
        return sorted(file for file in path.iterdir() if file.is_file())
    sidecars = [path.with_suffix(ending) for ending in _SIDECARS[:4]] if suffix(path) == ".shp" else []
    return [path, *filter(Path.is_file, sidecars)]


def paths(*sources: Source | None) -> list[Path]:
    """Every file that the sources stand for, so that no output replaces one."""
    items = [item for source in sources if source is not None for item in expand(source)]
    return [part for item in items if isinstance(item, Path) for part in _parts(item)]


def digest(item: Item) -> str:
    """A fingerprint of the content, whatever the file is called."""
    total = hashlib.sha256()
    if isinstance(item, Path):
        for part in _parts(item):
            try:
                with part.open("rb") as stream:
                    total.update(hashlib.file_digest(stream, "sha256").digest())
            except OSError as error:
                raise InputError(f"{part}: cannot be read ({error.strerror}).") from error
    else:
        from placelore.inputs.sheets import from_frame

        sheet = from_frame(item)
        total.update(repr(sheet.header).encode())
        for _, columns in sheet.batches(range(len(sheet.header))):
            for column in columns:
                values = column.to_pandas()
                values = values.map(repr) if column.type.num_fields else values
                total.update(pd.util.hash_pandas_object(values, index=False, categorize=False).to_numpy().tobytes())
    return total.hexdigest()
