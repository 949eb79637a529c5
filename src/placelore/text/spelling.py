"""Which word a misspelt one was meant to be. ``static/search.js`` does the same."""

import math
import re
from collections.abc import Callable, Sequence

# Letters that spell one sound, and then the vowels and silent letters, which people get wrong most.
SOUNDS = (("ph", "f"), ("[cq]", "k"), ("[xz]", "s"), ("^[aeiouy]", "a"), ("(?<=.)[aeiouyh]", ""))
_SOUNDS = [(re.compile(pattern), replacement) for pattern, replacement in SOUNDS]
_DOUBLED = re.compile(r"(.)\1+")
_EDIT = 3.0  # One edit makes a word as unlikely as being 20 times rarer does.


def _single(word: str) -> str:
    return _DOUBLED.sub(r"\1", word)


def sound(word: str) -> str:
    """A word's consonants, roughly as they are heard."""
    for pattern, replacement in _SOUNDS:
        word = pattern.sub(replacement, word)
    return _single(word)


def may_be_misspelt(word: str) -> bool:
    return len(word) >= 4 and word.isalpha()


def correct(word: str, known: Sequence[str], log_prior: Callable[[int], float]) -> int | None:
    """The position of the likeliest known word within two edits, if any. An edit that changes the sound counts twice."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    best, most = None, -math.inf
    near = process.extract(word, known, scorer=OSA.distance, score_cutoff=2, limit=None)
    for other, _, row in sorted(near, key=lambda found: found[2]):
        cost = _edits(word, other) + (0 if _swapped(word, other) else OSA.distance(sound(word), sound(other)))
        if cost <= (2 if len(word) < 8 else 3) and (likelihood := log_prior(row) - _EDIT * cost) > most:
            best, most = row, likelihood
    return best


def is_slip(word: str, other: str) -> bool:
    """Whether two words of one sound are so near that the rarer is more likely a slip than a word of its own."""
    return _swapped(word, other) or _edits(word, other) <= (len(word) - 2) // 4 + 0.5


def _edits(word: str, other: str) -> float:
    """Letters added, dropped, changed or swapped. Doubling a letter, or not, is half an edit."""
    from rapidfuzz.distance import OSA

    return min(OSA.distance(word, other), OSA.distance(_single(word), _single(other)) + 0.5)


def _swapped(word: str, other: str) -> bool:
    return any(word[:at] + word[at + 1] + word[at] + word[at + 2 :] == other for at in range(len(word) - 1))
