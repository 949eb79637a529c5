"""The models that ``predict`` compares, and how they work through many rows in moving neighbourhoods."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from placelore.atlas.analysis.filling.holdout import Holdout
from placelore.atlas.analysis.filling.kriging import Posterior, Process, Term
from placelore.metrics import regression

_ALL_AT_ONCE = 1600  # Known rows. With more, each tile of them is worked on with those near it and a few from afar.
_TILE, _NEAR, _AFAR = 150, 320, 100
_CLUMPS, _CLUMP = 10, 70  # The rows that choose the variances and ranges, where there are more.
_PIECE = 2000


@dataclass(frozen=True)
class Neighbourhood:
    rows: np.ndarray  # Known rows that the estimates rest on, in order.
    tested: np.ndarray  # Those of them that are tested here.
    filled: np.ndarray  # The rows that are filled in here.


@dataclass(frozen=True)
class Task:
    """Rows are numbered with the known ones first."""

    y: np.ndarray  # Of the known rows, with mean 0 and variance 1.
    points: np.ndarray
    covariates: np.ndarray
    holdout: Holdout
    neighbourhoods: list[Neighbourhood]
    sample: np.ndarray

    @classmethod
    def of(
        cls, y: np.ndarray, points: np.ndarray, covariates: np.ndarray, holdout: Holdout, seed: int
    ) -> "Task":
        known, random = points[: len(y)], np.random.default_rng(seed)
        tree, everything = KDTree(known), np.arange(len(y))
        sample = everything
        if len(y) > _CLUMPS * _CLUMP:
            middles = [
                random.choice(rows)
                for rows in _parted(regression.spatial_groups(known, _CLUMPS), _CLUMPS)
            ]
            sample = np.union1d(
                tree.query(known[middles], _CLUMP - 20)[1], random.choice(len(y), 20 * _CLUMPS)
            )
        count = 1 if len(y) <= _ALL_AT_ONCE else len(y) // _TILE
        tile = regression.spatial_groups(known, count)
        neighbourhoods = []
        new = _parted(tile[tree.query(points[len(y) :])[1]], count)
        for tested, filled in zip(_parted(tile, count), new, strict=True):
            rows = tested
            if count > 1:
                km, near = tree.query(known[tested], 20)
                nearest = near.ravel()[np.argsort(km.ravel(), kind="stable")]
                nearest = nearest[np.sort(np.unique(nearest, return_index=True)[1])][:_NEAR]
                rows = np.unique(
                    np.concatenate([tested, nearest, random.integers(0, len(y), _AFAR)])
                )
            neighbourhoods.append(Neighbourhood(rows, tested, len(y) + filled))
        return cls(y, points, covariates, holdout, neighbourhoods, sample)

    @property
    def place(self) -> np.ndarray:
        """The points, in units of the range that a fit starts from: half the spread of the known ones."""
        return self.points / max(np.sqrt(self.points[self.sample].var(axis=0).sum()) / 2, 1e-3)


def _parted(groups: np.ndarray, count: int) -> list[np.ndarray]:
    return np.split(
        np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups, minlength=count))[:-1]
    )


def standardised(columns: np.ndarray, known: int) -> np.ndarray:
    """Columns with equal variance among the first rows, and a sum of variances of one."""
    columns = columns.astype(np.float64) - columns[:known].mean(axis=0, dtype=np.float64)
    spread = columns[:known].std(axis=0)
    varied = spread > 1e-9
    return columns[:, varied] / (spread[varied] * np.sqrt(max(varied.sum(), 1)))


def processes(task: Task, features: Sequence[np.ndarray]) -> list[Process]:
    """Kriging on position and the covariates. Features make two processes, whose estimates are averaged.

    In one, the features' effects vary over the city. In the other, rows are alike if they are near and look alike.
    That is so for the first block of features. Each further block has one effect everywhere.
    """
    known, place = len(task.y), task.place
    terms = [Term(spaces=(place,))]
    covariates = standardised(task.covariates, known)
    if covariates.size:
        ordered = np.sort(covariates[:known], axis=0)
        ranks = np.column_stack([*map(np.searchsorted, ordered.T, covariates.T)])
        terms += [Term(covariates), Term(spaces=(standardised(ranks, known),))]
    forms = [terms]
    seen = (
        np.clip(block, block[:known].min(axis=0), block[:known].max(axis=0)) for block in features
    )
    if blocks := [x for block in seen if (x := standardised(block, known)).size]:
        trend = [_trend(task, np.hstack(blocks))] if known > _ALL_AT_ONCE else []
        terms = [*terms, *map(Term, blocks + trend)]
        forms = [[*terms, Term(blocks[0], (place,))], [*terms, Term(spaces=(place, blocks[0]))]]
    return [Process.fitted(form, task.y, task.sample) for form in forms]


def _trend(task: Task, x: np.ndarray) -> np.ndarray:
    """What all the known rows teach of the features, which no neighbourhood sees: a ridge, out of fold.

    A row to fill in is in the fold of the nearest known one, so that its trend has not seen its neighbours either.
    """
    known = len(task.y)
    groups = regression.spatial_groups(task.points[:known], 25)
    groups = np.append(groups, groups[KDTree(task.points[:known]).query(task.points[known:])[1]])

    def ridge(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        train = train[train < known]
        return regression.tuned_ridge(x[train], task.y[train], groups[train] // 5, x[test])

    return regression.out_of_fold(ridge, regression.folds_of(groups % 5))[:, None]


def estimates(task: Task, model: list[Process], around: Neighbourhood, fill: bool) -> np.ndarray:
    """Rows × (mean, standard deviation): for the neighbourhood's rows to fill, or else for its tests."""
    answers = []
    for process in model:
        posterior = Posterior(process, task.y, around.rows)
        if fill:
            pieces = np.split(around.filled, range(_PIECE, len(around.filled), _PIECE))
            answers.append(np.vstack([posterior.at(piece) for piece in pieces]))
        else:
            answers.append(_tests(posterior, task.holdout, around))
    return np.mean(answers, axis=0)


def _tests(posterior: Posterior, holdout: Holdout, around: Neighbourhood) -> np.ndarray:
    answer, block = np.empty((len(around.tested), 2)), holdout.block[around.tested]
    answer[:] = posterior.each_alone()[np.searchsorted(around.rows, around.tested)]
    for number in np.unique(block[block >= 0]):
        hidden = np.flatnonzero(np.isin(around.rows, holdout.blocks[number]))
        wanted = block == number
        answer[wanted] = posterior.without(hidden)[
            np.searchsorted(around.rows[hidden], around.tested[wanted])
        ]
    return answer
