"""Estimates and their tests, on plain arrays."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from placelore import runtime
from placelore.atlas.analysis.filling import holdout, models
from placelore.atlas.analysis.filling.kriging import Process
from placelore.atlas.analysis.filling.scale import Scale

FEWEST = 10
LEVEL = 0.8
_MOST_PATTERNS = 4
_QUANTILES = np.arange(0.025, 1, 0.05)


@dataclass(frozen=True)
class Case:
    """Rows to fill in that have the same covariates, and the known rows that have those too."""

    covariates: np.ndarray  # A mask.
    known: np.ndarray
    new: np.ndarray


def cases(values: np.ndarray, covariates: np.ndarray) -> list[Case]:
    """Part the rows to fill in by the covariates that they have, so that no model leans on one that its rows lack.

    Known rows that no such case can test are tested in a last one, without covariates.
    """
    given, is_known = ~np.isnan(covariates), ~np.isnan(values)
    known, new = np.flatnonzero(is_known), np.flatnonzero(~is_known)
    patterns, counts = np.unique(given[new if len(new) else known], axis=0, return_counts=True)
    masks = []
    for mask in patterns[np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]]:
        for column in np.argsort(given[known].sum(axis=0), kind="stable"):  # The rarest goes first.
            rows = known[given[known][:, mask].all(axis=1)]
            if len(rows) >= max(FEWEST, len(known) / 4) and np.ptp(values[rows]) > 0:
                break
            mask[column] = False
        masks.append(mask)
    found: list[Case] = []
    untested = np.ones(len(known), bool)
    for mask in [*sorted(masks, key=lambda mask: -mask.sum()), np.zeros(given.shape[1], bool)]:
        fits, trains = (given[rows][:, mask].all(axis=1) for rows in (new, known))
        if fits.any() or (untested & trains).any():
            found.append(Case(mask, known[trains], new[fits]))
            new, untested = new[~fits], untested & ~trains
    return found


def weighted_quantiles(values: np.ndarray, weights: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Conformal: a new value falls below each with that chance, as if it were one more of the sample."""
    order = np.argsort(values, kind="stable")
    one_more = (weights**2).sum() / weights.sum()
    return np.interp(levels, np.cumsum(weights[order]) / (weights.sum() + one_more), values[order])


class Trial:
    """Every model, fitted for one case and tested on its known rows."""

    def __init__(
        self, case: Case, values: np.ndarray, points: np.ndarray, covariates: np.ndarray,
        features: dict[str, list[np.ndarray]], scale: Scale, comparable: np.ndarray, seed: int,
    ) -> None:  # fmt: skip
        """``comparable`` marks the rows that the stated accuracy is for."""
        self.case, self.scale, self.actual = case, scale, values[case.known]
        rows, known = np.concatenate([case.known, case.new]), points[case.known]
        self.km = KDTree(known).query(points[case.new])[0]
        self.comparable = comparable[case.new]
        wanted = self.km[self.comparable]
        self.holdout = holdout.matched(
            known, wanted if len(wanted) else holdout.fold_distances(known)
        )
        y = scale.forth(self.actual)
        self._mean, self._spread = y.mean(), y.std()
        # Last year's value stays in line with this year's, where both are on one scale.
        columns = covariates[rows][:, case.covariates]
        alike = (
            columns.min(axis=0) + scale.offset > 0
            if scale.name == "log"
            else columns.min(axis=0) >= 0
        )
        columns[:, alike] = scale.forth(columns[:, alike])
        self.task = task = models.Task.of(
            (y - y.mean()) / y.std(), points[rows], columns, self.holdout, seed
        )

        def fit(blocks: list[np.ndarray]) -> list[Process]:
            return models.processes(task, [block[rows] for block in blocks])

        self.models = dict(zip(features, runtime.parallel(fit, features.values()), strict=True))
        self._tests = {name: self._run(name, fill=False) for name in features}

    def _run(self, name: str, fill: bool) -> np.ndarray:
        areas = [one for one in self.task.neighbourhoods if len(one.filled) or not fill]
        answers = runtime.parallel(
            lambda one: models.estimates(self.task, self.models[name], one, fill), areas
        )
        return np.vstack(answers)[
            np.argsort(np.concatenate([one.filled if fill else one.tested for one in areas]))
        ]

    def _answers(self, name: str, estimates: np.ndarray) -> np.ndarray:
        """Rows × (estimate, low, high), from how far off the tests were in standard deviations."""
        mean, spread = self._tests[name].T
        levels = np.array([(1 - LEVEL) / 2, (1 + LEVEL) / 2, *_QUANTILES])
        errors = weighted_quantiles((self.task.y - mean) / spread, self.holdout.weights, levels)
        errors[:2] = (
            min(errors[0], 0) * self.holdout.allowance,
            max(errors[1], 0) * self.holdout.allowance,
        )
        errors[2:] -= errors[2:].mean()
        outcomes = self.scale.back(
            self._mean + self._spread * (estimates[:, :1] + estimates[:, 1:] * errors)
        )
        low, high = outcomes[:, 0], outcomes[:, 1]
        answers = np.column_stack([np.clip(outcomes[:, 2:].mean(axis=1), low, high), low, high])
        return np.maximum(answers, 0) if self.actual.min() >= 0 else answers

    def tested(self, name: str) -> np.ndarray:
        """The known rows × (estimate, low, high), each without its own value and those hidden with it."""
        return self._answers(name, self._tests[name])

    def filled(self, name: str) -> np.ndarray:
        """The same for the rows to fill in."""
        return (
            self._answers(name, self._run(name, fill=True))
            if len(self.case.new)
            else np.empty((0, 3))
        )

    def plain_mean(self) -> np.ndarray:
        """For each known row, the mean of the values that are not hidden with it."""
        blocks, block = self.holdout.blocks, self.holdout.block
        sums = np.array([*(self.actual[rows].sum() for rows in blocks), 0])[block]
        sizes = np.array([*map(len, blocks), 1])[block]
        return (self.actual.sum() - np.where(block < 0, self.actual, sums)) / (len(block) - sizes)
