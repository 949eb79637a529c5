"""From files and frames to interactions, with a report of how the tables fit together."""

from typing import Any

import numpy as np
import pandas as pd

from placelore.errors import InputError
from placelore.guide.data import worth
from placelore.guide.data.aggregation import aggregated
from placelore.guide.data.assembly import assemble
from placelore.guide.data.atlas_features import Regions, atlas_features, with_atlas_places
from placelore.guide.data.ids import refuse_lost_zeros
from placelore.guide.data.interactions import Interactions
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.inputs.tables.friends import read_friends
from placelore.inputs.tables.places import read_places, read_venues
from placelore.inputs.tables.visits import visit_batches
from placelore.storage import replace
from placelore.text import TEXT


def read_tables(
    visits: Source | None, places: Source | None, friends: Source | None, reading: ReadOptions
) -> tuple[pd.DataFrame, pd.DataFrame | None, pd.DataFrame | None]:
    """What ``assemble`` takes. Without ``places``, they are those that the visits describe."""
    table, known = pd.DataFrame({"user_id": [], "place_id": []}, dtype=TEXT), None
    if visits is not None:
        table = aggregated(visit_batches(visits, reading, ratings=True))
    if places is not None:
        known = read_places(places, reading, need_coordinates=False, details=True).assign(
            listed=True
        )
    elif visits is not None:
        known = read_venues(visits, reading)
    return table, known, None if friends is None else read_friends(friends, reading)


def read_data(
    visits: Source, places: Source | None, friends: Source | None, atlas: Any, reading: ReadOptions
) -> tuple[Interactions, Regions | None]:
    """Read the inputs of a fit, and note in ``reading`` how they fit together."""
    table, known, ties = read_tables(visits, places, friends, reading)
    if atlas is not None:
        known = with_atlas_places(known, atlas, table["place_id"].cat.categories)
    data = worth.judged(assemble(table, known, ties, reading.timezone))
    rows = sum(report.used for report in reading.reports if report.table == "visits")
    repeats = rows - len(data.visits.values) - len(data.disliked.values)
    _note(reading, "visits", repeats, "rows repeat a user and a place, and add to its count")
    report_on(data, known, reading)
    if atlas is None:
        return data, None
    described, regions = atlas_features(atlas, data.places, reading)
    return replace(data, places=described), regions


def _note(reading: ReadOptions, table: str, count: int, text: str) -> None:
    """Under this table or, if it was not given, under the first that was."""
    tables = [report.table for report in reading.reports]
    if count and tables:
        reading.note(table if table in tables else tables[0], f"{count:,} {text}")


def report_on(data: Interactions, known: pd.DataFrame | None, reading: ReadOptions) -> None:
    """Refuse tables that do not fit together, and note what the lists will leave out."""
    ids, visited = data.places.ids, data.visitors + data.critics > 0
    active = data.visits.lengths() + data.disliked.lengths() > 0
    _note(
        reading,
        "visits",
        len(data.disliked.values),
        "bad reviews count against their places, and not as visits",
    )
    if known is not None:
        unlisted = ~data.places.table["place_id"].isin(known["place_id"]).to_numpy()
        refuse_lost_zeros("place", ("visits", ids[unlisted]), ("places", ids[~visited]))
        if unlisted.sum() == visited.sum():
            raise InputError(
                f"No visited place is among the places: the visits have ids such as {ids[unlisted][0]!r}, "
                f"the places such as {known['place_id'].iloc[0]!r}. Name the column with --map places.place_id=COLUMN."
            )
        _note(
            reading,
            "visits",
            unlisted.sum(),
            "visited places are not among the places, and rank on visits alone",
        )
        _note(
            reading,
            "places",
            (~visited).sum(),
            "places have no visits, and are ranked on where and what they are",
        )
    left_out = worth.counted(data)
    kinds = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
    _note(
        reading,
        "places",
        sum(left_out.values()),
        f"places are left out of lists by default: {kinds}",
    )
    _note(
        reading,
        "places",
        _unreadable(data.places.details["opening_hours"]),
        "opening_hours are not in OpenStreetMap's syntax, and are ignored",
    )
    lonely = data.user_ids[data.friends.lengths() == 0]
    refuse_lost_zeros("user", ("visits", lonely), ("friends", data.user_ids[~active]))
    _note(
        reading,
        "friends",
        (~active).sum(),
        "people have no visits, and get recommendations through their friends",
    )
    if len(data.friends.values) and not active[data.friends.values].any():
        _note(
            reading,
            "friends",
            len(data.friends.values) // 2,
            "ties, and NONE has a visit: check that the ids are those of the visits",
        )


def _unreadable(hours: pd.Series) -> int:
    from opening_hours import validate

    return int(
        np.sum(
            [
                count
                for text, count in hours[hours != ""].value_counts().items()
                if not validate(text)
            ]
        )
    )
