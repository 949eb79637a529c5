"""Ranking sites by the custom that a newcomer could expect, less what it takes from own shops."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from placelore import outputs, runtime
from placelore.atlas.analysis.siting import candidates, reasons, success
from placelore.atlas.analysis.siting.competitors import of_category
from placelore.atlas.analysis.siting.demand import Demand, demand_round
from placelore.atlas.analysis.siting.huff import Market, Reach, points_of
from placelore.atlas.analysis.siting.request import SiteRequest
from placelore.atlas.analysis.siting.shops import is_near, measured_shops, own_shops
from placelore.atlas.analysis.siting.site_model import SiteModel
from placelore.atlas.corpus.corpus import GRID_LAYER
from placelore.atlas.regions.names import names_near
from placelore.atlas.view import View
from placelore.errors import UnsupportedError
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.settings import checked
from placelore.streets import names as street_names
from placelore.streets.walking import METRES_A_MINUTE

_LEAST_RADIUS_M = 50
_MOST_RADIUS_M = 20_000
_REACHES_APART = 1.5  # Between two of the best cells.
_FEW_TO_LEARN_FROM = 30
_DECIMALS = {
    "custom": 3,
    "suitability": 3,
    "demand": 1,
    "share": 5,
    "from_own": 3,
    "performance": 3,
    "forecast": 3,
}


def rank_sites(
    view: View, request: SiteRequest, k: int, geometry: bool, options: ReadOptions
) -> pd.DataFrame:
    """The table of ``sites``."""
    corpus = view.corpus
    if not len(corpus.places):
        raise UnsupportedError(
            "This atlas was made without places, so it knows no competitors. Embed with --places."
        )
    selection = of_category(view, request.category)
    rivals = selection.places
    reach = Reach(_reach_m(request), corpus.streets)
    own_column = request.column if request.success is None else None
    own = own_shops(corpus, request.own, own_column, options)
    if request.candidates is None:
        sites = candidates.cells(view, rivals)
    else:
        sites = candidates.given(corpus, request.candidates, options, reach.km)
    if request.success is not None and request.column is not None:
        shops = measured_shops(corpus, request.success, request.column, rivals, reach.km, options)
    else:
        shops = own[own["value"].notna() & is_near(corpus, own, reach.km)]

    model = SiteModel(view, rivals, own, reach)
    demand = demand_round(view, model.activity, request.demand, pd.concat([sites, shops]), reach.km)
    market = model.market(demand.points)
    sites = pd.concat([sites, model.custom(market, sites)], axis=1)
    tested = _back_tested(model, market, shops, sites, request.column)

    table = _described(model, _best(tested.sites, k, reach), request, demand)
    if options.reports:
        runtime.say(describe(options.summary()))
    notes = [
        f"{selection.note} {_basis(model, request, demand)}",
        _clustering(model),
        *tested.notes,
    ]
    table.attrs |= {"notes": notes, "back_test": tested.correlations}
    if geometry:
        return outputs.with_geometry(table, reach.catchments(table))
    return table


def _reach_m(request: SiteRequest) -> float:
    if request.walk_min is None:
        return checked("radius_m", request.radius_m, _LEAST_RADIUS_M, _MOST_RADIUS_M)
    return request.walk_min * METRES_A_MINUTE


def _basis(model: SiteModel, request: SiteRequest, demand: Demand) -> str:
    """A note on what the ranking has learnt from, and what it takes for demand."""
    learnt = f"Learnt from {model.is_rival.sum():,} places"
    what = demand.counted or "activity"
    if demand.counted is None and request.demand is not None:
        what += f", weighted by {request.demand},"
    how = "in a straight line" if model.reach.streets is None else "on foot"
    note = f"{learnt}. Demand is {what} within {model.reach.metres:,.0f} m {how}."
    if demand.estimated:
        note += (
            f" {demand.estimated:.1%} of it is an estimate: regions whose {request.demand} is "
            "blank count as the median region."
        )
    return note


def _clustering(model: SiteModel) -> str:
    if model.is_rival.sum() < _FEW_TO_LEARN_FROM:
        return (
            "So few such places teach little of what suits them: "
            "the rank follows demand and competition."
        )
    return reasons.clustering(model.suitability.clustering_z)


class _Tested(NamedTuple):
    sites: pd.DataFrame
    correlations: dict[str, float]
    notes: list[str]


def _back_tested(
    model: SiteModel, market: Market, shops: pd.DataFrame, sites: pd.DataFrame, column: str | None
) -> _Tested:
    """The sites, brought into line with the measure of success if there is one."""
    if column is None:
        return _Tested(sites, {}, [])
    if len(shops) < success.FEWEST or shops["value"].nunique() < 2:
        needs = f"a back-test needs {success.FEWEST} shops whose values differ"
        return _Tested(sites, {}, [f"{column} is not used: {needs}."])

    test = success.back_test(model, market, shops, sites)
    if test.best == success.ADJUSTED:
        sites = sites.assign(performance=(test.custom / sites["custom"]).fillna(1))
    sites = sites.assign(custom=test.custom, forecast=test.forecast)
    figures = "; ".join(f"{name} {value:.2f}" for name, value in test.correlations.items())
    notes = [
        f"Ranked by {test.best}. "
        f"Rank correlation with {column}, for {len(shops):,} shops: {figures}."
    ]
    # By chance, a rank correlation has the standard error 1 / √(n − 1).
    if test.correlations[test.best] * np.sqrt(len(shops) - 1) < reasons.CLEAR:
        notes.append(f"That is no better than chance, so {column} does not bear this ranking out.")
    return _Tested(sites, test.correlations, notes)


def _best(sites: pd.DataFrame, k: int, reach: Reach) -> pd.DataFrame:
    """The first sites by net custom, with ``busier``: the share of all that have less demand."""
    net_custom = sites["custom"] * (1 - sites["taken"])
    order = np.argsort(-net_custom.to_numpy(), kind="stable")
    # Cells are kept apart. The user's own candidates are ranked as they are.
    if "built" in sites:
        built = sites["built"].to_numpy()
        order = candidates.spaced(order, points_of(sites), built, _REACHES_APART * reach.km)
        sites = sites.drop(columns="built")
    busier = (sites["demand"].round(3).rank() - 0.5) / len(sites)
    best = sites.assign(busier=busier).iloc[order[:k]].reset_index(drop=True)
    ahead = np.arange(len(best))
    best.insert(0, "rank", ahead + 1)
    best.insert(best.columns.get_loc("name"), "score", (1 - ahead / len(order)).round(6))
    return best


def _described(
    model: SiteModel, sites: pd.DataFrame, request: SiteRequest, demand: Demand
) -> pd.DataFrame:
    """The best sites with their names, competitors and reasons."""
    points = points_of(sites)
    km = model.reach.km
    table = sites.drop(columns="taken")
    table["name"] = table["name"].where(table["name"] != "", _names(model, table))

    competitors = KDTree(points_of(model.competitors))
    table["competitors"] = competitors.query_ball_point(points, km, return_length=True)
    table["competitor_km"] = _nearest_km(competitors, points)
    if request.own is not None:
        table["own_km"] = _nearest_km(KDTree(points_of(model.own)), points)
        table["from_own"] = sites["custom"] * sites["taken"]
    table["reason"] = reasons.reasons(model, table, demand.counted)

    active = KDTree(model.view.corpus.points[model.activity > 0])
    evidence = active.query_ball_point(points, km, return_length=True)
    table["category"] = request.category
    table["reach_m"] = float(model.reach.metres)
    table["thin"] = evidence < model.view.reference.settings.thin
    return table.drop(columns="busier").round(_DECIMALS)


def _nearest_km(shops: KDTree, points: np.ndarray) -> np.ndarray:
    if not shops.n:
        return np.full(len(points), np.nan)
    km, _ = shops.query(points)
    return km.round(3)


def _names(model: SiteModel, sites: pd.DataFrame) -> np.ndarray:
    """The street and district on the street map; else a landmark, and the region round it."""
    view = model.view
    corpus = view.corpus
    lat = sites["lat"].to_numpy()
    lon = sites["lon"].to_numpy()
    other_places = model.is_other[: len(corpus.places)]
    spots = np.array(names_near(corpus, view.scores, points_of(sites), other_places), object)

    # The smallest region with a proper name, and not a number or a code.
    regions = corpus.regions
    proper = (regions["name"].str.fullmatch(r"\D+") & (regions["layer"] != GRID_LAYER)).to_numpy()
    districts = np.full(len(sites), "", object)
    if proper.any():
        rows = view.region_at(lat, lon, proper)
        districts[rows >= 0] = regions["name"].to_numpy(object)[rows[rows >= 0]]

    if corpus.streets is not None:
        on_map = np.array(street_names.near(corpus.streets, lat, lon), object)
        spots = np.where(on_map != "", on_map, spots)
        # A name from the street map has its district in it already.
        districts[street_names.districts(corpus.streets, lat, lon) != ""] = ""
    return np.array(street_names.joined(spots, districts), object)
