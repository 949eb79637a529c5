"""The encoder, which gives any area in any period its vectors from what lies in it and round it."""

from collections.abc import Callable
from dataclasses import field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from placelore import runtime
from placelore.atlas.categories.scores import CategoryScores, CategorySettings
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.regions import features
from placelore.atlas.regions.aggregation import Aggregation, AggregationSettings, Areas
from placelore.atlas.regions.features import Contents, ViewSettings
from placelore.atlas.regions.linear import LinearFeatures
from placelore.atlas.regions.measures import Measures
from placelore.atlas.regions.projection import Block, Projection, ProjectionSettings
from placelore.atlas.regions.surroundings import reach_km
from placelore.atlas.regions.vectors import RegionVectors, document_vectors
from placelore.linalg import matrix_of, scaled, unit
from placelore.settings import number
from placelore.storage import replace, saved

_FEWEST_EXAMPLES, _SITE_RADIUS_M = 1024, 400


@saved("atlas.encoder_settings")
class EncoderSettings:
    character_kinds: float = number(
        1.0, 0, 100
    )  # The length of each view in the character: the mix of kinds,
    character_words: float = number(1.0, 0, 100)  # the words that are no local names,
    character_trips: float = number(1.0, 0, 100)
    character_attributes: float = number(1.0, 0, 100)
    character_streets: float = number(0.7, 0, 100)
    region_edges: float = number(
        0.5, 0, 100
    )  # and extra edges, which add to the shared vector too.
    mix_prior: float = number(0.4, 0, 100)  # Added to a kind's count under the root.
    scales_km: tuple[float, ...] = (0.3, 0.7, 2.0, 5.0)  # Of the surroundings, in the features.


@saved("atlas.edge_vectors")
class EdgeVectors:
    """What extra edges taught: a vector, then the weight of the edges as a last column."""

    regions: np.ndarray
    places: np.ndarray


@saved("atlas.usual")
class Usual:
    """(City, source) × columns: the mix of the atlas's own regions, which every area is set against."""

    categories: np.ndarray
    kinds: np.ndarray
    words: np.ndarray
    portable: np.ndarray  # With local names damped.


@saved("atlas.encoder")
class RegionEncoder:
    """Once fitted it is a fixed function, so it serves new polygons, points, periods and other ground alike."""

    settings: EncoderSettings
    words: np.ndarray
    idf: np.ndarray
    dispersion: np.ndarray  # 1 for a word that is used all over, near 0 for a local name.
    edges: EdgeVectors | None = None
    projection: Projection | LinearFeatures | None = None
    views: ViewSettings = field(default_factory=ViewSettings)
    partners: np.ndarray | None = None  # Zones × dimensions: where their trips go.
    labels: list[str] = field(
        default_factory=list
    )  # The places' own categories that the features count.
    evidence: float | None = None  # The weight of the documents that the projection was fitted to.
    usual: Usual | None = None  # None: that of the corpus that is being described.
    # Attributes of unknown kind whose values could be counts.
    possible_counts: list[str] = field(default_factory=list)

    def encode(self, sums: Aggregation, scores: CategoryScores) -> RegionVectors:
        """The vectors of the aggregation's areas."""
        return self.over(sums, scores)(sums.areas)

    def over(self, sums: Aggregation, scores: CategoryScores) -> Callable[[Areas], RegionVectors]:
        """The same for any areas of the aggregation's corpus, whose documents are encoded just once."""
        documents = _Documents(self, sums, scores)

        def encode(areas: Areas) -> RegionVectors:
            own = sums if areas is sums.areas else Aggregation(sums.corpus, sums.reference, areas)
            return _Described(self, own, documents).vectors(self.projection)

        return encode

    def reach_km(self, sums: AggregationSettings, scores: CategorySettings) -> float:
        """Only what lies in an area, or this near to its centre, has any effect on its vectors."""
        scales, mixes = self.settings.scales_km, (self.views.near, self.views.far)
        of_kinds = (
            scales
            if isinstance(self.projection, LinearFeatures)
            else np.compress(np.any(mixes, axis=0), scales)
        )
        scoring = np.sqrt(3) * scores.local_km + 2 * scores.venue_km
        return float(
            max(reach_km(max(scales)), reach_km(max(*of_kinds, sums.surroundings_km)) + scoring)
        )

    def named(self, sums: Aggregation, scores: CategoryScores) -> pd.DataFrame:
        """The areas' features in plain numbers with names."""
        return features.named(sums, scores, self.settings.scales_km)

    def fit(
        self, sums: Aggregation, scores: CategoryScores, settings: ProjectionSettings, seed: int
    ) -> tuple["RegionEncoder", RegionVectors]:
        """The encoder fitted to the corpus's regions, and their vectors. It keeps a projection that it has."""
        documents, corpus, projection = _Documents(self, sums, scores), sums.corpus, self.projection
        regions = _Described(self, sums, documents)
        if projection is None:
            examples, lacking = (
                [regions],
                min(_FEWEST_EXAMPLES - len(corpus.regions), len(sums.weights) // 20),
            )
            if lacking > 0:  # Few or large regions do not show what a small site can be like.
                rows = np.random.default_rng(seed).choice(len(sums.weights), lacking, replace=False)
                lat, lon = (axis[rows] for axis in corpus.positions)
                sites = Areas.round_points(corpus, lat, lon, _SITE_RADIUS_M)
                examples.append(
                    _Described(self, Aggregation(corpus, sums.reference, sites), documents)
                )
            views, amounts = (
                _stacked([one.views for one in examples]),
                _stacked([one.amounts for one in examples]),
            )
            projection = Projection.fit(views, amounts, len(corpus.regions), settings, seed)
        return replace(self, projection=projection, usual=documents.usual), regions.vectors(
            projection
        )


class _Documents:
    """What the encoder makes of each place and cell. It is the same for any areas."""

    def __init__(self, encoder: RegionEncoder, sums: Aggregation, scores: CategoryScores) -> None:
        def vectors(corpus: Corpus) -> list[np.ndarray]:
            weights = encoder.idf, encoder.idf * encoder.dispersion
            return runtime.parallel(
                lambda one: document_vectors(corpus.bags, encoder.words, one), weights
            )

        corpus, whole, self.to_category = sums.corpus, sums.whole, scores.to_category
        self.kinds, seen = scores.documents(corpus), vectors(corpus)
        self.all_hours = self.kinds if sums is whole else scores.documents(whole.corpus)
        if (usual := encoder.usual) is None:
            always = seen if sums is whole else vectors(whole.corpus)
            usual = Usual(
                *map(whole.usual, (self.all_hours @ self.to_category, self.all_hours, *always))
            )
        self.usual = usual
        self.words, self.portable = (
            sums.offsets(seen[0], usual.words),
            sums.offsets(seen[1], usual.portable),
        )
        length = (corpus.bags @ (encoder.idf * encoder.dispersion)) ** np.float32(
            encoder.views.words_power
        )

        names, labelled = corpus.place_categories
        column = pd.Index(encoder.labels).get_indexer(names)
        rows = np.flatnonzero(column >= 0)
        labels = labelled @ matrix_of(
            rows, column[rows], np.ones(len(rows), np.float32), (len(names), len(encoder.labels))
        )
        labels.resize(len(sums.weights), len(encoder.labels))
        texts = np.append(np.ones(len(corpus.places)), corpus.cells["texts"])
        self.contents = Contents(
            np.column_stack([~sums.is_cell, sums.is_cell]) * sums.weights[:, None],
            np.pad(
                np.column_stack([np.sqrt(corpus.cell_texts), corpus.cell_texts > 0]),
                ((len(corpus.places), 0), (0, 0)),
            ),
            scaled(self.kinds, sums.weights),
            scaled(self.kinds @ self.to_category, sums.weights),
            labels,
            self.portable * length[:, None],
            scaled(sums.texts_by_part, sums.all_hours / texts),
        )


class _Described:
    """Some areas on their way through the encoder."""

    def __init__(self, encoder: RegionEncoder, sums: Aggregation, documents: _Documents) -> None:
        self.encoder, self.sums, self.documents, self.measures = (
            encoder,
            sums,
            documents,
            Measures.of(sums),
        )
        self.linked = self.flows = np.zeros((len(sums.areas.table), 0))
        if (edges := encoder.edges) is not None:
            own = (
                edges.regions if sums.areas.overlap is None else sums.areas.overlap @ edges.regions
            )
            inside = sums.areas.members @ np.pad(
                edges.places, ((0, len(sums.corpus.cells)), (0, 0))
            )
            self.linked = unit(unit(own[:, :-1]) + unit(inside[:, :-1]))
            self.flows = np.column_stack([own[:, -1], inside[:, -1]])

    @cached_property
    def views(self) -> dict[str, Block]:
        encoder, sums, by_zone = self.encoder, self.sums, self.measures.trips_by_zone
        partners = None if by_zone is None else unit(by_zone @ encoder.partners)
        views = features.of_measures(
            self.measures,
            encoder.possible_counts,
            sums.areas.table["area_km2"].to_numpy(),
            partners,
            encoder.views,
        )
        if encoder.edges is not None:
            views["edges"] = Block(self.linked, encoder.views.edges_view)
        if len(encoder.words):
            views |= features.of_contents(
                sums, self.documents.contents, encoder.settings.scales_km, encoder.views
            )
        return views

    @cached_property
    def amounts(self) -> dict[str, Block]:
        return features.amounts(
            self.sums,
            self.documents.contents,
            self.measures,
            self.encoder.possible_counts,
            self.flows,
        )

    def vectors(self, projection: Projection | LinearFeatures | None) -> RegionVectors:
        assert projection is not None
        sums, documents, settings = self.sums, self.documents, self.encoder.settings
        kinds, to_category, usual = documents.kinds, documents.to_category, documents.usual
        profile = sums.profile(
            documents.all_hours @ to_category, kinds @ to_category, usual.categories
        )
        words, likeness = sums.residual(documents.words), {}
        if len(self.encoder.words):
            worded = words.any(axis=1, keepdims=True)
            likeness["categories"] = (
                settings.character_kinds,
                _mix(sums, kinds, usual.kinds, settings.mix_prior) * worded,
            )
            likeness["character"] = settings.character_words, sums.residual(documents.portable)
        shared, edges = unit(words), []
        if self.encoder.edges is not None:
            shared, edges = (
                unit(shared + settings.region_edges * self.linked),
                [self.linked, np.log1p(self.flows)],
            )
            likeness["edges"] = settings.region_edges, self.linked
        if isinstance(projection, LinearFeatures):
            values = projection.apply(
                sums, kinds, to_category, profile, words, edges, settings.scales_km
            )
        else:
            values, likeness = (
                projection.apply(self.views, self.amounts),
                likeness | self._likeness(projection),
            )
        return RegionVectors.of_views(
            sums.counts(self.measures.known), shared, likeness, values, profile
        )

    def _likeness(self, projection: Projection) -> dict[str, tuple[float, np.ndarray]]:
        """Attributes, trips and streets as vectors whose cosine says how alike two areas are."""

        def levels(
            name: str,
        ) -> np.ndarray:  # Each number is an angle, so near numbers have a high cosine.
            angle = np.pi / 2 * np.tanh(projection.standard(name, self.views[name]) / 1.5)
            known = ~np.isnan(self.views[name].values) & (projection.scalers[name][2] > 0)
            return unit(np.hstack([np.cos(angle) * known, np.sin(angle) * known]))

        def direction(name: str) -> np.ndarray:
            return unit(projection.standard(name, self.views[name]) * projection.scalers[name][2])

        settings, found = self.encoder.settings, {}
        if "trips" in self.views:
            used = self.measures.trips["trip balance"].notna().to_numpy()[:, None]
            found["trips"] = (
                settings.character_trips,
                np.hstack([levels("trips"), direction("rhythm"), direction("partners")]) * used,
            )
        if "attributes" in self.views:
            found["attributes"] = settings.character_attributes, levels("attributes")
        if "streets" in self.views:
            found["streets"] = settings.character_streets, levels("streets")
        return found


def _stacked(parts: list[dict[str, Block]]) -> dict[str, Block]:
    return {
        name: replace(block, values=np.vstack([part[name].values for part in parts]))
        for name, block in parts[0].items()
    }


def _mix(sums: Aggregation, kinds: sparse.csr_array, usual: np.ndarray, floor: float) -> np.ndarray:
    """Which kinds an area has more or fewer of than expected. Roots give rare and common kinds the same noise."""
    seen, expected = sums.totals(sums.areas.members, kinds, usual)
    near, near_expected = sums.totals(sums.around(), kinds, usual)
    lean = sums.settings.prior_documents / (
        near.sum(axis=1, keepdims=True) + sums.settings.prior_documents
    )
    return np.sqrt(seen + lean * near + floor) - np.sqrt(expected + lean * near_expected + floor)
