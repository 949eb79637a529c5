"""The land use, buildings and street network of any polygons, as named numbers.

An extract is measured once, in the squares of a raster. A polygon's features are then the means of
the squares whose centres it holds.
"""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike
from scipy import sparse

from placelore.linalg import matrix_of
from placelore.spatial.pairs import number_pairs
from placelore.spatial.shapes import as_array
from placelore.spatial.sphere import KM_A_DEGREE
from placelore.streets import fabric
from placelore.streets.measures import ARMS_OF_A_JUNCTION, midpoints, segments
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
    "industrial land share": ["industrial", "railyard", "airfield", "military", "vacant"],
}
_LENGTHS = {
    "motorway km per km2": ["motorway"],
    "main street km per km2": ["primary", "tertiary"],
    "minor street km per km2": ["minor"],
    "path km per km2": ["pedestrian", "path"],
    "railway km per km2": ["railway", "tram"],
}
_DENSITIES = ["building share", "buildings per km2", *_LENGTHS, "junctions per km2"]
_STREETS_WITH_JUNCTIONS = ["primary", "tertiary", "minor", "pedestrian"]
_SQUARES_AT_ONCE = 1_000_000  # That are tested for lying in polygons.


class _Lattice(NamedTuple):
    """The squares of a raster. They are numbered from west to east, and then northwards."""

    west: float
    south: float
    east: float
    north: float
    columns: int
    rows: int

    @classmethod
    def of(cls, measured: Raster) -> "_Lattice":
        return cls(*measured.box, measured.columns, len(measured.squares) // measured.columns)

    def squares_at(self, points: np.ndarray) -> np.ndarray:
        """Return the square in which each (lon, lat) lies, or the nearest."""
        lon, lat = points.T
        rows = (lat - self.south) / (self.north - self.south) * self.rows
        columns = (lon - self.west) / (self.east - self.west) * self.columns
        rows = np.clip(rows, 0, self.rows - 1).astype(int)
        columns = np.clip(columns, 0, self.columns - 1).astype(int)
        return rows * self.columns + columns

    def held(self, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows of shapes, in order, and the squares whose centres those hold."""
        origin = np.array([self.west, self.south])
        size = np.array([self.columns, self.rows])
        step = (np.array([self.east, self.north]) - origin) / size
        corners = shapely.bounds(shapes).reshape(-1, 2, 2)
        edges = np.clip(np.rint((corners - origin) / step), 0, size).astype(int)
        firsts = edges[:, 0]
        spans = edges[:, 1] - firsts
        counts = spans.prod(axis=1)
        shapely.prepare(shapes[counts > 0])

        # The squares of the shapes' bounding boxes are tested together, a batch at a time.
        holders = []
        squares = []
        batch_starts = np.flatnonzero(np.diff(np.cumsum(counts) // _SQUARES_AT_ONCE)) + 1
        for batch in np.split(np.arange(len(shapes)), batch_starts):
            owners = np.repeat(batch, counts[batch])
            ranks = np.arange(len(owners)) - np.searchsorted(owners, owners)
            northwards, eastwards = np.divmod(ranks, spans[owners, 0])
            positions = firsts[owners] + np.column_stack([eastwards, northwards])
            centres = origin + (positions + 0.5) * step
            is_inside = shapely.contains_xy(shapes[owners], *centres.T)
            holders.append(owners[is_inside])
            squares.append(positions[is_inside] @ [1, self.columns])
        return np.concatenate(holders), np.concatenate(squares)

    def members(self, shapes: np.ndarray) -> sparse.csr_array:
        """Return shapes × squares, with a one where the shape holds the square's centre.

        A shape that is too small to hold any takes the square that it lies in.
        """
        box = shapely.box(self.west, self.south, self.east, self.north)
        on_map = np.flatnonzero(shapely.intersects(box, shapes) & ~shapely.touches(box, shapes))
        holders, squares = self.held(shapes[on_map])
        small = np.setdiff1d(on_map, on_map[holders])
        spots = shapely.point_on_surface(shapely.intersection(shapes[small], box))
        rows = np.concatenate([on_map[holders], small])
        columns = np.concatenate([squares, self.squares_at(shapely.get_coordinates(spots))])
        ones = np.ones(len(rows), np.float32)
        return matrix_of(rows, columns, ones, (len(shapes), self.columns * self.rows))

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
        buildings: The ``lat``, ``lon`` and ``km2`` of every building, its tag ``building``, and its
            ``levels`` or NaN.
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
    cover = _cover(lattice, areas)
    footprints = buildings["km2"].to_numpy()
    storeys = fabric.known_storeys(buildings["levels"].to_numpy(float))
    land = cover[lattice.squares_at(building_points)]
    uses = fabric.uses_of(buildings["building"], footprints, storeys, land)
    home_floors = footprints * fabric.home_storeys(uses, storeys)
    squares = {
        "cover": pd.array(cover, TEXT),
        "building share": density(building_points, footprints),
        "buildings per km2": density(building_points),
        "home floor area": density(building_points, home_floors),
        "measured building share": density(building_points, footprints * (storeys > 0)),
        "measured floor area": density(building_points, footprints * np.nan_to_num(storeys)),
    }
    # A line is cut into segments no longer than a square, and each counts where its middle is.
    for feature, kinds in _LENGTHS.items():
        cut_lines = shapely.segmentize(_shapes_of(lines, kinds), side_km / KM_A_DEGREE)
        corners, km = segments(cut_lines)
        squares[feature] = density(midpoints(corners), km)
    junctions = _junctions(_shapes_of(lines, _STREETS_WITH_JUNCTIONS))
    squares["junctions per km2"] = density(junctions)

    by_use = {use: density(building_points, footprints * (uses == use)) for use in fabric.USES}
    table = pd.DataFrame(squares)
    table["fabric"] = _fabrics(table, lattice, by_use)
    return Raster(box.bounds, columns, table)


def _fabrics(
    squares: pd.DataFrame, lattice: _Lattice, footprints: dict[str, np.ndarray]
) -> np.ndarray:
    """Class the squares, given the share of each that the buildings of each use cover."""
    shape = (lattice.rows, lattice.columns)
    streets = squares["minor street km per km2"] + squares["main street km per km2"]
    ground = fabric.Ground(
        side_km=(lattice.north - lattice.south) / lattice.rows * KM_A_DEGREE,
        cover=squares["cover"].to_numpy(str).reshape(shape),
        footprints={use: share.reshape(shape) for use, share in footprints.items()},
        measured=squares["measured building share"].to_numpy().reshape(shape),
        floors=squares["measured floor area"].to_numpy().reshape(shape),
        streets=streets.to_numpy().reshape(shape),
    )
    return fabric.fabrics(ground).ravel().astype(np.int8)


def _with_fabrics(squares: pd.DataFrame, lattice: _Lattice) -> pd.DataFrame:
    """Class the squares of a file of format 2, which knows no building's use or height."""
    if "fabric" in squares:
        return squares
    share = squares["building share"].to_numpy()
    mean_km2 = share / np.maximum(squares["buildings per km2"].to_numpy(), 1)
    untagged = pd.Series("", squares.index)
    unknown = np.full(len(squares), np.nan)
    uses = fabric.uses_of(untagged, mean_km2, unknown, squares["cover"].to_numpy(object))
    squares = squares.assign(**{"measured building share": 0.0, "measured floor area": 0.0})
    by_use = {use: share * (uses == use) for use in fabric.USES}
    return squares.assign(fabric=_fabrics(squares, lattice, by_use))


def street_features(streets: StreetMap, geometries: ArrayLike) -> pd.DataFrame:
    """Return a row for each polygon, with shares of its area and amounts to a square kilometre.

    They are of the part of the polygon that the map covers. A polygon too small to hold the centre
    of a square takes the square that it lies in, and one that is off the map is all NaN.
    """
    table = _means(streets, geometries, _square_features)
    # A building counts wholly in the square of its centre, which it may be larger than.
    table["building share"] = table["building share"].clip(upper=1)
    return table


def built_form(streets: StreetMap, geometries: ArrayLike) -> pd.DataFrame:
    """Return a row for each polygon, as :func:`street_features` does, of shares of its ground.

    There is a column for each class of fabric. "plots" is the built-up ground whose buildings are
    mapped, and "footprint" and "buildings per km2" are of the buildings on it. "measured footprint"
    and "measured floor area" are of those whose storeys are mapped. "junctions per km2" counts
    those on built-up ground.
    """
    return _means(streets, geometries, _square_form)


def _means(
    streets: StreetMap, geometries: ArrayLike, measure: Callable[[Raster], pd.DataFrame]
) -> pd.DataFrame:
    """Return the mean over each polygon of what ``measure`` gives for the squares of a raster."""
    shapes = as_array(geometries)
    sums = []
    square_counts = np.zeros(len(shapes))
    for measured in streets.rasters:
        values = measure(measured)
        members = _Lattice.of(measured).members(shapes)
        sums.append(members.astype(float) @ values.to_numpy(float))
        square_counts += members.sum(axis=1)
    square_counts[square_counts == 0] = np.nan
    return pd.DataFrame(np.sum(sums, axis=0) / square_counts[:, None], columns=values.columns)


def lies_in(streets: StreetMap, lat: ArrayLike, lon: ArrayLike, kinds: Iterable[str]) -> np.ndarray:
    """Say whether each point is in an area of some kinds, such as "water", "park" or "wood"."""
    points = np.atleast_1d(shapely.points(lon, lat))
    areas = streets.geometries[streets.shapes["kind"].isin(list(kinds))]
    _, held = shapely.STRtree(points).query(areas, "contains")
    is_inside = np.zeros(len(points), bool)
    is_inside[held] = True
    return is_inside


def _shapes_of(table: pd.DataFrame, kinds: list[str]) -> np.ndarray:
    return table["shape"][table["kind"].isin(kinds)].to_numpy()


def _cover(lattice: _Lattice, areas: pd.DataFrame) -> np.ndarray:
    """Return the kind of area at the centre of each square, or "" where there is none."""
    measured_kinds = list(chain.from_iterable(_COVERS.values()))
    areas = areas[areas["kind"].isin(measured_kinds)]
    shapes = areas["shape"].to_numpy()
    kinds = areas["kind"].to_numpy(object)

    # Small areas are painted over large ones, an airfield over its grass, and water over land.
    order = np.lexsort((-shapely.area(shapes), kinds == "airfield", kinds == "water"))
    coats, squares = lattice.held(shapes[order])
    top_coat = np.full(lattice.columns * lattice.rows, -1)
    np.maximum.at(top_coat, squares, coats)
    return np.append(kinds[order], "")[top_coat]


def _junctions(lines: np.ndarray) -> np.ndarray:
    """Return the (lon, lat) of the corners at which three or more segments meet."""
    corners, km = segments(lines)
    starts = np.flatnonzero(km > 0)
    segment_ends = np.concatenate([corners[starts], corners[starts + 1]])
    numbers, points = number_pairs(*segment_ends.T)
    arms = np.bincount(numbers)
    return points[arms >= ARMS_OF_A_JUNCTION]


def _square_features(measured: Raster) -> pd.DataFrame:
    """Return squares × features. A square's share of a cover is 0 or 1."""
    squares = measured.squares
    shares = {feature: squares["cover"].isin(kinds) for feature, kinds in _COVERS.items()}
    return pd.DataFrame(shares).join(squares[_DENSITIES])


def _square_form(measured: Raster) -> pd.DataFrame:
    """Return the squares × the columns of :func:`built_form`."""
    squares = _with_fabrics(measured.squares, _Lattice.of(measured))
    numbers = squares["fabric"].to_numpy()
    form = pd.DataFrame({name: numbers == number for number, name in enumerate(fabric.FABRICS)})
    is_built = form[list(fabric.BUILT_UP)].any(axis="columns")
    is_plot = is_built & ~form[fabric.UNMAPPED]
    form["plots"] = is_plot
    form["footprint"] = squares["building share"] * is_plot
    form["buildings per km2"] = squares["buildings per km2"] * is_plot
    form["measured footprint"] = squares["measured building share"] * is_plot
    form["measured floor area"] = squares["measured floor area"] * is_plot
    form["junctions per km2"] = squares["junctions per km2"] * is_built
    return form
