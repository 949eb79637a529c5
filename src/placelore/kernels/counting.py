"""Loops behind the word counts. Ragged rows are ``(starts, items)``, as in a CSR matrix."""

import numpy as np

from placelore.kernels.jit import inline, kernel
from placelore.kernels.rng import scramble

Ragged = tuple[np.ndarray, np.ndarray]

_TRIED = 16  # The latest leaders that have a word. A rare word has fewer, so all are tried.
_QUOTED = 6  # A text of this many words is a near copy of any that holds them all.


@kernel
def gather(rows: Ragged, chosen: np.ndarray) -> np.ndarray:
    """The chosen rows, end to end."""
    starts, items = rows
    size = 0
    for row in chosen:
        size += starts[row + 1] - starts[row]
    out, n = np.empty(size, np.int32), 0
    for row in chosen:
        for at in range(starts[row], starts[row + 1]):
            out[n] = items[at]
            n += 1
    return out


@kernel
def hash_rows(rows: Ragged, hashes: np.ndarray) -> np.ndarray:
    """A hash of each row, from those of its items in order."""
    starts, items = rows
    out = np.zeros(len(starts) - 1, np.uint64)
    for row in range(len(out)):
        for at in range(starts[row], starts[row + 1]):
            out[row] = scramble(out[row] + hashes[items[at]])
    return out


@kernel
def as_sets(
    rows: Ragged, codes: np.ndarray, longest: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's distinct codes that are not negative, cut in order into sorted pieces: starts, items and rows."""
    starts, items = rows
    most = len(starts) + (starts[-1] - starts[0]) // longest
    cuts, out, owner = (
        np.zeros(most + 1, np.int64),
        np.empty(starts[-1] - starts[0], np.int32),
        np.empty(most, np.int32),
    )
    last, n, piece = np.full(codes.max() + 1 if len(codes) else 0, -1, np.int32), 0, 0
    for row in range(len(starts) - 1):
        for at in range(starts[row], starts[row + 1]):
            code = codes[items[at]]
            if code < 0 or last[code] == row:
                continue
            last[code] = row
            if n - cuts[piece] == longest:
                owner[piece], cuts[piece + 1], piece = row, n, piece + 1
            out[n] = code
            n += 1
        owner[piece], cuts[piece + 1], piece = row, n, piece + 1
    for one in range(piece):
        _sort(out, cuts[one], cuts[one + 1])
    return cuts[: piece + 1], out[:n], owner[:piece]


@inline
def _sort(values: np.ndarray, start: int, stop: int) -> None:
    """Shell's sort, which for a few values is insertion."""
    gap = 1
    while gap * 9 < stop - start:
        gap = 3 * gap + 1
    while gap:
        for at in range(start + gap, stop):
            value, to = values[at], at
            while to - gap >= start and values[to - gap] > value:
                values[to] = values[to - gap]
                to -= gap
            values[to] = value
        gap //= 3


@kernel
def leaders(sets: Ragged, width: int) -> np.ndarray:
    """For each set, the earlier one that it nearly copies, or itself. Items are sorted, and numbered rarest first.

    Near copies share two thirds of their items, so they share one among the rarest third of each (prefix filtering).
    """
    starts, items = sets
    count = len(starts) - 1
    leader, blank = np.arange(count, dtype=np.int32), -1
    met, marks = np.zeros(width, np.int32), np.full(width, -1, np.int32)
    rings, prints = np.empty((width, _TRIED), np.int32), np.empty((width, _TRIED), np.int64)
    for row in range(count):
        first, size, bits = starts[row], starts[row + 1] - starts[row], 0
        if size == 0:
            blank = leader[row] = row if blank < 0 else blank
            continue
        for at in range(first, first + size):
            marks[items[at]] = row
            bits |= 1 << (items[at] & 63)
        for at in range(first, first + size // 3 + 1):
            item = items[at]
            for slot in range(min(met[item], _TRIED) if leader[row] == row else 0):
                # Each bit that only one has is an item that only one has, which rules out most pairs at once.
                ours, theirs = _ones(bits & ~prints[item, slot]), _ones(prints[item, slot] & ~bits)
                if ours and theirs and 3 * ours + 2 * theirs > size:
                    continue
                other, shared = rings[item, slot], 0
                for there in range(starts[other], starts[other + 1]):
                    shared += marks[items[there]] == row
                length = starts[other + 1] - starts[other]
                if (
                    3 * shared >= 2 * (size + length - shared)
                    or shared == min(size, length) >= _QUOTED
                ):
                    leader[row] = other
                    break
        for at in range(first, first + size // 3 + 1 if leader[row] == row else 0):
            item = items[at]
            rings[item, met[item] % _TRIED], prints[item, met[item] % _TRIED] = row, bits
            met[item] += 1
    return leader


@inline
def _ones(bits: int) -> int:
    bits -= (bits >> 1) & 0x5555555555555555
    bits = (bits & 0x3333333333333333) + ((bits >> 2) & 0x3333333333333333)
    return ((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56


@inline
def _witness(seen: np.ndarray, row: int, person: int) -> None:
    for at in range(seen.shape[1]):
        if seen[row, at] < 0 or seen[row, at] == person:
            seen[row, at] = person
            break


@kernel
def witnesses(groups: np.ndarray, people: np.ndarray, count: int, most: int) -> np.ndarray:
    """Groups × most: distinct people of each group, then −1. A negative person is nobody."""
    seen = np.full((count, most), -1, np.int32)
    for at in range(len(groups)):
        if people[at] >= 0 and seen[groups[at], most - 1] < 0:
            _witness(seen, groups[at], people[at])
    return seen


@kernel
def item_witnesses(rows: Ragged, people: np.ndarray, width: int) -> np.ndarray:
    """The same for each item, from the witnesses of the rows that hold it."""
    starts, items = rows
    seen = np.full((width, people.shape[1]), -1, np.int32)
    for row in range(len(people)):
        for at in range(starts[row], starts[row + 1]):
            _witness_all(seen, items[at], people, row)
    return seen


@inline
def _witness_all(seen: np.ndarray, row: int, people: np.ndarray, of: int) -> None:
    for at in range(people.shape[1]):
        if seen[row, people.shape[1] - 1] >= 0 or people[of, at] < 0:
            break
        _witness(seen, row, people[of, at])


@kernel
def pair_counts(
    by_word: Ragged,
    by_text: Ragged,
    copies: np.ndarray,
    people: np.ndarray,
    longest: int,
    first: int,
    stop: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Some rows of the strict upper triangle of Xᵀ·diag(copies)·X, as CSR arrays, for ones with sorted rows.

    A pair is left out unless it has as many distinct witnesses as ``people`` has columns. No row is over ``longest``.
    """
    words, room = len(by_word[0]) - 1, 0
    for word in range(first, stop):
        room += min((by_word[0][word + 1] - by_word[0][word]) * longest, words - word)
    data, indices, indptr = (
        np.empty(room, np.int32),
        np.empty(room, np.int32),
        np.zeros(stop - first + 1, np.int32),
    )
    total, seen, n = np.zeros(words, np.int32), np.full((words, people.shape[1]), -1, np.int32), 0
    others, last, texts, (starts, items) = (
        np.empty(words + 1, np.int32),
        people.shape[1] - 1,
        by_word[1],
        by_text,
    )
    for word in range(first, stop):
        met = 0
        for entry in range(by_word[0][word], by_word[0][word + 1]):
            text = texts[entry]
            at, weight = starts[text + 1] - 1, copies[text]
            while items[at] != word:
                other = others[met] = items[at]
                met += total[other] == 0
                total[other] += weight
                if seen[other, last] < 0:
                    _witness_all(seen, other, people, text)
                at -= 1
        for other in others[:met]:
            if seen[other, last] >= 0:
                data[n], indices[n], n = total[other], other, n + 1
            total[other] = 0
            for at in range(people.shape[1]):
                seen[other, at] = -1
        indptr[word - first + 1] = n
    return data[:n].copy(), indices[:n].copy(), indptr
