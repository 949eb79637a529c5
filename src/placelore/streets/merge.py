"""Joining the street map of newer extracts to an earlier one."""

import numpy as np
import pandas as pd
import shapely
from scipy import sparse

from placelore.linalg import matrix_of
from placelore.streets.model import Network, StreetMap

_SAME_GROUND = 0.9  # The share of an extract that others must cover to stand for it.


def covered(streets: StreetMap, by: StreetMap) -> np.ndarray:
    """Which extracts of one street map lie on the ground of another."""
    boxes = _boxes(streets)
    shared = shapely.intersection(boxes, shapely.union_all(_boxes(by)))
    return shapely.area(shared) >= _SAME_GROUND * shapely.area(boxes)


def reaches(streets: StreetMap, polygons: np.ndarray) -> np.ndarray:
    """Which polygons lie at least partly on the ground of a street map."""
    return shapely.intersects(shapely.union_all(_boxes(streets)), polygons)


def merged(earlier: StreetMap, newer: StreetMap) -> StreetMap:
    """The newer street map, with what the earlier one has of other ground."""
    replaced = covered(earlier, newer)
    if replaced.all():
        return newer
    ground = shapely.union_all(_boxes(newer))
    shapely.prepare(ground)
    districts = shapely.from_wkb(earlier.districts["wkb"].to_numpy(object))
    spots = shapely.points(earlier.labels["lon"], earlier.labels["lat"])

    def joined(old: pd.DataFrame, shapes: np.ndarray, new: pd.DataFrame) -> pd.DataFrame:
        return pd.concat([old[~shapely.covers(ground, shapes)], new], ignore_index=True)

    labels = joined(earlier.labels, spots, newer.labels)
    rasters = [one for one, gone in zip(earlier.rasters, replaced, strict=True) if not gone]
    return StreetMap(
        joined(earlier.shapes, earlier.geometries, newer.shapes),
        labels.sort_values("rank", ascending=False, kind="stable", ignore_index=True),
        joined(earlier.districts, districts, newer.districts),
        _joined_networks(earlier.network, ground, newer.network),
        [*rasters, *newer.rasters],
    )


def _boxes(streets: StreetMap) -> np.ndarray:
    return np.array([shapely.box(*raster.box) for raster in streets.rasters])


def _joined_networks(earlier: Network, ground: shapely.Geometry, newer: Network) -> Network:
    """The newer links, and the earlier ones that leave its ground. They meet at equal junctions."""
    old = sparse.coo_array(earlier.metres)
    new = sparse.coo_array(newer.metres)
    inside = shapely.contains_xy(ground, earlier.lon, earlier.lat)
    kept = ~(inside[old.row] & inside[old.col])
    lat = np.concatenate([earlier.lat, newer.lat])
    lon = np.concatenate([earlier.lon, newer.lon])
    first = np.concatenate([old.row[kept], new.row + len(earlier.lat)])
    second = np.concatenate([old.col[kept], new.col + len(earlier.lat)])

    ends = np.concatenate([first, second])
    nodes, node = np.unique(np.column_stack([lat[ends], lon[ends]]), axis=0, return_inverse=True)
    low, high = np.sort(node.reshape(2, -1), axis=0)
    links = pd.DataFrame({"low": low, "high": high, "metres": np.append(old.data[kept], new.data)})
    links = links[low != high].groupby(["low", "high"], as_index=False).min()
    metres = matrix_of(links["low"], links["high"], links["metres"], (len(nodes), len(nodes)))
    lat, lon = nodes.T
    return Network(lat.copy(), lon.copy(), metres)
