"""A page's data as one compressed block of JSON and typed arrays. ``static/unpack.js`` reads it."""

import json
import zlib
from typing import Any

import numpy as np
from scipy import sparse

_TYPES = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "float32", "float64")


def pack(part: dict[str, Any]) -> bytes:
    """Deflated: the JSON's length in four bytes, the JSON, and the bytes of each array that it refers to."""
    blobs: list[bytes] = []

    def refer(array: np.ndarray) -> dict[str, Any]:
        if array.dtype.name not in _TYPES:
            raise TypeError(f"a page cannot hold an array of {array.dtype}")
        flat = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1)
        reference = {"$array": array.dtype.name, "start": sum(map(len, blobs)), "length": flat.size}
        # All the first bytes, then all the second: the high bytes of small numbers then compress to nothing.
        blobs.append(flat.view(np.uint8).reshape(-1, flat.itemsize).T.tobytes())
        return reference

    header = json.dumps(part, default=refer, separators=(",", ":"), allow_nan=False).encode()
    return zlib.compress(b"".join([len(header).to_bytes(4, "little"), header, *blobs]))


def coarse(values: np.ndarray) -> np.ndarray:
    """Floats to about three digits, with zeros for the bits that would not compress."""
    return (values.astype(np.float32).view(np.uint32) & np.uint32(0xFFFFE000)).view(np.float32)


def steps(values: np.ndarray) -> np.ndarray:
    """Whole numbers as their differences, with the sign in the lowest bit."""
    differences: np.ndarray = np.diff(values.astype(np.int64), prepend=0)
    return ((differences << 1) ^ (differences >> 63)).astype(np.uint32)


def lists(matrix: sparse.sparray, values: bool = True) -> dict[str, np.ndarray]:
    """A sparse matrix, row by row: each row's size, the gaps between its columns, and its values."""
    rows = sparse.csr_array(matrix).sorted_indices()
    sizes, gaps = np.diff(rows.indptr), np.diff(rows.indices, prepend=0)
    firsts = rows.indptr[:-1][sizes > 0]
    gaps[firsts] = rows.indices[firsts]
    packed = {"sizes": sizes.astype(np.uint32), "gaps": gaps.astype(np.uint32)}
    return packed | {"values": rows.data.astype(np.float32)} if values else packed


def directions(vectors: np.ndarray, levels: int) -> dict[str, Any]:
    """Vectors whose length does not matter, as whole numbers from ``-levels`` to ``levels``."""
    largest = np.maximum(np.abs(vectors).max(axis=1, keepdims=True, initial=0), 1e-12)
    whole = np.rint(vectors / largest * levels).astype(np.int8 if levels < 128 else np.int16)
    return {"width": vectors.shape[1], "values": whole}
