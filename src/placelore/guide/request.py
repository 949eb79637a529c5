"""A query's words, checked and turned into row numbers: who is asking, and which places may be shown."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from placelore.errors import InputError, UnknownIdError, UnsupportedError, did_you_mean
from placelore.guide.log import Log, Person
from placelore.settings import checked
from placelore.spatial.sphere import check_coordinate, haversine_km
from placelore.text.kinds import matching

NEWCOMER = "newcomer"
_HOW = (
    "Describe a newcomer, without an id, by any of a few visits, friends and a location: --visited ID,ID"
    " --friends ID,ID --near LAT,LON (in Python: visited=[...], friends=[...], near=(lat, lon))."
)
_NEARBY_PLACES = 100
_NEARBY_KM = 1.0


def as_ids(values: Any) -> list[str]:
    """One id or several, as text. The number 7 is the id "7"."""
    if values is None:
        return []
    many = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    return [
        str(int(value)) if isinstance(value, float | np.floating) and value.is_integer() else str(value).strip()
        for value in (values if many else [values])
    ]


def rows_of(ids: list[str], known: dict[str, int], kind: str, advice: str = "") -> np.ndarray:
    for name in ids:
        if name not in known:
            raise UnknownIdError(f"This guide has no {kind} {name!r}.{did_you_mean(name, known)}{advice}")
    return np.array([known[name] for name in ids], np.int32)


def user_rows(log: Log, ids: list[str]) -> np.ndarray:
    return rows_of(ids, log.user_rows, "user", f" {_HOW}")


def described(log: Log, users: list[str], visited: Any, friends: Any, located: bool) -> tuple[str, Person]:
    """A newcomer, or a known user with further visits and friends; and the name to show for them."""
    places = rows_of(as_ids(visited), log.place_rows, "place", " Add a new place to the guide first.")
    ties = rows_of(as_ids(friends), log.user_rows, "user", " A friend must be in the visits or the friendships.")
    if len(users) > 1:
        raise InputError("Visits and friends describe one person. Name one user or none.")
    if not (users or len(places) or len(ties) or located):
        raise InputError(f"Say whom to recommend for: a user's id, or --all (in Python: all_users=True). {_HOW}")
    name, nothing = users[0] if users else NEWCOMER, np.zeros(0, np.float32)
    before = log.person(int(user_rows(log, users)[0])) if users else Person(-1, places[:0], nothing, nothing)
    merged, at = np.unique(np.concatenate([before.places, places]), return_inverse=True)
    counts = np.bincount(at, np.concatenate([before.counts, np.ones(len(places))])).astype(np.float32)
    ages = np.zeros(len(merged), np.float32)
    ages[at[: len(before.places)]] = before.ages
    ages[at[len(before.places) :]] = 0
    ties = np.union1d(before.friends, ties[ties != before.user])
    return name, Person(before.user, merged, counts, ages, ties)


@dataclass(frozen=True)
class Request:
    """Everything about a query but the people."""

    k: int
    allowed: np.ndarray
    near: tuple[float, float] | None
    revisits: bool
    diversity: float
    explain: bool


def request(
    log: Log, k: int, *, near: Any = None, within_km: float | None = None, category: Any = None, exclude: Any = None,
    revisits: bool = False, homes: bool = False, unvisited: bool = False, diversity: float = 0.0, explain: bool = False,
) -> Request:  # fmt: skip
    """See ``Guide.recommend``."""
    k = min(checked("k", k, 1, 2**63, whole=True), log.n_places)
    allowed = np.ones(log.n_places, bool) if homes else ~log.homes
    if unvisited:
        allowed &= log.visitors == 0
    if wanted := as_ids(category):
        allowed &= log.in_categories([code for name in wanted for code in _categories(log, name)])
    if exclude is not None:
        allowed[_excluded(log, exclude)] = False
    if near is not None:
        near = _position(near)
        allowed &= _around(log, allowed, near, within_km, k)
    elif within_km is not None:
        raise InputError("--within-km needs --near LAT,LON (in Python: near=(lat, lon)).")
    return Request(k, allowed, near, revisits, checked("diversity", diversity, 0, 1), explain)


def _categories(log: Log, wanted: str) -> list[int]:
    if not log.category_names:
        raise UnsupportedError("This guide knows no categories. Fit it with places that have a category column.")
    codes = matching(wanted, log.category_names)
    if not codes:
        hint = did_you_mean(wanted, log.category_names) or f" Some that exist: {', '.join(log.category_names[:8])}."
        raise UnknownIdError(f"No place has the category {wanted!r}.{hint}")
    return codes


def _excluded(log: Log, exclude: Any) -> list[int]:
    if isinstance(exclude, pd.DataFrame):
        if "place_id" not in exclude:
            raise InputError("A table of places to exclude needs a place_id column.")
        exclude = exclude["place_id"]
    ids = as_ids(exclude)
    if unknown := [name for name in ids if name not in log.place_rows]:
        message = f"{len(unknown):,} of the places to exclude are not in this guide, such as {unknown[0]!r}."
        warnings.warn(message, stacklevel=4)
    return [log.place_rows[name] for name in ids if name in log.place_rows]


def _position(near: Any) -> tuple[float, float]:
    try:
        lat, lon = map(float, near.split(",") if isinstance(near, str) else near)
    except (TypeError, ValueError):
        raise InputError(f"near takes (lat, lon), such as (40.73, -73.99), not {near!r}.") from None
    check_coordinate(lat, lon)
    return lat, lon


def _around(log: Log, allowed: np.ndarray, near: tuple[float, float], within_km: float | None, k: int) -> np.ndarray:
    """The places within a radius. Without one, it is as wide as it takes to leave a real choice."""
    if not log.located.any():
        raise UnsupportedError("This guide knows no coordinates. Fit it with places that have lat and lon.")
    km = haversine_km(*near, log.places["lat"], log.places["lon"])
    if within_km is not None:
        return km <= checked("within_km", within_km, 0, 1_000_000)
    reachable = np.sort(km[allowed & log.located])[: max(_NEARBY_PLACES, 5 * k)]
    return km <= reachable.max(initial=_NEARBY_KM)
