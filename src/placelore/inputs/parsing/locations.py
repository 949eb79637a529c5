"""Coordinates and geometries of rows, in WGS84 degrees."""

import re
from functools import partial

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from placelore.errors import InputError
from placelore.inputs.formats.nested import parse
from placelore.inputs.formats.sheets import is_text, to_text
from placelore.inputs.parsing.cells import Rows, as_text, is_binary, rewritten
from placelore.inputs.parsing.numbers import BLANKS
from placelore.inputs.parsing.roles import key
from placelore.inputs.parsing.times import timezone_at
from placelore.spatial import china
from placelore.spatial.sphere import wrapped

MAX_NESTING = 32  # The most collections that one geometry may hold.
_SAMPLE_ROWS = 1000
_LAND_SAMPLE_ROWS = 20
_NEARLY_ALL = 0.9
_NEARLY_EMPTY = 0.9  # A column is nearly empty if more than this share of its cells are blank.
# Published tables of taxi trips have a few GPS positions that are off the globe. If they are fewer
# than this share, they are read as blank.
_GLITCH_SHARE = 0.001
_ANTARCTICA = -60  # The latitude south of which there is no city.
_ROUNDING_DEGREES = 1e-9
_LEAST_SPAN_METRES = 5  # Projected coordinates that span less are degrees in truth.
_LARGE = 1000  # A coordinate above this is in metres or feet, and no slip of the hand.

# GEOS parses by recursion, and would overflow the stack. In WKB, a collection starts with a byte
# order, a type from 4 to 7, and a count.
_NESTED_WKB = rf"(?s)(?:\x01[\x04-\x07].{{7}}|\x00.{{3}}[\x04-\x07].{{4}}){{{MAX_NESTING + 1}}}"
_NESTED_HEX = rf"(?:010[4-7]\w{{14}}|00\w{{6}}0[4-7]\w{{8}}){{{MAX_NESTING + 1}}}"
# Two coordinates in one cell, as maps on the web copy them, and as GeoJSON lists them.
_PAIR = r"^\(?\s*([+-]?\d+\.\d+)\s*,\s*([+-]?\d+\.\d+)\s*\)?$"
_GEOJSON_PAIR = r"^\[\s*([-\d.]+)[,\s]+([-\d.]+)\s*\]$"

_TOO_DEEP = f"holds over {MAX_NESTING} collections, which is the limit. Use multipolygons."
_PROJECTED = "If these are metres or feet, name their CRS with --crs, such as --crs EPSG:2263."


def located(
    rows: Rows, needed: np.ndarray | bool = True, prefix: str = ""
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's usable (lat, lon). They are NaN where blank, and at (0, 0), which means unknown.

    Of the rows that ``needed`` marks, those without coordinates are left out. ``prefix`` starts the
    names of the roles, as in ``origin_lat``.
    """
    lat, lon = coordinates(rows, prefix)
    at_zero = (lat == 0) & (lon == 0)
    rows.leave_out(np.isnan(lat) & needed, "no coordinates")
    rows.leave_out(at_zero & needed, "at (0, 0)")
    lat[at_zero] = np.nan
    lon[at_zero] = np.nan
    rows.table.options.extents.add(rows.table.label, lat, lon)
    return lat, lon


def coordinates(rows: Rows, prefix: str = "") -> tuple[np.ndarray, np.ndarray]:
    """Each row's (lat, lon), both NaN where either is blank. A shape counts as a point on it."""
    has_columns = rows.has(prefix + "lat") and rows.has(prefix + "lon")
    role = prefix + "geometry"
    if rows.has(role) and (not has_columns or _geometry_is_surer(rows, prefix)):
        lat, lon = _points_on(geometries(rows, role))
        columns_must_serve = has_columns and np.isnan(lat).all()
        if not columns_must_serve:
            _check_pairs(rows, role, lat, lon)
            return lat, lon
    if has_columns:
        return _from_columns(rows, prefix)
    return np.full(len(rows), np.nan), np.full(len(rows), np.nan)


def _geometry_is_surer(rows: Rows, prefix: str) -> bool:
    """Whether a table's geometry comes before its columns of coordinates.

    Such columns are often left over from earlier steps. They give way to a geometry with a declared
    CRS, and to any geometry if they are nearly empty or have names such as x and y. But
    in an answer of ``sites``, which has the column reach_m, a shape is only the site's catchment.
    """
    if rows.is_mapped(prefix + "lat") or "reach_m" in rows.table.sheet.header:
        return False
    if rows.table.sheet.crs is not None or not _names_its_axis(rows.header(prefix + "lat")):
        return True
    blank = as_text(rows.cells(prefix + "lat")[:_SAMPLE_ROWS]) == ""
    return blank.mean() > _NEARLY_EMPTY


def _names_its_axis(header: str) -> bool:
    """Whether a header says where the latitude is, as lat or lon_lat does and y does not."""
    return "lat" in key(header)


def _from_columns(rows: Rows, prefix: str) -> tuple[np.ndarray, np.ndarray]:
    """Each row's (lat, lon), from two columns."""
    x = rows.numbers(prefix + "lon", degrees=True)
    y = rows.numbers(prefix + "lat", degrees=True)
    # Only a publisher's layout says what such columns hold. A map file's CRS is its geometry's.
    declared = rows.table.sheet.crs
    lon, lat = to_degrees(rows, x, y, declared if _is_offset(declared) else None)
    at_zero = (x == 0) & (y == 0)  # This means unknown in any CRS.
    lat = np.where(at_zero, 0.0, lat)
    lon = np.where(at_zero, 0.0, lon)

    off_globe = (np.abs(lat) > 90) | (np.abs(lon) > 180)
    is_trip_end = bool(prefix)
    if is_trip_end and off_globe.mean() < _GLITCH_SHARE:
        lat[off_globe] = np.nan
        lon[off_globe] = np.nan
    _check_on_globe(rows, prefix, lat, lon)
    _check_axes(rows, prefix, lat, lon)
    blank = np.isnan(lat + lon)
    return np.where(blank, np.nan, lat), np.where(blank, np.nan, lon)


def _check_on_globe(rows: Rows, prefix: str, lat: np.ndarray, lon: np.ndarray) -> None:
    """Stop at a latitude or a longitude that is out of range, with the likely cause."""
    axes = (("lat", "latitude", lat, 90), ("lon", "longitude", lon, 180))
    for role, name, values, limit in axes:
        outside = np.flatnonzero(np.abs(values) > limit)
        if not len(outside):
            continue
        row = outside[0]
        if _fits_swapped(lat[row], lon[row]):
            hint = "Are lat and lon swapped?"
        elif max(abs(lat[row]), abs(lon[row])) > _LARGE:
            hint = _PROJECTED
        else:
            hint = "Correct it, or leave it blank."
        raise InputError(
            f"{rows.where(row)}, column {rows.header(prefix + role)!r}: "
            f"{name} {values[row]:.10g} is outside -{limit}..{limit}. {hint}"
        )


def _fits_swapped(lat: float, lon: float) -> bool:
    return abs(lat) <= 180 and abs(lon) <= 90


def _check_axes(rows: Rows, prefix: str, lat: np.ndarray, lon: np.ndarray) -> None:
    """Stop at columns such as x and y, which do not say which is the latitude, if it seems x is."""
    lat_name = rows.header(prefix + "lat")
    lon_name = rows.header(prefix + "lon")
    if _names_its_axis(lat_name) or rows.is_mapped(prefix + "lat"):
        return
    if _on_land_only_if_swapped(lat, lon):
        flag = f"--map {rows.table.schema.name}.{prefix}"
        raise InputError(
            f"{rows.table.label}: with {lat_name!r} as the latitude, the rows lie at sea or in "
            f"Antarctica; with {lon_name!r}, they lie on land. Say which it is, as in "
            f"{flag}lat={lon_name} {flag}lon={lat_name}."
        )


def _check_pairs(rows: Rows, role: str, lat: np.ndarray, lon: np.ndarray) -> None:
    """Stop at two numbers in a cell whose header does not give their order, if it seems wrong."""
    name = rows.header(role)
    cells = rows.cells(role)
    if _names_its_axis(name) or not is_text(cells) or _is_offset(rows.table.sheet.crs):
        return
    pairs = as_text(cells[:_SAMPLE_ROWS]).str.strip().str.fullmatch(_PAIR)
    if pairs.any() and _on_land_only_if_swapped(lat, lon):
        raise InputError(
            f"{rows.table.label}, column {name!r}: with the latitude first, the rows lie at sea or "
            "in Antarctica; with the longitude first, they lie on land. Say which is first by "
            "calling the column lat_lon or lon_lat."
        )


def _on_land_only_if_swapped(lat: np.ndarray, lon: np.ndarray) -> bool:
    """Whether none of a sample of positions is on land, and all would be if they were swapped."""
    # These rows are on the globe in either order, and the order makes a difference to them.
    either_way = np.flatnonzero((np.abs(lat) <= 90) & (np.abs(lon) <= 90) & (lat != lon))
    sample = either_way[:: len(either_way) // _LAND_SAMPLE_ROWS + 1]
    if not len(sample) or (np.abs(lon) > 90).any():
        return False
    if any(_is_land(lat[row], lon[row]) for row in sample):
        return False
    return all(_is_land(lon[row], lat[row]) for row in sample)


def _is_land(lat: float, lon: float) -> bool:
    """Whether a point is in some country or its coastal waters. The open sea has zones in Etc/."""
    return lat > _ANTARCTICA and not timezone_at(lat, lon).startswith("Etc/")


@np.errstate(invalid="ignore")
def geometries(rows: Rows, role: str = "geometry") -> np.ndarray:
    """The geometry column as shapes in degrees. None is one that is blank or too broken."""
    import shapely

    cells = rows.cells(role)
    if is_binary(cells):
        if rows.table.sheet.unit != "feature":  # GDAL, which reads features, has its own limit.
            too_deep = pc.match_substring_regex(cells, _NESTED_WKB).fill_null(False)
            rows.refuse(too_deep, role, _TOO_DEEP)
        shapes = shapely.from_wkb(cells.to_numpy(zero_copy_only=False), on_invalid="fix")
    else:
        shapes = _from_text(rows, role)
    shapes[shapely.is_empty(shapes)] = None
    return in_degrees(rows, shapes, rows.table.sheet.crs)


def _from_text(rows: Rows, role: str) -> np.ndarray:
    """Shapes from WKT, GeoJSON, WKB in hexadecimal, or pairs of coordinates."""
    import shapely

    name = rows.header(role)
    text = as_text(rows.cells(role)).str.strip()
    text = text.str.replace(r"^SRID=4326;", "", regex=True)
    text = text.mask(text == "[]", "")
    point = r"POINT (\1 \2)" if _is_longitude_first(rows, name, text) else r"POINT (\2 \1)"
    text = text.str.replace(_PAIR, point, regex=True)
    # The field of a GeoJSON point may have been flattened. A trip's end is checked by the regions.
    if name.endswith(".coordinates") or role != "geometry":
        text = text.str.replace(_GEOJSON_PAIR, r"POINT (\1 \2)", regex=True)
    # GeoJSON that Python has printed has single quotes.
    text = rewritten(text, text.str.startswith("{'"), lambda cell: to_text(parse(cell)))

    too_deep = (text.str.count("(?i)collection") > MAX_NESTING) | text.str.contains(_NESTED_HEX)
    rows.refuse(too_deep, role, _TOO_DEEP)

    is_json = text.str.startswith("{").to_numpy()
    is_hex = text.str.fullmatch("0[01][0-9A-Fa-f]+").to_numpy()
    is_wkt = ~is_json & ~is_hex
    shapes = np.full(len(rows), None, object)
    shapes[is_json] = shapely.from_geojson(text[is_json].to_numpy(object), on_invalid="ignore")
    shapes[is_hex] = shapely.from_wkb(text[is_hex].to_numpy(object), on_invalid="fix")
    shapes[is_wkt] = shapely.from_wkt(text[is_wkt].to_numpy(object), on_invalid="fix")
    unread = shapely.is_missing(shapes) & ~text.str.lower().isin(BLANKS)
    problem = "is not WKT, such as POINT (-74 40.7). Was it cut short by a spreadsheet?"
    rows.refuse(unread, role, problem)
    return shapes


def _is_longitude_first(rows: Rows, name: str, text: pd.Series) -> bool:
    """Whether pairs of coordinates start with the longitude, by their header or their size."""
    if re.search("(lon|lng).*lat|^lon|^lng", key(name)):
        return True
    if _names_its_axis(name):
        return False
    if str(rows.table.sheet.crs) == china.GCJ02:
        return True
    first = text[:_SAMPLE_ROWS].str.extract(_PAIR)[0].dropna()
    return bool((first.astype(float).abs() > 90).mean() > _NEARLY_ALL) if len(first) else False


def _points_on(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (lat, lon) of a point on each shape."""
    import shapely

    from placelore.spatial.shapes import mended

    shapes = shapes.copy()
    areas = np.flatnonzero(shapely.get_dimensions(shapes) == 2)
    whole = mended(shapes[areas])  # An area that is beyond mending counts as its centroid.
    shapes[areas] = np.where(shapely.is_missing(whole), shapely.centroid(shapes[areas]), whole)
    lon, lat, _, _ = shapely.bounds(shapely.point_on_surface(shapes)).T
    return lat.copy(), np.where(np.abs(lon) > 180, wrapped(lon), lon)


def in_degrees(rows: Rows, shapes: np.ndarray, declared: object = None) -> np.ndarray:
    """Shapes in degrees, from the ``declared`` CRS. One that is off the globe is an error.

    Longitudes may run on to 360, as they do on maps of the Pacific.
    """
    import shapely

    if not is_wgs84(declared) or rows.table.options.crs:
        project = partial(to_degrees, rows, declared=declared)
        shapes = shapely.transform(shapes, project, interleaved=False)

    # Of each shape, the latitude and the longitude that are furthest from zero.
    west, south, east, north = shapely.bounds(shapes).T
    lat = np.where(-south > north, south, north)
    lon = np.where(-west > east, west, east)
    off_globe = np.flatnonzero((np.abs(lat) > 90 + _ROUNDING_DEGREES) | (np.abs(lon) > 360))
    if not len(off_globe):
        return shapes

    row = off_globe[0]
    hint = _PROJECTED
    if _fits_swapped(lat[row], lon[row]):
        hint = "Are x and y swapped? Longitude comes first."
    if rows.table.label.lower().endswith(".shp") and declared is None:
        hint = f"Its .prj file is missing. {hint}"
    raise InputError(
        f"{rows.where(row)}: ({lon[row]:.10g}, {lat[row]:.10g}) is not a position in degrees. "
        f"{hint}"
    )


def to_degrees(
    rows: Rows, x: np.ndarray, y: np.ndarray, declared: object = None
) -> tuple[np.ndarray, np.ndarray]:
    """(lon, lat) from coordinates in the ``declared`` CRS.

    Where there is none, ``--crs`` serves, but only if most of the numbers cannot be degrees.
    """
    named = rows.table.options.crs
    if _is_offset(named) or _is_offset(declared):
        system = _offset_system(rows, declared)
        if system is not None:
            rows.table.report.note(f"positions converted from {system}")
            return china.to_wgs84(x, y, system)
        named = None
    crs = None if is_wgs84(declared) else declared
    if crs is None and named:
        given = np.isfinite(x + y) & ((x != 0) | (y != 0))
        too_large = (np.abs(x) > 360) | (np.abs(y) > 360)
        if too_large.sum() > given.sum() / 2:
            crs = named
    if crs is None:
        return x, y
    import pyproj

    try:
        transformer = pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
        lon, lat = transformer.transform(x, y)
    except pyproj.exceptions.ProjError:
        raise InputError(
            f"{rows.table.label}: its CRS is not tied to the Earth. Export it again in EPSG:4326."
        ) from None
    if pyproj.CRS(crs).is_projected and _like_degrees(x, y):
        raise InputError(
            f"{rows.table.label} declares a projected CRS, but seems to hold degrees. "
            "Correct its CRS."
        )
    blank = np.isnan(x + y)
    return np.where(blank, np.nan, lon), np.where(blank, np.nan, lat)


def _is_offset(crs: object) -> bool:
    return isinstance(crs, str) and crs in china.SYSTEMS


def _offset_system(rows: Rows, declared: object) -> str | None:
    """Which of China's offset systems a table is in, if any. Its numbers cannot tell."""
    named = rows.table.options.crs
    # Baidu answers in GCJ-02 if it is asked to, and the answer does not say so.
    if declared is None or (str(declared) == china.BD09 and named == china.GCJ02):
        return named
    if _is_offset(declared):
        return str(declared)
    rows.table.report.note(f"--crs {named} is not applied, as this file has a CRS of its own")
    return None


def _like_degrees(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether points are within the range of degrees, and too close together to be metres."""
    points = np.column_stack([x, y])[np.isfinite(x + y)]
    if len(points) < 2:
        return False
    in_range = (np.abs(points) <= (180, 90)).all()
    return bool(in_range and np.ptp(points, axis=0).max() < _LEAST_SPAN_METRES)


def is_wgs84(crs: object) -> bool:
    """Whether a CRS is WGS84 or undeclared. This spares most runs the import of pyproj."""
    if isinstance(crs, dict) and isinstance(crs.get("id"), dict):  # As GeoParquet gives it.
        crs = f"{crs['id'].get('authority')}:{crs['id'].get('code')}"
    if crs is None or str(crs) in ("EPSG:4326", "EPSG:4979", "OGC:CRS84"):
        return True
    return "Undefined" in str(crs)[:40]  # That is GeoPackage's name for the lack of a CRS.
