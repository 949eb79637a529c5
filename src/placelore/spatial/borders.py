"""Making areas of outlines that an extract's edge has cut: the sea, lakes, parks and districts.

The ``box`` is the extract's extent. Lines that cross it cut it into pieces, which are called faces.
"""

from collections.abc import Callable

import numpy as np
import shapely

from placelore.spatial import rings
from placelore.spatial.sphere import EARTH_RADIUS_KM

LOOSE_END_KM = 0.3  # An outline that ends further than this inside the box is broken, not cut.

_OVERSHOOT_DEGREES = 1e-6  # A line must cross the edge, as rounding can leave it short of touching.
_PROBE_DEGREES = 1e-7  # How far to each side of a coastline it is asked which face lies there.
_BRIDGE_CORNERS = 10  # However small a water is, its bridges may have this many corners.
_MOST_CORNERS_TESTED = 20_000  # Of more that are near a face, a sample will do.

# The gaps of a broken outline are bridged if they are short against it. They may be longer if it
# then holds the point of its own name.
_SHORT_GAPS = 0.25
_LONG_GAPS = 1.0
_WIDEST_GAP_KM = 1.0
_MOST_GAPS = 20

Corner = tuple[float, float]


def sea(coast: np.ndarray, box: shapely.Polygon) -> np.ndarray:
    """Return the polygons of the sea, which OpenStreetMap puts to the right of a coastline.

    A face is sea if most of its shore says so, and so one line that runs the wrong way does no
    harm.
    """
    merged = shapely.line_merge(shapely.multilinestrings(coast), directed=True)
    faces = _faces(_extended_to_edge(shapely.get_parts(merged), box), box)

    corners, line_of_corner = shapely.get_coordinates(coast, return_index=True)
    east, north = np.diff(corners, axis=0).T
    lengths = np.hypot(east, north)
    is_segment = (np.diff(line_of_corner) == 0) & (lengths > 0)
    lengths = lengths[is_segment]
    middles = (corners[1:] + corners[:-1])[is_segment] / 2
    rightwards = np.column_stack([north, -east])[is_segment]
    offsets = rightwards / lengths[:, None] * _PROBE_DEGREES

    # Each segment votes with its length: for the face on its right, and against that on its left.
    probes = shapely.points(np.concatenate([middles + offsets, middles - offsets]))
    votes = np.concatenate([lengths, -lengths])
    face_rows, probe_rows = shapely.STRtree(probes).query(faces, "contains")
    tallies = np.bincount(face_rows, votes[probe_rows], len(faces))
    return faces[tallies > 0]


def built_up(faces: np.ndarray, box: shapely.Polygon, streets: np.ndarray) -> np.ndarray:
    """Say which faces cannot be water, since they have more streets than a few bridges explain.

    Such a face holds over half as many of the streets' corners as an even spread would give it.
    """
    lon, lat = shapely.get_coordinates(streets).T
    corner_counts = np.zeros(len(faces))
    for row, (west, south, east, north) in enumerate(shapely.bounds(faces)):
        is_near = (west <= lon) & (lon <= east) & (south <= lat) & (lat <= north)
        near = np.flatnonzero(is_near)
        step = len(near) // _MOST_CORNERS_TESTED + 1
        near = near[::step]
        corner_counts[row] = step * shapely.contains_xy(faces[row], lon[near], lat[near]).sum()
    even_counts = len(lon) * shapely.area(faces) / box.area
    return corner_counts > _BRIDGE_CORNERS + even_counts / 2


def interior_of(box: shapely.Polygon) -> shapely.Geometry:
    """Return the part of a box in which no outline ends merely because the box has cut it."""
    return box.buffer(-np.degrees(LOOSE_END_KM / EARTH_RADIUS_KM))


def enclosed(
    outline: shapely.Geometry,
    box: shapely.Polygon,
    known_inside: Callable[[np.ndarray], np.ndarray],
) -> shapely.Geometry:
    """Return the area that an outline encloses.

    Args:
        outline: One or more lines, which the box may have cut.
        box: The extract's extent.
        known_inside: Says of the ground on each side of the outline whether it is known to be
            inside. If it does not tell them apart, the side with the largest face is outside.
    """
    lines = shapely.get_parts(shapely.line_merge(outline))
    is_closed = shapely.is_closed(lines)
    in_rings = shapely.Polygon()
    if is_closed.any():
        in_rings = rings.enclosed(shapely.multilinestrings([lines[is_closed]]))[0]
    if is_closed.all():
        return in_rings

    sides = _sides(_extended_to_edge(lines[~is_closed], box), box)
    is_largest_inside, is_other_inside = known_inside(sides)
    in_faces = sides[0] if is_largest_inside and not is_other_inside else sides[1]
    # A ring within those faces is a hole, and one outside them is a further part.
    return shapely.symmetric_difference(in_faces, in_rings)


def bridged(outline: shapely.Geometry, own_points: shapely.Geometry) -> shapely.Geometry | None:
    """Close an outline that lacks some of its ways, by joining each loose end to the nearest."""
    ends = shapely.get_coordinates(outline.boundary)
    if len(ends) > 2 * _MOST_GAPS:
        return None
    first, second = np.triu_indices(len(ends), 1)
    lengths = np.linalg.norm(ends[first] - ends[second], axis=1)
    is_loose = np.ones(len(ends), bool)
    bridges = []
    for pair in np.column_stack([first, second])[np.argsort(lengths, kind="stable")]:
        if is_loose[pair].all():
            is_loose[pair] = False
            bridges.append(shapely.LineString(ends[pair]))

    if shapely.length(bridges).max(initial=0) > np.degrees(_WIDEST_GAP_KM / EARTH_RADIUS_KM):
        return None
    polygon = shapely.build_area(shapely.union_all([outline, *bridges]))
    longest = _LONG_GAPS if polygon.intersects(own_points) else _SHORT_GAPS
    return polygon if shapely.length(bridges).sum() <= longest * outline.length else None


def _sides(lines: np.ndarray, box: shapely.Polygon) -> np.ndarray:
    """Return the ground on the two sides of some lines, first that with the largest face.

    The side changes at each line, so the two banks of a river are on one side.
    """
    faces = _faces(lines, box)
    probes = shapely.get_coordinates(shapely.point_on_surface(faces))
    origin = probes[shapely.area(faces).argmax()]
    is_across = rings.is_across(lines, origin, probes)
    first = shapely.union_all(faces[~is_across])
    return np.array([first, shapely.union_all([shapely.Polygon(), *faces[is_across]])])


def _faces(lines: np.ndarray, box: shapely.Polygon) -> np.ndarray:
    """Return the pieces into which some lines cut the box."""
    noded = shapely.union_all([*lines, box.exterior])
    faces = shapely.get_parts(shapely.polygonize([noded]))
    return faces[shapely.contains(box, shapely.point_on_surface(faces))]


def _extended_to_edge(lines: np.ndarray, box: shapely.Polygon) -> np.ndarray:
    """Return the lines, with each loose end in the box carried straight to the nearest edge."""
    extended = lines.copy()
    for row in np.flatnonzero(~shapely.is_closed(lines)):
        corners = list(lines[row].coords)
        before = _way_out(corners[0], box)
        after = _way_out(corners[-1], box)
        extended[row] = shapely.LineString(before + corners + after)
    return extended


def _way_out(end: Corner, box: shapely.Polygon) -> list[Corner]:
    """Return the corner that takes a line's end out of the box, or none if it is outside."""
    x, y = end
    west, south, east, north = box.bounds
    gaps = [x - west, east - x, y - south, north - y]
    if min(gaps) < 0:
        return []
    exits = [
        (west - _OVERSHOOT_DEGREES, y),
        (east + _OVERSHOOT_DEGREES, y),
        (x, south - _OVERSHOOT_DEGREES),
        (x, north + _OVERSHOOT_DEGREES),
    ]
    return [exits[int(np.argmin(gaps))]]
