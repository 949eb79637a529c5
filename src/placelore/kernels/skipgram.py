"""Skip-gram with negative sampling, on pairs sorted into buckets that share no rows.

A pair is ``(u, v)`` for "raise log σ(u·v)" or ``(u, ~v)`` for "raise log σ(−u·v)". Four pairs make one step and share
its drawn negatives, so each negative row is read and written once for four gradients.
"""

import numpy as np

from placelore.kernels.jit import inline, kernel
from placelore.kernels.rng import below, stream
from placelore.kernels.simd import (
    LANES,
    add,
    div,
    load,
    mul,
    prefetch,
    splat,
    store,
    store_sums,
    sub,
)

BATCH = 4
LINE = 16  # Floats in a cache line. Rows are padded to it, so that two threads never write to one line.


@inline
def block_of(node: int, salt: int, blocks: int) -> np.int64:
    """A node's block, out of a power of two. It changes with the salt, so every node meets every negative."""
    mixed = (np.uint64(node) + np.uint64(salt)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    return np.int64(mixed >> np.uint64(48)) & (blocks - 1)


@kernel
def bucket(pairs: np.ndarray, salt: int, blocks: int) -> tuple[np.ndarray, np.ndarray]:
    """The pairs, stably sorted by ``source block * blocks + target block``, and where each bucket starts."""
    keys = np.empty(len(pairs), np.uint16)
    starts = np.zeros(blocks * blocks + 1, np.int64)
    for i in range(len(pairs)):
        v = pairs[i, 1]
        key = block_of(pairs[i, 0], salt, blocks) * blocks + block_of(
            max(v, ~v), salt + 0x3779B97F, blocks
        )
        keys[i] = key
        starts[key + 1] += 1
    for key in range(blocks * blocks):
        starts[key + 1] += starts[key]
    ordered, free = np.empty_like(pairs), starts.copy()
    for i in range(len(pairs)):
        at = free[keys[i]]
        ordered[at, 0], ordered[at, 1] = pairs[i, 0], pairs[i, 1]
        free[keys[i]] = at + 1
    return ordered, starts


@inline
def _gradients(slope: np.ndarray, label: np.ndarray, rate: np.ndarray) -> None:
    """Turn dot products x into rate · (label − σ(x)), with exp(−x) as (1 − x/1024)^1024: σ is within 0.0002."""
    one = splat(np.float32(1))
    for at in range(0, len(slope), LANES):
        power = sub(one, mul(load(slope, at), splat(np.float32(1 / 1024))))
        for _ in range(10):
            power = mul(power, power)
        store(slope, at, mul(load(rate, at), sub(load(label, at), div(one, add(one, power)))))


@kernel
def descend(
    sources: np.ndarray, targets: np.ndarray, width: int, pairs: np.ndarray, spans: np.ndarray,
    noise: np.ndarray, negatives: int, step: float, seed: int, piece: int,
) -> None:  # fmt: skip
    """SGD over ``pairs[start:stop]`` for each span, with ``negatives`` rows of ``noise[:, 1]`` for every step."""
    state, stride = stream(seed, piece), sources.shape[1]
    size = (BATCH * (negatives + 1) + LANES - 1) // LANES * LANES
    slope, label, rate = (
        np.zeros(size, np.float32),
        np.zeros(size, np.float32),
        np.zeros(size, np.float32),
    )
    u, v = np.zeros(BATCH, np.int64), np.zeros(BATCH, np.int64)
    drawn, ahead = np.zeros(negatives, np.int64), np.zeros(negatives, np.int64)
    for k in range(negatives):
        state, pick = below(state, len(noise))
        ahead[k] = noise[pick, 1] * stride
    zero = splat(np.float32(0))
    for span in range(len(spans)):
        last = spans[span, 1] - 1
        for first in range(spans[span, 0], last + 1, BATCH):
            for i in range(BATCH):
                at = min(first + i, last)
                u[i], v[i] = pairs[at, 0] * stride, max(pairs[at, 1], ~pairs[at, 1]) * stride
                label[i], rate[i] = pairs[at, 1] >= 0, step if first + i <= last else 0.0
                at = min(at + 2 * BATCH, last)
                next_u, next_v = pairs[at, 0] * stride, max(pairs[at, 1], ~pairs[at, 1]) * stride
                for j in range(0, width, LINE):
                    prefetch(sources, next_u + j)
                    prefetch(targets, next_v + j)
            u0, u1, u2, u3, v0, v1, v2, v3 = u[0], u[1], u[2], u[3], v[0], v[1], v[2], v[3]

            s0 = s1 = s2 = s3 = zero
            for j in range(0, width, LANES):
                s0 = add(s0, mul(load(sources, u0 + j), load(targets, v0 + j)))
                s1 = add(s1, mul(load(sources, u1 + j), load(targets, v1 + j)))
                s2 = add(s2, mul(load(sources, u2 + j), load(targets, v2 + j)))
                s3 = add(s3, mul(load(sources, u3 + j), load(targets, v3 + j)))
            store_sums(slope, 0, s0, s1, s2, s3)
            for k in range(negatives):
                state, pick = below(state, len(noise))
                n, following = ahead[k], noise[pick, 1] * stride
                drawn[k], ahead[k] = n, following
                for i in range(BATCH):
                    rate[BATCH * (k + 1) + i] = rate[i] * np.float32(n != v[i])
                s0 = s1 = s2 = s3 = zero
                for j in range(0, width, LANES):
                    prefetch(targets, following + j)
                    x = load(targets, n + j)
                    s0, s1 = (
                        add(s0, mul(load(sources, u0 + j), x)),
                        add(s1, mul(load(sources, u1 + j), x)),
                    )
                    s2, s3 = (
                        add(s2, mul(load(sources, u2 + j), x)),
                        add(s3, mul(load(sources, u3 + j), x)),
                    )
                store_sums(slope, BATCH * (k + 1), s0, s1, s2, s3)
            _gradients(slope, label, rate)

            for j in range(0, width, LANES):
                a0, a1 = load(sources, u0 + j), load(sources, u1 + j)
                a2, a3 = load(sources, u2 + j), load(sources, u3 + j)
                g0, g1, g2, g3 = splat(slope[0]), splat(slope[1]), splat(slope[2]), splat(slope[3])
                s0, s1 = mul(g0, load(targets, v0 + j)), mul(g1, load(targets, v1 + j))
                s2, s3 = mul(g2, load(targets, v2 + j)), mul(g3, load(targets, v3 + j))
                store(targets, v0 + j, add(load(targets, v0 + j), mul(g0, a0)))
                store(targets, v1 + j, add(load(targets, v1 + j), mul(g1, a1)))
                store(targets, v2 + j, add(load(targets, v2 + j), mul(g2, a2)))
                store(targets, v3 + j, add(load(targets, v3 + j), mul(g3, a3)))
                for k in range(np.uint64(negatives)):
                    at, row = np.uint64(BATCH) * (k + np.uint64(1)), drawn[k] + j
                    g0, g1 = splat(slope[at]), splat(slope[at + np.uint64(1)])
                    g2, g3 = splat(slope[at + np.uint64(2)]), splat(slope[at + np.uint64(3)])
                    x = load(targets, row)
                    s0, s1, s2, s3 = (
                        add(s0, mul(g0, x)),
                        add(s1, mul(g1, x)),
                        add(s2, mul(g2, x)),
                        add(s3, mul(g3, x)),
                    )
                    store(
                        targets,
                        row,
                        add(add(add(add(x, mul(g0, a0)), mul(g1, a1)), mul(g2, a2)), mul(g3, a3)),
                    )
                store(sources, u0 + j, add(a0, s0))
                store(sources, u1 + j, add(load(sources, u1 + j), s1))
                store(sources, u2 + j, add(load(sources, u2 + j), s2))
                store(sources, u3 + j, add(load(sources, u3 + j), s3))
