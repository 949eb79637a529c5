"""The ground that sites reach, and the shops round them, as a map needs those."""

from typing import Any

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from placelore import context
from placelore.atlas.analysis.access import grounds
from placelore.atlas.analysis.siting.huff import points_of
from placelore.atlas.analysis.siting.request import COVERAGE, SiteRequest
from placelore.atlas.analysis.siting.site_model import SiteModel
from placelore.spatial.shapes import mended
from placelore.streets import walking
from placelore.streets.model import StreetMap

MOST_MAPPED = 1000  # A map shows no more sites than this, so a longer list carries nothing for one.
_DECIMALS = 6  # Of a degree.


def for_a_map(
    model: SiteModel, request: SiteRequest, sites: pd.DataFrame, catchments: np.ndarray
) -> dict[str, Any]:
    """Return the places and the shapes of the answer's context."""
    if len(sites) > MOST_MAPPED:
        return {}
    places = {"competitors": context.spots(model.competitors), "own": context.spots(model.own)}
    shapes = {"catchment": _by_id(sites, catchments)}
    if request.goal == COVERAGE:
        shapes["newly reached"] = _by_id(sites, _newly_reached(model, sites, catchments))
    return {"places": places, "shapes": shapes}


def _newly_reached(model: SiteModel, sites: pd.DataFrame, catchments: np.ndarray) -> np.ndarray:
    """Return the land in each catchment that no existing place reaches, nor any site above it."""
    shops = pd.concat([model.competitors, model.own], ignore_index=True)[["lat", "lon"]]
    adds = (sites["added"] > 0).to_numpy()
    km, _ = KDTree(points_of(sites[adds])).query(points_of(shops))
    served = model.reach.catchments(shops[km < 2 * model.reach.km])
    streets = model.reach.streets
    if streets is not None:
        water = streets.geometries[(streets.shapes["kind"] == "water").to_numpy()]
        served = np.concatenate([served, _round_grounds(model, streets, sites[adds]), water])

    reached = mended(np.concatenate([served, catchments]))
    tree = shapely.STRtree(reached)
    gained = np.full(len(sites), None, object)
    for site in np.flatnonzero(adds):
        position = len(served) + site
        touching = tree.query(reached[position], "intersects")
        earlier = shapely.union_all(reached[touching[touching < position]])
        gained[site] = shapely.difference(reached[position], earlier)
    return gained


def _round_grounds(model: SiteModel, streets: StreetMap, sites: pd.DataFrame) -> np.ndarray:
    """Return the catchments of the places near some sites that are entered at their edges."""
    places = model.view.corpus.places
    rows = np.flatnonzero(model.is_rival[: len(places)])
    gates = grounds.entrances(model.view, streets, rows)
    near_km = 2 * model.reach.km
    km, _ = KDTree(points_of(sites)).query(streets.network.tree.data, distance_upper_bound=near_km)
    chosen = np.flatnonzero((np.diff(gates.indptr) > 1) & (gates @ np.isfinite(km) > 0))
    owners = places.iloc[rows[chosen]]
    metres = model.reach.metres
    return walking.catchments(streets, owners["lat"], owners["lon"], metres, gates[chosen])


def _by_id(sites: pd.DataFrame, shapes: np.ndarray) -> dict[str, str]:
    """Write each site's shape in WKT. Sites that share an id could not be told apart again."""
    texts = pd.Series(shapely.to_wkt(shapes, rounding_precision=_DECIMALS), sites["id"])
    return texts[~texts.index.duplicated(keep=False)].dropna().to_dict()
