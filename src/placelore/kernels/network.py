"""Training the ranker: a weighted sum plus a small network, under a softmax over each list.

The score of a row of features x is

    score = weights · x + outputs · relu(W₂ relu(W₁ x + b₁) + b₂)

A *model* is one flat float32 array. It holds the weights of the sum, then each hidden layer's
matrix (inputs × units) with its bias as a further row, and then the output's weights. A list is
short enough to stay in the cache from the forward pass to the backward one.
"""

import numpy as np

from placelore.kernels.jit import inline, kernel, routine
from placelore.kernels.simd import (
    LANES,
    Lanes,
    add,
    add_scaled,
    borrowed,
    dot,
    load,
    mul,
    splat,
    store,
)

# The widths of the lower and the higher hidden layer. Each is a whole number of strips.
LOW = 48
HIGH = 24

# A *strip* is a part of a row that fills three registers. A matrix product works on four at once.
Strip = tuple[Lanes, Lanes, Lanes]
_STRIP = 3 * LANES
_TILE_ROWS = 4

# Adam's constants: the share of a step's gradient, and of its square, in their running means.
_MEAN_SHARE = np.float32(0.1)
_SQUARE_SHARE = np.float32(0.01)
_SQUARE_KEPT = 0.99
_EPSILON = np.float32(1e-6)
_WARM_UP_STEPS = 10


@inline
def _layout(width: int) -> tuple[int, int, int]:
    """Say where the two hidden layers and the output start, in a model of ``width`` features."""
    low_start = width
    high_start = low_start + (width + 1) * LOW
    output_start = high_start + (LOW + 1) * HIGH
    return low_start, high_start, output_start


@inline
def _load_strip(array: np.ndarray, offset: int) -> Strip:
    return (
        load(array, offset),
        load(array, offset + LANES),
        load(array, offset + 2 * LANES),
    )


@inline
def _plus_scaled(sums: Strip, scale: np.float32, strip: Strip) -> Strip:
    factor = splat(scale)
    return (
        add(sums[0], mul(factor, strip[0])),
        add(sums[1], mul(factor, strip[1])),
        add(sums[2], mul(factor, strip[2])),
    )


@inline
def _store_strip(array: np.ndarray, offset: int, strip: Strip) -> None:
    store(array, offset, strip[0])
    store(array, offset + LANES, strip[1])
    store(array, offset + 2 * LANES, strip[2])


@routine
def _add_product(
    out: np.ndarray,
    left: np.ndarray,
    row_stride: int,
    column_stride: int,
    right: np.ndarray,
    rows: int,
    inner: int,
    width: int,
) -> None:
    """Add ``left @ right`` to ``out``, keeping a strip of four of its rows in registers.

    The arrays are flat, and hold matrices: ``out`` is (rows, width), ``left`` is (rows, inner)
    and ``right`` is (inner, width). The strides are those of ``left``, which may be transposed.
    """
    out, left, right = borrowed((out, left, right))
    for row in range(0, rows, _TILE_ROWS):
        for column in range(0, width, _STRIP):
            corner = row * width + column
            sums0 = _load_strip(out, corner)
            sums1 = _load_strip(out, corner + width)
            sums2 = _load_strip(out, corner + 2 * width)
            sums3 = _load_strip(out, corner + 3 * width)
            for term in range(inner):
                strip = _load_strip(right, term * width + column)
                top = row * row_stride + term * column_stride
                # An unsigned index spares Numba's test for one that counts from the end.
                sums0 = _plus_scaled(sums0, left[np.uintp(top)], strip)
                sums1 = _plus_scaled(sums1, left[np.uintp(top + row_stride)], strip)
                sums2 = _plus_scaled(sums2, left[np.uintp(top + 2 * row_stride)], strip)
                sums3 = _plus_scaled(sums3, left[np.uintp(top + 3 * row_stride)], strip)
            _store_strip(out, corner, sums0)
            _store_strip(out, corner + width, sums1)
            _store_strip(out, corner + 2 * width, sums2)
            _store_strip(out, corner + 3 * width, sums3)


@routine
def _apply_layer(
    out: np.ndarray, inputs: np.ndarray, weights: np.ndarray, rows: int, inner: int, width: int
) -> None:
    """Set ``out``, (rows, width), to relu(inputs @ matrix + bias), for inputs of (rows, inner)."""
    bias_start = inner * width
    for row in range(rows):
        for column in range(0, width, LANES):
            bias = load(weights, bias_start + column)
            store(out, row * width + column, bias)
    _add_product(out, inputs, inner, 1, weights, rows, inner, width)
    for offset in range(rows * width):
        out[offset] = max(out[offset], np.float32(0))


@routine
def _add_layer_slope(
    slope: np.ndarray, inputs: np.ndarray, errors: np.ndarray, rows: int, inner: int, width: int
) -> None:
    """Add a layer's gradient: ``inputs.T @ errors`` for its matrix, and Σ errors for its bias."""
    _add_product(slope, inputs, 1, inner, errors, inner, rows, width)
    bias_start = inner * width
    for row in range(rows):
        add_scaled(slope, bias_start, 1.0, errors, row * width, width)


@kernel
def gradient(
    model: np.ndarray,
    table: np.ndarray,
    offsets: np.ndarray,
    wanted: np.ndarray,
    stands_for: np.ndarray,
    lists: np.ndarray,
    slope: np.ndarray,
) -> float:
    """Return the loss of some lists, and add its gradient to ``slope``.

    Each list adds the cross-entropy of its rows:

        loss = −Σ wanted × (score − log Σ stands_for × exp(score))

    Args:
        model: The parameters, as the module describes them.
        table: The features of all lists, (rows, width). The width is a whole number of lanes.
        offsets: Where each list's rows start, (all lists + 1,).
        wanted: The weight of each row as a right answer, (rows,).
        stands_for: How many times each row counts in the softmax, (rows,).
        lists: The numbers of the lists to use.
        slope: The gradient so far, in the shape of the model.
    """
    width = table.shape[1]
    low_start, high_start, output_start = _layout(width)
    most_rows = 0
    for number in lists:
        count = offsets[number + 1] - offsets[number]
        most_rows = max(most_rows, count + _TILE_ROWS - 1)
    features = np.zeros(most_rows * width, np.float32)
    scores = np.zeros(most_rows, np.float32)
    low = np.empty(most_rows * LOW, np.float32)
    low_errors = np.empty(most_rows * LOW, np.float32)
    high = np.empty(most_rows * HIGH, np.float32)

    # Errors go back through the transpose of the higher layer's matrix.
    transposed = np.empty(HIGH * LOW, np.float32)
    for low_unit in range(LOW):
        for high_unit in range(HIGH):
            weight = model[high_start + low_unit * HIGH + high_unit]
            transposed[high_unit * LOW + low_unit] = weight

    loss = 0.0
    for number in lists:
        start = offsets[number]
        count = offsets[number + 1] - start
        tiled_rows = (count + _TILE_ROWS - 1) // _TILE_ROWS * _TILE_ROWS

        # The forward pass.
        for offset in range(0, count * width, LANES):
            store(features, offset, load(table, start * width + offset))
        _apply_layer(low, features, model[low_start:], tiled_rows, width, LOW)
        _apply_layer(high, low, model[high_start:], tiled_rows, LOW, HIGH)
        top = np.float32(-np.inf)
        for row in range(count):
            from_sum = dot(features, row * width, model, 0, width)
            from_network = dot(high, row * HIGH, model, output_start, HIGH)
            scores[row] = from_sum + from_network
            top = max(top, scores[row])

        # Each score gives way to its term of the softmax. Taking the top off prevents an overflow.
        total = np.float32(0)
        total_wanted = np.float32(0)
        for row in range(count):
            loss -= wanted[start + row] * (scores[row] - top)
            scores[row] = np.exp(scores[row] - top) * stands_for[start + row]
            total += scores[row]
            total_wanted += wanted[start + row]
        loss += total_wanted * np.log(total)

        # The backward pass. The higher layer's values give way to its errors. A unit that relu
        # shut off has none, and nor has a row that only fills up a tile.
        for row in range(tiled_rows):
            error = np.float32(0)
            if row < count:
                error = scores[row] * total_wanted / total - wanted[start + row]
            add_scaled(slope, 0, error, features, row * width, width)
            add_scaled(slope, output_start, error, high, row * HIGH, HIGH)
            units = high[row * HIGH :]
            outputs = model[output_start:]
            for unit in range(HIGH):
                relu_slope = np.float32(units[unit] > 0)
                units[unit] = error * outputs[unit] * relu_slope
        _add_layer_slope(slope[high_start:], low, high, count, LOW, HIGH)
        for offset in range(tiled_rows * LOW):
            low_errors[offset] = 0
        _add_product(low_errors, high, HIGH, 1, transposed, tiled_rows, HIGH, LOW)
        for offset in range(tiled_rows * LOW):
            relu_slope = np.float32(low[offset] > 0)
            low_errors[offset] *= relu_slope
        _add_layer_slope(slope[low_start:], features, low_errors, count, width, LOW)
    return loss


@kernel
def descend(
    model: np.ndarray,
    table: np.ndarray,
    offsets: np.ndarray,
    wanted: np.ndarray,
    stands_for: np.ndarray,
    order: np.ndarray,
    batch: int,
    rate: float,
    decay: float,
) -> None:
    """Train a model in place, by AdamW (Loshchilov and Hutter 2019).

    With running means of the gradient and of its square, each step is

        model −= step's rate × (mean / (√mean square + ε) + decay × model)

    Args:
        model: The parameters, as the module describes them.
        table: The features of all lists, (rows, width). The width is a whole number of lanes.
        offsets: Where each list's rows start, (lists + 1,).
        wanted: The weight of each row as a right answer, (rows,).
        stands_for: How many times each row counts in the softmax, (rows,).
        order: The numbers of the lists to learn from, for all epochs, end to end.
        batch: How many lists make one step.
        rate: The learning rate. It is reached over ten steps, and then falls linearly to zero.
        decay: The weight decay.
    """
    mean = np.zeros_like(model)
    mean_square = np.zeros_like(model)
    slope = np.zeros_like(model)
    steps = (len(order) + batch - 1) // batch
    for step in range(1, steps + 1):
        lists = order[(step - 1) * batch : step * batch]
        gradient(model, table, offsets, wanted, stands_for, lists, slope)
        warm_up = min(1.0, step / _WARM_UP_STEPS)
        remaining = 1 - step / (steps + 1)
        step_rate = np.float32(rate * warm_up * remaining)
        # The mean square starts at zero, so it is too small at first.
        correction = np.float32(1 / (1 - _SQUARE_KEPT**step))
        for offset in range(len(model)):
            mean[offset] += _MEAN_SHARE * (slope[offset] - mean[offset])
            square = slope[offset] * slope[offset]
            mean_square[offset] += _SQUARE_SHARE * (square - mean_square[offset])
            scale = np.sqrt(mean_square[offset] * correction) + _EPSILON
            move = mean[offset] / scale
            model[offset] -= step_rate * (move + np.float32(decay) * model[offset])
            slope[offset] = 0
