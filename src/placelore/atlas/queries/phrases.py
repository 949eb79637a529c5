"""Reading the text of a search.

A text is parted into *phrases*: the one that is wanted, and those that are not. Each word of a
phrase becomes a *term*, which lists the atlas's words that count as it. A *naming* word is one that
names a kind of place. The map page has a port of this, in ``web/static/vocabulary.js``.
"""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd

from placelore.atlas.queries.lookups import NO_KIND, postings
from placelore.atlas.view import View, per_view
from placelore.errors import InputError
from placelore.text import spelling
from placelore.text.stems import stem
from placelore.text.tokens import is_unspaced, singular

Term: TypeAlias = dict[int, float]
"""The rows of the atlas's words that count as one word of a query, and how much each counts."""

MAX_QUERY_WORDS = 32

_NEGATORS = "not|no|nor|without|except"
_QUOTED = r'"[^"]*"'
_START_OF_WORD = r"(?<![^\s,;(])"
_END_OF_CLAUSE = rf'(?=[,;"]|\s(?:but|with|near|{_NEGATORS})\s|$)'
_NEGATED_CLAUSE = rf'(?:{_NEGATORS})\s([^,;"]+?){_END_OF_CLAUSE}'
_NEGATED_WORD = r'(?:non)?-([^\s,;"-]+)'
# Quoted words are matched first, so that nothing in them negates. The map page uses these patterns
# too, so they must mean the same in JavaScript.
NEGATION = f"{_QUOTED}|{_START_OF_WORD}(?:{_NEGATED_CLAUSE}|{_NEGATED_WORD})"
EITHER = r"\s(?:or|and)\s"

# Compounds. Lengths are in letters.
PART_OF_COMPOUND = 0.5  # What a compound counts for, against 1 for the word itself.
_SHORTEST_PART = 5  # A shorter word is often at the start or the end of another by chance.
_SHORTEST_KOREAN_PART = 2
_SHORTEST_REST = 3  # A compound is longer than its part by this much.
_SHORTEST_HALF = 4  # Of an unknown word that is read as two known ones.

# Misspellings. ``spelling.correct`` says what the cost of a correction is.
NAMING_BONUS = 2.0  # On the log prior of a naming word, since such words are searched for.
SLIP_RATIO = 10.0  # A known word is corrected only to one that is this many times as common.
RARE = 6.0  # A known word whose presence is below this may be corrected by half an edit more.
_SHORTEST_CORRECTED = 4
_LONG_WORD = 7
_MOST_COST = 2.0
_MOST_COST_IF_LONG = 3.0
_LETTERS_PER_EDIT = 4  # In a known word, after its first two.

_SYNONYM_POWER = 4  # It makes the nearest synonyms count far more than the others.


@dataclass(frozen=True)
class Phrase:
    """A phrase as the atlas reads it.

    Attributes:
        text: The phrase with its corrections, and without quotes.
        terms: A term for each word that is understood, or two for one that is read as a compound.
        kinds: The rows of the built-in kinds of place that the whole phrase names.
        corrections: What each misspelling was read as.
        unknown: The words that are not understood.
        is_literal: Whether the atlas has every word, so that none is unknown or read as a synonym.
    """

    text: str
    terms: list[Term]
    kinds: list[int]
    corrections: dict[str, str]
    unknown: list[str]
    is_literal: bool


def check_length(view: View, text: str) -> None:
    """Refuse a text with too many distinct words."""
    count = len(set(view.corpus.tokeniser.tokens(text)))
    if count > MAX_QUERY_WORDS:
        raise InputError(f"A query can have {MAX_QUERY_WORDS} words, not {count}.")


def clauses(text: str) -> tuple[str, list[str]]:
    """Part a text such as "quiet, not touristy" into what is wanted and the things that are not."""
    unwanted: list[str] = []

    def take_out(match: re.Match[str]) -> str:
        negated_clause, negated_word = match.groups()
        negated = negated_clause or negated_word
        if not negated:
            return match.group()
        alternatives = re.split(EITHER, negated, flags=re.IGNORECASE)
        unwanted.extend(alternative.strip() for alternative in alternatives)
        return " "

    wanted = re.sub(NEGATION, take_out, text, flags=re.IGNORECASE)
    return wanted.strip(" ,;"), unwanted


class Vocabulary:
    """The words of a view, made quick to look up.

    Attributes:
        words: The word in each row.
        rows: The row of each word.
        phrases: The built-in phrases, each with the rows of the kinds that it names.
    """

    def __init__(self, view: View) -> None:
        self._view = view
        self._postings = postings(view)
        self.words: list[str] = view.corpus.words["word"].tolist()
        self.rows = dict(zip(self.words, range(len(self.words)), strict=True))
        self.phrases: dict[str, list[int]] = {}
        for phrase, kind in self._postings.phrases.to_numpy(object).tolist():
            kinds = self.phrases.setdefault(phrase, [])
            if kind != NO_KIND:
                kinds.append(kind)

    def forms(self, word: str) -> Term:
        """Return the term of a word: its inflections, and the compounds that have it at an end."""
        compounds = dict.fromkeys(self._compounds(word), PART_OF_COMPOUND)
        inflections = dict.fromkeys(self._inflections(word), 1.0)
        return compounds | inflections

    def halves(self, word: str) -> list[Term]:
        """Return the terms of two known words that make up this one, or none."""
        cuts = range(_SHORTEST_HALF, len(word) - _SHORTEST_HALF + 1)
        for cut in reversed(cuts):
            first = word[:cut]
            second = word[cut:]
            if first in self.rows and second in self.rows:
                return [self.forms(first), self.forms(second)]
        return []

    def correction(self, word: str) -> str | None:
        """Return the word that this is a misspelling of, if it seems to be one.

        People misspell in their texts too, so a word that the atlas knows may be a misspelling. It
        is corrected only to a naming word that is far commoner.
        """
        if len(word) < _SHORTEST_CORRECTED or not word.isalpha():
            return None
        rows = self._inflections(word)
        if not self._naming_rows.isdisjoint(rows):
            return None

        presence = self._postings.presence
        if rows:
            word_presence = presence[rows].sum()
            naming = self._postings.naming
            far_commoner = naming[presence[naming] >= SLIP_RATIO * word_presence]
            choices = [self.words[row] for row in far_commoner.tolist()]
            most_cost = _most_cost_if_known(word, word_presence)
        else:
            choices = self.words
            most_cost = _MOST_COST if len(word) < _LONG_WORD else _MOST_COST_IF_LONG

        def log_prior(choice: int) -> float:
            row = self.rows[choices[choice]]
            bonus = NAMING_BONUS if row in self._naming_rows else 0
            return math.log1p(presence[row]) + bonus

        best = spelling.correct(word, choices, log_prior, most_cost)
        return None if best is None else choices[best]

    def joined(self, first: str, second: str) -> str | None:
        """Return the naming word that two words sound like, as "stake house" does "steakhouse".

        They stay apart if they are a built-in phrase, or if a place says them both.
        """
        as_one_word = singular(first + second)
        if len(as_one_word) < _LONG_WORD or not self._view.aggregated:
            return None
        if f"{singular(first)} {singular(second)}" in self.phrases:
            return None
        best = spelling.correct(as_one_word, self._naming_words, lambda _: 0, _MOST_COST)
        if best is None:
            return None
        name = self._naming_words[best]
        if spelling.sound(name) != spelling.sound(as_one_word):
            return None
        saying_both = np.intersect1d(self._documents(first), self._documents(second))
        is_place = saying_both < len(self._view.corpus.places)
        return None if is_place.any() else name

    def _documents(self, word: str) -> np.ndarray:
        """Return the documents that hold an inflection of a word."""
        return self._postings.documents[self._inflections(word)].indices

    def _inflections(self, word: str) -> list[int]:
        """Return the rows of a word in its singular, plural and other inflected forms."""
        base = singular(word)
        # The last two are for "bakeries" and "cookie", whose singulars both end in y.
        spellings = {word, base, base + "s", base + "es", base[:-1] + "ies", base[:-1] + "ie"}
        known = [form for form in spellings if form in self.rows]
        rows = {self.rows[form] for form in known if singular(form) == base}
        if not word.isascii():
            rows.update(self._rows_of_stem.get(word, []))
        return sorted(rows)

    def _compounds(self, word: str) -> list[int]:
        """Return the rows of the longer words that start or end with this one."""
        # In some scripts one character says as much as several letters.
        if is_unspaced(word):
            shortest_part = 1
            shortest_rest = 1
        elif "가" <= word[0] <= "힣":
            shortest_part = _SHORTEST_KOREAN_PART
            shortest_rest = 1
        else:
            shortest_part = _SHORTEST_PART
            shortest_rest = _SHORTEST_REST
        if len(word) < shortest_part:
            return []

        rows = []
        for row in self._containing(word):
            compound = self.words[row]
            is_long_enough = len(compound) >= len(word) + shortest_rest
            if is_long_enough and (compound.startswith(word) or compound.endswith(word)):
                rows.append(row)
        return rows

    def _containing(self, part: str) -> list[int]:
        """Return the rows of the words that have this in them, once for each time."""
        matches = re.finditer(re.escape(part.encode()), self._lines)
        starts = [match.start() for match in matches]
        return np.searchsorted(self._line_ends, starts).tolist()

    @cached_property
    def _lines(self) -> bytes:
        """All the words, one on a line. One search of this is far quicker than one of each."""
        return "\n".join([*self.words, ""]).encode()

    @cached_property
    def _line_ends(self) -> np.ndarray:
        characters = np.frombuffer(self._lines, np.uint8)
        return np.flatnonzero(characters == ord("\n"))

    @cached_property
    def _rows_of_stem(self) -> dict[str, list[int]]:
        """The words by stem. An atlas of format 1 has Arabic and Korean words as written."""
        rows: dict[str, list[int]] = {}
        for row, word in enumerate(self.words):
            if not word.isascii():
                rows.setdefault(stem(word), []).append(row)
        return rows

    @cached_property
    def _naming_rows(self) -> frozenset[int]:
        return frozenset(self._postings.naming.tolist())

    @cached_property
    def _naming_words(self) -> list[str]:
        return [self.words[row] for row in sorted(self._naming_rows)]


vocabulary = per_view(Vocabulary)


def _most_cost_if_known(word: str, presence: float) -> float:
    """Return the highest cost of correcting a word that the atlas has. It grows with the length."""
    edits = (len(word) - 2) // _LETTERS_PER_EDIT
    if presence < RARE and len(word) > _SHORTEST_CORRECTED:
        return edits + 1
    return edits + 0.5


def read(view: View, text: str, synonyms: pd.DataFrame | None, correct: bool = True) -> Phrase:
    """Find the atlas's words for each word of a phrase.

    Args:
        view: The atlas.
        text: The phrase, without any negation.
        synonyms: For words that only pretrained vectors know, a table of word, near and likeness.
        correct: Whether to correct misspellings. A word in double quotes is never corrected.
    """
    known = vocabulary(view)
    tokens = view.corpus.tokeniser.tokens
    words = list(dict.fromkeys(tokens(text)))
    between_quotes = text.split('"')[1::2]
    quoted = tokens(" ".join(between_quotes))

    if correct and len(words) == 2 and not quoted:
        joined = known.joined(*words)
        if joined:
            return replace(read(view, joined, synonyms), corrections={text: joined})

    terms = []
    corrections = {}
    unknown = []
    is_literal = True
    for word in words:
        forms = known.forms(word)
        near_words = {} if forms else _synonyms_of(word, synonyms, known)
        is_understood = bool(near_words) or singular(word) in known.phrases
        if correct and not is_understood and word not in quoted:
            meant = known.correction(word)
            if meant:
                corrections[word] = meant
                forms |= known.forms(meant)

        literal_terms = [forms] if forms else known.halves(word)
        if literal_terms:
            terms += literal_terms
            continue
        is_literal = False
        if near_words:
            terms.append(near_words)
        else:
            unknown.append(word)

    singulars = [singular(corrections.get(word, word)) for word in words]
    kinds = known.phrases.get(" ".join(singulars), [])
    corrected_text = _corrected(view, text, corrections)
    return Phrase(corrected_text, terms, kinds, corrections, unknown, is_literal)


def _corrected(view: View, text: str, corrections: dict[str, str]) -> str:
    """Rewrite a text with its corrections, and without its quotes."""
    tokens = view.corpus.tokeniser.tokens
    text = text.replace('"', "")
    for word, meant in corrections.items():
        chunks = [meant if tokens(chunk) == [word] else chunk for chunk in text.split()]
        text = " ".join(chunks)
    return text


def _synonyms_of(word: str, synonyms: pd.DataFrame | None, known: Vocabulary) -> Term:
    """Return the atlas's words that pretrained vectors put near a word that it lacks."""
    if synonyms is None:
        return {}
    pairs = synonyms[synonyms["word"] == word]
    likeness = pairs["likeness"]
    weights = (likeness / likeness.max()) ** _SYNONYM_POWER
    term = {}
    for near_word, weight in zip(pairs["near"], weights, strict=True):
        if near_word in known.rows:
            term[known.rows[near_word]] = weight
    return term
