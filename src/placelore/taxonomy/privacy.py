"""Whether a category is a home, or has sensitive words.

Both depend on the text alone, and never on the rest of its file. So a place is treated alike
whichever part of the data it comes with.
"""

import re
from functools import cache, lru_cache

from placelore.taxonomy.hierarchy import all_kinds, identified, languages, named, word_list
from placelore.taxonomy.spelling import DENSE, alternatives, english, fold, head, spelt, steps

_LONGEST_SENSITIVE_PHRASE = 2
_SHORTEST_IN_A_COMPOUND = 5  # A shorter word would end others by chance.
_FALSE_ENDINGS = ("secondo", "presidential", "nonresidential", "bewohnen")
_WITH = re.compile(" (?:with|mit|med|met|avec|con) ")
_OF = re.compile(" (?:of|von) .*")  # "Lessors of flats and dwellings" are lessors.
_NEGATED = re.compile(
    r"\b(?:non|not|nicht|не|нежил\w+|nichtwohn\w+)\b|非住|非居住|비주거|以外|貸別荘"
)


@lru_cache(maxsize=2**14)
def is_home(category: str) -> bool:
    """Whether a category, or the last step of a path, may be somebody's home, in any language."""
    kind = identified(category)
    if kind:
        return all_kinds()[kind].home
    last, *above = steps(category.rpartition("=")[-1]) or [""]
    if fold(last) in word_list("home words"):
        return True
    proper = [name for name in named(english(last), "en") if not name.loose]
    if proper:
        return any(all_kinds()[name.kind].home for name in proper)
    if spelt(last, "") in word_list("home names"):
        return True
    if _NEGATED.search(fold(last)) or _deals_in_homes(last):
        return False

    # A "shop with a flat" may be a home, and so may whatever is listed under "Dwellings".
    parts = [part for one in alternatives(_OF.sub("", last)) for part in _WITH.split(one)]
    if not any(map(_ends_or_starts_as_home, parts + above[:1])) and not _only_home_words(last):
        return False
    return not _names_something_else(last)


def has_sensitive_words(text: str) -> bool:
    """Whether an English category or name tells of health, faith or the like, whatever its kind."""
    words = english(text).split()
    sizes = range(1, _LONGEST_SENSITIVE_PHRASE + 1)
    phrases = {" ".join(words[at : at + size]) for at in range(len(words)) for size in sizes}
    return not phrases.isdisjoint(word_list("sensitive"))


def _deals_in_homes(name: str) -> bool:
    return not word_list("not homes").isdisjoint(fold(name).split())


def _telling_words(name: str) -> list[str]:
    neutral = word_list("neutral")
    return [word for word in head(name).split() if word not in neutral and not word.isdecimal()]


def _only_home_words(name: str) -> bool:
    """Whether each alternative is a mere "house" or the like. One of "Home & Garden" is not."""
    words = [word for part in alternatives(name) for word in fold(part).split()]
    telling = {word for word in words if not word.isdecimal()} - word_list("neutral")
    # German leaves out the end that two names share, as in "Wohn- und Geschäftshaus".
    return bool(telling) and (telling <= word_list("home words") or "wohn" in telling)


def _ends_or_starts_as_home(name: str) -> bool:
    if DENSE.search(name):
        return bool(_dense_ending().search(spelt(name, "")))
    words = _telling_words(name)
    if not words:
        return False
    if words[0] in word_list("home starts"):
        return True
    # In "detached house" the word before the last decides.
    if len(words) > 1 and words[-1] in word_list("home words"):
        words = words[:-1]
    if words[-1] in word_list("home endings"):
        return True
    return words[-1].endswith(_compound_endings()) and words[-1] not in _FALSE_ENDINGS


@cache
def _compound_endings() -> tuple[str, ...]:
    return tuple(word for word in word_list("home endings") if len(word) >= _SHORTEST_IN_A_COMPOUND)


@cache
def _dense_ending() -> re.Pattern[str]:
    homes = "|".join(filter(DENSE.search, word_list("home endings")))
    neutral = "|".join(word_list("neutral endings"))
    return re.compile(f"(?:{homes})(?:{neutral})*$")


def _names_something_else(name: str) -> bool:
    """Whether a longer name is, in some language, just what another kind of place is called."""
    phrase = spelt(name, "")
    if phrase in word_list("home endings"):
        return False
    found = [one for language in languages() for one in named(phrase, language) if not one.loose]
    return bool(found) and all(all_kinds()[one.kind].group != "Residence" for one in found)
