"""Stochastic steps that rank a visited place above an unvisited one: BPR and Rank-GeoFM.

A step takes a user, a place that they visited, and a *rival*: a place drawn at random that they
did not visit. A call works on one block of users and a few groups of places, and draws its rivals
from those groups alone. Calls that share neither can run at once, without locks, and give one
result on any number of threads.

Factor matrices are float32, and padded to one width by ``simd.padded``. The two kernels that take
steps start with the same arguments:

    pairs: The visits, as a user and a place, sorted by the place's group, (visits, 2).
    starts: Where each group's visits start in ``pairs``, for this block of users, (groups + 1,).
    groups: The numbers of the groups to work on.
    bounds: The first place of each group, (groups + 1,).
    indptr: Where each user's history starts, (users + 1,).
    history: Each user's places, sorted, end to end, (visits,).
    sieve: The Bloom filter that ``fill_sieve`` made of the histories.
    users: The users' factors, which are changed in place, (users, width).
    places: The places' factors, which are changed in place, (places, width).

They end with ``seed`` and ``piece``, which choose the stream of random numbers.
"""

import numpy as np

from placelore.kernels.jit import inline, kernel
from placelore.kernels.rng import HALF_WORD, below, scramble, stream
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

_AHEAD = 6  # The samples between asking for a row and using it.
_BATCH = 1024  # The visits whose rivals are drawn before any of their steps is taken.

# The columns of ``pairs``, and of a batch.
_USER = 0
_VISITED = 1
_RIVAL = 2

# Six bits of a hash choose one of the 64 bits in a word of the sieve.
_CHOICE_BITS = np.uint64(6)
_CHOICE_MASK = np.uint64(63)


@inline
def _sieve_bits(user: int, place: int, sieve: np.ndarray) -> tuple[np.uint64, np.uint64]:
    """Return the word of the sieve that stands for a visit, and a mask of two bits in it."""
    key = (np.uint64(user) << HALF_WORD) | np.uint64(place)
    hashed = scramble(key)
    word = ((hashed >> HALF_WORD) * np.uint64(len(sieve))) >> HALF_WORD
    first_bit = np.uint64(1) << (hashed & _CHOICE_MASK)
    second_bit = np.uint64(1) << ((hashed >> _CHOICE_BITS) & _CHOICE_MASK)
    return word, first_bit | second_bit


@kernel
def fill_sieve(indptr: np.ndarray, history: np.ndarray, sieve: np.ndarray) -> None:
    """Make a Bloom filter of the visits, which spares nearly every draw a search of a history.

    Args:
        indptr: Where each user's history starts, (users + 1,).
        history: Each user's places, end to end, (visits,).
        sieve: Any number of uint64 zeros. Each visit sets two bits in one of them.
    """
    for user in range(len(indptr) - 1):
        for visit in range(indptr[user], indptr[user + 1]):
            word, mask = _sieve_bits(user, history[visit], sieve)
            sieve[word] |= mask


@inline
def _has_visited(
    user: int, place: int, indptr: np.ndarray, history: np.ndarray, sieve: np.ndarray
) -> bool:
    """Search a user's history by bisection, unless the sieve rules the place out."""
    word, mask = _sieve_bits(user, place, sieve)
    low = 0
    high = 0
    if sieve[word] & mask == mask:
        low = indptr[user]
        high = indptr[user + 1]
    visited = False
    while low < high:
        middle = (low + high) >> 1
        visited |= history[middle] == place
        if history[middle] < place:
            low = middle + 1
        else:
            high = middle
    return visited


@inline
def _draw_place(state: np.uint64, groups: np.ndarray, bounds: np.ndarray) -> tuple[np.uint64, int]:
    """Draw one of the groups, and then one of its places."""
    state, choice = below(state, len(groups))
    group = groups[choice]
    first = bounds[group]
    state, position = below(state, bounds[group + 1] - first)
    return state, first + position


@kernel
def bpr_steps(
    pairs: np.ndarray,
    starts: np.ndarray,
    groups: np.ndarray,
    bounds: np.ndarray,
    indptr: np.ndarray,
    history: np.ndarray,
    sieve: np.ndarray,
    users: np.ndarray,
    places: np.ndarray,
    rate: float,
    user_penalty: float,
    place_penalty: float,
    seed: int,
    piece: int,
) -> float:
    """Take a step of Bayesian personalised ranking for each visit (Rendle et al. 2009).

    With u, i and j the factors of the user, the visited place and the rival:

        miss = 1 / (1 + exp(u · (i − j)))
        u += rate × (miss × (i − j) − user_penalty × u)
        i += rate × (miss × u − place_penalty × i)
        j += rate × (−miss × u − place_penalty × j)

    A visit is skipped if the user has been to the place drawn as its rival. The module describes
    the other arguments.

    Returns:
        The sum of the misses, each of which is the chance of ordering the two places wrongly.
    """
    groups, bounds, indptr, history, sieve = borrowed((groups, bounds, indptr, history, sieve))
    users, places = borrowed((users, places))
    width = users.shape[1]
    state = stream(seed, piece)
    total_miss = 0.0
    user_kept = splat(1 - rate * user_penalty)
    place_kept = splat(1 - rate * place_penalty)
    # Knowing the offsets of the coming steps' rows, a step can ask for them in time.
    batch = np.zeros((_BATCH + _AHEAD, 3), np.int64)
    for group in groups:
        for first in range(starts[group], starts[group + 1], _BATCH):
            end = min(first + _BATCH, starts[group + 1])
            size = 0
            for visit in range(first, end):
                state, rival = _draw_place(state, groups, bounds)
                user = pairs[visit, _USER]
                visited = pairs[visit, _VISITED]
                # It is always written, but kept only if the rival is unvisited, to spare a branch.
                batch[size, _USER] = user * width
                batch[size, _VISITED] = visited * width
                batch[size, _RIVAL] = rival * width
                size += not _has_visited(user, rival, indptr, history, sieve)

            for sample in range(size):
                coming = sample + _AHEAD
                fetch_row(users, batch[coming, _USER], width)
                fetch_row(places, batch[coming, _VISITED], width)
                fetch_row(places, batch[coming, _RIVAL], width)
                user_offset = batch[sample, _USER]
                visited_offset = batch[sample, _VISITED]
                rival_offset = batch[sample, _RIVAL]

                lead = splat(0.0)
                for column in range(0, width, LANES):
                    u = load(users, user_offset + column)
                    i = load(places, visited_offset + column)
                    j = load(places, rival_offset + column)
                    lead = add(lead, mul(u, sub(i, j)))
                odds = np.exp(total(lead))
                miss = np.float32(1) / (np.float32(1) + odds)
                total_miss += miss

                step = splat(np.float32(rate) * miss)
                for column in range(0, width, LANES):
                    u = load(users, user_offset + column)
                    i = load(places, visited_offset + column)
                    j = load(places, rival_offset + column)
                    new_u = add(mul(user_kept, u), mul(step, sub(i, j)))
                    store(users, user_offset + column, new_u)
                    new_i = add(mul(place_kept, i), mul(step, u))
                    store(places, visited_offset + column, new_i)
                    new_j = sub(mul(place_kept, j), mul(step, u))
                    store(places, rival_offset + column, new_j)
    return total_miss


@inline
def _limit_length(rows: np.ndarray, offset: int, width: int, radius: float) -> None:
    """Shorten a row to ``radius``, if it is longer."""
    length = np.sqrt(dot(rows, offset, rows, offset, width))
    if length > radius:
        add_scaled(rows, offset, radius / length - 1, rows, offset, width)


@kernel
def rank_steps(
    pairs: np.ndarray,
    starts: np.ndarray,
    groups: np.ndarray,
    bounds: np.ndarray,
    indptr: np.ndarray,
    history: np.ndarray,
    sieve: np.ndarray,
    users: np.ndarray,
    places: np.ndarray,
    geo_users: np.ndarray,
    around: np.ndarray,
    rate: float,
    margin: float,
    geo_share: float,
    tries: int,
    seed: int,
    piece: int,
) -> float:
    """Take a step of Rank-GeoFM for each visit (Li et al. 2015).

    Rivals are drawn until one scores within ``margin`` of the visited place. The fewer draws that
    takes, the worse the visited place ranks, and the longer the step along the gap's gradient:

        score = users · places + geo_users · around
        gap = the rival's score + margin − the visited place's score
        step = rate × H(number of places // draws) × σ(gap) × (1 − σ(gap))

    H is the harmonic number. The module describes the arguments that are not listed here.

    Args:
        geo_users: The users' geographic factors, which are changed in place, (users, width).
        around: The weighted sum of the factors of each place's neighbours, (places, width).
        rate: The learning rate.
        margin: By how much a visited place should outscore a rival.
        geo_share: The greatest length of a row of ``geo_users``. That of other factors is one.
        tries: The most rivals to draw for a visit.

    Returns:
        The sum of the steps' H, which estimates the ranking loss.
    """
    groups, bounds, indptr, history, sieve = borrowed((groups, bounds, indptr, history, sieve))
    users, places, geo_users, around = borrowed((users, places, geo_users, around))
    width = users.shape[1]
    state = stream(seed, piece)
    loss = 0.0
    user_before = np.empty(width, np.float32)

    # Rivals wait in a ring, so that their rows have reached the cache when their turn comes.
    waiting = np.empty(_AHEAD, np.int64)
    for slot in range(_AHEAD):
        state, waiting[slot] = _draw_place(state, groups, bounds)
    turn = 0

    for group in groups:
        for visit in range(starts[group], starts[group + 1]):
            user = pairs[visit, _USER]
            user_offset = user * width
            visited_offset = pairs[visit, _VISITED] * width
            visited_score = dot(users, user_offset, places, visited_offset, width)
            visited_score += dot(geo_users, user_offset, around, visited_offset, width)
            for draws in range(1, tries + 1):
                rival = waiting[turn]
                state, coming = _draw_place(state, groups, bounds)
                waiting[turn] = coming
                fetch_row(places, coming * width, width)
                fetch_row(around, coming * width, width)
                turn = turn + 1 if turn + 1 < _AHEAD else 0

                rival_offset = rival * width
                rival_score = dot(users, user_offset, places, rival_offset, width)
                rival_score += dot(geo_users, user_offset, around, rival_offset, width)
                gap = rival_score + margin - visited_score
                if gap <= 0 or _has_visited(user, rival, indptr, history, sieve):
                    continue

                rank = len(places) // draws
                harmonic = np.log(rank + 0.5) + np.euler_gamma
                chance = 1 / (1 + np.exp(-gap))
                step = rate * harmonic * chance * (1 - chance)
                loss += harmonic
                user_before[:] = users[user]
                add_scaled(users, user_offset, step, places, visited_offset, width)
                add_scaled(users, user_offset, -step, places, rival_offset, width)
                add_scaled(geo_users, user_offset, step, around, visited_offset, width)
                add_scaled(geo_users, user_offset, -step, around, rival_offset, width)
                add_scaled(places, visited_offset, step, user_before, 0, width)
                add_scaled(places, rival_offset, -step, user_before, 0, width)
                _limit_length(users, user_offset, width, 1.0)
                _limit_length(geo_users, user_offset, width, geo_share)
                _limit_length(places, visited_offset, width, 1.0)
                _limit_length(places, rival_offset, width, 1.0)
                break
    return loss
