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
    corners, line_of_corner = shapely.get_coordinates(
        [*distinct_rings, *lines[~is_ring]], return_index=True
    )
    is_segment = np.diff(line_of_corner) == 0
    starts = corners[:-1][is_segment]
    ends = corners[1:][is_segment]

    faces = shapely.get_parts(shapely.polygonize([noded]))
    probes = shapely.get_coordinates(shapely.point_on_surface(faces))
    is_inside = np.array([_crossings(probe, starts, ends) % 2 == 1 for probe in probes], bool)
    return shapely.union_all([shapely.Polygon(), *faces[is_inside]])


def _crossings(point: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> int:
    """Count the segments that lie due east of a point."""
    x, y = point
    straddles = (starts[:, 1] > y) != (ends[:, 1] > y)
    start_x, start_y = starts[straddles].T
    end_x, end_y = ends[straddles].T
    crossing_x = start_x + (y - start_y) / (end_y - start_y) * (end_x - start_x)
    return int((crossing_x > x).sum())
