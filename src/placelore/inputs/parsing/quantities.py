"""What a column's name says of its numbers, where it leaves no doubt.

A count adds up over regions, as residents do. A rate does not, as an income or a percentage. Most
names say neither for certain, and the rules here then give no answer.
"""

import re
import unicodedata
from collections.abc import Callable

import numpy as np

from placelore.inputs.parsing import census

COUNT = "count"
RATE = "rate"

# The patterns below match a name's words: lower case, without accents or years, parted by spaces.
_RESIDENTS = (
    "population|pop|totpop|poptot|tot p|residents|inhabitants|bewohner|einwohner|einwohnerzahl"
    "|bevolkerung|habitants|habitantes|poblacion|populacao|popolazione|abitanti|inwoners"
    "|befolkning|vaesto|ludnosc|nufus|население|人口|総人口|总人口|人口総数"
)
_HOUSEHOLDS = "households|haushalte|menages|hogares|huishoudens"
_COUNTED = (
    f"{_RESIDENTS}|people|persons|{_HOUSEHOLDS}|dwellings|housing units|jobs|workers|employees"
)
_ALL = "(?:(?:total|tot|all|usual|resident|estimated|est|census) )*"
_IN_ALL = "(?: total| tot| totale| gesamt| insgesamt| count| estimate| est)?"
# "Numero de" counts only a plural. Before a singular it is a region's number.
_NUMBER_OF = (
    r"(?:total )?(?:number of|count of|no of|anzahl|aantal|nombre de?|numero de(?= \w+s\b))"
)
_HOW_MANY = f"(?:{_NUMBER_OF} |num |n )?{_ALL}"
_POPULATION = re.compile(f"{_HOW_MANY}(?:{_RESIDENTS}|people|persons){_IN_ALL}")
_ALL_HOUSEHOLDS = re.compile(f"{_HOW_MANY}(?:{_HOUSEHOLDS}){_IN_ALL}")
_HEADCOUNT = re.compile(f"{_HOW_MANY}(?:{_COUNTED}){_IN_ALL}")
_TALLY = re.compile(rf"{_NUMBER_OF} .+|(?:num|n) \w+s")

_AVERAGE = (
    r"median|mean|average|avg|mediane?|mediana|moyen|moyenne|promedio|durchschnitt\w*"
    r"|gemiddelde?"
)
_PERCENT = "%|pct|percent|percentage|prozent|pourcentage|porcentaje|percentuale"
_RATIO = f"{_PERCENT}|rate|ratio|share|proportion|fraction|anteil|taux|tasa"
_DENSITY = r"density|densite|densidad|densidade|densita|\w*dichte|\w*dichtheid"
_PER_GROUND = r"per (?:km 2|sq ?km|sq ?mi|sq mile|square (?:km|kilomet\w+|mile)|ha|hectare|acre)"
_PER_HEAD = r"per (?:capita|head|person|resident|inhabitant|household|m 2|sq ?m|sq ?ft|10+(?: k)?)"
# These start a rate's name, or end it. In the middle, as in "households below median income", they
# may describe what is counted. So may "share" at the start and "30 percent" at the end.
_RATE = re.compile(
    rf"(?:{_PERCENT}|{_DENSITY}|(?:{_RATIO}) (?:of|de|d)|anteil|taux|tasa)(?: .+)?"
    rf"|.+ (?:{_RATIO}|{_DENSITY})|.+ (?:{_PER_GROUND}|{_PER_HEAD})"
)
_THRESHOLD = re.compile(r".*\d (?:percent|%)")
_MEAN = re.compile(rf"(?:{_AVERAGE})(?: .+)?|.+ (?:{_AVERAGE})")
# "Average daily visitors" is a mean over time, which adds up over regions. So may be a mean of any
# things in the plural, but for units.
_OVER_TIME = re.compile(
    rf"\b(?:{_COUNTED}|count|number|total|hourly|daily|weekly|monthly|annual|yearly|per|weekday"
    r"|above|below|over|under|employment|traffic|footfall|(?!minutes|hours|years|rooms)\w+s)\b"
)
_LEVEL = "income|salary|wage|price|rent|age|size|elevation|temperature"
_LEVEL_ALONE = re.compile(
    r"(?:(?:(?:monthly|annual|household|home|house) )*(?:income|salary|price)|monthly rent"
    r"|age|elevation|temperature)(?: (?:usd|eur|gbp|cad|aud|chf))?"
)
_OF_GROUND = re.compile(rf"\b(?:{_DENSITY}|{_PER_GROUND}|cover|land|elevation)\b")
_AT_WORK = re.compile(r"jobs|employees|workplace|daytime|visitors|footfall", re.IGNORECASE)
_SIGNED = re.compile(
    r"\b(?:net|change|growth|profit|margin|balance|diff|difference|delta|solde|\w*saldo)\b"
)

# Publishers mark a withheld or unknown value with a number that no region could have.
_LONG_CODE = re.compile(
    r"-(?:99+\d?|(\d)\1{3,})(?:\.9+)?|99999*(?:\.9+)?|7{6,}|8{6,}|-[\d.]+e\+3\d+"
)
_SHORT_CODES = np.arange(-9, 0)
_FAR = 10  # A code is told from values by lying this many times further from zero, or nearer.


def _words(name: str) -> str:
    name = census.variable_of_nomis(name)
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    letters = unicodedata.normalize("NFKD", name.casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    words = re.findall(r"[^\W\d_]+|\d+|%", plain)
    return " ".join(word for word in words if not re.fullmatch(r"(?:19|20)\d\d", word))


def kind_by_name(name: str) -> str | None:
    """``COUNT``, ``RATE``, or None where the name could be either."""
    if census.is_count(name):
        return COUNT
    if census.is_median(name):
        return RATE
    words = _words(name)
    if _HEADCOUNT.fullmatch(words):
        return COUNT
    if words.endswith(" rate") or _LEVEL_ALONE.fullmatch(words):
        return RATE
    if re.fullmatch(r"(?:.+ )?counts?", words):
        return None if re.match(rf"(?:{_AVERAGE}|{_PERCENT}|min|max)\b", words) else COUNT
    if _TALLY.fullmatch(words):
        doubtful = rf"\b(?:{_AVERAGE}|{_RATIO}|{_DENSITY}|per|pro|par|por|je|index|years|days)\b"
        return None if re.search(doubtful, words) else COUNT
    if _RATE.fullmatch(words):
        starts_as_percent = re.match(rf"(?:{_PERCENT}) ", words)
        return None if _THRESHOLD.fullmatch(words) and not starts_as_percent else RATE
    if _MEAN.fullmatch(words):
        is_level = re.fullmatch(rf"(?:{_AVERAGE}) .*\b(?:{_LEVEL})\b.*", words)
        return RATE if is_level or not _OVER_TIME.search(words) else None
    return None


def is_population(name: str) -> bool:
    """Whether a column is named as the number of all residents."""
    return census.is_population(name) or bool(_POPULATION.fullmatch(_words(name)))


def is_households(name: str) -> bool:
    """Whether a column is named as the number of all households."""
    return bool(_ALL_HOUSEHOLDS.fullmatch(_words(name)))


def is_signed(name: str) -> bool:
    """Whether a column is named as a change or a balance, which may well be negative."""
    return bool(_SIGNED.search(_words(name)))


def is_at_home(name: str) -> bool:
    """Whether a count lies in the homes. One of jobs or visitors lies in all buildings."""
    return not _AT_WORK.search(name)


def is_of_ground(name: str) -> bool:
    """Whether a rate describes the ground, as a density does, and not the people on it."""
    words = _words(name)
    return bool(_OF_GROUND.search(words)) and not re.search(_PER_HEAD, words)


def codes_for_unknown(name: str, values: np.ndarray) -> np.ndarray:
    """Which values are codes for "withheld" or "unknown", such as -99997, and not measures."""
    words = _words(name)
    candidates = np.unique(values[(values < 0) | (values >= 9999)])
    spelt = (f"{value:.15g}" for value in candidates)
    long_codes = candidates[[bool(_LONG_CODE.fullmatch(text)) for text in spelt]]
    is_long = np.isin(values, long_codes)
    is_short = np.isin(values, _SHORT_CODES)
    others = values[~is_long & ~is_short & ~np.isnan(values)]

    is_far = np.abs(values) > _FAR * np.abs(others).max(initial=0)
    found = is_long & is_far & (np.abs(values) >= 999) & ((values < 0) | (len(others) > 0))
    if _HEADCOUNT.fullmatch(words):
        return found | (values < 0)
    if is_signed(name) or (others < 0).any():
        return found
    # A code comes again and again. Several small negative numbers, each of them once, are measures.
    _, repeats = np.unique(values[is_short], return_counts=True)
    if len(repeats) > 1 and repeats.max() == 1:
        return found
    stands_apart = _FAR * np.abs(values) <= (others.min() if len(others) else 0)
    return found | (is_long & (values < 0)) | (is_short & stands_apart)


def without_codes(name: str, values: np.ndarray, note: Callable[[str], None]) -> np.ndarray:
    """A whole column's values, with NaN for its codes. ``note`` tells the account of them."""
    coded = codes_for_unknown(name, values)
    if coded.any():
        codes = ", ".join(f"{code:.15g}" for code in np.unique(values[coded])[:3])
        note(f"{name}: {coded.sum():,} blank, as a code for no value ({codes})")
    return np.where(coded, np.nan, values)
