"""The solver of weighted alternating least squares, which several methods share."""

import numpy as np
from scipy import sparse

from placelore import runtime
from placelore.guide.data.ragged import pieces
from placelore.kernels import als
from placelore.kernels.simd import padded

_ROWS = 8192


def start(rows: int, dim: int, rng: np.random.Generator, scale: float = 0.01) -> np.ndarray:
    return padded((rng.random((rows, dim), np.float32) - np.float32(0.5)) * np.float32(2 * scale))


def gram(rows: np.ndarray) -> np.ndarray:
    """``rows.T @ rows``, summed in an order that does not depend on the threads."""
    blocks = [rows[first : first + _ROWS] for first in range(0, len(rows), _ROWS)]
    return np.sum(runtime.parallel(lambda block: block.T @ block, blocks), axis=0, dtype=float)


def _turn(rotation: np.ndarray, *matrices: np.ndarray) -> None:
    def turn(block: np.ndarray) -> None:
        block[:] = block @ rotation

    runtime.parallel(
        turn,
        [rows[first : first + _ROWS] for rows in matrices for first in range(0, len(rows), _ROWS)],
    )


def solve(
    weights: sparse.csr_array, rows: np.ndarray, fixed: np.ndarray, dim: int, penalty: float,
    target: np.ndarray | None = None, offset: np.ndarray | None = None, steps: int = 3,
) -> np.ndarray:  # fmt: skip
    """One half of an iteration: improve ``rows`` in place, given ``fixed``.

    Both matrices (and ``offset``) are first turned so that the Gram matrix of ``fixed`` is diagonal, which leaves every
    score as it was. Returns that rotation.
    """
    rotation, spread = np.eye(rows.shape[1], dtype=np.float32), np.zeros(rows.shape[1], np.float32)
    spread[:dim], rotation[:dim, :dim] = np.linalg.eigh(gram(fixed)[:dim, :dim])
    extra = np.zeros((0, rows.shape[1]), np.float32) if offset is None else offset
    _turn(rotation, rows, fixed, extra)
    spread = np.maximum(spread, 0)
    wanted = weights.data + np.float32(1) if target is None else target
    problem = (weights.indptr, weights.indices, weights.data, wanted, rows, fixed)
    shared = (
        spread + np.float32(max(penalty, 1e-6)),
        spread / np.float32(len(fixed)),
        extra,
        steps,
    )
    runtime.parallel(
        lambda piece: als.solve_rows(*piece, *problem, *shared), pieces(weights.indptr)
    )
    return rotation


def dots_at(pattern: sparse.csr_array, rows: np.ndarray, other: np.ndarray) -> np.ndarray:
    """``rows @ other.T`` at the entries of ``pattern``."""
    out = np.empty(pattern.nnz, np.float32)
    arrays = (pattern.indptr, pattern.indices, rows, other, out)
    runtime.parallel(lambda piece: als.dots_at(*piece, *arrays), pieces(pattern.indptr))
    return out


def factorise(
    weights: sparse.csr_array, dim: int, penalty: float, iterations: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """User and place factors, padded for the kernels."""
    rng, by_place = np.random.default_rng(seed), weights.T.tocsr()
    users, places = start(weights.shape[0], dim, rng), start(weights.shape[1], dim, rng)
    for _ in range(iterations):
        solve(weights, users, places, dim, penalty)
        solve(by_place, places, users, dim, penalty)
    return users, places
