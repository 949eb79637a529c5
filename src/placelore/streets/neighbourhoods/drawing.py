"""From a street map to its neighbourhoods."""

from itertools import combinations

import numpy as np
import pandas as pd
import shapely

from placelore import runtime
from placelore.spatial.shapes import mended
from placelore.streets.extent import extent_of
from placelore.streets.model import StreetMap
from placelore.streets.neighbourhoods import blocks, ground, growing, naming, seeds
from placelore.streets.neighbourhoods.plane import Plane, smallest_holding

_SMALLEST_WATER_KM2 = 0.01  # A pond is part of the neighbourhood round it.
_APART_KM = 0.2
_MOST_AREAS = 4
_SMALLEST_AREA_KM2 = 200.0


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
    extents = shapely.get_parts(extent_of(streets))
    tables = [_in_extent(streets, lon_lat, extent, within) for extent in extents]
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

    chosen = seeds.chosen(_settlements(streets, limit, plane), built, places)
    terrain = _terrain(streets, limit, plane)
    terrain = terrain._replace(lines=blocks.telling_lines(terrain.lines, built, chosen))

    def grown_in(area: shapely.Geometry) -> pd.Series:
        return growing.grown(blocks.cut(terrain, area, built, chosen, places), chosen.table)

    pieces = pd.concat(runtime.parallel(grown_in, _areas_apart(built, chosen, limit_km)))
    has_seed = pieces.index < len(chosen.table)
    polygons = pd.concat([pieces[has_seed].groupby(level=0).agg(_united), pieces[~has_seed]])
    names = chosen.table["name"].reindex(polygons.index, fill_value="").to_numpy()
    return pd.DataFrame({"name": names, "geometry": plane.in_degrees(polygons.to_numpy())})


def _united(pieces: pd.Series) -> shapely.Geometry:
    return pieces.iloc[0] if len(pieces) == 1 else shapely.union_all(pieces.to_numpy())


def _areas_apart(built: ground.Ground, chosen: seeds.Seeds, limit: shapely.Geometry) -> np.ndarray:
    """Part the ground into a few areas, with open country between them, to be drawn separately."""
    whole = chosen.boundaries["shape"][chosen.boundaries["whole"]].to_numpy()
    boxes = shapely.envelope(np.concatenate([built.outlines, whole]))
    towns = shapely.get_parts(shapely.union_all(shapely.buffer(boxes, _APART_KM, quad_segs=1)))
    towns = towns[np.argsort(shapely.get_x(shapely.centroid(towns)), kind="stable")]
    km2 = shapely.area(towns)
    km2_per_area = max(_SMALLEST_AREA_KM2, km2.sum() / _MOST_AREAS)
    numbers, _ = pd.factorize((np.cumsum(km2) - km2 / 2) // km2_per_area)
    areas = shapely.intersection(shapely.multipolygons(towns, indices=numbers), limit)
    return areas[shapely.area(areas) > 0]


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
    table = table.reset_index(drop=True)

    shapes = table["shape"].to_numpy(copy=True)
    is_polygon = shapely.get_dimensions(shapes) == 2
    is_broken = ~shapely.is_valid(shapes)  # Rounding may have made an outline touch itself.
    shapes[is_broken] = shapely.make_valid(shapes[is_broken], method="structure")
    is_kept = np.ones(len(table), bool)
    for rows in table[is_polygon].groupby(["name", "place", "level"]).groups.values():
        for first, second in combinations(rows, 2):
            if is_kept[first] and shapes[first].intersects(shapes[second]):
                shapes[first] = shapes[first].union(shapes[second])
                is_kept[second] = False
    return table.assign(shape=shapes)[is_kept]


def _terrain(streets: StreetMap, limit: shapely.Geometry, plane: Plane) -> blocks.Terrain:
    shapes = streets.shapes[["kind"]].assign(shape=streets.geometries)
    lines = _on_plane(shapes[shapes["kind"].isin(blocks.LINES)], limit, plane)
    waters = _on_plane(shapes[shapes["kind"] == "water"], limit, plane)["shape"].to_numpy()
    return blocks.Terrain(lines, waters[shapely.area(waters) >= _SMALLEST_WATER_KM2])
