"""The features of an atlas of format 1: a linear map of counts. Its new regions and periods get the same."""

import numpy as np
from scipy import sparse

from placelore.atlas.regions.aggregation import Aggregation, dense
from placelore.linalg import scaled, unit
from placelore.storage import saved


@saved("atlas.linear_features")
class LinearFeatures:
    mean: np.ndarray
    linear: np.ndarray

    def apply(
        self, sums: Aggregation, kinds: sparse.csr_array, to_category: sparse.csr_array, profile: np.ndarray,
        words: np.ndarray, edges: list[np.ndarray], scales_km: tuple[float, ...],
    ) -> np.ndarray:  # fmt: skip
        corpus, members = sums.corpus, sums.areas.members
        texts = np.concatenate([np.zeros(len(corpus.places)), corpus.cell_texts])
        amounts = np.column_stack([~sums.is_cell, texts > 0, np.sqrt(texts), texts])
        held, area = members @ amounts, sums.areas.table["area_km2"].to_numpy()[:, None]
        around, weighted = [sums.around(km) for km in scales_km], scaled(kinds, sums.weights)
        counts, density = (
            dense(members @ weighted @ to_category),
            np.hstack([near @ amounts[:, :3] for near in around]),
        )
        parts = scaled(
            sums.texts_by_part,
            np.append(np.ones(len(corpus.places)), corpus.cells["texts"]) ** -0.5,
        )
        hours = (
            dense(members @ parts)
            + 0.2 * (sums.around() @ parts)
            + 20 * parts.sum(axis=0) / max(parts.sum(), 1e-9)
        )
        blocks = [
            *(
                np.log1p(held),
                np.log(area + 1e-4),
                held[:, :3],
                np.sqrt(held[:, :3]),
                np.sqrt(area),
            ),
            *(np.log1p(counts), np.sqrt(counts), np.log1p(dense(members @ weighted))),
            np.log(np.nan_to_num(profile, nan=1.0) + 0.1),
            hours / np.maximum(hours.sum(axis=1, keepdims=True), 1e-9),
            *(np.log1p(density), np.sqrt(density)),
            *(np.sqrt(near @ weighted) / km for near, km in zip(around, scales_km, strict=True)),
            unit(words),
            *edges,
        ]
        return ((np.hstack(blocks) - self.mean) @ self.linear).astype(np.float32)
