"""The default method's broad view of someone with few visits or none: low-rank factors."""

import numpy as np

from placelore.guide.factors import least_squares
from placelore.guide.log import Log, Person
from placelore.guide.methods import Wrmf

_THIN = 10  # With this many places, the factors add nothing to the other evidence.
_OWN, _FRIENDS = 0.5, 0.3


def taste_scores(log: Log, person: Person, friends: np.ndarray, allowed: np.ndarray) -> np.ndarray | None:
    """How well each place suits a thin history and the friends' tastes; 0 if it is not allowed.

    Reads ``user_factors``, ``place_factors`` and ``place_gram``, the latter's Gram matrix with its penalty.
    """
    if len(person.places) >= _THIN or not len(person.places) + len(friends):
        return None
    places, theirs = log.parts["place_factors"], log.parts["user_factors"][friends]

    def suited(vector: np.ndarray, weight: float) -> np.ndarray:
        scores = (places @ vector).clip(0) * allowed
        return scores * (weight / max(scores.max(), 1e-9))

    own = least_squares(places, log.parts["place_gram"], person, Wrmf.alpha)
    shared = (theirs / (np.linalg.norm(theirs, axis=1, keepdims=True) + np.float32(0.1))).sum(axis=0)
    return suited(own, _OWN) + suited(shared, _FRIENDS)
