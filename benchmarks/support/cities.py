"""The cities that have outside values, and the tests that every benchmark on them shares.

An *outside value*, such as income, is one that the atlas never saw. Each is a *task*: its rows are
hidden one *fold* at a time, and predicted from the others.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import NamedTuple

import geopandas
import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import placelore
from placelore.metrics.regression import r2
from support import nyc
from support.common import DATA

FOLDS = 5
DISTRICTS = 15  # A city's regions are cut into so many compact groups, which make up the folds.
FEWEST_RESIDENTS = 200
PENALTIES = np.logspace(-2, 4, 13)
RESAMPLES = 1000
PERCENTILES = (2.5, 97.5)


class Task(NamedTuple):
    """One outside value, in the regions that have it.

    Attributes:
        values: The value, by region id.
        folds: The fold of each of those regions.
        districts: The district of each. Regions of one district are resampled together.
        limits: What predictions are clipped to.
    """

    values: pd.Series
    folds: np.ndarray
    districts: np.ndarray
    limits: tuple[float, float]

    def predicted(self, features: pd.DataFrame, model) -> np.ndarray:
        """Predict each fold from the other folds."""
        rows = features.reindex(self.values.index).fillna(0).to_numpy(float)
        guess = cross_val_predict(model, rows, self.values, cv=PredefinedSplit(self.folds))
        return guess.clip(*self.limits)


@dataclass(frozen=True)
class City:
    """A city's inputs, its tasks, and the ridge regression that its protocol prescribes.

    Attributes:
        inputs: The keywords of ``embed``.
        layer: The layer of its regions.
        id_column: The column of the regions' file that holds their ids.
        make_tasks: Reads its tasks, by name.
        ridge: The model that is fitted to the exported vectors.
    """

    inputs: dict
    layer: str
    id_column: str
    make_tasks: Callable[["City"], dict[str, Task]]
    ridge: object

    @cached_property
    def tasks(self) -> dict[str, Task]:
        return self.make_tasks(self)

    @cached_property
    def regions(self) -> geopandas.GeoSeries:
        """The polygons in metres, by the ids that the atlas gives them."""
        table = self.inputs["regions"]
        if not isinstance(table, geopandas.GeoDataFrame):
            table = geopandas.read_file(table)
        ids = f"{self.layer}/" + table[self.id_column].astype(str)
        return table.geometry.set_axis(ids).to_crs(table.estimate_utm_crs())

    def embed(self, **options) -> placelore.Atlas:
        """Build its atlas. The options may replace its inputs."""
        return placelore.embed(**self.inputs | options, quiet=True)

    def predicted(self, features: pd.DataFrame, model=None) -> dict[str, np.ndarray]:
        """Predict every task, by default with the city's ridge."""
        if model is None:
            model = self.ridge
        return {name: task.predicted(features, model) for name, task in self.tasks.items()}

    def scores(self, predicted: dict[str, np.ndarray]) -> dict[str, float]:
        """Return the R² of each task."""
        tasks = self.tasks.items()
        return {name: r2(task.values.to_numpy(), predicted[name]) for name, task in tasks}

    def score(self, predicted: dict[str, np.ndarray]) -> float:
        """Return the mean R² of the tasks."""
        return np.mean(list(self.scores(predicted).values()))

    def resampled_scores(self, predicted: dict[str, np.ndarray]) -> np.ndarray:
        """Return the mean R² in each of some resamples of whole districts.

        The resamples are the same at every call, so the scores of two methods are paired.
        """
        names = np.unique(np.concatenate([task.districts for task in self.tasks.values()]))
        random = np.random.default_rng([len(names), len(self.regions)])
        draws = random.multinomial(len(names), np.full(len(names), 1 / len(names)), RESAMPLES)
        scores = []
        for name, task in self.tasks.items():
            weights = draws[:, np.searchsorted(names, task.districts)]
            truth = task.values.to_numpy() - task.values.mean()
            errors = weights @ (task.values.to_numpy() - predicted[name]) ** 2
            spread = weights @ truth**2 - (weights @ truth) ** 2 / weights.sum(axis=1)
            scores.append(1 - errors / spread)
        return np.mean(scores, axis=0)


class Lead(NamedTuple):
    """How far one method's score is above another's, and that difference in each resample."""

    value: float
    resampled: np.ndarray

    @classmethod
    def of(cls, city: City, ours: dict[str, np.ndarray], theirs: dict[str, np.ndarray]) -> "Lead":
        resampled = city.resampled_scores(ours) - city.resampled_scores(theirs)
        return cls(city.score(ours) - city.score(theirs), resampled)

    @classmethod
    def mean(cls, leads: list["Lead"]) -> "Lead":
        """The mean lead over several cities."""
        value = np.mean([lead.value for lead in leads])
        return cls(value, np.mean([lead.resampled for lead in leads], axis=0))

    def __str__(self) -> str:
        low, high = np.percentile(self.resampled, PERCENTILES)
        return f"{self.value:+.3f} ({low:+.3f} to {high:+.3f})"


def chosen_elsewhere(scores: pd.DataFrame) -> pd.DataFrame:
    """Choose a setting on all cities but one, and score it on that one, in turn.

    Args:
        scores: Settings × cities.

    Returns:
        For each city, the ``setting`` that the others chose, and its ``score`` there.
    """
    rows = {}
    for city in scores.columns:
        setting = scores.drop(columns=city).mean(axis="columns").idxmax()
        rows[city] = {"setting": setting, "score": scores.loc[setting, city]}
    return pd.DataFrame.from_dict(rows, orient="index")


def districts_of(regions: geopandas.GeoSeries) -> pd.Series:
    """Cut some regions into compact groups."""
    centres = regions.centroid.get_coordinates()
    groups = KMeans(DISTRICTS, n_init=4, random_state=0).fit_predict(centres)
    return pd.Series(groups, regions.index)


def spatial_tasks(values: pd.DataFrame, districts: pd.Series) -> dict[str, Task]:
    """Make a task of each column. A fold hides whole districts."""
    tasks = {}
    for name, column in values.items():
        known = column.dropna()
        district = districts[known.index].to_numpy()
        tasks[name] = Task(known, district % FOLDS, district, (known.min(), known.max()))
    return tasks


def _census_tasks(city: City) -> dict[str, Task]:
    table = pd.read_csv(city.inputs["regions"].with_name("values.csv"), dtype={"id": str})
    table = table.set_axis("regions/" + table["id"])
    inhabited = table[table["population"] >= FEWEST_RESIDENTS]
    values = inhabited.drop(columns=["id", "population"])
    return spatial_tasks(values, districts_of(city.regions[values.index]))


def _fold_numbers(splitter, row_count: int, groups=None) -> np.ndarray:
    folds = np.zeros(row_count, int)
    for number, (_, hidden) in enumerate(splitter.split(folds, groups=groups)):
        folds[hidden] = number
    return folds


def _tract_tasks(city: City) -> dict[str, Task]:
    """The listings' log price and four values of the census. A district is the census's PUMA."""
    prices = nyc.tract_prices()
    prices = prices.assign(price=np.log(prices["price"])).drop(columns="listings")
    tasks = {}
    for table in (prices, nyc.tract_values()):
        districts = table["PUMA"].to_numpy(str)
        folds = _fold_numbers(GroupKFold(FOLDS), len(table), districts)
        for name in table.columns.drop("PUMA"):
            tasks[name] = Task(table[name], folds, districts, (-np.inf, np.inf))
    return tasks


def _count_tasks(splitter, city: City) -> dict[str, Task]:
    """Check-ins, crimes and service calls, in HAFusion's folds. Each region is its own district."""
    table = pd.read_csv(city.inputs["regions"].with_name("targets.csv"), index_col="region_id")
    table = table.set_axis("regions/" + table.index.astype(str)).astype(float)
    folds = _fold_numbers(splitter, len(table))
    rows = np.arange(len(table))
    return {name: Task(column, folds, rows, (0, np.inf)) for name, column in table.items()}


def _of_places(name: str) -> City:
    folder = DATA / "cities" / name
    places = next(folder.glob("*.osm.pbf"), folder / "places.csv")
    inputs = {"regions": folder / "regions.geojson", "places": places}
    return City(inputs, "regions", "id", _census_tasks, RidgeCV(PENALTIES))


def _of_trips(name: str, splitter) -> City:
    folder = DATA / name
    inputs = {
        "regions": folder / "regions.geojson",
        "trips": folder / "trips.csv",
        "attributes": [folder / "poi_counts.csv", folder / "land_use.csv"],
        "counts": "*",
    }
    return City(inputs, "regions", "region_id", partial(_count_tasks, splitter), Ridge(1))


OF_PLACES = {name: _of_places(name) for name in ("las-palmas", "vancouver", "paris", "moscow")}
NEW_YORK = City(
    {"regions": nyc.TRACTS, "places": nyc.PLACES, "texts": nyc.POSTS},
    "nyct2010",
    "BoroCT2010",
    _tract_tasks,
    make_pipeline(StandardScaler(), RidgeCV(np.logspace(-1, 5, 19), gcv_mode="svd")),
)
OF_TRIPS = {
    "manhattan-180": _of_trips("manhattan-180", KFold(10)),
    "chicago-77": _of_trips("chicago-77", KFold(25, shuffle=True, random_state=2024)),
}
CITIES = {**OF_PLACES, "new-york": NEW_YORK, **OF_TRIPS}

STANDARDISED_RIDGE = make_pipeline(StandardScaler(), RidgeCV(PENALTIES))
TREES = ExtraTreesRegressor(100, min_samples_leaf=2, max_features=0.3, random_state=0)


@cache
def atlas(name: str) -> placelore.Atlas:
    """Return a city's atlas with default settings, which is built once."""
    return CITIES[name].embed()


@cache
def counts(name: str) -> pd.DataFrame:
    """Return the plain numbers that an analyst would use without an atlas, by region id."""
    city = CITIES[name]
    if name in OF_TRIPS:
        return roots_of_counts(city.inputs["trips"], city.inputs["attributes"])
    return counts_and_densities(city.regions, atlas(name).places)


def counts_and_densities(regions: geopandas.GeoSeries, places: pd.DataFrame) -> pd.DataFrame:
    """The 100 commonest categories in each region and round it, four densities, and the area."""
    positions = geopandas.points_from_xy(places["lon"], places["lat"])
    points = geopandas.GeoSeries(positions, crs=4326).to_crs(regions.crs)
    commonest = places["category"].value_counts().index[:100]
    categories = pd.get_dummies(places["category"])[commonest].to_numpy(np.float32)

    inside = np.zeros((len(regions), len(commonest)))
    region_rows, place_rows = points.sindex.query(regions, "contains")
    np.add.at(inside, region_rows, categories[place_rows])

    metres = cdist(regions.centroid.get_coordinates(), points.get_coordinates())
    km = metres.astype(np.float32) / 1000
    near = np.exp(-km / 0.4) @ categories
    mix = np.sqrt(near / (near.sum(axis=1, keepdims=True) + 1))
    densities = [np.log1p((km < radius).sum(axis=1)) for radius in (0.3, 0.7, 2, 5)]
    columns = [np.log1p(inside), mix, *densities, np.log(regions.area)]
    return pd.DataFrame(np.column_stack(columns), regions.index)


def as_frame(table) -> pd.DataFrame:
    """Read a table, unless it is one already."""
    return table if isinstance(table, pd.DataFrame) else pd.read_csv(table)


def roots_of_counts(trips, count_tables) -> pd.DataFrame:
    """Blocks of equal weight: sizes, roots of counts and shares, and counts at the trips' ends."""
    tables = [as_frame(table).set_index("region_id") for table in count_tables]
    ids = tables[0].index
    trips = as_frame(trips).pivot(index="origin", columns="destination", values="count")
    flows = trips.reindex(index=ids, columns=ids).fillna(0).to_numpy()
    attributes = [table.loc[ids].to_numpy(float) for table in tables]

    def shares(table):
        return table / np.maximum(table.sum(axis=1, keepdims=True), 1)

    held = [*attributes, flows, flows.T]
    totals = np.column_stack([table.sum(axis=1) for table in held])
    blocks = [size / size.std(axis=0) for size in (totals, np.sqrt(totals), np.log1p(totals))]
    blocks += [np.sqrt(table) for table in held]
    blocks += [np.sqrt(shares(table)) for table in held]
    blocks += [shares(flows) @ np.sqrt(table) for table in attributes]
    scaled = [block / np.sqrt(block.var(axis=0).sum() * len(blocks)) for block in blocks]
    return pd.DataFrame(np.hstack(scaled), "regions/" + ids.astype(str))
