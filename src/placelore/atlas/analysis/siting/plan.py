"""Choosing sites that add the most to each other.

A matrix of sites × points of demand says what each site would gain at each point. A point counts
once, for the chosen site that gains most there, so a set of sites S is worth

    total(S) = Σ over the points j of max over the sites i in S of gain(i, j)

This is the facility location function. What a site adds to it can only fall as others are chosen,
so a greedy choice reaches at least 63% of the best total (Nemhauser, Wolsey and Fisher 1978).
"""

import heapq

import numpy as np
from scipy import sparse

_LEAST_IMPROVEMENT = 1e-6  # A smaller share is a matter of rounding.
_MOST_ROUNDS = 20  # Of swaps, in each of which every site of the plan may move once.
_SHAKEN = 4  # So many sites are moved at random before a further search.
_MOST_SEARCHES = 40
# The sites of a plan times its searches, which bounds the time. A longer list is left as it is.
_MOST_SWAPPED = 1000


class _Opened:
    """The best gain at each point, from the sites that have been opened so far."""

    def __init__(self, gains: sparse.csr_array) -> None:
        self._gains = gains
        self._best = np.zeros(gains.shape[1])

    def would_add(self, site: int) -> float:
        points, gains = _row(self._gains, site)
        return float(np.maximum(gains - self._best[points], 0).sum())

    def open(self, site: int) -> None:
        points, gains = _row(self._gains, site)
        self._best[points] = np.maximum(self._best[points], gains)


def _row(matrix: sparse.csr_array, row: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns and the values of a row's entries."""
    entries = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return matrix.indices[entries], matrix.data[entries]


def added(gains: sparse.csr_array, order: np.ndarray) -> np.ndarray:
    """Return what each of some sites adds to those before it."""
    opened = _Opened(gains)
    amounts = np.zeros(len(order))
    for position, site in enumerate(order.tolist()):
        amounts[position] = opened.would_add(site)
        opened.open(site)
    return amounts


def greedy(gains: sparse.csr_array, count: int) -> np.ndarray:
    """Choose up to ``count`` sites in turn, each for what it adds. It stops when none adds any.

    The search is lazy (Minoux 1978). What a site once added is a bound on what it adds now, so
    only the sites at the head of the queue are worked out again.
    """
    opened = _Opened(gains)
    alone = gains.sum(axis=1).tolist()
    queue = [(-worth, site) for site, worth in enumerate(alone) if worth > 0]
    heapq.heapify(queue)
    chosen: list[int] = []
    while queue and len(chosen) < count:
        _, site = heapq.heappop(queue)
        worth = opened.would_add(site)
        if worth <= 0:
            continue
        if queue and (-worth, site) > queue[0]:
            heapq.heappush(queue, (-worth, site))
            continue
        opened.open(site)
        chosen.append(site)
    return np.array(chosen, np.int64)


class _Cover:
    """A plan in which a point is worth the same to every site that reaches it.

    Attributes:
        sites: Those of the plan.
        total: What they are worth together.
    """

    def __init__(self, gains: sparse.csr_array, sites: np.ndarray) -> None:
        self._gains = gains
        self._by_point = sparse.csr_array(gains.T)
        self._times_reached = np.zeros(gains.shape[1], np.int64)
        self._would_add = gains.sum(axis=1, dtype=np.float64)
        self._least_improvement = _LEAST_IMPROVEMENT * self._would_add.max()
        self.sites = sites.copy()
        self.total = 0.0
        for site in sites.tolist():
            self._open(site)

    def move_to(self, sites: np.ndarray) -> None:
        for position in np.flatnonzero(sites != self.sites).tolist():
            self._close(self.sites[position])
            self._open(sites[position])
        self.sites = sites.copy()

    def swap(self) -> None:
        """Put the best site in the stead of each in turn, until that gains nothing."""
        for _ in range(_MOST_ROUNDS):
            before = self.sites.copy()
            for position, site in enumerate(before.tolist()):
                self._close(site)
                best = int(self._would_add.argmax())
                if self._would_add[best] > self._would_add[site] + self._least_improvement:
                    self.sites[position] = best
                self._open(self.sites[position])
            if np.array_equal(self.sites, before):
                return

    def _open(self, site: int) -> None:
        points, _ = _row(self._gains, site)
        self.total += self._would_add[site]
        self._would_add -= self._worth_of(points[self._times_reached[points] == 0])
        self._times_reached[points] += 1

    def _close(self, site: int) -> None:
        points, _ = _row(self._gains, site)
        self._times_reached[points] -= 1
        self._would_add += self._worth_of(points[self._times_reached[points] == 0])
        self.total -= self._would_add[site]

    def _worth_of(self, points: np.ndarray) -> np.ndarray:
        """What some points are worth to each site."""
        return self._by_point[points].sum(axis=0)


def best_cover(gains: sparse.csr_array, count: int) -> np.ndarray:
    """Choose up to ``count`` sites that reach the most, with the one that adds most first.

    A point must be worth the same to every site that reaches it. A greedy choice may take the
    middle of a district that two sites would share better. So sites are then swapped for others
    (Teitz and Bart 1968). Where no single swap gains, a few are moved at random to search again.
    """
    best = greedy(gains, count)
    if len(best) < count or count > _MOST_SWAPPED:
        return best

    cover = _Cover(gains.astype(np.float64), best)
    useful = np.flatnonzero(np.diff(gains.indptr))
    random = np.random.default_rng(0)
    best_total = 0.0
    for _ in range(min(_MOST_SEARCHES, _MOST_SWAPPED // count)):
        cover.swap()
        if cover.total > best_total * (1 + _LEAST_IMPROVEMENT):
            best = cover.sites.copy()
            best_total = cover.total
        shaken = best.copy()
        shaken[random.integers(count, size=_SHAKEN)] = random.choice(useful, _SHAKEN)
        cover.move_to(shaken)
    return best[greedy(gains[best], count)]
