"""The forms that names of kinds are compared in, and the parts that a category is made of."""

import re
import unicodedata
from functools import cache

# Scripts in which a character or two is a word, and spaces cannot be relied on.
DENSE = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]")
DENSE_LANGUAGES = ("ja", "ko", "zh")

# The ring stays: a "rådhus" is a town hall, and a "radhus" a home.
_MARKS = re.compile("[\u0300-\u0309\u030b-\u036f\u064b-\u0652]")
# A run of anything but spaces and punctuation.
_WORD = re.compile(r"[^\s\x00-/:-@\[-`{-\xbf\u2000-\u206f\u3000-\u3004\u3008-\u301f\u30fb]+")
# The parts of a category: words in "CoffeeShop", steps of a path, brackets, and listed names.
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{3})(?=[A-Z][a-z]{2})")
_PATH = re.compile(r"\s*(?:[>→»›\\]|::?|;(?=\w))\s*")
_ASIDE = re.compile(r"\(([^()]*)\)?")
_ALTERNATIVES = re.compile(
    r"[,;/|&+、・·]|\s-|-\s|及び|又は"
    r"|\s(?:and|or|und|oder|et|ou|y|e|o|og|och|eller|en|и|или|및)\s",
    re.IGNORECASE,
)
# What follows one of these qualifies what stands before it.
_PREPOSITION = re.compile(
    r" (?:for|with|without|of|in|at|fur|mit|ohne|zum|zur|von|im|pour|avec|sans|con|sin|para|com|per"
    r"|med|til|på|voor|met|для|с|со|по|на|без|при) .*"
)
VARIANTS = {"store": "shop", "centre": "center", "theatre": "theater", "joint": "restaurant"}
FILLERS = frozenset({"s", "and", "or", "the"})
_MOST_CHARACTERS = 200  # No name of a kind is longer, so no more of a text is read.
_LONGEST_STRAY_WORD = 6  # In letters.
_SHORTEST_PLURAL = 4


def fold(text: str) -> str:
    """Return a text without its case, accents or punctuation."""
    decomposed = unicodedata.normalize("NFKD", text[:_MOST_CHARACTERS].casefold())
    unaccented = unicodedata.normalize("NFC", _MARKS.sub("", decomposed))
    return " ".join(_WORD.findall(unaccented))


def english(text: str) -> str:
    """Return folded English in the singular, so that "Doctor's Offices" is "doctor office"."""
    words = [_singular(word) for word in fold(text).split() if word not in FILLERS]
    return " ".join(VARIANTS.get(word, word) for word in words)


def spelt(text: str, language: str = "") -> str:
    """Return the form that a language's names are kept in. Only English has one of its own."""
    if language == "en":
        return english(text)
    if DENSE.search(text):
        return fold(text).replace(" ", "")
    return fold(text)


def steps(category: str) -> list[str]:
    """Return the steps of a path such as "Food > Bakery", last first. A plain name has one."""
    spaced = _CAMEL_HUMP.sub(" ", unicodedata.normalize("NFKC", category))
    return [step for step in reversed(_PATH.split(spaced)) if fold(step)]


def alternatives(step: str) -> list[str]:
    """Return each name that a step gives, outside brackets: "Deli / Bodega (small)" gives two."""
    return [part for part in _ALTERNATIVES.split(_ASIDE.sub(" ", step)) if fold(part)]


def asides(step: str) -> list[str]:
    """Return what a step says in brackets."""
    return [aside for aside in _ASIDE.findall(step) if fold(aside)]


def head(name: str) -> str:
    """Return a folded name up to its first preposition: a "school for the deaf" is a "school"."""
    return _PREPOSITION.sub("", fold(name))


def is_stray(category: str) -> bool:
    """Tell whether a category is a short word such as "red", which is a name only by chance."""
    return category.isascii() and len(category) <= _LONGEST_STRAY_WORD


@cache
def any_of(words: frozenset[str]) -> re.Pattern[str]:
    """Return a pattern that finds any of some folded words, the longest first.

    A ``*`` at either end of a word stands for more letters. A word of a dense script needs none.
    """
    patterns = []
    for word in sorted(words, key=lambda word: (-len(word), word)):
        pattern = re.escape(word.strip("*"))
        if not DENSE.search(word):
            start = "" if word.startswith("*") else r"\b"
            end = "" if word.endswith("*") else r"\b"
            pattern = start + pattern + end
        patterns.append(pattern)
    return re.compile("|".join(patterns))


def _singular(word: str) -> str:
    """Return a rough singular. It only has to give the same answer for both forms of a word."""
    if len(word) < _SHORTEST_PLURAL or word.endswith(("ss", "us", "news")):
        return word
    if word.endswith(("ies", "ie")):
        return word.removesuffix("s").removesuffix("ie") + "y"
    if word.endswith(("ches", "shes", "sses", "xes", "buses")):
        return word.removesuffix("es")
    return word.removesuffix("s")
