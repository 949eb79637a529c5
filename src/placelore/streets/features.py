"""The land use, buildings and street network of any polygons, as named numbers.

An extract is measured once, in the squares of a raster. A polygon's features are then the means of
the squares whose centres it holds.
"""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike

from placelore.spatial.pairs import number_pairs
from placelore.spatial.shapes import as_array
from placelore.streets.measures import KM_A_DEGREE, midpoints, segments
from placelore.streets.model import Raster, StreetMap
from placelore.text import TEXT

MAX_SQUARES = 400_000
SMALLEST_SQUARE_KM = 0.04

# Each feature, and the kinds of area or of line that it measures.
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
_STREETS_WITH_JUNCTIONS = ["primary", "tertiary", "minor", "pedestrian"]
_ARMS_OF_A_JUNCTION = 3  # Or more.


class _Lattice(NamedTuple):
    """The squares of a raster. They are numbered from west to east, and then northwards."""

    west: float
    south: float
    east: float
    north: float
    columns: int
    rows: int

    def squares_in(self, shape: shapely.Geometry) -> np.ndarray:
        """Return the squares whose centres lie in a shape."""
        width = (self.east - self.west) / self.columns
        height = (self.north - self.south) / self.rows
        west, south, east, north = shape.bounds
        columns = _centres_between(west - self.west, east - self.west, width, self.columns)
        rows = _centres_between(south - self.south, north - self.south, height, self.rows)
        rows = rows[:, None]

        lon = self.west + (columns + 0.5) * width
        lat = self.south + (rows + 0.5) * height
        shapely.prepare(shape)
        squares = rows * self.columns + columns
        return squares[shapely.contains_xy(shape, lon, lat)]

    def square_at(self, point: shapely.Point) -> int:
        """Return the square in which a point lies."""
        row = (point.y - self.south) / (self.north - self.south) * self.rows
        column = (point.x - self.west) / (self.east - self.west) * self.columns
        return int(row) * self.columns + int(column)

    def totals(self, points: np.ndarray, amounts: np.ndarray | None) -> np.ndarray:
        """Sum in each square the amounts at some (lon, lat), or without amounts count them."""
        bins = [self.columns, self.rows]
        extent = [(self.west, self.east), (self.south, self.north)]
        totals, _ = np.histogramdd(points, bins, extent, weights=amounts)
        return totals.T.ravel()


def raster(
    box: shapely.Polygon, areas: pd.DataFrame, lines: pd.DataFrame, buildings: pd.DataFrame
) -> Raster:
    """Measure an extract.

    Args:
        box: The area in which the extract is complete.
        areas: The ``kind`` and ``shape`` of what covers the ground.
        lines: The ``kind`` and ``shape`` of the streets, paths and railways.
        buildings: The ``lat``, ``lon`` and ``km2`` of every building.
    """
    west, south, east, north = box.bounds
    middle_latitude = np.radians((south + north) / 2)
    width_km = (east - west) * np.cos(middle_latitude) * KM_A_DEGREE
    height_km = (north - south) * KM_A_DEGREE
    box_km2 = width_km * height_km
    side_km = max(SMALLEST_SQUARE_KM, np.sqrt(box_km2 / MAX_SQUARES))
    columns = int(np.ceil(width_km / side_km))
    rows = int(np.ceil(height_km / side_km))
    lattice = _Lattice(west, south, east, north, columns, rows)
    square_km2 = box_km2 / (columns * rows)

    def density(points: np.ndarray, amounts: np.ndarray | None = None) -> np.ndarray:
        return (lattice.totals(points, amounts) / square_km2).astype(np.float32)

    building_points = buildings[["lon", "lat"]].to_numpy()
    squares = {
        "cover": pd.array(_cover(lattice, areas), TEXT),
        "building share": density(building_points, buildings["km2"].to_numpy()),
        "buildings per km2": density(building_points),
    }
    # A line is cut into segments no longer than a square, and each counts where its middle is.
    for feature, kinds in _LENGTHS.items():
        cut_lines = shapely.segmentize(_shapes_of(lines, kinds), side_km / KM_A_DEGREE)
        corners, km = segments(cut_lines)
        squares[feature] = density(midpoints(corners), km)
    junctions = _junctions(_shapes_of(lines, _STREETS_WITH_JUNCTIONS))
    squares["junctions per km2"] = density(junctions)
    return Raster(box.bounds, columns, pd.DataFrame(squares))


def street_features(streets: StreetMap, geometries: ArrayLike) -> pd.DataFrame:
    """Return a row for each polygon, with shares of its area and amounts to a square kilometre.

    They are of the part of the polygon that the map covers. A polygon too small to hold the centre
    of a square takes the square that it lies in, and one that is off the map is all NaN.
    """
    shapes = as_array(geometries)
    densities = streets.rasters[0].squares.columns.drop("cover")
    features = [*_COVERS, *densities]
    sums = np.zeros((len(shapes), len(features)))
    square_counts = np.zeros(len(shapes))
    for measured in streets.rasters:
        values = _square_features(measured.squares)
        lattice = _Lattice(*measured.box, measured.columns, len(values) // measured.columns)
        parts = shapely.intersection(shapes, shapely.box(*measured.box))
        for row in np.flatnonzero(shapely.area(parts) > 0):
            squares = lattice.squares_in(parts[row])
            if not len(squares):
                squares = np.array([lattice.square_at(parts[row].point_on_surface())])
            sums[row] += values[squares].sum(axis=0)
            square_counts[row] += len(squares)

    square_counts[square_counts == 0] = np.nan
    table = pd.DataFrame(sums / square_counts[:, None], columns=features)
    # A building counts wholly in the square of its centre, which it may be larger than.
    table["building share"] = table["building share"].clip(upper=1)
    return table


def lies_in(streets: StreetMap, lat: ArrayLike, lon: ArrayLike, kinds: Iterable[str]) -> np.ndarray:
    """Say whether each point is in an area of some kinds, such as "water", "park" or "wood"."""
    points = np.atleast_1d(shapely.points(lon, lat))
    areas = streets.geometries[streets.shapes["kind"].isin(list(kinds))]
    _, held = shapely.STRtree(points).query(areas, "contains")
    is_inside = np.zeros(len(points), bool)
    is_inside[held] = True
    return is_inside


def _centres_between(low: float, high: float, step: float, count: int) -> np.ndarray:
    """Return those of ``count`` equal steps from zero whose centres lie between two values."""
    edges = np.rint([low / step, high / step])
    first, stop = np.clip(edges, 0, count).astype(int)
    return np.arange(first, stop)


def _shapes_of(table: pd.DataFrame, kinds: list[str]) -> np.ndarray:
    return table["shape"][table["kind"].isin(kinds)].to_numpy()


def _cover(lattice: _Lattice, areas: pd.DataFrame) -> np.ndarray:
    """Return the kind of area at the centre of each square, or "" where there is none."""
    measured_kinds = list(chain.from_iterable(_COVERS.values()))
    areas = areas[areas["kind"].isin(measured_kinds)]
    shapes = areas["shape"].to_numpy()
    kinds = areas["kind"].to_numpy(object)

    # Small areas are painted over large ones, and water over land.
    cover = np.full(lattice.columns * lattice.rows, "", object)
    for row in np.lexsort((-shapely.area(shapes), kinds == "water")):
        cover[lattice.squares_in(shapes[row])] = kinds[row]
    return cover


def _junctions(lines: np.ndarray) -> np.ndarray:
    """Return the (lon, lat) of the corners at which three or more segments meet."""
    corners, km = segments(lines)
    starts = np.flatnonzero(km > 0)
    segment_ends = np.concatenate([corners[starts], corners[starts + 1]])
    numbers, points = number_pairs(*segment_ends.T)
    arms = np.bincount(numbers)
    return points[arms >= _ARMS_OF_A_JUNCTION]


def _square_features(squares: pd.DataFrame) -> np.ndarray:
    """Return squares × features. A square's share of a cover is 0 or 1."""
    shares = [squares["cover"].isin(kinds) for kinds in _COVERS.values()]
    densities = squares.drop(columns="cover")
    return np.column_stack([*shares, densities]).astype(np.float32)
