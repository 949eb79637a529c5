"""What is known of areas apart from their places and texts: attributes, trips and streets."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.corpus.carrying import carry
from placelore.atlas.corpus.zones import HOURS, PART_NAMES, PARTS, Trips, Zones
from placelore.atlas.regions.aggregation import Aggregation
from placelore.linalg import grouping, row_numbers, with_values
from placelore.spatial.sphere import haversine_km

_PRIOR_TRIPS = 10.0  # With this many trips, an area's balance and rhythm are half believed.
_FITTING_ROUNDS = 10


@dataclass(frozen=True)
class Measures:
    """A row for each area, NaN where unknown. A table of an absent input has no columns."""

    shown: pd.DataFrame  # The attributes as users see them, without totals that lack a part.
    attributes: pd.DataFrame  # The same, with estimates for those.
    counts: pd.DataFrame  # The attributes that are amounts.
    trips: pd.DataFrame  # trips out, trips in, trip balance, trip km
    rhythm: pd.DataFrame  # The share of the trips out, and of those in, in each part of the week.
    streets: pd.DataFrame
    trips_by_zone: sparse.csr_array | None = (
        None  # Areas × zones: how many of the area's trips are that zone's.
    )

    @classmethod
    def of(cls, sums: Aggregation) -> "Measures":
        zones, streets, areas = sums.corpus.zones, sums.corpus.streets, sums.areas
        shown = attributes = counts = trips = rhythm = ground = pd.DataFrame(
            index=range(len(areas.table))
        )
        by_zone = None
        if zones is not None:
            shares = (
                zones.shares
                if areas.polygons is None
                else zones.shares_of(sums.corpus, areas.polygons)
            )
            shown, attributes = carry(sums.corpus, areas.table, shares, areas.polygons)
            counts = attributes[zones.counts]
            if zones.trips is not None:
                trips, rhythm = _trips(zones, zones.trips, shares, sums.corpus.hours)
                both_ways = zones.trips.flows + zones.trips.flows.T
                by_zone = sparse.csr_array(shares * both_ways.sum(axis=1)[:-1])
        if streets is not None:
            from placelore.streets.features import street_features

            ground = street_features(
                streets, sums.corpus.geometries if areas.polygons is None else areas.polygons
            )
        return cls(shown, attributes, counts, trips, rhythm, ground, by_zone)

    @property
    def numbers(self) -> pd.DataFrame:
        """The attributes, and the trips out and in."""
        return pd.concat(
            [self.attributes, self.trips.filter(["trips out", "trips in"])],
            axis=1,
            keys=["given", "trips"],
        )

    @property
    def known(self) -> np.ndarray:
        """Which areas have an attribute or a trip."""
        return (
            self.attributes.notna().any(axis="columns") | (self.trips > 0).any(axis="columns")
        ).to_numpy()


def _trips(
    zones: Zones, trips: Trips, shares: sparse.csr_array, hours: np.ndarray | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Volume, balance and length; and rhythm.

    In a period, a zone has the share of its trips that its times suggest.
    """
    to_parts = grouping(PARTS, len(PART_NAMES)).T.toarray().astype(np.float64)
    seen = np.ones(HOURS) if hours is None else hours
    part_seen = seen @ to_parts / to_parts.sum(axis=0)
    whole_week = np.vstack([to_parts, np.eye(len(PART_NAMES))])
    in_period = np.vstack([to_parts * seen[:, None], np.diag(part_seen)])
    withheld_starts, withheld_ends = trips.withheld
    ways = {
        "out": (trips.flows.sum(axis=1)[:-1], trips.starts, withheld_starts),
        "in": (trips.flows.sum(axis=0)[:-1], trips.ends, withheld_ends),
    }
    volumes: dict[str, np.ndarray] = {}
    rhythm: dict[str, np.ndarray] = {}
    for way, (volume, times, withheld) in ways.items():
        estimated = _shared_out(withheld, times @ whole_week, volume)
        by_part = times @ in_period + estimated * part_seen
        timed = times.sum(axis=1) + estimated.sum(axis=1)
        if timed.any():
            usual = by_part.sum(axis=0) / timed.sum()
            volume = volume * (by_part.sum(axis=1) + usual.sum()) / (timed + 1)
            leaning = shares @ by_part + _PRIOR_TRIPS * usual
            leaning /= np.maximum(leaning.sum(axis=1, keepdims=True), 1e-9)
            for part, column in zip(PART_NAMES, leaning.T, strict=True):
                rhythm[f"trips {way}, {part}"] = column
        volumes[way] = shares @ volume

    total = volumes["out"] + volumes["in"]
    balance = (volumes["out"] - volumes["in"]) / (total + _PRIOR_TRIPS)
    table = {
        "trips out": volumes["out"],
        "trips in": volumes["in"],
        "trip balance": np.where(total > 0, balance, np.nan),
        "trip km": _mean_km(zones, trips, shares),
    }
    rhythms = pd.DataFrame(rhythm, range(len(total)))
    return pd.DataFrame(table), rhythms.where(pd.Series(total > 0), axis="index")


def _shared_out(withheld: np.ndarray, by_part: np.ndarray, volume: np.ndarray) -> np.ndarray:
    """Zones × parts of the week: an estimate of the trips whose times the privacy rule withheld.

    Their sums by part and by zone are known, and iterative proportional fitting meets both. It
    starts from a flatter form of each zone's own rhythm, since busy times are seldom withheld.
    """
    untimed = np.maximum(volume - by_part.sum(axis=1), 0)
    if not withheld.any() or not untimed.any():
        return np.zeros_like(by_part)
    by_zone = untimed * min(1, withheld.sum() / untimed.sum())
    estimate = np.sqrt(by_part + withheld / withheld.sum())
    for _ in range(_FITTING_ROUNDS):
        estimate *= withheld / np.maximum(estimate.sum(axis=0), 1e-12)
        estimate *= (by_zone / np.maximum(estimate.sum(axis=1), 1e-12))[:, None]
    return estimate


def _mean_km(zones: Zones, trips: Trips, shares: sparse.csr_array) -> np.ndarray:
    """The mean length of each area's trips. One within a zone is half as long as the zone."""
    between = trips.flows[:-1, :-1]
    lat, lon = zones.table[["lat", "lon"]].to_numpy().T
    start = row_numbers(between)
    end = between.indices
    km = np.where(
        start == end,
        np.sqrt(zones.table["area_km2"].to_numpy()[end]) / 2,
        haversine_km(lat[start], lon[start], lat[end], lon[end]),
    )
    lengths = with_values(between, between.data * km)
    counted = shares @ (between.sum(axis=0) + between.sum(axis=1))
    travelled = shares @ (lengths.sum(axis=0) + lengths.sum(axis=1))
    return travelled / np.where(counted > 0, counted, np.nan)
