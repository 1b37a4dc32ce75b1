"""The opponent colour space, where nearly all of a scene lies in the first component."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

OPPONENT = (np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])).astype("f4")
"""Orthonormal rows: brightness, red against blue, and green against both."""


def mix(matrix: NDArray[Any], planes: NDArray[Any]) -> NDArray[Any]:
    """Apply a matrix along the first axis."""
    return np.asarray(np.einsum("ij,j...->i...", matrix, planes))
