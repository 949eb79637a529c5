import numpy as np
import pytest
from scipy import sparse
from scipy.special import log_expit

from placelore import InputError, runtime
from placelore.graph import relations
from placelore.graph.node2vec import node2vec
from placelore.graph.trainer import random_vectors, train
from placelore.kernels import skipgram


def slopes(objective, table):
    """The gradient, by central differences."""
    found = np.zeros_like(table)
    for at in np.ndindex(table.shape):
        nudge = np.zeros_like(table)
        nudge[at] = 1e-5
        found[at] = (objective(table + nudge) - objective(table - nudge)) / 2e-5
    return found


@pytest.mark.parametrize("negatives", [0, 3])
@pytest.mark.parametrize(
    "pairs", [[(0, 1), (2, 3), (4, 0), (1, 2)], [(0, 1), (0, ~2), (3, ~2)], [(1, 5)]]
)
def test_a_step_follows_the_gradient_of_the_objective(pairs, negatives):
    random, rate, noise = np.random.default_rng(0), 1e-3, 5
    sources, targets = random.normal(0, 0.4, (2, 6, 16))

    def objective(u, v):
        total = sum(log_expit(u[i] @ v[j] if j >= 0 else -u[i] @ v[~j]) for i, j in pairs)
        return total + sum(negatives * log_expit(-u[i] @ v[noise]) for i, j in pairs if j != noise)

    after = [sources.astype(np.float32), targets.astype(np.float32)]
    spans, pool = np.array([[0, len(pairs)]]), np.array([[noise, noise]], np.int32)
    skipgram.descend(*after, 16, np.array(pairs, np.int32), spans, pool, negatives, rate, 0, 0)
    np.testing.assert_allclose(
        (after[0] - sources) / rate, slopes(lambda u: objective(u, targets), sources), atol=0.01
    )
    np.testing.assert_allclose(
        (after[1] - targets) / rate, slopes(lambda v: objective(sources, v), targets), atol=0.01
    )


def test_buckets_on_a_diagonal_share_no_rows():
    pairs = np.random.default_rng(0).integers(-50, 50, (5_000, 2)).astype(np.int32)
    pairs[:, 0] = np.abs(pairs[:, 0])
    ordered, starts = skipgram.bucket(pairs, 7, 4)
    assert sorted(ordered.tolist()) == sorted(pairs.tolist())
    nodes = np.maximum(ordered, ~ordered)
    for shift in range(4):
        keys = [row * 4 + (row + shift) % 4 for row in range(4)]
        for end in (0, 1):
            used = [set(nodes[starts[key] : starts[key + 1], end]) for key in keys]
            assert sum(map(len, used)) == len(set().union(*used))


def communities(size):
    group, random = np.arange(size) % 4, np.random.default_rng(0)
    first = random.integers(0, size, 10 * size)
    second = (
        first + 4 * random.integers(1, size // 4, len(first)) + (random.random(len(first)) < 0.05)
    ) % size
    graph = sparse.csr_array((np.ones(len(first)), (first, second)), shape=(size, size))
    return graph + graph.T, group


def test_node2vec_finds_planted_communities_and_ignores_the_thread_count():
    graph, group = communities(2_000)
    results = []
    for threads in (1, 3):
        with runtime.job(threads):
            results.append(node2vec(graph, dim=20, p=0.5, q=2, walks=5))
    np.testing.assert_array_equal(*results)
    vectors = results[0] / np.linalg.norm(results[0], axis=1, keepdims=True)
    nearest = (vectors @ vectors.T - np.eye(len(group))).argmax(axis=1)
    assert (group[nearest] == group).mean() > 0.95


def test_divergence_is_an_error_and_not_a_model():
    graph, _ = communities(40)
    start = {name: random_vectors(40, 8, 0, name) for name in "ab"}
    with pytest.raises(InputError, match="diverged"):
        train(start, [relations.edges("a", "b", graph, 20_000, 5)], 1e6, 0)
