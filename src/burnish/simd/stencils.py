"""Small filters over the last two axes, in one pass each. Pixels beyond a border repeat it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import float_type
from burnish.simd.compiler import kernel

Planes = NDArray[Any]

_MOST_VARIANCE = 2 / 3  # of one pass, which is then a plain mean


def smoothed(planes: Planes, beside: float) -> Planes:
    """The 3 x 3 blur that gives each neighbour along an axis this weight.

    Examples
    --------
    >>> smoothed(np.array([[0.0, 8, 0, 0]]), 0.25)
    array([[2., 4., 2., 0.]])
    """
    stack = _stacked(planes)
    result, line = np.empty_like(stack), np.empty(stack.shape[2] + 2, stack.dtype)
    _smooth(stack, stack.dtype.type(beside), line, result)
    return result.reshape(planes.shape)


def gaussian_smoothed(planes: Planes, sigma: float) -> Planes:
    """Nearly a Gaussian blur, for a sigma of a few pixels at most."""
    passes = math.ceil(sigma**2 / _MOST_VARIANCE)
    for _ in range(passes):
        planes = smoothed(planes, sigma**2 / passes / 2)
    return planes


def halved(planes: Planes) -> Planes:
    """The means of 2 x 2 pixels. An odd side's last pixel is paired with the one before it.

    Examples
    --------
    >>> halved(np.array([[0.0, 2, 6]]))
    array([[1., 4.]])
    """
    stack = _stacked(planes)
    result = np.empty((len(stack), *((side + 1) // 2 for side in stack.shape[1:])), stack.dtype)
    _halve(stack, stack.dtype.type(0.25), result)
    return result.reshape(*planes.shape[:-2], *result.shape[1:])


def doubled(planes: Planes, shape: tuple[int, ...]) -> Planes:
    """Linear interpolation to twice the size, cut to the last two sides of `shape`.

    Examples
    --------
    >>> doubled(np.array([[0.0, 4]]), (1, 3))
    array([[0., 1., 3.]])
    """
    stack = _stacked(planes)
    result = np.empty((len(stack), shape[-2], 2 * stack.shape[2]), stack.dtype)
    _double(stack, stack.dtype.type(0.25), np.empty(stack.shape[2] + 2, stack.dtype), result)
    return result.reshape(*planes.shape[:-2], *result.shape[1:])[..., : shape[-1]]


def lowest(planes: Planes, side: int) -> Planes:
    """The minimum over a square of an odd side. Of a mask, that is its erosion.

    Examples
    --------
    >>> lowest(np.array([[3.0, 1, 4, 5]]), 3)
    array([[1., 1., 1., 4.]])
    """
    is_mask = planes.dtype == bool
    stack = _stacked(planes.view(np.uint8), np.uint8) if is_mask else _stacked(planes)
    result, line = np.empty_like(stack), np.empty(stack.shape[2] + side, stack.dtype)
    _lowest(stack, side // 2, line, result)
    return (result.view(bool) if is_mask else result).reshape(planes.shape)


def _stacked(planes: Planes, dtype: Any = None) -> Planes:
    stack = np.ascontiguousarray(planes, dtype or float_type(planes)).reshape(
        -1, *planes.shape[-2:]
    )
    return stack if stack.flags.writeable else stack.copy()  # or numba would compile again


@kernel
def _smooth(stack: Planes, beside: float, line: Planes, result: Planes) -> None:
    height, width = stack.shape[1:]
    for index in range(len(stack)):
        for y in range(height):
            above, own = stack[index, max(y - 1, 0)], stack[index, y]
            below, out = stack[index, min(y + 1, height - 1)], result[index, y]
            for x in range(width):
                line[x + 1] = own[x] + beside * (above[x] - own[x] + (below[x] - own[x]))
            line[0], line[width + 1] = line[1], line[width]
            for x in range(width):
                middle = line[x + 1]
                out[x] = middle + beside * (line[x] - middle + (line[x + 2] - middle))


@kernel
def _halve(stack: Planes, quarter: float, result: Planes) -> None:
    height, width = stack.shape[1:]
    for index in range(len(stack)):
        for y in range(result.shape[1]):
            partner = 2 * y + 1 if 2 * y + 1 < height else max(height - 2, 0)
            one, other, out = stack[index, 2 * y], stack[index, partner], result[index, y]
            for x in range(width // 2):
                left = one[2 * x] * quarter + other[2 * x] * quarter
                out[x] = left + (one[2 * x + 1] * quarter + other[2 * x + 1] * quarter)
            if width % 2:
                last, before = width - 1, max(width - 2, 0)
                left = one[last] * quarter + other[last] * quarter
                out[-1] = left + (one[before] * quarter + other[before] * quarter)


@kernel
def _double(stack: Planes, quarter: float, line: Planes, result: Planes) -> None:
    height, width = stack.shape[1:]
    for index in range(len(stack)):
        for y in range(result.shape[1]):
            neighbour = min(max(y // 2 + 2 * (y % 2) - 1, 0), height - 1)
            own, other, out = stack[index, y // 2], stack[index, neighbour], result[index, y]
            for x in range(width):
                line[x + 1] = own[x] + quarter * (other[x] - own[x])
            line[0], line[width + 1] = line[1], line[width]
            for x in range(width):
                middle = line[x + 1]
                out[2 * x] = middle + quarter * (line[x] - middle)
                out[2 * x + 1] = middle + quarter * (line[x + 2] - middle)


@kernel
def _lowest(stack: Planes, reach: int, line: Planes, result: Planes) -> None:
    height, width = stack.shape[1:]
    for index in range(len(stack)):
        for y in range(height):
            own, out, inner = stack[index, y], result[index, y], line[reach : reach + width]
            for x in range(width):
                inner[x] = own[x]
            for row in range(max(y - reach, 0), min(y + reach + 1, height)):
                other = stack[index, row]
                for x in range(width):
                    inner[x] = other[x] if other[x] < inner[x] else inner[x]
            for x in range(reach):
                line[x], line[reach + width + x] = inner[0], inner[-1]
            for x in range(width):
                out[x] = line[x]
            for shift in range(1, 2 * reach + 1):
                shifted = line[shift:]
                for x in range(width):
                    out[x] = shifted[x] if shifted[x] < out[x] else out[x]
