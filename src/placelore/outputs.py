"""Writing files: never half a file, never over an input, and users' text stays text."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from placelore.errors import InputError
from placelore.text import TEXT

PathLike = str | os.PathLike[str]

TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".parquet")
GDAL_DRIVERS = {".geojson": "GeoJSON", ".gpkg": "GPKG"}
MAP_SUFFIXES = (*GDAL_DRIVERS, ".parquet")  # Those that can hold shapes.
SUFFIXES = (*TABLE_SUFFIXES, *GDAL_DRIVERS)

# What a spreadsheet would run. Apostrophes before it count too, so that taking one off always undoes the guard.
_FORMULA = r"'*[=+\-@\t\r]"
_FORMULA_STARTS = tuple("'=+-@\t\r")
_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"


def check_target(
    path: PathLike, inputs: Iterable[PathLike] = (), suffixes: Iterable[str] = ()
) -> Path:
    """Refuse, before any work is done, an output that could not be written or would replace an input."""
    target, allowed = Path(path).expanduser(), tuple(suffixes)
    if allowed and target.suffix.lower() not in allowed:
        raise InputError(
            f"{target}: cannot tell the format from this name. End it with one of {', '.join(allowed)}."
        )
    if target.is_dir():
        raise InputError(f"{target} is a folder. Name a file to write.")
    if not target.parent.is_dir():
        raise InputError(
            f"{target}: the folder {target.parent} does not exist. Create it, or choose another path."
        )
    if not os.access(target if _is_stream(target) else target.parent, os.W_OK):
        raise InputError(
            f"{target}: no permission to write in {target.parent}. Choose another path."
        )
    if target.exists() and any(
        Path(source).exists() and target.samefile(source) for source in inputs
    ):
        raise InputError(
            f"{target} is also an input, and writing would destroy it. Choose another output path."
        )
    return target


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()


@contextmanager
def replacing(path: PathLike, private: bool = False) -> Iterator[Path]:
    """Yield a path beside the target. It takes the target's place only if the block ends well.

    A ``private`` file is readable by its owner alone, from its first byte. Any other keeps the target's permissions.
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
    if pd.api.types.is_numeric_dtype(cells) or pd.api.types.is_datetime64_any_dtype(cells):
        return cells
    text = cells.astype(TEXT)
    starts = text.str.startswith(
        _FORMULA_STARTS, na=False
    )  # Far quicker than the patterns, and seldom true.
    return (
        text.mask(text.str.match(_FORMULA) & ~text.str.fullmatch(_NUMBER), "'" + text)
        if starts.any()
        else text
    )


def to_csv(table: pd.DataFrame, separator: str = ",") -> str:
    """CSV in which a cell that a spreadsheet would run as a formula starts with an apostrophe."""
    safe = pd.DataFrame(
        {i: _guarded(cells) for i, (_, cells) in enumerate(table.items())}, copy=False
    )
    header = _guarded(pd.Series(table.columns, dtype=TEXT)).tolist()
    return safe.to_csv(index=False, header=header, sep=separator, lineterminator="\n")


def to_json(table: pd.DataFrame, lines: bool = False) -> str:
    """A JSON array of objects, or one object a line."""
    text = table.to_json(orient="records", lines=lines, force_ascii=False, date_format="iso")
    return text if lines else text + "\n"


def write_text(text: str, path: PathLike) -> None:
    """Write UTF-8 text, whole or not at all."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    """Write a table in the format that the file's name ends with. A GeoDataFrame's Parquet is GeoParquet."""
    suffix = check_target(path, suffixes=SUFFIXES).suffix.lower()
    shaped = hasattr(type(table), "geometry")
    if suffix in GDAL_DRIVERS:
        _write_features(
            table if shaped else with_geometry(table, points(table)), path, GDAL_DRIVERS[suffix]
        )
    elif suffix == ".parquet":
        with replacing(path) as draft:
            plain = (
                table.drop(columns="geometry")
                if shaped and table.geometry.isna().all()
                else table.copy(deep=False)
            )
            plain.attrs = {}
            plain.to_parquet(draft, index=False)
    elif suffix in (".json", ".jsonl"):
        write_text(to_json(table, lines=suffix == ".jsonl"), path)
    else:
        write_text(to_csv(table, "\t" if suffix == ".tsv" else ","), path)


def _write_features(table: Any, path: PathLike, driver: str) -> None:
    from pyogrio.errors import DataLayerError, DataSourceError

    if len(table) and table.geometry.isna().all():
        raise InputError(
            f"{path}: these rows have no position, so they cannot go in a map file. Use .csv or .parquet."
        )
    # A GeoPackage takes a column called fid for its own key, and one called geom for its shapes.
    options = (
        {"RFC7946": "YES"}
        if driver == "GeoJSON"
        else {"FID": "gpkg_fid", "GEOMETRY_NAME": "geometry"}
    )
    with replacing(path) as draft:
        try:
            table.to_file(
                draft, driver=driver, layer=Path(path).stem, index=False, layer_options=options
            )
        except (DataSourceError, DataLayerError) as error:
            raise OSError(str(error)) from error


def points(table: pd.DataFrame) -> Any:
    """The rows' positions as shapes, or None for a row that has none."""
    import shapely

    if not {"lat", "lon"} <= set(table.columns):
        return [None] * len(table)
    lon, lat = (
        pd.to_numeric(table[axis], errors="coerce").to_numpy(float) for axis in ("lon", "lat")
    )
    shapes = shapely.points(lon, lat)
    shapes[pd.isna(lon + lat)] = None
    return shapes


def with_geometry(table: Any, shapes: Any) -> pd.DataFrame:
    """The table as a GeoDataFrame in degrees."""
    import geopandas

    shaped = geopandas.GeoDataFrame(
        table.drop(columns="geometry", errors="ignore"), geometry=shapes, crs="EPSG:4326"
    )
    shaped.attrs = table.attrs
    return shaped
