"""What an atlas has learnt, without its own places and texts; and grid cells described by that."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from placelore import outputs
from placelore.atlas.categories import lexicon
from placelore.atlas.categories.scores import CategoryScores
from placelore.atlas.corpus import merge, privacy, slots, word_counts
from placelore.atlas.corpus.corpus import GRID_LAYER, Corpus, empty_corpus
from placelore.atlas.model import AtlasModel
from placelore.atlas.regions.aggregation import Aggregation, Areas, Reference
from placelore.atlas.regions.encoder import Encoder
from placelore.atlas.regions.projection import ProjectionSettings
from placelore.errors import UnsupportedError
from placelore.linalg import matrix_of
from placelore.spatial import grid, shapes
from placelore.storage import replace
from placelore.text import TEXT

_CELLS_A_PIECE = 20_000


@dataclass(frozen=True)
class Space:
    """A cell's answer is a fixed function of this and of what lies within ``reach_km`` of its centre."""

    vocabulary: Corpus  # With no places or texts.
    measured: dict[str, object]  # The fields of the corpus that attributes, trips and streets need.
    span_hours: np.ndarray
    scores: CategoryScores
    reference: Reference
    encoder: Encoder

    @classmethod
    def of(cls, model: AtlasModel) -> "Space":
        corpus, encoder = model.corpus, model.embedding.encoder
        if encoder is None or not len(corpus.words):
            raise UnsupportedError(
                "`apply` needs an atlas of the default method that was made from places or texts."
            )
        if encoder.usual is None:  # A file of format 1 does not hold its city's usual mix.
            sums, settings = (
                Aggregation(corpus, model.reference),
                model.recipe.group(ProjectionSettings),
            )
            encoder = encoder.fit(sums, model.scores, settings, model.recipe.seed)[0]
        empty = empty_corpus(corpus.settings).changed(
            calendar=corpus.calendar, stop_words=corpus.stop_words
        )
        vocabulary = merge.add_words(empty, corpus.words.set_index("word")["label"]).changed(
            fixed_words=True
        )
        names = ["streets", *(["zones", "regions", "shapes"] if corpus.zones else [])]
        scores = replace(
            model.scores, **dict.fromkeys(("places", "cells", "venues"), sparse.csr_array((0, 0)))
        )
        measured = {name: getattr(corpus, name) for name in names}
        return cls(vocabulary, measured, corpus.span_hours, scores, model.reference, encoder)

    @property
    def reach_km(self) -> float:
        return self.encoder.reach_km(self.reference.settings, self.scores.settings)

    def corpus(
        self, places: list[pd.DataFrame], texts: Iterable[pd.DataFrame], timezone: str | None
    ) -> Corpus:
        """Some ground's places and texts, in the atlas's words and under its privacy rule."""
        corpus = self.vocabulary
        if places:
            table = pd.concat(places, ignore_index=True).drop_duplicates(["place_id", "block"])
            ids = table[
                "place_id"
            ]  # Far apart, two places with one id may not meet in a tile, so both always count.
            table["place_id"] = ids.mask(ids.duplicated(), ids + "/" + table["block"].astype(TEXT))
            corpus = merge.set_places(corpus, privacy.conceal(merge.scrubbed(table), corpus.places))
        known = corpus.places.set_index("place_id")[["lat", "lon", "home"]]
        counted = word_counts.of_batches(
            word_counts.Context(known, timezone, corpus.tokeniser), texts
        )
        corpus = (
            slots.add_texts(corpus, counted).corpus if len(counted.table) else corpus
        ).changed(**self.measured)
        vars(corpus)["span_hours"] = self.span_hours  # Or each tile would estimate its own.
        return corpus

    def cells(
        self, corpus: Corpus, resolution: int, wanted: Callable[[np.ndarray], np.ndarray]
    ) -> Iterator[pd.DataFrame]:
        """The ``wanted`` cells that hold a public place or some texts, with their profiles and features."""
        held = grid.cells_of(*corpus.positions, resolution)
        cells = np.unique(held[np.append(corpus.public, np.ones(len(corpus.cells), bool))])
        if not len(cells := cells[wanted(cells)]):
            return
        scores, encoder = self.scores.of(corpus, lexicon.built_in()), self.encoder
        if edges := encoder.edges:  # They were among the atlas's own regions and places.
            unlinked = np.zeros((len(corpus.places), edges.places.shape[1]), np.float32)
            encoder = replace(
                encoder, edges=replace(edges, regions=edges.regions[:0], places=unlinked)
            )
        encode = encoder.over(Aggregation(corpus, self.reference), scores)
        for first in range(0, len(cells), _CELLS_A_PIECE):
            areas = _areas(piece := cells[first : first + _CELLS_A_PIECE], held)
            vectors = encode(areas)
            ids = pd.DataFrame({"id": [f"{GRID_LAYER}/{cell:x}" for cell in piece.tolist()]})
            parts = [
                ids.join(areas.table).join(vectors.counts[["places", "texts", "thin"]]),
                pd.DataFrame(vectors.profile, columns=scores.categories),
                pd.DataFrame(vectors.features).add_prefix("v"),
            ]
            yield outputs.with_geometry(pd.concat(parts, axis="columns"), areas.polygons)


def _areas(cells: np.ndarray, held: np.ndarray) -> Areas:
    """Cells as areas, given the cell of each document."""
    polygons, (lat, lon), row = (
        grid.cell_polygons(cells),
        grid.cell_centres(cells),
        pd.Index(cells).get_indexer(held),
    )
    inside = np.flatnonzero(row >= 0)
    members = matrix_of(
        row[inside], inside, np.ones(len(inside), np.float32), (len(cells), len(held))
    )
    table = pd.DataFrame({"lat": lat, "lon": lon, "area_km2": shapes.area_km2(polygons)})
    return Areas(table, members, sparse.csr_array((len(cells), 0)), polygons)
