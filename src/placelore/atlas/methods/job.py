"""What a method is given to learn from, and the vectors that its training starts with.

A *kind* of node is "region", "place" or "word", or one that only extra edges have. The trainer
keeps two tables for a kind: the nodes' own vectors, and their *context* vectors as targets.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, Protocol, TypeVar

import numpy as np
import pandas as pd

from placelore.atlas.categories.scores import CategoryScores, CategorySettings, lexicon_for, score
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.edges import Edges
from placelore.atlas.model import AtlasModel, Recipe
from placelore.atlas.regions.aggregation import Aggregation, Reference
from placelore.atlas.regions.vectors import RegionVectors
from placelore.graph.relations import context
from placelore.graph.trainer import random_vectors
from placelore.linalg import shares, unit
from placelore.storage import replace

KINDS = ("region", "place", "word")

S_co = TypeVar("S_co", covariant=True)


class HasDim(Protocol):
    """The settings of any method that trains vectors."""

    @property
    def dim(self) -> int: ...


@dataclass(frozen=True)
class Job(Generic[S_co]):
    """One run of a method.

    Attributes:
        corpus: What to learn from, in all hours or in a period.
        reference: What its regions are set against.
        recipe: The method's name, the seed, and the settings of every group.
        settings: The method's own group of settings.
        previous: The atlas to go on from: the one being updated, or for a period that of all hours.
        edges: The edges of visits and of extra tables.
        pretrained: Words × dimensions: pretrained vectors, with zeros for a word that has none.
    """

    corpus: Corpus
    reference: Reference
    recipe: Recipe
    settings: S_co
    previous: AtlasModel | None = None
    edges: list[Edges] = field(default_factory=list)
    pretrained: np.ndarray | None = None

    @property
    def seed(self) -> int:
        return self.recipe.seed

    @cached_property
    def scores(self) -> CategoryScores:
        """The category scores. They are worked out when first needed, so training need not wait."""
        is_period = self.corpus.hours is not None
        if self.previous is not None and is_period:
            return self.previous.scores
        lexicon = lexicon_for(self.corpus, self.previous.scores if self.previous else None)
        return score(self.corpus, lexicon, self.recipe.group(CategorySettings))

    @cached_property
    def sums(self) -> Aggregation:
        """Sums of the documents over the corpus's regions."""
        return Aggregation(self.corpus, self.reference)

    def region_vectors(self, vectors: np.ndarray) -> RegionVectors:
        """Return the regions of a method that gives each one vector for every purpose."""
        counts = self.sums.counts()
        # Each region counts by what it holds, so the usual does not depend on how town is cut up.
        evidence = counts["evidence"].to_numpy(np.float32)
        usual = evidence @ unit(vectors) / (evidence.sum() or 1)
        if self.previous is not None and self.corpus.hours is not None:
            usual = self.previous.embedding.regions.usual  # A period is set against all hours.
        return replace(RegionVectors.plain(counts, vectors), usual=usual)

    def learning_rate(self, rate: float) -> float:
        """Halve a rate if training goes on from earlier vectors, so that they are not forgotten."""
        return rate / 2 if self.previous else rate

    def extra_kinds(self) -> dict[str, int]:
        """Return the kinds of node that only the extra edges have, and how many nodes each has."""
        sizes = {}
        for edges in self.edges:
            source_count, target_count = edges.matrix.shape
            sizes[edges.source] = source_count
            sizes[edges.target] = target_count
        return {kind: size for kind, size in sizes.items() if kind not in KINDS}

    def carried(self, before: np.ndarray | None, kind: str, start: np.ndarray) -> np.ndarray:
        """Carry the rows of an array of the previous atlas over to the same nodes in this corpus.

        Args:
            before: A row for each node of the previous atlas. Those that ``infer`` added at its end
                may have none.
            kind: The kind of node.
            start: A row for each node of this corpus, which stays where there is none to carry.
        """
        if self.previous is None or before is None:
            return start
        old_names = self.previous.corpus.names(kind)[: len(before)]
        row_of_name = pd.Series(np.arange(len(before)), old_names)
        row_of_name = row_of_name[~row_of_name.index.duplicated()]
        old_rows = row_of_name.reindex(self.corpus.names(kind), fill_value=-1).to_numpy()
        is_old = old_rows >= 0
        carried = start.copy()
        carried[is_old] = before[old_rows[is_old]]
        return carried

    def start(self: "Job[HasDim]", kind: str, centre: np.ndarray | float = 0) -> np.ndarray:
        """Return a kind's vectors as the previous atlas had them, and random ones for new nodes.

        Args:
            kind: The kind of node.
            centre: What the previous atlas took off its vectors after training. It is put back.
        """
        before = self.previous.embedding.vectors(kind) if self.previous else None
        return self.carried(before, kind, self.random(kind) - centre) + centre

    def start_context(self: "Job[HasDim]", kind: str) -> np.ndarray:
        """Return a kind's context vectors from the previous atlas, and zeros for new nodes."""
        before = self.previous_state.get(context(kind))
        zeros = self.zeros(len(self.corpus.table(kind)))
        return self.carried(before, kind, zeros)

    @property
    def previous_state(self) -> dict[str, np.ndarray]:
        """The tables that the previous atlas kept of its training, if there is one."""
        return self.previous.embedding.state if self.previous else {}

    def random(self: "Job[HasDim]", kind: str, count: int | None = None) -> np.ndarray:
        """Return small random vectors. Words and places have any pretrained ones added.

        Args:
            kind: The kind of node. Each has a random stream of its own.
            count: How many nodes there are, for a kind that the corpus does not have.
        """
        if count is None:
            count = len(self.corpus.table(kind))
        vectors = random_vectors(count, self.settings.dim, self.seed, kind)
        if self.pretrained is not None:
            if kind == "word":
                vectors += self.pretrained
            elif kind == "place":
                vectors += shares(self.corpus.place_bags) @ self.pretrained
        return vectors

    def zeros(self: "Job[HasDim]", count: int) -> np.ndarray:
        """Return so many vectors of zeros."""
        return np.zeros((count, self.settings.dim), np.float32)
