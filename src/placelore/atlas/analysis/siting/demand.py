"""Where the demand is: points with an amount each.

The *reach* is how far customers go. Without an attribute such as population, the demand is the
*activity*: the weight of the places and texts, which together are called documents.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from placelore.atlas.corpus.attribute_kinds import kind_needed
from placelore.atlas.corpus.zones import Zones, finest_first
from placelore.atlas.regions.surroundings import tiles
from placelore.atlas.view import View
from placelore.errors import InputError, did_you_mean
from placelore.inputs.parsing.quantities import COUNT
from placelore.linalg import grouping
from placelore.spatial.sphere import directions
from placelore.streets.measures import KM_A_DEGREE

_STEPS = 6  # Points of demand lie the reach divided by this apart.
_SAMPLES = 8  # A count is looked up at so many spots round each point.
_GOLDEN = 0.6180339887  # Steps of this share of a circle spread most evenly round it.
_HIGHEST_LATITUDE = 89.99
_ATTRIBUTES_NAMED = 12  # An error lists no more of the atlas's attributes.
_TINY = 1e-12  # It stands for a divisor of 0.


class Demand(NamedTuple):
    points: pd.DataFrame  # lat, lon, amount
    counted: str | None  # What the amounts count, such as population. None if they are activity.
    estimated: float = 0.0  # The share of the amounts that lies in regions whose value is blank.


def demand_round(
    view: View, activity: np.ndarray, attribute: str | None, sites: pd.DataFrame, reach_km: float
) -> Demand:
    """The demand within reach of these sites. ``activity`` is each document's weight.

    A count, such as population, is spread evenly over each region. A rate, such as income, weighs
    the activity.
    """
    if attribute is None:
        return Demand(_pooled(view, activity, reach_km), None)
    zones = _zones_with(view, attribute)
    values = zones.attributes[attribute]
    if values.min() < 0 or not values.max() > 0:
        raise InputError(
            f"{attribute} cannot be demand, as it is negative somewhere or positive nowhere."
        )
    is_count = kind_needed(zones, attribute) == COUNT
    if is_count:
        points = _lattice(sites, reach_km)
        spots = _spots_round(points, reach_km / _STEPS)
        factors = values / zones.table["area_km2"]  # A density, since the amounts are areas.
    else:
        points = _pooled(view, activity, reach_km)
        spots = points
        factors = values / values[values > 0].median()

    # A blank is unknown, not empty, so it counts as the median.
    at_spots = _at(view, zones, factors, spots)
    blank = np.isnan(at_spots)
    amounts = spots["amount"] * np.where(blank, factors.median(), at_spots)
    estimated = amounts[blank].sum() / max(amounts.sum(), _TINY)
    points["amount"] = amounts.groupby(level=0).sum()
    points = points[points["amount"] > 0].reset_index(drop=True)
    return Demand(points, attribute if is_count else None, estimated)


def _zones_with(view: View, attribute: str) -> Zones:
    zones = view.corpus.zones
    names = [] if zones is None else zones.attributes.columns.tolist()
    if zones is not None and attribute in names:
        return zones
    hint = "`embed --attributes FILE` adds them."
    if names:
        hint = f"It has {', '.join(names[:_ATTRIBUTES_NAMED])}."
    raise InputError(
        f"This atlas has no attribute {attribute!r}.{did_you_mean(attribute, names)} {hint}"
    )


def _pooled(view: View, weights: np.ndarray, reach_km: float) -> pd.DataFrame:
    """The documents' weights, summed in small tiles."""
    rows = np.flatnonzero(weights)
    tile, middles = tiles(view.corpus.points[rows], reach_km / _STEPS)
    lat, lon = directions(middles)
    amounts = grouping(tile, len(middles)) @ weights[rows]
    return pd.DataFrame({"lat": lat, "lon": lon, "amount": amounts})


def _lattice(sites: pd.DataFrame, reach_km: float) -> pd.DataFrame:
    """Evenly spaced points that cover the reach of the sites. Each one's amount is its area.

    The lattice's rows are parallels. Each has a whole number of columns round the globe, so that
    sites on either side of the antimeridian share their points.
    """
    step_km = reach_km / _STEPS
    step_degrees = step_km / KM_A_DEGREE
    offsets = np.arange(-_STEPS - 1, _STEPS + 2)

    def latitude(row: np.ndarray) -> np.ndarray:
        return np.clip(row * step_degrees, -_HIGHEST_LATITUDE, _HIGHEST_LATITUDE)

    def columns_in(row: np.ndarray) -> np.ndarray:
        circumference = 360 * np.cos(np.radians(latitude(row)))  # In degrees of latitude.
        return np.maximum(np.round(circumference / step_degrees), 1)

    def distinct(row: np.ndarray, column: np.ndarray) -> pd.DataFrame:
        row, column = np.broadcast_arrays(row, column % columns_in(row))
        return pd.DataFrame({"row": row.ravel(), "column": column.ravel()}).drop_duplicates()

    # First the points north and south of each site, and then those east and west of these.
    rows = np.round(sites[["lat"]].to_numpy() / step_degrees) + offsets
    columns = np.round(sites[["lon"]].to_numpy() / 360 * columns_in(rows))
    north_south = distinct(rows, columns)
    nodes = distinct(north_south[["row"]].to_numpy(), north_south[["column"]].to_numpy() + offsets)

    row = nodes["row"].to_numpy()
    degrees_east = 360 * nodes["column"].to_numpy() / columns_in(row)
    lon = (degrees_east + 180) % 360 - 180
    return pd.DataFrame({"lat": latitude(row), "lon": lon, "amount": step_km**2})


def _spots_round(points: pd.DataFrame, step_km: float) -> pd.DataFrame:
    """Spots that share the square round each point of a lattice, and keep that point's index.

    The points alone could fall in step with a grid of streets, and so hit or miss every block. The
    spots lie differently round each point.
    """
    spots = points.loc[points.index.repeat(_SAMPLES)]
    number = np.tile(np.arange(_SAMPLES), len(points))
    hashes = pd.util.hash_pandas_object(spots[["lat", "lon"]], index=False).to_numpy()
    shift_north, shift_east = np.array(np.divmod(hashes, 2**32)) / 2**32
    north = (number + shift_north) / _SAMPLES - 0.5
    east = (number * _GOLDEN + shift_east) % 1 - 0.5

    step_degrees = step_km / KM_A_DEGREE
    lat = (spots["lat"] + north * step_degrees).clip(-_HIGHEST_LATITUDE, _HIGHEST_LATITUDE)
    lon = (spots["lon"] + east * step_degrees / np.cos(np.radians(lat)) + 180) % 360 - 180
    return spots.assign(lat=lat, lon=lon, amount=spots["amount"] / _SAMPLES)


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
