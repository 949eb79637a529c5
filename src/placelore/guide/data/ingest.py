"""From files and frames to interactions, with a report of how the tables fit together."""

from typing import Any

import numpy as np
import pandas as pd

from placelore.errors import InputError
from placelore.guide.data.aggregation import aggregated
from placelore.guide.data.assembly import assemble, refuse_lost_zeros
from placelore.guide.data.atlas_features import Regions, atlas_features, with_atlas_places
from placelore.guide.data.interactions import Interactions
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.times import timezone_at
from placelore.inputs.sources import Source
from placelore.inputs.tables.friends import read_friends
from placelore.inputs.tables.places import read_places
from placelore.inputs.tables.visits import visit_batches
from placelore.spatial.sphere import centre
from placelore.storage import replace


def read_data(
    visits: Source, places: Source | None, friends: Source | None, atlas: Any, reading: ReadOptions
) -> tuple[Interactions, Regions | None]:
    """Read the inputs, and note in ``reading`` how they fit together."""
    table = aggregated(visit_batches(visits, reading))
    rows = sum(account.used for account in reading.reports if account.table == "visits")
    known = None if places is None else read_places(places, reading, need_coordinates=False)
    if atlas is not None:
        known = with_atlas_places(known, atlas, table["place_id"].cat.categories)
    ties = None if friends is None else read_friends(friends, reading)
    data = assemble(_on_one_clock(table, known, reading), known, ties)
    _account(data, rows, known, reading)
    if atlas is None:
        return data, None
    described, regions = atlas_features(atlas, data.places, reading)
    return replace(data, places=described), regions


def _on_one_clock(visits: pd.DataFrame, places: pd.DataFrame | None, reading: ReadOptions) -> pd.DataFrame:
    """Only the order and age of visits matter, so zones do only where some times have one and others do not."""
    zoned = visits["utc"] & visits["time"].notna()
    if not 0 < zoned.sum() < visits["time"].count():
        return visits
    middle = (np.nan, np.nan) if places is None else centre(places["lat"], places["lon"])
    zone = reading.timezone or (timezone_at(*middle) if np.isfinite(middle[0]) else "UTC")
    reading.note("visits", f"times without a zone were taken to be in {zone}")
    local = visits["time"].dt.tz_localize("UTC").dt.tz_convert(zone).dt.tz_localize(None)
    return visits.assign(time=visits["time"].mask(zoned, local))


def _account(data: Interactions, rows: int, known: pd.DataFrame | None, reading: ReadOptions) -> None:
    pairs, visited, active = len(data.visits.values), data.visitors > 0, data.visits.lengths() > 0
    remarks = [("visits", rows - pairs, "rows repeat a user and a place, and add to its count")]
    if known is not None:
        unlisted = ~data.places.table["place_id"].isin(known["place_id"]).to_numpy()
        refuse_lost_zeros("place", ("visits", data.places.ids[unlisted]), ("places", data.places.ids[~visited]))
        if unlisted.sum() == visited.sum():
            raise InputError(
                f"No visited place is among the places: the visits have ids such as {data.places.ids[unlisted][0]!r}, "
                f"the places such as {known['place_id'].iloc[0]!r}. Name the column with --map places.place_id=COLUMN."
            )
        remarks += [
            ("visits", unlisted.sum(), "visited places are not among the places, and are ranked on their visits alone"),
            ("places", (~visited).sum(), "places have no visits, and are ranked on where and what they are"),
            ("places", data.places.homes.sum(), "places are private homes, which are recommended only on request"),
        ]
    refuse_lost_zeros(
        "user", ("visits", data.user_ids[data.friends.lengths() == 0]), ("friends", data.user_ids[~active])
    )
    remarks.append(("friends", (~active).sum(), "people have no visits, and get recommendations through their friends"))
    tables = {account.table for account in reading.reports}
    for table, count, text in remarks:
        if count:
            reading.note(table if table in tables else "visits", f"{count:,} {text}")
    if len(data.friends.values) and not active[data.friends.values].any():
        reading.note("friends", "NONE of these people has a visit: check that the ids are those of the visits")
