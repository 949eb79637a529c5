"""``rank-geofm`` (Li, Cong, Li, Pham and Krishnaswamy 2015)."""

from typing import Self

import numpy as np

from placelore import runtime
from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.methods.base import Run
from placelore.guide.methods.factors import Factors
from placelore.settings import MAX_DIM, number
from placelore.storage import saved

_FOLD_IN_PENALTY = 0.01


@saved("guide.rank-geofm.settings")
class RankGeoFmSettings:
    dim: int = number(64, 1, MAX_DIM)
    rate: float = number(0.01, 1e-6, 1)
    epochs: int = number(60, 1, 10_000)
    margin: float = number(0.3, 0, 2)
    geo_share: float = number(0.2, 0, 1)
    neighbours: int = number(50, 1, 300)
    tries: int = number(100, 1, 2000)
    near_km: float = number(0.5, 0.001, 1000)  # A neighbour this far away weighs half.


@saved("guide.rank-geofm")
class RankGeoFm(Factors):
    """A user has two vectors: one meets a place's own, the other the distance-weighted sum of its neighbours'."""

    name, Settings, cites = "rank-geofm", RankGeoFmSettings, ("alike", "near", "popular")

    @classmethod
    def fit(cls, data: Interactions, settings: RankGeoFmSettings, run: Run) -> Self:
        from placelore.guide.data.geography import averaging, nearest
        from placelore.guide.methods import als
        from placelore.guide.methods.schedule import Schedule, shuffled
        from placelore.kernels.pairwise import rank_steps

        plan, dim, epochs = Schedule(data, run.seed), settings.dim, settings.epochs
        found, km = nearest(shuffled(data.places.points, plan.place_row), settings.neighbours)
        neighbours = averaging(found, 1 / (settings.near_km + km), data.n_places)
        users, geo_users, places = (
            als.start(n, dim, plan.rng) for n in (data.n_users, data.n_users, data.n_places)
        )
        rules = (settings.margin, settings.geo_share, settings.tries)
        with runtime.progress("Ranking places", epochs) as advance:
            for epoch in range(epochs):
                rate = settings.rate * min(1.0, 2 * (1 - epoch / epochs))
                plan.epoch(rank_steps, users, places, geo_users, neighbours @ places, rate, *rules)
                advance(1)
        seen = (data.visits.lengths() > 0)[:, None]
        users = np.hstack([users[:, :dim], geo_users[:, :dim]])[plan.user_row] * seen
        return cls(
            data,
            settings,
            users,
            np.hstack([places[:, :dim], (neighbours @ places)[:, :dim]])[plan.place_row],
        )

    @classmethod
    def strengths(cls, data: Interactions) -> dict[str, float]:
        return {"margin": RankGeoFmSettings.margin}

    def fold_in(self, person: Person) -> np.ndarray:
        return self.by_ranking(person, np.zeros(self.users.shape[1], np.float32), _FOLD_IN_PENALTY)
