"""The models that the default method draws its candidates from. Each is quick, as it is fitted several times."""

import numpy as np

from placelore import runtime
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import Rows, pieces, scatter
from placelore.guide.methods import als
from placelore.guide.methods.base import Run
from placelore.guide.methods.wrmf import Wrmf, WrmfSettings
from placelore.guide.two_stage.index import Sources
from placelore.guide.two_stage.place_features import Surroundings, place_features
from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.kernels.topk import covisited

_LONGEST_HISTORY = (
    1000  # Pairs of places grow with the square of a history, so a longer one is sampled.
)


def alike_places(data: Interactions, settings: TwoStageSettings) -> tuple[Rows, np.ndarray]:
    """For each place, those most often visited with it, busy users and popular places counting for less.

    This is the three-step random walk of RP3β (Paudel et al. 2016) with softer exponents. It neither starts nor ends at
    a place that would give its few visitors away.
    """
    lengths, owners = data.visits.lengths(), data.visits.owners()
    keep = (scatter(np.arange(len(owners))) * lengths[owners] < _LONGEST_HISTORY) & data.leads[
        data.visits.values
    ]
    visits = Rows.of(owners[keep], data.visits.values[keep], data.n_users)
    by_place = visits.matrix(data.n_places).T.tocsr()
    user_weight = (lengths.clip(1) ** -settings.user_damping).astype(np.float32)
    crowd = (data.visitors + 1).astype(np.float32)
    place_weight = crowd**-settings.target_damping

    def rank(piece: tuple[int, int]) -> tuple[np.ndarray, ...]:
        first, last = piece
        best = np.zeros((last - first, settings.links), np.int32)
        scores = np.zeros(best.shape, np.float32)
        walk = (by_place.indptr[first : last + 1], by_place.indices, visits.offsets, visits.values)
        covisited(first, *walk, user_weight, place_weight, best, scores)
        keys = np.sort((scores.view(np.int32).astype(np.int64) << 32) | best)[
            :, ::-1
        ]  # Positive floats sort as bits.
        scores, best = (keys >> 32).astype(np.int32).view(np.float32), keys.astype(np.int32)
        found, weights = scores > 0, scores * crowd[first:last, None] ** -settings.source_damping
        return found.sum(axis=1), best[found], weights[found]

    counts, places, weights = map(
        np.concatenate, zip(*runtime.parallel(rank, pieces(by_place.indptr)), strict=True)
    )
    return Rows(np.append(0, counts.cumsum()), places), weights


def fit_sources(
    data: Interactions, around: Surroundings | None, settings: TwoStageSettings, seed: int
) -> Sources:
    wrmf = Wrmf.fit(
        data, WrmfSettings(settings.dim, settings.alpha, iterations=settings.iterations), Run(seed)
    )
    gram = (als.gram(wrmf.places) + wrmf.settings.penalty * np.eye(settings.dim)).astype(np.float32)
    alike = alike_places(data, settings)
    described = place_features(data, *alike, around, settings)
    return Sources(
        *alike,
        *described,
        wrmf.users,
        wrmf.places,
        gram,
        data.leads,
        data.leads & ~data.places.sensitive,
    )
