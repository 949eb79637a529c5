"""How strongly people rate a region, or the difference between two, in each category."""

import numpy as np
import pandas as pd

from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.roles import REGION, Schema
from placelore.inputs.reader import open_tables
from placelore.inputs.sources import Source

SCHEMA = Schema(
    "ratings",
    {
        "id": REGION,
        "other_id": "other_id > other id2",
        "category": "category",
        "level": "level > rating score",
    },
    "id category level",
)


def read_ratings(source: Source, options: ReadOptions) -> pd.DataFrame:
    """``id, category, level, other_id``. The last is "" unless the row rates a difference."""
    frames = []
    for table in open_tables(source, SCHEMA, options):
        for rows in table:
            names = {role: rows.required_ids(role) for role in ("id", "category")}
            level = rows.numbers("level")
            rows.leave_out(np.isnan(level), "no level")
            frames.append(rows.frame(**names, level=level, other_id=rows.ids("other_id")))
    return pd.concat(frames, ignore_index=True)
