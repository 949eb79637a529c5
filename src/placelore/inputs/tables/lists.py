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
    """``user_id, place_id, rank``, each user's best first and ranked from 1. Ties keep the order of the file."""
    frames = []
    for table in open_tables(source, SCHEMA, options):
        role, sign = ("rank", 1) if "rank" in table.columns else ("score", -1)
        for rows in table:
            ids = {role: rows.required_ids(role) for role in ("user_id", "place_id")}
            order = sign * rows.numbers(role)
            rows.leave_out(np.isnan(order), f"no {role}")
            frames.append(rows.frame(**ids, rank=order))
    lists = pd.concat(frames, ignore_index=True).sort_values(["user_id", "rank"], kind="stable")
    repeated = lists.duplicated(["user_id", "place_id"])
    options.leave_out("lists", "repeats a place in a user's list", int(repeated.sum()))
    lists = lists[~repeated].reset_index(drop=True)
    return lists.assign(rank=lists.groupby("user_id").cumcount() + 1)
