"""Adding attributes and trips to a corpus. The regions that have either are its *zones*."""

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

_ZONE_COLUMNS = ["id", "layer", "lat", "lon", "area_km2"]


def with_zones(
    corpus: Corpus,
    attribute_source: Source | None,
    trip_tasks: Sequence[Task],
    options: ReadOptions,
) -> Corpus:
    """Return the corpus with more attributes and trips, and its zones joined to its regions.

    A new value replaces an old one, and trips add up. A zone goes when its region does.
    """
    new_values = None
    if attribute_source is not None:
        corpus, new_values = attributes.read(corpus, attribute_source, options)
    given = attributes.merged(corpus, new_values, options)
    by_region = _trips_by_region(corpus, trip_tasks, options)

    trip_ends = by_region.flows.sum(axis=0) + by_region.flows.sum(axis=1)
    has_trips = trip_ends[:-1] > 0  # The last stands for elsewhere.
    has_attributes = given.values.notna().any(axis="columns").to_numpy()
    is_zone = has_attributes | has_trips
    if not is_zone.any():
        return corpus.changed(zones=None)

    by_zone = None
    if has_trips.any():
        zone_numbers = np.where(is_zone, np.cumsum(is_zone) - 1, -1)
        by_zone = _renumbered(by_region, zone_numbers, is_zone.sum())
    zones = Zones(
        table=corpus.regions.loc[is_zone, _ZONE_COLUMNS].reset_index(drop=True),
        attributes=given.values[is_zone].reset_index(drop=True),
        trips=by_zone,
        shares=_shares(corpus, is_zone),
        counts=given.counts,
        kinds=given.kinds,
    )
    return corpus.changed(zones=zones)


def _trips_by_region(corpus: Corpus, tasks: Sequence[Task], options: ReadOptions) -> Trips:
    """The corpus's trips and those of the tasks, with every region as a zone."""
    ids = pd.Index(corpus.regions["id"])
    total = Trips.none(len(ids))
    old = corpus.zones
    if old is not None and old.trips:
        total += _renumbered(old.trips, ids.get_indexer(old.table["id"]), len(ids))
    if tasks:
        total += trips.count(corpus, tasks, options)
    return total


def _renumbered(counted: Trips, numbers: np.ndarray, zone_count: int) -> Trips:
    """The trips with new numbers for their zones. A zone with −1 becomes part of elsewhere."""
    elsewhere = zone_count
    targets = np.where(numbers < 0, elsewhere, numbers)
    move = grouping(np.append(targets, elsewhere), zone_count + 1)
    flows = sparse.coo_array(move @ counted.flows @ move.T)
    # Trips from elsewhere to elsewhere are dropped.
    kept = np.minimum(flows.row, flows.col) < elsewhere
    flows = matrix_of(flows.row[kept], flows.col[kept], flows.data[kept], flows.shape)
    move_zones = move[:-1, :-1]
    return Trips(
        flows=tidy(flows),
        starts=tidy(move_zones @ counted.starts),
        ends=tidy(move_zones @ counted.ends),
        withheld=counted.withheld,
    )


def _shares(corpus: Corpus, is_zone: np.ndarray) -> sparse.csr_array:
    """Regions × zones. A zone holds all of itself, and nothing of the other zones of its layer."""
    rows = np.flatnonzero(is_zone)
    layers = corpus.regions["layer"].to_numpy()
    shape = (len(layers), len(rows))
    ones = np.ones(len(rows), np.float32)
    shares = matrix_of(rows, np.arange(len(rows)), ones, shape)
    for layer in np.unique(layers[rows]):
        zones = np.flatnonzero(layers[rows] == layer)
        others = np.flatnonzero(~is_zone | (layers != layer))
        if not len(others):
            continue
        polygons = corpus.geometries
        overlaps = overlap_shares(polygons[rows[zones]], polygons[others]).tocoo()
        shares = shares + matrix_of(others[overlaps.col], zones[overlaps.row], overlaps.data, shape)
    return tidy(shares)
