"""Checking that a guide's tables fit together, and saying how they do.

The *account* is the report on each file that ``fit`` and ``update`` print. A place is *listed* if a
table of places or an atlas has it, and not only the visits.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from placelore.errors import InputError
from placelore.guide.data import worth
from placelore.guide.data.clock import EPOCH
from placelore.guide.data.ids import refuse_lost_zeros
from placelore.guide.data.interactions import Interactions
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import listed as in_words


def note(reading: ReadOptions, table: str, count: int, text: str) -> None:
    """Note a count, unless it is 0, under this table or else under the first that was given."""
    tables = [report.table for report in reading.reports]
    tables.sort(key=lambda name: name == "kinds")  # Corrections are read first, but say least.
    if not count or not tables:
        return
    if table not in tables:
        table = tables[0]
    reading.note(table, f"{count:,} {text}")


def check_ids(data: Interactions, old: Interactions) -> None:
    """Refuse ids that differ only by their leading zeros between two tables.

    If ``007`` has become ``7`` in one table, each lacks its match in the other. So only such
    unmatched ids are compared. ``old`` is the guide before an update, and is empty in a fit.
    """
    ids = data.places.ids
    listed = data.places.details["listed"].to_numpy()
    unlisted = ids[~listed]
    unvisited = ids[~_visited(data)]
    refuse_lost_zeros("place", ("visits", unlisted), ("places", unvisited))

    friendless = data.user_ids[data.friends.lengths() == 0]
    inactive = data.user_ids[~_active(data)]
    refuse_lost_zeros("user", ("visits", friendless), ("friends", inactive))

    if old.n_users:
        new_users = data.user_ids[~data.users["user_id"].isin(old.users["user_id"])]
        refuse_lost_zeros("user", ("guide", old.user_ids), ("update", new_users))
        new_places = ids[~data.places.table["place_id"].isin(old.places.table["place_id"])]
        refuse_lost_zeros("place", ("guide", old.places.ids), ("update", new_places))


def check_places_are_visited(data: Interactions, places: pd.DataFrame) -> None:
    """Refuse a table of places that has none of those that the visits name."""
    visited = data.places.table["place_id"][_visited(data)]
    if not visited.isin(places["place_id"]).any():
        raise InputError(
            f"No visited place is among the places: the visits have ids such as "
            f"{visited.iloc[0]!r}, the places such as {places['place_id'].iloc[0]!r}. "
            "Name the column with --map places.place_id=COLUMN."
        )


def report_on(data: Interactions, reading: ReadOptions) -> None:
    """Note how the tables fit together, and what the lists will leave out."""
    _report_on_visits(data, reading)
    _report_on_places(data, reading)

    active = _active(data)
    idle = int(np.count_nonzero(~active))
    text = "people have no visits, and get recommendations through their friends"
    note(reading, "friends", idle, text)
    if not active[data.friends.values].any():
        text = "ties, and NONE has a visit: check that the ids are those of the visits"
        ties = len(data.friends.values) // 2  # Each is kept under both of its people.
        note(reading, "friends", ties, text)


def report_on_corrections(
    data: Interactions, corrections: Mapping[str, str], reading: ReadOptions
) -> None:
    """Note the corrections that change nothing so far, as they may be misspelt."""
    idle = sorted(corrections.keys() - set(data.places.category_names))
    if idle:
        text = f"corrections are for categories that no place has yet: {in_words(idle)}"
        note(reading, "kinds", len(idle), text)


def _report_on_visits(data: Interactions, reading: ReadOptions) -> None:
    if data.rating_scale is not None:
        worst, best = data.rating_scale
        text = (
            f"low ratings, on the scale of {worst:g} to {best:g}, count against their places and "
            "not as visits"
        )
        note(reading, "visits", len(data.disliked.values), text)

    events = data.events
    if data.dated and events.days is not None and events.period is not None:
        start, end = events.period
        strays = int(np.count_nonzero((events.days < start) | (events.days > end)))
        text = (
            f"visits lie apart from the others, which are from {_date(start)} to {_date(end)}, "
            "and count as no older or newer than those"
        )
        note(reading, "visits", strays, text)


def _report_on_places(data: Interactions, reading: ReadOptions) -> None:
    places = data.places
    listed = places.details["listed"].to_numpy()
    if listed.any():
        # Nothing is known of these places but who went there.
        bare = ~listed & ~places.homes & ~places.located & places.uncategorised
        text = "visited places are not among the places, and rank on visits alone"
        note(reading, "visits", int(np.count_nonzero(bare & places.recommendable)), text)
    text = "places have no visits, and are ranked on where and what they are"
    note(reading, "places", int(np.count_nonzero(~_visited(data))), text)

    places.classification.note_unused_corrections(reading)
    understood = places.of_kinds(lambda match: bool(match.kind))
    not_understood = (places.categories.lengths() > 0) & ~understood
    text = (
        "places have a category that was not understood, so a home or a clinic among them may be "
        "listed. `placelore kinds` shows which, and --kinds corrects them"
    )
    note(reading, "places", int(np.count_nonzero(not_understood)), text)

    left_out = worth.counted(data)
    kinds = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
    text = f"places are left out of lists by default: {kinds}"
    note(reading, "places", sum(left_out.values()), text)
    text = "opening_hours are not in OpenStreetMap's syntax, and are ignored"
    note(reading, "places", _unreadable(places.details["opening_hours"]), text)


def _visited(data: Interactions) -> np.ndarray:
    """Mark the places that anyone went to, even if they then rated the place low."""
    return data.visitors + data.low_ratings > 0


def _active(data: Interactions) -> np.ndarray:
    """Mark the users who went anywhere, even if they then rated the place low."""
    return data.visits.lengths() + data.disliked.lengths() > 0


def _date(day: float) -> str:
    return f"{EPOCH + pd.Timedelta(days=day):%Y-%m-%d}"


def _unreadable(hours: pd.Series) -> int:
    """Count the places whose opening hours are given, but not in OpenStreetMap's syntax."""
    from opening_hours import validate

    counts = hours[hours != ""].value_counts()
    return sum(count for text, count in counts.items() if not validate(text))
