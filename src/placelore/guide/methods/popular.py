"""``popular``: the places with the most visitors, whoever asks."""

from typing import Self

import numpy as np

from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.methods.base import NoSettings, Run
from placelore.guide.methods.factors import Factors
from placelore.storage import saved


@saved("guide.popular")
class Popular(Factors):
    """There is one factor. A user's is 1, and a place's is the share of users who went there."""

    name = "popular"
    cites = ("popular",)
    studies = ("quick",)

    @classmethod
    def fit(cls, data: Interactions, settings: NoSettings, run: Run) -> Self:
        users = np.ones((data.n_users, 1), np.float32)
        shares = (data.visitors / data.n_users).astype(np.float32)
        return cls(data, settings, users, shares[:, None])

    def fold_in(self, person: Person) -> np.ndarray:
        return np.ones(1, np.float32)

    def with_places(self, data: Interactions, neighbours: object) -> Self:
        return self.fit(data, self.settings, Run(seed=0))
