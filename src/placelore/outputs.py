"""Writing files: never half a file, never over an input, and users' text stays text."""

import json
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from placelore import context
from placelore.errors import InputError
from placelore.text import TEXT

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

PathLike = str | os.PathLike[str]

TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".parquet")
GDAL_DRIVERS = {".geojson": "GeoJSON", ".gpkg": "GPKG"}
MAP_SUFFIXES = (*GDAL_DRIVERS, ".parquet")  # Those that can hold shapes.
SUFFIXES = (*TABLE_SUFFIXES, *GDAL_DRIVERS)

# What a spreadsheet would run as a formula. Apostrophes before it count too, so that taking one
# off always undoes the guard.
_FORMULA = r"'*[=+\-@\t\r]"
_FORMULA_STARTS = tuple("'=+-@\t\r")
_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"


def check_target(
    path: PathLike, inputs: Iterable[PathLike] = (), suffixes: Iterable[str] = ()
) -> Path:
    """Refuse, before any work is done, an output that could not be written, and else return it.

    Args:
        path: The file that is to be written.
        inputs: The files that it must not replace.
        suffixes: The endings that its name may have. With none, any name will do.
    """
    target = Path(path).expanduser()
    allowed = tuple(suffixes)
    if allowed and target.suffix.lower() not in allowed:
        raise InputError(
            f"{target}: cannot tell the format from this name. "
            f"End it with one of {', '.join(allowed)}."
        )
    if target.is_dir():
        raise InputError(f"{target} is a folder. Name a file to write.")
    if not target.parent.is_dir():
        raise InputError(
            f"{target}: the folder {target.parent} does not exist. "
            "Create it, or choose another path."
        )
    # A file is written beside its target and then renamed, so it is the folder that must allow it.
    must_be_writable = target if _is_stream(target) else target.parent
    if not os.access(must_be_writable, os.W_OK):
        raise InputError(
            f"{target}: no permission to write in {target.parent}. Choose another path."
        )
    existing_inputs = (source for source in inputs if Path(source).exists())
    if target.exists() and any(target.samefile(source) for source in existing_inputs):
        raise InputError(
            f"{target} is also an input, and writing would destroy it. Choose another output path."
        )
    return target


def _is_stream(path: Path) -> bool:
    """Tell a pipe or a device, such as /dev/stdout, from a file."""
    return path.exists() and not path.is_file()


@contextmanager
def replacing(path: PathLike, private: bool = False) -> Iterator[Path]:
    """Yield a path beside the target. It takes the target's place only if the block ends well.

    A ``private`` file is readable by its owner alone, from its first byte. Any other keeps the
    target's permissions.
    """
    target = check_target(path)
    if _is_stream(target):
        yield target
        return
    target = target.resolve()
    draft = target.with_name(f".{target.stem[:100]}.{secrets.token_hex(4)}{target.suffix}")
    try:
        if private:
            draft.touch(0o600, exist_ok=False)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists() and not private:
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise InputError(
            f"{path}: could not write ({error.strerror or error}). Any earlier file is intact."
        ) from error
    finally:
        draft.unlink(missing_ok=True)


def _guarded(cells: pd.Series) -> pd.Series:
    """Put an apostrophe before each cell that a spreadsheet would run as a formula."""
    if pd.api.types.is_numeric_dtype(cells) or pd.api.types.is_datetime64_any_dtype(cells):
        return cells
    text = cells.astype(TEXT)
    # This check is far quicker than the patterns, and it seldom finds anything.
    if not text.str.startswith(_FORMULA_STARTS, na=False).any():
        return text
    is_formula = text.str.match(_FORMULA) & ~text.str.fullmatch(_NUMBER)
    return text.mask(is_formula, "'" + text)


def to_csv(table: pd.DataFrame, separator: str = ",") -> str:
    """Return a table as CSV, in which no cell would be run as a formula."""
    # The columns are numbered here, since two of them may have one name.
    columns = {number: _guarded(cells) for number, (_, cells) in enumerate(table.items())}
    header = _guarded(pd.Series(table.columns, dtype=TEXT)).tolist()
    safe = pd.DataFrame(columns, copy=False)
    return safe.to_csv(index=False, header=header, sep=separator, lineterminator="\n")


def to_json(table: pd.DataFrame, lines: bool = False) -> str:
    """Return a table as a JSON array of objects, or with ``lines`` as one object on each line."""
    text = table.to_json(orient="records", lines=lines, force_ascii=False, date_format="iso")
    return text if lines else text + "\n"


def write_text(text: str, path: PathLike) -> None:
    """Write UTF-8 text, whole or not at all."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def has_shapes(table: pd.DataFrame) -> bool:
    """Whether the table is a GeoDataFrame in which some row has a shape."""
    return hasattr(type(table), "geometry") and bool(table.geometry.notna().any())


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    """Write a table in the format that the file's name ends with.

    The formats that hold shapes also keep an answer's context, where other programs pass over it.
    """
    suffix = check_target(path, suffixes=SUFFIXES).suffix.lower()
    if suffix in GDAL_DRIVERS:
        _write_features(table, path, GDAL_DRIVERS[suffix])
    elif suffix == ".parquet":
        _write_parquet(table, path)
    elif suffix in (".json", ".jsonl"):
        write_text(to_json(table, lines=suffix == ".jsonl"), path)
    else:
        separator = "\t" if suffix == ".tsv" else ","
        write_text(to_csv(table, separator), path)


def _is_geodataframe(table: pd.DataFrame) -> bool:
    """Tell so without importing geopandas, which is slow."""
    return hasattr(type(table), "geometry")


def _write_parquet(table: pd.DataFrame, path: PathLike) -> None:
    """Write GeoParquet if the table has any shape, and otherwise plain Parquet."""
    if _is_geodataframe(table) and table.geometry.isna().all():
        written = table.drop(columns="geometry")
    else:
        written = table.copy(deep=False)
    written.attrs = {}
    with replacing(path) as draft:
        written.to_parquet(draft, index=False)
        if context.KEY in table.attrs:
            _add_to_parquet(draft, table.attrs[context.KEY])


def _add_to_parquet(path: Path, text: str) -> None:
    """Put a context among a file's metadata, to which GeoPandas gives no access."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        stored = file.read()
    metadata = {**stored.schema.metadata, context.KEY: text}
    pq.write_table(stored.replace_schema_metadata(metadata), path)


def _write_features(table: pd.DataFrame, path: PathLike, driver: str) -> None:
    """Write a map file through GDAL. A table without shapes gets points at its positions."""
    from pyogrio.errors import DataLayerError, DataSourceError

    if not _is_geodataframe(table):
        table = with_geometry(table, points(table))
    if len(table) and table.geometry.isna().all():
        raise InputError(
            f"{path}: these rows have no position, so they cannot go in a map file. "
            "Use .csv or .parquet."
        )
    kept = {key: text for key, text in table.attrs.items() if key == context.KEY}
    metadata = None
    if driver == "GeoJSON":
        options = {"RFC7946": "YES"}
        if kept:  # For an empty object, GDAL writes a stray comma.
            options["FOREIGN_MEMBERS_COLLECTION"] = json.dumps(kept)
    else:
        # A GeoPackage would take a column called fid for its own key, and geom for its shapes.
        options = {"FID": "gpkg_fid", "GEOMETRY_NAME": "geometry"}
        metadata = kept or None
    with replacing(path) as draft:
        try:
            table.to_file(
                draft,
                driver=driver,
                layer=Path(path).stem,
                index=False,
                layer_options=options,
                layer_metadata=metadata,
            )
        except (DataSourceError, DataLayerError) as error:
            raise OSError(str(error)) from error


def points(table: pd.DataFrame) -> np.ndarray:
    """Return each row's position as a shapely point, or None for a row that has none."""
    import shapely

    if not {"lat", "lon"} <= set(table.columns):
        return np.full(len(table), None)
    lat = pd.to_numeric(table["lat"], errors="coerce").to_numpy(float)
    lon = pd.to_numeric(table["lon"], errors="coerce").to_numpy(float)
    shapes = shapely.points(lon, lat)
    shapes[np.isnan(lat) | np.isnan(lon)] = None
    return shapes


def with_geometry(table: pd.DataFrame, shapes: np.ndarray | None) -> "GeoDataFrame":
    """Return a table as a GeoDataFrame in degrees, with these shapes."""
    import geopandas

    plain = table.drop(columns="geometry", errors="ignore")
    shaped = geopandas.GeoDataFrame(plain, geometry=shapes, crs="EPSG:4326")
    shaped.attrs = table.attrs
    return shaped
