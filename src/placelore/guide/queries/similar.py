"""The query ``similar``: which places are like this one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from placelore.errors import InputError, UnsupportedError
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.places import Places
from placelore.guide.data.ragged import ranked
from placelore.guide.model import GuideModel
from placelore.guide.queries import likeness
from placelore.guide.queries.people import place_rows
from placelore.guide.queries.vicinity import vicinity
from placelore.query import Id, as_ids
from placelore.spatial.sphere import haversine_km
from placelore.taxonomy import MUNDANE

# The weights of the parts of a score, which add up to one. The first three are likeness, and the
# others put places in order that are about equally alike.
_VISITORS_WEIGHT = 0.25
_KIND_WEIGHT = 0.4
_WORDS_WEIGHT = 0.15
_POPULARITY_WEIGHT = 0.1
_HAS_NAME_WEIGHT = 0.05
_CLOSENESS_WEIGHT = 0.05

_WEAKEST_BEST_COSINE = 0.2  # Shared visitors count against the best, or this if that is less.
_HALVING_KM = 5.0  # A place this far away has half of the closeness.
_SAME_NAME_PENALTY = 0.05  # For each better branch of the same chain.
_ELSEWHERE_KM = 1.0


def similar(
    model: GuideModel,
    id: Id,
    k: int = 10,
    *,
    near: Sequence[float] | str | None = None,
    within_km: float | None = None,
    elsewhere: bool = False,
) -> pd.DataFrame:
    """List the k places that are most like one place, by their visitors, kind and words.

    Of places that are alike, the better known and the closer come first, and a chain's further
    branches later. The columns are ``rank, id, score, name, category, lat, lon``.

    Args:
        model: The guide.
        id: The place to compare with.
        k: How many places to list.
        near: A position that they must be near. It adds the column ``distance_km``.
        within_km: How near to it they must be.
        elsewhere: Whether to leave out the places within a kilometre of this one.
    """
    data = model.data
    places = data.places
    notes: list[str] = []
    place = _public_place(data, id)
    lat = places.columns["lat"]
    lon = places.columns["lon"]
    km = haversine_km(lat[place], lon[place], lat, lon)

    allowed = _comparable(places, place)
    if elsewhere:
        if not places.located[place]:
            raise UnsupportedError(
                f"--elsewhere needs coordinates, and {places.ids[place]} has none."
            )
        allowed &= km > _ELSEWHERE_KM

    scores = _weighted_likeness(data, place, allowed)
    allowed &= scores > 0
    if not allowed.any():
        notes.append("No place shares its kind, its words or three of its visitors.")
    around = vicinity(places, allowed, near, within_km, notes)

    scores += _prominence(data)
    from_centre = km if around.km is None else around.km
    closeness = np.nan_to_num(1 / (1 + from_centre / _HALVING_KM))
    scores += _CLOSENESS_WEIGHT * closeness
    options = np.flatnonzero(around.allowed)
    scores[options] -= places.repeats(options, scores[options], _SAME_NAME_PENALTY)
    if around.rings is None:
        best = options[ranked(scores[options], k)]
    else:
        best = options[np.lexsort((-scores[options], around.rings[options]))[:k]]

    table = _table_of(places, best, scores[best])
    if around.centre is not None:
        table["distance_km"] = haversine_km(*around.centre, table["lat"], table["lon"])
    table.attrs["notes"] = notes
    return table


def _public_place(data: Interactions, id: Id) -> int:
    """Return the row of the place that is asked about. Several places, or a home, are refused."""
    unknown_notes: list[str] = []
    rows = place_rows(data, as_ids([id]), "", unknown_notes, needed=True)
    if len(rows) != 1 or unknown_notes:
        raise InputError("`similar` takes the id of one place.")
    place = int(rows[0])
    if data.places.homes[place]:
        raise InputError(
            f"{data.places.ids[place]} is a private home, and nothing is compared with one."
        )
    return place


def _comparable(places: Places, place: int) -> np.ndarray:
    """Mark the other places that may be listed. For a station, other stations are among them."""
    kinds = [kind for code, kind in enumerate(MUNDANE) if places.mundane[place] == code]
    comparable = places.recommendable | places.left_out_as(*kinds)
    comparable[place] = False
    return comparable


def _weighted_likeness(data: Interactions, place: int, allowed: np.ndarray) -> np.ndarray:
    cosines = likeness.by_visitors(data, place)
    best_cosine = cosines[allowed].max(initial=_WEAKEST_BEST_COSINE)
    by_visitors = _VISITORS_WEIGHT * cosines / best_cosine
    by_kind = _KIND_WEIGHT * likeness.by_kind(data, place)
    by_words = _WORDS_WEIGHT * likeness.by_words(data, place)
    return by_visitors + (by_kind + by_words)


def _prominence(data: Interactions) -> np.ndarray:
    """Score each place for having many visitors, and a name."""
    most_visitors = data.visitors.max()
    popularity = _POPULARITY_WEIGHT * np.log1p(data.visitors) / np.log1p(most_visitors)
    has_name = data.places.columns["name"] != ""
    return popularity + _HAS_NAME_WEIGHT * has_name


def _table_of(places: Places, best: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
    columns = {
        "rank": np.arange(1, len(best) + 1),
        "id": places.columns["place_id"].take(best),
        "score": scores.round(6),
    }
    for name in ("name", "category", "lat", "lon"):
        columns[name] = places.columns[name].take(best)
    return pd.DataFrame(columns)
