"""Stochastic steps on (user, visited place, unvisited place) triples: BPR and Rank-GeoFM.

A call works on one block of users and a few groups of places, and draws its unvisited places from those groups alone.
Calls that share neither can run at once, without locks, and give one result on any number of threads.
"""

import numpy as np

from placelore.kernels.jit import inline, kernel
from placelore.kernels.rng import below, scramble, stream
from placelore.kernels.simd import (
    LANES,
    add,
    add_scaled,
    borrowed,
    dot,
    fetch_row,
    load,
    mul,
    splat,
    store,
    sub,
    total,
)

_AHEAD = 6  # Samples between asking for a row and using it.
_BATCH = 1024


@inline
def _slot(user: int, place: int, sieve: np.ndarray) -> tuple[np.uint64, np.uint64]:
    """The word of the sieve for a pair, and two bits in it."""
    z = scramble((np.uint64(user) << np.uint64(32)) | np.uint64(place))
    one, low = np.uint64(1), np.uint64(63)
    word = ((z >> np.uint64(32)) * np.uint64(len(sieve))) >> np.uint64(32)
    return word, (one << (z & low)) | (one << ((z >> np.uint64(6)) & low))


@kernel
def fill_sieve(indptr: np.ndarray, places: np.ndarray, sieve: np.ndarray) -> None:
    """A Bloom filter of the visits, which spares nearly every draw a search of the user's history."""
    for user in range(len(indptr) - 1):
        for e in range(indptr[user], indptr[user + 1]):
            word, mask = _slot(user, places[e], sieve)
            sieve[word] |= mask


@inline
def _visited(
    user: int, place: int, indptr: np.ndarray, places: np.ndarray, sieve: np.ndarray
) -> bool:
    word, mask = _slot(user, place, sieve)
    low, high = 0, 0
    if sieve[word] & mask == mask:
        low, high = indptr[user], indptr[user + 1]
    found = False
    while low < high:
        middle = (low + high) >> 1
        found |= places[middle] == place
        if places[middle] < place:
            low = middle + 1
        else:
            high = middle
    return found


@inline
def _draw(state: np.uint64, groups: np.ndarray, bounds: np.ndarray) -> tuple[np.uint64, int]:
    state, pick = below(state, len(groups))
    first = bounds[groups[pick]]
    state, place = below(state, bounds[groups[pick] + 1] - first)
    return state, first + place


@kernel
def bpr_steps(
    pairs: np.ndarray, starts: np.ndarray, groups: np.ndarray, bounds: np.ndarray, indptr: np.ndarray,
    places: np.ndarray, sieve: np.ndarray, users: np.ndarray, spots: np.ndarray, rate: float, user_penalty: float,
    place_penalty: float, seed: int, piece: int,
) -> float:  # fmt: skip
    """One step for each (user, place) row of ``pairs[starts[g]:starts[g + 1]]``, for each g of ``groups``.

    Group g holds the places ``bounds[g]`` to ``bounds[g + 1]``. Returns the summed chance of ordering a triple wrongly.
    """
    groups, bounds, indptr, places, sieve = borrowed((groups, bounds, indptr, places, sieve))
    users, spots = borrowed((users, spots))
    width, state, wrong = users.shape[1], stream(seed, piece), 0.0
    keep_user, keep_place = splat(1 - rate * user_penalty), splat(1 - rate * place_penalty)
    batch = np.zeros((_BATCH + _AHEAD, 3), np.int64)
    for group in groups:
        for first in range(starts[group], starts[group + 1], _BATCH):
            size = 0
            for s in range(first, min(first + _BATCH, starts[group + 1])):
                state, other = _draw(state, groups, bounds)
                batch[size, 0], batch[size, 1], batch[size, 2] = (
                    pairs[s, 0] * width,
                    pairs[s, 1] * width,
                    other * width,
                )
                size += not _visited(pairs[s, 0], other, indptr, places, sieve)
            for s in range(size):
                fetch_row(users, batch[s + _AHEAD, 0], width)
                fetch_row(spots, batch[s + _AHEAD, 1], width)
                fetch_row(spots, batch[s + _AHEAD, 2], width)
                u, i, j = batch[s, 0], batch[s, 1], batch[s, 2]
                sums = splat(0.0)
                for d in range(0, width, LANES):
                    sums = add(
                        sums, mul(load(users, u + d), sub(load(spots, i + d), load(spots, j + d)))
                    )
                miss = np.float32(1) / (np.float32(1) + np.exp(total(sums)))
                wrong += miss
                step = splat(np.float32(rate) * miss)
                for d in range(0, width, LANES):
                    user, good, bad = load(users, u + d), load(spots, i + d), load(spots, j + d)
                    store(users, u + d, add(mul(keep_user, user), mul(step, sub(good, bad))))
                    store(spots, i + d, add(mul(keep_place, good), mul(step, user)))
                    store(spots, j + d, sub(mul(keep_place, bad), mul(step, user)))
    return wrong


@inline
def _limit(rows: np.ndarray, at: int, width: int, radius: float) -> None:
    norm = np.sqrt(dot(rows, at, rows, at, width))
    if norm > radius:
        add_scaled(rows, at, radius / norm - 1, rows, at, width)


@kernel
def rank_steps(
    pairs: np.ndarray, starts: np.ndarray, groups: np.ndarray, bounds: np.ndarray, indptr: np.ndarray,
    places: np.ndarray, sieve: np.ndarray, users: np.ndarray, spots: np.ndarray, geo_users: np.ndarray,
    around: np.ndarray, rate: float, margin: float, geo_share: float, tries: int, seed: int, piece: int,
) -> float:  # fmt: skip
    """Rank-GeoFM's steps, on the same rows as :func:`bpr_steps`. Returns the summed estimate of the ranking loss.

    It draws unvisited places until one scores within ``margin`` of the visited one. The fewer draws that takes, the
    worse the visited place ranks, and the longer the step. ``around`` is the weighted sum of each place's neighbours.
    """
    groups, bounds, indptr, places, sieve = borrowed((groups, bounds, indptr, places, sieve))
    users, spots, geo_users, around = borrowed((users, spots, geo_users, around))
    width, state, loss = users.shape[1], stream(seed, piece), 0.0
    before, rivals, turn = np.empty(width, np.float32), np.empty(_AHEAD, np.int64), 0
    for ahead in range(_AHEAD):
        state, rivals[ahead] = _draw(state, groups, bounds)
    for group in groups:
        for s in range(starts[group], starts[group + 1]):
            user, u, i = pairs[s, 0], pairs[s, 0] * width, pairs[s, 1] * width
            good = dot(users, u, spots, i, width) + dot(geo_users, u, around, i, width)
            for attempt in range(1, tries + 1):
                other = rivals[turn]
                state, rivals[turn] = _draw(state, groups, bounds)
                fetch_row(spots, rivals[turn] * width, width)
                fetch_row(around, rivals[turn] * width, width)
                j, turn = other * width, turn + 1 if turn + 1 < _AHEAD else 0
                gap = (
                    dot(users, u, spots, j, width)
                    + dot(geo_users, u, around, j, width)
                    + margin
                    - good
                )
                if gap <= 0 or _visited(user, other, indptr, places, sieve):
                    continue
                harmonic = np.log(len(spots) // attempt + 0.5) + np.euler_gamma
                chance = 1 / (1 + np.exp(-gap))
                step = rate * harmonic * chance * (1 - chance)
                loss += harmonic
                before[:] = users[user]
                add_scaled(users, u, step, spots, i, width)
                add_scaled(users, u, -step, spots, j, width)
                add_scaled(geo_users, u, step, around, i, width)
                add_scaled(geo_users, u, -step, around, j, width)
                add_scaled(spots, i, step, before, 0, width)
                add_scaled(spots, j, -step, before, 0, width)
                _limit(users, u, width, 1.0)
                _limit(geo_users, u, width, geo_share)
                _limit(spots, i, width, 1.0)
                _limit(spots, j, width, 1.0)
                break
    return loss
