"""Who is asking: users by their ids, or a newcomer by what a query says of them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from placelore.errors import InputError, UnknownIdError, did_you_mean
from placelore.guide.data.ids import listed_ids
from placelore.guide.data.interactions import Interactions, Person
from placelore.guide.methods.friends import common_places
from placelore.query import Ids, as_ids

NEWCOMER = "newcomer"  # It stands for a user's id in a newcomer's list.
_NEWCOMER_ADVICE = (
    "Describe a newcomer, without an id, by any of a few visits, friends and a location: "
    "--visited ID,ID --friends ID,ID --near LAT,LON "
    "(in Python: visited=[...], friends=[...], near=(lat, lon))."
)
_FRIEND_ADVICE = "A friend must be in the visits or the friendships."


class Described(NamedTuple):
    """One person, as a query describes them.

    Attributes:
        name: Their user id, or ``NEWCOMER``.
        person: What a method may know of them.
        claimed: The rows of all the places that the query says they visited.
    """

    name: str
    person: Person
    claimed: np.ndarray


def user_rows(data: Interactions, ids: list[str], advice: str = _NEWCOMER_ADVICE) -> np.ndarray:
    """Return the rows of some users, or refuse an unknown one with this advice.

    The error suggests no similar id, so that other people's cannot be found by trying.
    """
    for user_id in ids:
        if user_id not in data.user_rows:
            raise UnknownIdError(f"This guide has no user {user_id!r}. {advice}")
    return np.array([data.user_rows[user_id] for user_id in ids], np.int32)


def place_rows(
    data: Interactions,
    given: Ids | pd.DataFrame | None,
    role: str,
    notes: list[str],
    needed: bool = False,
) -> np.ndarray:
    """Return the rows of those of some places that the guide has.

    Args:
        data: The guide's data.
        given: The places' ids, or a table with the column ``place_id``.
        role: What messages say of these places, such as "to exclude".
        notes: The query's notes, which get a line if some places are unknown.
        needed: Whether it is an error if all of them are unknown.
    """
    if isinstance(given, pd.DataFrame):
        if "place_id" not in given:
            raise InputError(f"A table of places {role} needs a place_id column.")
        given = given["place_id"]
    row_by_id = data.places.rows
    ids = listed_ids(given, row_by_id)
    rows = [row_by_id[place_id] for place_id in ids if place_id in row_by_id]
    unknown = [place_id for place_id in ids if place_id not in row_by_id]
    if unknown:
        example = unknown[0]
        if needed and not rows:
            hint = did_you_mean(example, data.places.ids[data.places.recommendable])
            raise UnknownIdError(
                f"This guide has no place {example!r}.{hint} `placelore update` adds places."
            )
        notes.append(
            f"{len(unknown):,} of the places {role} are not in this guide, such as {example!r}."
        )
    return np.array(rows, np.int32)


def described(
    data: Interactions,
    user: Ids | None,
    visited: Ids | pd.DataFrame | None,
    friends: Ids | None,
    notes: list[str],
    otherwise: bool = False,
) -> Described:
    """Put together a newcomer, or a known user with further visits and friends.

    Args:
        data: The guide's data.
        user: One user's id, or none for a newcomer.
        visited: The places that the person is said to have visited.
        friends: The users who are said to be their friends.
        notes: The query's notes, which get a line for what could not be used.
        otherwise: Whether the query describes the person in another way, such as by a position.
            Then all of the above may be empty.
    """
    ids = as_ids(user)
    if len(ids) > 1:
        raise InputError("Visits and friends describe one person. Name one user or none.")
    name = NEWCOMER
    person = Person.nobody()
    if ids:
        name = ids[0]
        rows = user_rows(data, ids)
        person = data.person(int(rows[0]))

    friend_ids = listed_ids(friends, data.user_rows)
    friend_rows = user_rows(data, friend_ids, _FRIEND_ADVICE)
    needs_visits = not (ids or friend_ids or otherwise)
    claimed = place_rows(data, visited, "visited", notes, needed=needs_visits)
    if needs_visits and not len(claimed):
        raise InputError(
            "Say whom to recommend for: a user's id, or --all (in Python: all_users=True). "
            f"{_NEWCOMER_ADVICE}"
        )

    person = _with_visits(data, person, claimed)
    others = friend_rows[friend_rows != person.user]
    person = replace(person, friends=np.union1d(person.friends, others))
    if friend_ids and not len(common_places(data, person.friends).places):
        notes.append(
            "Friends count only at places that three or more of them went to, and there are none."
        )
    return Described(name, person, claimed)


def _with_visits(data: Interactions, person: Person, claimed: np.ndarray) -> Person:
    """Add a visit to each of these places, as the person's latest.

    Anyone can claim a visit. So a home says nothing here, and a place with one or two visitors is
    only a hint of where and what it is: to follow its visitors would show where they go.
    """
    counts_as_visit = data.followable[claimed] | np.isin(claimed, person.places)
    added = claimed[counts_as_visit]
    is_hint = ~counts_as_visit & ~data.places.homes[claimed]
    hints = np.unique(claimed[is_hint])

    all_places = np.concatenate([person.places, added])
    all_counts = np.concatenate([person.counts, np.ones(len(added))])
    places, positions = np.unique(all_places, return_inverse=True)
    counts = np.bincount(positions, all_counts).astype(np.float32)

    old_positions, added_positions = np.split(positions, [len(person.places)])
    ages = np.zeros(len(places), np.float32)
    ages[old_positions] = person.ages
    ages[added_positions] = 0
    return replace(person, places=places, counts=counts, ages=ages, hints=hints)
