"""The files, frames and streams that an input stands for."""

import glob
import hashlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeAlias, Union, cast

import pandas as pd

from placelore.errors import InputError, did_you_mean, without_passwords

if TYPE_CHECKING:  # Queries import this module, and need none of the formats.
    from placelore.inputs.formats.streams import Stream


class GeoShape(Protocol):
    """A geometry, such as Shapely's."""

    @property
    def wkb(self) -> bytes: ...


class ArrowStream(Protocol):
    """Anything that gives an Arrow stream, such as a frame of Polars or a relation of DuckDB."""

    def __arrow_c_stream__(self) -> object: ...


class Held(Protocol):
    """What :func:`held` makes of a database or an Arrow stream."""

    def digest(self) -> str: ...


Item: TypeAlias = Union[Path, pd.DataFrame, "Stream"]
_Table: TypeAlias = str | os.PathLike[str] | pd.DataFrame | ArrowStream | Held
Source: TypeAlias = _Table | Sequence["Source"] | Mapping[str, "Source"]

# A name, four numbers, a source of polygons, or a Shapely polygon.
Within: TypeAlias = Source | Sequence[float] | GeoShape

TEXT_SUFFIXES = (
    ".csv",
    ".tsv",
    ".tab",
    ".psv",
    ".txt",
    ".dat",
    ".edges",
    ".inter",
    ".item",
    ".net",
)
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
PARQUET_SUFFIXES = (".parquet", ".geoparquet", ".pq")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
ZIPPED_MAP_SUFFIXES = (".geojson", ".shp", ".gpkg", ".fgb", ".kml")
_MAP_SUFFIXES = (*ZIPPED_MAP_SUFFIXES, ".topojson", ".geojsonl", ".kmz", ".gml", ".pbf", ".osm")
# What a folder stands for. A .txt file in one is more often a note than a table.
_DATA_SUFFIXES = (
    ".csv",
    ".tsv",
    ".zip",
    *JSON_SUFFIXES,
    *PARQUET_SUFFIXES,
    *WORKBOOK_SUFFIXES,
    *_MAP_SUFFIXES,
)
_SIDECARS = (".dbf", ".shx", ".prj", ".cpg", ".sbn", ".sbx", ".qix", ".qmd", ".xml")


def suffix(path: Path) -> str:
    """The ending that tells a file's format, whether or not it is packed."""
    return Path(path.name.lower().removesuffix(".gz").removesuffix(".bz2")).suffix


def expand(source: Source) -> list[Item]:
    """The files of a source, sorted and each once, and then its frames and streams."""
    items = list(_items(source))
    files = {item.resolve(): item for item in items if isinstance(item, Path)}
    return [*sorted(files.values()), *(item for item in items if not isinstance(item, Path))]


def held(source: Source) -> Source:
    """A source with a ``Stream`` for each database and Arrow stream, so that each is fetched once.

    Whatever reads an input more than once starts with this. Nothing is fetched yet.
    """
    from placelore.inputs.formats import databases, streams

    if isinstance(source, str | os.PathLike):
        address = os.fspath(source)
        path = Path(os.path.expanduser(address))  # noqa: PTH111 (Path's raises on an unknown user)
        if not os.path.isfile(path):  # noqa: PTH113 (Path's raises on a long name)
            return databases.database_at(address) or source
        if suffix(path) not in _DATA_SUFFIXES and databases.is_plain_sqlite(path):
            return databases.SQLite(path)
    elif hasattr(source, "__arrow_c_stream__") and not isinstance(source, pd.DataFrame):
        return streams.Stream(source)
    elif isinstance(source, Mapping):
        return {name: held(part) for name, part in source.items()}
    elif isinstance(source, list | tuple):
        return [held(part) for part in source]
    return source


def name_of(item: Item) -> str:
    """What the account calls a file, a frame or a stream."""
    return "DataFrame" if isinstance(item, pd.DataFrame) else item.name


def _items(source: Source) -> Iterable[Item]:
    from placelore.inputs.formats.streams import Stream

    source = held(source)
    if isinstance(source, pd.DataFrame | Stream):
        yield source
    elif isinstance(source, str | os.PathLike):
        for path in _files(os.fspath(source)):  # A pattern may match files of SQLite.
            yield cast(Item, held(path))
    elif isinstance(source, Sequence | Mapping) and not isinstance(source, bytes):
        for part in source.values() if isinstance(source, Mapping) else source:
            yield from _items(part)
    else:
        raise InputError(
            "An input is a path, the address of a database, a DataFrame, an Arrow stream or a list "
            f"of those, not {type(source).__name__}."
        )


def _files(name: str) -> list[Path]:
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises on an unknown user)
    if re.search(r"(?i)\b(host|dbname|password|pwd)\s*=.*[\s;&]\w+\s*=|\bdbname\s*=", name):
        raise InputError("Give a database as a URL: postgresql://USER@HOST/DATABASE?table=NAME")
    if not name or "://" in name:
        raise InputError(
            f"{without_passwords(name)!r} is not a file on this computer, nor a database of SQLite "
            "or PostgreSQL. Download the data, and give its path."
        )
    try:
        if path.is_file() or (path.is_dir() and path.suffix.lower() == ".gdb"):
            return [path]
        if path.is_dir():
            found = [
                file
                for file in _visible(path)
                if suffix(file) in _DATA_SUFFIXES or file.suffix == ".gdb"
            ]
            if not found:
                raise InputError(
                    f"{path}: this folder holds no table or map file. Name the files themselves."
                )
            return found
        if path.exists():
            raise InputError(
                f"{path} is a pipe or a device, and inputs are read more than once. "
                "Save it as a file."
            )
        matches = [Path(match) for match in glob.glob(str(path), recursive=True)]  # noqa: PTH207
        found = [file for file in matches if file.is_file() and suffix(file) not in _SIDECARS]
        found = [file for file in found if not file.name.startswith("~$")]
        if found:
            return found
        nearby = [file.name for file in path.parent.iterdir()] if path.parent.is_dir() else []
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error.strerror}).") from None
    raise InputError(f"{name}: no such file.{did_you_mean(path.name, nearby)}")


def _visible(folder: Path) -> Iterable[Path]:
    """The files of a folder and its partitions (``month=3/``), less hidden and lock files."""
    for path in folder.iterdir():
        if path.is_dir() and "=" in path.name and not path.is_symlink():
            yield from _visible(path)
        elif not path.name.startswith((".", "_", "~$")) and (
            path.is_file() or path.suffix == ".gdb"
        ):
            yield path


def _parts(path: Path) -> list[Path]:
    """The files that together hold one source."""
    if path.is_dir():
        return sorted(file for file in path.iterdir() if file.is_file())
    sidecars = (
        [path.with_suffix(ending) for ending in _SIDECARS[:4]] if suffix(path) == ".shp" else []
    )
    return [path, *filter(Path.is_file, sidecars)]


def paths(*sources: Source | None) -> list[Path]:
    """Every file that the sources stand for, so that no output replaces one."""
    items = [item for source in sources if source is not None for item in expand(source)]
    files = [item if isinstance(item, Path) else getattr(item, "path", None) for item in items]
    return [part for file in files if isinstance(file, Path) for part in _parts(file)]


def digest(item: Item) -> str:
    """A hash of the bytes of a file, or the cells of a frame, whatever it is called."""
    if not isinstance(item, Path | pd.DataFrame):
        return item.digest()
    total = hashlib.sha256()
    if isinstance(item, Path):
        for part in _parts(item):
            try:
                with part.open("rb") as stream:
                    total.update(hashlib.file_digest(stream, "sha256").digest())
            except OSError as error:
                raise InputError(f"{part}: cannot be read ({error.strerror}).") from error
    else:
        from placelore.inputs.formats.sheets import from_frame

        sheet = from_frame(item)
        total.update(repr(sheet.header).encode())
        for _, columns in sheet.batches(range(len(sheet.header))):
            for column in columns:
                values = column.to_pandas()
                values = values.map(repr) if column.type.num_fields else values
                total.update(
                    pd.util.hash_pandas_object(values, index=False, categorize=False)
                    .to_numpy()
                    .tobytes()
                )
    return total.hexdigest()
