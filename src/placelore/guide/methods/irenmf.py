"""``irenmf`` (Liu, Wei, Sun and Miao 2014): WRMF on places mixed with their neighbours, with a penalty by region."""

from collections.abc import Callable
from typing import Self

import numpy as np

from placelore import runtime
from placelore.guide.data.interactions import Interactions
from placelore.guide.methods.base import Run
from placelore.guide.methods.wrmf import Wrmf, WrmfSettings
from placelore.settings import number
from placelore.storage import saved


@saved("guide.irenmf.settings")
class IrenMfSettings(WrmfSettings):
    neighbours: int = number(30, 1, 300)
    sigma_km: float = number(3.0, 0.01, 1000)
    geo_share: float = number(0.3, 0, 0.95)
    regions: int = number(64, 1, 4096)
    group_penalty: float = number(0.05, 0, 1e6)


@saved("guide.irenmf")
class IrenMf(Wrmf):
    name, Settings, cites, studies = "irenmf", IrenMfSettings, ("alike", "near", "popular"), ()

    @classmethod
    def fit(cls, data: Interactions, settings: IrenMfSettings, run: Run) -> Self:
        settings = settings.suited_to(data)
        return cls(data, settings, *_train(data, settings, run.seed))


def _regions(points: np.ndarray, count: int) -> np.ndarray:
    """Compact regions of about equal size, by halving along the widest axis."""
    groups = [np.arange(len(points))]
    while len(groups) < count and len(groups[0]) > 1:
        widest = (points[rows, points[rows].std(axis=0).argmax()] for rows in groups)
        ordered = [
            rows[np.argsort(along, kind="stable")]
            for rows, along in zip(groups, widest, strict=True)
        ]
        groups = [half for rows in ordered for half in np.array_split(rows, 2) if len(half)]
    region = np.empty(len(points), np.int32)
    region[np.concatenate(groups)] = np.repeat(
        np.arange(len(groups)), [len(rows) for rows in groups]
    )
    return region


def _descend(
    x: np.ndarray, apply: Callable[[np.ndarray], np.ndarray], goal: np.ndarray, scale: np.ndarray
) -> None:
    """A few preconditioned conjugate gradient steps toward ``apply(x) = goal``, in place."""
    residual = goal - apply(x)
    direction = residual / scale
    size = np.vdot(residual, direction)
    for _ in range(4):
        if size < 1e-20:
            return
        product = apply(direction)
        length = size / np.vdot(direction, product)
        x += length * direction
        residual -= length * product
        eased = residual / scale
        previous, size = size, np.vdot(residual, eased)
        direction = eased + size / previous * direction


def _train(
    data: Interactions, settings: IrenMfSettings, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Users by least squares; places by conjugate gradients, the group lasso entering as a reweighted ridge."""
    from scipy import sparse

    from placelore.guide.data.geography import averaging, nearest
    from placelore.guide.methods import als

    dim, penalty = settings.dim, settings.penalty
    found, km = nearest(data.places.points, settings.neighbours)
    around = averaging(found, np.exp(-np.square(km / settings.sigma_km)), data.n_places)
    own = 1 - settings.geo_share * (np.diff(around.indptr) > 0)
    mix = (sparse.diags_array(own) + settings.geo_share * around).astype(np.float32).tocsr()
    back, region = mix.T.tocsr(), _regions(data.places.points, settings.regions)
    members = averaging(region[:, None], np.ones((data.n_places, 1)), region.max() + 1).T.tocsr()

    weights = data.visits.matrix(data.n_places, settings.confidence(data.counts))
    by_place = weights.T.tocsr()
    users, places = als.factorise(weights, dim, penalty, 3, seed)

    def at_visits(values: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((values, by_place.indices, by_place.indptr), by_place.shape)

    def improve_places(gram: np.ndarray) -> None:
        typical = np.sqrt(members @ np.square(places) / members.sum(axis=1)[:, None] + 1e-8)
        ridge = (max(penalty, 1e-6) + settings.group_penalty / typical)[region].astype(np.float32)

        def apply(x: np.ndarray) -> np.ndarray:
            mixed = mix @ x
            seen = at_visits(by_place.data * als.dots_at(by_place, mixed, users)) @ users
            return back @ (mixed @ gram + seen) + ridge * x

        scale = back.power(2) @ (np.diag(gram) + by_place @ np.square(users)) + ridge
        _descend(places, apply, back @ (at_visits(by_place.data + 1) @ users), scale)

    with runtime.progress("Factorising", settings.iterations) as advance:
        for _ in range(settings.iterations):
            improve_places(als.gram(users).astype(np.float32))
            rotation = als.solve(weights, users, mix @ places, dim, penalty)
            users[:] = (
                users @ rotation.T
            )  # The group penalty, unlike the rest, depends on the axes.
            advance(1)
    return users[:, :dim], (mix @ places)[:, :dim]
