"""Which named features explain a value, beyond what its neighbours' values do."""

from statistics import NormalDist

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular

from placelore.atlas.analysis.interpolation.holdout import Locations
from placelore.atlas.analysis.interpolation.kriging import Process, Term
from placelore.atlas.analysis.interpolation.models import Task

_MOST = 5  # No more features than this are reported.
_SIGNIFICANCE = 0.05
_LEAST_LEFT = 0.01  # A feature with less of its variance left only repeats those already taken.
_KRIGING_PARAMETERS = 3  # Each costs a degree of freedom.


def mattered(task: Task, named: pd.DataFrame) -> list[dict[str, object]]:
    """Choose the features that explain the most, one at a time, by generalised least squares.

    A feature is taken while it does more than the best of so many would by chance, one time in
    twenty. Features count by their ranks, so their scales and outliers do not matter.

    Args:
        task: The known values and their positions.
        named: A column for each feature, and a row for each known value.

    Returns:
        For each feature taken: its name, its ``effect`` (whether values are higher or lower where
        it is high), and the share that it ``explains`` of what kriging on position leaves.
    """
    # Further rows at one position would pass for further evidence.
    locations = Locations.of(task.points[task.sample])
    rows = task.sample[locations.first_rows]
    ranks = named.iloc[rows].rank()
    centred_ranks = np.nan_to_num((ranks - ranks.mean()).to_numpy(np.float64))

    # Dividing by the root of the kriging covariance takes out what neighbours have in common.
    process = Process.fitted([Term(spaces=(task.position,))], task.y, rows)
    covariance = process.covariance(rows, rows) + process.noise * np.eye(len(rows))
    root = np.linalg.cholesky(covariance)
    y = solve_triangular(root, task.y[rows], lower=True)
    x = solve_triangular(root, centred_ranks, lower=True)

    feature_count = x.shape[1]
    total_squares = y @ y
    squares_at_first = (x**2).sum(axis=0)
    # The critical value of χ² with one degree of freedom, with Bonferroni's correction.
    tail = _SIGNIFICANCE / 2 / max(feature_count, 1)
    critical = NormalDist().inv_cdf(1 - tail) ** 2

    chosen: list[dict[str, object]] = []
    for taken in range(min(_MOST, feature_count)):
        # A feature's gain is how far it would lower the sum of squares of y: (y · x)² / (x · x).
        squares_left = (x**2).sum(axis=0)
        adds_something = squares_left > _LEAST_LEFT * squares_at_first
        gains = (y @ x) ** 2 / np.where(adds_something, squares_left, np.inf)
        best = int(gains.argmax())

        # The likelihood ratio test asks that freedom × log(squares before / after) ≥ critical.
        freedom = max(len(rows) - taken - _KRIGING_PARAMETERS, 1)
        least_gain = (y @ y) * (1 - np.exp(-critical / freedom))
        if gains[best] < least_gain:
            break
        effect = "higher" if y @ x[:, best] > 0 else "lower"
        explains = float(gains[best] / total_squares)
        chosen.append({"feature": named.columns[best], "effect": effect, "explains": explains})

        # What this feature explains is taken out of the value, and out of the other features.
        axis = x[:, best] / np.sqrt(squares_left[best])
        y = y - axis * (axis @ y)
        x = x - np.outer(axis, axis @ x)
    return chosen
