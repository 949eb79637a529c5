"""Who is asking: users by their ids, or a newcomer by what is said of them."""

from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np

from placelore.errors import InputError, UnknownIdError, did_you_mean
from placelore.guide.data.interactions import Interactions, Person
from placelore.query import Form, Param, listed

NEWCOMER = "newcomer"
_HOW = (
    "Describe a newcomer, without an id, by any of a few visits, friends and a location: --visited ID,ID"
    " --friends ID,ID --near LAT,LON (in Python: visited=[...], friends=[...], near=(lat, lon))."
)

Users = Annotated[Any, Param("Whom to recommend for.", Form.LIST, served=100, argument=True, metavar="[USER]...")]
AllUsers = Annotated[bool, Param("Recommend for everyone.", flags=("--all",), local=True)]
Visited = Annotated[Any, Param("The places that a newcomer has been to.", Form.LIST, metavar="ID,ID")]
Friends = Annotated[Any, Param("A newcomer's friends.", Form.LIST, metavar="ID,ID")]


def as_ids(values: Any) -> list[str]:
    """One id or several, as text. The number 7 is the id "7"."""
    if values is None:
        return []
    many = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    return [
        str(int(value)) if isinstance(value, float | np.floating) and value.is_integer() else str(value).strip()
        for value in (values if many else [values])
    ]


def listed_ids(values: Any, known: dict[str, int]) -> list[str]:
    """As :func:`as_ids`, and parted at their commas unless they are known as they stand."""
    return listed(as_ids(values), known.__contains__)


def rows_of(ids: list[str], known: dict[str, int], kind: str, advice: str = "") -> np.ndarray:
    for name in ids:
        if name not in known:
            raise UnknownIdError(f"This guide has no {kind} {name!r}.{did_you_mean(name, known)}{advice}")
    return np.array([known[name] for name in ids], np.int32)


def user_rows(data: Interactions, ids: list[str]) -> np.ndarray:
    return rows_of(ids, data.user_rows, "user", f" {_HOW}")


def described(data: Interactions, users: list[str], visited: Any, friends: Any, located: bool) -> tuple[str, Person]:
    """A newcomer, or a known user with further visits and friends; and the name to show for them."""
    places = rows_of(
        listed_ids(visited, data.places.rows), data.places.rows, "place", " Add a new place to the guide first."
    )
    ties = rows_of(
        listed_ids(friends, data.user_rows),
        data.user_rows,
        "user",
        " A friend must be in the visits or the friendships.",
    )
    if len(users) > 1:
        raise InputError("Visits and friends describe one person. Name one user or none.")
    if not (users or len(places) or len(ties) or located):
        raise InputError(f"Say whom to recommend for: a user's id, or --all (in Python: all_users=True). {_HOW}")
    name, nothing = users[0] if users else NEWCOMER, np.zeros(0, np.float32)
    before = data.person(int(user_rows(data, users)[0])) if users else Person(-1, places[:0], nothing, nothing)
    merged, at = np.unique(np.concatenate([before.places, places]), return_inverse=True)
    counts = np.bincount(at, np.concatenate([before.counts, np.ones(len(places))])).astype(np.float32)
    ages = np.zeros(len(merged), np.float32)
    ages[at[: len(before.places)]] = before.ages
    ages[at[len(before.places) :]] = 0
    ties = np.union1d(before.friends, ties[ties != before.user])
    return name, Person(before.user, merged, counts, ages, ties)
