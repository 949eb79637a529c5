"""A request's GeoJSON as a polygon."""

import json
from typing import Any

import shapely

from placelore.errors import InputError
from placelore.spatial import shapes
from placelore.spatial.sphere import haversine_km

MAX_CORNERS = 10_000
MAX_CROSSED_CORNERS = (
    200  # Mending a ring that crosses itself takes time with the square of its corners.
)
MAX_SPAN_KM = 500
MAX_WINDING = (
    100  # An outline's length over that of its box. Testing a point takes time in proportion.
)
_EXAMPLE = '{"type": "Polygon", "coordinates": [[[LON, LAT], ...]]}'


def polygon(geojson: dict[str, Any]) -> shapely.Geometry:
    """A valid (multi)polygon in degrees."""
    geometry = geojson.get("geometry") if geojson.get("type") == "Feature" else geojson
    if not isinstance(geometry, dict) or geometry.get("type") not in ("Polygon", "MultiPolygon"):
        raise InputError(
            f"geometry must be a GeoJSON Polygon or MultiPolygon, or a Feature of one: {_EXAMPLE}."
        )
    try:
        shape = shapely.from_geojson(
            json.dumps({key: geometry.get(key) for key in ("type", "coordinates")})
        )
    except (shapely.errors.GEOSException, RecursionError):
        raise InputError(
            f"geometry cannot be read. A ring needs three corners, and then the first again: {_EXAMPLE}."
        ) from None
    corners = shapely.get_coordinates(shape)
    lon, lat = corners.T
    if len(corners) > MAX_CORNERS:
        raise InputError(
            f"A polygon can have {MAX_CORNERS:,} corners, not {len(corners):,}. Simplify it."
        )
    if (abs(corners) > (180, 90)).any():
        raise InputError("geometry must be in degrees, and in GeoJSON's order: [LON, LAT].")
    if len(corners) and haversine_km(lat[0], lon[0], lat, lon).max() > MAX_SPAN_KM:
        raise InputError(f"A polygon's corners must lie within {MAX_SPAN_KM} km of its first.")
    if shape.length > MAX_WINDING * shape.envelope.length:
        raise InputError(
            f"A polygon's outline can be {MAX_WINDING} times as long as that of its box. Simplify it."
        )
    if len(corners) > MAX_CROSSED_CORNERS and not shape.is_valid:
        raise InputError(
            f"This polygon is not valid ({shapely.is_valid_reason(shape)}), and only those of up to "
            f"{MAX_CROSSED_CORNERS} corners are mended here."
        )
    mended = shapes.mended([shape])[0]
    if mended is None:
        raise InputError("This polygon has no area.")
    return mended
