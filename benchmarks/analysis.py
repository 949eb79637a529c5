"""Filling in census values, and choosing sites, in New York and some other cities.

python benchmarks/analysis.py [scattered] [far] [cities] [sites] [others] [tuning] [success]
"""

import sys
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from support import nyc
from support.common import DATA, figure, parts

import placelore
from placelore.metrics.regression import r2
from placelore.spatial import grid

VALUES = ("transit_pct", "walk_pct", "commute_minutes", "professional_pct")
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
# The constants of `sites` were chosen on these.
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
    *("Fried Chicken Joint", "Cosmetics Shop", "Japanese Restaurant"),
)
SEEDS = (0, 1, 2)
# Each city's places. Vancouver's values had no part in choosing how intervals are widened.
CITIES = {
    "paris": "places.csv",
    "moscow": "places.csv",
    "las-palmas": "las-palmas.osm.pbf",
    "vancouver": "vancouver.osm.pbf",
}


@cache
def tracts(**options):
    return nyc.embed(nyc.TRACTS, **options)


@cache
def census():
    table = (
        pd.read_csv(nyc.NYC / "tract_values.csv", dtype={"BoroCT2010": str})
        .query("population >= 200")
        .dropna()
    )
    table = table.assign(id="nyct2010/" + table["BoroCT2010"])
    return table[table["id"].isin(tracts().regions["id"])].reset_index(drop=True)


def kriged(column, hidden):
    """A rival that shares no code with predict.

    It is scikit-learn's kriging, with an exponential covariance and a nugget.
    """
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    regions = tracts().regions.set_index("id").loc[census()["id"]]
    values = census()[column].to_numpy()
    km = np.column_stack([regions["lat"], regions["lon"] * np.cos(np.radians(40.7))]) * 111.2

    # The covariance is fitted to a sample, for speed.
    covariance = 1.0 * kernels.Matern(5, nu=0.5) + kernels.WhiteKernel(0.2)
    sample = np.random.default_rng(0).permutation(np.flatnonzero(~hidden))[:700]
    trial = GaussianProcessRegressor(covariance, normalize_y=True).fit(km[sample], values[sample])
    model = GaussianProcessRegressor(trial.kernel_, optimizer=None, normalize_y=True)
    return model.fit(km[~hidden], values[~hidden]).predict(km[hidden])


def filled(atlas, values, column, hidden):
    """How predict does on the hidden regions, and what it said it would."""
    table = atlas.predict(values.loc[~hidden, ["id", column]], column, quiet=True)
    rows = values.loc[hidden, ["id", column]].dropna().merge(table, on="id")
    unmarked = rows[~rows["extrapolated"]]
    stated = table.attrs["accuracy"][0]["r2"]
    found = {
        "R²": r2(rows[column], rows["predicted"]),
        "share marked": rows["extrapolated"].mean(),
        "share in the 80% interval": rows[column].between(rows["low"], rows["high"]).mean(),
    }
    if len(unmarked) > len(rows) / 2:
        found["stated R²"] = stated
        found["stated R² is off by"] = abs(stated - r2(unmarked[column], unmarked["predicted"]))
    return found


def report(name, runs, targets):
    """The means of the runs, with their range."""
    for measure, values in pd.DataFrame(runs).items():
        span = f"{values.min():.3f} to {values.max():.3f}"
        figure(f"{name}: {measure} ({span})", values.mean(), **targets.get(measure, {}))


def kriging_r2(column, masks):
    actual = census()[column].to_numpy()
    return np.mean([r2(actual[hidden], kriged(column, hidden)) for hidden in masks])


def at_random(values):
    return [np.random.default_rng(seed).random(len(values)) < 0.7 for seed in SEEDS]


def ends_of_town(atlas, values):
    """The northern, southern, eastern and western 30% of the regions."""
    regions = atlas.regions.set_index("id").loc[values["id"]]
    ends = [sign * regions[axis].to_numpy() for axis in ("lat", "lon") for sign in (1, -1)]
    return [end > np.quantile(end, 0.7) for end in ends]


SCATTERED_TARGETS = {
    "share marked": {"at_most": 0.03},
    "share in the 80% interval": {"at_least": 0.76},
}
FAR_TARGETS = {"share marked": {"at_least": 0.9}, "share in the 80% interval": {"at_least": 0.75}}


def scattered():
    masks = at_random(census())
    for column in VALUES:
        name = f"70% hidden, {column}"
        rival = kriging_r2(column, masks)
        figure(f"{name}: R² of kriging", rival)
        targets = {"R²": {"at_least": round(rival, 4)}, "stated R² is off by": {"at_most": 0.05}}
        runs = [filled(tracts(), census(), column, hidden) for hidden in masks]
        report(name, runs, targets | SCATTERED_TARGETS)
        untrained = [filled(tracts(samples=0), census(), column, hidden)["R²"] for hidden in masks]
        figure(f"{name}: R², untrained", np.mean(untrained))


def far():
    boroughs = [census()["BoroCT2010"].str.startswith(code).to_numpy() for code in "1234"]
    manhattan = boroughs[0]
    transit = VALUES[0]
    for name, masks, columns in [
        ("Manhattan hidden", [manhattan], VALUES),
        (f"a borough hidden, {transit}", boroughs, [transit]),
        (f"an end of town hidden, {transit}", ends_of_town(tracts(), census()), [transit]),
    ]:
        figure(f"{name}: R² of kriging", np.mean([kriging_r2(one, masks) for one in columns]))
        runs = [filled(tracts(), census(), one, hidden) for one in columns for hidden in masks]
        report(name, runs, FAR_TARGETS)


def city_atlas(city):
    folder = DATA / "cities" / city
    return placelore.embed(folder / "regions.geojson", folder / CITIES[city], quiet=True)


def cities():
    """Every value but the population, with one draw at random and each end of town hidden."""
    for city in CITIES:
        atlas = city_atlas(city)
        values = pd.read_csv(DATA / "cities" / city / "values.csv", dtype={"id": str})
        values["id"] = "regions/" + values["id"]
        columns = values.columns.drop(["id", "population"])
        for name, masks, targets in [
            ("70% hidden", at_random(values)[:1], SCATTERED_TARGETS),
            ("an end of town hidden", ends_of_town(atlas, values), FAR_TARGETS),
        ]:
            runs = [filled(atlas, values, one, hidden) for one in columns for hidden in masks]
            report(f"{city}, {name}", runs, targets)


def without_some(kinds, seed=0):
    """An atlas that lacks 30% of the places of these kinds, and the places, marked ``hidden``."""
    places = nyc.places()
    is_drawn = np.random.default_rng(seed).random(len(places)) < 0.3
    hidden = places["category"].isin(kinds) & is_drawn
    return nyc.embed(places=places[~hidden], samples=0), places.assign(hidden=hidden)


def rank_cells(atlas, places, kinds):
    """For each kind, three AUCs for finding the cells with a hidden place, and its first 20 sites.

    The AUCs are ours, that of the count of places, and ours without suitability.
    """
    cell = "h3/" + pd.Series(grid.cells_of(places["lat"], places["lon"], 9)).map("{:x}".format)
    counts = cell[~places["hidden"]].value_counts()
    for kind in kinds:
        table = atlas.sites(kind, 10**6, quiet=True).set_index("id")
        busy = counts[(counts >= 3) & counts.index.isin(table.index)]
        truth = busy.index.isin(cell[places["hidden"] & (places["category"] == kind)])
        rows = table.loc[busy.index]
        scores = [rows["score"], busy, rows["demand"] * rows["share"]]
        yield [roc_auc_score(truth, one) for one in scores], set(table.index[:20])


def sites(kinds=KINDS):
    """The means of three draws, as a rare kind has only some thirty hidden places."""
    aucs = []
    shared = []
    for seed in SEEDS:
        atlas, places = without_some(kinds, seed)
        draw_aucs, firsts = zip(*rank_cells(atlas, places, kinds), strict=True)
        aucs.append(draw_aucs)
        shared += [len(one & other) / 20 for one, other in combinations(firsts, 2)]
    ours, by_count, without_suitability = np.transpose(aucs)  # Each is kinds × draws.

    for row, kind in enumerate(kinds):
        below = (ours[row] < by_count[row]).sum()
        label = f"sites, {kind}: AUC (below the count in {below} draws)"
        figure(label, ours[row].mean(), at_least=round(by_count[row].mean(), 3))
    figure("sites: mean AUC", ours.mean(), at_least=0.79)
    figure("sites: mean AUC of the count of places", by_count.mean())
    figure("sites: mean AUC without suitability", without_suitability.mean())
    label = f"sites: share of the first 20 that two kinds share (most: {max(shared)})"
    figure(label, np.mean(shared), at_most=0.2)


def others():
    sites(OTHER_KINDS)


def tuning():
    sites(TUNING_KINDS)


def success():
    for category in ("coffee shop", "bar", "gym"):
        table = tracts().sites(
            category, success=nyc.NYC / "place_checkins.csv", column="checkins", quiet=True
        )
        for model, correlation in table.attrs["back_test"].items():
            figure(f"check-ins, {category}: {model}", correlation)


if __name__ == "__main__":
    parts(
        {part.__name__: part for part in (scattered, far, cities, sites, others, tuning, success)},
        sys.argv[1:],
    )
