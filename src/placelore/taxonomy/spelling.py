"""The forms that names of kinds are compared in, and the parts that a category is made of."""

import re
import unicodedata

# Scripts in which a character or two is a word, and spaces cannot be relied on.
DENSE = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]")

# The ring stays: a "rådhus" is a town hall, and a "radhus" a home.
_MARKS = re.compile("[\u0300-\u0309\u030b-\u036f\u064b-\u0652]")
_WORD = re.compile(r"[^\s\x00-/:-@\[-`{-\xbf\u2000-\u206f\u3000-\u3004\u3008-\u301f\u30fb]+")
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
_VARIANTS = {"store": "shop", "centre": "center", "theatre": "theater", "joint": "restaurant"}
_FILLERS = frozenset({"s", "and", "or", "the"})
_LONGEST = 200


def fold(text: str) -> str:
    """Text without its case, accents or punctuation."""
    bare = _MARKS.sub("", unicodedata.normalize("NFKD", text[:_LONGEST].casefold()))
    return " ".join(_WORD.findall(unicodedata.normalize("NFC", bare)))


def english(text: str) -> str:
    """Folded English in the singular, so that "Doctor's Offices" is "doctor office"."""
    words = [_singular(word) for word in fold(text).split() if word not in _FILLERS]
    return " ".join(_VARIANTS.get(word, word) for word in words)


def spelt(text: str, language: str) -> str:
    """The form that the names of this language are kept in."""
    if language == "en":
        return english(text)
    if DENSE.search(text):
        return fold(text).replace(" ", "")
    return fold(text)


def steps(category: str) -> list[str]:
    """The steps of a path such as "Food > Bakery", the last first. A plain name is one step."""
    spaced = _CAMEL_HUMP.sub(" ", unicodedata.normalize("NFKC", category))
    return [step for step in reversed(_PATH.split(spaced)) if fold(step)]


def alternatives(step: str) -> list[str]:
    """Each name that a step gives, outside brackets: "Deli / Bodega (small)" gives two."""
    return [part for part in _ALTERNATIVES.split(_ASIDE.sub(" ", step)) if fold(part)]


def asides(step: str) -> list[str]:
    """What a step says in brackets."""
    return [aside for aside in _ASIDE.findall(step) if fold(aside)]


def head(name: str) -> str:
    """A folded name up to its first preposition: a "school for the deaf" is a "school"."""
    return _PREPOSITION.sub("", fold(name))


def _singular(word: str) -> str:
    """A rough singular. It only has to give the same answer for both forms of a word."""
    if len(word) <= 3 or word.endswith(("ss", "us", "news")):
        return word
    if word.endswith(("ies", "ie")):
        return word.removesuffix("s").removesuffix("ie") + "y"
    if word.endswith(("ches", "shes", "sses", "xes", "buses")):
        return word.removesuffix("es")
    return word.removesuffix("s")
