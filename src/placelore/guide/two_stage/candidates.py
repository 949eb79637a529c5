"""The first stage in NumPy: follow a person's visits and friends to a shortlist, and describe it.

It answers a few people before Numba would have loaded. ``kernels/shortlist.py`` is tested against
it, so the two have the same constants.

A person's *pool* is the places that any source points to, and a place's *slot* is its position
there. ``own`` are the person's own places.
"""

import numpy as np

from placelore.guide.data.ragged import Rows, SparseSums, largest, ranked
from placelore.guide.two_stage.index import (
    FOLLOWABLE,
    LATEST,
    LOG_COUNT,
    RECENCY,
    ROOT_COUNT,
    FriendSums,
    Group,
    Index,
    Shortlists,
)
from placelore.spatial.sphere import EARTH_RADIUS_KM

_SUMS = (
    "alike.sum",
    "alike.links",
    "times.alike",
    "counts.alike",
    "peers.sum",
    "friends.sum",
    "friends.alike",
    "near.sum",
    "taste.sum",
    "rough.sum",
)
_DENSITIES = ("near.within", "near.rare", "times.within", "counts.within")
# Each scale in kilometres, and how many of those densities are taken at it.
_SCALES = ((0.1, 1), (0.5, 4), (3, 4), (30, 1))
_FAR_KM2 = 1e8  # The squared distance to the nearest place of a person who has none.
_RARE_WEIGHT = 10  # Over 1 + visitors, for the density of a person's little known places.
_PEER_DAMPING = 5  # In places. It keeps a user with very few from seeming like everyone.
_STEPS_PER_KM = 2**20  # About a millimetre.

# The ranker takes the logarithms of most features, so these keep them above zero.
FEATURE_FLOOR = 0.01
_TOP_FLOOR = 1e-3
_NEAREST_FLOOR_KM2 = 1e-4

# These stand for a divisor of zero.
_SMALL = 1e-6
_TINY = 1e-9

# The rows of a shortlist's table. The ranker gets the logarithms of these, and PLAIN as they are.
LOGGED = (
    *_SUMS,
    *(f"{name}_top" for name in _SUMS),
    "alike.own",
    "alike.suited",
    *(f"{name}_{km}km" for km, kinds in _SCALES for name in _DENSITIES[:kinds]),
    "near.nearest",
    "near.centre",
    "person.places",
    "friends.count",
)
PLAIN = ("person.popularity", "near.roaming", "category.seen", "category.lift")


def shortlist(index: Index, group: Group, allowed: np.ndarray, out: Shortlists) -> None:
    """Fill ``out`` with each person's candidates, roughly best first, and their features."""
    popular = index.by_popularity[allowed[index.by_popularity]]
    depth = out.places.shape[1]
    for row, user in enumerate(group.users):
        span = slice(*group.offsets[row : row + 2])
        own = group.places[span]
        traits = group.traits[span]
        friends = group.friends.of_person(row)
        # The most visited places fill the shortlist, should the sources point to too few.
        fillers = popular[: depth + len(own)]
        pool, sums = _pooled(index, user, own, traits, friends, fillers)
        taste = _suited(index, group.tastes[row], pool.ids, allowed)
        sums["taste.sum"] = np.append(taste, 0)  # Like every sum, it ends with that of no slot.
        rough = _rough_scores(index, pool, sums)
        sums["rough.sum"] = rough

        possible = allowed[pool.ids]
        possible[pool.slots["own"]] = False
        options = possible.nonzero()[0]
        order = options[ranked(rough[options], depth)]
        out.sizes[row] = len(order)
        out.places[row, : len(order)] = pool.ids[order]
        out.own_fit[span] = rough[pool.slots["own"]]

        slots = order[: out.table.shape[2]]
        features = _features(index, own, traits, friends, pool, sums, slots)
        for line, values in zip(out.table[row], features, strict=False):
            line[: len(slots)] = values


def _features(
    index: Index,
    own: np.ndarray,
    traits: np.ndarray,
    friends: FriendSums,
    pool: SparseSums,
    sums: dict[str, np.ndarray],
    slots: np.ndarray,
) -> list[np.ndarray | float]:
    """List the features of the candidates in these slots, in the order of LOGGED and then PLAIN.

    A single number is the same for all of the candidates.
    """
    places = pool.ids[slots]
    # Each sum is given as a share of the candidates' highest, and that top is a feature too.
    candidate_sums = np.array([sums[name][slots] for name in _SUMS])
    tops = candidate_sums.max(axis=1, initial=0) + _SMALL
    shares = candidate_sums / tops[:, None]

    is_own = pool.sums("own", traits[:, FOLLOWABLE])
    links_back = _links_back(index, pool, places, is_own, sums["rough.sum"])

    is_latest = traits[:, LATEST] > 0
    latest = own[is_latest]
    distances, roaming = _distances(index, latest, traits[is_latest], places)
    # The mean of log(1 + visitors) over the person's places.
    popularity = -2 * np.log(index.rarity[latest]).sum() / max(len(latest), 1)
    return [
        *(shares + FEATURE_FLOOR),
        *(tops + _TOP_FLOOR),
        *links_back,
        *distances,
        1 + len(latest),
        1 + friends.counts[0],
        popularity,
        roaming,
        *_categories(index, latest, places),
    ]


def _pooled(
    index: Index,
    user: int,
    own: np.ndarray,
    traits: np.ndarray,
    friends: FriendSums,
    popular: np.ndarray,
) -> tuple[SparseSums, dict[str, np.ndarray]]:
    """The places that any source points to, and each source's sums over them."""
    is_latest = traits[:, LATEST] > 0
    followed = is_latest & (traits[:, FOLLOWABLE] > 0)
    peers, likeness = _peers(index, user, own[followed])
    peer_places, peer_counts = Rows(*index.visits).gather(peers, index.most.visits)
    link_offsets, link_targets, link_weights = index.links
    links, link_counts = Rows(link_offsets, link_targets).positions(own[followed])
    neighbours, closeness = index.nearby
    pool = SparseSums(
        len(index.rarity),
        own=own,
        alike=link_targets[links],
        peers=peer_places,
        friends=friends.places,
        popular=popular,
        near=neighbours[own[is_latest]].ravel(),
    )
    strength = link_weights[links].astype(float)
    recent = strength * traits[followed, RECENCY].repeat(link_counts)
    repeated = strength * traits[followed, LOG_COUNT].repeat(link_counts)
    return pool, {
        "alike.sum": pool.sums("alike", strength),
        "alike.links": pool.sums("alike"),
        "times.alike": pool.sums("alike", recent),
        "counts.alike": pool.sums("alike", repeated),
        "peers.sum": pool.sums("peers", likeness.repeat(peer_counts)),
        "friends.sum": pool.sums("friends", friends.sums),
        "friends.alike": pool.sums("friends", friends.alike_sums),
        "near.sum": pool.sums("near", closeness[own[is_latest]].ravel()),
    }


def _rough_scores(index: Index, pool: SparseSums, sums: dict[str, np.ndarray]) -> np.ndarray:
    """The weighted total of the sources' sums, each divided by its largest."""
    peers, friends, near, _, _ = index.mix
    weights = {"alike.sum": 1, "peers.sum": peers, "friends.sum": friends, "near.sum": near}
    rough = np.append(index.standing[pool.ids], 0) + sums["taste.sum"]
    for name, weight in weights.items():
        rough += sums[name] * (weight / max(sums[name].max(), _TINY))
    return rough


def _suited(
    index: Index, tastes: np.ndarray, places: np.ndarray, allowed: np.ndarray
) -> np.ndarray:
    """How well the factors say that these places suit a person and their friends.

    Each of the two scores is divided by that of the best allowed place.
    """
    if not tastes.any():
        return np.zeros(len(places))
    vectors, may_be_listed = index.factors
    _, _, _, *weights = index.mix
    scores = np.einsum("td,pd->tp", tastes, vectors[places]).clip(0)
    scores *= allowed[places] & may_be_listed[places]
    scales = weights / scores.max(axis=1, initial=_TINY)
    return (scores * scales[:, None]).sum(axis=0)


def _peers(index: Index, user: int, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The users whose visits are most like the person's, and how like they are.

    Likeness is (Σ rarity of the shared places)² / (5 + the number of the user's places).
    """
    visitors, counts = Rows(*index.visitors).gather(own, index.most.visitors)
    pool = SparseSums(len(index.lengths), visitors=visitors)
    shared = pool.sums("visitors", index.rarity[own].repeat(counts))[:-1]
    likeness = shared * shared / (index.lengths[pool.ids] + _PEER_DAMPING)
    likeness[pool.ids == user] = 0
    best = largest(likeness, index.most.peers)
    best = best[likeness[best] > 0]
    return pool.ids[best], likeness[best]


def _links_back(
    index: Index, pool: SparseSums, places: np.ndarray, *measures: np.ndarray
) -> list[np.ndarray]:
    """The mean of each measure over the places that are most visited with these."""
    link_offsets, link_targets, link_weights = index.links
    links, counts = Rows(link_offsets, link_targets).positions(places, index.most.links_back)
    owners = np.arange(len(places)).repeat(counts)
    slots = pool.find(link_targets[links])
    weights = link_weights[links]
    totals = np.bincount(owners, weights, len(places)) + _SMALL
    return [
        np.bincount(owners, weights * measure[slots], len(places)) / totals + FEATURE_FLOOR
        for measure in measures
    ]


def _squared_km(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The squared distance from each of some rows of ``Index.points`` to each of some others."""
    # The first three columns are the position, and the fourth is added for having none.
    squares = sum((first[:, [axis]] - second[:, axis]) ** 2 for axis in range(3))
    return squares + first[:, [3]] + second[:, 3]


def _distances(
    index: Index, own: np.ndarray, traits: np.ndarray, places: np.ndarray
) -> tuple[list[np.ndarray], float]:
    """How much of the person's life goes on round each place; and how widely they roam.

    A density at a scale s is Σ weight × s² / (s² + distance²), over the person's places.
    """
    own_points = index.points[own]
    points = index.points[places]
    apart = _squared_km(own_points, points)
    rare = _RARE_WEIGHT * index.rarity[own] ** 2
    weights = np.array([np.ones(len(own)), rare, traits[:, RECENCY], traits[:, LOG_COUNT]])
    densities = []
    for km, kinds in _SCALES:
        closeness = km * km / (km * km + apart)
        densities += list(weights[:kinds] @ closeness + FEATURE_FLOOR)
    nearest = apart.min(axis=0, initial=_FAR_KM2) + _NEAREST_FLOOR_KM2

    # The centre is rounded to a millimetre, so that the kernel finds the very same one.
    centre = traits[:, ROOT_COUNT] @ own_points[:, :3]
    centre = centre * EARTH_RADIUS_KM / max(np.linalg.norm(centre), _TINY)
    centre = np.rint(centre * _STEPS_PER_KM) / _STEPS_PER_KM
    centre = np.append(centre, 0 if centre.any() else EARTH_RADIUS_KM**2)
    away = 1 + np.sqrt(_squared_km(centre[None], points)[0])
    own_away = 1 + np.sqrt(_squared_km(centre[None], own_points)[0])
    return [*densities, nearest, away], np.log(own_away).sum() / (len(own) + 1)


def _categories(index: Index, own: np.ndarray, places: np.ndarray) -> list[np.ndarray]:
    """How many of the person's places share each place's categories, and how unusual that is."""
    offsets, all_codes, shares = index.categories
    categories = Rows(offsets, all_codes)
    own_codes, _ = categories.gather(own)
    codes, counts = categories.gather(places)
    seen = np.log1p(np.bincount(own_codes, minlength=len(shares))[codes])
    lift = seen - np.log1p(len(own) * shares[codes])
    owners = np.arange(len(places)).repeat(counts)
    return [
        np.bincount(owners, values, len(places)) / np.maximum(counts, 1) for values in (seen, lift)
    ]
