"""Light stemming for the languages that write articles, prepositions and particles onto nouns.

A stem need not be a word. It only has to be the same for every form of one. ``static/tokens.js``
does the same.
"""

import re

_ARABIC = "[ء-ي]"
_HANGUL = "[가-힣]"
_PARTICLES = (
    "에서|에게|한테|으로|까지|부터|보다|처럼|입니다|이에요|예요|이다"
    "|[은는이가을를에의로와과도만들랑]"
)

# Each pattern and what replaces it. The first that applies is used, again and again until none
# does.
_STEPS = (
    # Arabic: short vowels, and the stroke that stretches a word.
    ("[\u064b-\u0652\u0640]", ""),
    # Letters that are often written for one another.
    ("[أإآ]", "ا"),
    ("ى", "ي"),
    ("ة", "ه"),
    # The article, after any conjunction and preposition.
    (f"^[وف]?(?:[بك]?ال|لل)(?={_ARABIC}{{2}})", ""),
    # The feminine ending, in the plural or with an owner.
    (f"(?<={_ARABIC}{{3}})(?:ات|تي|تنا|تها|تهم|تكم)$", "ه"),
    # Other endings of an owner or of the plural.
    (f"(?<={_ARABIC}{{3}})(?:ها|هم|نا|كم|ون|ين|ي)$", ""),
    # A conjunction or a preposition, with no article.
    (f"^(?:و(?={_ARABIC}{{3}})|[بلف](?={_ARABIC}{{4}}))", ""),
    # Korean: the particles after a noun.
    (f"(?<={_HANGUL}{{2}})(?:{_PARTICLES})+$", ""),
    # After a single syllable, only those particles that few nouns end in.
    (f"(?<=^{_HANGUL})(?:에서|으로|[은는을를에])$", ""),
)
_RULES = [(re.compile(pattern), replacement) for pattern, replacement in _STEPS]
_INFLECTED = re.compile(f"{_ARABIC}|{_HANGUL}")


def stem(word: str) -> str:
    """Return an Arabic or Korean word without its affixes, and any other word as it is."""
    if _INFLECTED.search(word):
        for pattern, replacement in _RULES:
            if pattern.search(word):
                return stem(pattern.sub(replacement, word))
    return word
