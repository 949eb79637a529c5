"""Ids are text."""

from collections.abc import Container

import numpy as np

from placelore.errors import InputError
from placelore.query import Ids, as_ids, listed


def listed_ids(values: Ids | None, known: Container[str] = ()) -> list[str]:
    """As :func:`as_ids`, and parted at their commas unless they are known as they stand."""
    return listed(as_ids(values), known.__contains__)


def refuse_lost_zeros(
    kind: str, first: tuple[str, np.ndarray], second: tuple[str, np.ndarray]
) -> None:
    """Refuse "7" in one table and "007" in another.

    Each table comes as its name, and the ids that the other lacks.
    """
    first_table, first_ids = first
    second_table, second_ids = second
    if not len(second_ids):
        return
    by_number = {name.lstrip("0"): name for name in first_ids if name.isdecimal()}
    for name in second_ids:
        twin = by_number.get(name.lstrip("0"))
        if twin and name.isdecimal():
            raise InputError(
                f"The {kind} {twin!r} of the {first_table} is {name!r} in the {second_table}. Ids "
                "are text, and a spreadsheet drops leading zeros: save the column as text, and "
                "spell the ids alike in both."
            )
