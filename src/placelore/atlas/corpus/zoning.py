"""Adding attributes and trips to a corpus."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.corpus import attributes, trips
from placelore.atlas.corpus.corpus import Corpus, tidy
from placelore.atlas.corpus.word_counts import Task
from placelore.atlas.corpus.zones import Trips, Zones
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.linalg import grouping, matrix_of
from placelore.spatial.adjacency import overlap_shares


def with_zones(
    corpus: Corpus,
    attribute_source: Source | None,
    trip_tasks: Sequence[Task],
    options: ReadOptions,
) -> Corpus:
    """The corpus with more attributes and trips, and its zones joined to its present regions.

    A new value replaces an old one, and trips add up. A zone goes with its region.
    """
    ids, old = pd.Index(corpus.regions["id"]), corpus.zones
    given = attributes.merged(corpus, attribute_source, options)
    counted = Trips.none(len(ids))
    if old is not None and old.trips:
        counted += _moved(old.trips, ids.get_indexer(old.table["id"]), len(ids))
    if trip_tasks:
        counted += trips.count(corpus, trip_tasks, options)

    served = (counted.flows.sum(axis=0) + counted.flows.sum(axis=1))[:-1] > 0
    kept = given.values.notna().any(axis="columns").to_numpy() | served
    flows = None
    if served.any():
        flows = _moved(counted, np.where(kept, np.cumsum(kept) - 1, -1), kept.sum())
    if not kept.any():
        return corpus.changed(zones=None)
    zones = corpus.regions.loc[kept, ["id", "layer", "lat", "lon", "area_km2"]].reset_index(
        drop=True
    )
    values = given.values[kept].reset_index(drop=True)
    shares = _shares(corpus, kept)
    return corpus.changed(
        zones=Zones(
            table=zones,
            attributes=values,
            trips=flows,
            shares=shares,
            counts=given.counts,
            kinds=given.kinds,
        )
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
        flows=tidy(flows),
        starts=tidy(move[:-1, :-1] @ counted.starts),
        ends=tidy(move[:-1, :-1] @ counted.ends),
        withheld=counted.withheld,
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
