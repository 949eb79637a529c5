"""Regions as the sum of what is in them, set against what their city would lead one to expect.

Places and cells of texts are both *documents*. The two sources have different habits (people post from bars more than
from banks), so each is compared with its own kind in its own city, and only then are they added.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.city import City
from placelore.atlas.surroundings import Surroundings, in_km, nearest_city
from placelore.linalg import grouping, scaled
from placelore.settings import checked

THIN = 10.0  # A region with less evidence than this, counted in places, is marked as thin.
MIN_REGIONS = 8  # Fewer regions than this say little about what is usual, so all the data does.
_CELL_WEIGHT = 0.25
_CELL_POWER = 0.2  # A busy cell probably holds more venues, but far from in proportion.
_LEAN_KM = 0.7
_PRIOR_VOTES = 0.5  # In each category, the surroundings count as this many expected votes.
PRIOR_DOCUMENTS = 3.0  # In a vector, they count as this many places.


@dataclass(frozen=True)
class Areas:
    """Regions to describe: those of the city, or new ones."""

    table: pd.DataFrame  # lat, lon, area_km2
    members: sparse.csr_array | Surroundings  # Regions × documents.
    overlap: sparse.csr_array | None = None  # For new regions: their share of likeness to each of the city's own.


class Pool:
    """Sums of documents over areas and their surroundings."""

    def __init__(self, city: City, areas: Areas | None = None) -> None:
        self.city, self.areas = city, areas or Areas(city.regions, city.members)
        self.is_cell = np.arange(len(city.places) + len(city.cells)) >= len(city.places)
        self._around: dict[float, Surroundings] = {}

    @cached_property
    def whole(self) -> "Pool":
        """The same areas over all hours."""
        return self if self.city.hours is None else Pool(self.city.during(None), self.areas)

    @cached_property
    def points(self) -> np.ndarray:
        return in_km(*self.city.positions)

    @cached_property
    def centres(self) -> np.ndarray:
        return in_km(self.areas.table["lat"], self.areas.table["lon"])

    @cached_property
    def all_hours(self) -> np.ndarray:
        """Each document's weight, where a place is one."""
        texts = self.city.cells["texts"].to_numpy()
        return np.concatenate([np.ones(len(self.city.places)), _CELL_WEIGHT * texts**_CELL_POWER]).astype(np.float32)

    @cached_property
    def weights(self) -> np.ndarray:
        """The same, shared out to the hours that the city sees."""
        weights = self.all_hours.copy()
        weights[self.is_cell] *= self.city.cell_texts / self.city.cells["texts"].to_numpy()
        return weights

    @cached_property
    def groups(self) -> sparse.csr_array:
        """Documents × (city, source)."""
        centres = self.city.store["city_centres"]
        return scaled(grouping(2 * nearest_city(self.points, centres) + self.is_cell, 2 * len(centres))).T.tocsr()

    def around(self, sigma_km: float | None = None) -> Surroundings:
        sigma_km = sigma_km or _LEAN_KM
        if sigma_km not in self._around:
            self._around[sigma_km] = Surroundings(self.centres, self.points, sigma_km)
        return self._around[sigma_km]

    def usual(self, values: np.ndarray | sparse.csr_array) -> np.ndarray:
        """(City, source) × columns: the mix of votes, or the mean vector, over the atlas's own regions pooled."""
        mass = values.any(axis=1).astype(np.float32) if isinstance(values, np.ndarray) else values.sum(axis=1)
        counted = scaled(self.groups, self.all_hours * self.city.store["coverage"]).T
        return (dense(counted @ values) / np.maximum(counted @ mass, 1e-9)[:, None]).astype(np.float32)

    def tally(
        self, over: sparse.csr_array | Surroundings, votes: sparse.csr_array, usual: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The weighted sum of the votes, and what that sum would be if the documents were like any in their city."""
        expected = dense(over @ scaled(self.groups, self.weights * votes.sum(axis=1))) @ usual
        return dense(over @ scaled(votes, self.weights)), expected

    def lift(self, votes: sparse.csr_array, usual: np.ndarray) -> np.ndarray:
        """Areas × columns: votes over expected votes.

        An area with few leans on its surroundings; one with none is NaN.
        """
        near, near_expected = self.tally(self.around(), votes, usual)
        seen, expected = self.tally(self.areas.members, votes, usual)
        prior = (near + 2 * _PRIOR_VOTES) / (near_expected + 2 * _PRIOR_VOTES)
        lift = (seen + _PRIOR_VOTES * prior) / (expected + _PRIOR_VOTES)
        lift[:, ~usual.any(axis=0)] = 0
        return np.where(seen.any(axis=1, keepdims=True), lift, np.nan)

    def departure(self, vectors: np.ndarray, usual: np.ndarray) -> np.ndarray:
        """Areas × dimensions: how the documents' vectors differ from the usual ones. Thin areas lean on near ones."""
        offsets = (vectors - self.groups @ usual) * (self.weights * vectors.any(axis=1))[:, None]
        near = self.around() @ offsets / (self.around() @ self.weights + PRIOR_DOCUMENTS)[:, None]
        evidence = (self.areas.members @ self.weights)[:, None]
        own = (self.areas.members @ offsets + PRIOR_DOCUMENTS * near) / (evidence + PRIOR_DOCUMENTS)
        return own * (evidence > 0)

    def counts(self) -> pd.DataFrame:
        """How much each area holds."""
        members, count = self.areas.members, len(self.city.places)
        texts = members @ np.concatenate([np.zeros(count), self.city.cell_texts])
        evidence = members @ self.weights
        return pd.DataFrame(
            {
                "places": (members @ (~self.is_cell).astype(np.float64)).round().astype(np.int64),
                "texts": np.ceil(texts - 0.01 - 1e-6 * texts).clip(0).astype(np.int64),
                "evidence": evidence,
                # Many texts at a few spots tell more than their weight in the mix.
                "thin": (evidence + members @ np.concatenate([np.zeros(count), np.log1p(self.city.cell_texts) / 4]))
                < THIN,
                "city": nearest_city(self.centres, self.city.store["city_centres"]) + 1,
            }
        )


def round_points(city: City, lat: np.ndarray, lon: np.ndarray, radius_m: float) -> Pool:
    """The surroundings of points as areas. A document's weight falls with distance, to a seventh at the radius."""
    km = checked("radius_m", radius_m, 20, 20_000) / 1000
    table = pd.DataFrame({"lat": lat, "lon": lon, "area_km2": np.pi * km**2 / 2})
    members = Surroundings(in_km(lat, lon), in_km(*city.positions), km / 2)
    return Pool(city, Areas(table, members, sparse.csr_array((len(table), len(city.regions)))))


def dense(matrix: np.ndarray | sparse.sparray) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def coverage(city: City) -> np.ndarray:
    """How often each document counts towards what is usual: once for each region that holds it."""
    filled = np.count_nonzero(np.diff(city.members.indptr))
    return (city.members.sum(axis=0) + (1e-3 if filled >= MIN_REGIONS else 1e3)).astype(np.float32)


def profile(pool: Pool, all_hours: sparse.csr_array, in_period: sparse.csr_array) -> np.ndarray:
    """Areas × categories, from the documents' votes.

    Places have no hours, so for a period the all-hours profile is tilted by how the texts of that period differ from
    those of all hours.
    """
    whole = pool.whole
    usual = whole.usual(all_hours)
    lift = whole.lift(all_hours, usual)
    if pool is whole:
        return lift
    during, always = (
        one.lift(scaled(votes, pool.is_cell), usual) for one, votes in ((pool, in_period), (whole, all_hours))
    )
    return lift * np.divide(during, always, out=np.where(np.isnan(during), np.nan, 1.0), where=always > 0)
