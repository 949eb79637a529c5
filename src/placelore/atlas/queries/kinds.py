"""Reading a search as a kind of place, in any language, where the atlas's own words fall short."""

from collections.abc import Collection
from functools import cache

from placelore import taxonomy
from placelore.atlas.queries.lookups import labels
from placelore.atlas.view import View
from placelore.taxonomy import hierarchy, spelling
from placelore.taxonomy.queries import translations
from placelore.text.tokens import STOP_WORDS

# A shorter word of plain letters is a name, or a related term, in some language or other by chance.
_SHORTEST_NAME = 4
_SHORTEST_TERM = 7


def asked_for(text: str, *, is_said: bool, is_a_label: bool, seems_misspelt: bool) -> list[str]:
    """Return the kinds that a text asks for, or none if it is better taken at its words.

    Args:
        text: The text as it was typed.
        is_said: Whether any place or cell of texts holds all of its words.
        is_a_label: Whether a place does, so that the text may be its name.
        seems_misspelt: Whether the atlas has a correction for any of them.
    """
    words = spelling.english(text).split()
    is_one_plain_word = len(words) == 1 and text.isascii()
    if _is_too_short(text):
        return []

    # An English word may name a kind in another language by chance, as "air" does in Malay.
    if _english_words().issuperset(words):
        is_a_name = any(not name.loose for name in hierarchy.named(" ".join(words), "en"))
        return taxonomy.read_query(text, whole=True) if is_a_name and not is_said else []
    kinds = taxonomy.read_query(text, whole=True)
    unaccented = spelling.english(" ".join(filter(str.isascii, text.split()))).split()
    if kinds or is_a_label or not _english_words().isdisjoint(unaccented):
        return kinds

    # A related term, or a name within the text, is weaker evidence than a likely misspelling.
    if seems_misspelt and len(words) == 1:
        return []
    if is_one_plain_word and len(words[0]) < _SHORTEST_TERM:
        return []
    return taxonomy.read_query(text)


def english_names(kinds: Collection[str]) -> dict[str, list[str]]:
    """Return the English names of some kinds, with what each asks for where nothing says it."""
    names = [name.phrase for name in hierarchy.names("en", loose=False) if name.kind in kinds]
    return {
        name: asked_for(name, is_said=False, is_a_label=False, seems_misspelt=False)
        for name in names
    }


def foreign_names(kinds: Collection[str]) -> dict[str, list[str]]:
    """Return their other names, with what :func:`asked_for` gives for each. It is far quicker."""
    return {
        name: asked
        for name, asked in translations(kinds).items()
        if not _is_too_short(name)
        and not _english_words().issuperset(spelling.english(name).split())
    }


def _is_too_short(text: str) -> bool:
    words = spelling.english(text).split()
    return not words or (len(words) == 1 and text.isascii() and len(words[0]) < _SHORTEST_NAME)


def label_rows(view: View, kinds: list[str]) -> list[int]:
    """Return the positions of the atlas's categories that are of some kinds, commonest first."""
    kind_of_label = [view.corpus.classification[label].kind for label in labels(view)]
    return taxonomy.varieties(kinds, kind_of_label, widen=True)


@cache
def _english_words() -> frozenset[str]:
    """Return the stop words of English, and the words that its names of kinds are made of."""
    rows = (row.split("\t") for row in hierarchy.lines("names/en"))
    phrases = (phrase for phrase, loose, _ in rows if not loose)
    return STOP_WORDS.union(["a", "i"], *map(str.split, phrases))
