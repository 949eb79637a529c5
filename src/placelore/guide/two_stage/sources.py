"""The models that candidates come from. Each must be quick, as training fits it several times."""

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

# Pairs of places grow with the square of a history, so a longer one is sampled.
_LONGEST_HISTORY = 1000


def alike_places(data: Interactions, settings: TwoStageSettings) -> tuple[Rows, np.ndarray]:
    """For each place, those most often visited with it, strongest first; and the links' weights.

    This is the three-step random walk of RP3β (Paudel et al. 2016) with softer exponents. With n a
    place's visitors and m a user's places, the link from p to q weighs

        (1 + n(p))^−source_damping × (1 + n(q))^−target_damping × Σ m(v)^−user_damping

    over the users v of both. No link starts or ends at a place that would give its visitors away.
    """
    lengths = data.visits.lengths()
    users = data.visits.owners()
    draws = scatter(np.arange(len(users)))  # From 0 to 1, as if at random.
    sampled = draws * lengths[users] < _LONGEST_HISTORY
    keep = sampled & data.followable[data.visits.values]
    visits = Rows.of(users[keep], data.visits.values[keep], data.n_users)
    by_place = visits.matrix(data.n_places).T.tocsr()

    sizes = (data.visitors + 1).astype(np.float32)
    user_weights = (lengths.clip(1) ** -settings.user_damping).astype(np.float32)
    target_weights = sizes**-settings.target_damping

    def links_of(piece: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Give these places' numbers of links, and the links' targets and weights."""
        first, last = piece
        targets = np.zeros((last - first, settings.links), np.int32)
        scores = np.zeros(targets.shape, np.float32)
        # The walk goes from these places to their visitors, and on to those visitors' places.
        walk = (by_place.indptr[first : last + 1], by_place.indices, visits.offsets, visits.values)
        covisited(first, *walk, user_weights, target_weights, targets, scores)
        targets, scores = _strongest_first(targets, scores)
        weights = scores * sizes[first:last, None] ** -settings.source_damping
        is_link = scores > 0
        return is_link.sum(axis=1), targets[is_link], weights[is_link]

    parts = runtime.parallel(links_of, pieces(by_place.indptr))
    counts, places, weights = map(np.concatenate, zip(*parts, strict=True))
    return Rows(np.append(0, counts.cumsum()), places), weights


def _strongest_first(targets: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sort each row of targets, and of their scores, by falling score."""
    # It is quicker to sort one 64-bit key, with the score in its upper half and the target in its
    # lower. Positive floats are in the same order as their bits are when read as integers.
    score_bits = scores.view(np.int32)
    keys = (score_bits.astype(np.int64) << 32) | targets
    keys = np.sort(keys)[:, ::-1]
    sorted_targets = keys.astype(np.int32)  # This keeps the lower half.
    sorted_bits = (keys >> 32).astype(np.int32)
    return sorted_targets, sorted_bits.view(np.float32)


def fit_sources(
    data: Interactions, around: Surroundings | None, settings: TwoStageSettings, seed: int
) -> Sources:
    """Fit every source to a log. ``around`` is None if no place has coordinates."""
    factor_settings = WrmfSettings(settings.dim, settings.alpha, iterations=settings.iterations)
    wrmf = Wrmf.fit(data, factor_settings, Run(seed))
    # With the places' factors Y, this is YᵀY + λI. Solving for any person's factors starts from it.
    gram = als.gram(wrmf.places) + wrmf.settings.penalty * np.eye(settings.dim)
    links, weights = alike_places(data, settings)
    described = place_features(data, links, weights, around, settings)
    return Sources(
        alike=links,
        alike_weights=weights,
        nearby=described.nearby,
        nearby_weights=described.nearby_weights,
        place_features=described.features,
        users=wrmf.users,
        places=wrmf.places,
        gram=gram.astype(np.float32),
        followable=data.followable,
        shared=data.followable & ~data.places.sensitive,
    )
