"""The first stage in NumPy: follow a person's visits and friends to a shortlist, and describe it.

It answers a few people before Numba would have loaded. ``kernels/shortlist.py`` is tested against
it, so the two have the same constants. The small numbers added to features keep them above zero,
as the ranker gets their logarithms.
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
_FAR_KM2 = 1e8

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
        pool, sums = _pooled(index, user, own, traits, friends, popular[: depth + len(own)])
        sums["taste.sum"] = np.append(_suited(index, group.tastes[row], pool.ids, allowed), 0)
        rough = sums["rough.sum"] = _rough_scores(index, pool, sums)

        possible = allowed[pool.ids]
        possible[pool.slots["own"]] = False
        options = possible.nonzero()[0]
        order = options[ranked(rough[options], depth)]
        out.sizes[row] = len(order)
        out.places[row, : len(order)] = pool.ids[order]
        out.own_fit[span] = rough[pool.slots["own"]]

        described = order[: out.table.shape[2]]
        places = pool.ids[described]
        table = np.array([sums[name][described] for name in _SUMS])
        tops = table.max(axis=1, initial=0) + 1e-6
        leading = pool.sums("own", traits[:, FOLLOWABLE])
        is_latest = traits[:, LATEST] > 0
        latest = own[is_latest]
        distances, roaming = _distances(index, latest, traits[is_latest], places)
        popularity = -2 * np.log(index.rarity[latest]).sum() / max(len(latest), 1)
        features = [
            *(table / tops[:, None] + 0.01),
            *(tops + 1e-3),
            *_links_back(index, pool, places, leading, rough),
            *distances,
            1 + len(latest),
            1 + friends.counts[0],
            popularity,
            roaming,
            *_categories(index, latest, places),
        ]
        for line, values in zip(out.table[row], features, strict=False):
            line[: len(places)] = values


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
        rough += sums[name] * (weight / max(sums[name].max(), 1e-9))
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
    scales = weights / scores.max(axis=1, initial=1e-9)
    return (scores * scales[:, None]).sum(axis=0)


def _peers(index: Index, user: int, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The users whose visits are most like the person's, and how like they are.

    Likeness is (Σ rarity of the shared places)² / (5 + the number of the user's places).
    """
    visitors, counts = Rows(*index.visitors).gather(own, index.most.visitors)
    pool = SparseSums(len(index.lengths), visitors=visitors)
    shared = pool.sums("visitors", index.rarity[own].repeat(counts))[:-1]
    likeness = shared * shared / (index.lengths[pool.ids] + 5)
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
    totals = np.bincount(owners, weights, len(places)) + 1e-6
    return [
        np.bincount(owners, weights * measure[slots], len(places)) / totals + 0.01
        for measure in measures
    ]


def _squared_km(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The squared distance from each of some rows of ``Index.points`` to each of some others."""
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
    rare = 10 * index.rarity[own] ** 2
    weights = np.array([np.ones(len(own)), rare, traits[:, RECENCY], traits[:, LOG_COUNT]])
    densities = []
    for km, kinds in _SCALES:
        closeness = km * km / (km * km + apart)
        densities += list(weights[:kinds] @ closeness + 0.01)
    nearest = apart.min(axis=0, initial=_FAR_KM2) + 1e-4

    # The centre is rounded to a millimetre, so that the kernel finds the very same one.
    centre = traits[:, ROOT_COUNT] @ own_points[:, :3]
    centre = centre * EARTH_RADIUS_KM / max(np.linalg.norm(centre), 1e-9)
    centre = np.rint(centre * 2**20) / 2**20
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
