"""A region's *partners*: the regions with which it exchanges the most trips."""

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.corpus.corpus import Corpus
from placelore.linalg import with_values

_COLUMNS = ["row", "other", "outgoing", "incoming"]
_REGIONS_A_STEP = 500


def main_trips(corpus: Corpus, rows: np.ndarray | list[int], k: int = 5) -> pd.DataFrame:
    """The ``k`` strongest partners of the regions at some rows: row, other, outgoing, incoming.

    A region's partners are of its own layer. For a layer that is finer than the trips, they are
    the zones that have those.
    """
    tables = [pd.DataFrame(columns=_COLUMNS, dtype=np.int64)]
    zones = corpus.zones
    if zones is None or zones.trips is None:
        return tables[0]
    rows = np.asarray(rows, np.int64)
    layers = corpus.regions["layer"].to_numpy()
    area_km2 = corpus.regions["area_km2"].to_numpy()
    flows = zones.trips.flows[:-1, :-1]
    served = np.flatnonzero(flows.sum(axis=0) + flows.sum(axis=1))
    zone_rows = pd.Index(corpus.regions["id"]).get_indexer(zones.table["id"])
    zone_km2 = zones.table["area_km2"].iloc[served].median()

    for layer in np.unique(layers[rows]):
        others = np.flatnonzero(layers == layer)
        is_finer = np.median(area_km2[others]) < zone_km2 / 2
        if is_finer:
            others = zone_rows[served]
        to_others = sparse.csr_array(zones.shares[others].T)
        outward = sparse.csr_array(flows @ to_others)
        inward = sparse.csr_array(flows.T @ to_others)
        asked = rows[layers[rows] == layer]
        for piece in np.array_split(asked, len(asked) // _REGIONS_A_STEP + 1):
            shares = zones.shares[piece]
            outgoing = with_values(shares @ outward, np.round)
            incoming = with_values(shares @ inward, np.round)
            both = outgoing + incoming
            if is_finer:  # The zones that a region lies in are no partners of it.
                both = both - both.multiply(shares @ to_others > 0)
            row, column = _strongest(sparse.coo_array(both), piece, others, k)
            if len(row):
                values = [piece[row], others[column], outgoing[row, column], incoming[row, column]]
                table = pd.DataFrame(dict(zip(_COLUMNS, values, strict=True)))
                tables.append(table.astype(np.int64))
    return pd.concat(tables).sort_values("row", kind="stable", ignore_index=True)


def _strongest(
    trips: sparse.coo_array, regions: np.ndarray, others: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of each row's largest entries, in a matrix of regions × others."""
    is_itself = regions[trips.row] == others[trips.col]
    entries = np.flatnonzero((trips.data > 0) & ~is_itself)
    order = np.lexsort([trips.col[entries], -trips.data[entries], trips.row[entries]])
    ranked = entries[order]
    best = pd.Series(ranked).groupby(trips.row[ranked]).head(k).to_numpy()
    return trips.row[best], trips.col[best]
