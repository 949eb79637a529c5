"""Attributes that come by position, as a population grid's do, and their totals in each region.

A *row* is a point, the middle of a square in a regular *lattice*, or a shape such as an H3 cell.
Each layer gets its values from the rows themselves, so each layer keeps the totals. Where a street
map shows the homes, a row's residents lie in those.
"""

import h3
import numpy as np
import pandas as pd
import shapely
from scipy import sparse
from scipy.spatial import KDTree

from placelore.atlas.corpus import grid as grid_layer
from placelore.atlas.corpus.attribute_kinds import abridged, population_of
from placelore.atlas.corpus.corpus import GRID_LAYER, Corpus
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.quantities import COUNT, RATE, is_at_home, is_of_ground
from placelore.linalg import scaled
from placelore.spatial import grid
from placelore.spatial.adjacency import overlap_shares
from placelore.spatial.join import points_in
from placelore.spatial.shapes import area_km2
from placelore.spatial.sphere import EARTH_RADIUS_KM, centre, in_km
from placelore.streets.dasymetric import Homes, homes_in
from placelore.streets.extent import extent_of
from placelore.streets.model import StreetMap

_LOCAL_KM = 25  # A table is of the atlas's own area if no row is further from a region.
_SPACING_TOLERANCE = 0.03
_FEWEST_IN_LATTICE = 4
_SAMPLE_ROWS = 5000
_COARSE = 2  # A square that is this many times as large as a region is shared out by area.
_NEARLY_ALL = 0.9


def with_cells_for(corpus: Corpus, ground: pd.DataFrame) -> Corpus:
    """The corpus with its grid, if it has one, laid on over the rows that are of its area."""
    if corpus.grid is None:
        return corpus
    side_km = _side_of_lattice(ground)
    regions = corpus.regions
    tree = KDTree(in_km(regions["lat"], regions["lon"]))
    km, _ = tree.query(in_km(ground["lat"], ground["lon"]))
    if km.max() > _LOCAL_KM:
        others = corpus.geometries[~corpus.on_grid]
        held = points_in(ground["lat"], ground["lon"], others, np.zeros(len(others)))
        ground = ground[held.getnnz(axis=1) > 0]
    # A row that is larger than the grid's cells needs all of those under it.
    shapes = _shapes(ground, side_km, np.ones(len(ground), bool))
    shapes = shapes[~shapely.is_missing(shapes)]
    large = shapes[area_km2(shapes) > _COARSE * h3.average_hexagon_area(corpus.grid)]
    lat, lon = grid.points_over(large, corpus.grid)
    points = pd.DataFrame({"lat": [*ground["lat"], *lat], "lon": [*ground["lon"], *lon]})
    return grid_layer.cover(corpus, points, corpus.grid)


def by_region(
    corpus: Corpus,
    ground: pd.DataFrame,
    values: pd.DataFrame,
    kinds: dict[str, str],
    options: ReadOptions,
) -> pd.DataFrame:
    """The values, by region id. ``ground`` has each row's ``lat``, ``lon``, ``shape``, ``id``."""
    side_km = _side_of_lattice(ground)
    if side_km or ground["shape"].notna().any():
        _refuse_repeats(ground, values)
    # A cell of the atlas's own grid takes its row as it stands, whatever the values' kinds.
    is_region = ground["id"].isin(corpus.regions["id"])
    own = values[is_region].groupby(ground["id"][is_region].to_numpy()).first()

    unknown = [name for name in values.columns if name not in kinds]
    if unknown and own.empty:
        advice = "until --counts (they add up) or --rates names them"
        if len(unknown) == len(values.columns):
            raise InputError(
                f"The attributes {abridged(unknown)} come by position, so the regions cannot get "
                f"them {advice}."
            )
        options.note("attributes", f"not used {advice}: {abridged(unknown)}")

    known = values.drop(columns=unknown)
    # A line through all the rows is far quicker to make than a point for each.
    positions = ground[["lon", "lat"]].to_numpy()
    hull = shapely.convex_hull(shapely.linestrings(np.vstack([positions, positions[:1]])))
    residents = population_of({name: kinds[name] for name in known.columns})
    homes = None
    of_people = []
    if residents is not None and corpus.streets is not None:
        homes = _homes(corpus.streets, ground, side_km, known[residents])
        of_people = [name for name in known.columns if is_at_home(name) and not is_of_ground(name)]
    is_used = is_region.to_numpy(copy=True)
    tables = []
    for layer, members in corpus.regions.groupby("layer").indices.items():
        polygons = corpus.geometries[members]
        region_km2 = corpus.regions["area_km2"].iloc[members].median()
        shares = _shares(ground, side_km, polygons, region_km2)
        is_used |= shares.sum(axis=0) > 0
        is_within = shapely.intersects(polygons, hull)
        table = _gathered(shares, known, kinds, is_within)
        if homes is not None:
            is_within |= shares.sum(axis=1) > 0
            shares = _shares(ground, side_km, polygons, region_km2, homes)
            is_used |= shares.sum(axis=0) > 0
            table[of_people] = _gathered(shares, known, kinds, is_within)[of_people]
        tables.append(table.set_axis(corpus.regions["id"].iloc[members]))
        _note_outside(str(layer), known, table, kinds, options)
    if not is_used.any():
        lat, lon = centre(ground["lat"], ground["lon"])
        raise InputError(
            f"None of the attributes' positions lies in any region. They are round "
            f"{lat:.2f},{lon:.2f}. Are they of the same city, and are lat and lon swapped?"
        )
    options.leave_out("attributes", "outside every region", int((~is_used).sum()))
    gathered = own.combine_first(pd.concat(tables))
    return gathered[list(values.columns)]


def _side_of_lattice(ground: pd.DataFrame) -> float:
    """The spacing of the points in kilometres, if most have a neighbour at just that; else 0."""
    points = ground.loc[ground["shape"].isna(), ["lat", "lon"]].drop_duplicates()
    if len(points) < _FEWEST_IN_LATTICE:
        return 0
    spots = in_km(points["lat"], points["lon"])
    km, _ = KDTree(spots).query(spots[:: len(spots) // _SAMPLE_ROWS + 1], k=[2])
    side_km = float(np.median(km))
    is_regular = np.isclose(km, side_km, rtol=_SPACING_TOLERANCE).mean() > 2 / 3
    return side_km if is_regular else 0


def _refuse_repeats(ground: pd.DataFrame, values: pd.DataFrame) -> None:
    """Two rows for one cell may be two years, or a total and its part, so they do not add up."""
    repeated = ground[ground.duplicated(["lat", "lon"]) & values.notna().any(axis="columns")]
    if len(repeated):
        lat, lon = repeated[["lat", "lon"]].iloc[0]
        raise InputError(
            f"The attributes have several rows for the cell at {lat:.4f},{lon:.4f}. Give one row "
            "for each cell, with a column for each year or class."
        )


def _homes(
    streets: StreetMap, ground: pd.DataFrame, side_km: float, residents: pd.Series
) -> Homes | None:
    """Share out the rows that have an area on the street map, if any has."""
    extent = extent_of(streets)
    on_map = shapely.intersects_xy(extent, ground["lon"].to_numpy(), ground["lat"].to_numpy())
    shapes = _shapes(ground, side_km, on_map)
    shapes[~on_map] = None
    return homes_in(streets, shapes, residents.to_numpy(float))


def _shares(
    ground: pd.DataFrame,
    side_km: float,
    polygons: np.ndarray,
    region_km2: float,
    homes: Homes | None = None,
) -> sparse.csr_array:
    """Regions × rows: how much of the row counts toward the region, in one layer."""
    held = points_in(ground["lat"], ground["lon"], polygons, np.zeros(len(polygons)))
    is_point = ground["shape"].isna().to_numpy()
    # A country's grid has millions of squares, of which only those near the layer are drawn.
    _, south, _, north = shapely.total_bounds(polygons)
    margin = np.degrees(side_km / EARTH_RADIUS_KM)
    is_near = ground["lat"].between(south - margin, north + margin).to_numpy()
    overlaps = sparse.csr_array(
        overlap_shares(_shapes(ground, side_km, is_near), polygons), dtype=np.float64
    )
    covered = overlaps.sum(axis=1)

    # If the table was cut to this layer, a cell that juts out has its people inside, as on a coast.
    is_cut_to_layer = (covered > 0).mean() >= _NEARLY_ALL and covered.mean() >= 0.5
    by_homes = np.zeros(len(ground), bool)
    if homes is not None:
        lat = homes.points["lat"]
        lon = homes.points["lon"]
        housed = homes.shares @ points_in(lat, lon, polygons, np.zeros(len(polygons)))
        # A row whose homes all lie outside a layer that it was cut to is shared out by area.
        by_homes = (housed if is_cut_to_layer else homes.shares).sum(axis=1) > 0
        overlaps = scaled(overlaps, ~by_homes) + sparse.csr_array(housed)
        covered = overlaps.sum(axis=1)
    is_whole = (covered > 0) & (is_cut_to_layer | np.isclose(covered, 1, atol=1e-3))
    overlaps = scaled(overlaps, 1 / np.where(is_whole, covered, 1))

    # A point counts where it lies. So does a square, unless the regions are far smaller.
    by_middle = is_point & ~by_homes & (side_km**2 < _COARSE * region_km2)
    if is_cut_to_layer and side_km:
        by_middle &= held.getnnz(axis=1) > 0
    shares = scaled(sparse.csr_array(held), by_middle) + scaled(overlaps, ~by_middle)
    return sparse.csr_array(shares.T, dtype=np.float64)


def _shapes(ground: pd.DataFrame, side_km: float, wanted: np.ndarray) -> np.ndarray:
    """Each row's own shape, or else its square in the lattice if that is wanted, or else None."""
    shapes = ground["shape"].to_numpy(object, copy=True)
    if not side_km:
        return shapes
    drawn = wanted & shapely.is_missing(shapes)
    lat = ground["lat"].to_numpy()[drawn]
    lon = ground["lon"].to_numpy()[drawn]
    north = np.degrees(side_km / 2 / EARTH_RADIUS_KM)
    east = north / np.cos(np.radians(lat))
    shapes[drawn] = shapely.box(lon - east, lat - north, lon + east, lat + north)
    return shapes


def _gathered(
    shares: sparse.csr_array, values: pd.DataFrame, kinds: dict[str, str], is_within: np.ndarray
) -> pd.DataFrame:
    """The sums of counts and the means of rates. ``is_within`` marks regions among the rows."""
    residents = population_of({name: kinds[name] for name in values.columns})
    # A grid has no row for a cell in which nobody lives.
    is_empty = (shares.sum(axis=1) == 0) & is_within
    gathered = {}
    for name in values.columns:
        column = values[name]
        weights = column.notna().astype(float)
        if kinds[name] == RATE and residents is not None and not is_of_ground(name):
            weights *= values[residents].fillna(0)
        total = shares @ (weights * column.fillna(0)).to_numpy()
        weight = shares @ weights.to_numpy()
        if kinds[name] == COUNT:
            gathered[name] = np.where((weight > 0) | is_empty, total, np.nan)
        else:
            gathered[name] = total / np.where(weight > 0, weight, np.nan)
    return pd.DataFrame(gathered, index=range(len(is_within)))


def _note_outside(
    layer: str, given: pd.DataFrame, kept: pd.DataFrame, kinds: dict[str, str], options: ReadOptions
) -> None:
    """Say how much of the population, or else of the first count, a layer does not hold."""
    counts = {name: COUNT for name in given.columns if kinds[name] == COUNT}
    name = population_of(counts) or next(iter(counts), None)
    if name is None:
        return
    total = given[name].sum()
    outside = round(total - kept[name].sum())
    if outside:
        where = "the grid" if layer == GRID_LAYER else layer
        options.note("attributes", f"{name}: {outside:,} of {total:,.0f} lie outside {where}")
