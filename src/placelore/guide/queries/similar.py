"""Which places are like this one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from placelore.errors import InputError, UnsupportedError
from placelore.guide.data.ids import as_ids
from placelore.guide.data.ragged import ranked
from placelore.guide.model import GuideModel
from placelore.guide.queries import likeness
from placelore.guide.queries.people import place_rows
from placelore.guide.queries.request import keep_near
from placelore.query import Id
from placelore.spatial.sphere import haversine_km
from placelore.text.kinds import MUNDANE_KINDS

_ELSEWHERE_KM = 1.0
_VISITORS, _KIND, _WORDS, _KNOWN, _NAMED, _CLOSE = 0.25, 0.4, 0.15, 0.1, 0.05, 0.05
_CLOSE_KM = 5.0
_SAME_NAME = 0.05


def similar(
    model: GuideModel,
    id: Id,
    k: int = 10,
    *,
    near: Sequence[float] | str | None = None,
    within_km: float | None = None,
    elsewhere: bool = False,
) -> pd.DataFrame:
    """The places most like this one, by their visitors, kind and words: ``rank, id, score, name, category, lat, lon``.

    Of places that are alike, the better known and the closer come first, and a chain's further branches later.
    """
    data, notes = model.data, list[str]()
    places, rows = data.places, place_rows(data, as_ids([id]), "", notes, needed=True)
    if len(rows) != 1 or notes:
        raise InputError("`similar` takes the id of one place.")
    place, known = int(rows[0]), places.columns
    if places.homes[place]:
        raise InputError(
            f"{places.ids[place]} is a private home, and nothing is compared with one."
        )
    kinds = [
        kind for kind in MUNDANE_KINDS if places.left_out_as(kind)[place]
    ]  # A station is like other stations.
    allowed = places.recommendable | places.left_out_as(*kinds)
    allowed[place] = False
    km = haversine_km(known["lat"][place], known["lon"][place], known["lat"], known["lon"])
    if elsewhere:
        if not places.located[place]:
            raise UnsupportedError(
                f"--elsewhere needs coordinates, and {places.ids[place]} has none."
            )
        allowed &= km > _ELSEWHERE_KM

    visitors = likeness.by_visitors(data, place)
    scores = _VISITORS * visitors / max(visitors[allowed].max(initial=0), 0.2)
    scores += _KIND * likeness.by_kind(data, place) + _WORDS * likeness.by_words(data, place)
    allowed &= scores > 0
    if not allowed.any():
        notes.append("No place shares its kind, its words or three of its visitors.")
    near = keep_near(places, allowed, near, within_km, k, notes)[0]
    scores += _KNOWN * np.log1p(data.visitors) / np.log1p(data.visitors.max()) + _NAMED * (
        known["name"] != ""
    )
    scores += _CLOSE * np.nan_to_num(1 / (1 + km / _CLOSE_KM))
    options = allowed.nonzero()[0]
    scores[options] -= places.repeats(options, scores[options], _SAME_NAME)
    best = options[ranked(scores[options], k)]
    table = pd.DataFrame(
        {
            "rank": np.arange(1, len(best) + 1),
            "id": known["place_id"].take(best),
            "score": scores[best].round(6),
        }
    )
    table = table.assign(
        **{name: known[name].take(best) for name in ("name", "category", "lat", "lon")}
    )
    if near is not None:
        table["distance_km"] = haversine_km(near[0], near[1], table["lat"], table["lon"])
    table.attrs["notes"] = notes
    return table
