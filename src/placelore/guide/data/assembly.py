"""From the readers' tables to interactions: new ones, or those of a guide with more added."""

from typing import Any

import numpy as np
import pandas as pd

from placelore.errors import InputError
from placelore.guide.data.aggregation import summed
from placelore.guide.data.clock import Clock
from placelore.guide.data.interactions import Events, Interactions
from placelore.guide.data.places import Places
from placelore.guide.data.ragged import Rows, run_starts
from placelore.storage import replace
from placelore.text import TEXT

_SCALES = (
    1,
    5,
    10,
    100,
)  # The best rating is taken to be the least of these that no rating exceeds.
_LOW = 0.4  # Of the best: two stars of five.


def _ids(*columns: Any) -> pd.Index:
    return pd.Index(
        pd.concat([pd.Series(column, dtype=TEXT) for column in columns]).unique()
    ).sort_values()


def _rows(ids: pd.Index, column: pd.Series) -> np.ndarray:
    return ids.get_indexer(column.cat.categories).astype(np.int32)[column.cat.codes.to_numpy()]


def _keys(users: np.ndarray, places: np.ndarray) -> np.ndarray:
    return (users.astype(np.int64) << 32) | places


def assemble(
    visits: pd.DataFrame, places: pd.DataFrame | None = None, friends: pd.DataFrame | None = None,
    zone: str | None = None, old: Interactions | None = None,
) -> Interactions:  # fmt: skip
    """Number users and places in the order of their ids, so that the order of the rows never matters.

    ``places`` is all that is known of them. The users, visits and ties of ``old`` are kept.
    """
    who, where = (
        visits[name].astype("category").cat.remove_unused_categories()
        for name in ("user_id", "place_id")
    )
    ends = (
        [[], []]
        if friends is None
        else [friends["user_id"].astype(TEXT), friends["friend_id"].astype(TEXT)]
    )
    known = (pd.DataFrame({"place_id": []}) if places is None else places).set_index("place_id")
    user_ids = _ids(who.cat.categories, *ends, [] if old is None else old.users["user_id"])
    place_ids = _ids(where.cat.categories, known.index)
    spots = Places.of(known.reindex(place_ids).reset_index(names="place_id"))

    users, rows, days = _rows(user_ids, who), _rows(place_ids, where), None
    if "time" in visits and visits["time"].notna().any():
        days = Clock(spots, zone).days(visits["time"], visits.get("utc", False), rows)
    counts = (
        visits["count"].to_numpy(np.float32)
        if "count" in visits
        else np.ones(len(visits), np.float32)
    )
    events = Events(users, rows, counts, days)
    rated, disliked, best = _ratings(
        events, visits.get("rating"), 1 if old is None else old.best_rating
    )
    a, b = (user_ids.get_indexer(end) for end in ends)
    if old is not None:
        to_user, to_place = (
            user_ids.get_indexer(old.users["user_id"]),
            place_ids.get_indexer(old.places.table["place_id"]),
        )
        before = _keys(to_user[old.disliked.owners()], to_place[old.disliked.values])
        disliked = np.append(disliked, before[~np.isin(before, rated)])
        a, b = (
            np.append(a, to_user[old.friends.owners()]),
            np.append(b, to_user[old.friends.values]),
        )
        moved = replace(
            old.events, users=to_user[old.events.users], places=to_place[old.events.places]
        )
        events = _joined(moved, events, old.dated)
    if len(disliked):
        events = events.only(~np.isin(_keys(events.users, events.places), disliked))
    if not len(events.users):
        raise InputError(
            "There are no usable visits. A guide needs rows with a user_id, a place_id and no low rating."
        )

    ties = Rows.of_pairs(
        np.append(a[a != b], b[a != b]), np.append(b[a != b], a[a != b]), len(user_ids)
    )
    dislikes = Rows.of_pairs(disliked >> 32, disliked & 0xFFFFFFFF, len(user_ids))
    return Interactions.of(
        pd.DataFrame({"user_id": user_ids}), spots, ties, _in_order(events), disliked=dislikes, best_rating=best,
        zone=zone, dated=old is None or old.dated,
    )  # fmt: skip


def _moments(events: Events) -> np.ndarray | None:
    """An absent time is the earliest."""
    return None if events.days is None else np.nan_to_num(events.days, nan=-np.inf)


def _in_order(events: Events) -> Events:
    order, starts, kept, counts = summed(
        _keys(events.users, events.places), _moments(events), events.counts
    )
    events = events.only(order[starts[kept]])
    return Events(
        events.users.astype(np.int32), events.places.astype(np.int32), counts, events.days
    )


def _ratings(
    events: Events, ratings: pd.Series | None, best: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """The pairs that are rated, those whose latest rating is low, and the best rating of the scale."""
    stars = np.full(len(events.users), np.nan) if ratings is None else ratings.to_numpy(float)
    highest = np.nanmax(stars, initial=best)
    best = next((scale for scale in _SCALES if highest <= scale), float(highest))
    given = np.isfinite(stars) & (
        (stars != 0) | (best != 5)
    )  # Among five stars, 0 stands for none given.
    keys, moments, stars = _keys(events.users, events.places)[given], _moments(events), stars[given]
    order = np.lexsort((stars, *([] if moments is None else [-moments[given]]), keys))
    latest = order[run_starts(keys[order])]
    return keys[latest], keys[latest[stars[latest] <= _LOW * best]], best


def _joined(old: Events, new: Events, dated: bool) -> Events:
    """Both, but a visit that is there already, to the second, does not count again."""
    if old.days is None and new.days is None:
        days = None
    else:
        before, after = (
            np.full(len(one.users), np.nan) if one.days is None else one.days for one in (old, new)
        )
        if (
            not dated and new.days is not None
        ):  # The old log is taken to end where the new one starts.
            after = after - np.nanmin(after) + np.nanmax(before) + 1 / 1440
        days = np.append(before, after)
    both = Events(
        np.append(old.users, new.users),
        np.append(old.places, new.places),
        np.append(old.counts, new.counts),
        days,
    )
    if days is None or old.days is None or new.days is None:
        return both
    keys, recent = (
        _keys(both.users, both.places),
        (days >= np.nanmin(days[len(old.users) :])).nonzero()[0],
    )
    keep = np.ones(len(days), bool)
    repeated = pd.DataFrame({"pair": keys[recent], "day": days[recent]}).duplicated().to_numpy()
    keep[recent[repeated]] = False
    return both.only(keep)
