"""Ranking sites by what each adds to the user's shops and to the sites above it."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from placelore import context, outputs, runtime
from placelore.atlas.analysis import residents
from placelore.atlas.analysis.siting import candidates, cells, ground, notes, plan, reasons, success
from placelore.atlas.analysis.siting.competitors import of_category
from placelore.atlas.analysis.siting.coverage import Coverage
from placelore.atlas.analysis.siting.demand import Demand, demand_round, people_round
from placelore.atlas.analysis.siting.huff import Market, Reach, points_of
from placelore.atlas.analysis.siting.request import COVERAGE, SiteRequest
from placelore.atlas.analysis.siting.shops import is_near, measured_shops, own_shops
from placelore.atlas.analysis.siting.site_model import Scores, SiteModel, scored
from placelore.atlas.queries.localities import localities
from placelore.atlas.regions.names import names_near
from placelore.atlas.view import View
from placelore.errors import UnsupportedError
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.linalg import scaled
from placelore.settings import checked
from placelore.spatial.shapes import area_km2, mended
from placelore.streets import names as street_names
from placelore.streets.walking import METRES_A_MINUTE

_LEAST_RADIUS_M = 50
_MOST_RADIUS_M = 20_000
_SAME_TOWN_KM = 5
_KEEPS_APART = -0.5  # Below this clustering, a site shuns the competitors in its cell.
_DECIMALS = {
    "custom": 3,
    "added": 3,
    "suitability": 3,
    "demand": 1,
    "share": 5,
    "from_own": 3,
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
    model = SiteModel(view, rivals, own, reach)
    sites = _sites(model, request, options)
    if request.success is not None and request.column is not None:
        shops = measured_shops(corpus, request.success, request.column, rivals, reach.km, options)
    else:
        shops = own[own["value"].notna() & is_near(corpus, own, reach.km)]

    demand = _demand(model, request, pd.concat([sites, shops]))
    market = _market(model, request, demand)
    factors, gains = _scores(model, market, sites, request, demand)
    best = _best(pd.concat([sites, factors], axis=1), gains, request, k)

    remarks = [f"{selection.note} {notes.basis(model, request, demand)}"]
    if request.goal != COVERAGE:
        remarks.append(notes.competition(model))
    total = notes.total(best, request, demand, market)
    remarks.append(total)

    correlations: dict[str, float] = {}
    if request.column is not None and isinstance(market, Market) and success.can_test(shops):
        correlations, best["forecast"] = success.back_test(model, market, shops, best["custom"])
        remarks += notes.back_test(correlations, request.column, len(shops))
    elif request.column is not None:
        needs = f"a back-test needs {success.FEWEST} shops whose values differ"
        remarks.append(f"{request.column} is not used: {needs}.")

    table = _described(model, best, request, demand)
    # Outlines take time, so a list that is too long for a map has them only if they are asked for.
    catchments = np.full(len(table), None, object)
    if geometry or len(table) <= ground.MOST_MAPPED:
        catchments = reach.catchments(table)
    table["catchment_km2"] = area_km2(mended(catchments)).round(4)
    if options.reports:
        runtime.say(describe(options.summary()))
    table.attrs |= {"notes": remarks, "back_test": correlations}
    context.attach(
        table,
        "sites",
        subject=request.column or "",
        summary=[total],
        counted=residents.noun(demand.counted) if demand.counted else "",
        **ground.for_a_map(model, request, table, catchments),
    )
    return outputs.with_geometry(table, catchments) if geometry else table


def _reach_m(request: SiteRequest) -> float:
    if request.walk_min is None:
        return checked("radius_m", request.radius_m, _LEAST_RADIUS_M, _MOST_RADIUS_M)
    return request.walk_min * METRES_A_MINUTE


def _sites(model: SiteModel, request: SiteRequest, options: ReadOptions) -> pd.DataFrame:
    """id, name, lat, lon, built: the user's candidates, or else the cells."""
    # People also live where no place is mapped, and are the ones who lack a shop.
    everywhere = request.demand is not None or request.goal == COVERAGE
    if request.candidates is not None:
        km = max(model.reach.km, _SAME_TOWN_KM) if everywhere else model.reach.km
        given = candidates.given(model.view.corpus, request.candidates, options, km)
        return given.assign(built=True)
    keep_apart = request.goal == COVERAGE or model.suitability.clustering < _KEEPS_APART
    return cells.cells(model, everywhere, keep_apart)


def _demand(model: SiteModel, request: SiteRequest, sites: pd.DataFrame) -> Demand:
    if request.goal == COVERAGE:
        return people_round(model.view, model.activity, request.demand, sites, model.reach.km)
    return demand_round(model.view, model.activity, request.demand, sites, model.reach.km)


def _market(model: SiteModel, request: SiteRequest, demand: Demand) -> Market | Coverage:
    if request.goal == COVERAGE:
        return Coverage(model, demand.points)
    return model.market(demand.points)


def _scores(
    model: SiteModel,
    market: Market | Coverage,
    sites: pd.DataFrame,
    request: SiteRequest,
    demand: Demand,
) -> Scores:
    metres = model.reach.distances(sites, market.people)
    if isinstance(market, Coverage):
        return scored(market.cover(metres), suitability=np.ones(len(sites)))
    if request.candidates is None and demand.counted is None:
        metres = cells.from_whole_cells(metres, sites, market.people, model.reach)
    return model.custom(market.draw(metres), sites)


def _best(
    sites: pd.DataFrame, gains: sparse.csr_array, request: SiteRequest, k: int
) -> pd.DataFrame:
    """The first sites in order, with ``busier``: the share of all that have less demand."""
    net_custom = gains.sum(axis=1, dtype=np.float64)
    sites = sites.assign(
        from_own=(sites["custom"] - net_custom).clip(lower=0) if request.own is not None else 0.0,
        busier=(sites["demand"].round(3).rank() - 0.5) / len(sites),
    )
    built = sites["built"].to_numpy()
    order = np.lexsort([-sites["demand"], -net_custom, ~built])
    if request.is_plan:
        # Only coverage gains enough by swaps to be worth a list whose start depends on its length.
        choose = plan.best_cover if request.goal == COVERAGE else plan.greedy
        gains = scaled(gains, built)
        chosen = choose(gains, k)
        order = np.concatenate([chosen, order[~np.isin(order, chosen)]])

    first = order[:k]
    best = sites.iloc[first].reset_index(drop=True)
    ahead = np.arange(len(best))
    best.insert(0, "rank", ahead + 1)
    best.insert(best.columns.get_loc("name"), "score", (1 - ahead / len(order)).round(6))
    best.insert(best.columns.get_loc("suitability"), "added", plan.added(gains, first))
    return best


def _described(
    model: SiteModel, sites: pd.DataFrame, request: SiteRequest, demand: Demand
) -> pd.DataFrame:
    """The best sites with their names, competitors and reasons."""
    points = points_of(sites)
    km = model.reach.km
    table = sites.drop(columns="from_own")
    table["name"] = table["name"].where(table["name"] != "", _names(model, table))

    competitors = KDTree(points_of(model.competitors))
    table["competitors"] = competitors.query_ball_point(points, km, return_length=True)
    table["competitor_km"] = _nearest_km(competitors, points)
    if request.own is not None:
        table["own_km"] = _nearest_km(KDTree(points_of(model.own)), points)
        table["from_own"] = sites["from_own"]
    explain = reasons.for_coverage if request.goal == COVERAGE else reasons.for_custom
    table["reason"] = explain(model, table, demand.counted)

    active = KDTree(model.view.corpus.points[model.activity > 0])
    evidence = active.query_ball_point(points, km, return_length=True)
    table["category"] = request.category
    table["goal"] = request.goal
    table["reach_m"] = float(model.reach.metres)
    table["thin"] = evidence < model.view.reference.settings.thin
    return table.drop(columns=["busier", "built"]).round(_DECIMALS)


def _nearest_km(shops: KDTree, points: np.ndarray) -> np.ndarray:
    if not shops.n:
        return np.full(len(points), np.nan)
    km, _ = shops.query(points)
    return km.round(3)


def _names(model: SiteModel, sites: pd.DataFrame) -> np.ndarray:
    """The street or else a landmark, and the part of town."""
    view = model.view
    corpus = view.corpus
    lat = sites["lat"].to_numpy()
    lon = sites["lon"].to_numpy()
    other_places = model.is_other[: len(corpus.places)]
    spots = np.array(names_near(corpus, view.scores, points_of(sites), other_places), object)

    if corpus.streets is not None:
        beside = street_names.streets_beside(corpus.streets, lat, lon)
        on_map = street_names.districts(corpus.streets, lat, lon)
        spots = np.where((beside != "") | (on_map != ""), beside, spots)
    return np.array(street_names.joined(spots, localities(view, lat, lon)), object)
