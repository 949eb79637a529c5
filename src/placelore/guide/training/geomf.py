"""``geomf`` (Lian et al. 2014): WRMF, plus each user's activity in grid cells times each place's influence on them."""

from typing import Any

import numpy as np
from scipy import sparse

from placelore import runtime
from placelore.guide.log import Log
from placelore.guide.training import als
from placelore.guide.training.assemble import pieces
from placelore.kernels.als import solve_activity
from placelore.spatial.sphere import EARTH_RADIUS_KM

_KM_A_DEGREE = EARTH_RADIUS_KM * np.pi / 180


def influence(log: Log, cell_km: float) -> tuple[np.ndarray, np.ndarray]:
    """The nine cells round each place, and its Gaussian influence on them. Rows of cells run along the parallels."""
    lat, lon = (np.nan_to_num(log.places[name].to_numpy(float))[:, None] for name in ("lat", "lon"))
    north, east = np.divmod(np.arange(9), 3)
    y = (lat + 90) * _KM_A_DEGREE / cell_km
    row = np.floor(y) + north - 1
    circle = np.maximum(np.round(360 * _KM_A_DEGREE / cell_km * np.sin((row + 0.5) * cell_km / EARTH_RADIUS_KM)), 3)
    x = (lon + 180) / 360 * circle
    column = np.floor(x) + east - 1
    weights = np.exp(-((y - row - 0.5) ** 2 + (x - column - 0.5) ** 2) / (2 * 0.6**2))
    weights *= log.located[:, None] / np.linalg.norm(weights, axis=1, keepdims=True)
    cells = np.unique(row.astype(np.int64) * 2**31 + (column % circle).astype(np.int64), return_inverse=True)[1]
    return cells.reshape(-1, 9).astype(np.int32), weights.astype(np.float32)


def train(log: Log, settings: dict[str, Any], seed: int) -> dict[str, np.ndarray]:
    """Alternate between the factors, fitted to what the activity leaves unexplained, and the activity."""
    dim, penalty = settings["dim"], settings["penalty"]
    cells, shares = influence(log, settings["cell_km"])
    reaches = sparse.csr_array((shares.ravel(), cells.ravel(), np.arange(log.n_places + 1, dtype=np.int32) * 9))
    overlap = (reaches.T @ reaches).tocsr()
    weights = als.confidence(log, settings["alpha"])
    by_place, transposed = weights.T.tocsr(), np.argsort(weights.indices, kind="stable")
    activity = (weights @ reaches).tocsr()
    activity.sort_indices()
    activity.data[:] = 0
    users, places = als.factorise(weights, dim, penalty, 2, seed)
    reach = np.zeros(weights.nnz, np.float32)

    def improve_activity() -> None:
        error = 1 + weights.data * (1 - als.dots_at(weights, users, places))
        pull = als.dots_at(activity, users, reaches.T @ places) + np.float32(settings["sparsity"])
        visits = (weights.indptr, weights.indices, weights.data, error, cells, shares)
        grid = (overlap.indptr, overlap.indices, overlap.data, activity.indptr, activity.indices, activity.data)
        rest = (pull, max(settings["geo_penalty"], 1e-6), 2, reach)
        runtime.parallel(lambda piece: solve_activity(*piece, *visits, *grid, *rest), pieces(weights.indptr))

    with runtime.progress("Factorising", settings["iterations"]) as advance:
        for _ in range(settings["iterations"]):
            improve_activity()
            target = 1 + weights.data * (1 - reach)
            als.solve(by_place, places, users, dim, penalty, target[transposed], -(reaches @ (activity.T @ users)))
            als.solve(weights, users, places, dim, penalty, target, -(activity @ (reaches.T @ places)))
            advance(1)
    activity.eliminate_zeros()
    return {
        "user_factors": users[:, :dim], "place_factors": places[:, :dim], "place_cells": cells,
        "place_influence": shares, "activity_offsets": activity.indptr.astype(np.int64),
        "activity": activity.indices.astype(np.int32), "activity_weights": activity.data,
    }  # fmt: skip
