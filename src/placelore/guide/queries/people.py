"""Who is asking: users by their ids, or a newcomer by what a query says of them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from placelore.errors import InputError, UnknownIdError, did_you_mean
from placelore.guide.data.clock import Clock
from placelore.guide.data.ids import listed_ids
from placelore.guide.data.interactions import NO_ROW, Interactions, Person
from placelore.guide.data.ragged import run_starts
from placelore.guide.methods.friends import common_places
from placelore.inputs.report import listed
from placelore.inputs.sources import Source
from placelore.query import Ids

NEWCOMER = "newcomer"  # It stands for a user's id in the list of someone who has none.
_NEWCOMER_ADVICE = (
    "Describe a newcomer by their visits, with --recent FILE. Or give --visited ID,ID or --friends "
    "(in Python: visited=[...], and so on). A position in --near will do too. Without an id, you "
    "get the popular places."
)


@dataclass(frozen=True)
class Who:
    """Whom a query is for, as the user gave it. ``Guide.recommend`` describes each field."""

    user: Ids | None = None
    visited: Ids | pd.DataFrame | None = None
    friends: Ids | None = None
    recent: Source | None = None
    encoding: str | None = None  # That of the table of recent visits.

    @property
    def is_described(self) -> bool:
        """Whether the query tells of visits or friends, if only that there are none."""
        return any(given is not None for given in (self.visited, self.friends, self.recent))


class Visits(NamedTuple):
    """Some visits of one person, with the local day and hour of each."""

    places: np.ndarray
    days: np.ndarray

    @classmethod
    def none(cls) -> "Visits":
        return cls(np.zeros(0, np.int32), np.zeros(0))

    def merged(self, more: "Visits") -> "Visits":
        """Put these and more in order of time, and then of place. One in both counts once."""
        places = np.append(self.places, more.places).astype(np.int32)
        days = np.append(self.days, more.days)
        order = np.lexsort((places, days))
        distinct = order[run_starts(days[order], places[order])]
        return Visits(places[distinct], days[distinct])


class Asker(NamedTuple):
    """One person, as the guide and a query together describe them.

    Attributes:
        name: The id that the query gives, or ``NEWCOMER``.
        person: What a method may know of them.
        claimed: The rows of all the places that the query says they visited.
        recent: The query's visits with times that the guide lacks, but for others' homes.
    """

    name: str
    person: Person
    claimed: np.ndarray
    recent: Visits

    def timeline(self, data: Interactions) -> Visits:
        """Return all of the person's visits that have a time, in its order."""
        return Visits(*data.timeline_of(self.person.user)).merged(self.recent)


def asker(data: Interactions, who: Who, notes: list[str], has_wishes: bool = False) -> Asker:
    """Put together the one person whom a query is for.

    Args:
        data: The guide's data.
        who: What the query says of them. It may be nothing at all.
        notes: The query's notes, which get a line for what could not be used.
        has_wishes: Whether the query describes the person in another way, such as by a position.
    """
    ids = listed_ids(who.user, data.user_rows)
    if len(ids) > 1:
        raise InputError("Visits and friends describe one person. Name one user or none.")
    check_users(data, ids, notes, are_described=who.is_described or has_wishes)
    name = ids[0] if ids else NEWCOMER
    person = person_of(data, name) if ids else Person.nobody()

    recent = _recent_visits(data, who, ids, person, notes)
    visited = place_rows(data, who.visited, "visited", notes)
    claimed = np.append(recent.places, visited)
    # Visits without a time are taken for the latest.
    days = np.append(recent.days, np.full(len(visited), recent.days.max(initial=0)))
    person = _with_visits(data, person, Visits(claimed, days))
    person = _with_friends(data, person, who.friends, notes)

    is_known = len(person.places) or len(person.hints) or len(person.friends)
    if person.is_newcomer and not is_known and not has_wishes:
        notes.append("Nothing is known of the person, so these are the popular places.")
    return Asker(name, person, claimed, recent)


def person_of(data: Interactions, user_id: str) -> Person:
    """Return what the guide knows of a user, which is nothing if it lacks them."""
    row = data.user_rows.get(user_id, NO_ROW)
    return Person.nobody() if row == NO_ROW else data.person(row)


def check_users(data: Interactions, ids: list[str], notes: list[str], are_described: bool) -> None:
    """Note the unknown users, who are newcomers. If nothing describes them, refuse them.

    An id alone may well be misspelt. No message suggests a similar one, so that other people's
    cannot be found by trying.
    """
    unknown = [user_id for user_id in ids if user_id not in data.user_rows]
    if not unknown:
        return
    if not are_described:
        raise UnknownIdError(f"This guide has no user {unknown[0]!r}. {_NEWCOMER_ADVICE}")
    if len(unknown) == 1:
        notes.append(f"This guide has no user {unknown[0]!r}, so they are taken for a newcomer.")
    else:
        notes.append(
            f"{len(unknown):,} of the users are not in this guide, such as {unknown[0]!r}, and are "
            "taken for newcomers."
        )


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


def _recent_visits(
    data: Interactions, who: Who, ids: list[str], person: Person, notes: list[str]
) -> Visits:
    """Read a table of a person's visits, and keep those that the guide lacks and may use."""
    if who.recent is None:
        return Visits.none()
    from placelore.inputs.options import ReadOptions
    from placelore.inputs.tables.visits import read_recent

    reading = ReadOptions(encoding=who.encoding)
    table = read_recent(who.recent, reading)
    unused = [name for report in reading.reports for name in report.unused]
    if unused:
        notes.append(f"Each recent row counts as a visit. Columns not used: {listed(unused)}.")
    of_others = ~table["user_id"].isin(["", *ids])
    if ids and of_others.any():
        notes.append(f"{of_others.sum():,} of the recent visits are those of other users.")
        table = table[~of_others]

    place_ids = table["place_id"].tolist()
    rows = [data.places.rows.get(place_id, NO_ROW) for place_id in place_ids]
    places = np.array(rows, np.int32)
    unknown = places == NO_ROW
    if unknown.any():
        example = place_ids[unknown.argmax()]
        notes.append(
            f"{unknown.sum():,} of the recent visits are to places that this guide lacks, such as "
            f"{example!r}."
        )

    # A visit to someone else's home is passed over, or the answer would show where that is.
    others_home = data.places.homes[places] & ~np.isin(places, person.places)
    kept = ~unknown & ~others_home
    clock = Clock(data.places, data.zone)
    days = clock.days(table["time"][kept], table["utc"][kept], places[kept])
    visits = Visits.none().merged(Visits(places[kept], days))

    # An app may send a visit that last night's update has brought in already.
    held = set(zip(*data.timeline_of(person.user), strict=True))
    is_new = np.array([visit not in held for visit in zip(*visits, strict=True)], bool)
    return Visits(visits.places[is_new], visits.days[is_new])


def _with_visits(data: Interactions, person: Person, claimed: Visits) -> Person:
    """Add these visits, as the person's latest.

    Anyone can claim a visit. So a home says nothing here, and a place with one or two visitors is
    only a hint of where and what it is: to follow its visitors would show where they go.
    """
    counts_as_visit = data.followable[claimed.places] | np.isin(claimed.places, person.places)
    added = claimed.places[counts_as_visit]
    is_hint = ~counts_as_visit & ~data.places.homes[claimed.places]
    hints = np.unique(claimed.places[is_hint])

    all_places = np.concatenate([person.places, added])
    all_counts = np.concatenate([person.counts, np.ones(len(added))])
    places, positions = np.unique(all_places, return_inverse=True)
    counts = np.bincount(positions, all_counts).astype(np.float32)

    # The first of the added visits is put at the end of the log, and so the later ones beyond it.
    added_days = claimed.days[counts_as_visit]
    added_ages = added_days.min(initial=np.inf) - added_days
    ages = np.full(len(places), np.nan, np.float32)
    np.fmin.at(ages, positions, np.append(person.ages, added_ages).astype(np.float32))
    return replace(person, places=places, counts=counts, ages=ages, hints=hints)


def _with_friends(
    data: Interactions, person: Person, friends: Ids | None, notes: list[str]
) -> Person:
    """Add those of some friends whom the guide knows."""
    ids = list(dict.fromkeys(listed_ids(friends, data.user_rows)))
    unknown = [friend for friend in ids if friend not in data.user_rows]
    if unknown:
        notes.append(
            f"{len(unknown):,} of the friends are not in this guide, such as {unknown[0]!r}."
        )
    rows = np.array(
        [data.user_rows[friend] for friend in ids if friend in data.user_rows], np.int32
    )
    person = replace(person, friends=np.union1d(person.friends, rows[rows != person.user]))
    if len(rows) and not len(common_places(data, person.friends).places):
        notes.append(
            "Friends count only at places that three or more of them went to, and there are none."
        )
    return person
