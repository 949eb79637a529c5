"""``geomf`` (Lian et al. 2014): WRMF, with a part of each score that comes from geography.

The Earth is cut into square cells. A place has a fixed *influence* on the cells round it, and each
user has a learnt *activity* in each cell, which is never negative.

    score = user's factors · place's factors  +  Σ over the cells of activity × influence
"""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from placelore import runtime
from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.data.places import Places
from placelore.guide.data.ragged import Rows, pieces
from placelore.guide.methods.base import Ranking, Recommender, Run
from placelore.guide.methods.wrmf import Wrmf, WrmfSettings
from placelore.settings import number
from placelore.spatial.sphere import EARTH_RADIUS_KM, KM_A_DEGREE
from placelore.storage import replace, saved

if TYPE_CHECKING:  # The module imports SciPy, which a query does not need.
    from placelore.guide.data.geography import Neighbours

# The steps north and east from a place's own cell to each of the nine that it influences.
_STEPS_NORTH = np.repeat([-1, 0, 1], 3)
_STEPS_EAST = np.tile([-1, 0, 1], 3)
_CELLS_A_PLACE = 9
_FEWEST_COLUMNS = 3  # Next to a pole, the three cells of a row must still differ.

_STARTING_ITERATIONS = 2  # Of plain WRMF.
_ACTIVITY_STEPS = 2  # In each iteration.


@saved("guide.geomf.settings")
class GeoMfSettings(WrmfSettings):
    """The settings of the method ``geomf``.

    Attributes:
        cell_km: The side of a cell of the grid, in kilometres.
        sparsity: The L1 penalty on users' activity. With more, they are active in fewer cells.
        geo_penalty: The L2 penalty on users' activity. With more, geography counts for less.
        spread: The standard deviation of a place's influence, in cells.
    """

    cell_km: float = number(2.0, 0.01, 100)
    sparsity: float = number(1.0, 0, 1e6)
    geo_penalty: float = number(200.0, 0, 1e6)
    spread: float = number(0.6, 0.1, 10)


@saved("guide.geomf")
class GeoMf(Wrmf):
    """Geographical matrix factorisation.

    Attributes:
        cells: The numbers of the cells round each place, as places × 9.
        influence: The place's influence on each of those.
        active: The cells in which each user is active.
        activity: The user's activity in each of those, in the order of ``active.values``.
    """

    cells: np.ndarray
    influence: np.ndarray
    active: Rows
    activity: np.ndarray

    name = "geomf"
    Settings = GeoMfSettings
    cites = ("alike", "near", "popular")
    studies = ("quick", "tuned", "share")

    @classmethod
    def fit(cls, data: Interactions, settings: GeoMfSettings, run: Run) -> Self:
        settings = settings.suited_to(data)
        training = _Training(data, settings, run.seed)
        with runtime.progress("Factorising", settings.iterations) as advance:
            for _ in range(settings.iterations):
                training.improve_activity()
                training.improve_factors()
                advance(1)

        activity = training.activity
        activity.eliminate_zeros()
        return cls(
            data,
            settings,
            users=training.users[:, : settings.dim],
            places=training.places[:, : settings.dim],
            cells=training.cells,
            influence=training.influence,
            active=Rows(activity.indptr.astype(np.int64), activity.indices.astype(np.int32)),
            activity=activity.data,
        )

    @classmethod
    def strengths(cls, data: Interactions) -> dict[str, float]:
        return super().strengths(data) | {"geo_penalty": GeoMfSettings().geo_penalty}

    def scores(self, person: Person) -> np.ndarray:
        """Score every place. A newcomer has no activity, so only the factors count for them."""
        scores = super().scores(person)
        if person.is_newcomer:
            return scores
        cells = self.active[person.user]
        activity = self.activity[self.active.span(person.user)]
        entries, entry_counts = self._entries_by_cell.gather(cells)
        terms = activity.repeat(entry_counts) * self.influence.take(entries)
        places = entries // _CELLS_A_PLACE
        return scores + np.bincount(places, terms, len(scores))

    def best(
        self, people: Sequence[Person], allowed: np.ndarray, count: int, revisits: bool
    ) -> list[Ranking]:
        # A score is more than a dot product, so the quick way of other factors does not apply.
        return Recommender.best(self, people, allowed, count, revisits)

    def with_places(self, data: Interactions, neighbours: "Neighbours") -> Self:
        """A new place has the cells of the nearest old one. Its influence is half at 1 km."""
        new_cells = self.cells[neighbours.closest]
        new_influence = self.influence[neighbours.closest] / (1 + neighbours.km[:, None] ** 2)
        return replace(
            super().with_places(data, neighbours),
            cells=np.vstack([self.cells, new_cells]),
            influence=np.vstack([self.influence, new_influence]),
        )

    @cached_property
    def _entries_by_cell(self) -> Rows:
        """For each cell, the positions at which it stands in the flattened ``cells``."""
        cells = self.cells.ravel()
        n_cells = int(cells.max()) + 1
        return Rows.of(cells, np.argsort(cells, kind="stable"), n_cells)


def _cells_and_influence(
    places: Places, cell_km: float, spread: float
) -> tuple[np.ndarray, np.ndarray]:
    """Number the nine cells round each place, and give its Gaussian influence on them.

    Rows of cells run along the parallels, so a row nearer to a pole has fewer columns. Both results
    are places × 9. A place without coordinates has no influence.
    """
    lat = np.nan_to_num(places.table["lat"].to_numpy(float))[:, None]
    lon = np.nan_to_num(places.table["lon"].to_numpy(float))[:, None]

    # Positions are counted in cells, north from the South Pole and east from the antimeridian.
    north = (lat + 90) * KM_A_DEGREE / cell_km
    rows = np.floor(north) + _STEPS_NORTH
    angle_from_pole = (rows + 0.5) * cell_km / EARTH_RADIUS_KM
    equator_columns = 360 * KM_A_DEGREE / cell_km
    column_counts = np.round(equator_columns * np.sin(angle_from_pole))
    column_counts = np.maximum(column_counts, _FEWEST_COLUMNS)
    east = (lon + 180) / 360 * column_counts
    columns = np.floor(east) + _STEPS_EAST

    # The influence falls with the distance from a cell's centre, and a place's has length one.
    squared_distances = (north - rows - 0.5) ** 2 + (east - columns - 0.5) ** 2
    influence = np.exp(-squared_distances / (2 * spread**2))
    influence *= 1 / np.linalg.norm(influence, axis=1, keepdims=True)
    influence[~places.located] = 0

    columns %= column_counts  # A row closes on itself at the antimeridian.
    keys = rows.astype(np.int64) * 2**31 + columns.astype(np.int64)
    _, cells = np.unique(keys, return_inverse=True)
    return cells.reshape(influence.shape).astype(np.int32), influence.astype(np.float32)


class _Training:
    """The state of training, which fits the activity and the factors in turn.

    Attributes:
        users: The users' padded factors.
        places: The places' padded factors.
        cells: As in ``GeoMf``.
        influence: As in ``GeoMf``.
        activity: A sparse matrix of users × cells, with entries only next to a user's visits.
    """

    def __init__(self, data: Interactions, settings: GeoMfSettings, seed: int) -> None:
        from scipy import sparse

        from placelore.guide.methods import als

        self._settings = settings
        self.cells, self.influence = _cells_and_influence(
            data.places, settings.cell_km, settings.spread
        )
        offsets = np.arange(data.n_places + 1, dtype=np.int32) * _CELLS_A_PLACE
        self._place_cells = sparse.csr_array((self.influence.ravel(), self.cells.ravel(), offsets))
        self._cell_gram = (self._place_cells.T @ self._place_cells).tocsr()

        self._weights = settings.weights(data)
        self._weights_by_place = self._weights.T.tocsr()
        self._order_by_place = np.argsort(self._weights.indices, kind="stable")

        self.activity = (self._weights @ self._place_cells).tocsr()
        self.activity.sort_indices()
        self.activity.data[:] = 0
        # For each visit, the part of its score that comes from the activity.
        self._geo_scores = np.zeros(self._weights.nnz, np.float32)
        self.users, self.places = als.factorise(
            self._weights, settings.dim, settings.penalty, _STARTING_ITERATIONS, seed
        )

    def improve_activity(self) -> None:
        """Fit the activity to what the factors leave unexplained."""
        from placelore.guide.methods import als
        from placelore.kernels.als import solve_activity

        weights = self._weights
        activity = self.activity
        gram = self._cell_gram
        targets = 1 + weights.data * (1 - als.dots_at(weights, self.users, self.places))
        # Activity in a cell costs the L1 penalty, and more where the factors already score highly.
        costs = als.dots_at(activity, self.users, self._cell_factors())
        costs += np.float32(self._settings.sparsity)
        penalty = max(self._settings.geo_penalty, als.LEAST_PENALTY)

        def solve_piece(piece: tuple[int, int]) -> None:
            solve_activity(
                *piece,
                *(weights.indptr, weights.indices, weights.data, targets),
                *(self.cells, self.influence),
                *(gram.indptr, gram.indices, gram.data),
                *(activity.indptr, activity.indices, activity.data),
                costs,
                penalty,
                _ACTIVITY_STEPS,
                self._geo_scores,
            )

        runtime.parallel(solve_piece, pieces(weights.indptr))

    def improve_factors(self) -> None:
        """Fit the places' factors, and then the users', to what the activity leaves unexplained."""
        from placelore.guide.methods import als

        dim = self._settings.dim
        penalty = self._settings.penalty
        targets = 1 + self._weights.data * (1 - self._geo_scores)

        # An offset takes away the activity's part of the scores of all pairs, visited or not.
        offset = -(self._place_cells @ (self.activity.T @ self.users))
        by_place = self._weights_by_place
        targets_by_place = targets[self._order_by_place]
        als.solve(by_place, self.places, self.users, dim, penalty, targets_by_place, offset)
        del offset, targets_by_place  # They are large.

        offset = -(self.activity @ self._cell_factors())
        als.solve(self._weights, self.users, self.places, dim, penalty, targets, offset)

    def _cell_factors(self) -> np.ndarray:
        """For each cell, the sum of the places' factors, weighted by their influence on it."""
        return self._place_cells.T @ self.places
