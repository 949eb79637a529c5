"""Distances on foot, by Dijkstra's algorithm with a limit.

A walk goes straight to the nearest node of the network, along its links, and straight from the last
node to the destination.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse import csgraph

from placelore.linalg import grouping, matrix_of
from placelore.spatial.sphere import KM_A_DEGREE, in_km
from placelore.streets.model import Network, StreetMap

METRES_A_MINUTE = 80
SNAP_M = 250  # A point further than this from the network is not on it.
LEAST_M = 0.001  # In a sparse matrix, a length of zero would be no link.

_SMALLEST_TILE_KM = 0.5
_ROUNDING_KM = 0.01
_DISTANCES_AT_ONCE = 4_000_000  # It bounds the memory of a search.

# A catchment is the concave hull of the nodes in reach, widened by the plots beside the streets.
_HULL_RATIO = 0.25  # From 0, the most concave, to 1, which is convex.
_FRONTAGE_M = 35
_CORNERS_A_QUARTER_CIRCLE = 3
_OUTLINE_TOLERANCE_M = 3


class Snapped(NamedTuple):
    """Where some points join the network.

    Attributes:
        nodes: Each point's nearest node. For a point off the network it is the one after the last.
        metres: The way to that node, which is infinite for a point off the network.
    """

    nodes: np.ndarray
    metres: np.ndarray


class Walks(NamedTuple):
    """The walks from some origins to the nodes or the destinations round them."""

    origins: np.ndarray
    ends: np.ndarray
    metres: np.ndarray  # Origins × ends. It may be infinite past the limit.


class ShortestWalks(NamedTuple):
    """The walks from one point to some others.

    Attributes:
        paths: The network.
        nodes: Each point's nearest node.
        metres: The walk to each point. It is infinite past the limit, and off the network.
        are_joined: Whether the origin and each point are both on the network.
        are_next_door: Whether they also join it at one node.
        previous: The node before each node, on the way to it. It is negative if there is none.
    """

    paths: Network
    nodes: np.ndarray
    metres: np.ndarray
    are_joined: np.ndarray
    are_next_door: np.ndarray
    previous: np.ndarray

    def corners(self, point: int) -> np.ndarray:
        """Return the (lon, lat) of the nodes on the way to a point, if the streets lead there."""
        nodes = []
        has_way = np.isfinite(self.metres[point]) and not self.are_next_door[point]
        node = self.nodes[point] if has_way else -1
        while node >= 0:
            nodes.append(node)
            node = self.previous[node]
        nodes.reverse()
        return np.column_stack([self.paths.lon[nodes], self.paths.lat[nodes]])


def covers(streets: StreetMap, lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    """Say whether each point is near enough to the network to walk from."""
    return np.isfinite(snap(streets.network, lat, lon).metres)


def snap(paths: Network, lat: ArrayLike, lon: ArrayLike) -> Snapped:
    """Join each point to the network at its nearest node."""
    points = np.nan_to_num(in_km(lat, lon))
    km, nodes = paths.tree.query(points, distance_upper_bound=SNAP_M / 1000)
    return Snapped(nodes, 1000 * km)


def entrances(paths: Network, lat: ArrayLike, lon: ArrayLike) -> sparse.csr_array:
    """Return points × nodes: the metres to each point's entrance, which is its nearest node.

    A point off the network has none. The searches also take origins with many, such as parks.
    """
    nodes, metres = snap(paths, lat, lon)
    points = np.flatnonzero(np.isfinite(metres))
    lengths = np.maximum(metres[points], LEAST_M)
    return matrix_of(points, nodes[points], lengths, (len(nodes), len(paths.lat)))


def to_nearest(paths: Network, origins: sparse.csr_array, destinations: Snapped) -> np.ndarray:
    """Return the metres from each destination to its nearest origin, or infinity with no route.

    It takes one search, from an added node that leads to the ``entrances`` of all the origins.
    """
    node_count = len(paths.lat)
    shortest = pd.Series(origins.data).groupby(origins.indices).min()
    rows = np.zeros(len(shortest))
    all_entrances = matrix_of(rows, shortest.index, shortest.to_numpy(), (1, node_count))
    graph = _with_origins(paths.both_ways, all_entrances)
    metres = csgraph.dijkstra(graph, indices=node_count, min_only=True)
    return metres[destinations.nodes] + destinations.metres


def within(
    paths: Network, origins: sparse.csr_array, destinations: Snapped, limit_m: float
) -> Iterator[Walks]:
    """Yield the walks from origins, given by their ``entrances``, to the destinations round them.

    Each origin comes at most once, with all the destinations that are within the limit.
    """
    # Nodes × destinations. The extra row is for those that are off the network.
    leads_to = grouping(destinations.nodes, len(paths.lat) + 1)
    for walks in _walks(paths, origins, limit_m):
        nodes, ends = leads_to[walks.ends].nonzero()
        batch_count = 1 + len(walks.origins) * len(ends) // _DISTANCES_AT_ONCE
        for rows in np.array_split(np.arange(len(walks.origins)), batch_count):
            metres = walks.metres[rows][:, nodes] + destinations.metres[ends]
            yield Walks(walks.origins[rows], ends, metres)


def distances(
    streets: StreetMap,
    lat: ArrayLike,
    lon: ArrayLike,
    to_lat: ArrayLike,
    to_lon: ArrayLike,
    limit_m: float,
) -> sparse.csr_array:
    """Return the metres on foot, as points × destinations.

    Only the walks within the limit are stored. None counts as less than a metre, so that a stored
    value is never zero.
    """
    paths = streets.network
    lengths = [np.empty(0, np.float32)]
    rows = [np.empty(0, np.int32)]
    columns = [np.empty(0, np.int32)]
    for walks in within(paths, entrances(paths, lat, lon), snap(paths, to_lat, to_lon), limit_m):
        starts, ends = np.nonzero(walks.metres <= limit_m)
        lengths.append(np.maximum(walks.metres[starts, ends], 1, dtype=np.float32))
        rows.append(walks.origins[starts].astype(np.int32))
        columns.append(walks.ends[ends])

    positions = (np.concatenate(rows), np.concatenate(columns))
    size = (np.size(lat), np.size(to_lat))
    return sparse.csr_array((np.concatenate(lengths), positions), size)


def shortest_walks(
    paths: Network, lat: np.ndarray, lon: np.ndarray, origin: int, limit_m: float
) -> ShortestWalks:
    """Search the network from one of some points, given by its position among them."""
    nodes, to_network = snap(paths, lat, lon)
    are_joined = np.isfinite(to_network + to_network[origin])
    metres = np.full(len(nodes), np.inf)
    previous = np.zeros(0, np.int32)
    if are_joined.any():
        along, previous = csgraph.dijkstra(
            paths.both_ways, indices=nodes[origin], limit=limit_m, return_predecessors=True
        )
        metres[are_joined] = along[nodes[are_joined]] + to_network[are_joined] + to_network[origin]
    are_next_door = are_joined & (nodes == nodes[origin])
    return ShortestWalks(paths, nodes, metres, are_joined, are_next_door, previous)


def catchments(
    streets: StreetMap,
    lat: ArrayLike,
    lon: ArrayLike,
    limit_m: float,
    gates: sparse.csr_array | None = None,
) -> np.ndarray:
    """Return the polygon within a walk of each point, or None for a point off the network.

    ``gates`` stands in for the points' ``entrances``, if they have several, as parks do.
    """
    paths = streets.network
    starts = entrances(paths, lat, lon) if gates is None else gates
    origins = np.column_stack([lon, lat]).astype(float)
    polygons = np.full(len(origins), None, object)
    for walks in _walks(paths, starts, limit_m):
        nodes = np.column_stack([paths.lon[walks.ends], paths.lat[walks.ends]])
        for point, metres in zip(walks.origins, walks.metres, strict=True):
            polygons[point] = _catchment(origins[point], nodes[metres <= limit_m])
    return polygons


def _walks(paths: Network, origins: sparse.csr_array, limit_m: float) -> Iterator[Walks]:
    """Search the network from each origin that has an entrance, some origins at a time.

    The origins of one tile are searched from together, on the part of the network that they could
    reach. So the time does not grow with the size of the city.
    """
    limit_km = limit_m / 1000
    on_network = np.flatnonzero(np.diff(origins.indptr))
    first_entrances = origins.indices[origins.indptr[on_network]]
    tile_km = max(limit_km, _SMALLEST_TILE_KM)
    axes = ["x", "y", "z"]
    tiles = pd.DataFrame(paths.tree.data[first_entrances] // tile_km, columns=axes).groupby(axes)

    for members in tiles.indices.values():
        in_tile = on_network[members]
        nodes = _nodes_in_reach(paths, paths.tree.data[origins[in_tile].indices], limit_km)
        links = _among(paths.both_ways[nodes], nodes)
        batch_count = 1 + len(in_tile) * (len(nodes) + len(in_tile)) // _DISTANCES_AT_ONCE
        for batch in np.array_split(in_tile, min(batch_count, len(in_tile))):
            graph = _with_origins(links, _among(origins[batch], nodes))
            added_nodes = len(nodes) + np.arange(len(batch))
            metres = csgraph.dijkstra(graph, indices=added_nodes, limit=limit_m)
            yield Walks(batch, nodes, metres[:, : len(nodes)])


def _among(links: sparse.csr_array, nodes: np.ndarray) -> sparse.csr_array:
    """Keep the columns of some sorted nodes. SciPy's indexing would visit those of all nodes."""
    columns = np.searchsorted(nodes, links.indices).clip(max=len(nodes) - 1)
    is_kept = nodes[columns] == links.indices
    kept_before = np.append(0, np.cumsum(is_kept))
    parts = (links.data[is_kept], columns[is_kept], kept_before[links.indptr])
    return sparse.csr_array(parts, (links.shape[0], len(nodes)))


def _with_origins(links: sparse.csr_array, origins: sparse.csr_array) -> sparse.csr_array:
    """Add a node for each origin. It leads to its entrances, and no walk passes through it."""
    metres = np.concatenate([links.data, origins.data])
    ends = np.concatenate([links.indices, origins.indices], dtype=np.int32)
    firsts = np.concatenate([links.indptr[:-1], links.nnz + origins.indptr], dtype=np.int32)
    node_count = len(firsts) - 1
    return sparse.csr_array((metres, ends, firsts), (node_count, node_count))


def _nodes_in_reach(paths: Network, positions: np.ndarray, limit_km: float) -> np.ndarray:
    """Return, sorted, the nodes in a ball that holds every walk from some positions."""
    middle = positions.mean(axis=0)
    spread_km = np.linalg.norm(positions - middle, axis=1).max()
    radius_km = spread_km + limit_km + _ROUNDING_KM
    return np.array(paths.tree.query_ball_point(middle, radius_km, return_sorted=True))


def _catchment(origin: np.ndarray, reached: np.ndarray) -> shapely.Polygon:
    """Outline the nodes that are reached from an origin. All are (lon, lat)."""
    # The outline is drawn on a flat map round the origin, in metres.
    _, latitude = origin
    metres_a_degree = 1000 * KM_A_DEGREE * np.array([np.cos(np.radians(latitude)), 1])
    points = (np.vstack([origin, reached]) - origin) * metres_a_degree
    hull = shapely.concave_hull(shapely.multipoints(points), ratio=_HULL_RATIO)
    widened = hull.buffer(_FRONTAGE_M, quad_segs=_CORNERS_A_QUARTER_CIRCLE)
    outline = widened.simplify(_OUTLINE_TOLERANCE_M).exterior
    return shapely.Polygon(shapely.get_coordinates(outline) / metres_a_degree + origin)
