"""Between an affine and the scale and translate along its own axes. Vectors run x, y, z."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Matrix = NDArray[np.float64]


def split_affine(affine: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """The axes' directions as columns, the steps along them, and the origin measured along them."""
    steps = np.linalg.norm(affine[:3, :3], axis=0)
    directions = affine[:3, :3] / steps
    return directions, steps, np.linalg.solve(directions, affine[:3, 3]).astype(np.float64)


def join_affine(directions: Matrix, steps: ArrayLike, offsets: ArrayLike) -> Matrix:
    """The inverse of `split_affine`."""
    affine = np.eye(4)
    affine[:3, :3] = directions * np.asarray(steps)
    affine[:3, 3] = directions @ np.asarray(offsets)
    return affine


def is_sound(affine: Matrix) -> bool:
    """Whether an affine maps pixels to distinct, finite places."""
    return bool(np.isfinite(affine).all() and np.linalg.matrix_rank(affine[:3, :3]) == 3)


def in_space(values: Sequence[float], axes: str, otherwise: ArrayLike) -> Matrix:
    """The x, y and z entries of values given for each axis."""
    pairs = zip("XYZ", np.broadcast_to(otherwise, 3), strict=True)
    return np.array([values[axes.index(axis)] if axis in axes else other for axis, other in pairs])


def along(axes: str, vector: Matrix, otherwise: float) -> tuple[float, ...]:
    """The inverse of `in_space`."""
    return tuple(float(vector["XYZ".index(axis)]) if axis in "XYZ" else otherwise for axis in axes)
