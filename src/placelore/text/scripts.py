"""Patterns for the world's scripts. An unspaced script puts no spaces between its words.

They need the ``regex`` package, as Python's ``re`` lacks Unicode's classes. Its matches are given
``concurrent=False``: freeing the GIL for a microsecond's work makes threads queue to get it back.
"""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

_UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
UNSPACED_CHARACTER = f"[{_UNSPACED_SCRIPTS}]"
# A letter, a mark or a digit of any other script.
SPACED_CHARACTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{UNSPACED_CHARACTER}]"


@cache
def unicode_pattern(pattern: str) -> "regex.Pattern[str]":
    """Compile a pattern on its first use. That is slow, and a query in ASCII needs none."""
    import regex

    return regex.compile(pattern, regex.V1)
