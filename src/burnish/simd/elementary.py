"""Roots, exponentials and logarithms of eight lanes at once, to about six digits."""

import math
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from burnish.simd.compiler import subroutine
from burnish.simd.lanes import LANES, Lanes, intrinsic, maximum, splat

_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_MANTISSA_BITS, _BIAS = (ir.Constant(_INTEGERS, [value] * LANES) for value in (23, 127))
_LN_2, _ROOT_2 = math.log(2), math.sqrt(2)


def _unary(name: str) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(args[0].type, [args[0].type])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
        return builder.call(function, args)

    return intrinsic(lambda _, lanes: (lanes(lanes), build))


sqrt, _floor = _unary("sqrt"), _unary("floor")


@intrinsic
def _two_to_the(_: Any, whole: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        biased = builder.add(builder.fptosi(args[0], _INTEGERS), _BIAS)
        return builder.bitcast(builder.shl(biased, _MANTISSA_BITS), args[0].type)

    return whole(whole), build


@intrinsic
def _exponent(_: Any, positive: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        biased = builder.lshr(builder.bitcast(args[0], _INTEGERS), _MANTISSA_BITS)
        return builder.sitofp(builder.sub(biased, _BIAS), args[0].type)

    return positive(positive), build


@subroutine
def decay(x: Lanes) -> Lanes:
    """`exp(-x)` for `x >= 0`, floored at 2 ** -50 so that its square is not a slow subnormal."""
    power = maximum(x * splat(-1 / _LN_2), splat(-50.0))
    whole = _floor(power + splat(0.5))
    r = (power - whole) * splat(_LN_2)
    tail = splat(1 / 6) + r * (splat(1 / 24) + r * splat(1 / 120))
    return (splat(1.0) + r * (splat(1.0) + r * (splat(0.5) + r * tail))) * _two_to_the(whole)


@subroutine
def log1p(x: Lanes) -> Lanes:
    """`ln(1 + x)`, which keeps its digits where `x` is small."""
    one = splat(1.0)
    exponent = _exponent((one + x) * splat(_ROOT_2))
    scale = _two_to_the(splat(0.0) - exponent)
    rest = x * scale + (scale - one)
    s = rest / (rest + splat(2.0))
    s2 = s * s
    series = splat(2.0) + s2 * (splat(2 / 3) + s2 * (splat(2 / 5) + s2 * splat(2 / 7)))
    return exponent * splat(_LN_2) + s * series
