"""The views of an area's character: vectors whose cosine says how alike two areas are."""

import numpy as np
from scipy import sparse

from placelore.atlas.regions.aggregation import Aggregation
from placelore.atlas.regions.projection import Block, Blocks, Projection
from placelore.linalg import unit

_ANGLE_SCALE = 1.5  # In standard deviations. Beyond it, a number's angle grows ever more slowly.


def of_kinds(
    sums: Aggregation, kinds: sparse.csr_array, usual: np.ndarray, floor: float
) -> np.ndarray:
    """Return areas × kinds: which ones each area has more or fewer of than expected.

        √(seen + floor) − √(expected + floor)

    The roots give rare and common kinds the same noise. Both sums take in the surroundings, as if
    those were up to ``prior_documents`` places.

    Args:
        sums: The areas and their documents.
        kinds: Documents × kinds.
        usual: Strata × kinds: the usual mix.
        floor: What is added under each root.
    """
    prior = sums.settings.prior_documents
    inside = sums.totals(sums.areas.members, kinds, usual)
    near = sums.totals(sums.around(), kinds, usual)
    near_weight = prior / (near.seen.sum(axis=1, keepdims=True) + prior)
    root_seen = np.sqrt(inside.seen + near_weight * near.seen + floor)
    root_expected = np.sqrt(inside.expected + near_weight * near.expected + floor)
    return root_seen - root_expected


def of_numbers(projection: Projection, name: str, view: Block) -> np.ndarray:
    """Return a view with each number as an angle, so that near numbers have a high cosine.

        angle = π/2 × tanh(standard score / 1.5)

    The result has the cosine and the sine of each angle, and zeros for an unknown or constant one.
    """
    scores = projection.standard_scores(name, view)
    angles = np.pi / 2 * np.tanh(scores / _ANGLE_SCALE)
    varies = projection.scaler(name).factor > 0
    is_telling = ~np.isnan(view.values) & varies
    cosines = np.cos(angles) * is_telling
    sines = np.sin(angles) * is_telling
    return unit(np.hstack([cosines, sines]))


def of_trips(projection: Projection, views: Blocks, has_trips: np.ndarray) -> np.ndarray:
    """Return the trips' numbers, hours and partners side by side, or zeros where there are none."""
    numbers = of_numbers(projection, "trips", views["trips"])
    rhythm = unit(projection.scaled_view("rhythm", views["rhythm"]))
    partners = unit(projection.scaled_view("partners", views["partners"]))
    return np.hstack([numbers, rhythm, partners]) * has_trips[:, None]
