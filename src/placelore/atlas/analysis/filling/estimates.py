"""The table that ``predict`` gives."""

import numpy as np
import pandas as pd

from placelore import runtime
from placelore.atlas.analysis.filling import importance, trials
from placelore.atlas.analysis.filling.accuracy import ATLAS, Tests
from placelore.atlas.analysis.filling.scale import Scale
from placelore.atlas.analysis.filling.subjects import Subjects
from placelore.errors import InputError

_FURTHER = (
    2.0  # A row this many times further from a known value than any test was is extrapolated.
)


def estimate(rows: Subjects, column: str, seed: int) -> pd.DataFrame:
    """id, actual, predicted, low, high. Known rows are predicted with their own value hidden."""
    actual, covariates = (
        rows.table["value"].to_numpy(np.float64),
        rows.covariates.to_numpy(np.float64),
    )
    known = ~np.isnan(actual)
    if known.sum() < trials.FEWEST or np.ptp(actual[known]) == 0:
        raise InputError(
            f"Predicting needs at least {trials.FEWEST} known values that are not all the same; {column} has "
            f"{known.sum()}."
        )
    scale, area = Scale.suited_to(actual[known]), rows.table["area_km2"].to_numpy()
    extrapolated = (area < area[known].min() / 2) | (area > area[known].max() * 2)
    baselines = {"kriging": [], "category counts": [rows.counts], "total count": [rows.total]}
    features = {ATLAS: [*rows.features, rows.counts], **baselines}
    cases, tried = trials.cases(actual, covariates), []
    with runtime.progress("Testing on the known values", len(cases)) as advance:
        for case in cases:
            tried.append(
                trials.Trial(
                    case, actual, rows.points, covariates, features, scale, ~extrapolated, seed
                )
            )
            advance(1)
    tests = Tests(tried, seed)
    best, answers = tests.best(), np.empty((len(actual), 3))
    for trial in reversed(tried):
        answers[trial.case.known], answers[trial.case.new] = trial.tested(best), trial.filled(best)
        extrapolated[trial.case.new] |= trial.km > _FURTHER * trial.holdout.km.max()
    tests.refer_to(best, answers[~known & ~extrapolated])

    table = (
        rows.table.rename(columns={"value": "actual"})
        .drop(columns="area_km2")
        .assign(extrapolated=extrapolated)
    )
    table[["predicted", "low", "high"]] = answers
    first = ["id", "actual", "predicted", "low", "high"]
    table = table[first + [name for name in table.columns if name not in first]][
        rows.shown
    ].reset_index(drop=True)
    main = max(tried, key=lambda trial: len(trial.case.new))
    named = pd.concat([rows.covariates.loc[:, main.case.covariates], rows.named], axis=1).iloc[
        main.case.known
    ]
    notes = [
        _counted(table, tried),
        tests.verdict(best),
        f"The {trials.LEVEL:.0%} intervals cover {tests.coverage(best):.0%} of the held-out values.",
        *_covariates(rows.covariates.columns, tried),
        *rows.notes,
    ]
    if scale.name != "plain":
        notes.append(
            f"{column} is skewed, so it is modelled on a {scale.name} scale. The accuracy is in its own units."
        )
    mattered = importance.mattered(main.task, named)
    table.attrs |= {
        "accuracy": tests.table(),
        "features": mattered,
        "notes": notes,
        "column": column,
    }
    return table


def _counted(table: pd.DataFrame, tried: list[trials.Trial]) -> str:
    filled, km = (
        table["actual"].isna(),
        np.concatenate([trial.km[trial.comparable] for trial in tried]),
    )
    note = f"{(~filled).sum():,} values are known, and {filled.sum():,} are unknown and filled in."
    if len(km):
        note += f" The accuracy is for rows as far from a known value as those are: {np.median(km):.2g} km at the median."
    else:
        note += " The accuracy is from tests as hard as ten spatial folds."
    if unlike := (filled & table["extrapolated"]).sum():
        note += f" It is not for the {unlike:,} marked as extrapolated, whose size or distance no known row can test."
    return note


def _covariates(names: pd.Index, tried: list[trials.Trial]) -> list[str]:
    without = sum(len(trial.case.new) * ~trial.case.covariates for trial in tried)
    return [
        f"{count:,} rows are filled in without {name}, which they or most known rows lack. So were their tests."
        for name, count in zip(names, np.broadcast_to(without, len(names)).tolist(), strict=True)
        if count
    ]
