"""Knowing a table by its rows, whatever their order, line endings and format.

Each parsed row is hashed, and the hashes are added up, so that their order does not matter and
nothing is held in memory. A *fingerprint* is a hash of that sum. So one who holds fingerprints can
check a guess at all the rows of one, but can neither look a row up nor subtract one from another.
"""

import hashlib
import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

SEEN = "seen before, so it is not counted again"
FEWEST_ROWS = 10  # Fewer rows than this may agree with a part of another table by chance.

_PEOPLE_NAMED = 3  # A sum keeps the hashes of this many users, which is all the privacy rule needs.
_MODULUS = 2**64  # Sums of hashes wrap round here, as NumPy's uint64 does.
_HEX_DIGITS = 20  # A fingerprint is this long.
_NO_DAY = np.iinfo(np.int64).min  # NumPy stores a missing time as this number.
# These columns are not hashed. The kind of an edge is only the name of its file.
_NOT_OF_THE_ROW = ("kind",)


def fingerprint(frames: Iterable[pd.DataFrame]) -> str:
    """The fingerprint of the rows of some parsed batches."""
    total = RowSum()
    for frame in frames:
        total += RowSum(len(frame), int(_row_hashes(frame).sum()))
    return total.fingerprint


@dataclass(frozen=True)
class RowSum:
    """Some rows, added up."""

    rows: int = 0
    hashes: int = 0
    users: frozenset[int] = frozenset()  # The hashes of a few of the users that they name.
    anonymous: float = 0  # How many trips or texts the rows without a user stand for.

    def __add__(self, other: "RowSum") -> "RowSum":
        return RowSum(
            self.rows + other.rows,
            (self.hashes + other.hashes) % _MODULUS,
            frozenset(sorted(self.users | other.users)[:_PEOPLE_NAMED]),
            self.anonymous + other.anonymous,
        )

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(f"{self.rows} {self.hashes}".encode()).hexdigest()[:_HEX_DIGITS]

    @property
    def people(self) -> float:
        """At least so many people made the rows. A row without a user counts as a person."""
        return len(self.users) + self.anonymous


@dataclass(frozen=True)
class Recurring:
    """The rows of a table that were counted before: its first ones, and those of some days."""

    leading: int = 0
    days: tuple[int, ...] = ()


@dataclass
class Tally:
    """The sums of a table's rows as they stream by: of all of them, and of each day's.

    Attributes:
        recurring: The rows to leave out, if an earlier pass found any.
        earlier: The number of rows of each table that was counted before, by its fingerprint.
        matches: Those of them that this table starts with, one after another.
        leading: How many rows those are.
    """

    recurring: Recurring = Recurring()
    earlier: Mapping[str, int] = field(default_factory=dict)
    whole: RowSum = RowSum()
    days: dict[int, RowSum] = field(default_factory=dict)
    matches: list[str] = field(default_factory=list)
    leading: int = 0

    def __post_init__(self) -> None:
        self._sizes = {rows for rows in self.earlier.values() if rows >= FEWEST_ROWS}
        # A *stretch* is some consecutive rows, as many as an earlier table has, so it could be that
        # table. This heap has for each the row that it ends after, its length, and the sum of the
        # hashes above it. At first, all of them start at the top.
        self._stretches = sorted((size, size, 0) for size in self._sizes)

    def add(self, frame: pd.DataFrame) -> np.ndarray:
        """Take in the next parsed rows. Gives a mask of those to leave out."""
        hashes = _row_hashes(frame)
        days = np.full(len(frame), _NO_DAY)
        if "time" in frame:
            days = frame["time"].to_numpy("datetime64[D]").view(np.int64)
        positions = self.whole.rows + np.arange(len(frame))
        self._match_stretches(hashes)
        for day, rows in _sums_by_day(frame, hashes, days).items():
            self.whole += rows
            if day != _NO_DAY:
                self.days[day] = self.days.get(day, RowSum()) + rows
        return (positions < self.recurring.leading) | np.isin(days, self.recurring.days)

    def _match_stretches(self, hashes: np.ndarray) -> None:
        """Find the earlier tables that end in this batch, as they do in an export that grows."""
        start = self.whole.rows
        running = np.cumsum(hashes)
        while self._stretches:
            end, size, above = self._stretches[0]  # The stretch that ends first.
            if end > start + len(hashes):
                break
            heapq.heappop(self._stretches)
            # The sum down to its last row, less the sum above it, is the sum of its own rows.
            total = self.whole.hashes + int(running[end - start - 1])
            mark = RowSum(size, (total - above) % _MODULUS).fingerprint
            if mark in self.earlier:
                self.matches.append(mark)
                if end > self.leading:
                    self.leading = end
                    # Another earlier table may start right after this one.
                    for following in self._sizes:
                        heapq.heappush(self._stretches, (end + following, following, total))


def _sums_by_day(frame: pd.DataFrame, hashes: np.ndarray, days: np.ndarray) -> dict[int, RowSum]:
    """The sum of each day's rows in a batch. A day is a number of days since 1970."""
    codes, distinct = pd.factorize(days)
    totals = np.zeros(len(distinct), np.uint64)
    np.add.at(totals, codes, hashes)

    users = np.zeros(len(frame), np.uint64)
    if "user_id" in frame:
        users = _cell_hashes(frame["user_id"])
    named = pd.DataFrame({"day": codes, "user": users})[users != 0].drop_duplicates()
    named = named.groupby("day").head(_PEOPLE_NAMED)
    users_of: defaultdict[int, set[int]] = defaultdict(set)
    for code, user in zip(named["day"].tolist(), named["user"].tolist(), strict=True):
        users_of[code].add(user)

    amounts = np.ones(len(frame))
    for name in frame.columns.intersection(["count", "weight"]):
        amounts = np.maximum(frame[name].to_numpy(np.float64), 1)
    anonymous = np.bincount(codes, np.where(users == 0, amounts, 0))
    rows = np.bincount(codes)
    sums = {}
    for code, day in enumerate(distinct.tolist()):
        sums[day] = RowSum(
            rows=int(rows[code]),
            hashes=int(totals[code]),
            users=frozenset(users_of[code]),
            anonymous=float(anonymous[code]),
        )
    return sums


def _row_hashes(frame: pd.DataFrame) -> np.ndarray:
    """A hash of each row. Saved fingerprints depend on it, so it must never change."""
    total = np.zeros(len(frame), np.uint64)
    for name in frame.columns.difference(_NOT_OF_THE_ROW):
        cells = _cell_hashes(frame[name])
        # A blank cell adds nothing, so a column that a table lacks is the same as an empty one.
        if cells.any():
            # The column's name is mixed in, so that a value in another column hashes differently.
            salt = pd.util.hash_array(np.array([name], object))
            total += np.where(cells == 0, cells, pd.util.hash_array(cells ^ salt))
    return pd.util.hash_array(total)


def _cell_hashes(cells: pd.Series) -> np.ndarray:
    """A number for each cell, which is 0 for a blank.

    Whatever a round trip through another format may change is taken off first: fractions of a
    second, digits beyond float32, carriage returns and a final ``.0``. Times and numbers stand as
    their own bits plus 1, so that a zero differs from a blank.
    """
    if pd.api.types.is_datetime64_any_dtype(cells):
        seconds = cells.to_numpy("datetime64[s]")
        return np.where(np.isnat(seconds), np.uint64(0), seconds.view(np.uint64) + np.uint64(1))
    if pd.api.types.is_bool_dtype(cells):
        return cells.to_numpy(np.uint64)
    if pd.api.types.is_numeric_dtype(cells):
        numbers = cells.to_numpy(np.float32) + np.float32(0)  # Adding makes -0 into 0.
        bits = numbers.view(np.uint32).astype(np.uint64)
        return np.where(np.isnan(numbers), np.uint64(0), bits + np.uint64(1))
    codes, distinct = cells.factorize(use_na_sentinel=False)
    texts = pd.Series(distinct).astype("string[pyarrow]").fillna("")
    texts = texts.str.replace("\r", "", regex=False).str.removesuffix(".0")
    hashes = pd.util.hash_array(texts.to_numpy(object), categorize=False)
    return np.where(texts == "", np.uint64(0), hashes)[codes]
