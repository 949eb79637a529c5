"""How well a region's vector predicts its check-ins."""

import threading
import warnings
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor

from placelore import runtime
from placelore.atlas.analysis.targets import AtlasLookup, are_region_ids
from placelore.atlas.corpus import ids, periods
from placelore.atlas.corpus.corpus import Corpus
from placelore.errors import InputError
from placelore.experiments.atlas.neighbours import sample
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.times import hour_of_week
from placelore.inputs.reader import open_tables
from placelore.inputs.sources import Source
from placelore.inputs.tables.targets import SCHEMA as TARGETS
from placelore.inputs.tables.targets import read_targets_and_ids
from placelore.inputs.tables.visits import SCHEMA as VISITS
from placelore.inputs.tables.visits import read_visits
from placelore.metrics import regression
from placelore.spatial.join import points_in
from placelore.spatial.sphere import in_km

ALL_HOURS = "all hours"
PERIODS = periods.parse("day-night")
_FEWEST_REGIONS = 10
_MOST_REGIONS = 3_000
_FOLDS = 5
_FEWEST_TO_TRAIN_ON = 3
_ONE_FOREST_AT_A_TIME = threading.Lock()

REGRESSORS = {
    "random forest": partial(RandomForestRegressor, n_estimators=60, max_features=0.33),
    "gradient boosting": partial(
        GradientBoostingRegressor,
        n_estimators=100,
        learning_rate=0.075,
        min_samples_leaf=3,
        max_features="sqrt",
    ),
}


class Regression(NamedTuple):
    """One way to predict check-ins. Its fields are columns of the report."""

    check_ins_of: str  # The period whose check-ins are predicted.
    vectors_of: str  # The period whose vectors they are predicted from.
    model: str  # One of REGRESSORS.
    folds: str  # Either "random" or "spatial".


@dataclass(frozen=True)
class Popularity:
    """The check-ins of a sample of regions, and the folds in which they are held out.

    Attributes:
        rows: The regions, as rows of the corpus.
        counts: Their check-ins, by period.
        folds: The "random" and the "spatial" folds, as positions in ``rows``.
    """

    rows: np.ndarray
    counts: dict[str, np.ndarray]
    folds: dict[str, list[regression.Fold]]

    def regressions(self) -> list[Regression]:
        """List all that are tried.

        A period's check-ins are predicted from the vectors of all hours and from its own. Spatial
        folds are tried only for all hours.
        """
        tried = []
        for period in self.counts:
            if period == ALL_HOURS:
                choices = product([ALL_HOURS], REGRESSORS, self.folds)
            else:
                choices = product([ALL_HOURS, period], REGRESSORS, ["random"])
            tried += [Regression(period, *choice) for choice in choices]
        return tried

    def errors(self, features: np.ndarray, way: Regression, seed: int) -> np.ndarray:
        """Return each sampled region's error when it is held out, given all regions' features."""
        table = pd.DataFrame(features[self.rows]).add_prefix("v")
        counts = self.counts[way.check_ins_of]
        threads = runtime.threads()

        def predict(train: np.ndarray, test: np.ndarray) -> np.ndarray:
            regressor = REGRESSORS[way.model](random_state=seed)
            if not isinstance(regressor, RandomForestRegressor):
                return regressor.fit(table.iloc[train], counts[train]).predict(table.iloc[test])
            # A forest empties and refills the process's warning filters for each tree, and warns
            # if it finds them empty. So forests take turns, and each grows on all the threads.
            with _ONE_FOREST_AT_A_TIME:
                with warnings.catch_warnings():
                    regressor.set_params(n_jobs=threads).fit(table.iloc[train], counts[train])
                # On one thread, the trees' answers are added up in a fixed order.
                return regressor.set_params(n_jobs=1).predict(table.iloc[test])

        return regression.out_of_fold(predict, self.folds[way.folds]) - counts


def read(corpus: Corpus, source: Source, column: str | None, options: ReadOptions) -> Popularity:
    """Read the check-ins of the corpus's regions.

    The source is a count by region, place or position, which ``column`` names if it has several.
    Or it is a visit log, whose times give the counts by day and by night too.
    """
    if column is None:
        column = _count_column(source, options)
    if column is None:
        counts = _from_visits(corpus, source, options)
    else:
        counts = {ALL_HOURS: _from_counts(corpus, source, column, options)}

    has_count = ~np.isnan(counts[ALL_HOURS])
    rows = np.sort(sample(has_count, _MOST_REGIONS))
    counts = {period: values[rows] for period, values in counts.items()}
    if len(rows) < _FEWEST_REGIONS or np.ptp(counts[ALL_HOURS]) == 0:
        raise InputError(
            f"Popularity needs counts that differ, for at least {_FEWEST_REGIONS} regions. "
            "Do its ids match?"
        )
    random_groups = np.random.default_rng(0).permutation(len(rows)) % _FOLDS
    folds = {"random": regression.folds_of(random_groups), "spatial": _spatial_folds(corpus, rows)}
    return Popularity(rows, counts, folds)


def _spatial_folds(corpus: Corpus, rows: np.ndarray) -> list[regression.Fold]:
    """Hold out parts of town. What touches them is not trained on either, if enough is left."""
    points = in_km(corpus.regions["lat"][rows], corpus.regions["lon"][rows])
    groups = regression.spatial_groups(points, _FOLDS)
    buffered = regression.folds_of(groups, corpus.neighbours[rows][:, rows])
    if all(len(fold.train) >= _FEWEST_TO_TRAIN_ON for fold in buffered):
        return buffered
    return regression.folds_of(groups)


def _count_column(source: Source, options: ReadOptions) -> str | None:
    """Return the only column that can be the count, or None if the source is a visit log."""
    table = next(open_tables(source, TARGETS, replace(options, reports=[])))
    header = table.sheet.header
    if "user_id" in VISITS.candidates(header, options.columns):
        return None
    taken = table.columns.values()
    unused = [name for number, name in enumerate(header) if number not in taken]
    if len(unused) != 1:
        raise InputError(
            f"{table.label}: name the count with --popularity-column. It has {', '.join(unused)}."
        )
    return unused[0]


def _sum_by_region(corpus: Corpus, place_ids: pd.Series, values: np.ndarray) -> np.ndarray:
    by_place = pd.Series(values).groupby(place_ids.to_numpy(object)).sum()
    by_place = by_place.reindex(corpus.places["place_id"], fill_value=0)
    return corpus.region_places @ by_place.to_numpy(np.float64)


def _from_visits(corpus: Corpus, source: Source, options: ReadOptions) -> dict[str, np.ndarray]:
    """Count each region's visits, by period."""
    visits = read_visits(source, options)
    place_ids = corpus.stored_ids(visits["place_id"])
    is_unknown = ~place_ids.isin(corpus.places["place_id"])
    options.leave_out("visits", "not a known place", int(is_unknown.sum()))
    weights = visits["count"].to_numpy()
    counts = {ALL_HOURS: _sum_by_region(corpus, place_ids, weights)}

    hours = hour_of_week(visits["time"], visits["utc"], corpus.timezone or "UTC")
    has_time = hours >= 0
    if has_time.any() and corpus.timed:
        for name, spelling in PERIODS.items():
            in_period = has_time & periods.hours(spelling)[hours]
            counts[name] = _sum_by_region(corpus, place_ids, np.where(in_period, weights, 0))
    return counts


def _from_counts(corpus: Corpus, source: Source, column: str, options: ReadOptions) -> np.ndarray:
    """Add up the counts by region. If they name regions, one that is not named gets NaN."""
    targets = read_targets_and_ids(source, options, column, atlas=AtlasLookup(corpus))
    table = targets.table
    options.leave_out("targets", "no value", int(table["value"].isna().sum()))
    table = table.dropna(subset="value").assign(id=corpus.stored_ids(table["id"]))
    values = table["value"].to_numpy()
    has_whole_region_ids = table["id"].isin(corpus.regions["id"]).any()

    if table["lat"].notna().all() and not has_whole_region_ids:
        lat, lon = table[["lat", "lon"]].to_numpy().T
        layers = corpus.regions["layer"].to_numpy()
        point_regions = points_in(lat, lon, corpus.geometries, layers)
        return point_regions.T @ values

    if has_whole_region_ids or are_region_ids(corpus, targets):
        rows = ids.region_rows(corpus.regions, table["id"])
        options.leave_out("targets", "not a region of the atlas", int((rows < 0).sum()))
        by_region = pd.Series(values).groupby(rows).sum()
        return by_region.reindex(range(len(corpus.regions))).to_numpy()

    is_unknown = ~table["id"].isin(corpus.places["place_id"])
    options.leave_out("targets", "not a known place", int(is_unknown.sum()))
    return _sum_by_region(corpus, table["id"], values)
