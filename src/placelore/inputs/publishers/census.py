"""The US Census Bureau's ids and names of variables."""

import re
from collections.abc import Container, Iterable, Mapping

import pandas as pd

from placelore.inputs.formats.sheets import to_text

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
}
LEVELS["zip code tabulation area"] = 5
_PREFIX = r"^[0-9]{3}(?:[0-9A-Z]{4}|[0-9]{2})US"
_NESTED = (15, 12, 11, 5)  # The digits in the id of a block, a block group, a tract and a county.


def plain_ids(ids: pd.Series) -> pd.Series:
    """``1400000US36061000100`` is ``36061000100``, as the Bureau's own map files have it."""
    return (
        ids.str.replace(_PREFIX + "([0-9])", r"\1", regex=True)
        if ids.str.contains("US").any()
        else ids
    )


def respelt(ids: Iterable[str], known: pd.Series) -> list[str]:
    """Ids as they are known, where they lack only the prefix, or a leading 0 that a spreadsheet took off."""
    same = dict(zip(plain_ids(known).tolist(), known.tolist(), strict=True))
    same = {
        **{
            code[1:]: same[code]
            for code in same
            if code[:1] == "0" and len(code) in _NESTED[:3] and code.isdigit()
        },
        **same,
    }
    same |= zip(known.tolist(), known.tolist(), strict=True)
    return [same.get(code, code) for code in ids]


def geoid(row: Mapping[str, object]) -> dict[str, str]:
    """A row's id from its parts, which may have lost their leading zeros. The last may be a whole id already."""
    cells = {name.lower(): to_text(cell) or "" for name, cell in row.items()}
    parts = [(cells[level], digits) for level, digits in LEVELS.items() if level in cells]
    if "zip code tabulation area" in cells or len(parts[-1][0]) > parts[-1][1]:
        parts = parts[-1:]
    return {
        "id": "".join(part.zfill(digits) for part, digits in parts)
        if all(p.isdigit() for p, _ in parts)
        else ""
    }


def enclosing(ids: pd.Series, known: Container[str]) -> pd.Series:
    """Each id as it is known: itself, with its lost leading 0, or that of the block group, tract or county round it."""

    def find(code: str) -> str:
        if code in known or not code.isdigit() or not {len(code), len(code) + 1} & set(_NESTED):
            return code
        whole = code if len(code) in _NESTED else "0" + code
        return next(
            (near for near in ("0" + code, *(whole[:n] for n in _NESTED)) if near in known), code
        )

    return ids.map({code: find(code) for code in ids.unique()}).astype(ids.dtype)


def is_margin(column: str) -> bool:
    """Whether a column holds margins of error or annotations, as ``B19013_001M`` and ``DP03_0062PEA`` do."""
    return bool(re.fullmatch(rf"{VARIABLE}A?(?<=[MA])", column))
