"""Making, mending and measuring polygons, whose x is the longitude and y the latitude."""

import numpy as np
import shapely
from numpy.typing import ArrayLike
from shapely import GeometryType

from placelore.errors import InputError
from placelore.spatial.sphere import EARTH_RADIUS_KM, check_coordinate, directions, unit_vectors

MAX_RADIUS_M = 2_000_000

_CIRCLE_CORNERS = 64
_NARROW_DEGREES = 90  # A circle that spans less longitude crosses neither a pole nor 180°.
_LONGEST_EDGE_DEGREES = 10  # Of an outline whose corners are averaged.
_NOT_MIXED = (GeometryType.MISSING, GeometryType.POLYGON, GeometryType.MULTIPOLYGON)


def as_array(geometries: ArrayLike) -> np.ndarray:
    """Put a list, Series or array of geometries into a new, flat array of objects."""
    return np.atleast_1d(np.array(geometries, dtype=object))


def circle(lat: float, lon: float, radius_m: float) -> shapely.Geometry:
    """Return the ground within a distance of a point, as a polygon of 64 corners."""
    check_coordinate(lat, lon)
    if not 0 < radius_m <= MAX_RADIUS_M:
        raise InputError(
            f"a radius must be above 0 and at most {MAX_RADIUS_M:,} metres, not {radius_m:g}."
        )

    # Each corner is the centre's vector, tilted by the radius towards one heading.
    up, east, north = unit_vectors([lat, 0, lat + 90], [lon, lon + 90, lon])
    turns = np.linspace(0, 2 * np.pi, _CIRCLE_CORNERS, endpoint=False)[:, None]
    headings = np.cos(turns) * east + np.sin(turns) * north
    tilt = radius_m / 1000 / EARTH_RADIUS_KM
    corner_lat, corner_lon = directions(np.cos(tilt) * up + np.sin(tilt) * headings)

    polygon = shapely.Polygon(np.column_stack([corner_lon, corner_lat]))
    if np.ptp(corner_lon) < _NARROW_DEGREES:
        return polygon
    return mended([polygon])[0]


def mended(geometries: ArrayLike) -> np.ndarray:
    """Return valid, two-dimensional polygons or multipolygons, split at the antimeridian.

    A geometry that has no area becomes None.
    """
    shapes = as_array(geometries)
    has_more_dimensions = shapely.has_z(shapes) | shapely.has_m(shapes)
    shapes[has_more_dimensions] = shapely.force_2d(shapes[has_more_dimensions])

    west, _, east, _ = shapely.bounds(shapes).T
    wraps = (east - west > 180) | (east > 180) | (west < -180)
    is_mixed = ~np.isin(shapely.get_type_id(shapes), _NOT_MIXED)
    for row in np.flatnonzero(wraps | is_mixed):
        parts = _polygons(shapes[row])
        if wraps[row]:
            shapes[row] = _united([_split_at_antimeridian(part) for part in parts])
        else:
            shapes[row] = _united(_valid(parts))

    shapes = _valid(shapes)
    has_area = shapely.area(shapes) > 0
    shapes[~has_area] = None
    return shapes


def shifted(geometries: ArrayLike, east: float) -> np.ndarray:
    """Return copies of geometries, moved east by some degrees."""

    def move(corners: np.ndarray) -> np.ndarray:
        corners[:, 0] += east  # Shapely hands over a copy.
        return corners

    return shapely.transform(geometries, move)


def area_km2(geometries: ArrayLike) -> np.ndarray:
    """Return areas on the sphere, by way of Lambert's cylindrical equal-area projection."""

    def project(corners: np.ndarray) -> np.ndarray:
        corners *= np.pi / 180  # Shapely hands over a copy.
        latitudes = corners[:, 1]
        np.sin(latitudes, out=latitudes)
        return corners

    projected = shapely.transform(as_array(geometries), project)
    return shapely.area(projected) * EARTH_RADIUS_KM**2


def centres(geometries: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return the (lat, lon) of each centroid, or NaN where there is no shape.

    A shape may be split at the antimeridian, or go round a pole.
    """
    shapes = as_array(geometries)
    # Unlike its coordinates, the bounds of a missing point keep their row.
    lon, lat, _, _ = shapely.bounds(shapely.centroid(shapes)).T
    lon = lon.copy()
    lat = lat.copy()
    west, _, east, _ = shapely.bounds(shapes).T
    for row in np.flatnonzero(east - west > 180):
        lat[row], lon[row] = directions(_mean_vector(shapes[row]))
    return lat, lon


def _mean_vector(shape: shapely.Geometry) -> np.ndarray:
    """Return a vector towards the middle of a shape whose centroid on the flat map misleads."""
    parts = _polygons(shape)
    if len(parts) > 1:
        lon, lat = shapely.get_coordinates(shapely.centroid(parts)).T
        return area_km2(parts) @ unit_vectors(lat, lon)
    outline = shapely.segmentize(shape, _LONGEST_EDGE_DEGREES)
    lon, lat = shapely.get_coordinates(outline).T
    return unit_vectors(lat, lon).sum(axis=0)


def _valid(geometries: ArrayLike) -> np.ndarray:
    shapes = as_array(geometries)
    broken = ~shapely.is_valid(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    return shapes


def _polygons(geometry: shapely.Geometry | np.ndarray) -> np.ndarray:
    """Return the single polygons in a geometry, however deep they are nested."""
    parts = shapely.get_parts(geometry)
    # The types after POLYGON are the collections.
    while (shapely.get_type_id(parts) > GeometryType.POLYGON).any():
        parts = shapely.get_parts(parts)
    is_polygon = shapely.get_type_id(parts) == GeometryType.POLYGON
    return parts[is_polygon & ~shapely.is_empty(parts)]


def _united(geometries: ArrayLike) -> shapely.Geometry:
    return shapely.union_all(_polygons(as_array(geometries)))


def _split_at_antimeridian(polygon: shapely.Polygon) -> shapely.Geometry:
    shell, *holes = map(_enclosed_by, shapely.get_rings(polygon))
    if not holes:
        return shell
    return shapely.difference(shell, shapely.union_all(holes))


def _enclosed_by(ring: shapely.LinearRing) -> shapely.Geometry:
    """Return what a ring encloses, when each of its edges takes the short way round the globe.

    An edge from -180 to 180 is the exception: it spans the map.
    """
    lon, lat = shapely.get_coordinates(ring).T

    # Undo the jumps at the antimeridian, so that the ring is in one piece on an endless map.
    steps = np.diff(lon)
    jumps = np.where(np.abs(steps) == 360, 0, np.round(steps / 360))
    lon = lon - 360 * np.concatenate([[0], np.cumsum(jumps)])
    if jumps.sum():  # The ring goes round a pole, and is closed by way of it.
        pole = np.copysign(90, lat.mean())
        lon = np.append(lon, [lon[-1], lon[0]])
        lat = np.append(lat, [pole, pole])
    polygon = shapely.Polygon(np.column_stack([lon, lat]))
    whole = _valid([polygon])[0]

    # Bring back the piece that lies on each copy of the world.
    first_copy = np.floor((lon.min() + 180) / 360)
    last_copy = np.floor((lon.max() + 180) / 360)
    shifts = 360 * np.arange(first_copy, last_copy + 1)
    world = shapely.box(-180, -90, 180, 90)
    pieces = [shapely.intersection(shifted(whole, -shift), world) for shift in shifts]
    return _united(pieces)
