"""From the readers' tables to interactions. A fit adds them to nothing, an update to a guide's."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from placelore.errors import InputError
from placelore.guide.data.aggregation import in_order
from placelore.guide.data.clock import Clock
from placelore.guide.data.directory import merged_places
from placelore.guide.data.events import Events
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.merging import Merged, merge_visits
from placelore.guide.data.ragged import Rows
from placelore.guide.data.ratings import LatestRatings, is_low, latest_ratings
from placelore.inputs.options import ReadOptions
from placelore.storage import replace
from placelore.text import TEXT

_MINUTE = 1 / 1440  # In days.


def assemble(
    visits: pd.DataFrame,
    places: pd.DataFrame | None = None,
    friends: pd.DataFrame | None = None,
    *,
    venues: pd.DataFrame | None = None,
    old: Interactions | None = None,
    reading: ReadOptions | None = None,
) -> Interactions:
    """Number users and places in the order of their ids, so that the order of rows never matters.

    Args:
        visits: ``user_id, place_id`` and any of ``count, time, utc, rating``.
        places: What a table of places says. It overrules what ``old`` has.
        friends: ``user_id, friend_id``.
        venues: What the visits say of their places. It only fills blanks.
        old: What to add the tables to. Its records hold the scale of the ratings.
        reading: It gives the time zone, and gets the account of what was there already.
    """
    old = old or Interactions.empty()
    reading = reading or ReadOptions()
    records = old.records
    visitors = visits["user_id"].astype("category").cat.remove_unused_categories()
    visited = visits["place_id"].astype("category").cat.remove_unused_categories()
    if friends is None:
        friends = pd.DataFrame({"user_id": [], "friend_id": []})
    friends = friends[["user_id", "friend_id"]].astype(TEXT)

    user_ids = _sorted_ids(
        old.users["user_id"], visitors.cat.categories, friends["user_id"], friends["friend_id"]
    )
    place_ids = _sorted_ids(
        old.places.table["place_id"],
        visited.cat.categories,
        [] if places is None else places["place_id"],
    )
    all_places = merged_places(place_ids, places, old.places, records, venues)
    zone = reading.timezone or old.zone
    clock = Clock(all_places, zone)

    new_visits, new_ratings = _events(
        visits, _rows(user_ids, visitors), _rows(place_ids, visited), clock
    )

    # The old events move to the new rows. A place may have got its position, and so its time zone.
    user_rows = user_ids.get_indexer(old.users["user_id"])
    place_rows = place_ids.get_indexer(old.places.table["place_id"])
    old_visits = clock.retimed(old.all_visits().renumbered(user_rows, place_rows))
    old_ratings = clock.retimed(old.all_ratings().renumbered(user_rows, place_rows))
    if not old.dated and not records.anchored and new_visits.period is not None:
        # A guide of format 1 has no dates. Its visits are taken to end just before the new ones.
        old_visits = _ending_at(old_visits, new_visits.period[0] - _MINUTE)
        records = replace(records, anchored=True)

    merged = merge_visits(old_visits, new_visits)
    _account_for_visits(merged, reading)
    disliked = Events.empty()
    if records.rating_scale is not None and len(old_ratings) + len(new_ratings):
        latest = latest_ratings(old_ratings, new_ratings, records.rating_scale)
        _account_for_ratings(latest, reading)
        disliked = latest.ratings.only(is_low(latest.ratings.counts, records.rating_scale))
        records = replace(records, ratings=latest.ratings)

    events = merged.events
    set_aside = None
    if len(disliked):
        is_disliked = np.isin(events.pairs(), disliked.pairs())
        set_aside = events.only(is_disliked)
        events = in_order(events.only(~is_disliked))
    if not len(events):
        raise InputError(
            "There are no usable visits. A guide needs rows with a user_id, a place_id and no low "
            "rating."
        )

    return Interactions.of(
        pd.DataFrame({"user_id": user_ids}),
        all_places,
        _ties(friends, user_ids, old.friends, user_rows),
        events,
        disliked=Rows.of_pairs(disliked.users, disliked.places, len(user_ids)),
        zone=zone,
        dated=old.dated,
        records=replace(records, set_aside=set_aside),
    )


def _sorted_ids(*columns: Iterable[str]) -> pd.Index:
    ids = pd.concat([pd.Series(column, dtype=TEXT) for column in columns])
    return pd.Index(ids.unique()).sort_values()


def _rows(ids: pd.Index, column: pd.Series) -> np.ndarray:
    """The position among the ids of each cell of a categorical column."""
    rows = ids.get_indexer(column.cat.categories).astype(np.int32)
    return rows[column.cat.codes.to_numpy()]


def _events(
    visits: pd.DataFrame, users: np.ndarray, places: np.ndarray, clock: Clock
) -> tuple[Events, Events]:
    """A table's visits and its ratings, in local time."""
    counts = np.ones(len(visits), np.float32)
    if "count" in visits:
        counts = visits["count"].to_numpy(np.float32)
    events = Events(users, places, counts, None)
    if "time" in visits and visits["time"].notna().any():
        events = clock.timed(events, visits["time"], visits.get("utc", False))

    ratings = Events.empty()
    if "rating" in visits:
        values = visits["rating"].to_numpy(np.float32)
        ratings = replace(events, counts=values).only(np.isfinite(values))
    if not counts.all():  # A row with a count of zero only carries a rating.
        events = events.only(counts > 0)
    return events, ratings


def _ending_at(events: Events, day: float) -> Events:
    """Events whose days count from an unknown moment, moved so that they end on this day."""
    if events.days is None or events.period is None:
        return events
    return replace(events, days=events.days + (day - events.period[1]))


def _ties(friends: pd.DataFrame, user_ids: pd.Index, old: Rows, user_rows: np.ndarray) -> Rows:
    """Each user's friends, by the new ties and the old. A tie counts both ways."""
    one = np.append(user_ids.get_indexer(friends["user_id"]), user_rows[old.owners()])
    other = np.append(user_ids.get_indexer(friends["friend_id"]), user_rows[old.values])
    distinct = one != other
    one = one[distinct]
    other = other[distinct]
    return Rows.of_pairs(np.append(one, other), np.append(other, one), len(user_ids))


def _account_for_visits(merged: Merged, reading: ReadOptions) -> None:
    reading.leave_out("visits", "in the guide already, so not counted again", merged.repeated)
    if merged.presumed:
        reading.note(
            "visits",
            f"{merged.presumed:,} of those are from before their pair's latest 255, whose times "
            "are not kept, and are taken for repeats. If they are new, fit the whole log again",
        )
    if merged.added_untimed:
        reading.note(
            "visits",
            f"{merged.added_untimed:,} pairs of a user and a place have further visits without a "
            "time, which add to their counts",
        )


def _account_for_ratings(latest: LatestRatings, reading: ReadOptions) -> None:
    if latest.outdated:
        reading.note(
            "visits",
            f"{latest.outdated:,} ratings do not count, as the guide has later ones. One without "
            "a time is taken to be earlier than any with a time",
        )
    if latest.replacing:
        reading.note(
            "visits", f"{latest.replacing:,} ratings without a time replace the guide's own"
        )
