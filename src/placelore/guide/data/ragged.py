"""Rows of unequal length in two flat arrays: the CSR layout, without the cost of importing SciPy."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from placelore.storage import saved

if TYPE_CHECKING:
    from scipy import sparse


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
        """From (row, value) pairs in any order. Each row holds its distinct values, in rising order."""
        keys = np.sort((rows.astype(np.int64) << 32) | values.astype(np.int64))
        keys = keys[run_starts(keys)]
        return cls.of(keys >> 32, keys & 0xFFFFFFFF, count)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> np.ndarray:
        return self.values[self.span(row)]

    def span(self, row: int) -> slice:
        return slice(self.offsets[row], self.offsets[row + 1])

    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def owners(self) -> np.ndarray:
        """The row of each value."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths())

    def positions(
        self, rows: np.ndarray, limit: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Where the values of these rows lie, end to end, and how many each row gives: at most its first ``limit``."""
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        if limit is not None:
            lengths = np.minimum(lengths, limit)
        shifts = (starts - lengths.cumsum() + lengths).repeat(lengths)
        shifts += np.arange(len(shifts))
        return shifts, lengths

    def gather(self, rows: np.ndarray, limit: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The values of these rows, end to end, and how many each row gives."""
        positions, lengths = self.positions(rows, limit)
        return self.values.take(positions), lengths

    def take(self, rows: np.ndarray) -> "Rows":
        values, lengths = self.gather(rows)
        return Rows(np.append(0, lengths.cumsum()), values)

    def matrix(self, width: int, values: np.ndarray | None = None) -> "sparse.csr_array":
        """As a SciPy matrix, of ones unless ``values`` are given."""
        from scipy import sparse

        data = (
            np.ones(len(self.values), np.float32)
            if values is None
            else values.astype(np.float32, copy=False)
        )
        return sparse.csr_array(
            (data, self.values, self.offsets.astype(np.int32)), shape=(len(self), width)
        )


def pieces(offsets: np.ndarray, size: int = 40_000) -> list[tuple[int, int]]:
    """Runs of rows with about ``size`` entries each, a row counting as two more."""
    work = offsets + 2 * np.arange(len(offsets))
    cuts = np.unique(
        np.append(np.searchsorted(work, np.arange(0, work[-1], size)), len(offsets) - 1)
    ).tolist()
    return list(pairwise(cuts))


def run_starts(*columns: np.ndarray) -> np.ndarray:
    """Where each run of equal rows starts."""
    new = np.ones(len(columns[0]), bool)
    new[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return new.nonzero()[0]


def largest(scores: np.ndarray, count: int) -> np.ndarray:
    """The positions of the ``count`` highest scores, in rising order of position. Ties go to the earlier."""
    if count >= len(scores):
        return np.arange(len(scores))
    floor = np.partition(scores, -count)[-count]
    chosen = (scores >= floor).nonzero()[0]
    if len(chosen) > count:
        ties = (scores[chosen] == floor).nonzero()[0]
        chosen = np.delete(chosen, ties[count - len(chosen) :])
    return chosen


def ranked(scores: np.ndarray, count: int) -> np.ndarray:
    """The positions of the ``count`` highest scores, best first."""
    chosen = largest(scores, count)
    return chosen[np.argsort(-scores[chosen], kind="stable")]


def scatter(numbers: np.ndarray, salt: int = 0) -> np.ndarray:
    """A fixed number in [0, 1) for each integer, unrelated to their order: for choices that must not follow the ids."""
    z = (numbers.astype(np.uint64) + np.uint64(salt % 2**32 + 1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return (z >> np.uint64(11)) * 2.0**-53


class SparseSums:
    """Sums by id over several lists of ids, in arrays that are only as long as the ids that occur.

    Sums have one more element than ``ids``: a zero at slot -1, where :meth:`find` sends an id that no list holds.
    """

    def __init__(self, size: int, **lists: np.ndarray) -> None:
        joined = np.concatenate(list(lists.values()), dtype=np.intp)
        order, self._slots = np.arange(len(joined), dtype=np.int32), np.full(size, -1, np.int32)
        self._slots[joined] = order
        self.ids = joined.compress(self._slots.take(joined) == order)
        self._slots[self.ids] = order[: len(self.ids)]
        slots, start = self.find(joined), 0
        self.slots: dict[str, np.ndarray] = {}
        for name, ids in lists.items():
            self.slots[name], start = slots[start : start + len(ids)], start + len(ids)

    def sums(self, name: str, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.slots[name], weights, len(self.ids) + 1).astype(float, copy=False)

    def find(self, ids: np.ndarray) -> np.ndarray:
        return self._slots.take(ids).astype(np.intp)
