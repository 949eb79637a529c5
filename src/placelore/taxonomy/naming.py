"""The kind that a text names outright: as a whole, or by the noun that says what the place is."""

import re
from collections.abc import Sequence

from placelore.taxonomy import spelling
from placelore.taxonomy.hierarchy import all_kinds, named

_OFFICE_OF = re.compile(r"^offices? of ", re.IGNORECASE)
# These end many English names, and say less than the word before them, as in "pizza place".
_EMPTY_NOUNS = frozenset({"place", "spot", "venue", "area", "center", "service", "facility"})
# These languages join a compound's nouns into one word, with the main noun last.
_COMPOUNDING = frozenset({"da", "de", "et", "fi", "hu", "is", "nl", "no", "sv"})
_SHORTEST_LAST_NOUN = 4  # In letters. A shorter name would end other words by chance.
# These put the main noun first, as in "école de musique".
_NOUN_FIRST = frozenset({"ca", "es", "fr", "gl", "id", "it", "ms", "pt", "ro", "ru", "uk", "vi"})


def kind_named(text: str, languages: Sequence[str], *, homes: bool = False) -> str:
    """Return the kind that has this very name, or else nothing.

    Args:
        text: A name in any case, with or without its accents.
        languages: The first of these in which the name has one clear meaning decides.
        homes: Whether the kind may be a home.
    """
    folded = spelling.spelt(text)
    for language in languages:
        phrase = spelling.english(text) if language == "en" else folded
        kinds = [all_kinds()[name.kind] for name in named(phrase, language) if not name.loose]
        kinds = [kind for kind in kinds if homes or not kind.home]
        if len({kind.group for kind in kinds}) == 1:
            return kinds[0].name
    return ""


def kind_by_english_noun(name: str) -> str:
    """Return the kind that an English name ends with: a "Rooftop Wine Bar" is a wine bar."""
    # "Gas Station / Garage" gives two names, but "Hair & Nail Salon" is one.
    first_name = re.split("[(/]", name)[0]
    first_name = _OFFICE_OF.sub("", first_name)
    for part in [first_name, *spelling.alternatives(name), *spelling.asides(name)]:
        words = spelling.english(spelling.head(part)).split()
        kind = _kind_of_ending(words)
        if kind:
            return kind
    return ""


def _kind_of_ending(words: list[str]) -> str:
    if not words:
        return ""
    for start in range(len(words)):
        kind = kind_named(" ".join(words[start:]), ["en"])
        if kind:
            return kind
    if words[-1] in _EMPTY_NOUNS:
        return _kind_of_ending(words[:-1])
    # A cuisine or a ware may stand alone, as "Thai" and "Shoes" do.
    whole = " ".join(words)
    return kind_named(f"{whole} restaurant", ["en"]) or kind_named(f"{whole} shop", ["en"])


def main_noun(name: str, language: str) -> str:
    """Return the longest name of a kind that stands where this language puts the main noun."""
    phrase = spelling.spelt(name)
    if spelling.DENSE.search(phrase):
        parts = [phrase[start:] for start in range(len(phrase))]
    elif language in _COMPOUNDING:
        parts = [phrase[start:] for start in range(len(phrase) - _SHORTEST_LAST_NOUN + 1)]
    elif language in _NOUN_FIRST:
        words = phrase.split()
        parts = [" ".join(words[:count]) for count in range(len(words), 0, -1)]
    else:
        return ""
    return next((part.strip() for part in parts if kind_named(part, [language])), "")
