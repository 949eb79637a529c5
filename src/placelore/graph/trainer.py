"""The one embedding trainer: SGD with negative sampling over a list of relations.

Nodes are hashed into blocks, and pairs into buckets by the blocks of their two ends. Buckets on one diagonal share no
rows, so threads take them side by side without locks (as in DSGD, Gemulla et al. 2011). Every random stream belongs to
a piece of work, so the result is the same on any number of threads.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from placelore import runtime
from placelore.errors import InputError
from placelore.kernels import sampling, skipgram
from placelore.kernels.simd import LANES

MAX_BLOCKS = 64
_FEWEST_PIECES = 8  # Samplers that run side by side in one round.
_PAIRS_PER_ROUND = 10_000_000
_PAIRS_A_BUCKET = 1_000  # Fewer take less time than handing them to a thread does.
_MIN_ROUNDS = 24  # Relations take turns at least this often.
_WORTH_THREADS = 40_000


@dataclass(frozen=True)
class Relation:
    """One term of the loss: pairs whose ends, rows of two different tables, should have a large dot product.

    ``draw(seed, piece, pieces)`` gives one piece of the ``pairs`` that training uses in all. Either those include
    negative pairs, or ``noise`` weighs the targets that the trainer draws ``negatives`` from.
    """

    source: str
    target: str
    pairs: int
    draw: Callable[[int, int, int], np.ndarray]
    noise: np.ndarray | None = None
    negatives: int = 0


def random_vectors(count: int, dim: int, seed: int, name: str) -> np.ndarray:
    """word2vec's start: small and uniform."""
    generator = np.random.default_rng([seed, *name.encode()])
    return (generator.random((count, dim), np.float32) - 0.5) * np.float32(2 / dim)


def train(
    start: Mapping[str, np.ndarray],
    relations: Sequence[Relation],
    rate: float,
    seed: int,
    label: str = "Training",
) -> dict[str, np.ndarray]:
    """The tables of ``start`` after SGD on the relations, with a rate that falls linearly to zero."""
    dim = next(iter(start.values())).shape[1]
    tables = {name: _padded(vectors) for name, vectors in start.items()}
    relations = [relation for relation in relations if relation.pairs > 0]
    rounds = max(
        [_MIN_ROUNDS, *(math.ceil(relation.pairs / _PAIRS_PER_ROUND) for relation in relations)]
    )
    seeds = np.random.SeedSequence(seed).generate_state(len(relations)).tolist()
    terms = [
        _Term(relation, tables, dim, rounds, own)
        for relation, own in zip(relations, seeds, strict=True)
    ]
    with runtime.progress(label, rounds) as advance:
        for number in range(rounds):
            for term in terms:
                term.run(number, rate * (1 - (number + 0.5) / rounds))
            advance(1)
    if not all(np.isfinite(table).all() for table in tables.values()):
        raise InputError(f"Training diverged at a rate of {rate:g}. Set a lower rate.")
    return {name: np.ascontiguousarray(table[:, :dim]) for name, table in tables.items()}


def _padded(vectors: np.ndarray) -> np.ndarray:
    """A copy whose rows start on cache lines. The padding is zero, and so are its gradients."""
    count, dim = vectors.shape
    stride = -(-dim // skipgram.LINE) * skipgram.LINE
    memory = np.zeros(count * stride + skipgram.LINE, np.float32)
    table = memory[-memory.ctypes.data % 64 // 4 :][: count * stride].reshape(count, stride)
    table[:, :dim] = vectors
    return table


class _Term:
    """A relation bound to its tables."""

    def __init__(
        self, relation: Relation, tables: dict[str, np.ndarray], dim: int, rounds: int, seed: int
    ) -> None:
        self.relation, self.rounds, self.seed = relation, rounds, seed
        self.sources, self.targets = tables[relation.source], tables[relation.target]
        self.width = -(-dim // LANES) * LANES
        self.size = relation.pairs // rounds
        # Negatives come from the target's own block, which must be large enough to stand for all targets.
        room = min(
            len(self.sources) // 16, len(self.targets) // 128, self.size // 5_000, MAX_BLOCKS
        )
        room = min(room, max(_FEWEST_PIECES, math.isqrt(self.size // _PAIRS_A_BUCKET)))
        self.blocks = 1 << max(room, 1).bit_length() - 1
        self.pieces = max(_FEWEST_PIECES, self.blocks) if self.size >= _WORTH_THREADS else 1
        self.noise = None
        if relation.noise is not None:
            nodes = np.arange(len(self.targets), dtype=np.int32)
            self.noise = sampling.alias_table(
                np.zeros_like(nodes), nodes, relation.noise.astype(np.float32)
            )

    def run(self, number: int, rate: float) -> None:
        """One round: sample, then sweep the diagonals."""
        salt = (self.seed + number * 0x9E3779B1) % 2**40
        spread = (
            runtime.parallel
            if self.size >= _WORTH_THREADS
            else lambda work, items: [*map(work, items)]
        )
        *drawn, (noise, noise_starts) = spread(
            partial(self._sample, number, salt), range(self.pieces + 1)
        )
        blocks = self.blocks
        pairs = np.concatenate([piece for piece, _ in drawn])
        starts = np.array([starts for _, starts in drawn])
        starts += (np.cumsum(starts[:, -1]) - starts[:, -1])[:, None]
        # Every noise pair has the same source, so one row of buckets holds them all.
        pools = np.split(
            noise, np.cumsum(np.diff(noise_starts).reshape(blocks, blocks).sum(axis=0))[:-1]
        )

        def descend(shift: int, row: int) -> None:
            column = (row + shift + number) % blocks
            key = row * blocks + column
            spans, pool = starts[:, key : key + 2].copy(), pools[column]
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
                key,
            )

        for shift in range(blocks):
            spread(partial(descend, shift), range(blocks))

    def _sample(self, number: int, salt: int, piece: int) -> tuple[np.ndarray, np.ndarray]:
        if piece < self.pieces:
            pairs = self.relation.draw(
                self.seed, number * self.pieces + piece, self.rounds * self.pieces
            )
        elif self.noise is None:
            pairs = np.empty((0, 2), np.int32)
        else:
            pairs = sampling.draw_pairs(self.noise, min(self.size + 1024, 2**16), salt, 0)
        return skipgram.bucket(pairs, salt, self.blocks)
