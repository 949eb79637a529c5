"""Making, mending and measuring polygons in degrees."""

import numpy as np
import shapely
from numpy.typing import ArrayLike

from placelore.errors import InputError
from placelore.spatial.sphere import EARTH_RADIUS_KM, check_coordinate, directions, unit_vectors

MAX_RADIUS_M = 2_000_000
_CIRCLE_CORNERS = 64
_POLYGON, _MULTIPOLYGON = 3, 6


def as_array(geometries: ArrayLike) -> np.ndarray:
    """A list, Series or array of geometries as a flat array of objects."""
    return np.atleast_1d(np.array(geometries, dtype=object))


def circle(lat: float, lon: float, radius_m: float) -> shapely.Geometry:
    """The points within a distance on the ground, as a polygon of 64 corners."""
    check_coordinate(lat, lon)
    if not 0 < radius_m <= MAX_RADIUS_M:
        raise InputError(
            f"a radius must be above 0 and at most {MAX_RADIUS_M:,} metres, not {radius_m:g}."
        )
    angle = radius_m / 1000 / EARTH_RADIUS_KM
    middle, east, north = unit_vectors([lat, 0, lat + 90], [lon, lon + 90, lon])
    turn = np.linspace(0, 2 * np.pi, _CIRCLE_CORNERS, endpoint=False)[:, None]
    y, x = directions(
        np.cos(angle) * middle + np.sin(angle) * (np.cos(turn) * east + np.sin(turn) * north)
    )
    ring = shapely.Polygon(np.column_stack([x, y]))
    return ring if np.ptp(x) < 90 else mended([ring])[0]


def mended(geometries: ArrayLike) -> np.ndarray:
    """Valid, flat (multi)polygons, split at the antimeridian. None where a geometry has no area."""
    shapes = as_array(geometries)
    raised = shapely.has_z(shapes) | shapely.has_m(shapes)
    shapes[raised] = shapely.force_2d(shapes[raised])
    west, _, east, _ = shapely.bounds(shapes).T
    wraps = (east - west > 180) | (east > 180) | (west < -180)
    mixed = ~np.isin(shapely.get_type_id(shapes), (-1, _POLYGON, _MULTIPOLYGON))
    for i in np.flatnonzero(wraps | mixed):
        parts = _polygons(shapes[i])
        shapes[i] = _united([_split(part) for part in parts] if wraps[i] else _valid(parts))
    shapes = _valid(shapes)
    shapes[~(shapely.area(shapes) > 0)] = None
    return shapes


def _valid(geometries: ArrayLike) -> np.ndarray:
    shapes = as_array(geometries)
    broken = ~shapely.is_valid(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    return shapes


def _polygons(geometry: shapely.Geometry | np.ndarray) -> np.ndarray:
    parts = shapely.get_parts(geometry)
    while (shapely.get_type_id(parts) > _POLYGON).any():
        parts = shapely.get_parts(parts)
    return parts[(shapely.get_type_id(parts) == _POLYGON) & ~shapely.is_empty(parts)]


def _united(geometries: ArrayLike) -> shapely.Geometry:
    return shapely.union_all(_polygons(as_array(geometries)))


def _split(polygon: shapely.Polygon) -> shapely.Geometry:
    shell, *holes = map(_inside, shapely.get_rings(polygon))
    return shapely.difference(shell, shapely.union_all(holes)) if holes else shell


def _inside(ring: shapely.LinearRing) -> shapely.Geometry:
    """What a ring encloses, when each edge takes the short way round. An edge from -180 to 180 spans the map."""
    x, y = shapely.get_coordinates(ring).T
    steps = np.diff(x)
    turns = np.where(np.abs(steps) == 360, 0, np.round(steps / 360))
    x = x - 360 * np.concatenate([[0], np.cumsum(turns)])
    if turns.sum():  # The ring goes round a pole.
        pole = np.copysign(90, y.mean())
        x, y = np.append(x, [x[-1], x[0]]), np.append(y, [pole, pole])
    whole = _valid([shapely.Polygon(np.column_stack([x, y]))])[0]
    shifts = 360 * np.arange(np.floor((x.min() + 180) / 360), np.floor((x.max() + 180) / 360) + 1)
    world = shapely.box(-180, -90, 180, 90)
    return _united([shapely.intersection(shifted(whole, -shift), world) for shift in shifts])


def shifted(geometries: ArrayLike, east: float) -> np.ndarray:
    """Copies of geometries, moved along x."""

    def move(xy: np.ndarray) -> np.ndarray:
        xy[:, 0] += east
        return xy

    return shapely.transform(geometries, move)


def area_km2(geometries: ArrayLike) -> np.ndarray:
    """Areas on the sphere, by way of Lambert's equal-area cylinder."""

    def project(xy: np.ndarray) -> np.ndarray:
        xy *= np.pi / 180
        np.sin(xy[:, 1], out=xy[:, 1])
        return xy

    return shapely.area(shapely.transform(as_array(geometries), project)) * EARTH_RADIUS_KM**2


def centres(geometries: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The (lat, lon) of each centroid, also for shapes split at the antimeridian. NaN where there is no shape."""
    shapes = as_array(geometries)
    lon, lat = shapely.bounds(shapely.centroid(shapes))[:, :2].T.copy()
    west, _, east, _ = shapely.bounds(shapes).T
    for i in np.flatnonzero(east - west > 180):
        corners = shapely.get_coordinates(shapely.segmentize(shapes[i], 10))
        parts = _polygons(shapes[i])
        if len(parts) > 1:
            middles = shapely.get_coordinates(shapely.centroid(parts))
            lat[i], lon[i] = directions(
                area_km2(parts) @ unit_vectors(middles[:, 1], middles[:, 0])
            )
        else:
            lat[i], lon[i] = directions(unit_vectors(corners[:, 1], corners[:, 0]).sum(axis=0))
    return lat, lon
