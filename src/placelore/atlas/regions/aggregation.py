"""Areas as the sum of the documents in them, set against what their city would lead one to expect.

Places and cells of texts have different habits (people post from bars more than from banks), so each is compared with
its own sort in its own city, and only then are they added.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.zones import PARTS
from placelore.atlas.regions.surroundings import Surroundings, find_cities, nearest_city
from placelore.linalg import grouping, scaled
from placelore.settings import checked, number
from placelore.spatial.sphere import EARTH_RADIUS_KM, in_km
from placelore.storage import saved

_CORNERS = 12  # Of the polygon that stands for the surroundings of a point.


@saved("atlas.aggregation_settings")
class AggregationSettings:
    thin: float = number(
        10.0, 1e-6, 10**6
    )  # A region with less evidence than this, counted in places, is thin.
    city_regions: int = number(
        8, 1, 10**6
    )  # Fewer regions say little about what is usual, so all the data does.
    city_km: float = number(
        40.0, 1, 10**4
    )  # Groups of regions that lie this far apart are different cities.
    cell_weight: float = number(0.25, 1e-9, 100)
    cell_power: float = number(
        0.2, 0, 1
    )  # A busy cell probably holds more venues, but far from in proportion.
    surroundings_km: float = number(0.7, 0.01, 100)
    prior_scores: float = number(
        0.5, 1e-6, 1000
    )  # In each category, the surroundings count as this expected score.
    prior_documents: float = number(3.0, 1e-6, 1000)  # In a vector, they count as this many places.


@saved("atlas.reference")
class Reference:
    """What areas are set against. Regions that are inferred later do not change it."""

    settings: AggregationSettings
    coverage: (
        np.ndarray
    )  # How often each document counts towards what is usual: once for each region that holds it.
    cities: np.ndarray  # Their centres, in kilometres.

    @classmethod
    def of(cls, corpus: Corpus, settings: AggregationSettings) -> "Reference":
        filled = np.diff(corpus.members.indptr) > 0
        coverage = corpus.members.sum(axis=0) + (
            1e-3 if filled.sum() >= settings.city_regions else 1e3
        )
        if corpus.zones is not None:
            filled |= np.diff(corpus.zones.shares.indptr) > 0
        centres = in_km(corpus.regions["lat"], corpus.regions["lon"])[filled]
        return cls(
            settings,
            coverage.astype(np.float32),
            find_cities(centres, settings.city_regions, settings.city_km),
        )


@dataclass(frozen=True)
class Areas:
    """What to describe: the corpus's regions, new ones, or the surroundings of points."""

    table: pd.DataFrame  # lat, lon, area_km2
    members: sparse.csr_array | Surroundings  # Areas × documents.
    overlap: sparse.csr_array | None = (
        None  # For new areas: their share of likeness to each of the corpus's regions,
    )
    polygons: np.ndarray | None = None  # and their outlines, if the corpus has zones or streets.

    @classmethod
    def round_points(
        cls, corpus: Corpus, lat: np.ndarray, lon: np.ndarray, radius_m: float
    ) -> "Areas":
        """A document's weight falls with distance, to a seventh at the radius."""
        km = checked("radius_m", radius_m, 20, 20_000) / 1000
        table = pd.DataFrame({"lat": lat, "lon": lon, "area_km2": np.pi * km**2 / 2})
        members = Surroundings(in_km(lat, lon), corpus.points, km / 2)
        polygons = None
        if corpus.zones is not None or corpus.streets is not None:
            import shapely

            from placelore.spatial.shapes import mended

            turn = np.degrees(km / EARTH_RADIUS_KM) * np.exp(
                2j * np.pi * np.arange(_CORNERS) / _CORNERS
            )
            turn *= np.sqrt(
                np.pi / _CORNERS / np.sin(2 * np.pi / _CORNERS)
            )  # So that it has the same area.
            y, x = table[["lat"]].to_numpy(), table[["lon"]].to_numpy()
            polygons = shapely.polygons(
                np.dstack([x + turn.real / np.cos(np.radians(y)), y + turn.imag])
            )
            west, _, east, _ = shapely.bounds(polygons).T
            over_antimeridian = (west < -180) | (east > 180)
            polygons[over_antimeridian] = mended(polygons[over_antimeridian])
        return cls(table, members, sparse.csr_array((len(table), len(corpus.regions))), polygons)


class Aggregation:
    """Sums of documents over areas and their surroundings."""

    def __init__(self, corpus: Corpus, reference: Reference, areas: Areas | None = None) -> None:
        self.corpus, self.reference, self.settings = corpus, reference, reference.settings
        self.areas = areas or Areas(corpus.regions, corpus.members)
        self.is_cell = np.arange(len(corpus.places) + len(corpus.cells)) >= len(corpus.places)
        self._around: dict[float, Surroundings] = {}

    @cached_property
    def whole(self) -> "Aggregation":
        """The same areas over all hours."""
        return (
            self
            if self.corpus.hours is None
            else Aggregation(self.corpus.whole, self.reference, self.areas)
        )

    @cached_property
    def centres(self) -> np.ndarray:
        return in_km(self.areas.table["lat"], self.areas.table["lon"])

    @cached_property
    def all_hours(self) -> np.ndarray:
        """Each document's weight, where a place is one."""
        cells = (
            self.settings.cell_weight
            * self.corpus.cells["texts"].to_numpy() ** self.settings.cell_power
        )
        return np.concatenate([np.ones(len(self.corpus.places)), cells]).astype(np.float32)

    @cached_property
    def weights(self) -> np.ndarray:
        """The same, shared out to the hours that the corpus sees."""
        weights = self.all_hours.copy()
        weights[self.is_cell] *= self.corpus.cell_texts / self.corpus.cells["texts"].to_numpy()
        return weights

    @cached_property
    def groups(self) -> sparse.csr_array:
        """Documents × (city, source)."""
        cities = self.reference.cities
        return scaled(
            grouping(2 * nearest_city(self.corpus.points, cities) + self.is_cell, 2 * len(cities))
        ).T.tocsr()

    @cached_property
    def texts_by_part(self) -> sparse.csr_array:
        """Documents × parts of the week: the texts that the corpus sees."""
        return sparse.csr_array(
            np.pad(self.corpus.texts_by(PARTS), ((len(self.corpus.places), 0), (0, 0)))
        )

    def around(self, sigma_km: float | None = None) -> Surroundings:
        sigma_km = sigma_km or self.settings.surroundings_km
        if sigma_km not in self._around:
            self._around[sigma_km] = Surroundings(self.centres, self.corpus.points, sigma_km)
        return self._around[sigma_km]

    def usual(self, values: np.ndarray | sparse.csr_array) -> np.ndarray:
        """(City, source) × columns: the mix of scores, or the mean vector, over the atlas's own regions together."""
        mass = (
            values.any(axis=1).astype(np.float32)
            if isinstance(values, np.ndarray)
            else values.sum(axis=1)
        )
        counted = scaled(self.groups, self.all_hours * self.reference.coverage).T
        return (dense(counted @ values) / np.maximum(counted @ mass, 1e-9)[:, None]).astype(
            np.float32
        )

    def totals(
        self, over: sparse.csr_array | Surroundings, scores: sparse.csr_array, usual: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The weighted sum of the scores, and what it would be if the documents were like any in their city."""
        expected = dense(over @ scaled(self.groups, self.weights * scores.sum(axis=1))) @ usual
        return dense(over @ scaled(scores, self.weights)), expected

    def location_quotient(self, scores: sparse.csr_array, usual: np.ndarray) -> np.ndarray:
        """Areas × columns: scores over expected scores. An area with few leans on its surroundings; with none, NaN."""
        strength = self.settings.prior_scores
        near, near_expected = self.totals(self.around(), scores, usual)
        seen, expected = self.totals(self.areas.members, scores, usual)
        prior = (near + 2 * strength) / (near_expected + 2 * strength)
        quotient = (seen + strength * prior) / (expected + strength)
        quotient[:, ~usual.any(axis=0)] = 0
        return np.where(seen.any(axis=1, keepdims=True), quotient, np.nan)

    def profile(
        self,
        all_hours: sparse.csr_array,
        in_period: sparse.csr_array,
        usual: np.ndarray | None = None,
    ) -> np.ndarray:
        """Areas × categories, from the documents' scores.

        Places have no hours, so for a period the all-hours profile is tilted by how the texts of that period differ
        from those of all hours.
        """
        usual = self.whole.usual(all_hours) if usual is None else usual
        quotient = self.whole.location_quotient(all_hours, usual)
        if self is self.whole:
            return quotient
        during = self.location_quotient(scaled(in_period, self.is_cell), usual)
        always = self.whole.location_quotient(scaled(all_hours, self.is_cell), usual)
        return quotient * np.divide(
            during, always, out=np.where(np.isnan(during), np.nan, 1.0), where=always > 0
        )

    def offsets(self, vectors: np.ndarray, usual: np.ndarray) -> np.ndarray:
        """How each document's vector differs from the usual one."""
        return (vectors - self.groups @ usual) * vectors.any(axis=1, keepdims=True)

    def residual(self, offsets: np.ndarray) -> np.ndarray:
        """Areas × dimensions: the mean offset of their documents. Thin areas lean on near ones."""
        prior = self.settings.prior_documents
        offsets = offsets * self.weights[:, None]
        near = self.around() @ offsets / (self.around() @ self.weights + prior)[:, None]
        evidence = (self.areas.members @ self.weights)[:, None]
        return (self.areas.members @ offsets + prior * near) / (evidence + prior) * (evidence > 0)

    def counts(self, measured: np.ndarray | bool = False) -> pd.DataFrame:
        """How much each area holds: places, texts, evidence, thin, city.

        One that is ``measured``, by attributes or trips, has the evidence of one place at least. Where those are all
        that an atlas has, it is not thin.
        """
        members, no_places = self.areas.members, np.zeros(len(self.corpus.places))
        texts, evidence = (
            members @ np.concatenate([no_places, self.corpus.cell_texts]),
            members @ self.weights,
        )
        # Many texts at a few spots tell more than their weight in the mix.
        busy = members @ np.concatenate([no_places, np.log1p(self.corpus.cell_texts) / 4])
        return pd.DataFrame(
            {
                "places": (members @ (~self.is_cell).astype(np.float64)).round().astype(np.int64),
                "texts": np.ceil(texts - 0.01 - 1e-6 * texts).clip(0).astype(np.int64),
                "evidence": np.maximum(evidence, measured),
                "thin": (evidence + busy < self.settings.thin)
                & ~(measured & np.bool_(not len(self.weights))),
                "city": nearest_city(self.centres, self.reference.cities) + 1,
            }
        )


def dense(matrix: np.ndarray | sparse.sparray) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
