"""The encoder, which gives any area in any period its vectors from what lies in it and round it.

It works in two stages. Each document, which is a place or a cell of texts, is encoded once. Any
areas are then described by sums of those.
"""

from collections.abc import Callable
from dataclasses import field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from placelore import runtime
from placelore.atlas.categories import venues
from placelore.atlas.categories.scores import CategoryScores, CategorySettings
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.regions import character, features, surroundings
from placelore.atlas.regions.aggregation import Aggregation, AggregationSettings, Areas
from placelore.atlas.regions.blocks import Block, Description
from placelore.atlas.regions.features import Contents, ViewSettings
from placelore.atlas.regions.measures import Measures, form_of
from placelore.atlas.regions.named_features import named_features
from placelore.atlas.regions.projection import Projection, ProjectionSettings
from placelore.atlas.regions.scales import scale_shares
from placelore.atlas.regions.vectors import CharacterView, RegionVectors, document_vectors
from placelore.linalg import matrix_of, scaled, unit
from placelore.settings import number
from placelore.storage import replace, saved

# With fewer regions than this, the projection also learns from the surroundings of some documents.
_FEWEST_EXAMPLES = 1024
_DOCUMENTS_PER_SITE = 20
_SITE_RADIUS_M = 400


@saved("atlas.encoder_settings")
class EncoderSettings:
    """How regions are encoded.

    Attributes:
        region_edges: The length of the view of a region's visits and extra edges in its character.
            They add to its shared vector with this weight too.
        mix_prior: What is added to each kind's count before its root is taken, so that one rare
            place does not decide the mix.
        scales_km: The standard deviations, in kilometres, of the surroundings in the features.
    """

    region_edges: float = number(0.5, 0, 100)
    mix_prior: float = number(0.4, 0, 100)
    scales_km: tuple[float, ...] = (0.3, 0.7, 2.0, 5.0)


@saved("atlas.edge_vectors")
class EdgeVectors:
    """What extra edges taught of each region and place: a vector, and then the edges' weight."""

    regions: np.ndarray
    places: np.ndarray


class Links(NamedTuple):
    """The two parts of a table of :class:`EdgeVectors`."""

    vectors: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, table: np.ndarray) -> "Links":
        return cls(vectors=table[:, :-1], weights=table[:, -1])


@saved("atlas.usual")
class Usual:
    """What is usual in the atlas's own regions. Each field has a row for each stratum.

    Attributes:
        categories: The mix of categories.
        kinds: The mix of kinds.
        words: The mean document vector.
        portable: The mean document vector with local names damped.
        telling_kinds: The mix of kinds without incidental places. Format 2 lacks it.
        telling_words: The mean portable vector without them. Format 2 lacks it.
        density: How thickly the documents lie. Format 2 lacks it.
    """

    categories: np.ndarray
    kinds: np.ndarray
    words: np.ndarray
    portable: np.ndarray
    telling_kinds: np.ndarray | None = None
    telling_words: np.ndarray | None = None
    density: np.ndarray | None = None


@saved("atlas.encoder")
class RegionEncoder:
    """A fixed function, once it is fitted, for new polygons, points, periods and cities alike.

    Attributes:
        settings: What the character is made of.
        words: Words × dimensions.
        idf: Each word's inverse document frequency.
        dispersion: For each word, 1 if it is used all over, and near 0 if it is a local name.
        edges: What visits and extra edges taught, if there were any.
        projection: What makes the features. It is None until the encoder is fitted.
        views: How much each view counts in the features.
        partners: Zones × dimensions: where their trips go. It is None without trips.
        labels: The places' own categories that the features count.
        evidence: The weight of the documents that the projection was fitted to.
        usual: What areas are set against. If None, it is what is usual in the corpus at hand.
        possible_counts: The attributes of unknown kind whose values could be counts.
        sees_form: Whether the character has views of form and density, and no incidental places.
            That of an earlier format has not, and new areas must match it until an update.
        scale_shares: How much the mix at each of the scales counts. Without any, they count alike.
    """

    settings: EncoderSettings
    words: np.ndarray
    idf: np.ndarray
    dispersion: np.ndarray
    edges: EdgeVectors | None = None
    projection: Projection | None = None
    views: ViewSettings = field(default_factory=ViewSettings)
    partners: np.ndarray | None = None
    labels: list[str] = field(default_factory=list)
    evidence: float | None = None
    usual: Usual | None = None
    possible_counts: list[str] = field(default_factory=list)
    sees_form: bool = False
    scale_shares: tuple[float, ...] = ()

    def fit(
        self, sums: Aggregation, scores: CategoryScores, settings: ProjectionSettings, seed: int
    ) -> tuple["RegionEncoder", RegionVectors]:
        """Fit the encoder to a corpus's regions. A projection or scales that it has are kept.

        Returns:
            The fitted encoder, and the regions' vectors.
        """
        documents = _EncodedDocuments(self, sums, scores)
        fitted = replace(self, usual=documents.usual)
        if self.projection is not None:
            return fitted, _EncodedAreas(fitted, sums, documents).vectors(self.projection)

        if not self.scale_shares:
            sample = _sampled_regions(sums, settings.examples, seed)
            shares = scale_shares(sample, documents.contents.sorts, self.settings.scales_km, seed)
            fitted = replace(fitted, scale_shares=tuple(shares.tolist()))

        regions = _EncodedAreas(fitted, sums, documents)
        examples = regions.description
        sites = _example_sites(sums, seed)
        if sites is not None:
            examples = examples.followed_by(_EncodedAreas(fitted, sites, documents).description)
        projection = Projection.fit(examples, len(sums.corpus.regions), settings, seed)
        return replace(fitted, projection=projection), regions.vectors(projection)

    def describe(self, sums: Aggregation, scores: CategoryScores) -> Description:
        """Return an aggregation's areas in the numbers that their features are made from."""
        return _EncodedAreas(self, sums, _EncodedDocuments(self, sums, scores)).description

    def encode(self, sums: Aggregation, scores: CategoryScores) -> RegionVectors:
        """Return the vectors of an aggregation's areas."""
        return self.over(sums, scores)(sums.areas)

    def encode_with_views(
        self, sums: Aggregation, scores: CategoryScores
    ) -> tuple[RegionVectors, np.ndarray]:
        """Return the areas' vectors, and their views side by side, as the features weigh them."""
        projection = self.projection
        assert projection is not None, "the encoder has not been fitted"
        areas = _EncodedAreas(self, sums, _EncodedDocuments(self, sums, scores))
        fitted = {name: view for name, view in areas.views.items() if name in projection.scalers}
        views = [projection.scaled_view(name, view) for name, view in fitted.items()]
        no_columns = np.zeros((len(sums.areas.table), 0))
        return areas.vectors(projection), np.hstack([no_columns, *views], dtype=np.float32)

    def over(self, sums: Aggregation, scores: CategoryScores) -> Callable[[Areas], RegionVectors]:
        """Encode a corpus's documents once, and return a function that encodes any areas of it."""
        projection = self.projection
        assert projection is not None, "the encoder has not been fitted"
        documents = _EncodedDocuments(self, sums, scores)

        def encode(areas: Areas) -> RegionVectors:
            area_sums = sums
            if areas is not sums.areas:
                area_sums = Aggregation(sums.corpus, sums.reference, areas)
            return _EncodedAreas(self, area_sums, documents).vectors(projection)

        return encode

    def named(self, sums: Aggregation, scores: CategoryScores) -> pd.DataFrame:
        """Return the areas in plain numbers with names."""
        return named_features(sums, scores, self.settings.scales_km)

    def reach_km(self, aggregation: AggregationSettings, scoring: CategorySettings) -> float:
        """Return how far from an area's centre anything outside it can affect its vectors."""
        widest_km = max(*self.settings.scales_km, aggregation.surroundings_km)

        # A document's kind depends in turn on its neighbourhood's words, and on its venue texts.
        neighbourhood_km = surroundings.TILE_DIAGONAL * scoring.local_km
        scoring_reach = neighbourhood_km + venues.REACH * scoring.venue_km
        return float(surroundings.reach_km(widest_km) + scoring_reach)


def _sampled_regions(sums: Aggregation, count: int, seed: int) -> Aggregation:
    """Return the sums over at most so many of a corpus's regions."""
    corpus = sums.corpus
    if len(corpus.regions) <= count:
        return sums
    rows = np.random.default_rng(seed).choice(len(corpus.regions), count, replace=False)
    areas = Areas(corpus.regions.iloc[rows], corpus.members[rows])
    return Aggregation(corpus, sums.reference, areas)


def _example_sites(sums: Aggregation, seed: int) -> Aggregation | None:
    """Draw small areas round some documents, as a few large regions show nothing like them."""
    corpus = sums.corpus
    document_count = len(sums.weights)
    lacking = _FEWEST_EXAMPLES - len(corpus.regions)
    site_count = min(lacking, document_count // _DOCUMENTS_PER_SITE)
    if site_count <= 0:
        return None
    rows = np.random.default_rng(seed).choice(document_count, site_count, replace=False)
    lat, lon = corpus.positions
    sites = Areas.round_points(corpus, lat[rows], lon[rows], _SITE_RADIUS_M)
    return Aggregation(corpus, sums.reference, sites)


class _DocumentVectors(NamedTuple):
    """Documents × dimensions: the direction of all their words, and with local names damped."""

    words: np.ndarray
    portable: np.ndarray

    @classmethod
    def of(cls, encoder: RegionEncoder, corpus: Corpus) -> "_DocumentVectors":
        with_weights = partial(document_vectors, corpus.bags, encoder.words)
        word_weights = [encoder.idf, encoder.idf * encoder.dispersion]
        return cls(*runtime.parallel(with_weights, word_weights))


class _EncodedDocuments:
    """What the encoder makes of each place and cell, which is the same for any areas.

    Attributes:
        to_category: Kinds × categories.
        kinds: Documents × kinds, in the hours that the corpus sees.
        all_hour_kinds: The same over all hours.
        usual: What the documents are set against.
        word_offsets: Documents × dimensions: how each one's vector differs from the usual one.
        portable_offsets: The same with local names damped.
        telling_kinds: ``kinds`` as the character has them, without incidental places.
        telling_offsets: ``portable_offsets`` likewise.
        contents: What each document adds to an area's features.
    """

    def __init__(self, encoder: RegionEncoder, sums: Aggregation, scores: CategoryScores) -> None:
        self.to_category = scores.to_category
        self.kinds = scores.documents(sums.corpus)
        self.all_hour_kinds = self.kinds
        if sums is not sums.whole:
            self.all_hour_kinds = scores.documents(sums.whole.corpus)

        vectors = _DocumentVectors.of(encoder, sums.corpus)
        self.usual = encoder.usual or self._usual(encoder, sums, scores, vectors)
        self.word_offsets = sums.offsets(vectors.words, self.usual.words)
        self.portable_offsets = sums.offsets(vectors.portable, self.usual.portable)
        self.contents = self._contents(encoder, sums)

        self.telling_kinds = self.kinds
        self.telling_offsets = self.portable_offsets
        if self.usual.telling_words is not None:
            self.telling_kinds = character.telling_kinds(sums.corpus, scores.lexicon, self.kinds)
            self.telling_offsets = sums.offsets(vectors.portable, self.usual.telling_words)
            self.telling_offsets[~character.telling_documents(sums.corpus)] = 0

    def _usual(
        self,
        encoder: RegionEncoder,
        sums: Aggregation,
        scores: CategoryScores,
        vectors: _DocumentVectors,
    ) -> Usual:
        """Work out what is usual in this corpus. That is over all hours, even for a period."""
        whole = sums.whole
        if sums is not whole:
            vectors = _DocumentVectors.of(encoder, whole.corpus)
        usual = Usual(
            categories=whole.usual(self.all_hour_kinds @ self.to_category),
            kinds=whole.usual(self.all_hour_kinds),
            words=whole.usual(vectors.words),
            portable=whole.usual(vectors.portable),
        )
        if not encoder.sees_form:
            return usual
        kinds = character.telling_kinds(whole.corpus, scores.lexicon, self.all_hour_kinds)
        words = vectors.portable * character.telling_documents(whole.corpus)[:, None]
        return replace(
            usual,
            telling_kinds=whole.usual(kinds),
            telling_words=whole.usual(words),
            density=character.usual_density(whole),
        )

    def _contents(self, encoder: RegionEncoder, sums: Aggregation) -> Contents:
        corpus = sums.corpus
        lengths = corpus.bags @ (encoder.idf * encoder.dispersion)
        word_weights = lengths ** np.float32(encoder.views.words_power)
        labels = _document_labels(corpus, encoder.labels)
        kinds = scaled(self.kinds, sums.weights)
        return Contents(
            amounts=sums.weights_by_source(),
            categories=kinds @ self.to_category,
            sorts=sparse.hstack([labels, features.KIND_WEIGHT * kinds], "csr", np.float32),
            words=self.portable_offsets * word_weights[:, None],
        )


def _document_labels(corpus: Corpus, labels: list[str]) -> sparse.csr_array:
    """Return documents × labels: which of some categories each place has. Cells have none."""
    names, place_names = corpus.place_categories
    column_of_name = pd.Index(labels).get_indexer(names)
    counted = np.flatnonzero(column_of_name >= 0)
    ones = np.ones(len(counted), np.float32)
    shape = (len(names), len(labels))
    name_labels = matrix_of(counted, column_of_name[counted], ones, shape)
    document_labels = place_names @ name_labels
    document_count = len(corpus.places) + len(corpus.cells)
    document_labels.resize(document_count, len(labels))
    return document_labels


class _EncodedAreas:
    """Some areas on their way through the encoder."""

    def __init__(
        self, encoder: RegionEncoder, sums: Aggregation, documents: _EncodedDocuments
    ) -> None:
        self.encoder = encoder
        self.sums = sums
        self.documents = documents
        self.measures = Measures.of(sums)
        self.links = _area_links(encoder.edges, sums)

    @cached_property
    def views(self) -> dict[str, Block]:
        """The views that the features are made of."""
        encoder = self.encoder
        partners = None
        if self.measures.trips_by_zone is not None:
            partners = unit(self.measures.trips_by_zone @ encoder.partners)
        area_km2 = self.sums.areas.table["area_km2"].to_numpy()
        views = features.of_measures(
            self.measures, encoder.possible_counts, area_km2, partners, encoder.views
        )
        if encoder.edges is not None:
            views["edges"] = Block(self.links.vectors, encoder.views.edges_view)
        if len(encoder.words):
            contents = self.documents.contents
            scales_km = encoder.settings.scales_km
            shares = encoder.scale_shares or [1 / len(scales_km)] * len(scales_km)
            views |= features.of_contents(self.sums, contents, scales_km, shares, encoder.views)
        return views

    @cached_property
    def description(self) -> Description:
        """All that the features are made of."""
        sums = self.sums
        contents = self.documents.contents
        possible_counts = self.encoder.possible_counts
        return Description(
            self.views,
            features.holdings(sums, contents, self.measures, possible_counts),
            features.amounts(sums, contents, self.measures, possible_counts, self.links.weights),
        )

    def vectors(self, projection: Projection) -> RegionVectors:
        """Return the areas' profiles, shared vectors, characters and features."""
        documents = self.documents
        profile = self.sums.profile(
            all_hours=documents.all_hour_kinds @ documents.to_category,
            in_period=documents.kinds @ documents.to_category,
            usual=documents.usual.categories,
        )
        residual = self.sums.residual(documents.word_offsets)
        shared = unit(residual)
        character_views = self._character_of_contents(residual)

        if self.encoder.edges is not None:
            edge_weight = self.encoder.settings.region_edges
            shared = unit(shared + edge_weight * self.links.vectors)
            character_views["edges"] = CharacterView(edge_weight, self.links.vectors)

        character_views |= self._character_of_measures(projection)
        area_features = projection.apply(self.description)
        counts = self.sums.counts(self.measures.known)
        return RegionVectors.of_views(counts, shared, character_views, area_features, profile)

    def _character_of_contents(self, residual: np.ndarray) -> dict[str, CharacterView]:
        if not len(self.encoder.words):
            return {}
        documents = self.documents
        has_words = residual.any(axis=1, keepdims=True)
        usual = documents.usual
        usual_kinds = usual.kinds if usual.telling_kinds is None else usual.telling_kinds
        floor = self.encoder.settings.mix_prior
        mix = character.of_kinds(self.sums, documents.telling_kinds, usual_kinds, floor)
        portable_words = self.sums.residual(documents.telling_offsets)
        vectors = {"categories": mix * has_words, "character": portable_words}
        if usual.density is not None:
            vectors["density"] = character.of_density(self.sums, usual.density) * has_words
        return character.weighed(vectors)

    def _character_of_measures(self, projection: Projection) -> dict[str, CharacterView]:
        vectors = {}
        if "trips" in self.views:
            has_trips = self.measures.trips["trip balance"].notna().to_numpy()
            vectors["trips"] = character.of_trips(projection, self.views, has_trips)
        for name in ("attributes", "streets"):
            if name in self.views:
                vectors[name] = character.of_numbers(projection, name, self.views[name])
        if self.encoder.sees_form and self.sums.corpus.streets is not None:
            vectors["form"] = character.of_form(form_of(self.sums))
        return character.weighed(vectors)


def _area_links(edges: EdgeVectors | None, sums: Aggregation) -> Links:
    """Join the areas' own extra edges with those of their places.

    The weights have a column for each of the two. Without edges, neither part has any columns.
    """
    if edges is None:
        no_columns = np.zeros((len(sums.areas.table), 0))
        return Links(no_columns, no_columns)

    # A new area has no edges of its own, so it borrows those of the regions on its ground.
    region_table = edges.regions
    if sums.areas.overlap is not None:
        region_table = sums.areas.overlap @ region_table
    of_regions = Links.of(region_table)

    blank_cells = ((0, len(sums.corpus.cells)), (0, 0))
    of_places = Links.of(sums.inside(np.pad(edges.places, blank_cells)))
    vectors = unit(unit(of_regions.vectors) + unit(of_places.vectors))
    return Links(vectors, np.column_stack([of_regions.weights, of_places.weights]))
