"""The models that ``predict`` compares, and how they work through many rows, a part at a time."""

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
_LEAST_SPREAD = 1e-3  # Of rows that are all but the same.


class Features(NamedTuple):
    """What one model knows of the rows, besides their positions and covariates.

    Attributes:
        blocks: Each is rows × columns, on which the value depends as in a linear regression. All
            the columns of a block count alike.
        weighted: One more such block, whose columns count by their variances, which sum to one.
        likeness: Rows × coordinates, likewise. Rows that are near each other there are alike.
    """

    blocks: list[np.ndarray]
    weighted: np.ndarray | None = None
    likeness: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Features":
        weighted = None if self.weighted is None else self.weighted[rows]
        likeness = None if self.likeness is None else self.likeness[rows]
        return Features([block[rows] for block in self.blocks], weighted, likeness)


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


def standardised(columns: np.ndarray, known: slice | np.ndarray) -> np.ndarray:
    """Columns that have equal variances among the known rows, which sum to one.

    A column that is constant among those rows is dropped.
    """
    columns = columns.astype(np.float64) - columns[known].mean(axis=0, dtype=np.float64)
    spread = columns[known].std(axis=0)
    varied = spread > 1e-9
    return columns[:, varied] / (spread[varied] * np.sqrt(max(varied.sum(), 1)))


def normalised(columns: np.ndarray, known: slice | np.ndarray) -> np.ndarray:
    """Columns whose variances among the known rows keep their proportions, and sum to one."""
    columns = columns.astype(np.float64) - columns[known].mean(axis=0, dtype=np.float64)
    spread = np.sqrt(columns[known].var(axis=0).sum())
    return columns / max(spread, _LEAST_SPREAD)


def ranked(columns: np.ndarray, known: slice | np.ndarray) -> np.ndarray:
    """Each number's rank among those of the known rows, standardised. A blank ranks midway."""
    ranks = np.zeros(columns.shape)
    for rank, column in zip(ranks.T, columns.T, strict=True):
        is_blank = np.isnan(column)
        ordered = np.sort(column[known][~is_blank[known]])
        below = np.searchsorted(ordered, column, "left")
        above = len(ordered) - np.searchsorted(ordered, column, "right")
        rank[:] = np.where(is_blank, 0, below - above)
    return standardised(ranks, known)


def process_for(task: Task, features: Features) -> Process:
    """Fit one model.

    Two rows lie at a distance d. They have the covariates z and z′, whose ranks are q and q′. Each
    block of features gives them x and x′, and their likeness has the coordinates h and h′. Each
    term has its own variance, and its own r or s.

    ==========================  ===============================================================
    exp(−d/r)                   Nearness. Kriging on position has this term alone.
    [d = 0]                     What the rows at one position share, if there are such rows.
    z·z′  and  exp(−|q−q′|/s)   The covariates' effect: a straight line, and a curve.
    x·x′                        Each block's effect, the weighted one's too. It is the same
                                everywhere.
    exp(−d/r − |h−h′|/s)        Rows that are both near and alike.
    ==========================  ===============================================================
    """
    known_count = len(task.y)
    known = slice(known_count)
    position = task.position
    terms = [Term(spaces=(position,))]
    if len(np.unique(task.locations.of_row[known])) < known_count:
        terms.append(Term(groups=task.locations.of_row))

    covariates = standardised(task.covariates, known)
    if covariates.size:
        terms.append(Term(covariates))
        terms.append(Term(spaces=(ranked(covariates, known),)))

    blocks = [standardised(_within_known_range(block, known), known) for block in features.blocks]
    blocks = [block for block in blocks if block.size]
    terms += [Term(block) for block in blocks]
    if blocks and known_count > _ALL_AT_ONCE:
        terms.append(Term(_trend(task, np.hstack(blocks))))
    if features.weighted is not None and features.weighted.size:
        terms.append(Term(features.weighted))
    if blocks and features.likeness is not None:
        terms.append(Term(spaces=(position, features.likeness)))
    return Process.fitted(terms, task.y, task.sample)


def _within_known_range(block: np.ndarray, known: slice) -> np.ndarray:
    """A feature's effect is not carried beyond the values that the known rows have."""
    return np.clip(block, block[known].min(axis=0), block[known].max(axis=0))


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


def tested(task: Task, process: Process, holdout: Holdout) -> Normal:
    """Estimate each known row without the values that are hidden with it."""

    def work(around: Neighbourhood) -> Normal:
        return _tested(Posterior(process, task.y, around.rows), holdout, around)

    parts = runtime.parallel(work, task.neighbourhoods)
    return _in_order(parts, [around.tested for around in task.neighbourhoods])


def filled(task: Task, process: Process) -> Normal:
    """Estimate the rows to fill in, of which there must be some."""

    def work(around: Neighbourhood) -> Normal:
        posterior = Posterior(process, task.y, around.rows)
        pieces = np.split(around.filled, range(_PIECE, len(around.filled), _PIECE))
        return Normal(*np.hstack([posterior.at(piece) for piece in pieces]))

    needed = [around for around in task.neighbourhoods if len(around.filled)]
    return _in_order(runtime.parallel(work, needed), [around.filled for around in needed])


def _in_order(parts: list[Normal], rows: list[np.ndarray]) -> Normal:
    """Join the estimates of some neighbourhoods, and sort them by their rows."""
    order = np.argsort(np.concatenate(rows))
    return Normal(*np.hstack(parts)[:, order])


def _tested(posterior: Posterior, holdout: Holdout, around: Neighbourhood) -> Normal:
    """The neighbourhood's own known rows, each estimated with its block hidden."""
    alone = posterior.each_alone()
    own = np.searchsorted(around.rows, around.tested)
    mean = alone.mean[own]
    sd = alone.sd[own]
    block = holdout.block[around.tested]
    for number in np.unique(block[block != ALONE]):
        hidden = np.flatnonzero(np.isin(around.rows, holdout.blocks[number], kind="table"))
        expected = posterior.without(hidden)
        wanted = block == number
        among_hidden = np.searchsorted(around.rows[hidden], around.tested[wanted])
        mean[wanted] = expected.mean[among_hidden]
        sd[wanted] = expected.sd[among_hidden]
    return Normal(mean, sd)
