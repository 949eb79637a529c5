"""The models that the default method draws its evidence from. Each is quick, as it is fitted several times."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from placelore import runtime
from placelore.guide.log import Log, Parts, rows_in
from placelore.guide.methods import Wrmf
from placelore.guide.ragged import Rows, scatter
from placelore.guide.training import als
from placelore.guide.training.assemble import matrix, pieces
from placelore.guide.training.geography import nearest
from placelore.kernels.topk import covisited
from placelore.spatial.sphere import EARTH_RADIUS_KM

_ALIKE = 100
_NEARBY = 20
_LONGEST_HISTORY = 1000  # Pairs of places grow with the square of a history, so a longer one is sampled.


def alike_places(log: Log) -> dict[str, np.ndarray]:
    """For each place, those most often visited with it, busy users and popular places counting for less.

    This is the three-step random walk of RP3β (Paudel et al. 2016) with softer exponents.
    """
    lengths, owners = log.visits.lengths(), log.visits.owners()
    keep = scatter(np.arange(len(owners))) * lengths[owners] < _LONGEST_HISTORY
    visits = Rows.of(owners[keep], log.visits.values[keep], log.n_users)
    by_place = matrix(visits, log.n_places).T.tocsr()
    user_weight, crowd = (lengths.clip(1) ** -0.5).astype(np.float32), (log.visitors + 1).astype(np.float32)
    place_weight = crowd**-0.3

    def rank(piece: tuple[int, int]) -> tuple[np.ndarray, ...]:
        first, last = piece
        best, scores = np.zeros((last - first, _ALIKE), np.int32), np.zeros((last - first, _ALIKE), np.float32)
        walk = (by_place.indptr[first : last + 1], by_place.indices, visits.offsets, visits.values)
        covisited(first, *walk, user_weight, place_weight, best, scores)
        order = np.argsort(-scores, axis=1, kind="stable")
        best, scores = np.take_along_axis(best, order, 1), np.take_along_axis(scores, order, 1)
        return (scores > 0).sum(axis=1), best[scores > 0], (scores * crowd[first:last, None] ** -0.6)[scores > 0]

    counts, places, weights = map(np.concatenate, zip(*runtime.parallel(rank, pieces(by_place.indptr)), strict=True))
    return {**Rows(np.append(0, counts.cumsum()), places).parts("alike"), "alike_weights": weights}


def surroundings(log: Log) -> tuple[np.ndarray, np.ndarray] | None:
    """Each place's nearest places and their distances, if any place has coordinates."""
    return nearest(log.points, _NEARBY) if log.located.any() else None


def place_signals(log: Log, alike: Parts, around: tuple[np.ndarray, np.ndarray] | None) -> dict[str, Any]:
    """The signals that depend on the place alone, and its neighbours as ``Finder`` reads them."""
    crowd, visited = log.visitors.astype(float), log.visits.values

    def over_visits(values: np.ndarray) -> np.ndarray:
        """The mean for each place, shrunk toward that of all."""
        return (np.bincount(visited, values, log.n_places) + values.mean()) / (crowd + 1)

    links, weights, owners = rows_in(alike, "alike"), alike["alike_weights"], log.visits.owners()
    columns = {
        "place.visitors": np.log1p(crowd),
        "peers.busy": over_visits(np.log1p(log.visits.lengths())[owners]),
        "alike.outward": np.log(matrix(links, log.n_places, weights).sum(axis=1) + 0.01),
        "alike.inward": np.log(matrix(links, log.n_places, weights).sum(axis=0) + 0.01),
        "alike.strongest": np.log(np.append(weights, 0)[links.offsets[:-1]] * (links.lengths() > 0) + 0.001),
    }
    parts: dict[str, Any] = {}
    if (log.counts > 1).any():
        columns["counts.loyalty"] = over_visits(np.log(log.counts.clip(1)))
    if log.ages is not None:
        ages = np.nan_to_num(log.ages, nan=np.nanmax(log.ages))
        for name, pace in (("times.season", 3), ("times.lately", 12)):
            fresh = np.exp(-pace * ages / (np.quantile(ages, 0.75) + 1e-3))
            columns[name] = np.log(over_visits(fresh / fresh.mean()))
    if around is not None:
        found, km = around
        closeness = 1 / (1 + km / np.float32(0.2))
        parts = {"nearby": found, "nearby_weights": closeness * np.minimum(crowd + 1, 5).astype(np.float32)[found] / 5}
        columns["near.sparse"], columns["near.alone"] = np.log(km[:, [-1, 1]].clip(max=1000).T + 0.01)
        columns["near.bustle"] = np.log1p((crowd[found] * closeness).sum(axis=1))
        columns["near.draw"] = over_visits(_journeys(log))
    if len(log.category_names):
        kinds = matrix(log.categories, len(log.category_names))
        visits, several = kinds.T @ crowd + 1, log.categories.lengths().clip(1)
        columns["category.visitors"] = kinds @ np.log(visits / (kinds.sum(axis=0) + 1)) / several
        columns["category.share"] = kinds @ np.log(visits / crowd.sum()) / several
    return parts | {"place_signals": pd.DataFrame(columns, dtype=np.float32)}


def _journeys(log: Log) -> np.ndarray:
    """The logarithm of how far each visit is from the centre of its user's visits."""
    centres = matrix(log.visits, log.n_places, log.counts.clip(1) ** 0.5) @ log.points
    centres /= np.linalg.norm(centres, axis=1, keepdims=True).clip(1e-12)
    lengths = log.visits.lengths()
    cosines = sum(centres[:, axis].repeat(lengths) * log.points[log.visits.values, axis] for axis in range(3))
    return np.log1p(np.sqrt(np.maximum(2 - 2 * cosines, 0)) * EARTH_RADIUS_KM)


def factors(log: Log, dim: int, seed: int) -> dict[str, np.ndarray]:
    """A quick ``wrmf``, as ``taste_scores`` reads it."""
    penalty = als.usual_penalty(log, Wrmf.alpha)
    parts = als.train(log, asdict(Wrmf(dim, penalty=penalty, iterations=6)), seed)
    parts = {name: np.ascontiguousarray(part) for name, part in parts.items()}
    return parts | {"place_gram": (als.gram(parts["place_factors"]) + penalty * np.eye(dim)).astype(np.float32)}


def fit_sources(log: Log, around: tuple[np.ndarray, np.ndarray] | None, dim: int, seed: int) -> dict[str, Any]:
    """Everything that ``Signals`` reads."""
    alike = alike_places(log)
    return alike | place_signals(log, alike, around) | factors(log, dim, seed)
