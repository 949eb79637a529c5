"""Categories as sets of words, and reading a place's label with them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.linalg import matrix_of
from placelore.text import TEXT
from placelore.text.tokens import singular, tokens

_WEAK, _LEADING = 0.25, 40.0
_LATER = 6.0  # English puts the head of a phrase last: a hotel bar is a bar.


def _key(phrase: str) -> tuple[str, ...]:
    return tuple(map(singular, tokens(phrase)))


@dataclass(frozen=True)
class Lexicon:
    """Kinds of place, each in one category, and the phrases that name them."""

    table: pd.DataFrame  # category, kind, phrase, strength
    categories: list[str]
    kinds: list[str]
    category_of: np.ndarray
    phrases: dict[tuple[str, ...], list[tuple[int, float]]]

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> "Lexicon":
        """From rows of category, kind, phrase and strength."""
        kind_codes, kinds = pd.factorize(table["kind"])
        category_codes, categories = pd.factorize(table["category"])
        category_of = np.zeros(len(kinds), np.int64)
        category_of[kind_codes] = category_codes
        phrases: dict[tuple[str, ...], list[tuple[int, float]]] = {}
        for phrase, kind, strength in zip(
            table["phrase"].tolist(), kind_codes.tolist(), table["strength"].tolist(), strict=True
        ):
            if (key := _key(phrase)) and kind not in dict(phrases.get(key, [])):
                phrases.setdefault(key, []).append((kind, strength))
        return cls(table, list(categories), list(kinds), category_of, phrases)

    @classmethod
    def from_words(cls, categories: Mapping[str, Sequence[str] | str]) -> "Lexicon":
        """From the user's own categories. Each is its own single kind."""
        lists = {
            name: words.replace(",", " ").split() if isinstance(words, str) else words
            for name, words in categories.items()
        }
        rows = [(name, name, phrase, 1.0) for name, words in lists.items() for phrase in words]
        return cls.from_table(
            pd.DataFrame(rows, columns=["category", "kind", "phrase", "strength"])
        )

    @property
    def kind_to_category(self) -> np.ndarray:
        """Kinds × categories, ones."""
        return np.eye(len(self.categories), dtype=np.float32)[self.category_of]

    def read(self, labels: Iterable[str]) -> sparse.csr_array:
        """Labels × kinds. A row sums to one, to less if only weak words matched, and is empty if none did."""
        codes, distinct = pd.factorize(pd.Series(labels, dtype=TEXT))
        entries = [
            (row, kind, weight / len(parts))
            for row, label in enumerate(distinct.tolist())
            if (parts := [votes for part in label.split("|") if (votes := self._votes(_key(part)))])
            for votes in parts
            for kind, weight in votes
        ]
        rows, kinds, weights = np.array(entries, np.float64).reshape(-1, 3).T
        return matrix_of(rows, kinds, weights.astype(np.float32), (len(distinct), len(self.kinds)))[
            codes
        ]

    def _votes(self, words: tuple[str, ...]) -> list[tuple[int, float]]:
        found, at, position, best = [], 0, 1.0, 0.0
        words = words[:30]
        while at < len(words):
            size = next(
                (
                    n
                    for n in range(min(5, len(words) - at), 0, -1)
                    if words[at : at + n] in self.phrases
                ),
                0,
            )
            for kind, strength in self.phrases.get(words[at : at + size], []):
                found.append(
                    (
                        kind,
                        strength * position if strength >= 1 else strength * position**0.1 / _LATER,
                    )
                )
                best = max(best, min(strength, 1.0))
            at, position = at + max(size, 1), position * (_LATER if size else 1)
        total = sum(weight for _, weight in found)
        return [(kind, best * weight / total) for kind, weight in found]

    def forms(self, words: pd.Index) -> dict[str, list[int]]:
        """For each word of the phrases that is among ``words``, the positions of its singular and plural."""
        wanted = {word for phrase in self.phrases for word in phrase}
        found: dict[str, list[int]] = {}
        for row, word in enumerate(map(singular, words.tolist())):
            if word in wanted:
                found.setdefault(word, []).append(row)
        return found

    def seeds(self, words: pd.Index) -> sparse.csr_array:
        """Words × kinds, for the phrases of one word."""
        entries = [
            (row, kind, min(strength, 1.0))
            for word, rows in self.forms(words).items()
            for kind, strength in self.phrases.get((word,), ())
            for row in rows
        ]
        rows, kinds, weights = np.array(entries, np.float64).reshape(-1, 3).T
        return matrix_of(rows, kinds, weights.astype(np.float32), (len(words), len(self.kinds)))


@cache
def built_in() -> Lexicon:
    """The nine categories of Paul et al."""
    rows, category = [], ""
    for line in (
        resources.files(__package__).joinpath("lexicon.txt").read_text("utf-8").splitlines()
    ):
        if line.startswith("["):
            category = line.strip("[]")
        elif line and not line.startswith("#"):
            kind, phrases = line.split(": ")
            marks = {"~": _WEAK, "!": _LEADING}
            rows += [
                (category, kind, phrase.lstrip("~!"), marks.get(phrase[0], 1.0))
                for phrase in phrases.split(", ")
            ]
    return Lexicon.from_table(
        pd.DataFrame(rows, columns=["category", "kind", "phrase", "strength"])
    )
