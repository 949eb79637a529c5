"""Coordinates and geometries of rows, in WGS84 degrees."""

import re
from functools import partial
from typing import Any

import numpy as np
import pyarrow.compute as pc

from placelore.errors import InputError
from placelore.inputs.formats.nested import parse
from placelore.inputs.formats.sheets import is_text, to_text
from placelore.inputs.parsing.cells import Rows, as_text, is_binary, rewritten
from placelore.inputs.parsing.numbers import BLANKS
from placelore.inputs.parsing.roles import key
from placelore.inputs.parsing.times import timezone_at

MAX_NESTING = 32
_SAMPLE = 1000
_LAND_SAMPLE = 20
_ANTARCTICA = -60  # The latitude south of which there is no city.
_GLITCHES = 0.001  # Published tables of trips keep the few fixes that a meter put off the globe.
# GEOS parses by recursion and would overflow the stack. In WKB a collection is a byte order, a type and a count.
_NESTED_WKB = rf"(?s)(?:\x01[\x04-\x07].{{7}}|\x00.{{3}}[\x04-\x07].{{4}}){{{MAX_NESTING + 1}}}"
_NESTED_HEX = rf"(?:010[4-7]\w{{14}}|00\w{{6}}0[4-7]\w{{8}}){{{MAX_NESTING + 1}}}"
_TOO_DEEP = f"holds over {MAX_NESTING} collections, which is the limit. Use multipolygons."
_PAIR = r"^\(?\s*([+-]?\d+\.\d+)\s*,\s*([+-]?\d+\.\d+)\s*\)?$"  # Latitude first, as maps on the web copy it.
_PROJECTED = "If these are metres or feet, name their CRS with --crs, such as --crs EPSG:2263."


def to_degrees(
    rows: Rows, x: np.ndarray, y: np.ndarray, declared: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """(lon, lat) from the declared CRS. ``--crs`` serves where there is none and the numbers cannot be degrees."""
    crs = None if _is_wgs84(declared) else declared
    if crs is None and rows.table.options.crs:
        real = np.isfinite(x + y) & ((x != 0) | (y != 0))
        if ((np.abs(x) > 360) | (np.abs(y) > 360)).sum() > real.sum() / 2:
            crs = rows.table.options.crs
    if crs is None:
        return x, y
    import pyproj

    try:
        lon, lat = pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform(x, y)
    except pyproj.exceptions.ProjError:
        raise InputError(
            f"{rows.table.label}: its CRS is not tied to the Earth. Export it again in EPSG:4326."
        ) from None
    if pyproj.CRS(crs).is_projected and _like_degrees(x, y):
        raise InputError(
            f"{rows.table.label} declares a projected CRS, but seems to hold degrees. Correct its CRS."
        )
    return np.where(np.isnan(x + y), np.nan, lon), np.where(np.isnan(x + y), np.nan, lat)


def _like_degrees(x: np.ndarray, y: np.ndarray) -> bool:
    """Within the range of degrees, and too close together to be metres."""
    xy = np.column_stack([x, y])[np.isfinite(x + y)]
    return len(xy) > 1 and bool((np.abs(xy) <= (180, 90)).all() and np.ptp(xy, axis=0).max() < 5)


def _is_wgs84(crs: Any) -> bool:
    if isinstance(crs, dict) and isinstance(crs.get("id"), dict):
        crs = f"{crs['id'].get('authority')}:{crs['id'].get('code')}"
    return (
        crs is None
        or str(crs) in ("EPSG:4326", "EPSG:4979", "OGC:CRS84")
        or "Undefined" in str(crs)[:40]
    )


@np.errstate(invalid="ignore")
def geometries(rows: Rows) -> np.ndarray:
    """The geometry column, from WKB, WKT or GeoJSON. None where it is blank, or too broken to build."""
    import shapely

    cells = rows.cells("geometry")
    if is_binary(cells):
        if rows.table.sheet.unit != "feature":  # GDAL has a limit of its own.
            rows.refuse(
                pc.match_substring_regex(cells, _NESTED_WKB).fill_null(False), "geometry", _TOO_DEEP
            )
        shapes = shapely.from_wkb(cells.to_numpy(zero_copy_only=False), on_invalid="fix")
    else:
        text = as_text(cells).str.strip().str.replace(r"^SRID=4326;", "", regex=True)
        longitude_first = re.match("lon|lng", key(rows.header("geometry")))
        point = r"POINT (\1 \2)" if longitude_first else r"POINT (\2 \1)"
        text = text.str.replace(_PAIR, point, regex=True)
        if rows.header("geometry").endswith(
            ".coordinates"
        ):  # Of a GeoJSON point that was flattened.
            text = text.str.replace(
                r"^\[\s*([-\d.]+)[,\s]+([-\d.]+)\s*\]$", r"POINT (\1 \2)", regex=True
            )
        text = rewritten(text, text.str.startswith("{'"), lambda cell: to_text(parse(cell)))
        nested = (text.str.count("(?i)collection") > MAX_NESTING) | text.str.contains(_NESTED_HEX)
        rows.refuse(nested, "geometry", _TOO_DEEP)
        json, wkb = (
            text.str.startswith("{").to_numpy(),
            text.str.fullmatch("0[01][0-9A-Fa-f]+").to_numpy(),
        )
        shapes = np.full(len(rows), None, object)
        for form, read in (
            (json, partial(shapely.from_geojson, on_invalid="ignore")),
            (wkb, partial(shapely.from_wkb, on_invalid="fix")),
            (~json & ~wkb, partial(shapely.from_wkt, on_invalid="fix")),
        ):
            shapes[form] = read(text[form].to_numpy(object))
        unread = shapely.is_missing(shapes) & ~text.str.lower().isin(BLANKS)
        rows.refuse(
            unread,
            "geometry",
            "is not WKT, such as POINT (-74 40.7). Was it cut short by a spreadsheet?",
        )
    shapes[shapely.is_empty(shapes)] = None
    return in_degrees(rows, shapes, rows.table.sheet.crs)


def in_degrees(rows: Rows, shapes: np.ndarray, declared: Any = None) -> np.ndarray:
    """Geometries in degrees, all on the globe. Longitudes may run on to 360, as they do on maps of the Pacific."""
    import shapely

    if not _is_wgs84(declared) or rows.table.options.crs:
        shapes = shapely.transform(
            shapes, lambda x, y: to_degrees(rows, x, y, declared), interleaved=False
        )
    west, south, east, north = shapely.bounds(shapes).T
    lat, lon = np.where(-south > north, south, north), np.where(-west > east, west, east)
    for row in np.flatnonzero((np.abs(lat) > 90 + 1e-9) | (np.abs(lon) > 360))[:1]:
        swapped = abs(lat[row]) <= 180 and abs(lon[row]) <= 90
        hint = "Are x and y swapped? Longitude comes first." if swapped else _PROJECTED
        if rows.table.label.lower().endswith(".shp") and declared is None:
            hint = f"Its .prj file is missing. {hint}"
        raise InputError(
            f"{rows.where(row)}: ({lon[row]:.10g}, {lat[row]:.10g}) is not a position in degrees. {hint}"
        )
    return shapes


def coordinates(rows: Rows, prefix: str = "") -> tuple[np.ndarray, np.ndarray]:
    """Each row's (lat, lon), both NaN where either is blank. A line or an area counts as a point on it.

    A geometry with a declared CRS comes before lat and lon columns, which are often left over from earlier steps. So
    does any geometry where those columns are nearly empty.
    """
    columns = rows.has(prefix + "lat") and rows.has(prefix + "lon")
    stray = (
        columns and rows.has("geometry") and (as_text(rows.cells("lat")[:1000]) == "").mean() > 0.9
    )
    loose = columns and "lat" not in key(rows.header(prefix + "lat"))
    surer = rows.table.sheet.crs is not None or stray or loose
    if rows.has("geometry") and (not columns or (surer and not rows.is_mapped("lat"))):
        lat, lon = _of_shapes(geometries(rows))
        if not (columns and np.isnan(lat).all()):
            _check_pairs(rows, lat, lon)
            return lat, lon
    if not columns:
        return np.full(len(rows), np.nan), np.full(len(rows), np.nan)
    x, y = rows.numbers(prefix + "lon", degrees=True), rows.numbers(prefix + "lat", degrees=True)
    origin = (x == 0) & (y == 0)
    lon, lat = (np.where(origin, 0.0, values) for values in to_degrees(rows, x, y))
    off = (np.abs(lat) > 90) | (np.abs(lon) > 180)
    if prefix and off.mean() < _GLITCHES:
        lat[off] = lon[off] = np.nan
    for role, name, values, limit in (("lat", "latitude", lat, 90), ("lon", "longitude", lon, 180)):
        for row in np.flatnonzero(np.abs(values) > limit)[:1]:
            swapped = abs(lat[row]) <= 180 and abs(lon[row]) <= 90
            large = max(abs(lat[row]), abs(lon[row])) > 1000
            hint = (
                "Are lat and lon swapped?"
                if swapped
                else _PROJECTED
                if large
                else "Correct it, or leave it blank."
            )
            where = f"{rows.where(row)}, column {rows.header(prefix + role)!r}"
            raise InputError(
                f"{where}: {name} {values[row]:.10g} is outside -{limit}..{limit}. {hint}"
            )
    if loose and not rows.is_mapped(prefix + "lat") and _on_land_only_if_swapped(lat, lon):
        lat_name = rows.header(prefix + "lat")
        lon_name = rows.header(prefix + "lon")
        flag = f"--map {rows.table.schema.name}.{prefix}"
        raise InputError(
            f"{rows.table.label}: with {lat_name!r} as the latitude, the rows lie at sea or in "
            f"Antarctica; with {lon_name!r}, they lie on land. Say which it is, as in "
            f"{flag}lat={lon_name} {flag}lon={lat_name}."
        )
    blank = np.isnan(lat + lon)
    return np.where(blank, np.nan, lat), np.where(blank, np.nan, lon)


def _check_pairs(rows: Rows, lat: np.ndarray, lon: np.ndarray) -> None:
    """Stop at two numbers in a cell whose header does not give their order, if it seems wrong."""
    name = rows.header("geometry")
    cells = rows.cells("geometry")
    if "lat" in key(name) or not is_text(cells):
        return
    pairs = as_text(cells[:_SAMPLE]).str.strip().str.fullmatch(_PAIR)
    if pairs.any() and _on_land_only_if_swapped(lat, lon):
        raise InputError(
            f"{rows.table.label}, column {name!r}: with the latitude first, the rows lie at sea or "
            "in Antarctica; with the longitude first, they lie on land. Say which is first by "
            "calling the column lat_lon or lon_lat."
        )


def _on_land_only_if_swapped(lat: np.ndarray, lon: np.ndarray) -> bool:
    """Whether none of a sample of positions is on land, and all would be with their axes swapped."""
    either_way = np.flatnonzero((np.abs(lat) <= 90) & (np.abs(lon) <= 90) & (lat != lon))
    sample = either_way[:: len(either_way) // _LAND_SAMPLE + 1]
    if not len(sample) or (np.abs(lon) > 90).any():
        return False
    if any(_is_land(lat[row], lon[row]) for row in sample):
        return False
    return all(_is_land(lon[row], lat[row]) for row in sample)


def _is_land(lat: float, lon: float) -> bool:
    """Whether a point is in some country or its coastal waters. The open sea has zones in Etc/."""
    return lat > _ANTARCTICA and not timezone_at(lat, lon).startswith("Etc/")


def _of_shapes(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    import shapely

    from placelore.spatial.shapes import mended

    areas = np.flatnonzero(shapely.get_dimensions(shapes) == 2)
    whole = mended(shapes[areas])
    shapes[areas] = np.where(shapely.is_missing(whole), shapely.centroid(shapes[areas]), whole)
    lon, lat = shapely.bounds(shapely.point_on_surface(shapes))[:, :2].T
    return lat.copy(), np.where(np.abs(lon) > 180, (lon + 180) % 360 - 180, lon)


def located(
    rows: Rows, needed: np.ndarray | bool = True, prefix: str = ""
) -> tuple[np.ndarray, np.ndarray]:
    """Usable coordinates: (0, 0), which stands for "unknown", is NaN too. Rows that need and lack them are left out."""
    lat, lon = coordinates(rows, prefix)
    origin = (lat == 0) & (lon == 0)
    rows.leave_out(np.isnan(lat) & needed, "no coordinates")
    rows.leave_out(origin & needed, "at (0, 0)")
    lat[origin] = lon[origin] = np.nan
    rows.table.options.extents.add(rows.table.label, lat, lon)
    return lat, lon
