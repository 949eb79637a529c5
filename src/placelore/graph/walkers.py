"""Graphs over one kind of node, as sums of direct graphs and of projections that are never built.

A *view* is one such graph. A *projection* joins two nodes by the *hubs* that they share, which are
nodes of another kind: places, say, by their words. In a sum, every view has a total weight of one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import sparse

from placelore.kernels.walks import Route, Walker

_PROBES = 16  # The random vectors by which a distance between graphs is estimated.
_DISTANCE_DIGITS = 3


def route(matrix: sparse.csr_array) -> Route:
    """Put a matrix in the form that the walk kernels take."""
    running = np.cumsum(matrix.data, dtype=np.float64)
    return Route(
        running=np.concatenate([[0.0], running]),
        indptr=matrix.indptr.astype(np.int64),
        indices=matrix.indices.astype(np.int32),
    )


@dataclass(frozen=True)
class GraphView:
    """A symmetric graph over one kind of node.

    Attributes:
        name: What the graph is called among the distances that ``merge`` gives.
        matrix: The graph, as nodes × nodes. If it is projected, the edges as nodes × hubs.
        projected: Whether the graph is ``matrix @ matrix.T`` without its diagonal.
    """

    name: str
    matrix: sparse.csr_array
    projected: bool = False

    @cached_property
    def _outflow(self) -> sparse.csr_array:
        """The weight that leaves each node through each column of the matrix."""
        outflow = sparse.csr_array(self.matrix, dtype=np.float64, copy=True)
        if self.projected:
            # An edge to a hub leads on to all of the hub's other members.
            hub_weights = outflow.sum(axis=0)
            onward = hub_weights[outflow.indices] - outflow.data
            outflow.data *= np.maximum(onward, 0)
        return outflow

    @property
    def total(self) -> float:
        """The weight of all edges."""
        return float(self._outflow.sum())

    @property
    def first_hop(self) -> sparse.csr_array:
        """The share of the total weight that leaves each node through each column of the matrix."""
        return self._outflow / (self.total or 1)

    def times(self, vectors: np.ndarray) -> np.ndarray:
        """Multiply the graph, scaled to a total weight of one, by an array of nodes × any."""
        matrix = self.matrix.astype(np.float64)
        if self.projected:
            product = matrix @ (matrix.T @ vectors)
            diagonal = matrix.power(2).sum(axis=1)
            product -= diagonal[:, None] * vectors
        else:
            product = matrix @ vectors
        return product / self.total


def degrees(views: Sequence[GraphView]) -> np.ndarray:
    """Return each node's weight in the sum of the views, (nodes,)."""
    by_view = [view.first_hop.sum(axis=1) for view in views]
    return np.sum(by_view, axis=0)


def walker(views: Sequence[GraphView]) -> Walker:
    """Make what the kernels need to take steps on the sum of the views."""
    node_count = views[0].matrix.shape[0]
    projections = [view for view in views if view.projected]

    # A first hop leads to a node, or to a hub. The hubs are numbered after the nodes.
    to_nodes = sparse.csr_array((node_count, node_count))
    for view in views:
        if not view.projected:
            to_nodes = to_nodes + view.first_hop
    to_hubs = [view.first_hop for view in projections]
    first_hop = sparse.hstack([to_nodes, *to_hubs], format="csr")
    first_hop.eliminate_zeros()

    # An empty hub at the end gives SciPy something to stack when there is no projection.
    members = [view.matrix.T for view in projections]
    empty_hub = sparse.csr_array((1, node_count))
    hubs = sparse.vstack([*members, empty_hub], format="csr")
    hubs.sort_indices()
    return Walker(route(first_hop), route(hubs), _way_back(first_hop, hubs))


def _way_back(first_hop: sparse.csr_array, hubs: sparse.csr_array) -> np.ndarray:
    """For each first hop from a node to a hub, find the entry of ``hubs`` that leads back."""
    hub_count, node_count = hubs.shape
    # An edge's key is hub × nodes + node, so the keys of the hubs' entries are sorted.
    keys = np.repeat(np.arange(hub_count) * node_count, np.diff(hubs.indptr))
    keys += hubs.indices
    hop_keys = first_hop.indices.astype(np.int64) - node_count
    hop_keys *= node_count
    hop_keys += np.repeat(np.arange(node_count), np.diff(first_hop.indptr))
    return np.searchsorted(keys, hop_keys)


def merge_distance(
    first: Sequence[GraphView], second: Sequence[GraphView], seed: int = 0, probes: int = _PROBES
) -> float:
    """Estimate how far apart two sums of views are (Paul, Li and Phillips 2021, eqs. 6 and 7).

    It is the Frobenius distance between their hub matrices plus that between their authority
    matrices. For a symmetric graph M both are M², which is scaled here to a norm of one:

        distance = 2 ‖ M₁² / ‖M₁²‖ − M₂² / ‖M₂²‖ ‖

    A norm ‖A‖² is estimated as the mean of ‖Az‖², over ``probes`` vectors z of random signs.
    """
    node_count = first[0].matrix.shape[0]
    signs = np.random.default_rng(seed).choice([-1.0, 1.0], (node_count, probes))

    def squared(views: Sequence[GraphView]) -> np.ndarray:
        once = np.sum([view.times(signs) for view in views], axis=0)
        twice = np.sum([view.times(once) for view in views], axis=0)
        return twice / np.linalg.norm(twice)

    difference = squared(first) - squared(second)
    return 2 * float(np.linalg.norm(difference))


def merge(
    views: Sequence[GraphView], phi: float | None, seed: int
) -> tuple[list[list[GraphView]], dict[str, float]]:
    """Group views, by merging the two closest groups again and again. Empty views are left out.

    Args:
        views: Graphs over the same nodes.
        phi: The greatest distance at which two groups merge. With None, all of them do.
        seed: The seed of the estimates of distance.

    Returns:
        The groups, and every distance that was measured, under a name such as ``a+b ~ c``.
    """
    groups = [[view] for view in views if view.total > 0]
    measured = {}
    while len(groups) > 1:
        distances = {}
        for first, second in combinations(range(len(groups)), 2):
            distance = merge_distance(groups[first], groups[second], seed)
            distances[first, second] = distance
            name = f"{_group_name(groups[first])} ~ {_group_name(groups[second])}"
            measured[name] = round(distance, _DISTANCE_DIGITS)
        first, second = min(distances, key=distances.__getitem__)
        if phi is not None and distances[first, second] > phi:
            break
        groups[first] += groups.pop(second)
    return groups, measured


def _group_name(views: Sequence[GraphView]) -> str:
    return "+".join(view.name for view in views)
