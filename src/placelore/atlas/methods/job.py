"""What a method is given to learn from."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from placelore.atlas.categories import lexicon
from placelore.atlas.categories.scores import CategoryScores, CategorySettings, score
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.edges import Edges
from placelore.atlas.embedding import Embedding
from placelore.atlas.model import AtlasModel, Recipe
from placelore.atlas.regions.aggregation import Aggregation, Reference
from placelore.atlas.regions.vectors import RegionVectors
from placelore.graph.relations import context
from placelore.graph.trainer import random_vectors
from placelore.linalg import shares


@dataclass(frozen=True)
class Job:
    corpus: Corpus
    reference: Reference
    recipe: Recipe
    settings: Any  # The method's own. Other groups come from ``recipe.group``.
    previous: AtlasModel | None = None  # The atlas to go on from.
    edges: list[Edges] = field(default_factory=list)
    pretrained: np.ndarray | None = None  # Words × dimensions; zeros for a word that has none.

    @property
    def seed(self) -> int:
        return self.recipe.seed

    @cached_property
    def scores(self) -> CategoryScores:
        """Worked out when first needed, so that a method can train meanwhile. A period has those of all hours."""
        if self.previous is not None and self.corpus.hours is not None:
            return self.previous.scores
        return score(self.corpus, lexicon.built_in(), self.recipe.group(CategorySettings))

    @cached_property
    def sums(self) -> Aggregation:
        return Aggregation(self.corpus, self.reference)

    def trained(self, regions: np.ndarray, **fields: Any) -> Embedding:
        """The result of a method that gives each region one vector."""
        return Embedding(RegionVectors.plain(self.sums.counts(), regions), **fields)

    def carried(self, before: np.ndarray | None, kind: str, start: np.ndarray) -> np.ndarray:
        """``start``, with the rows of an array of the previous atlas. Nodes that `infer` added may have none."""
        if self.previous is None or before is None:
            return start
        rows = pd.Series(np.arange(len(before)), self.previous.corpus.names(kind)[: len(before)])
        at = (
            rows[~rows.index.duplicated()]
            .reindex(self.corpus.names(kind), fill_value=-1)
            .to_numpy()
        )
        start = start.copy()
        start[at >= 0] = before[at[at >= 0]]
        return start

    def start(self, kind: str, shift: Any = 0) -> np.ndarray:
        """A kind's vectors as the previous atlas had them, plus ``shift``; random for new nodes."""
        before = self.previous.embedding.vectors(kind) if self.previous else None
        return self.carried(before, kind, self.random(kind) - shift) + shift

    def start_context(self, kind: str) -> np.ndarray:
        """The same for its context vectors, which start at zero."""
        before = self.previous.embedding.state.get(context(kind)) if self.previous else None
        return self.carried(before, kind, self.zeros(len(self.corpus.table(kind))))

    def random(self, kind: str, count: int | None = None) -> np.ndarray:
        """Small random vectors; for words and places, with the pretrained ones where there are any."""
        size = len(self.corpus.table(kind)) if count is None else count
        vectors = random_vectors(size, self.settings.dim, self.seed, kind)
        if self.pretrained is not None and kind in ("word", "place"):
            vectors += (
                self.pretrained
                if kind == "word"
                else shares(self.corpus.place_bags) @ self.pretrained
            )
        return vectors

    def zeros(self, count: int) -> np.ndarray:
        return np.zeros((count, self.settings.dim), np.float32)

    def own_kinds(self) -> dict[str, int]:
        """The kinds of node that only the extra edges have, and how many there are of each."""
        sides = [
            side
            for one in self.edges
            for side in zip((one.source, one.target), one.matrix.shape, strict=True)
        ]
        return {kind: size for kind, size in sides if kind not in ("region", "place", "word")}
