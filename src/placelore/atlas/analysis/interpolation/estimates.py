"""The table that ``predict`` gives, and its notes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from placelore import context, runtime
from placelore.atlas.analysis.interpolation import importance
from placelore.atlas.analysis.interpolation.accuracy import ATLAS, CrossValidation
from placelore.atlas.analysis.interpolation.holdout import Locations
from placelore.atlas.analysis.interpolation.models import (
    Features,
    normalised,
    ranked,
    standardised,
)
from placelore.atlas.analysis.interpolation.scale import PLAIN, Scale
from placelore.atlas.analysis.interpolation.trials import (
    FEWEST,
    LEVEL,
    Dataset,
    Estimates,
    Trial,
    can_learn,
    cases,
)
from placelore.atlas.analysis.interpolation.units import Units
from placelore.errors import InputError

_ODD_SIZE = 2.0  # A region so many times larger or smaller than any known one is extrapolated.
_FIRST_COLUMNS = ["id", "actual", *Estimates._fields]


def estimate(units: Units, column: str, seed: int) -> pd.DataFrame:
    """id, actual, predicted, low, high. Known rows are predicted with their own value hidden."""
    data = _dataset(units, column)
    known = ~np.isnan(data.values)
    all_cases = cases(data)
    trials = []
    with runtime.progress("Testing on the known values", len(all_cases)) as advance:
        for case in all_cases:
            trials.append(Trial(data, case, seed))
            advance(1)
    validation = CrossValidation.of(trials, seed)
    best = validation.best()

    # A known row may be in several cases. The first has the most covariates, so it is written last.
    answers = np.empty((len(Estimates._fields), len(known)))
    extrapolated = np.zeros(len(known), bool)
    for trial in reversed(trials):
        answers[:, trial.case.known] = trial.tested(best)
        answers[:, trial.case.new] = trial.filled(best)
        extrapolated[trial.case.new] = trial.extrapolated
    interpolated = ~known & ~extrapolated

    table = units.table.rename(columns={"value": "actual"}).drop(columns="area_km2")
    table = table.assign(extrapolated=extrapolated, **Estimates(*answers)._asdict())
    table = table[[*_FIRST_COLUMNS, *table.columns.drop(_FIRST_COLUMNS)]]
    table = table[units.shown].reset_index(drop=True)
    table["column"] = column

    notes = [_coverage_note(table, trials)]
    if extrapolated.any() and not interpolated.any():
        accuracy = validation.blank_table()
        notes.append(f"The estimates are from {best}.")
    else:
        validation = validation.referred_to(best, Estimates(*answers[:, interpolated]))
        accuracy = validation.table()
        covered = validation.coverage(best)
        notes.append(validation.verdict(best))
        notes.append(f"The {LEVEL:.0%} intervals cover {covered:.0%} of the held-out values.")
    notes += _shared_position_notes(data.points[known])
    notes += _covariate_notes(units.covariates.columns, trials)
    notes += units.notes
    if data.scale.name != PLAIN:
        notes.append(
            f"{column} is skewed, so it is modelled on a {data.scale.name} scale. "
            "The accuracy is in its own units."
        )
    features = _mattered(units, trials)
    table.attrs |= {"accuracy": accuracy, "features": features, "notes": notes, "column": column}
    context.attach(table, "predict")
    return table


def _dataset(units: Units, column: str) -> Dataset:
    """The units as arrays, with the features of the atlas's model and of each baseline."""
    values = units.table["value"].to_numpy(np.float64)
    known = ~np.isnan(values)
    if not can_learn(values[known], units.points[known]):
        has = f"{known.sum()}"
        positions = len(Locations.of(units.points[known]))
        if positions < known.sum():
            has += f", but at only {positions} positions"
        raise InputError(
            f"Predicting needs at least {FEWEST} known values that are not all the same; "
            f"{column} has {has}."
        )
    views = normalised(units.views, known)
    counts = units.category_counts
    total = units.total_count
    features = {
        ATLAS: Features([units.vectors, units.attributes], views, _likeness(units, known)),
        "kriging": Features([]),
        "category counts": Features([counts], likeness=standardised(counts, known)),
        "total count": Features([total], likeness=standardised(total, known)),
    }
    area = units.table["area_km2"].to_numpy()
    odd_size = (area < area[known].min() / _ODD_SIZE) | (area > area[known].max() * _ODD_SIZE)
    covariates = units.covariates.to_numpy(np.float64)
    scale = Scale.suited_to(values[known])
    return Dataset(values, units.points, covariates, features, scale, odd_size)


def _likeness(units: Units, known: np.ndarray) -> np.ndarray:
    """The rows' character, as ``similar`` has it, and the ranks of their named features.

    The two count alike. Neither lets a few extreme rows make all the others look the same.
    """
    character = normalised(units.character, known)
    ranks = ranked(units.named.to_numpy(np.float64), known)
    return np.hstack([character, ranks]) / np.sqrt(2)


def _mattered(units: Units, trials: Sequence[Trial]) -> list[dict[str, object]]:
    """The features that matter in the case that fills in the most rows."""
    main = max(trials, key=lambda trial: len(trial.case.new))
    named = pd.concat([units.covariates.loc[:, main.case.covariates], units.named], axis=1)
    return importance.mattered(main.task, named.iloc[main.case.known])


def _coverage_note(table: pd.DataFrame, trials: Sequence[Trial]) -> str:
    """How many rows are filled in, and which of them the accuracy is for."""
    known = table["actual"].notna().sum()
    marked = table["extrapolated"].sum()
    km = np.concatenate([trial.km[~trial.extrapolated] for trial in trials])
    note = f"{known:,} values are known, and {len(table) - known:,} are unknown and filled in."
    why = "they lie where no value is known, or are unlike any known row in size or character"
    if not len(km) and not marked:
        return f"{note} The accuracy is from tests as hard as ten spatial folds."
    if not len(km):
        return (
            f"{note} All of those are marked as extrapolated: {why}. No test can tell how good "
            "their estimates are, so no accuracy is stated. Some values from among them would."
        )
    distance = f"{np.median(km):.2g} km at the median"
    if not marked:
        return (
            f"{note} The accuracy is for rows as far from a known value as those are: {distance}."
        )
    return (
        f"{note} Of those, {marked:,} are marked as extrapolated: {why}. No accuracy is stated for "
        f"them. It is only for the other {len(km):,}, whose distance from a known value is "
        f"{distance}."
    )


def _shared_position_notes(known_points: np.ndarray) -> list[str]:
    positions = len(Locations.of(known_points))
    if positions == len(known_points):
        return []
    return [
        f"The {len(known_points):,} known values lie at {positions:,} positions. "
        "Those at one position are hidden together in every test."
    ]


def _covariate_notes(names: pd.Index, trials: Sequence[Trial]) -> list[str]:
    notes = []
    for number, name in enumerate(names):
        count = sum(len(trial.case.new) for trial in trials if not trial.case.covariates[number])
        if count:
            notes.append(
                f"{count:,} rows are filled in without {name}, which they or most known rows lack. "
                "So were their tests."
            )
    return notes
