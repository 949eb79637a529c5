"""Putting together what tables of places, the guide, an atlas and check-ins say of each place."""

from collections.abc import Mapping, Sequence

import pandas as pd

from placelore.guide.data import records as marks
from placelore.guide.data.places import Places, with_blanks_missing
from placelore.guide.data.records import Records
from placelore.storage import replace


def merged_places(
    ids: pd.Index,
    listed: pd.DataFrame | None,
    old: Places,
    records: Records,
    venues: pd.DataFrame | None = None,
) -> Places:
    """The places with these ids.

    What a new table of places says comes first. Its blanks are filled from the guide, then from the
    atlas, and last from what rows of visits say of their venues.
    """
    known = described(ids, [listed, old.known, records.atlas_places, venues])
    return places_of(known, records, old.corrections)


def described(ids: pd.Index, tables: Sequence[pd.DataFrame | None]) -> pd.DataFrame:
    """A row for each id. Each cell is from the first table in which it is not blank."""
    known = None
    for table in tables:
        if table is not None and len(table):
            said = with_blanks_missing(table).set_index("place_id").reindex(ids)
            known = said if known is None else known.fillna(said)
    if known is None:
        return with_blanks_missing(pd.DataFrame({"place_id": ids}))
    return known.reset_index(names="place_id")


def places_of(known: pd.DataFrame, records: Records, corrections: Mapping[str, str]) -> Places:
    """The places of a table, with what the records know of them by their hidden ids.

    A home stays one unless a table of places gives it a category that says otherwise.
    """
    unsaid = known["closed"].isna().to_numpy()
    closed = (known["closed"] == 1).to_numpy(copy=True)
    closed[unsaid] = records.marked(marks.CLOSED, known["place_id"][unsaid])
    places = Places.of(known.assign(closed=closed), corrections)

    undecided = places.unexplained | ~places.details["listed"].to_numpy()
    homes = places.homes.copy()
    homes[undecided] |= records.marked(marks.HOME, places.table["place_id"][undecided])
    return replace(places, homes=homes)
