"""What the rows of a user's table stand for: regions, places of the atlas, or positions."""

import re

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from placelore.atlas.corpus import ids
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.id_column import RegionFinder
from placelore.atlas.corpus.spellings import Spellings
from placelore.atlas.view import View
from placelore.errors import InputError
from placelore.inputs.parsing.roles import key
from placelore.inputs.tables.attributes import AttributeTable
from placelore.inputs.tables.targets import IdColumn, Targets
from placelore.spatial.sphere import haversine_km, in_km, wrapped

NO_ROW = -1
SAME_SHOP_KM = 0.05  # Two geocoders may put one shop this far apart.
_SAME_DOOR_KM = 0.025  # How far apart two readings of one position may be.
_MOST_DOORS = 0.8
_SLACK_DEGREES = 0.001  # About 100 m: a position so near a region agrees with the region's id.
_SLACK_KM = 0.25  # A position so near a place agrees with the place's id.
_NEARLY_ALL = 0.9
_CLEARLY_MORE = 2  # Ids are regions' if over this many times as many fit regions as places.
# Headers, as `key` spells them: of what only counts or ranks rows, and of what identifies them.
_COUNTER = re.compile(r"_id|(ogc)?fid|objectid|oid|gid|index|row(id)?|unnamed\d*|.*rank.*|")
_IDENTIFIER = re.compile(r".*(id|code|fips|number|region|district|tract|ward|zone)\d*")


class AtlasLookup:
    """Matches the ids of a table of targets against a corpus."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._finder = RegionFinder(corpus.regions)

    def known(self, cells: pd.Series) -> np.ndarray:
        """Which cells spell a region."""
        return self._finder.spellings.known(cells)

    def has_any(self, given: pd.Series, /) -> bool:
        """Whether the ids, as they stand, are places', or fit regions as well as names do."""
        as_ids = self._finder.spellings.are_ids(given).sum()
        if as_ids and as_ids == self.known(given).sum():
            return True
        return bool(self._corpus.stored_ids(given).isin(self._corpus.places["place_id"]).any())

    def region_ids(self, table: AttributeTable) -> tuple[str, pd.Series] | None:
        """The header of the column that names regions, and their ids, if there is one."""
        columns = self._finder.columns(table)
        return (columns[0], self._finder.ids(table, columns[0])) if columns else None


def region_rows(view: View, targets: Targets, layer: str | None) -> np.ndarray:
    """The region that each row's id names, or NO_ROW.

    A bare id, such as 7, could as well be a shop's or a place's. So it names a region only where
    the positions beside the ids bear that out, or :func:`are_region_ids` does.
    """
    table = targets.table
    regions = view.regions
    if table["id"].isin(regions["id"]).any():
        return ids.region_rows(regions, table["id"])
    if table["lat"].notna().any():
        return _by_position(view, table)
    if not are_region_ids(view.corpus, targets, layer):
        return np.full(len(table), NO_ROW)
    if layer is not None:
        rows = _in_layer(regions, table["id"], layer)
        if (rows != NO_ROW).all():
            return rows
    return ids.region_rows(regions, table["id"])


def are_region_ids(corpus: Corpus, targets: Targets, layer: str | None = None) -> bool:
    """Whether the ids of targets without positions are those of regions, and not of places.

    They are those of the one that they fit. If they fit both, the header or the layer must tell.
    """
    for column in targets.id_columns:
        _check_choice_of_column(corpus, column)
    given = targets.table["id"]
    as_regions = (_best_layer_rows(corpus.regions, given) != NO_ROW).sum()
    as_places = given.isin(_public_places(corpus).index).sum()
    # What the headers say that the ids belong to, as region_id and place_id do.
    owners = {column.owner for column in targets.id_columns}
    if not as_regions and not as_places:
        return True
    if as_regions > _CLEARLY_MORE * as_places or layer is not None:
        return True
    if as_places > _CLEARLY_MORE * as_regions:
        for column in targets.id_columns:
            _check_place_ids(corpus, column)
        return False
    if owners == {"regions"}:
        return True
    if owners == {"places"}:
        return False
    header = targets.id_columns[0].header if targets.id_columns else "id"
    raise InputError(
        f"The targets' column {header!r} fits the ids of {as_regions:,} regions, and of "
        f"{as_places:,} places. For regions, call it region_id. For places, call it place_id, or "
        f"give --map targets.place_id={header}."
    )


def _counts_the_rows(cells: pd.Series) -> bool:
    """Whether the cells are 1, 2, 3 and so on, or the same from 0."""
    values = cells.tolist()
    return any(values == [str(first + row) for row in range(len(values))] for first in (0, 1))


def _check_choice_of_column(corpus: Corpus, column: IdColumn) -> None:
    """Stop if a column called just `id` has a rival that names other regions or places.

    Portals and spreadsheets number their rows so, and such numbers often fit by accident.
    """
    if column.others is None:
        return
    regions = corpus.regions
    spellings = Spellings(regions)
    only_counts = _counts_the_rows(column.cells)
    by_id = _best_layer_rows(regions, column.cells)
    for header, cells in column.others.items():
        suspect = only_counts or _IDENTIFIER.fullmatch(key(header))
        if not suspect or _COUNTER.fullmatch(key(header)) or cells.duplicated().any():
            continue
        if (cells.to_numpy() == column.cells.to_numpy()).all():
            continue
        rows = _best_layer_rows(regions, spellings.as_ids(cells))
        mostly_disagree = (rows == by_id).mean() < 0.5
        fits_regions = (rows != NO_ROW).mean() >= _NEARLY_ALL and mostly_disagree
        fits_places = cells.isin(_public_places(corpus).index).mean() >= _NEARLY_ALL
        if fits_regions or (fits_places and _IDENTIFIER.fullmatch(key(header))):
            raise InputError(
                f"{column.label}: columns {column.header!r} and {header!r} could each say which "
                "region or place a row is, and they disagree. Choose with --map targets.id=COLUMN."
            )


def _check_place_ids(corpus: Corpus, column: IdColumn) -> None:
    """Stop at row numbers, which fit the first places of any atlas whose places are numbered."""
    is_plain_id = column.others is not None
    is_part = len(column.cells) < _NEARLY_ALL * corpus.public.sum()
    if is_plain_id and is_part and _counts_the_rows(column.cells):
        raise InputError(
            f"{column.label}: column {column.header!r} may only count the rows, or may hold the "
            "ids of the atlas's places. Add lat and lon, or give "
            f"--map targets.place_id={column.header}."
        )


def _public_places(corpus: Corpus) -> pd.DataFrame:
    return corpus.places[corpus.public].set_index("place_id")


def _rows_at(rows: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The rows at these positions. The position -1, for no match, reads an appended NO_ROW."""
    return np.append(rows, NO_ROW)[positions]


def _in_layer(regions: pd.DataFrame, given: pd.Series, layer: str) -> np.ndarray:
    """The row of each id within one layer, or NO_ROW."""
    rows = np.flatnonzero(regions["layer"] == layer)
    positions = ids.region_rows(regions.iloc[rows].reset_index(drop=True), given)
    return _rows_at(rows, positions)


def _best_layer_rows(regions: pd.DataFrame, given: pd.Series) -> np.ndarray:
    """The row of each id within the layer that has most of them, or NO_ROW."""
    by_layer = [_in_layer(regions, given, layer) for layer in regions["layer"].unique()]
    none = np.full(len(given), NO_ROW)
    return max([none, *by_layer], key=lambda rows: (rows != NO_ROW).sum())


def _by_position(view: View, table: pd.DataFrame) -> np.ndarray:
    """The rows in the layer whose regions lie where the table says, if there is one."""
    lat = table["lat"].to_numpy()
    lon = table["lon"].to_numpy()
    placed = ~np.isnan(lat)
    in_atlas = np.zeros(len(table), bool)
    in_atlas[placed] = view.region_at(lat[placed], lon[placed]) != NO_ROW

    best = np.full(len(table), NO_ROW)
    most = 0
    for layer in view.regions["layer"].unique():
        rows = _in_layer(view.regions, table["id"], layer)
        named = (rows != NO_ROW) & placed
        # Where several positions share an id, they are points, each with the region that holds it.
        positions = table[named].drop_duplicates(["id", "lat", "lon"])
        if len(positions) > len(np.unique(rows[named])):
            continue
        agreeing = _is_near(view.corpus.geometries[rows[named]], lat[named], lon[named]).sum()
        # More than half of the rows that could agree must do so.
        could_agree = (in_atlas | named).sum()
        if agreeing > max(most, could_agree / 2):
            best = rows
            most = agreeing
    return best


def _is_near(shapes: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Whether each position is by the bounding box of its shape, or of a part of that.

    The box of a whole shape that the antimeridian splits would go round the globe.
    """
    import shapely

    parts, owner = shapely.get_parts(shapes, return_index=True)
    west, south, east, north = shapely.bounds(parts).T
    east_of_middle = lon[owner] - (west + east) / 2
    from_middle = np.abs(wrapped(east_of_middle))
    near = from_middle <= (east - west) / 2 + _SLACK_DEGREES
    near &= (south - _SLACK_DEGREES <= lat[owner]) & (lat[owner] <= north + _SLACK_DEGREES)
    return np.bincount(owner, near, len(shapes)) > 0


def are_places(corpus: Corpus, table: pd.DataFrame) -> pd.Series:
    """Which rows' ids are those of the atlas's places.

    None is, if the table's own positions say otherwise: shops 1 to 24 are not places 1 to 24.
    """
    places = _public_places(corpus).reindex(table["id"]).set_axis(table.index)
    km = haversine_km(table["lat"], table["lon"], places["lat"], places["lon"])
    contradicted = (km > _SLACK_KM).sum() > (km <= _SLACK_KM).sum()
    return places["lat"].notna() & (not contradicted)


def locate(corpus: Corpus, table: pd.DataFrame) -> pd.DataFrame:
    """The table, with the position of the atlas's place where a row has only that place's id."""
    places = _public_places(corpus).reindex(table["id"]).set_axis(table.index)
    places = places[are_places(corpus, table)]
    located = one_position_each(table.fillna({"lat": places["lat"], "lon": places["lon"]}))
    return one_position_a_door(located) if places.empty else located


def one_position_each(table: pd.DataFrame) -> pd.DataFrame:
    """The table, in which all the rows of one shop have the position of its first.

    An id is one shop's if its positions differ no more than two geocoders would. Otherwise it
    names a brand or a district, and its rows stay as they are.
    """
    first = table.groupby("id")[["lat", "lon"]].transform("first")
    km = haversine_km(table["lat"], table["lon"], first["lat"], first["lon"])
    is_spread = pd.Series(km > SAME_SHOP_KM, table.index).groupby(table["id"]).transform("any")
    one_shop = (table["id"] != "") & ~is_spread
    lat = table["lat"].mask(one_shop, first["lat"])
    lon = table["lon"].mask(one_shop, first["lon"])
    return table.assign(lat=lat, lon=lon)


def one_position_a_door(table: pd.DataFrame) -> pd.DataFrame:
    """The table, in which a knot of positions is one, if nearly all of its values lie in knots.

    That is so where a shop was located anew for each month, and no id says that it is one shop.
    Different shops may crowd a street, but then others stand alone. And readings along a track are
    near each other, but make no small knot.
    """
    rows = table.dropna(subset="lat")
    if rows.empty:
        return table
    positions = rows[["lat", "lon"]].drop_duplicates()
    tree = KDTree(in_km(positions["lat"], positions["lon"]))
    close = tree.sparse_distance_matrix(tree, _SAME_DOOR_KM, output_type="coo_matrix")
    _, door_of_position = connected_components(close, directed=False)
    door = door_of_position[rows.groupby(["lat", "lon"], sort=False).ngroup().to_numpy()]

    first = rows.groupby(door)[["lat", "lon"]].transform("first")
    km = haversine_km(rows["lat"], rows["lon"], first["lat"], first["lon"])
    spread_km = pd.Series(np.asarray(km)).groupby(door).max()
    is_knot = ((spread_km > 0) & (spread_km <= SAME_SHOP_KM)).to_numpy()
    measured = np.unique(door[rows["value"].notna()])
    telling = is_knot[measured] if len(measured) else is_knot
    if telling.mean() < _MOST_DOORS:
        return table
    moved = first[is_knot[door]].reindex(table.index).fillna(table[["lat", "lon"]])
    return table.assign(lat=moved["lat"], lon=moved["lon"])


def numbered(names: pd.Series) -> pd.Series:
    """The ids, with the row's number where one is blank."""
    numbers = pd.Series([f"row-{number + 1}" for number in range(len(names))], names.index)
    return names.where(names != "", numbers)
