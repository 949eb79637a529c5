"""Land use, buildings and the street network of any polygons, as named numbers."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike

from placelore.spatial.shapes import as_array
from placelore.streets.measures import KM_A_DEGREE, segments
from placelore.streets.model import Raster, StreetMap
from placelore.text import TEXT

MAX_SQUARES, SMALLEST_SQUARE_KM = 400_000, 0.04

_COVERS = {
    "water share": ["water"],
    "park share": ["park"],
    "wild land share": ["wood"],
    "farmland share": ["farm"],
    "square share": ["square"],
    "residential land share": ["residential"],
    "commercial land share": ["commercial"],
    "civic land share": ["civic"],
    "industrial land share": ["industrial", "airfield"],
}
_LENGTHS = {
    "motorway km per km2": ["motorway"],
    "main street km per km2": ["primary", "tertiary"],
    "minor street km per km2": ["minor"],
    "path km per km2": ["pedestrian", "path"],
    "railway km per km2": ["railway", "tram"],
}


def raster(
    box: shapely.Polygon, areas: pd.DataFrame, lines: pd.DataFrame, buildings: pd.DataFrame
) -> Raster:
    """Measure an extract. Areas and lines have ``kind`` and ``shape``, and buildings ``lat, lon, km2``."""
    west, south, east, north = box.bounds
    size = (
        np.array([(east - west) * np.cos(np.radians((south + north) / 2)), north - south])
        * KM_A_DEGREE
    )
    side = max(SMALLEST_SQUARE_KM, np.sqrt(size.prod() / MAX_SQUARES))
    columns, rows = np.ceil(size / side).astype(int).tolist()
    km2 = size.prod() / (columns * rows)

    def density(spots: np.ndarray, amounts: np.ndarray | None = None) -> np.ndarray:
        totals = np.histogramdd(
            spots, [columns, rows], [(west, east), (south, north)], weights=amounts
        )[0].T
        return (totals.ravel() / km2).astype(np.float32)

    cover = np.full(columns * rows, "", object)
    land = areas[areas["kind"].isin([kind for kinds in _COVERS.values() for kind in kinds])]
    shapes, covers = land["shape"].to_numpy(), land["kind"].to_numpy(object)
    for row in np.lexsort((-shapely.area(shapes), covers == "water")):  # Details on top.
        cover[_within(shapes[row], box.bounds, columns, rows)] = covers[row]
    sites = buildings[["lon", "lat"]].to_numpy()
    squares = {
        "cover": pd.array(cover, TEXT),
        "building share": density(sites, buildings["km2"].to_numpy()),
        "buildings per km2": density(sites),
    }
    for name, kinds in _LENGTHS.items():
        own = lines["shape"][lines["kind"].isin(kinds)].to_numpy()
        corners, km = segments(shapely.segmentize(own, side / KM_A_DEGREE))
        squares[name] = density((corners[1:] + corners[:-1]) / 2, km)
    streets = lines["shape"][
        lines["kind"].isin(["primary", "tertiary", "minor", "pedestrian"])
    ].to_numpy()
    squares["junctions per km2"] = density(_junctions(streets))
    return Raster(box.bounds, columns, pd.DataFrame(squares))


def _junctions(lines: np.ndarray) -> np.ndarray:
    """The corners at which three or more stretches meet."""
    corners, km = segments(lines)
    ends = np.concatenate([corners[:-1][km > 0], corners[1:][km > 0]])
    spots, stretches = np.unique(ends[:, 0] + 1j * ends[:, 1], return_counts=True)
    return np.column_stack([spots.real, spots.imag])[stretches > 2]


def _within(shape: shapely.Geometry, box: tuple[float, ...], columns: int, rows: int) -> np.ndarray:
    """The squares whose centres lie in a shape."""
    origin, counts = np.array(box[:2]), np.array([columns, rows])
    step = (np.array(box[2:]) - origin) / counts
    low, high = np.clip(
        np.rint((np.reshape(shape.bounds, (2, 2)) - origin) / step), 0, counts
    ).astype(int)
    x, y = np.arange(low[0], high[0]), np.arange(low[1], high[1])[:, None]
    shapely.prepare(shape)
    inside = shapely.contains_xy(
        shape, origin[0] + (x + 0.5) * step[0], origin[1] + (y + 0.5) * step[1]
    )
    return (y * columns + x)[inside]


def street_features(streets: StreetMap, geometries: ArrayLike) -> pd.DataFrame:
    """Shares of the area, and amounts to a square kilometre, for the part of each polygon that the map covers.

    A polygon too small to hold a square of the raster takes the one that it lies in. One off the map is all NaN.
    """
    shapes = as_array(geometries)
    names = [*_COVERS, *streets.rasters[0].squares.columns.drop("cover")]
    sums, counts = np.zeros((len(shapes), len(names))), np.zeros(len(shapes))
    for one in streets.rasters:
        covers = [one.squares["cover"].isin(kinds) for kinds in _COVERS.values()]
        values = np.column_stack([*covers, one.squares.drop(columns="cover")]).astype(np.float32)
        (west, south, east, north), rows = one.box, len(values) // one.columns
        parts = shapely.intersection(shapes, shapely.box(*one.box))
        for i in np.flatnonzero(shapely.area(parts) > 0):
            squares = _within(parts[i], one.box, one.columns, rows)
            if not len(squares):
                spot = parts[i].point_on_surface()
                row, column = (
                    (spot.y - south) / (north - south) * rows,
                    (spot.x - west) / (east - west) * one.columns,
                )
                squares = np.array([int(row) * one.columns + int(column)])
            sums[i] += values[squares].sum(axis=0)
            counts[i] += len(squares)
    table = pd.DataFrame(sums / np.where(counts, counts, np.nan)[:, None], columns=names)
    return table.assign(**{"building share": table["building share"].clip(upper=1)})


def lies_in(streets: StreetMap, lat: ArrayLike, lon: ArrayLike, kinds: Iterable[str]) -> np.ndarray:
    """Whether each point is in an area of these kinds, such as "water", "park", "wood" or "airfield"."""
    points = np.atleast_1d(shapely.points(lon, lat))
    areas = streets.geometries[streets.shapes["kind"].isin(list(kinds))]
    return np.isin(np.arange(len(points)), shapely.STRtree(points).query(areas, "contains")[1])
