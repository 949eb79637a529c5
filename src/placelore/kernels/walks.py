"""Random walks straight on CSR arrays.

A *route* is ``(indptr, indices, running)``, where ``running[e]`` is the total weight of all entries before e.
A *walker* is ``(first, hubs, mirror)``. An entry of the route ``first`` whose column is a node leads to that node.
A column past the nodes is a hub: the step goes on to one of the hub's other members, and ``mirror`` says which entry
of ``hubs`` to skip. That samples a projection exactly, without building it.
"""

import numpy as np

from placelore.kernels.jit import inline, kernel
from placelore.kernels.rng import below, stream, uniform

Route = tuple[np.ndarray, np.ndarray, np.ndarray]
Walker = tuple[Route, Route, np.ndarray]


@inline
def _entry(running: np.ndarray, start: int, stop: int, weight: float) -> int:
    """The entry of start..stop whose interval holds ``weight``."""
    size = stop - start
    while size > 1:
        half = size >> 1
        start += half * (running[start + half] <= weight)
        size -= half
    return start


@inline
def _pick(route: Route, row: int, chance: float) -> int:
    start, stop, running = route[0][row], route[0][row + 1], route[2]
    return _entry(running, start, stop, running[start] + chance * (running[stop] - running[start]))


@kernel
def _advance(walker: Walker, node: int, steps: int, state: np.uint64) -> tuple[np.uint64, int]:
    first, (hub_starts, members, running), mirror = walker
    nodes = len(first[0]) - 1
    if first[0][node] == first[0][node + 1]:
        return state, node
    for _ in range(steps):
        state, chance = uniform(state)
        entry = _pick(first, node, chance)
        node = first[1][entry]
        if node >= nodes:
            start, stop, own = hub_starts[node - nodes], hub_starts[node - nodes + 1], mirror[entry]
            before, after = running[own] - running[start], running[stop] - running[own + 1]
            state, chance = uniform(state)
            weight = chance * (before + after)
            if weight < before or own + 1 == stop:
                node = members[_entry(running, start, own, running[start] + weight)]
            else:
                node = members[_entry(running, own + 1, stop, running[own + 1] + weight - before)]
    return state, node


@kernel
def walk_ends(walker: Walker, starts: np.ndarray, steps: int, seed: int, piece: int) -> np.ndarray:
    """For each start, an exact draw from its row of T^steps. A node without edges stays where it is."""
    state, ends = stream(seed, piece), np.empty(len(starts), np.int32)
    for i in range(len(starts)):
        state, ends[i] = _advance(walker, np.int64(starts[i]), steps, state)
    return ends


@kernel
def cross(route: Route, starts: np.ndarray, seed: int, piece: int) -> np.ndarray:
    """One weighted hop from each start, all of which have edges."""
    state, ends = stream(seed, ~piece), np.empty(len(starts), np.int32)
    for i in range(len(starts)):
        state, chance = uniform(state)
        ends[i] = route[1][_pick(route, starts[i], chance)]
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
    """Walks, each followed by −1. With probability ``jump`` a step is the end of ``hops`` hidden steps."""
    state, tokens, at = stream(seed, piece), np.full(lengths.sum() + len(starts), -1, np.int32), 0
    for i in range(len(starts)):
        node = np.int64(starts[i])
        tokens[at] = node
        for position in range(1, lengths[i]):
            state, chance = uniform(state)
            state, node = _advance(walker, node, hops if chance < jump else 1, state)
            tokens[at + position] = node
        at += lengths[i] + 1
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
    """Second-order walks (Grover and Leskovec 2016) by rejection, each followed by −1. Rows must be sorted."""
    indptr, indices, _ = route
    state, tokens = stream(seed, piece), np.full(len(starts) * (length + 1), -1, np.int32)
    ceiling, floor = max(1 / p, 1.0, 1 / q), min(1 / p, 1.0, 1 / q)
    for i in range(len(starts)):
        previous, node = np.int64(-1), np.int64(starts[i])
        tokens[i * (length + 1)] = node
        for position in range(1, length):
            while True:
                if weighted:
                    state, chance = uniform(state)
                    candidate = indices[_pick(route, node, chance)]
                else:
                    state, offset = below(state, indptr[node + 1] - indptr[node])
                    candidate = indices[indptr[node] + offset]
                state, chance = uniform(state)
                if previous < 0 or chance * ceiling < floor:
                    break
                if candidate == previous:
                    bias = 1 / p
                else:
                    shared = (
                        indices[_entry(indices, indptr[previous], indptr[previous + 1], candidate)]
                        == candidate
                    )
                    bias = 1.0 if shared else 1 / q
                if chance * ceiling < bias:
                    break
            previous, node = node, candidate
            tokens[i * (length + 1) + position] = node
    return tokens
