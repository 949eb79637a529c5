"""What is known of areas apart from their places and texts: attributes, trips and streets.

Attributes and trips belong to *zones*, the regions that they were given for. Any other area gets
them by its shares of those zones.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.corpus.carrying import carry
from placelore.atlas.corpus.zones import HOURS, PART_NAMES, PARTS, Trips, Zones
from placelore.atlas.regions.aggregation import Aggregation
from placelore.linalg import grouping, row_numbers, with_values
from placelore.spatial.sphere import haversine_km

TRIP_VOLUMES = ["trips out", "trips in"]

_PRIOR_TRIPS = 10.0  # With this many trips, an area's balance and rhythm are half believed.
_FITTING_ROUNDS = 10
_ZONES = slice(-1)  # The last row and column of the flows stand for elsewhere.


@dataclass(frozen=True)
class Measures:
    """Tables with a row for each area, and NaN where unknown. An absent input's has no columns.

    Attributes:
        shown: The attributes as users see them, without the totals that lack a part.
        attributes: The same, with estimates for those totals.
        counts: The attributes that are amounts.
        trips: The columns trips out, trips in, trip balance and trip km.
        rhythm: The share of the trips out, and of those in, in each part of the week.
        streets: The measures of streets and land use.
        trips_by_zone: Areas × zones: how many of the area's trips are that zone's.
    """

    shown: pd.DataFrame
    attributes: pd.DataFrame
    counts: pd.DataFrame
    trips: pd.DataFrame
    rhythm: pd.DataFrame
    streets: pd.DataFrame
    trips_by_zone: sparse.csr_array | None = None

    @classmethod
    def of(cls, sums: Aggregation) -> "Measures":
        """Measure an aggregation's areas, in the hours that its corpus sees."""
        corpus = sums.corpus
        areas = sums.areas
        zones = corpus.zones
        blank = pd.DataFrame(index=range(len(areas.table)))
        streets = blank if corpus.streets is None else _streets(sums)
        if zones is None:
            return cls(blank, blank, blank, blank, blank, streets)

        shares = zones.shares
        if areas.polygons is not None:
            shares = corpus.zone_shares(areas.polygons)
        shown, attributes = carry(corpus, areas.table, shares, areas.polygons)
        counts = attributes[zones.counts]
        if zones.trips is None:
            return cls(shown, attributes, counts, blank, blank, streets)

        trips, rhythm = _trips(zones, zones.trips, shares, corpus.hours)
        flows = zones.trips.flows
        zone_trips = (flows + flows.T).sum(axis=1)[_ZONES]
        trips_by_zone = sparse.csr_array(shares * zone_trips)
        return cls(shown, attributes, counts, trips, rhythm, streets, trips_by_zone)

    @property
    def numbers(self) -> pd.DataFrame:
        """The attributes, and the trips out and in."""
        volumes = self.trips.filter(TRIP_VOLUMES)
        return pd.concat([self.attributes, volumes], axis="columns", keys=["given", "trips"])

    @property
    def known(self) -> np.ndarray:
        """Which areas have an attribute or a trip."""
        has_attribute = self.attributes.notna().any(axis="columns")
        has_trip = (self.trips > 0).any(axis="columns")
        return (has_attribute | has_trip).to_numpy()


def _streets(sums: Aggregation) -> pd.DataFrame:
    from placelore.streets.features import street_features

    assert sums.corpus.streets is not None
    return street_features(sums.corpus.streets, _polygons(sums))


def form_of(sums: Aggregation) -> pd.DataFrame:
    """Return the built form of an aggregation's areas. Without a street map it has no columns."""
    if sums.corpus.streets is None:
        return pd.DataFrame(index=range(len(sums.areas.table)))
    from placelore.streets.features import built_form

    return built_form(sums.corpus.streets, _polygons(sums))


def _polygons(sums: Aggregation) -> np.ndarray:
    polygons = sums.areas.polygons
    return sums.corpus.geometries if polygons is None else polygons


class _TripEnds(NamedTuple):
    """The starts of the zones' trips, or their ends.

    Attributes:
        volume: How many each zone has.
        times: Zones × the hours of the week, and then its parts, as ``Trips`` keeps them.
        withheld: For each part of the week, how many in all zones have no time, for privacy.
    """

    volume: np.ndarray
    times: sparse.csr_array
    withheld: np.ndarray


def _trips(
    zones: Zones, trips: Trips, shares: sparse.csr_array, hours: np.ndarray | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the tables ``Measures.trips`` and ``Measures.rhythm``.

    Args:
        zones: The zones.
        trips: Their trips.
        shares: Areas × zones: the share of the zone that lies in the area.
        hours: A mask of the hours of the week that are seen, or None for all.
    """
    withheld_starts, withheld_ends = trips.withheld
    starts = _TripEnds(trips.flows.sum(axis=1)[_ZONES], trips.starts, withheld_starts)
    ends = _TripEnds(trips.flows.sum(axis=0)[_ZONES], trips.ends, withheld_ends)
    outgoing, rhythm_out = _volume_and_rhythm(starts, shares, hours)
    incoming, rhythm_in = _volume_and_rhythm(ends, shares, hours)

    total = outgoing + incoming
    has_trips = total > 0
    balance = (outgoing - incoming) / (total + _PRIOR_TRIPS)
    table = pd.DataFrame(
        {
            "trips out": outgoing,
            "trips in": incoming,
            "trip balance": np.where(has_trips, balance, np.nan),
            "trip km": _mean_km(zones, trips, shares),
        }
    )

    columns = {f"trips out, {part}": share for part, share in rhythm_out.items()}
    columns |= {f"trips in, {part}": share for part, share in rhythm_in.items()}
    rhythm = pd.DataFrame(columns, table.index)
    return table, rhythm.where(pd.Series(has_trips), axis="index")


def _volume_and_rhythm(
    ends: _TripEnds, shares: sparse.csr_array, hours: np.ndarray | None
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return each area's number of trips, and the share of each part of the week if that is known.

    In a period, a zone has the share of its trips that the times of its timed ones suggest.
    """
    hour_to_part = grouping(PARTS, len(PART_NAMES)).T.toarray().astype(np.float64)
    hour_seen = np.ones(HOURS) if hours is None else hours
    part_seen = hour_seen @ hour_to_part / hour_to_part.sum(axis=0)
    time_to_part = np.vstack([hour_to_part, np.eye(len(PART_NAMES))])
    hour_to_part_seen = hour_to_part * hour_seen[:, None]
    time_to_part_seen = np.vstack([hour_to_part_seen, np.diag(part_seen)])

    estimated = _estimate_withheld(ends.withheld, ends.times @ time_to_part, ends.volume)
    timed = ends.times.sum(axis=1) + estimated.sum(axis=1)
    if not timed.any():
        return shares @ ends.volume, {}

    # Each zone is given one more trip, at the usual times of all zones.
    by_part = ends.times @ time_to_part_seen + estimated * part_seen
    usual = by_part.sum(axis=0) / timed.sum()
    seen = by_part.sum(axis=1) + usual.sum()
    volume = ends.volume * seen / (timed + 1)

    rhythm = shares @ by_part + _PRIOR_TRIPS * usual
    rhythm /= np.maximum(rhythm.sum(axis=1, keepdims=True), 1e-9)
    return shares @ volume, dict(zip(PART_NAMES, rhythm.T, strict=True))


def _estimate_withheld(withheld: np.ndarray, by_part: np.ndarray, volume: np.ndarray) -> np.ndarray:
    """Estimate, as zones × parts of the week, the trips whose times the privacy rule withheld.

    Their sums by part and by zone are known, and iterative proportional fitting meets both. It
    starts from a flatter form of each zone's own rhythm, since busy times are seldom withheld.

    Args:
        withheld: How many there are in each part of the week.
        by_part: Zones × parts of the week: the trips whose times are known.
        volume: All the trips of each zone.
    """
    untimed = np.maximum(volume - by_part.sum(axis=1), 0)
    if not withheld.any() or not untimed.any():
        return np.zeros_like(by_part)

    # Some trips never had a time, so only a share of the untimed ones may have been withheld.
    by_zone = untimed * min(1, withheld.sum() / untimed.sum())
    estimate = np.sqrt(by_part + withheld / withheld.sum())
    for _ in range(_FITTING_ROUNDS):
        part_sums = np.maximum(estimate.sum(axis=0), 1e-12)
        estimate *= withheld / part_sums
        zone_sums = np.maximum(estimate.sum(axis=1), 1e-12)
        estimate *= (by_zone / zone_sums)[:, None]
    return estimate


def _mean_km(zones: Zones, trips: Trips, shares: sparse.csr_array) -> np.ndarray:
    """Return the mean length of each area's trips. One within a zone is half the zone's width."""
    flows = trips.flows[_ZONES, _ZONES]
    origin = row_numbers(flows)
    destination = flows.indices
    lat, lon = zones.table[["lat", "lon"]].to_numpy().T
    width_km = np.sqrt(zones.table["area_km2"].to_numpy())
    km = haversine_km(lat[origin], lon[origin], lat[destination], lon[destination])
    km = np.where(origin == destination, width_km[origin] / 2, km)

    flows_km = with_values(flows, flows.data * km)
    trip_count = shares @ (flows.sum(axis=0) + flows.sum(axis=1))
    total_km = shares @ (flows_km.sum(axis=0) + flows_km.sum(axis=1))
    return total_km / np.where(trip_count > 0, trip_count, np.nan)
