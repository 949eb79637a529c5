"""Which languages a file's categories are in."""

from collections import Counter
from collections.abc import Sequence

from placelore.taxonomy.hierarchy import languages, lines
from placelore.taxonomy.spelling import DENSE, fold

_SAMPLE = 300
_MOST = 3
_AKIN = 0.4  # Of the main language's evidence, for another to be read too.
_DENSE_LANGUAGES = ("ja", "ko", "zh")
_SHORTEST_WORD = 3
_STEM = 5  # So many first letters stand for a word in all its forms.


def languages_of(categories: Sequence[str]) -> list[str]:
    """The languages whose names have most of these words, the likeliest first, and English."""
    sample = sorted(categories)[:: len(categories) // _SAMPLE + 1]
    words = {word for category in sample for word in fold(category).split()}
    dense = set(filter(DENSE.search, words))
    pairs = {word[at : at + 2] for word in dense for at in range(max(len(word) - 1, 1))}
    words = {word for word in words - dense if len(word) >= _SHORTEST_WORD and word.isalpha()}
    stems = {word[:_STEM] for word in words}

    found = {}
    for language in languages():
        text = " ".join(lines(f"names/{language}"))
        if language in _DENSE_LANGUAGES:
            found[language] = {pair for pair in pairs if pair in text}
        elif words:
            own = set(text.split())
            by_stem = stems.intersection(word[:_STEM] for word in own)
            found[language] = (words & own) | by_stem

    # A word that many languages have, such as "restaurant", tells little.
    spread = Counter(word for known in found.values() for word in known)
    evidence = {
        language: sum(spread[word] ** -0.5 for word in sorted(known))
        for language, known in found.items()
    }
    likeliest = sorted(evidence, key=lambda language: (-evidence[language], language != "en"))
    enough = _AKIN * evidence[likeliest[0]]
    chosen = [language for language in likeliest[:_MOST] if evidence[language] > enough]
    return list(dict.fromkeys([*chosen, "en"]))
