"""From the readers' tables to a log of row numbers."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.errors import InputError
from placelore.guide.categories import category_parts
from placelore.guide.log import Log
from placelore.guide.ragged import Rows

PLACE_COLUMNS = ["place_id", "name", "category", "lat", "lon"]


@dataclass(frozen=True)
class Events:
    """The visits, sorted by user, place and day. Splits need these; a saved guide keeps only their totals."""

    users: np.ndarray
    places: np.ndarray
    counts: np.ndarray
    days: np.ndarray | None  # Since 1970; NaN where a row has no time.

    def only(self, keep: np.ndarray) -> "Events":
        days = None if self.days is None else self.days[keep]
        return Events(self.users[keep], self.places[keep], self.counts[keep], days)

    def firsts(self) -> np.ndarray:
        """The position of each (user, place) pair's first event."""
        new = np.ones(len(self.users), bool)
        new[1:] = (self.users[1:] != self.users[:-1]) | (self.places[1:] != self.places[:-1])
        return new.nonzero()[0]


@dataclass(frozen=True)
class Data:
    """The events, and the parts of the log that do not depend on them."""

    events: Events
    fixed: dict[str, Any]

    def only(self, keep: np.ndarray) -> "Data":
        return Data(self.events.only(keep), self.fixed)

    def without(self, *names: str) -> "Data":
        """The same data as if "friends", "coordinates", "categories", "times", "counts" or "atlas" were not given."""
        events, fixed = self.events, dict(self.fixed)
        if "friends" in names:
            fixed |= Rows(np.zeros(len(fixed["users"]) + 1, np.int64), np.zeros(0, np.int32)).parts("friends")
        if "coordinates" in names:
            fixed["places"] = fixed["places"].assign(lat=np.nan, lon=np.nan)
        if "categories" in names:
            fixed["places"] = fixed["places"].assign(category="")
            fixed |= category_parts(fixed["places"]["category"])
        if "atlas" in names:
            fixed.pop("atlas_place_vectors", None)
        if "counts" in names:
            events = events.only(np.append(events.firsts()[1:], len(events.users)) - 1)  # Each pair's latest.
            events = Events(events.users, events.places, np.ones_like(events.counts), events.days)
        return Data(
            Events(events.users, events.places, events.counts, None if "times" in names else events.days), fixed
        )

    def log(self) -> Log:
        events, firsts = self.events, self.events.firsts()
        parts = self.fixed | Rows.of(events.users[firsts], events.places[firsts], len(self.fixed["users"])).parts(
            "visits"
        )
        parts["visit_counts"] = np.add.reduceat(events.counts, firsts) if len(firsts) else events.counts
        if events.days is not None and np.isfinite(events.days).any():
            parts["visit_ages"] = (np.nanmax(events.days) - np.fmax.reduceat(events.days, firsts)).astype(np.float32)
        return Log(parts)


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


def place_table(ids: pd.Index, places: pd.DataFrame | None) -> pd.DataFrame:
    """A row for each id, with what ``places`` knows of it."""
    known = pd.DataFrame(columns=PLACE_COLUMNS) if places is None else places.drop_duplicates("place_id")
    table = known.set_index("place_id").reindex(index=ids, columns=PLACE_COLUMNS[1:]).rename_axis("place_id")
    types = {"place_id": "str", "name": "str", "category": "str", "lat": float, "lon": float}
    return table.reset_index().astype(types).fillna({"name": "", "category": ""})


def assemble(visits: pd.DataFrame, places: pd.DataFrame | None = None, friends: pd.DataFrame | None = None) -> Data:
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
    ties = np.unique(np.concatenate([a * len(user_ids) + b, b * len(user_ids) + a])[np.tile(a != b, 2)])
    table = place_table(place_ids, places)
    fixed = {"users": pd.DataFrame({"user_id": user_ids}), "places": table, **category_parts(table["category"])}
    fixed |= Rows.of(ties // len(user_ids), ties % len(user_ids), len(user_ids)).parts("friends")
    return Data(Events(users, spots, counts, days).only(order), fixed)


def matrix(rows: Rows, width: int, values: np.ndarray | None = None) -> sparse.csr_array:
    """Ragged rows as a SciPy matrix, of ones unless ``values`` are given."""
    data = np.ones(len(rows.values), np.float32) if values is None else values.astype(np.float32, copy=False)
    return sparse.csr_array((data, rows.values, rows.offsets.astype(np.int32)), shape=(len(rows), width))


def pieces(offsets: np.ndarray, size: int = 40_000) -> list[tuple[int, int]]:
    """Runs of rows with about ``size`` entries each, a row counting as two more."""
    work = offsets + 2 * np.arange(len(offsets))
    cuts = np.unique(np.append(np.searchsorted(work, np.arange(0, work[-1], size)), len(offsets) - 1)).tolist()
    return list(pairwise(cuts))
