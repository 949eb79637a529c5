"""Another recommender's lists, to be scored beside ours."""

import numpy as np
import pandas as pd

from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.roles import PLACE, USER, Schema
from placelore.inputs.reader import open_tables
from placelore.inputs.sources import Source

SCHEMA = Schema(
    "lists",
    {
        "user_id": USER,
        "place_id": f"{PLACE} > place venue poi business item > id",
        "rank": "rank > position",
        "score": "score > prediction",
    },
    "user_id place_id rank | user_id place_id score",
)


def read_lists(source: Source, options: ReadOptions) -> pd.DataFrame:
    """Read lists as ``user_id, place_id, rank``.

    Each user's best place comes first, with the rank 1. Ties keep the order of the file.
    """
    frames = []
    for table in open_tables(source, SCHEMA, options):
        role = "rank" if "rank" in table.columns else "score"
        for rows in table:
            user_id = rows.required_ids("user_id")
            place_id = rows.required_ids("place_id")
            values = rows.numbers(role)
            rows.leave_out(np.isnan(values), f"no {role}")
            order = values if role == "rank" else -values
            frames.append(rows.frame(user_id=user_id, place_id=place_id, rank=order))
    lists = pd.concat(frames, ignore_index=True).sort_values(["user_id", "rank"], kind="stable")
    repeated = lists.duplicated(["user_id", "place_id"])
    options.leave_out("lists", "repeats a place in a user's list", int(repeated.sum()))
    lists = lists[~repeated].reset_index(drop=True)
    return lists.assign(rank=lists.groupby("user_id").cumcount() + 1)
