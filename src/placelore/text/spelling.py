"""Which word a misspelt one was meant to be. ``static/tokens.js`` does the same."""

import math
import re
from collections.abc import Callable, Sequence
from functools import lru_cache

# Letters that spell one sound, and then the vowels and silent letters, which people get wrong most.
_SPELLINGS = (("ph", "f"), ("[cq]", "k"), ("[xz]", "s"), ("^[aeiouy]", "a"), ("(?<=.)[aeiouyh]", ""))
_SOUNDS = [(re.compile(pattern), replacement) for pattern, replacement in _SPELLINGS]
_DOUBLED = re.compile(r"(.)\1+")
_EDIT = 3.0  # One edit makes a word as unlikely as being 20 times rarer does.


def _single(word: str) -> str:
    return _DOUBLED.sub(r"\1", word)


@lru_cache(2**13)
def sound(word: str) -> str:
    """A word's consonants, roughly as they are heard."""
    for pattern, replacement in _SOUNDS:
        word = pattern.sub(replacement, word)
    return _single(word)


def may_be_misspelt(word: str) -> bool:
    return len(word) >= 4 and word.isalpha()


def correct(word: str, known: Sequence[str], log_prior: Callable[[int], float]) -> int | None:
    """The row of the likeliest known word within two edits, if any. An edit that changes the sound counts twice."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    best, most = None, -math.inf
    near = process.extract(word, known, scorer=OSA.distance, score_cutoff=2, limit=None)
    for other, _, row in sorted(near, key=lambda found: found[2]):
        cost = _edits(word, other) + (0 if other in _swaps(word) else OSA.distance(sound(word), sound(other)))
        if cost <= (2 if len(word) < 8 else 3) and (likelihood := log_prior(row) - _EDIT * cost) > most:
            best, most = row, likelihood
    return best


def slips(word: str, others: Sequence[str]) -> list[str]:
    """The words that this one is a slip of the finger or the ear for: two letters swapped, or near and of one sound."""
    swaps, heard, most = _swaps(word), sound(word), (len(word) - 2) // 4 + 0.5
    near = [other for other in others if abs(len(other) - len(word)) <= 2]
    return [other for other in near if other in swaps or (sound(other) == heard and _edits(word, other) <= most)]


def _edits(word: str, other: str) -> float:
    """Letters added, dropped, changed or swapped. Doubling a letter, or not, is half an edit."""
    from rapidfuzz.distance import OSA

    return min(OSA.distance(word, other), OSA.distance(_single(word), _single(other)) + 0.5)


def _swaps(word: str) -> set[str]:
    return {word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1)}
