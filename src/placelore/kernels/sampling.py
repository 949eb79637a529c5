"""Drawing from discrete distributions, and turning sequences into pairs."""

import numpy as np

from placelore.kernels.jit import kernel
from placelore.kernels.rng import below, bits, stream, uniform


@kernel
def alias_table(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Walker's alias table over weighted pairs. A row is a threshold, its own pair, and the pair that fills it up."""
    n = len(weights)
    table, height = np.empty((n, 5), np.int32), np.empty(n)
    stack, total = np.empty(n, np.int32), 0.0
    for i in range(n):
        total += weights[i]
    small, large = 0, n
    for i in range(n):
        table[i, 0], table[i, 1], table[i, 2], table[i, 3], table[i, 4] = (
            0,
            first[i],
            second[i],
            first[i],
            second[i],
        )
        height[i] = weights[i] * n / total
        if height[i] < 1:
            stack[small] = i
            small += 1
        else:
            large -= 1
            stack[large] = i
    while small > 0 and large < n:
        low, high = stack[small - 1], stack[large]
        table[low, 0], table[low, 3], table[low, 4] = (
            height[low] * (2**31 - 1),
            first[high],
            second[high],
        )
        height[high] -= 1 - height[low]
        if height[high] < 1:
            stack[small - 1] = high
            large += 1
        else:
            small -= 1
    return table


@kernel
def draw_pairs(table: np.ndarray, count: int, seed: int, piece: int) -> np.ndarray:
    """Independent draws from an alias table."""
    state, pairs = stream(seed, piece), np.empty((count, 2), np.int32)
    for i in range(count):
        state, z = bits(state)
        row = ((z >> np.uint64(32)) * np.uint64(len(table))) >> np.uint64(32)
        column = 1 + 2 * (np.int64(z & np.uint64(2**31 - 1)) >= table[row, 0])
        pairs[i, 0], pairs[i, 1] = table[row, column], table[row, column + 1]
    return pairs


@kernel
def window_pairs(
    tokens: np.ndarray, window: int, shrink: bool, seed: int, piece: int
) -> np.ndarray:
    """Skip-gram pairs from sequences that are separated by −1.

    ``shrink`` draws each window's size, as word2vec does.
    """
    state, pairs, n = stream(seed, ~piece), np.empty((2 * window * len(tokens), 2), np.int32), 0
    for centre in range(len(tokens)):
        if tokens[centre] < 0:
            continue
        state, cut = below(state, window if shrink else 1)
        for direction in (-1, 1):
            for distance in range(1, window - cut + 1):
                other = centre + direction * distance
                if other < 0 or other >= len(tokens) or tokens[other] < 0:
                    break
                pairs[n, 0], pairs[n, 1] = tokens[other], tokens[centre]
                n += 1
    return pairs[:n]


@kernel
def add_pooled_negatives(
    pairs: np.ndarray, starts: np.ndarray, pool: np.ndarray, negatives: int, seed: int, piece: int
) -> np.ndarray:
    """Follow each pair (u, v) with pairs (u, ~n), where n is drawn from ``pool[starts[u]:starts[u + 1]]``."""
    state, out = stream(seed + 1, piece), np.empty((len(pairs) * (negatives + 1), 2), np.int32)
    for i in range(len(pairs)):
        u, at = pairs[i, 0], i * (negatives + 1)
        out[at, 0], out[at, 1] = u, pairs[i, 1]
        for k in range(1, negatives + 1):
            state, pick = uniform(state)
            out[at + k, 0], out[at + k, 1] = (
                u,
                ~pool[starts[u] + np.int64(pick * (starts[u + 1] - starts[u]))],
            )
    return out
