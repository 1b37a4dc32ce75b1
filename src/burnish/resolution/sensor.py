"""The forward model `y = DHx`, a blur H and then downsampling D, and the projection onto it."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from burnish.core.arrays import Doubles, Indices
from burnish.resolution.resampling import (
    AxisMatrix,
    Kernel,
    Separable,
    box,
    gaussian,
    resampling_matrix,
)

Sampling = Literal["area", "point"]

# Detail that a blur has weakened below this share of its power is lost to float32's rounding.
_MIN_RIDGE = 1e-7
# The error assumed of an estimate, where the caller gives none. It was chosen by trial.
_DEFAULT_SIGMA = 6.0


@dataclass(frozen=True)
class Sensor:
    """A Gaussian blur, and then one sample for each block of `factor` x `factor` fine pixels."""

    factor: int
    sampling: Sampling
    """A sample is the mean of its block, or the block's first pixel."""
    blur: float = 0.0
    """The sigma, in fine pixels."""
    error: float = 0.0
    """The sigma of the samples' error. It regularises deblurring, which would magnify it."""

    @property
    def offset(self) -> float:
        """Where the first sample lies, in fine pixels."""
        return (self.factor - 1) / 2 if self.sampling == "area" else 0.0

    @property
    def reach(self) -> int:
        """How many samples away the blur reaches."""
        return math.ceil(4 * self.blur / self.factor)

    def positions(self, samples: int) -> Doubles:
        """Where each fine pixel lies among a line of samples."""
        return (np.arange(samples * self.factor, dtype=float) - self.offset) / self.factor

    def nearest(self, planes: NDArray[Any]) -> NDArray[Any]:
        """Each fine pixel's nearest sample, from `(..., rows, columns)`."""
        rows, columns = map(self._nearest, planes.shape[-2:])
        return planes.take(rows, -2).take(columns, -1)

    def interpolate(self, planes: NDArray[Any], kernel: Kernel) -> NDArray[Any]:
        """The fine pixels, interpolated between the samples."""
        lines = (
            resampling_matrix(kernel, self.positions(n), n, planes.dtype) for n in planes.shape[1:]
        )
        return Separable(*lines)(planes)

    def observing(self, shape: tuple[int, ...], dtype: DTypeLike) -> Separable:
        """`DH` for a fine plane."""
        return Separable(*(self._axis_matrix(size).astype(dtype) for size in shape))

    def _axis_matrix(self, size: int) -> AxisMatrix:
        width = self.factor if self.sampling == "area" else 1
        sample = resampling_matrix(box(width), np.arange(0, size, self.factor) + self.offset, size)
        if not self.blur:
            return sample
        return sample @ resampling_matrix(gaussian(self.blur), np.arange(size, dtype=float), size)

    def _nearest(self, samples: int) -> Indices:
        return np.ceil(self.positions(samples) - 0.5).clip(0, samples - 1).astype(np.int32)


class Projection:
    """The least change to a fine image that makes it agree with the samples."""

    def __init__(self, sensor: Sensor, samples: NDArray[Any]) -> None:
        fine = tuple(size * sensor.factor for size in samples.shape[1:])
        self.samples, self.observe = samples, sensor.observing(fine, samples.dtype)
        self._adjoint = self.observe.adjoint()
        self._eigenvectors: Separable | None = None
        self._eigenvalues: Any = sensor.factor**-2 if sensor.sampling == "area" else 1
        self._error = sensor.error
        if sensor.blur:  # Samples now overlap, so `DH (DH)^T` has to be diagonalised.
            lines = sensor.observing(fine, float)
            powers, modes = zip(*(np.linalg.eigh((a @ a.T).toarray()) for a in lines), strict=True)
            power = np.outer(*powers)
            self._eigenvalues = (power + _MIN_RIDGE * power.max()).astype(samples.dtype)
            self._eigenvectors = Separable(*(each.astype(samples.dtype) for each in modes))

    def __call__(self, fine: NDArray[Any], sigma: float = _DEFAULT_SIGMA) -> NDArray[Any]:
        """`x + A^T (A A^T + (error / sigma)^2)^-1 (y - A x)`, for `A = DH` and x's error sigma."""
        return np.asarray(fine + self._pseudo_inverse(self.samples - self.observe(fine), sigma))

    def null_component(self, fine: NDArray[Any]) -> NDArray[Any]:
        """The part of a fine image that no sample depends on."""
        return np.asarray(fine - self._pseudo_inverse(self.observe(fine), _DEFAULT_SIGMA))

    def _pseudo_inverse(self, samples: NDArray[Any], sigma: float) -> NDArray[Any]:
        gain = 1 / (self._eigenvalues + (self._error / sigma) ** 2)
        if self._eigenvectors is None:
            return self._adjoint(samples * gain)
        return self._adjoint(self._eigenvectors(self._eigenvectors.adjoint()(samples) * gain))
