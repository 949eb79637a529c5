"""Which words may be shown as telling of a place. The others can still be searched for.

English stop words never become tokens. Those of other languages do, since names such as "La Palma"
are made of them, but they say nothing of a place.
"""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from placelore.text.obscenities import obscene

_STOP_WORDS_FILE = Path(__file__).with_name("stop_words.txt")
# Japanese and Chinese are read in pairs of characters. These are the ones that hold a particle:
# any with one that no word has, any where one meets another script, and a syllable alone.
_PARTICLE = "[のはがにへとでもや]"
_NO_HIRAGANA = "[^ぁ-ゖー]"
_WITH_A_PARTICLE = f"[を的了]|^{_PARTICLE}{_NO_HIRAGANA}$|^{_NO_HIRAGANA}{_PARTICLE}$|^[ぁ-ゖ]$"
# Numbers as names have them: "Pío XII", "Albert 1er", "2ª". Not "42nd", which names a street.
_NUMERAL = "(?:x{0,3}(?:ii|iii|iv|vi|vii|viii|ix)|x{1,3}[xvi]|[0-9]+(?:er|re|ere|e|eme|[aoªº]))"


def may_be_shown(words: pd.Series) -> np.ndarray:
    """Mark the folded words that are no bare number, no obscenity and no language's stop word."""
    is_number = (words.str.isdigit() | words.str.fullmatch(_NUMERAL)).to_numpy(bool)
    is_stop_word = words.isin(_stop_words()).to_numpy()
    has_particle = words.str.contains(_WITH_A_PARTICLE).to_numpy(bool)
    return ~(is_number | is_stop_word | has_particle | obscene(words))


@cache
def _stop_words() -> list[str]:
    lines = _STOP_WORDS_FILE.read_text("utf-8").splitlines()
    return [word for line in lines if not line.startswith("#") for word in line.split()]
