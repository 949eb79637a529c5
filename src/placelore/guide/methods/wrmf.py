"""``wrmf``: weighted matrix factorisation (Hu, Koren and Volinsky 2008; Pan et al. 2008).

A user's and a place's dot product should be 1 if the user went there, and otherwise 0. A visit
weighs more than its absence. ``als.py`` has the loss and its solver.
"""

from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.methods.base import Run
from placelore.guide.methods.factors import Factors
from placelore.settings import MAX_DIM, number
from placelore.storage import replace, saved

if TYPE_CHECKING:  # A query does not need SciPy.
    from scipy import sparse

# The usual penalty has a factor of a log's density over the first of these, up to the second.
_DENSITY_SCALE = 30
_HIGHEST_PENALTY_FACTOR = 0.65


@saved("guide.wrmf.settings")
class WrmfSettings:
    """The settings of the method ``wrmf``.

    Attributes:
        dim: The length of the users' and the places' factors.
        alpha: How much more a visit weighs than its absence.
        penalty: The L2 penalty on the factors. Unless it is given, it follows the size of the log.
        iterations: How many rounds of alternating least squares there are.
    """

    dim: int = number(64, 1, MAX_DIM)
    alpha: float = number(10.0, 0.001, 1000)
    penalty: float = number(None, 0.001, 1e6)
    iterations: int = number(15, 1, 1000)

    def confidence(self, counts: np.ndarray) -> np.ndarray:
        """Return the weight of so many visits to one place: alpha × (1 + log count)."""
        log_counts = np.log(np.maximum(counts, 1))
        return (self.alpha * (1 + log_counts)).astype(np.float32)

    def weights(self, data: Interactions) -> "sparse.csr_array":
        """Return the weights of a log's visits, as users × places."""
        return data.visits.matrix(data.n_places, self.confidence(data.counts))

    def suited_to(self, data: Interactions) -> Self:
        """Settle the penalty, unless it is given. One too high shrinks a small log to nothing."""
        if self.penalty is not None:
            return self
        # A typical visit's user has so many places, and its place so many visitors.
        lengths = data.visits.lengths()
        typical_places = np.mean(lengths.repeat(lengths))
        typical_visitors = np.mean(data.visitors[data.visits.values])
        density = np.sqrt(typical_places * typical_visitors)

        factor = min(_HIGHEST_PENALTY_FACTOR, density / _DENSITY_SCALE)
        penalty = (1 + self.alpha) * np.sqrt(density) * factor
        return replace(self, penalty=round(float(penalty), 3))


@saved("guide.wrmf")
class Wrmf(Factors):
    """Weighted matrix factorisation."""

    name = "wrmf"
    Settings: ClassVar[type] = WrmfSettings
    studies: ClassVar[tuple[str, ...]] = ("quick", "tuned", "dim")

    @classmethod
    def fit(cls, data: Interactions, settings: Any, run: Run) -> Self:
        from placelore.guide.methods import als

        settings = settings.suited_to(data)
        dim = settings.dim
        weights = settings.weights(data)
        users, places = als.factorise(weights, dim, settings.penalty, settings.iterations, run.seed)
        return cls(data, settings, users[:, :dim], places[:, :dim])

    @classmethod
    def strengths(cls, data: Interactions) -> dict[str, float]:
        usual = cls.Settings().suited_to(data)
        return {"penalty": usual.penalty}

    def fold_in(self, person: Person) -> np.ndarray:
        weights = self.settings.confidence(person.counts)
        return least_squares(self.places[person.places], self._gram, weights)

    @cached_property
    def _gram(self) -> np.ndarray:
        identity = np.eye(self.places.shape[1])
        return self.places.T @ self.places + self.settings.penalty * identity


def least_squares(visited: np.ndarray, gram: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Solve for one person's vector x, in ``(gram + Σ weight y yᵀ) x = Σ (1 + weight) y``.

    Args:
        visited: The vector y of each of the person's places, as places × factors.
        gram: YᵀY over the vectors of all places, with the penalty added to its diagonal.
        weights: The weight of the person's visits to each of their places.
    """
    left_side = gram + (visited.T * weights) @ visited
    right_side = (weights + 1) @ visited
    return np.linalg.solve(left_side, right_side).astype(np.float32)
