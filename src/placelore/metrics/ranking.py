"""Measures of ranked lists against the items that should be in them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Hits:
    """Where the relevant items stand in several lists. Each measure has a value for each list."""

    lists: np.ndarray  # The list of each relevant item that was found, in rising order.
    ranks: np.ndarray  # Its rank from 1, rising within a list.
    relevant: np.ndarray  # How many relevant items each list has, found or not. At least one.

    @classmethod
    def of(
        cls,
        lists: Sequence[np.ndarray],
        truths: Sequence[np.ndarray],
        relevant: np.ndarray | None = None,
    ) -> "Hits":
        """``relevant`` replaces the sizes of the truths, if some relevant items have no number."""
        ranks = [
            np.flatnonzero(np.isin(ranked, truth)) + 1
            for ranked, truth in zip(lists, truths, strict=True)
        ]
        owners = np.arange(len(ranks)).repeat([len(found) for found in ranks])
        if relevant is None:
            relevant = np.array([len(truth) for truth in truths])
        return cls(owners, np.concatenate([np.zeros(0, int), *ranks]), relevant)

    def _sum(self, gains: np.ndarray | float, k: float) -> np.ndarray:
        """For each list, the sum of the gains of its hits among the first k."""
        return np.bincount(self.lists, np.where(self.ranks <= k, gains, 0), len(self.relevant))

    def precision(self, k: int) -> np.ndarray:
        return self._sum(1.0, k) / k

    def recall(self, k: int) -> np.ndarray:
        return self._sum(1.0, k) / self.relevant

    def average_precision(self, k: float = np.inf) -> np.ndarray:
        """The sum of the precision at each hit, over the most hits that k places could hold."""
        first_of_list = self.lists.searchsorted(self.lists)
        hits_so_far = np.arange(len(self.lists)) - first_of_list + 1
        return self._sum(hits_so_far / self.ranks, k) / np.minimum(self.relevant, k)

    def ndcg(self, k: int) -> np.ndarray:
        """Binary gains, discounted by log2(1 + rank), over the same for the best possible list."""
        most = np.minimum(self.relevant, k)
        ideal = np.cumsum(1 / np.log2(np.arange(most.max(initial=1)) + 2))
        return self._sum(1 / np.log2(self.ranks + 1), k) / ideal[most - 1]


def coverage(shown: np.ndarray, items: int) -> float:
    """The share of all items that are in someone's list."""
    return len(np.unique(shown)) / items


def novelty(shown: np.ndarray, audience: np.ndarray, people: int) -> float:
    """The mean surprise of the items shown, in bits: −log₂ of the share of people who had each.

    One person is added to each count, so that an item that nobody had is not infinitely novel.
    """
    if not len(shown):
        return np.nan
    shares = (audience[shown] + 1) / (people + 1)
    return float(-np.log2(shares).mean())
