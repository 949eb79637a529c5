"""The default recommender's candidates and features, for a group of people at a time.

``guide/two_stage`` has the same in NumPy, with the arguments' types and the order of the features. Both work in float64
and round once, so they agree to the last bit but for rare ties in that rounding.
"""

from typing import Any

import numpy as np

from placelore.kernels.jit import inline, kernel, routine
from placelore.kernels.simd import borrowed, fetch_row

(
    _ALIKE,
    _LINKS,
    _RECENT,
    _REPEATED,
    _PEERS,
    _FRIENDS,
    _LIKE_FRIENDS,
    _NEAR,
    _TASTE,
    _ROUGH,
    _SUMS,
) = range(11)
_LINKS_BACK, _DENSITIES, _NEAREST, _CENTRE, _PERSON, _CATEGORY = (
    20,
    22,
    32,
    33,
    34,
    38,
)  # Rows of the table.
_RADIUS = 6371.0088  # Of the Earth, in km.


@routine
def _best(values: np.ndarray, ties: np.ndarray, size: int, count: int, order: np.ndarray) -> int:
    """Put the positions of the ``count`` highest positive values in ``order``, best first, and say how many they are.

    A floor is lowered until enough are above it, since counting needs no branch. Those few get a Shell sort.
    """
    floor, above = 0.0, 0
    for at in range(size if size > count else 0):
        floor = values[at] if values[at] > floor else floor
    while floor > 0 and above < count:
        floor, above = floor * 0.75 if floor > 1e-9 else 0.0, 0
        for at in range(size):
            above += values[at] > floor
    above = 0
    for at in range(size):
        order[above] = at
        above += values[at] > floor
    gap = above
    while gap > 1:
        gap = max(gap // 3, 1) | 1
        for start in range(gap, above):
            one, at = order[start], start
            while at >= gap:
                other = order[at - gap]
                if values[other] > values[one] or (
                    values[other] == values[one] and ties[other] < ties[one]
                ):
                    break
                order[at], at = other, at - gap
            order[at] = one
    return min(above, count)


@inline
def _slot(
    slots: np.ndarray, ids: np.ndarray, sums: np.ndarray, size: int, one: int
) -> tuple[int, int]:
    """The slot of an id in a pool of sums, and the pool's size. A new id takes the next slot."""
    slot = slots[np.uintp(one)]
    new = slot < 0
    if new:
        slots[one], ids[size] = size, one
        for column in range(sums.shape[1]):
            sums[size, column] = 0
    return size if new else slot, size + new


@routine
def _add_peers(
    guests: tuple, visits: tuple, lengths: np.ndarray, rarity: np.ndarray, most: Any, user: int,
    own: np.ndarray, traits: np.ndarray, people: tuple, pool: tuple, size: int,
) -> int:  # fmt: skip
    """Add the places of the users most like this one."""
    offsets, visitors = borrowed(guests)
    slots, ids, shared = borrowed(people)
    met = 0
    turn = 0
    for at in range(len(own)):
        if not traits[at, 0] * traits[at, 1]:
            continue
        start = offsets[own[at]]
        weight = rarity[own[at]]
        fetch_row(visitors, offsets[own[min(at + 2, len(own) - 1)]], 32)
        for entry in range(start, min(offsets[own[at] + 1], start + most.guests)):
            slot, met = _slot(slots, ids, shared, met, visitors[np.uintp(entry)])
            shared[np.uintp(slot), 0] += weight
            shared[np.uintp(slot), 1] = turn
            turn += 1
    likeness = np.empty(met)
    turns = np.empty(met)
    order = np.empty(met + 1, np.int32)
    for slot in range(met):
        likeness[slot] = (
            shared[slot, 0] * shared[slot, 0] / (lengths[ids[slot]] + 5) * (ids[slot] != user)
        )
        turns[slot] = shared[slot, 1]  # A tie goes to the one whose last mention came first.
        slots[ids[slot]] = -1
    peers = _best(likeness, turns, met, most.peers, order)

    visit_offsets, places = borrowed(visits)
    place_slots, place_ids, sums = borrowed(pool)
    for at in range(peers):
        peer = ids[order[at]]
        start = visit_offsets[peer]
        weight = likeness[order[at]]
        fetch_row(places, visit_offsets[ids[order[min(at + 2, peers - 1)]]], 48)
        for entry in range(start, min(visit_offsets[peer + 1], start + most.visits)):
            slot, size = _slot(place_slots, place_ids, sums, size, places[np.uintp(entry)])
            sums[np.uintp(slot), _PEERS] += weight
    return size


@routine
def _add_links(
    links: tuple, nearby: tuple, own: np.ndarray, traits: np.ndarray, pool: tuple, size: int
) -> int:
    """Add the places that are visited with the person's, and those next to them."""
    (offsets, places, weights), (slots, ids, sums) = borrowed(links), borrowed(pool)
    neighbours, closeness = borrowed(nearby)
    for at in range(len(own)):
        place, kept, leads, recency, repeats = (
            own[at],
            traits[at, 0],
            traits[at, 1],
            traits[at, 2],
            traits[at, 3],
        )
        coming = own[min(at + 1, len(own) - 1)]
        fetch_row(places, offsets[coming], 112)
        fetch_row(weights, offsets[coming], 112)
        for entry in range(offsets[place], offsets[place + 1] if kept * leads else 0):
            slot, size = _slot(slots, ids, sums, size, places[np.uintp(entry)])
            row, weight = np.uintp(slot), np.float64(weights[np.uintp(entry)])
            sums[row, _ALIKE] += weight
            sums[row, _LINKS] += 1
            sums[row, _RECENT] += weight * recency
            sums[row, _REPEATED] += weight * repeats
        for entry in range(neighbours.shape[1] if kept else 0):
            slot, size = _slot(slots, ids, sums, size, neighbours[place, entry])
            sums[slot, _NEAR] += closeness[place, entry]
    return size


@routine
def _add_tastes(
    factors: tuple, tastes: np.ndarray, own_weight: float, friends_weight: float, allowed: np.ndarray, pool: tuple,
    size: int,
) -> None:  # fmt: skip
    """Add how well the factors say that each place suits the person and their friends, against the best."""
    (vectors, shared), (_, ids, sums), thin = borrowed(factors), borrowed(pool), False
    for d in range(tastes.shape[1]):
        thin |= (tastes[0, d] != 0) | (tastes[1, d] != 0)
    count, best_own, best_theirs = size if thin else 0, 1e-9, 1e-9
    scores = np.empty((count, 2))
    for slot in range(count):
        place, own, theirs = np.uintp(ids[slot]), 0.0, 0.0
        fetch_row(vectors, ids[min(slot + 6, count - 1)] * vectors.shape[1], vectors.shape[1])
        for d in range(vectors.shape[1] if allowed[place] & shared[place] else 0):
            own, theirs = (
                own + tastes[0, d] * vectors[place, d],
                theirs + tastes[1, d] * vectors[place, d],
            )
        scores[slot, 0], scores[slot, 1] = max(own, 0.0), max(theirs, 0.0)
        best_own, best_theirs = max(best_own, own), max(best_theirs, theirs)
    for slot in range(count):
        sums[slot, _TASTE] = scores[slot, 0] * (own_weight / best_own) + scores[slot, 1] * (
            friends_weight / best_theirs
        )


@routine
def _describe_sums(
    links: tuple, back: int, traits: np.ndarray, pool: tuple, listed: np.ndarray, table: np.ndarray
) -> None:
    (offsets, places, weights), (slots, ids, sums) = borrowed(links), borrowed(pool)
    for column in range(_SUMS):
        top = 0.0
        for slot in listed:
            top = max(top, sums[slot, column])
        for at in range(len(listed)):
            table[column, at] = sums[listed[at], column] / (top + 1e-6) + 0.01
            table[_SUMS + column, at] = top + 1e-6 + 1e-3
    for at in range(len(listed)):
        place, coming, total, own, suited = (
            ids[listed[at]],
            ids[listed[min(at + 3, len(listed) - 1)]],
            1e-6,
            0.0,
            0.0,
        )
        fetch_row(places, offsets[coming], 48)
        fetch_row(weights, offsets[coming], 48)
        for entry in range(offsets[place], min(offsets[place + 1], offsets[place] + back)):
            slot, weight = (
                slots[np.uintp(places[np.uintp(entry)])],
                np.float64(weights[np.uintp(entry)]),
            )
            total += weight
            suited += weight * sums[np.uintp(max(slot, 0)), _ROUGH] * (slot >= 0)
            if 0 <= slot < len(traits):  # The person's own places have the first slots.
                own += weight * traits[slot, 1]
        table[_LINKS_BACK, at], table[_LINKS_BACK + 1, at] = (
            own / total + 0.01,
            suited / total + 0.01,
        )


@inline
def _away(points: np.ndarray, place: int, centre: np.ndarray) -> float:
    """One more than the kilometres from a place to the centre of a person's visits."""
    x, y, z = (
        points[place, 0] - centre[0],
        points[place, 1] - centre[1],
        points[place, 2] - centre[2],
    )
    return 1 + np.sqrt(x * x + y * y + z * z + points[place, 3] + centre[3])


@routine
def _describe_distances(
    points: np.ndarray,
    rarity: np.ndarray,
    own: np.ndarray,
    traits: np.ndarray,
    places: np.ndarray,
    table: np.ndarray,
) -> None:
    count, (points,) = len(places), borrowed((points,))
    spots, squares, bell = np.empty((4, count)), np.empty(count), np.empty(count)
    densities, nearest, centre = (
        np.zeros((_NEAREST - _DENSITIES, count)),
        np.full(count, 1e8),
        np.zeros(4),
    )
    for axis in range(4):
        for at in range(count):
            spots[axis, at] = points[places[at], axis]
    for entry in range(len(own)):
        if not traits[entry, 0]:
            continue
        place, row = own[entry], 0
        x, y, z, lost = points[place, 0], points[place, 1], points[place, 2], points[place, 3]
        for axis in range(3):
            centre[axis] += points[place, axis] * traits[entry, 4]
        for at in range(count):
            a, b, c = spots[0, at] - x, spots[1, at] - y, spots[2, at] - z
            square = a * a + b * b + c * c + spots[3, at] + lost
            squares[at], nearest[at] = square, square if square < nearest[at] else nearest[at]
        weights = (1.0, 10 * rarity[place] * rarity[place], traits[entry, 2], traits[entry, 3])
        for km, kinds in ((0.1, 1), (0.5, 4), (3.0, 4), (30.0, 1)):
            for at in range(count):
                bell[at] = km * km / (km * km + squares[at])
            for kind in range(kinds):
                weight, line = weights[kind], np.uintp(row + kind)
                for at in range(count if weight else 0):
                    densities[line, at] += weight * bell[at]
            row += kinds
    length = np.sqrt(centre[0] * centre[0] + centre[1] * centre[1] + centre[2] * centre[2])
    for axis in range(3):
        centre[axis] = np.rint(centre[axis] * _RADIUS / max(length, 1e-9) * 2**20) / 2**20
    centre[3], roaming, kept = _RADIUS * _RADIUS * (length == 0), 0.0, 0.0
    for entry in range(len(own)):
        roaming, kept = (
            roaming + traits[entry, 0] * np.log(_away(points, own[entry], centre)),
            kept + traits[entry, 0],
        )
    for at in range(count):
        for row in range(len(densities)):
            table[_DENSITIES + row, at] = densities[row, at] + 0.01
        table[_NEAREST, at], table[_CENTRE, at] = (
            nearest[at] + 1e-4,
            _away(points, places[at], centre),
        )
        table[_PERSON + 3, at] = roaming / (kept + 1)


@routine
def _describe_tastes(
    categories: tuple, rarity: np.ndarray, own: np.ndarray, traits: np.ndarray, friends: int, places: np.ndarray,
    table: np.ndarray,
) -> None:  # fmt: skip
    offsets, codes, shares = borrowed(categories)
    seen, kept, popularity = np.zeros(len(shares)), 0.0, 0.0
    for at in range(len(own)):
        kept, popularity = (
            kept + traits[at, 0],
            popularity - 2 * traits[at, 0] * np.log(rarity[own[at]]),
        )
        for entry in range(offsets[own[at]], offsets[own[at] + 1]):
            seen[codes[entry]] += traits[at, 0]
    for at in range(len(places)):
        start, stop, mine, usual = offsets[places[at]], offsets[places[at] + 1], 0.0, 0.0
        for entry in range(start, stop):
            mine += np.log(1 + seen[codes[entry]])
            usual += np.log(1 + kept * shares[codes[entry]])
        table[_PERSON, at], table[_PERSON + 1, at] = 1 + kept, 1 + friends
        table[_PERSON + 2, at] = popularity / max(kept, 1.0)
        table[_CATEGORY, at], table[_CATEGORY + 1, at] = (
            mine / max(stop - start, 1),
            (mine - usual) / max(stop - start, 1),
        )


@kernel
def shortlist(index: Any, group: Any, allowed: np.ndarray, out: Any) -> None:
    """Fill ``out`` with each person's candidates, roughly best first, and the features of the first of them."""
    n_places, n_users, depth = len(index.rarity), len(index.lengths), out.places.shape[1]
    pool = (
        np.full(n_places, -1, np.int32),
        np.empty(n_places, np.int32),
        np.empty((n_places, _SUMS)),
    )
    people = np.full(n_users, -1, np.int32), np.empty(n_users, np.int32), np.empty((n_users, 2))
    values, ties, order = np.empty(n_places), np.empty(n_places), np.empty(n_places + 1, np.int32)
    (slots, ids, sums), standing = pool, index.standing
    for row in range(len(group.users)):
        first, last = group.offsets[row], group.offsets[row + 1]
        own, traits, size = group.places[first:last], group.traits[first:last], 0
        for place in own:
            slot, size = _slot(slots, ids, sums, size, place)
        size = _add_links(index.links, index.nearby, own, traits, pool, size)
        size = _add_peers(
            index.guests, index.visits, index.lengths, index.rarity, index.most, group.users[row],
            own, traits, people, pool, size,
        )  # fmt: skip
        for entry in range(group.friends.offsets[row], group.friends.offsets[row + 1]):
            slot, size = _slot(slots, ids, sums, size, group.friends.places[entry])
            sums[slot, _FRIENDS] = group.friends.sums[entry]
            sums[slot, _LIKE_FRIENDS] = group.friends.alike_sums[entry]
        wanted = depth + len(own)
        for place in index.by_popularity:
            if not wanted:
                break
            if allowed[place]:
                slot, size = _slot(slots, ids, sums, size, place)
                wanted -= 1
        _add_tastes(
            index.factors, group.tastes[row], index.mix[3], index.mix[4], allowed, pool, size
        )

        alike = peers = social = near = 1e-9
        for slot in range(size):
            alike, peers = max(alike, sums[slot, _ALIKE]), max(peers, sums[slot, _PEERS])
            social, near = max(social, sums[slot, _FRIENDS]), max(near, sums[slot, _NEAR])
        alike, peers, social, near = (
            1 / alike,
            index.mix[0] / peers,
            index.mix[1] / social,
            index.mix[2] / near,
        )
        for slot in range(size):
            rough = standing[ids[slot]] + sums[slot, _TASTE] + sums[slot, _ALIKE] * alike
            rough += (
                sums[slot, _PEERS] * peers
                + sums[slot, _FRIENDS] * social
                + sums[slot, _NEAR] * near
            )
            sums[slot, _ROUGH], values[slot], ties[slot] = (
                rough,
                rough * (allowed[ids[slot]] & (slot >= len(own))),
                slot,
            )
        out.sizes[row] = _best(values, ties, size, depth, order)
        for at in range(out.sizes[row]):
            out.places[row, at] = ids[order[at]]
        for at in range(len(own)):
            out.own_fit[first + at] = sums[at, _ROUGH]

        listed, table = min(out.sizes[row], out.table.shape[2]), out.table[row]
        _describe_sums(index.links, index.most.links_back, traits, pool, order[:listed], table)
        _describe_distances(
            index.points, index.rarity, own, traits, out.places[row, :listed], table
        )
        _describe_tastes(
            index.categories,
            index.rarity,
            own,
            traits,
            group.friends.counts[row],
            out.places[row, :listed],
            table,
        )
        for slot in range(size):
            slots[ids[slot]] = -1
