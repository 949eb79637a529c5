"""Drawing pairs of nodes for the trainer: by weight, from sequences, and from pools.

Pairs are the rows of an int32 array, (pairs, 2), each a source and a target. A negative pair has
the complement ``~target``. A kernel's ``seed`` and ``piece`` choose its stream of random numbers.
"""

import numpy as np

from placelore.kernels.jit import kernel
from placelore.kernels.rng import HALF_WORD, below, bits, stream, uniform

# The columns of an array of pairs.
SOURCE = 0
TARGET = 1

# The columns of an alias table: a threshold, the row's pair, and the pair that fills the row up.
_THRESHOLD = 0
_PAIR = 1
_ALIAS = 3
_TABLE_WIDTH = 5
_CERTAIN = 2**31 - 1  # The threshold that stands for a chance of one.


@kernel
def alias_table(sources: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Build Walker's alias table, from which a weighted pair is drawn in constant time.

    A draw picks a row evenly. It gives the row's pair with the chance that the threshold says,
    and otherwise the row's alias.

    Args:
        sources: The source of each pair, (pairs,).
        targets: The target of each pair, (pairs,).
        weights: The weight of each pair, (pairs,).

    Returns:
        The table for ``draw_pairs``, (pairs, 5).
    """
    count = len(weights)
    table = np.empty((count, _TABLE_WIDTH), np.int32)
    heights = np.empty(count)  # The weights, scaled so that one fills a row.
    total = 0.0
    for row in range(count):
        total += weights[row]

    # Two stacks share an array: short rows grow from its front, and tall ones from its back.
    stacks = np.empty(count, np.int32)
    short_end = 0
    tall_start = count
    for row in range(count):
        # Until it is filled up, a row is its own alias.
        table[row, _THRESHOLD] = 0
        table[row, _PAIR + SOURCE] = sources[row]
        table[row, _PAIR + TARGET] = targets[row]
        table[row, _ALIAS + SOURCE] = sources[row]
        table[row, _ALIAS + TARGET] = targets[row]
        heights[row] = weights[row] * count / total
        if heights[row] < 1:
            stacks[short_end] = row
            short_end += 1
        else:
            tall_start -= 1
            stacks[tall_start] = row

    # A tall row fills a short one up, and may become short itself.
    while short_end > 0 and tall_start < count:
        short = stacks[short_end - 1]
        tall = stacks[tall_start]
        table[short, _THRESHOLD] = heights[short] * _CERTAIN
        table[short, _ALIAS + SOURCE] = sources[tall]
        table[short, _ALIAS + TARGET] = targets[tall]
        heights[tall] -= 1 - heights[short]
        if heights[tall] < 1:
            stacks[short_end - 1] = tall
            tall_start += 1
        else:
            short_end -= 1
    return table


@kernel
def draw_pairs(table: np.ndarray, count: int, seed: int, piece: int) -> np.ndarray:
    """Draw ``count`` independent pairs from a table that ``alias_table`` made."""
    state = stream(seed, piece)
    pairs = np.empty((count, 2), np.int32)
    for number in range(count):
        # The upper half of a random word picks the row, and the lower half one of its two pairs.
        state, word = bits(state)
        row = ((word >> HALF_WORD) * np.uint64(len(table))) >> HALF_WORD
        level = np.int64(word & np.uint64(_CERTAIN))
        takes_alias = level >= table[row, _THRESHOLD]
        # A branch here could not be predicted.
        column = _PAIR + (_ALIAS - _PAIR) * takes_alias
        source = table[row, column + SOURCE]
        target = table[row, column + TARGET]
        pairs[number, SOURCE] = source
        pairs[number, TARGET] = target
    return pairs


@kernel
def window_pairs(
    tokens: np.ndarray, window: int, shrink: bool, seed: int, piece: int
) -> np.ndarray:
    """Return skip-gram pairs: each token is the target of those near it in its sequence.

    Args:
        tokens: Sequences of nodes, end to end, with −1 between them.
        window: How far a source may be from its target, on either side.
        shrink: Whether to draw each window's size from 1 to ``window``, as word2vec does.
    """
    # The tokens may have been drawn from the stream of this same seed and piece.
    state = stream(seed, ~piece)
    pairs = np.empty((2 * window * len(tokens), 2), np.int32)
    filled = 0
    for centre in range(len(tokens)):
        if tokens[centre] < 0:
            continue
        state, shrunk_by = below(state, window if shrink else 1)
        reach = window - shrunk_by
        for direction in (-1, 1):
            for distance in range(1, reach + 1):
                other = centre + direction * distance
                if other < 0 or other >= len(tokens) or tokens[other] < 0:
                    break
                source = tokens[other]
                target = tokens[centre]
                pairs[filled, SOURCE] = source
                pairs[filled, TARGET] = target
                filled += 1
    return pairs[:filled]


@kernel
def add_pooled_negatives(
    pairs: np.ndarray, starts: np.ndarray, pool: np.ndarray, negatives: int, seed: int, piece: int
) -> np.ndarray:
    """Return the pairs, each followed by negative pairs whose targets come from its source's pool.

    Args:
        pairs: The positive pairs.
        starts: Where each source's part of the pool starts, (sources + 1,).
        pool: The targets to draw from, evenly. Every source of a pair has at least one.
        negatives: How many negative pairs follow each positive one.
    """
    # The pairs were drawn from the stream of this same seed and piece.
    state = stream(seed + 1, piece)
    mixed = np.empty((len(pairs) * (negatives + 1), 2), np.int32)
    for number in range(len(pairs)):
        source = pairs[number, SOURCE]
        first = number * (negatives + 1)
        mixed[first, SOURCE] = source
        mixed[first, TARGET] = pairs[number, TARGET]
        for negative in range(1, negatives + 1):
            state, fraction = uniform(state)
            pool_size = starts[source + 1] - starts[source]
            entry = starts[source] + np.int64(fraction * pool_size)
            mixed[first + negative, SOURCE] = source
            mixed[first + negative, TARGET] = ~pool[entry]
    return mixed
