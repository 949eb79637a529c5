"""The privacy rule: whatever an atlas stores mixes at least three people."""

from typing import TypeVar

import numpy as np
from scipy import sparse

from placelore.linalg import with_values

MIN_PEOPLE = 3

Counts = TypeVar("Counts", np.ndarray, sparse.csr_array)


def without_few(counts: Counts) -> Counts:
    """Counts of people, such as trips, without those that are too small to keep."""
    if isinstance(counts, np.ndarray):
        return counts * (counts >= MIN_PEOPLE)
    return with_values(counts, without_few)
