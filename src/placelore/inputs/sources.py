"""The files and frames that an input stands for."""

import glob
import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Protocol, TypeAlias

import pandas as pd

from placelore.errors import InputError, did_you_mean


class GeoShape(Protocol):
    """A geometry, such as Shapely's."""

    @property
    def wkb(self) -> bytes: ...


Item: TypeAlias = Path | pd.DataFrame
Source: TypeAlias = (
    str | os.PathLike[str] | pd.DataFrame | Sequence["Source"] | Mapping[str, "Source"]
)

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
    """The files of a source, sorted and each once, and then its frames."""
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
        raise InputError(
            f"An input is a path, a DataFrame or a list of those, not {type(source).__name__}."
        )


def _files(name: str) -> list[Path]:
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises on an unknown user)
    if not name or "://" in name:
        raise InputError(
            f"{name!r} is not a file on this computer. Download the data, and give its path."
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
        raise InputError(f"{name}: cannot be read ({error.strerror}).") from error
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
    return [part for item in items if isinstance(item, Path) for part in _parts(item)]


def digest(item: Item) -> str:
    """A hash of the bytes of a file, or the cells of a frame, whatever it is called."""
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
