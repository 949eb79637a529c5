"""Training by the pairwise loss of BPR, with factors that may be drawn toward priors from a graph."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from placelore import runtime
from placelore.graph.node2vec import node2vec
from placelore.guide.data.interactions import Interactions
from placelore.guide.methods import als
from placelore.guide.methods.friends import has_enough_friends
from placelore.guide.methods.schedule import Schedule, shuffled
from placelore.kernels.pairwise import bpr_steps
from placelore.kernels.simd import padded
from placelore.linalg import unit

Trained = tuple[
    np.ndarray, np.ndarray, np.ndarray | None, np.ndarray | None
]  # Users, places, and their priors.

_EPOCHS_A_CHECK = 10
_LEAST_FALL = 0.01
_COOLING_EPOCHS = 10
_NODE_RATE = 0.1  # One epoch of few walks is too short for word2vec's usual rate.


class _Prior:
    """The mean of some factors, as a ridge regression on node2vec vectors. Without vectors it is zero.

    Rows weigh as often as they are drawn. ``ridge`` is relative to the vectors' mean square, so it suits any log.
    """

    def __init__(
        self, nodes: np.ndarray | None, draws: np.ndarray, width: int, settings: Any
    ) -> None:
        self.nodes = nodes
        self.means = padded(np.zeros((0 if nodes is None else len(nodes), width), np.float32))
        if nodes is not None:
            weighted = nodes.T * draws.astype(np.float32)
            gram = (weighted @ nodes).astype(float)
            inverse = np.linalg.inv(
                gram + (settings.ridge * gram.diagonal().mean() + 1e-6) * np.eye(len(gram))
            )
            self.solver = inverse.astype(np.float32) @ weighted

    def pull(self, factors: np.ndarray, step: float) -> None:
        """Fit the means to the factors, and move every row toward its own.

        The loss has this term once for each node. Taken with each visit, it would be weakest where it is needed.
        """
        if self.nodes is not None:
            np.matmul(self.nodes, self.solver @ factors, out=self.means)
        factors += np.float32(1 - np.exp(-step)) * (
            (0 if self.nodes is None else self.means) - factors
        )

    def settle(
        self, factors: np.ndarray, row: np.ndarray, seen: np.ndarray, dim: int
    ) -> tuple[Any, Any]:
        """The factors and their priors, in the order of the ids. A node without visits is its prior."""
        if self.nodes is None:
            return factors[row, :dim], None
        return np.where(seen[:, None], factors[row, :dim], self.means[row, :dim]), self.means[
            row, :dim
        ]


def _embed(
    graph: sparse.csr_array | None, row: np.ndarray, settings: Any, seed: int
) -> np.ndarray | None:
    if graph is None or not graph.nnz:
        return None
    walk = {name: getattr(settings, name) for name in ("p", "q", "walks", "length", "window")}
    nodes = node2vec(graph, dim=settings.node_dim, rate=_NODE_RATE, seed=seed, **walk)
    linked = np.diff(graph.indptr) > 0
    # The direction that all nodes share would free linked nodes, and them alone, of part of their penalty.
    nodes[linked] = unit(nodes[linked] - nodes[linked].mean(axis=0))
    return shuffled(nodes, row)


def train(
    data: Interactions, settings: Any, graphs: tuple[Any, Any], seed: int,
    watch: Callable[[int, Callable[[], Trained]], None],
) -> Trained:  # fmt: skip
    """Train until the loss stops falling, then let the rate cool. ``graphs``: the users' and the places', or None."""
    plan, dim, history = Schedule(data, seed), settings.dim, data.visits.lengths()
    social, spatial = (
        _embed(graphs[0], plan.user_row, settings, seed),
        _embed(graphs[1], plan.place_row, settings, seed),
    )
    if social is not None:
        # The prior of someone with one or two friends would be those friends' own taste.
        social[shuffled(~has_enough_friends(data), plan.user_row)] = 0
    users, places = (
        als.start(data.n_users, dim, plan.rng, 0.05),
        als.start(data.n_places, dim, plan.rng, 0.05),
    )
    draws = (data.visitors + data.visitors.mean()) * (data.visitors > 0)
    user_prior = _Prior(social, shuffled(history, plan.user_row), users.shape[1], settings)
    place_prior = _Prior(spatial, shuffled(draws, plan.place_row), users.shape[1], settings)

    def parts() -> Trained:
        people, user_priors = user_prior.settle(users, plan.user_row, history > 0, dim)
        spots, place_priors = place_prior.settle(places, plan.place_row, data.visitors > 0, dim)
        return (
            people * (history > 0)[:, None] if user_priors is None else people,
            spots,
            user_priors,
            place_priors,
        )

    last = settings.epochs
    losses: list[float] = []
    cooling = min(_COOLING_EPOCHS, last // 4) + 1
    with runtime.progress("Ranking pairs of places", last) as advance:
        while len(losses) < last:
            rate = settings.rate * min(1.0, (last - len(losses)) / cooling)
            losses.append(
                plan.epoch(
                    bpr_steps, users, places, rate, settings.user_penalty, settings.place_penalty
                )
            )
            user_prior.pull(users, rate * settings.user_pull)
            place_prior.pull(places, rate * settings.place_pull)
            if _has_settled(losses):
                last = min(last, len(losses) + cooling - 1)
            watch(len(losses), parts)
            advance(1)
    return parts()


def _has_settled(losses: list[float]) -> bool:
    """The loss also stands still at the start, while the factors are near zero and every order is a coin's toss."""
    if len(losses) < 2 * _EPOCHS_A_CHECK or len(losses) % _EPOCHS_A_CHECK:
        return False
    before, now = np.reshape(losses[-2 * _EPOCHS_A_CHECK :], (2, -1)).mean(axis=1)
    return bool(now < 0.8 * losses[0] and now > (1 - _LEAST_FALL) * before)
