"""Two looks at a visit log: whether friends, and whether near places, share more visits.

They are those of section 4.2 of the Geo-SRank paper, by Guo et al.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.experiments import plots
from placelore.experiments.report import Report
from placelore.guide.data.geography import nearest
from placelore.guide.data.interactions import Interactions
from placelore.linalg import scaled
from placelore.metrics.intervals import mean_interval
from placelore.spatial.sphere import EARTH_RADIUS_KM

_MOST_PAIRS = 50_000
_PAIRS_AT_ONCE = 2000  # This bounds the memory that their rows take.
_PAIRS_FOR_A_PLACE = 10
_NEIGHBOURS = 100  # A place's close partners are drawn from so many of its nearest.
_BAND_EDGES_KM = np.array([0, 0.1, 0.2, 0.5, 1, 2, 5, 10, 50, 500, 20_000])


def cosines(sets: sparse.csr_array, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the cosine of each pair of rows of a matrix of zeros and ones.

    A column weighs 1 / log(1 + the rows that hold it), so that what is rare counts for more.
    """
    holders = sets.sum(axis=0).clip(1)
    weighted = scaled(sets, columns=1 / np.log1p(holders))
    shared = []
    for start in range(0, len(first), _PAIRS_AT_ONCE):
        batch = slice(start, start + _PAIRS_AT_ONCE)
        in_both = weighted[first[batch]].multiply(sets[second[batch]])
        shared.append(in_both.sum(axis=1))
    sizes = weighted.sum(axis=1)
    return np.concatenate(shared) / np.sqrt(sizes[first] * sizes[second])


def friends(report: Report, data: Interactions, seed: int) -> None:
    """Add the section that sets each user's friends against as many strangers."""
    generator = np.random.default_rng(seed)
    is_active = data.visits.lengths() > 0
    users = data.friends.owners()
    their_friends = data.friends.values
    usable_ties = np.flatnonzero(is_active[users] & is_active[their_friends])
    ties = generator.permutation(usable_ties)[:_MOST_PAIRS]
    if not len(ties):
        return
    users = users[ties]
    their_friends = their_friends[ties]

    # A stranger is some steps further round the circle of active users, so never the same user.
    active = np.flatnonzero(is_active)
    steps = generator.integers(1, len(active), len(users))
    strangers = active[(active.searchsorted(users) + steps) % len(active)]

    visits = data.visits.matrix(data.n_places)
    similarities = {
        "friends": cosines(visits, users, their_friends),
        "random users": cosines(visits, users, strangers),
    }
    by_user = pd.DataFrame(similarities).groupby(users).mean()
    rows = []
    for name, values in by_user.items():
        mean, low, high = mean_interval(values.to_numpy(), seed)
        rows.append(
            {"with": name, "users": len(by_user), "similarity": mean, "low": low, "high": high}
        )

    figure, [axes] = plots.new_figure()
    axes.hist(by_user.to_numpy(), bins=40, histtype="step", label=list(by_user), log=True)
    axes.set(xlabel="mean similarity of a user's visits to theirs", ylabel="users")
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.yaxis.set_minor_formatter("")
    axes.legend()
    text = (
        "How alike a user's visits are to those of friends, and of as many users picked at random. "
        "If friends are the more alike, a method can gain from knowing them."
    )
    report.add("Friends", text, pd.DataFrame(rows), figure)


def distances(report: Report, data: Interactions, seed: int) -> None:
    """Add the section on how the visitors that two places share fall off with distance."""
    usable = (data.visitors > 0) & data.places.located
    if usable.sum() < 2:
        return
    points = data.places.points
    first, second = _pairs_of_places(points, usable, seed)
    if not len(first):
        return
    km = np.linalg.norm(points[first] - points[second], axis=1) * EARTH_RADIUS_KM
    upper_edges = _BAND_EDGES_KM.searchsorted(km, "right")
    similarities = pd.Series(cosines(data.visitors_of.matrix(data.n_users), first, second))

    rows = []
    for upper_edge, values in similarities.groupby(upper_edges):
        mean, low, high = mean_interval(values.to_numpy(), seed)
        rows.append(
            {
                "from_km": _BAND_EDGES_KM[upper_edge - 1],
                "to_km": _BAND_EDGES_KM[upper_edge],
                "pairs": len(values),
                "similarity": mean,
                "low": low,
                "high": high,
            }
        )
    table = pd.DataFrame(rows)

    figure, [axes] = plots.new_figure()
    axes.plot(table["to_km"], table["similarity"], marker="o")
    axes.fill_between(table["to_km"], table["low"], table["high"], alpha=0.2)
    axes.set(xscale="log", xlabel="distance in km, up to", ylabel="similarity of visitors")
    axes.set_xticks(table["to_km"], [f"{km:,g}" for km in table["to_km"]])
    axes.minorticks_off()
    axes.set_ylim(bottom=0)
    text = (
        "How alike the visitors of two places are, by the distance between them. "
        "If near places are the more alike, a method can gain from knowing the map."
    )
    report.add("Distance", text, table, figure)


def _pairs_of_places(
    points: np.ndarray, usable: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Draw pairs of different places.

    Random pairs are nearly all far apart, so as many again are drawn among neighbours.
    """
    generator = np.random.default_rng(seed)
    candidates = np.flatnonzero(usable)
    places = generator.permutation(candidates)[: _MOST_PAIRS // _PAIRS_FOR_A_PLACE]
    neighbours, _ = nearest(points, _NEIGHBOURS, usable, places)
    picks = generator.integers(0, _NEIGHBOURS, (len(places), _PAIRS_FOR_A_PLACE))
    close_partners = np.take_along_axis(neighbours, picks, axis=1)
    random_partners = generator.choice(candidates, close_partners.size)

    first = np.tile(places.repeat(_PAIRS_FOR_A_PLACE), 2)
    second = np.append(close_partners, random_partners)
    differ = first != second
    return first[differ], second[differ]
