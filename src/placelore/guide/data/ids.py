"""Ids are text."""

from collections.abc import Container
from typing import Any

import numpy as np

from placelore.errors import InputError
from placelore.query import as_ids, listed


def listed_ids(values: Any, known: Container[str] = ()) -> list[str]:
    """As :func:`as_ids`, and parted at their commas unless they are known as they stand."""
    return listed(as_ids(values), known.__contains__)


def refuse_lost_zeros(
    kind: str, first: tuple[str, np.ndarray], second: tuple[str, np.ndarray]
) -> None:
    """Refuse "7" in one table and "007" in another. Each comes as its name, and the ids that the other lacks."""
    bare = (
        {name.lstrip("0"): name for name in first[1] if name.isdecimal()} if len(second[1]) else {}
    )
    for name in second[1]:
        if name.isdecimal() and (twin := bare.get(name.lstrip("0"))):
            raise InputError(
                f"The {kind} {twin!r} of the {first[0]} is {name!r} in the {second[0]}. Ids are text, and a "
                "spreadsheet drops leading zeros: save the column as text, and spell the ids alike in both."
            )
