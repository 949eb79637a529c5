"""The sites of a search of a whole atlas: in each cell of a grid, a spot where a shop could be.

The grid is this module's own, since an atlas's may be far coarser than a customer's walk.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import shapely
from scipy import sparse
from scipy.spatial import KDTree

from placelore.atlas.analysis.siting.huff import LEAST_METRES, Reach, points_of
from placelore.atlas.analysis.siting.site_model import SiteModel, in_trade
from placelore.atlas.analysis.siting.surroundings import KernelSums
from placelore.atlas.corpus.corpus import GRID_LAYER
from placelore.atlas.view import View, per_view
from placelore.errors import InputError
from placelore.linalg import grouping, matrix_of, row_numbers, scaled, shares, with_values
from placelore.spatial import grid
from placelore.spatial.sphere import KM_A_DEGREE
from placelore.streets.extent import in_extent
from placelore.streets.features import lies_in
from placelore.streets.floor import floor_at

_RESOLUTION = 9  # Its cells are 350 m across.
_FINE_RESOLUTION = 10  # Its cells are 130 m across.
_SHORT_REACH_M = 200  # A shorter reach needs the fine cells.
_DETOUR_M = {_RESOLUTION: 100, _FINE_RESOLUTION: 40}  # About half the way from middle to corner.

_GROUNDS = ("park", "garden", "waterside", "nature", "sports ground", "stadium", "zoo", "airport")
_LANDMARKS = ("square and view", "museum", "gallery", "public art", "worship", "civic")
_NO_PREMISES = (*_GROUNDS, *_LANDMARKS, "rail", "bus", "ferry", "road", "home", "apartments")
_OF_A_KIND = 0.4  # The score from which a place is of one of some kinds.
# A place is on some grounds if more than this share of the places round it are grounds.
_GROUNDS_SHARE = 0.4
_GROUNDS_KM = 0.2
_UNBUILT_LAND = ("water", "park", "wood", "airfield")

_ORDINARY_STREETS = ("primary", "tertiary", "minor", "pedestrian")
_STREET_STEP_KM = 0.04  # Between the points that stand for a street.
_CLEAR_OF_MOTORWAY_KM = 0.04
_BESIDE_STREET_KM = 0.08  # Premises lie no further from an ordinary street.
_FEWEST_BUILT_POINTS = 3  # Fewer in a cell are a lone building by the road.

# What a site may stand at, from the best to the worst.
_SHOP = 0
_BUILT_UP_STREET = 1
_OTHER_PREMISES = 2
_COMPETITOR = 3
_NO_PREMISES_KNOWN = 4

_APART_KM = (0.05, 0.1, 0.15)  # A site that keeps apart is beyond as many of these as it can be.
_OTHER_WEIGHT = 0.05  # In finding the middle of a cell's shops, any other spot counts so much.


def cells(model: SiteModel, everywhere: bool, keep_apart: bool) -> pd.DataFrame:
    """Return a site for each cell: ``id``, ``name``, ``lat``, ``lon`` and ``built``.

    A site stands at the shop that is nearest to the middle of its cell's shops, or else on a
    built-up street. A cell that the street map shows to have neither has no site. Off the map, a
    cell without premises is kept, but is not ``built``. Nor is one that has only a street, unless
    sites are wanted ``everywhere``.

    Args:
        model: The atlas, the category's places, and the reach, which says how fine the grid is.
        everywhere: Whether cells that hold no place are wanted too, as where people only live.
        keep_apart: Whether to prefer the spots of a cell that are clear of competitors.
    """
    view = model.view
    corpus = view.corpus
    rivals = model.is_rival[: len(corpus.places)]
    resolution = _resolution(model.reach)
    places = corpus.places[["lat", "lon"]].assign(
        cell=grid.cells_of(corpus.places["lat"], corpus.places["lon"], resolution),
        standing=_standing(view, rivals),
    )
    in_a_region = corpus.members.sum(axis=0)[: len(places)] > 0
    places = places[in_a_region & corpus.public]
    if corpus.within is not None:
        places = places[view.holds(places)]
    spots = places
    if corpus.streets is not None:
        streets = _built_up_streets(view, resolution)
        if not everywhere:
            streets = streets[streets["cell"].isin(places["cell"])]
        is_ruled_out = in_extent(corpus.streets, places) & (
            places["standing"] == _NO_PREMISES_KNOWN
        )
        spots = pd.concat([places[~is_ruled_out], streets], ignore_index=True)
    if not len(spots):
        raise InputError(
            "This atlas's regions hold no place where a shop could stand, so it has no sites to "
            "offer. Give --candidates."
        )

    spots = spots.assign(unbuilt=spots["standing"] == _NO_PREMISES_KNOWN, too_near=0)
    if not everywhere:
        # Where a cell's only activity is at stops and pitches, a street is not enough.
        at_premises = spots["standing"].isin([_SHOP, _OTHER_PREMISES, _COMPETITOR])
        has_premises = spots["cell"].isin(spots["cell"][at_premises])
        spots["unbuilt"] |= ~has_premises
    if keep_apart:
        km, _ = KDTree(points_of(model.competitors)).query(points_of(spots))
        spots["too_near"] = (km[:, None] < _APART_KM).sum(axis=1)
    sites = _best_of_each_cell(spots)
    return pd.DataFrame(
        {
            "id": [f"{GRID_LAYER}/{code:x}" for code in sites["cell"].tolist()],
            "name": "",
            "lat": sites["lat"].round(6),
            "lon": sites["lon"].round(6),
            "built": ~sites["unbuilt"],
        }
    )


def from_whole_cells(
    metres: sparse.csr_array, sites: pd.DataFrame, activity: pd.DataFrame, reach: Reach
) -> sparse.csr_array:
    """Change the distances from the cells' sites to the activity, so that each stands for its cell.

    A newcomer can take premises wherever its cell is busy. So the activity in the cell is at its
    door, and that of other cells is a detour further off.
    """
    resolution = _resolution(reach)
    of_sites = grid.cells_of(sites["lat"], sites["lon"], resolution)
    of_activity = grid.cells_of(activity["lat"], activity["lon"], resolution)
    in_cell = of_sites[row_numbers(metres)] == of_activity[metres.indices]
    elsewhere = with_values(metres, np.where(in_cell, 0, metres.data + _DETOUR_M[resolution]))

    pairs = pd.merge(
        pd.DataFrame({"cell": of_sites, "site": np.arange(len(sites))}),
        pd.DataFrame({"cell": of_activity, "point": np.arange(len(activity))}),
    )
    at_door = np.full(len(pairs), LEAST_METRES, np.float32)
    return elsewhere + matrix_of(pairs["site"], pairs["point"], at_door, metres.shape)


def _resolution(reach: Reach) -> int:
    return _FINE_RESOLUTION if reach.metres < _SHORT_REACH_M else _RESOLUTION


def _best_of_each_cell(spots: pd.DataFrame) -> pd.DataFrame:
    """Return, of each cell's best spots, the one that is nearest to the middle of its shops."""
    cell, codes = pd.factorize(spots["cell"])
    points = points_of(spots)
    is_shop = spots["standing"].isin([_SHOP, _COMPETITOR]).to_numpy()
    weights = np.where(is_shop, 1.0, _OTHER_WEIGHT)
    # A cell's few shops must not be outweighed by the many points of its streets.
    has_shop = np.bincount(cell, is_shop) > 0
    weights[has_shop[cell] & (spots["standing"] == _BUILT_UP_STREET).to_numpy()] = 0

    # The points are measured from their mean, since the weights have few digits.
    points -= points.mean(axis=0)
    middles = shares(scaled(grouping(cell, len(codes)), columns=weights)) @ points
    spots = spots.assign(off_centre=np.linalg.norm(points - middles[cell], axis=1))
    best_first = spots.sort_values(["cell", "unbuilt", "too_near", "standing", "off_centre"])
    return best_first.drop_duplicates("cell", ignore_index=True)


def _standing(view: View, rivals: np.ndarray) -> np.ndarray:
    """Say for each place how well it shows that a shop could stand there."""
    # If the category is itself a park, a stop or a landmark, it needs no premises.
    is_open_air = _is_of(view, _NO_PREMISES)[rivals].mean() > 0.5
    if is_open_air:
        standing = np.full(len(rivals), _SHOP)
        is_fit = _are_by_a_street(view)
    else:
        standing = np.where(in_trade(view)[: len(rivals)] > _OF_A_KIND, _SHOP, _OTHER_PREMISES)
        is_fit = _are_by_a_street(view) & _are_premises(view)
    standing[rivals] = _COMPETITOR
    standing[~is_fit] = _NO_PREMISES_KNOWN
    return standing


def _is_of(view: View, kinds: Sequence[str]) -> np.ndarray:
    chosen = view.scores.kinds["kind"].isin(kinds).to_numpy(np.float32)
    return view.scores.places @ chosen > _OF_A_KIND


@per_view
def _are_premises(view: View) -> np.ndarray:
    """Mark the places in whose stead a shop could open: no parks, stops, homes or landmarks.

    A kiosk among mostly parks, or a shop among an airport's gates, is on their grounds.
    """
    corpus = view.corpus
    places = corpus.places
    points = corpus.points[: len(places)]
    votes = sparse.csr_array(_is_of(view, _GROUNDS)[:, None] - _GROUNDS_SHARE)
    on_grounds = KernelSums(points, votes, _GROUNDS_KM).at(points).ravel() > 0
    unfit = _is_of(view, _NO_PREMISES) | on_grounds
    if corpus.streets is not None:
        unfit |= lies_in(corpus.streets, places["lat"], places["lon"], _UNBUILT_LAND)
    return ~unfit


@per_view
def _are_by_a_street(view: View) -> np.ndarray:
    """Mark the places that the street map does not put in water, or far out on a pier or a hill."""
    street_map = view.corpus.streets
    places = view.corpus.places
    if street_map is None or not len(_streets(view)):
        return np.ones(len(places), bool)
    beside_street = _is_within(points_of(places), points_of(_streets(view)), _BESIDE_STREET_KM)
    in_water = lies_in(street_map, places["lat"], places["lon"], ["water"])
    return (beside_street | ~in_extent(street_map, places)) & ~in_water


@per_view
def _streets(view: View) -> pd.DataFrame:
    """Return points along the ordinary streets, but not where a slip road runs by a motorway."""
    ordinary = _points_along(view, _ORDINARY_STREETS)
    motorways = _points_along(view, ["motorway"])
    return ordinary[~_is_within(points_of(ordinary), points_of(motorways), _CLEAR_OF_MOTORWAY_KM)]


@per_view
def _built_up_streets(view: View, resolution: int) -> pd.DataFrame:
    """Return the spots on streets that have buildings, or that are dense enough to be a town's."""
    street_map = view.corpus.streets
    assert street_map is not None
    spots = _streets(view)
    floor = floor_at(street_map, spots["lat"].to_numpy(), spots["lon"].to_numpy(), homes=False)
    spots = spots[(floor.mapped + floor.town > 0) & in_extent(street_map, spots)]
    spots = spots[~lies_in(street_map, spots["lat"], spots["lon"], _UNBUILT_LAND)]
    spots = spots[view.holds(spots)]
    cell = grid.cells_of(spots["lat"], spots["lon"], resolution)
    spots = spots.assign(cell=cell, standing=_BUILT_UP_STREET)
    return spots[spots.groupby("cell")["cell"].transform("size") >= _FEWEST_BUILT_POINTS]


def _points_along(view: View, kinds: Sequence[str]) -> pd.DataFrame:
    street_map = view.corpus.streets
    assert street_map is not None
    lines = street_map.geometries[street_map.shapes["kind"].isin(kinds).to_numpy()]
    corners = shapely.get_coordinates(shapely.segmentize(lines, _STREET_STEP_KM / KM_A_DEGREE))
    return pd.DataFrame(corners, columns=["lon", "lat"]).drop_duplicates()


def _is_within(points: np.ndarray, others: np.ndarray, km: float) -> np.ndarray:
    distances, _ = KDTree(others).query(points, distance_upper_bound=km)
    return np.isfinite(distances)
