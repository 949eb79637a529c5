"""``irenmf`` (Liu, Wei, Sun and Miao 2014): WRMF that knows which places are near each other.

The vector that scores a place is a *mix* of its own factors and its neighbours':

    mixed = (1 − geo_share) × own  +  geo_share × the neighbours' mean, weighted by distance

A group lasso also penalises each factor in each *region*, a compact group of places, so that a
region's places come to use the same few factors.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Self

import numpy as np

from placelore import runtime
from placelore.guide.data.interactions import Interactions
from placelore.guide.methods.base import Run
from placelore.guide.methods.wrmf import Wrmf, WrmfSettings
from placelore.settings import number
from placelore.storage import saved

if TYPE_CHECKING:  # A query does not need SciPy.
    from scipy import sparse

_STARTING_ITERATIONS = 3  # Of plain WRMF.
_GRADIENT_STEPS = 4  # For the places, in each iteration.
_SOLVED = 1e-20  # A squared residual that leaves nothing to improve.
_LEAST_MEAN_SQUARE = 1e-8  # It keeps the penalty on a factor that a region does not use finite.


@saved("guide.irenmf.settings")
class IrenMfSettings(WrmfSettings):
    """The settings of the method ``irenmf``.

    Attributes:
        neighbours: How many of the nearest places are mixed into each place.
        sigma_km: The width of the Gaussian that weighs those neighbours, in kilometres.
        geo_share: The share of a place's vector that comes from its neighbours.
        regions: How many regions the places fall into. It is rounded up to a power of two.
        group_penalty: The weight of the group lasso, which has each region use few factors.
    """

    neighbours: int = number(30, 1, 300)
    sigma_km: float = number(3.0, 0.01, 1000)
    geo_share: float = number(0.3, 0, 0.95)
    regions: int = number(64, 1, 4096)
    group_penalty: float = number(0.05, 0, 1e6)


@saved("guide.irenmf")
class IrenMf(Wrmf):
    """Its ``places`` are the mixed vectors, so that it answers as WRMF does."""

    name = "irenmf"
    Settings = IrenMfSettings
    cites = ("alike", "near", "popular")
    studies = ()

    @classmethod
    def fit(cls, data: Interactions, settings: IrenMfSettings, run: Run) -> Self:
        settings = settings.suited_to(data)
        training = _Training(data, settings, run.seed)
        with runtime.progress("Factorising", settings.iterations) as advance:
            for _ in range(settings.iterations):
                training.improve_places()
                training.improve_users()
                advance(1)
        users = training.users[:, : settings.dim]
        places = training.mixed_places()[:, : settings.dim]
        return cls(data, settings, users, places)


class _Training:
    """The state of training, which fits the places and the users in turn. Factors are padded."""

    def __init__(self, data: Interactions, settings: IrenMfSettings, seed: int) -> None:
        from placelore.guide.data.geography import averaging
        from placelore.guide.methods import als

        self._settings = settings
        self._mix = _mixing_matrix(data.places.points, settings)
        self._mix_transposed = self._mix.T.tocsr()

        self._regions = _regions(data.places.points, settings.regions)
        n_regions = self._regions.max() + 1
        place_regions = averaging(self._regions[:, None], np.ones((data.n_places, 1)), n_regions)
        self._region_places = place_regions.T.tocsr()

        self._weights = settings.weights(data)
        self._weights_by_place = self._weights.T.tocsr()
        self.users, self._places = als.factorise(
            self._weights, settings.dim, settings.penalty, _STARTING_ITERATIONS, seed
        )

    def mixed_places(self) -> np.ndarray:
        return self._mix @ self._places

    def improve_users(self) -> None:
        from placelore.guide.methods import als

        dim = self._settings.dim
        penalty = self._settings.penalty
        rotation = als.solve(self._weights, self.users, self.mixed_places(), dim, penalty)
        # The group lasso depends on the axes, so the solver's rotation is undone.
        self.users[:] = self.users @ rotation.T

    def improve_places(self) -> None:
        """Step toward the solution of the normal equations of all places, which the mix ties."""
        from placelore.guide.methods import als

        users = self.users
        weights = self._weights_by_place
        gram = als.gram(users).astype(np.float32)
        penalties = self._penalties()

        def left_side(places: np.ndarray) -> np.ndarray:
            mixed = self._mix @ places
            over_visits = self._sum_over_visitors(weights.data * als.dots_at(weights, mixed, users))
            return self._mix_transposed @ (mixed @ gram + over_visits) + penalties * places

        diagonal = np.diag(gram) + weights @ np.square(users)
        diagonal = self._mix_transposed.power(2) @ diagonal + penalties
        right_side = self._mix_transposed @ self._sum_over_visitors(weights.data + 1)
        self._places = _conjugate_gradients(left_side, right_side, self._places, diagonal)

    def _penalties(self) -> np.ndarray:
        """Return an L2 penalty for each factor of each place, which stands in for the group lasso.

        It is highest for the factors that the place's region uses least, as they are now.
        """
        from placelore.guide.methods.als import LEAST_PENALTY

        region_sizes = self._region_places.sum(axis=1)[:, None]
        mean_squares = self._region_places @ np.square(self._places) / region_sizes
        magnitudes = np.sqrt(mean_squares + _LEAST_MEAN_SQUARE)
        plain_penalty = max(self._settings.penalty, LEAST_PENALTY)
        by_region = plain_penalty + self._settings.group_penalty / magnitudes
        return by_region.astype(np.float32)[self._regions]

    def _sum_over_visitors(self, values: np.ndarray) -> np.ndarray:
        """Sum each place's visitors' factors, given a multiplier for each visit, place by place."""
        from scipy import sparse

        visits = self._weights_by_place
        multipliers = sparse.csr_array((values, visits.indices, visits.indptr), visits.shape)
        return multipliers @ self.users


def _mixing_matrix(points: np.ndarray, settings: IrenMfSettings) -> "sparse.csr_array":
    """Make the matrix that turns the places' own factors into the mixed ones."""
    from scipy import sparse

    from placelore.guide.data.geography import averaging, nearest

    neighbours, km = nearest(points, settings.neighbours)
    closeness = np.exp(-np.square(km / settings.sigma_km))
    neighbour_mean = averaging(neighbours, closeness, len(points))
    has_neighbours = np.diff(neighbour_mean.indptr) > 0
    own_shares = np.where(has_neighbours, 1 - settings.geo_share, 1.0)
    mix = sparse.diags_array(own_shares) + settings.geo_share * neighbour_mean
    return mix.astype(np.float32).tocsr()


def _regions(points: np.ndarray, count: int) -> np.ndarray:
    """Number each place's region. All regions are halved until there are ``count`` or more."""
    groups = [np.arange(len(points))]
    while len(groups) < count and len(groups[0]) > 1:
        groups = [half for group in groups for half in _halves(points, group)]
    regions = np.empty(len(points), np.int32)
    for region, group in enumerate(groups):
        regions[group] = region
    return regions


def _halves(points: np.ndarray, group: np.ndarray) -> list[np.ndarray]:
    """Split a group of places across the axis along which they are most spread out."""
    axis = points[group].std(axis=0).argmax()
    order = np.argsort(points[group, axis], kind="stable")
    halves = np.array_split(group[order], 2)
    return [half for half in halves if len(half)]


def _conjugate_gradients(
    left_side: Callable[[np.ndarray], np.ndarray],
    right_side: np.ndarray,
    start: np.ndarray,
    diagonal: np.ndarray,
) -> np.ndarray:
    """Take a few steps from ``start`` toward the x at which ``left_side(x) = right_side``.

    ``left_side`` is linear, and its ``diagonal`` is the preconditioner.
    """
    solution = start.copy()
    residual = right_side - left_side(solution)
    direction = residual / diagonal
    error = np.vdot(residual, direction)
    for _ in range(_GRADIENT_STEPS):
        if error < _SOLVED:
            break
        change = left_side(direction)
        step = error / np.vdot(direction, change)
        solution += step * direction
        residual -= step * change

        preconditioned = residual / diagonal
        previous_error = error
        error = np.vdot(residual, preconditioned)
        direction = preconditioned + error / previous_error * direction
    return solution
