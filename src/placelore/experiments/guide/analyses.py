"""The paper's two looks at the data (its section 4.2): do friends, and do near places, share more visits?"""

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.experiments import report
from placelore.guide.data.geography import nearest
from placelore.guide.data.interactions import Interactions
from placelore.linalg import scaled
from placelore.metrics.intervals import mean_interval
from placelore.spatial.sphere import EARTH_RADIUS_KM

_PAIRS = 50_000
_EDGES_KM = np.array([0, 0.1, 0.2, 0.5, 1, 2, 5, 10, 50, 500, 20_000])


def cosines(rows: sparse.csr_array, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The cosine of two sets of columns, a shared column weighing 1 / log(1 + the rows that hold it)."""
    weighted = scaled(rows, columns=1 / np.log1p(rows.sum(axis=0).clip(1)))
    parts = (slice(first, first + 2000) for first in range(0, len(a), 2000))
    shared = np.concatenate(
        [weighted[a[part]].multiply(rows[b[part]]).sum(axis=1) for part in parts]
    )
    sizes = weighted.sum(axis=1)
    return shared / np.sqrt(sizes[a] * sizes[b])


def friends(result: report.Report, data: Interactions, seed: int) -> None:
    """Add the section that sets each user's friends against as many strangers."""
    rng, active = np.random.default_rng(seed), data.visits.lengths() > 0
    a, b = data.friends.owners(), data.friends.values
    ties = rng.permutation((active[a] & active[b]).nonzero()[0])[:_PAIRS]
    if not len(ties):
        return
    a, b, everyone = a[ties], b[ties], active.nonzero()[0]
    strangers = everyone[
        (everyone.searchsorted(a) + rng.integers(1, len(everyone), len(a))) % len(everyone)
    ]
    visits = data.visits.matrix(data.n_places)
    pairs = pd.DataFrame(
        {"friends": cosines(visits, a, b), "random users": cosines(visits, a, strangers)}
    )
    means = pairs.groupby(a).mean()
    rows = [
        (name, len(means), *mean_interval(values.to_numpy(), seed))
        for name, values in means.items()
    ]
    drawing, (axes,) = report.figure()
    axes.hist(means.to_numpy(), 40, histtype="step", label=list(means), log=True)
    axes.set(xlabel="mean similarity of a user's visits to theirs", ylabel="users")
    axes.legend()
    text = (
        "How alike a user's visits are to those of friends, and of as many users picked at random."
    )
    result.add(
        "Friends",
        text,
        pd.DataFrame(rows, columns=["with", "users", "similarity", "low", "high"]),
        drawing,
    )


def distances(result: report.Report, data: Interactions, seed: int) -> None:
    """Add the section on how the visitors that two places share fall off with distance."""
    rng, usable = np.random.default_rng(seed), (data.visitors > 0) & data.places.located
    if usable.sum() < 2:
        return
    # Random pairs are nearly all far apart, so as many again are drawn among each place's neighbours.
    some = rng.permutation(usable.nonzero()[0])[: _PAIRS // 10]
    close = np.take_along_axis(
        nearest(data.places.points, 100, usable, some)[0], rng.integers(0, 100, (len(some), 10)), 1
    )
    a, b = (
        np.tile(some.repeat(10), 2),
        np.append(close, rng.choice(usable.nonzero()[0], close.size)),
    )
    a, b = a[a != b], b[a != b]
    if not len(a):
        return
    band = _EDGES_KM.searchsorted(
        np.linalg.norm(data.places.points[a] - data.places.points[b], axis=1) * EARTH_RADIUS_KM,
        "right",
    )
    groups = pd.Series(cosines(data.visitors_of.matrix(data.n_users), a, b)).groupby(band)
    rows = [
        (*_EDGES_KM[at - 1 : at + 1], len(one), *mean_interval(one.to_numpy(), seed))
        for at, one in groups
    ]
    table = pd.DataFrame(rows, columns=["from_km", "to_km", "pairs", "similarity", "low", "high"])
    drawing, (axes,) = report.figure()
    axes.plot(table["to_km"], table["similarity"], marker="o")
    axes.fill_between(table["to_km"], table["low"], table["high"], alpha=0.2)
    axes.set(xscale="log", xlabel="distance, up to km", ylabel="similarity of visitors")
    result.add(
        "Distance",
        "How alike the visitors of two places are, by the distance between them.",
        table,
        drawing,
    )
