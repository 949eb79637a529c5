"""The kinds of relation: weighted edges, windows over sequences, and TNE's walks and negatives.

TNE is the method of Paul, Li and Phillips (2021), whose sections and equations are cited here. T is
the matrix of the chances of one step of a walk on the sum of some views of a graph.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from placelore import runtime
from placelore.graph.trainer import Draw, Relation
from placelore.graph.walkers import GraphView, degrees, route, walker
from placelore.kernels import sampling, walks

NOISE_POWER = 0.75  # Negatives are drawn by their frequency to this power, as in word2vec.
_SHORTEST_WALK = 2  # Nodes. A shorter walk gives no pair.
_ROUNDING_SLACK = 1e-9  # It keeps a whole number from being rounded up for an error in its sum.

# A source's pool of negatives has this many, and one more for every so many of its pairs.
_SMALLEST_POOL = 8
_PAIRS_PER_POOLED = 8
_WALKS_PER_PIECE = 50_000


@dataclass(frozen=True)
class WalkPlan:
    """The settings of community-aware walks (section 3).

    Attributes:
        window: How far apart in a walk the two nodes of a pair may be.
        jump: The chance that a step is a jump.
        hops: How many hidden steps make a jump.
        length: The mean number of nodes in a walk.
        length_spread: The standard deviation of that number.
        min_walks: The fewest walks that a node with edges starts in one pass.
        max_walks: The walks that the node of the highest degree starts in one pass.
    """

    window: int
    jump: float
    hops: int
    length: float
    length_spread: float
    min_walks: int
    max_walks: int


@dataclass(frozen=True)
class NegativePlan:
    """Which of a relation's negatives are the ends of walks (eqs. 11 to 13).

    Attributes:
        count: How many of each pair's negatives are. The others are drawn by degree.
        steps: How many steps such a walk takes.
        reject_edges: Whether a walk is rejected if it ends at its start or at a neighbour of that.
    """

    count: int
    steps: int
    reject_edges: bool


def context(kind: str) -> str:
    """Return the name of the table that holds a kind's vectors as the targets of skip-gram."""
    return f"{kind}_context"


def share(total: int, piece: int, pieces: int) -> slice:
    """Return one of some nearly equal pieces of ``range(total)``."""
    start = total * piece // pieces
    stop = total * (piece + 1) // pieces
    return slice(start, stop)


def edges(source: str, target: str, matrix: sparse.sparray, pairs: int, negatives: int) -> Relation:
    """Make the relation whose pairs are edges, drawn by weight. Negatives are drawn by degree.

    Args:
        source: The name of the table of the matrix's rows.
        target: The name of the table of its columns.
        matrix: The weights of the edges.
        pairs: How many edges to draw in all.
        negatives: How many negatives each pair has.
    """
    entries = sparse.coo_array(matrix)
    weights = entries.data.astype(np.float32)
    rows = entries.row.astype(np.int32)
    columns = entries.col.astype(np.int32)
    table = sampling.alias_table(rows, columns, weights)

    def draw(seed: int, piece: int, pieces: int) -> np.ndarray:
        part = share(pairs, piece, pieces)
        return sampling.draw_pairs(table, part.stop - part.start, seed, piece)

    degree = np.bincount(entries.col, weights, matrix.shape[1])
    drawn = pairs if weights.sum() > 0 else 0
    return Relation(source, target, drawn, draw, degree**NOISE_POWER, negatives)


def sequences(
    kind: str, tokens: Draw, total: int, counts: np.ndarray, window: int, negatives: int
) -> Relation:
    """Make the relation of word2vec's skip-gram, whose pairs are near each other in a sequence.

    Args:
        kind: The name of the nodes' table. The targets are in its context table.
        tokens: It gives one piece of the sequences, end to end, with −1 between them.
        total: How many tokens all the pieces have.
        counts: How often each node occurs, (nodes,).
        window: The greatest distance within a pair. Each token draws its own, up to this.
        negatives: How many negatives each pair has.
    """

    def draw(seed: int, piece: int, pieces: int) -> np.ndarray:
        return sampling.window_pairs(tokens(seed, piece, pieces), window, True, seed, piece)

    # On average a window reaches (window + 1) / 2 tokens to each side.
    pairs = total * (window + 1)
    return Relation(kind, context(kind), pairs, draw, counts**NOISE_POWER, negatives)


def walk_counts(views: Sequence[GraphView], plan: WalkPlan) -> np.ndarray:
    """Return how many walks each node starts, by its degree. A node without edges starts none."""
    degree = degrees(views)
    by_degree = plan.max_walks * degree / degree.max()
    counts = np.ceil(by_degree - _ROUNDING_SLACK)
    counts = np.clip(counts, plan.min_walks, plan.max_walks)
    return np.where(degree > 0, counts, 0).astype(np.int64)


def community(
    kind: str, views: Sequence[GraphView], plan: WalkPlan, pairs: int, negatives: int
) -> Relation:
    """Make the relation of skip-gram on community-aware walks over the sum of some views.

    Args:
        kind: The name of the nodes' table. The targets are in its context table.
        views: The graphs to walk on.
        plan: The settings of the walks.
        pairs: About how many pairs to make. Passes over the nodes repeat until they are made.
        negatives: How many negatives each pair has.
    """
    steps = walker(views)
    counts = walk_counts(views, plan)
    nodes = np.arange(len(counts), dtype=np.int32)
    starts = np.random.default_rng(0).permutation(np.repeat(nodes, counts))
    pairs_per_walk = 2 * plan.window * max(plan.length - 1, 1)
    walk_count = max(1, round(pairs / pairs_per_walk))

    def draw(seed: int, piece: int, pieces: int) -> np.ndarray:
        part = share(walk_count, piece, pieces)
        numbers = np.arange(part.start, part.stop)
        chosen = starts[numbers % len(starts)]
        generator = np.random.default_rng([seed, piece])
        lengths = generator.normal(plan.length, plan.length_spread, len(chosen))
        lengths = np.maximum(lengths.round(), _SHORTEST_WALK).astype(np.int64)
        tokens = walks.community_walks(steps, chosen, lengths, plan.jump, plan.hops, seed, piece)
        return sampling.window_pairs(tokens, plan.window, False, seed, piece)

    noise = degrees(views) ** NOISE_POWER
    return Relation(kind, context(kind), pairs, draw, noise, negatives)


def with_walk_negatives(
    relation: Relation,
    views: Sequence[GraphView],
    crossing: sparse.csr_array | None,
    plan: NegativePlan,
    seed: int,
) -> Relation:
    """Return the same relation with TNE's negatives, which are the ends of walks from the source.

    Each source gets a pool of them, which grows with how often the source is drawn. A walk that is
    rejected gives way to a draw by degree.

    Args:
        relation: A relation whose negatives are all drawn by degree.
        views: The graphs over its sources to walk on.
        crossing: If its targets are of another kind, the edges as sources × targets. Each walk
            then ends with a hop over them.
        plan: The settings of the walks.
        seed: The seed of the walks.
    """
    walked = min(plan.count, relation.negatives)
    if not (relation.pairs and plan.steps and walked) or relation.noise is None:
        return relation

    degree = degrees(views) if crossing is None else crossing.sum(axis=1)
    expected_pairs = degree / degree.sum() * relation.pairs
    sizes = _SMALLEST_POOL + expected_pairs / _PAIRS_PER_POOLED
    sizes = np.where(degree > 0, sizes, 0).astype(np.int64)
    starts = np.concatenate([[0], np.cumsum(sizes)])
    sources = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    pool = _walk_ends(views, crossing, sources, plan.steps, seed)
    if plan.reject_edges:
        rejected = _are_linked(views, crossing, sources, pool)
        chances = relation.noise.astype(np.float64) / relation.noise.sum(dtype=np.float64)
        generator = np.random.default_rng(seed)
        pool[rejected] = generator.choice(len(chances), rejected.sum(), p=chances)

    def draw(seed: int, piece: int, pieces: int) -> np.ndarray:
        positives = relation.draw(seed, piece, pieces)
        return sampling.add_pooled_negatives(positives, starts, pool, walked, seed, piece)

    # The trainer draws by degree for every pair that it is given, the walks' negatives too.
    pairs_per_positive = walked + 1
    by_degree = round((relation.negatives - walked) / pairs_per_positive)
    pairs = relation.pairs * pairs_per_positive
    return replace(relation, pairs=pairs, draw=draw, negatives=by_degree)


def _walk_ends(
    views: Sequence[GraphView],
    crossing: sparse.csr_array | None,
    sources: np.ndarray,
    steps: int,
    seed: int,
) -> np.ndarray:
    """Draw from each source's row of T^steps (eqs. 11 to 13), and then hop over any crossing."""
    graph = walker(views)
    last_hop = None if crossing is None else route(crossing)

    def walk_piece(first: int) -> np.ndarray:
        starts = sources[first : first + _WALKS_PER_PIECE]
        ends = walks.walk_ends(graph, starts, steps, seed, first)
        if last_hop is None:
            return ends
        return walks.cross(last_hop, ends, seed, first)

    firsts = range(0, len(sources), _WALKS_PER_PIECE)
    return np.concatenate(runtime.parallel(walk_piece, firsts))


def _are_linked(
    views: Sequence[GraphView],
    crossing: sparse.csr_array | None,
    sources: np.ndarray,
    ends: np.ndarray,
) -> np.ndarray:
    """Say which walks ended at their own source, or where a direct edge from it leads."""
    if crossing is not None:
        return crossing.sorted_indices()[sources, ends] != 0
    linked = sources == ends
    for view in views:
        if not view.projected:
            linked |= view.matrix.sorted_indices()[sources, ends] != 0
    return linked
