"""Visits one by one, and the stretch of time that they cover."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from placelore.guide.data.ragged import run_starts
from placelore.storage import saved

SECONDS_A_DAY = 86_400

# A time is a stray if it is among the first or last hundredth of a log's, and a long gap parts it
# from the rest. A gap is long if it exceeds all three of the limits below.
_STRAY_SHARE = 0.01
_GAP_DAYS = 1.0
_GAP_SHARE_OF_LOG = 0.02
_GAP_IN_MEAN_GAPS = 20
_FEWEST_TIMES = 20  # With fewer, a log has no usual pace to go by.


def pair_keys(users: np.ndarray, places: np.ndarray) -> np.ndarray:
    """One number for each pair of a user and a place. It sorts by user, and then by place."""
    return (users.astype(np.int64) << 32) | places


@saved("guide.events")
class Events:
    """The visits one by one, sorted by user, place and day.

    Attributes:
        users: The row of each visit's user.
        places: The row of its place.
        counts: How many visits it stands for.
        days: Days since 1970 in local time, or NaN. None if no visit has a time.
        utc_offsets: The seconds that were added to a time in UTC to make it local. NaN for a time
            that was given as local, and None if all were.
    """

    users: np.ndarray
    places: np.ndarray
    counts: np.ndarray
    days: np.ndarray | None
    utc_offsets: np.ndarray | None = None

    @classmethod
    def empty(cls) -> "Events":
        return cls(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32), None)

    @classmethod
    def joined(cls, *parts: "Events") -> "Events":
        """Several lists of events end to end, and so no longer sorted."""
        filled = [part for part in parts if len(part)]
        if len(filled) <= 1:
            return filled[0] if filled else cls.empty()
        lengths = [len(part) for part in filled]
        return cls(
            np.concatenate([part.users for part in filled]),
            np.concatenate([part.places for part in filled]),
            np.concatenate([part.counts for part in filled]),
            _joined_or_nan([part.days for part in filled], lengths),
            _joined_or_nan([part.utc_offsets for part in filled], lengths),
        )

    def __len__(self) -> int:
        return len(self.users)

    def only(self, keep: np.ndarray | slice) -> "Events":
        """The events that a mask, a slice or some positions select."""
        days = None if self.days is None else self.days[keep]
        utc_offsets = None if self.utc_offsets is None else self.utc_offsets[keep]
        return Events(self.users[keep], self.places[keep], self.counts[keep], days, utc_offsets)

    def renumbered(self, user_rows: np.ndarray, place_rows: np.ndarray) -> "Events":
        """The events with each old row replaced by its new one. A new row of -1 drops them."""
        users = user_rows[self.users].astype(np.int32, copy=False)
        places = place_rows[self.places].astype(np.int32, copy=False)
        moved = Events(users, places, self.counts, self.days, self.utc_offsets)
        kept = (users >= 0) & (places >= 0)
        return moved if kept.all() else moved.only(kept)

    def pairs(self) -> np.ndarray:
        """The key of each event's user and place."""
        return pair_keys(self.users, self.places)

    def moments(self) -> np.ndarray:
        """The days as numbers that sort. A visit without a time is the earliest."""
        if self.days is None:
            return np.broadcast_to(-np.inf, len(self))
        return np.where(np.isnan(self.days), -np.inf, self.days)

    @cached_property
    def firsts(self) -> np.ndarray:
        """The position of each (user, place) pair's first event."""
        return run_starts(self.users, self.places)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """A value for each event, from one for each pair."""
        events_a_pair = np.diff(self.firsts, append=len(self))
        return values.repeat(events_a_pair)

    @cached_property
    def period(self) -> tuple[float, float] | None:
        """The first and last day of the log, stray dates aside. None if no visit has a time.

        How recent every visit is counts from the last day, so one wrong date must not move it.
        """
        days = np.zeros(0) if self.days is None else self.days[np.isfinite(self.days)]
        if not len(days):
            return None
        if len(days) < _FEWEST_TIMES:
            return float(days.min()), float(days.max())

        tail = int(np.ceil(_STRAY_SHARE * len(days)))
        # Only the two tails need sorting. Each is put in order from the middle of the log outward.
        days.partition([tail, len(days) - 1 - tail])
        early = np.sort(days[: tail + 1])[::-1]
        late = np.sort(days[-1 - tail :])
        length = late[0] - early[0]
        long_gap = max(
            _GAP_DAYS, _GAP_SHARE_OF_LOG * length, _GAP_IN_MEAN_GAPS * length / len(days)
        )
        return _last_before_gap(early, long_gap), _last_before_gap(late, long_gap)


def _last_before_gap(days: np.ndarray, long_gap: float) -> float:
    """The last of some days, which lead outward from a log, that no long gap cuts off."""
    gaps = np.flatnonzero(np.abs(np.diff(days)) > long_gap)
    return float(days[gaps[0]] if len(gaps) else days[-1])


def _joined_or_nan(columns: Sequence[np.ndarray | None], lengths: list[int]) -> np.ndarray | None:
    """Columns end to end, with NaN for one that is absent. None if all are."""
    if all(column is None for column in columns):
        return None
    parts = []
    for column, length in zip(columns, lengths, strict=True):
        parts.append(np.full(length, np.nan, np.float32) if column is None else column)
    return np.concatenate(parts)
