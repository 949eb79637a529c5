"""Census offices' ids and names of variables: the US Census Bureau's, and those of Nomis."""

import re
from collections.abc import Container, Mapping

import pandas as pd

VARIABLE = r"[A-Z]+\d+[A-Z]*(_C\d\d)?_\d{3,4}P?[ENM]?"
# The API's names for the parts of an id, with their digits.
LEVELS = {
    "state": 2,
    "county": 3,
    "county subdivision": 5,
    "place": 5,
    "tract": 6,
    "block group": 1,
    "block": 4,
    "public use microdata area": 5,
    "congressional district": 2,
    "state legislative district (upper chamber)": 3,
    "state legislative district (lower chamber)": 3,
    "school district (elementary)": 5,
    "school district (secondary)": 5,
    "school district (unified)": 5,
    "voting district": 6,
    "consolidated city": 5,
    "subminor civil division": 5,
}
# The id of such an area has no other part, though the API may name its state.
NATIONAL_LEVELS = {
    "zip code tabulation area": 5,
    "urban area": 5,
    "combined statistical area": 3,
    "metropolitan statistical area/micropolitan statistical area": 5,
    "american indian area/alaska native area/hawaiian home land": 4,
}
LEVELS |= NATIONAL_LEVELS
_PREFIX = r"^[0-9]{3}(?:[0-9A-Z]{4}|[0-9]{2})US"
_NESTED = (15, 12, 11, 5)  # The digits in the id of a block, a block group, a tract and a county.


# The Bureau's common variables: all residents, tables of counts, and tables of medians and means.
_POPULATION = re.compile(r"(?:B01001|B01003)_001E|P1_001N|P001001|DP05_0001E")
_COUNTS = re.compile(
    r"B(?:01001|01003|02001|03002|08301|11001|15003|17001|19001|23025|25001|25002|25003)"
    r"[A-I]?_\d{3}E|[PH]1_\d{3}N"
)
_MEDIANS = re.compile(r"B(?:01002|19013|19113|19301|25010|25035|25064|25071|25077)[A-I]?_\d{3}E")
_NOMIS = re.compile(r"(?P<dimensions>[^:]+: .+); measures: (?P<measure>Value|Percent)")


def plain_ids(ids: pd.Series) -> pd.Series:
    """``1400000US36061000100`` is ``36061000100``, as the Bureau's own map files have it."""
    if not ids.str.contains("US").any():
        return ids
    return ids.str.replace(_PREFIX + "([0-9])", r"\1", regex=True)


def plain_codes(ids: pd.Series) -> pd.Series:
    """Ids without what copies of them lose: the Bureau's prefix, and a number's leading zeros."""
    plain = plain_ids(ids).str.replace(r"^0+([0-9]+)$", r"\1", regex=True)
    # A Canadian tract, such as 5350002.10, loses its last zeros instead.
    tracts = plain.str.fullmatch(r"[0-9]{7}\.[0-9]?0")
    if not tracts.any():
        return plain
    return plain.mask(tracts, plain.str.rstrip("0").str.removesuffix("."))


def geoid(row: Mapping[str, str]) -> dict[str, str]:
    """A row's id from its parts, which may have lost their leading zeros."""
    cells = {name.lower(): cell for name, cell in row.items()}
    parts = [(cells[level], digits) for level, digits in LEVELS.items() if level in cells]
    last, last_digits = parts[-1]
    if cells.keys() & NATIONAL_LEVELS.keys() or len(last) > last_digits:  # It is whole already.
        parts = parts[-1:]
    if not all(re.fullmatch("[0-9A-Z-]+", part) for part, _ in parts):  # Some have letters.
        return {"id": ""}
    return {"id": "".join(part.zfill(digits) for part, digits in parts)}


def enclosing(ids: pd.Series, known: Container[str]) -> pd.Series:
    """Each id as it is known: itself, with its lost 0, or that of the tract or county round it."""

    def find(code: str) -> str:
        if code in known or not code.isdigit() or not {len(code), len(code) + 1} & set(_NESTED):
            return code
        whole = code if len(code) in _NESTED else "0" + code
        spellings = ["0" + code, *(whole[:digits] for digits in _NESTED)]
        return next((spelling for spelling in spellings if spelling in known), code)

    return ids.map({code: find(code) for code in ids.unique()}).astype(ids.dtype)


def is_population(column: str) -> bool:
    """Whether a column is one of the Bureau's counts of all residents."""
    return bool(_POPULATION.fullmatch(column))


def is_count(column: str) -> bool:
    """Whether a column is of one of the Bureau's common tables of counts."""
    return is_population(column) or bool(_COUNTS.fullmatch(column))


def is_median(column: str) -> bool:
    """Whether a column is of one of the Bureau's common tables of medians and means."""
    return bool(_MEDIANS.fullmatch(column))


def variable_of_nomis(column: str) -> str:
    """A header without the titles that Nomis puts before each part. Any other is unchanged.

    ``Area/Population Density: All usual residents; measures: Value`` is ``All usual residents``.
    """
    match = _NOMIS.fullmatch(column)
    if match is None:
        return column
    parts = [part.partition(": ")[2] for part in match["dimensions"].split("; ")]
    variable = " ".join(part for part in parts if part != "Total")
    return f"percent {variable}" if match["measure"] == "Percent" else variable


def is_margin(column: str) -> bool:
    """Whether a column holds margins of error or annotations, as ``B19013_001M`` does."""
    return bool(re.fullmatch(rf"{VARIABLE}A?(?<=[MA])", column))
