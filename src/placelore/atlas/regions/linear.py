"""The features of an atlas of format 1, which are a linear map of counts.

Such an atlas's new regions and periods must get the same features as its old ones. So the order of
the columns here, and every constant, is part of that file format.
"""

import numpy as np
from scipy import sparse

from placelore.atlas.regions.aggregation import Aggregation, dense
from placelore.linalg import scaled, unit
from placelore.storage import saved

# These are added before a logarithm is taken.
_LEAST_AREA_KM2 = 1e-4
_LEAST_QUOTIENT = 0.1
# An area's hours lean on those of its surroundings, and on those of the whole atlas.
_SURROUNDING_HOURS_WEIGHT = 0.2
_USUAL_HOURS_WEIGHT = 20


@saved("atlas.linear_features")
class LinearFeatures:
    """A map from an area's counts to its features.

    Attributes:
        mean: The mean of each count.
        linear: Counts × features.
    """

    mean: np.ndarray
    linear: np.ndarray

    def apply(
        self,
        sums: Aggregation,
        kinds: sparse.csr_array,
        to_category: sparse.csr_array,
        profile: np.ndarray,
        words: np.ndarray,
        edges: list[np.ndarray],
        scales_km: tuple[float, ...],
    ) -> np.ndarray:
        """Return areas × features.

        Args:
            sums: The areas and their documents.
            kinds: Documents × kinds.
            to_category: Kinds × categories.
            profile: Areas × categories.
            words: Areas × dimensions: the residual of their words.
            edges: Any further blocks of columns, which come from extra edges.
            scales_km: The widths of the surroundings.
        """
        texts = sums.by_document(0, sums.corpus.cell_texts)
        amounts = np.column_stack([~sums.is_cell, texts > 0, np.sqrt(texts)])
        amounts_inside = sums.inside(amounts)
        texts_inside = sums.inside(texts[:, None])
        area = sums.areas.table[["area_km2"]].to_numpy()

        weighted_kinds = scaled(kinds, sums.weights)
        kinds_inside = sums.areas.members @ weighted_kinds
        categories_inside = dense(kinds_inside @ to_category)
        density = np.hstack([sums.around(km) @ amounts for km in scales_km])
        kinds_around = [np.sqrt(sums.around(km) @ weighted_kinds) / km for km in scales_km]

        blocks = [
            np.log1p(amounts_inside),
            np.log1p(texts_inside),
            np.log(area + _LEAST_AREA_KM2),
            amounts_inside,
            np.sqrt(amounts_inside),
            np.sqrt(area),
            np.log1p(categories_inside),
            np.sqrt(categories_inside),
            np.log1p(dense(kinds_inside)),
            np.log(np.nan_to_num(profile, nan=1.0) + _LEAST_QUOTIENT),
            _hours(sums),
            np.log1p(density),
            np.sqrt(density),
            *kinds_around,
            unit(words),
            *edges,
        ]
        features = (np.hstack(blocks) - self.mean) @ self.linear
        return features.astype(np.float32)


def _hours(sums: Aggregation) -> np.ndarray:
    """Return areas × parts of the week: each part's share of the texts."""
    all_texts = sums.by_document(1, sums.corpus.cells["texts"])
    parts = scaled(sums.texts_by_part, all_texts**-0.5)
    surrounding = _SURROUNDING_HOURS_WEIGHT * (sums.around() @ parts)
    usual = _USUAL_HOURS_WEIGHT * parts.sum(axis=0) / max(parts.sum(), 1e-9)
    hours = sums.inside(parts) + surrounding + usual
    return hours / np.maximum(hours.sum(axis=1, keepdims=True), 1e-9)
