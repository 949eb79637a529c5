"""Scores that are a user's vector against a place's: every method but the default."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from placelore.guide.log import Log, Person, rows_in
from placelore.guide.methods import SOCIAL, SPATIAL
from placelore.guide.ragged import Rows, ranked, scatter
from placelore.guide.scorer import Ranking, open_to

_FEW_PEOPLE = 256  # Fewer are ranked before the compiled kernel would have loaded.
_LONGEST_BY_KERNEL = 200
_RIVALS = 2000


def visit_weights(counts: np.ndarray, alpha: float) -> np.ndarray:
    """How much more a visit weighs than its absence: alpha, and slowly more for repeats."""
    return (alpha * (1 + np.log(np.maximum(counts, 1)))).astype(np.float32)


def least_squares(places: np.ndarray, gram: np.ndarray, person: Person, alpha: float) -> np.ndarray:
    """The vector that ALS would give a person. ``gram`` is that of the places' factors, with its penalty."""
    rows, weights = places[person.places], visit_weights(person.counts, alpha)
    return np.linalg.solve(gram + (rows.T * weights) @ rows, (weights + 1) @ rows).astype(np.float32)


class Factors:
    """Reads ``user_factors`` and ``place_factors``; also ``user_priors``, and GeoMF's ``activity``, if they exist."""

    batch = 8192

    def __init__(self, log: Log, method: str, settings: dict[str, Any]) -> None:
        self.log, self.method, self.settings = log, method, settings
        self.users: np.ndarray = log.parts["user_factors"]
        self.places: np.ndarray = log.parts["place_factors"]
        self.activity = rows_in(log.parts, "activity") if "activity" in log.parts else None

    def vectors(self, kind: str) -> np.ndarray:
        return self.users if kind == "user" else self.places

    def influences(self, person: Person, allowed: np.ndarray, places: np.ndarray) -> dict[str, np.ndarray]:
        """Factors do not come apart by cause, so each kind of evidence that the method learns from counts alike."""
        used = {"alike": self.method != "popular", "near": self.method in SPATIAL, "friends": self.method in SOCIAL}
        return {kind: np.ones(len(places)) for kind, counts in (used | {"popular": True}).items() if counts}

    def best(self, people: Sequence[Person], allowed: np.ndarray, count: int, revisits: bool) -> list[Ranking]:
        vectors = np.stack([self._vector(person) for person in people])
        if len(people) < _FEW_PEOPLE or count > _LONGEST_BY_KERNEL or self.activity is not None:
            return [self._one(*pair, allowed, count, revisits) for pair in zip(people, vectors, strict=True)]
        from placelore.guide.batch import best_by_dot

        lists = best_by_dot(
            vectors, self.places, allowed, [p.places[:0] if revisits else p.places for p in people], count
        )
        for row in np.flatnonzero(~vectors.any(axis=1)).tolist():
            lists[row] = self._one(people[row], vectors[row], allowed, count, revisits)
        return lists

    def _one(self, person: Person, vector: np.ndarray, allowed: np.ndarray, count: int, revisits: bool) -> Ranking:
        scores = self.places @ vector if vector.any() else self.log.visitors / np.float32(self.log.n_users)
        if self.activity is not None and person.user >= 0:
            reached, lengths = self._influenced.gather(self.activity[person.user])
            active = self.log.parts["activity_weights"][self.activity.span(person.user)].repeat(lengths)
            influence = self.log.parts["place_influence"]
            scores = scores + np.bincount(reached // influence.shape[1], active * influence.take(reached), len(scores))
        options = open_to(person, allowed, revisits).nonzero()[0]
        chosen = options[ranked(scores[options], count)]
        return chosen, scores[chosen]

    @cached_property
    def _influenced(self) -> Rows:
        """For each cell of GeoMF's grid, its flat positions in ``place_cells``."""
        cells = self.log.parts["place_cells"].ravel()
        return Rows.of(cells, np.argsort(cells, kind="stable"), int(cells.max()) + 1)

    def _vector(self, person: Person) -> np.ndarray:
        """The trained vector, or one fitted now to what is known. If nothing is, zero: go by popularity."""
        if self.method == "popular":
            return self.users[0]
        log, user = self.log, person.user
        if user >= 0 and len(person.places) == len(log.visits[user]) and len(person.friends) == len(log.friends[user]):
            return self.users[user]
        prior = np.zeros(self.users.shape[1], np.float32)
        if "user_priors" in log.parts and len(person.friends):
            prior = log.parts["user_priors"][person.friends].mean(axis=0)
        if not len(person.places):
            return prior
        if "alpha" in self.settings:
            return least_squares(self.places, self._gram, person, self.settings["alpha"])
        return self._by_ranking(person, prior)

    @cached_property
    def _gram(self) -> np.ndarray:
        return self.places.T @ self.places + self.settings["penalty"] * np.eye(self.places.shape[1])

    @cached_property
    def _rivals(self) -> np.ndarray:
        """The vectors of a fixed sample of the visited places."""
        seen = self.log.visitors.nonzero()[0]
        return self.places[seen[ranked(scatter(seen), _RIVALS)]]

    def _by_ranking(self, person: Person, prior: np.ndarray) -> np.ndarray:
        """Gradient steps on the pairwise loss for this one user, against a sample of rival places."""
        own, vector = self.places[person.places[ranked(scatter(person.places), 100)]], prior.copy()
        # A few visits should not outweigh the prior.
        penalty = self.settings.get("user_penalty", 0.01) + 0.3 / len(own)
        step = 1 / (penalty + (np.square(own).sum(axis=1).mean() + np.square(self._rivals).sum(axis=1).mean()) / 4)
        for _ in range(20):
            wrong = 0.5 - 0.5 * np.tanh(((own @ vector)[:, None] - self._rivals @ vector) / 2)
            pull = (wrong.sum(axis=1) @ own - wrong.sum(axis=0) @ self._rivals) / wrong.size
            vector += step * (pull - penalty * (vector - prior))
        return vector
