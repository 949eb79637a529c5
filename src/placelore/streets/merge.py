"""Joining the street map of newer extracts to an earlier one.

The extent of a street map is the union of the boxes of its extracts.
"""

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike
from scipy import sparse

from placelore.spatial.shapes import as_array
from placelore.streets.model import Network, StreetMap
from placelore.streets.network import link_matrix

_REPLACING_SHARE = 0.9  # The share of an extract that others must cover to stand for it.
_SHORT_SHARE = 0.05  # A smaller part of a polygon that lies outside the extracts is not told of.


def covered(streets: StreetMap, by: StreetMap) -> np.ndarray:
    """Say which extracts of one street map lie, all or nearly, in the extent of another."""
    boxes = _boxes(streets)
    overlaps = shapely.intersection(boxes, extent_of(by))
    return shapely.area(overlaps) >= _REPLACING_SHARE * shapely.area(boxes)


def reaches(streets: StreetMap, polygons: np.ndarray) -> np.ndarray:
    """Say which polygons lie at least partly in the extent of a street map."""
    return shapely.intersects(extent_of(streets), polygons)


def falls_short(streets: StreetMap, polygons: ArrayLike) -> np.ndarray:
    """Say which polygons reach well beyond the extracts of a street map.

    An extract may have been cut to a border, and then its box claims more than it holds. So a
    polygon also counts if it lies wholly outside the hull of all that is drawn.
    """
    polygons = as_array(polygons)
    extent = extent_of(streets)
    shapely.prepare(extent)
    is_short = ~shapely.covers(extent, polygons)
    outside = shapely.area(shapely.difference(polygons[is_short], extent))
    is_short[is_short] = outside > _SHORT_SHARE * shapely.area(polygons[is_short])
    corners = shapely.get_coordinates(streets.geometries)
    hull = shapely.convex_hull(shapely.linestrings(corners))
    return is_short | shapely.disjoint(hull, polygons)


def merged(earlier: StreetMap, newer: StreetMap) -> StreetMap:
    """Return the newer street map, with what the earlier one has beyond its extent."""
    is_replaced = covered(earlier, newer)
    if is_replaced.all():
        return newer
    extent = extent_of(newer)
    shapely.prepare(extent)

    def joined(old: pd.DataFrame, old_shapes: np.ndarray, new: pd.DataFrame) -> pd.DataFrame:
        is_beyond = ~shapely.covers(extent, old_shapes)
        return pd.concat([old[is_beyond], new], ignore_index=True)

    label_points = shapely.points(earlier.labels["lon"], earlier.labels["lat"])
    labels = joined(earlier.labels, label_points, newer.labels)
    district_outlines = shapely.from_wkb(earlier.districts["wkb"].to_numpy(object))
    settlements = newer.settlements
    if earlier.settlements is not None and settlements is not None:
        outlines = shapely.from_wkb(earlier.settlements["wkb"].to_numpy(object))
        settlements = joined(earlier.settlements, outlines, settlements)
    kept_rasters = [earlier.rasters[row] for row in np.flatnonzero(~is_replaced)]
    return StreetMap(
        shapes=joined(earlier.shapes, earlier.geometries, newer.shapes),
        labels=labels.sort_values("rank", ascending=False, kind="stable", ignore_index=True),
        districts=joined(earlier.districts, district_outlines, newer.districts),
        network=_joined_networks(earlier.network, newer.network, extent),
        rasters=[*kept_rasters, *newer.rasters],
        settlements=settlements,
    )


def _boxes(streets: StreetMap) -> np.ndarray:
    return np.array([shapely.box(*raster.box) for raster in streets.rasters])


def extent_of(streets: StreetMap) -> shapely.Geometry:
    """Return the area that a street map covers."""
    return shapely.union_all(_boxes(streets))


def _joined_networks(earlier: Network, newer: Network, extent: shapely.Geometry) -> Network:
    """Join the newer links to the earlier ones that leave the newer extent."""
    old = sparse.coo_array(earlier.metres)
    new = sparse.coo_array(newer.metres)
    is_inside = shapely.contains_xy(extent, earlier.lon, earlier.lat)
    is_kept = ~(is_inside[old.row] & is_inside[old.col])

    # The newer nodes are numbered on from the earlier ones.
    lat = np.concatenate([earlier.lat, newer.lat])
    lon = np.concatenate([earlier.lon, newer.lon])
    starts = np.concatenate([old.row[is_kept], new.row + len(earlier.lat)])
    ends = np.concatenate([old.col[is_kept], new.col + len(earlier.lat)])
    lengths = np.concatenate([old.data[is_kept], new.data])

    # Nodes at one position become one, and that is where the two networks meet.
    linked = np.concatenate([starts, ends])
    positions = np.column_stack([lat[linked], lon[linked]])
    nodes, numbers = np.unique(positions, axis=0, return_inverse=True)
    starts, ends = numbers.reshape(2, -1)
    lat, lon = nodes.T
    return Network(lat.copy(), lon.copy(), link_matrix(starts, ends, lengths, len(nodes)))
