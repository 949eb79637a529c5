"""Adding attributes and trips to a corpus."""

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.corpus import attributes, trips
from placelore.atlas.corpus.corpus import Corpus, tidy
from placelore.atlas.corpus.zones import Trips, Zones
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.linalg import grouping, matrix_of
from placelore.spatial.adjacency import overlap_shares


def with_zones(
    corpus: Corpus,
    attribute_source: Source | None,
    trip_source: Source | None,
    options: ReadOptions,
) -> Corpus:
    """The corpus with more attributes and trips, and its zones joined to the regions that it now has.

    A new value replaces an old one, and trips add up. A zone goes with its region.
    """
    ids, old = pd.Index(corpus.regions["id"]), corpus.zones
    table, counts, counted = pd.DataFrame(index=ids), [], []
    if old is not None:
        table, counts = old.attributes.set_axis(old.table["id"]).reindex(ids), old.counts
        counted += (
            [_moved(old.trips, ids.get_indexer(old.table["id"]), len(ids))] if old.trips else []
        )
    if attribute_source is not None:
        given = attributes.by_region(corpus.regions, attribute_source, options)
        new = given.columns.difference(table.columns, sort=False)
        counts = [*counts, *(name for name in new if attributes.is_count(name, given[name]))]
        table = given.reindex(ids).combine_first(table)[[*table.columns, *new]]
        attributes.report(given.columns, counts, options)
    if trip_source is not None:
        counted.append(trips.count(corpus, trip_source, options))

    table, kept = (
        table.dropna(axis="columns", how="all"),
        table.notna().any(axis="columns").to_numpy(),
    )
    flows = None
    if counted:
        flows = Trips(
            *(sum(getattr(one, part) for one in counted) for part in ("flows", "starts", "ends"))
        )
        kept = kept | ((flows.flows.sum(axis=0) + flows.flows.sum(axis=1))[:-1] > 0)
        flows = (
            _moved(flows, np.where(kept, np.cumsum(kept) - 1, -1), kept.sum())
            if flows.flows.nnz
            else None
        )
    if not kept.any():
        return corpus.changed(zones=None)
    zones = corpus.regions.loc[kept, ["id", "layer", "lat", "lon", "area_km2"]].reset_index(
        drop=True
    )
    counts = [name for name in counts if name in table]
    return corpus.changed(
        zones=Zones(zones, table[kept].reset_index(drop=True), counts, flows, _shares(corpus, kept))
    )


def _moved(counted: Trips, to: np.ndarray, size: int) -> Trips:
    """The trips with their zones renumbered. A zone that goes to −1 becomes part of elsewhere."""
    move = grouping(np.append(np.where(to < 0, size, to), size), size + 1)
    flows = sparse.coo_array(move @ counted.flows @ move.T)
    somewhere = np.minimum(flows.row, flows.col) < size
    flows = matrix_of(
        flows.row[somewhere], flows.col[somewhere], flows.data[somewhere], flows.shape
    )
    return Trips(
        tidy(flows), *(tidy(move[:-1, :-1] @ hours) for hours in (counted.starts, counted.ends))
    )


def _shares(corpus: Corpus, is_zone: np.ndarray) -> sparse.csr_array:
    """Regions × zones. A zone holds all of itself, and nothing of the other zones of its layer."""
    rows, layers = np.flatnonzero(is_zone), corpus.regions["layer"].to_numpy()
    shape = (len(layers), len(rows))
    shares = matrix_of(rows, np.arange(len(rows)), np.ones(len(rows), np.float32), shape)
    for layer in np.unique(layers[rows]):
        zones, others = (
            np.flatnonzero(layers[rows] == layer),
            np.flatnonzero(~is_zone | (layers != layer)),
        )
        if len(others):
            found = overlap_shares(
                corpus.geometries[rows[zones]], corpus.geometries[others]
            ).tocoo()
            shares = shares + matrix_of(others[found.col], zones[found.row], found.data, shape)
    return tidy(shares)
