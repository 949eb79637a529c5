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
            ids = rows.required_ids("id")
            categories = rows.required_ids("category")
            level = rows.numbers("level")
            rows.leave_out(np.isnan(level), "no level")
            other_ids = rows.ids("other_id")
            frames.append(rows.frame(id=ids, category=categories, level=level, other_id=other_ids))
    return pd.concat(frames, ignore_index=True)
