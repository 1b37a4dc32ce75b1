"""The exact distance to the nearest label, by lower envelopes of parabolas along each axis [1]_.

Unlike SciPy's transform, it carries the label along and needs no array of indices.

References
----------
.. [1] Felzenszwalb, P. F. and Huttenlocher, D. P. (2012). Distance transforms of sampled functions.
   Theory of Computing 8(19).
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Doubles, Floats, Indices
from burnish.simd.compiler import kernel


def nearest_labels(labels: NDArray[Any], spacing: Sequence[float]) -> tuple[Floats, Indices]:
    """Each pixel's distance to a labelled one, and that label. With none, they are inf and 0.

    Examples
    --------
    >>> [each.tolist() for each in nearest_labels(np.array([[7, 0, 0, 0, 0, 2]]), (1, 0.5))]
    [[[0.0, 0.5, 1.0, 1.0, 0.5, 0.0]], [[7, 7, 7, 2, 2, 2]]]
    """
    nearest = np.array(labels, np.int32, order="C")
    squares = np.where(nearest != 0, np.float32(0), np.float32(np.inf))
    for axis, step in enumerate(spacing):
        lines = (math.prod(labels.shape[:axis]), labels.shape[axis], -1)
        scratch = np.empty((4, labels.shape[axis]))
        _sweep(squares.reshape(lines), nearest.reshape(lines), float(step) ** 2, scratch)
    return np.sqrt(squares), nearest


@kernel
def _sweep(squares: Floats, labels: Indices, weight: float, scratch: Doubles) -> None:
    places, heights, owners, starts = scratch[0], scratch[1], scratch[2], scratch[3]
    for outer in range(squares.shape[0]):
        for inner in range(squares.shape[2]):
            count = 0
            for at in range(squares.shape[1]):
                height = squares[outer, at, inner] / weight
                if height == math.inf:
                    continue
                start = -math.inf
                while count:
                    last = places[count - 1]
                    start = (height - heights[count - 1] + at * at - last * last) / (
                        2 * (at - last)
                    )
                    if start > starts[count - 1]:
                        break
                    count -= 1
                places[count], heights[count], starts[count] = at, height, start
                owners[count] = labels[outer, at, inner]
                count += 1
            lowest = 0
            for at in range(squares.shape[1] if count else 0):
                while lowest + 1 < count and starts[lowest + 1] < at:
                    lowest += 1
                squares[outer, at, inner] = weight * ((at - places[lowest]) ** 2 + heights[lowest])
                labels[outer, at, inner] = owners[lowest]
