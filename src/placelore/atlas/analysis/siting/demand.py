"""Where the demand is: points with an amount each.

The *reach* is how far customers go. Without an attribute such as population, the demand is the
*activity*: the weight of the places and texts, which together are called documents.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from placelore.atlas.analysis import residents
from placelore.atlas.corpus.attribute_kinds import kind_needed
from placelore.atlas.corpus.zones import Zones, finest_first
from placelore.atlas.view import View
from placelore.inputs.parsing.quantities import COUNT
from placelore.linalg import TINY, grouping
from placelore.spatial.shapes import circle
from placelore.spatial.sphere import directions, in_km
from placelore.spatial.tiles import tiles
from placelore.streets.dasymetric import MOST_POINTS, STEP_KM

_STEPS = 6  # Points of demand lie the reach divided by this apart.
_SMALLEST_GROUP_KM = 1  # Of the sites whose surroundings are outlined together.


class Demand(NamedTuple):
    points: pd.DataFrame  # lat, lon, amount
    counted: str | None  # What the amounts count, such as population. None if they are activity.
    estimated: float = 0.0  # The share of the amounts that lies in regions whose value is blank.


def demand_round(
    view: View, activity: np.ndarray, attribute: str | None, sites: pd.DataFrame, reach_km: float
) -> Demand:
    """The demand within reach of these sites. ``activity`` is each document's weight.

    A count, such as population, lies where the homes are. A rate, such as income, weighs the
    activity.
    """
    if attribute is None:
        return Demand(pooled(view.corpus.points, activity, reach_km), None)
    zones = residents.zones_with(view, attribute)
    if kind_needed(zones, attribute) == COUNT:
        people = _count_round(view, attribute, sites, reach_km)
        positions = in_km(people.points["lat"], people.points["lon"])
        points = pooled(positions, people.points["amount"].to_numpy(), reach_km)
        return Demand(points, people.counted, people.estimated)

    # A blank is unknown, not empty, so it counts as the median.
    points = pooled(view.corpus.points, activity, reach_km)
    values = zones.attributes[attribute]
    factors = values / values[values > 0].median()
    at_points = _at(view, zones, factors, points)
    is_blank = np.isnan(at_points)
    points["amount"] *= np.where(is_blank, factors.median(), at_points)
    estimated = points["amount"][is_blank].sum() / max(points["amount"].sum(), TINY)
    return Demand(points[points["amount"] > 0].reset_index(drop=True), None, estimated)


def people_round(
    view: View, activity: np.ndarray, attribute: str | None, sites: pd.DataFrame, reach_km: float
) -> Demand:
    """Those whom a plan is to reach: the people on the atlas's own ground, as in ``access``.

    Without an attribute they are its population, or else the homes on its street map, or else the
    activity.
    """
    attribute = attribute or residents.population_attribute(view)
    if attribute is None and view.corpus.streets is not None:
        people = residents.residents(view, None)
    elif attribute and kind_needed(residents.zones_with(view, attribute), attribute) == COUNT:
        people = _count_round(view, attribute, sites, reach_km)
    else:
        return demand_round(view, activity, attribute, sites, reach_km)
    return Demand(people.points[view.holds(people.points)], people.counted, people.estimated)


def _count_round(
    view: View, attribute: str, sites: pd.DataFrame, reach_km: float
) -> residents.Residents:
    """All the people, or only those near the sites if the zones are too vast for close points."""
    zones = residents.zones_with(view, attribute)
    zones_km2 = zones.table.groupby("layer")["area_km2"].sum().max()
    if zones_km2 <= MOST_POINTS * STEP_KM**2:
        return residents.residents(view, attribute)
    group_km = max(reach_km, _SMALLEST_GROUP_KM)
    _, middles = tiles(in_km(sites["lat"], sites["lon"]), group_km)
    radius_m = 1000 * (reach_km + np.sqrt(3) * group_km)  # A group is a cube.
    circles = [circle(lat, lon, radius_m) for lat, lon in zip(*directions(middles), strict=True)]
    return residents.spread(view, attribute, shapely.union_all(circles))


def pooled(positions: np.ndarray, amounts: np.ndarray, reach_km: float) -> pd.DataFrame:
    """Some amounts, summed in small tiles. Each sum lies at the centre of gravity of its parts."""
    rows = np.flatnonzero(amounts)
    tile, middles = tiles(positions[rows], reach_km / _STEPS)
    sums = grouping(tile, len(middles))
    lat, lon = directions(sums @ (amounts[rows, None] * positions[rows].astype(float)))
    return pd.DataFrame({"lat": lat, "lon": lon, "amount": sums @ amounts[rows]})


def _at(view: View, zones: Zones, values: pd.Series, points: pd.DataFrame) -> np.ndarray:
    """The zones' values at the points, from the finest layer that has one.

    It is NaN in a zone whose value is blank, and 0 outside the layers that have values.
    """
    by_region = values.set_axis(zones.table["id"]).reindex(view.regions["id"]).to_numpy()
    lat = points["lat"].to_numpy()
    lon = points["lon"].to_numpy()
    at_points = np.full(len(points), np.nan)
    inside = np.zeros(len(points), bool)
    for layer in finest_first(zones.table[values.notna()]):
        in_layer = (view.regions["layer"] == layer).to_numpy()
        rows = view.region_at(lat, lon, in_layer)  # -1 where a point is in none.
        lacking = np.isnan(at_points) & (rows >= 0)
        at_points[lacking] = by_region[rows[lacking]]
        inside |= rows >= 0
    return np.where(inside, at_points, 0)
