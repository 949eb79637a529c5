"""Whatever GDAL reads: GeoJSON, TopoJSON, shapefiles, GeoPackage and the rest."""

import struct
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from placelore.errors import InputError
from placelore.inputs.formats.sheets import (
    BATCH_ROWS,
    Batch,
    Sheet,
    column,
    joined_notes,
    with_geometry,
)
from placelore.inputs.formats.textfiles import encoding_in, encoding_note, opened, parsed
from placelore.inputs.report import listed
from placelore.inputs.sources import suffix

MAX_GEOJSON_BYTES = 2 * 2**30
_JSON_SUFFIXES = (".geojson", ".json", ".topojson")
_TOPOLOGY_SEARCH_BYTES = 2**16
_WKB_POINT_BYTES = 16
# Words in GDAL's names for the types of geometry that may be areas.
_AREA_TYPES = ("Polygon", "Surface", "Unknown", "Collection")
# The length of a .shp file, in words of two bytes.
_SHP_HEADER = struct.Struct(">24xI")
# The number of records in a .dbf file, where they start, and the length of each.
_DBF_HEADER = struct.Struct("<4xIHH")
# This byte of a .dbf file gives its code page. Programs write these values whatever the text is in.
_DBF_CODE_PAGE = 29
_NO_CODE_PAGE = (0x00, 0x57)
_DBF_FIELD_BYTES = 32
_DBF_NAME_BYTES = 11
_DBF_SAMPLE_BYTES = 2**26


class _Layer(NamedTuple):
    """A layer that GDAL has found."""

    address: str  # What GDAL opens to read it.
    name: str
    geometry_type: str


@contextmanager
def gdal(path: Path) -> Iterator[ModuleType]:
    """pyogrio, with its complaints about a file turned into ours."""
    import pyogrio

    warnings.filterwarnings("ignore", module=r"pyogrio\.", category=RuntimeWarning)
    warnings.filterwarnings("ignore", r"driver \w+ does not support open option DATE_AS_STRING")
    try:
        yield pyogrio
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        # GDAL's advice is on options that our users cannot set.
        cause = str(error).split("; It might help")[0].split(" Set SHAPE_RESTORE_SHX")[0]
        raise InputError(
            f"{path} is damaged or not a known kind of table or map file: {cause[:300]}"
        ) from error


def layers(
    path: Path, polygons: bool, encoding: str | None, members: Sequence[str] = ()
) -> list[tuple[str, Sheet]]:
    """A map file's layers, each with its name.

    Of several layers, those of polygons are taken if ``polygons`` is true, and otherwise those of
    points. If the file is a zip, ``members`` are the map files within it.
    """
    address = str(path.absolute())
    if path.suffix.lower() == ".gz":
        address = f"/vsigzip/{address}"
    if path.suffix.lower() == ".shp":
        _check_shapefile(path)
    with gdal(path) as pyogrio:
        if suffix(path) in _JSON_SUFFIXES and not _is_topology(path):
            return [("", _geojson(pyogrio, path, address, encoding))]
        addresses = [f"/vsizip/{address}/{member}" for member in members] or [address]
        found = [
            _Layer(each, str(name), geometry_type)
            for each in addresses
            for name, geometry_type in pyogrio.list_layers(each)
            if geometry_type
        ]
        if not found:
            raise InputError(f"{path} has no layer with geometry.")
        types = _AREA_TYPES if polygons else ("Point",)
        fitting = [layer for layer in found if any(word in layer.geometry_type for word in types)]
        taken = fitting or found
        sheets = [(layer.name, _read_layer(pyogrio, path, layer, encoding)) for layer in taken]

    if len(sheets) > 1:
        sheets = _of_one_kind(sheets, polygons)
    others = [layer.name for layer in found if layer not in taken]
    if others:
        _, first = sheets[0]
        first.note = joined_notes(first.note, f"layers not read: {listed(others)}")
    return sheets


def _of_one_kind(sheets: list[tuple[str, Sheet]], polygons: bool) -> list[tuple[str, Sheet]]:
    """The layers that hold polygons, or points. The rows of the others are counted as left out.

    KML's folders do not declare what they hold, so the shapes themselves are looked at.
    """
    dimension = 2 if polygons else 0
    kept = []
    filled = []
    left_out = 0
    for name, sheet in sheets:
        dimensions = _dimensions(sheet)
        if dimensions:
            filled.append((name, sheet))
        if dimension in dimensions:
            kept.append((name, sheet))
        else:
            left_out += len(dimensions)
    if not kept:
        return filled or sheets[:1]
    _, first = kept[0]
    first.left_out[f"in a layer with no {'polygons' if polygons else 'points'}"] = left_out
    return kept


def _dimensions(sheet: Sheet) -> list[int]:
    """The dimension of each shape: 0 for a point, 1 for a line and 2 for an area."""
    import shapely

    dimensions = []
    for _, (cells,) in sheet.batches([sheet.header.index("geometry")]):
        shapes = shapely.from_wkb(cells.to_pylist(), on_invalid="fix")
        dimensions += shapely.get_dimensions(shapes).tolist()
    return dimensions


def _is_topology(path: Path) -> bool:
    """Whether a JSON file is TopoJSON, whatever it is called."""
    with opened(path) as stream:
        return b'"arcs"' in stream.read(_TOPOLOGY_SEARCH_BYTES)


def _check_shapefile(path: Path) -> None:
    """Hold each part of a shapefile to the length that its header states.

    GDAL reads what is left of a file that was cut short, and says nothing.
    """
    tables = [path.with_suffix(".dbf"), path.with_suffix(".DBF")]
    table = next((table for table in tables if table.exists()), None)
    if table is None:
        raise InputError(
            f"{path}: its .dbf file, which holds the ids and names, is missing. "
            "Put it beside the .shp."
        )
    (words,) = _file_header(path, _SHP_HEADER)
    records, start, record_bytes = _file_header(table, _DBF_HEADER)
    lengths = {path: 2 * words, table: start + records * record_bytes}
    for part, length in lengths.items():
        if part.stat().st_size < length:
            raise InputError(
                f"{part} is damaged: it is shorter than its header says. Copy or download it again."
            )


def _file_header(path: Path, layout: struct.Struct) -> tuple[int, ...]:
    """The numbers at the start of a file. Bytes that it lacks read as 1, so it seems cut short."""
    with path.open("rb") as stream:
        return layout.unpack(stream.read(layout.size).ljust(layout.size, b"\1"))


def _geojson(pyogrio: ModuleType, path: Path, address: str, named: str | None) -> Sheet:
    """A GeoJSON file as a sheet.

    GDAL silently drops what it cannot read, and renumbers ids, so its result is checked against
    the document itself.
    """
    with opened(path) as stream:
        raw = stream.read(MAX_GEOJSON_BYTES + 1)
    if len(raw) > MAX_GEOJSON_BYTES:
        raise InputError(
            f"{path} is over 2 GiB, the limit for GeoJSON. Save it as GeoParquet or a GeoPackage."
        )
    encoding = encoding_in(raw, named, path)
    text = raw.decode(encoding)
    source = address if encoding.startswith("utf-8") else text.encode()  # GDAL reads only UTF-8.
    meta, table = pyogrio.read_arrow(source, layer=0, DATE_AS_STRING="YES")
    document = parsed(text, str(path), strict=False, parse_float=str, object_hook=_outline)
    features = document["features"] if document.get("type") == "FeatureCollection" else []
    if features:
        _check_features(path, features, table[-1].to_pylist())

    ids = [feature.get("id", number) for number, feature in enumerate(features)]
    only_counts_rows = ids == list(range(len(ids)))
    if "id" not in table.column_names and not only_counts_rows:
        table = table.add_column(0, "id", column([feature.get("id") for feature in features]))
    return _sheet(meta, table, encoding_note(encoding))


def _check_features(path: Path, features: list[object], shapes: list[bytes | None]) -> None:
    """Stop at a feature that GDAL passed over, or whose WKB is too short for all its points."""
    for index, feature in enumerate(features):
        where = f"{path}, feature {index + 1}"
        if not isinstance(feature, dict) or feature.get("type") != "Feature":
            raise InputError(f'{where} is not GeoJSON: it must have "type": "Feature", spelt so.')
        geometry = feature.get("geometry")
        points = geometry.get("points", 0) if isinstance(geometry, dict) else 0
        shape = shapes[index] if index < len(shapes) else None
        if len(shape or b"") < points * _WKB_POINT_BYTES:
            raise InputError(
                f"{where}: its geometry is not GeoJSON. Coordinates must be numbers, without "
                "quotes, in as many brackets as its type needs. Mend it, or export the file again."
            )


def _outline(members: dict[str, object]) -> dict[str, object]:
    """An object without its properties, and with a number of points in place of its coordinates."""
    kept = {name: members[name] for name in members.keys() & {"type", "id", "features", "geometry"}}
    if "coordinates" in members:
        kept["points"] = _count_points(members["coordinates"])
    return kept


def _count_points(coordinates: object) -> int:
    """How many points the nested lists of a geometry hold."""
    if not isinstance(coordinates, list) or not coordinates:
        return 0
    first = coordinates[0]
    if not isinstance(first, list):
        return 1 if any(value is not None for value in coordinates) else 0
    if first and isinstance(first[0], list):
        return sum(_count_points(part) for part in coordinates)
    return len(coordinates)


def _shapefile_encoding(path: Path, layer: _Layer, named: str | None) -> str | None:
    """The encoding of a shapefile's text, or None if it states a code page, which GDAL heeds."""
    folder: Path | zipfile.Path = path.parent
    if path.suffix.lower() == ".zip":
        member = layer.address.removeprefix(f"/vsizip/{path.absolute()}/")
        folder = zipfile.Path(path, member[: member.rfind("/") + 1])
    parts = {part.name.lower(): part for part in folder.iterdir()}
    table = parts.get(f"{layer.name}.dbf".lower())
    statement = parts.get(f"{layer.name}.cpg".lower())
    stated = statement.read_bytes().strip().upper() if statement else b""
    if table is None or (stated and b"UTF" not in stated and stated != b"65001"):
        return None
    with table.open("rb") as stream:
        sample = stream.read(_DBF_SAMPLE_BYTES).ljust(_DBF_FIELD_BYTES, b"\0")
    if not stated and sample[_DBF_CODE_PAGE] not in _NO_CODE_PAGE:
        return None
    # The text is the names of the fields, and then the records.
    _, start, _ = _DBF_HEADER.unpack_from(sample)
    fields = range(_DBF_FIELD_BYTES, start - 1, _DBF_FIELD_BYTES)
    names = [sample[field : field + _DBF_NAME_BYTES] for field in fields]
    text = b" ".join([*names, sample[start:].rstrip(b"\x1a")]).replace(b"\0", b" ")
    return encoding_in(b" ".join(text.split()), named, path)


def _read_layer(pyogrio: ModuleType, path: Path, layer: _Layer, named: str | None) -> Sheet:
    """One layer as a sheet."""
    encoding = None
    if layer.address.lower().endswith(".shp"):
        encoding = _shapefile_encoding(path, layer, named)
    meta, table = pyogrio.read_arrow(
        layer.address, layer=layer.name, return_fids=True, encoding=encoding
    )
    try:
        table.validate(full=True)
    except pa.ArrowInvalid:
        raise InputError(f"{path} is not in UTF-8. Save it as UTF-8.") from None

    # The first column is each feature's own number. It is kept only where the file names it,
    # and gpkg_fid is what ``outputs`` calls it.
    number_name, *names = table.column_names
    if number_name.lower() in ("ogc_fid", "fid", "gpkg_fid") or number_name in names:
        table = table.remove_column(0)
    return _sheet(meta, table, encoding_note(encoding or "utf-8"))


def _sheet(meta: dict[str, Any], table: pa.Table, note: str = "") -> Sheet:
    """What ``pyogrio.read_arrow`` gives, as a sheet."""

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        for start in range(0, len(table), BATCH_ROWS):
            part = table.slice(start, BATCH_ROWS)
            columns = [pa.concat_arrays(part[position].chunks) for position in wanted]
            yield start + 1 + np.arange(len(part)), columns

    header = table.column_names
    geometry_name = meta["geometry_name"] or "wkb_geometry"
    named_so = [position for position, name in enumerate(header) if name == geometry_name]
    if named_so:
        header = with_geometry(header, named_so[-1])  # GDAL puts it after the properties.
    return Sheet(header, batches, "feature", meta["crs"], note=note)
