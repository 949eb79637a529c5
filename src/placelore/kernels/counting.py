"""The loops behind the word counts, and behind the rule that a count must mix several people.

Ragged rows are ``(starts, items)``, as in a CSR matrix: row r is ``items[starts[r]:starts[r+1]]``.

The *witnesses* of a text, a word or a group are the first few distinct people who wrote it. They
fill a row of an array from the left, and −1 marks the free columns. So a row whose last column is
not −1 has enough people behind it.
"""

import numpy as np

from placelore.kernels.jit import inline, kernel
from placelore.kernels.rng import scramble

Ragged = tuple[np.ndarray, np.ndarray]

_TRIED = 16  # The latest leaders that have a word. A rare word has fewer, so all are tried.
_QUOTED = 6  # A text of this many words is a near copy of any that holds them all.
_LAST_BIT = 63  # Of a fingerprint.

# The masks that count the ones in a word, as the lower half of every 2, 4 and 8 bits.
_LOW_OF_2 = 0x5555555555555555
_LOW_OF_4 = 0x3333333333333333
_LOW_OF_8 = 0x0F0F0F0F0F0F0F0F
_EVERY_BYTE = 0x0101010101010101


@kernel
def gather(rows: Ragged, chosen: np.ndarray) -> np.ndarray:
    """Return the items of the rows whose numbers are in ``chosen``, end to end, as int32."""
    starts, items = rows
    size = 0
    for row in chosen:
        size += starts[row + 1] - starts[row]
    gathered = np.empty(size, np.int32)
    filled = 0
    for row in chosen:
        for entry in range(starts[row], starts[row + 1]):
            gathered[filled] = items[entry]
            filled += 1
    return gathered


@kernel
def hash_rows(rows: Ragged, hashes: np.ndarray) -> np.ndarray:
    """Return a hash of each row, which depends on the order of its items, (rows,).

    Args:
        rows: The rows to hash.
        hashes: A uint64 hash of each distinct item.
    """
    starts, items = rows
    row_hashes = np.zeros(len(starts) - 1, np.uint64)
    for row in range(len(row_hashes)):
        for entry in range(starts[row], starts[row + 1]):
            item_hash = hashes[items[entry]]
            row_hashes[row] = scramble(row_hashes[row] + item_hash)
    return row_hashes


@kernel
def as_sets(
    rows: Ragged, codes: np.ndarray, longest: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Turn each row into the set of its items' codes, or into several sets if it is long.

    Args:
        rows: The rows. Each gives at least one set, which may be empty.
        codes: The code of each distinct item. An item with a negative code is left out.
        longest: The most codes in a set. A row's distinct codes are cut, in order, into such sets.

    Returns:
        Where each set starts, (sets + 1,); the sets' sorted codes, end to end; and the row that
        each set comes from, (sets,).
    """
    starts, items = rows
    item_count = starts[-1] - starts[0]
    most_sets = len(starts) + item_count // longest
    set_starts = np.zeros(most_sets + 1, np.int64)
    members = np.empty(item_count, np.int32)
    set_rows = np.empty(most_sets, np.int32)
    code_count = codes.max() + 1 if len(codes) else 0
    last_row_with = np.full(code_count, -1, np.int32)
    filled = 0
    set_count = 0
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            code = codes[items[entry]]
            if code < 0 or last_row_with[code] == row:
                continue
            last_row_with[code] = row
            if filled - set_starts[set_count] == longest:
                set_rows[set_count] = row
                set_count += 1
                set_starts[set_count] = filled
            members[filled] = code
            filled += 1
        set_rows[set_count] = row
        set_count += 1
        set_starts[set_count] = filled
    for number in range(set_count):
        _sort(members, set_starts[number], set_starts[number + 1])
    return set_starts[: set_count + 1], members[:filled], set_rows[:set_count]


@inline
def _sort(values: np.ndarray, start: int, stop: int) -> None:
    """Sort a part of an array by Shell's sort, with gaps of 1, 4, 13 and so on."""
    gap = 1
    while gap * 9 < stop - start:
        gap = 3 * gap + 1
    while gap:
        for position in range(start + gap, stop):
            value = values[position]
            hole = position
            while hole - gap >= start and values[hole - gap] > value:
                values[hole] = values[hole - gap]
                hole -= gap
            values[hole] = value
        gap //= 3


@kernel
def leaders(sets: Ragged, width: int) -> np.ndarray:
    """Return each set's leader: the earlier set that it nearly copies, or else itself, (sets,).

    Two sets are near copies if they share two thirds of their union, or if one has at least
    ``_QUOTED`` items and the other holds them all. Sets that share two thirds also share an item
    among the rarest third of each, so only those items are looked up (prefix filtering).

    Args:
        sets: Sorted rows of items, which are numbered from the rarest.
        width: How many distinct items there are.
    """
    starts, items = sets
    set_count = len(starts) - 1
    leader = np.arange(set_count, dtype=np.int32)
    first_empty = -1
    leaders_with = np.zeros(width, np.int32)
    last_set_with = np.full(width, -1, np.int32)
    # Each item has a ring of the latest leaders that have it in their rarest third.
    rings = np.empty((width, _TRIED), np.int32)
    ring_fingerprints = np.empty((width, _TRIED), np.int64)
    for row in range(set_count):
        first = starts[row]
        size = starts[row + 1] - first
        if size == 0:
            if first_empty < 0:
                first_empty = row
            leader[row] = first_empty
            continue

        fingerprint = 0
        for entry in range(first, first + size):
            item = items[entry]
            last_set_with[item] = row
            fingerprint |= 1 << (item & _LAST_BIT)

        rare_end = first + size // 3 + 1
        for entry in range(first, rare_end):
            if leader[row] != row:
                break
            item = items[entry]
            for slot in range(min(leaders_with[item], _TRIED)):
                # Each bit that only one set has is an item that only it has. That rules out most
                # pairs without a look at their items.
                other_fingerprint = ring_fingerprints[item, slot]
                only_here = _ones(fingerprint & ~other_fingerprint)
                only_there = _ones(other_fingerprint & ~fingerprint)
                if only_here and only_there and 3 * only_here + 2 * only_there > size:
                    continue
                other = rings[item, slot]
                shared = 0
                for other_entry in range(starts[other], starts[other + 1]):
                    shared += last_set_with[items[other_entry]] == row
                other_size = starts[other + 1] - starts[other]
                union = size + other_size - shared
                is_quoted = shared == min(size, other_size) and shared >= _QUOTED
                if 3 * shared >= 2 * union or is_quoted:
                    leader[row] = other
                    break

        if leader[row] == row:
            for entry in range(first, rare_end):
                item = items[entry]
                slot = leaders_with[item] % _TRIED
                rings[item, slot] = row
                ring_fingerprints[item, slot] = fingerprint
                leaders_with[item] += 1
    return leader


@inline
def _ones(word: int) -> int:
    """Count the bits that are set in a word of 64."""
    in_twos = word - ((word >> 1) & _LOW_OF_2)
    in_fours = (in_twos & _LOW_OF_4) + ((in_twos >> 2) & _LOW_OF_4)
    in_bytes = (in_fours + (in_fours >> 4)) & _LOW_OF_8
    # The product sums all the bytes in its highest one.
    return (in_bytes * _EVERY_BYTE) >> 56


@inline
def _add_witness(seen: np.ndarray, row: int, person: int) -> None:
    """Put a person among a row's witnesses, unless they are there or the row is full."""
    for column in range(seen.shape[1]):
        if seen[row, column] < 0 or seen[row, column] == person:
            seen[row, column] = person
            break


@inline
def _add_witnesses(seen: np.ndarray, row: int, people: np.ndarray, source: int) -> None:
    """Put the witnesses ``people[source]`` among a row's, until it is full."""
    most = people.shape[1]
    for column in range(most):
        if seen[row, most - 1] >= 0 or people[source, column] < 0:
            break
        _add_witness(seen, row, people[source, column])


@kernel
def witnesses(groups: np.ndarray, people: np.ndarray, count: int, most: int) -> np.ndarray:
    """Return the witnesses of each group of texts, (count, most).

    Args:
        groups: Each text's group, (texts,).
        people: Who wrote each text, (texts,). A negative number is nobody.
        count: How many groups there are.
        most: How many witnesses are enough.
    """
    seen = np.full((count, most), -1, np.int32)
    for text in range(len(groups)):
        person = people[text]
        group = groups[text]
        if person >= 0 and seen[group, most - 1] < 0:
            _add_witness(seen, group, person)
    return seen


@kernel
def item_witnesses(rows: Ragged, people: np.ndarray, width: int) -> np.ndarray:
    """Return the witnesses of each item, from those of the rows that hold it, (width, most).

    Args:
        rows: The rows of items.
        people: The witnesses of each row, (rows, most).
        width: How many distinct items there are.
    """
    starts, items = rows
    seen = np.full((width, people.shape[1]), -1, np.int32)
    for row in range(len(people)):
        for entry in range(starts[row], starts[row + 1]):
            _add_witnesses(seen, items[entry], people, row)
    return seen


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
    """Count the texts that hold each pair of words, for the pairs that have enough witnesses.

    The counts are rows of Xᵀ · diag(copies) · X, above its diagonal, where X is the matrix of
    texts × words with a one for each word that a text holds.

    Args:
        by_word: The texts that hold each word.
        by_text: The words of each text, sorted.
        copies: How many times each text counts, which is at least once, (texts,).
        people: The witnesses of each text, (texts, most).
        longest: The most words that a text has.
        first: The first word whose row is wanted.
        stop: The word after the last.

    Returns:
        Those rows as a CSR matrix's ``data``, ``indices`` and ``indptr``. They are not sorted.
    """
    word_starts, texts = by_word
    text_starts, words = by_text
    word_count = len(word_starts) - 1
    most_pairs = 0
    for word in range(first, stop):
        text_count = word_starts[word + 1] - word_starts[word]
        most_pairs += min(text_count * longest, word_count - word)
    data = np.empty(most_pairs, np.int32)
    indices = np.empty(most_pairs, np.int32)
    indptr = np.zeros(stop - first + 1, np.int32)
    filled = 0

    # These hold the current word's partners, and the count and the witnesses of its pair with each.
    most = people.shape[1]
    counts = np.zeros(word_count, np.int32)
    seen = np.full((word_count, most), -1, np.int32)
    partners = np.empty(word_count + 1, np.int32)
    for word in range(first, stop):
        partner_count = 0
        for entry in range(word_starts[word], word_starts[word + 1]):
            text = texts[entry]
            weight = copies[text]
            # A text is sorted, so the later words are those from its end back to this one.
            position = text_starts[text + 1] - 1
            while words[position] != word:
                partner = words[position]
                # It is always written, but kept only if it is new. That needs no branch.
                partners[partner_count] = partner
                partner_count += counts[partner] == 0
                counts[partner] += weight
                if seen[partner, most - 1] < 0:
                    _add_witnesses(seen, partner, people, text)
                position -= 1

        for partner in partners[:partner_count]:
            if seen[partner, most - 1] >= 0:
                data[filled] = counts[partner]
                indices[filled] = partner
                filled += 1
            counts[partner] = 0
            for column in range(most):
                seen[partner, column] = -1
        indptr[word - first + 1] = filled
    return data[:filled].copy(), indices[:filled].copy(), indptr
