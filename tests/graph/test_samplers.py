"""Each sampler's distribution against dense matrices, on small graphs."""

import numpy as np
import pytest
from scipy import sparse

from placelore.graph import relations
from placelore.graph.walkers import GraphView, merge, merge_distance, route, walker
from placelore.kernels import sampling, walks

NODES, DRAWS = 7, 40_000


def random_views(seed):
    random = np.random.default_rng(seed)
    direct = np.triu(random.random((NODES, NODES)) * (random.random((NODES, NODES)) < 0.5), 1)
    sides = [random.random((NODES, hubs)) * (random.random((NODES, hubs)) < 0.6) for hubs in (3, 5)]
    sides[0][:, 0] += 0.1
    projected = [
        GraphView(f"via {i}", sparse.csr_array(side), True) for i, side in enumerate(sides)
    ]
    return [GraphView("direct", sparse.csr_array(direct + direct.T)), *projected]


def built(views):
    total = 0
    for view in views:
        graph = view.matrix.toarray()
        graph = (graph @ graph.T) * (1 - np.eye(NODES)) if view.projected else graph
        total = total + graph / graph.sum()
    return total


def rows(matrix):
    return matrix / matrix.sum(axis=1, keepdims=True)


def counted(first, second, shape=(NODES, NODES)):
    counts = np.zeros(shape)
    np.add.at(counts, (first, second), 1)
    return counts


@pytest.mark.parametrize("seed", range(3))
def test_edges_are_drawn_by_weight(seed):
    matrix = random_views(seed)[2].matrix
    pairs = relations.edges("a", "b", matrix, 10 * DRAWS, 1).draw(seed, 0, 1)
    found = counted(*pairs.T, matrix.shape) / len(pairs)
    np.testing.assert_allclose(found, matrix.toarray() / matrix.sum(), atol=0.003)
    assert not found[matrix.toarray() == 0].any()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("chosen", "steps"), [(slice(1, 2), 1), (slice(None), 1), (slice(None), 5)]
)
def test_walks_follow_the_merged_projections(seed, chosen, steps):
    views, starts = random_views(seed)[chosen], np.repeat(np.arange(NODES, dtype=np.int32), DRAWS)
    found = rows(counted(starts, walks.walk_ends(walker(views), starts, steps, seed, 0)))
    np.testing.assert_allclose(found, np.linalg.matrix_power(rows(built(views)), steps), atol=0.01)
    assert steps > 1 or not found.diagonal().any()


def test_a_community_walk_jumps_with_chance_alpha():
    views, starts = random_views(0), np.repeat(np.arange(NODES, dtype=np.int32), DRAWS)
    tokens = walks.community_walks(
        walker(views), starts, np.full(len(starts), 2), 0.3, 3, 1, 0
    ).reshape(-1, 3)
    step = rows(built(views))
    np.testing.assert_allclose(
        rows(counted(*tokens.T[:2])), 0.7 * step + 0.3 * step @ step @ step, atol=0.01
    )


def test_negatives_of_a_direct_term_walk_its_projection_and_then_cross():
    view = random_views(1)[1]
    term = relations.edges("a", "b", view.matrix, 80 * DRAWS, 1)
    pairs = relations.with_walk_negatives(
        term, [view], view.matrix, relations.NegativePlan(1, 5, False), 0
    ).draw(0, 0, 2)
    negative = pairs[pairs[:, 1] < 0]
    expected = np.linalg.matrix_power(rows(built([view])), 5) @ rows(view.matrix.toarray())
    assert 2 * len(negative) == len(pairs)
    np.testing.assert_allclose(
        rows(counted(negative[:, 0], ~negative[:, 1], expected.shape)), expected, atol=0.025
    )


def test_a_walk_that_ends_on_a_true_edge_gives_way_to_a_draw_by_degree():
    view = random_views(1)[1]
    term, edges = relations.edges("a", "b", view.matrix, 80 * DRAWS, 5), view.matrix.toarray()
    mixed = relations.with_walk_negatives(
        term, [view], view.matrix, relations.NegativePlan(1, 5, True), 0
    )
    pairs = mixed.draw(0, 0, 2)
    negative = pairs[pairs[:, 1] < 0]
    walked = np.linalg.matrix_power(rows(built([view])), 5) @ rows(edges)
    expected = (
        walked * (edges == 0)
        + (walked * (edges > 0)).sum(axis=1, keepdims=True) * term.noise / term.noise.sum()
    )
    np.testing.assert_allclose(
        rows(counted(negative[:, 0], ~negative[:, 1], expected.shape)), expected, atol=0.025
    )
    assert 1 + 2 * mixed.negatives == 5


def test_central_nodes_start_more_walks():
    star = np.zeros((12, 12))
    star[0, 1:11] = 1
    plan = relations.WalkPlan(2, 0.1, 3, 15, 10, 1, 5)
    assert relations.walk_counts(
        [GraphView("", sparse.csr_array(star + star.T))], plan
    ).tolist() == [
        5,
        *[1] * 10,
        0,
    ]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("p", "q"), [(0.25, 4), (2, 0.5)])
def test_node2vec_steps_have_the_second_order_bias(weighted, p, q):
    graph = random_views(2)[0].matrix.toarray()
    graph = graph if weighted else np.sign(graph)
    starts = np.repeat(np.flatnonzero(graph.any(axis=1)).astype(np.int32), 5 * DRAWS)
    tokens = walks.node2vec_walks(
        route(sparse.csr_array(graph)), weighted, starts, 3, p, q, 0, 0
    ).reshape(-1, 4)
    for before, now in zip(*graph.nonzero(), strict=True):
        after = tokens[(tokens[:, 0] == before) & (tokens[:, 1] == now), 2]
        chance = graph[now] * np.where(
            np.arange(NODES) == before, 1 / p, np.where(graph[before] > 0, 1, 1 / q)
        )
        found = np.bincount(after, minlength=NODES) / len(after)
        np.testing.assert_allclose(found, chance / chance.sum(), atol=2.5 / np.sqrt(len(after)))


def test_windows_stay_inside_their_sequence():
    pairs = sampling.window_pairs(np.array([0, 1, 2, 3, -1, 4, 5, -1], np.int32), 2, False, 0, 0)
    one_way = [(0, 1), (0, 2), (1, 2), (1, 3), (2, 3), (4, 5)]
    assert sorted(map(tuple, pairs.tolist())) == sorted(
        [*one_way, *(pair[::-1] for pair in one_way)]
    )


def test_the_merge_test_estimates_the_frobenius_distances():
    views = random_views(3)
    hubs = [built([view]) @ built([view]).T for view in views[:2]]
    exact = 2 * np.linalg.norm(
        hubs[0] / np.linalg.norm(hubs[0]) - hubs[1] / np.linalg.norm(hubs[1])
    )
    assert merge_distance(views[:1], views[1:2], probes=20_000) == pytest.approx(exact, rel=0.03)


def test_phi_decides_which_graphs_merge():
    direct, projection, _ = random_views(3)
    views = [direct, projection, GraphView("twin", direct.matrix * 3)]
    names = {
        phi: [[view.name for view in group] for group in merge(views, phi, 0)[0]]
        for phi in (None, 0.01)
    }
    assert names == {None: [["direct", "twin", "via 0"]], 0.01: [["direct", "twin"], ["via 0"]]}
