"""Counting trips between regions, as a stream."""

import numpy as np
import pandas as pd
from scipy import sparse

from placelore import runtime
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.ids import region_rows
from placelore.atlas.corpus.privacy import MIN_PEOPLE
from placelore.atlas.corpus.zones import PARTS, Trips, bare_ids, finest_first
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.times import hour_of_week
from placelore.inputs.publishers import census
from placelore.inputs.sources import Source
from placelore.inputs.tables.trips import read_trips
from placelore.linalg import grouping, matrix_of, row_numbers
from placelore.spatial.join import points_in

_ENDS = ("origin", "destination")


def count(corpus: Corpus, source: Source, options: ReadOptions) -> Trips:
    """The trips, with every region as a zone, and no count of fewer than three."""
    size, example = len(corpus.regions) + 1, ""
    flows, starts, ends = (sparse.csr_array((size, width)) for width in (size, 168, 168))
    unplaced = leaving = 0
    with runtime.progress("Counting trips") as advance:
        for batch in read_trips(source, options):
            origin, destination = _regions(corpus, batch)
            known = np.minimum(origin, destination) < size - 1
            unplaced += int((~known).sum())
            leaving += int((known & (np.maximum(origin, destination) == size - 1)).sum())
            counts = batch["count"].to_numpy(np.float64) * known
            hour = hour_of_week(
                batch["time"], batch["utc"], options.timezone or corpus.timezone or "UTC"
            )
            flows = flows + matrix_of(origin, destination, counts, flows.shape)
            starts = starts + matrix_of(origin, hour.clip(0), counts * (hour >= 0), starts.shape)
            ends = ends + matrix_of(destination, hour.clip(0), counts * (hour >= 0), ends.shape)
            first = batch.iloc[0]
            example = (
                example or first["origin"] or f"{first['origin_lat']:.2f},{first['origin_lon']:.2f}"
            )
            advance(len(batch))
    if not flows.sum():
        region = corpus.regions.iloc[0]
        raise InputError(
            f"No trip starts or ends in a region: one starts at {example}, and the regions are such as {region['id']} "
            f"at {region['lat']:.2f},{region['lon']:.2f}. Name the columns with --map trips.origin=COLUMN."
        )
    options.leave_out("trips", "neither end in a region", unplaced)
    if leaving:
        options.note("trips", f"{leaving:,} have one end outside every region")
    return Trips(
        _without_rare_pairs(flows), _without_rare_hours(starts[:-1]), _without_rare_hours(ends[:-1])
    )


def busy_points(source: Source, options: ReadOptions) -> pd.DataFrame:
    """lat, lon: where enough trips start or end, to about 100 m. A grid can be laid over those."""
    seen = []
    for batch in read_trips(source, options):
        for end in _ENDS:
            rounded = [batch[f"{end}_{axis}"].round(3).rename(axis) for axis in ("lat", "lon")]
            seen.append(batch["count"].groupby(rounded).sum())
        seen = [pd.concat(seen).groupby(["lat", "lon"]).sum()]
    return (
        seen[0].index[seen[0] >= MIN_PEOPLE].to_frame(index=False)
        if seen
        else pd.DataFrame(columns=["lat", "lon"])
    )


def _regions(corpus: Corpus, batch: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The row of the region at each end; one past the last for elsewhere.

    An id is a region's, or a place's if more of them are. A position counts in the finest layer that holds it.
    """
    codes, ids = pd.concat([batch[end] for end in _ENDS]).factorize()
    lat, lon = (
        np.concatenate([batch[f"{end}_{axis}"] for end in _ENDS]) for axis in ("lat", "lon")
    )
    by_id, place = (
        region_rows(corpus.regions, ids),
        pd.Index(corpus.places["place_id"]).get_indexer(ids),
    )
    if (by_id[ids != ""] < 0).any():
        by_id = region_rows(
            corpus.regions, census.enclosing(ids.to_series(), bare_ids(corpus.regions))
        )
    if (place >= 0).sum() > (by_id >= 0).sum():
        by_id[place >= 0] = -1
    rows, place = by_id[codes], place[codes]
    lat[place >= 0], lon[place >= 0] = corpus.places[["lat", "lon"]].to_numpy()[place[place >= 0]].T
    for layer in finest_first(corpus.regions):
        open_ends, members = (
            np.flatnonzero((rows < 0) & np.isfinite(lat)),
            np.flatnonzero(corpus.regions["layer"] == layer),
        )
        if len(open_ends):
            holds = points_in(
                lat[open_ends], lon[open_ends], corpus.geometries[members], np.zeros(len(members))
            )
            inside = np.diff(holds.indptr) > 0
            rows[open_ends[inside]] = members[holds.indices[holds.indptr[:-1][inside]]]
    origin, destination = np.split(np.where(rows < 0, len(corpus.regions), rows), 2)
    return origin, destination


def _without_rare_pairs(flows: sparse.csr_array) -> sparse.csr_array:
    """A rare pair counts as a trip from its origin to elsewhere, and as one from elsewhere to its destination."""
    origin, destination, last = row_numbers(flows), flows.indices, flows.shape[0] - 1
    rare = flows.data < MIN_PEOPLE
    rows = np.concatenate([origin, np.full(rare.sum(), last)])
    columns = np.concatenate([np.where(rare, last, destination), destination[rare]])
    counts = np.concatenate([flows.data, flows.data[rare]]) * (np.minimum(rows, columns) < last)
    return _common(matrix_of(rows, columns, counts, flows.shape))


def _without_rare_hours(hours: sparse.csr_array) -> sparse.csr_array:
    """A rare hour counts toward its part of the week."""
    common = _common(hours.copy())
    return sparse.hstack(
        [common, _common((hours - common) @ grouping(PARTS, PARTS.max() + 1).T)], format="csr"
    )


def _common(counts: sparse.csr_array) -> sparse.csr_array:
    counts.data[counts.data < MIN_PEOPLE] = 0
    counts.eliminate_zeros()
    return counts
