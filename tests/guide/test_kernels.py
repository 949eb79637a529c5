"""The compiled kernels against plain NumPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse

from placelore.guide.data.assembly import assemble
from placelore.guide.data.ragged import SparseSums, ranked
from placelore.guide.methods import als
from placelore.guide.methods.batch import best_by_dot
from placelore.guide.methods.schedule import Schedule
from placelore.kernels import pairwise
from placelore.kernels.als import solve_activity
from placelore.kernels.simd import padded
from placelore.kernels.topk import covisited

SEEDS = pytest.mark.parametrize("seed", range(4))


def normal(rng, rows, dim, scale=1.0):
    return padded(rng.normal(0, scale, (rows, dim)).astype(np.float32))


def weights_of(rng, rows, columns):
    return sparse.csr_array(
        (rng.random((rows, columns)) < 0.3) * rng.uniform(1, 9, (rows, columns)), dtype=np.float32
    )


@pytest.mark.parametrize("dim", [1, 5, 8, 19, 64])
def test_als_converges_to_the_normal_equations(dim):
    rng = np.random.default_rng(dim)
    weights, users, places = weights_of(rng, 12, 30), normal(rng, 12, dim), normal(rng, 30, dim)
    dense, fixed = weights.toarray().astype(float), places.astype(float)
    expected = [
        np.linalg.solve(
            (fixed.T * (1 + row)) @ fixed + 2 * np.eye(fixed.shape[1]),
            ((1 + row) * (row > 0)) @ fixed,
        )
        for row in dense
    ]
    als.solve(weights, users, places, dim, 2.0, steps=60)
    np.testing.assert_allclose(users @ places.T, expected @ fixed.T, atol=2e-4)
    np.testing.assert_allclose(
        als.dots_at(weights, users, places), (users @ places.T)[dense > 0], atol=1e-5
    )


def test_activity_is_the_nonnegative_least_squares_solution():
    rng = np.random.default_rng(0)
    cells = np.array([rng.permutation(6)[:3] for _ in range(10)], np.int32)
    shares, reaches = rng.random((10, 3), np.float32), np.zeros((10, 6))
    np.put_along_axis(reaches, cells, shares, 1)
    weights, gram = weights_of(rng, 1, 10), sparse.csr_array(reaches.T @ reaches, dtype=np.float32)
    error, pull = (
        rng.uniform(1, 9, weights.nnz).astype(np.float32),
        rng.uniform(0, 4, 6).astype(np.float32),
    )
    activity, reach, own = (
        np.zeros(6, np.float32),
        np.zeros(weights.nnz, np.float32),
        reaches[weights.indices],
    )
    grid = (
        gram.indptr,
        gram.indices,
        gram.data,
        np.array([0, 6], np.int32),
        np.arange(6, dtype=np.int32),
        activity,
    )
    solve_activity(
        0,
        1,
        weights.indptr,
        weights.indices,
        weights.data,
        error,
        cells,
        shares,
        *grid,
        pull,
        0.5,
        3000,
        reach,
    )
    root = np.linalg.cholesky(reaches.T @ reaches + 0.5 * np.eye(6) + (own.T * weights.data) @ own)
    expected = optimize.nnls(root.T, np.linalg.solve(root, error @ own - pull))[0]
    assert 0 < np.count_nonzero(expected) < 6
    np.testing.assert_allclose(activity, expected, atol=1e-3)
    np.testing.assert_allclose(reach, own @ expected, atol=1e-3)


def two_places(users):
    """A schedule in which everyone has been to one of two places, so the other is the rival."""
    visits = pd.DataFrame({"user_id": np.arange(users), "place_id": np.arange(users) % 2}).astype(
        str
    )
    return Schedule(assemble(visits), 0)


@pytest.mark.parametrize("dim", [3, 24, 64])
def test_a_bpr_step_follows_the_gradient(dim):
    rng, plan, steps = np.random.default_rng(dim), two_places(2), 0
    plan.pairs, plan.starts = plan.pairs[:1], np.array([0, 1])
    (u, i), j = plan.pairs[0], 1 - plan.pairs[0, 1]
    users, places = normal(rng, 2, dim, 0.3), normal(rng, 2, dim, 0.3)
    for _ in range(12):
        a, b = users.copy(), places.copy()
        if loss := plan.epoch(
            pairwise.bpr_steps, users, places, 0.1, 0.2, 0.3
        ):  # Else it drew the visited one.
            miss, steps = 1 / (1 + np.exp(a[u] @ (b[i] - b[j]))), steps + 1
            assert loss == pytest.approx(miss, abs=1e-4)
            moves = np.outer([1, -1], a[u]) * miss - 0.3 * b[[i, j]]
            a[u] += 0.1 * (miss * (b[i] - b[j]) - 0.2 * a[u])
            b[[i, j]] += 0.1 * moves
        np.testing.assert_allclose(users, a, atol=1e-4)
        np.testing.assert_allclose(places, b, atol=1e-4)
    assert steps >= 3


def test_a_rank_geofm_step_follows_the_paper():
    rng, plan = np.random.default_rng(0), two_places(6)
    state = users, places, geo_users, around = [normal(rng, rows, 8, 0.3) for rows in (6, 2, 6, 2)]
    plan.pairs, plan.starts = plan.pairs[:1], np.array([0, 1])
    (u, i), j = plan.pairs[0], 1 - plan.pairs[0, 1]
    a, b, g = users[u].copy(), places.copy(), geo_users[u].copy()
    weight = next(
        filter(None, (plan.epoch(pairwise.rank_steps, *state, 0.5, 2.0, 0.2, 1) for _ in range(20)))
    )
    assert weight == pytest.approx(
        1 + 1 / 2, abs=0.01
    )  # The harmonic number of the rank that one try implies.
    chance = 1 / (1 + np.exp(-(a @ (b[j] - b[i]) + g @ (around[j] - around[i]) + 2)))
    step = 0.5 * weight * chance * (1 - chance)
    for found, free, radius in (
        (users[u], a + step * (b[i] - b[j]), 1),
        (geo_users[u], g + step * (around[i] - around[j]), 0.2),
        (places[i], b[i] + step * a, 1),
        (places[j], b[j] - step * a, 1),
    ):
        np.testing.assert_allclose(found, free * min(1, radius / np.linalg.norm(free)), atol=1e-5)


def test_a_schedule_covers_each_visit_once_and_its_rounds_share_no_row():
    rows = np.random.default_rng(0).integers(0, 3000, (300_000, 2))
    data = assemble(pd.DataFrame(rows, columns=["user_id", "place_id"]).astype(str))
    plan, calls = Schedule(data, 0), []

    def record(pairs, starts, groups, *rest):
        calls.append(np.concatenate([pairs[starts[group] : starts[group + 1]] for group in groups]))
        return 0.0

    plan.epoch(record)
    done, visits = (
        np.concatenate(calls),
        (plan.user_row[data.visits.owners()], plan.place_row[data.visits.values]),
    )
    assert plan.blocks > 1
    assert np.array_equal(np.sort(done @ [3000, 1]), np.sort(visits[0] * 3000 + visits[1]))
    for first in range(0, len(calls), plan.blocks):
        for side in (0, 1):
            touched = np.concatenate(
                [np.unique(call[:, side]) for call in calls[first : first + plan.blocks]]
            )
            assert len(touched) == len(set(touched))


@SEEDS
def test_batch_top_k_equals_a_full_sort(seed):
    rng = np.random.default_rng(seed)
    size, count = int(rng.choice([5, 1027, 3000])), int(rng.choice([1, 10, 40]))
    users = rng.normal(size=(300, 7)).astype(np.float32)
    places = (rng.normal(size=(size, 7)) * rng.lognormal(0, 1, (size, 1))).astype(np.float32)
    allowed, skipped = (
        rng.random(size) < 0.8,
        [np.flatnonzero(rng.random(size) < 0.1) for _ in users],
    )
    for user, own, (found, scores) in zip(
        users, skipped, best_by_dot(users, places, allowed, skipped, count)[0], strict=True
    ):
        options = np.setdiff1d(np.flatnonzero(allowed), own)
        np.testing.assert_allclose(
            scores, np.sort(places[options] @ user)[::-1][:count], rtol=1e-4, atol=1e-5
        )
        np.testing.assert_allclose(scores, places[found] @ user, rtol=1e-4, atol=1e-5)
        assert len(set(found) & set(options)) == len(found)


@SEEDS
def test_covisited_equals_the_dense_product(seed):
    rng = np.random.default_rng(seed)
    visits = sparse.csr_array(rng.random((40, 60)) < 0.1, dtype=np.float32)
    by_place, people, spots = (
        visits.T.tocsr(),
        rng.random(40, np.float32) + 0.1,
        rng.random(60, np.float32) + 0.1,
    )
    best, scores = np.zeros((60, 12), np.int32), np.zeros((60, 12), np.float32)
    walk = (by_place.indptr, by_place.indices, visits.indptr.astype(np.int64), visits.indices)
    covisited(0, *walk, people, spots, best, scores)
    dense = (visits.T.toarray() * people) @ visits.toarray() * spots * (1 - np.eye(60))
    np.testing.assert_allclose(np.sort(scores), np.sort(dense)[:, -12:], rtol=1e-3)
    np.testing.assert_allclose(
        scores[scores > 0], np.take_along_axis(dense, best, 1)[scores > 0], rtol=1e-5
    )


@SEEDS
def test_ranked_equals_a_stable_sort(seed):
    scores = np.random.default_rng(seed).integers(0, 6, 50).astype(float)
    for count in (1, 7, 50, 99):
        assert ranked(scores, count).tolist() == np.argsort(-scores, kind="stable")[:count].tolist()


@SEEDS
def test_sparse_sums_equal_dense_sums(seed):
    rng = np.random.default_rng(seed)
    first, second, weights = rng.integers(0, 90, 40), rng.integers(0, 90, 25), rng.random(40)
    sums = SparseSums(90, first=first, second=second)
    np.testing.assert_allclose(
        sums.sums("first", weights)[sums.find(np.arange(90))], np.bincount(first, weights, 90)
    )
