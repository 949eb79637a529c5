"""The default recommender's candidates and their features, for a group of people at a time.

``guide/two_stage/candidates.py`` has the same in NumPy, and names the features. Both work in
float64 and round once, so they agree to the last bit but for rare ties in that rounding. The
arguments' types are described in ``guide/two_stage/index.py``.

A *pool* gathers sums for the few places, or users, that one person's visits lead to. It is three
arrays: the *slot* of every id or −1, (ids,); the id in each slot, (ids,); and the sums of each
slot, (ids, sums). Slots are handed out in order, and the pool's *size* counts them.

The helpers share these arguments:

    own: The person's places, (own,).
    traits: What is known of the person's visits to each of those, (own, traits).
    rarity: (1 + visitors)^−0.5 for every place, (places,).
    candidates: The places to describe, (candidates,).
    table: It gets their features, (features, at least candidates).

An index is cast to ``np.uintp`` in the inner loops, which spares Numba's test for one that counts
from the end. The helpers share this file because Numba's cache notices no change in another.
"""

from typing import Any

import numpy as np

from placelore.kernels.jit import inline, kernel, routine
from placelore.kernels.simd import borrowed, fetch_row

Arrays = tuple[np.ndarray, ...]
Pool = tuple[np.ndarray, np.ndarray, np.ndarray]

# The columns of ``traits``.
_LATEST = 0  # 1 if the place is among the person's latest. The others are not followed.
_FOLLOWABLE = 1  # 1 if it may be followed to its other visitors.
_RECENCY = 2
_LOG_COUNT = 3
_ROOT_COUNT = 4

# The sums of the pool of places.
_ALIKE = 0  # The weights of the links from the person's places.
_LINKS = 1  # The number of those links.
_RECENT = 2  # Their weights, times the recency of the visit.
_REPEATED = 3  # Their weights, times the logarithm of the number of visits.
_PEERS = 4
_FRIENDS = 5
_LIKE_FRIENDS = 6
_NEAR = 7
_TASTE = 8
_ROUGH = 9  # The score by which candidates are chosen.
_SUMS = 10

# The sums of the pool of users.
_SHARED_RARITY = 0
_LAST_MENTION = 1
_USER_SUMS = 2

# The rows of the table. The first ones are the sums of the pool of places.
_TOPS = _SUMS
_LINKS_TO_OWN = 20
_LINKS_TO_SUITED = 21
_DENSITIES = 22
_NEAREST = 32
_FROM_CENTRE = 33
_PLACE_COUNT = 34
_FRIEND_COUNT = 35
_POPULARITY = 36
_ROAMING = 37
_CATEGORY_SEEN = 38
_CATEGORY_LIFT = 39

# A point is x, y and z in km, and then a term that is added to its squared distances. That term
# keeps a place without coordinates far from all others.
_AXES = 3
_UNLOCATED = 3
_EARTH_RADIUS_KM = 6371.0088
_FAR_KM2 = 1e8
_STEPS_PER_KM = 2**20  # About a millimetre.
# Each scale in kilometres, and how many kinds of density are taken at it.
_SCALES = ((0.1, 1), (0.5, 4), (3.0, 4), (30.0, 1))
_RARE_WEIGHT = 10
_PEER_DAMPING = 5  # In places. It keeps a user with very few from seeming like everyone.

# The ranker takes the logarithms of most features, so these keep them above zero.
_FEATURE_FLOOR = 0.01
_TOP_FLOOR = 1e-3
_NEAREST_FLOOR_KM2 = 1e-4
# These stand for a divisor of zero.
_SMALL = 1e-6
_TINY = 1e-9

_FLOOR_STEP = 0.75  # What is left of the floor in ``_best`` each time it is lowered.

# How many entries of a coming row are asked for.
_FETCHED_VISITORS = 32
_FETCHED_VISITS = 48
_FETCHED_LINKS = 112
_FETCHED_LINKS_BACK = 48
# How many rows ahead they are asked for. The less work a row takes, the earlier that must be.
_VISITORS_AHEAD = 2
_VISITS_AHEAD = 2
_LINKS_BACK_AHEAD = 3
_FACTORS_AHEAD = 6


@routine
def _best(values: np.ndarray, ties: np.ndarray, size: int, count: int, order: np.ndarray) -> int:
    """Put the positions of the highest positive values in ``order``, and say how many they are.

    Args:
        values: The values, of which the first ``size`` are in use.
        ties: Of two equal values, the one that is lower here comes first.
        size: How many values there are.
        count: The most positions that are wanted.
        order: It gets the positions, best first, (size + 1,) or longer.
    """
    # A floor is lowered until enough values are above it, since counting needs no branch.
    floor = 0.0
    if size > count:
        for position in range(size):
            floor = values[position] if values[position] > floor else floor
    above = 0
    while floor > 0 and above < count:
        floor = floor * _FLOOR_STEP if floor > _TINY else 0.0
        above = 0
        for position in range(size):
            above += values[position] > floor

    # A position is always written, but kept only if its value is above the floor.
    above = 0
    for position in range(size):
        order[above] = position
        above += values[position] > floor

    # Those few get Shell's sort, with odd gaps.
    gap = above
    while gap > 1:
        gap = max(gap // 3, 1) | 1
        for start in range(gap, above):
            moving = order[start]
            hole = start
            while hole >= gap:
                other = order[hole - gap]
                if values[other] > values[moving]:
                    break
                if values[other] == values[moving] and ties[other] < ties[moving]:
                    break
                order[hole] = other
                hole -= gap
            order[hole] = moving
    return min(above, count)


@inline
def _slot(
    slots: np.ndarray, ids: np.ndarray, sums: np.ndarray, size: int, member: int
) -> tuple[int, int]:
    """Return an id's slot in a pool, and the pool's size. A new id takes the next slot."""
    slot = slots[np.uintp(member)]
    is_new = slot < 0
    if is_new:
        slots[member] = size
        ids[size] = member
        for column in range(sums.shape[1]):
            sums[size, column] = 0
    return (size if is_new else slot), size + is_new


@routine
def _add_peers(
    by_place: Arrays,
    by_user: Arrays,
    lengths: np.ndarray,
    rarity: np.ndarray,
    most: Any,
    user: int,
    own: np.ndarray,
    traits: np.ndarray,
    user_pool: Pool,
    pool: Pool,
    size: int,
) -> int:
    """Add the places of the person's *peers*, the users most like them. Return the pool's size.

        likeness = (Σ rarity of the shared places)² / (5 + the number of the user's places)

    Args:
        by_place: The offsets and the values of each place's visitors.
        by_user: The offsets and the values of each user's places.
        lengths: How many places each user has, (users,).
        most: The limits on a place's visitors, on the peers, and on a peer's places.
        user: The person's number among the users. Nobody is their own peer.
        user_pool: An empty pool of users, which is left empty.
    """
    visitor_offsets, visitors = borrowed(by_place)
    user_slots, users, user_sums = borrowed(user_pool)
    user_count = 0
    mentions = 0
    for row in range(len(own)):
        if not (traits[row, _LATEST] and traits[row, _FOLLOWABLE]):
            continue
        place = own[row]
        start = visitor_offsets[place]
        weight = rarity[place]
        coming = own[min(row + _VISITORS_AHEAD, len(own) - 1)]
        fetch_row(visitors, visitor_offsets[coming], _FETCHED_VISITORS)
        stop = min(visitor_offsets[place + 1], start + most.visitors)
        for entry in range(start, stop):
            visitor = visitors[np.uintp(entry)]
            slot, user_count = _slot(user_slots, users, user_sums, user_count, visitor)
            user_sums[np.uintp(slot), _SHARED_RARITY] += weight
            user_sums[np.uintp(slot), _LAST_MENTION] = mentions
            mentions += 1

    # A tie goes to the user whose last mention came first.
    likeness = np.empty(user_count)
    last_mentions = np.empty(user_count)
    order = np.empty(user_count + 1, np.int32)
    for slot in range(user_count):
        visitor = users[slot]
        shared = user_sums[slot, _SHARED_RARITY]
        likeness[slot] = shared * shared / (lengths[visitor] + _PEER_DAMPING)
        if visitor == user:
            likeness[slot] = 0
        last_mentions[slot] = user_sums[slot, _LAST_MENTION]
        user_slots[visitor] = -1
    peer_count = _best(likeness, last_mentions, user_count, most.peers, order)

    visit_offsets, places = borrowed(by_user)
    slots, ids, sums = borrowed(pool)
    for rank in range(peer_count):
        peer = users[order[rank]]
        start = visit_offsets[peer]
        weight = likeness[order[rank]]
        coming_slot = order[min(rank + _VISITS_AHEAD, peer_count - 1)]
        fetch_row(places, visit_offsets[users[coming_slot]], _FETCHED_VISITS)
        stop = min(visit_offsets[peer + 1], start + most.visits)
        for entry in range(start, stop):
            place = places[np.uintp(entry)]
            slot, size = _slot(slots, ids, sums, size, place)
            sums[np.uintp(slot), _PEERS] += weight
    return size


@routine
def _add_links(
    links: Arrays, nearby: Arrays, own: np.ndarray, traits: np.ndarray, pool: Pool, size: int
) -> int:
    """Add the places visited with the person's, and those next to them. Return the pool's size.

    Args:
        links: The offsets, targets and weights of each place's links to those visited with it.
        nearby: Each place's nearest neighbours, and how close they are, both (places, neighbours).
    """
    offsets, targets, weights = borrowed(links)
    slots, ids, sums = borrowed(pool)
    neighbours, closeness = borrowed(nearby)
    for row in range(len(own)):
        place = own[row]
        recency = traits[row, _RECENCY]
        log_count = traits[row, _LOG_COUNT]
        coming = own[min(row + 1, len(own) - 1)]
        fetch_row(targets, offsets[coming], _FETCHED_LINKS)
        fetch_row(weights, offsets[coming], _FETCHED_LINKS)
        if not traits[row, _LATEST]:
            continue
        if traits[row, _FOLLOWABLE]:
            for link in range(offsets[place], offsets[place + 1]):
                target = targets[np.uintp(link)]
                slot, size = _slot(slots, ids, sums, size, target)
                unsigned_slot = np.uintp(slot)
                weight = np.float64(weights[np.uintp(link)])
                sums[unsigned_slot, _ALIKE] += weight
                sums[unsigned_slot, _LINKS] += 1
                sums[unsigned_slot, _RECENT] += weight * recency
                sums[unsigned_slot, _REPEATED] += weight * log_count
        for column in range(neighbours.shape[1]):
            slot, size = _slot(slots, ids, sums, size, neighbours[place, column])
            sums[slot, _NEAR] += closeness[place, column]
    return size


@routine
def _add_tastes(
    factors: Arrays,
    tastes: np.ndarray,
    own_weight: float,
    friends_weight: float,
    allowed: np.ndarray,
    pool: Pool,
    size: int,
) -> None:
    """Add how well the factors say that each place of the pool suits the person and their friends.

    Each of the two scores is a dot product, or zero if that is negative, over that of the best.

    Args:
        factors: The places' factors, (places, factors), and which they may list, (places,).
        tastes: The person's factors and their friends', (2, factors). Both may be zeros.
        own_weight: The weight of the person's score.
        friends_weight: The weight of the friends' score.
        allowed: Which places may be on this list, (places,).
    """
    vectors, may_be_listed = borrowed(factors)
    _, ids, sums = borrowed(pool)
    has_taste = False
    for factor in range(tastes.shape[1]):
        has_taste |= tastes[0, factor] != 0
        has_taste |= tastes[1, factor] != 0
    if not has_taste:
        return

    width = vectors.shape[1]
    own_best = _TINY
    friends_best = _TINY
    scores = np.empty((size, 2))
    for slot in range(size):
        place = np.uintp(ids[slot])
        coming = ids[min(slot + _FACTORS_AHEAD, size - 1)]
        fetch_row(vectors, coming * width, width)
        own_score = 0.0
        friends_score = 0.0
        if allowed[place] & may_be_listed[place]:
            for factor in range(width):
                own_score += tastes[0, factor] * vectors[place, factor]
                friends_score += tastes[1, factor] * vectors[place, factor]
        scores[slot, 0] = max(own_score, 0.0)
        scores[slot, 1] = max(friends_score, 0.0)
        own_best = max(own_best, own_score)
        friends_best = max(friends_best, friends_score)
    for slot in range(size):
        own_part = scores[slot, 0] * (own_weight / own_best)
        friends_part = scores[slot, 1] * (friends_weight / friends_best)
        sums[slot, _TASTE] = own_part + friends_part


@routine
def _add_rough_scores(
    standing: np.ndarray,
    mix: tuple[float, ...],
    allowed: np.ndarray,
    own_count: int,
    pool: Pool,
    size: int,
    scores: np.ndarray,
    ties: np.ndarray,
) -> None:
    """Add the rough scores: a weighted total of the sources' sums, each divided by its largest.

    Args:
        standing: A popularity that is too small to do more than break ties, (places,).
        mix: The weights of peers, friends, neighbours and the two tastes.
        allowed: Which places may be on this list, (places,).
        own_count: How many of the first slots have the person's own places.
        scores: It gets each slot's rough score, or zero unless its place is allowed and new.
        ties: It gets each slot's number, so that a tie goes to the place that was pooled first.
    """
    _, ids, sums = borrowed(pool)
    peers_weight, friends_weight, near_weight, _, _ = mix
    top_alike = top_peers = top_friends = top_near = _TINY
    for slot in range(size):
        top_alike = max(top_alike, sums[slot, _ALIKE])
        top_peers = max(top_peers, sums[slot, _PEERS])
        top_friends = max(top_friends, sums[slot, _FRIENDS])
        top_near = max(top_near, sums[slot, _NEAR])
    alike_scale = 1 / top_alike
    peers_scale = peers_weight / top_peers
    friends_scale = friends_weight / top_friends
    near_scale = near_weight / top_near
    for slot in range(size):
        base = standing[ids[slot]] + sums[slot, _TASTE]
        alike = sums[slot, _ALIKE] * alike_scale
        peers = sums[slot, _PEERS] * peers_scale
        friends = sums[slot, _FRIENDS] * friends_scale
        near = sums[slot, _NEAR] * near_scale
        rough = (base + alike) + (peers + friends + near)
        is_possible = allowed[ids[slot]] & (slot >= own_count)
        sums[slot, _ROUGH] = rough
        scores[slot] = rough if is_possible else 0.0
        ties[slot] = slot


@routine
def _describe_sums(
    links: Arrays,
    most_links: int,
    traits: np.ndarray,
    pool: Pool,
    listed: np.ndarray,
    table: np.ndarray,
) -> None:
    """Write each of the candidates' sums as a share of its top, the tops, and where links lead.

    Over a candidate's strongest links, weighted, it takes the share that lead to the person's own
    places, and the mean rough score of the places that they lead to.

    Args:
        links: The offsets, targets and weights of each place's links, strongest first.
        most_links: How many of a candidate's links are followed.
        listed: The candidates' slots, (candidates,).
    """
    offsets, targets, weights = borrowed(links)
    slots, ids, sums = borrowed(pool)
    for column in range(_SUMS):
        top = 0.0
        for slot in listed:
            top = max(top, sums[slot, column])
        divisor = top + _SMALL
        for rank in range(len(listed)):
            table[column, rank] = sums[listed[rank], column] / divisor + _FEATURE_FLOOR
            table[_TOPS + column, rank] = divisor + _TOP_FLOOR

    for rank in range(len(listed)):
        place = ids[listed[rank]]
        coming_slot = listed[min(rank + _LINKS_BACK_AHEAD, len(listed) - 1)]
        coming_links = offsets[ids[coming_slot]]
        fetch_row(targets, coming_links, _FETCHED_LINKS_BACK)
        fetch_row(weights, coming_links, _FETCHED_LINKS_BACK)
        total = _SMALL
        to_own = 0.0
        to_suited = 0.0
        start = offsets[place]
        stop = min(offsets[place + 1], start + most_links)
        for link in range(start, stop):
            target = targets[np.uintp(link)]
            slot = slots[np.uintp(target)]
            weight = np.float64(weights[np.uintp(link)])
            total += weight
            # A target outside the pool adds nothing. A branch here could not be predicted.
            is_pooled = slot >= 0
            rough = sums[np.uintp(max(slot, 0)), _ROUGH]
            to_suited += weight * rough * is_pooled
            if 0 <= slot < len(traits):  # The person's own places have the first slots.
                to_own += weight * traits[slot, _FOLLOWABLE]
        table[_LINKS_TO_OWN, rank] = to_own / total + _FEATURE_FLOOR
        table[_LINKS_TO_SUITED, rank] = to_suited / total + _FEATURE_FLOOR


@routine
def _describe_densities(
    points: np.ndarray,
    rarity: np.ndarray,
    own: np.ndarray,
    traits: np.ndarray,
    candidates: np.ndarray,
    table: np.ndarray,
) -> None:
    """Write how much of the person's life goes on round each candidate, and how near it comes.

        density at a scale s = Σ weight × s² / (s² + distance²)

    The sum runs over the person's latest places. The kinds of density weigh those evenly, by
    rarity, by recency and by the number of visits. ``points`` has every place's, (places, 4).
    """
    count = len(candidates)
    (points,) = borrowed((points,))
    # With an axis in each row, the loops over the candidates are vectorised.
    by_axis = np.empty((_AXES + 1, count))
    squares = np.empty(count)
    closeness = np.empty(count)
    densities = np.zeros((_NEAREST - _DENSITIES, count))
    nearest = np.full(count, _FAR_KM2)
    for axis in range(_AXES + 1):
        for rank in range(count):
            by_axis[axis, rank] = points[candidates[rank], axis]

    for row in range(len(own)):
        if not traits[row, _LATEST]:
            continue
        place = own[row]
        x = points[place, 0]
        y = points[place, 1]
        z = points[place, 2]
        unlocated = points[place, _UNLOCATED]
        for rank in range(count):
            dx = by_axis[0, rank] - x
            dy = by_axis[1, rank] - y
            dz = by_axis[2, rank] - z
            square = dx * dx + dy * dy + dz * dz + by_axis[_UNLOCATED, rank] + unlocated
            squares[rank] = square
            nearest[rank] = square if square < nearest[rank] else nearest[rank]

        rare = _RARE_WEIGHT * rarity[place] * rarity[place]
        weights = (1.0, rare, traits[row, _RECENCY], traits[row, _LOG_COUNT])
        first_density = 0
        for km, kinds in _SCALES:
            for rank in range(count):
                closeness[rank] = km * km / (km * km + squares[rank])
            for kind in range(kinds):
                weight = weights[kind]
                density = np.uintp(first_density + kind)
                if weight:
                    for rank in range(count):
                        densities[density, rank] += weight * closeness[rank]
            first_density += kinds

    for rank in range(count):
        for number in range(len(densities)):
            table[_DENSITIES + number, rank] = densities[number, rank] + _FEATURE_FLOOR
        table[_NEAREST, rank] = nearest[rank] + _NEAREST_FLOOR_KM2


@inline
def _from_centre(points: np.ndarray, place: int, centre: np.ndarray) -> float:
    """Return one more than the kilometres from a place to the centre of a person's visits."""
    dx = points[place, 0] - centre[0]
    dy = points[place, 1] - centre[1]
    dz = points[place, 2] - centre[2]
    square = dx * dx + dy * dy + dz * dz
    return 1 + np.sqrt(square + points[place, _UNLOCATED] + centre[_UNLOCATED])


@routine
def _describe_centre(
    points: np.ndarray,
    own: np.ndarray,
    traits: np.ndarray,
    candidates: np.ndarray,
    table: np.ndarray,
) -> None:
    """Write each candidate's distance from the person's centre, and how widely the person roams.

        roaming = Σ log(1 + km from the centre) / (1 + the number of places)

    Both are over the person's latest places. The centre weighs each by the root of its visits.
    ``points`` has every place's, (places, 4).
    """
    (points,) = borrowed((points,))
    centre = np.zeros(_AXES + 1)
    for row in range(len(own)):
        if traits[row, _LATEST]:
            for axis in range(_AXES):
                centre[axis] += points[own[row], axis] * traits[row, _ROOT_COUNT]

    # The centre is raised to the surface, and rounded so that NumPy finds the very same one.
    x = centre[0]
    y = centre[1]
    z = centre[2]
    length = np.sqrt(x * x + y * y + z * z)
    for axis in range(_AXES):
        km = centre[axis] * _EARTH_RADIUS_KM / max(length, _TINY)
        centre[axis] = np.rint(km * _STEPS_PER_KM) / _STEPS_PER_KM
    if length == 0:
        centre[_UNLOCATED] = _EARTH_RADIUS_KM * _EARTH_RADIUS_KM

    roaming = 0.0
    latest_count = 0.0
    for row in range(len(own)):
        if traits[row, _LATEST]:
            roaming += np.log(_from_centre(points, own[row], centre))
            latest_count += 1
    for rank in range(len(candidates)):
        table[_FROM_CENTRE, rank] = _from_centre(points, candidates[rank], centre)
        table[_ROAMING, rank] = roaming / (latest_count + 1)


@routine
def _describe_person(
    categories: Arrays,
    rarity: np.ndarray,
    own: np.ndarray,
    traits: np.ndarray,
    friend_count: int,
    candidates: np.ndarray,
    table: np.ndarray,
) -> None:
    """Write what kind of visitor the person is, and how they take to each candidate's categories.

        popularity = the mean of log(1 + visitors) over the person's latest places
        seen = log(1 + how many of those places have the category)
        lift = seen − log(1 + how many would have it by its share of all visits)

    ``seen`` and ``lift`` are averaged over a candidate's categories.

    Args:
        categories: The offsets and the codes of each place's categories, and each code's share.
        friend_count: How many of the person's friends count.
    """
    offsets, codes, shares = borrowed(categories)
    places_with = np.zeros(len(shares))
    latest_count = 0.0
    popularity = 0.0
    for row in range(len(own)):
        if not traits[row, _LATEST]:
            continue
        place = own[row]
        latest_count += 1
        popularity -= 2 * np.log(rarity[place])
        for entry in range(offsets[place], offsets[place + 1]):
            places_with[codes[entry]] += 1

    for rank in range(len(candidates)):
        place = candidates[rank]
        start = offsets[place]
        stop = offsets[place + 1]
        seen = 0.0
        usual = 0.0
        for entry in range(start, stop):
            code = codes[entry]
            seen += np.log(1 + places_with[code])
            usual += np.log(1 + latest_count * shares[code])
        category_count = max(stop - start, 1)
        table[_PLACE_COUNT, rank] = 1 + latest_count
        table[_FRIEND_COUNT, rank] = 1 + friend_count
        table[_POPULARITY, rank] = popularity / max(latest_count, 1.0)
        table[_CATEGORY_SEEN, rank] = seen / category_count
        table[_CATEGORY_LIFT, rank] = (seen - usual) / category_count


@kernel
def shortlist(index: Any, group: Any, allowed: np.ndarray, out: Any) -> None:
    """Choose each person's candidates, roughly best first, and describe the first of them.

    Candidates are the places visited with or near the person's own, those of their peers and of
    their friends, and the most popular ones.

    Args:
        index: The model, as a named tuple of arrays.
        group: The people, with their places end to end.
        allowed: Which places may be on a list, (places,).
        out: It gets ``places``, (people, depth); how many they are in ``sizes``, (people,); their
            features in ``table``, (people, features, described); and in ``own_fit`` the rough
            score of each of the group's own places.
    """
    place_count = len(index.rarity)
    user_count = len(index.lengths)
    depth = out.places.shape[1]
    _, _, _, taste_weight, friends_taste_weight = index.mix
    friends = group.friends

    # This scratch space serves one person after another.
    slots = np.full(place_count, -1, np.int32)
    ids = np.empty(place_count, np.int32)
    sums = np.empty((place_count, _SUMS))
    pool = (slots, ids, sums)
    user_slots = np.full(user_count, -1, np.int32)
    user_ids = np.empty(user_count, np.int32)
    user_sums = np.empty((user_count, _USER_SUMS))
    user_pool = (user_slots, user_ids, user_sums)
    scores = np.empty(place_count)
    ties = np.empty(place_count)
    order = np.empty(place_count + 1, np.int32)

    for person in range(len(group.users)):
        first = group.offsets[person]
        stop = group.offsets[person + 1]
        own = group.places[first:stop]
        traits = group.traits[first:stop]

        # Every source adds to the pool, in which the person's own places have the first slots.
        size = 0
        for place in own:
            slot, size = _slot(slots, ids, sums, size, place)
        size = _add_links(index.links, index.nearby, own, traits, pool, size)
        size = _add_peers(
            index.visitors,
            index.visits,
            index.lengths,
            index.rarity,
            index.most,
            group.users[person],
            own,
            traits,
            user_pool,
            pool,
            size,
        )
        for entry in range(friends.offsets[person], friends.offsets[person + 1]):
            slot, size = _slot(slots, ids, sums, size, friends.places[entry])
            sums[slot, _FRIENDS] = friends.sums[entry]
            sums[slot, _LIKE_FRIENDS] = friends.alike_sums[entry]
        # So many popular places fill the list, even if all the person's own are among them.
        popular_wanted = depth + len(own)
        for place in index.by_popularity:
            if not popular_wanted:
                break
            if allowed[place]:
                slot, size = _slot(slots, ids, sums, size, place)
                popular_wanted -= 1
        tastes = group.tastes[person]
        _add_tastes(index.factors, tastes, taste_weight, friends_taste_weight, allowed, pool, size)

        # The candidates are the best places that are allowed and new to the person.
        _add_rough_scores(index.standing, index.mix, allowed, len(own), pool, size, scores, ties)
        chosen = _best(scores, ties, size, depth, order)
        out.sizes[person] = chosen
        for rank in range(chosen):
            out.places[person, rank] = ids[order[rank]]
        for slot in range(len(own)):
            out.own_fit[first + slot] = sums[slot, _ROUGH]

        described = min(chosen, out.table.shape[2])
        candidates = out.places[person, :described]
        table = out.table[person]
        _describe_sums(index.links, index.most.links_back, traits, pool, order[:described], table)
        _describe_densities(index.points, index.rarity, own, traits, candidates, table)
        _describe_centre(index.points, own, traits, candidates, table)
        friend_count = friends.counts[person]
        _describe_person(
            index.categories, index.rarity, own, traits, friend_count, candidates, table
        )

        for slot in range(size):
            slots[ids[slot]] = -1
