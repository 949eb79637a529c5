"""``popular``: the places with the most visitors."""

from typing import Any, Self

import numpy as np

from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.methods.base import Run
from placelore.guide.methods.factors import Factors
from placelore.storage import saved


@saved("guide.popular")
class Popular(Factors):
    name, cites, studies = "popular", ("popular",), ("quick",)

    @classmethod
    def fit(cls, data: Interactions, settings: Any, run: Run) -> Self:
        share = (data.visitors / data.n_users).astype(np.float32)
        return cls(data, settings, np.ones((data.n_users, 1), np.float32), share[:, None])

    def fold_in(self, person: Person) -> np.ndarray:
        return np.ones(1, np.float32)

    def with_places(self, data: Interactions, neighbours: object) -> Self:
        return self.fit(data, self.settings, Run(0))
