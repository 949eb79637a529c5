"""Filling in census values, and choosing sites, in New York.

python benchmarks/analysis.py [scattered] [far] [sites] [others] [tuning] [success]
"""

import sys
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from support import nyc
from support.common import figure, parts

from placelore.metrics.regression import r2
from placelore.spatial import grid

VALUES = ("transit_pct", "walk_pct", "commute_minutes", "professional_pct")
KINDS = (
    *(
        "Coffee Shop",
        "Bar",
        "Gym / Fitness Center",
        "Laundry Service",
        "Hardware Store",
        "Steakhouse",
    ),
    *("Gas Station / Garage", "Deli / Bodega", "Pizza Place"),
)
# The constants of `sites` were chosen on these.
TUNING_KINDS = (
    *(
        "Bank",
        "Bakery",
        "Drugstore / Pharmacy",
        "Chinese Restaurant",
        "Salon / Barbershop",
        "Automotive Shop",
        "Hotel",
    ),
    *(
        "Bookstore",
        "Pet Store",
        "French Restaurant",
        "Fast Food Restaurant",
        "Donut Shop",
        "Clothing Store",
    ),
    *(
        "Convenience Store",
        "Sushi Restaurant",
        "Thai Restaurant",
        "Spa / Massage",
        "Electronics Store",
        "Burger Joint",
    ),
    *("Ice Cream Shop", "Bagel Shop", "Seafood Restaurant", "Furniture / Home Store", "Diner"),
)
# Nothing was chosen on these.
OTHER_KINDS = (
    *(
        "Mexican Restaurant",
        "Italian Restaurant",
        "Sandwich Place",
        "Art Gallery",
        "Indian Restaurant",
        "Café",
    ),
    *("Fried Chicken Joint", "Cosmetics Shop", "Japanese Restaurant"),
)
SEEDS = (0, 1, 2)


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
    """A rival that shares no code with predict: scikit-learn's, with an exponential covariance and a nugget."""
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    regions, values = (
        tracts().regions.set_index("id").loc[census()["id"]],
        census()[column].to_numpy(),
    )
    km = np.column_stack([regions["lat"], regions["lon"] * np.cos(np.radians(40.7))]) * 111.2
    model = GaussianProcessRegressor(
        1.0 * kernels.Matern(5, nu=0.5) + kernels.WhiteKernel(0.2), normalize_y=True
    )
    sample = np.random.default_rng(0).permutation(np.flatnonzero(~hidden))[:700]
    model = GaussianProcessRegressor(
        model.fit(km[sample], values[sample]).kernel_, optimizer=None, normalize_y=True
    )
    return model.fit(km[~hidden], values[~hidden]).predict(km[hidden])


def filled(column, hidden, **options):
    """How predict does on the hidden tracts, and what it said it would."""
    table = tracts(**options).predict(census().loc[~hidden, ["id", column]], column, quiet=True)
    actual, rows = (
        census()[column][hidden].to_numpy(),
        table.set_index("id").loc[census()["id"][hidden]],
    )
    inside = (rows["low"] <= actual) & (actual <= rows["high"])
    return r2(actual, rows["predicted"].to_numpy()), table.attrs["accuracy"][0]["r2"], inside.mean()


def report(name, masks, column, targets=False):
    """The means of the runs, with their range."""
    found, stated, inside = np.array([filled(column, hidden) for hidden in masks]).T
    rival = np.mean(
        [r2(census()[column][hidden].to_numpy(), kriged(column, hidden)) for hidden in masks]
    )
    figure(f"{name}, {column}: R² of kriging", rival)
    for measure, values, target in [
        ("R²", found, {"at_least": round(rival, 4)}),
        ("stated R²", stated, {}),
        ("stated R² is off by", np.abs(stated - found), {"at_most": 0.05}),
        ("share in the 80% interval", inside, {}),
        ("that is off by", np.abs([inside.mean() - 0.8]), {"at_most": 0.04}),
    ]:
        span = f" ({values.min():.3f} to {values.max():.3f})" * (len(values) > 1)
        figure(f"{name}, {column}: {measure}{span}", values.mean(), **target if targets else {})


def scattered():
    masks = [np.random.default_rng(seed).random(len(census())) < 0.7 for seed in SEEDS]
    for column in VALUES:
        report("70% hidden", masks, column, targets=True)
        figure(
            f"70% hidden, {column}: R², untrained",
            np.mean([filled(column, one, samples=0)[0] for one in masks]),
        )


def far():
    boroughs, regions = (
        census()["BoroCT2010"].str[0],
        tracts().regions.set_index("id").loc[census()["id"]],
    )
    report("a borough hidden", [(boroughs == borough).to_numpy() for borough in "1234"], VALUES[0])
    ends = [sign * regions[axis].to_numpy() for axis in ("lat", "lon") for sign in (1, -1)]
    report("an end of town hidden", [end > np.quantile(end, 0.7) for end in ends], VALUES[0])


def without_some(kinds, seed=0):
    """An atlas that lacks 30% of the places of these kinds, and the places with a column `hidden`."""
    places = nyc.places()
    hidden = places["category"].isin(kinds) & (
        np.random.default_rng(seed).random(len(places)) < 0.3
    )
    return nyc.embed(places=places[~hidden], samples=0), places.assign(hidden=hidden)


def rank_cells(atlas, places, kinds):
    """Each kind's AUCs for cells with a hidden place (ours, the count's, without suitability), and its first 20."""
    cell = "h3/" + pd.Series(grid.cells_of(places["lat"], places["lon"], 9)).map("{:x}".format)
    counts = cell[~places["hidden"]].value_counts()
    for kind in kinds:
        table = atlas.sites(kind, 10**6, quiet=True).set_index("id")
        busy = counts[(counts >= 3) & counts.index.isin(table.index)]
        truth = busy.index.isin(cell[places["hidden"] & (places["category"] == kind)])
        scores = table["score"][busy.index], busy, (table["demand"] * table["share"])[busy.index]
        yield [roc_auc_score(truth, one) for one in scores], set(table.index[:20])


def sites(kinds=KINDS):
    """The means of three draws, as a rare kind has only some thirty hidden places."""
    runs = [list(rank_cells(*without_some(kinds, seed), kinds)) for seed in SEEDS]
    aucs = np.array([[one[0] for one in run] for run in runs])
    for kind, (ours, count, _), below in zip(
        kinds, aucs.mean(axis=0), (aucs[..., 0] < aucs[..., 1]).sum(0), strict=True
    ):
        figure(
            f"sites, {kind}: AUC (below the count in {below} draws)", ours, at_least=round(count, 3)
        )
    figure("sites: mean AUC", aucs[..., 0].mean(), at_least=0.79)
    figure("sites: mean AUC of the count of places", aucs[..., 1].mean())
    figure("sites: mean AUC without suitability", aucs[..., 2].mean())
    shared = [len(one[1] & other[1]) / 20 for run in runs for one, other in combinations(run, 2)]
    figure(
        f"sites: share of the first 20 that two kinds share (most: {max(shared)})",
        np.mean(shared),
        at_most=0.2,
    )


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
        {part.__name__: part for part in (scattered, far, sites, others, tuning, success)},
        sys.argv[1:],
    )
