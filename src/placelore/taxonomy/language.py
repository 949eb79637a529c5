"""Which languages a file's categories are in."""

from collections import Counter
from collections.abc import Sequence

from placelore.taxonomy.hierarchy import languages, lines
from placelore.taxonomy.spelling import DENSE, DENSE_LANGUAGES, fold

_SAMPLED_CATEGORIES = 300
_MOST_LANGUAGES = 3
_EVIDENCE_SHARE = 0.4  # Another language is read too if it has so much of the main one's evidence.
_SHORTEST_WORD = 3  # In letters. Shorter words are the same in many languages.
_STEM_LETTERS = 5  # So many first letters stand for a word in all its forms.


def languages_of(categories: Sequence[str]) -> list[str]:
    """Return the languages whose names have most of these words, likeliest first, and English."""
    stride = len(categories) // _SAMPLED_CATEGORIES + 1
    sample = sorted(categories)[::stride]
    words = {word for category in sample for word in fold(category).split()}
    known_words = _known_in_each_language(words)

    # A word that many languages have, such as "restaurant", tells little.
    language_counts = Counter(word for known in known_words.values() for word in known)
    evidence = {
        language: sum(language_counts[word] ** -0.5 for word in sorted(known))
        for language, known in known_words.items()
    }
    likeliest = sorted(evidence, key=lambda language: (-evidence[language], language != "en"))
    enough = _EVIDENCE_SHARE * evidence[likeliest[0]]
    chosen = [language for language in likeliest[:_MOST_LANGUAGES] if evidence[language] > enough]
    return list(dict.fromkeys([*chosen, "en"]))


def _known_in_each_language(words: set[str]) -> dict[str, set[str]]:
    """Return the words, stems and pairs of characters that each language's names hold."""
    dense_words = set(filter(DENSE.search, words))
    pairs = {pair for word in dense_words for pair in _character_pairs(word)}
    spaced_words = {word for word in words - dense_words if len(word) >= _SHORTEST_WORD}
    spaced_words = set(filter(str.isalpha, spaced_words))
    stems = {word[:_STEM_LETTERS] for word in spaced_words}

    known = {}
    for language in languages():
        all_names = " ".join(lines(f"names/{language}"))
        if language in DENSE_LANGUAGES:
            known[language] = {pair for pair in pairs if pair in all_names}
        elif spaced_words:
            vocabulary = set(all_names.split())
            known_stems = stems.intersection(word[:_STEM_LETTERS] for word in vocabulary)
            known[language] = (spaced_words & vocabulary) | known_stems
    return known


def _character_pairs(word: str) -> list[str]:
    if len(word) == 1:
        return [word]
    return [word[start : start + 2] for start in range(len(word) - 1)]
