"""Where the demand is: points with an amount each."""

import numpy as np
import pandas as pd

from placelore.atlas.corpus.attributes import kind_needed
from placelore.atlas.corpus.zones import Zones, finest_first
from placelore.atlas.regions.surroundings import tiles
from placelore.atlas.view import View
from placelore.errors import InputError, did_you_mean
from placelore.inputs.parsing.quantities import COUNT
from placelore.linalg import grouping
from placelore.spatial.sphere import directions
from placelore.streets.measures import KM_A_DEGREE

_STEPS = 6  # Points of demand to the length of the reach.


def people(
    view: View, activity: np.ndarray, attribute: str | None, sites: pd.DataFrame, reach_km: float
) -> tuple[pd.DataFrame, str]:
    """lat, lon, amount: the demand round these sites; and what to call it, if it is a count.

    ``activity`` is each place's and cell's weight. A count, such as population, is spread evenly over each region. A
    rate, such as income, weighs the activity.
    """
    if attribute is None:
        return _pooled(view, activity, reach_km), ""
    zones = view.corpus.zones
    names = [] if zones is None else zones.attributes.columns.tolist()
    if zones is None or attribute not in names:
        hint = (
            f" It has {', '.join(names[:12])}."
            if names
            else " `embed --attributes FILE` adds them."
        )
        raise InputError(
            f"This atlas has no attribute {attribute!r}.{did_you_mean(attribute, names)}{hint}"
        )
    values = zones.attributes[attribute]
    if values.min() < 0 or not values.max() > 0:
        raise InputError(
            f"{attribute} cannot be demand, as it is negative somewhere or positive nowhere."
        )
    is_count = kind_needed(zones, attribute) == COUNT
    if is_count:
        points = _lattice(sites, reach_km)
        points["amount"] *= _at(view, zones, values / zones.table["area_km2"], points)
    else:
        points = _pooled(view, activity, reach_km)
        points["amount"] *= _at(view, zones, values, points) / values[values > 0].median()
    return points[points["amount"] > 0].reset_index(drop=True), attribute if is_count else ""


def _pooled(view: View, weights: np.ndarray, reach_km: float) -> pd.DataFrame:
    rows = np.flatnonzero(weights)
    tile, middles = tiles(view.corpus.points[rows], reach_km / _STEPS)
    lat, lon = directions(middles)
    return pd.DataFrame(
        {"lat": lat, "lon": lon, "amount": grouping(tile, len(middles)) @ weights[rows]}
    )


def _lattice(sites: pd.DataFrame, reach_km: float) -> pd.DataFrame:
    """Evenly spaced points that cover the reach of the sites. Each one's amount is the ground that it stands for."""
    step, offsets = reach_km / _STEPS / KM_A_DEGREE, np.arange(-_STEPS - 1, _STEPS + 2)
    rows = np.round(sites["lat"].to_numpy()[:, None] / step) + offsets
    columns = np.round(sites["lon"].to_numpy()[:, None] * np.cos(np.radians(rows * step)) / step)
    nodes = pd.unique((pd.unique((rows + 1j * columns).ravel())[:, None] + 1j * offsets).ravel())
    lat = np.clip(nodes.real * step, -89.99, 89.99)
    lon = (nodes.imag * step / np.cos(np.radians(lat)) + 180) % 360 - 180
    return pd.DataFrame({"lat": lat, "lon": lon, "amount": (reach_km / _STEPS) ** 2})


def _at(view: View, zones: Zones, values: pd.Series, points: pd.DataFrame) -> np.ndarray:
    """The zones' values at the points, from the finest layer that has one.

    A blank is unknown, not empty, so it counts as the median. Outside the layers that have values there is none.
    """
    by_region = values.set_axis(zones.table["id"]).reindex(view.regions["id"]).to_numpy()
    found, inside = np.full(len(points), np.nan), np.zeros(len(points), bool)
    lat, lon = points[["lat", "lon"]].to_numpy().T
    for layer in finest_first(zones.table[values.notna()]):
        rows = view.region_at(lat, lon, (view.regions["layer"] == layer).to_numpy())
        found, inside = (
            np.where(np.isnan(found), np.append(by_region, np.nan)[rows], found),
            inside | (rows >= 0),
        )
    return np.where(np.isnan(found), values.median() * inside, found)
