"""An atlas as one period sees it, which is what every query works on."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Concatenate, ParamSpec, TypeVar, cast

import numpy as np
import pandas as pd

from placelore.atlas.categories.scores import CategoryScores
from placelore.atlas.corpus import ids
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.embedding import Embedding
from placelore.atlas.index import QueryIndex
from placelore.atlas.regions.aggregation import Aggregation, Areas, Reference
from placelore.atlas.regions.encoder import RegionEncoder
from placelore.atlas.regions.reasons import Reasons, notability
from placelore.errors import UnsupportedError

P = ParamSpec("P")
R = TypeVar("R")

_MOST = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class View:
    """The parts of an atlas, for all hours or for a period.

    Attributes:
        method: The name of the method that made the atlas.
        period: The period's name or hours, or None for all hours.
        corpus: The places and texts, as that period sees them.
        scores: Their kinds.
        reference: What areas are set against.
        embedding: The vectors for that period.
        index: What a saved atlas has worked out in advance. A period has none.
        cache: The results of the functions that are marked :func:`per_view`.
    """

    method: str
    period: str | None
    corpus: Corpus
    scores: CategoryScores
    reference: Reference
    embedding: Embedding
    index: QueryIndex | None = None
    cache: dict[Hashable, object] = field(default_factory=dict, init=False)

    @property
    def aggregated(self) -> bool:
        """Whether regions are aggregated from their contents, and not trained."""
        return self.embedding.encoder is not None

    def encoder(self, purpose: str) -> RegionEncoder:
        """Return the encoder of areas, or say that the method cannot do the ``purpose``."""
        if self.embedding.encoder is None:
            raise UnsupportedError(
                f"The method {self.method} cannot {purpose}. The default method can."
            )
        return self.embedding.encoder

    def aggregation(self, areas: Areas | None = None) -> Aggregation:
        """Return sums of the documents over the regions, or over other areas."""
        return Aggregation(self.corpus, self.reference, areas)

    def vectors(self, kind: str) -> np.ndarray:
        """Return the regions, places or words in their shared space, or say that there are none."""
        vectors = self.embedding.vectors(kind)
        if vectors is None:
            raise UnsupportedError(
                f"The method {self.method} has no {kind} vectors, so it cannot answer this. "
                "The default method can."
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
        """The regions as input for the user's own models."""
        return self.embedding.regions.features

    @cached_property
    def regions(self) -> pd.DataFrame:
        """The regions' id, layer, name, lat, lon, area_km2, places, texts, evidence, thin, city."""
        return pd.concat([self.corpus.regions, self.embedding.regions.counts], axis="columns")

    @cached_property
    def filled(self) -> np.ndarray:
        """Which regions hold any place, text, attribute or trip."""
        return self.regions["evidence"].to_numpy() > 0

    @cached_property
    def preferred(self) -> np.ndarray:
        """Which regions an answer draws on when no layer is named.

        The grid's cells give way to the other regions, in each city where those hold most of what
        the grid does. So a few sites that were added to a grid do not hide it. Nor does a lone
        region, which has no other to be compared with.
        """
        is_cell = self.corpus.on_grid
        regions = self.regions
        layers = regions[~is_cell].groupby(["city", "layer"])["evidence"]
        by_layer = layers.sum()[layers.size() > 1]
        in_best_layer = by_layer.groupby("city").max()
        on_ground = regions.assign(evidence=regions["evidence"] * self._shares_within)
        in_grid = on_ground[is_cell].groupby("city")["evidence"].sum()
        is_covered = in_best_layer.reindex(in_grid.index) > _MOST * in_grid
        in_covered_city = regions["city"].isin(in_grid.index[is_covered]).to_numpy()
        return ~(is_cell & in_covered_city)

    def in_answer(self, layer: str | None) -> np.ndarray:
        """Mark the regions of a layer or, if none is named, the preferred ones."""
        return self.preferred if layer is None else ids.in_layer(self.regions, layer)

    @property
    def _shares_within(self) -> np.ndarray:
        """The share of each region's places that lie in the area of ``--within``, or else 1."""
        corpus = self.corpus
        if corpus.within is None:
            return np.ones(len(self.regions))
        import shapely

        is_outside = ~shapely.intersects_xy(
            corpus.within, corpus.places["lon"].to_numpy(), corpus.places["lat"].to_numpy()
        )
        totals = corpus.region_places.sum(axis=1)
        return 1 - corpus.region_places @ is_outside / np.where(totals > 0, totals, 1)

    @cached_property
    def notability(self) -> np.ndarray:
        """How well each place stands for its area."""
        if self.index is not None:
            return self.index.notability
        return notability(self.corpus, self.scores)

    @property
    def dispersion(self) -> np.ndarray:
        """For each word, from 1 if it is used all over to 0 if it is a local name.

        A method that does not tell gives 1 for every word.
        """
        if self.embedding.encoder is None:
            return np.ones(len(self.corpus.words), np.float32)
        return self.embedding.encoder.dispersion

    def reasons(self, rows: np.ndarray | list[int]) -> Reasons:
        """Return the words and places of the regions in these rows."""
        members = self.corpus.members[np.asarray(rows, np.int64)]
        return Reasons(self.corpus, members)

    def holds(self, points: pd.DataFrame) -> np.ndarray:
        """Say which points lie in a region. Of a cell, only the part inside ``--within`` counts."""
        import shapely

        lat = points["lat"].to_numpy()
        lon = points["lon"].to_numpy()
        is_held = self.region_at(lat, lon) >= 0
        if self.corpus.within is None:
            return is_held
        is_held &= shapely.intersects_xy(self.corpus.within, lon, lat)
        is_named = ~self.corpus.on_grid
        if is_named.any():
            is_held |= self.region_at(lat, lon, is_named) >= 0
        return is_held

    def region_at(
        self, lat: np.ndarray, lon: np.ndarray, among: np.ndarray | None = None
    ) -> np.ndarray:
        """Return, for each point, the row of the smallest region that holds it, or −1.

        Args:
            lat: The points' latitudes.
            lon: Their longitudes.
            among: A mask of the regions to choose from. By default all are.
        """
        from placelore.spatial.join import points_in

        if among is None:
            among = np.ones(len(self.regions), bool)
        rows = np.flatnonzero(among)
        area_km2 = self.regions["area_km2"].to_numpy()[rows]
        smallest_first = rows[np.argsort(area_km2, kind="stable")]
        polygons = self.corpus.geometries[smallest_first]
        layers = self.regions["layer"].to_numpy()[smallest_first]

        # This is points × polygons, so once it is sorted, a row's first entry is the smallest.
        lies_in = points_in(lat, lon, polygons, layers)
        lies_in.sort_indices()
        is_held = np.diff(lies_in.indptr) > 0
        first_entries = lies_in.indptr[:-1][is_held]
        region_rows = np.full(len(is_held), -1)
        region_rows[is_held] = smallest_first[lies_in.indices[first_entries]]
        return region_rows


def per_view(function: Callable[Concatenate[View, P], R]) -> Callable[Concatenate[View, P], R]:
    """Keep what a function gives for a view and its positional arguments, as long as that view."""

    @wraps(function, updated=())
    def cached(view: View, /, *arguments: P.args, **keywords: P.kwargs) -> R:
        key = (function, *arguments)
        if key not in view.cache:
            # If two threads get here at once, both go on with the result that was stored first.
            view.cache.setdefault(key, function(view, *arguments, **keywords))
        return cast(R, view.cache[key])

    return cached
