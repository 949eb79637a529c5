"""Whether ``sites`` finds where real shops stand, and how good its plans are.

    python benchmarks/sites.py [cities] [settings] [new_york] [others] [tuning] [success]
                               [coverage] [growth]

Each lead is followed by its 95% interval, from paired resamples of whole patches of cells.
"""

import sys
import time
import tracemalloc
from contextlib import ExitStack
from functools import cache
from itertools import combinations
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import patch

import geopandas
import numpy as np
import pandas as pd
import shapely
from scipy import optimize, sparse
from scipy.spatial import KDTree
from support import nyc
from support.cities import RESAMPLES, Lead, chosen_elsewhere
from support.common import DATA, figure, parts

import placelore
from placelore.atlas.analysis.siting import cells, plan, ranking, site_model, suitability
from placelore.inputs.options import ReadOptions
from placelore.inputs.tables.places import read_places
from placelore.linalg import grouping
from placelore.spatial import grid

KINDS = (
    "Coffee Shop",
    "Bar",
    "Gym / Fitness Center",
    "Laundry Service",
    "Hardware Store",
    "Steakhouse",
    "Gas Station / Garage",
    "Deli / Bodega",
    "Pizza Place",
)
# The penalties on labels and kinds were chosen on these.
TUNING_KINDS = (
    "Bank",
    "Bakery",
    "Drugstore / Pharmacy",
    "Chinese Restaurant",
    "Salon / Barbershop",
    "Automotive Shop",
    "Hotel",
    "Bookstore",
    "Pet Store",
    "French Restaurant",
    "Fast Food Restaurant",
    "Donut Shop",
    "Clothing Store",
    "Convenience Store",
    "Sushi Restaurant",
    "Thai Restaurant",
    "Spa / Massage",
    "Electronics Store",
    "Burger Joint",
    "Ice Cream Shop",
    "Bagel Shop",
    "Seafood Restaurant",
    "Furniture / Home Store",
    "Diner",
)
# Nothing was chosen on these.
OTHER_KINDS = (
    "Mexican Restaurant",
    "Italian Restaurant",
    "Sandwich Place",
    "Art Gallery",
    "Indian Restaurant",
    "Café",
    "Fried Chicken Joint",
    "Cosmetics Shop",
    "Japanese Restaurant",
)
MAPPED_KINDS = (
    "restaurant",
    "cafe",
    "fast food restaurant",
    "clothes shop",
    "hairdresser",
    "bank",
    "supermarket",
    "convenience store",
    "pharmacy",
    "bakery",
)
PARIS_KINDS = (
    "SUPÉRETTE",
    "MAGASIN DE VÊTEMENTS",
    "COIFFURE",
    "BOULANGERIE-PÂTISSERIE",
    "ÉPICERIE",
    "PHARMACIE",
    "SUPERMARCHÉ ET MAGASIN MULTI-COMMERCE",
    "LIBRAIRIE",
    "BOUCHERIE CHARCUTERIE",
)
CITIES = {
    "las-palmas": (*MAPPED_KINDS, "bar"),
    "vancouver": (*MAPPED_KINDS, "pub"),
    "aachen": (*MAPPED_KINDS, "pub"),
    "paris": PARIS_KINDS,
}
SEEDS = (0, 1, 2)
HIDDEN_SHARE = 0.3
CELL_RESOLUTION = 9
PATCH_RESOLUTION = 8
FEWEST_PLACES = 3
EVERY_SITE = 10**6
NO_WEIGHT = 1e9  # A penalty that switches a feature off.

# Each is the default with one part taken out or changed, as (module, name, value).
SETTINGS = {
    "default": [],
    "no shares of trade and of groups": [
        (site_model, "_TRADE_PENALTY", NO_WEIGHT),
        (site_model, "_GROUP_PENALTY", NO_WEIGHT),
    ],
    "a site stands only for its spot": [(cells, "from_whole_cells", lambda metres, *_: metres)],
    "no detour to other cells": [(cells, "_DETOUR_M", {CELL_RESOLUTION: 0})],
}
# Untrained, all surroundings suit equally, and competition is Huff's alone.
UNTRAINED = SimpleNamespace(
    clustering=0.0,
    clustering_z=0.0,
    at=lambda points, *_: suitability.Rating(np.ones(len(points)), np.ones(len(points))),
)
CHANGES = SETTINGS | {"untrained": [(site_model.SiteModel, "suitability", UNTRAINED)]}


class Trial(NamedTuple):
    """An atlas that lacks some places, and all the places, with ``hidden``, ``cell``, ``patch``."""

    atlas: placelore.Atlas
    places: pd.DataFrame


def city_file(city):
    folder = DATA / "cities" / city
    return next(folder.glob("*.osm.pbf"), folder / "places.csv")


def marked(places, kinds, seed):
    is_drawn = np.random.default_rng(seed).random(len(places)) < HIDDEN_SHARE
    cell = grid.cells_of(places["lat"], places["lon"], CELL_RESOLUTION)
    return places.assign(
        hidden=places["category"].isin(kinds) & is_drawn,
        cell=[f"h3/{code:x}" for code in cell.tolist()],
        patch=grid.cells_of(*grid.cell_centres(cell), PATCH_RESOLUTION),
    )


@cache
def city_places(city):
    return read_places(city_file(city), ReadOptions())


@cache
def city_trial(city, seed):
    places = marked(city_places(city), CITIES[city], seed)
    seen = city_places(city)[~places["hidden"]]
    return Trial(placelore.embed(places=seen, grid="h3:7", samples=0, quiet=True), places)


def new_york_trial(kinds, seed):
    places = marked(nyc.places(), kinds, seed)
    return Trial(nyc.embed(places=nyc.places()[~places["hidden"]], samples=0), places)


def ranked(trial, kind, setting="default"):
    """The cells with a few places: ``score``, ``count``, ``patch``, and ``truth``."""
    with ExitStack() as stack:
        # Names and reasons for every cell would take long.
        stack.enter_context(patch.object(ranking, "_described", lambda _, table, *__: table))
        for change in CHANGES[setting]:
            stack.enter_context(patch.object(*change))
        table = trial.atlas.sites(kind, EVERY_SITE, quiet=True).set_index("id")
    places = trial.places
    seen = places[~places["hidden"]].groupby("cell")["patch"].agg(count="size", patch="first")
    busy = seen[seen["count"] >= FEWEST_PLACES].join(table["score"], how="inner")
    hidden = places["cell"][places["hidden"] & (places["category"] == kind)]
    return busy.assign(truth=busy.index.isin(hidden))


def aucs(table, column, patches):
    """The AUC of a column, and then that in each resample of some patches."""
    with_shop = table[table["truth"]]
    without = table[~table["truth"]]
    differences = np.subtract.outer(with_shop[column].to_numpy(), without[column].to_numpy())
    wins = (1 + np.sign(differences)) / 2
    rows = grouping(patches.get_indexer(with_shop["patch"]), len(patches))
    columns = grouping(patches.get_indexer(without["patch"]), len(patches))

    random = np.random.default_rng(len(patches))
    draws = random.multinomial(len(patches), np.full(len(patches), 1 / len(patches)), RESAMPLES)
    weights = np.vstack([np.ones(len(patches)), draws])
    of_rows = weights @ rows
    of_columns = weights @ columns
    pairs = of_rows.sum(axis=1) * of_columns.sum(axis=1)
    return ((of_rows @ wins) * of_columns).sum(axis=1) / np.where(pairs > 0, pairs, np.nan)


def mean_aucs(tables, column):
    patches = pd.Index(pd.concat(tables)["patch"].unique())
    return np.nanmean([aucs(table, column, patches) for table in tables], axis=0)


def lead_of(tables):
    leads = mean_aucs(tables, "score") - mean_aucs(tables, "count")
    return Lead(leads[0], leads[1:])


@cache
def city_tables(city, seed, setting):
    return [ranked(city_trial(city, seed), kind, setting) for kind in CITIES[city]]


def cities():
    """Three draws in each city."""
    rows = {}
    leads = []
    for city in CITIES:
        tables = [table for seed in SEEDS for table in city_tables(city, seed, "default")]
        untrained = [table for seed in SEEDS for table in city_tables(city, seed, "untrained")]
        leads.append(lead_of(tables))
        figure(f"{city}: lead over the count, {leads[-1]}", leads[-1].value, at_least=0)
        rows[city] = {
            "sites": mean_aucs(tables, "score")[0],
            "untrained": mean_aucs(untrained, "score")[0],
            "count": mean_aucs(tables, "count")[0],
        }
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    mean = Lead.mean(leads)
    print(table.round(3).to_string())
    figure(f"mean lead over the count, {mean}", mean.value, at_least=0.02)


def settings():
    """Choose a setting on three cities, by one draw, and score it on the fourth, by three."""
    leads = {
        city: {name: lead_of(city_tables(city, SEEDS[0], name)).value for name in SETTINGS}
        for city in CITIES
    }
    print(pd.DataFrame(leads).round(4).to_string())
    held_out = []
    for city, setting in chosen_elsewhere(pd.DataFrame(leads))["setting"].items():
        tables = [table for seed in SEEDS for table in city_tables(city, seed, setting)]
        held_out.append(lead_of(tables))
        print(f"{city}: the others choose “{setting}”, which leads by {held_out[-1]}")
    mean = Lead.mean(held_out)
    figure(f"mean lead, chosen elsewhere: {mean}", mean.value, at_least=0.02)


def new_york(kinds=KINDS, at_least=0.785):
    """The means of three draws, as a rare kind has only some thirty hidden places."""
    tables = {kind: [] for kind in kinds}
    untrained = []
    shared = []
    for seed in SEEDS:
        trial = new_york_trial(kinds, seed)
        for kind in kinds:
            tables[kind].append(ranked(trial, kind))
            untrained.append(ranked(trial, kind, "untrained"))
        firsts = [set(tables[kind][-1].nlargest(20, "score").index) for kind in kinds]
        shared += [len(one & other) / 20 for one, other in combinations(firsts, 2)]

    for kind, draws in tables.items():
        by_count = mean_aucs(draws, "count")[0]
        figure(f"{kind}: AUC (the count has {by_count:.3f})", mean_aucs(draws, "score")[0])
    every = [table for draws in tables.values() for table in draws]
    figure(f"mean AUC, a lead of {lead_of(every)}", mean_aucs(every, "score")[0], at_least)
    figure("mean AUC of the count of places", mean_aucs(every, "count")[0])
    figure("mean AUC, untrained", mean_aucs(untrained, "score")[0])
    figure("share of the first 20 that two kinds share", np.mean(shared))


def others():
    new_york(OTHER_KINDS, at_least=0.856)


def tuning():
    new_york(TUNING_KINDS, at_least=None)


def success():
    atlas = nyc.embed(nyc.TRACTS)
    checkins = nyc.NYC / "place_checkins.csv"
    for category in ("coffee shop", "bar", "gym"):
        table = atlas.sites(category, success=checkins, column="checkins", quiet=True)
        for name, correlation in table.attrs["back_test"].items():
            figure(f"check-ins, {category}: {name}", correlation)


def optimum(gains, count):
    """The most that so many sites can reach, by the integer program of Church and ReVelle."""
    # The points that the same sites reach are one to the program.
    sets_of_sites, set_of_point = np.unique((gains.T > 0).toarray(), axis=0, return_inverse=True)
    amounts = np.bincount(set_of_point.ravel(), gains.max(axis=0).toarray().ravel())
    reaches = sparse.csr_array(sets_of_sites[amounts > 0], dtype=float)
    point_count, site_count = reaches.shape
    is_site = np.append(np.ones(site_count), np.zeros(point_count))
    reached_if_open = sparse.hstack([-reaches, sparse.eye_array(point_count)])
    result = optimize.milp(
        np.append(np.zeros(site_count), -amounts[amounts > 0]),
        integrality=is_site,
        bounds=optimize.Bounds(0, 1),
        constraints=[
            optimize.LinearConstraint(reached_if_open, ub=0),
            optimize.LinearConstraint(is_site, ub=count),
        ],
    )
    return -result.fun


def evenly_spread(city):
    """Points 25 m apart that share each zone's people evenly, whatever stands there."""
    folder = DATA / "cities" / city
    zones = geopandas.read_file(folder / "regions.geojson")
    zones = zones.to_crs(zones.estimate_utm_crs())
    people = pd.read_csv(folder / "values.csv", dtype={"id": str}).set_index("id")["population"]
    west, south, east, north = zones.total_bounds
    x, y = np.meshgrid(np.arange(west, east, 25), np.arange(south, north, 25))
    points = np.column_stack([x.ravel(), y.ravel()])
    zone, point = shapely.STRtree(shapely.points(points)).query(zones.geometry, "contains")
    of_zone = people.reindex(zones["id"].astype(str)).fillna(0).to_numpy()
    return points[point], of_zone[zone] / np.bincount(zone)[zone], zones.crs


def newly_within_400_m(city, existing, sites):
    """A measure that shares nothing with ``sites``: straight lines, and people spread evenly."""
    points, people, crs = evenly_spread(city)

    def is_reached(table):
        shops = geopandas.GeoSeries.from_xy(table["lon"], table["lat"], crs=4326).to_crs(crs)
        metres, _ = KDTree(shops.get_coordinates()).query(points, distance_upper_bound=400)
        return np.isfinite(metres)

    return people[is_reached(sites) & ~is_reached(existing)].sum()


def coverage():
    for city in ("las-palmas", "vancouver"):
        folder = DATA / "cities" / city
        people = pd.read_csv(folder / "values.csv", dtype={"id": str})[["id", "population"]]
        atlas = placelore.embed(
            folder / "regions.geojson", city_file(city), attributes=people, samples=0, quiet=True
        )
        for kind in ("pharmacy", "supermarket"):
            five = atlas.sites(kind, 5, goal="coverage", quiet=True)
            existing = atlas.places[atlas.places["category"] == kind]
            at_least = 20_000 if (city, kind) == ("las-palmas", "pharmacy") else None
            reached = newly_within_400_m(city, existing, five)
            figure(f"{city}, {kind}: newly within 400 m of five sites", reached, at_least)

            for metres in (400, 1200):
                with patch.object(plan, "best_cover", wraps=plan.best_cover) as search:
                    atlas.sites(kind, goal="coverage", radius_m=metres, quiet=True)
                gains, _ = search.call_args.args
                for count in (3, 5, 20):
                    best = optimum(gains, count)
                    by_greedy = plan.added(gains, plan.greedy(gains, count)).sum() / best
                    ours = plan.added(gains, plan.best_cover(gains, count)).sum() / best
                    name = f"  {count} at {metres} m: share of the optimum (greedy {by_greedy:.3f})"
                    figure(name, ours, at_least=0.98)


def growth():
    """Copies of Las Palmas's places, side by side."""
    places = city_places("las-palmas")
    for copies in (2, 20):
        shifted = [
            places.assign(place_id=f"{copy}-" + places["place_id"], lon=places["lon"] + 0.2 * copy)
            for copy in range(copies)
        ]
        atlas = placelore.embed(places=pd.concat(shifted), grid="h3:7", samples=0, quiet=True)
        for goal in ("custom", "coverage"):
            tracemalloc.start()
            start = time.process_time()
            atlas.sites("pharmacy", 10 * copies, goal=goal, quiet=True)
            figure(f"{copies} cities, {goal}: processor seconds", time.process_time() - start)
            _, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
            figure(f"{copies} cities, {goal}: MB", peak / 1e6)


if __name__ == "__main__":
    known = (cities, settings, new_york, others, tuning, success, coverage, growth)
    parts({part.__name__: part for part in known}, sys.argv[1:])
