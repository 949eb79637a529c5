"""The methods whose score is the dot product of a user's vector and a place's.

To *fold in* a person is to fit their vector at the time of a query, with the places' held fixed.
That is how these methods answer for a newcomer, or for a user with further visits or friends.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from placelore.errors import InputError
from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.data.ragged import ranked, scatter
from placelore.guide.methods.base import Ranking, Recommender
from placelore.storage import replace, saved

if TYPE_CHECKING:  # The module imports SciPy, which a query does not need.
    from placelore.guide.data.geography import Neighbours

_FEWEST_PEOPLE_FOR_KERNEL = 256  # Fewer are ranked before the compiled kernel would have loaded.
_LONGEST_LIST_FOR_KERNEL = 200

# Folding in by ranking takes so many steps, on samples of the person's places and of others.
_FOLD_IN_STEPS = 20
_FOLD_IN_VISITS = 100
_FOLD_IN_RIVALS = 2000
_ONE_VISIT_PENALTY = 0.3  # It is shared among the visits, so that a few do not outweigh the prior.


@saved("guide.factors")
class Factors(Recommender):
    """A recommender with factors. A subclass has ``fit`` and ``fold_in``.

    Attributes:
        users: The users' vectors, as users × factors.
        places: The places' vectors, as places × factors.
    """

    users: np.ndarray
    places: np.ndarray

    batch = 8192

    def __post_init__(self) -> None:
        if not (np.isfinite(self.users).all() and np.isfinite(self.places).all()):
            raise InputError(
                f"Training {self.name} diverged with these settings. Lower its rate, or raise its "
                "penalty."
            )
        # Training hands over slices of padded arrays. The class is frozen, hence ``vars``.
        vars(self)["users"] = np.ascontiguousarray(self.users)
        vars(self)["places"] = np.ascontiguousarray(self.places)

    def vectors(self, kind: str) -> np.ndarray:
        return self.users if kind == "user" else self.places

    def vector(self, person: Person) -> np.ndarray:
        """Return the person's trained vector, or else fold them in. It is zero without evidence."""
        if person.is_newcomer:
            return self.fold_in(person)
        same_places = np.array_equal(person.places, self.data.visits[person.user])
        same_friends = len(person.friends) == len(self.data.friends[person.user])
        if same_places and same_friends:
            return self.users[person.user]
        return self.fold_in(person)

    def fold_in(self, person: Person) -> np.ndarray:
        """Return the vector that training would give this person, with the places' held fixed."""
        raise NotImplementedError

    def scores(self, person: Person) -> np.ndarray:
        """Score every place. For a person of whom nothing is known, that is its share of users."""
        vector = self.vector(person)
        if not vector.any():
            return self.data.visitors / np.float32(self.data.n_users)
        return self.places @ vector

    def best(
        self, people: Sequence[Person], allowed: np.ndarray, count: int, revisits: bool
    ) -> list[Ranking]:
        if len(people) < _FEWEST_PEOPLE_FOR_KERNEL or count > _LONGEST_LIST_FOR_KERNEL:
            return super().best(people, allowed, count, revisits)
        from placelore.guide.methods.batch import best_by_dot

        vectors = np.stack([self.vector(person) for person in people])
        if revisits:
            skipped = [np.zeros(0, np.int32)] * len(people)
        else:
            skipped = [person.places for person in people]
        lists, is_close = best_by_dot(vectors, self.places, allowed, skipped, count)

        # The scores of a person whose vector is zero are not dot products. And where rounding may
        # decide the order, it must fall as it does for one person alone.
        is_zero = ~vectors.any(axis=1)
        for row in np.flatnonzero(is_zero | is_close).tolist():
            [lists[row]] = super().best([people[row]], allowed, count, revisits)
        return lists

    def with_places(self, data: Interactions, neighbours: "Neighbours") -> Self:
        """A new place's vector is the mean of its neighbours'."""
        return replace(self, data=data, places=neighbours.extended(self.places))

    def fold_in_by_ranking(self, person: Person, prior: np.ndarray, penalty: float) -> np.ndarray:
        """Fold a person in by gradient steps on the pairwise loss of BPR.

        Each of their places should score above each of a fixed sample of *rival* places.

        Args:
            person: Whom to fold in.
            prior: The vector to start from, which the penalty draws the result back toward.
            penalty: The weight of the squared distance from the prior.
        """
        if not len(person.places):
            return prior
        visited = self.places[_fixed_sample(person.places, _FOLD_IN_VISITS)]
        rivals = self._rivals
        penalty += _ONE_VISIT_PENALTY / len(visited)

        # The step is one over the loss's curvature. A sigmoid's slope is at most a quarter.
        mean_square_gap = _mean_square_length(visited) + _mean_square_length(rivals)
        step = 1 / (penalty + mean_square_gap / 4)

        vector = prior.copy()
        for _ in range(_FOLD_IN_STEPS):
            # For each visited place and rival, the chance of the wrong order is sigmoid(−lead).
            leads = (visited @ vector)[:, None] - rivals @ vector
            errors = 0.5 - 0.5 * np.tanh(leads / 2)
            toward_visited = errors.sum(axis=1) @ visited
            toward_rivals = errors.sum(axis=0) @ rivals
            gradient = (toward_visited - toward_rivals) / errors.size
            vector += step * (gradient - penalty * (vector - prior))
        return vector

    @cached_property
    def _rivals(self) -> np.ndarray:
        """The vectors of a fixed sample of the places that anyone has visited."""
        visited = np.flatnonzero(self.data.visitors)
        return self.places[_fixed_sample(visited, _FOLD_IN_RIVALS)]


def _fixed_sample(places: np.ndarray, most: int) -> np.ndarray:
    return places[ranked(scatter(places), most)]


def _mean_square_length(vectors: np.ndarray) -> float:
    return np.square(vectors).sum(axis=1).mean()
