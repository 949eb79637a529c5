"""Cutting the ground into blocks: the pieces that streets, railways, shores and boundaries enclose.

Open ground has no streets to cut it. There the lines halfway between the seeds do so.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from scipy.sparse.csgraph import connected_components

from placelore.linalg import matrix_of
from placelore.spatial.pairs import number_pairs
from placelore.streets.neighbourhoods.ground import Ground
from placelore.streets.neighbourhoods.plane import smallest_holding
from placelore.streets.neighbourhoods.seeds import Seeds

# What crossing a line of each kind adds to a way, in kilometres. Other streets add nothing.
BARRIERS_KM = {
    "river": 0.6,
    "railway": 0.25,
    "motorway": 0.2,
    "primary": 0.08,
    "tertiary": 0.03,
    "stream": 0.02,
}
LINES = [*BARRIERS_KM, "minor", "pedestrian"]
NO_STREET = -1.0  # The barrier of a line that is not on the ground.

_OVERSHOOT_KM = 0.012  # A simplified street may stop this far short of the one that it meets.
_MOST_LINES = 30_000  # This bounds the time that a whole region takes.
_FRAME_KM = 0.1
_ON_A_LINE_KM = 1e-7
_LARGEST_BLOCK_KM2 = 0.08  # A larger one may be shared between neighbourhoods.


class Blocks(NamedTuple):
    """The blocks that may be in a neighbourhood, and the water between them.

    Attributes:
        table: Each block's ``x, y, km2, places, boundary, is_water``.
        sides: For two blocks that touch: ``first, second, km, barrier_km``, and the ``x, y`` of a
            point on the side that they share. Each pair comes in both orders.
        faces: The polygons that the blocks are made of.
        block_of_face: The block of each.
    """

    table: pd.DataFrame
    sides: pd.DataFrame
    faces: np.ndarray
    block_of_face: np.ndarray


class Terrain(NamedTuple):
    """What cuts the ground."""

    lines: pd.DataFrame  # The ``kind`` and ``shape`` of the streets, railways and rivers.
    waters: np.ndarray


def cut(
    terrain: Terrain, area: shapely.Geometry, ground: Ground, seeds: Seeds, places: np.ndarray
) -> Blocks:
    """Cut the ground of an area into blocks, and count the (x, y) of some places in them."""
    near = shapely.STRtree(terrain.lines["shape"].to_numpy()).query(area, "intersects")
    lines = terrain.lines.iloc[np.sort(near)]
    streets = _overshooting(lines["shape"].to_numpy())
    frame = area.envelope.buffer(_FRAME_KM).envelope
    boundaries = seeds.boundaries["shape"].to_numpy()
    borders = _clipped(_rings(np.concatenate([terrain.waters, boundaries, [area]])), frame)
    unseen = np.concatenate([_rings(ground.outlines), _bisectors(seeds.table, frame)])
    unseen = _clipped(unseen, frame)
    linework = shapely.multilinestrings(np.concatenate([streets, borders, unseen]))
    faces = shapely.get_parts(shapely.polygonize([shapely.union_all(linework)]))

    inner_points = shapely.get_coordinates(shapely.point_on_surface(faces))
    is_inside = smallest_holding(shapely.get_parts(area), inner_points) >= 0
    faces = faces[is_inside]
    table = _described(faces, inner_points[is_inside], terrain, ground, seeds)
    places = places[smallest_holding(shapely.get_parts(area), places) >= 0]
    _, face_of_place = shapely.STRtree(faces).query(shapely.points(places), "within")
    table["places"] = np.bincount(face_of_place, minlength=len(faces))

    sides = _shared_segments(faces)
    barriers = lines["kind"].map(BARRIERS_KM).to_numpy(float)
    is_barrier = barriers > 0
    marked = np.concatenate([streets[is_barrier], unseen])
    barriers = np.concatenate([barriers[is_barrier], np.full(len(unseen), NO_STREET)])
    sides["barrier_km"] = _values_at(sides[["x", "y"]].to_numpy(), marked, barriers)
    return _joined(faces, table, sides)


def components(sides: pd.DataFrame, count: int) -> np.ndarray:
    """Number the groups into which some sides link ``count`` blocks."""
    ones = np.ones(len(sides), np.float32)
    links = matrix_of(sides["first"].to_numpy(), sides["second"].to_numpy(), ones, (count, count))
    _, groups = connected_components(links, directed=False)
    return groups


def telling_lines(lines: pd.DataFrame, ground: Ground, seeds: Seeds) -> pd.DataFrame:
    """Keep the lines that could be borders: the barriers, and then the longest other streets."""
    shapes = lines["shape"].to_numpy()
    corners, line_of_corner = shapely.get_coordinates(shapes, return_index=True)
    boundary = smallest_holding(seeds.boundaries["shape"].to_numpy(), corners)
    is_exact = np.append(seeds.boundaries["exact"].to_numpy(bool), False)[boundary]
    is_to_share = (smallest_holding(ground.outlines, corners) >= 0) & ~is_exact
    is_barrier = lines["kind"].isin(list(BARRIERS_KM)).to_numpy()
    is_wanted = is_barrier | (np.bincount(line_of_corner, is_to_share, len(lines)) > 0)

    rows = np.lexsort((-shapely.length(shapes), ~is_barrier))
    return lines.iloc[np.sort(rows[is_wanted[rows]][:_MOST_LINES])]


def _rings(polygons: np.ndarray) -> np.ndarray:
    return shapely.get_rings(shapely.get_parts(polygons))


def _clipped(lines: np.ndarray, frame: shapely.Polygon) -> np.ndarray:
    return shapely.get_parts(shapely.clip_by_rect(lines, *frame.bounds))


def _overshooting(lines: np.ndarray) -> np.ndarray:
    """Carry each line a little further at both ends."""
    if not len(lines):
        return lines
    corners, line_of_corner = shapely.get_coordinates(lines, return_index=True)
    firsts = np.flatnonzero(np.diff(line_of_corner, prepend=-1))
    lasts = np.flatnonzero(np.diff(line_of_corner, append=-1))

    def beyond(ends: np.ndarray, inner: np.ndarray) -> np.ndarray:
        steps = corners[ends] - corners[inner]
        lengths = np.linalg.norm(steps, axis=1, keepdims=True).clip(_ON_A_LINE_KM)
        return corners[ends] + steps / lengths * _OVERSHOOT_KM

    corners = np.concatenate([beyond(firsts, firsts + 1), corners, beyond(lasts, lasts - 1)])
    numbers = np.arange(len(lines))
    line_of_corner = np.concatenate([numbers, line_of_corner, numbers])
    order = np.argsort(line_of_corner, kind="stable")
    return shapely.linestrings(corners[order], indices=line_of_corner[order])


def _bisectors(seeds: pd.DataFrame, frame: shapely.Geometry) -> np.ndarray:
    """Return the edges of the seeds' Voronoi diagram."""
    points = shapely.multipoints(seeds[["x", "y"]][~seeds["exact"]].to_numpy(float))
    return shapely.get_parts(shapely.voronoi_polygons(points, extend_to=frame, only_edges=True))


def _described(
    faces: np.ndarray, inner_points: np.ndarray, terrain: Terrain, ground: Ground, seeds: Seeds
) -> pd.DataFrame:
    x, y = shapely.get_coordinates(shapely.centroid(faces)).T
    boundary = smallest_holding(seeds.boundaries["shape"].to_numpy(), inner_points)
    is_whole = np.append(seeds.boundaries["whole"].to_numpy(bool), False)[boundary]
    is_water = smallest_holding(terrain.waters, inner_points) >= 0
    is_built = smallest_holding(ground.outlines, inner_points) >= 0
    return pd.DataFrame(
        {
            "x": x,
            "y": y,
            "km2": shapely.area(faces),
            "boundary": boundary,
            "is_water": is_water,
            "is_built": is_built | (is_whole & ~is_water),
        }
    )


def _segments(lines: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return all the corners, those at which a segment starts, and the line of each of those."""
    corners, line_of_corner = shapely.get_coordinates(lines, return_index=True)
    starts = np.flatnonzero(np.diff(line_of_corner) == 0)
    return corners, starts, line_of_corner[starts]


def _shared_segments(faces: np.ndarray) -> pd.DataFrame:
    """Return ``first, second, km, x, y`` for each straight segment between two faces."""
    rings, face_of_ring = shapely.get_rings(faces, return_index=True)
    corners, starts, ring_of_segment = _segments(rings)
    nodes, _ = number_pairs(*corners.T)
    low = np.minimum(nodes[starts], nodes[starts + 1])
    high = np.maximum(nodes[starts], nodes[starts + 1])
    keys = low.astype(np.int64) * len(corners) + high
    order = np.argsort(keys, kind="stable")
    repeats = np.flatnonzero(np.diff(keys[order]) == 0)
    one = order[repeats]
    other = order[repeats + 1]

    start = corners[starts[one]]
    end = corners[starts[one] + 1]
    x, y = (start + end).T / 2
    return pd.DataFrame(
        {
            "first": face_of_ring[ring_of_segment[one]],
            "second": face_of_ring[ring_of_segment[other]],
            "km": np.linalg.norm(end - start, axis=1),
            "x": x,
            "y": y,
        }
    )


def _values_at(points: np.ndarray, lines: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the value of the line that each point lies on, or 0."""
    corners, starts, line_of_segment = _segments(lines)
    start = corners[starts]
    end = corners[starts + 1]
    low = np.minimum(start, end) - _ON_A_LINE_KM
    high = np.maximum(start, end) + _ON_A_LINE_KM
    tree = shapely.STRtree(shapely.linestrings(np.stack([low, high], axis=1)))  # For their boxes.
    point_rows, segments = tree.query(shapely.points(points))

    along_x, along_y = (end - start)[segments].T
    offset_x, offset_y = (points[point_rows] - start[segments]).T
    cross_products = np.abs(along_x * offset_y - along_y * offset_x)
    is_on = cross_products <= _ON_A_LINE_KM * np.hypot(along_x, along_y)
    found = np.full(len(points), -np.inf)
    np.maximum.at(found, point_rows[is_on], values[line_of_segment[segments[is_on]]])
    return np.where(np.isfinite(found), found, 0)


def _joined(faces: np.ndarray, table: pd.DataFrame, sides: pd.DataFrame) -> Blocks:
    """Put each small block together again, and leave out those that are not built up."""
    traits = table[["boundary", "is_water"]].to_numpy(int)
    is_alike = (traits[sides["first"]] == traits[sides["second"]]).all(axis=1)
    enclosure = components(sides[is_alike & (sides["barrier_km"] == NO_STREET)], len(table))
    enclosure_km2 = np.bincount(enclosure, table["km2"])[enclosure]
    built_km2 = np.bincount(enclosure, table["km2"] * table["is_built"])[enclosure]
    is_small = enclosure_km2 <= _LARGEST_BLOCK_KM2
    is_kept = np.where(is_small, built_km2 > enclosure_km2 / 2, table["is_built"])

    keys = np.where(is_small, enclosure, len(table) + np.arange(len(table)))
    block_of_face = np.full(len(table), -1)
    block_of_face[is_kept], _ = pd.factorize(keys[is_kept])
    weighted = table.assign(x=table["x"] * table["km2"], y=table["y"] * table["km2"])
    by_block = weighted[is_kept].groupby(block_of_face[is_kept])
    blocks = by_block[["x", "y", "km2", "places"]].sum()
    blocks[["x", "y"]] = blocks[["x", "y"]].div(blocks["km2"], axis="index")
    blocks = blocks.join(by_block[["boundary", "is_water"]].first())
    return Blocks(blocks, _sides_of(sides, block_of_face), faces[is_kept], block_of_face[is_kept])


def _sides_of(segments: pd.DataFrame, block_of_face: np.ndarray) -> pd.DataFrame:
    """Sum up the segments between each two blocks."""
    ends = np.sort(block_of_face[segments[["first", "second"]].to_numpy()], axis=1)
    first, second = ends.T
    measures = ["x", "y", "barrier_km"]
    weighted = segments[measures].mul(segments["km"], axis="index")
    weighted["barrier_km"] = weighted["barrier_km"].clip(lower=0)
    weighted = weighted.assign(first=first, second=second, km=segments["km"])
    sides = weighted[(first >= 0) & (first != second)].groupby(["first", "second"]).sum()
    sides[measures] = sides[measures].div(sides["km"], axis="index")
    sides = sides.reset_index()
    mirrored = sides.rename(columns={"first": "second", "second": "first"})
    return pd.concat([sides, mirrored], ignore_index=True)
