"""A query's filters, checked and turned into the places that may be shown."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from placelore.errors import InputError, UnknownIdError, UnsupportedError, did_you_mean
from placelore.guide.data.interactions import Interactions
from placelore.guide.queries.people import as_ids, listed_ids
from placelore.query import position
from placelore.settings import checked
from placelore.spatial.sphere import haversine_km
from placelore.text.kinds import matching

_NEARBY_PLACES = 100
_NEARBY_KM = 1.0


@dataclass(frozen=True)
class Request:
    """Everything about a query but the people."""

    k: int
    allowed: np.ndarray
    near: tuple[float, float] | None
    revisits: bool
    diversity: float
    explain: bool
    notes: list[str]


def request(
    data: Interactions, k: int, *, near: Any = None, within_km: float | None = None, category: Any = None,
    exclude: Any = None, revisits: bool = False, homes: bool = False, unvisited: bool = False, diversity: float = 0.0,
    explain: bool = False,
) -> Request:  # fmt: skip
    """See ``Guide.recommend``."""
    k = min(checked("k", k, 1, 2**63, whole=True), data.n_places)
    allowed = np.ones(data.n_places, bool) if homes else ~data.places.homes
    notes: list[str] = []
    if unvisited:
        allowed &= data.visitors == 0
    if wanted := as_ids(category):
        allowed &= data.places.in_categories([code for name in wanted for code in _categories(data, name)])
    if exclude is not None:
        allowed[_excluded(data, exclude, notes)] = False
    if near is not None:
        near = position("near", near)
        allowed &= _around(data, allowed, near, within_km, k)
    elif within_km is not None:
        raise InputError("--within-km needs --near LAT,LON (in Python: near=(lat, lon)).")
    return Request(k, allowed, near, revisits, checked("diversity", diversity, 0, 1), explain, notes)


def _categories(data: Interactions, wanted: str) -> list[int]:
    if not data.places.category_names:
        raise UnsupportedError("This guide knows no categories. Fit it with places that have a category column.")
    codes = matching(wanted, data.places.category_names)
    if not codes:
        hint = (
            did_you_mean(wanted, data.places.category_names)
            or f" Some that exist: {', '.join(data.places.category_names[:8])}."
        )
        raise UnknownIdError(f"No place has the category {wanted!r}.{hint}")
    return codes


def _excluded(data: Interactions, exclude: Any, notes: list[str]) -> list[int]:
    if isinstance(exclude, pd.DataFrame):
        if "place_id" not in exclude:
            raise InputError("A table of places to exclude needs a place_id column.")
        exclude = exclude["place_id"]
    ids = listed_ids(exclude, data.places.rows)
    if unknown := [name for name in ids if name not in data.places.rows]:
        notes.append(f"{len(unknown):,} of the places to exclude are not in this guide, such as {unknown[0]!r}.")
    return [data.places.rows[name] for name in ids if name in data.places.rows]


def _around(
    data: Interactions, allowed: np.ndarray, near: tuple[float, float], within_km: float | None, k: int
) -> np.ndarray:
    """The places within a radius. Without one, it is as wide as it takes to leave a real choice."""
    if not data.places.located.any():
        raise UnsupportedError("This guide knows no coordinates. Fit it with places that have lat and lon.")
    km = haversine_km(*near, data.places.table["lat"], data.places.table["lon"])
    if within_km is not None:
        return km <= checked("within_km", within_km, 0, 1_000_000)
    reachable = np.sort(km[allowed & data.places.located])[: max(_NEARBY_PLACES, 5 * k)]
    return km <= reachable.max(initial=_NEARBY_KM)
