"""Training the ranker: a weighted sum plus a network of two hidden layers, under a softmax over each list.

A model is one flat array: the weights of the sum, then each layer's matrix with its bias as a further row, then the
output's weights. A list is short enough to stay in the cache from the forward pass to the backward one.
"""

import numpy as np

from placelore.kernels.jit import inline, kernel, routine
from placelore.kernels.simd import LANES, add, add_scaled, borrowed, dot, load, mul, splat, store

LOW, HIGH = (
    48,
    24,
)  # The hidden layers' widths. Each is a whole number of ``_add_product``'s blocks.
_BLOCK = 3 * LANES


@inline
def layout(width: int) -> tuple[int, int, int, int]:
    """Where the first layer, the second and the output start in a model of ``width`` features, and where it ends."""
    second = width + (width + 1) * LOW
    last = second + (LOW + 1) * HIGH
    return width, second, last, last + HIGH


@inline
def _three(array: np.ndarray, at: int) -> tuple:
    return load(array, at), load(array, at + LANES), load(array, at + 2 * LANES)


@inline
def _plus(sums: tuple, value: np.float32, row: tuple) -> tuple:
    factor = splat(value)
    return (
        add(sums[0], mul(factor, row[0])),
        add(sums[1], mul(factor, row[1])),
        add(sums[2], mul(factor, row[2])),
    )


@inline
def _put(array: np.ndarray, at: int, sums: tuple) -> None:
    store(array, at, sums[0])
    store(array, at + LANES, sums[1])
    store(array, at + 2 * LANES, sums[2])


@routine
def _add_product(
    c: np.ndarray,
    a: np.ndarray,
    down: int,
    across: int,
    b: np.ndarray,
    rows: int,
    inner: int,
    width: int,
) -> None:
    """``c += a @ b`` on flat arrays, four rows at a time in registers. ``down`` and ``across`` are a's strides."""
    c, a, b = borrowed((c, a, b))
    for row in range(0, rows, 4):
        for column in range(0, width, _BLOCK):
            at = row * width + column
            c0, c1, c2, c3 = (
                _three(c, at),
                _three(c, at + width),
                _three(c, at + 2 * width),
                _three(c, at + 3 * width),
            )
            for k in range(inner):
                line, top = _three(b, k * width + column), row * down + k * across
                c0, c1 = _plus(c0, a[np.uintp(top)], line), _plus(c1, a[np.uintp(top + down)], line)
                c2, c3 = (
                    _plus(c2, a[np.uintp(top + 2 * down)], line),
                    _plus(c3, a[np.uintp(top + 3 * down)], line),
                )
            _put(c, at, c0)
            _put(c, at + width, c1)
            _put(c, at + 2 * width, c2)
            _put(c, at + 3 * width, c3)


@routine
def _layer(
    out: np.ndarray, below: np.ndarray, weights: np.ndarray, rows: int, inner: int, width: int
) -> None:
    for row in range(rows):
        for d in range(0, width, LANES):
            store(out, row * width + d, load(weights, inner * width + d))
    _add_product(out, below, inner, 1, weights, rows, inner, width)
    for at in range(rows * width):
        out[at] = max(out[at], np.float32(0))


@routine
def _layer_slope(
    slope: np.ndarray, below: np.ndarray, error: np.ndarray, rows: int, inner: int, width: int
) -> None:
    _add_product(slope, below, 1, inner, error, inner, rows, width)
    for row in range(rows):
        add_scaled(slope, inner * width, 1.0, error, row * width, width)


@kernel
def gradient(
    model: np.ndarray, table: np.ndarray, offsets: np.ndarray, wanted: np.ndarray, stands_for: np.ndarray,
    lists: np.ndarray, slope: np.ndarray,
) -> float:  # fmt: skip
    """The loss of some lists, ``−Σ wanted × log softmax(score)``. Its gradient is added to ``slope``.

    A row counts ``stands_for`` times in the softmax. The table's width is a whole number of lanes.
    """
    width, most = table.shape[1], 0
    first, second, last, _ = layout(width)
    for one in lists:
        most = max(most, offsets[one + 1] - offsets[one] + 3)
    x, scores = np.zeros(most * width, np.float32), np.zeros(most, np.float32)
    low, low_error = np.empty(most * LOW, np.float32), np.empty(most * LOW, np.float32)
    high, turned = np.empty(most * HIGH, np.float32), np.empty(HIGH * LOW, np.float32)
    for i in range(LOW):
        for j in range(HIGH):
            turned[j * LOW + i] = model[second + i * HIGH + j]
    loss = 0.0
    for one in lists:
        start, count = offsets[one], offsets[one + 1] - offsets[one]
        rows = (count + 3) // 4 * 4
        for at in range(0, count * width, LANES):
            store(x, at, load(table, start * width + at))
        _layer(low, x, model[first:], rows, width, LOW)
        _layer(high, low, model[second:], rows, LOW, HIGH)
        top, total, mass = np.float32(-np.inf), np.float32(0), np.float32(0)
        for row in range(count):
            scores[row] = dot(x, row * width, model, 0, width) + dot(
                high, row * HIGH, model, last, HIGH
            )
            top = max(top, scores[row])
        for row in range(count):
            loss -= wanted[start + row] * (scores[row] - top)
            scores[row] = np.exp(scores[row] - top) * stands_for[start + row]
            total += scores[row]
            mass += wanted[start + row]
        loss += mass * np.log(total)

        for row in range(rows):  # The hidden layers' values give way to their errors.
            error = (
                scores[row] * mass / total - wanted[start + row] if row < count else np.float32(0)
            )
            add_scaled(slope, 0, error, x, row * width, width)
            add_scaled(slope, last, error, high, row * HIGH, HIGH)
            line, outputs = high[row * HIGH :], model[last:]
            for j in range(HIGH):
                line[j] = error * outputs[j] * np.float32(line[j] > 0)
        _layer_slope(slope[second:], low, high, count, LOW, HIGH)
        for at in range(rows * LOW):
            low_error[at] = 0
        _add_product(low_error, high, HIGH, 1, turned, rows, HIGH, LOW)
        for at in range(rows * LOW):
            low_error[at] *= np.float32(low[at] > 0)
        _layer_slope(slope[first:], x, low_error, count, width, LOW)
    return loss


@kernel
def descend(
    model: np.ndarray, table: np.ndarray, offsets: np.ndarray, wanted: np.ndarray, stands_for: np.ndarray,
    order: np.ndarray, batch: int, rate: float, decay: float,
) -> None:  # fmt: skip
    """AdamW over the lists in this order. The rate rises for ten steps, then falls to nothing."""
    mean, square, slope = np.zeros_like(model), np.zeros_like(model), np.zeros_like(model)
    steps = (len(order) + batch - 1) // batch
    for step in range(1, steps + 1):
        gradient(
            model,
            table,
            offsets,
            wanted,
            stands_for,
            order[(step - 1) * batch : step * batch],
            slope,
        )
        pace = np.float32(rate * min(1.0, step / 10) * (1 - step / (steps + 1)))
        unbiased = np.float32(1 / (1 - 0.99**step))
        for at in range(len(model)):
            mean[at] += np.float32(0.1) * (slope[at] - mean[at])
            square[at] += np.float32(0.01) * (slope[at] * slope[at] - square[at])
            move = mean[at] / (np.sqrt(square[at] * unbiased) + np.float32(1e-6))
            model[at] -= pace * (move + np.float32(decay) * model[at])
            slope[at] = 0
