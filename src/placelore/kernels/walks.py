"""Random walks on graphs in CSR form, and on projections that are never built.

The *projection* of a graph between nodes and *hubs* joins two nodes by the hubs that they share,
as words join places. A step on it goes from a node to a hub, and on to one of the hub's other
members. T is the matrix of the chances of one step.

A kernel's ``seed`` and ``piece`` choose its stream of random numbers.
"""

from typing import NamedTuple

import numpy as np

from placelore.kernels.jit import inline, kernel
from placelore.kernels.rng import below, stream, uniform


class Route(NamedTuple):
    """A CSR matrix from whose rows an entry can be drawn by weight."""

    indptr: np.ndarray  # Where each row's entries start, (rows + 1,).
    indices: np.ndarray  # The column of each entry, (entries,).
    running: np.ndarray  # The total weight of all the entries before each, (entries + 1,).


class Walker(NamedTuple):
    """The steps of a walk on a sum of graphs and projections."""

    first_hop: Route  # Nodes × (nodes + hubs).
    hubs: Route  # Hubs × nodes.
    # For each first hop to a hub, the entry of ``hubs`` that leads back, which a step skips.
    way_back: np.ndarray


@inline
def _search(ascending: np.ndarray, start: int, stop: int, value: float) -> int:
    """Return the last position from ``start`` to before ``stop`` that holds at most ``value``."""
    size = stop - start
    while size > 1:
        half = size >> 1
        # A branch here could not be predicted.
        start += half * (ascending[start + half] <= value)
        size -= half
    return start


@inline
def _pick(route: Route, row: int, fraction: float) -> int:
    """Return the entry that lies at this fraction of a row's weight."""
    start = route.indptr[row]
    stop = route.indptr[row + 1]
    running = route.running
    weight_before = running[start]
    row_weight = running[stop] - weight_before
    return _search(running, start, stop, weight_before + fraction * row_weight)


@kernel
def _advance(walker: Walker, node: int, steps: int, state: np.uint64) -> tuple[np.uint64, int]:
    """Take some steps from a node, and return the generator's state and the node reached."""
    first_hop, hubs, way_back = walker
    hub_starts, members, running = hubs
    node_count = len(first_hop.indptr) - 1
    if first_hop.indptr[node] == first_hop.indptr[node + 1]:
        return state, node
    for _ in range(steps):
        state, fraction = uniform(state)
        entry = _pick(first_hop, node, fraction)
        node = first_hop.indices[entry]
        if node >= node_count:
            # The second hop draws among the hub's members on either side of the one it came from.
            hub = node - node_count
            start = hub_starts[hub]
            stop = hub_starts[hub + 1]
            back = way_back[entry]
            before = running[back] - running[start]
            after = running[stop] - running[back + 1]
            state, fraction = uniform(state)
            weight = fraction * (before + after)
            if weight < before or back + 1 == stop:
                member = _search(running, start, back, running[start] + weight)
            else:
                member = _search(running, back + 1, stop, running[back + 1] + weight - before)
            node = members[member]
    return state, node


@kernel
def walk_ends(walker: Walker, starts: np.ndarray, steps: int, seed: int, piece: int) -> np.ndarray:
    """Return where a walk from each start ends, (starts,): an exact draw from its row of T^steps.

    A node without edges stays where it is.
    """
    state = stream(seed, piece)
    ends = np.empty(len(starts), np.int32)
    for walk in range(len(starts)):
        state, ends[walk] = _advance(walker, np.int64(starts[walk]), steps, state)
    return ends


@kernel
def cross(route: Route, starts: np.ndarray, seed: int, piece: int) -> np.ndarray:
    """Return a column drawn by weight from each of these rows, (starts,). None may be empty."""
    # The starts may have been drawn from the stream of this same seed and piece.
    state = stream(seed, ~piece)
    ends = np.empty(len(starts), np.int32)
    for hop in range(len(starts)):
        state, fraction = uniform(state)
        entry = _pick(route, starts[hop], fraction)
        ends[hop] = route.indices[entry]
    return ends


@kernel
def community_walks(
    walker: Walker,
    starts: np.ndarray,
    lengths: np.ndarray,
    jump: float,
    hops: int,
    seed: int,
    piece: int,
) -> np.ndarray:
    """Return community-aware walks (Paul et al. 2021), end to end, each followed by −1.

    Each next node is drawn from a row of (1 − jump) × T + jump × T^hops.

    Args:
        walker: The graph.
        starts: The first node of each walk, (walks,).
        lengths: How many nodes each walk has, (walks,).
        jump: The chance that a step is a jump.
        hops: How many hidden steps make a jump.
    """
    state = stream(seed, piece)
    tokens = np.full(lengths.sum() + len(starts), -1, np.int32)
    first = 0
    for walk in range(len(starts)):
        node = np.int64(starts[walk])
        tokens[first] = node
        for position in range(1, lengths[walk]):
            state, fraction = uniform(state)
            steps = hops if fraction < jump else 1
            state, node = _advance(walker, node, steps, state)
            tokens[first + position] = node
        first += lengths[walk] + 1
    return tokens


@kernel
def node2vec_walks(
    route: Route,
    weighted: bool,
    starts: np.ndarray,
    length: int,
    p: float,
    q: float,
    seed: int,
    piece: int,
) -> np.ndarray:
    """Return second-order walks (Grover and Leskovec 2016), end to end, each followed by −1.

    A neighbour's chance goes by its edge's weight times a bias: 1 / p for the previous node, 1 for
    a neighbour of that, and 1 / q for any other. It is drawn by weight, and rejected by bias.

    Args:
        route: A symmetric graph, with sorted rows.
        weighted: Whether its weights differ. If they do not, a draw needs no search.
        starts: The first node of each walk, which must have an edge, (walks,).
        length: How many nodes each walk has.
        p: The return parameter.
        q: The in-out parameter.
    """
    indptr, indices, _ = route
    state = stream(seed, piece)
    tokens = np.full(len(starts) * (length + 1), -1, np.int32)
    highest_bias = max(1 / p, 1.0, 1 / q)
    lowest_bias = min(1 / p, 1.0, 1 / q)
    for walk in range(len(starts)):
        first = walk * (length + 1)
        previous = np.int64(-1)
        node = np.int64(starts[walk])
        tokens[first] = node
        for position in range(1, length):
            while True:
                if weighted:
                    state, fraction = uniform(state)
                    candidate = indices[_pick(route, node, fraction)]
                else:
                    state, neighbour = below(state, indptr[node + 1] - indptr[node])
                    candidate = indices[indptr[node] + neighbour]
                state, fraction = uniform(state)
                threshold = fraction * highest_bias
                # Below the lowest bias any candidate passes, which spares the search.
                if previous < 0 or threshold < lowest_bias:
                    break
                if candidate == previous:
                    bias = 1 / p
                else:
                    entry = _search(indices, indptr[previous], indptr[previous + 1], candidate)
                    bias = 1.0 if indices[entry] == candidate else 1 / q
                if threshold < bias:
                    break
            previous = node
            node = candidate
            tokens[first + position] = node
    return tokens
