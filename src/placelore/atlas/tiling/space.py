"""What an atlas has learnt, without its own places and texts; and grid cells described by that."""

import dataclasses
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import h3.api.basic_int as h3
import numpy as np
import pandas as pd
from scipy import sparse

from placelore import outputs
from placelore.atlas.categories.scores import CategoryScores
from placelore.atlas.corpus import grid as grid_layer
from placelore.atlas.corpus import merge, slots, word_counts
from placelore.atlas.corpus.corpus import Corpus, empty_corpus
from placelore.atlas.corpus.places import with_places
from placelore.atlas.inference import overlap_weights
from placelore.atlas.model import AtlasModel
from placelore.atlas.regions.aggregation import Aggregation, Areas, Reference
from placelore.atlas.regions.encoder import RegionEncoder
from placelore.atlas.regions.projection import ProjectionSettings
from placelore.atlas.tiling import tiles
from placelore.classification import Classification
from placelore.errors import UnsupportedError
from placelore.spatial import grid, shapes
from placelore.storage import replace

_CELLS_A_PIECE = 20_000  # A tile's cells are described and written so many at a time.


@dataclass(frozen=True)
class _OwnGround:
    """Where an atlas has inputs that ``apply`` does not take, such as trips."""

    inputs: list[str]  # The names of those inputs.
    blocks: np.ndarray  # The blocks (see ``tiles``) that the atlas touches, and their neighbours.
    place_ids: pd.Index  # The place of each row that the encoder has for extra edges.

    @classmethod
    def of(cls, corpus: Corpus, encoder: RegionEncoder) -> "_OwnGround | None":
        zones = corpus.zones
        used = {
            "attributes": zones is not None and len(zones.attributes.columns) > 0,
            "trips": zones is not None and zones.trips is not None,
            "streets": corpus.streets is not None and encoder.views.streets_view > 0,
            "visits or edges": encoder.edges is not None,
        }
        if not any(used.values()):
            return None
        points = pd.concat([corpus.regions, corpus.places, corpus.cells])
        blocks = np.unique(tiles.blocks_of(points, tiles.BLOCK)).tolist()
        near = {neighbour for block in blocks for neighbour in h3.grid_disk(block, 1)}
        place_ids = corpus.places["place_id"] if encoder.edges else corpus.places["place_id"][:0]
        names = [name for name in used if used[name]]
        return cls(names, np.array(sorted(near), np.uint64), pd.Index(place_ids))

    def check(self, cells: np.ndarray) -> None:
        """Refuse cells elsewhere, whose features would describe ground that has none of those."""
        elsewhere = cells[~np.isin(grid.parents(cells, tiles.BLOCK), self.blocks)]
        if not len(elsewhere):
            return
        lat, lon = h3.cell_to_latlng(int(elsewhere[0]))
        advice = "Embed an atlas for `apply` from places and texts alone"
        if "streets" in self.inputs:
            advice += ", and with --set streets_view=0 if the places are an OpenStreetMap extract"
        raise UnsupportedError(
            f"This atlas's features rest on its {' and '.join(self.inputs)}, and it has none "
            f"round {lat:.2f},{lon:.2f}. {advice}."
        )


@dataclass(frozen=True)
class Space:
    """A cell's answer depends only on this, and on what lies within ``reach_km`` of its centre."""

    vocabulary: Corpus  # With no places or texts.
    measured: dict[str, object]  # The fields of the corpus that attributes, trips and streets need.
    own_ground: _OwnGround | None
    span_hours: np.ndarray
    scores: CategoryScores
    reference: Reference
    encoder: RegionEncoder

    @classmethod
    def of(cls, model: AtlasModel) -> "Space":
        """Take from an atlas what is needed to describe other ground."""
        corpus = model.corpus
        encoder = model.embedding.encoder
        if encoder is None or not len(corpus.words):
            raise UnsupportedError(
                "`apply` needs an atlas of the default method that was made from places or texts."
            )
        if encoder.usual is None:  # A file of format 1 does not hold its city's usual mix.
            sums = Aggregation(corpus, model.reference)
            settings = model.recipe.group(ProjectionSettings)
            encoder = encoder.fit(sums, model.scores, settings, model.recipe.seed)[0]
        empty = empty_corpus(corpus.settings).changed(
            calendar=corpus.calendar, stop_words=corpus.stop_words
        )
        vocabulary = merge.add_words(empty, corpus.words.set_index("word")["label"])
        vocabulary = vocabulary.changed(fixed_words=True)

        # The scores of the atlas's own places and texts are dropped, as each tile has its own.
        nothing = sparse.csr_array((0, 0))
        scores = replace(model.scores, places=nothing, cells=nothing, venues=nothing)

        names = ["streets"]
        if corpus.zones or encoder.edges:
            names += ["zones", "regions", "shapes"]
        measured = {name: getattr(corpus, name) for name in names}
        own_ground = _OwnGround.of(corpus, encoder)
        return cls(
            vocabulary, measured, own_ground, corpus.span_hours, scores, model.reference, encoder
        )

    def classified_by(self, classification: Classification) -> "Space":
        """The same space, for places whose categories have these kinds."""
        vocabulary = self.vocabulary.changed(classification=classification)
        return dataclasses.replace(self, vocabulary=vocabulary)

    @property
    def reach_km(self) -> float:
        return self.encoder.reach_km(self.reference.settings, self.scores.settings)

    def corpus(
        self, places: list[pd.DataFrame], texts: Iterable[pd.DataFrame], timezone: str | None
    ) -> Corpus:
        """Some ground's places and texts, in the atlas's words and under its privacy rule."""
        corpus = self.vocabulary
        if places:
            stored = with_places(corpus, pd.concat(places, ignore_index=True)).places
            corpus = merge.set_places(corpus, stored)
        known = corpus.places.set_index("place_id")[["lat", "lon", "home"]]
        context = word_counts.Context(known, timezone, corpus.tokeniser)
        counted = word_counts.of_batches(context, texts)
        if len(counted.table):
            corpus = slots.add_texts(corpus, counted).corpus
        corpus = corpus.changed(**self.measured)
        # This sets a cached property to the atlas's value, or each tile would estimate its own.
        vars(corpus)["span_hours"] = self.span_hours
        return corpus

    def cells(
        self, corpus: Corpus, held: grid_layer.Contents, wanted: np.ndarray
    ) -> Iterator[pd.DataFrame]:
        """The grid's cells that a mask has, with their profiles and features, in pieces."""
        rows = np.flatnonzero(wanted)
        if not len(rows):
            return
        if self.own_ground is not None:
            self.own_ground.check(held.cells[rows])
        scores = self.scores.of(corpus)
        encode = self._encoder_of(corpus).over(Aggregation(corpus, self.reference), scores)
        members = sparse.hstack([held.places, held.texts], format="csr", dtype=np.float32)
        for first in range(0, len(rows), _CELLS_A_PIECE):
            piece = rows[first : first + _CELLS_A_PIECE]
            areas = self._areas(corpus, held.cells[piece], members[piece])
            vectors = encode(areas)
            parts = [
                grid_layer.ids_of(held.cells[piece]).rename("id"),
                areas.table,
                vectors.counts[["places", "texts", "thin"]],
                pd.DataFrame(vectors.profile, columns=scores.categories),
                pd.DataFrame(vectors.features).add_prefix("v"),
            ]
            assert areas.polygons is not None
            yield outputs.with_geometry(pd.concat(parts, axis="columns"), areas.polygons)

    def _encoder_of(self, corpus: Corpus) -> RegionEncoder:
        """The encoder, with what extra edges taught of each of the corpus's places, if anything."""
        edges = self.encoder.edges
        if edges is None or self.own_ground is None:
            return self.encoder
        rows = self.own_ground.place_ids.get_indexer(corpus.places["place_id"])
        places = np.zeros((len(rows), edges.places.shape[1]), edges.places.dtype)
        known = rows >= 0
        places[known] = edges.places[rows[known]]
        return replace(self.encoder, edges=replace(edges, places=places))

    def _areas(self, corpus: Corpus, cells: np.ndarray, members: sparse.csr_array) -> Areas:
        polygons = grid.cell_polygons(cells)
        lat, lon = shapes.centres(polygons)
        table = pd.DataFrame({"lat": lat, "lon": lon, "area_km2": shapes.area_km2(polygons)})
        overlap = sparse.csr_array((len(cells), 0))
        if self.encoder.edges is not None:
            overlap = overlap_weights(polygons, corpus.geometries)
        return Areas(table, members, overlap, polygons)
