"""A region's features: all that may help a downstream model, size and activity included."""

import numpy as np
from scipy import sparse

from placelore.atlas.regions.aggregation import Aggregation, dense
from placelore.linalg import matrix_of, scaled, unit
from placelore.storage import saved

_DAY_PARTS = np.repeat([0, 1, 2, 3, 4, 0], [5, 5, 4, 4, 4, 2])

# For each block: how many principal components stand for it (None: its own columns), and its length in the result.
BLOCKS: dict[str, tuple[int | None, float]] = {
    "size": (None, 0.5),
    "volume": (None, 0.5),
    "category counts": (None, 0.4),
    "category volume": (None, 0.4),
    "kind counts": (16, 0.3),
    "profile": (None, 0.2),
    "hours": (None, 0.2),
    "density nearby": (None, 0.4),
    "volume nearby": (None, 0.3),
    "kinds nearby": (24, 0.4),
    "words": (16, 0.3),
    "links": (16, 0.4),
    "flows": (None, 0.3),
}


def blocks(
    sums: Aggregation,
    kinds: sparse.csr_array,
    to_category: sparse.csr_array,
    profile: np.ndarray,
    words: np.ndarray,
    scales_km: tuple[float, ...],
) -> dict[str, np.ndarray]:
    """The raw features, in named groups of columns."""
    corpus, members, is_cell = sums.corpus, sums.areas.members, sums.is_cell
    texts = np.concatenate([np.zeros(len(corpus.places)), corpus.cell_texts])
    amounts = np.column_stack([~is_cell, texts > 0, np.sqrt(texts), texts])
    held, area = members @ amounts, sums.areas.table["area_km2"].to_numpy()[:, None]
    counts = dense(members @ scaled(kinds @ to_category, sums.weights))
    around = [sums.around(km) for km in scales_km]
    weighted, density = scaled(kinds, sums.weights), np.hstack([near @ amounts[:, :3] for near in around])
    return {
        "size": np.hstack([np.log1p(held), np.log(area + 1e-4)]),
        "volume": np.hstack([held[:, :3], np.sqrt(held[:, :3]), np.sqrt(area)]),
        "category counts": np.log1p(counts),
        "category volume": np.sqrt(counts),
        "kind counts": np.log1p(dense(members @ weighted)),
        "profile": np.log(np.nan_to_num(profile, nan=1.0) + 0.1),
        "hours": _hours(sums),
        "density nearby": np.log1p(density),
        "volume nearby": np.sqrt(density),
        "kinds nearby": np.hstack([np.sqrt(near @ weighted) / km for near, km in zip(around, scales_km, strict=True)]),
        "words": unit(words),
    }


def _hours(sums: Aggregation) -> np.ndarray:
    """When the texts of an area and its surroundings are written: five parts of the day, on weekdays and weekends."""
    corpus, slots = sums.corpus, sums.corpus.slots
    timed = slots[
        np.append(np.ones(168, bool) if corpus.hours is None else corpus.hours, False)[slots["hour"].to_numpy()]
    ]
    hour, cell = timed["hour"].to_numpy(), timed["cell"].to_numpy()
    share = timed["texts"].to_numpy() / corpus.cells["texts"].to_numpy()[cell] ** 0.5
    parts = matrix_of(
        len(corpus.places) + cell, _DAY_PARTS[hour % 24] + 5 * (hour >= 120), share, (len(sums.is_cell), 10)
    )
    usual = parts.sum(axis=0) / max(parts.sum(), 1e-9)
    seen = dense(sums.areas.members @ parts) + 0.2 * (sums.around() @ parts) + 20 * usual
    return seen / np.maximum(seen.sum(axis=1, keepdims=True), 1e-9)


@saved("atlas.scaler")
class Scaler:
    """Centres the raw features and maps each block to its columns of the result."""

    mean: np.ndarray
    linear: np.ndarray
    blocks: list[str]  # Of each column of the result.

    @classmethod
    def fit(cls, raw: dict[str, np.ndarray]) -> "Scaler":
        from scipy.linalg import block_diag

        maps = [_fit(block, *BLOCKS[name]) for name, block in raw.items()]
        names = np.repeat(list(raw), [one.shape[1] for one in maps]).tolist()
        return cls(np.hstack(list(raw.values())).mean(axis=0), block_diag(*maps), names)

    def apply(self, raw: np.ndarray) -> np.ndarray:
        return ((raw - self.mean) @ self.linear).astype(np.float32)


def _fit(block: np.ndarray, components: int | None, length: float) -> np.ndarray:
    """A linear map that gives the centred block this root mean square length. Constant columns map to zero."""
    centred = block.astype(np.float64) - block.mean(axis=0, dtype=np.float64)
    if components is None:
        spread = centred.std(axis=0)
        linear = np.diag(np.where(spread > 1e-6, 1 / np.maximum(spread, 1e-6), 0))
    else:
        variances, axes = np.linalg.eigh(centred.T @ centred / len(block))
        axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))]) * (variances > 1e-10)
        linear = axes[:, ::-1][:, :components]
    return linear * length / max(np.sqrt(((centred @ linear) ** 2).sum(axis=1).mean()), 1e-9)
