"""``wrmf``: weighted alternating least squares (Hu, Koren and Volinsky 2008; Pan et al. 2008)."""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.methods.base import Run
from placelore.guide.methods.factors import Factors
from placelore.settings import MAX_DIM, number
from placelore.storage import replace, saved


@saved("guide.wrmf.settings")
class WrmfSettings:
    dim: int = number(64, 1, MAX_DIM)
    alpha: float = number(10.0, 0.001, 1000)
    penalty: float = number(None, 0.001, 1e6)  # Unless given, it follows the size of the log.
    iterations: int = number(15, 1, 1000)

    def confidence(self, counts: np.ndarray) -> np.ndarray:
        """How much more a visit weighs than its absence: alpha, and slowly more for repeats."""
        return (self.alpha * (1 + np.log(np.maximum(counts, 1)))).astype(np.float32)

    def suited_to(self, data: Interactions) -> Self:
        """With an L2 penalty in step with the log: too high a one shrinks the factors of a small log to nothing."""
        if self.penalty is not None:
            return self
        lengths = data.visits.lengths()
        typical = np.sqrt(
            np.mean(lengths.repeat(lengths)) * np.mean(data.visitors[data.visits.values])
        )
        return replace(
            self,
            penalty=round(float((1 + self.alpha) * np.sqrt(typical) * min(0.65, typical / 30)), 3),
        )


@saved("guide.wrmf")
class Wrmf(Factors):
    name = "wrmf"
    Settings: ClassVar[type] = WrmfSettings
    studies: ClassVar[tuple[str, ...]] = ("quick", "tuned", "dim")

    @classmethod
    def fit(cls, data: Interactions, settings: Any, run: Run) -> Self:
        from placelore.guide.methods import als

        settings = settings.suited_to(data)
        weights = data.visits.matrix(data.n_places, settings.confidence(data.counts))
        users, places = als.factorise(
            weights, settings.dim, settings.penalty, settings.iterations, run.seed
        )
        return cls(data, settings, users[:, : settings.dim], places[:, : settings.dim])

    @classmethod
    def strengths(cls, data: Interactions) -> dict[str, float]:
        return {"penalty": cls.Settings().suited_to(data).penalty}

    def fold_in(self, person: Person) -> np.ndarray:
        return least_squares(
            self.places[person.places], self._gram, self.settings.confidence(person.counts)
        )

    @cached_property
    def _gram(self) -> np.ndarray:
        return self.places.T @ self.places + self.settings.penalty * np.eye(self.places.shape[1])


def least_squares(rows: np.ndarray, gram: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The vector of a person who went to the places of these factors. ``gram`` is that of all, with its penalty."""
    return np.linalg.solve(gram + (rows.T * weights) @ rows, (weights + 1) @ rows).astype(
        np.float32
    )
