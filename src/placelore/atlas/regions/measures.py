"""What is known of areas apart from their places and texts: attributes, trips and streets."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.corpus.carrying import carry
from placelore.atlas.corpus.zones import PART_NAMES, PARTS, Trips, Zones
from placelore.atlas.regions.aggregation import Aggregation
from placelore.linalg import grouping, row_numbers, with_values
from placelore.spatial.sphere import haversine_km

_PRIOR_TRIPS = 10.0  # With this many trips, an area's balance and rhythm are half believed.


@dataclass(frozen=True)
class Measures:
    """A row for each area, NaN where unknown. A table has no columns if the atlas lacks that input."""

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
    """Volume, balance and length; and rhythm. In a period, a zone has the share of its trips that its times suggest."""
    to_parts = grouping(PARTS, len(PART_NAMES)).T.toarray().astype(np.float64)
    seen = np.ones(168) if hours is None else hours
    in_period = np.vstack(
        [to_parts * seen[:, None], np.diag(seen @ to_parts / to_parts.sum(axis=0))]
    )
    volumes: dict[str, np.ndarray] = {}
    rhythm: dict[str, np.ndarray] = {}
    for way, axis, times in (("out", 1, trips.starts), ("in", 0, trips.ends)):
        by_part, timed, volume = (
            times @ in_period,
            times.sum(axis=1),
            trips.flows.sum(axis=axis)[:-1],
        )
        if timed.any():
            usual = by_part.sum(axis=0) / timed.sum()
            volume = volume * (by_part.sum(axis=1) + usual.sum()) / (timed + 1)
            leaning = shares @ by_part + _PRIOR_TRIPS * usual
            leaning /= np.maximum(leaning.sum(axis=1, keepdims=True), 1e-9)
            rhythm |= {
                f"trips {way}, {part}": column
                for part, column in zip(PART_NAMES, leaning.T, strict=True)
            }
        volumes[way] = shares @ volume

    between, (lat, lon) = trips.flows[:-1, :-1], zones.table[["lat", "lon"]].to_numpy().T
    start, end = row_numbers(between), between.indices
    km = np.where(
        start == end,
        np.sqrt(zones.table["area_km2"].to_numpy()[end]) / 2,
        haversine_km(lat[start], lon[start], lat[end], lon[end]),
    )
    counted, travelled = (
        shares @ (one.sum(axis=0) + one.sum(axis=1))
        for one in (between, with_values(between, between.data * km))
    )
    total = volumes["out"] + volumes["in"]
    table = {
        "trips out": volumes["out"],
        "trips in": volumes["in"],
        "trip balance": np.where(
            total > 0, (volumes["out"] - volumes["in"]) / (total + _PRIOR_TRIPS), np.nan
        ),
        "trip km": travelled / np.where(counted > 0, counted, np.nan),
    }
    return pd.DataFrame(table), pd.DataFrame(rhythm, range(len(total))).where(
        pd.Series(total > 0), axis="index"
    )
