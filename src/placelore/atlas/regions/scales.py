"""How far a city's character reaches, which is learnt by predicting places that are held out.

In one city a street tells what stands in it, and in another only a district of some kilometres
does, because its places are few, its regions large, or its categories poor. So half of the
documents are hidden, and the sort of each is predicted from the other half, by a blend of the mixes
at several scales:

    P(sort | area) = w₀ × its share in the area + Σ wₛ × its share at scale s + w₁ × in the city

The weights under which the hidden half is likeliest are found by expectation maximisation. This is
the deleted interpolation of language models (Jelinek and Mercer 1980).
"""

import numpy as np
from scipy import sparse

from placelore.atlas.regions.aggregation import Aggregation
from placelore.linalg import scaled

_ROUNDS = 30
_MOST_PREDICTIONS = 20_000
# This is added to each scale's weight, as income or prices can vary at a scale where places do not.
_LEAST_WEIGHT = 0.06


def scale_shares(
    sums: Aggregation, sorts: sparse.csr_array, scales_km: tuple[float, ...], seed: int
) -> np.ndarray:
    """Return how much the mix at each scale should count. The shares sum to one.

    Args:
        sums: The areas and their documents.
        sorts: Documents × columns: how much each is of each category and kind.
        scales_km: The standard deviations of the surroundings.
        seed: It decides which documents are hidden.
    """
    random = np.random.default_rng([seed, *b"scales"])
    is_hidden = random.random(sorts.shape[0]) < 0.5
    shown = scaled(sorts, ~is_hidden)
    hidden = sparse.coo_array(sums.areas.members @ scaled(sorts, is_hidden))
    chosen = random.permutation(hidden.nnz)[:_MOST_PREDICTIONS]
    areas = hidden.row[chosen]
    columns = hidden.col[chosen]
    counts = hidden.data[chosen]

    city_counts = shown.sum(axis=0) + 1 / max(sorts.shape[1], 1)
    in_city = city_counts[columns] / city_counts.sum()

    def chances(seen: np.ndarray) -> np.ndarray:
        """Each mix starts from one document of the city's mix, so that none is ever empty."""
        return (seen[areas, columns] + in_city) / (seen.sum(axis=1)[areas] + 1)

    inside = sums.inside(shown)
    by_scale = [chances(inside + sums.around(km) @ shown) for km in scales_km]
    weights = _likeliest_blend(np.column_stack([*by_scale, chances(inside), in_city]), counts)
    weights = weights[: len(scales_km)] + _LEAST_WEIGHT
    return weights / weights.sum()


def _likeliest_blend(chances: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the weights of some predictors, from events × predictors and each event's count."""
    predictor_count = chances.shape[1]
    weights = np.full(predictor_count, 1 / predictor_count)
    if not counts.any():
        return weights
    for _ in range(_ROUNDS):
        blended = chances @ weights
        weights = weights * ((counts / blended) @ chances) / counts.sum()
    return weights
