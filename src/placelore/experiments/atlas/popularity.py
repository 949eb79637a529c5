"""How well a region's vector predicts its check-ins."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor

from placelore.atlas.analysis.targets import are_region_ids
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
_FEWEST, _MOST, _FOLDS = 10, 3_000, 5

MODELS: dict[str, Callable[..., Any]] = {
    "random forest": partial(RandomForestRegressor, 60, max_features=0.33),
    "gradient boosting": partial(
        GradientBoostingRegressor, n_estimators=100, learning_rate=0.075, min_samples_leaf=3, max_features="sqrt",
    ),
}  # fmt: skip


@dataclass(frozen=True)
class Popularity:
    rows: np.ndarray
    counts: dict[str, np.ndarray]  # By period.
    folds: dict[str, list[regression.Fold]]

    def errors(
        self, features: np.ndarray, period: str, model: str, folds: str, seed: int
    ) -> np.ndarray:
        """Each region's error when it is held out."""
        x, y = pd.DataFrame(features[self.rows]).add_prefix("v"), self.counts[period]

        def predict(train: np.ndarray, test: np.ndarray) -> np.ndarray:
            return (
                MODELS[model](random_state=seed).fit(x.iloc[train], y[train]).predict(x.iloc[test])
            )

        return regression.out_of_fold(predict, self.folds[folds]) - y


def read(corpus: Corpus, source: Source, column: str | None, options: ReadOptions) -> Popularity:
    """From a count by region, place or position; or from a visit log, whose times give day and night too."""
    if column is None:
        table = next(open_tables(source, TARGETS, replace(options, reports=[])))
        others = [
            name for at, name in enumerate(table.sheet.header) if at not in table.columns.values()
        ]
        if "user_id" not in VISITS.candidates(table.sheet.header, options.columns):
            if len(others) != 1:
                raise InputError(
                    f"{table.label}: name the count with --popularity-column. It has {', '.join(others)}."
                )
            column = others[0]
    counts = (
        _visited(corpus, source, options)
        if column is None
        else _counted(corpus, source, column, options)
    )
    rows = np.sort(sample(~np.isnan(counts[ALL_HOURS]), _MOST))
    if len(rows) < _FEWEST or not np.ptp(counts[ALL_HOURS][rows]):
        raise InputError(
            f"Popularity needs counts that differ, for at least {_FEWEST} regions. Do its ids match?"
        )
    groups = regression.spatial_groups(
        in_km(corpus.regions["lat"][rows], corpus.regions["lon"][rows]), _FOLDS
    )
    apart = regression.folds_of(groups, corpus.neighbours[rows][:, rows])
    folds = {
        "random": regression.folds_of(np.random.default_rng(0).permutation(len(rows)) % _FOLDS)
    }
    folds["spatial"] = (
        apart if min(len(train) for train, _ in apart) >= 3 else regression.folds_of(groups)
    )
    return Popularity(rows, {period: values[rows] for period, values in counts.items()}, folds)


def _by_region(corpus: Corpus, place_ids: pd.Series, values: np.ndarray) -> np.ndarray:
    by_place = pd.Series(values).groupby(place_ids.to_numpy(object)).sum()
    return corpus.region_places @ by_place.reindex(
        corpus.places["place_id"], fill_value=0
    ).to_numpy(np.float64)


def _visited(corpus: Corpus, source: Source, options: ReadOptions) -> dict[str, np.ndarray]:
    visits = read_visits(source, options)
    visits["place_id"] = corpus.stored_ids(visits["place_id"])
    options.leave_out(
        "visits",
        "not a known place",
        int((~visits["place_id"].isin(corpus.places["place_id"])).sum()),
    )
    hour = hour_of_week(visits["time"], visits["utc"], corpus.timezone or "UTC")
    masks = {ALL_HOURS: np.ones(len(visits), bool)}
    if (hour >= 0).any() and corpus.timed:
        masks |= {
            name: np.append(periods.hours(spelling), False)[hour]
            for name, spelling in PERIODS.items()
        }
    weights = visits["count"].to_numpy()
    return {
        name: _by_region(corpus, visits["place_id"], weights * mask) for name, mask in masks.items()
    }


def _counted(
    corpus: Corpus, source: Source, column: str, options: ReadOptions
) -> dict[str, np.ndarray]:
    given = read_targets_and_ids(source, options, column)
    table = given.table
    options.leave_out("targets", "no value", int(table["value"].isna().sum()))
    table = table.dropna(subset="value").assign(id=corpus.stored_ids(table["id"]))
    values, of_place = (
        table["value"].to_numpy(),
        table["id"].isin(corpus.places["place_id"]).to_numpy(),
    )
    if table["lat"].notna().all() and not table["id"].isin(corpus.regions["id"]).any():
        lat, lon = table[["lat", "lon"]].to_numpy().T
        return {
            ALL_HOURS: points_in(lat, lon, corpus.geometries, corpus.regions["layer"].to_numpy()).T
            @ values
        }
    has_whole_ids = table["id"].isin(corpus.regions["id"]).any()
    if not has_whole_ids and not are_region_ids(corpus, given):
        options.leave_out("targets", "not a known place", int((~of_place).sum()))
        return {ALL_HOURS: _by_region(corpus, table["id"], values)}
    rows = ids.region_rows(corpus.regions, table["id"])
    options.leave_out("targets", "not a region of the atlas", int((rows < 0).sum()))
    return {
        ALL_HOURS: pd.Series(values)
        .groupby(rows)
        .sum()
        .reindex(range(len(corpus.regions)))
        .to_numpy()
    }
