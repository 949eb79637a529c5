"""Which named features explain a value, beyond what its neighbours' values do."""

from statistics import NormalDist

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular

from placelore.atlas.analysis.filling.kriging import Process, Term
from placelore.atlas.analysis.filling.models import Task

_MOST = 5


def mattered(task: Task, named: pd.DataFrame) -> list[dict[str, object]]:
    """Forward selection by generalised least squares. ``named`` has a row for each known row.

    A feature is taken while it does more than the best of so many would by chance, one time in twenty. ``explains``
    is its share of what kriging on position leaves unexplained.
    """
    rows, named = task.sample, named.iloc[task.sample]
    process = Process.fitted([Term(spaces=(task.place,))], task.y, rows)
    factor = np.linalg.cholesky(process.covariance(rows, rows) + process.noise * np.eye(len(rows)))
    ranks = np.nan_to_num((named.rank() - named.rank().mean()).to_numpy(np.float64))
    y, x = (solve_triangular(factor, values, lower=True) for values in (task.y[rows], ranks))
    whole, sizes, found = y @ y, (x**2).sum(axis=0), []
    least = NormalDist().inv_cdf(1 - 0.025 / max(x.shape[1], 1)) ** 2
    for taken in range(min(_MOST, x.shape[1])):
        left = (x**2).sum(axis=0)
        gains = (y @ x) ** 2 / np.where(left > 0.01 * sizes, left, np.inf)
        best = int(gains.argmax())
        if gains[best] >= y @ y * (1 - np.exp(-least / max(len(rows) - taken - 3, 1))):
            effect = "higher" if y @ x[:, best] > 0 else "lower"
            found.append(
                {
                    "feature": named.columns[best],
                    "effect": effect,
                    "explains": float(gains[best] / whole),
                }
            )
            axis = x[:, best] / np.sqrt(left[best])
            y, x = y - axis * (axis @ y), x - np.outer(axis, axis @ x)
        else:
            break
    return found
