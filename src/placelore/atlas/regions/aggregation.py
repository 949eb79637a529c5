"""Areas as the sum of the documents in them, set against what their city would lead one to expect.

A *document* is a place or a cell of texts, and those are the two *sources*. They have different
habits, as people post from bars more than from banks. So each document is compared with its own
*stratum*, which is its source in its city, and only then are they added up.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.evidence import CELL_POWER, CELL_WEIGHT, THIN, of_busy_cells
from placelore.atlas.corpus.zones import PARTS
from placelore.atlas.regions.surroundings import Surroundings, find_cities, nearest_city
from placelore.linalg import grouping, scaled
from placelore.settings import checked, number
from placelore.spatial.sphere import EARTH_RADIUS_KM, in_km
from placelore.storage import saved

_SOURCES = 2  # Places and cells.
_CORNERS = 12  # Of the polygon that stands for the surroundings of a point.
_LEAST_RADIUS_M = 20
_MOST_RADIUS_M = 20_000
# Every document counts this much towards what is usual, beside once for each region that holds it:
# next to nothing where there are enough regions to go by, and far more than those where not.
_BASE_COVERAGE = 1e-3
_BASE_COVERAGE_WITH_FEW_REGIONS = 1e3
# A count of texts is a sum of shares, and is rounded up unless it is only this far over.
_ABSOLUTE_ROUNDING = 0.01
_RELATIVE_ROUNDING = 1e-6
_DOCUMENTS_A_REGION = 20  # A full cell of the grid counts as a region for each so many.


@saved("atlas.aggregation_settings")
class AggregationSettings:
    """How places and cells of texts are added up over an area.

    Attributes:
        thin: A region with less evidence than this, counted in places, is marked as thin.
        city_regions: The fewest regions that make a city. In an atlas with fewer, all the data
            decides what is usual, and not only what lies in the regions.
        city_km: Groups of regions that lie this many kilometres apart are different cities.
        cell_weight: The weight of a cell with one text, where a place weighs 1.
        cell_power: A cell's weight grows as its number of texts to this power. A busy cell probably
            holds more venues, but far from in proportion.
        surroundings_km: The standard deviation, in kilometres, of the Gaussian surroundings on
            which an area with little evidence leans.
        prior_scores: In each category of a profile, the surroundings count as this much expected
            score.
        prior_documents: In a region's vectors, the surroundings count as this many places.
    """

    thin: float = number(THIN, 1e-6, 10**6)
    city_regions: int = number(8, 1, 10**6)
    city_km: float = number(40.0, 1, 10**4)
    cell_weight: float = number(CELL_WEIGHT, 1e-9, 100)
    cell_power: float = number(CELL_POWER, 0, 1)
    surroundings_km: float = number(0.7, 0.01, 100)
    prior_scores: float = number(0.5, 1e-6, 1000)
    prior_documents: float = number(3.0, 1e-6, 1000)


@saved("atlas.reference")
class Reference:
    """What areas are set against. Regions that are inferred later do not change it.

    Attributes:
        settings: How documents are added up.
        coverage: How often each document counts towards what is usual, which is about once for
            each region that holds it.
        cities: Cities × 3: their centres, in kilometres.
    """

    settings: AggregationSettings
    coverage: np.ndarray
    cities: np.ndarray

    @classmethod
    def of(cls, corpus: Corpus, settings: AggregationSettings) -> "Reference":
        """Make the reference of a corpus's own regions."""
        filled = np.diff(corpus.members.indptr) > 0
        has_enough = filled.sum() >= settings.city_regions
        base = _BASE_COVERAGE if has_enough else _BASE_COVERAGE_WITH_FEW_REGIONS
        coverage = corpus.members.sum(axis=0) + base

        if corpus.zones is not None:
            filled |= np.diff(corpus.zones.shares.indptr) > 0
        centres = in_km(corpus.regions["lat"], corpus.regions["lon"])
        # A grid that suits one city may put all of a smaller one in a few cells.
        held = corpus.members.sum(axis=1) * corpus.on_grid
        sizes = np.maximum(held // _DOCUMENTS_A_REGION, 1)[filled]
        cities = find_cities(centres[filled], sizes, settings.city_regions, settings.city_km)
        return cls(settings, coverage.astype(np.float32), cities)


@dataclass(frozen=True)
class Areas:
    """What to describe: the corpus's regions, new ones, or the surroundings of points.

    Attributes:
        table: A row for each area, with the columns lat, lon and area_km2.
        members: Areas × documents: how much of each document lies in each area.
        overlap: Areas × the corpus's regions: weights that favour the regions on the same ground.
            It is None for the corpus's own regions.
        polygons: The outlines of new areas, which are needed if the corpus has zones or streets.
    """

    table: pd.DataFrame
    members: sparse.csr_array | Surroundings
    overlap: sparse.csr_array | None = None
    polygons: np.ndarray | None = None

    @classmethod
    def round_points(
        cls, corpus: Corpus, lat: np.ndarray, lon: np.ndarray, radius_m: float
    ) -> "Areas":
        """Make an area round each point. A document's weight falls to a seventh at the radius."""
        radius_km = checked("radius_m", radius_m, _LEAST_RADIUS_M, _MOST_RADIUS_M) / 1000
        members = Surroundings(in_km(lat, lon), corpus.points, sigma_km=radius_km / 2)

        # The Gaussian takes in as much as half of the disc would.
        area_km2 = np.pi * radius_km**2 / 2
        table = pd.DataFrame({"lat": lat, "lon": lon, "area_km2": area_km2})
        polygons = None
        if corpus.zones is not None or corpus.streets is not None:
            polygons = _outlines(table, radius_km)
        no_overlap = sparse.csr_array((len(table), len(corpus.regions)))
        return cls(table, members, no_overlap, polygons)


def _outlines(points: pd.DataFrame, radius_km: float) -> np.ndarray:
    """Make a regular polygon round each lat and lon, with half of the area of a disc."""
    import shapely

    from placelore.spatial.shapes import mended

    radius_degrees = np.degrees(radius_km / EARTH_RADIUS_KM)
    # A sector of a disc has the area r² × angle / 2, and one of a polygon r² × sin(angle) / 2.
    sector = 2 * np.pi / _CORNERS
    shrinking = np.sqrt(sector / 2 / np.sin(sector))
    angles = 2 * np.pi * np.arange(_CORNERS) * (1 / _CORNERS)
    east = radius_degrees * np.cos(angles) * shrinking
    north = radius_degrees * np.sin(angles) * shrinking

    lat = points[["lat"]].to_numpy()
    lon = points[["lon"]].to_numpy()
    corner_lon = lon + east / np.cos(np.radians(lat))
    corner_lat = lat + north
    polygons = shapely.polygons(np.dstack([corner_lon, corner_lat]))

    over_antimeridian = (np.abs(corner_lon) > 180).any(axis=1)
    polygons[over_antimeridian] = mended(polygons[over_antimeridian])
    return polygons


class Totals(NamedTuple):
    """Areas × columns: sums of scores, and what they would be if each document were a usual one."""

    seen: np.ndarray
    expected: np.ndarray


class Aggregation:
    """Sums of a corpus's documents over some areas and their surroundings.

    Attributes:
        corpus: The documents, in all hours or in a period.
        reference: What the areas are set against.
        settings: The reference's settings.
        areas: The areas, which are the corpus's regions unless others are given.
        is_cell: Which documents are cells of texts. They follow the places.
    """

    def __init__(self, corpus: Corpus, reference: Reference, areas: Areas | None = None) -> None:
        self.corpus = corpus
        self.reference = reference
        self.settings = reference.settings
        self.areas = areas or Areas(corpus.regions, corpus.members)
        document_count = len(corpus.places) + len(corpus.cells)
        self.is_cell = np.arange(document_count) >= len(corpus.places)
        self._surroundings: dict[float, Surroundings] = {}

    @cached_property
    def whole(self) -> "Aggregation":
        """The same areas over all hours."""
        if self.corpus.hours is None:
            return self
        return Aggregation(self.corpus.whole, self.reference, self.areas)

    @cached_property
    def centres(self) -> np.ndarray:
        """Areas × 3: their centres, in kilometres."""
        return in_km(self.areas.table["lat"], self.areas.table["lon"])

    @cached_property
    def all_hour_weights(self) -> np.ndarray:
        """Each document's weight over all hours, where a place weighs one."""
        texts = self.corpus.cells["texts"].to_numpy()
        cell_weights = self.settings.cell_weight * texts**self.settings.cell_power
        return self.by_document(1, cell_weights).astype(np.float32)

    @cached_property
    def weights(self) -> np.ndarray:
        """Each document's weight in the hours that the corpus sees."""
        share_seen = self.corpus.cell_texts / self.corpus.cells["texts"].to_numpy()
        weights = self.all_hour_weights.copy()
        weights[self.is_cell] *= share_seen
        return weights

    @cached_property
    def texts_by_part(self) -> sparse.csr_array:
        """Documents × parts of the week: the texts that the corpus sees."""
        blank_places = ((len(self.corpus.places), 0), (0, 0))
        return sparse.csr_array(np.pad(self.corpus.texts_by(PARTS), blank_places))

    @cached_property
    def _strata(self) -> sparse.csr_array:
        """Documents × strata, with a one for each document's own."""
        cities = self.reference.cities
        stratum = _SOURCES * nearest_city(self.corpus.points, cities) + self.is_cell
        members = grouping(stratum, _SOURCES * len(cities))
        return members.astype(np.float32).T.tocsr()

    def by_document(self, of_places: float, of_cells: np.ndarray | pd.Series) -> np.ndarray:
        """Return a value for each document, from one for all places and one for each cell."""
        places = np.full(len(self.corpus.places), of_places, np.float64)
        return np.concatenate([places, of_cells])

    def weights_by_source(self) -> np.ndarray:
        """Return documents × 2: each one's weight as a place, and as a cell. One of them is 0."""
        sources = np.column_stack([~self.is_cell, self.is_cell])
        return sources * self.weights[:, None]

    def inside(self, values: np.ndarray | sparse.csr_array) -> np.ndarray:
        """Sum the documents' values over each area."""
        return dense(self.areas.members @ values)

    def around(self, sigma_km: float | None = None) -> Surroundings:
        """Return the areas' Gaussian surroundings, of a given width or of ``surroundings_km``."""
        sigma_km = sigma_km or self.settings.surroundings_km
        if sigma_km not in self._surroundings:
            self._surroundings[sigma_km] = Surroundings(self.centres, self.corpus.points, sigma_km)
        return self._surroundings[sigma_km]

    def usual(self, values: np.ndarray | sparse.csr_array) -> np.ndarray:
        """Work out what is usual in each stratum, over the atlas's own regions together.

        Args:
            values: Documents × columns: sparse scores, or dense vectors.

        Returns:
            Strata × columns: the mix of the scores, or the mean of the vectors that are not zero.
        """
        if isinstance(values, np.ndarray):
            mass = values.any(axis=1).astype(np.float32)
        else:
            mass = values.sum(axis=1)
        counted = scaled(self._strata, self.all_hour_weights * self.reference.coverage).T
        stratum_mass = np.maximum(counted @ mass, 1e-9)
        usual = dense(counted @ values) / stratum_mass[:, None]
        return usual.astype(np.float32)

    def totals(
        self, over: sparse.csr_array | Surroundings, scores: sparse.csr_array, usual: np.ndarray
    ) -> Totals:
        """Sum the documents' weighted scores, as they are and as their strata would have them.

        Args:
            over: Areas × documents: the areas' members, or their surroundings.
            scores: Documents × columns.
            usual: Strata × columns: the usual mix of those scores.
        """
        mass = self.weights * scores.sum(axis=1)
        mass_by_stratum = dense(over @ scaled(self._strata, mass))
        seen = dense(over @ scaled(scores, self.weights))
        return Totals(seen, expected=mass_by_stratum @ usual)

    def profile(
        self,
        all_hours: sparse.csr_array,
        in_period: sparse.csr_array,
        usual: np.ndarray | None = None,
    ) -> np.ndarray:
        """Work out how much of each category the areas have, against what is usual in their city.

        Places have no hours. So for a period, the profile of all hours is tilted by how the texts
        of that period differ from those of all hours.

        Args:
            all_hours: Documents × categories: their scores over all hours.
            in_period: The same in the hours that the corpus sees.
            usual: Strata × categories: the usual mix, if it is known already.

        Returns:
            Areas × categories: location quotients, which are NaN for an area without scores.
        """
        whole = self.whole
        if usual is None:
            usual = whole.usual(all_hours)
        quotient = whole._location_quotient(all_hours, usual)
        if self is whole:
            return quotient

        texts_in_period = self._location_quotient(scaled(in_period, self.is_cell), usual)
        texts_always = whole._location_quotient(scaled(all_hours, self.is_cell), usual)
        tilt = np.where(np.isnan(texts_in_period), np.nan, 1.0)
        np.divide(texts_in_period, texts_always, out=tilt, where=texts_always > 0)
        return quotient * tilt

    def _location_quotient(self, scores: sparse.csr_array, usual: np.ndarray) -> np.ndarray:
        """Divide the areas' scores by the expected ones. One with few leans on its surroundings.

        With s for ``prior_scores``:

            prior    = (seen round about + 2s) / (expected round about + 2s)
            quotient = (seen + s × prior) / (expected + s)
        """
        strength = self.settings.prior_scores
        near = self.totals(self.around(), scores, usual)
        prior = (near.seen + 2 * strength) / (near.expected + 2 * strength)
        inside = self.totals(self.areas.members, scores, usual)
        quotient = (inside.seen + strength * prior) / (inside.expected + strength)

        found_nowhere = ~usual.any(axis=0)
        quotient[:, found_nowhere] = 0
        has_scores = inside.seen.any(axis=1, keepdims=True)
        return np.where(has_scores, quotient, np.nan)

    def offsets(self, vectors: np.ndarray, usual: np.ndarray) -> np.ndarray:
        """Take its stratum's usual vector from each document's. A vector of zeros stays so."""
        has_vector = vectors.any(axis=1, keepdims=True)
        return (vectors - self._strata @ usual) * has_vector

    def residual(self, offsets: np.ndarray) -> np.ndarray:
        """Return areas × dimensions: the mean offset of their documents, or zeros if there is none.

        An area with few documents leans on its surroundings. With p for ``prior_documents``:

            residual = (Σ weight × offset + p × the mean round about) / (Σ weight + p)
        """
        prior = self.settings.prior_documents
        weighted = offsets * self.weights[:, None]
        weight_near = self.around() @ self.weights + prior
        mean_near = self.around() @ weighted / weight_near[:, None]
        evidence = self.inside(self.weights)[:, None]
        has_documents = evidence > 0
        return (self.inside(weighted) + prior * mean_near) / (evidence + prior) * has_documents

    def counts(self, measured: np.ndarray | bool = False) -> pd.DataFrame:
        """Say how much each area holds, in the columns places, texts, evidence, thin and city.

        Args:
            measured: Which areas have attributes or trips. Each has the evidence of one place at
                least, and in an atlas without documents it is not thin.
        """
        cell_texts = self.corpus.cell_texts
        places = self.inside((~self.is_cell).astype(np.float64))
        texts = self.inside(self.by_document(0, cell_texts))
        texts = np.ceil(texts - _ABSOLUTE_ROUNDING - _RELATIVE_ROUNDING * texts).clip(0)
        evidence = self.inside(self.weights)

        busy = self.inside(self.by_document(0, of_busy_cells(cell_texts)))
        thin = evidence + busy < self.settings.thin
        if not len(self.weights):
            thin &= np.logical_not(measured)

        return pd.DataFrame(
            {
                "places": places.round().astype(np.int64),
                "texts": texts.astype(np.int64),
                "evidence": np.maximum(evidence, measured),
                "thin": thin,
                "city": nearest_city(self.centres, self.reference.cities) + 1,
            }
        )


def dense(matrix: np.ndarray | sparse.sparray) -> np.ndarray:
    """Return a matrix as a NumPy array, whether or not it is sparse."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
