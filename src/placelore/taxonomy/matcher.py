"""From the categories of a file to kinds.

The surest ways are tried first: the user's correction, a publisher's id, the words for homes, a
kind's very name, the noun that ends an English name, and last a guess by letters or by meaning.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from placelore.errors import InputError, did_you_mean
from placelore.taxonomy import spelling
from placelore.taxonomy.hierarchy import all_kinds, identified, languages, word_list
from placelore.taxonomy.language import languages_of
from placelore.taxonomy.naming import kind_by_english_noun, kind_named
from placelore.taxonomy.privacy import has_sensitive_words, is_home

if TYPE_CHECKING:
    from placelore.taxonomy.guessing import Guess
    from placelore.taxonomy.likeness import SentenceModel

UNKNOWN = "unknown"

_ENGLISH_SHARE = 0.6  # A file with this share of English names is in English.
_CATCH_ALL = re.compile(r"(other|general|miscellaneous|unknown|uncategori[sz]ed)\b", re.IGNORECASE)
_SAYS_NOTHING = frozenset({"other", "misc", "unknown", "establishment", "point of interest", "poi"})
_TOWN = re.compile(r"[^,\d]+, [A-Z]{2}|(City|Town|Township|Village|Borough) of [A-Z][^,]*")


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
    encoder: "SentenceModel | None" = None,
) -> dict[str, Match]:
    """Return what each of a file's categories is.

    Args:
        categories: Names, paths, ids or tags, each of a single category.
        corrections: The kind of some categories, in English, or "unknown". These are final.
        language: A code such as "de". By default the categories tell.
        encoder: A sentence model, from texts to a vector for each. It reads what is left unknown.
    """
    if language is not None and language not in languages():
        raise InputError(f"Kinds have no names in {language!r}. Use {', '.join(languages())}.")
    distinct = dict.fromkeys(categories)
    corrected = Corrections(corrections or {}).among(distinct)
    matches = {category: _by_id_or_as_home(category) for category in distinct}

    def unknown() -> list[str]:
        unmatched = [category for category in distinct if not matches[category].kind]
        uncorrected = [category for category in unmatched if category not in corrected]
        return list(filter(_says_something, uncorrected))

    spoken = list(dict.fromkeys([language, "en"])) if language else _languages_spoken(unknown())
    matches |= {category: _by_name(category, spoken) for category in unknown()}
    if spoken[0] == "en":
        matches |= {category: _by_english_noun(category) for category in unknown()}
    maybe_foreign = [category for category in unknown() if not spelling.is_stray(category)]
    matches |= {category: _by_name(category, languages()) for category in maybe_foreign}

    if unknown():
        # Guessing needs NumPy and SciPy, which take longer to load than most files take to match.
        from placelore.taxonomy.guessing import guess_by_letters, guess_by_meaning

        for category, guess in guess_by_letters(unknown(), spoken, len(distinct)).items():
            matches[category] = _of_guess(guess, "likeness")
        if encoder is not None and unknown():
            for category, guess in guess_by_meaning(unknown(), encoder).items():
                if guess.kind:
                    matches[category] = _of_guess(guess, "meaning")

    for category in distinct:
        within_path = _within_path(category, matches[category], spoken)
        matches[category] = corrected.get(category) or _with_caution(category, within_path, spoken)
    return matches


def match_name(name: str) -> Match:
    """Return what a place with no category is, by its own name.

    Its kind is known only from an English name, but a home or a sensitive place in any language.
    """
    matched = _by_id_or_as_home(name)
    if not matched.kind:
        matched = _by_english_noun(name)
    return _with_caution(name, matched, ["en"])


def is_vague(category: str) -> bool:
    """Tell whether a category is a mere number, or a catch-all such as "Other Great Outdoors"."""
    last_step, *_ = spelling.steps(category) or [""]
    return category.isdecimal() or bool(_CATCH_ALL.match(last_step))


def _says_something(category: str) -> bool:
    folded = spelling.fold(category)
    if folded in _SAYS_NOTHING or folded in word_list("empty"):
        return False
    return any(map(str.isalpha, folded))


def _of_kind(name: str, how: str) -> Match:
    if not name:
        return Match()
    kind = all_kinds()[name]
    return Match(name, kind.group, kind.home, kind.sensitive, kind.mundane, how)


def _of_guess(guess: "Guess", how: str) -> Match:
    matched = _of_kind(guess.kind, how)
    return replace(matched, sensitive=matched.sensitive or guess.sensitive)


def _broader_kinds(category: str, spoken: Sequence[str]) -> list[str]:
    """Return the kinds that the broader steps of a path name, the nearest first."""
    kinds = [kind_named(step, spoken) for step in spelling.steps(category)[1:]]
    return [kind for kind in kinds if kind]


def _within_path(category: str, matched: Match, spoken: Sequence[str]) -> Match:
    """Keep a match within its path: "Health Care > Drip Bar" is no bar."""
    broader = _broader_kinds(category, spoken)
    if not broader or matched.home:
        return matched
    parent = _of_kind(broader[0], "path")
    # A mere group's name, as in "Professional > Nail Studio", is too loose to overrule a noun.
    if matched.kind and parent.kind == parent.group:
        return matched
    if matched.group == parent.group and (matched.sensitive or not parent.sensitive):
        return matched
    # A kind's very name stands, unless it hides what the place is: "Social Service > Lodging".
    hides_parent = parent.sensitive and not matched.sensitive and matched.group != parent.group
    if matched.how in ("id", "name") and not hides_parent:
        return matched
    return replace(parent, sensitive=parent.sensitive or matched.sensitive)


def _with_caution(category: str, matched: Match, spoken: Sequence[str]) -> Match:
    """Make a match sensitive if the category's own words or its path say so."""
    by_words = matched.how not in ("id", "name") and has_sensitive_words(category)
    by_path = any(all_kinds()[kind].sensitive for kind in _broader_kinds(category, spoken))
    if by_words or by_path:
        return replace(matched, sensitive=True)
    return matched


class Corrections:
    """The user's own kinds for some categories, whatever their case and spacing.

    A correction of a path's last step holds for the path too.
    """

    def __init__(self, kinds: Mapping[str, str]) -> None:
        self._exact = {category: _by_correction(category, kind) for category, kind in kinds.items()}
        self._plain = {_plain(category): matched for category, matched in self._exact.items()}

    def get(self, category: str) -> Match | None:
        """Return what a category is corrected to, or None if it is not."""
        if category in self._exact:
            return self._exact[category]
        _, _, last_step = category.rpartition(" > ")
        return self._plain.get(_plain(category)) or self._plain.get(_plain(last_step))

    def among(self, categories: Iterable[str]) -> dict[str, Match]:
        """Return those of some categories that are corrected, each with its match."""
        matches = {category: self.get(category) for category in categories}
        return {category: matched for category, matched in matches.items() if matched}


def _plain(category: str) -> str:
    return " ".join(category.casefold().replace("_", " ").split())


def _by_correction(category: str, kind: str) -> Match:
    if kind.strip().lower() in ("", UNKNOWN):
        return Match(how="correction")
    name = kind
    if name not in all_kinds():
        name = identified(kind) or kind_named(kind, ["en"], homes=True)
    if not name:
        hint = did_you_mean(kind, all_kinds())
        raise InputError(f"{category!r} is corrected to {kind!r}, which is no kind of place.{hint}")
    return _of_kind(name, "correction")


def _by_id_or_as_home(category: str) -> Match:
    kind = identified(category)
    if kind:
        return _of_kind(kind, "id")
    if is_home(category):
        last_step = spelling.steps(category)[0]
        matched = _of_kind(kind_named(last_step, ["en"], homes=True), "name")
        return matched if matched.home else _of_kind("Home", "home")
    if "=" in category:
        # A tag whose value is not listed is still of its key's kind.
        key, _, _ = category.partition("=")
        return _of_kind(identified(f"{key}=*"), "id")
    return Match()


def _languages_spoken(categories: list[str]) -> list[str]:
    in_english = [category for category in categories if _by_english_noun(category).kind]
    if len(in_english) >= _ENGLISH_SHARE * len(categories):
        return ["en"]
    return languages_of(categories)


def _by_name(category: str, spoken: Sequence[str]) -> Match:
    last_step, *broader_steps = spelling.steps(category) or [""]
    kind = kind_named(last_step, spoken)
    if kind and broader_steps:
        # A name may lean on its parent, as in "Shops > Golf" and "Restaurants > Chinese".
        parent = kind_named(broader_steps[0], spoken)
        if parent and all_kinds()[parent].group != all_kinds()[kind].group:
            kind = kind_named(f"{last_step} {broader_steps[0]}", spoken) or kind
    return _of_kind(kind, "name")


def _by_english_noun(category: str) -> Match:
    how = "noun"
    for step in spelling.steps(category):
        kind = kind_by_english_noun(step)
        if kind:
            return _of_kind(kind, how)
        how = "path"
    if _TOWN.fullmatch(category):
        return _of_kind("District", "noun")
    return Match()
