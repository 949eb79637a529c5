"""Small operations on sparse matrices, and the word weights that are made of them."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from placelore import runtime

_ENTRIES_PER_BAND = 50_000
_MOST_BANDS = 64
# The *room* of some cosines is how far their mean is below 1.
_CROWDED_ROOM = 0.4
_USUAL_ROOM = 0.8
TINY = 1e-12  # It stands for a divisor of zero, so that what is empty stays empty.


def matrix_of(
    rows: np.ndarray, columns: np.ndarray, values: np.ndarray, shape: tuple[int, int]
) -> sparse.csr_array:
    """Make a matrix from its entries. Those at one position are summed."""
    positions = (np.asarray(rows, np.int32), np.asarray(columns, np.int32))
    return sparse.csr_array((values, positions), shape=shape)


def grouping(groups: np.ndarray, count: int) -> sparse.csr_array:
    """Make the matrix of groups × members. Multiplying by it sums each group's rows.

    Args:
        groups: The number of each member's group.
        count: How many groups there are.
    """
    members = np.arange(len(groups))
    ones = np.ones(len(groups), np.int32)
    return matrix_of(groups, members, ones, (count, len(groups)))


def product(
    left: sparse.csr_array, right: np.ndarray | sparse.sparray
) -> np.ndarray | sparse.csr_array:
    """Work out ``left @ right`` in bands of rows, on the job's threads.

    The result is dense if ``right`` is. A sparse one has sorted indices.
    """
    is_dense = isinstance(right, np.ndarray)
    if not is_dense:
        right = sparse.csr_array(right)

    # Each band gets about the same number of entries.
    band_count = min(left.nnz // _ENTRIES_PER_BAND + 1, _MOST_BANDS)
    entries_before = np.linspace(0, left.nnz, band_count + 1)[1:-1]
    first_rows = [0, *np.searchsorted(left.indptr, entries_before).tolist(), left.shape[0]]

    def multiply_band(band: int) -> np.ndarray | sparse.csr_array:
        rows = left if band_count == 1 else left[first_rows[band] : first_rows[band + 1]]
        result = rows @ right
        if not is_dense:
            result.sort_indices()
        return result

    bands = runtime.parallel(multiply_band, range(band_count))
    if is_dense:
        return np.concatenate(bands)
    return sparse.vstack(bands, format="csr")


def row_numbers(matrix: sparse.csr_array) -> np.ndarray:
    """Return the row of each stored entry."""
    rows = np.arange(matrix.shape[0], dtype=np.int32)
    return np.repeat(rows, _row_lengths(matrix))


def with_values(
    matrix: sparse.csr_array, values: np.ndarray | Callable[[np.ndarray], np.ndarray]
) -> sparse.csr_array:
    """Copy a matrix with other values, as float32, and without the entries that became zero.

    Args:
        matrix: The matrix whose positions to keep.
        values: A value for each stored entry, or a function that makes them from the old ones.
    """
    if callable(values):
        values = values(matrix.data)
    arrays = (np.array(values, np.float32), matrix.indices.copy(), matrix.indptr.copy())
    changed = sparse.csr_array(arrays, shape=matrix.shape)
    changed.eliminate_zeros()
    return changed


def scaled(
    matrix: sparse.csr_array, rows: np.ndarray | None = None, columns: np.ndarray | None = None
) -> sparse.csr_array:
    """Multiply each entry by a factor for its row, and by one for its column.

    A boolean mask will do for the factors, and then removes the other rows' or columns' entries.
    """
    values = matrix.data
    if rows is not None:
        values = values * np.repeat(rows, _row_lengths(matrix))
    if columns is not None:
        values = values * columns[matrix.indices]
    return with_values(matrix, values)


def shares(matrix: sparse.csr_array) -> sparse.csr_array:
    """Scale each row to sum to one. An empty row stays empty."""
    totals = np.maximum(matrix.sum(axis=1), TINY)
    return scaled(matrix, 1 / totals)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to a length of one. A row of zeros stays so."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.maximum(lengths, TINY)


def idf(matrix: sparse.csr_array) -> np.ndarray:
    """Return each word's inverse document frequency, from a matrix of documents × words.

        idf = log((1 + documents) / documents that hold the word)

    It is small, but not zero, for a word that is in every document.
    """
    documents, words = matrix.shape
    holding = np.bincount(matrix.indices, minlength=words)
    return np.log((1 + documents) / np.maximum(holding, 1)).astype(np.float32)


def tf_idf(matrix: sparse.csr_array) -> sparse.csr_array:
    """Weigh each word by its share of its row, times its inverse document frequency."""
    return scaled(shares(matrix), columns=idf(matrix))


def telling(rows: sparse.csr_array, background: np.ndarray, sizes: np.ndarray) -> sparse.csr_array:
    """Score how much each word sets its row apart, which linguists call its keyness.

        score = max(observed − expected, 0) × log((observed + 1) / (expected + 1))

    Args:
        rows: The observed counts, as rows × words.
        background: Each word's count in the whole, which gives its usual share.
        sizes: The size of each row. Times a word's usual share, it is the expected count.
    """
    usual_shares = (background / max(background.sum(), TINY)).astype(np.float32)
    row_sizes = np.repeat(sizes.astype(np.float32), _row_lengths(rows))
    expected = row_sizes * usual_shares[rows.indices]
    excess = np.maximum(rows.data - expected, 0)
    return with_values(rows, excess * np.log((rows.data + 1) / (expected + 1)))


def _row_lengths(matrix: sparse.csr_array) -> np.ndarray:
    return np.diff(matrix.indptr)


def spread_out(cosines: np.ndarray) -> np.ndarray:
    """Put a text's cosines with many others on the scale that most sentence models have.

    Some, such as E5, crowd all theirs near 1. Those are stretched downwards, in the same order.
    """
    room = max(1 - cosines.mean(), TINY)
    if room >= _CROWDED_ROOM:
        return cosines
    return 1 - (1 - cosines) * (_USUAL_ROOM / room)
