"""Eight float32 lanes as one numba value.

The compiler will not vectorise a loop that writes several rows of one array, as they might overlap. With these
operations a kernel says so itself. LLVM maps them to AVX, SSE or NEON. Indexes count elements from the start of a
C-contiguous array and are not checked.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

from placelore.kernels.jit import inline

intrinsic: Any = (
    extending.intrinsic
)  # Its type stubs count the typing context as an argument of the call.

LANES = 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="float32x8")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_lanes = _Lanes()


def _address(context: Any, builder: Any, signature: Any, args: Any, pointee: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), pointee.as_pointer())


def _shuffle(builder: Any, a: Any, b: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INT, len(order)), order))


def _binary(operation: str) -> Any:
    def typed(typing: Any, a: Any, b: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, operation)(*args, flags=("contract",))  # Lets add(mul()) fuse.

        return _lanes(_lanes, _lanes), build

    typed.__name__ = operation
    return intrinsic(typed)


add, sub, mul, div = map(_binary, ("fadd", "fsub", "fmul", "fdiv"))


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """The same number in every lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(ir.Constant(_VECTOR, ir.Undefined), args[0], _INT(0))
        return _shuffle(builder, first, first, [0] * LANES)

    return _lanes(types.float32), build


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, _VECTOR), align=4)

    return _lanes(array, types.intp), build


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args, _VECTOR), align=4)

    return types.void(array, types.intp, _lanes), build


@intrinsic
def store_sums(typing: Any, array: Any, index: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Write the sum of each of four values' lanes to four consecutive elements."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def fold(x: Any, y: Any) -> Any:
            even = [0, 2, 8, 10, 4, 6, 12, 14]
            return builder.fadd(
                _shuffle(builder, x, y, even), _shuffle(builder, x, y, [i + 1 for i in even])
            )

        halves = fold(fold(args[2], args[3]), fold(args[4], args[5]))
        sums = builder.fadd(
            *(_shuffle(builder, halves, halves, list(range(i, i + 4))) for i in (0, 4))
        )
        builder.store(sums, _address(context, builder, signature, args, sums.type), align=4)

    return types.void(array, types.intp, _lanes, _lanes, _lanes, _lanes), build


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Ask for the cache line that holds an element."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = _address(context, builder, signature, args, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, _INT(1), _INT(3), _INT(1)])

    return types.void(array, types.intp), build


@intrinsic
def total(typing: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        for step in (4, 2, 1):
            sums = builder.fadd(
                sums, _shuffle(builder, sums, sums, [lane ^ step for lane in range(LANES)])
            )
        return builder.extract_element(sums, _INT(0))

    return types.float32(_lanes), build


@intrinsic
def any_above(typing: Any, a: Any, b: Any) -> Any:
    """Whether any lane of ``a`` exceeds that of ``b``."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mask = builder.bitcast(builder.fcmp_ordered(">", *args), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", mask, ir.IntType(LANES)(0))

    return types.boolean(_lanes, _lanes), build


@intrinsic
def borrowed(typing: Any, arrays: Any) -> Any:
    """Views of a tuple of a kernel's arguments that count no references. The caller keeps the arrays alive.

    Numba counts a reference, atomically, each time an array passes to an inlined helper, and in a loop with branches
    it often fails to cancel the counts out.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        views = []
        for kind, value in zip(arrays, cgutils.unpack_tuple(builder, args[0]), strict=True):
            view = context.make_array(kind)(context, builder, value)
            view.meminfo = cgutils.get_null_value(view.meminfo.type)
            views.append(view._getvalue())
        return context.make_tuple(builder, arrays, views)

    return arrays(arrays), build


@inline
def dot(a: np.ndarray, at: int, b: np.ndarray, bt: int, width: int) -> np.float32:
    """The dot product of two padded rows, given by their flat offsets."""
    sums = splat(0.0)
    for d in range(0, width, LANES):
        sums = add(sums, mul(load(a, at + d), load(b, bt + d)))
    return total(sums)


@inline
def add_scaled(
    target: np.ndarray, at: int, scale: float, source: np.ndarray, st: int, width: int
) -> None:
    """``target row += scale * source row``."""
    factor = splat(scale)
    for d in range(0, width, LANES):
        store(target, at + d, add(load(target, at + d), mul(factor, load(source, st + d))))


@inline
def fetch_row(array: np.ndarray, at: int, width: int) -> None:
    for d in range(0, width, 2 * LANES):
        prefetch(array, at + d)


def padded(matrix: np.ndarray) -> np.ndarray:
    """A float32 copy that starts on a cache line, its rows filled with zeros to a whole number of lanes."""
    rows, width = len(matrix), -(-matrix.shape[1] // LANES) * LANES
    raw = np.zeros(rows * width + 16, np.float32)
    skip = -raw.ctypes.data % 64 // 4
    result = raw[skip : skip + rows * width].reshape(rows, width)
    result[:, : matrix.shape[1]] = matrix
    return result
