"""Ties between users."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.cells import Rows, as_text
from placelore.inputs.parsing.roles import USER, Schema, key
from placelore.inputs.reader import open_tables
from placelore.inputs.sources import Source

_LISTS = "friends friendids friendlist friendsids friendslist"  # Headers of several ids in a cell.
_LIST_MARKS = r"""][{}'",;|"""  # What brackets, quotes or parts the ids of such a cell.
SCHEMA = Schema(
    "friends",
    {
        "user_id": f"{USER} > user1 user_id1 user_a source from > source_id",
        "friend_id": "friend_id > friend > user2 user_id2 user_b target to > target_id > " + _LISTS,
    },
    "user_id friend_id",
)


def read_friends(source: Source, options: ReadOptions) -> pd.DataFrame:
    """``user_id, friend_id``, as listed, less the ties of users to themselves."""
    frames = []
    for table in open_tables(source, SCHEMA, options):
        for rows in table:
            user = rows.required_ids("user_id")
            if key(rows.header("friend_id")) in _LISTS.split():
                frames.append(_listed(rows, user))
            else:
                friend = rows.required_ids("friend_id")
                rows.leave_out(user == friend, "a user's tie to themself")
                frames.append(rows.frame(user_id=user, friend_id=friend))
    return pd.concat(frames, ignore_index=True)


def _may_be_counts(user: pd.Series, cells: pd.Series) -> bool:
    """Whether each user comes once, with one whole number."""
    numbers = cells.str.fullmatch(r"\d+")
    return user.is_unique and bool(numbers.any()) and bool((numbers | (cells == "")).all())


def _listed(rows: Rows, user: pd.Series) -> pd.DataFrame:
    """A row for each id in a list, however that is bracketed, quoted and parted."""
    cells = rows.words("friend_id")
    if not rows.is_mapped("friend_id") and _may_be_counts(user, cells):
        name = rows.header("friend_id")
        raise InputError(
            f"{rows.table.label}: column {name!r} could hold each user's one friend, or their "
            f"number of friends. If it holds ids, give --map friends.friend_id={name}."
        )

    # Spaces part ids, unless the users' own ids have spaces in them.
    has_spaces = user.str.contains(" ", regex=False).any()
    mark = f"[{_LIST_MARKS}]" if has_spaces else rf"[{_LIST_MARKS}\s]"
    text = cells.str.replace(rf"(?:\s*{mark}\s*)+", "|", regex=True).str.strip("|")
    rows.leave_out(text == "", "no friends")

    lists = pc.split_pattern(pa.array(text[rows.kept], pa.large_string()), "|")
    owners = np.asarray(pc.list_parent_indices(lists))
    users = user[rows.kept].iloc[owners].reset_index(drop=True)
    ties = pd.DataFrame({"user_id": users, "friend_id": as_text(pc.list_flatten(lists))})
    return ties[ties["user_id"] != ties["friend_id"]]
