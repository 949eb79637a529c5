"""The kinds of relation: weighted edges, windows over sequences, and TNE's walks and walk-based negatives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from placelore import runtime
from placelore.graph.trainer import Relation
from placelore.graph.walkers import GraphView, degrees, route, walker
from placelore.kernels import sampling, walks

NOISE_POWER = 0.75
_POOL_PIECE = 50_000


def context(kind: str) -> str:
    """The name of a kind's context table."""
    return f"{kind}_context"


def share(total: int, piece: int, pieces: int) -> slice:
    """One piece of ``range(total)``."""
    return slice(total * piece // pieces, total * (piece + 1) // pieces)


def edges(source: str, target: str, matrix: sparse.sparray, pairs: int, negatives: int) -> Relation:
    """Edges drawn in proportion to their weight, against targets drawn by their degree to the power 3/4."""
    entries = sparse.coo_array(matrix)
    weights = entries.data.astype(np.float32)
    table = sampling.alias_table(
        entries.row.astype(np.int32), entries.col.astype(np.int32), weights
    )

    def draw(seed: int, piece: int, pieces: int) -> np.ndarray:
        part = share(pairs, piece, pieces)
        return sampling.draw_pairs(table, part.stop - part.start, seed, piece)

    noise = np.bincount(entries.col, weights, matrix.shape[1]) ** NOISE_POWER
    return Relation(source, target, pairs if weights.sum() > 0 else 0, draw, noise, negatives)


def sequences(
    kind: str,
    tokens: Callable[[int, int, int], np.ndarray],
    total: int,
    counts: np.ndarray,
    window: int,
    negatives: int,
) -> Relation:
    """word2vec's skip-gram.

    ``tokens(seed, piece, pieces)`` gives a piece of ``total`` tokens, with −1 between sequences.
    """

    def draw(seed: int, piece: int, pieces: int) -> np.ndarray:
        return sampling.window_pairs(tokens(seed, piece, pieces), window, True, seed, piece)

    return Relation(kind, context(kind), total * (window + 1), draw, counts**NOISE_POWER, negatives)


@dataclass(frozen=True)
class WalkPlan:
    """The settings of community-aware walks (Paul et al., section 3)."""

    window: int
    jump: float
    hops: int
    length: float
    length_spread: float
    min_walks: int
    max_walks: int


def walk_counts(views: Sequence[GraphView], plan: WalkPlan) -> np.ndarray:
    """How many walks each node starts, by its degree centrality. A node without edges starts none."""
    degree = degrees(views)
    counts = np.clip(
        np.ceil(plan.max_walks * degree / degree.max() - 1e-9), plan.min_walks, plan.max_walks
    )
    return np.where(degree > 0, counts, 0).astype(np.int64)


def community(
    kind: str, views: Sequence[GraphView], plan: WalkPlan, pairs: int, negatives: int
) -> Relation:
    """Skip-gram on community-aware walks over the merged views.

    Passes over the nodes repeat until ``pairs`` are made.
    """
    steps, counts = walker(views), walk_counts(views, plan)
    starts = np.random.default_rng(0).permutation(
        np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    )
    total = max(1, round(pairs / (2 * plan.window * max(plan.length - 1, 1))))

    def draw(seed: int, piece: int, pieces: int) -> np.ndarray:
        part = share(total, piece, pieces)
        chosen = starts[np.arange(part.start, part.stop) % len(starts)]
        lengths = np.random.default_rng([seed, piece]).normal(
            plan.length, plan.length_spread, len(chosen)
        )
        lengths = np.maximum(lengths.round(), 2).astype(np.int64)
        tokens = walks.community_walks(steps, chosen, lengths, plan.jump, plan.hops, seed, piece)
        return sampling.window_pairs(tokens, plan.window, False, seed, piece)

    return Relation(kind, context(kind), pairs, draw, degrees(views) ** NOISE_POWER, negatives)


def negative_pool(
    views: Sequence[GraphView],
    crossing: sparse.csr_array | None,
    sizes: np.ndarray,
    steps: int,
    seed: int,
) -> np.ndarray:
    """For each node, ``sizes`` draws from its row of T^steps (eqs. 11 to 13), then one hop over ``crossing``."""
    graph, over = walker(views), None if crossing is None else route(crossing)
    sources = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)

    def draw(at: int) -> np.ndarray:
        ends = walks.walk_ends(graph, sources[at : at + _POOL_PIECE], steps, seed, at)
        return ends if over is None else walks.cross(over, ends, seed, at)

    return np.concatenate(runtime.parallel(draw, range(0, len(sources), _POOL_PIECE)))


@dataclass(frozen=True)
class NegativePlan:
    """Which of a relation's negatives are the ends of walks (Paul et al., eqs. 11 to 13). The rest go by degree."""

    count: int
    steps: int
    reject_edges: bool


def with_walk_negatives(
    relation: Relation,
    views: Sequence[GraphView],
    crossing: sparse.csr_array | None,
    plan: NegativePlan,
    seed: int,
) -> Relation:
    """The same relation with TNE's negatives, pooled for each source in proportion to how often it is drawn.

    A walk that is rejected, as it ended on a true edge or at its own start, gives way to a draw by degree.
    """
    count = min(plan.count, relation.negatives)
    if not (relation.pairs and plan.steps and count) or relation.noise is None:
        return relation
    degree = degrees(views) if crossing is None else crossing.sum(axis=1)
    sizes = np.where(degree > 0, 8 + degree / degree.sum() * relation.pairs / 8, 0).astype(np.int64)
    pool, starts = (
        negative_pool(views, crossing, sizes, plan.steps, seed),
        np.concatenate([[0], np.cumsum(sizes)]),
    )
    if plan.reject_edges:
        sources = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        rejected = (sources == pool) & (crossing is None)
        for graph in (
            [view.matrix for view in views if not view.projected]
            if crossing is None
            else [crossing]
        ):
            rejected |= graph.sorted_indices()[sources, pool] != 0
        chances = relation.noise.astype(np.float64) / relation.noise.sum(dtype=np.float64)
        pool[rejected] = np.random.default_rng(seed).choice(len(chances), rejected.sum(), p=chances)

    def draw(seed: int, piece: int, pieces: int) -> np.ndarray:
        return sampling.add_pooled_negatives(
            relation.draw(seed, piece, pieces), starts, pool, count, seed, piece
        )

    # The trainer draws by degree for every pair that it is given, the walks' negatives too.
    by_degree = round((relation.negatives - count) / (count + 1))
    return replace(relation, pairs=relation.pairs * (count + 1), draw=draw, negatives=by_degree)
