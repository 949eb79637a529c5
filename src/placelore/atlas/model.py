"""An atlas: the parts that its file holds."""

from collections.abc import Callable
from dataclasses import field, fields
from functools import cached_property, lru_cache
from typing import Any, TypeVar

import pandas as pd

from placelore.atlas.categories.scores import CategoryScores
from placelore.atlas.categories.topics import Topics
from placelore.atlas.corpus import periods
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.privacy import hidden_ids
from placelore.atlas.corpus.zones import timed_trips
from placelore.atlas.embedding import Embedding
from placelore.atlas.index import QueryIndex
from placelore.atlas.regions.aggregation import Aggregation, Reference
from placelore.atlas.view import View
from placelore.errors import InputError, UnsupportedError
from placelore.storage import replace, saved

T = TypeVar("T")

_VIEWS_KEPT = 6


@saved("atlas.recipe")
class Recipe:
    """How an atlas is learnt."""

    method: str
    # Every one, of every group, so that a later release goes on as this one would.
    settings: dict[str, Any]
    seed: int
    periods: dict[str, str]  # Names, and their hours.

    def group(self, kind: type[T]) -> T:
        """One class of settings."""
        names = {one.name for one in fields(kind)}  # type: ignore[arg-type]
        return kind(**{name: value for name, value in self.settings.items() if name in names})


@saved("atlas")
class AtlasModel:
    recipe: Recipe
    corpus: Corpus
    scores: CategoryScores
    reference: Reference
    embedding: Embedding
    periods: dict[str, Embedding] = field(default_factory=dict)  # Those that the recipe names.
    inputs: list[dict[str, Any]] = field(default_factory=list)  # The report of each file read.
    # word, near, likeness: for words that only pretrained vectors know.
    synonyms: pd.DataFrame | None = None
    topics: Topics | None = None  # With a sentence model.
    index: QueryIndex | None = None  # Made when the atlas is saved.
    changes: pd.DataFrame | None = None  # What the last update changed.
    # id, entry: the regions and places that came after the first build, and when in `inputs`.
    # A public place that has gone is here too, under its hidden id.
    arrivals: pd.DataFrame | None = None
    # table, fingerprint, rows, entry: how the tables that were counted are known again.
    fingerprints: pd.DataFrame | None = None

    def ids_at(self, entry: int) -> pd.Index:
        """The regions and places that the atlas had when it read an entry of ``inputs``."""
        ids = _ids(self.corpus)
        if self.arrivals is None:
            return ids
        later = self.arrivals["entry"] > entry
        return ids.union(self.arrivals["id"][~later]).difference(self.arrivals["id"][later])

    def arrivals_in(self, corpus: Corpus) -> pd.DataFrame:
        """The ``arrivals`` of an atlas that follows this one, and has this corpus."""
        had = _ids(self.corpus)
        has = _ids(corpus)
        entries = pd.Series([], had[:0], dtype="int64")
        if self.arrivals is not None:
            entries = self.arrivals.set_index("id")["entry"]

        # A place's reviews stay in their cells, and must not count again if the place comes back.
        public = self.corpus.names("place")[self.corpus.public]
        gone = public[~public.isin(has)]
        departed = entries.reindex(gone, fill_value=0).set_axis(hidden_ids(gone))
        new = pd.Series(len(self.inputs), has.difference(had), dtype="int64")
        entries = pd.concat([entries[~entries.index.isin(had.difference(has))], departed, new])
        entries = entries[~entries.index.duplicated()]
        return pd.DataFrame({"id": entries.index, "entry": entries.to_numpy()})

    def view(self, period: str | None = None) -> View:
        """The atlas over all hours, or in any period that it names or its method can describe."""
        return self._views(period)

    @cached_property
    def _views(self) -> Callable[[str | None], View]:
        return lru_cache(_VIEWS_KEPT)(self._view)

    def _view(self, period: str | None) -> View:
        method = self.recipe.method
        corpus = self.corpus
        embedding = self.embedding
        if period is not None:
            corpus = corpus.during(periods.hours(self.recipe.periods.get(period, period)))
            if period in self.periods:
                embedding = self.periods[period]
            elif embedding.encoder is None:
                raise UnsupportedError(
                    f"The method {method} knows only the periods that `embed --periods` named."
                )
            elif not corpus.cell_texts.any() and not timed_trips(corpus):
                raise InputError(
                    f"This atlas has no text from the period {period!r}. "
                    "Periods need texts with a time of day."
                )
            else:
                regions = embedding.encoder.encode(Aggregation(corpus, self.reference), self.scores)
                embedding = replace(embedding, regions=regions)
        return View(
            method,
            period,
            corpus,
            self.scores,
            self.reference,
            embedding,
            self.index if period is None else None,
        )


def _ids(corpus: Corpus) -> pd.Index:
    return pd.Index(pd.concat([corpus.names("region"), corpus.names("place")])).unique()
