"""Areas from outlines that the edge of an extract has cut: the sea, and lakes, parks and districts."""

from collections.abc import Callable

import numpy as np
import shapely

_BEYOND = (
    1e-6  # Degrees. A line must cross the edge, since rounding can leave it short of touching.
)
_ASIDE = 1e-7
_BRIDGE_CORNERS = 10


def _reaching(lines: np.ndarray, box: shapely.Polygon) -> np.ndarray:
    """The lines, with each loose end inside the box carried straight to the nearest edge."""
    west, south, east, north = box.bounds

    def exit_from(x: float, y: float) -> list[tuple[float, float]]:
        ways = [
            (west - _BEYOND, y),
            (east + _BEYOND, y),
            (x, south - _BEYOND),
            (x, north + _BEYOND),
        ]
        gaps = [x - west, east - x, y - south, north - y]
        return [ways[int(np.argmin(gaps))]] if min(gaps) >= 0 else []

    reaching = lines.copy()
    for i in np.flatnonzero(~shapely.is_closed(lines)):
        corners = list(lines[i].coords)
        reaching[i] = shapely.LineString(
            [*exit_from(*corners[0]), *corners, *exit_from(*corners[-1])]
        )
    return reaching


def _faces(lines: np.ndarray, box: shapely.Polygon) -> np.ndarray:
    """The pieces into which the lines cut the box."""
    faces = shapely.get_parts(shapely.polygonize([shapely.union_all([*lines, box.exterior])]))
    return faces[shapely.contains(box, shapely.point_on_surface(faces))]


def sea(coast: np.ndarray, box: shapely.Polygon) -> np.ndarray:
    """The polygons of the sea, which lies to the right of a coastline. Each piece goes by most of its shore."""
    lines = _reaching(
        shapely.get_parts(shapely.line_merge(shapely.multilinestrings(coast), directed=True)), box
    )
    faces = _faces(lines, box)
    corners, line = shapely.get_coordinates(coast, return_index=True)
    steps, middles = np.diff(corners, axis=0), (corners[1:] + corners[:-1]) / 2
    lengths = np.hypot(*steps.T)
    real = (np.diff(line) == 0) & (lengths > 0)
    right = steps[real, ::-1] * [1, -1] / lengths[real, None] * _ASIDE
    probes = shapely.STRtree(
        shapely.points(np.concatenate([middles[real] + right, middles[real] - right]))
    )
    face, probe = probes.query(faces, "contains")
    return faces[
        np.bincount(face, np.concatenate([lengths[real], -lengths[real]])[probe], len(faces)) > 0
    ]


def built_up(faces: np.ndarray, box: shapely.Polygon, streets: np.ndarray) -> np.ndarray:
    """Which faces cannot be water, since they hold too many of the corners of ``streets`` for a few bridges."""
    corners = shapely.get_coordinates(streets)
    held = np.array([shapely.contains_xy(face, *corners.T).sum() for face in faces])
    return held > _BRIDGE_CORNERS + len(corners) * shapely.area(faces) / box.area / 2


def enclosed(
    outline: shapely.Geometry, box: shapely.Polygon, known: Callable[[np.ndarray], np.ndarray]
) -> shapely.Geometry:
    """What lines enclose. Where they are cut, that is the faces ``known`` to be inside, or else the smaller side."""
    lines = shapely.get_parts(shapely.line_merge(outline))
    closed = shapely.is_closed(lines)
    rings = (
        shapely.build_area(shapely.union_all(lines[closed])) if closed.any() else shapely.Polygon()
    )
    if closed.all():
        return rings
    faces = _faces(_reaching(lines[~closed], box), box)
    inside = known(faces)
    side = (
        faces[inside]
        if 0 < inside.sum() < len(faces)
        else np.delete(faces, shapely.area(faces).argmax())
    )
    return shapely.symmetric_difference(shapely.union_all([shapely.Polygon(), *side]), rings)
