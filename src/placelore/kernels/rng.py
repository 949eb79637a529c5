"""SplitMix64, kept in a register: each draw takes the state and returns the next one."""

import numpy as np

from placelore.kernels.jit import inline

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@inline
def scramble(z: np.uint64) -> np.uint64:
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inline
def stream(seed: int, piece: int) -> np.uint64:
    """The state that starts one piece of work. It depends on the piece, never on the thread that runs it."""
    return scramble(scramble(np.uint64(seed) + _GOLDEN) + np.uint64(piece) * _GOLDEN)


@inline
def bits(state: np.uint64) -> tuple[np.uint64, np.uint64]:
    state = state + _GOLDEN
    return state, scramble(state)


@inline
def uniform(state: np.uint64) -> tuple[np.uint64, float]:
    """A float in [0, 1)."""
    state, z = bits(state)
    return state, np.int64(z >> np.uint64(11)) * 2.0**-53


@inline
def below(state: np.uint64, n: int) -> tuple[np.uint64, np.int64]:
    """An integer in [0, n), for n under 2**32."""
    state, z = bits(state)
    return state, np.int64(((z >> np.uint64(32)) * np.uint64(n)) >> np.uint64(32))
