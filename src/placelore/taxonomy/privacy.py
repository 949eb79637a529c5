"""Whether a category is a home, or has sensitive words.

Both depend on the text alone, and never on the rest of its file. So a place is treated alike
whichever part of the data it comes with. The lists of words are in ``data/words.txt``.
"""

import re
from functools import cache, lru_cache
from itertools import pairwise

from placelore.taxonomy import spelling
from placelore.taxonomy.hierarchy import all_kinds, identified, languages, named, word_list
from placelore.taxonomy.naming import kind_named, main_noun

_CACHED_CATEGORIES = 2**14
_SHORTEST_COMPOUND_ENDING = 5  # In letters. A shorter word would end others by chance.
_FALSE_ENDINGS = ("secondo", "presidential", "bewohnen")
# What joins two uses of one building, as in "shop with a flat".
_WITH = re.compile(r" (?:with|mit|med|met|avec|con|com|с|со|z) |併用|兼|겸|(?<=宅)[で付]")
_OF = re.compile(" (?:of|von) .*")  # "Lessors of flats and dwellings" are lessors.
# What a name says that the place is not: "non-residential", or "buildings other than dwellings".
_DENIAL = re.compile(
    r"\b(?:non|not|nicht|niet|ikke|не)[ -]\w+|\b(?:нежил|nichtwohn|niemieszkal|nonresid)\w+"
    r"|\b(?:except|excluding|other than|without|ohne|au(?:ß|ss)er|sauf|кроме|без)\b[^()]*"
    r"|非居?住\w?|비주[거택]|[^()]*(?:以外|を除く|제외)"
)


@lru_cache(maxsize=_CACHED_CATEGORIES)
def is_home(category: str) -> bool:
    """Tell whether a category, or the last step of a path, may be a home, in any language."""
    kind = identified(category)
    if kind:
        return all_kinds()[kind].home
    _, _, tag_value = category.rpartition("=")
    name, *broader_steps = spelling.steps(tag_value) or [""]

    if spelling.fold(name) in word_list("home words"):
        return True
    english_names = [sense for sense in named(spelling.english(name), "en") if not sense.loose]
    if english_names:
        return any(all_kinds()[sense.kind].home for sense in english_names)
    if spelling.spelt(name) in word_list("home names"):
        return True
    return _is_worded_as_home(name, broader_steps[:1]) and not _names_something_else(name)


def has_sensitive_words(text: str) -> bool:
    """Tell whether a category or a name speaks of health, faith or the like, whatever its kind."""
    words = spelling.english(text).split()
    phrases = {*words, *map(" ".join, pairwise(words))}
    if not phrases.isdisjoint(word_list("sensitive")):
        return True
    folded = spelling.any_of(word_list("not sensitive")).sub(" ", spelling.fold(text))
    return bool(spelling.any_of(word_list("sensitive stems")).search(folded))


def _is_worded_as_home(name: str, parents: list[str]) -> bool:
    """A "shop with a flat" may be a home, and so may whatever is listed under "Dwellings"."""
    affirmed = _DENIAL.sub(" ", name.lower())
    main_use, *other_uses = _WITH.split(affirmed)
    if _deals_in_homes(main_use):
        return False
    if _has_only_home_words(main_use):
        return True

    uses = [_OF.sub("", main_use), *other_uses]
    parts = [part for use in uses for part in spelling.alternatives(use)]
    parts += spelling.asides(affirmed)
    if affirmed == name.lower():
        parts += [_DENIAL.sub(" ", parent.lower()) for parent in parents]
    return any(_names_a_home(part) and not _deals_in_homes(part) for part in parts)


def _deals_in_homes(name: str) -> bool:
    """Tell whether a name is of a business such as "apartment rentals", or of lodgings."""
    return bool(spelling.any_of(word_list("not homes")).search(spelling.fold(name)))


def _has_only_home_words(name: str) -> bool:
    """Tell whether each alternative is a mere "house" or the like. "Home & Garden" is not so."""
    words = {word for part in spelling.alternatives(name) for word in spelling.fold(part).split()}
    telling = {word for word in words if not word.isdecimal()} - word_list("neutral")
    # German leaves out the end that two names share, as in "Wohn- und Geschäftshaus".
    if "wohn" in telling:
        return True
    return bool(telling) and telling <= word_list("home words")


def _names_a_home(name: str) -> bool:
    if spelling.DENSE.search(name):
        return _names_a_home_in_dense_script(spelling.spelt(name))
    head = spelling.head(name)
    if spelling.any_of(word_list("home stems")).search(head):
        return True

    neutral = word_list("neutral")
    words = [word for word in head.split() if word not in neutral and not word.isdecimal()]
    if not words:
        return False
    if words[0] in word_list("home starts"):
        return True
    # In "detached house" the word before the last decides.
    if len(words) > 1 and words[-1] in word_list("home words"):
        words.pop()
    last_word = words[-1]
    if last_word in word_list("home endings"):
        return True
    return last_word.endswith(_compound_endings()) and not last_word.endswith(_FALSE_ENDINGS)


def _names_a_home_in_dense_script(phrase: str) -> bool:
    """The main noun is last, so a word for a home counts unless another kind's name follows it."""
    *before, rest = spelling.any_of(word_list("home endings")).split(phrase)
    if not before:
        return False
    if not spelling.any_of(word_list("neutral endings")).sub("", rest):
        return True
    for language in spelling.DENSE_LANGUAGES:
        kind = kind_named(main_noun(rest, language), [language])
        if kind and all_kinds()[kind].group != "Residence":
            return False
    return True


@cache
def _compound_endings() -> tuple[str, ...]:
    endings = word_list("home endings")
    return tuple(word for word in endings if len(word) >= _SHORTEST_COMPOUND_ENDING)


def _names_something_else(name: str) -> bool:
    """Tell whether a longer name is, in some language, just what another kind is called."""
    phrase = spelling.spelt(name)
    if phrase in word_list("home endings"):
        return False
    senses = [sense for language in languages() for sense in named(phrase, language)]
    groups = {all_kinds()[sense.kind].group for sense in senses if not sense.loose}
    return bool(groups) and "Residence" not in groups
