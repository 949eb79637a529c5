"""The places of a guide, by row number."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from placelore import taxonomy
from placelore.classification import Classification, PlaceSelector, Selection, categories_in
from placelore.guide.data.pastimes import is_plain_pastime, pastime
from placelore.guide.data.ragged import Rows
from placelore.spatial.sphere import unit_vectors
from placelore.storage import replace, saved
from placelore.taxonomy import Match, spelling
from placelore.text import TEXT

SHOWN = ["place_id", "name", "category", "lat", "lon"]
DETAILS = ["description", "opening_hours", "recommend", "closed", "listed"]
_TEXTS = ("place_id", "name", "category", "description", "opening_hours")
_NUMBERS = ("lat", "lon", "recommend", "closed", "listed")
_MOST_REPEATS = 4  # A place pays for no more better ones than this.
_SELECTIONS_KEPT = 64  # An app asks for the same few categories again and again.
_SPELLINGS_KEPT = 2**14
# A spelling is made only of a text's start, so a long description is taken in pieces.
_PIECE = re.compile(r"\S{1,100}")


def with_blanks_missing(known: pd.DataFrame) -> pd.DataFrame:
    """A table with any of the columns of places as one with all of them, and NaN for each blank."""
    table = known.reset_index(drop=True).reindex(columns=[*SHOWN, *DETAILS])
    table = table.astype(dict.fromkeys(_TEXTS, TEXT) | dict.fromkeys(_NUMBERS, float))
    return table.assign(**{name: table[name].mask(table[name] == "") for name in _TEXTS})


class Terms(NamedTuple):
    """The words, or the categories, that one field of the places holds.

    Attributes:
        vocabulary: The distinct terms, in order.
        of_places: Each place's positions among them.
    """

    vocabulary: pd.Index
    of_places: Rows


def _split(texts: pd.Series, terms_in: Callable[[str], Iterable[str]]) -> Terms:
    """Split each place's text into its terms. A text that several places have is split once."""
    text_codes, distinct = texts.factorize()
    term_lists = [list(terms_in(text)) for text in distinct.tolist()]
    all_terms = pd.Index([term for terms in term_lists for term in terms], dtype=TEXT)
    term_codes, vocabulary = pd.factorize(all_terms, sort=True)
    lengths = np.array([len(terms) for terms in term_lists], int)
    owners = np.arange(len(distinct)).repeat(lengths)
    of_texts = Rows.of_pairs(owners, term_codes, len(distinct))
    return Terms(vocabulary, of_texts.take(text_codes))


def folded_words(text: str) -> list[str]:
    """List a text's words without their case or accents."""
    return [word for piece in _PIECE.findall(text) for word in spelling.fold(piece).split()]


def _words_in(text: str) -> list[str]:
    return [word for piece in _PIECE.findall(text) for word in _singulars(piece)]


@lru_cache(maxsize=_SPELLINGS_KEPT)
def _singulars(piece: str) -> list[str]:
    return spelling.english(piece).split()


def _groups(texts: pd.Series) -> np.ndarray | None:
    """A number for each distinct text, and -1 for a blank. None if no two are the same."""
    codes, distinct = texts.mask(texts == "").factorize()
    return codes if len(distinct) < np.count_nonzero(codes >= 0) else None


@saved("guide.places")
class Places:
    """All that a guide knows of its places.

    Attributes:
        table: The columns ``SHOWN``.
        details: The columns ``DETAILS``. A place is ``listed`` unless only visits told of it.
        category_names: Every category, in order.
        categories: Each place's positions among those names.
        homes: Which places are private homes.
        sensitive: Which places tell of a visitor's health, faith or the like.
        left_out: Why lists leave each place out, as a position among ``reasons``, or else -1.
        reasons: The reasons to leave a place out.
        vectors: Each place's vector, if there was an atlas.
        classification: What kind each category is, and the user's corrections.
        mundane: Each place's position in ``taxonomy.MUNDANE``, or -1 if its kind is not mundane.
    """

    table: pd.DataFrame
    details: pd.DataFrame
    category_names: list[str]
    categories: Rows
    homes: np.ndarray
    sensitive: np.ndarray
    left_out: np.ndarray
    reasons: list[str]
    vectors: np.ndarray | None = None
    # A file of format 2 lacks these two, and they are worked out when it is opened.
    classification: Classification = field(default_factory=lambda: Classification.of([]))
    mundane: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int8))

    @classmethod
    def of(cls, known: pd.DataFrame, corrections: Mapping[str, str] | None = None) -> "Places":
        """From a table with any of the columns. No place is left out yet."""
        known = with_blanks_missing(known).fillna(dict.fromkeys(_TEXTS, ""))
        known = known.assign(closed=known["closed"] == 1, listed=known["listed"] == 1)
        names, categories = _split(known["category"], categories_in)
        unmarked = np.zeros(len(known), bool)
        places = cls(
            table=known[SHOWN],
            details=known[DETAILS],
            category_names=names.tolist(),
            categories=categories,
            homes=unmarked,
            sensitive=unmarked,
            left_out=np.full(len(known), -1, np.int8),
            reasons=[],
        )
        return places.classified(corrections)

    def classified(self, corrections: Mapping[str, str] | None = None) -> "Places":
        """Return the places with their categories matched, and marked as homes and so on.

        All categories are matched afresh, so it makes no difference which update brought which. A
        place whose categories do not say what it is, is judged by its name too.
        """
        places = replace(self, classification=Classification.of(self.category_names, corrections))
        unexplained = places.unexplained
        name_codes, names = places.table["name"][unexplained].factorize()
        name_matches = [taxonomy.match_name(name) for name in names.tolist()]

        def marked(fits: Callable[[Match], bool]) -> np.ndarray:
            fitting = places.of_kinds(fits)
            name_fits = np.array([fits(match) for match in name_matches], bool)
            fitting[unexplained] |= name_fits[name_codes]
            return fitting

        def marked_as(reason: str) -> np.ndarray:
            return marked(lambda match: match.mundane == reason)

        by_reason = [marked_as(reason) for reason in taxonomy.MUNDANE]
        mundane = np.select(by_reason, range(len(by_reason)), -1).astype(np.int8)
        mundane[marked(is_plain_pastime)] = -1
        homes = marked(lambda match: match.home)
        sensitive = marked(lambda match: match.sensitive)
        return replace(places, homes=homes, sensitive=sensitive, mundane=mundane)

    @property
    def corrections(self) -> dict[str, str]:
        return self.classification.corrections

    @property
    def known(self) -> pd.DataFrame:
        """What :meth:`of` takes."""
        return pd.concat([self.table, self.details], axis=1)

    @cached_property
    def ids(self) -> np.ndarray:
        return self.table["place_id"].to_numpy(object)

    @cached_property
    def rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.ids)}

    @cached_property
    def columns(self) -> dict[str, Any]:
        """The table as arrays, from which rows are taken quickly."""
        texts = {name: self.table[name].array for name in ("place_id", "name", "category")}
        return texts | {name: self.table[name].to_numpy() for name in ("lat", "lon")}

    @cached_property
    def texts(self) -> pa.Table:
        """``place_id, name, category``."""
        names = ("place_id", "name", "category")
        return pa.table({name: pa.array(self.table[name], pa.large_string()) for name in names})

    @cached_property
    def recommendable(self) -> np.ndarray:
        return self.left_out < 0

    def listable(self, everything: bool) -> np.ndarray:
        """What a list without filters may hold."""
        if everything:
            return self.recommendable | ~self.homes
        return self.recommendable.copy()

    def left_out_as(self, *reasons: str) -> np.ndarray:
        """Which places are left out for any of these reasons."""
        wanted = [reason in reasons for reason in self.reasons]
        # A place that is not left out has the position -1, and so the last answer.
        return np.array([*wanted, False])[self.left_out]

    @cached_property
    def uncategorised(self) -> np.ndarray:
        """Which places have no category, or only numbers and catch-alls."""
        telling = [
            code for code, name in enumerate(self.category_names) if not taxonomy.is_vague(name)
        ]
        return ~self.in_categories(telling)

    @cached_property
    def unexplained(self) -> np.ndarray:
        """Which places have no category that both says what they are and was understood.

        The user's own word on a category explains it, though it be a number or a catch-all.
        """
        telling = []
        for code, name in enumerate(self.category_names):
            is_vague = taxonomy.is_vague(name) and self.matches[code].how != "correction"
            if self.matches[code].kind and not is_vague:
                telling.append(code)
        return ~self.in_categories(telling)

    @cached_property
    def _name_groups(self) -> np.ndarray | None:
        return _groups(self.table["name"])

    @cached_property
    def branches(self) -> np.ndarray:
        """How many places have each place's name."""
        groups = self._name_groups
        if groups is None:
            return np.ones(len(self.table), np.int64)
        return np.where(groups >= 0, np.bincount(groups + 1)[groups + 1], 1)

    @cached_property
    def _category_groups(self) -> np.ndarray | None:
        return _groups(self.table["category"])

    def repeats(
        self, places: np.ndarray, scores: np.ndarray, name: float, category: float = 0
    ) -> np.ndarray | float:
        """What to take off the scores of some places, so that a list varies.

        A place pays ``name`` for each better one of the same name, such as a chain's branches, and
        ``category`` for each better one of the same category.
        """
        total: np.ndarray | float = 0.0
        for groups, cost in ((self._name_groups, name), (self._category_groups, category)):
            if groups is None or not cost:
                continue
            # In order of group and then of score, the better places are those since its start.
            codes = groups[places]
            order = np.lexsort((-scores, codes))
            group_starts = codes[order].searchsorted(codes[order])
            better = np.empty(len(places))
            better[order] = np.arange(len(places)) - group_starts
            penalties = cost * np.minimum(better, _MOST_REPEATS)
            total = total + np.where(codes >= 0, penalties, 0)
        return total

    @cached_property
    def matches(self) -> list[Match]:
        """What each category was understood to be."""
        return [self.classification[name] for name in self.category_names]

    @cached_property
    def category_spellings(self) -> list[str]:
        """Each category without its case, accents or plurals."""
        return [spelling.english(name) for name in self.category_names]

    @cached_property
    def pastimes(self) -> list[str]:
        """The pastime of each category, such as eating and drinking, or else an empty text."""
        return [pastime(match) for match in self.matches]

    @cached_property
    def kinds(self) -> Rows:
        """Each place's kinds and all broader ones, as numbers.

        The words of a category that was not understood stand in for its kinds.
        """

        def kinds_in(cell: str) -> Iterable[str]:
            for category in categories_in(cell):
                kind = self.classification[category].kind
                yield from taxonomy.lineage(kind) or _words_in(category)

        return _split(self.table["category"], kinds_in).of_places

    @cached_property
    def main_kinds(self) -> np.ndarray:
        """A number for the narrowest kind of each place, or -1 if no category tells of one."""
        names = [match.kind for match in self.matches]
        depths = np.array([len(taxonomy.lineage(name)) for name in names], int)
        kind_codes, _ = pd.factorize(np.array(names, object))
        codes = self.categories.values
        # Of several categories, the narrowest is written last, and so stays.
        order = np.argsort(depths[codes], kind="stable")
        kinds = np.full(len(self.table), -1)
        kinds[self.categories.owners()[order]] = kind_codes[codes[order]]
        kinds[self.unexplained] = -1
        return kinds

    @cached_property
    def selector(self) -> PlaceSelector:
        """Finds places by kind, cuisine or brand. A home cannot be found by its name."""
        return PlaceSelector(
            self.classification,
            self.category_names,
            self.in_categories,
            names=self.table["name"].mask(self.homes, ""),
            descriptions=self.details["description"].mask(self.homes, ""),
        )

    @cached_property
    def select(self) -> Callable[[str], Selection]:
        """The selector's ``select``, which keeps its latest answers. Nobody may change them."""
        return lru_cache(maxsize=_SELECTIONS_KEPT)(self.selector.select)

    def of_kinds(self, fits: Callable[[Match], bool]) -> np.ndarray:
        """Which places have a category whose match fits."""
        return self.in_categories([code for code, match in enumerate(self.matches) if fits(match)])

    def in_categories(self, codes: list[int]) -> np.ndarray:
        """Which places have any of the categories at these positions."""
        members, _ = self._by_category.gather(np.array(codes, np.int64))
        marked = np.zeros(len(self.table), bool)
        marked[members] = True
        return marked

    @cached_property
    def _by_category(self) -> Rows:
        categories = self.categories
        return Rows.of_pairs(categories.values, categories.owners(), len(self.category_names))

    @cached_property
    def words(self) -> dict[str, Terms]:
        """The words of the places' categories, names and descriptions, by the name of the field."""
        texts = {
            "category": self.table["category"],
            "name": self.table["name"],
            "description": self.details["description"],
        }
        return {name: _split(text, _words_in) for name, text in texts.items()}

    @cached_property
    def located(self) -> np.ndarray:
        return self.table["lat"].notna().to_numpy()

    @cached_property
    def points(self) -> np.ndarray:
        """Unit vectors. A place without coordinates is the Earth's centre, far from everywhere."""
        lat = self.table["lat"].to_numpy(float)
        lon = self.table["lon"].to_numpy(float)
        return np.nan_to_num(unit_vectors(lat, lon))
