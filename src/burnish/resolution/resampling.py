"""Separable linear maps between grids of pixels, with mirrored borders."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from burnish.core.arrays import Doubles, Floats

AxisMatrix = Any
"""A NumPy or sparse SciPy matrix that acts along one axis of an image."""


class Kernel(NamedTuple):
    """The weight of a pixel at each distance, up to a radius."""

    weight: Callable[[Doubles], Any]
    radius: float


def _keys(d: Doubles) -> Any:
    return np.where(d < 1, (1.5 * d - 2.5) * d**2 + 1, (2 - d) ** 2 * (1 - d) / 2)


LINEAR = Kernel(lambda d: 1 - d, 1)
CUBIC = Kernel(_keys, 2)
LANCZOS = Kernel(lambda d: np.sinc(d) * np.sinc(d / 3), 3)


def gaussian(sigma: float) -> Kernel:
    """Cut off at four sigmas, to the nearest pixel."""
    return Kernel(lambda d: np.exp(-0.5 * (d / sigma) ** 2), int(4 * sigma + 0.5) + 0.5)


def box(width: float) -> Kernel:
    """The share of each pixel that lies within a width."""
    return Kernel(lambda d: np.minimum((width + 1) / 2 - d, min(width, 1)), (width + 1) / 2)


def resampling_matrix(
    kernel: Kernel, positions: Floats, size: int, dtype: DTypeLike = float
) -> AxisMatrix:
    """The sparse matrix that resamples a line of `size` pixels at `positions`.

    Examples
    --------
    >>> resampling_matrix(LINEAR, np.array([-0.25, 0.25, 2]), 3) @ np.array([0, 4, 6])
    array([0., 1., 6.])
    """
    from scipy import sparse

    first = np.ceil(positions - kernel.radius).astype(int)
    taps = first[:, None] + np.arange(math.ceil(2 * kernel.radius))
    distances = np.abs(taps - positions[:, None])
    weights = np.where(distances <= kernel.radius, kernel.weight(distances), 0)
    weights = (weights / weights.sum(1, keepdims=True)).astype(dtype)
    mirrored = np.minimum(taps % (2 * size), (-1 - taps) % (2 * size))
    starts = np.arange(len(taps) + 1) * taps.shape[1]
    matrix = sparse.csr_array((weights.ravel(), mirrored.ravel(), starts), (len(taps), size))
    matrix.eliminate_zeros()
    return matrix


class Separable(tuple[AxisMatrix | None, ...]):
    """A matrix for each of an array's last axes, or None for one that stays as it is."""

    def __call__(self, pixels: NDArray[Any]) -> NDArray[Any]:
        """Map along each axis in turn, from the last."""
        for back, matrix in enumerate(reversed(self), 1):
            if matrix is not None:
                lines = np.moveaxis(pixels, -back, 0)
                mapped = matrix @ lines.reshape(len(lines), -1)
                pixels = np.moveaxis(mapped.reshape(-1, *lines.shape[1:]), 0, -back)
        return np.ascontiguousarray(pixels)

    def adjoint(self) -> Separable:
        """The transposed map."""
        return Separable(None if matrix is None else matrix.T for matrix in self)

    def astype(self, dtype: DTypeLike) -> Separable:
        """The same map, for pixels of this type."""
        return Separable(None if matrix is None else matrix.astype(dtype) for matrix in self)
