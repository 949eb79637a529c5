"""Estimating a value for every region or point from those that have it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.ensemble import ExtraTreesRegressor

from placelore import runtime
from placelore.atlas.analysis.targets import Subjects, subjects
from placelore.atlas.corpus import ids
from placelore.atlas.view import View
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.inputs.sources import Source
from placelore.inputs.tables.targets import read_targets
from placelore.metrics import regression
from placelore.metrics.intervals import bootstrap

FEWEST = 10
LEVEL = 0.8
_FOLDS = 10
_ATLAS = "atlas vectors"


@dataclass(frozen=True)
class Scale:
    """The scale that models work on: logarithmic for a skewed value that is never negative."""

    offset: float | None

    @classmethod
    def suited_to(cls, values: np.ndarray) -> "Scale":
        if values.min() < 0 or stats.skew(values) < 1:
            return cls(None)
        return cls(0.0 if values.min() > 0 else float(values[values > 0].min()))

    def forth(self, values: np.ndarray) -> np.ndarray:
        return values if self.offset is None else np.log(values + self.offset)

    def back(self, values: np.ndarray) -> np.ndarray:
        return values if self.offset is None else np.exp(values) - self.offset


def _learner(
    x: np.ndarray, y: np.ndarray, groups: np.ndarray, seed: int
) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """The one model that the vectors and every baseline get: a tuned ridge and extra trees, averaged."""

    def predict(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        if not x.shape[1]:
            return np.full(len(test), y[train].mean())
        linear = regression.tuned_ridge(x[train], y[train], groups[train], x[test])
        leaf = max(2, len(train) // 200)
        trees = ExtraTreesRegressor(50, min_samples_leaf=leaf, max_features=0.25, random_state=seed).fit(
            x[train], y[train]
        )
        margin = 0.25 * np.ptp(y[train])
        return (np.clip(linear, y[train].min() - margin, y[train].max() + margin) + trees.predict(x[test])) / 2

    return predict


def _inputs(rows: Subjects) -> dict[str, np.ndarray]:
    """The columns of each model. All but the mean get the user's covariates."""
    more = []
    for column in rows.covariates.T:
        given = ~np.isnan(column)
        if given.any() and np.ptp(column[given]) > 0:
            scaled = Scale.suited_to(column[given]).forth(np.where(given, column, np.median(column[given])))
            more += [scaled, ~given]
    # The few covariates are repeated, or one penalty would shrink them like each of a hundred features.
    weight = 1 + rows.features.shape[1] // 16
    total = np.log1p(rows.total)
    return {
        _ATLAS: np.column_stack([rows.features, *more * weight]),
        "category counts": np.column_stack([np.log1p(rows.counts), total, *more * weight]),
        "total count": np.column_stack([total, np.sqrt(rows.total), *more]),
        "mean": np.empty((len(total), 0)),
    }


def _folds(rows: Subjects, known: np.ndarray, groups: np.ndarray) -> tuple[list[regression.Fold], list[str]]:
    """Compact folds, with whatever overlaps or touches a fold kept out of its training rows."""
    touching = rows.touching[known][:, known]
    for candidate in (groups[known], *([np.arange(len(known))] if len(known) <= 200 else [])):
        folds = regression.folds_of(candidate, touching)
        if min(len(train) for train, _ in folds) >= 3:
            return [(known[train], known[test]) for train, test in folds], []
    note = (
        "These regions nearly all touch, so neighbours could not be kept out of training: the accuracy is optimistic."
    )
    return [(known[train], known[test]) for train, test in regression.folds_of(groups[known])], [note]


def _margins(errors: np.ndarray) -> np.ndarray:
    """Conformal: the errors below and above which a new one falls with the chance that the interval allows."""
    tail = max(round((len(errors) + 1) * (1 - LEVEL) / 2), 1)
    ordered = np.sort(errors)
    return np.array([min(ordered[tail - 1], 0), max(ordered[-tail], 0)])


def estimate(
    view: View, source: Source, column: str, covariates: list[str], layer: str | None, seed: int, options: ReadOptions
) -> pd.DataFrame:
    """id, actual, predicted, low, high. Known rows are predicted out of fold."""
    rows = subjects(view, read_targets(source, options, column, covariates), covariates, options)
    actual = rows.table["value"].to_numpy(np.float64)
    known, unknown = np.flatnonzero(~np.isnan(actual)), np.flatnonzero(np.isnan(actual))
    if len(known) < FEWEST or np.ptp(actual[known]) == 0:
        raise InputError(
            f"Predicting needs at least {FEWEST} known values that are not all the same; {column} has {len(known)}."
        )
    scale = Scale.suited_to(actual[known])
    y, groups = scale.forth(actual), np.zeros(len(actual), np.int64)
    groups[known] = regression.spatial_groups(rows.points[known], min(_FOLDS, len(known) // 2))
    folds, notes = _folds(rows, known, groups)
    learners = {name: _learner(x, y, groups, seed) for name, x in _inputs(rows).items()}
    with runtime.progress("Testing on spatial folds", len(learners)) as advance:
        held_out = {}
        for name, learner in learners.items():
            held_out[name] = regression.out_of_fold(learner, folds)
            advance(1)
    accuracy, best, verdict = _judge(y[known], held_out, scale, seed)

    fitted, margins = np.empty(len(y)), np.empty((len(y), 2))
    fitted[known] = held_out[best]
    errors = y - fitted
    for _, test in folds:
        margins[test] = _margins(errors[np.setdiff1d(known, test)])
    if len(unknown):
        fitted[unknown], margins[unknown] = learners[best](known, unknown), _margins(errors[known])
    floor = 0 if actual[known].min() >= 0 else -np.inf
    predicted, low, high = (np.maximum(scale.back(fitted + shift), floor) for shift in (0, *margins.T))
    area = rows.table["area_km2"].to_numpy()
    table = pd.DataFrame({"id": rows.table["id"], "actual": actual, "predicted": predicted, "low": low, "high": high})
    table = table.join(rows.table.drop(columns=["id", "value", "area_km2"]))
    table["extrapolated"] = (area < area[known].min() / 2) | (area > area[known].max() * 2)
    if layer is not None:
        table = table[table["id"].isin(view.regions["id"][ids.in_layer(view.regions, layer)])].reset_index(drop=True)
    covered = np.mean((low[known] <= actual[known]) & (actual[known] <= high[known]))
    notes += [verdict, f"The {LEVEL:.0%} intervals cover {covered:.0%} of the held-out values."]
    if scale.offset is not None:
        notes.append(
            f"{column} is skewed, so it is modelled, and R² is measured, on a log scale. Estimates are medians."
        )
    runtime.say(describe(options.summary()))
    table.attrs |= {"accuracy": accuracy, "notes": notes, "column": column}
    return table


def _judge(
    y: np.ndarray, held_out: dict[str, np.ndarray], scale: Scale, seed: int
) -> tuple[list[dict[str, object]], str, str]:
    """Each model's accuracy, the one to use, and a sentence on whether the vectors helped."""

    def r2(name: str, rows: np.ndarray) -> float:
        return regression.r2(y[rows], held_out[name][rows])

    accuracy, scores = [], {}
    for name, values in held_out.items():
        scores[name], low, high = bootstrap(lambda rows, name=name: r2(name, rows), len(y), seed)  # type: ignore[misc]
        error = float(np.abs(scale.back(values) - scale.back(y)).mean())
        accuracy.append({"model": name, "r2": scores[name], "r2_low": low, "r2_high": high, "mae": error})
    best, rival = max(scores, key=scores.__getitem__), max(list(scores)[1:], key=scores.__getitem__)
    gain, low, high = bootstrap(lambda rows: r2(_ATLAS, rows) - r2(rival, rows), len(y), seed)
    difference = f"{gain:+.3f} R² against the {rival} (95% interval {low:+.3f} to {high:+.3f})"
    if best != _ATLAS:
        return accuracy, best, f"The vectors do not help here: {difference}. The estimates are from the {best}."
    if low <= 0 or scores[best] <= 0:
        return accuracy, best, f"The vectors do not clearly help here: {difference}."
    return accuracy, best, f"The vectors help: {difference}."
