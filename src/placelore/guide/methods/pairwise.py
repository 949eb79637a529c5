"""Training by the pairwise loss of BPR, with factors that may be drawn toward priors.

For a user's factors x, those of a visited place y, and those of an unvisited one y′, the loss is

    −Σ log sigmoid(x·y − x·y′)  +  pull × Σ |factors − prior|² / 2

besides the L2 penalties (Rendle et al. 2009; Guo, Jiang, Liu and Xing 2019). A *node* is a user or
a place. Its prior is a linear map of its node2vec vector in a graph, or zero without a graph.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from placelore import runtime
from placelore.graph.node2vec import node2vec
from placelore.guide.data.interactions import Interactions
from placelore.guide.methods import als
from placelore.guide.methods.bpr_settings import BprSettings, SRankSettings
from placelore.guide.methods.friends import has_enough_friends
from placelore.guide.methods.schedule import Schedule, shuffled
from placelore.kernels.pairwise import bpr_steps
from placelore.kernels.simd import padded
from placelore.linalg import unit

_STARTING_SCALE = 0.05
_NODE_RATE = 0.1  # One epoch of few walks is too short for word2vec's usual rate.

# Training ends once the loss is below a share of its first value, and has all but stopped falling
# from one run of epochs to the next. The last epochs then *cool*: their rate falls toward zero.
_UNDER_WAY = 0.8
_LEAST_FALL = 0.01
_EPOCHS_A_CHECK = 10
_MOST_COOLING_EPOCHS = 10


class Learnt(NamedTuple):
    """What training has learnt of the users, or of the places. Both are nodes × factors."""

    factors: np.ndarray
    priors: np.ndarray | None


class Training:
    """One run of training. It holds the factors, in the shuffled order of its schedule."""

    def __init__(
        self,
        data: Interactions,
        settings: BprSettings,
        user_graph: sparse.csr_array | None,
        place_graph: sparse.csr_array | None,
        seed: int,
    ) -> None:
        self._data = data
        self._settings = settings
        self._schedule = schedule = Schedule(data, seed)

        user_prior = None
        place_prior = None
        if isinstance(settings, SRankSettings):
            user_prior = _user_prior(data, user_graph, schedule, settings)
            place_prior = _place_prior(data, place_graph, schedule, settings)
        users = als.random_factors(data.n_users, settings.dim, schedule.rng, _STARTING_SCALE)
        places = als.random_factors(data.n_places, settings.dim, schedule.rng, _STARTING_SCALE)
        self._users = _Nodes(users, user_prior)
        self._places = _Nodes(places, place_prior)

    def run(self, after_epoch: Callable[[int], None]) -> None:
        """Train until the loss has settled. ``after_epoch`` gets each epoch's number, from 1."""
        settings = self._settings
        last_epoch = settings.epochs
        cooling_epochs = min(_MOST_COOLING_EPOCHS, settings.epochs // 4)
        losses: list[float] = []
        with runtime.progress("Ranking pairs of places", settings.epochs) as advance:
            while len(losses) < last_epoch:
                epochs_left = last_epoch - len(losses)
                rate = settings.rate * min(1.0, epochs_left / (cooling_epochs + 1))
                losses.append(self._epoch(rate))
                if _has_settled(losses):
                    last_epoch = min(last_epoch, len(losses) + cooling_epochs)
                after_epoch(len(losses))
                advance(1)

    def users(self) -> Learnt:
        """Return the users' factors so far. A user without visits is their prior, or else zero."""
        has_visits = self._data.visits.lengths() > 0
        learnt = self._users.learnt(self._schedule.user_row, has_visits, self._settings.dim)
        if learnt.priors is None:
            learnt.factors[~has_visits] = 0
        return learnt

    def places(self) -> Learnt:
        """Return the places' factors so far. A place without visits is its prior, if it has one."""
        has_visits = self._data.visitors > 0
        return self._places.learnt(self._schedule.place_row, has_visits, self._settings.dim)

    def _epoch(self, rate: float) -> float:
        """Take a step for each visit, and then one for each node. Return the visits' mean loss."""
        settings = self._settings
        loss = self._schedule.epoch(
            bpr_steps,
            self._users.factors,
            self._places.factors,
            rate,
            settings.user_penalty,
            settings.place_penalty,
        )
        self._users.pull(rate * settings.user_pull)
        self._places.pull(rate * settings.place_pull)
        return loss


def _has_settled(losses: list[float]) -> bool:
    """Say whether the loss has stopped falling, given that of each epoch so far."""
    is_due = len(losses) % _EPOCHS_A_CHECK == 0
    if not is_due or len(losses) < 2 * _EPOCHS_A_CHECK:
        return False
    before = np.mean(losses[-2 * _EPOCHS_A_CHECK : -_EPOCHS_A_CHECK])
    lately = np.mean(losses[-_EPOCHS_A_CHECK:])
    # The loss also stands still at the start, while the factors are near zero.
    is_under_way = lately < _UNDER_WAY * losses[0]
    stands_still = lately > (1 - _LEAST_FALL) * before
    return bool(is_under_way and stands_still)


class _Regression:
    """A ridge regression of the nodes' factors on their node2vec vectors.

    Attributes:
        vectors: The node2vec vectors, as nodes × ``node_dim``.
        solver: The matrix that turns the factors into the regression's coefficients.
    """

    def __init__(self, vectors: np.ndarray, weights: np.ndarray, ridge: float) -> None:
        weighted = vectors.T * weights.astype(np.float32)
        gram = (weighted @ vectors).astype(float)
        # The penalty is relative to the vectors' mean square, so that it suits any size of log.
        penalty = ridge * gram.diagonal().mean() + als.LEAST_PENALTY
        inverse = np.linalg.inv(gram + penalty * np.eye(len(gram)))
        self.vectors = vectors
        self.solver = inverse.astype(np.float32) @ weighted


class _Nodes:
    """The padded factors of all users, or of all places, and their priors."""

    def __init__(self, factors: np.ndarray, regression: _Regression | None) -> None:
        self.factors = factors
        self._regression = regression
        prior_count = 0 if regression is None else len(factors)
        self._priors = padded(np.zeros((prior_count, factors.shape[1]), np.float32))

    def pull(self, step: float) -> None:
        """Fit the priors to the factors, and move every node toward its own.

        The loss has this term once for each node. If it were taken with each visit, it would be
        weakest for the nodes with few visits, which need it most.
        """
        share = np.float32(1 - np.exp(-step))
        if self._regression is None:
            self.factors -= share * self.factors
            return
        coefficients = self._regression.solver @ self.factors
        np.matmul(self._regression.vectors, coefficients, out=self._priors)
        self.factors += share * (self._priors - self.factors)

    def learnt(self, rows: np.ndarray, has_visits: np.ndarray, dim: int) -> Learnt:
        """Copy the factors and priors out, unpadded. ``rows`` gives each node's shuffled row."""
        factors = self.factors[rows, :dim]
        if self._regression is None:
            return Learnt(factors, None)
        priors = self._priors[rows, :dim]
        factors[~has_visits] = priors[~has_visits]
        return Learnt(factors, priors)


def _user_prior(
    data: Interactions, graph: sparse.csr_array | None, schedule: Schedule, settings: SRankSettings
) -> _Regression | None:
    """Set up the users' regression, in which each weighs as often as training draws them."""
    if graph is None or not graph.nnz:
        return None
    vectors = _node_vectors(graph, settings, schedule.seed)
    # The prior of someone with one or two friends would be those friends' own taste.
    vectors[~has_enough_friends(data)] = 0
    draws = data.visits.lengths()
    rows = schedule.user_row
    return _Regression(shuffled(vectors, rows), shuffled(draws, rows), settings.ridge)


def _place_prior(
    data: Interactions, graph: sparse.csr_array | None, schedule: Schedule, settings: SRankSettings
) -> _Regression | None:
    """Set up the places' regression, in which only those with visits have any weight."""
    if graph is None or not graph.nnz:
        return None
    vectors = _node_vectors(graph, settings, schedule.seed)
    # A place is drawn once for each of its visitors, and as often as any other as a rival.
    draws = np.where(data.visitors > 0, data.visitors + data.visitors.mean(), 0)
    rows = schedule.place_row
    return _Regression(shuffled(vectors, rows), shuffled(draws, rows), settings.ridge)


def _node_vectors(graph: sparse.csr_array, settings: SRankSettings, seed: int) -> np.ndarray:
    """Embed a graph with node2vec. The linked nodes' vectors are centred, and of length one."""
    vectors = node2vec(
        graph,
        dim=settings.node_dim,
        p=settings.p,
        q=settings.q,
        walks=settings.walks,
        length=settings.length,
        window=settings.window,
        rate=_NODE_RATE,
        seed=seed,
    )
    # A direction that all linked nodes shared would free them, and them alone, of part of the pull.
    is_linked = np.diff(graph.indptr) > 0
    centre = vectors[is_linked].mean(axis=0)
    vectors[is_linked] = unit(vectors[is_linked] - centre)
    return vectors
