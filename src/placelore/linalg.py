"""Small sparse-matrix operations, and the word weights that are made of them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from placelore import runtime

_ENTRIES_A_BAND = 50_000


def matrix_of(
    rows: np.ndarray, columns: np.ndarray, values: np.ndarray, shape: tuple[int, int]
) -> sparse.csr_array:
    """A matrix from entries; those at one position are summed."""
    return sparse.csr_array(
        (values, (np.asarray(rows, np.int32), np.asarray(columns, np.int32))), shape=shape
    )


def grouping(groups: np.ndarray, count: int) -> sparse.csr_array:
    """Groups × members: multiplying by it sums each group's rows."""
    return matrix_of(
        groups, np.arange(len(groups)), np.ones(len(groups), np.int32), (count, len(groups))
    )


def product(left: sparse.csr_array, right: Any) -> Any:
    """``left @ right``, in bands of rows on the job's threads. A sparse result has sorted indices."""
    pieces = min(left.nnz // _ENTRIES_A_BAND + 1, 64)
    cuts = [
        0,
        *np.searchsorted(left.indptr, np.linspace(0, left.nnz, pieces + 1)[1:-1]).tolist(),
        left.shape[0],
    ]
    right = right if isinstance(right, np.ndarray) else sparse.csr_array(right)

    def band(at: int) -> Any:
        part = (left if pieces == 1 else left[cuts[at] : cuts[at + 1]]) @ right
        if not isinstance(part, np.ndarray):
            part.sort_indices()
        return part

    bands = runtime.parallel(band, range(pieces))
    return (
        np.concatenate(bands)
        if isinstance(right, np.ndarray)
        else sparse.vstack(bands, format="csr")
    )


def row_numbers(matrix: sparse.csr_array) -> np.ndarray:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def with_values(
    matrix: sparse.csr_array, values: np.ndarray | Callable[[np.ndarray], np.ndarray]
) -> sparse.csr_array:
    """The same entries with other values, as float32, without those that became zero."""
    data = np.array(values(matrix.data) if callable(values) else values, np.float32)
    changed = sparse.csr_array(
        (data, matrix.indices.copy(), matrix.indptr.copy()), shape=matrix.shape
    )
    changed.eliminate_zeros()
    return changed


def scaled(
    matrix: sparse.csr_array, rows: np.ndarray | None = None, columns: np.ndarray | None = None
) -> sparse.csr_array:
    """Each entry times a factor for its row and one for its column."""
    data = matrix.data if rows is None else matrix.data * np.repeat(rows, np.diff(matrix.indptr))
    return with_values(matrix, data if columns is None else data * columns[matrix.indices])


def shares(matrix: sparse.csr_array) -> sparse.csr_array:
    """Rows that sum to one, or stay empty."""
    return scaled(matrix, 1 / np.maximum(matrix.sum(axis=1), 1e-12))


def unit(vectors: np.ndarray) -> np.ndarray:
    """Rows of length one, or zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def idf(matrix: sparse.csr_array) -> np.ndarray:
    """log((1 + rows) / rows that hold the word): small, but not zero, for a word in every row."""
    holding = np.bincount(matrix.indices, minlength=matrix.shape[1])
    return np.log((1 + matrix.shape[0]) / np.maximum(holding, 1)).astype(np.float32)


def tf_idf(matrix: sparse.csr_array) -> sparse.csr_array:
    """A word's share of its row, times its idf."""
    return scaled(shares(matrix), columns=idf(matrix))


def telling(rows: sparse.csr_array, background: np.ndarray, sizes: np.ndarray) -> sparse.csr_array:
    """How much each word sets its row apart: its count over the expected one, times the log of their ratio."""
    usual = (background / max(background.sum(), 1e-12)).astype(np.float32)
    expected = np.repeat(sizes.astype(np.float32), np.diff(rows.indptr)) * usual[rows.indices]
    return with_values(
        rows, np.maximum(rows.data - expected, 0) * np.log((rows.data + 1) / (expected + 1))
    )
