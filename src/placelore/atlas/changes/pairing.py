"""Telling which places of two dates are the same, though they were redrawn or renamed."""

import re
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from placelore import taxonomy
from placelore.spatial.sphere import haversine_km, in_km
from placelore.taxonomy import spelling

_MOVED_KM = 1.0  # A place that keeps its id and its name may move so far.
_REDRAWN_KM = 0.2  # The middle of an outline may lie so far from the point that it replaces.
_UNNAMED_KM = 0.06
_SAME_DOOR_KM = 0.008
_NEIGHBOURS = 24  # So many of the nearest places are compared with each.
_LIKE_NAMES = 85  # On RapidFuzz's scale, which ends at 100.


class Paired(NamedTuple):
    """Which places of each date are there at the other too."""

    earlier: np.ndarray
    later: np.ndarray


def paired(earlier: pd.DataFrame, later: pd.DataFrame) -> Paired:
    """Find the places that two dates have in common.

    A place is the same if it keeps two of its id, its name and its kind, and stays near. At the
    very same spot its kind is enough. A pharmacy that became a bar under another name is not the
    same, although mappers often keep its id.

    Args:
        earlier: The ``place_id``, ``lat``, ``lon``, ``name``, ``kind`` and ``group`` of each place.
        later: The same at the later date.
    """
    found = Paired(np.zeros(len(earlier), bool), np.zeros(len(later), bool))
    if not len(earlier) or not len(later):
        return found

    def keep(pairs: pd.DataFrame) -> None:
        found.earlier[pairs["earlier"]] = True
        found.later[pairs["later"]] = True

    rows = pd.Index(earlier["place_id"]).get_indexer(later["place_id"])
    by_id = _compared(earlier, later, rows[rows >= 0], np.flatnonzero(rows >= 0))
    was_filled_in = by_id["one_named"] & (by_id["same_group"] | (by_id["km"] <= _SAME_DOOR_KM))
    is_no_other = by_id["like_kind"] | was_filled_in
    keep(by_id[by_id["like_name"] & (by_id["km"] <= _MOVED_KM)])
    keep(by_id[is_no_other & (by_id["km"] <= _REDRAWN_KM)])

    near = _compared(earlier, later, *_neighbours(earlier, later, found)).sort_values("km")
    by_name = near[near["like_name"] & (near["same_group"] | near["same_name"])]
    reach_km = np.where(near["unnamed"], _UNNAMED_KM, _SAME_DOOR_KM)
    by_spot = near[near["like_kind"] & (near["km"] <= reach_km)]
    likeliest_first = pd.concat([by_name[by_name["same_name"]], by_name, by_spot])
    for earlier_row, later_row in likeliest_first[["earlier", "later"]].itertuples(index=False):
        if not found.earlier[earlier_row] and not found.later[later_row]:
            found.earlier[earlier_row] = True
            found.later[later_row] = True

    # One place is often mapped twice, as a point and as an outline, or building by building.
    keep(near[near["same_name"] & near["like_kind"] & (near["km"] <= _UNNAMED_KM)])
    return found


def _neighbours(
    earlier: pd.DataFrame, later: pd.DataFrame, found: Paired
) -> tuple[np.ndarray, np.ndarray]:
    """Return the earlier and the later rows of near pairs, of which one is not yet paired."""
    from scipy.spatial import KDTree

    def nearest(asking: np.ndarray, own: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, ...]:
        own_rows = np.flatnonzero(asking)
        km, other_rows = KDTree(other).query(
            own[own_rows], _NEIGHBOURS, distance_upper_bound=_REDRAWN_KM
        )
        is_near = np.isfinite(km)
        return np.repeat(own_rows, is_near.sum(axis=1)), other_rows[is_near]

    earlier_km = in_km(earlier["lat"], earlier["lon"])
    later_km = in_km(later["lat"], later["lon"])
    gone, near_gone = nearest(~found.earlier, earlier_km, later_km)
    come, near_come = nearest(~found.later, later_km, earlier_km)
    return np.concatenate([gone, near_come]), np.concatenate([near_gone, come])


def _compared(
    earlier: pd.DataFrame, later: pd.DataFrame, earlier_rows: np.ndarray, later_rows: np.ndarray
) -> pd.DataFrame:
    """Return a row for each pair of places, which says how far apart and how alike they are."""
    from rapidfuzz import fuzz, process

    first = _described(earlier, earlier_rows)
    second = _described(later, later_rows)
    is_named = (first["name"] != "") & (second["name"] != "")
    # This score is full if one name holds all the words of the other: "Hotel Sol" and "Sol".
    likeness = process.cpdist(
        first["name"].tolist(), second["name"].tolist(), scorer=fuzz.token_set_ratio
    )
    is_numbered = (first["digits"] != "") & (second["digits"] != "")
    has_other_number = is_numbered & (first["digits"] != second["digits"])
    like_kinds = map(cache(_is_variety), first["kind"].tolist(), second["kind"].tolist())
    return pd.DataFrame(
        {
            "earlier": earlier_rows,
            "later": later_rows,
            "km": haversine_km(first["lat"], first["lon"], second["lat"], second["lon"]),
            "unnamed": ~is_named,
            "one_named": (first["name"] != "") != (second["name"] != ""),
            "same_name": is_named & (first["name"] == second["name"]),
            "like_name": is_named & (likeness >= _LIKE_NAMES) & ~has_other_number,
            "like_kind": np.fromiter(like_kinds, bool),
            "same_group": first["group"] == second["group"],
        }
    )


def _described(places: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """Return some rows of a table of places, with their names folded, and the digits of those."""
    table = places[["lat", "lon", "name", "kind", "group"]].iloc[rows].reset_index(drop=True)
    codes, names = table["name"].factorize()
    folded = np.array([spelling.fold(name) for name in names.tolist()], object)
    digits = np.array([re.sub(r"\D", "", name) for name in folded], object)
    return table.assign(name=folded[codes], digits=digits[codes])


def _is_variety(kind: str, other: str) -> bool:
    """Whether two kinds are the same, or one is a variety of the other."""
    return kind == other or kind in taxonomy.lineage(other) or other in taxonomy.lineage(kind)
