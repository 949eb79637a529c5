"""One person's latest visits."""

import pandas as pd

from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.dates import read_times
from placelore.inputs.parsing.roles import TIME, USER, Schema
from placelore.inputs.reader import open_tables
from placelore.inputs.sources import Source
from placelore.inputs.tables import visits

SCHEMA = Schema("recent", {"user_id": USER, "place_id": visits.SCHEMA.roles["place_id"], **TIME}, "place_id time")


def read_recent(source: Source, options: ReadOptions) -> pd.DataFrame:
    """``user_id`` (empty if not given), ``place_id, time, utc``. A table without rows is no error."""
    frames = [pd.DataFrame({"user_id": [], "place_id": [], "time": pd.to_datetime([]), "utc": pd.array([], bool)})]
    for table in [] if isinstance(source, pd.DataFrame) and source.empty else open_tables(source, SCHEMA, options):
        for rows in table:
            time, utc = read_times(rows)
            rows.refuse(pd.isna(time), "time", "is blank. A recent visit needs a time")
            frames.append(
                rows.frame(user_id=rows.ids("user_id"), place_id=rows.required_ids("place_id"), time=time, utc=utc)
            )
    return pd.concat(frames[1:] or frames, ignore_index=True)
