"""node2vec (Grover and Leskovec 2016): vectors of a graph's nodes, learnt from random walks.

The walks are read as sentences whose words, or *tokens*, are nodes. Nodes that are near each other
in a walk are drawn together, and nodes picked at random, the *negatives*, are pushed away.
"""

import numpy as np
from scipy import sparse

from placelore.errors import InputError
from placelore.graph import relations
from placelore.graph.trainer import random_vectors, train
from placelore.graph.walkers import route
from placelore.kernels.walks import node2vec_walks

MAX_BIAS = 64  # Walks are drawn by rejection, whose cost grows with p, q and their inverses.
_TINY = 1e-30  # It stands for the weight of a component without edges.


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
    """Embed a graph's nodes by one epoch of skip-gram on biased random walks.

    Args:
        adjacency: The weights of the edges, as a symmetric matrix of nodes × nodes.
        dim: The length of a vector.
        p: The higher it is, the less often a walk returns to the node that it came from.
        q: The higher it is, the more a walk keeps to that node's neighbours.
        walks: How many walks start at each node.
        length: How many nodes a walk has.
        window: How far apart in a walk the two nodes of a pair may be.
        negatives: How many negatives each pair has.
        rate: The learning rate at the start.
        seed: The seed of all random draws.

    Returns:
        The vectors, as nodes × dim. A node without edges gets zeros.
    """
    if not all(1 / MAX_BIAS <= bias <= MAX_BIAS for bias in (p, q)):
        raise InputError(
            f"p and q must be between 1/{MAX_BIAS} and {MAX_BIAS}, not {p:g} and {q:g}."
        )
    graph = sparse.csr_array(adjacency, dtype=np.float64, copy=True)
    graph.sum_duplicates()
    graph.eliminate_zeros()
    node_count = graph.shape[0]
    if not graph.nnz:
        return np.zeros((node_count, dim), np.float32)

    edges = route(graph)
    weighted = bool(np.ptp(graph.data))  # Whether the edges' weights differ at all.
    degree = graph.sum(axis=1)
    linked = np.flatnonzero(degree).astype(np.int32)
    generator = np.random.default_rng(seed)
    starts = np.concatenate([generator.permutation(linked) for _ in range(walks)])

    def tokens(seed: int, piece: int, pieces: int) -> np.ndarray:
        """Make one of several equal pieces of the walks. The trainer asks for them one by one."""
        chosen = starts[relations.share(len(starts), piece, pieces)]
        return node2vec_walks(edges, weighted, chosen, length, float(p), float(q), seed, piece)

    token_count = len(starts) * length
    frequencies = _frequencies(graph, degree)
    relation = relations.sequences("node", tokens, token_count, frequencies, window, negatives)
    # As in word2vec, a node has a second vector for when it is the context of another.
    initial = {
        "node": random_vectors(node_count, dim, seed, "node"),
        relation.target: np.zeros((node_count, dim), np.float32),
    }
    vectors = train(initial, [relation], rate, seed, "node2vec")["node"]
    has_edges = degree > 0
    return vectors * has_edges[:, None]


def _frequencies(graph: sparse.csr_array, degree: np.ndarray) -> np.ndarray:
    """Estimate how often the walks pass each node, up to a constant factor.

    Walks never leave a component. So a component is passed in proportion to its number of nodes,
    and each of those by its share of the component's weight.
    """
    _, component = sparse.csgraph.connected_components(graph, directed=False)
    sizes = np.bincount(component)
    weights = np.bincount(component, degree)
    nodes_per_weight = sizes / np.maximum(weights, _TINY)
    return degree * nodes_per_weight[component]
