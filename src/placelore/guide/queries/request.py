"""A query's filters, checked and turned into the places that may be shown."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import numpy as np
import pandas as pd

from placelore.errors import InputError, UnknownIdError, UnsupportedError, did_you_mean
from placelore.guide.data import worth
from placelore.guide.data.clock import EPOCH, Clock, moment
from placelore.guide.data.ids import as_ids
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.places import Places
from placelore.guide.model import GuideModel
from placelore.guide.queries.filters import Filters
from placelore.guide.queries.likeness import matching_words
from placelore.guide.queries.people import place_rows
from placelore.query import listed, position
from placelore.settings import checked
from placelore.spatial.sphere import haversine_km
from placelore.text.kinds import HOME, matching

_NEARBY_PLACES = 100
_NEARBY_KM, _FURTHEST_KM = 1.0, 100.0


@dataclass(frozen=True)
class Request:
    """Everything about a query but the people."""

    k: int
    allowed: np.ndarray
    near: tuple[float, float] | None
    anchor: int  # The place that is nearest to ``near``, or -1.
    time: pd.Timestamp | None
    matches: np.ndarray | None  # How well each place matches the words, from 0 to 1.
    disliked: np.ndarray
    revisits: bool
    everything: bool
    diversity: float
    explain: bool
    notes: list[str]


def request(model: GuideModel, k: int, filters: Filters) -> Request:
    """Check the filters, and find the places that they allow."""
    data, notes = model.data, list[str]()
    places, k = data.places, min(checked("k", k, 1, 2**63, whole=True), data.n_places)
    names = listed(
        as_ids(filters.category), lambda name: bool(matching(name, places.category_names))
    )
    allowed = _worthy(
        places, filters.everything, filters.homes, filters.among is not None, bool(names)
    )
    if names:
        chosen = places.in_categories(
            [code for name in names for code in _categories(places, name)]
        )
        if not filters.homes and places.homes[chosen].all():
            notes.append("These are private homes, which only --homes allows.")
        allowed &= chosen
    if filters.among is not None:
        chosen = np.zeros(data.n_places, bool)
        chosen[place_rows(data, filters.among, "to rank", notes, needed=True)] = True
        if barred := (chosen & ~allowed).sum():
            notes.append(
                f"{barred:,} of the places to rank are closed, private, barred or of another category."
            )
        allowed &= chosen
    if filters.unvisited:
        allowed &= data.visitors + data.low_ratings == 0
    if filters.exclude is not None:
        allowed[place_rows(data, filters.exclude, "to exclude", notes)] = False
    unwanted = (
        np.zeros(0, np.int32)
        if filters.disliked is None
        else place_rows(data, filters.disliked, "disliked", notes)
    )
    allowed[unwanted] = False
    stamp = None if filters.time is None else _open_at(data, allowed, filters.time)
    near, anchor = keep_near(places, allowed, filters.near, filters.within_km, k, notes)
    matches = (
        None
        if filters.words is None
        else matching_words(model, " ".join(as_ids(filters.words)), notes)
    )
    if matches is not None and (count := np.count_nonzero(matches[allowed])) < min(
        k, allowed.sum()
    ):
        notes.append(
            f"The words match only {count:,} of the places that qualify, so others follow."
        )
    diversity = checked("diversity", filters.diversity, 0, 1)
    return Request(
        k,
        allowed,
        near,
        anchor,
        stamp,
        matches,
        unwanted,
        filters.revisits,
        filters.everything,
        diversity,
        filters.explain,
        notes,
    )


def _worthy(
    places: Places, everything: bool, homes: bool, named: bool, kind_named: bool
) -> np.ndarray:
    """Who names a kind of place, or the places themselves, wants them though they are mundane."""
    allowed = places.listable(everything)
    if named or kind_named:
        allowed |= ~places.left_out_as(
            worth.BARRED, worth.CLOSED, HOME, *([] if named else [worth.PAST, worth.HABIT])
        )
    return (
        allowed | (places.homes if everything else places.left_out_as(HOME)) if homes else allowed
    )


def _categories(places: Places, wanted: str) -> list[int]:
    names = places.category_names
    if not names:
        raise UnsupportedError(
            "This guide knows no categories. Fit it with places that have a category column."
        )
    if codes := matching(wanted, names):
        return codes
    hint = did_you_mean(wanted, names) or f" Some that exist: {', '.join(names[:8])}."
    raise UnknownIdError(f"No place has the category {wanted!r}.{hint}")


def _open_at(data: Interactions, allowed: np.ndarray, time: Any) -> pd.Timestamp:
    """Take out of ``allowed`` what is shut at this time. A place stays if its hours are unknown or unreadable."""
    stamp, hours = moment(time), data.places.details["opening_hours"]
    if (
        len(time.strip()) in (8, 10) and ":" not in time
        if isinstance(time, str)
        else type(time) is date
    ):
        raise InputError(f'--time needs a time of day too, such as "{stamp:%Y-%m-%d} 19:30".')
    known = (hours != "").to_numpy()
    if data.clock is None and not known.any():
        raise UnsupportedError(
            "--time needs a guide that was fitted with visits' times, or places' opening_hours."
        )
    if len(rows := (known & allowed).nonzero()[0]):
        # The sun's hours and public holidays depend on where a place is. Half a degree is two minutes of sun.
        lat, lon = ((data.places.columns[axis][rows] * 2).round() / 2 for axis in ("lat", "lon"))
        asked = list(
            zip(
                hours.iloc[rows],
                Clock(data.places, data.zone).at(stamp, rows),
                np.nan_to_num(lat + 1j * lon),
                strict=True,
            )
        )
        shut = {one: _is_shut(*one) for one in set(asked)}
        allowed[rows] = [not shut[one] for one in asked]
    return stamp


def _is_shut(hours: str, day: float, where: complex) -> bool:
    from opening_hours import OpeningHours, validate

    local: datetime = (EPOCH + pd.Timedelta(seconds=round(day * 86400))).to_pydatetime()
    placed = where and any(word in hours for word in ("sun", "dawn", "dusk", "PH", "SH"))
    return validate(hours) and OpeningHours(
        hours, coords=(where.real, where.imag) if placed else None
    ).is_closed(local)


def keep_near(
    places: Places,
    allowed: np.ndarray,
    near: Any,
    within_km: float | None,
    k: int,
    notes: list[str],
) -> tuple[tuple[float, float] | None, int]:
    """Take out of ``allowed`` what is beyond a radius. Without one, it is as wide as it takes to leave a real choice.

    Returns the checked position, and the place that is nearest to it.
    """
    if near is None:
        if within_km is not None:
            raise InputError("--within-km needs --near LAT,LON (in Python: near=(lat, lon)).")
        return None, -1
    if not places.located.any():
        raise UnsupportedError(
            "This guide knows no coordinates. Fit it with places that have lat and lon."
        )
    lat, lon = near = position("near", near)
    km = haversine_km(lat, lon, places.columns["lat"], places.columns["lon"])
    reachable = np.sort(km[allowed & places.located])[: max(_NEARBY_PLACES, 5 * k)]
    radius = min(reachable.max(initial=_NEARBY_KM), _FURTHEST_KM)
    radius = radius if within_km is None else checked("within_km", within_km, 0, 1_000_000)
    if len(reachable) and reachable[0] > radius:
        notes.append(
            f"No place that qualifies is within {radius:,g} km. The nearest is {reachable[0]:,.1f} km away."
        )
    allowed &= km <= radius
    return near, int(np.nanargmin(km))
