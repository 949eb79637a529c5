"""Vector arithmetic for kernels: eight float32 numbers, or *lanes*, as one Numba value.

The compiler will not vectorise a loop that writes several rows of one array, as they might
overlap. With these operations a kernel says so itself. LLVM maps them to AVX, SSE or NEON.

An *offset* counts elements from the start of a C-contiguous array, whatever its shape, and is not
checked. A *padded* row is filled with zeros to a whole number of lanes.

An *intrinsic* runs at compile time. It is given the types of its arguments, and returns its
signature and a function that builds its instructions. Kernels call it without the first argument.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.typing import Context, Signature
from numba.extending import models, register_model

from placelore.kernels.jit import Compiled, inline

Values = Sequence[ir.Value]
Build = Callable[[BaseContext, ir.IRBuilder, Signature, Values], ir.Value | None]
Definition = tuple[Signature, Build]

# Numba's own type stubs count the typing context as an argument of the call.
intrinsic: Callable[..., Compiled] = extending.intrinsic

LANES = 8
LINE = 16  # The floats in a cache line.
_FLOAT_BYTES = 4
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)
_BYTE = ir.IntType(8)
_LANE_MASK = ir.IntType(LANES)  # A bit for each lane.


class Lanes(types.Type):
    """Numba's type for eight float32 numbers in one register."""

    def __init__(self) -> None:
        super().__init__(name="float32x8")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, kind: Lanes) -> None:
        super().__init__(manager, kind, _VECTOR)


_lanes = Lanes()


def _address(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values, kind: ir.Type
) -> ir.Value:
    """Build a pointer to a ``kind``, from the first two arguments: an array and an offset."""
    array, offset = args[:2]
    structure = context.make_array(signature.args[0])
    data = structure(context, builder, array).data
    element = builder.gep(data, [offset])
    return builder.bitcast(element, kind.as_pointer())


def _shuffle(
    builder: ir.IRBuilder, first: ir.Value, second: ir.Value, lanes: Iterable[int]
) -> ir.Value:
    """Build a vector of these lanes. Those of ``second`` are numbered after those of ``first``."""
    order = list(lanes)
    mask = ir.Constant(ir.VectorType(_INT, len(order)), order)
    return builder.shuffle_vector(first, second, mask)


def _add_neighbours(builder: ir.IRBuilder, first: ir.Value, second: ir.Value) -> ir.Value:
    """Build the sums of neighbouring lanes, in the order of AVX's horizontal addition."""
    even_lanes = [0, 2, 8, 10, 4, 6, 12, 14]
    odd_lanes = [lane + 1 for lane in even_lanes]
    even = _shuffle(builder, first, second, even_lanes)
    odd = _shuffle(builder, first, second, odd_lanes)
    return builder.fadd(even, odd)


def _lane_by_lane(instruction: str) -> Compiled:
    """Make the intrinsic for one of LLVM's instructions on two floats."""

    def define(typing: Context, left: Lanes, right: Lanes) -> Definition:
        def build(
            context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values
        ) -> ir.Value:
            # The flag lets a product fuse with the sum that it goes into.
            return getattr(builder, instruction)(*args, flags=("contract",))

        return _lanes(_lanes, _lanes), build

    define.__name__ = instruction
    return intrinsic(define)


add = _lane_by_lane("fadd")
sub = _lane_by_lane("fsub")
mul = _lane_by_lane("fmul")
div = _lane_by_lane("fdiv")


@intrinsic
def splat(typing: Context, value: types.Number) -> Definition:
    """Put the same number in every lane."""

    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        empty = ir.Constant(_VECTOR, ir.Undefined)
        in_first_lane = builder.insert_element(empty, args[0], _INT(0))
        return _shuffle(builder, in_first_lane, in_first_lane, [0] * LANES)

    return _lanes(types.float32), build


@intrinsic
def load(typing: Context, array: types.Array, offset: types.Integer) -> Definition:
    """Read eight consecutive elements."""

    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        address = _address(context, builder, signature, args, _VECTOR)
        return builder.load(address, align=_FLOAT_BYTES)

    return _lanes(array, types.intp), build


@intrinsic
def store(typing: Context, array: types.Array, offset: types.Integer, value: Lanes) -> Definition:
    """Write eight consecutive elements."""

    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> None:
        address = _address(context, builder, signature, args, _VECTOR)
        builder.store(args[-1], address, align=_FLOAT_BYTES)

    return types.void(array, types.intp, _lanes), build


@intrinsic
def store_sums(
    typing: Context,
    array: types.Array,
    offset: types.Integer,
    first: Lanes,
    second: Lanes,
    third: Lanes,
    fourth: Lanes,
) -> Definition:
    """Write the sum of each of four values' lanes to four consecutive elements."""

    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> None:
        first, second, third, fourth = args[2:]
        front = _add_neighbours(builder, first, second)
        back = _add_neighbours(builder, third, fourth)
        # The sums of the values' lower halves now come first, and then those of their upper ones.
        halves = _add_neighbours(builder, front, back)
        lower = _shuffle(builder, halves, halves, range(LANES // 2))
        upper = _shuffle(builder, halves, halves, range(LANES // 2, LANES))
        sums = builder.fadd(lower, upper)
        address = _address(context, builder, signature, args, sums.type)
        builder.store(sums, address, align=_FLOAT_BYTES)

    return types.void(array, types.intp, _lanes, _lanes, _lanes, _lanes), build


@intrinsic
def prefetch(typing: Context, array: types.Array, offset: types.Integer) -> Definition:
    """Ask for the cache line that holds an element. An offset beyond the array does no harm."""

    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> None:
        address = _address(context, builder, signature, args, _BYTE)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_writing = _INT(1)
        in_every_cache = _INT(3)
        as_data = _INT(1)
        builder.call(function, [address, for_writing, in_every_cache, as_data])

    return types.void(array, types.intp), build


@intrinsic
def total(typing: Context, value: Lanes) -> Definition:
    """Sum the lanes."""

    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        sums = args[0]
        for distance in (4, 2, 1):
            partners = [lane ^ distance for lane in range(LANES)]
            swapped = _shuffle(builder, sums, sums, partners)
            sums = builder.fadd(sums, swapped)
        return builder.extract_element(sums, _INT(0))

    return types.float32(_lanes), build


@intrinsic
def any_above(typing: Context, values: Lanes, floor: Lanes) -> Definition:
    """Say whether any lane of ``values`` exceeds that of ``floor``."""

    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        is_above = builder.fcmp_ordered(">", *args)
        mask = builder.bitcast(is_above, _LANE_MASK)
        return builder.icmp_unsigned("!=", mask, _LANE_MASK(0))

    return types.boolean(_lanes, _lanes), build


@intrinsic
def borrowed(typing: Context, arrays: types.Tuple | types.UniTuple) -> Definition:
    """Make views of a tuple of arrays that count no references. The caller keeps the arrays alive.

    Numba counts a reference, atomically, each time an array passes to an inlined helper, and in a
    loop with branches it often fails to cancel the counts out.
    """

    def build(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        values = cgutils.unpack_tuple(builder, args[0])
        views = []
        for kind, value in zip(arrays, values, strict=True):
            view = context.make_array(kind)(context, builder, value)
            view.meminfo = cgutils.get_null_value(view.meminfo.type)
            views.append(view._getvalue())
        return context.make_tuple(builder, arrays, views)

    return arrays(arrays), build


@inline
def dot(
    left: np.ndarray, left_offset: int, right: np.ndarray, right_offset: int, width: int
) -> np.float32:
    """Return the dot product of two padded rows."""
    sums = splat(0.0)
    for column in range(0, width, LANES):
        left_lanes = load(left, left_offset + column)
        right_lanes = load(right, right_offset + column)
        sums = add(sums, mul(left_lanes, right_lanes))
    return total(sums)


@inline
def add_scaled(
    target: np.ndarray,
    target_offset: int,
    scale: float,
    source: np.ndarray,
    source_offset: int,
    width: int,
) -> None:
    """Add ``scale`` times a padded row of ``source`` to one of ``target``."""
    factor = splat(scale)
    for column in range(0, width, LANES):
        before = load(target, target_offset + column)
        change = mul(factor, load(source, source_offset + column))
        store(target, target_offset + column, add(before, change))


@inline
def fetch_row(array: np.ndarray, offset: int, width: int) -> None:
    """Ask for the cache lines of a row that will soon be needed."""
    for column in range(0, width, LINE):
        prefetch(array, offset + column)


def rounded_up(width: int, multiple: int = LANES) -> int:
    """Return the width that a row has once it is padded."""
    return (width + multiple - 1) // multiple * multiple


def padded(matrix: np.ndarray, multiple: int = LANES) -> np.ndarray:
    """Make a float32 copy that starts on a cache line, and whose rows are padded with zeros.

    Args:
        matrix: The array to copy, of two dimensions.
        multiple: The copy's width is a multiple of this.
    """
    rows, columns = matrix.shape
    width = rounded_up(columns, multiple)
    memory = np.zeros(rows * width + LINE, np.float32)
    bytes_to_line = -memory.ctypes.data % (LINE * _FLOAT_BYTES)
    start = bytes_to_line // _FLOAT_BYTES
    result = memory[start : start + rows * width].reshape(rows, width)
    result[:, :columns] = matrix
    return result
