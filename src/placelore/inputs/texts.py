"""Texts, located by coordinates or by the id of a place."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from placelore.inputs.context import Reading, Source
from placelore.inputs.dates import read_times
from placelore.inputs.locations import located
from placelore.inputs.roles import TABLES
from placelore.inputs.tables import open_tables

_ENOUGH_TO_TELL = 3


def read_texts(source: Source, reading: Reading) -> Iterator[pd.DataFrame]:
    """Batches of ``text, lat, lon, place_id, time, utc``. The account is whole once the last has been taken."""
    for table in open_tables(source, TABLES["texts"], reading):
        for rows in table:
            text, place_id = rows.text("text"), rows.ids("place_id")
            rows.leave_out(text == "", "no text")
            lat, lon = located(rows, needed=(place_id == "").to_numpy())
            time, utc = read_times(rows)
            known = time[~np.isnat(time)]
            if len(known) >= _ENOUGH_TO_TELL and (known == known.astype("datetime64[D]")).all() and not utc.any():
                table.account.note("dates have no time of day, so these texts belong to no period")
                time = np.full_like(time, "NaT")
            if rows.kept.any():
                yield rows.frame(text=text, lat=lat, lon=lon, place_id=place_id, time=time, utc=utc)
