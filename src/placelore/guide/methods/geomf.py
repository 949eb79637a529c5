"""``geomf`` (Lian et al. 2014): WRMF, plus each user's activity in grid cells times each place's influence on them."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from placelore import runtime
from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.data.ragged import Rows, pieces
from placelore.guide.methods.base import Ranking, Recommender, Run
from placelore.guide.methods.wrmf import Wrmf, WrmfSettings
from placelore.settings import number
from placelore.spatial.sphere import EARTH_RADIUS_KM
from placelore.storage import replace, saved

if TYPE_CHECKING:
    from placelore.guide.data.geography import Neighbours

_KM_A_DEGREE = EARTH_RADIUS_KM * np.pi / 180


@saved("guide.geomf.settings")
class GeoMfSettings(WrmfSettings):
    cell_km: float = number(2.0, 0.01, 100)
    sparsity: float = number(1.0, 0, 1e6)
    geo_penalty: float = number(200.0, 0, 1e6)
    spread: float = number(0.6, 0.1, 10)  # Of a place's influence, in cells.


@saved("guide.geomf")
class GeoMf(Wrmf):
    cells: np.ndarray  # For each place, with its ``influence`` on them.
    influence: np.ndarray
    active: Rows  # Each user's cells, with their ``activity`` in them.
    activity: np.ndarray

    name, Settings, cites = "geomf", GeoMfSettings, ("alike", "near", "popular")
    studies = ("quick", "tuned", "share")

    @classmethod
    def fit(cls, data: Interactions, settings: GeoMfSettings, run: Run) -> Self:
        settings = settings.suited_to(data)
        return cls(data, settings, *_train(data, settings, run.seed))

    @classmethod
    def strengths(cls, data: Interactions) -> dict[str, float]:
        return super().strengths(data) | {"geo_penalty": GeoMfSettings.geo_penalty}

    def scores(self, person: Person) -> np.ndarray:
        scores = super().scores(person)
        if person.user < 0:
            return scores
        reached, lengths = self._influenced.gather(self.active[person.user])
        weights = self.activity[self.active.span(person.user)].repeat(
            lengths
        ) * self.influence.take(reached)
        return scores + np.bincount(reached // self.influence.shape[1], weights, len(scores))

    def best(
        self, people: Sequence[Person], allowed: np.ndarray, count: int, revisits: bool
    ) -> list[Ranking]:
        return Recommender.best(
            self, people, allowed, count, revisits
        )  # A score is more than a dot product.

    def with_places(self, data: Interactions, neighbours: "Neighbours") -> Self:
        weaker = self.influence[neighbours.closest] / (1 + neighbours.km[:, None] ** 2)
        cells = np.concatenate([self.cells, self.cells[neighbours.closest]])
        return replace(
            super().with_places(data, neighbours),
            cells=cells,
            influence=np.vstack([self.influence, weaker]),
        )

    @cached_property
    def _influenced(self) -> Rows:
        """For each cell, its flat positions in ``cells``."""
        cells = self.cells.ravel()
        return Rows.of(cells, np.argsort(cells, kind="stable"), int(cells.max()) + 1)


def _influence(data: Interactions, cell_km: float, spread: float) -> tuple[np.ndarray, np.ndarray]:
    """The nine cells round each place, and its Gaussian influence on them. Rows of cells run along the parallels."""
    lat, lon = (
        np.nan_to_num(data.places.table[name].to_numpy(float))[:, None] for name in ("lat", "lon")
    )
    north, east = np.divmod(np.arange(9), 3)
    y = (lat + 90) * _KM_A_DEGREE / cell_km
    row = np.floor(y) + north - 1
    circle = np.maximum(
        np.round(360 * _KM_A_DEGREE / cell_km * np.sin((row + 0.5) * cell_km / EARTH_RADIUS_KM)), 3
    )
    x = (lon + 180) / 360 * circle
    column = np.floor(x) + east - 1
    weights = np.exp(-((y - row - 0.5) ** 2 + (x - column - 0.5) ** 2) / (2 * spread**2))
    weights *= data.places.located[:, None] / np.linalg.norm(weights, axis=1, keepdims=True)
    cells = np.unique(
        row.astype(np.int64) * 2**31 + (column % circle).astype(np.int64), return_inverse=True
    )[1]
    return cells.reshape(-1, 9).astype(np.int32), weights.astype(np.float32)


def _train(data: Interactions, settings: GeoMfSettings, seed: int) -> tuple[Any, ...]:
    """Alternate between the factors, fitted to what the activity leaves unexplained, and the activity."""
    from scipy import sparse

    from placelore.guide.methods import als
    from placelore.kernels.als import solve_activity

    dim, penalty = settings.dim, settings.penalty
    cells, shares = _influence(data, settings.cell_km, settings.spread)
    reaches = sparse.csr_array(
        (shares.ravel(), cells.ravel(), np.arange(data.n_places + 1, dtype=np.int32) * 9)
    )
    overlap = (reaches.T @ reaches).tocsr()
    weights = data.visits.matrix(data.n_places, settings.confidence(data.counts))
    by_place, transposed = weights.T.tocsr(), np.argsort(weights.indices, kind="stable")
    activity = (weights @ reaches).tocsr()
    activity.sort_indices()
    activity.data[:] = 0
    users, places = als.factorise(weights, dim, penalty, 2, seed)
    reach = np.zeros(weights.nnz, np.float32)

    def improve_activity() -> None:
        error = 1 + weights.data * (1 - als.dots_at(weights, users, places))
        pull = als.dots_at(activity, users, reaches.T @ places) + np.float32(settings.sparsity)
        visits = (weights.indptr, weights.indices, weights.data, error, cells, shares)
        grid = (
            overlap.indptr,
            overlap.indices,
            overlap.data,
            activity.indptr,
            activity.indices,
            activity.data,
        )
        rest = (pull, max(settings.geo_penalty, 1e-6), 2, reach)
        runtime.parallel(
            lambda piece: solve_activity(*piece, *visits, *grid, *rest), pieces(weights.indptr)
        )

    with runtime.progress("Factorising", settings.iterations) as advance:
        for _ in range(settings.iterations):
            improve_activity()
            target = 1 + weights.data * (1 - reach)
            als.solve(
                by_place,
                places,
                users,
                dim,
                penalty,
                target[transposed],
                -(reaches @ (activity.T @ users)),
            )
            als.solve(
                weights, users, places, dim, penalty, target, -(activity @ (reaches.T @ places))
            )
            advance(1)
    activity.eliminate_zeros()
    active = Rows(activity.indptr.astype(np.int64), activity.indices.astype(np.int32))
    return users[:, :dim], places[:, :dim], cells, shares, active, activity.data
