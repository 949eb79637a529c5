"""Categories as sets of words, and reading a place's label with them.

A *kind* is a narrow sort of place, such as a cinema. Each belongs to one broad *category*, such as
Arts & Entertainment. A *phrase* of one or more words names a kind with some *strength*: 1 as a
rule, less for a mere hint, and more for a phrase that outranks those after it.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.linalg import matrix_of
from placelore.text import TEXT
from placelore.text.tokens import singular, tokens

_COLUMNS = ["category", "kind", "phrase", "strength"]
_FULL_STRENGTH = 1.0
# In lexicon.txt, ~ marks a weak phrase, and ! one that outranks those after it.
_STRENGTH_OF_MARK = {"~": 0.25, "!": 40.0}
# English puts the head of a phrase last: a hotel bar is a bar. So each phrase that is found in a
# label counts this many times as much as the one before it.
_LATER_GAIN = 6.0
_WEAK_GAIN_POWER = 0.1  # A weak phrase gains hardly anything by coming later.
_MOST_LABEL_WORDS = 30
_MOST_PHRASE_WORDS = 5

Phrase = tuple[str, ...]  # Its words, folded and in the singular.


class Meaning(NamedTuple):
    """A kind that a phrase or a label names, by its number, and how strongly."""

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
    """

    table: pd.DataFrame
    categories: list[str]
    kinds: list[str]
    category_of: np.ndarray
    phrases: dict[Phrase, list[Meaning]]

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> "Lexicon":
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
        return cls(table, list(categories), list(kinds), category_of, phrases)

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

    def read(self, labels: Iterable[str]) -> sparse.csr_array:
        """Share each label out among the kinds that it names.

        Args:
            labels: Categories or names of places. Several in one text are parted by ``|``.

        Returns:
            Labels × kinds. A row sums to one, to less if only weak phrases matched, and is empty if
            none did.
        """
        codes, distinct = pd.factorize(pd.Series(labels, dtype=TEXT))
        entries = []
        for row, label in enumerate(distinct.tolist()):
            readings = [self._meanings_of(part) for part in label.split("|")]
            understood = [meanings for meanings in readings if meanings]
            for meanings in understood:
                for kind, strength in meanings:
                    entries.append((row, kind, strength / len(understood)))
        return self._by_kind(entries, len(distinct))[codes]

    def forms(self, words: pd.Index) -> dict[str, list[int]]:
        """Find where the phrases' words stand among ``words``, as singulars or as plurals."""
        listed = {word for phrase in self.phrases for word in phrase}
        rows_of_word: dict[str, list[int]] = {}
        for row, word in enumerate(map(singular, words.tolist())):
            if word in listed:
                rows_of_word.setdefault(word, []).append(row)
        return rows_of_word

    def seeds(self, words: pd.Index) -> sparse.csr_array:
        """Return words × kinds: the strength, up to 1, of each word that is a phrase by itself."""
        entries = []
        for word, rows in self.forms(words).items():
            for kind, strength in self.phrases.get((word,), ()):
                capped = min(strength, _FULL_STRENGTH)
                entries += [(row, kind, capped) for row in rows]
        return self._by_kind(entries, len(words))

    def _meanings_of(self, label: str) -> list[Meaning]:
        """Weigh the kinds that one label names. Their strengths sum to its best phrase's, or 1."""
        weighed = []
        best_strength = 0.0
        gain = 1.0
        for phrase in self._phrases_in(label):
            for kind, strength in self.phrases[phrase]:
                if strength >= _FULL_STRENGTH:
                    weight = strength * gain
                else:
                    weight = strength * gain**_WEAK_GAIN_POWER / _LATER_GAIN
                weighed.append((kind, weight))
                best_strength = max(best_strength, strength)
            gain *= _LATER_GAIN

        certainty = min(best_strength, _FULL_STRENGTH)
        total = sum(weight for _, weight in weighed)
        return [Meaning(kind, certainty * weight / total) for kind, weight in weighed]

    def _phrases_in(self, label: str) -> list[Phrase]:
        """List the known phrases in a label, from left to right. The longest at a word is taken."""
        rest = as_phrase(label)[:_MOST_LABEL_WORDS]
        phrases = []
        while rest:
            phrase = rest[:_MOST_PHRASE_WORDS]
            while phrase and phrase not in self.phrases:
                phrase = phrase[:-1]
            if phrase:
                phrases.append(phrase)
                rest = rest[len(phrase) :]
            else:
                rest = rest[1:]
        return phrases

    def _by_kind(self, entries: list[tuple[int, int, float]], row_count: int) -> sparse.csr_array:
        """Make a matrix of rows × kinds from entries of row, kind and weight."""
        rows, kinds, weights = np.array(entries, np.float64).reshape(-1, 3).T
        shape = (row_count, len(self.kinds))
        return matrix_of(rows, kinds, weights.astype(np.float32), shape)


def as_phrase(text: str) -> Phrase:
    """Split a text into words in the singular, which is how phrases are compared."""
    return tuple(map(singular, tokens(text)))


@cache
def built_in() -> Lexicon:
    """Return the lexicon of the nine categories of Paul, Li and Phillips (2021)."""
    text = resources.files(__package__).joinpath("lexicon.txt").read_text("utf-8")
    rows = []
    category = ""
    for line in text.splitlines():
        if not line or line.startswith("#"):
            continue
        if line.startswith("["):
            category = line.strip("[]")
            continue
        kind, phrases = line.split(": ")
        for marked in phrases.split(", "):
            strength = _STRENGTH_OF_MARK.get(marked[0], _FULL_STRENGTH)
            rows.append((category, kind, marked.lstrip("~!"), strength))
    return Lexicon.from_table(pd.DataFrame(rows, columns=_COLUMNS))
