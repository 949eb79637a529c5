"""From what a user asks for to kinds, and from those to a model's categories."""

from collections import Counter
from collections.abc import Iterable, Sequence

from placelore.taxonomy.hierarchy import GROUPS, Name, languages, lineage, named
from placelore.taxonomy.spelling import DENSE, english, fold, spelt

_MOST_WORDS = 8
_MOST_CHARACTERS = 12
_LOOSE = 0.3  # What a related term counts for, beside a name.
_NEARLY_BEST = 0.7


def read_query(text: str, *, whole: bool = False) -> list[str]:
    """The kinds that a word or phrase asks for, in any language. Most often there is one.

    Args:
        text: Such as "restaurants", "dinner" or "ラーメン屋".
        whole: Take only a kind's own name or synonym, for the whole text. Otherwise a related term
            will do, such as "espresso", or the longest phrase in the text that names a kind.
    """
    found = _meanings(text)
    if whole:
        return _likeliest(name for name in found if not name.loose)
    if found:
        return _likeliest(found)
    for phrases in _shorter_phrases(text):
        found = [name for phrase in phrases for name in _meanings(phrase) if _is_telling(name)]
        if any(not name.loose for name in found) or (found and DENSE.search(text)):
            return _narrowed(_likeliest(found), found)
    return []


def varieties(wanted: Iterable[str], kinds: Sequence[str], *, widen: bool = False) -> list[int]:
    """The positions among ``kinds`` of those that are wanted, or are varieties of them.

    Args:
        wanted: Names of kinds, as ``read_query`` gives them.
        kinds: The kind of each of a model's categories. An unknown one is empty.
        widen: Where there are none, take the categories of the next broader kind itself, as a
            file may have hospitals under "Medical Center". A whole group is too broad.
    """
    sought = set(wanted)
    found = [at for at, kind in enumerate(kinds) if not sought.isdisjoint(lineage(kind))]
    if found or not widen:
        return found
    broader = {parent for kind in sought for parent in lineage(kind)[1:2]} - {*GROUPS, "Shop"}
    return [at for at, kind in enumerate(kinds) if kind in broader]


def _meanings(text: str) -> list[Name]:
    """An English name is taken at its word, and then no other language has to be read."""
    phrase = english(text)
    if not phrase:
        return []
    in_english = named(phrase, "en")
    proper = [name for name in in_english if not name.loose]
    proper = proper or named(f"{phrase} restaurant", "en")[:1]
    if proper and not proper[0].loose:
        return proper
    phrase = spelt(text, "")
    others = [language for language in languages() if language != "en"]
    return in_english + [name for language in others for name in named(phrase, language)]


def _is_telling(name: Name) -> bool:
    """The "place" of "a quiet place" asks for no town, nor "Flatiron Building" for any building."""
    return {"District", "Building"}.isdisjoint(lineage(name.kind))


def _narrowed(kinds: list[str], found: list[Name]) -> list[str]:
    """In "ristorante di pesce", one word names a kind and another tells which variety."""
    nouns = {name.phrase for name in found if name.kind in kinds and not name.loose}
    others = [name for name in found if name.phrase not in nouns]
    within = [name for name in others if not set(kinds).isdisjoint(lineage(name.kind)[1:])]
    return _likeliest(within)[:1] or kinds


def _likeliest(found: Iterable[Name]) -> list[str]:
    votes: Counter[str] = Counter()
    for name in found:
        votes.update({name.kind: _LOOSE if name.loose else 1})
    enough = _NEARLY_BEST * max(votes.values(), default=0)
    return [kind for kind, vote in votes.most_common() if vote >= enough]


def _shorter_phrases(text: str) -> Iterable[list[str]]:
    """The phrases within a text, by length, the longest first."""
    pieces = fold(text).split()[:_MOST_WORDS]
    shortest = 1
    if DENSE.search(text):
        pieces = list(spelt(text, ""))[:_MOST_CHARACTERS]
        shortest = 2
    for size in range(len(pieces) - 1, shortest - 1, -1):
        yield [" ".join(pieces[at : at + size]) for at in range(len(pieces) - size + 1)]
