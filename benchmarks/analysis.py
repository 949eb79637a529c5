"""Filling in census values in New York and some other cities.

python benchmarks/analysis.py [scattered] [far] [cities]
"""

import sys
from functools import cache

import numpy as np
import pandas as pd
from support import nyc
from support.common import DATA, figure, parts

import placelore
from placelore.metrics.regression import r2

VALUES = ("transit_pct", "walk_pct", "commute_minutes", "professional_pct")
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


if __name__ == "__main__":
    parts({part.__name__: part for part in (scattered, far, cities)}, sys.argv[1:])
