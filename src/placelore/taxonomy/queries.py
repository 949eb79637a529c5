"""From what a user asks for to kinds, and from those to a model's categories."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache

from placelore.taxonomy.hierarchy import GROUPS, Name, all_kinds, languages, lineage, named, names
from placelore.taxonomy.spelling import DENSE, english, fold, spelt

# No more of a query is searched for the name of a kind.
_MOST_WORDS = 8
_MOST_DENSE_CHARACTERS = 12
_FEWEST_DENSE_CHARACTERS = 2  # One character alone is a name too often by chance.
_FEWEST_LETTERS = 3
_LOOSE_VOTE = 0.3  # What a related term counts for, beside a name.
_NEARLY_BEST = 0.7  # A kind with this share of the likeliest kind's votes is meant too.
_TOO_BROAD_TO_WIDEN_TO = frozenset({*GROUPS, "Shop"})


def read_query(text: str, *, whole: bool = False) -> list[str]:
    """Return the kinds that a word or phrase asks for, in any language. Most often there is one.

    Args:
        text: Such as "restaurants", "dinner" or "ラーメン屋".
        whole: Take only a kind's own name or synonym, for the whole text. Otherwise a related term
            will do, such as "espresso", or the longest phrase in the text that names a kind.
    """
    senses = _senses(text)
    if whole:
        return _likeliest(name for name in senses if not name.loose)
    if senses:
        return _likeliest(senses)
    for phrases in _shorter_phrases(text):
        senses = [name for phrase in filter(_may_be_a_name, phrases) for name in _senses(phrase)]
        senses = list(filter(_is_telling, senses))
        has_a_name = any(not name.loose for name in senses)
        if has_a_name or (senses and DENSE.search(text)):
            return _narrowed(_likeliest(senses), senses)
    return []


def translations(kinds: Collection[str]) -> dict[str, list[str]]:
    """Return the names of some kinds in all languages but English, each with what it asks for.

    For a name that is not English too, that is what ``read_query`` gives for it as a whole.
    """
    return {
        phrase: _likeliest(senses)
        for phrase, senses in _foreign_senses().items()
        if any(name.kind in kinds for name in senses)
    }


@cache
def _foreign_senses() -> dict[str, list[Name]]:
    senses = defaultdict(list)
    for language in languages():
        if language != "en":
            for name in names(language, loose=False):
                senses[name.phrase].append(name)
    return senses


def varieties(wanted: Iterable[str], kinds: Sequence[str], *, widen: bool = False) -> list[int]:
    """Return the positions among ``kinds`` of those that are wanted, or are varieties of them.

    Args:
        wanted: Names of kinds, as ``read_query`` gives them.
        kinds: The kind of each of a model's categories. An unknown one is empty.
        widen: Where there are none, take the categories of the next broader kind itself, as a
            file may have hospitals under "Medical Center". A whole group is too broad.
    """
    sought = set(wanted)
    positions = [position for position, kind in enumerate(kinds) if sought & set(lineage(kind))]
    if positions or not widen:
        return positions
    parents = {all_kinds()[kind].parent for kind in sought & all_kinds().keys()}
    parents -= {"", *_TOO_BROAD_TO_WIDEN_TO}
    return [position for position, kind in enumerate(kinds) if kind in parents]


def _senses(text: str) -> list[Name]:
    """Return what a text may mean. An English name is taken at its word, which is quick."""
    phrase = english(text)
    if not phrase:
        return []
    in_english = named(phrase, "en")
    outright = [name for name in in_english if not name.loose]
    if outright:
        return outright
    # A cuisine may stand alone, as "Thai" does.
    as_cuisine = named(f"{phrase} restaurant", "en")
    if as_cuisine and not as_cuisine[0].loose:
        return as_cuisine[:1]
    phrase = spelt(text)
    others = [language for language in languages() if language != "en"]
    return in_english + [name for language in others for name in named(phrase, language)]


def _may_be_a_name(phrase: str) -> bool:
    """The "a" of "buy a laptop" is no river, though it is one in Norwegian."""
    return len(phrase) >= _FEWEST_LETTERS or bool(DENSE.search(phrase))


def _is_telling(name: Name) -> bool:
    """The "place" of "a quiet place" asks for no town, nor "Flatiron Building" for any building."""
    return {"District", "Building"}.isdisjoint(lineage(name.kind))


def _narrowed(kinds: list[str], senses: list[Name]) -> list[str]:
    """In "ristorante di pesce", one word names a kind and another tells which variety."""
    nouns = {name.phrase for name in senses if name.kind in kinds and not name.loose}
    qualifiers = [name for name in senses if name.phrase not in nouns]
    of_varieties = [name for name in qualifiers if set(kinds) & set(lineage(name.kind)[1:])]
    return _likeliest(of_varieties)[:1] or kinds


def _likeliest(senses: Iterable[Name]) -> list[str]:
    votes: Counter[str] = Counter()
    for name in senses:
        votes.update({name.kind: _LOOSE_VOTE if name.loose else 1})
    enough = _NEARLY_BEST * max(votes.values(), default=0)
    return [kind for kind, vote in votes.most_common() if vote >= enough]


def _shorter_phrases(text: str) -> Iterator[list[str]]:
    """Yield the phrases of each length within a text, the longest first."""
    pieces = fold(text).split()[:_MOST_WORDS]
    shortest = 1
    if DENSE.search(text):
        pieces = list(spelt(text))[:_MOST_DENSE_CHARACTERS]
        shortest = _FEWEST_DENSE_CHARACTERS
    for length in reversed(range(shortest, len(pieces))):
        starts = range(len(pieces) - length + 1)
        yield [" ".join(pieces[start : start + length]) for start in starts]
