"""Counting texts. Counts add up, so texts can be read in any order and anywhere."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.inputs.parsing.times import hour_of_week, timezone_at
from placelore.kernels.counting import keep_smallest, pair_counts
from placelore.linalg import matrix_of, row_numbers
from placelore.spatial import grid
from placelore.text.bags import bags
from placelore.text.tokens import Tokeniser

FINE = 12  # H3 cells about 20 m across: mostly one venue each.
MIN_TEXTS = 3  # Distinct texts that a word needs, and texts that a cell needs.
_NOBODY = np.iinfo(np.uint64).max
_HOUR_BITS = np.uint64(0xFF)  # Unused, and all ones, in the index of a cell of this resolution.


@dataclass(frozen=True)
class WordCounts:
    """Word counts by *slot*: a fine cell in one hour of the week."""

    words: pd.Index
    spellings: pd.Series
    witnesses: np.ndarray  # Words × MIN_TEXTS: the smallest hashes of the texts that hold the word.
    slots: np.ndarray
    slot_texts: np.ndarray
    counts: sparse.csr_array  # Slots × words.
    pairs: sparse.csr_array  # Words × words, above the diagonal.
    reviews: sparse.csr_array  # Places × words.
    points: pd.DataFrame  # lat, lon, cell, texts
    left_out: pd.Series

    @property
    def cells(self) -> np.ndarray:
        """Each slot's H3 cell."""
        return self.slots | _HOUR_BITS

    @property
    def hours(self) -> np.ndarray:
        """Each slot's hour of the week, or −1."""
        return (self.slots & _HOUR_BITS).astype(np.int16) - 1

    @property
    def common(self) -> np.ndarray:
        """Which words enough distinct texts hold."""
        return self.witnesses[:, -1] != _NOBODY


@dataclass(frozen=True)
class Context:
    """What counting needs besides the texts."""

    places: pd.DataFrame  # lat and lon, indexed by place id.
    timezone: str | None
    tokeniser: Tokeniser
    passage: int


def count(context: Context, texts: pd.DataFrame) -> WordCounts:
    """Count one batch of texts."""
    place = np.full(len(texts), -1)
    lat, lon = texts["lat"].to_numpy(np.float64, copy=True), texts["lon"].to_numpy(np.float64, copy=True)
    named = np.flatnonzero(texts["place_id"] != "")
    place[named] = context.places.index.get_indexer(texts["place_id"].iloc[named])
    borrow = np.isnan(lat) & (place >= 0)
    lat[borrow], lon[borrow] = context.places.to_numpy()[place[borrow]].T

    bag = bags(texts["text"], context.tokeniser, context.passage)
    located, worded = ~np.isnan(lat), np.diff(bag.matrix.indptr)[bag.rows] > 0
    left_out = pd.Series(
        {"place id not among the places": (~located).sum(), "no word in the text": (located & ~worded).sum()}
    )
    used = np.flatnonzero(located & worded)
    text, place = bag.rows[used], place[used]
    copies = np.bincount(text, minlength=bag.matrix.shape[0]).astype(np.int32)

    point, spots = pd.factorize(lat[used] + 1j * lon[used])
    points = pd.DataFrame({"lat": spots.real, "lon": spots.imag, "cell": grid.cells_of(spots.real, spots.imag, FINE)})
    points["texts"] = np.bincount(point, minlength=len(points))
    hours = _hours(texts[["time", "utc"]].iloc[used], point, points, context.timezone)
    slot, slots = pd.factorize(
        points["cell"].to_numpy()[point] & ~_HOUR_BITS | (hours + 1).astype(np.uint64), sort=True
    )

    witnesses = np.full((len(bag.words), MIN_TEXTS), _NOBODY)
    keep_smallest(witnesses, bag.matrix.indices, np.where(copies > 0, bag.prints, _NOBODY)[row_numbers(bag.matrix)])
    passages = bag.passages[copies[bag.passage_text] > 0]
    by_word, weights = passages.tocsc(), copies[bag.passage_text]
    pairs = pair_counts((by_word.indptr, by_word.indices), (passages.indptr, passages.indices), weights[weights > 0])

    def summed(groups: np.ndarray, members: np.ndarray, size: int) -> sparse.csr_array:
        return matrix_of(groups, members, np.ones(len(groups), np.int32), (size, len(copies))) @ bag.matrix

    return WordCounts(
        words=bag.words,
        spellings=bag.spellings,
        witnesses=witnesses,
        slots=slots,
        slot_texts=np.bincount(slot, minlength=len(slots)),
        counts=summed(slot, text, len(slots)),
        pairs=sparse.csr_array(pairs, shape=(len(bag.words), len(bag.words))),
        reviews=summed(place[place >= 0], text[place >= 0], len(context.places)),
        points=points,
        left_out=left_out,
    )


def _hours(times: pd.DataFrame, point: np.ndarray, points: pd.DataFrame, timezone: str | None) -> np.ndarray:
    if timezone or not times["utc"].any():
        return hour_of_week(times["time"], times["utc"], timezone or "UTC")
    area, areas = pd.factorize(grid.parents(points["cell"].to_numpy(), 8))
    zone, zones = pd.factorize(
        np.array([timezone_at(*centre) for centre in zip(*grid.cell_centres(areas), strict=True)])
    )
    hours = np.empty(len(times), np.int16)
    for number, name in enumerate(zones):
        rows = zone[area][point] == number
        hours[rows] = hour_of_week(times["time"][rows], times["utc"][rows], name)
    return hours


def moved(
    matrix: sparse.csr_array, rows: np.ndarray | None, columns: np.ndarray, shape: tuple[int, int]
) -> sparse.csr_array:
    """The matrix with its rows (which keep their order) and columns at new positions in a larger one."""
    sizes = np.zeros(shape[0] + 1, np.int32)
    sizes[1 + (np.arange(matrix.shape[0]) if rows is None else rows)] = np.diff(matrix.indptr)
    return sparse.csr_array(
        (matrix.data, columns.astype(np.int32)[matrix.indices], sizes.cumsum(dtype=np.int32)), shape=shape
    )


def _add(one: WordCounts, other: WordCounts) -> WordCounts:
    words, slots = one.words.union(other.words, sort=True), np.sort(pd.unique(np.concatenate([one.slots, other.slots])))
    witnesses, slot_texts = np.full((len(words), MIN_TEXTS), _NOBODY), np.zeros(len(slots), np.int64)
    counts, pairs, reviews = [], [], []
    for part in (one, other):
        word, slot = words.get_indexer(part.words).astype(np.int32), np.searchsorted(slots, part.slots)
        keep_smallest(witnesses, np.repeat(word, MIN_TEXTS), part.witnesses.ravel())
        slot_texts[slot] += part.slot_texts
        counts.append(moved(part.counts, slot, word, (len(slots), len(words))))
        pairs.append(moved(part.pairs, word, word, (len(words), len(words))))
        reviews.append(moved(part.reviews, None, word, (part.reviews.shape[0], len(words))))
    points = pd.concat([one.points, other.points]).groupby(["lat", "lon", "cell"], sort=False, as_index=False).sum()
    return WordCounts(
        words=words,
        spellings=pd.concat([one.spellings, other.spellings]).groupby(level=0, sort=False).sum(),
        witnesses=witnesses,
        slots=slots,
        slot_texts=slot_texts,
        counts=counts[0] + counts[1],
        pairs=pairs[0] + pairs[1],
        reviews=reviews[0] + reviews[1],
        points=points,
        left_out=one.left_out + other.left_out,
    )


def total(context: Context, parts: Iterable[WordCounts]) -> WordCounts:
    """The sum. Parts of like size are added first, so that no count is copied more than a few times."""
    stack: list[WordCounts] = []
    for part in parts:
        stack.append(part)
        while len(stack) > 1 and stack[-2].counts.nnz <= 1.5 * stack[-1].counts.nnz:
            stack.append(_add(stack.pop(), stack.pop()))
    while len(stack) > 1:
        stack.append(_add(stack.pop(), stack.pop()))
    if stack:
        return stack[0]
    dtypes = {"text": "str", "lat": float, "lon": float, "place_id": "str", "time": "datetime64[us]", "utc": bool}
    return count(context, pd.DataFrame({name: pd.Series(dtype=dtype) for name, dtype in dtypes.items()}))
