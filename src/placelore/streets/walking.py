"""Distances on foot, by Dijkstra's algorithm with a limit."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse import csgraph

from placelore.spatial.sphere import in_km
from placelore.streets.measures import KM_A_DEGREE, segments
from placelore.streets.model import Network, StreetMap

METRES_A_MINUTE = 80
SNAP_M = 250  # A point further than this from the network is not on it.

_NODE_EVERY_M = 40
_SMALLEST_PART = 50  # Nodes. A courtyard's own paths would trap whoever starts beside them.
_DISTANCES_AT_ONCE = 4_000_000
_FRONTAGE_M = 35


def network(ways: np.ndarray) -> Network:
    """The network of some lines, which join where they share a corner."""
    ways = shapely.segmentize(ways, _NODE_EVERY_M / 2000 / KM_A_DEGREE)
    corners, km = segments(ways)
    way = np.repeat(np.arange(len(ways)), shapely.get_num_coordinates(ways))
    along = 1000 * np.concatenate([[0], np.cumsum(km)])[: len(way)]
    spot, _ = pd.factorize(corners[:, 0] + 1j * corners[:, 1])
    ends = (np.diff(way, prepend=-1) != 0) | (np.diff(way, append=-1) != 0)
    kept = np.flatnonzero(
        ends | (np.bincount(spot)[spot] > 1) | (np.diff(along // _NODE_EVERY_M, prepend=0) > 0)
    )
    _, first, node = np.unique(spot[kept], return_index=True, return_inverse=True)

    low, high = np.sort([node[:-1], node[1:]], axis=0)
    links = pd.DataFrame(
        {"low": low, "high": high, "metres": np.maximum(np.diff(along[kept]), 0.01)}
    )
    links = (
        links[(np.diff(way[kept]) == 0) & (low != high)]
        .groupby(["low", "high"], as_index=False)
        .min()
    )
    pairs = links["low"].to_numpy(np.int32), links["high"].to_numpy(np.int32)
    metres = sparse.csr_array(
        (links["metres"].to_numpy(np.float32), pairs), (len(first), len(first))
    )
    part = csgraph.connected_components(metres, directed=False)[1]
    sizes = np.bincount(part)
    joined = np.flatnonzero(sizes[part] >= min(_SMALLEST_PART, sizes.max(initial=0)))
    lon, lat = corners[kept[first[joined]]].T.astype(np.float32)
    return Network(lat, lon, metres[joined][:, joined])


def _snapped(paths: Network, lat: ArrayLike, lon: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Each point's nearest node, and the metres to it: infinite for a point that is not on the network."""
    km, node = paths.tree.query(np.nan_to_num(in_km(lat, lon)), distance_upper_bound=SNAP_M / 1000)
    return node, 1000 * km


def covers(streets: StreetMap, lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    """Whether each point is near enough to the network to walk from."""
    return np.isfinite(_snapped(streets.network, lat, lon)[1])


def _walks(
    paths: Network, lat: ArrayLike, lon: ArrayLike, limit_m: float
) -> Iterator[tuple[np.ndarray, ...]]:
    """Some of the points, the nodes round them, and the metres from each of those points to each of those nodes.

    Points that lie together are searched from together, on the part of the network that they could reach.
    """
    node, gap = _snapped(paths, lat, lon)
    on = np.flatnonzero(np.isfinite(gap))
    spots, tile_km = paths.tree.data[node[on]], max(limit_m / 1000, 0.5)
    for members in pd.DataFrame(spots // tile_km).groupby([0, 1, 2]).indices.values():
        middle = spots[members].mean(axis=0)
        radius = np.linalg.norm(spots[members] - middle, axis=1).max() + limit_m / 1000 + 0.01
        near = np.array(paths.tree.query_ball_point(middle, radius, return_sorted=True))
        local = paths.metres[near][:, near]
        for points in np.array_split(
            on[members], 1 + len(members) * len(near) // _DISTANCES_AT_ONCE
        ):
            starts, start = np.unique(np.searchsorted(near, node[points]), return_inverse=True)
            metres = csgraph.dijkstra(local, directed=False, indices=starts, limit=limit_m)
            yield points, near, metres[start] + gap[points, None]


def distances(
    streets: StreetMap,
    lat: ArrayLike,
    lon: ArrayLike,
    to_lat: ArrayLike,
    to_lon: ArrayLike,
    limit_m: float,
) -> sparse.csr_array:
    """The metres on foot from each point to each destination within the limit. None is less than 1."""
    node, gap = _snapped(streets.network, to_lat, to_lon)
    arrivals = sparse.csr_array(
        (np.ones(len(node), bool), (node, np.arange(len(node)))),
        (len(streets.network.lat) + 1, len(node)),
    )
    found = [(np.empty(0, np.float32), np.empty(0, np.int32), np.empty(0, np.int32))]
    for points, near, metres in _walks(streets.network, lat, lon, limit_m):
        at, ends = arrivals[near].nonzero()
        whole = metres[:, at] + gap[ends]
        point, end = np.nonzero(whole <= limit_m)
        found.append(
            (
                np.maximum(whole[point, end], 1, dtype=np.float32),
                points[point].astype(np.int32),
                ends[end],
            )
        )
    lengths, rows, columns = map(np.concatenate, zip(*found, strict=True))
    return sparse.csr_array((lengths, (rows, columns)), (np.size(lat), len(node)))


def catchments(streets: StreetMap, lat: ArrayLike, lon: ArrayLike, limit_m: float) -> np.ndarray:
    """The ground within a walk of each point, as a polygon. None for a point that is not on the network."""
    paths, origins = streets.network, np.column_stack([lon, lat]).astype(float)
    shapes = np.full(len(origins), None, object)
    for points, near, metres in _walks(paths, lat, lon, limit_m):
        nodes = np.column_stack([paths.lon[near], paths.lat[near]])
        for point, row in zip(points, metres, strict=True):
            origin = origins[point]
            scale = 1000 * KM_A_DEGREE * np.array([np.cos(np.radians(origin[1])), 1])
            reached = shapely.multipoints(
                (np.vstack([origin, nodes[row <= limit_m]]) - origin) * scale
            )
            hull = (
                shapely.concave_hull(reached, ratio=0.25)
                .buffer(_FRONTAGE_M, quad_segs=3)
                .simplify(3)
            )
            shapes[point] = shapely.Polygon(shapely.get_coordinates(hull.exterior) / scale + origin)
    return shapes
