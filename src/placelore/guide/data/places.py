"""The places of a guide, by row number."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from placelore.guide.data.ragged import Rows
from placelore.spatial.sphere import unit_vectors
from placelore.storage import replace, saved
from placelore.text import TEXT
from placelore.text.kinds import is_home, is_sensitive, is_vague, pastime, words

SHOWN = ["place_id", "name", "category", "lat", "lon"]
DETAILS = ["description", "opening_hours", "recommend", "closed", "listed"]
_TEXTS = ("place_id", "name", "category", "description", "opening_hours")
_NUMBERS = ("lat", "lon", "recommend", "closed", "listed")
_MOST_REPEATS = 4  # A place pays for no more better ones than this.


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


def _categories_in(cell: str) -> list[str]:
    """The categories of a cell such as "Bar|Jazz Club"."""
    return [name.strip() for name in cell.split("|") if name.strip()]


def _words_in(text: str) -> list[str]:
    return words(text).split()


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

    @classmethod
    def of(cls, known: pd.DataFrame) -> "Places":
        """From a table with any of the columns. No place is left out yet."""
        known = with_blanks_missing(known).fillna(dict.fromkeys(_TEXTS, ""))
        known = known.assign(closed=known["closed"] == 1, listed=known["listed"] == 1)
        names, categories = _split(known["category"], _categories_in)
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
        homes = places.described_as(is_home)
        return replace(places, homes=homes, sensitive=places.described_as(is_sensitive))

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
        """Which places have no category that says what they are."""
        telling = [code for code, name in enumerate(self.category_names) if not is_vague(name)]
        return ~self.in_categories(telling)

    @cached_property
    def _name_groups(self) -> np.ndarray | None:
        return _groups(self.table["name"])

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
    def pastimes(self) -> list[str]:
        """The pastime of each category, such as eating and drinking, or else an empty text."""
        return [pastime(name) for name in self.category_names]

    def described_as(self, fits: Callable[[str], object]) -> np.ndarray:
        """The places with a category that fits or, if theirs says nothing, a name that does."""
        fitting = [code for code, name in enumerate(self.category_names) if fits(name)]
        marked = self.in_categories(fitting)
        codes, names = self.table["name"][self.uncategorised].factorize()
        name_fits = np.array([fits(name) for name in names.tolist()], bool)
        marked[self.uncategorised] |= name_fits[codes]
        return marked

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
        return {field: _split(text, _words_in) for field, text in texts.items()}

    @cached_property
    def located(self) -> np.ndarray:
        return self.table["lat"].notna().to_numpy()

    @cached_property
    def points(self) -> np.ndarray:
        """Unit vectors. A place without coordinates is the Earth's centre, far from everywhere."""
        lat = self.table["lat"].to_numpy(float)
        lon = self.table["lon"].to_numpy(float)
        return np.nan_to_num(unit_vectors(lat, lon))
