"""A page's data as compressed blocks of JSON and typed arrays, which ``static/unpack.js`` reads.

A *part* is what one block holds: a tree of JSON values, in which NumPy arrays may stand too. The
functions here also put arrays into forms that compress well.
"""

import json
import zlib
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

Part = dict[str, Any]

# These are the types of JavaScript's typed arrays.
_ARRAY_TYPES = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "float32", "float64")
_LENGTH_BYTES = 4
_COARSE_BITS = np.uint32(0xFFFFE000)  # A float's sign, its exponent and ten bits of its fraction.
_SIGN_BIT = 63
_TINY = 1e-12  # A vector of zeros is divided by this.


def pack(part: Part) -> bytes:
    """Return a part as one deflated block.

    The block holds the length of the JSON, the JSON, and then the bytes of each array. In the
    JSON, a reference to those bytes stands for the array.
    """
    blobs: list[bytes] = []

    def refer(array: np.ndarray) -> Part:
        if array.dtype.name not in _ARRAY_TYPES:
            raise TypeError(f"a page cannot hold an array of {array.dtype}")
        start = sum(len(blob) for blob in blobs)
        blobs.append(_shuffled_bytes(array))
        return {"$array": array.dtype.name, "start": start, "length": array.size}

    text = json.dumps(
        part, default=refer, separators=(",", ":"), ensure_ascii=False, allow_nan=False
    )
    header = text.encode(errors="backslashreplace")  # JSON escapes a lone surrogate in that way.
    length = len(header).to_bytes(_LENGTH_BYTES, "little")
    return zlib.compress(b"".join([length, header, *blobs]))


def _shuffled_bytes(array: np.ndarray) -> bytes:
    """Return the first byte of every number, then the second of every number, and so on.

    The high bytes of small numbers then stand together, and compress to almost nothing.
    """
    little_endian = array.dtype.newbyteorder("<")
    numbers = np.ascontiguousarray(array, little_endian).reshape(-1)
    bytes_by_number = numbers.view(np.uint8).reshape(-1, numbers.itemsize)
    return bytes_by_number.T.tobytes()


def records(table: pd.DataFrame) -> list[Part]:
    """Return a table's rows, with None for a missing value, since JSON has no NaN."""
    cells = table.astype(object).where(table.notna(), None)
    return cells.to_dict("records")


def coarse(values: np.ndarray) -> np.ndarray:
    """Cut floats to about three digits. The other bits, which would not compress, become zeros."""
    bits = values.astype(np.float32).view(np.uint32)
    return (bits & _COARSE_BITS).view(np.float32)


def deltas(values: np.ndarray) -> np.ndarray:
    """Return the differences between successive whole numbers, in zigzag encoding.

    That puts the sign in the lowest bit, so that a small negative difference is a small number.
    """
    differences: np.ndarray = np.diff(values.astype(np.int64), prepend=0)
    zigzag = (differences << 1) ^ (differences >> _SIGN_BIT)
    return zigzag.astype(np.uint32)


def sparse_rows(matrix: sparse.sparray, with_values: bool = True) -> dict[str, np.ndarray]:
    """Return each row's number of entries, the gaps between their columns, and their values."""
    rows = sparse.csr_array(matrix).sorted_indices()
    sizes = np.diff(rows.indptr)
    gaps = np.diff(rows.indices, prepend=0)

    # The first gap of each row is counted from column 0.
    first_entries = rows.indptr[:-1][sizes > 0]
    gaps[first_entries] = rows.indices[first_entries]

    packed = {"sizes": sizes.astype(np.uint32), "gaps": gaps.astype(np.uint32)}
    if with_values:
        packed["values"] = rows.data.astype(np.float32)
    return packed


def directions(vectors: np.ndarray, levels: int) -> Part:
    """Quantise vectors whose length does not matter, to whole numbers from -levels to levels."""
    largest = np.abs(vectors).max(axis=1, keepdims=True, initial=0)
    largest = np.maximum(largest, _TINY)
    dtype = np.int8 if levels <= np.iinfo(np.int8).max else np.int16
    quantised = np.rint(vectors / largest * levels).astype(dtype)
    return {"width": vectors.shape[1], "values": quantised}
