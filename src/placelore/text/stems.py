"""Light stemming for the languages that write articles, prepositions and particles onto their nouns.

A stem need not be a word. It only has to be the same for every form of one. ``static/tokens.js`` does the same.
"""

import re

_ARABIC, _HANGUL = "[ء-ي]", "[가-힣]"
_PARTICLES = "에서|에게|한테|으로|까지|부터|보다|처럼|입니다|이에요|예요|이다|[은는이가을를에의로와과도만들랑]"

# Each pattern and what replaces it. The first that applies is used, again and again until none does.
_STEPS = (
    ("[\u064b-\u0652\u0640]", ""),  # Short vowels, and the stroke that stretches a word.
    ("[أإآ]", "ا"),
    ("ى", "ي"),
    ("ة", "ه"),
    (
        f"^[وف]?(?:[بك]?ال|لل)(?={_ARABIC}{{2}})",
        "",
    ),  # The article, after any conjunction and preposition.
    (
        f"(?<={_ARABIC}{{3}})(?:ات|تي|تنا|تها|تهم|تكم)$",
        "ه",
    ),  # The feminine ending, in the plural or with an owner.
    (f"(?<={_ARABIC}{{3}})(?:ها|هم|نا|كم|ون|ين|ي)$", ""),
    (f"^(?:و(?={_ARABIC}{{3}})|[بلف](?={_ARABIC}{{4}}))", ""),
    (f"(?<={_HANGUL}{{2}})(?:{_PARTICLES})+$", ""),
    (
        f"(?<=^{_HANGUL})(?:에서|으로|[은는을를에])$",
        "",
    ),  # After one syllable, only those that end few nouns.
)
_RULES = [(re.compile(pattern), replacement) for pattern, replacement in _STEPS]
_INFLECTED = re.compile(f"{_ARABIC}|{_HANGUL}")


def stem(word: str) -> str:
    """An Arabic or Korean word without its affixes. Any other stays as it is."""
    if _INFLECTED.search(word):
        for pattern, replacement in _RULES:
            if pattern.search(word):
                return stem(pattern.sub(replacement, word))
    return word
