"""What each of a model's categories was understood to be, and which places a query's word means.

A *category* is a label in the user's own file. A *kind* is an entry of the built-in taxonomy.
Atlases and guides both keep a :class:`Classification`, and ask nothing else what a category means.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from placelore import taxonomy
from placelore.errors import UnknownIdError, did_you_mean
from placelore.inputs.options import ReadOptions
from placelore.storage import saved
from placelore.taxonomy import Corrections, Match, spelling
from placelore.text import TEXT

if TYPE_CHECKING:
    from placelore.taxonomy.likeness import SentenceModel

_MATCH_COLUMNS = [field.name for field in fields(Match)]
_FLAG_COLUMNS = ("home", "sensitive")
_MOST_CATEGORIES_NAMED = 5


def categories_in(cell: str) -> list[str]:
    """Return the categories of a cell such as "Bar|Jazz Club"."""
    parts = (part.strip() for part in cell.split("|"))
    return list(dict.fromkeys(part for part in parts if part))


def merged_corrections(earlier: Mapping[str, str], later: Mapping[str, str]) -> dict[str, str]:
    """Join two tables of corrections. The later one has the last word, however it is spelt."""
    overruled = Corrections(later).among(earlier)
    standing = {category: kind for category, kind in earlier.items() if category not in overruled}
    return standing | dict(later)


@saved("classification")
class Classification:
    """The kind of each category.

    Attributes:
        table: A row for each category, in sorted order: ``category``, then the fields of a
            :class:`~placelore.taxonomy.Match`.
        corrections: The kind that the user gave for some categories. Updates keep them.
    """

    table: pd.DataFrame
    corrections: dict[str, str]

    @classmethod
    def of(
        cls,
        cells: Iterable[str],
        corrections: Mapping[str, str] | None = None,
        encoder: "SentenceModel | None" = None,
    ) -> "Classification":
        """Match all the categories of some places together, as they tell each other's language.

        Args:
            cells: The places' cells of categories. Repeats and their order make no difference.
            corrections: The user's own kinds, which are final.
            encoder: A sentence model, which reads what is otherwise unknown.
        """
        categories = sorted({category for cell in set(cells) for category in categories_in(cell)})
        matches = taxonomy.match(categories, corrections=corrections, encoder=encoder)
        rows = [(category, *astuple(matches[category])) for category in categories]
        table = pd.DataFrame(rows, columns=["category", *_MATCH_COLUMNS])
        types = {name: bool if name in _FLAG_COLUMNS else TEXT for name in table.columns}
        return cls(table.astype(types), dict(sorted((corrections or {}).items())))

    def updated(
        self,
        cells: Iterable[str],
        corrections: Mapping[str, str] | None = None,
        encoder: "SentenceModel | None" = None,
    ) -> "Classification":
        """Return the classification of these cells, in which known categories stay as they were.

        Args:
            cells: The cells of all the places that the model is to have, old and new.
            corrections: Further corrections, which overrule earlier ones.
            encoder: A sentence model, which reads what is otherwise unknown.
        """
        cells = set(cells)
        categories = {category for cell in cells for category in categories_in(cell)}
        merged = merged_corrections(self.corrections, corrections or {})
        if categories == self._matches.keys() and merged == self.corrections:
            return self
        fresh = Classification.of(cells, merged, encoder)
        uncorrected = categories - Corrections(merged).among(categories).keys()
        kept = self.table[self.table["category"].isin(uncorrected)]
        table = pd.concat([kept, fresh.table]).drop_duplicates("category")
        return Classification(table.sort_values("category", ignore_index=True), fresh.corrections)

    def is_home(self, category: str) -> bool:
        """Tell whether any category is a home, whether or not it has been matched."""
        corrected = self._corrections.get(category)
        return taxonomy.is_home(category) if corrected is None else corrected.home

    @cached_property
    def _corrections(self) -> Corrections:
        return Corrections(self.corrections)

    def note_unused_corrections(self, options: ReadOptions) -> None:
        """Say in the account which rows of ``--kinds`` name no category, as misspelt ones do."""
        if options.kinds is None:
            return
        categories = self.table.loc[self.table["how"] == "correction", "category"].tolist()
        unused = [
            name
            for name, kind in self.corrections.items()
            if name not in categories and not Corrections({name: kind}).among(categories)
        ]
        if unused:
            text = f"{len(unused):,} name no place's category, such as {unused[0]!r}"
            options.note("kinds", text)

    @cached_property
    def _matches(self) -> dict[str, Match]:
        rows = zip(*(self.table[name].tolist() for name in _MATCH_COLUMNS), strict=True)
        matches = (Match(*row) for row in rows)
        return dict(zip(self.table["category"].tolist(), matches, strict=True))

    def __getitem__(self, category: str) -> Match:
        """Return what one category is. One that was never matched is unknown."""
        return self._matches.get(category, Match())

    def counted(self, cells: pd.Series) -> pd.DataFrame:
        """Return the table with each category's number of ``places``, the commonest first."""
        counts: dict[str, int] = {}
        for cell, count in cells.value_counts().items():
            for category in categories_in(cell):
                counts[category] = counts.get(category, 0) + count
        table = self.table.rename(columns={"how": "matched_by"})
        table.insert(1, "places", [counts.get(name, 0) for name in table["category"].tolist()])
        return table.sort_values("places", ascending=False, kind="stable", ignore_index=True)


@dataclass(frozen=True)
class Selection:
    """The places that a word means.

    Attributes:
        places: A mask over the places.
        note: A sentence that says what was matched.
    """

    places: np.ndarray
    note: str


@dataclass(frozen=True)
class PlaceSelector:
    """Finds the places of a kind, a cuisine or a brand, as ``--category`` names them.

    Attributes:
        classification: What the categories are.
        categories: The model's categories, in its own order.
        places_in: Gives the mask of the places that have any category at some of those positions.
        names: Each place's name.
        descriptions: Each place's description, whose items may name its cuisines and its brand.
    """

    classification: Classification
    categories: Sequence[str]
    places_in: Callable[[list[int]], np.ndarray]
    names: pd.Series
    descriptions: pd.Series

    def knows(self, word: str) -> bool:
        """Tell whether a word selects any place, so that it need not be parted at its commas."""
        return self._selection(word) is not None

    def select(self, word: str) -> Selection:
        """Return the places that a word means, or refuse a word that means none."""
        selection = self._selection(word)
        if selection is not None:
            return selection
        examples = ", ".join(self.categories[:_MOST_CATEGORIES_NAMED])
        known = f" Some that exist: {examples}." if examples else " None has any category."
        hint = did_you_mean(word, self.categories) or known
        raise UnknownIdError(f"No place has the category {word!r}.{hint}")

    def _selection(self, word: str) -> Selection | None:
        kinds = taxonomy.read_query(word, whole=True)
        positions = self._categories_meant(word, kinds)
        by_category = self.places_in(positions)
        by_cuisine = self.serving(word, kinds) & ~by_category
        if by_category.any() or by_cuisine.any():
            note = self._describe(word, positions, int(by_category.sum()), int(by_cuisine.sum()))
            return Selection(by_category | by_cuisine, note)
        by_brand = self._of_brand(word)
        if by_brand.any():
            return Selection(by_brand, f"“{word}” is read as a brand: {by_brand.sum():,} places.")
        return None

    @cached_property
    def _kinds(self) -> list[str]:
        return [self.classification[category].kind for category in self.categories]

    @cached_property
    def _spellings(self) -> list[set[str]]:
        """For each category, its whole name, each step of its path, and each alternative in one."""
        spellings = []
        for category in self.categories:
            steps = spelling.steps(category)
            alternatives = [part for step in steps for part in step.split("/")]
            spellings.append({spelling.english(name) for name in [category, *steps, *alternatives]})
        return spellings

    def _categories_meant(self, word: str, kinds: list[str]) -> list[int]:
        """Return the categories of these kinds, and those that the word names as they are spelt.

        A category that merely holds the word counts only where the taxonomy has nothing to say.
        So "bar" takes in no salad bar, while "wine" finds the wine bars.
        """
        phrase = spelling.english(word)
        meant = set(taxonomy.varieties(kinds, self._kinds))
        holding = set()
        for position, spellings in enumerate(self._spellings):
            if self.categories[position] == word or (phrase and phrase in spellings):
                meant.add(position)
            elif phrase and any(f" {phrase} " in f" {name} " for name in spellings):
                holding.add(position)
        if not meant:
            return sorted(holding)
        unknown = {position for position in holding if not self._kinds[position]}
        return sorted(meant | unknown)

    @cached_property
    def _items(self) -> tuple[np.ndarray, list[list[str]]]:
        """Each place's number among the distinct descriptions, and the folded items of those."""
        numbers, distinct = self.descriptions.factorize()
        items = [[spelling.fold(item) for item in text.split(",")] for text in distinct.tolist()]
        return numbers, items

    def _described_as(self, wanted: set[str]) -> np.ndarray:
        numbers, items = self._items
        fits = np.array([not wanted.isdisjoint(own_items) for own_items in items], bool)
        return fits[numbers]

    def serving(self, word: str, kinds: list[str]) -> np.ndarray:
        """Return the places to eat that have the word, or these kinds' food, for a cuisine."""
        groups = {taxonomy.all_kinds()[kind].group for kind in kinds}
        if kinds and "Food" not in groups:
            return np.zeros(len(self.names), bool)
        cuisines = taxonomy.cuisines(kinds) if kinds else {spelling.fold(word)}
        eateries = self.places_in(taxonomy.varieties(["Food"], self._kinds))
        return eateries & self._described_as(cuisines - {""})

    @cached_property
    def _folded_names(self) -> tuple[np.ndarray, list[str]]:
        numbers, distinct = self.names.factorize()
        return numbers, [spelling.fold(name) for name in distinct.tolist()]

    def _of_brand(self, word: str) -> np.ndarray:
        """Return the places whose name starts with the word, or whose description lists it."""
        brand = spelling.fold(word)
        if not brand:
            return np.zeros(len(self.names), bool)
        numbers, names = self._folded_names
        starts = np.array([f"{name} ".startswith(f"{brand} ") for name in names], bool)
        return starts[numbers] | self._described_as({brand})

    def _describe(self, word: str, positions: list[int], by_category: int, by_cuisine: int) -> str:
        parts = []
        if by_category:
            sizes = {position: self.places_in([position]).sum() for position in positions}
            commonest = sorted(positions, key=lambda position: -sizes[position])
            named = [self.categories[position] for position in commonest[:_MOST_CATEGORIES_NAMED]]
            others = len(positions) - len(named)
            more = f" and {others:,} more categories" if others else ""
            categories = f"{', '.join(named)}{more}"
            where = "" if categories.casefold() == word.casefold() else f" in {categories}"
            parts.append(f"{by_category:,} places{where}")
        if by_cuisine:
            parts.append(f"{by_cuisine:,} places with that cuisine")
        return f"“{word}” matches {', and '.join(parts)}."
