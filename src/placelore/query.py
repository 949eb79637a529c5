"""The values that queries take: ids, lists and positions."""

from collections.abc import Callable, Iterable, Sequence
from typing import SupportsInt, TypeAlias

import numpy as np

from placelore.errors import InputError

Id: TypeAlias = str | SupportsInt
"""The id of a region, place or user. Ids are text, so the number 7 is the id ``"7"``."""

Ids: TypeAlias = Id | Iterable[Id]
"""One id, or several in a list, a Series or a text with commas."""


def as_ids(values: object) -> list[str]:
    """Return one id, several or none as a list of texts. The number 7 is the id "7"."""
    if values is None:
        return []
    if isinstance(values, Iterable) and not isinstance(values, str | bytes):
        return [_as_id(value) for value in values]
    return [_as_id(values)]


def _as_id(value: object) -> str:
    # A column of whole numbers with a blank in it comes as floats.
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value).strip()


def listed(items: Sequence[str], known: Callable[[str], bool] = lambda item: False) -> list[str]:
    """Part some texts at their commas, and return the parts that are not blank, trimmed.

    Args:
        items: The texts, such as ``["bar, pub", "cafe"]``.
        known: Says whether a text is a name as it stands. Such a text is not parted.
    """
    parts = []
    for item in items:
        if "," in item and known(item):
            parts.append(item)
        else:
            parts += item.split(",")
    return [part.strip() for part in parts if part.strip()]


def position(name: str, value: Sequence[float] | str) -> tuple[float, float]:
    """Return the latitude and longitude of a position, or refuse one that is not on the globe.

    Args:
        name: The parameter that took the position, for the error message.
        value: A pair such as ``(40.7, -74)``, or a text such as ``"40.7,-74"``.
    """
    from placelore.spatial.sphere import check_coordinate

    coordinates = value.split(",") if isinstance(value, str) else value
    try:
        lat, lon = map(float, coordinates)
    except (TypeError, ValueError):
        raise InputError(f"{name} takes LAT,LON, such as 40.73,-73.99, not {value!r}.") from None
    check_coordinate(lat, lon)
    return lat, lon
