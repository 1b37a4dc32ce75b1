"""Matrix products on the calling thread.

BLAS would start threads of its own beside those that run the tiles, and on macOS it can overflow
the small stacks of Qt's threads.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Floats
from burnish.simd.compiler import kernel
from burnish.simd.lanes import LANES, load, splat, store

_ROWS, _COLUMNS = 4, 2 * LANES  # the block of the product that stays in registers


def matmul(left: NDArray[Any], right: NDArray[Any]) -> Floats:
    """`left @ right` in float32, where `right` is a matrix and `left` has any number of axes."""
    rows, (inner, columns) = left.reshape(-1, left.shape[-1]), right.shape
    a = _padded_to(rows, _ROWS, inner)
    b = _padded_to(right, inner, _COLUMNS)
    product = np.empty((len(a), b.shape[1]), np.float32)
    multiply(a, b, product)
    return product[: len(rows), :columns].reshape(*left.shape[:-1], columns)


def _padded_to(matrix: NDArray[Any], rows: int, columns: int) -> Floats:
    """A contiguous float32 matrix, padded with zeros if it is smaller than this."""
    if len(matrix) < rows or matrix.shape[1] < columns:
        padded = np.zeros((max(rows, len(matrix)), max(columns, matrix.shape[1])), np.float32)
        padded[: len(matrix), : matrix.shape[1]] = matrix
        return padded
    return packed(matrix)


def packed(array: NDArray[Any]) -> Floats:
    """Contiguous, writable float32, so that a kernel is compiled for one type alone."""
    dense = np.ascontiguousarray(array, np.float32)  # `np.require` takes ten times as long.
    return dense if dense.flags.writeable else dense.copy()


@kernel
def multiply(a: Floats, b: Floats, product: Floats) -> None:
    """`product = a @ b`, at least 4 x 16. The last block each way overlaps its neighbour."""
    rows, columns = product.shape
    for top in range(0, rows, _ROWS):
        i = min(top, rows - _ROWS)
        for left in range(0, columns, _COLUMNS):
            j = min(left, columns - _COLUMNS)
            p = q = r = s = t = u = v = w = splat(0.0)
            for k in range(len(b)):
                low, high = load(b, (k, j)), load(b, (k, j + LANES))
                first, second = splat(a[np.uintp(i), k]), splat(a[np.uintp(i + 1), k])
                third, fourth = splat(a[np.uintp(i + 2), k]), splat(a[np.uintp(i + 3), k])
                p, q, r, s = p + first * low, q + first * high, r + second * low, s + second * high
                t, u, v, w = t + third * low, u + third * high, v + fourth * low, w + fourth * high
            for row, sums in enumerate(((p, q), (r, s), (t, u), (v, w))):
                store(product, (i + row, j), sums[0])
                store(product, (i + row, j + LANES), sums[1])
