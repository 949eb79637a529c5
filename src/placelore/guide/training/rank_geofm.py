"""``rank-geofm`` (Li, Cong, Li, Pham and Krishnaswamy 2015)."""

from typing import Any

import numpy as np

from placelore import runtime
from placelore.guide.log import Log
from placelore.guide.training import als
from placelore.guide.training.geography import averaging, nearest
from placelore.guide.training.schedule import Schedule, shuffled
from placelore.kernels.pairwise import rank_steps


def train(log: Log, settings: dict[str, Any], seed: int) -> dict[str, np.ndarray]:
    """A user has two vectors: one meets a place's own, the other the distance-weighted sum of its neighbours'."""
    plan, dim, epochs = Schedule(log, seed), settings["dim"], settings["epochs"]
    found, km = nearest(shuffled(log.points, plan.place_row), settings["neighbours"])
    neighbours = averaging(found, 1 / (0.5 + km), log.n_places)
    users, geo_users, places = (als.start(n, dim, plan.rng) for n in (log.n_users, log.n_users, log.n_places))
    rules = (settings["margin"], settings["geo_share"], settings["tries"])
    with runtime.progress("Ranking places", epochs) as advance:
        for epoch in range(epochs):
            rate = settings["rate"] * min(1.0, 2 * (1 - epoch / epochs))
            plan.epoch(rank_steps, users, places, geo_users, neighbours @ places, rate, *rules)
            advance(1)
    seen = (log.visits.lengths() > 0)[:, None]
    return {
        "user_factors": np.hstack([users[:, :dim], geo_users[:, :dim]])[plan.user_row] * seen,
        "place_factors": np.hstack([places[:, :dim], (neighbours @ places)[:, :dim]])[plan.place_row],
    }
