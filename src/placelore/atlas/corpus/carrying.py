"""How the zones' attributes carry over to any other area."""

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.corpus.attributes import counts_of
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.zones import Zones, finest_first
from placelore.linalg import scaled

_SLIVER = 0.02  # A share of an area that is no more than the play in two drawings of one border.


def carry(zones: Zones, shares: sparse.csr_array, area_km2: np.ndarray) -> pd.DataFrame:
    """Areas × attributes. A count is shared out by area, and a rate is the mean by area.

    Each value comes from one layer: the area's own row, or else the finest layer that knows most of its ground.
    """
    given, size = zones.attributes.to_numpy(np.float64), zones.table["area_km2"].to_numpy()
    is_count, known = zones.attributes.columns.isin(counts_of(zones)), ~np.isnan(given)
    values = np.full((shares.shape[0], given.shape[1]), np.nan)
    for layer in finest_first(zones.table):
        parts = scaled(shares, columns=(zones.table["layer"] == layer).to_numpy()).astype(
            np.float64
        )
        ground = sparse.csr_array(parts * size)
        covered, mapped = ground @ known, ground @ known.any(axis=1, keepdims=True)
        enough = (covered > _SLIVER * area_km2[:, None]) | (parts @ known > 0.5)
        usable = enough & (covered >= mapped / 2)
        itself = (
            np.isclose(mapped, area_km2[:, None], 1e-6, 0) & (np.diff(parts.indptr) == 1)[:, None]
        )
        itself &= parts.sum(axis=1)[:, None] == 1
        total, mean = (
            parts @ np.nan_to_num(given),
            ground @ np.nan_to_num(given) / np.maximum(covered, 1e-300),
        )
        values = np.where(
            usable & (np.isnan(values) | itself),
            np.where(is_count | itself, total, mean),
            values,
        )
    return pd.DataFrame(values, columns=zones.attributes.columns)


def attributes_of(corpus: Corpus, polygons: np.ndarray | None = None) -> pd.DataFrame:
    """The regions, or any polygons, × the attributes; NaN where unknown."""
    if corpus.zones is None:
        return pd.DataFrame(index=range(len(corpus.regions if polygons is None else polygons)))
    if polygons is None:
        return carry(corpus.zones, corpus.zones.shares, corpus.regions["area_km2"].to_numpy())
    from placelore.spatial.shapes import area_km2

    return carry(corpus.zones, corpus.zones.shares_of(corpus, polygons), area_km2(polygons))
