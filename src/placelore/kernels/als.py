"""The steps of weighted alternating least squares (Hu et al. 2008), and of GeoMF's activity.

Each kernel works on the rows ``start`` to ``stop`` of a sparse matrix in CSR form, so that threads
can share the rows out. Factor matrices are float32, and padded to one width by ``simd.padded``.
"""

import numpy as np

from placelore.kernels.jit import inline, kernel
from placelore.kernels.simd import LANES, add_scaled, borrowed, dot, fetch_row, load, mul, store

_AHEAD = 4  # The entries between asking for a row and using it.
_SOLVED = 1e-14  # A row is left alone once its squared, preconditioned residual is smaller.


@inline
def _multiply(product: np.ndarray, left: np.ndarray, right: np.ndarray, width: int) -> None:
    """Set ``product`` to the product of two vectors, element by element."""
    for column in range(0, width, LANES):
        lanes = mul(load(left, column), load(right, column))
        store(product, column, lanes)


@kernel
def solve_rows(
    start: int,
    stop: int,
    indptr: np.ndarray,
    columns: np.ndarray,
    weight: np.ndarray,
    target: np.ndarray,
    rows: np.ndarray,
    fixed: np.ndarray,
    diagonal: np.ndarray,
    mean_squares: np.ndarray,
    offset: np.ndarray,
    steps: int,
) -> None:
    """Improve some rows of factors in place, by preconditioned conjugate gradients.

    Each row x moves toward the solution of

        (diag(diagonal) + Σ weight y yᵀ) x = Σ target y + offset

    where the sums run over the row's entries, and y is the row of ``fixed`` that an entry names.
    The caller has rotated both factor matrices so that the Gram matrix of ``fixed`` is diagonal.
    A step then costs O(entries × width), where it would cost O(width²) more.

    Args:
        start: The first row to improve.
        stop: The row after the last.
        indptr: Where each row's entries start, (rows + 1,).
        columns: The row of ``fixed`` that each entry names, (entries,).
        weight: Each entry's weight on the left side, (entries,).
        target: Each entry's weight on the right side, (entries,).
        rows: The factors to improve, (rows, width).
        fixed: The other side's factors, (columns, width).
        diagonal: The diagonal of the Gram matrix of ``fixed``, plus the penalty, (width,).
        mean_squares: The mean of y² over ``fixed``, which makes the preconditioner, (width,).
        offset: A further term of the right side, (rows, width), or (0, width) for none.
        steps: The most steps to take for each row.
    """
    rows, fixed, diagonal, offset = borrowed((rows, fixed, diagonal, offset))
    width = rows.shape[1]
    residual = np.empty(width, np.float32)
    direction = np.empty(width, np.float32)
    product = np.empty(width, np.float32)
    preconditioner = np.empty(width, np.float32)
    last_entry = len(columns) - 1
    for row in range(start, stop):
        row_offset = row * width
        first = indptr[row]
        end = indptr[row + 1]
        if first == end and not len(offset):
            rows[row] = 0
            continue

        # The residual is the right side less the left.
        for factor in range(width):
            residual[factor] = -diagonal[factor] * rows[row, factor]
        if len(offset):
            add_scaled(residual, 0, 1.0, offset, row_offset, width)
        total_weight = np.float32(0)
        for entry in range(first, end):
            coming = columns[min(entry + _AHEAD, last_entry)]
            fetch_row(fixed, coming * width, width)
            fixed_offset = columns[entry] * width
            score = dot(fixed, fixed_offset, rows, row_offset, width)
            error = target[entry] - weight[entry] * score
            add_scaled(residual, 0, error, fixed, fixed_offset, width)
            total_weight += weight[entry]

        # The preconditioner inverts the matrix's diagonal, with each y² taken at its mean.
        for factor in range(width):
            estimate = diagonal[factor] + total_weight * mean_squares[factor]
            preconditioner[factor] = np.float32(1) / estimate
        _multiply(direction, preconditioner, residual, width)
        residual_size = dot(direction, 0, residual, 0, width)

        for step in range(steps):
            if residual_size < _SOLVED:
                break
            # The matrix times the direction says how far to go along it.
            _multiply(product, diagonal, direction, width)
            for entry in range(first, end):
                fixed_offset = columns[entry] * width
                along = dot(fixed, fixed_offset, direction, 0, width)
                add_scaled(product, 0, weight[entry] * along, fixed, fixed_offset, width)
            length = residual_size / dot(direction, 0, product, 0, width)
            add_scaled(rows, row_offset, length, direction, 0, width)
            if step + 1 < steps:
                add_scaled(residual, 0, -length, product, 0, width)
                # The next direction is built in ``product``, and then the two arrays are swapped.
                _multiply(product, preconditioner, residual, width)
                previous_size = residual_size
                residual_size = dot(product, 0, residual, 0, width)
                add_scaled(product, 0, residual_size / previous_size, direction, 0, width)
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
    """Work out ``rows @ other.T``, at the entries of a sparse pattern only.

    Args:
        start: The first row to work on.
        stop: The row after the last.
        indptr: Where each row's entries start, (rows + 1,).
        columns: Each entry's column, (entries,).
        rows: The factors of the rows, (rows, width).
        other: The factors of the columns, (columns, width).
        out: It gets each entry's dot product, (entries,).
    """
    width = rows.shape[1]
    for row in range(start, stop):
        for entry in range(indptr[row], indptr[row + 1]):
            out[entry] = dot(rows, row * width, other, columns[entry] * width, width)


@kernel
def solve_activity(
    start: int,
    stop: int,
    indptr: np.ndarray,
    places: np.ndarray,
    weight: np.ndarray,
    error: np.ndarray,
    cells: np.ndarray,
    influence: np.ndarray,
    gram_indptr: np.ndarray,
    gram_cells: np.ndarray,
    gram: np.ndarray,
    active_indptr: np.ndarray,
    active_cells: np.ndarray,
    activity: np.ndarray,
    linear: np.ndarray,
    ridge: float,
    steps: int,
    geo_scores: np.ndarray,
) -> None:
    """Improve some users' activity in grid cells, by projected gradient (Lian et al. 2014).

    A user's activity x is never negative, and is zero outside their active cells. It lowers

        ½ xᵀ (gram + ridge) x + linear · x + Σ (½ weight g² − error g)

    where the sum runs over the user's visits, and g = x · influence of the visited place. A cell's
    step is one over the Hessian's row sum, which cannot overshoot since no entry is negative.

    Args:
        start: The first user to work on.
        stop: The user after the last.
        indptr: Where each user's visits start, (users + 1,).
        places: The place of each visit, (visits,).
        weight: The confidence in each visit, (visits,).
        error: The weighted part of each visit that the factors leave unexplained, (visits,).
        cells: The cells round each place, (places, cells of a place).
        influence: Each place's influence on those, in the same shape.
        gram_indptr: Where each row of the Gram matrix of the influences starts, (cells + 1,).
        gram_cells: The column of each entry of that matrix.
        gram: The value of each entry of that matrix.
        active_indptr: Where each user's active cells start, (users + 1,).
        active_cells: Those cells, (active,).
        activity: The activity in those cells, which is changed in place, (active,).
        linear: The linear term for those cells, (active,).
        ridge: The penalty on the square of the activity.
        steps: How many steps to take for each user.
        geo_scores: It gets each visit's g after the last step, (visits,).
    """
    # These hold the current user's values for every cell of the grid.
    cell_count = len(gram_indptr) - 1
    level = np.zeros(cell_count, np.float32)
    slope = np.zeros(cell_count, np.float32)
    curvature = np.zeros(cell_count, np.float32)
    is_active = np.zeros(cell_count, np.float32)
    cells_per_place = cells.shape[1]
    for user in range(start, stop):
        active_entries = range(active_indptr[user], active_indptr[user + 1])
        for active in active_entries:
            cell = active_cells[active]
            level[cell] = activity[active]
            is_active[cell] = 1

        # The last pass takes no step. It only brings ``geo_scores`` up to date.
        for step in range(steps + 1):
            for active in active_entries:
                cell = active_cells[active]
                cell_slope = linear[active] + ridge * level[cell]
                cell_curvature = ridge
                for entry in range(gram_indptr[cell], gram_indptr[cell + 1]):
                    other = gram_cells[entry]
                    cell_slope += gram[entry] * level[other]
                    cell_curvature += gram[entry] * is_active[other]
                slope[cell] = cell_slope
                curvature[cell] = cell_curvature

            for visit in range(indptr[user], indptr[user + 1]):
                place = places[visit]
                score = 0.0
                total_influence = 0.0
                for column in range(cells_per_place):
                    cell = cells[place, column]
                    score += influence[place, column] * level[cell]
                    total_influence += influence[place, column]
                geo_scores[visit] = score
                for column in range(cells_per_place):
                    cell = cells[place, column]
                    excess = weight[visit] * score - error[visit]
                    slope[cell] += excess * influence[place, column]
                    curvature[cell] += weight[visit] * total_influence * influence[place, column]

            if step < steps:
                for active in active_entries:
                    cell = active_cells[active]
                    moved = level[cell] - slope[cell] / curvature[cell]
                    level[cell] = max(0.0, moved)

        for active in active_entries:
            cell = active_cells[active]
            activity[active] = level[cell]
            level[cell] = 0
            is_active[cell] = 0
