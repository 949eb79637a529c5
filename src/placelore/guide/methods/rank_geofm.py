"""``rank-geofm`` (Li, Cong, Li, Pham and Krishnaswamy 2015): a pairwise loss with geography.

A user has two vectors, and a place has one:

    score = user · place  +  user's geographical vector · the mean of the place's neighbours

For each visit, training draws unvisited places until one scores within a margin of the visited
one. The fewer draws that takes, the worse the visited place ranks, and the longer the step.
"""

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
    """The settings of the method ``rank-geofm``.

    Attributes:
        dim: The length of each of a user's two vectors, and of a place's.
        rate: The learning rate. It falls toward zero over the second half of the epochs.
        epochs: How many passes over the visits there are.
        margin: How far a visited place should score above an unvisited one.
        geo_share: The greatest length of a user's geographical vector, where the other's is one.
        neighbours: How many of the nearest places are a place's neighbours.
        tries: The most unvisited places that are drawn for each visit, in search of a close rival.
        near_km: A neighbour this many kilometres away weighs half.
    """

    dim: int = number(64, 1, MAX_DIM)
    rate: float = number(0.01, 1e-6, 1)
    epochs: int = number(60, 1, 10_000)
    margin: float = number(0.3, 0, 2)
    geo_share: float = number(0.2, 0, 1)
    neighbours: int = number(50, 1, 300)
    tries: int = number(100, 1, 2000)
    near_km: float = number(0.5, 0.001, 1000)


@saved("guide.rank-geofm")
class RankGeoFm(Factors):
    """Its vectors hold the two parts side by side, so that a score is one dot product."""

    name = "rank-geofm"
    Settings = RankGeoFmSettings
    cites = ("alike", "near", "popular")

    @classmethod
    def fit(cls, data: Interactions, settings: RankGeoFmSettings, run: Run) -> Self:
        from placelore.guide.data.geography import averaging, nearest
        from placelore.guide.methods.als import random_factors
        from placelore.guide.methods.schedule import Schedule, shuffled
        from placelore.kernels.pairwise import rank_steps

        # Until the end, users and places are in the schedule's shuffled order.
        schedule = Schedule(data, run.seed)
        points = shuffled(data.places.points, schedule.place_row)
        neighbours, km = nearest(points, settings.neighbours)
        neighbour_mean = averaging(neighbours, 1 / (settings.near_km + km), data.n_places)

        dim = settings.dim
        users = random_factors(data.n_users, dim, schedule.rng)
        geo_users = random_factors(data.n_users, dim, schedule.rng)
        places = random_factors(data.n_places, dim, schedule.rng)
        with runtime.progress("Ranking places", settings.epochs) as advance:
            for epoch in range(settings.epochs):
                share_left = 1 - epoch / settings.epochs
                rate = settings.rate * min(1.0, 2 * share_left)
                schedule.epoch(
                    rank_steps,
                    users,
                    places,
                    geo_users,
                    neighbour_mean @ places,
                    rate,
                    settings.margin,
                    settings.geo_share,
                    settings.tries,
                )
                advance(1)

        users = _side_by_side(users, geo_users, dim)[schedule.user_row]
        users[data.visits.lengths() == 0] = 0
        places = _side_by_side(places, neighbour_mean @ places, dim)[schedule.place_row]
        return cls(data, settings, users, places)

    @classmethod
    def strengths(cls, data: Interactions) -> dict[str, float]:
        return {"margin": RankGeoFmSettings().margin}

    def fold_in(self, person: Person) -> np.ndarray:
        prior = np.zeros(self.users.shape[1], np.float32)
        return self.fold_in_by_ranking(person, prior, _FOLD_IN_PENALTY)


def _side_by_side(left: np.ndarray, right: np.ndarray, dim: int) -> np.ndarray:
    """Join two matrices of padded factors, without their padding."""
    return np.hstack([left[:, :dim], right[:, :dim]])
