"""Whatever GDAL reads: GeoJSON, TopoJSON, shapefiles, GeoPackage and the rest."""

import struct
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from placelore.errors import InputError
from placelore.inputs.formats.sheets import BATCH_ROWS, Batch, Sheet, column, with_geometry
from placelore.inputs.formats.textfiles import opened, parsed
from placelore.inputs.report import listed
from placelore.inputs.sources import suffix

MAX_GEOJSON_BYTES = 2 * 2**30
_JSON = (".geojson", ".json", ".topojson")


@contextmanager
def gdal(path: Path) -> Iterator[Any]:
    """pyogrio, with its complaints about a file turned into ours."""
    import pyogrio

    warnings.filterwarnings("ignore", module=r"pyogrio\.", category=RuntimeWarning)
    warnings.filterwarnings("ignore", r"driver \w+ does not support open option DATE_AS_STRING")
    try:
        yield pyogrio
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        cause = str(error).split("; It might help")[0].split(" Set SHAPE_RESTORE_SHX")[0][:300]
        raise InputError(
            f"{path} is damaged or not a known kind of table or map file: {cause}"
        ) from error


def layers(path: Path, polygons: bool, members: Sequence[str] = ()) -> list[tuple[str, Sheet]]:
    """A file's layers with their names: those of polygons, or else those of points, where it has several.

    ``members`` are the map files within a zip.
    """
    address = str(path.absolute())
    if path.suffix.lower() == ".gz":
        address = f"/vsigzip/{address}"
    if path.suffix.lower() == ".shp":
        _check_shapefile(path)
    with gdal(path) as pyogrio:
        if suffix(path) in _JSON and not _is_topology(path):
            return [("", _geojson(pyogrio, path, address))]
        addresses = [f"/vsizip/{address}/{member}" for member in members] or [address]
        found = [
            (a, name, kind) for a in addresses for name, kind in pyogrio.list_layers(a) if kind
        ]
        wanted = ("Polygon", "Surface", "Unknown", "Collection") if polygons else ("Point",)
        everything = found
        found = [layer for layer in found if any(word in layer[2] for word in wanted)] or found
        if not found:
            raise InputError(f"{path} has no layer with geometry.")
        sheets = [(str(name), _layer(pyogrio, path, address, name)) for address, name, _ in found]
    if len(sheets) > 1:
        sheets = _of_one_kind(sheets, 2 if polygons else 0)
    others = [str(layer[1]) for layer in everything if layer not in found]
    if others:
        first = sheets[0][1]
        first.note = "; ".join(filter(None, [first.note, f"layers not read: {listed(others)}"]))
    return sheets


def _of_one_kind(sheets: list[tuple[str, Sheet]], dimension: int) -> list[tuple[str, Sheet]]:
    """KML's folders do not say what they hold. Those without shapes of this dimension are left out and counted."""
    import shapely

    def dimensions(sheet: Sheet) -> list[int]:
        batches = sheet.batches([sheet.header.index("geometry")])
        shapes = (shapely.from_wkb(cells.to_pylist(), on_invalid="fix") for _, (cells,) in batches)
        return [each for some in shapes for each in shapely.get_dimensions(some).tolist()]

    held = [(layer, dimensions(layer[1])) for layer in sheets]
    kept = [layer for layer, own in held if dimension in own]
    reason = f"in a layer with no {'polygons' if dimension else 'points'}"
    for _, first in kept[:1]:
        first.left_out[reason] = sum(len(own) for _, own in held if dimension not in own)
    return kept or [layer for layer, own in held if own] or sheets[:1]


def _is_topology(path: Path) -> bool:
    with opened(path) as stream:
        return b'"arcs"' in stream.read(2**16)


def _check_shapefile(path: Path) -> None:
    """GDAL reads what is left of a shapefile without a word, so hold each part to the length that its header states."""
    table = next(filter(Path.exists, (path.with_suffix(".dbf"), path.with_suffix(".DBF"))), None)
    if table is None:
        raise InputError(
            f"{path}: its .dbf file, which holds the ids and names, is missing. Put it beside the .shp."
        )
    with path.open("rb") as shapes, table.open("rb") as records:
        (words,) = struct.unpack(">24xI", shapes.read(28).ljust(28, b"\1"))
        count, start, width = struct.unpack("<4xIHH", records.read(12).ljust(12, b"\1"))
    for part, length in ((path, 2 * words), (table, start + count * width)):
        if part.stat().st_size < length:
            raise InputError(
                f"{part} is damaged: it is shorter than its header says. Copy or download it again."
            )


def _geojson(pyogrio: Any, path: Path, address: str) -> Sheet:
    """GDAL drops what it cannot read without a word, and renumbers ids, so hold its result against the document."""
    with opened(path) as stream:
        if len(raw := stream.read(MAX_GEOJSON_BYTES + 1)) > MAX_GEOJSON_BYTES:
            raise InputError(
                f"{path} is over 2 GiB, the limit for GeoJSON. Save it as GeoParquet or a GeoPackage."
            )
    meta, table = pyogrio.read_arrow(address, layer=0, DATE_AS_STRING="YES")
    whole = parsed(
        raw.decode("utf-8-sig"), str(path), strict=False, parse_float=str, object_hook=_outline
    )
    features = whole["features"] if whole.get("type") == "FeatureCollection" else []
    sizes = [len(shape or b"") for shape in table[-1].to_pylist()] if features else []
    for number, feature in enumerate(features, 1):
        if not isinstance(feature, dict) or feature.get("type") != "Feature":
            raise InputError(
                f'{path}, feature {number} is not GeoJSON: it must have "type": "Feature", spelt so.'
            )
        points = (
            geometry.get("points", 0)
            if isinstance(geometry := feature.get("geometry"), dict)
            else 0
        )
        if sum(sizes[number - 1 : number]) < points * 16:  # The bytes of a point in WKB.
            raise InputError(
                f"{path}, feature {number}: its geometry is not GeoJSON. Coordinates must be numbers, without quotes, "
                "in as many brackets as its type needs. Mend it, or export the file again."
            )
    ids = [feature.get("id", number) for number, feature in enumerate(features)]
    if "id" not in table.column_names and ids != list(range(len(ids))):
        table = table.add_column(0, "id", column([feature.get("id") for feature in features]))
    return _sheet(meta, table)


def _outline(members: dict[str, Any]) -> dict[str, Any]:
    """An object without its properties, and with the number of its points in place of its coordinates."""
    kept = {name: members[name] for name in members.keys() & {"type", "id", "features", "geometry"}}
    return {**kept, "points": _points(members["coordinates"])} if "coordinates" in members else kept


def _points(nested: object) -> int:
    if not isinstance(nested, list) or not nested or not isinstance(nested[0], list):
        return int(isinstance(nested, list) and any(value is not None for value in nested))
    return (
        sum(map(_points, nested)) if nested[0] and isinstance(nested[0][0], list) else len(nested)
    )


def _layer(pyogrio: Any, path: Path, address: str, layer: str) -> Sheet:
    meta, table = pyogrio.read_arrow(address, layer=layer, return_fids=True)
    note = ""
    try:
        table.validate(full=True)
    except pa.ArrowInvalid:
        if not address.lower().endswith(".shp"):
            raise InputError(f"{path} is not in UTF-8. Save it as UTF-8.") from None
        meta, table = pyogrio.read_arrow(address, layer=layer, return_fids=True, encoding="cp1252")
        note = "read as cp1252; if letters look wrong, name its encoding in a .cpg file"
    own, *fields = (
        table.column_names
    )  # A feature's own number is an id only where the file gives it a name.
    return _sheet(
        meta,
        table.remove_column(0) if own.lower() in ("ogc_fid", "fid") or own in fields else table,
        note,
    )


def _sheet(meta: dict[str, Any], table: pa.Table, note: str = "") -> Sheet:
    names = table.column_names
    shape = meta["geometry_name"] or "wkb_geometry"

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        for start in range(0, len(table), BATCH_ROWS):
            part = table.slice(start, BATCH_ROWS)
            yield (
                np.arange(len(part)) + start + 1,
                [pa.concat_arrays(part[i].chunks) for i in wanted],
            )

    header = (
        with_geometry(names, len(names) - 1 - names[::-1].index(shape)) if shape in names else names
    )
    return Sheet(header, batches, "feature", meta["crs"], note=note)
