"""Weighted least squares for the rows of a factor matrix, by preconditioned conjugate gradients."""

import numpy as np

from placelore.kernels.jit import inline, kernel
from placelore.kernels.simd import LANES, add_scaled, borrowed, dot, fetch_row, load, mul, store


@inline
def _multiply(target: np.ndarray, a: np.ndarray, b: np.ndarray, at: int, width: int) -> None:
    for d in range(0, width, LANES):
        store(target, d, mul(load(a, d), load(b, at + d)))


@kernel
def solve_rows(
    start: int, stop: int, indptr: np.ndarray, columns: np.ndarray, weight: np.ndarray, target: np.ndarray,
    rows: np.ndarray, fixed: np.ndarray, diagonal: np.ndarray, guess: np.ndarray, offset: np.ndarray, steps: int,
) -> None:  # fmt: skip
    """Improve each row x toward the solution of ``(diag(diagonal) + Σ weight y yᵀ) x = Σ target y + offset``.

    The sums run over the row's entries, y being a row of ``fixed``. The caller has turned both factor matrices so that
    the Gram matrix of ``fixed`` is diagonal: a step then costs O(entries × dim), where it would cost O(dim²) more.
    ``guess`` is the mean of y², which makes the preconditioner. ``offset`` may have no rows.
    """
    rows, fixed, diagonal, offset = borrowed((rows, fixed, diagonal, offset))
    width = rows.shape[1]
    residual, direction, product = (
        np.empty(width, np.float32),
        np.empty(width, np.float32),
        np.empty(width, np.float32),
    )
    inverse = np.empty(width, np.float32)
    for row in range(start, stop):
        at, first, last = row * width, indptr[row], indptr[row + 1]
        if first == last and not len(offset):
            rows[row] = 0
            continue
        for d in range(width):
            residual[d] = -diagonal[d] * rows[row, d]
        if len(offset):
            add_scaled(residual, 0, 1.0, offset, at, width)
        mass = np.float32(0)
        for e in range(first, last):
            fetch_row(fixed, columns[min(e + 4, len(columns) - 1)] * width, width)
            other = columns[e] * width
            add_scaled(
                residual,
                0,
                target[e] - weight[e] * dot(fixed, other, rows, at, width),
                fixed,
                other,
                width,
            )
            mass += weight[e]
        for d in range(width):
            inverse[d] = np.float32(1) / (diagonal[d] + mass * guess[d])
        _multiply(direction, inverse, residual, 0, width)
        size = dot(direction, 0, residual, 0, width)
        for step in range(steps):
            if size < 1e-14:
                break
            _multiply(product, diagonal, direction, 0, width)
            for e in range(first, last):
                other = columns[e] * width
                add_scaled(
                    product,
                    0,
                    weight[e] * dot(fixed, other, direction, 0, width),
                    fixed,
                    other,
                    width,
                )
            length = size / dot(direction, 0, product, 0, width)
            add_scaled(rows, at, length, direction, 0, width)
            if step + 1 < steps:
                add_scaled(residual, 0, -length, product, 0, width)
                _multiply(product, inverse, residual, 0, width)
                previous, size = size, dot(product, 0, residual, 0, width)
                add_scaled(product, 0, size / previous, direction, 0, width)
                direction, product = product, direction


@kernel
def dots_at(
    start: int,
    stop: int,
    indptr: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    other: np.ndarray,
    out: np.ndarray,
) -> None:
    """``rows @ other.T``, at the entries of a sparse pattern only."""
    width = rows.shape[1]
    for row in range(start, stop):
        for e in range(indptr[row], indptr[row + 1]):
            out[e] = dot(rows, row * width, other, columns[e] * width, width)


@kernel
def solve_activity(
    start: int, stop: int, indptr: np.ndarray, places: np.ndarray, weight: np.ndarray, error: np.ndarray,
    cells: np.ndarray, influence: np.ndarray, gram_indptr: np.ndarray, gram_cells: np.ndarray, gram: np.ndarray,
    own_indptr: np.ndarray, own_cells: np.ndarray, activity: np.ndarray, pull: np.ndarray, ridge: float, steps: int,
    reach: np.ndarray,
) -> None:  # fmt: skip
    """GeoMF's step for users' activity x ≥ 0 over their own cells, by projected gradient.

    It lowers ``½ xᵀ(gram + ridge) x + pull·x + Σ (½ weight g² − error g)``, where g is x against the influence of a
    visited place, and leaves each g in ``reach``. The step is one over the Hessian's row sum, which cannot overshoot
    since no entry is negative.
    """
    count = len(gram_indptr) - 1
    x, slope, bound = (
        np.zeros(count, np.float32),
        np.zeros(count, np.float32),
        np.zeros(count, np.float32),
    )
    own = np.zeros(count, np.float32)
    for user in range(start, stop):
        mine = range(own_indptr[user], own_indptr[user + 1])
        for a in mine:
            x[own_cells[a]], own[own_cells[a]] = activity[a], 1
        for step in range(steps + 1):
            for a in mine:
                cell = own_cells[a]
                rise, curve = pull[a] + ridge * x[cell], ridge
                for g in range(gram_indptr[cell], gram_indptr[cell + 1]):
                    rise += gram[g] * x[gram_cells[g]]
                    curve += gram[g] * own[gram_cells[g]]
                slope[cell], bound[cell] = rise, curve
            for e in range(indptr[user], indptr[user + 1]):
                place, score, spread = places[e], 0.0, 0.0
                for c in range(cells.shape[1]):
                    score += influence[place, c] * x[cells[place, c]]
                    spread += influence[place, c]
                reach[e] = score
                for c in range(cells.shape[1]):
                    slope[cells[place, c]] += (weight[e] * score - error[e]) * influence[place, c]
                    bound[cells[place, c]] += weight[e] * spread * influence[place, c]
            if step < steps:
                for a in mine:
                    cell = own_cells[a]
                    x[cell] = max(0.0, x[cell] - slope[cell] / bound[cell])
        for a in mine:
            activity[a] = x[own_cells[a]]
            x[own_cells[a]], own[own_cells[a]] = 0, 0
