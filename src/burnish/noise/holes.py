"""Fills masked and non-finite pixels, so that their values cannot spread through a filter."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Indices, Mask
from burnish.simd.compiler import kernel, subroutine

_FAR = 2**24  # pixels: the way to the nearest known pixel, while none has been seen


def fill_holes(pixels: NDArray[Any], known: Mask) -> NDArray[Any]:
    """Mirror the known pixels into the others, which keeps both their level and their noise.

    A volume is filled slice by slice, and then its empty slices are filled from the others.

    Examples
    --------
    >>> fill_holes(np.array([[1, 2, 3, 0, 0, 0]]), np.arange(6)[None] < 3)
    array([[1, 2, 3, 2, 1, 1]])
    """
    if known.all():
        return pixels
    if not known.any():
        return np.zeros_like(pixels)
    if pixels.ndim > 2:
        slices = np.reshape([*map(fill_holes, pixels, known, strict=True)], (len(pixels), -1))
        has_any = np.broadcast_to(known.reshape(slices.shape).any(1, keepdims=True), slices.shape)
        return fill_holes(slices, has_any).reshape(pixels.shape)
    ways = np.full((len(known) + 2, known.shape[1] + 2, 2), _FAR, np.int32)
    sources = np.empty(known.shape, np.intp)
    _mirror(np.array(known, order="C"), ways, sources)
    return pixels.take(sources)


@subroutine
def _by_way_of(ways: Indices, y: int, x: int, step: tuple[int, int], best: Any) -> Any:
    """The shorter of the best `(length squared, down, across)`, and the way through a neighbour."""
    way = ways[np.uintp(y + 1 + step[0]), np.uintp(x + 1 + step[1])]
    down, across = way[0] + step[0], way[1] + step[1]
    length = down * down + across * across
    return (length, down, across) if length < best[0] else best


@kernel
def _mirror(known: Mask, ways: Indices, sources: NDArray[np.intp]) -> None:
    """Give each pixel the flat index of its source.

    The way to the nearest known pixel is handed on in one sweep down and one up. That is nearly
    exact, and several times faster than a distance transform.
    """
    height, width = known.shape
    for sign in (1, -1):
        for row in range(height):
            y = row if sign > 0 else height - 1 - row
            for column in range(width):
                x = column if sign > 0 else width - 1 - column
                way = ways[np.uintp(y + 1), np.uintp(x + 1)]
                if known[np.uintp(y), np.uintp(x)]:
                    way[0] = way[1] = 0
                    continue
                best = _by_way_of(ways, y, x, (0, 0), (4 * _FAR**2, _FAR, _FAR))
                for step in ((0, -sign), (-sign, -1), (-sign, 0), (-sign, 1)):
                    best = _by_way_of(ways, y, x, step, best)
                way[0], way[1] = best[1], best[2]
    for y in range(height):
        for x in range(width):
            down, across = ways[y + 1, x + 1, 0], ways[y + 1, x + 1, 1]
            row, column = (
                min(max(y + 2 * down, 0), height - 1),
                min(max(x + 2 * across, 0), width - 1),
            )
            if not known[np.uintp(row), np.uintp(column)]:
                row, column = y + down, x + across
            sources[y, x] = row * width + column
