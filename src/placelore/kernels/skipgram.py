"""Skip-gram with negative sampling (Mikolov et al. 2013), on buckets of pairs that share no rows.

With u and v the vectors of a source and a target, a pair ``(source, target)`` asks to raise
log σ(u · v), and a negative pair ``(source, ~target)`` asks to raise log σ(−u · v). Four pairs make
one step and share the negatives that it draws, so each negative's row is read and written once for
four gradients.
"""

import numpy as np

from placelore.kernels.jit import inline, kernel
from placelore.kernels.rng import FIRST_MULTIPLIER, GOLDEN, HALF_WORD, below, stream
from placelore.kernels.sampling import SOURCE, TARGET
from placelore.kernels.simd import (
    LANES,
    LINE,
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

_BATCH = 4  # The pairs of one step. ``descend`` spells each of them out, to keep it in registers.
_AHEAD = 2 * _BATCH  # The pairs between asking for a row and using it.
_TARGET_SALT = 0x3779B97F  # It makes a node's block as a target differ from that as a source.
_BLOCK_SHIFT = np.uint64(48)  # The highest bits of a hash are the best mixed.
_SQUARINGS = 10
_INVERSE_POWER = np.float32(1 / 2**_SQUARINGS)


@inline
def _block_of(node: int, salt: int, blocks: int) -> np.int64:
    """Hash a node to one of ``blocks``, which is a power of two."""
    hashed = (np.uint64(node) + np.uint64(salt)) * GOLDEN
    hashed = (hashed ^ (hashed >> HALF_WORD)) * FIRST_MULTIPLIER
    return np.int64(hashed >> _BLOCK_SHIFT) & (blocks - 1)


@kernel
def bucket(pairs: np.ndarray, salt: int, blocks: int) -> tuple[np.ndarray, np.ndarray]:
    """Sort pairs into buckets by the blocks of their two ends, keeping their order within each.

        bucket = the source's block × blocks + the target's block

    Args:
        pairs: Sources and targets, (pairs, 2).
        salt: It decides which nodes share a block. As it changes, every node meets every negative.
        blocks: How many blocks there are: a power of two, up to 256.

    Returns:
        The sorted pairs, and where each bucket starts among them, (blocks² + 1,).
    """
    buckets = np.empty(len(pairs), np.uint16)
    starts = np.zeros(blocks * blocks + 1, np.int64)
    for pair in range(len(pairs)):
        signed = pairs[pair, TARGET]
        target = max(signed, ~signed)
        source_block = _block_of(pairs[pair, SOURCE], salt, blocks)
        target_block = _block_of(target, salt + _TARGET_SALT, blocks)
        number = source_block * blocks + target_block
        buckets[pair] = number
        starts[number + 1] += 1
    for number in range(blocks * blocks):
        starts[number + 1] += starts[number]

    ordered = np.empty_like(pairs)
    next_free = starts.copy()
    for pair in range(len(pairs)):
        position = next_free[buckets[pair]]
        source = pairs[pair, SOURCE]
        signed = pairs[pair, TARGET]
        ordered[position, SOURCE] = source
        ordered[position, TARGET] = signed
        next_free[buckets[pair]] = position + 1
    return ordered, starts


@inline
def _dots_to_slopes(values: np.ndarray, labels: np.ndarray, rates: np.ndarray) -> None:
    """Replace each dot product x by rate × (label − σ(x)).

    It takes exp(−x) as (1 − x / 1024)¹⁰²⁴, which puts σ within 0.0002.
    """
    ones = splat(np.float32(1))
    for offset in range(0, len(values), LANES):
        fraction = mul(load(values, offset), splat(_INVERSE_POWER))
        power = sub(ones, fraction)
        for _ in range(_SQUARINGS):
            power = mul(power, power)
        rate = load(rates, offset)
        label = load(labels, offset)
        sigmoid = div(ones, add(ones, power))
        store(values, offset, mul(rate, sub(label, sigmoid)))


@kernel
def descend(
    sources: np.ndarray,
    targets: np.ndarray,
    width: int,
    pairs: np.ndarray,
    spans: np.ndarray,
    noise: np.ndarray,
    negatives: int,
    rate: float,
    seed: int,
    piece: int,
) -> None:
    """Change two tables of vectors in place, by stochastic gradient descent on some pairs.

    For each pair, and for its source with each of its step's negatives:

        slope = rate × (label − σ(u · v))
        u += slope × v
        v += slope × u

    The label is one for a positive pair, and otherwise zero.

    Args:
        sources: The sources' vectors, as float32, (sources, stride).
        targets: The targets' vectors, as float32, (targets, stride).
        width: How many of the columns are in use: a whole number of lanes.
        pairs: Sources and targets, (pairs, 2).
        spans: The start and the stop of each run of pairs to learn from, (spans, 2).
        noise: Pairs from whose targets the negatives are drawn evenly, (any, 2).
        negatives: How many negatives each step draws.
        rate: The learning rate.
        seed: With ``piece``, it chooses the stream of random numbers.
    """
    state = stream(seed, piece)
    stride = sources.shape[1]

    # These have four numbers for a step's pairs, and then four for each negative.
    size = (_BATCH * (negatives + 1) + LANES - 1) // LANES * LANES
    slopes = np.zeros(size, np.float32)
    labels = np.zeros(size, np.float32)
    rates = np.zeros(size, np.float32)

    # Negatives are drawn a step early, so that their rows have reached the cache in time.
    source_offsets = np.zeros(_BATCH, np.int64)
    target_offsets = np.zeros(_BATCH, np.int64)
    negative_offsets = np.zeros(negatives, np.int64)
    coming_offsets = np.zeros(negatives, np.int64)
    for negative in range(negatives):
        state, choice = below(state, len(noise))
        coming_offsets[negative] = noise[choice, TARGET] * stride

    zeros = splat(np.float32(0))
    for span in range(len(spans)):
        start = spans[span, 0]
        last = spans[span, 1] - 1
        for first in range(start, last + 1, _BATCH):
            # A span's last step is filled up with its last pair, at a rate of zero.
            for member in range(_BATCH):
                pair = min(first + member, last)
                source = pairs[pair, SOURCE]
                signed = pairs[pair, TARGET]
                source_offsets[member] = source * stride
                target_offsets[member] = max(signed, ~signed) * stride
                labels[member] = signed >= 0
                rates[member] = rate if first + member <= last else 0.0

                pair = min(pair + _AHEAD, last)
                signed = pairs[pair, TARGET]
                coming_source = pairs[pair, SOURCE] * stride
                coming_target = max(signed, ~signed) * stride
                for column in range(0, width, LINE):
                    prefetch(sources, coming_source + column)
                    prefetch(targets, coming_target + column)
            source0 = source_offsets[0]
            source1 = source_offsets[1]
            source2 = source_offsets[2]
            source3 = source_offsets[3]
            target0 = target_offsets[0]
            target1 = target_offsets[1]
            target2 = target_offsets[2]
            target3 = target_offsets[3]

            # The dot product of each source with its target.
            dot0 = dot1 = dot2 = dot3 = zeros
            for column in range(0, width, LANES):
                u0 = load(sources, source0 + column)
                dot0 = add(dot0, mul(u0, load(targets, target0 + column)))
                u1 = load(sources, source1 + column)
                dot1 = add(dot1, mul(u1, load(targets, target1 + column)))
                u2 = load(sources, source2 + column)
                dot2 = add(dot2, mul(u2, load(targets, target2 + column)))
                u3 = load(sources, source3 + column)
                dot3 = add(dot3, mul(u3, load(targets, target3 + column)))
            store_sums(slopes, 0, dot0, dot1, dot2, dot3)

            # The dot product of each source with each negative.
            for negative in range(negatives):
                state, choice = below(state, len(noise))
                offset = coming_offsets[negative]
                coming = noise[choice, TARGET] * stride
                negative_offsets[negative] = offset
                coming_offsets[negative] = coming
                first_slope = _BATCH * (negative + 1)
                for member in range(_BATCH):
                    # A pair's own target is no negative for it, and gets a rate of zero.
                    differs = np.float32(offset != target_offsets[member])
                    rates[first_slope + member] = rates[member] * differs
                dot0 = dot1 = dot2 = dot3 = zeros
                for column in range(0, width, LANES):
                    prefetch(targets, coming + column)
                    v = load(targets, offset + column)
                    dot0 = add(dot0, mul(load(sources, source0 + column), v))
                    dot1 = add(dot1, mul(load(sources, source1 + column), v))
                    dot2 = add(dot2, mul(load(sources, source2 + column), v))
                    dot3 = add(dot3, mul(load(sources, source3 + column), v))
                store_sums(slopes, first_slope, dot0, dot1, dot2, dot3)
            _dots_to_slopes(slopes, labels, rates)

            # Targets and negatives move at once, and the sources when their moves are summed. Two
            # pairs may share a row, so a row is read again just before it is written.
            for column in range(0, width, LANES):
                u0 = load(sources, source0 + column)
                u1 = load(sources, source1 + column)
                u2 = load(sources, source2 + column)
                u3 = load(sources, source3 + column)
                slope0 = splat(slopes[0])
                slope1 = splat(slopes[1])
                slope2 = splat(slopes[2])
                slope3 = splat(slopes[3])
                move0 = mul(slope0, load(targets, target0 + column))
                move1 = mul(slope1, load(targets, target1 + column))
                move2 = mul(slope2, load(targets, target2 + column))
                move3 = mul(slope3, load(targets, target3 + column))
                v = load(targets, target0 + column)
                store(targets, target0 + column, add(v, mul(slope0, u0)))
                v = load(targets, target1 + column)
                store(targets, target1 + column, add(v, mul(slope1, u1)))
                v = load(targets, target2 + column)
                store(targets, target2 + column, add(v, mul(slope2, u2)))
                v = load(targets, target3 + column)
                store(targets, target3 + column, add(v, mul(slope3, u3)))

                # An unsigned index spares Numba's test for one that counts from the end.
                for number in range(np.uint64(negatives)):
                    position = np.uint64(_BATCH) * (number + np.uint64(1))
                    offset = negative_offsets[number] + column
                    slope0 = splat(slopes[position])
                    slope1 = splat(slopes[position + np.uint64(1)])
                    slope2 = splat(slopes[position + np.uint64(2)])
                    slope3 = splat(slopes[position + np.uint64(3)])
                    v = load(targets, offset)
                    move0 = add(move0, mul(slope0, v))
                    move1 = add(move1, mul(slope1, v))
                    move2 = add(move2, mul(slope2, v))
                    move3 = add(move3, mul(slope3, v))
                    v = add(v, mul(slope0, u0))
                    v = add(v, mul(slope1, u1))
                    v = add(v, mul(slope2, u2))
                    v = add(v, mul(slope3, u3))
                    store(targets, offset, v)

                store(sources, source0 + column, add(u0, move0))
                u1 = load(sources, source1 + column)
                store(sources, source1 + column, add(u1, move1))
                u2 = load(sources, source2 + column)
                store(sources, source2 + column, add(u2, move2))
                u3 = load(sources, source3 + column)
                store(sources, source3 + column, add(u3, move3))
