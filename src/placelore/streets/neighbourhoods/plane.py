"""A flat map of one part of the world, in kilometres."""

from typing import NamedTuple

import numpy as np
import shapely

from placelore.spatial.sphere import KM_A_DEGREE

_AREA_DECIMALS = 4


class Plane(NamedTuple):
    """An equirectangular projection, which is true to scale at the latitude of its origin."""

    origin: np.ndarray  # Its longitude and latitude.
    km_a_degree: np.ndarray  # Eastwards and northwards.

    @classmethod
    def round(cls, extent: shapely.Geometry) -> "Plane":
        """Return the plane whose origin is the middle of an area."""
        middle = extent.centroid
        cosine = np.cos(np.radians(middle.y))
        return cls(np.array([middle.x, middle.y]), KM_A_DEGREE * np.array([cosine, 1]))

    def points(self, lon_lat: np.ndarray) -> np.ndarray:
        """Turn rows of (lon, lat) into rows of (x, y)."""
        return (lon_lat - self.origin) * self.km_a_degree

    def in_km(self, shapes: np.ndarray) -> np.ndarray:
        return shapely.transform(shapes, self.points)

    def in_degrees(self, shapes: np.ndarray) -> np.ndarray:
        return shapely.transform(shapes, lambda points: points / self.km_a_degree + self.origin)


def smallest_holding(polygons: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the row of the smallest polygon that holds each (x, y), or -1. Of equals, the last."""
    smallest = np.full(len(points), -1)
    largest_first = np.argsort(-shapely.area(polygons).round(_AREA_DECIMALS), kind="stable")
    west_to_east = np.argsort(points[:, 0], kind="stable")
    x, y = points[west_to_east].T
    for row in largest_first.tolist():
        polygon = polygons[row]
        west, south, east, north = polygon.bounds
        near = np.arange(*np.searchsorted(x, [west, east]))
        near = near[(y[near] >= south) & (y[near] <= north)]
        if not len(near):
            continue
        polygon = shapely.force_2d(polygon)  # A copy, as threads must not share a prepared shape.
        shapely.prepare(polygon)
        held = near[shapely.contains_xy(polygon, x[near], y[near])]
        smallest[west_to_east[held]] = row
    return smallest
