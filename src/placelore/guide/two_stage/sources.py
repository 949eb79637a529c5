"""The models that the default method draws its candidates from. Each is quick, as it is fitted several times."""

import numpy as np
import pandas as pd

from placelore import runtime
from placelore.guide.data.geography import nearest
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import Rows, pieces, scatter
from placelore.guide.methods import als
from placelore.guide.methods.base import Run
from placelore.guide.methods.wrmf import Wrmf, WrmfSettings
from placelore.guide.two_stage.candidates import Sources
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.kernels.topk import covisited
from placelore.spatial.sphere import EARTH_RADIUS_KM

Around = tuple[np.ndarray, np.ndarray] | None  # Each place's nearest places, and their distances.

_LONGEST_HISTORY = 1000  # Pairs of places grow with the square of a history, so a longer one is sampled.


def alike_places(data: Interactions, settings: TwoStageSettings) -> tuple[Rows, np.ndarray]:
    """For each place, those most often visited with it, busy users and popular places counting for less.

    This is the three-step random walk of RP3β (Paudel et al. 2016) with softer exponents.
    """
    lengths, owners = data.visits.lengths(), data.visits.owners()
    keep = scatter(np.arange(len(owners))) * lengths[owners] < _LONGEST_HISTORY
    visits = Rows.of(owners[keep], data.visits.values[keep], data.n_users)
    by_place = visits.matrix(data.n_places).T.tocsr()
    user_weight, crowd = (
        (lengths.clip(1) ** -settings.user_damping).astype(np.float32),
        (data.visitors + 1).astype(np.float32),
    )
    place_weight = crowd**-settings.target_damping

    def rank(piece: tuple[int, int]) -> tuple[np.ndarray, ...]:
        first, last = piece
        best, scores = (np.zeros((last - first, settings.links), kind) for kind in (np.int32, np.float32))
        walk = (by_place.indptr[first : last + 1], by_place.indices, visits.offsets, visits.values)
        covisited(first, *walk, user_weight, place_weight, best, scores)
        order = np.argsort(-scores, axis=1, kind="stable")
        best, scores = np.take_along_axis(best, order, 1), np.take_along_axis(scores, order, 1)
        return (
            (scores > 0).sum(axis=1),
            best[scores > 0],
            (scores * crowd[first:last, None] ** -settings.source_damping)[scores > 0],
        )

    counts, places, weights = map(np.concatenate, zip(*runtime.parallel(rank, pieces(by_place.indptr)), strict=True))
    return Rows(np.append(0, counts.cumsum()), places), weights


def surroundings(data: Interactions, settings: TwoStageSettings) -> Around:
    return nearest(data.places.points, settings.nearby) if data.places.located.any() else None


def place_features(
    data: Interactions, links: Rows, weights: np.ndarray, around: Around, settings: TwoStageSettings
) -> tuple[np.ndarray | None, np.ndarray | None, pd.DataFrame]:
    """Each place's neighbours and their weights, and the features that depend on the place alone."""
    crowd, visited = data.visitors.astype(float), data.visits.values

    def over_visits(values: np.ndarray) -> np.ndarray:
        """The mean for each place, shrunk toward that of all."""
        return (np.bincount(visited, values, data.n_places) + values.mean()) / (crowd + 1)

    owners = data.visits.owners()
    columns = {
        "place.visitors": np.log1p(crowd),
        "peers.busy": over_visits(np.log1p(data.visits.lengths())[owners]),
        "alike.outward": np.log(links.matrix(data.n_places, weights).sum(axis=1) + 0.01),
        "alike.inward": np.log(links.matrix(data.n_places, weights).sum(axis=0) + 0.01),
        "alike.strongest": np.log(np.append(weights, 0)[links.offsets[:-1]] * (links.lengths() > 0) + 0.001),
    }
    found = nearby_weights = None
    if (data.counts > 1).any():
        columns["counts.loyalty"] = over_visits(np.log(data.counts.clip(1)))
    if data.ages is not None:
        ages = np.nan_to_num(data.ages, nan=np.nanmax(data.ages))
        for name, pace in (("times.season", 3), ("times.lately", 12)):
            fresh = np.exp(-pace * ages / (np.quantile(ages, 0.75) + 1e-3))
            columns[name] = np.log(over_visits(fresh / fresh.mean()))
    if around is not None:
        found, km = around
        closeness = 1 / (1 + km / np.float32(settings.nearby_km))
        nearby_weights = closeness * np.minimum(crowd + 1, 5).astype(np.float32)[found] / 5
        columns["near.sparse"], columns["near.alone"] = np.log(km[:, [-1, 1]].clip(max=1000).T + 0.01)
        columns["near.bustle"] = np.log1p((crowd[found] * closeness).sum(axis=1))
        columns["near.draw"] = over_visits(_journeys(data))
    if len(data.places.category_names):
        kinds = data.places.categories.matrix(len(data.places.category_names))
        visits, several = kinds.T @ crowd + 1, data.places.categories.lengths().clip(1)
        columns["category.visitors"] = kinds @ np.log(visits / (kinds.sum(axis=0) + 1)) / several
        columns["category.share"] = kinds @ np.log(visits / crowd.sum()) / several
    return found, nearby_weights, pd.DataFrame(columns, dtype=np.float32)


def _journeys(data: Interactions) -> np.ndarray:
    """The logarithm of how far each visit is from the centre of its user's visits."""
    centres = data.visits.matrix(data.n_places, data.counts.clip(1) ** 0.5) @ data.places.points
    centres /= np.linalg.norm(centres, axis=1, keepdims=True).clip(1e-12)
    lengths = data.visits.lengths()
    cosines = sum(centres[:, axis].repeat(lengths) * data.places.points[data.visits.values, axis] for axis in range(3))
    return np.log1p(np.sqrt(np.maximum(2 - 2 * cosines, 0)) * EARTH_RADIUS_KM)


def fit_sources(data: Interactions, around: Around, settings: TwoStageSettings, seed: int) -> Sources:
    alike = alike_places(data, settings)
    wrmf = Wrmf.fit(data, WrmfSettings(settings.dim, settings.alpha, iterations=settings.iterations), Run(seed))
    gram = (als.gram(wrmf.places) + wrmf.settings.penalty * np.eye(settings.dim)).astype(np.float32)
    return Sources(*alike, *place_features(data, *alike, around, settings), wrmf.users, wrmf.places, gram)
