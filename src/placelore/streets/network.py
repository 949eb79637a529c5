"""Building the walking network. Ways join wherever they share a corner.

A *stop* is a corner that ends a way, or is a junction or a gate. A *stretch* leads from one stop to
the next, and is cut into equal links, so that every door along it has a node near by.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from scipy import sparse
from scipy.sparse import csgraph

from placelore.inputs.formats.pbf import UNITS_A_DEGREE
from placelore.linalg import matrix_of
from placelore.spatial.sphere import KM_A_DEGREE, haversine_km
from placelore.streets.measures import ARMS_OF_A_JUNCTION, segments
from placelore.streets.model import Network
from placelore.streets.walking import LEAST_M, snap
from placelore.streets.walkways import Walkways

_LONGEST_LINK_M = 40
_SHORT_OF_GATE_M = 5  # A way that a gate shuts ends this far from it, on each side.

_TURNING_M = 2  # Bends in the edge of a surface are ignored if they are smaller than this.
_MOST_CROSSINGS = 12  # From one corner of a surface. It keeps their number linear.

# A courtyard's or a gated estate's own paths would trap whoever starts beside them. So a connected
# part is dropped if it is tiny, or if it is small and all of it is near the rest of the network.
_FEWEST_NODES = 50
_SMALL_SHARE = 0.02  # Of the nodes of the largest part.
_SMALL_NODES = 1000  # No part with more is small.


class _Corners(NamedTuple):
    """The corners of lines, end to end. Corners at one position have one number."""

    lon: np.ndarray
    lat: np.ndarray
    line: np.ndarray
    position: np.ndarray
    metres: np.ndarray  # It rises along each line, and from one line to the next.

    @property
    def is_end(self) -> np.ndarray:
        starts_line = np.diff(self.line, prepend=-1) != 0
        return starts_line | (np.diff(self.line, append=-1) != 0)

    def take(self, is_kept: np.ndarray) -> "_Corners":
        return _Corners(*(column[is_kept] for column in self))


class _Links(NamedTuple):
    starts: np.ndarray
    ends: np.ndarray
    metres: np.ndarray


def network(extracts: list[Walkways]) -> Network:
    """Make the network of some extracts' walkways."""
    lines = pd.concat([extract.lines for extract in extracts])
    surfaces = np.concatenate([extract.surfaces for extract in extracts])
    gates = np.concatenate([extract.gates for extract in extracts])

    points, km = segments(lines["shape"].to_numpy())
    position, keys = pd.factorize(_keys(points))
    positions = pd.Index(keys)
    corner_counts = shapely.get_num_coordinates(lines["shape"].to_numpy())
    line = np.repeat(np.arange(len(lines)), corner_counts)
    metres = np.append(0, np.cumsum(1000 * km + LEAST_M))[: len(line)]
    lon, lat = points.T
    corners = _Corners(lon, lat, line, position, metres)

    is_shut = _shut(corners, lines, positions.isin(_keys(gates)))
    is_walked = _walked(corners, lines, len(positions))[line]
    corners = corners.take(is_walked)
    is_shut = is_shut[is_walked]
    arms = np.where(corners.is_end, 1, 2)
    is_junction = np.bincount(corners.position, arms, len(positions)) >= ARMS_OF_A_JUNCTION
    is_outline = lines["outline"].to_numpy()[corners.line]
    shut_entrances = corners.position[is_shut & is_outline]
    crossings = _crossings(surfaces, positions, is_junction, shut_entrances)

    is_node = is_junction.copy()
    is_node[crossings.starts] = True
    is_node[crossings.ends] = True
    is_stop = corners.is_end | is_shut | is_node[corners.position]
    has_frontage = lines["frontage"].to_numpy()[corners.line]
    links, along = _links(corners, is_stop, is_shut, has_frontage, len(positions))

    # The nodes are numbered as the positions, and then come those that lie between the stops.
    starts, ends, lengths = (np.concatenate(pair) for pair in zip(links, crossings, strict=True))
    linked, nodes = pd.factorize(np.concatenate([starts, ends]))
    at_position = np.zeros(len(positions))
    at_position[corners.position] = corners.metres
    node_metres = np.concatenate([at_position, along])[nodes]
    if not len(nodes):
        nowhere = np.empty(0, np.float32)
        return Network(nowhere, nowhere, sparse.csr_array((0, 0), dtype=np.float32))
    lat = np.interp(node_metres, corners.metres, corners.lat).astype(np.float32)
    lon = np.interp(node_metres, corners.metres, corners.lon).astype(np.float32)
    starts, ends = linked.reshape(2, -1)
    return _without_traps(Network(lat, lon, link_matrix(starts, ends, lengths, len(nodes))))


def link_matrix(
    starts: np.ndarray, ends: np.ndarray, metres: np.ndarray, node_count: int
) -> sparse.csr_array:
    """Make the ``metres`` of a network from the two nodes and the length of each link.

    Of several links between two nodes the shortest is kept. A link from a node to itself is not.
    """
    pairs = np.minimum(starts, ends).astype(np.int64) * node_count + np.maximum(starts, ends)
    order = np.flatnonzero(starts != ends)
    order = order[np.argsort(pairs[order], kind="stable")]
    firsts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
    shortest = np.minimum.reduceat(metres[order], firsts).clip(min=LEAST_M).astype(np.float32)
    lower, higher = np.divmod(pairs[order[firsts]], node_count)
    return matrix_of(lower, higher, shortest, (node_count, node_count))


def _keys(points: np.ndarray) -> np.ndarray:
    """Return one number for each (lon, lat), to OpenStreetMap's own precision."""
    x, y = np.rint(points * UNITS_A_DEGREE).astype(np.int64).T
    return (x << 32) + y


def _shut(corners: _Corners, lines: pd.DataFrame, is_gate: np.ndarray) -> np.ndarray:
    """Say which corners cannot be passed, given the positions of the gates.

    A gate is often drawn on the very junction of a street and a side way or a square, and then the
    street stays open. One on the edge of a square, with no street there, leaves the square open.
    """
    is_outline = lines["outline"].to_numpy()[corners.line]
    is_passing_street = lines["street"].to_numpy()[corners.line] & ~corners.is_end

    def shares_position_with(is_chosen: np.ndarray) -> np.ndarray:
        has_one = np.zeros(len(is_gate), bool)
        has_one[corners.position[is_chosen]] = True
        return has_one[corners.position]

    goes_past = is_passing_street & shares_position_with(corners.is_end | is_outline)
    goes_past |= is_outline & ~shares_position_with(is_passing_street)
    return is_gate[corners.position] & ~goes_past


def _walked(corners: _Corners, lines: pd.DataFrame, position_count: int) -> np.ndarray:
    """Say which lines are walked. A drive is, if it leads through and not just to a house."""
    is_open = lines["open"].to_numpy()
    is_public = np.zeros(position_count, bool)
    is_public[corners.position[is_open[corners.line]]] = True
    meetings = np.bincount(corners.line, is_public[corners.position], len(lines))
    return is_open | (lines["drive"].to_numpy() & (meetings >= 2))


def _links(
    corners: _Corners,
    is_stop: np.ndarray,
    is_shut: np.ndarray,
    has_frontage: np.ndarray,
    position_count: int,
) -> tuple[_Links, np.ndarray]:
    """Cut the stretches into links. Also return how far along the lines each added node lies."""
    stops = np.flatnonzero(is_stop)
    leads_on = np.diff(corners.line[stops]) == 0
    first = stops[:-1][leads_on]
    last = stops[1:][leads_on]
    setback = np.minimum(_SHORT_OF_GATE_M, (corners.metres[last] - corners.metres[first]) / 3)
    from_m = corners.metres[first] + np.where(is_shut[first], setback, 0)
    to_m = corners.metres[last] - np.where(is_shut[last], setback, 0)
    link_counts = np.where(has_frontage[first], np.ceil((to_m - from_m) / _LONGEST_LINK_M), 1)
    link_m = (to_m - from_m) / link_counts

    # Each stretch gets a row of new nodes. Where it meets others, its end is their shared node.
    node_counts = link_counts.astype(np.int64) + 1
    stretch = np.repeat(np.arange(len(first)), node_counts)
    heads = np.cumsum(node_counts) - node_counts
    tails = heads + node_counts - 1
    along = from_m[stretch] + (np.arange(len(stretch)) - heads[stretch]) * link_m[stretch]
    nodes = position_count + np.arange(len(stretch))
    nodes[heads] = np.where(is_shut[first], nodes[heads], corners.position[first])
    nodes[tails] = np.where(is_shut[last], nodes[tails], corners.position[last])

    linked = np.flatnonzero(np.diff(stretch) == 0)
    return _Links(nodes[linked], nodes[linked + 1], link_m[stretch[linked]]), along


def _crossings(
    surfaces: np.ndarray, positions: pd.Index, is_junction: np.ndarray, shut_entrances: np.ndarray
) -> _Links:
    """Return straight links across surfaces, between their entrances and the corners that jut in.

    A shortest walk turns only at such corners. A link is kept if it stays on the surface.
    """
    points, surface = shapely.get_coordinates(surfaces, return_index=True)
    table = pd.DataFrame({"surface": surface, "position": positions.get_indexer(_keys(points))})
    table[["lon", "lat"]] = points
    # Mending a polygon may have added corners that no way has.
    table = table[table["position"] >= 0].drop_duplicates(["surface", "position"])
    table = table[~table["position"].isin(shut_entrances)]

    def is_corner_of(shapes: np.ndarray) -> np.ndarray:
        corner_positions = positions.get_indexer(_keys(shapely.get_coordinates(shapes)))
        owners = np.repeat(np.arange(len(shapes)), shapely.get_num_coordinates(shapes))
        own_pairs = table["surface"] * len(positions) + table["position"]
        return own_pairs.isin(owners * len(positions) + corner_positions).to_numpy()

    plain = shapely.simplify(surfaces, _TURNING_M / 1000 / KM_A_DEGREE)
    juts_in = is_corner_of(plain) & ~is_corner_of(shapely.convex_hull(plain))
    is_entrance = is_junction[table["position"]]
    entrance_counts = np.bincount(table["surface"], is_entrance, len(surfaces))
    table = table[(is_entrance | juts_in) & (entrance_counts[table["surface"]] >= 2)]

    # Each corner is paired with some of those in the next half of the outline, evenly spread.
    by_surface = table.groupby("surface")
    count = by_surface["position"].transform("size").to_numpy()[:, None]
    number = by_surface.cumcount().to_numpy()[:, None]
    turns = np.arange(1, _MOST_CROSSINGS + 1)
    steps = np.maximum(turns, turns * (count // 2) // _MOST_CROSSINGS)
    rows = np.arange(len(table))[:, None]
    partners = rows - number + (number + steps) % count
    is_pair = steps <= count // 2
    starts = table.iloc[np.broadcast_to(rows, is_pair.shape)[is_pair]]
    ends = table.iloc[partners[is_pair]]

    chords = shapely.linestrings(np.stack([starts[["lon", "lat"]], ends[["lon", "lat"]]], axis=1))
    # The margin lets a link graze the bends that were ignored.
    ground = shapely.buffer(plain, _TURNING_M / 1000 / KM_A_DEGREE, join_style="mitre")
    shapely.prepare(ground)
    stays_on = shapely.covers(ground[starts["surface"]], chords)
    km = haversine_km(starts["lat"], starts["lon"], ends["lat"], ends["lon"])
    links = _Links(starts["position"].to_numpy(), ends["position"].to_numpy(), 1000 * km)
    return _Links(*(column[stays_on] for column in links))


def _without_traps(paths: Network) -> Network:
    """Drop the connected parts that lead nowhere. Whoever lives on one joins the nearest way."""
    _, part = csgraph.connected_components(paths.metres, directed=False)
    sizes = np.bincount(part)
    is_kept = sizes >= min(_FEWEST_NODES, sizes.max())
    is_small = is_kept & (sizes < min(_SMALL_SHARE * sizes.max(), _SMALL_NODES))
    if is_small.any():
        main = _only(paths, (is_kept & ~is_small)[part])
        doubtful = np.flatnonzero(is_small[part])
        _, metres = snap(main, paths.lat[doubtful], paths.lon[doubtful])
        is_kept[is_small] = False
        is_kept[part[doubtful[np.isinf(metres)]]] = True
    return _only(paths, is_kept[part])


def _only(paths: Network, is_kept: np.ndarray) -> Network:
    kept = np.flatnonzero(is_kept)
    return Network(paths.lat[kept], paths.lon[kept], paths.metres[kept][:, kept])
