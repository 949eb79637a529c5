"""The solver of weighted alternating least squares, which several methods share.

With x a user's factors and y a place's, it lowers (Hu, Koren and Volinsky 2008)

    Σ over all pairs of (1 + weight) × (visited − x·y)²  +  penalty × (Σ |x|² + Σ |y|²)

where ``visited`` is 1 or 0, and only a visited pair has a weight. Each half of an iteration holds
one side fixed and improves the other. The factors are float32, in rows that are *padded* with
zeros to the width that the kernels take.
"""

import numpy as np
from scipy import sparse

from placelore import runtime
from placelore.guide.data.ragged import pieces
from placelore.kernels import als
from placelore.kernels.simd import padded

LEAST_PENALTY = 1e-6  # With less, the equations might have no single solution.
_ROWS_A_BLOCK = 8192


def factorise(
    weights: sparse.csr_array, dim: int, penalty: float, iterations: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the users' and the places' padded factors, given the weights of users × places."""
    rng = np.random.default_rng(seed)
    n_users, n_places = weights.shape
    users = random_factors(n_users, dim, rng)
    places = random_factors(n_places, dim, rng)
    weights_by_place = weights.T.tocsr()
    for _ in range(iterations):
        solve(weights, users, places, dim, penalty)
        solve(weights_by_place, places, users, dim, penalty)
    return users, places


def random_factors(
    rows: int, dim: int, rng: np.random.Generator, scale: float = 0.01
) -> np.ndarray:
    """Draw padded factors to start from, evenly between ``-scale`` and ``scale``."""
    factors = rng.random((rows, dim), np.float32)
    factors -= np.float32(0.5)
    factors *= np.float32(2 * scale)
    return padded(factors)


def solve(
    weights: sparse.csr_array,
    rows: np.ndarray,
    fixed: np.ndarray,
    dim: int,
    penalty: float,
    target: np.ndarray | None = None,
    offset: np.ndarray | None = None,
    steps: int = 3,
) -> np.ndarray:
    """Run one half of an iteration. Like the kernel that it drives, it writes into its arrays.

    Each row x moves toward the solution of the equations below, where Y is ``fixed`` and the sums
    run over the row's entries in ``weights``.

        (YᵀY + penalty + Σ weight y yᵀ) x = Σ target y + offset

    First ``rows``, ``fixed`` and ``offset`` are all rotated so that YᵀY is diagonal. That makes a
    step cheap, and leaves every score as it was.

    Args:
        weights: A sparse matrix of ``rows`` × ``fixed``.
        rows: The padded factors to improve.
        fixed: The padded factors of the other side.
        dim: The number of factors, without the padding.
        penalty: The weight of the L2 penalty.
        target: A value for each entry of ``weights``. Default: 1 + its weight.
        offset: An array of the shape of ``rows``. Default: zeros.
        steps: How many conjugate gradient steps each row takes.

    Returns:
        The rotation, as the matrix that the factors were multiplied by.
    """
    width = rows.shape[1]
    if target is None:
        target = weights.data + np.float32(1)
    if offset is None:
        offset = np.zeros((0, width), np.float32)

    eigenvalues, eigenvectors = np.linalg.eigh(gram(fixed)[:dim, :dim])
    rotation = np.eye(width, dtype=np.float32)
    rotation[:dim, :dim] = eigenvectors
    _rotate(rotation, rows, fixed, offset)

    gram_diagonal = np.zeros(width, np.float32)
    gram_diagonal[:dim] = np.maximum(eigenvalues, 0)
    diagonal = gram_diagonal + np.float32(max(penalty, LEAST_PENALTY))
    mean_squares = gram_diagonal / np.float32(len(fixed))

    def solve_piece(piece: tuple[int, int]) -> None:
        start, stop = piece
        entries = (weights.indptr, weights.indices, weights.data, target)
        als.solve_rows(start, stop, *entries, rows, fixed, diagonal, mean_squares, offset, steps)

    runtime.parallel(solve_piece, pieces(weights.indptr))
    return rotation


def gram(rows: np.ndarray) -> np.ndarray:
    """Work out ``rows.T @ rows``, summed in an order that does not depend on the threads."""
    products = runtime.parallel(lambda block: block.T @ block, _blocks(rows))
    return np.sum(products, axis=0, dtype=float)


def dots_at(pattern: sparse.csr_array, rows: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Work out ``rows @ other.T``, but only at each stored entry of ``pattern``."""
    dots = np.empty(pattern.nnz, np.float32)

    def fill_piece(piece: tuple[int, int]) -> None:
        start, stop = piece
        als.dots_at(start, stop, pattern.indptr, pattern.indices, rows, other, dots)

    runtime.parallel(fill_piece, pieces(pattern.indptr))
    return dots


def _rotate(rotation: np.ndarray, *matrices: np.ndarray) -> None:
    """Multiply matrices by a rotation where they lie, since a copy would double their memory."""

    def rotate_block(block: np.ndarray) -> None:
        block[:] = block @ rotation

    blocks = [block for matrix in matrices for block in _blocks(matrix)]
    runtime.parallel(rotate_block, blocks)


def _blocks(matrix: np.ndarray) -> list[np.ndarray]:
    starts = range(0, len(matrix), _ROWS_A_BLOCK)
    return [matrix[start : start + _ROWS_A_BLOCK] for start in starts]
