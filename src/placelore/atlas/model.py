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
from placelore.atlas.embedding import Embedding
from placelore.atlas.index import QueryIndex
from placelore.atlas.regions.aggregation import Aggregation, Reference
from placelore.atlas.view import View
from placelore.errors import InputError, UnsupportedError
from placelore.storage import replace, saved

T = TypeVar("T")
SettingValue = float | tuple[float, ...] | None

_VIEWS_KEPT = 6


@saved("atlas.recipe")
class Recipe:
    """How an atlas is learnt.

    Attributes:
        method: The name of the method.
        settings: Every setting of every group, by name. Defaults are spelt out too, so that a later
            release updates the atlas as this one would.
        seed: The seed of every random draw.
        periods: The hours of each named period.
    """

    method: str
    settings: dict[str, SettingValue]
    seed: int
    periods: dict[str, str]

    def group(self, kind: type[T]) -> T:
        """Make one class of settings. A setting that the recipe lacks takes its default."""
        names = {setting.name for setting in fields(kind)}  # type: ignore[arg-type]
        values = {name: value for name, value in self.settings.items() if name in names}
        return kind(**values)


@saved("atlas")
class AtlasModel:
    """All that an atlas knows.

    Attributes:
        recipe: How it was learnt.
        corpus: Its regions, places and word counts.
        scores: The kinds of its places, cells and words.
        reference: What its areas are set against.
        embedding: Its vectors over all hours.
        periods: Its vectors in each period that the recipe names.
        inputs: The report of each file that was read. A position in this list is called an *entry*.
        synonyms: For words that only pretrained vectors know, a table of word, near and likeness.
        topics: The city's sorts of place as a sentence model reads them, if there was one.
        index: What queries need. It is made when the atlas is saved.
        changes: What the last update changed.
        arrivals: The ``id`` of each region and place that came after the first build, and the
            ``entry`` at which it came. A public place that has gone is here under its hidden id.
        fingerprints: How tables that were counted are known again: table, fingerprint, rows, entry.
        grounds: The ``entry`` of each file that was read only on some ground, with that as ``wkb``.
    """

    recipe: Recipe
    corpus: Corpus
    scores: CategoryScores
    reference: Reference
    embedding: Embedding
    periods: dict[str, Embedding] = field(default_factory=dict)
    inputs: list[dict[str, Any]] = field(default_factory=list)
    synonyms: pd.DataFrame | None = None
    topics: Topics | None = None
    index: QueryIndex | None = None
    changes: pd.DataFrame | None = None
    arrivals: pd.DataFrame | None = None
    fingerprints: pd.DataFrame | None = None
    grounds: pd.DataFrame | None = None

    def ids_at(self, entry: int) -> pd.Index:
        """Return the regions and places that the atlas had when it read an entry of ``inputs``."""
        ids = _ids(self.corpus)
        if self.arrivals is None:
            return ids
        is_later = self.arrivals["entry"] > entry
        came_by_then = self.arrivals["id"][~is_later]
        came_later = self.arrivals["id"][is_later]
        return ids.union(came_by_then).difference(came_later)

    def arrivals_in(self, corpus: Corpus) -> pd.DataFrame:
        """Return the ``arrivals`` of an atlas that follows this one, and has this corpus."""
        old_ids = _ids(self.corpus)
        new_ids = _ids(corpus)
        if self.arrivals is None:
            entries = pd.Series([], old_ids[:0], dtype="int64")
        else:
            entries = self.arrivals.set_index("id")["entry"]
        removed = old_ids.difference(new_ids)
        remaining = entries[~entries.index.isin(removed)]

        # A place's reviews stay in their cells, and must not count again if the place comes back.
        public = self.corpus.names("place")[self.corpus.public]
        gone = public[~public.isin(new_ids)]
        departed = entries.reindex(gone, fill_value=0).set_axis(hidden_ids(gone))

        added = pd.Series(len(self.inputs), new_ids.difference(old_ids), dtype="int64")
        entries = pd.concat([remaining, departed, added])
        entries = entries[~entries.index.duplicated()]
        return pd.DataFrame({"id": entries.index, "entry": entries.to_numpy()})

    def view(self, period: str | None = None) -> View:
        """Return the atlas over all hours, or in a period that it names or can describe."""
        return self._cached_view(period)

    @cached_property
    def _cached_view(self) -> Callable[[str | None], View]:
        return lru_cache(_VIEWS_KEPT)(self._make_view)

    def _make_view(self, period: str | None) -> View:
        corpus = self.corpus
        embedding = self.embedding
        index = self.index if period is None else None
        if period is not None:
            spelling = self.recipe.periods.get(period, period)
            corpus = corpus.during(periods.hours(spelling))
            embedding = self._embedding_in(period, corpus)
        method = self.recipe.method
        return View(method, period, corpus, self.scores, self.reference, embedding, index)

    def _embedding_in(self, period: str, corpus: Corpus) -> Embedding:
        """Return a named period's vectors, or describe the regions of the period's corpus now."""
        if period in self.periods:
            return self.periods[period]
        encoder = self.embedding.encoder
        if encoder is None:
            raise UnsupportedError(
                f"The method {self.recipe.method} knows only the periods that it was built with. "
                "`embed --periods` names them."
            )
        if not corpus.cell_texts.any() and not corpus.timed_trips:
            raise InputError(
                f"This atlas has no text from the period {period!r}. "
                "Periods need texts with a time of day."
            )
        regions = encoder.encode(Aggregation(corpus, self.reference), self.scores)
        return replace(self.embedding, regions=regions)


def _ids(corpus: Corpus) -> pd.Index:
    """Return the distinct ids of a corpus's regions and places."""
    ids = pd.concat([corpus.names("region"), corpus.names("place")])
    return pd.Index(ids).unique()
