"""Graphs over one kind of node, given as sums of direct graphs and projections that are never built."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import sparse

from placelore.kernels.walks import Route, Walker

_PROBES = 16


def route(matrix: sparse.csr_array) -> Route:
    """A matrix in the form that the walk kernels take."""
    running = np.concatenate([[0.0], np.cumsum(matrix.data, dtype=np.float64)])
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), running


@dataclass(frozen=True)
class GraphView:
    """A symmetric graph: ``matrix`` itself, or, if ``projected``, ``matrix @ matrix.T`` without its diagonal."""

    name: str
    matrix: sparse.csr_array
    projected: bool = False

    @cached_property
    def _unscaled(self) -> sparse.csr_array:
        hop = sparse.csr_array(self.matrix, dtype=np.float64, copy=True)
        if self.projected:
            hop.data *= np.maximum(hop.sum(axis=0)[hop.indices] - hop.data, 0)
        return hop

    @property
    def total(self) -> float:
        """The weight of all edges."""
        return float(self._unscaled.sum())

    @property
    def first_hop(self) -> sparse.csr_array:
        """Entry (i, k) is the share of the total weight that leaves i through k."""
        return self._unscaled / (self.total or 1)

    def times(self, vectors: np.ndarray) -> np.ndarray:
        """The product of the graph, scaled to a total weight of one, with some vectors."""
        matrix = self.matrix.astype(np.float64)
        product = matrix @ vectors if not self.projected else matrix @ (matrix.T @ vectors)
        if self.projected:
            product -= matrix.power(2).sum(axis=1)[:, None] * vectors
        return product / self.total


def degrees(views: Sequence[GraphView]) -> np.ndarray:
    """Each node's weight in the sum of the views."""
    return np.sum([view.first_hop.sum(axis=1) for view in views], axis=0)


def walker(views: Sequence[GraphView]) -> Walker:
    """A sampler of steps on the sum of the views, each scaled to the same total weight."""
    nodes = views[0].matrix.shape[0]
    direct = sum(
        (view.first_hop for view in views if not view.projected), sparse.csr_array((nodes, nodes))
    )
    through = [view.first_hop for view in views if view.projected]
    first = sparse.hstack([direct, *through], format="csr")
    first.eliminate_zeros()
    members = [view.matrix.T for view in views if view.projected]
    hubs = sparse.vstack([*members, sparse.csr_array((1, nodes))], format="csr")
    hubs.sort_indices()
    keys = np.repeat(np.arange(hubs.shape[0]), np.diff(hubs.indptr)) * nodes + hubs.indices
    wanted = (first.indices.astype(np.int64) - nodes) * nodes + np.repeat(
        np.arange(nodes), np.diff(first.indptr)
    )
    return route(first), route(hubs), np.searchsorted(keys, wanted)


def merge_distance(
    one: Sequence[GraphView], other: Sequence[GraphView], seed: int = 0, probes: int = _PROBES
) -> float:
    """Paul et al., eqs. 6 and 7: the Frobenius distance between two graphs' hub matrices plus that between their
    authority matrices. Both are M² here, scaled to unit norm; ‖A‖² is estimated as the mean of ‖Az‖² over random z.
    """
    vectors = np.random.default_rng(seed).choice([-1.0, 1.0], (one[0].matrix.shape[0], probes))

    def squared(views: Sequence[GraphView]) -> np.ndarray:
        once = np.sum([view.times(vectors) for view in views], axis=0)
        twice = np.sum([view.times(once) for view in views], axis=0)
        return twice / np.linalg.norm(twice)

    return 2 * float(np.linalg.norm(squared(one) - squared(other)))


def merge(
    views: Sequence[GraphView], phi: float | None, seed: int
) -> tuple[list[list[GraphView]], dict[str, float]]:
    """Group graphs by merging the closest pair while its distance is at most ``phi``. Also gives the distances."""
    groups, distances = [[view] for view in views if view.total > 0], {}
    while len(groups) > 1:
        tested = {
            pair: merge_distance(groups[pair[0]], groups[pair[1]], seed)
            for pair in combinations(range(len(groups)), 2)
        }
        for pair, distance in tested.items():
            distances[" ~ ".join("+".join(view.name for view in groups[i]) for i in pair)] = round(
                distance, 3
            )
        first, second = min(tested, key=tested.__getitem__)
        if phi is not None and tested[first, second] > phi:
            break
        groups[first] += groups.pop(second)
    return groups, distances
