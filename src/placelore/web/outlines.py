"""Polygons with fewer corners, such that neighbours still meet."""

from typing import Any

import numpy as np
import shapely

from placelore.web.packing import steps

UNITS = 10**6  # To a degree: about 10 cm.
_OF_REGION, _OF_LAYER = (
    1 / 300,
    1 / 5000,
)  # How far an outline may move, as a share of the width of each.
_FEW_CORNERS = 16


def _keys(coordinates: np.ndarray) -> np.ndarray:
    x, y = np.rint(coordinates * UNITS).astype(np.int64).T
    return (x << 32) + y


def _junctions(keys: np.ndarray, ring: np.ndarray) -> np.ndarray:
    """The corners where borders meet or part: those with more than two others next to them."""
    corners, number = np.unique(keys, return_inverse=True)
    joined = (ring[1:] == ring[:-1]) & (number[1:] != number[:-1])
    low, high = np.sort([number[:-1][joined], number[1:][joined]], axis=0)
    edges = np.unique(low * len(corners) + high)
    return corners[
        np.bincount(np.concatenate(np.divmod(edges, len(corners))), minlength=len(corners)) > 2
    ]


def _needed(geometries: np.ndarray, keys: np.ndarray, ring: np.ndarray) -> np.ndarray:
    """Which corners stay. The choice is by position, not by polygon, so both sides of a border make the same one."""
    west, south, east, north = shapely.total_bounds(geometries)
    tolerance = np.minimum(
        np.sqrt(shapely.area(geometries)) * _OF_REGION, max(east - west, north - south) * _OF_LAYER
    )
    shaping = shapely.simplify(shapely.boundary(geometries), tolerance, preserve_topology=False)
    # Neighbours that were drawn apart have no corners in common, so such a border is left as it is.
    unmatched = shapely.coverage_invalid_edges(geometries, gap_width=float(np.median(tolerance)))
    kept = [
        _junctions(keys, ring),
        *(_keys(shapely.get_coordinates(lines)) for lines in (shaping, unmatched)),
    ]
    return np.isin(keys, np.concatenate(kept))


def simplified(
    geometries: np.ndarray, apart: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One layer as open rings: each corner's (lon, lat) and ring, and each ring's region.

    What lies inside an odd number of a region's rings is in the region. Polygons drawn ``apart`` keep every corner.
    """
    parts, owner = shapely.get_parts(geometries, return_index=True)
    rings, part = shapely.get_rings(parts, return_index=True)
    corners, ring = shapely.get_coordinates(rings, return_index=True)
    keep = np.append(ring[1:] == ring[:-1], False)
    if not apart and len(corners) > _FEW_CORNERS * len(geometries):
        needed = keep & _needed(geometries, _keys(corners), ring)
        vanishing = np.bincount(ring[needed], minlength=len(rings)) < 3
        keep &= needed | vanishing[ring]
    return corners[keep], ring[keep], owner[part]


def unwrapped(lon: np.ndarray, middle: float) -> np.ndarray:
    """Longitudes within half a turn of ``middle``, so that a city on the antimeridian is drawn in one piece."""
    return lon - 360 * np.round((lon - middle) / 360)


def positions(lat: np.ndarray, lon: np.ndarray, units: int = UNITS) -> dict[str, Any]:
    """Points as a page holds them."""
    return {"units": units, "lat": steps(np.rint(lat * units)), "lon": steps(np.rint(lon * units))}


def outlines(geometries: np.ndarray, middle: float, apart: bool = False) -> dict[str, Any]:
    """One layer as a page holds it."""
    corners, ring, owner = simplified(geometries, apart)
    sizes = np.bincount(ring, minlength=len(owner))
    centres = np.bincount(ring, corners[:, 0], len(owner)) / sizes
    lon = corners[:, 0] + (unwrapped(centres, middle) - centres)[ring]
    return {
        "rings": np.bincount(owner, minlength=len(geometries)).astype(np.uint32),
        "sizes": sizes.astype(np.uint32),
        "corners": positions(corners[:, 1], lon),
    }
