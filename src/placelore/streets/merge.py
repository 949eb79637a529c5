"""Joining the street map of newer extracts to an earlier one."""

import numpy as np
import pandas as pd
import shapely
from scipy import sparse

from placelore.streets import aliases
from placelore.streets.extent import covered, extent_of
from placelore.streets.model import Network, StreetMap
from placelore.streets.network import link_matrix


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
    labels = labels.sort_values("rank", ascending=False, kind="stable", ignore_index=True)
    shapes = joined(earlier.shapes, earlier.geometries, newer.shapes)
    other_names = newer.aliases
    if earlier.aliases is not None and other_names is not None:
        other_names = aliases.kept(pd.concat([earlier.aliases, other_names]), labels, shapes)
    district_outlines = shapely.from_wkb(earlier.districts["wkb"].to_numpy(object))
    settlements = newer.settlements
    if earlier.settlements is not None and settlements is not None:
        outlines = shapely.from_wkb(earlier.settlements["wkb"].to_numpy(object))
        settlements = joined(earlier.settlements, outlines, settlements)
    kept_rasters = [earlier.rasters[row] for row in np.flatnonzero(~is_replaced)]
    return StreetMap(
        shapes=shapes,
        labels=labels,
        districts=joined(earlier.districts, district_outlines, newer.districts),
        network=_joined_networks(earlier.network, newer.network, extent),
        rasters=[*kept_rasters, *newer.rasters],
        settlements=settlements,
        aliases=other_names,
    )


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
