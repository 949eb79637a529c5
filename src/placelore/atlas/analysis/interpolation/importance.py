"""Which named features explain a value, beyond what its neighbours' values do."""

from statistics import NormalDist

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular

from placelore.atlas.analysis.interpolation.holdout import Locations
from placelore.atlas.analysis.interpolation.kriging import Process, Term
from placelore.atlas.analysis.interpolation.models import Task

_MOST = 5
_SIGNIFICANCE = 0.05
_LEAST_LEFT = 0.01  # A feature with less of its variance left only repeats those already taken.
_KRIGING_PARAMETERS = 3


def mattered(task: Task, named: pd.DataFrame) -> list[dict[str, object]]:
    """Forward selection by generalised least squares. ``named`` has a row for each known row.

    A feature is taken while it does more than the best of so many would by chance, one time in
    twenty. ``explains`` is its share of what kriging on position leaves unexplained.
    """
    # Further rows at one position would pass for further evidence.
    rows = task.sample[Locations.of(task.points[task.sample]).first_rows]
    ranks = named.iloc[rows].rank()
    centred_ranks = np.nan_to_num((ranks - ranks.mean()).to_numpy(np.float64))

    # Dividing by the root of the kriging covariance takes out what neighbours have in common.
    process = Process.fitted([Term(spaces=(task.position,))], task.y, rows)
    root = np.linalg.cholesky(process.covariance(rows, rows) + process.noise * np.eye(len(rows)))
    y = solve_triangular(root, task.y[rows], lower=True)
    x = solve_triangular(root, centred_ranks, lower=True)

    features = x.shape[1]
    total = y @ y
    sizes = (x**2).sum(axis=0)
    # The likelihood ratio test, with Bonferroni's correction for the number of features.
    critical = NormalDist().inv_cdf(1 - _SIGNIFICANCE / 2 / max(features, 1)) ** 2
    found: list[dict[str, object]] = []
    for taken in range(min(_MOST, features)):
        left = (x**2).sum(axis=0)
        gains = (y @ x) ** 2 / np.where(left > _LEAST_LEFT * sizes, left, np.inf)
        best = int(gains.argmax())
        freedom = max(len(rows) - taken - _KRIGING_PARAMETERS, 1)
        if gains[best] < y @ y * (1 - np.exp(-critical / freedom)):
            break
        effect = "higher" if y @ x[:, best] > 0 else "lower"
        explains = float(gains[best] / total)
        found.append({"feature": named.columns[best], "effect": effect, "explains": explains})

        # What this feature explains is taken out of the value, and out of the other features.
        axis = x[:, best] / np.sqrt(left[best])
        y = y - axis * (axis @ y)
        x = x - np.outer(axis, axis @ x)
    return found
