"""Methods whose score is a user's vector against a place's."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from placelore.errors import InputError
from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.data.ragged import ranked, scatter
from placelore.guide.methods.base import Ranking, Recommender
from placelore.storage import replace, saved

if TYPE_CHECKING:
    from placelore.guide.data.geography import Neighbours

_FEW_PEOPLE = 256  # Fewer are ranked before the compiled kernel would have loaded.
_LONGEST_BY_KERNEL = 200
_FOLD_IN_RIVALS, _FOLD_IN_VISITS, _FOLD_IN_STEPS = 2000, 100, 20
_THIN_PENALTY = 0.3  # A few visits should not outweigh the prior.


@saved("guide.factors")
class Factors(Recommender):
    users: np.ndarray
    places: np.ndarray

    batch = 8192

    def __post_init__(self) -> None:
        if not (np.isfinite(self.users).all() and np.isfinite(self.places).all()):
            raise InputError(
                f"Training {self.name} diverged with these settings. Lower its rate, or raise its penalty."
            )
        vars(self).update(
            users=np.ascontiguousarray(self.users), places=np.ascontiguousarray(self.places)
        )

    def vectors(self, kind: str) -> np.ndarray:
        return self.users if kind == "user" else self.places

    def vector(self, person: Person) -> np.ndarray:
        """The trained vector, or one fitted now to what is known. If nothing is, zero."""
        data, user = self.data, person.user
        known = user >= 0 and np.array_equal(person.places, data.visits[user])
        return (
            self.users[user]
            if known and len(person.friends) == len(data.friends[user])
            else self.fold_in(person)
        )

    def fold_in(self, person: Person) -> np.ndarray:
        """The vector that training would give this person, with the places' held fixed."""
        raise NotImplementedError

    def scores(self, person: Person) -> np.ndarray:
        vector = self.vector(person)
        return (
            self.places @ vector
            if vector.any()
            else self.data.visitors / np.float32(self.data.n_users)
        )

    def best(
        self, people: Sequence[Person], allowed: np.ndarray, count: int, revisits: bool
    ) -> list[Ranking]:
        if len(people) < _FEW_PEOPLE or count > _LONGEST_BY_KERNEL:
            return super().best(people, allowed, count, revisits)
        from placelore.guide.methods.batch import best_by_dot

        vectors = np.stack([self.vector(person) for person in people])
        skipped = [person.places[:0] if revisits else person.places for person in people]
        lists = best_by_dot(vectors, self.places, allowed, skipped, count)
        for row in np.flatnonzero(~vectors.any(axis=1)).tolist():
            lists[row] = super().best([people[row]], allowed, count, revisits)[0]
        return lists

    def with_places(self, data: Interactions, neighbours: "Neighbours") -> Self:
        return replace(self, data=data, places=neighbours.extended(self.places))

    @cached_property
    def _rivals(self) -> np.ndarray:
        """The vectors of a fixed sample of the visited places."""
        seen = self.data.visitors.nonzero()[0]
        return self.places[seen[ranked(scatter(seen), _FOLD_IN_RIVALS)]]

    def by_ranking(self, person: Person, prior: np.ndarray, penalty: float) -> np.ndarray:
        """A fold-in by gradient steps on the pairwise loss, against a sample of rival places."""
        if not len(person.places):
            return prior
        own, vector = (
            self.places[person.places[ranked(scatter(person.places), _FOLD_IN_VISITS)]],
            prior.copy(),
        )
        penalty += _THIN_PENALTY / len(own)
        step = 1 / (
            penalty
            + (np.square(own).sum(axis=1).mean() + np.square(self._rivals).sum(axis=1).mean()) / 4
        )
        for _ in range(_FOLD_IN_STEPS):
            wrong = 0.5 - 0.5 * np.tanh(((own @ vector)[:, None] - self._rivals @ vector) / 2)
            pull = (wrong.sum(axis=1) @ own - wrong.sum(axis=0) @ self._rivals) / wrong.size
            vector += step * (pull - penalty * (vector - prior))
        return vector
