"""Rows of unequal length in two flat arrays: the CSR layout, without importing SciPy."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from placelore.storage import saved

if TYPE_CHECKING:
    from scipy import sparse

_WORK_OF_A_ROW = 2  # Starting on a row is counted as this many of its entries.


@saved("guide.rows")
class Rows:
    """Row r is ``values[offsets[r]:offsets[r + 1]]``."""

    offsets: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, values: np.ndarray, count: int) -> "Rows":
        """From values that are in the order of their rows, and the row of each."""
        offsets = np.zeros(count + 1, np.int64)
        np.cumsum(np.bincount(rows, minlength=count), out=offsets[1:])
        return cls(offsets, values.astype(np.int32, copy=False))

    @classmethod
    def of_pairs(cls, rows: np.ndarray, values: np.ndarray, count: int) -> "Rows":
        """From (row, value) pairs in any order. Each row gets its distinct values, sorted."""
        # A key has the row in its upper half, and the value in its lower.
        keys = np.sort((rows.astype(np.int64) << 32) | values.astype(np.int64))
        keys = keys[run_starts(keys)]
        return cls.of(keys >> 32, keys & 0xFFFFFFFF, count)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> np.ndarray:
        return self.values[self.span(row)]

    def span(self, row: int) -> slice:
        """Where one row lies among the values."""
        return slice(self.offsets[row], self.offsets[row + 1])

    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def owners(self) -> np.ndarray:
        """The row of each value."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths())

    def positions(
        self, rows: np.ndarray, limit: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Where the values of these rows lie, end to end, and how many each row gives.

        With a ``limit``, a row gives at most its first so many.
        """
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        if limit is not None:
            lengths = np.minimum(lengths, limit)
        # A row's values all move by the same amount, from its start here to that in the result.
        starts_in_result = lengths.cumsum() - lengths
        shifts = starts - starts_in_result
        positions = shifts.repeat(lengths)
        positions += np.arange(len(positions))
        return positions, lengths

    def gather(self, rows: np.ndarray, limit: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The values of these rows, end to end, and how many each row gives."""
        positions, lengths = self.positions(rows, limit)
        return self.values.take(positions), lengths

    def take(self, rows: np.ndarray) -> "Rows":
        """These rows, in this order."""
        values, lengths = self.gather(rows)
        return Rows(np.append(0, lengths.cumsum()), values)

    def matrix(self, width: int, values: np.ndarray | None = None) -> "sparse.csr_array":
        """As a SciPy matrix, of ones unless ``values`` are given."""
        from scipy import sparse

        if values is None:
            values = np.ones(len(self.values), np.float32)
        arrays = (values.astype(np.float32, copy=False), self.values, self.offsets.astype(np.int32))
        return sparse.csr_array(arrays, shape=(len(self), width))


def pieces(offsets: np.ndarray, size: int = 40_000) -> list[tuple[int, int]]:
    """Cut rows into (start, stop) ranges of about ``size`` entries each, to share among threads."""
    work_before = offsets + _WORK_OF_A_ROW * np.arange(len(offsets))
    starts = np.searchsorted(work_before, np.arange(0, work_before[-1], size))
    cuts = np.unique(np.append(starts, len(offsets) - 1))
    return list(pairwise(cuts.tolist()))


def run_starts(*columns: np.ndarray) -> np.ndarray:
    """Return the first position, and each at which any column differs from the position before."""
    new = np.ones(len(columns[0]), bool)
    new[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return new.nonzero()[0]


def largest(scores: np.ndarray, count: int) -> np.ndarray:
    """The positions of the ``count`` highest scores, in rising order. Ties go to the earlier."""
    if count >= len(scores):
        return np.arange(len(scores))
    floor = np.partition(scores, -count)[-count]  # The lowest score that is chosen.
    chosen = (scores >= floor).nonzero()[0]
    if len(chosen) > count:
        ties = (scores[chosen] == floor).nonzero()[0]
        surplus = len(chosen) - count
        chosen = np.delete(chosen, ties[-surplus:])
    return chosen


def ranked(scores: np.ndarray, count: int) -> np.ndarray:
    """The positions of the ``count`` highest scores, best first."""
    chosen = largest(scores, count)
    return chosen[np.argsort(-scores[chosen], kind="stable")]


def scatter(numbers: np.ndarray, salt: int = 0) -> np.ndarray:
    """A fixed number in [0, 1) for each integer, for choices that must not follow the ids.

    It is one round of the hash SplitMix64, whose top 53 bits make a float.
    """
    mixed = numbers.astype(np.uint64) + np.uint64(salt % 2**32 + 1)
    mixed *= np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(31)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    return (mixed >> np.uint64(11)) * 2.0**-53


class SparseSums:
    """Sums by id over several lists of ids, in arrays that are only as long as the ids that occur.

    Attributes:
        ids: The distinct ids. An id's position here is its *slot*.
        slots: The slots of each list's ids, by the list's name.
    """

    def __init__(self, size: int, **lists: np.ndarray) -> None:
        """Give slots to the ids in the lists, which are all less than ``size``."""
        joined = np.concatenate(list(lists.values()), dtype=np.intp)
        positions = np.arange(len(joined), dtype=np.int32)

        # Each entry writes its position under its id, and only one write to an id stays. So the
        # entries that find their own position there are the distinct ids, with no need to sort.
        self._slots = np.full(size, -1, np.int32)
        self._slots[joined] = positions
        self.ids = joined.compress(self._slots.take(joined) == positions)
        self._slots[self.ids] = positions[: len(self.ids)]

        slots = self.find(joined)
        self.slots: dict[str, np.ndarray] = {}
        start = 0
        for name, ids in lists.items():
            self.slots[name] = slots[start : start + len(ids)]
            start += len(ids)

    def sums(self, name: str, weights: np.ndarray | None = None) -> np.ndarray:
        """Sum one list's weights by slot. A zero is appended, so that the slot -1 reads as 0."""
        return np.bincount(self.slots[name], weights, len(self.ids) + 1).astype(float, copy=False)

    def find(self, ids: np.ndarray) -> np.ndarray:
        """The slot of each id, or -1 if no list holds it."""
        return self._slots.take(ids).astype(np.intp)
