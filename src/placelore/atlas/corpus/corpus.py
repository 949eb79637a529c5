"""Everything that an atlas keeps of its inputs: regions, places and word counts, but no text.

A *cell* is the texts of one small area. A *span* is a set of hours of the week, and a *slot* is
the texts of one cell in one span. A *document* is a place or a cell, and the places come first.
"""

from collections.abc import Iterable
from dataclasses import field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.corpus import periods, privacy
from placelore.atlas.corpus.attribute_kinds import kinds_of, population_of
from placelore.atlas.corpus.zones import HOURS, Zones
from placelore.classification import Classification
from placelore.linalg import grouping, idf, matrix_of, product, scaled, with_values
from placelore.settings import number
from placelore.spatial.sphere import in_km
from placelore.storage import replace, saved
from placelore.streets.model import StreetMap
from placelore.text import TEXT
from placelore.text.telling import may_be_shown
from placelore.text.tokens import STOP_WORDS, Tokeniser

if TYPE_CHECKING:
    import shapely

    from placelore.streets.dasymetric import Homes
    from placelore.taxonomy.likeness import SentenceModel

GRID_LAYER = "h3"
NEIGHBOURHOOD_LAYER = "neighbourhoods"

# The corpus's matrices, with the tables that their rows and their columns stand for.
MATRICES = {
    "neighbours": ("regions", "regions"),
    "region_places": ("regions", "places"),
    "region_cells": ("regions", "cells"),
    "category_words": ("places", "words"),
    "name_words": ("places", "words"),
    "review_words": ("places", "words"),
    "slot_words": ("slots", "words"),
    "cell_words": ("cells", "words"),
    "word_pairs": ("words", "words"),
}

_MOST_UNKNOWN = 0.5  # As a share of the places.
_ROUNDS = 20  # Of expectation-maximisation, for the volume of texts by the hour.
_PRIOR_TEXTS = 20  # A word starts as if so many texts had used it at all hours alike.
_MAX_LOG_ODDS = 3.0  # The most that its words add to the log odds that a text is of a period.
_BOILERPLATE = 0.04  # The share of documents past which a word starts to say less.


@saved("atlas.corpus_settings")
class CorpusSettings:
    """How words are counted.

    Attributes:
        category_weight: How much a word of a place's category counts, against one of its name.
        max_word_length: Words with more letters than this are left out.
        passage: Two words of a text count as a pair if they are in one passage of this many words.
    """

    category_weight: float = number(2.0, 0, 100)
    max_word_length: int = number(40, 2, 200)
    passage: int = number(40, 2, 1000)


@saved("atlas.shapes")
class Shapes:
    """The regions' polygons, as a table with the column ``wkb``. They are parsed on first use."""

    table: pd.DataFrame

    @cached_property
    def geometries(self) -> np.ndarray:
        import shapely

        return shapely.from_wkb(self.table["wkb"].to_numpy())


@saved("atlas.corpus")
class Corpus:
    """An atlas's regions, places and word counts.

    Attributes:
        settings: How the words were counted.
        stop_words: The words that are not counted, with spaces between them.
        calendar: Ever wider spans × the hours of the week: the span that holds the hour.
        regions: Their id, layer, name, lat, lon and area_km2.
        shapes: The regions' polygons.
        places: Their place_id, lat, lon, name, category, description, home and resolution.
        cells: Their h3, lat, lon, radius_km and number of texts.
        slots: Their cell, span (−1 for no time) and number of texts.
        words: Each word as it is folded, its usual spelling as label, and how many texts hold it.
        neighbours: Regions × regions: those that overlap or touch.
        region_places: Regions × places: the places that the region counts.
        region_cells: Regions × cells: the share of the cell's texts that lie in the region.
        category_words: Places × words, of their categories.
        name_words: Places × words, of their names and descriptions.
        review_words: Places × words, of their reviews.
        slot_words: Slots × words: how many of the slot's texts hold the word.
        cell_words: Cells × words: the same over all hours.
        word_pairs: Words × words, above the diagonal: the passages that hold both.
        zones: The regions that have attributes or trips.
        grid: The H3 resolution of the layer "h3", if a grid was laid.
        has_neighbourhoods: Whether the layer "neighbourhoods" was drawn from the street map.
        timezone: The time zone of the atlas.
        timezone_given: Whether the user named that zone.
        streets: The street map.
        area: The area of ``--within``, as one polygon.
        closed: The hidden ``id`` of each place that was said to be closed.
        extracted: The ``id`` of each place that came from an extract, and ``is_latest`` if a whole
            extract listed it in the last run that read places.
        removed_cells: The ids of the cells and drawn neighbourhoods that were removed, and are
            not laid again.
        fixed_words: Whether new texts and places add no word.
        classification: The kind of each of the places' categories, and the user's corrections.
        hours: A mask over the hours of the week. Only the texts of those hours are seen.
    """

    settings: CorpusSettings
    stop_words: str
    calendar: np.ndarray
    regions: pd.DataFrame
    shapes: Shapes
    places: pd.DataFrame
    cells: pd.DataFrame
    slots: pd.DataFrame
    words: pd.DataFrame
    neighbours: sparse.csr_array
    region_places: sparse.csr_array
    region_cells: sparse.csr_array
    category_words: sparse.csr_array
    name_words: sparse.csr_array
    review_words: sparse.csr_array
    slot_words: sparse.csr_array
    cell_words: sparse.csr_array
    word_pairs: sparse.csr_array
    zones: Zones | None = None
    grid: int | None = None
    has_neighbourhoods: bool = False
    timezone: str | None = None
    timezone_given: bool = False
    streets: StreetMap | None = None
    area: Shapes | None = None
    closed: pd.DataFrame | None = None
    extracted: pd.DataFrame | None = None
    removed_cells: list[str] = field(default_factory=list)
    fixed_words: bool = False
    classification: Classification = field(default_factory=lambda: Classification.of([]))
    hours: np.ndarray | None = None

    def changed(self, **fields: object) -> "Corpus":
        """Return a corpus with some fields replaced."""
        matrices = {name: tidy(value) for name, value in fields.items() if sparse.issparse(value)}
        return replace(self, **(fields | matrices))

    def during(self, hours: np.ndarray | None) -> "Corpus":
        """Return the same corpus, seeing only the hours of a mask, or all if there is none."""
        if hours is None:
            return self.whole
        part = replace(self, hours=hours)
        # All parts share one whole, and so what that has cached.
        vars(part)["_whole"] = self.whole
        return part

    @property
    def whole(self) -> "Corpus":
        """The same corpus, seeing all hours."""
        if self.hours is None:
            return self
        return vars(self).get("_whole") or replace(self, hours=None)

    @property
    def geometries(self) -> np.ndarray:
        """The regions' polygons."""
        return self.shapes.geometries

    @property
    def within(self) -> "shapely.Geometry | None":
        """The area outside which no cell is laid, if the atlas has one."""
        return None if self.area is None else self.area.geometries[0]

    @cached_property
    def tokeniser(self) -> Tokeniser:
        """The tokeniser that split the texts. Later texts and queries must be split by it too."""
        stop_words = frozenset(self.stop_words.split())
        return Tokeniser(self.settings.max_word_length, stop_words)

    @cached_property
    def word_index(self) -> pd.Index:
        return pd.Index(self.words["word"])

    @cached_property
    def public(self) -> np.ndarray:
        """Which places may be shown, named or ranked."""
        return ~self.places["home"].to_numpy()

    def classified(self, encoder: "SentenceModel | None" = None) -> "Corpus":
        """Return the corpus with a match for each category of its places, and for no other."""
        cells = self.places["category"].unique().tolist()
        classification = self.classification.updated(cells, encoder=encoder)
        if classification is self.classification:
            return self
        return self.changed(classification=classification)

    @cached_property
    def not_understood(self) -> np.ndarray:
        """Which places have categories, none of which is of a known kind."""
        labels, place_labels = self.place_categories
        is_known = np.array([bool(self.classification[label].kind) for label in labels], np.float32)
        return (place_labels.sum(axis=1) > 0) & (place_labels @ is_known == 0)

    @property
    def is_mostly_unknown(self) -> bool:
        """Whether so many places are not understood that the rest would give no true profile."""
        return bool(self.not_understood.sum() > _MOST_UNKNOWN * len(self.places))

    @property
    def closed_places(self) -> pd.Index:
        """The places that are left out as closed, under ``privacy.hidden_ids``."""
        ids = [] if self.closed is None else self.closed["id"]
        return pd.Index(ids, dtype=TEXT)

    def stored_ids(self, place_ids: pd.Series) -> pd.Series:
        """Return the user's place ids as ``places`` has them, where that of a home is hidden."""
        codes, distinct = pd.Series(place_ids, dtype=TEXT).factorize()
        hidden = privacy.hidden_ids(distinct)
        is_home = hidden.isin(self.places["place_id"])
        stored = distinct.where(~is_home, hidden)
        return pd.Series(stored[codes], place_ids.index)

    @property
    def on_grid(self) -> np.ndarray:
        """Which regions are cells of the grid that was laid."""
        if self.grid is None:
            return np.zeros(len(self.regions), bool)
        return (self.regions["layer"] == GRID_LAYER).to_numpy(copy=True)

    @property
    def is_drawn(self) -> np.ndarray:
        """Which regions are neighbourhoods that were drawn from the street map."""
        return (self.regions["layer"] == NEIGHBOURHOOD_LAYER).to_numpy() & self.has_neighbourhoods

    @property
    def layer_km2(self) -> np.ndarray:
        """For each region, the median area of the regions of its layer."""
        return self.regions.groupby("layer")["area_km2"].transform("median").to_numpy()

    @property
    def timed(self) -> bool:
        """Whether any text has a time of day."""
        return bool((self.slots["span"] >= 0).any())

    @property
    def timed_trips(self) -> bool:
        """Whether any trip has a time of day."""
        return bool(self.zones and self.zones.trips and self.zones.trips.starts.nnz)

    def zone_shares(self, polygons: np.ndarray) -> sparse.csr_array:
        """Return polygons × zones: the share of the zone's area that lies in the polygon."""
        from placelore.spatial.adjacency import overlap_shares

        assert self.zones is not None
        rows = pd.Index(self.regions["id"]).get_indexer(self.zones.table["id"])
        return sparse.csr_array(overlap_shares(self.geometries[rows], polygons).T)

    @cached_property
    def zone_homes(self) -> "Homes | None":
        """Where the people of the zones on the street map live, if there are any."""
        if self.zones is None or self.streets is None:
            return None
        population = population_of(kinds_of(self.zones))
        if population is None:
            return None

        from placelore.streets.dasymetric import homes_in
        from placelore.streets.extent import in_extent

        rows = pd.Index(self.regions["id"]).get_indexer(self.zones.table["id"])
        residents = self.zones.attributes[population].to_numpy(float)
        on_map = in_extent(self.streets, self.zones.table)
        return homes_in(self.streets, self.geometries[rows], np.where(on_map, residents, 0))

    @cached_property
    def span_hours(self) -> np.ndarray:
        """Spans × hours: the share of a span's texts that is taken to lie in each hour.

        Expectation-maximisation shares each span's texts out by the volume of the hours, and
        works that volume out again from the shares. The last row is of the texts with no time.
        """
        span_count = self.calendar.max() + 2
        holds = np.zeros((span_count, HOURS))
        holds[self.calendar, np.arange(HOURS)] = 1
        texts = np.bincount(self.slots["span"] % span_count, self.slots["texts"], span_count)
        volume = np.ones(HOURS)
        for _ in range(_ROUNDS):
            span_volume = np.maximum(holds @ volume, 1e-300)
            shares = holds * volume / span_volume[:, None]
            volume = texts @ shares + 1e-9
        return shares

    def texts_by(self, labels: np.ndarray) -> np.ndarray:
        """Return cells × labels: the texts of the hours seen, given a label for each hour."""
        span_hours = self.whole.span_hours
        if self.hours is not None:
            span_hours = span_hours * self.hours
        hour_labels = np.eye(labels.max() + 1)[labels]
        cell_spans = matrix_of(
            self.slots["cell"].to_numpy(),
            self.slots["span"].to_numpy() % len(span_hours),
            self.slots["texts"].to_numpy(),
            (len(self.cells), len(span_hours)),
        )
        return cell_spans @ (span_hours @ hour_labels)

    @cached_property
    def _slots_of_cells(self) -> sparse.csr_array:
        """Cells × slots: the share of the slot's texts that is of the hours seen.

        It starts as the share of the slot's span. The slot's words then move it, as in naive Bayes.
        """
        span_share = (self.whole.span_hours @ self.hours).round(4)
        prior = span_share[self.slots["span"].to_numpy()]
        slot_texts = self.slots["texts"].to_numpy()
        log_odds = self.slot_words @ self._word_log_odds(prior) / slot_texts
        odds = prior * np.exp(log_odds.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS))
        share = odds / (odds + (1 - prior))
        slots = grouping(self.slots["cell"].to_numpy(), len(self.cells))
        return scaled(slots, columns=share)

    def _word_log_odds(self, slot_share: np.ndarray) -> np.ndarray:
        """How much more each word is used in the hours seen than words are, as a log odds ratio."""
        uses_seen = slot_share @ self.slot_words
        uses = self.words["texts"].to_numpy()
        usual = uses_seen.sum() / max(uses.sum(), 1)
        usual = np.clip(usual, 1e-6, 1 - 1e-6)
        share = (uses_seen + _PRIOR_TEXTS * usual) / (uses + _PRIOR_TEXTS)
        share = np.clip(share, 1e-9, 1 - 1e-9)
        return np.log(share / (1 - share) * (1 - usual) / usual)

    @cached_property
    def cell_texts(self) -> np.ndarray:
        """How many texts each cell has in the hours seen."""
        if self.hours is None:
            return self.cells["texts"].to_numpy(np.float32)
        return self._slots_of_cells @ self.slots["texts"].to_numpy(np.float32)

    @cached_property
    def cell_counts(self) -> sparse.csr_array:
        """Cells × words: how many texts hold the word, in the hours seen."""
        if self.hours is None:
            return self.cell_words
        return product(self._slots_of_cells, self.slot_words)

    @cached_property
    def place_bags(self) -> sparse.csr_array:
        """Places × words, from category, name, description and reviews."""
        weight = self.settings.category_weight
        categories = with_values(self.category_words, lambda ones: ones * weight)
        others = with_values(self.name_words + self.review_words, lambda count: np.log2(1 + count))
        return categories + others

    @cached_property
    def bags(self) -> sparse.csr_array:
        """Documents × words. A cell's counts are damped, so an endless repeat counts like a few."""
        cells = with_values(self.cell_counts, np.log1p)
        return sparse.vstack([self.place_bags, cells], format="csr")

    @cached_property
    def prominence(self) -> sparse.csr_array:
        """Documents × words, from 0 to 1.

        In a place it is the word's weight against that of the heaviest. In a cell it is the root
        of the share of the texts that hold the word.
        """
        places = self.place_bags
        if places.nnz:
            heaviest = np.maximum(places.max(axis=1).toarray(), 1)
            places = scaled(places, 1 / heaviest)
        cells = scaled(self.cell_counts, 1 / np.maximum(self.cell_texts, 1))
        cells = with_values(cells, np.sqrt)
        return sparse.vstack([places, cells], format="csr")

    @cached_property
    def members(self) -> sparse.csr_array:
        """Regions × documents: the share of the document that lies in the region."""
        parts = [self.region_places, self.region_cells]
        return sparse.hstack(parts, format="csr", dtype=np.float32)

    @cached_property
    def positions(self) -> tuple[np.ndarray, np.ndarray]:
        """The documents' latitudes and longitudes."""
        lat = np.concatenate([self.places["lat"], self.cells["lat"]])
        lon = np.concatenate([self.places["lon"], self.cells["lon"]])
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
        """How far each word is worth showing, from 0 to 1.

        A bare number, an obscenity or a stop word is worth nothing, and a word from all over the
        city little.
        """
        rarity = np.minimum(_BOILERPLATE * np.exp(idf(self.bags)), 1) ** 2
        return np.where(may_be_shown(self.words["word"]), rarity, 0)

    @cached_property
    def word_labels(self) -> np.ndarray:
        return self.words["label"].to_numpy(object)

    @cached_property
    def place_categories(self) -> tuple[np.ndarray, sparse.csr_array]:
        """The user's own category labels, commonest first, and places × labels."""
        # A category may join several labels, as "Bar|Cafe" does. Each is split only once.
        category_codes, categories = self.places["category"].factorize()
        labels = pd.Series(categories, dtype=TEXT).str.split("|").explode().str.strip()
        labels = labels[labels != ""]
        label_codes, names = labels.factorize(sort=True)
        ones = np.ones(len(labels), np.float32)
        by_category = matrix_of(labels.index, label_codes, ones, (len(categories), len(names)))
        by_place = by_category[category_codes]
        order = np.argsort(-by_place.sum(axis=0), kind="stable")
        return np.asarray(names, object)[order], by_place[:, order]

    def table(self, kind: str) -> pd.DataFrame:
        """Return the table of a kind, which is "region", "place", "word" or "cell"."""
        return getattr(self, f"{kind}s")

    def names(self, kind: str) -> pd.Series:
        """Return what identifies each row of a kind from one version of an atlas to the next."""
        column = {"region": "id", "place": "place_id", "word": "word", "cell": "h3"}[kind]
        return self.table(kind)[column]


def tidy(matrix: sparse.sparray) -> sparse.csr_array:
    """Put a matrix in the one form that is saved, so equal matrices give equal files and sums."""
    rows = sparse.csr_array(matrix)
    rows.sum_duplicates()
    rows.indices = rows.indices.astype(np.int32, copy=False)
    rows.indptr = rows.indptr.astype(np.int32, copy=False)
    return rows


def empty_table(**dtypes: object) -> pd.DataFrame:
    """Return a table without rows that has columns of these names and types."""
    return pd.DataFrame({name: pd.Series(dtype=dtype) for name, dtype in dtypes.items()})


def empty_corpus(settings: CorpusSettings, named: Iterable[str] = ()) -> Corpus:
    """Return a corpus with nothing in it, which ``embed`` grows as ``update`` grows a full one.

    Args:
        settings: How words are to be counted.
        named: The spellings of the periods by which texts are kept apart, for as long as privacy
            allows. Without any, those are day and night.
    """
    spellings = list(named) or ["day"]
    places = empty_table(
        place_id=TEXT,
        lat=float,
        lon=float,
        name=TEXT,
        category=TEXT,
        description=TEXT,
        home=bool,
        resolution=np.int8,
    )
    return Corpus(
        settings=settings,
        stop_words=" ".join(sorted(STOP_WORDS)),
        calendar=privacy.calendar(map(periods.hours, spellings)),
        regions=empty_table(id=TEXT, layer=TEXT, name=TEXT, lat=float, lon=float, area_km2=float),
        shapes=Shapes(empty_table(wkb=object)),
        places=places,
        cells=empty_table(h3=np.uint64, lat=float, lon=float, radius_km=float, texts=np.int64),
        slots=empty_table(cell=np.int32, span=np.int16, texts=np.int64),
        words=empty_table(word=TEXT, label=TEXT, texts=np.int64),
        **{name: sparse.csr_array((0, 0), dtype=np.int32) for name in MATRICES},
    )
