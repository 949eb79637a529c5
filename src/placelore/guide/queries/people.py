"""Who is asking: users by their ids, or a newcomer by what is said of them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from placelore.errors import InputError, UnknownIdError, did_you_mean
from placelore.guide.data.ids import as_ids, listed_ids
from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.methods.friends import common_places

NEWCOMER = "newcomer"
_HOW = (
    "Describe a newcomer, without an id, by any of a few visits, friends and a location: --visited ID,ID"
    " --friends ID,ID --near LAT,LON (in Python: visited=[...], friends=[...], near=(lat, lon))."
)


def user_rows(data: Interactions, ids: list[str], advice: str = _HOW) -> np.ndarray:
    """The error for an unknown id suggests none: other people's ids are not to be found by trying."""
    for name in ids:
        if name not in data.user_rows:
            raise UnknownIdError(f"This guide has no user {name!r}. {advice}")
    return np.array([data.user_rows[name] for name in ids], np.int32)


def place_rows(
    data: Interactions, given: Any, role: str, notes: list[str], needed: bool = False
) -> np.ndarray:
    """The rows of some ids, or of a table's ``place_id``. Unknown ones get a note. If ``needed``, one must be known."""
    if isinstance(given, pd.DataFrame):
        if "place_id" not in given:
            raise InputError(f"A table of places {role} needs a place_id column.")
        given = given["place_id"]
    known = data.places.rows
    ids = listed_ids(given, known)
    unknown = [name for name in ids if name not in known]
    if unknown and needed and len(unknown) == len(ids):
        hint = did_you_mean(unknown[0], data.places.ids[data.places.recommendable])
        raise UnknownIdError(
            f"This guide has no place {unknown[0]!r}.{hint} `placelore update` adds places."
        )
    if unknown:
        notes.append(
            f"{len(unknown):,} of the places {role} are not in this guide, such as {unknown[0]!r}."
        )
    return np.array([known[name] for name in ids if name in known], np.int32)


def described(
    data: Interactions,
    user: Any,
    visited: Any,
    friends: Any,
    notes: list[str],
    otherwise: bool = False,
) -> tuple[str, Person, np.ndarray]:
    """A newcomer, or a known user with further visits and friends: the name to show, the person, and those visits.

    Anyone can claim a visit. So a home says nothing here, and a place with one or two visitors only where and what it
    is: to follow its visitors would show where they go. ``otherwise``: the query describes the person in another way.
    """
    users = as_ids(user)
    if len(users) > 1:
        raise InputError("Visits and friends describe one person. Name one user or none.")
    name, nothing = users[0] if users else NEWCOMER, np.zeros(0, np.float32)
    before = (
        data.person(int(user_rows(data, users)[0]))
        if users
        else Person(-1, np.zeros(0, np.int32), nothing, nothing)
    )
    ties = user_rows(
        data,
        listed_ids(friends, data.user_rows),
        "A friend must be in the visits or the friendships.",
    )
    given = place_rows(
        data, visited, "visited", notes, needed=not (users or len(ties) or otherwise)
    )
    if not (users or len(given) or len(ties) or otherwise):
        raise InputError(
            f"Say whom to recommend for: a user's id, or --all (in Python: all_users=True). {_HOW}"
        )
    followed = data.followable[given] | np.isin(given, before.places)
    places, hints = given[followed], np.unique(given[~followed & ~data.places.homes[given]])
    merged, at = np.unique(np.concatenate([before.places, places]), return_inverse=True)
    counts = np.bincount(at, np.concatenate([before.counts, np.ones(len(places))])).astype(
        np.float32
    )
    ages = np.zeros(len(merged), np.float32)
    ages[at[: len(before.places)]] = before.ages
    ages[at[len(before.places) :]] = 0
    named_friends = len(ties) > 0
    ties = np.union1d(before.friends, ties[ties != before.user])
    if named_friends and not len(common_places(data, ties).places):
        notes.append(
            "Friends count only at places that three or more of them went to, and there are none."
        )
    return (
        name,
        replace(before, places=merged, counts=counts, ages=ages, friends=ties, hints=hints),
        given,
    )
