"""The loops that take Protocol Buffers apart, for many messages at once.

A *span* is the bytes ``data[start:stop]``. A *varint* is a number in one to ten bytes, each with
seven of its bits, the lowest first. Whatever the bytes say, no loop reads outside its spans.
"""

import numpy as np

from placelore.kernels.jit import inline, kernel

_MORE = 0x80  # This bit of a byte says that another follows.
_VALUE_BITS = 7
_LAST_SHIFT = 63
_BROKEN = -1

# A field starts with a varint that holds its number and, in the lowest three bits, its wire type.
_TYPE_BITS = 3
_TYPE_MASK = 7
_VARINT = 0
_EIGHT_BYTES = 1
_SIZED = 2
_FOUR_BYTES = 5


@inline
def _varint(data: np.ndarray, position: int, stop: int) -> tuple[int, int]:
    """Return a varint and the position after it. That is past ``stop`` if the varint is broken."""
    value = 0
    shift = 0
    while position < stop and shift <= _LAST_SHIFT:
        byte = int(np.int64(data[position]))
        position += 1
        value |= (byte & (_MORE - 1)) << shift
        if byte < _MORE:
            return value, position
        shift += _VALUE_BITS
    return 0, stop + 1


@kernel
def find_fields(data: np.ndarray, starts: np.ndarray, stops: np.ndarray, found: np.ndarray) -> int:
    """List the fields of the messages in some spans. Return how many, or −1 if one is broken.

    Args:
        data: The bytes.
        starts: Where each message starts.
        stops: Where each ends.
        found: Gets a column for each field: its message, its number, and the start and the stop of
            its contents. It needs four rows, and a column for every two bytes of the spans.
    """
    count = 0
    for message in range(len(starts)):
        position = starts[message]
        stop = stops[message]
        while position < stop:
            key, start = _varint(data, position, stop)
            wire_type = key & _TYPE_MASK
            if wire_type == _VARINT:
                _, position = _varint(data, start, stop)
            elif wire_type == _SIZED:
                size, start = _varint(data, start, stop)
                if size < 0 or size > stop:
                    return _BROKEN
                position = start + size
            elif wire_type == _EIGHT_BYTES:
                position = start + 8
            elif wire_type == _FOUR_BYTES:
                position = start + 4
            else:
                return _BROKEN
            if position > stop:
                return _BROKEN
            found[0, count] = message
            found[1, count] = key >> _TYPE_BITS
            found[2, count] = start
            found[3, count] = position
            count += 1
    return count


@kernel
def read_varints(
    data: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    are_steps: bool,
    values: np.ndarray,
    counts: np.ndarray,
) -> int:
    """Read the varints that fill some spans. Return how many, or −1 if one is broken.

    Args:
        data: The bytes.
        starts: Where each span starts.
        stops: Where each ends.
        are_steps: Whether each is the step from the one before it in its span, with its sign in the
            lowest bit.
        values: Gets the numbers, end to end. It needs room for one for each byte of the spans.
        counts: Gets how many each span has.
    """
    filled = 0
    for span in range(len(starts)):
        position = starts[span]
        stop = stops[span]
        first = filled
        total = 0
        while position < stop:
            value, position = _varint(data, position, stop)
            if are_steps:
                total += (value >> 1) ^ -(value & 1)
                value = total
            values[filled] = value
            filled += 1
        if position > stop:
            return _BROKEN
        counts[span] = filled - first
    return filled


@kernel
def split_pairs(numbers: np.ndarray, is_first: np.ndarray, counts: np.ndarray) -> None:
    """Part a list of pairs into rows. A row ends with a 0 where a pair would start.

    Args:
        numbers: The pairs and the zeros, end to end.
        is_first: All false. Each number that starts a pair is marked in it.
        counts: All zero. It gets how many pairs each row has.
    """
    row = 0
    position = 0
    while position + 1 < len(numbers) and row < len(counts):
        if numbers[position] == 0:
            row += 1
            position += 1
        else:
            is_first[position] = True
            counts[row] += 1
            position += 2
