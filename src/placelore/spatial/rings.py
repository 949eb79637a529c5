"""Making areas of outlines whose lines come in any order and direction."""

import numpy as np
import shapely


def enclosed(outlines: np.ndarray) -> np.ndarray:
    """Return the area that each line or multiline encloses. It is empty if there is none.

    A point is inside if the way out from it crosses the outline an odd number of times. So a ring
    within a ring is a hole, even if it touches another hole, and a ring within a hole is an island.
    """
    merged = shapely.line_merge(outlines)
    # Nearly all outlines are whole rings that do not meet, and GEOS nests those rightly.
    is_plain = shapely.is_closed(merged) & shapely.is_simple(merged)
    areas = np.empty(len(outlines), object)
    areas[is_plain] = shapely.build_area(merged[is_plain])
    for row in np.flatnonzero(~is_plain):
        areas[row] = _tangled(outlines[row])
    return areas


def _tangled(outline: shapely.Geometry) -> shapely.Geometry:
    """Return the area of an outline whose lines meet, cross or end loosely."""
    noded = shapely.node(outline)
    if not outline.boundary.is_empty:
        return shapely.build_area(noded)  # Crossings cannot be counted where a line just ends.

    # A ring that is listed twice is a slip. An open line may well serve two rings.
    lines = shapely.get_parts(outline)
    is_ring = shapely.is_closed(lines)
    distinct_rings = list(dict.fromkeys(lines[is_ring]))
    faces = shapely.get_parts(shapely.polygonize([noded]))
    probes = shapely.get_coordinates(shapely.point_on_surface(faces))
    outside = np.array(outline.bounds[:2]) - 1
    is_inside = is_across(np.array([*distinct_rings, *lines[~is_ring]]), outside, probes)
    return shapely.union_all([shapely.Polygon(), *faces[is_inside]])


def is_across(lines: np.ndarray, origin: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Say whether the straight way from an origin to each point has an odd number of crossings."""
    corners, line_of_corner = shapely.get_coordinates(lines, return_index=True)
    x, y = (corners - origin).T
    starts = np.flatnonzero(np.diff(line_of_corner) == 0)
    is_odd = np.zeros(len(points), bool)
    for row, (east, north) in enumerate(points - origin):
        # Each corner is so far to the left of the way, and so far along it.
        left = east * y - north * x
        along = east * x + north * y
        first = starts[(left[starts] > 0) != (left[starts + 1] > 0)]
        share = left[first] / (left[first] - left[first + 1])
        crossings = along[first] + share * (along[first + 1] - along[first])
        is_odd[row] = ((crossings > 0) & (crossings < east**2 + north**2)).sum() % 2
    return is_odd
