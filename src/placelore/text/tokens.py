"""Text to words, in any script, without the contact details that it may hold."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from placelore.text.stems import stem

STOP_WORDS = frozenset(
    """about after again all also am an and any are as at be because been before being both but by can cant could did
    didnt do does doing dont each for from get got had has have having he her here hers him his how if im in into is
    isnt it its ive just me more most my no nor not now of off on once only or other others our out over own she should
    so some such than that thats the their them then there these they this those through to too until up us very was we
    were what when where which while who whom why will with wont would you your youre""".split()  # noqa: SIM905
)

# Matches pass concurrent=False: freeing the GIL for a microsecond's work makes threads queue to get it back.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_SPACED = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]"
_LINK = re.compile(
    r"""(?:https?://|www\.)[!-~]+
    | (?<![a-z0-9-])(?:[a-z0-9-]{1,63}\.){1,8}
      (?:(?:com|org|net|edu|gov|info|io)(?![a-z])(?:/[!-~]*)?|(?:co|ly|gl|me|be)/[!-~]+)""",
    re.ASCII | re.VERBOSE | re.IGNORECASE,
)
_ADDRESS = rf"""(?x)[{_SPACED}_.+%'\-]{{1,64}}+@[{_SPACED}_\-]{{1,63}}+(?:\.[{_SPACED}\-]{{1,63}}+)+
    | @(?:[{_SPACED}_]+(?:[.-][{_SPACED}_]+)*|\w+)"""
_PHONE = re.compile(r"(?<!\d)\+?\(?\d(?:[\s().\-–/]{0,3}\d){6,}")
# An address that is spelt out or spaced, from its "at" on. Arrow's RE2 reads these two as Python does.
_DOT = r"(?:\s?[\[({<]\s?(?:dot|\.)\s?[\])}>]\s?|\sdot\s|\.)"
_LABEL = r"[^\x00-,./:-@\[-^`{-\x7f]+"
_HOST = (
    rf"[\[({{<]\s?(?:at|@)\s?[\])}}>]\s?{_LABEL}(?:{_DOT}{_LABEL})+"
    rf"|(?:[@＠]\s|\s[@＠]|\sat\s)\s?(?:{_LABEL}{_DOT}){{0,4}}{_LABEL}"
    rf"(?:{_DOT}[a-z][a-z]|(?:{_DOT}|\s\.\s)(?:com|org|net|edu|gov|info|biz))(?:{_DOT}[a-z][a-z])?\b"
)
# The texts that must be scrubbed whole, since a detail in them may run across spaces.
SPACED_CONTACT = rf"(?i){_HOST}|\pN(?:[\pZ\s().\-–/（）－]{{0,3}}\pN){{6}}"
_SPACED_HOST = re.compile(_HOST, re.ASCII | re.IGNORECASE)
_SPACED_ADDRESS = re.compile(
    rf"(?:{_LABEL}(?:{_DOT}|[+%'])){{0,8}}{_LABEL}\s*\Z", re.ASCII | re.IGNORECASE
)
_HARMLESS = re.compile(
    r"(?!.*dot)[-A-Za-z#&'!?,;\"* ()]*+\d{0,6}+[-A-Za-z#&'!?,;\"* ()]*+\.*+\)?", re.IGNORECASE
)
_ASCII_WORD = re.compile(
    r"()(#?)([A-Za-z0-9]+(?:['&][A-Za-z0-9]+)*)"
)  # The next, for ASCII and much quicker.
_WORD = rf"([{_UNSPACED}]+)|(#?)({_SPACED}+(?:['&]{_SPACED}+)*)"
_HUMP = r"\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{M}]+|\p{N}+"
_ELISION = r"^(?:[ldj]|qu|dell|all|nell)'(?=\w{3})"
_ACCENT = r"(?<=[\p{Latin}\p{Greek}])\p{M}+"
_CHARACTER = r"\X"
_IS_UNSPACED = f"[{_UNSPACED}]"
_PLAIN = str.maketrans({"'": None, "ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ı": "i"})
PUNCTUATION = "()[]!?.,:;\"'-*"


@cache
def _unicode(pattern: str) -> Any:
    """A pattern that needs Unicode's classes. They are slow to compile, and a query in ASCII needs none."""
    import regex

    return regex.compile(pattern, regex.V1)


def scrub(text: str) -> str:
    """The text without e-mail addresses, handles, links and phone numbers."""
    if _HARMLESS.fullmatch(text):
        return text
    normal = unicodedata.normalize("NFKC", text)
    *before, cleaned = _SPACED_HOST.split(normal)
    cleaned = " ".join(
        [*(part[:-100] + _SPACED_ADDRESS.sub("", part[-100:]) for part in before), cleaned]
    )
    cleaned = _unicode(_ADDRESS).sub(" ", cleaned, concurrent=False) if "@" in cleaned else cleaned
    cleaned = _PHONE.sub(
        " ", _LINK.sub(" ", cleaned) if "." in cleaned or "/" in cleaned else cleaned
    )
    return text if cleaned == normal else " ".join(cleaned.split())


def fold(word: str) -> str:
    """The form that words are compared in: ``Café`` and ``cafe`` are one word, and so are ``카페에서`` and ``카페``."""
    if word.isascii():
        return word.lower().replace("'", "")
    bare = _unicode(_ACCENT).sub(
        "", unicodedata.normalize("NFD", word.casefold()), concurrent=False
    )
    return stem(unicodedata.normalize("NFC", bare).translate(_PLAIN))


def is_unspaced(word: str) -> bool:
    """Whether the word is in a script that puts no spaces between words."""
    return not word.isascii() and bool(_unicode(_IS_UNSPACED).match(word))


@lru_cache(maxsize=2**18)
def read_chunk(
    chunk: str, longest: int = 40, stop_words: frozenset[str] = STOP_WORDS
) -> tuple[str, ...]:
    """The words, in lower case, of a run of characters between spaces."""
    bare = chunk.strip(PUNCTUATION).lower()
    if bare.isascii() and bare.isalpha():
        return (bare,) if 1 < len(bare) <= longest and bare not in stop_words else ()
    words: list[str] = []
    normal = unicodedata.normalize("NFKC", scrub(chunk)).replace("’", "'")
    found = (
        _ASCII_WORD.findall(normal)
        if normal.isascii()
        else _unicode(_WORD).findall(normal, concurrent=False)
    )
    for unspaced, hashtag, word in found:
        if unspaced:
            characters = _unicode(_CHARACTER).findall(unspaced, concurrent=False)
            words += [a + b for a, b in zip(characters, characters[1:], strict=False)] or characters  # noqa: RUF007
            continue
        lower = word.lower()
        plain = not hashtag or (word.isascii() and word.isalpha() and word[1:] == lower[1:])
        if not plain and len(humps := _unicode(_HUMP).findall(word, concurrent=False)) > 1:
            words += [
                one for one in (lower, *map(str.lower, humps)) if _is_word(one, longest, stop_words)
            ]
            continue
        one = _unicode(_ELISION).sub("", lower, concurrent=False) if "'" in word else lower
        if _is_word(one, longest, stop_words):
            words.append(one)
    return tuple(words)


def _is_word(word: str, longest: int, stop_words: frozenset[str]) -> bool:
    """Runs of three digits are left out, as they may be the pieces of a phone number. Ordinals (125th) stay."""
    digits = 0 if word.isalpha() else sum(map(str.isdigit, word))
    phone_like = digits > 3 or (digits == 3 and not word.endswith(("st", "nd", "rd", "th")))
    return 1 < len(word) <= longest and not phone_like and fold(word) not in stop_words


@dataclass(frozen=True)
class Tokeniser:
    """The rules that an atlas saves, since its words must match those of later texts and of queries."""

    max_word_length: int = 40
    stop_words: frozenset[str] = STOP_WORDS

    def read(self, chunk: str) -> tuple[str, ...]:
        return read_chunk(chunk, self.max_word_length, self.stop_words)

    def tokens(self, text: str) -> list[str]:
        """The folded words of a text, in order."""
        scrubbed = (
            scrub(text)
            if not _HARMLESS.fullmatch(text) and _unicode(SPACED_CONTACT).search(text)
            else text
        )
        return [fold(word) for chunk in scrubbed.split() for word in self.read(chunk)]


DEFAULT = Tokeniser()
tokens = DEFAULT.tokens


def singular(word: str) -> str:
    """A rough English singular. It only has to give the same answer for both forms of a word."""
    if len(word) > 4 and word.endswith("ies"):
        return word[:-3] + "y"
    if len(word) > 4 and word.endswith("ie"):
        return word[:-2] + "y"
    if word.endswith(("ches", "shes", "sses", "xes")):
        return word[:-2]
    return (
        word[:-1]
        if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "news"))
        else word
    )
