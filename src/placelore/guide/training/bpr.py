"""``bpr`` (Rendle et al. 2009), and ``srank`` and ``geo-srank`` (Guo, Jiang, Liu and Xing 2019)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from placelore import runtime
from placelore.guide.log import Log
from placelore.guide.training import als
from placelore.guide.training.assemble import matrix
from placelore.guide.training.geography import place_graph
from placelore.guide.training.schedule import Schedule, shuffled
from placelore.kernels.pairwise import bpr_steps
from placelore.kernels.simd import padded
from placelore.linalg import unit

Watch = Callable[[int, Callable[[], dict[str, np.ndarray]]], None]  # Gets the epoch, and a way to get the parts.

_EPOCHS_A_CHECK = 10
_LEAST_FALL = 0.01
_COOLING_EPOCHS = 10
_NODE_RATE = 0.1  # One epoch of few walks is too short for word2vec's usual rate.


class _Prior:
    """The mean of some factors, as a ridge regression on node2vec vectors. Without vectors it is zero.

    Rows weigh as often as they are drawn. ``ridge`` is relative to the vectors' mean square, so it suits any log.
    """

    def __init__(self, nodes: np.ndarray | None, draws: np.ndarray, width: int, ridge: float) -> None:
        self.nodes = nodes
        self.means = padded(np.zeros((0 if nodes is None else len(nodes), width), np.float32))
        if nodes is not None:
            weighted = nodes.T * draws.astype(np.float32)
            gram = (weighted @ nodes).astype(float)
            inverse = np.linalg.inv(gram + (ridge * gram.diagonal().mean() + 1e-6) * np.eye(len(gram)))
            self.solver = inverse.astype(np.float32) @ weighted

    def refit(self, factors: np.ndarray) -> None:
        if self.nodes is not None:
            np.matmul(self.nodes, self.solver @ factors, out=self.means)

    def settle(self, factors: np.ndarray, row: np.ndarray, seen: np.ndarray, dim: int, kind: str) -> dict[str, Any]:
        """The saved parts, in the log's order. A node without visits is its prior."""
        result = factors[row, :dim]
        if self.nodes is None:
            return {f"{kind}_factors": result * seen[:, None] if kind == "user" else result}
        means = self.means[row, :dim]
        return {f"{kind}_factors": np.where(seen[:, None], result, means), f"{kind}_priors": means}


def _embed(graph: sparse.csr_array, row: np.ndarray, settings: dict[str, Any], seed: int) -> np.ndarray | None:
    if not graph.nnz:
        return None
    from placelore.graph.node2vec import node2vec

    walk = {name: settings[name] for name in ("p", "q", "walks", "length", "window")}
    nodes = node2vec(graph, dim=settings["node_dim"], rate=_NODE_RATE, seed=seed, **walk)
    linked = np.diff(graph.indptr) > 0
    # The direction that all nodes share would free linked nodes, and them alone, of part of their penalty.
    nodes[linked] = unit(nodes[linked] - nodes[linked].mean(axis=0))
    return shuffled(nodes, row)


def train(log: Log, settings: dict[str, Any], seed: int, watch: Watch | None = None) -> dict[str, np.ndarray]:
    """Train until the loss stops falling, then let the rate cool. The settings say which priors the method has."""
    plan, dim, history = Schedule(log, seed), settings["dim"], log.visits.lengths()
    social = spatial = None
    if "node_dim" in settings:
        social = _embed(matrix(log.friends, log.n_users), plan.user_row, settings, seed)
    if "within_km" in settings:
        spatial = _embed(place_graph(log.points, settings["within_km"]), plan.place_row, settings, seed)
    users, places = als.start(log.n_users, dim, plan.rng, 0.05), als.start(log.n_places, dim, plan.rng, 0.05)
    ridge, draws = settings.get("ridge", 0.0), (log.visitors + log.visitors.mean()) * (log.visitors > 0)
    user_prior = _Prior(social, shuffled(history, plan.user_row), users.shape[1], ridge)
    place_prior = _Prior(spatial, shuffled(draws, plan.place_row), users.shape[1], ridge)

    def parts() -> dict[str, np.ndarray]:
        result = user_prior.settle(users, plan.user_row, history > 0, dim, "user")
        return result | place_prior.settle(places, plan.place_row, log.visitors > 0, dim, "place")

    last = settings["epochs"]
    losses: list[float] = []
    cooling = min(_COOLING_EPOCHS, last // 4) + 1
    with runtime.progress("Ranking pairs of places", last) as advance:
        while len(losses) < last:
            rate = settings["rate"] * min(1.0, (last - len(losses)) / cooling)
            state = (users, places, user_prior.means, place_prior.means)
            losses.append(plan.epoch(bpr_steps, *state, rate, settings["user_penalty"], settings["place_penalty"]))
            if len(losses) % 2 == 0 or len(losses) == last:
                user_prior.refit(users)
                place_prior.refit(places)
            if _has_settled(losses):
                last = min(last, len(losses) + cooling - 1)
            if watch:
                watch(len(losses), parts)
            advance(1)
    return parts()


def _has_settled(losses: list[float]) -> bool:
    """The loss also stands still at the start, while the factors are near zero and every order is a coin's toss."""
    if len(losses) < 2 * _EPOCHS_A_CHECK or len(losses) % _EPOCHS_A_CHECK:
        return False
    before, now = np.reshape(losses[-2 * _EPOCHS_A_CHECK :], (2, -1)).mean(axis=1)
    return bool(now < 0.8 * losses[0] and now > (1 - _LEAST_FALL) * before)
