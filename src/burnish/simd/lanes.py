"""Eight float32 values that numba kernels handle as one.

Only portable LLVM instructions are used, so this is one register on AVX2 and AVX-512 and two on
ARM. Loads and stores are unchecked unless `NUMBA_BOUNDSCHECK=1`, under which the tests run too.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

LANES = 8
Lanes = Any  # Exists only inside compiled code.

# An intrinsic is called without its first parameter, which is the typing context.
intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic

_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()
_square = types.UniTuple(_lanes, LANES)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, front_type: Any) -> None:
        super().__init__(manager, front_type, _VECTOR)  # type: ignore[no-untyped-call]


def _address(context: Any, builder: Any, kind: Any, value: Any, index: list[Any]) -> Any:
    """Point at eight values along the last axis. A missing last index is 0."""
    array = context.make_array(kind)(context, builder, value)
    index = index + [cgutils.intp_t(0)] * (kind.ndim - len(index))
    if context.enable_boundscheck:
        last = [*index[:-1], builder.add(index[-1], cgutils.intp_t(LANES - 1))]
        sizes = cgutils.unpack_tuple(builder, array.shape)
        for position, size in zip(index + last, sizes * 2, strict=True):
            cgutils.do_boundscheck(context, builder, position, size)
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(pointer, _VECTOR.as_pointer())


def _indexed(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """The address that the arguments `(array, index, ...)` name."""
    is_tuple = isinstance(signature.args[1], types.BaseTuple)
    index = cgutils.unpack_tuple(builder, args[1]) if is_tuple else [args[1]]
    return _address(context, builder, signature.args[0], args[0], index)


def _index_type(index: Any) -> Any:
    return (
        types.UniTuple(types.intp, len(index)) if isinstance(index, types.BaseTuple) else types.intp
    )


def _shuffle(builder: Any, left: Any, right: Any, order: Iterable[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), LANES), list(order))
    return builder.shuffle_vector(left, right, mask)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The eight values that start at `array[index]`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_indexed(context, builder, signature, args), align=4)

    return _lanes(array, _index_type(index)), build


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write eight values, starting at `array[index]`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _indexed(context, builder, signature, args), align=4)

    return types.void(array, _index_type(index), _lanes), build


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """One number in every lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(ir.Constant(_VECTOR, None), args[0], ir.IntType(32)(0))
        return _shuffle(builder, first, first, [0] * LANES)

    return _lanes(types.float32), build


@intrinsic
def transpose(_: Any, rows: Any) -> Any:
    """Swap rows and lanes in a tuple of eight."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows = cgutils.unpack_tuple(builder, args[0])
        for bit in (4, 2, 1):  # Each round swaps one bit between the row's and the lane's number.
            low = [(lane ^ bit) + LANES if lane & bit else lane for lane in range(LANES)]
            high = [lane + LANES if lane & bit else lane ^ bit for lane in range(LANES)]
            rows = [
                _shuffle(builder, rows[row & ~bit], rows[row | bit], high if row & bit else low)
                for row in range(LANES)
            ]
        return context.make_tuple(builder, _square, rows)

    return _square(_square), build


@intrinsic
def below(_: Any, left: Any, right: Any) -> Any:
    """An integer whose bit i is set where lane i of `left` is less than lane i of `right`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *args), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(_lanes, _lanes), build


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    """How many bits are set."""
    return types.int64(types.int64), lambda context, builder, signature, args: builder.ctpop(*args)


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.int64), build


def _binary(emit: Callable[..., Any]) -> Any:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return _lanes(_lanes, _lanes), lambda context, builder, signature, args: emit(
            builder, *args
        )

    return apply


def shuffler(*order: int) -> Any:
    """A function of two vectors that picks these lanes. The second vector's are 8 to 15."""
    return _binary(lambda builder, a, b: _shuffle(builder, a, b, order))


def _define(symbols: Iterable[Any], instruction: str) -> None:
    # "contract" allows fused multiply-add, and no other fast-math optimisation.
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)))

    def resolve(left, right):  # type: ignore[no-untyped-def]  # numba compares the signatures
        return (lambda left, right: apply(left, right)) if left == right == _lanes else None  # noqa: PLW0108

    for symbol in symbols:
        overload(symbol)(resolve)


_define((operator.add, operator.iadd), "fadd")
_define((operator.sub, operator.isub), "fsub")
_define((operator.mul,), "fmul")
_define((operator.truediv,), "fdiv")

maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


def _emit_minimum(builder: Any, a: Any, b: Any) -> Any:
    # LLVM would turn a comparison and a store into a masked store, which is very slow on AMD.
    kind = ir.FunctionType(_VECTOR, [_VECTOR, _VECTOR])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.minnum.v{LANES}f32")
    return builder.call(function, [a, b], fastmath=("nnan",))


minimum = _binary(_emit_minimum)
