"""Which word a misspelt one was meant to be. ``static/tokens.js`` does the same."""

import math
import re
from collections.abc import Callable, Sequence

# Letters that spell one sound, and then the vowels and silent letters, which people get wrong most.
_SPELLINGS = (
    ("ph", "f"),
    ("c(?=[eiy])", "s"),
    ("[cq]", "k"),
    ("[xz]", "s"),
    ("^[aeiouy]", "a"),
    ("(?<=.)[aeiouyh]", ""),
)
_SOUNDS = [(re.compile(pattern), replacement) for pattern, replacement in _SPELLINGS]
_DOUBLED = re.compile(r"(.)\1+")
_EDIT = 3.0  # One edit makes a word as unlikely as being 20 times rarer does.


def _single(word: str) -> str:
    return _DOUBLED.sub(r"\1", word)


def sound(word: str) -> str:
    """A word's consonants, roughly as they are heard."""
    for pattern, replacement in _SOUNDS:
        word = pattern.sub(replacement, word)
    return _single(word)


def correct(
    word: str, known: Sequence[str], log_prior: Callable[[int], float], limit: float
) -> int | None:
    """The row of the likeliest known word within ``limit`` edits, if any.

    An edit adds, drops or changes a letter, and counts twice if it changes the sound. Swapping two letters, doubling
    one or failing to is half an edit.
    """
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    swaps = {word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1)}
    near = process.extract(
        word, known, scorer=OSA.distance, score_cutoff=3 if limit >= 3 else 2, limit=None
    )
    best, most, heard = None, -math.inf, sound(word)
    for other, edits, row in sorted(near, key=lambda found: found[2]):
        cost = min(edits, OSA.distance(_single(word), _single(other)) + 0.5)
        if other in swaps or cost <= limit:
            cost = 0.5 if other in swaps else cost + OSA.distance(heard, sound(other))
        if cost <= limit and (likelihood := log_prior(row) - _EDIT * cost) > most:
            best, most = row, likelihood
    return best
