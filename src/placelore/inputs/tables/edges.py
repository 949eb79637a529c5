"""Any weighted edge table, such as trips between regions."""

from pathlib import Path

import pandas as pd

from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.roles import Schema
from placelore.inputs.reader import open_tables, stem
from placelore.inputs.sources import Source

SCHEMA = Schema(
    "edges",
    {
        "source": "source source_id from from_id origin origin_id src > user_id",
        "target": "target target_id to to_id destination destination_id dest dst > place_id friend_id",
        "weight": "weight > count trips flow",
    },
    "source target",
)


def read_edges(source: Source, options: ReadOptions) -> pd.DataFrame:
    """``source, target, weight, kind``. The kind is the file's stem, or ``edges`` for a DataFrame."""
    frames = []
    for table in open_tables(source, SCHEMA, options):
        kind = stem(table.item) if isinstance(table.item, Path) else "edges"
        for rows in table:
            ends = {role: rows.required_ids(role) for role in ("source", "target")}
            frames.append(rows.frame(**ends, weight=rows.weights("weight"), kind=kind))
    return pd.concat(frames, ignore_index=True)
