"""From a street map to its neighbourhoods."""

from itertools import combinations

import numpy as np
import pandas as pd
import shapely

from placelore import runtime
from placelore.spatial.shapes import mended
from placelore.streets import merge
from placelore.streets.model import StreetMap
from placelore.streets.neighbourhoods import blocks, ground, growing, naming, seeds
from placelore.streets.neighbourhoods.plane import Plane, smallest_holding

_SMALLEST_WATER_KM2 = 0.01  # A pond is part of the neighbourhood round it.
_MUCH = 0.2


def neighbourhoods(
    streets: StreetMap, places: pd.DataFrame, within: shapely.Geometry | None = None
) -> pd.DataFrame:
    """Draw the neighbourhoods of a street map.

    Args:
        streets: The street map, with its settlements.
        places: The ``lat`` and ``lon`` of the public places. A quarter with few joins another.
        within: The area to stay in, if it is less than the street map's.

    Returns:
        The ``name`` and ``geometry`` of each. No two overlap or have the same name.
    """
    lon_lat = places[["lon", "lat"]].to_numpy(float)
    extents = shapely.get_parts(merge.extent_of(streets))
    tables = runtime.parallel(lambda extent: _in_extent(streets, lon_lat, extent, within), extents)
    table = pd.concat(tables, ignore_index=True)
    table["geometry"] = mended(table["geometry"].to_numpy())
    table["name"] = naming.named(streets, table["name"].to_numpy(), table["geometry"].to_numpy())
    return table.sort_values("name", ignore_index=True)


def _in_extent(
    streets: StreetMap,
    lon_lat: np.ndarray,
    extent: shapely.Polygon,
    within: shapely.Geometry | None,
) -> pd.DataFrame:
    """Draw the neighbourhoods of some extracts that touch each other."""
    nothing = pd.DataFrame({"name": [], "geometry": []}, dtype=object)
    limit = extent if within is None else mended([extent.intersection(within)])[0]
    if limit is None or limit.is_empty:
        return nothing
    plane = Plane.round(limit)
    rasters = [raster for raster in streets.rasters if limit.intersects(shapely.box(*raster.box))]
    [limit_km] = plane.in_km(np.array([limit]))
    limits = shapely.get_parts(limit_km)

    places = plane.points(lon_lat)
    built = ground.built_up(rasters, plane, places)
    places = places[smallest_holding(limits, places) >= 0]
    is_inside = smallest_holding(limits, built.samples[["x", "y"]].to_numpy()) >= 0
    built = built._replace(samples=built.samples[is_inside])
    if not len(built.samples):
        return nothing

    shapes = streets.shapes[["kind", "name"]].assign(shape=streets.geometries)
    shapes = _on_plane(shapes, limit, plane)
    settlements = _settlements(streets, limit, plane)
    chosen = seeds.chosen(settlements, built, places)
    cut = blocks.cut(_terrain(shapes, limit_km), built, chosen, places)
    polygons = plane.in_degrees(growing.grown(cut, chosen.table))
    return pd.DataFrame({"name": chosen.table["name"], "geometry": polygons}).dropna()


def _on_plane(table: pd.DataFrame, limit: shapely.Geometry, plane: Plane) -> pd.DataFrame:
    """Keep the rows whose ``shape`` is near the limit, and put those shapes on the plane."""
    shapes = table["shape"].to_numpy()
    rows = np.sort(shapely.STRtree(shapes).query(limit))
    return table.iloc[rows].assign(shape=plane.in_km(shapes[rows]))


def _settlements(streets: StreetMap, limit: shapely.Geometry, plane: Plane) -> pd.DataFrame:
    """Return the settlements, with the pieces that several extracts have of one put together."""
    assert streets.settlements is not None
    outlines = shapely.from_wkb(streets.settlements["wkb"].to_numpy(object))
    table = _on_plane(streets.settlements.drop(columns="wkb").assign(shape=outlines), limit, plane)
    table = table.sort_values("level", ascending=False, kind="stable", ignore_index=True)

    shapes = table["shape"].to_numpy(copy=True)
    is_polygon = shapely.get_dimensions(shapes) == 2
    shapes[is_polygon] = shapely.make_valid(shapes[is_polygon], method="structure")
    is_kept = np.ones(len(table), bool)
    levels = table["level"].to_numpy(copy=True)
    is_parkland = (table["place"] == seeds.PARKLAND).to_numpy()
    for rows in table[is_polygon].groupby("name").groups.values():
        for first, second in combinations(rows, 2):
            is_same_sort = is_kept[first] and levels[second] in (levels[first], 0)
            if is_same_sort and shapes[first].intersects(shapes[second]):
                # A municipality that is little more than a campus or a park is one neighbourhood.
                if is_parkland[second] and shapes[second].area >= _MUCH * shapes[first].area:
                    table.loc[first, ["place", "level"]] = [seeds.PARKLAND, 0]
                shapes[first] = shapes[first].union(shapes[second])
                is_kept[second] = False
    return table.assign(shape=shapes)[is_kept]


def _terrain(shapes: pd.DataFrame, limit: shapely.Geometry) -> blocks.Terrain:
    waters = shapes["shape"][shapes["kind"] == "water"].to_numpy()
    waters = waters[shapely.area(waters) >= _SMALLEST_WATER_KM2]
    return blocks.Terrain(shapes[shapes["kind"].isin(blocks.LINES)], waters, limit)
