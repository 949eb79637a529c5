"""The first stage in NumPy: follow a person's visits and friends to a shortlist of places, and describe those.

It answers a few people before Numba would have loaded. ``kernels/shortlist.py`` is tested against it.
"""

import numpy as np

from placelore.guide.data.ragged import Rows, SparseSums, largest, ranked
from placelore.guide.two_stage.index import FriendSums, Group, Index, Shortlists
from placelore.spatial.sphere import EARTH_RADIUS_KM

_SUMS = (
    "alike.sum", "alike.links", "times.alike", "counts.alike", "peers.sum", "friends.sum", "friends.alike", "near.sum",
    "taste.sum", "rough.sum",
)  # fmt: skip
_DENSITIES = ("near.within", "near.rare", "times.within", "counts.within")
_SCALES = (
    (0.1, 1),
    (0.5, 4),
    (3, 4),
    (30, 1),
)  # Kilometres, and how many of those densities are taken at each.
_FAR_KM2 = 1e8

# The rows of a shortlist's table. The ranker gets the logarithms of the first, and the second as they are.
LOGGED = (
    *_SUMS, *(f"{name}_top" for name in _SUMS), "alike.own", "alike.suited",
    *(f"{name}_{km}km" for km, kinds in _SCALES for name in _DENSITIES[:kinds]), "near.nearest", "near.centre",
    "person.places", "friends.count",
)  # fmt: skip
PLAIN = ("person.popularity", "near.roaming", "category.seen", "category.lift")


def shortlist(index: Index, group: Group, allowed: np.ndarray, out: Shortlists) -> None:
    """Fill ``out`` with each person's candidates, roughly best first, and the features of the first of them."""
    popular, depth = index.by_popularity[allowed[index.by_popularity]], out.places.shape[1]
    for row, user in enumerate(group.users):
        span = slice(*group.offsets[row : row + 2])
        friends = group.friends.of_person(row)
        own, traits = group.places[span], group.traits[span]
        pool, sums = _candidates(
            index,
            user,
            own,
            traits,
            friends,
            group.tastes[row],
            allowed,
            popular[: depth + len(own)],
        )
        possible = allowed[pool.ids]
        possible[pool.slots["own"]] = False
        order = possible.nonzero()[0][ranked(sums[-1, :-1][possible], depth)]
        out.sizes[row], out.places[row, : len(order)] = len(order), pool.ids[order]
        out.own_fit[span] = sums[-1, pool.slots["own"]]

        listed, leading = order[: out.table.shape[2]], pool.sums("own", traits[:, 1])
        places, tops = pool.ids[listed], sums[:, listed].max(axis=1, initial=0) + 1e-6
        own, traits = own[traits[:, 0] > 0], traits[traits[:, 0] > 0]
        *distances, roaming = _distances(index, own, traits, places)
        features = [
            *(sums[:, listed] / tops[:, None] + 0.01), *(tops + 1e-3),
            *_links_back(index, pool, places, leading, sums[-1]), *distances, 1 + len(own), 1 + friends.counts[0],
            -2 * np.log(index.rarity[own]).sum() / max(len(own), 1), roaming, *_categories(index, own, places),
        ]  # fmt: skip
        for line, values in zip(out.table[row], features, strict=False):
            line[: len(places)] = values


def _candidates(
    index: Index, user: int, own: np.ndarray, traits: np.ndarray, friends: FriendSums, tastes: np.ndarray,
    allowed: np.ndarray, more: np.ndarray,
) -> tuple[SparseSums, np.ndarray]:  # fmt: skip
    """The places that anything points to, and a row of sums over them for each of ``_SUMS``."""
    kept, followed = own[traits[:, 0] > 0], traits[:, 0] * traits[:, 1] > 0
    peers, likeness = _peers(index, user, own[followed])
    links, link_counts = Rows(*index.links[:2]).positions(own[followed])
    visits = Rows(*index.visits)
    peer_places, peer_counts = visits.gather(peers, index.most.visits)
    pool = SparseSums(
        len(index.rarity), own=own, alike=index.links[1][links], peers=peer_places, friends=friends.places, more=more,
        near=index.nearby[0][kept].ravel(),
    )  # fmt: skip
    strength = index.links[2][links].astype(float)
    sums = [
        pool.sums("alike", strength), pool.sums("alike"),
        *(pool.sums("alike", strength * weights.repeat(link_counts)) for weights in traits[followed, 2:4].T),
        pool.sums("peers", likeness.repeat(peer_counts)),
        pool.sums("friends", friends.sums),
        pool.sums("friends", friends.alike_sums),
        pool.sums("near", index.nearby[1][kept].ravel()), np.append(_suited(index, tastes, pool.ids, allowed), 0),
    ]  # fmt: skip
    rough = np.append(index.standing[pool.ids], 0) + sums[-1]
    for name, weight in zip(
        ("alike.sum", "peers.sum", "friends.sum", "near.sum"), (1, *index.mix[:3]), strict=True
    ):
        rough += sums[_SUMS.index(name)] * (weight / max(sums[_SUMS.index(name)].max(), 1e-9))
    return pool, np.array([*sums, rough])


def _suited(
    index: Index, tastes: np.ndarray, places: np.ndarray, allowed: np.ndarray
) -> np.ndarray:
    """How well the factors say that these places suit a person and their friends, against the best that is allowed."""
    if not tastes.any():
        return np.zeros(len(places))
    scores = (
        np.einsum("td,pd->tp", tastes, index.factors[0][places]).clip(0)
        * (allowed & index.factors[1])[places]
    )
    return (scores * (index.mix[3:] / scores.max(axis=1, initial=1e-9))[:, None]).sum(axis=0)


def _peers(index: Index, user: int, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The users whose visits are most like the person's, and how like they are."""
    guests, counts = Rows(*index.guests).gather(own, index.most.guests)
    pool = SparseSums(len(index.lengths), guests=guests)
    shared = pool.sums("guests", index.rarity[own].repeat(counts))[:-1]
    likeness = shared * shared / (index.lengths[pool.ids] + 5) * (pool.ids != user)
    best = largest(likeness, index.most.peers)
    best = best[likeness[best] > 0]
    return pool.ids[best], likeness[best]


def _links_back(
    index: Index, pool: SparseSums, places: np.ndarray, *measures: np.ndarray
) -> list[np.ndarray]:
    """The mean of each measure over the places that are most visited with these."""
    links, counts = Rows(*index.links[:2]).positions(places, index.most.links_back)
    owners, slots, weights = (
        np.arange(len(places)).repeat(counts),
        pool.find(index.links[1][links]),
        index.links[2][links],
    )
    totals = np.bincount(owners, weights, len(places)) + 1e-6
    return [
        np.bincount(owners, weights * one[slots], len(places)) / totals + 0.01 for one in measures
    ]


def _distances(
    index: Index, own: np.ndarray, traits: np.ndarray, places: np.ndarray
) -> list[np.ndarray]:
    """How much of the person's life goes on round each place, at several scales; and how widely they roam."""

    def squares(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return (
            sum((first[:, [axis]] - second[:, axis]) ** 2 for axis in range(3))
            + first[:, [3]]
            + second[:, 3]
        )

    mine, theirs = index.points[own], index.points[places]
    apart, weights = (
        squares(mine, theirs),
        np.array([np.ones(len(own)), 10 * index.rarity[own] ** 2, *traits.T[2:4]]),
    )
    densities = [
        row + 0.01
        for km, kinds in _SCALES
        for row in weights[:kinds] @ (km * km / (km * km + apart))
    ]
    centre = traits[:, 4] @ mine[:, :3]
    centre = (
        np.rint(centre * EARTH_RADIUS_KM / max(np.linalg.norm(centre), 1e-9) * 2**20) / 2**20
    )  # As the kernel's.
    centre = np.append(centre, EARTH_RADIUS_KM**2 * (not centre.any()))
    away, roaming = (1 + np.sqrt(squares(centre[None], points)[0]) for points in (theirs, mine))
    return [
        *densities,
        apart.min(axis=0, initial=_FAR_KM2) + 1e-4,
        away,
        np.log(roaming).sum() / (len(own) + 1),
    ]


def _categories(index: Index, own: np.ndarray, places: np.ndarray) -> list[np.ndarray]:
    """How many of the person's places share each place's categories, and how many more than is usual."""
    categories, shares = Rows(*index.categories[:2]), index.categories[2]
    codes, counts = categories.gather(places)
    seen = np.log1p(np.bincount(categories.gather(own)[0], minlength=len(shares))[codes])
    owners, lift = np.arange(len(places)).repeat(counts), seen - np.log1p(len(own) * shares[codes])
    return [
        np.bincount(owners, values, len(places)) / np.maximum(counts, 1) for values in (seen, lift)
    ]
