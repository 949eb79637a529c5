"""The categories that profiles have, and the words that tell of them.

Each *category*, such as Arts & Entertainment, has a few broad *kinds*, such as cinema. A *phrase*
of one or more words tells of a kind with some *strength*: 1 as a rule, and less for a mere hint.
Phrases serve texts and searches. What a place is, the taxonomy says: each broad kind *covers* some
of its thousands of kinds.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from placelore import taxonomy
from placelore.linalg import matrix_of
from placelore.text.tokens import singular, tokens

_COLUMNS = ["category", "kind", "phrase", "strength"]
_FULL_STRENGTH = 1.0
_HINT_STRENGTH = 0.25
# Atlases of formats 1 and 2 lack these kinds, and have each as a part of another.
_FORMERLY_PART_OF = {"public art": "gallery"}

Phrase = tuple[str, ...]  # Its words, folded and in the singular.


class Meaning(NamedTuple):
    """A kind that a phrase names, by its number, and how strongly."""

    kind: int
    strength: float


@dataclass(frozen=True)
class Lexicon:
    """Kinds of place, each in one category, and the phrases that name them.

    Attributes:
        table: A row for each phrase of each kind: category, kind, phrase and strength.
        categories: The names of the categories.
        kinds: The names of the kinds.
        category_of: The number of each kind's category.
        phrases: What each phrase can mean.
        covering: The broad kind that covers each listed kind of the taxonomy.
    """

    table: pd.DataFrame
    categories: list[str]
    kinds: list[str]
    category_of: np.ndarray
    phrases: dict[Phrase, list[Meaning]]
    covering: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_table(cls, table: pd.DataFrame, covering: Mapping[str, str] = {}) -> "Lexicon":
        """Make a lexicon from rows of category, kind, phrase and strength."""
        kind_codes, kinds = pd.factorize(table["kind"])
        category_codes, categories = pd.factorize(table["category"])
        category_of = np.zeros(len(kinds), np.int64)
        category_of[kind_codes] = category_codes

        spellings = table["phrase"].tolist()
        strengths = table["strength"].tolist()
        phrases: dict[Phrase, list[Meaning]] = {}
        for spelling, kind, strength in zip(spellings, kind_codes.tolist(), strengths, strict=True):
            phrase = as_phrase(spelling)
            if not phrase:
                continue
            # Two spellings can be one phrase, such as a word and its plural. The first counts.
            meanings = phrases.setdefault(phrase, [])
            if all(meaning.kind != kind for meaning in meanings):
                meanings.append(Meaning(kind, strength))
        return cls(table, list(categories), list(kinds), category_of, phrases, covering)

    @classmethod
    def from_words(cls, categories: Mapping[str, Sequence[str] | str]) -> "Lexicon":
        """Make a lexicon of the user's own categories. Each is its own single kind.

        Args:
            categories: For each name, a list of phrases, or one text of separate words.
        """
        rows = []
        for name, phrases in categories.items():
            if isinstance(phrases, str):
                phrases = phrases.replace(",", " ").split()
            for phrase in phrases:
                rows.append((name, name, phrase, _FULL_STRENGTH))
        return cls.from_table(pd.DataFrame(rows, columns=_COLUMNS))

    @property
    def kind_to_category(self) -> np.ndarray:
        """Kinds × categories, with a one where the kind belongs to the category."""
        identity = np.eye(len(self.categories), dtype=np.float32)
        return identity[self.category_of]

    def broad_kind(self, kind: str) -> str:
        """Return the kind that covers a kind of the taxonomy. It is empty for an unknown one."""
        for broader in taxonomy.lineage(kind):
            if broader in self.covering:
                return self.covering[broader]
        return ""

    def forms(self, words: pd.Index) -> dict[str, list[int]]:
        """Find where the phrases' words stand among ``words``, as singulars or as plurals."""
        listed = {word for phrase in self.phrases for word in phrase}
        rows_of_word: dict[str, list[int]] = {}
        for row, word in enumerate(map(singular, words.tolist())):
            if word in listed:
                rows_of_word.setdefault(word, []).append(row)
        return rows_of_word

    def seeds(self, words: pd.Index) -> sparse.csr_array:
        """Return words × kinds: the strength of each word that is a phrase by itself."""
        entries = []
        for word, rows in self.forms(words).items():
            for kind, strength in self.phrases.get((word,), ()):
                entries += [(row, kind, strength) for row in rows]
        word_rows, kinds, weights = np.array(entries, np.float64).reshape(-1, 3).T
        shape = (len(words), len(self.kinds))
        return matrix_of(word_rows, kinds, weights.astype(np.float32), shape)


def as_phrase(text: str) -> Phrase:
    """Split a text into words in the singular, which is how phrases are compared."""
    return tuple(map(singular, tokens(text)))


@cache
def built_in() -> Lexicon:
    """Return the lexicon of the nine categories of Paul, Li and Phillips (2021)."""
    text = resources.files(__package__).joinpath("lexicon.txt").read_text("utf-8")
    rows = []
    covering: dict[str, str] = {}
    category = ""
    kind = ""
    for line in text.splitlines():
        if not line or line.startswith("#"):
            continue
        if line.startswith("["):
            category = line.strip("[]")
        elif line.startswith("= "):
            covering |= dict.fromkeys(line.removeprefix("= ").split("; "), kind)
        else:
            kind, phrases = line.split(": ")
            for marked in phrases.split(", "):
                strength = _HINT_STRENGTH if marked.startswith("~") else _FULL_STRENGTH
                rows.append((category, kind, marked.removeprefix("~"), strength))
    return Lexicon.from_table(pd.DataFrame(rows, columns=_COLUMNS), covering)


def built_in_with(kinds: Collection[str]) -> Lexicon:
    """Return the built-in lexicon with the kinds that an atlas's features rest on."""
    whole = built_in()
    merged = {part: kind for part, kind in _FORMERLY_PART_OF.items() if part not in kinds}
    if not merged:
        return whole
    covering = {narrow: merged.get(kind, kind) for narrow, kind in whole.covering.items()}
    return Lexicon.from_table(whole.table.replace({"kind": merged}), covering)
