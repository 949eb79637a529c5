"""Points and polygons as a page holds them.

Polygons lose the corners that they do not need, in such a way that neighbours still meet. Every
longitude is put within half a turn of the map's central ``meridian``.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from placelore.web.packing import Part, deltas

UNITS = 10**6  # Coordinates are whole numbers of these to a degree. One is about 10 cm.
COARSE_UNITS = UNITS // 10  # A metre is fine enough for a dot.

# An outline may move by this share of its region's width, and of its layer's.
_REGION_TOLERANCE = 1 / 300
_LAYER_TOLERANCE = 1 / 5000
_FEW_CORNERS = 16  # A layer with no more than this for each region is not simplified.
_FEWEST_IN_A_RING = 3


class Rings(NamedTuple):
    """Polygons as rings whose first corner is not repeated.

    What lies inside an odd number of a region's rings is in the region.
    """

    corners: np.ndarray  # Corners × (longitude, latitude).
    ring_of_corner: np.ndarray
    region_of_ring: np.ndarray


def unwrapped(lon: np.ndarray, meridian: float) -> np.ndarray:
    """Move longitudes near to ``meridian``, so that a city on the antimeridian stays whole."""
    turns = np.round((lon - meridian) / 360)
    return lon - 360 * turns


def positions(lat: np.ndarray, lon: np.ndarray, units: int = UNITS) -> Part:
    """Pack points whose longitudes are already unwrapped."""
    return {
        "units": units,
        "lat": deltas(np.rint(lat * units)),
        "lon": deltas(np.rint(lon * units)),
    }


def table_positions(table: pd.DataFrame, meridian: float, units: int = UNITS) -> Part:
    """Pack the points of a table with the columns ``lat`` and ``lon``."""
    lon = unwrapped(table["lon"].to_numpy(), meridian)
    return positions(table["lat"].to_numpy(), lon, units)


def outlines(geometries: np.ndarray, meridian: float) -> Part:
    """Pack one layer: how many rings each region has, how many corners each ring, and those."""
    rings = simplified(geometries)
    lon, lat = rings.corners.T
    ring_count = len(rings.region_of_ring)
    corners_in_ring = np.bincount(rings.ring_of_corner, minlength=ring_count)
    rings_in_region = np.bincount(rings.region_of_ring, minlength=len(geometries))

    # A ring is unwrapped as a whole, so that it is never torn.
    mean_lon = np.bincount(rings.ring_of_corner, lon, ring_count) / corners_in_ring
    shifts = unwrapped(mean_lon, meridian) - mean_lon
    lon = lon + shifts[rings.ring_of_corner]
    return {
        "rings": rings_in_region.astype(np.uint32),
        "sizes": corners_in_ring.astype(np.uint32),
        "corners": positions(lat, lon),
    }


def lines(geometries: np.ndarray, meridian: float) -> Part:
    """Pack lines as ``outlines`` does polygons, with a run of corners in place of each ring."""
    runs, line_of_run = shapely.get_parts(geometries, return_index=True)
    lon, lat = shapely.get_coordinates(runs).T
    spot_lon, spot_lat = shapely.get_coordinates(shapely.point_on_surface(geometries)).T
    return {
        "rings": np.bincount(line_of_run).astype(np.uint32),
        "sizes": shapely.get_num_coordinates(runs).astype(np.uint32),
        "corners": positions(lat, unwrapped(lon, meridian)),
        "spots": positions(spot_lat, unwrapped(spot_lon, meridian)),
    }


def simplified(geometries: np.ndarray) -> Rings:
    """Return the rings of one layer, with fewer corners."""
    polygons, region_of_polygon = shapely.get_parts(geometries, return_index=True)
    rings, polygon_of_ring = shapely.get_rings(polygons, return_index=True)
    corners, ring_of_corner = shapely.get_coordinates(rings, return_index=True)

    # The last corner of each ring repeats its first.
    keep = np.append(ring_of_corner[1:] == ring_of_corner[:-1], False)
    is_detailed = len(corners) > _FEW_CORNERS * len(geometries)
    if is_detailed:
        needed = keep & _needed(geometries, _keys(corners), ring_of_corner)
        # A ring that would collapse keeps all its corners.
        corners_left = np.bincount(ring_of_corner[needed], minlength=len(rings))
        collapses = corners_left < _FEWEST_IN_A_RING
        keep &= needed | collapses[ring_of_corner]
    return Rings(corners[keep], ring_of_corner[keep], region_of_polygon[polygon_of_ring])


def _keys(coordinates: np.ndarray) -> np.ndarray:
    """Return a whole number for each point, which is the same for points in the same spot."""
    x, y = np.rint(coordinates * UNITS).astype(np.int64).T
    return (x << 32) + y


def _needed(geometries: np.ndarray, keys: np.ndarray, ring_of_corner: np.ndarray) -> np.ndarray:
    """Mark the corners that must stay.

    The choice is by position and not by polygon, so both sides of a border make the same one.
    """
    west, south, east, north = shapely.total_bounds(geometries)
    layer_width = max(east - west, north - south)
    region_widths = np.sqrt(shapely.area(geometries))
    tolerances = np.minimum(region_widths * _REGION_TOLERANCE, layer_width * _LAYER_TOLERANCE)
    simple_borders = shapely.simplify(
        shapely.boundary(geometries), tolerances, preserve_topology=False
    )

    # Neighbours that were drawn apart have no corners in common, so such a border is left as it is.
    gap_width = float(np.median(tolerances))
    unmatched_borders = shapely.coverage_invalid_edges(geometries, gap_width=gap_width)

    needed_keys = [
        _junctions(keys, ring_of_corner),
        _keys(shapely.get_coordinates(simple_borders)),
        _keys(shapely.get_coordinates(unmatched_borders)),
    ]
    return np.isin(keys, np.concatenate(needed_keys))


def _junctions(keys: np.ndarray, ring_of_corner: np.ndarray) -> np.ndarray:
    """Return the keys of the corners where borders meet or part: those with over two edges."""
    node_keys, nodes = np.unique(keys, return_inverse=True)
    node_count = len(node_keys)
    starts = nodes[:-1]
    ends = nodes[1:]
    in_one_ring = ring_of_corner[:-1] == ring_of_corner[1:]
    is_edge = in_one_ring & (starts != ends)

    # An edge that two rings share counts once, whichever way they run along it.
    lower, higher = np.sort([starts[is_edge], ends[is_edge]], axis=0)
    edges = np.unique(lower * node_count + higher)
    edge_ends = np.concatenate(np.divmod(edges, node_count))
    degrees = np.bincount(edge_ends, minlength=node_count)
    return node_keys[degrees > 2]
