"""Users, places, visits and friendships, by row number."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from placelore.guide.data.clock import Clock
from placelore.guide.data.places import Places
from placelore.guide.data.ragged import Rows, run_starts, scatter
from placelore.storage import replace, saved

FEWEST_PEOPLE = 3  # What fewer did is never told to anyone else.


@dataclass(frozen=True)
class Person:
    """Someone to recommend for: a row of the users, or a newcomer (``user`` is -1)."""

    user: int
    places: np.ndarray
    counts: np.ndarray
    ages: (
        np.ndarray
    )  # Days from each place's latest visit to the end of the log; NaN where unknown.
    friends: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int32))
    hints: np.ndarray = field(
        default_factory=lambda: np.zeros(0, np.int32)
    )  # Only their position and category count.
    when: float | None = None  # The local day and hour that a list is for.
    everything: bool = False  # The list may hold any place, and is only to be accurate.

    @classmethod
    def nobody(cls, **known: Any) -> "Person":
        """A newcomer without visits."""
        return cls(
            -1, np.zeros(0, np.int32), np.zeros(0, np.float32), np.zeros(0, np.float32), **known
        )


@saved("guide.events")
class Events:
    """The visits one by one, sorted by user, place and day."""

    users: np.ndarray
    places: np.ndarray
    counts: np.ndarray
    days: np.ndarray | None  # Since 1970, in local time; NaN where a row has none.

    def only(self, keep: np.ndarray | slice) -> "Events":
        days = None if self.days is None else self.days[keep]
        return Events(self.users[keep], self.places[keep], self.counts[keep], days)

    @cached_property
    def firsts(self) -> np.ndarray:
        """The position of each (user, place) pair's first event."""
        return run_starts(self.users, self.places)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """A value for each event, from one for each pair."""
        return values.repeat(np.diff(self.firsts, append=len(self.users)))


@dataclass(frozen=True)
class Timeline:
    """Each user's visits that have a time, in its order."""

    visits: Rows
    days: np.ndarray


def _timeline(events: Events, n_users: int) -> Timeline:
    days = np.full(len(events.users), np.nan) if events.days is None else events.days
    order = np.lexsort((days, events.users))
    order = order[np.isfinite(days[order])]
    return Timeline(Rows.of(events.users[order], events.places[order], n_users), days[order])


def _by_pair(events: Events, n_users: int) -> dict[str, Any]:
    firsts, ages = events.firsts, None
    pairs = events if len(firsts) == len(events.users) else events.only(firsts)
    counts = events.counts if pairs is events else np.add.reduceat(events.counts, firsts)
    if events.days is not None and np.isfinite(events.days).any():
        ages = (np.nanmax(events.days) - np.fmax.reduceat(events.days, firsts)).astype(np.float32)
    return {"visits": Rows.of(pairs.users, pairs.places, n_users), "counts": counts, "ages": ages}


@saved("guide.interactions")
class Interactions:
    users: pd.DataFrame  # user_id
    places: Places
    friends: Rows
    events: Events
    visits: (
        Rows  # Each user's places, in rising order. These three sum the events up, pair by pair.
    )
    counts: np.ndarray
    ages: np.ndarray | None
    disliked: Rows  # Each user's places with a low rating. They are not among the events.
    best_rating: float = 1
    zone: str | None = None  # If one was given for all places.
    dated: bool = True  # Otherwise the days count from an unknown moment.

    @classmethod
    def of(
        cls, users: pd.DataFrame, places: Places, friends: Rows, events: Events, **more: Any
    ) -> "Interactions":
        return cls(users, places, friends, events, **_by_pair(events, len(users)), **more)

    def with_events(self, events: Events) -> "Interactions":
        return replace(self, events=events, **_by_pair(events, len(self.users)))

    def only(self, keep: np.ndarray) -> "Interactions":
        """The same users and places, with some of the events."""
        return self.with_events(self.events.only(keep))

    @property
    def clock(self) -> Clock | None:
        """None unless the visits have dates."""
        return Clock(self.places, self.zone) if self.dated and self.ages is not None else None

    @cached_property
    def timeline(self) -> Timeline:
        return _timeline(self.events, self.n_users)

    def timeline_of(self, user: int) -> tuple[np.ndarray, np.ndarray]:
        """One user's places and days, in order of time."""
        own = self.events.only(
            slice(*self.events.users.searchsorted(np.array([user, user + 1], np.int32)))
        )
        timeline = _timeline(replace(own, users=own.users * 0), 1)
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
    def critics(self) -> np.ndarray:
        """How many people have rated each place low."""
        return np.bincount(self.disliked.values, minlength=self.n_places)

    @cached_property
    def leads(self) -> np.ndarray:
        """The places from which a query may follow visitors to other places: not a home, nor one that few went to."""
        return ~self.places.homes & ((self.visitors == 0) | (self.visitors >= FEWEST_PEOPLE))

    @cached_property
    def guests(self) -> Rows:
        """Each place's visitors, in an order unrelated to their ids, so that the first few are a fair sample."""
        users = np.argsort(scatter(np.arange(self.n_users))).astype(np.int32)
        places, lengths = self.visits.gather(users)
        keys = np.sort((places.astype(np.int64) << 32) | np.arange(len(places)))
        return Rows.of(places, users.repeat(lengths)[keys & 0xFFFFFFFF], self.n_places)

    def person(self, user: int) -> Person:
        span = self.visits.span(user)
        places = self.visits.values[span]
        ages = np.full(len(places), np.nan, np.float32) if self.ages is None else self.ages[span]
        return Person(user, places, self.counts[span], ages, self.friends[user])
