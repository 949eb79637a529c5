"""Where a street map ends. Its *extent* is the union of the boxes of its extracts."""

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike

from placelore.spatial.shapes import as_array
from placelore.streets.model import Network, Raster, StreetMap

_REPLACING_SHARE = 0.9  # The share of an extract that others must cover to stand for it.
_SHORT_SHARE = 0.05  # A smaller part of a polygon that lies outside the extracts is not told of.
_WAYLESS_M = 500  # Land may be unmapped if it is this far from any way.
_PRECISION_M = 120  # Distances are measured on a coarser grid than the raster's, to save time.


def extent_of(streets: StreetMap) -> shapely.Geometry:
    """Return the area that a street map covers."""
    return shapely.union_all(_boxes(streets))


def _boxes(streets: StreetMap) -> np.ndarray:
    return np.array([shapely.box(*raster.box) for raster in streets.rasters])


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


def in_extent(streets: StreetMap, points: pd.DataFrame) -> np.ndarray:
    """Say which points, by their ``lat`` and ``lon``, lie in the extent of a street map."""
    lat = points["lat"].to_numpy()
    lon = points["lon"].to_numpy()
    is_inside = np.zeros(len(lat), bool)
    for raster in streets.rasters:
        is_inside |= raster.squares_at(lat, lon) >= 0
    return is_inside


class Edge:
    """The edge of the ground that a street map truly covers.

    An extract is often cut along a border, and so does not fill its box. Land with no way near it
    is taken to lie beyond the extract if it reaches the side of the box. A coast is no edge, since
    nothing is missing beyond it.
    """

    def __init__(self, streets: StreetMap) -> None:
        self._rasters = streets.rasters
        self._depths = [_depths(raster, streets.network) for raster in streets.rasters]

    def metres_to_edge(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        """Return how far inside the street map each point is. It is negative beyond the map."""
        metres = np.full(len(lat), -np.inf)
        for raster, depths in zip(self._rasters, self._depths, strict=True):
            squares = raster.squares_at(lat, lon)
            is_inside = squares >= 0
            blocks = _blocks(raster, squares[is_inside])
            metres[is_inside] = np.maximum(metres[is_inside], depths[blocks])
        return metres


def _stride(raster: Raster) -> int:
    """Return how many squares make the side of a block."""
    return max(1, round(_PRECISION_M / raster.side_m))


def _blocks(raster: Raster, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and the column of the block that holds each square."""
    rows, columns = np.divmod(squares, raster.columns)
    return rows // _stride(raster), columns // _stride(raster)


def _depths(raster: Raster, paths: Network) -> np.ndarray:
    """Return the metres from each block to the edge."""
    from scipy import ndimage

    stride = _stride(raster)
    block_m = stride * raster.side_m
    is_land = (raster.squares["cover"] != "water").to_numpy(bool).reshape(raster.shape)
    is_land = is_land[::stride, ::stride]

    def metres_to(is_target: np.ndarray) -> np.ndarray:
        if not is_target.any():
            return np.full(is_target.shape, np.inf)
        return block_m * ndimage.distance_transform_edt(~is_target)

    squares = raster.squares_at(paths.lat, paths.lon)
    has_way = np.zeros(is_land.shape, bool)
    has_way[_blocks(raster, squares[squares >= 0])] = True
    is_wayless = is_land & (metres_to(has_way) > _WAYLESS_M)

    is_side = is_land.copy()
    is_side[1:-1, 1:-1] = False
    is_beyond = ndimage.binary_propagation(is_side & is_wayless, mask=is_wayless)
    depths = np.minimum(metres_to(is_side), metres_to(is_beyond) - _WAYLESS_M)
    return np.where(is_beyond, -np.inf, depths.clip(min=0))
