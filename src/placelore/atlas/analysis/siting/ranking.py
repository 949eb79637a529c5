"""Ranking sites by the custom that a newcomer could expect, less what it takes from the user's own shops."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from placelore import outputs, runtime
from placelore.atlas.analysis.siting import candidates, demand, reasons, success
from placelore.atlas.analysis.siting.competitors import of_category
from placelore.atlas.analysis.siting.ground import Ground
from placelore.atlas.analysis.siting.huff import Market, Reach, points_of
from placelore.atlas.corpus.corpus import GRID_LAYER
from placelore.atlas.regions.names import names_near
from placelore.atlas.view import View
from placelore.errors import InputError, UnsupportedError
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.inputs.sources import Source
from placelore.inputs.tables.points import read_points
from placelore.streets import names as street_names

_APART = 1.5  # Reaches between two of the best cells.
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


@dataclass(frozen=True)
class Brief:
    category: str
    reach_m: float
    candidates: Source | None
    own: Source | None
    success: Source | None
    column: str | None
    demand: str | None


def rank_sites(
    view: View, brief: Brief, k: int, geometry: bool, options: ReadOptions
) -> pd.DataFrame:
    """The table of ``sites``."""
    if not len(view.corpus.places):
        raise UnsupportedError(
            "This atlas was made without places, so it knows no competitors. Embed with --places."
        )
    measures = brief.own if brief.success is None else brief.success
    if (brief.column is None and brief.success is not None) or (
        brief.column is not None and measures is None
    ):
        raise InputError(
            "A measure of success needs both a table (--success or --own) and its --column."
        )
    rivals, km = of_category(view, brief.category), brief.reach_m / 1000
    ground = Ground(
        view, rivals, _own(view, brief.own, options), Reach(brief.reach_m, view.corpus.streets)
    )
    given = brief.candidates is not None
    table = (
        candidates.given(view, brief.candidates, options, km)
        if given
        else candidates.cells(view, rivals)
    )
    shops = table[:0]
    if measures is not None and brief.column is not None:
        alike = rivals | (brief.success is None)  # Own shops count, whatever the atlas calls them.
        shops = success.measured(view, measures, brief.column, alike, km, options)

    people, counted = demand.people(
        view, ground.activity, brief.demand, pd.concat([table, shops]), km
    )
    market = ground.market(people)
    parts = ground.parts(market, table)
    notes = [_basis(ground, brief, counted), reasons.clustering(ground.suitability.certainty)]
    if rivals.sum() < _FEW_TO_LEARN_FROM:
        notes[1] = (
            "So few such places teach little of what suits them: the rank follows demand and competition."
        )
    tested = _back_test(ground, market, shops, table, parts, brief.column, notes)

    order = np.argsort(-(parts["custom"] * (1 - parts["taken"])).to_numpy(), kind="stable")
    if not given:
        order = candidates.spaced(
            order, points_of(table), table.pop("built").to_numpy(), _APART * km
        )
    parts["busier"] = (parts["demand"].round(3).rank() - 0.5) / len(parts)
    table = pd.concat([table, parts], axis=1).iloc[order[:k]].reset_index(drop=True)
    table.insert(0, "rank", np.arange(1, len(table) + 1))
    table.insert(2, "score", (1 - np.arange(len(table)) / len(order)).round(6))
    table = _described(ground, table, brief, counted)
    if options.reports:
        runtime.say(describe(options.summary()))
    table.attrs |= {"notes": notes, "back_test": tested}
    return outputs.with_geometry(table, ground.reach.catchments(table)) if geometry else table


def _own(view: View, source: Source | None, options: ReadOptions) -> pd.DataFrame:
    if source is None:
        return pd.DataFrame({"lat": [], "lon": []}, dtype=float)
    shops = read_points(source, options)[1]
    options.leave_out("points", "no position", int(shops["lat"].isna().sum()))
    shops = shops.dropna(subset="lat").drop_duplicates(["lat", "lon"])
    if not (KDTree(view.corpus.points).query(points_of(shops))[0] < 1000).any():
        raise InputError(
            "None of your own shops is anywhere near this atlas. Are lat and lon swapped?"
        )
    return shops


def _basis(ground: Ground, brief: Brief, counted: str) -> str:
    names, labels = ground.view.corpus.place_categories
    counts = ground.is_rival[: labels.shape[0]] @ labels
    named = [
        names[column]
        for column in np.argsort(-counts, kind="stable")[:4]
        if counts[column] >= counts.max() / 20
    ]
    which = f" ({', '.join(named)})" if counts.any() else ""
    how = "in a straight line" if ground.reach.streets is None else "on foot"
    counted = counted or (
        "activity" if brief.demand is None else f"activity, weighted by {brief.demand},"
    )
    return f"Learnt from {ground.is_rival.sum():,} places{which}. Demand is {counted} within {brief.reach_m:,.0f} m {how}."


def _back_test(
    ground: Ground, market: Market, shops: pd.DataFrame, sites: pd.DataFrame, parts: pd.DataFrame, column: str | None,
    notes: list[str],
) -> dict[str, float]:  # fmt: skip
    """Bring the parts into line with the measure of success, where there is one, and note how well they match it."""
    if column is None:
        return {}
    if len(shops) < success.FEWEST or shops["value"].nunique() < 2:
        notes.append(
            f"{column} is not used: a back-test needs {success.FEWEST} shops whose values differ."
        )
        return {}
    test = success.back_test(ground, market, shops, sites, parts)
    if test.best == success.ADJUSTED:
        parts["performance"] = (test.custom / parts["custom"]).fillna(1)
    parts["custom"], parts["forecast"] = test.custom, test.forecast
    figures = "; ".join(f"{name} {value:.2f}" for name, value in test.correlations.items())
    notes.append(
        f"Ranked by {test.best}. Rank correlation with {column}, for {len(shops):,} shops: {figures}."
    )
    if test.correlations[test.best] * np.sqrt(len(shops) - 1) < reasons.CLEAR:
        notes.append(f"That is no better than chance, so {column} does not bear this ranking out.")
    return test.correlations


def _described(ground: Ground, table: pd.DataFrame, brief: Brief, counted: str) -> pd.DataFrame:
    """The best sites with their names, competitors and reasons."""
    view, points, km = ground.view, points_of(table), brief.reach_m / 1000
    table["name"] = table["name"].where(table["name"] != "", _names(ground, table))
    competitors = KDTree(points_of(ground.competitors))
    table["competitors"] = competitors.query_ball_point(points, km, return_length=True)
    table["competitor_km"] = competitors.query(points)[0].round(3) if competitors.n else np.nan
    taken = table.pop("taken")
    if brief.own is not None:
        table["own_km"] = KDTree(points_of(ground.own)).query(points)[0].round(3)
        table["from_own"] = table["custom"] * taken
    table["reason"] = reasons.reasons(ground, table, counted)
    around = KDTree(view.corpus.points[ground.activity > 0]).query_ball_point(
        points, km, return_length=True
    )
    table = table.drop(columns="busier").assign(
        category=brief.category, reach_m=float(brief.reach_m)
    )
    return table.assign(thin=around < view.reference.settings.thin).round(_DECIMALS)


def _names(ground: Ground, sites: pd.DataFrame) -> np.ndarray:
    """The street and district on the street map; else a landmark, and the smallest region with a proper name."""
    view, corpus, (lat, lon) = ground.view, ground.view.corpus, sites[["lat", "lon"]].to_numpy().T
    landmarks = names_near(
        corpus, view.scores, points_of(sites), ground.is_other[: len(corpus.places)]
    )
    proper = (
        corpus.regions["name"].str.fullmatch(r"\D+") & (corpus.regions["layer"] != GRID_LAYER)
    ).to_numpy()
    rows = view.region_at(lat, lon, proper) if proper.any() else np.full(len(sites), -1)
    districts = np.append(corpus.regions["name"].to_numpy(object), "")[rows]
    if corpus.streets is None:
        return np.array(street_names.joined(landmarks, districts), object)
    mapped = np.array(street_names.near(corpus.streets, lat, lon), object)
    districts[street_names.districts(corpus.streets, lat, lon) != ""] = ""
    return np.array(
        street_names.joined(np.where(mapped != "", mapped, landmarks), districts), object
    )
