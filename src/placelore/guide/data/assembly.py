"""From the readers' tables to interactions."""

from typing import Any

import numpy as np
import pandas as pd

from placelore.errors import InputError
from placelore.guide.data.interactions import Events, Interactions
from placelore.guide.data.places import Places, place_table
from placelore.guide.data.ragged import Rows


def _ids(*columns: Any) -> pd.Index:
    return pd.Index(pd.concat([pd.Series(column, dtype="str") for column in columns]).unique()).sort_values()


def _rows(ids: pd.Index, column: pd.Series) -> np.ndarray:
    return ids.get_indexer(column.cat.categories).astype(np.int32)[column.cat.codes.to_numpy()]


def refuse_lost_zeros(kind: str, first: tuple[str, np.ndarray], second: tuple[str, np.ndarray]) -> None:
    """Refuse "7" in one table and "007" in another. Each comes as its name, and the ids that the other lacks."""
    bare = {name.lstrip("0"): name for name in first[1] if name.isdecimal()} if len(second[1]) else {}
    for name in second[1]:
        if name.isdecimal() and (twin := bare.get(name.lstrip("0"))):
            raise InputError(
                f"The {kind} {twin!r} of the {first[0]} is {name!r} in the {second[0]}. Ids are text, and a "
                "spreadsheet drops leading zeros: save the column as text, and spell the ids alike in both."
            )


def assemble(
    visits: pd.DataFrame, places: pd.DataFrame | None = None, friends: pd.DataFrame | None = None
) -> Interactions:
    """Number users and places in the order of their ids, so that the order of the rows never matters."""
    if visits.empty:
        raise InputError("There are no usable visits. A guide needs rows with a user_id and a place_id.")
    who, where = (visits[name].astype("category").cat.remove_unused_categories() for name in ("user_id", "place_id"))
    ends = [] if friends is None else [friends["user_id"].astype("str"), friends["friend_id"].astype("str")]
    user_ids = _ids(who.cat.categories, *ends)
    place_ids = _ids(where.cat.categories, *([] if places is None else [places["place_id"]]))

    users, spots = _rows(user_ids, who), _rows(place_ids, where)
    counts = visits["count"].to_numpy(np.float32) if "count" in visits else np.ones(len(visits), np.float32)
    days = None
    if "time" in visits and visits["time"].notna().any():
        days = ((visits["time"] - pd.Timestamp(0).as_unit("s")) / pd.Timedelta(days=1)).to_numpy(float)
    keys = users.astype(np.int64) * len(place_ids) + spots
    order = np.argsort(keys) if days is None else np.lexsort((np.nan_to_num(days, nan=-np.inf), keys))

    a, b = (user_ids.get_indexer(end) for end in ends) if ends else np.zeros((2, 0), np.int64)
    ties = Rows.of_pairs(np.append(a[a != b], b[a != b]), np.append(b[a != b], a[a != b]), len(user_ids))
    events = Events(users, spots, counts, days).only(order)
    return Interactions.of(pd.DataFrame({"user_id": user_ids}), Places.of(place_table(place_ids, places)), ties, events)
