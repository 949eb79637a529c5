"""Ties between users."""

import pandas as pd

from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.roles import USER, Schema
from placelore.inputs.reader import open_tables
from placelore.inputs.sources import Source

SCHEMA = Schema(
    "friends",
    {
        "user_id": f"{USER} > user1 user_id1 user_a source from",
        "friend_id": "friend_id > friend > user2 user_id2 user_b target to",
    },
    "user_id friend_id",
)


def read_friends(source: Source, options: ReadOptions) -> pd.DataFrame:
    """``user_id, friend_id``, as listed, less the ties of users to themselves."""
    frames = []
    for table in open_tables(source, SCHEMA, options):
        for rows in table:
            user, friend = rows.required_ids("user_id"), rows.required_ids("friend_id")
            rows.leave_out(user == friend, "a user's tie to themself")
            frames.append(rows.frame(user_id=user, friend_id=friend))
    return pd.concat(frames, ignore_index=True)
