"""The US Census Bureau's ids, and its codes for values that it does not give."""

import re
from collections.abc import Container

import pandas as pd

# The API's codes, and those of data.census.gov.
SENTINELS = [-111111111.0 * digit for digit in (2, 3, 5, 6, 8, 9)]
ANNOTATIONS = ["(x)", "n", "**", "***", "*****", "median-", "median+"]
_PREFIX = r"^[0-9]{3}(?:[0-9A-Z]{4}|[0-9]{2})US"
_NESTED = (15, 12, 11, 5)  # The digits in the id of a block, a block group, a tract and a county.


def plain_ids(ids: pd.Series) -> pd.Series:
    """``1400000US36061000100`` is ``36061000100``, as the Bureau's own map files have it."""
    return ids.str.replace(_PREFIX + "([0-9])", r"\1", regex=True) if ids[:100].str.match(_PREFIX).any() else ids


def enclosing(ids: pd.Series, known: Container[str]) -> pd.Series:
    """Each id as it is known: itself, with its lost leading 0, or that of the block group, tract or county round it."""

    def find(code: str) -> str:
        if code in known or not code.isdigit() or not {len(code), len(code) + 1} & set(_NESTED):
            return code
        whole = code if len(code) in _NESTED else "0" + code
        return next((near for near in ("0" + code, *(whole[:n] for n in _NESTED)) if near in known), code)

    return ids.map({code: find(code) for code in ids.unique()}).astype(ids.dtype)


def is_margin(column: str) -> bool:
    """Whether a column holds margins of error or annotations, as ``B19013_001M`` and ``DP03_0062PEA`` do."""
    return bool(re.fullmatch(r"[A-Z]+\d+[A-Z]*(_C\d\d)?_\d{3,4}P?(M|MA|EA)", column))
