"""A request's GeoJSON as a polygon, within limits that keep the work on it short."""

import json
from typing import Any

import shapely

from placelore.errors import InputError
from placelore.spatial import shapes
from placelore.spatial.sphere import haversine_km

MAX_CORNERS = 10_000
# Mending a ring that crosses itself takes time with the square of its corners.
MAX_CROSSED_CORNERS = 200
MAX_SPAN_KM = 500
# This is an outline's length over that of its box. Testing a point takes time in proportion.
MAX_WINDING = 100
_EXAMPLE = '{"type": "Polygon", "coordinates": [[[LON, LAT], ...]]}'


def polygon(geojson: dict[str, Any]) -> shapely.Geometry:
    """Return a valid polygon or multipolygon in degrees, from a geometry or a Feature."""
    shape = _parsed(geojson)
    _check_limits(shape)
    [mended] = shapes.mended([shape])
    if mended is None:
        raise InputError("This polygon has no area.")
    return mended


def _parsed(geojson: dict[str, Any]) -> shapely.Geometry:
    geometry = geojson.get("geometry") if geojson.get("type") == "Feature" else geojson
    if not isinstance(geometry, dict) or geometry.get("type") not in ("Polygon", "MultiPolygon"):
        raise InputError(
            f"geometry must be a GeoJSON Polygon or MultiPolygon, or a Feature of one: {_EXAMPLE}."
        )
    bare = {"type": geometry["type"], "coordinates": geometry.get("coordinates")}
    try:
        return shapely.from_geojson(json.dumps(bare))
    except (shapely.errors.GEOSException, RecursionError):
        raise InputError(
            "geometry cannot be read. "
            f"A ring needs three corners, and then the first again: {_EXAMPLE}."
        ) from None


def _check_limits(shape: shapely.Geometry) -> None:
    lon, lat = shapely.get_coordinates(shape).T
    corner_count = len(lon)
    if corner_count > MAX_CORNERS:
        raise InputError(
            f"A polygon can have {MAX_CORNERS:,} corners, not {corner_count:,}. Simplify it."
        )
    if (abs(lon) > 180).any() or (abs(lat) > 90).any():
        raise InputError("geometry must be in degrees, and in GeoJSON's order: [LON, LAT].")
    if corner_count and haversine_km(lat[0], lon[0], lat, lon).max() > MAX_SPAN_KM:
        raise InputError(f"A polygon's corners must lie within {MAX_SPAN_KM} km of its first.")
    if shape.length > MAX_WINDING * shape.envelope.length:
        raise InputError(
            f"A polygon's outline can be {MAX_WINDING} times as long as that of its box. "
            "Simplify it."
        )
    if corner_count > MAX_CROSSED_CORNERS and not shape.is_valid:
        raise InputError(
            f"This polygon is not valid ({shapely.is_valid_reason(shape)}), "
            f"and only those of up to {MAX_CROSSED_CORNERS} corners are mended here."
        )
