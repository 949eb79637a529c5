"""The models that ``predict`` compares, and how they work through many rows, a part at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from placelore import runtime
from placelore.atlas.analysis.interpolation.holdout import ALONE, Holdout, Locations, rows_by_group
from placelore.atlas.analysis.interpolation.kriging import Normal, Posterior, Process, Term
from placelore.metrics import regression

# With more known rows than this, each tile of them is kriged in a moving neighbourhood.
_ALL_AT_ONCE = 1600
_TILE = 150
_NEAR = 320  # The rows of a neighbourhood that are in or near its tile.
_NEAR_EACH = 20  # They are among so many nearest to each row of the tile.
_AFAR = 100  # Its further rows, from anywhere.
# The variances and ranges are fitted on a sample: some clumps of rows, and some scattered ones.
_CLUMPS = 10
_IN_A_CLUMP = 50
_SCATTERED = 200
_TREND_FOLDS = 5
_PIECE = 2000


@dataclass(frozen=True)
class Neighbourhood:
    rows: np.ndarray  # The known rows that the estimates rest on, in order.
    tested: np.ndarray  # Those of them that are tested here.
    filled: np.ndarray  # The rows that are filled in here.


@dataclass(frozen=True)
class Task:
    """What every model is given. Rows are numbered with the known ones first."""

    y: np.ndarray  # Of the known rows, with mean 0 and variance 1.
    points: np.ndarray
    locations: Locations
    covariates: np.ndarray
    neighbourhoods: list[Neighbourhood]
    sample: np.ndarray  # The known rows that choose the variances and ranges.

    @classmethod
    def of(cls, y: np.ndarray, points: np.ndarray, covariates: np.ndarray, seed: int) -> "Task":
        random = np.random.default_rng(seed)
        known = KDTree(points[: len(y)])
        sample = _sample(known, random)
        neighbourhoods = _neighbourhoods(known, points[len(y) :], random)
        return cls(y, points, Locations.of(points), covariates, neighbourhoods, sample)

    @property
    def position(self) -> np.ndarray:
        """The points, in units of the range that a fit starts from: half the known ones' spread."""
        spread_km = np.sqrt(self.points[self.sample].var(axis=0).sum())
        return self.points / max(spread_km / 2, 1e-3)


def _sample(known: KDTree, random: np.random.Generator) -> np.ndarray:
    """Clumps show how the value varies over short distances, and scattered rows over long ones."""
    if known.n <= _CLUMPS * _IN_A_CLUMP + _SCATTERED:
        return np.arange(known.n)
    parts = rows_by_group(regression.spatial_groups(known.data, _CLUMPS), _CLUMPS)
    middles = [random.choice(rows) for rows in parts]
    _, clumps = known.query(known.data[middles], _IN_A_CLUMP)
    return np.union1d(clumps, random.choice(known.n, _SCATTERED))


def _neighbourhoods(
    known: KDTree, new: np.ndarray, random: np.random.Generator
) -> list[Neighbourhood]:
    """One for each tile of known rows. A row to fill in goes with the nearest known one."""
    if known.n <= _ALL_AT_ONCE:
        everything = np.arange(known.n)
        return [Neighbourhood(everything, everything, known.n + np.arange(len(new)))]

    count = known.n // _TILE
    tile = regression.spatial_groups(known.data, count)
    _, nearest_known = known.query(new)
    tested_by_tile = rows_by_group(tile, count)
    filled_by_tile = rows_by_group(tile[nearest_known], count)
    found = []
    for tested, filled in zip(tested_by_tile, filled_by_tile, strict=True):
        km, near = known.query(known.data[tested], _NEAR_EACH)
        nearest_first = near.ravel()[np.argsort(km.ravel(), kind="stable")]
        _, first_mentions = np.unique(nearest_first, return_index=True)
        nearby = nearest_first[np.sort(first_mentions)][:_NEAR]
        afar = random.integers(0, known.n, _AFAR)
        rows = np.unique(np.concatenate([tested, nearby, afar]))
        found.append(Neighbourhood(rows, tested, known.n + filled))
    return found


def standardised(columns: np.ndarray, known: int) -> np.ndarray:
    """Columns that have equal variances among the known rows, which sum to one.

    The known rows are the first. A column that is constant among them is dropped.
    """
    columns = columns.astype(np.float64) - columns[:known].mean(axis=0, dtype=np.float64)
    spread = columns[:known].std(axis=0)
    varied = spread > 1e-9
    return columns[:, varied] / (spread[varied] * np.sqrt(max(varied.sum(), 1)))


def processes(task: Task, features: Sequence[np.ndarray]) -> list[Process]:
    """One model, as processes whose estimates are averaged.

    Two rows lie at a distance d. They have the covariates z and z′, whose ranks are q and q′, and
    each block of features gives them x and x′. Each term has its own variance, and its own r or s.

    ==========================  ===============================================================
    exp(−d/r)                   Nearness. Kriging on position has this term alone.
    [d = 0]                     What the rows at one position share, if there are such rows.
    z·z′  and  exp(−|q−q′|/s)   The covariates' effect: a straight line, and a curve.
    x·x′                        Each block's effect, which is the same everywhere.
    (x·x′)·exp(−d/r)            In one process: how the first block's effect varies over the city.
    exp(−d/r − |x−x′|/s)        In the other: rows that are both near and alike.
    ==========================  ===============================================================
    """
    known = len(task.y)
    position = task.position
    terms = [Term(spaces=(position,))]
    if len(np.unique(task.locations.of_row[:known])) < known:
        terms.append(Term(groups=task.locations.of_row))

    covariates = standardised(task.covariates, known)
    if covariates.size:
        ranks = [np.searchsorted(np.sort(column[:known]), column) for column in covariates.T]
        terms.append(Term(covariates))
        terms.append(Term(spaces=(standardised(np.column_stack(ranks), known),)))

    blocks = [standardised(_within_known_range(block, known), known) for block in features]
    blocks = [block for block in blocks if block.size]
    if not blocks:
        return [Process.fitted(terms, task.y, task.sample)]

    terms += [Term(block) for block in blocks]
    if known > _ALL_AT_ONCE:
        terms.append(Term(_trend(task, np.hstack(blocks))))
    first_block = blocks[0]
    varying_effect = Term(first_block, spaces=(position,))
    near_and_alike = Term(spaces=(position, first_block))
    return [
        Process.fitted([*terms, varying_effect], task.y, task.sample),
        Process.fitted([*terms, near_and_alike], task.y, task.sample),
    ]


def _within_known_range(block: np.ndarray, known: int) -> np.ndarray:
    """A feature's effect is not carried beyond the values that the known rows have."""
    return np.clip(block, block[:known].min(axis=0), block[:known].max(axis=0))


def _trend(task: Task, x: np.ndarray) -> np.ndarray:
    """What all the known rows teach of the features, which no neighbourhood sees.

    It is a ridge regression's estimate, out of fold. A row to fill in is in the fold of the nearest
    known one, so that its trend has not seen its neighbours either.
    """
    known = len(task.y)
    first_rows = task.locations.first_rows
    known_points = task.points[first_rows[first_rows < known]]
    count = min(_TREND_FOLDS**2, len(known_points))
    _, nearest = KDTree(known_points).query(task.points)
    groups = regression.spatial_groups(known_points, count)[nearest]

    def ridge(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        train = train[train < known]
        inner_folds = groups[train] // _TREND_FOLDS
        return regression.tuned_ridge(x[train], task.y[train], inner_folds, x[test])

    folds = regression.folds_of(groups % _TREND_FOLDS)
    return regression.out_of_fold(ridge, folds)[:, None]


class Kriged(NamedTuple):
    tested: Normal  # The known rows, each without the values that are hidden with it.
    filled: Normal  # The rows to fill in, if they were asked for.


def krige(task: Task, model: Sequence[Process], holdout: Holdout, fill: bool) -> Kriged:
    """Test a model on the known rows and, with ``fill``, apply it to the others."""
    known = len(task.y)
    count = len(task.points) if fill else known
    mean = np.zeros(count)
    sd = np.zeros(count)

    def add(rows: np.ndarray, expected: Normal) -> None:
        mean[rows] += expected.mean / len(model)
        sd[rows] += expected.sd / len(model)

    # Each row belongs to one neighbourhood, so no two threads write to the same row.
    def work(around: Neighbourhood) -> None:
        for process in model:
            posterior = Posterior(process, task.y, around.rows)
            add(around.tested, _tested(posterior, holdout, around))
            if fill:
                for piece in np.split(around.filled, range(_PIECE, len(around.filled), _PIECE)):
                    add(piece, posterior.at(piece))

    runtime.parallel(work, task.neighbourhoods)
    return Kriged(Normal(mean[:known], sd[:known]), Normal(mean[known:], sd[known:]))


def _tested(posterior: Posterior, holdout: Holdout, around: Neighbourhood) -> Normal:
    """The neighbourhood's own known rows, each estimated with its block hidden."""
    alone = posterior.each_alone()
    own = np.searchsorted(around.rows, around.tested)
    mean = alone.mean[own]
    sd = alone.sd[own]
    block = holdout.block[around.tested]
    for number in np.unique(block[block != ALONE]):
        hidden = np.flatnonzero(np.isin(around.rows, holdout.blocks[number]))
        expected = posterior.without(hidden)
        wanted = block == number
        among_hidden = np.searchsorted(around.rows[hidden], around.tested[wanted])
        mean[wanted] = expected.mean[among_hidden]
        sd[wanted] = expected.sd[among_hidden]
    return Normal(mean, sd)
