"""The one interface of every method, once trained."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from placelore.guide.log import Person

Ranking = tuple[np.ndarray, np.ndarray]  # Places, best first, and their scores.


class Scorer(Protocol):
    batch: int  # How many people to rank in one call.

    def best(self, people: Sequence[Person], allowed: np.ndarray, count: int, revisits: bool) -> list[Ranking]:
        """Each person's ``count`` best among the allowed places, or all of those if they are fewer."""

    def influences(self, person: Person, allowed: np.ndarray, places: np.ndarray) -> dict[str, np.ndarray]:
        """How much each kind of evidence (a key of ``reasons.FACTS``) raised the score of each of these places."""

    def vectors(self, kind: str) -> np.ndarray:
        """A row for each "user" or each "place"."""


def open_to(person: Person, allowed: np.ndarray, revisits: bool) -> np.ndarray:
    """Which places this person may be shown."""
    if revisits:
        return allowed
    mask = allowed.copy()
    mask[person.places] = False
    return mask
