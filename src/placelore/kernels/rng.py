"""Random numbers for kernels, by SplitMix64 (Steele, Lea and Flood 2014).

The generator's state is one integer, which stays in a register. Each draw takes the state, and
returns the next state together with the number drawn.
"""

import numpy as np

from placelore.kernels.jit import inline

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio: the step between states.
FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)
HALF_WORD = np.uint64(32)  # Bits.
_FLOAT_BITS = 53  # The precision of a float64.
_SPARE_BITS = np.uint64(64 - _FLOAT_BITS)
_FLOAT_STEP = 2.0**-_FLOAT_BITS


@inline
def scramble(word: np.uint64) -> np.uint64:
    """Hash 64 bits, so that each bit of the result depends on all of them."""
    word = (word ^ (word >> np.uint64(30))) * FIRST_MULTIPLIER
    word = (word ^ (word >> np.uint64(27))) * _SECOND_MULTIPLIER
    return word ^ (word >> np.uint64(31))


@inline
def stream(seed: int, piece: int) -> np.uint64:
    """Return the state that starts one piece of work, whichever thread runs it."""
    origin = scramble(np.uint64(seed) + GOLDEN)
    return scramble(origin + np.uint64(piece) * GOLDEN)


@inline
def bits(state: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Draw 64 random bits."""
    state = state + GOLDEN
    return state, scramble(state)


@inline
def uniform(state: np.uint64) -> tuple[np.uint64, float]:
    """Draw a float in [0, 1)."""
    state, word = bits(state)
    return state, np.int64(word >> _SPARE_BITS) * _FLOAT_STEP


@inline
def below(state: np.uint64, limit: int) -> tuple[np.uint64, np.int64]:
    """Draw an integer in [0, limit), for a limit under 2³²."""
    state, word = bits(state)
    # The upper half of the word is a fraction of 2³². Scaling it needs no division.
    scaled = (word >> HALF_WORD) * np.uint64(limit)
    return state, np.int64(scaled >> HALF_WORD)
