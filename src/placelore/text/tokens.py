"""Text to words, in any script, without the contact details that it may hold.

A chunk is a run of characters between spaces. It gives any number of spellings, which are words in
lower case. Folding a spelling gives the form in which words are compared and stored.
``static/tokens.js`` does the same.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from placelore.text.contacts import has_spaced_contact, scrub
from placelore.text.scripts import SPACED_CHARACTER, UNSPACED_CHARACTER, unicode_pattern
from placelore.text.stems import stem

_STOP_WORDS = """
    about after again all also am an and any are as at be because been before being both but by can
    cant could did didnt do does doing dont each for from get got had has have having he her here
    hers him his how if im in into is isnt it its ive just me more most my no nor not now of off on
    once only or other others our out over own she should so some such than that thats the their
    them then there these they this those through to too until up us very was we were what when
    where which while who whom why will with wont would you your youre
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())
PUNCTUATION = "()[]!?.,:;\"'-*"  # It is stripped from the ends of a chunk.

_MAX_WORD_LENGTH = 40
_CACHED_CHUNKS = 2**18
_PHONE_DIGITS = 3  # A word with this many digits may be a piece of a phone number.
_ORDINAL_ENDINGS = ("st", "nd", "rd", "th")

# The groups are a run of an unspaced script, or else a "#" if there is one, and a word.
_WORD = rf"({UNSPACED_CHARACTER}+)|(#?)({SPACED_CHARACTER}+(?:['&]{SPACED_CHARACTER}+)*)"
# The same for ASCII, and much quicker.
_ASCII_WORD = re.compile(r"()(#?)([A-Za-z0-9]+(?:['&][A-Za-z0-9]+)*)")
_CAMEL_CASE_PART = r"\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{M}]+|\p{N}+"
_ELISION = r"^(?:[ldj]|qu|dell|all|nell)'(?=\w{3})"  # As in "l'église" and "dell'arte".
_ACCENT = r"(?<=[\p{Latin}\p{Greek}])\p{M}+"
_CHARACTER_WITH_MARKS = r"\X"
# Unicode does not take these letters apart into a plain one and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"'": None, "ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ı": "i"}
)


def fold(word: str) -> str:
    """Return the form in which words are compared.

    ``Café`` and ``cafe`` are one word, and so are ``카페에서`` and ``카페``.
    """
    if word.isascii():
        return word.lower().replace("'", "")
    decomposed = unicodedata.normalize("NFD", word.casefold())
    unaccented = unicode_pattern(_ACCENT).sub("", decomposed, concurrent=False)
    composed = unicodedata.normalize("NFC", unaccented)
    return stem(composed.translate(_PLAIN_LETTERS))


def is_unspaced(word: str) -> bool:
    """Say whether a word starts in a script that puts no spaces between words."""
    if word.isascii():
        return False
    return bool(unicode_pattern(UNSPACED_CHARACTER).match(word))


@lru_cache(maxsize=_CACHED_CHUNKS)
def read_chunk(
    chunk: str, longest: int = _MAX_WORD_LENGTH, stop_words: frozenset[str] = STOP_WORDS
) -> tuple[str, ...]:
    """Return the spellings in a run of characters between spaces.

    Args:
        chunk: The characters.
        longest: A word of more characters than this is left out.
        stop_words: The folded words that are left out.
    """
    # Most chunks are one plain word, and need no pattern.
    bare = chunk.strip(PUNCTUATION).lower()
    if bare.isascii() and bare.isalpha():
        if 1 < len(bare) <= longest and bare not in stop_words:
            return (bare,)
        return ()

    normal = unicodedata.normalize("NFKC", scrub(chunk)).replace("’", "'")
    if normal.isascii():
        matches = _ASCII_WORD.findall(normal)
    else:
        matches = unicode_pattern(_WORD).findall(normal, concurrent=False)

    spellings: list[str] = []
    for unspaced_run, hash_sign, word in matches:
        if unspaced_run:
            spellings += _character_pairs(unspaced_run)
            continue
        for spelling in _spellings_of(word, bool(hash_sign)):
            if _is_kept(spelling, longest, stop_words):
                spellings.append(spelling)
    return tuple(spellings)


def _character_pairs(run: str) -> list[str]:
    """Return the overlapping pairs of characters that stand for words in an unspaced script."""
    characters = unicode_pattern(_CHARACTER_WITH_MARKS).findall(run, concurrent=False)
    if len(characters) == 1:
        return characters
    return [first + second for first, second in pairwise(characters)]


def _spellings_of(word: str, is_hashtag: bool) -> list[str]:
    """Return a word in lower case. A hashtag such as ``#LiveJazz`` gives its parts as well."""
    lower = word.lower()
    if is_hashtag:
        is_one_plain_word = word.isascii() and word.isalpha() and word[1:] == lower[1:]
        if not is_one_plain_word:
            parts = unicode_pattern(_CAMEL_CASE_PART).findall(word, concurrent=False)
            if len(parts) > 1:
                return [lower, *map(str.lower, parts)]
    if "'" in word:
        return [unicode_pattern(_ELISION).sub("", lower, concurrent=False)]
    return [lower]


def _is_kept(spelling: str, longest: int, stop_words: frozenset[str]) -> bool:
    if not 1 < len(spelling) <= longest:
        return False
    if not spelling.isalpha() and _may_be_of_a_phone_number(spelling):
        return False
    return fold(spelling) not in stop_words


def _may_be_of_a_phone_number(spelling: str) -> bool:
    """Say whether a word has three digits or more, and is no ordinal such as "125th"."""
    digits = sum(map(str.isdigit, spelling))
    if digits == _PHONE_DIGITS:
        return not spelling.endswith(_ORDINAL_ENDINGS)
    return digits > _PHONE_DIGITS


@dataclass(frozen=True)
class Tokeniser:
    """The rules by which text becomes words.

    An atlas saves them, since its words must match those of later texts and of queries.
    """

    max_word_length: int = _MAX_WORD_LENGTH
    stop_words: frozenset[str] = STOP_WORDS

    def read(self, chunk: str) -> tuple[str, ...]:
        """Return the spellings in a run of characters between spaces."""
        return read_chunk(chunk, self.max_word_length, self.stop_words)

    def tokens(self, text: str) -> list[str]:
        """Return the folded words of a text, in order."""
        if has_spaced_contact(text):
            text = scrub(text)
        return [fold(spelling) for chunk in text.split() for spelling in self.read(chunk)]


DEFAULT = Tokeniser()
tokens = DEFAULT.tokens


def singular(word: str) -> str:
    """Return a rough English singular. It only has to be the same for both forms of a word."""
    if len(word) > 4:
        if word.endswith("ies"):
            return word.removesuffix("ies") + "y"
        if word.endswith("ie"):  # So that "movie" meets what "movies" becomes.
            return word.removesuffix("ie") + "y"
    if word.endswith(("ches", "shes", "sses", "xes")):
        return word.removesuffix("es")
    if len(word) > 3 and not word.endswith(("ss", "us", "news")):
        return word.removesuffix("s")
    return word
