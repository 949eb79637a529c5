"""node2vec (Grover and Leskovec 2016), as one relation for the trainer."""

import numpy as np
from scipy import sparse

from placelore.errors import InputError
from placelore.graph import relations
from placelore.graph.trainer import random_vectors, train
from placelore.graph.walkers import route
from placelore.kernels.walks import node2vec_walks

MAX_BIAS = 64  # Walks are drawn by rejection, whose cost grows with p, q and their inverses.


def node2vec(
    adjacency: sparse.sparray,
    *,
    dim: int,
    p: float = 1.0,
    q: float = 1.0,
    walks: int = 10,
    length: int = 40,
    window: int = 5,
    negatives: int = 5,
    rate: float = 0.025,
    seed: int = 0,
) -> np.ndarray:
    """One epoch over ``walks`` walks from each node of a symmetric graph. A node without edges gets zeros."""
    if not (1 / MAX_BIAS <= p <= MAX_BIAS and 1 / MAX_BIAS <= q <= MAX_BIAS):
        raise InputError(
            f"p and q must be between 1/{MAX_BIAS} and {MAX_BIAS}, not {p:g} and {q:g}."
        )
    graph = sparse.csr_array(adjacency, dtype=np.float64, copy=True)
    graph.sum_duplicates()
    graph.eliminate_zeros()
    nodes, degree = graph.shape[0], graph.sum(axis=1)
    if not graph.nnz:
        return np.zeros((nodes, dim), np.float32)
    steps, weighted = route(graph), bool(np.ptp(graph.data))
    generator, linked = np.random.default_rng(seed), np.flatnonzero(degree).astype(np.int32)
    starts = np.concatenate([generator.permutation(linked) for _ in range(walks)])

    def tokens(seed: int, piece: int, pieces: int) -> np.ndarray:
        chosen = starts[relations.share(len(starts), piece, pieces)]
        return node2vec_walks(steps, weighted, chosen, length, float(p), float(q), seed, piece)

    # Walks never leave a component, so a node's visits follow its share of the component's weight.
    _, component = sparse.csgraph.connected_components(graph, directed=False)
    visits = (
        degree
        * (np.bincount(component) / np.maximum(np.bincount(component, degree), 1e-30))[component]
    )
    relation = relations.sequences("node", tokens, len(starts) * length, visits, window, negatives)
    start = {
        "node": random_vectors(nodes, dim, seed, "node"),
        relation.target: np.zeros((nodes, dim), np.float32),
    }
    return train(start, [relation], rate, seed, "node2vec")["node"] * (degree > 0)[:, None]
