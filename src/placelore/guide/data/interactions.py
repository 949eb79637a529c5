"""Users, places, visits and friendships, by row number."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from placelore.guide.data.clock import Clock
from placelore.guide.data.events import Events
from placelore.guide.data.places import Places
from placelore.guide.data.ragged import Rows, scatter
from placelore.guide.data.records import Records
from placelore.storage import replace, saved
from placelore.text import TEXT

FEWEST_PEOPLE = 3  # No answer tells of what fewer people than this did.
NO_ROW = -1  # It stands for a user or a place that the guide does not have.


def _no_rows() -> np.ndarray:
    return np.zeros(0, np.int32)


@dataclass(frozen=True)
class Person:
    """Someone to recommend for.

    Attributes:
        user: Their row among the users, or ``NO_ROW`` for a newcomer.
        places: The places that they have been to.
        counts: How often they went to each.
        ages: Days from their latest visit to each to the end of the log, or NaN.
        friends: The rows of their friends.
        hints: Further places, of which only the position and the category count. Following
            their few visitors would show where those people go.
        when: The local day and hour that a list is for.
        everything: Whether the list may hold any place, and is only to be accurate.
    """

    user: int
    places: np.ndarray
    counts: np.ndarray
    ages: np.ndarray
    friends: np.ndarray = field(default_factory=_no_rows)
    hints: np.ndarray = field(default_factory=_no_rows)
    when: float | None = None
    everything: bool = False

    @classmethod
    def nobody(cls, **known: Any) -> "Person":
        """A newcomer without visits, and with any of the other attributes."""
        return cls(NO_ROW, _no_rows(), np.zeros(0, np.float32), np.zeros(0, np.float32), **known)

    @property
    def is_newcomer(self) -> bool:
        return self.user == NO_ROW


@dataclass(frozen=True)
class Timeline:
    """Each user's visits that have a time, in its order."""

    visits: Rows
    days: np.ndarray


def _timeline(events: Events, n_users: int) -> Timeline:
    days = np.full(len(events), np.nan) if events.days is None else events.days
    order = np.lexsort((days, events.users))
    order = order[np.isfinite(days[order])]
    return Timeline(Rows.of(events.users[order], events.places[order], n_users), days[order])


def _by_pair(events: Events, n_users: int) -> dict[str, Any]:
    """The fields ``visits``, ``counts`` and ``ages``, which sum the events up."""
    firsts = events.firsts
    pairs = events
    counts = events.counts
    if len(firsts) < len(events):
        pairs = events.only(firsts)
        counts = np.add.reduceat(events.counts, firsts)

    ages = None
    if events.days is not None and events.period is not None:
        start, end = events.period
        latest = np.fmax.reduceat(events.days, firsts)
        ages = (end - latest.clip(start, end)).astype(np.float32)
    return {"visits": Rows.of(pairs.users, pairs.places, n_users), "counts": counts, "ages": ages}


@saved("guide.interactions")
class Interactions:
    """All that a method learns from.

    Attributes:
        users: ``user_id``.
        places: The places.
        friends: Each user's friends.
        events: The visits one by one.
        visits: Each user's places, in rising order. It has a value for each pair.
        counts: How many visits each pair has.
        ages: Days from each pair's latest visit to the end of the log. None without times.
        disliked: Each user's places whose latest rating is low. They are not among the events.
        zone: The time zone, if one was given for all places.
        dated: Whether the days are real dates. Otherwise they count from an unknown moment.
        records: What only an update needs.
    """

    users: pd.DataFrame
    places: Places
    friends: Rows
    events: Events
    visits: Rows
    counts: np.ndarray
    ages: np.ndarray | None
    disliked: Rows
    zone: str | None = None
    dated: bool = True
    records: Records = field(default_factory=Records)

    @classmethod
    def of(
        cls, users: pd.DataFrame, places: Places, friends: Rows, events: Events, **more: Any
    ) -> "Interactions":
        """From the events, and any of the attributes after ``ages``."""
        return cls(users, places, friends, events, **_by_pair(events, len(users)), **more)

    @classmethod
    def empty(cls) -> "Interactions":
        """What a fit starts from."""
        users = pd.DataFrame({"user_id": []}, dtype=TEXT)
        nothing = Rows.of(_no_rows(), _no_rows(), 0)
        return cls.of(users, Places.of(pd.DataFrame()), nothing, Events.empty(), disliked=nothing)

    def with_events(self, events: Events) -> "Interactions":
        """The same users and places, with other events."""
        return replace(self, events=events, **_by_pair(events, len(self.users)))

    def only(self, keep: np.ndarray) -> "Interactions":
        """The same users and places, with some of the events."""
        return self.with_events(self.events.only(keep))

    def all_visits(self) -> Events:
        """The events, and after them the visits that a low rating has set aside."""
        return Events.joined(self.events, self.records.set_aside or Events.empty())

    def all_ratings(self) -> Events:
        """Each pair's latest rating. A guide of format 2 knows only which were low."""
        if self.records.ratings is not None:
            return self.records.ratings
        lowest = np.full(len(self.disliked.values), -np.inf, np.float32)
        return Events(self.disliked.owners(), self.disliked.values, lowest, None)

    @property
    def rating_scale(self) -> tuple[float, float] | None:
        """The worst rating and the best. None if the guide has had no ratings."""
        return self.records.rating_scale

    @property
    def clock(self) -> Clock | None:
        """None unless the visits have dates."""
        return Clock(self.places, self.zone) if self.dated and self.ages is not None else None

    @cached_property
    def timeline(self) -> Timeline:
        return _timeline(self.events, self.n_users)

    def timeline_of(self, user: int) -> tuple[np.ndarray, np.ndarray]:
        """One user's places and days, in order of time."""
        first, end = self.events.users.searchsorted(np.array([user, user + 1], np.int32))
        events = self.events.only(slice(first, end))
        as_only_user = replace(events, users=np.zeros_like(events.users))
        timeline = _timeline(as_only_user, n_users=1)
        return timeline.visits.values, timeline.days

    @cached_property
    def n_users(self) -> int:
        return len(self.visits)

    @cached_property
    def n_places(self) -> int:
        return len(self.places.categories)

    @cached_property
    def user_ids(self) -> np.ndarray:
        return self.users["user_id"].to_numpy(object)

    @cached_property
    def user_rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.user_ids)}

    @cached_property
    def visitors(self) -> np.ndarray:
        """How many people have been to each place."""
        return np.bincount(self.visits.values, minlength=self.n_places)

    @cached_property
    def low_ratings(self) -> np.ndarray:
        """How many people have rated each place low."""
        return np.bincount(self.disliked.values, minlength=self.n_places)

    @cached_property
    def followable(self) -> np.ndarray:
        """The places from which a query may follow visitors to other places.

        A home is none of them, nor is a place that few went to.
        """
        few = (self.visitors > 0) & (self.visitors < FEWEST_PEOPLE)
        return ~self.places.homes & ~few

    @cached_property
    def visitors_of(self) -> Rows:
        """Each place's visitors, shuffled, so that the first few are a fair sample."""
        users = np.argsort(scatter(np.arange(self.n_users))).astype(np.int32)
        places, lengths = self.visits.gather(users)
        # Sorting each place together with its position is a stable sort, and a faster one.
        keys = np.sort((places.astype(np.int64) << 32) | np.arange(len(places)))
        by_place = keys & 0xFFFFFFFF
        return Rows.of(places, users.repeat(lengths)[by_place], self.n_places)

    def person(self, user: int) -> Person:
        """Gather what the log knows of the user of this row."""
        span = self.visits.span(user)
        places = self.visits.values[span]
        ages = np.full(len(places), np.nan, np.float32) if self.ages is None else self.ages[span]
        return Person(user, places, self.counts[span], ages, self.friends[user])
