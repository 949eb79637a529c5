"""Everything that an atlas keeps of its inputs: regions, places and word counts, but no text."""

from collections.abc import Iterable
from dataclasses import field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.corpus import periods, privacy
from placelore.atlas.corpus.zones import Zones
from placelore.linalg import grouping, idf, matrix_of, product, scaled, with_values
from placelore.settings import number
from placelore.spatial.sphere import in_km
from placelore.storage import replace, saved
from placelore.streets.model import StreetMap
from placelore.text import TEXT
from placelore.text.obscenities import obscene
from placelore.text.tokens import STOP_WORDS, Tokeniser

GRID_LAYER = "h3"
_ROUNDS = 20  # Of expectation-maximisation, for the volume of texts by the hour.
_PRIOR_TEXTS = 20  # A word starts as if so many texts had used it at all hours alike.
_SUREST = 3.0  # The most that its words add to the log odds that a text is of a period.
_BOILERPLATE = 0.04  # The share of documents past which a word starts to say less.


@saved("atlas.corpus_settings")
class CorpusSettings:
    category_weight: float = number(
        2.0, 0, 100
    )  # A word of a place's category against one of its name.
    max_word_length: int = number(40, 2, 200)
    passage: int = number(40, 2, 1000)  # Word pairs are counted within passages of this many words.


@saved("atlas.shapes")
class Shapes:
    """The regions' polygons, which are parsed when first used."""

    table: pd.DataFrame  # wkb

    @cached_property
    def geometries(self) -> np.ndarray:
        import shapely

        return shapely.from_wkb(self.table["wkb"].to_numpy())


@saved("atlas.corpus")
class Corpus:
    """A *cell* is a small area's texts, a *slot* a cell's in a span of hours, a *document* a place or a cell."""

    settings: CorpusSettings
    stop_words: str
    calendar: (
        np.ndarray
    )  # Ever wider spans × the hours of the week: the number of the span that holds the hour.
    regions: pd.DataFrame  # id, layer, name, lat, lon, area_km2
    shapes: Shapes
    places: pd.DataFrame  # place_id, lat, lon, name, category, description, home, resolution
    cells: pd.DataFrame  # h3, lat, lon, radius_km, texts
    slots: pd.DataFrame  # cell, span (−1: no time), texts
    words: pd.DataFrame  # word (folded), label (its usual spelling), texts (how many hold it)
    neighbours: sparse.csr_array  # Regions × regions that overlap or touch.
    region_places: sparse.csr_array
    region_cells: sparse.csr_array  # The share of the cell's texts that lie in the region.
    category_words: sparse.csr_array  # Places × words, as are the next two.
    name_words: sparse.csr_array  # Of names and descriptions.
    review_words: sparse.csr_array
    slot_words: sparse.csr_array  # How many of the slot's texts hold the word.
    cell_words: sparse.csr_array  # The same over all hours.
    word_pairs: sparse.csr_array  # Above the diagonal.
    zones: Zones | None = None  # The regions that have attributes or trips.
    grid: int | None = None  # The H3 resolution of the layer "h3".
    timezone: str | None = None
    timezone_given: bool = False
    streets: StreetMap | None = None
    closed: pd.DataFrame | None = None  # id: hidden, of the places that were said to be closed.
    removed_cells: list[str] = field(default_factory=list)  # Of the grid. They are not laid again.
    fixed_words: bool = False  # New texts and places add no word.
    hours: np.ndarray | None = (
        None  # A mask over the 168 of the week: only those hours' texts are seen.
    )

    def changed(self, **fields: Any) -> "Corpus":
        """A corpus with some fields replaced."""
        return replace(
            self,
            **{name: tidy(one) if sparse.issparse(one) else one for name, one in fields.items()},
        )

    def during(self, hours: np.ndarray | None) -> "Corpus":
        """The same corpus, seeing other hours."""
        if hours is None:
            return self.whole
        part = replace(self, hours=hours)
        vars(part)["_whole"] = self.whole
        return part

    @property
    def whole(self) -> "Corpus":
        """The same corpus, seeing all hours."""
        return self if self.hours is None else vars(self).get("_whole") or replace(self, hours=None)

    @property
    def geometries(self) -> np.ndarray:
        return self.shapes.geometries

    @cached_property
    def tokeniser(self) -> Tokeniser:
        """What split the texts, and so must split later ones, and queries."""
        return Tokeniser(self.settings.max_word_length, frozenset(self.stop_words.split()))

    @cached_property
    def word_index(self) -> pd.Index:
        return pd.Index(self.words["word"])

    @cached_property
    def public(self) -> np.ndarray:
        """Which places may be shown, named or ranked."""
        return ~self.places["home"].to_numpy()

    @property
    def closed_places(self) -> pd.Index:
        """The places that are left out as closed, under ``privacy.hidden_ids``."""
        return pd.Index([] if self.closed is None else self.closed["id"], dtype=TEXT)

    def stored_ids(self, place_ids: pd.Series) -> pd.Series:
        """The user's place ids as ``places`` has them: a home's is hidden."""
        codes, distinct = pd.Series(place_ids, dtype=TEXT).factorize()
        hidden = privacy.hidden_ids(distinct)
        return pd.Series(
            distinct.where(~hidden.isin(self.places["place_id"]), hidden)[codes], place_ids.index
        )

    @property
    def on_grid(self) -> np.ndarray:
        """Which regions are cells of the grid that was laid."""
        return (self.regions["layer"] == GRID_LAYER).to_numpy() & (self.grid is not None)

    @property
    def timed(self) -> bool:
        """Whether any text has a time of day."""
        return bool((self.slots["span"] >= 0).any())

    @property
    def timed_trips(self) -> bool:
        """Whether any trip has a time of day."""
        return bool(self.zones and self.zones.trips and self.zones.trips.starts.nnz)

    def zone_shares(self, polygons: np.ndarray) -> sparse.csr_array:
        """Polygons × zones: the share of the zone's area that lies in the polygon."""
        from placelore.spatial.adjacency import overlap_shares

        assert self.zones is not None
        rows = pd.Index(self.regions["id"]).get_indexer(self.zones.table["id"])
        return sparse.csr_array(overlap_shares(self.geometries[rows], polygons).T)

    @cached_property
    def span_hours(self) -> np.ndarray:
        """Spans × hours: where in a span its texts are taken to lie, going by the narrower spans of the whole atlas."""
        holds = np.zeros(
            (self.calendar.max() + 2, 168)
        )  # The last row is of the texts with no time.
        holds[self.calendar, np.arange(168)] = 1
        texts, volume = (
            np.bincount(self.slots["span"] % len(holds), self.slots["texts"], len(holds)),
            np.ones(168),
        )
        for _ in range(_ROUNDS):
            shares = holds * volume / np.maximum(holds @ volume, 1e-300)[:, None]
            volume = texts @ shares + 1e-9
        return shares

    def texts_by(self, labels: np.ndarray) -> np.ndarray:
        """Cells × labels: the texts of the hours seen, given a label for each hour of the week."""
        hours = self.whole.span_hours * (1 if self.hours is None else self.hours)
        cell, span, texts = (self.slots[name].to_numpy() for name in ("cell", "span", "texts"))
        spans = matrix_of(cell, span % len(hours), texts, (len(self.cells), len(hours)))
        return spans @ (hours @ np.eye(labels.max() + 1)[labels])

    @cached_property
    def _slots_of_cells(self) -> sparse.csr_array:
        """A slot whose span is partly seen counts by that share, and by when its words are used (naive Bayes)."""
        seen = (self.whole.span_hours @ self.hours).round(4)[self.slots["span"].to_numpy()]
        inside, always = seen @ self.slot_words, self.words["texts"].to_numpy()
        usual = np.clip(inside.sum() / max(always.sum(), 1), 1e-6, 1 - 1e-6)
        share = np.clip((inside + _PRIOR_TEXTS * usual) / (always + _PRIOR_TEXTS), 1e-9, 1 - 1e-9)
        leaning = np.log(share / (1 - share) * (1 - usual) / usual)
        odds = seen * np.exp(
            (self.slot_words @ leaning / self.slots["texts"].to_numpy()).clip(-_SUREST, _SUREST)
        )
        seen = odds / (odds + (1 - seen))
        return scaled(grouping(self.slots["cell"].to_numpy(), len(self.cells)), columns=seen)

    @cached_property
    def cell_texts(self) -> np.ndarray:
        """How many texts each cell has in the hours seen."""
        if self.hours is None:
            return self.cells["texts"].to_numpy(np.float32)
        return self._slots_of_cells @ self.slots["texts"].to_numpy(np.float32)

    @cached_property
    def cell_counts(self) -> sparse.csr_array:
        """Cells × words: how many texts hold the word, in the hours seen."""
        return (
            self.cell_words
            if self.hours is None
            else product(self._slots_of_cells, self.slot_words)
        )

    @cached_property
    def place_bags(self) -> sparse.csr_array:
        """Places × words, from category, name, description and reviews."""
        labels = with_values(self.category_words, lambda ones: ones * self.settings.category_weight)
        return labels + with_values(self.name_words + self.review_words, lambda n: np.log2(1 + n))

    @cached_property
    def bags(self) -> sparse.csr_array:
        """Documents × words. A cell's counts are damped, so that a post repeated a thousand times counts like a few."""
        return sparse.vstack(
            [self.place_bags, with_values(self.cell_counts, np.log1p)], format="csr"
        )

    @cached_property
    def prominence(self) -> sparse.csr_array:
        """Documents × words, from 0 to 1. In a cell it is the root of the share of the texts that hold the word."""
        places = self.place_bags
        places = (
            scaled(places, 1 / np.maximum(places.max(axis=1).toarray(), 1))
            if places.nnz
            else places
        )
        cells = with_values(scaled(self.cell_counts, 1 / np.maximum(self.cell_texts, 1)), np.sqrt)
        return sparse.vstack([places, cells], format="csr")

    @cached_property
    def members(self) -> sparse.csr_array:
        """Regions × documents."""
        return sparse.hstack(
            [self.region_places, self.region_cells], format="csr", dtype=np.float32
        )

    @cached_property
    def positions(self) -> tuple[np.ndarray, np.ndarray]:
        """The documents' latitudes and longitudes."""
        lat, lon = (
            np.concatenate([self.places[axis], self.cells[axis]]) for axis in ("lat", "lon")
        )
        return lat, lon

    @cached_property
    def points(self) -> np.ndarray:
        """The documents' positions in three dimensions, in kilometres."""
        return in_km(*self.positions)

    @cached_property
    def presence(self) -> np.ndarray:
        """How often each word is met, in damped counts."""
        return np.bincount(self.bags.indices, self.bags.data, len(self.words))

    @cached_property
    def readable(self) -> np.ndarray:
        """How far each word is worth showing: not a bare number or obscene, and little if all over the city."""
        rarity = np.minimum(_BOILERPLATE * np.exp(idf(self.bags)), 1) ** 2
        return rarity * ~(self.words["word"].str.isdigit().to_numpy() | obscene(self.words["word"]))

    @cached_property
    def word_labels(self) -> np.ndarray:
        return self.words["label"].to_numpy(object)

    @cached_property
    def place_categories(self) -> tuple[np.ndarray, sparse.csr_array]:
        """The user's own category labels, commonest first, and places × labels."""
        codes, cells = self.places["category"].factorize()
        labels = pd.Series(cells, dtype=TEXT).str.split("|").explode().str.strip()
        labels = labels[labels != ""]
        label_codes, names = labels.factorize(sort=True)
        matrix = matrix_of(
            labels.index, label_codes, np.ones(len(labels), np.float32), (len(cells), len(names))
        )[codes]
        order = np.argsort(-matrix.sum(axis=0), kind="stable")
        return np.asarray(names, object)[order], matrix[:, order]

    def table(self, kind: str) -> pd.DataFrame:
        """The regions, places, words or cells."""
        return getattr(self, f"{kind}s")

    def names(self, kind: str) -> pd.Series:
        """What identifies each region, place, word or cell from one version of an atlas to the next."""
        return self.table(kind).iloc[:, 0]


def tidy(matrix: sparse.sparray) -> sparse.csr_array:
    """A matrix in the one form that is saved, so that equal matrices give equal files and equal sums."""
    rows = sparse.csr_array(matrix)
    rows.sum_duplicates()
    rows.indices, rows.indptr = (
        rows.indices.astype(np.int32, copy=False),
        rows.indptr.astype(np.int32, copy=False),
    )
    return rows


def empty_corpus(settings: CorpusSettings, named: Iterable[str] = ()) -> Corpus:
    """A corpus with nothing in it, which ``embed`` grows just as ``update`` grows a full one.

    Its texts will be kept apart by the ``named`` periods, or else by day and night, for as long as privacy allows.
    """

    def table(**dtypes: Any) -> pd.DataFrame:
        return pd.DataFrame({name: pd.Series(dtype=dtype) for name, dtype in dtypes.items()})

    return Corpus(
        settings,
        " ".join(sorted(STOP_WORDS)),
        privacy.calendar(map(periods.hours, list(named) or ["day"])),
        table(id=TEXT, layer=TEXT, name=TEXT, lat=float, lon=float, area_km2=float),
        Shapes(table(wkb=object)),
        table(
            place_id=TEXT,
            lat=float,
            lon=float,
            name=TEXT,
            category=TEXT,
            description=TEXT,
            home=bool,
            resolution=np.int8,
        ),
        table(h3=np.uint64, lat=float, lon=float, radius_km=float, texts=np.int64),
        table(cell=np.int32, span=np.int16, texts=np.int64),
        table(word=TEXT, label=TEXT, texts=np.int64),
        *(sparse.csr_array((0, 0), dtype=np.int32) for _ in range(9)),
    )
