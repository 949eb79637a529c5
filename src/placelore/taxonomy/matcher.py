"""From the categories of a file to kinds."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from placelore.errors import InputError, did_you_mean
from placelore.taxonomy import spelling
from placelore.taxonomy.hierarchy import all_kinds, identified, languages, lineage, named, word_list
from placelore.taxonomy.language import languages_of
from placelore.taxonomy.privacy import has_sensitive_words, is_home

if TYPE_CHECKING:
    from placelore.taxonomy.likeness import Encoder, Likeness

UNKNOWN = "unknown"

_MOSTLY = 0.6  # A file with this share of English names is in English.
_CLOSELY_LIKE = 0.65  # Enough in any file.
_CLEARLY_LIKE = 0.4
_FAINTLY_LIKE = 0.2  # Enough only where the file's other categories are plainly kinds of place.
_PLAINLY_KINDS = 0.2  # The share of them that are known by name, or are clearly like one.
_NARROWLY_LIKE = 0.5  # Below this, only the top levels of the hierarchy can be trusted.
_BROAD_LEVELS = 2
_MEANS_ENOUGH = 0.7
_SURE_OF_GROUP = 0.4  # Shares of the votes.
_SURE_OF_VARIETY = 0.25
_MAY_BE_SENSITIVE = 0.25
_PARENT = 0.3  # What a step of a path counts for, beside the step after it.
_LATER_PART = 0.5  # The same for a later alternative, and for the noun that ends a compound.
_LONGEST_STRAY_WORD = 6
_MOST_PARTS = 4
_CATCH_ALL = re.compile(r"(other|general|miscellaneous|unknown|uncategori[sz]ed)\b", re.IGNORECASE)
_SAYS_NOTHING = frozenset({"other", "misc", "unknown", "establishment", "point of interest", "poi"})
_TOWN = re.compile(r"[^,\d]+, [A-Z]{2}|(City|Town|Township|Village|Borough) of [A-Z][^,]*")
_OFFICE_OF = re.compile(r"^offices? of ", re.IGNORECASE)
# These end many names, and say less than the word before them: a "pizza place".
_EMPTY_NOUNS = frozenset({"place", "spot", "venue", "area", "center", "service", "facility"})


@dataclass(frozen=True)
class Match:
    """What a category was understood to be. An unknown one has no kind and no group.

    Attributes:
        kind: The name of a kind, which may be as broad as a group.
        group: One of the nine.
        home: Whether it may be somebody's home.
        sensitive: Whether it may tell of health, faith or the like, even if its kind is unknown.
        mundane: Why nobody wants it recommended, or else empty.
        how: "correction", "id", "name", "home", "noun", "likeness", "meaning", "path" or "unknown".
    """

    kind: str = ""
    group: str = ""
    home: bool = False
    sensitive: bool = False
    mundane: str = ""
    how: str = UNKNOWN


def match(
    categories: Iterable[str],
    *,
    corrections: Mapping[str, str] | None = None,
    language: str | None = None,
    encoder: "Encoder | None" = None,
) -> dict[str, Match]:
    """What each of a file's categories is.

    Args:
        categories: Names, paths, ids or tags, each of a single category.
        corrections: The kind of some categories, in English, or "unknown". These are final.
        language: A code such as "de". By default the categories tell.
        encoder: A sentence model, from texts to a vector for each. It reads what is left unknown.
    """
    if language is not None and language not in languages():
        raise InputError(f"Kinds have no names in {language!r}. Use {', '.join(languages())}.")
    corrected = {one: _corrected(one, kind) for one, kind in (corrections or {}).items()}
    distinct = list(dict.fromkeys(categories))
    found = {category: _by_id_or_as_home(category) for category in distinct}

    def unknown() -> list[str]:
        left = [one for one in distinct if not found[one].kind and one not in corrected]
        return list(filter(_says_something, left))

    spoken = list(dict.fromkeys([language, "en"])) if language else _spoken(unknown())
    found |= {category: _by_name(category, spoken) for category in unknown()}
    if spoken[0] == "en":
        found |= {category: _by_english_noun(category) for category in unknown()}
    foreign = [category for category in unknown() if not _is_stray(category)]
    found |= {category: _by_name(category, languages()) for category in foreign}
    found |= _by_likeness(unknown(), spoken, len(distinct))
    if encoder is not None:
        found |= _by_meaning(unknown(), encoder)
    return {one: corrected.get(one) or _cautious(one, found[one], spoken) for one in distinct}


def match_name(name: str) -> Match:
    """What a place with no category is, by its own name. Only homes are known in any language."""
    found = _by_id_or_as_home(name)
    if not found.kind:
        found = _by_english_noun(name)
    return _cautious(name, found, ["en"])


def is_vague(category: str) -> bool:
    """Whether a category is a mere number, or a catch-all such as "Other Great Outdoors"."""
    last = next(iter(spelling.steps(category)), "")
    return category.isdecimal() or bool(_CATCH_ALL.match(last))


def _says_something(category: str) -> bool:
    folded = spelling.fold(category)
    return any(map(str.isalpha, folded)) and folded not in _SAYS_NOTHING


def _is_stray(category: str) -> bool:
    """A short word such as "red" is a name in some language or other, but only by chance."""
    return category.isascii() and len(category) <= _LONGEST_STRAY_WORD


def _of_kind(name: str, how: str) -> Match:
    if not name:
        return Match()
    kind = all_kinds()[name]
    return Match(name, kind.group, kind.home, kind.sensitive, kind.mundane, how)


def _cautious(category: str, found: Match, spoken: Sequence[str]) -> Match:
    """A match that is sensitive too if the category's own words or its path say so."""
    worded = found.how not in ("id", "name") and has_sensitive_words(category)
    above = [_proper(step, spoken) for step in spelling.steps(category)[1:]]
    if worded or any(all_kinds()[kind].sensitive for kind in above if kind):
        return replace(found, sensitive=True)
    return found


def _corrected(category: str, kind: str) -> Match:
    if kind.strip().lower() in ("", UNKNOWN):
        return Match(how="correction")
    name = kind if kind in all_kinds() else identified(kind) or _proper(kind, ["en"], homes=True)
    if not name:
        hint = did_you_mean(kind, all_kinds())
        raise InputError(f"{category!r} is corrected to {kind!r}, which is no kind of place.{hint}")
    return _of_kind(name, "correction")


def _by_id_or_as_home(category: str) -> Match:
    kind = identified(category)
    if kind:
        return _of_kind(kind, "id")
    if is_home(category):
        kind = _proper(spelling.steps(category)[0], ["en"], homes=True)
        found = _of_kind(kind, "name")
        return found if found.home else _of_kind("Home", "home")
    # A tag whose value is not listed is still of its key's kind.
    key, is_tag, _ = category.partition("=")
    return _of_kind(identified(f"{key}=*") if is_tag else "", "id")


def _spoken(categories: list[str]) -> list[str]:
    in_english = sum(bool(_by_english_noun(category).kind) for category in categories)
    if in_english >= _MOSTLY * len(categories):
        return ["en"]
    return languages_of(categories)


def _proper(text: str, spoken: Sequence[str], *, homes: bool = False) -> str:
    """The kind that has this very name, in the first language where it has one clear meaning."""
    folded = spelling.spelt(text, "")
    for language in spoken:
        phrase = spelling.english(text) if language == "en" else folded
        kinds = [all_kinds()[name.kind] for name in named(phrase, language) if not name.loose]
        kinds = [kind for kind in kinds if homes or not kind.home]
        if len({kind.group for kind in kinds}) == 1:
            return kinds[0].name
    return ""


def _by_name(category: str, spoken: Sequence[str]) -> Match:
    last, *above = spelling.steps(category) or [""]
    kind = _proper(last, spoken)
    parent = _proper(above[0], spoken) if above and kind else ""
    if parent and all_kinds()[parent].group != all_kinds()[kind].group:
        # A name may lean on its parent, as in "Shops > Golf" and "Restaurants > Chinese".
        kind = _proper(f"{last} {above[0]}", spoken) or kind
    return _of_kind(kind, "name")


def _by_english_noun(category: str) -> Match:
    """An English name ends with what the place is: a "Rooftop Wine Bar" is a wine bar."""
    for number, step in enumerate(spelling.steps(category)):
        # "Gas Station / Garage" gives two names, but "Hair & Nail Salon" one.
        whole = _OFFICE_OF.sub("", step.partition("(")[0].partition("/")[0])
        for part in [whole, *spelling.alternatives(step), *spelling.asides(step)]:
            kind = _ending(spelling.english(spelling.head(part)).split())
            if kind:
                return _of_kind(kind, "path" if number else "noun")
    return _of_kind("District" if _TOWN.fullmatch(category) else "", "noun")


def _ending(words: list[str]) -> str:
    if not words:
        return ""
    for start in range(len(words)):
        kind = _proper(" ".join(words[start:]), ["en"])
        if kind:
            return kind
    if words[-1] in _EMPTY_NOUNS:
        return _ending(words[:-1])
    # A cuisine or a ware may stand alone, as "Thai" and "Shoes" do.
    whole = " ".join(words)
    return _proper(f"{whole} restaurant", ["en"]) or _proper(f"{whole} shop", ["en"])


def _readings(category: str, language: str) -> dict[str, float]:
    """The texts that a category is compared as, and what each counts for."""
    readings: dict[str, float] = defaultdict(float)
    for number, step in enumerate(spelling.steps(category)[:_MOST_PARTS]):
        weight = _PARENT**number
        readings[spelling.spelt(_telling(step), language)] += weight
        for at, part in enumerate(spelling.alternatives(step)[:_MOST_PARTS]):
            share = _LATER_PART if at else 1
            head = spelling.head(_telling(part))
            readings[spelling.spelt(head, language)] += weight * share
            noun = _last_noun(head, language)
            if noun:
                readings[noun] += weight * share * _LATER_PART
    return readings


def _last_noun(name: str, language: str) -> str:
    """The longest name of a kind that a Chinese, Japanese or Korean compound ends with."""
    if not spelling.DENSE.search(name):
        return ""
    joined = spelling.spelt(name, language)
    endings = (joined[start:] for start in range(len(joined)))
    return next((ending for ending in endings if _proper(ending, [language])), "")


def _telling(name: str) -> str:
    """A folded name without such words as "other" and "establishment", unless it has no more."""
    folded = spelling.fold(name)
    empty = word_list("empty")
    kept = " ".join(word for word in folded.split() if word not in empty)
    if spelling.DENSE.search(kept):
        for word in sorted(filter(spelling.DENSE.search, empty), key=len, reverse=True):
            kept = kept.replace(word, "")
    return kept.strip() or folded


def _by_likeness(categories: list[str], spoken: list[str], in_file: int) -> dict[str, Match]:
    if not categories:
        return {}
    # NumPy and SciPy take longer to load than a file of English names takes to match.
    from placelore.taxonomy.likeness import Index

    readings = {category: _readings(category, spoken[0]) for category in categories}
    texts = list(dict.fromkeys(text for own in readings.values() for text in own))
    likenesses = dict(zip(texts, Index(spoken).compare(texts), strict=True))
    best = {one: max(likenesses[text].best for text in own) for one, own in readings.items()}
    unclear = sum(best[one] < _CLEARLY_LIKE or _is_stray(one) for one in categories)
    # English has the most names, so what is only faintly like one of them is something else.
    lenient = spoken[0] != "en" and 1 - unclear / in_file >= _PLAINLY_KINDS
    enough = _FAINTLY_LIKE if lenient else _CLOSELY_LIKE

    found = {}
    for category, own in readings.items():
        weighted = [(likenesses[text], weight) for text, weight in own.items()]
        found[category] = _elected(weighted, enough, "likeness")
    return found


def _by_meaning(categories: list[str], encoder: "Encoder") -> dict[str, Match]:
    if not categories:
        return {}
    from placelore.taxonomy.likeness import by_meaning

    elected = [
        _elected([(likeness, 1.0)], _MEANS_ENOUGH, "meaning")
        for likeness in by_meaning(categories, encoder)
    ]
    return {one: found for one, found in zip(categories, elected, strict=True) if found.kind}


def _narrowed(kind: str, support: dict[str, float]) -> str:
    """The narrowest variety that has most of the votes that go further than its parent."""
    kinds = all_kinds()
    least = _SURE_OF_VARIETY * support[kind]
    while True:
        varieties = {one: votes for one, votes in support.items() if kinds[one].parent == kind}
        best = max(varieties, key=varieties.__getitem__, default="")
        if not best or varieties[best] <= max(least, sum(varieties.values()) / 2):
            return kind
        kind = best


def _elected(weighted: list[tuple["Likeness", float]], enough: float, how: str) -> Match:
    """The narrowest kind that most votes agree on. A vote for a variety is one for its parents."""
    best = max(likeness.best for likeness, _ in weighted)
    if best < enough:
        return Match()
    kinds = all_kinds()
    support: dict[str, float] = defaultdict(float)
    total = 0.0
    sensitive = 0.0
    for likeness, weight in weighted:
        for kind, vote in likeness.votes.items():
            total += weight * vote
            if kinds[kind].sensitive:
                sensitive += weight * vote
            for broader in lineage(kind):
                support[broader] += weight * vote

    group = kinds[max(support, key=support.__getitem__)].group
    found = Match()
    if support[group] >= _SURE_OF_GROUP * total:
        kind = _narrowed(group, support)
        if best < _NARROWLY_LIKE:
            kind = lineage(kind)[-_BROAD_LEVELS:][0]
        found = _of_kind(kind, how)
    return replace(found, sensitive=found.sensitive or sensitive >= _MAY_BE_SENSITIVE * total)
