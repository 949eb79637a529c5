"""The one embedding trainer: stochastic gradient descent with negative sampling, on relations.

A *table* holds a vector for each node of one kind. A *relation* gives pairs of a source in one
table and a target in another. With u and v their vectors, and n those of some random targets, the
*negatives*, training raises

    Σ over pairs (log σ(u · v) + Σ over negatives log σ(−u · n))

Nodes are hashed into *blocks*, and pairs into *buckets* by the blocks of their two ends. Buckets on
one diagonal share no rows, so threads take them side by side without locks (as in DSGD, Gemulla et
al. 2011). Every random stream belongs to a piece of work, so the result is the same on any number
of threads.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from placelore import runtime
from placelore.errors import InputError
from placelore.kernels import sampling, skipgram
from placelore.kernels.simd import LINE, padded, rounded_up

T = TypeVar("T")
# Given a seed, the number of a piece and how many pieces there are, it makes that piece.
Draw = Callable[[int, int, int], np.ndarray]

_FEWEST_ROUNDS = 24  # Relations take turns at least this often.
_MOST_PAIRS_PER_ROUND = 10_000_000
_PAIRS_WORTH_THREADS = 40_000  # In a round of one relation.
_FEWEST_PIECES = 8  # The samplers that run side by side in such a round.

_MOST_BLOCKS = 64
_SOURCES_PER_BLOCK = 16
# Negatives come from the target's own block, which must be large enough to stand for all targets.
_TARGETS_PER_BLOCK = 128
_PAIRS_PER_BLOCK = 5_000
_PAIRS_PER_BUCKET = 1_000  # Fewer take less time than handing them to a thread does.

# A round draws its negatives from a pool that has a few more than the round has pairs.
_SPARE_NEGATIVES = 1024
_MOST_NEGATIVES = 2**16

# The salt, which decides the blocks, moves on by 2³² over the golden ratio in each round.
_SALT_STEP = 0x9E3779B1
_SALTS = 2**40


@dataclass(frozen=True)
class Relation:
    """One term of the loss: pairs of nodes whose vectors should have a large dot product.

    Attributes:
        source: The name of the sources' table.
        target: The name of the targets' table, which must be another.
        pairs: How many pairs training uses in all.
        draw: It makes one piece of those, as int32, (pairs, 2). They may include negative pairs,
            which have the complement ``~target``.
        noise: The weight by which each target is drawn as a negative, (targets,).
        negatives: How many negatives the trainer draws for each pair.
    """

    source: str
    target: str
    pairs: int
    draw: Draw
    noise: np.ndarray | None = None
    negatives: int = 0


def random_vectors(count: int, dim: int, seed: int, name: str) -> np.ndarray:
    """Make a table to start from, (count, dim), uniform within ±1 / dim as in word2vec.

    Tables of different names differ, though they have one seed.
    """
    generator = np.random.default_rng([seed, *name.encode()])
    vectors = generator.random((count, dim), np.float32)
    vectors -= 0.5
    vectors *= np.float32(2 / dim)
    return vectors


def train(
    start: Mapping[str, np.ndarray],
    relations: Sequence[Relation],
    rate: float,
    seed: int,
    label: str = "Training",
) -> dict[str, np.ndarray]:
    """Train on some relations, and return new tables with the names and shapes of ``start``.

    Args:
        start: The tables to start from, by name, each (nodes, dim).
        relations: The terms of the loss. They take turns, in rounds.
        rate: The first learning rate. It falls linearly to zero.
        seed: The seed of all random draws.
        label: What the progress bar says.
    """
    dim = next(iter(start.values())).shape[1]
    # Rows are whole cache lines, so that two threads never write to one line. The padding is
    # zero, and so are its gradients.
    tables = {name: padded(vectors, LINE) for name, vectors in start.items()}

    relations = [relation for relation in relations if relation.pairs > 0]
    most_pairs = max((relation.pairs for relation in relations), default=0)
    rounds = max(_FEWEST_ROUNDS, math.ceil(most_pairs / _MOST_PAIRS_PER_ROUND))
    seeds = np.random.SeedSequence(seed).generate_state(len(relations)).tolist()
    terms = [
        _Term(relation, tables, dim, rounds, term_seed)
        for relation, term_seed in zip(relations, seeds, strict=True)
    ]

    with runtime.progress(label, rounds) as advance:
        for number in range(rounds):
            remaining = 1 - (number + 0.5) / rounds
            for term in terms:
                term.run_round(number, rate * remaining)
            advance(1)

    if not all(np.isfinite(table).all() for table in tables.values()):
        raise InputError(f"Training diverged at a rate of {rate:g}. Set a lower rate.")
    return {name: np.ascontiguousarray(table[:, :dim]) for name, table in tables.items()}


def _block_count(source_count: int, target_count: int, pairs_per_round: int) -> int:
    """Return the largest power of two that leaves each block and each bucket enough to do."""
    by_buckets = math.isqrt(pairs_per_round // _PAIRS_PER_BUCKET)
    limit = min(
        source_count // _SOURCES_PER_BLOCK,
        target_count // _TARGETS_PER_BLOCK,
        pairs_per_round // _PAIRS_PER_BLOCK,
        max(_FEWEST_PIECES, by_buckets),
        _MOST_BLOCKS,
    )
    exponent = max(limit, 1).bit_length() - 1
    return 2**exponent


class _Buckets(NamedTuple):
    """Pairs that are sorted into buckets."""

    pairs: np.ndarray  # (pairs, 2)
    starts: np.ndarray  # Where each bucket starts among them, (blocks² + 1,).


class _Term:
    """A relation together with its tables, and with how its work is cut up."""

    def __init__(
        self, relation: Relation, tables: dict[str, np.ndarray], dim: int, rounds: int, seed: int
    ) -> None:
        self.relation = relation
        self.rounds = rounds
        self.seed = seed
        self.sources = tables[relation.source]
        self.targets = tables[relation.target]
        self.width = rounded_up(dim)
        self.pairs_per_round = relation.pairs // rounds
        self.blocks = _block_count(len(self.sources), len(self.targets), self.pairs_per_round)
        self.is_parallel = self.pairs_per_round >= _PAIRS_WORTH_THREADS
        self.pieces = max(_FEWEST_PIECES, self.blocks) if self.is_parallel else 1

        # Negatives are drawn and sorted as pairs, which all have the source zero.
        self.noise_table = None
        if relation.noise is not None:
            nodes = np.arange(len(self.targets), dtype=np.int32)
            weights = relation.noise.astype(np.float32)
            self.noise_table = sampling.alias_table(np.zeros_like(nodes), nodes, weights)

    def run_round(self, number: int, rate: float) -> None:
        """Draw one round's pairs, and learn from them, a diagonal of buckets at a time."""
        salt = (self.seed + number * _SALT_STEP) % _SALTS
        *drawn, noise = self._map(partial(self._draw, number, salt), self.pieces + 1)
        pools = self._by_target_block(noise)

        # The pieces are joined, so a bucket is a span of pairs in each.
        pairs = np.concatenate([piece.pairs for piece in drawn])
        starts = np.array([piece.starts for piece in drawn])
        piece_sizes = starts[:, -1]
        piece_starts = np.cumsum(piece_sizes) - piece_sizes
        starts += piece_starts[:, None]

        def descend(diagonal: int, source_block: int) -> None:
            target_block = (source_block + diagonal + number) % self.blocks
            bucket = source_block * self.blocks + target_block
            spans = starts[:, bucket : bucket + 2].copy()
            pool = pools[target_block]
            negatives = self.relation.negatives if len(pool) else 0
            skipgram.descend(
                self.sources,
                self.targets,
                self.width,
                pairs,
                spans,
                pool,
                negatives,
                rate,
                salt,
                bucket,
            )

        for diagonal in range(self.blocks):
            self._map(partial(descend, diagonal), self.blocks)

    def _map(self, work: Callable[[int], T], count: int) -> list[T]:
        """Do the work for each number below ``count``, on threads if a round is large enough."""
        if self.is_parallel:
            return runtime.parallel(work, range(count))
        return [work(number) for number in range(count)]

    def _draw(self, number: int, salt: int, piece: int) -> _Buckets:
        """Draw one piece of a round's pairs. The piece after the last is its pool of negatives."""
        if piece < self.pieces:
            earlier_pieces = number * self.pieces
            all_pieces = self.rounds * self.pieces
            pairs = self.relation.draw(self.seed, earlier_pieces + piece, all_pieces)
        elif self.noise_table is None:
            pairs = np.empty((0, 2), np.int32)
        else:
            count = min(self.pairs_per_round + _SPARE_NEGATIVES, _MOST_NEGATIVES)
            pairs = sampling.draw_pairs(self.noise_table, count, salt, 0)
        return _Buckets(*skipgram.bucket(pairs, salt, self.blocks))

    def _by_target_block(self, noise: _Buckets) -> list[np.ndarray]:
        """Split the pool of negatives. As they have one source, one row of buckets holds them."""
        bucket_sizes = np.diff(noise.starts).reshape(self.blocks, self.blocks)
        block_ends = np.cumsum(bucket_sizes.sum(axis=0))
        return np.split(noise.pairs, block_ends[:-1])
