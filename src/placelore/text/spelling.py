"""Which word a misspelt one was meant to be. ``static/spelling.js`` does the same."""

import math
import re
from collections.abc import Callable, Sequence
from itertools import pairwise

# Letters that spell one sound are made the same. Then the vowels and silent letters are dropped,
# since those are what people get wrong most.
_SOUND_RULES = (
    (re.compile("ph"), "f"),
    (re.compile("c(?=[eiy])"), "s"),
    (re.compile("[cq]"), "k"),
    (re.compile("[xz]"), "s"),
    (re.compile("^[aeiouy]"), "a"),
    (re.compile("(?<=.)[aeiouyh]"), ""),
)
_DOUBLED = re.compile(r"(.)\1+")
_PENALTY_AN_EDIT = 3.0  # About log 20: one edit weighs as much as being 20 times rarer.
_SLIP_COST = 0.5  # In edits. A slip swaps two letters, doubles one or fails to.

# The candidates are the words within so many plain edits, where a slip counts as a whole one.
_USUAL_SEARCH = 2
_WIDEST_SEARCH = 3


def sound(word: str) -> str:
    """Return a word's consonants, roughly as they are heard."""
    for pattern, replacement in _SOUND_RULES:
        word = pattern.sub(replacement, word)
    return _undoubled(word)


def correct(
    word: str, known: Sequence[str], log_prior: Callable[[int], float], limit: float
) -> int | None:
    """Return the row of the known word that was most likely meant, or None if none is near.

        likelihood = log prior − 3 × cost

    An edit adds, drops or changes a letter. It costs 1, or 2 if it changes the sound. Swapping two
    letters, doubling one or failing to costs a half.

    Args:
        word: The misspelt word.
        known: The words that it may stand for.
        log_prior: Gives the logarithm of how common the word in a row of ``known`` is.
        limit: The highest cost that a correction may have.
    """
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    most_edits = _WIDEST_SEARCH if limit >= _WIDEST_SEARCH else _USUAL_SEARCH
    matches = process.extract(word, known, scorer=OSA.distance, score_cutoff=most_edits, limit=None)
    candidates = sorted((row, candidate, edits) for candidate, edits, row in matches)
    swaps = _with_letters_swapped(word)
    undoubled = _undoubled(word)
    heard = sound(word)

    def cost_of(candidate: str, edits: float) -> float:
        if candidate in swaps:
            return _SLIP_COST
        edits_but_doubling = OSA.distance(undoubled, _undoubled(candidate))
        cost = min(edits, edits_but_doubling + _SLIP_COST)
        if cost > limit:  # It is out already, and sounding it out takes time.
            return cost
        return cost + OSA.distance(heard, sound(candidate))

    best_row = None
    best_likelihood = -math.inf
    for row, candidate, edits in candidates:
        cost = cost_of(candidate, edits)
        if cost > limit:
            continue
        likelihood = log_prior(row) - _PENALTY_AN_EDIT * cost
        if likelihood > best_likelihood:
            best_row = row
            best_likelihood = likelihood
    return best_row


def _undoubled(word: str) -> str:
    return _DOUBLED.sub(r"\1", word)


def _with_letters_swapped(word: str) -> set[str]:
    """Return the words that swapping two neighbouring letters makes."""
    swaps = set()
    for position, (first, second) in enumerate(pairwise(word)):
        swaps.add(word[:position] + second + first + word[position + 2 :])
    return swaps
