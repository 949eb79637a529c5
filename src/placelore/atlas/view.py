"""An atlas as one period sees it: what every query works on."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from placelore.atlas.categories.scores import CategoryScores
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.embedding import Embedding
from placelore.atlas.index import QueryIndex
from placelore.atlas.regions.aggregation import Aggregation, Areas, Reference
from placelore.atlas.regions.encoder import RegionEncoder
from placelore.atlas.regions.reasons import Reasons, notability
from placelore.errors import UnsupportedError

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True, eq=False, repr=False)
class View:
    """The parts of an atlas, for all hours or for a period."""

    method: str
    period: str | None
    corpus: Corpus
    scores: CategoryScores
    reference: Reference
    embedding: Embedding
    index: QueryIndex | None = None
    kept: dict[Any, Any] = field(default_factory=dict, init=False)  # By ``per_view``.

    @property
    def aggregated(self) -> bool:
        """Whether regions are aggregated from their contents, not trained."""
        return self.embedding.encoder is not None

    def encoder(self, purpose: str) -> RegionEncoder:
        """The encoder of areas, or a refusal if the method has none."""
        if self.embedding.encoder is None:
            raise UnsupportedError(
                f"The method {self.method} cannot {purpose}. The default method can."
            )
        return self.embedding.encoder

    def aggregation(self, areas: Areas | None = None) -> Aggregation:
        """Sums over the regions, or over other areas."""
        return Aggregation(self.corpus, self.reference, areas)

    def vectors(self, kind: str) -> np.ndarray:
        """The regions, places or words in the space that they share."""
        if (vectors := self.embedding.vectors(kind)) is None:
            raise UnsupportedError(
                f"The method {self.method} has no {kind} vectors, so it cannot answer this. The default method can."
            )
        if not len(vectors):
            raise UnsupportedError(f"This atlas was made without {kind}s.")
        return vectors

    @property
    def character(self) -> np.ndarray:
        """The regions as they are compared with each other."""
        return self.embedding.regions.character

    @property
    def features(self) -> np.ndarray:
        return self.embedding.regions.features

    @cached_property
    def regions(self) -> pd.DataFrame:
        """id, layer, name, lat, lon, area_km2, places, texts, evidence, thin, city"""
        return pd.concat([self.corpus.regions, self.embedding.regions.counts], axis=1)

    @cached_property
    def filled(self) -> np.ndarray:
        """Which regions hold any place, text, attribute or trip."""
        return self.regions["evidence"].to_numpy() > 0

    @cached_property
    def notability(self) -> np.ndarray:
        """How well each place stands for its area."""
        return notability(self.corpus, self.scores) if self.index is None else self.index.notability

    @property
    def dispersion(self) -> np.ndarray:
        """For each word, from 1 if it is used all over to 0 for a local name. All 1 if the method does not tell."""
        encoder = self.embedding.encoder
        return (
            np.ones(len(self.corpus.words), np.float32) if encoder is None else encoder.dispersion
        )

    def reasons(self, rows: np.ndarray | list[int]) -> Reasons:
        return Reasons(self.corpus, self.corpus.members[np.asarray(rows, np.int64)])

    def region_at(
        self, lat: np.ndarray, lon: np.ndarray, among: np.ndarray | None = None
    ) -> np.ndarray:
        """For each point, the row of the smallest region that holds it, or −1."""
        from placelore.spatial.join import points_in

        rows = np.arange(len(self.regions)) if among is None else np.flatnonzero(among)
        rows = rows[np.argsort(self.regions["area_km2"].to_numpy()[rows], kind="stable")]
        holds = points_in(
            lat, lon, self.corpus.geometries[rows], self.regions["layer"].to_numpy()[rows]
        )
        holds.sort_indices()
        return np.where(
            np.diff(holds.indptr) > 0, rows[np.append(holds.indices, 0)[holds.indptr[:-1]]], -1
        )


def per_view(function: Callable[Concatenate[View, P], R]) -> Callable[Concatenate[View, P], R]:
    """Keep what a function gives for a view as long as that view. Of two threads' results, one stays."""

    @wraps(function, updated=())
    def kept(view: View, /, *arguments: P.args, **keywords: P.kwargs) -> R:
        key = (function, *arguments)
        if key not in view.kept:
            view.kept.setdefault(key, function(view, *arguments, **keywords))
        return view.kept[key]

    return kept
