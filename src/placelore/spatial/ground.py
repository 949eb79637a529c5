"""The surroundings of some polygons: the ground that bears on them."""

import numpy as np
import shapely
from numpy.typing import ArrayLike

from placelore.spatial.shapes import as_array, shifted
from placelore.spatial.sphere import EARTH_RADIUS_KM

SURROUNDINGS_KM = 5  # It is an hour's walk.

_LEAST_COSINE = 0.05  # Of the latitude, so that the margin stays finite near a pole.
_STEPS_A_DEGREE = 100  # Boxes are widened to such steps, so that those of many polygons are few.


def widened(bounds: np.ndarray) -> np.ndarray:
    """Return rows of west, south, east and north, each moved out by ``SURROUNDINGS_KM``."""
    west, south, east, north = bounds.T
    lat_margin = np.degrees(SURROUNDINGS_KM / EARTH_RADIUS_KM)
    cosine = np.cos(np.radians(np.maximum(np.abs(south), np.abs(north))))
    lon_margin = lat_margin / np.maximum(cosine, _LEAST_COSINE)
    sides = [west - lon_margin, south - lat_margin, east + lon_margin, north + lat_margin]
    return np.stack(sides, axis=-1)


def surroundings(polygons: ArrayLike) -> shapely.Geometry:
    """Return the union of the widened boxes of some polygons' parts."""
    steps = widened(shapely.bounds(shapely.get_parts(as_array(polygons)))) * _STEPS_A_DEGREE
    steps = np.hstack([np.floor(steps[:, :2]), np.ceil(steps[:, 2:])])
    boxes = shapely.box(*np.unique(steps, axis=0).T / _STEPS_A_DEGREE)
    united = shapely.union_all(boxes)
    # What runs past the antimeridian comes back on its other side.
    copies = [shifted(united, east) for east in (-360, 0, 360)]
    on_globe = shapely.intersection(shapely.union_all(copies), shapely.box(-180, -90, 180, 90))
    return shapely.simplify(on_globe, 0)


def lies_beyond(ground: shapely.Geometry, lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    """Say which points lie off some ground. One without a position does not."""
    shapely.prepare(ground)
    has_position = ~np.isnan(np.asarray(lat, float))
    return has_position & ~shapely.intersects_xy(ground, lon, lat)
