"""Reading a search: what is wanted and what is not, and which of the atlas's words each of its words stands for."""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from placelore.atlas.queries.lookups import postings
from placelore.atlas.view import View, per_view
from placelore.errors import InputError
from placelore.text import spelling
from placelore.text.stems import stem
from placelore.text.tokens import is_unspaced, singular

MAX_QUERY_WORDS = 32
PART_OF_COMPOUND = 0.5
NAMING_BONUS = (
    2.0  # On the log prior of a word that names a kind of place: it is what people search for.
)
SLIP_RATIO = 10.0  # A known word is a slip only for one that is this many times as common,
RARE = 6.0  # and by half an edit more if its presence is below this.

_NEGATORS = "not|no|nor|without|except"
# Quoted words; or a negation and all up to the end of its clause; or one word after "non-" or a minus.
NEGATION = (
    rf'"[^"]*"|(?<![^\s,;(])(?:(?:{_NEGATORS})\s([^,;"]+?)(?=[,;"]|\s(?:but|with|near|{_NEGATORS})\s|$)'
    r'|(?:non)?-([^\s,;"-]+))'
)
EITHER = r"\s(?:or|and)\s"

Term = dict[
    int, float
]  # The rows of the atlas's words that count as one word of a query, and for how much.


@dataclass(frozen=True)
class Phrase:
    text: str  # With its corrections.
    terms: list[Term]
    kinds: list[int]  # The built-in kinds that the whole phrase names.
    corrections: dict[str, str]
    unknown: list[str]
    literal: bool  # Whether the atlas has every word, and none is read through pretrained vectors.


def clauses(text: str) -> tuple[str, list[str]]:
    """ "quiet, not touristy" as what is wanted, and the things that are not."""
    unwanted: list[str] = []

    def taken_out(found: re.Match[str]) -> str:
        if negated := found[1] or found[2]:
            unwanted.extend(re.split(EITHER, negated, flags=re.IGNORECASE))
        return " " if negated else found[0]

    return re.sub(NEGATION, taken_out, text, flags=re.IGNORECASE).strip(" ,;"), [
        one.strip() for one in unwanted
    ]


class Vocabulary:
    """A view's words, made quick to look up."""

    def __init__(self, view: View) -> None:
        self.view, self.words = view, view.corpus.words["word"].tolist()
        self.rows = dict(zip(self.words, range(len(self.words)), strict=True))
        self.presence = postings(view).presence
        self.phrases: dict[
            str, list[int]
        ] = {}  # The built-in ones, with the rows of the kinds that they name.
        for phrase, kind in postings(view).phrases.to_numpy(object).tolist():
            self.phrases.setdefault(phrase, []).extend([kind] if kind >= 0 else [])

    @cached_property
    def _joined(self) -> tuple[bytes, np.ndarray]:
        """The words in one string, and where each ends."""
        joined = "\n".join([*self.words, ""]).encode()
        return joined, np.flatnonzero(np.frombuffer(joined, np.uint8) == ord("\n"))

    @cached_property
    def _stems(self) -> dict[str, list[int]]:
        """An atlas of format 1 has Arabic and Korean words as they were written."""
        rows: dict[str, list[int]] = {}
        for row, word in enumerate(self.words):
            if not word.isascii():
                rows.setdefault(stem(word), []).append(row)
        return rows

    @cached_property
    def _naming(self) -> frozenset[int]:
        return frozenset(postings(self.view).naming.tolist())

    @cached_property
    def _names(self) -> list[str]:
        return [self.words[row] for row in sorted(self._naming)]

    def same(self, word: str) -> list[int]:
        """The word in its singular, plural or other inflected forms."""
        base = singular(word)
        forms = {word, base, base + "s", base + "es", base[:-1] + "ies", base[:-1] + "ie"}
        rows = {self.rows[form] for form in forms if form in self.rows and singular(form) == base}
        return sorted(rows if word.isascii() else rows.union(self._stems.get(word, [])))

    def forms(self, word: str) -> Term:
        """Those, and the compounds that start or end with the word."""
        found: Term = {}
        dense = "가" <= word[0] <= "힣" or is_unspaced(
            word
        )  # Where one character says as much as several letters.
        if len(word) >= 5 or (dense and len(word) + is_unspaced(word) >= 2):
            joined, ends = self._joined
            starts = [match.start() for match in re.finditer(re.escape(word.encode()), joined)]
            for row in np.searchsorted(ends, starts).tolist():
                other = self.words[row]
                if len(other) >= len(word) + (1 if dense else 3) and (
                    other.startswith(word) or other.endswith(word)
                ):
                    found[row] = PART_OF_COMPOUND
        return found | dict.fromkeys(self.same(word), 1.0)

    def halves(self, word: str) -> list[Term]:
        """The two known words that a word is made of, if it is."""
        for cut in range(len(word) - 4, 3, -1):
            if word[:cut] in self.rows and word[cut:] in self.rows:
                return [self.forms(word[:cut]), self.forms(word[cut:])]
        return []

    def meant(self, word: str) -> str | None:
        """The word that this is a misspelling of, if it seems to be one.

        People misspell in texts too, so a known word may be one; but only of a far commoner name for a kind of place.
        """
        rows = self.same(word)
        if len(word) < 4 or not word.isalpha() or not self._naming.isdisjoint(rows):
            return None
        others, limit = self.words, 2.0 if len(word) < 7 else 3.0
        if rows:
            naming, own = postings(self.view).naming, self.presence[rows].sum()
            others = [
                self.words[row]
                for row in naming[self.presence[naming] >= SLIP_RATIO * own].tolist()
            ]
            limit = (len(word) - 2) // 4 + (1 if own < RARE and len(word) > 4 else 0.5)
        found = spelling.correct(
            word, others, lambda at: self._log_prior(self.rows[others[at]]), limit
        )
        return None if found is None else others[found]

    def joined(self, first: str, second: str) -> str | None:
        """The name for a kind of place that two words make, such as "stake house", unless a place says them both."""
        whole, index = singular(first + second), postings(self.view)
        if (
            len(whole) < 7
            or f"{singular(first)} {singular(second)}" in self.phrases
            or not self.view.aggregated
        ):
            return None
        found = spelling.correct(whole, self._names, lambda at: 0, 2)
        if found is None or spelling.sound(self._names[found]) != spelling.sound(whole):
            return None
        said = [index.documents[self.same(word)].indices for word in (first, second)]
        return (
            None
            if (np.intersect1d(*said) < len(self.view.corpus.places)).any()
            else self._names[found]
        )

    def _log_prior(self, row: int) -> float:
        return math.log1p(self.presence[row]) + NAMING_BONUS * (row in self._naming)


vocabulary = per_view(Vocabulary)


def read(view: View, text: str, synonyms: pd.DataFrame | None, correct: bool = True) -> Phrase:
    """Match a phrase to the vocabulary. A word in double quotes is not corrected."""
    known, tokens = vocabulary(view), view.corpus.tokeniser.tokens
    words, quoted = list(dict.fromkeys(tokens(text))), tokens(" ".join(text.split('"')[1::2]))
    if correct and len(words) == 2 and not quoted and (whole := known.joined(*words)):
        return replace(read(view, whole, synonyms), corrections={text: whole})
    terms, corrections, unknown, literal = [], {}, [], True
    for word in words:
        forms, near = known.forms(word), {}
        if not forms and synonyms is not None:
            near = _near(known, synonyms[synonyms["word"] == word])
        listed = singular(word) in known.phrases
        if (
            correct
            and not near
            and not listed
            and word not in quoted
            and (meant := known.meant(word))
        ):
            corrections[word], forms = meant, forms | known.forms(meant)
        found = [forms] if forms else known.halves(word)
        literal &= bool(found)
        terms += found or [near] * bool(near)
        unknown += [] if found or near else [word]
    text = text.replace('"', "")
    for word, meant in corrections.items():
        text = " ".join(meant if tokens(chunk) == [word] else chunk for chunk in text.split())
    kinds = known.phrases.get(" ".join(singular(corrections.get(word, word)) for word in words), [])
    return Phrase(text, terms, kinds, corrections, unknown, literal)


def check_length(view: View, text: str) -> None:
    if (count := len(set(view.corpus.tokeniser.tokens(text)))) > MAX_QUERY_WORDS:
        raise InputError(f"A query can have {MAX_QUERY_WORDS} words, not {count}.")


def _near(known: Vocabulary, synonyms: pd.DataFrame) -> Term:
    weights = (synonyms["likeness"] / synonyms["likeness"].max()) ** 4
    return {
        known.rows[word]: weight
        for word, weight in zip(synonyms["near"], weights, strict=True)
        if word in known.rows
    }
