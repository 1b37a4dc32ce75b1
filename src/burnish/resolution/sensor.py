"""The forward model `y = DHx`, a blur H and then downsampling D, and the projection onto it."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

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
Profile = Literal["box", "gaussian"]

_HALF_WIDTH = 2.355  # of a Gaussian, in sigmas
_LEAST_SIGMA = 0.3  # A narrower Gaussian could fall between the fine pixels.
# Detail that a blur has weakened below this share of its power is lost to float32's rounding.
_MIN_RIDGE = 1e-7
# The error assumed of an estimate, where the caller gives none. It was chosen by trial.
_DEFAULT_SIGMA = 6.0


@dataclass(frozen=True)
class AxisSensor:
    """Along one axis: a Gaussian blur, and then one sample for every `factor` fine pixels."""

    factor: int | Fraction = 1
    sampling: Sampling = "area"
    """A sample is the mean over its slice, or the fine pixel at its start."""
    blur: float = 0.0
    """The sigma, in fine pixels."""
    profile: Profile = "box"
    """How a slice weighs what lies in it."""
    thickness: float = 1.0
    """The profile's width at half its height, over the step between samples."""
    first: int = 0
    """The number of the first sample. A factor that is not whole needs it to keep tiles in line."""

    @property
    def offset(self) -> float:
        """Where sample 0 lies, in fine pixels."""
        return float(self.factor - 1) / 2 if self.sampling == "area" else 0.0

    @property
    def reach(self) -> int:
        """How many samples away the blur reaches, and a slice that is thicker than its step."""
        return math.ceil(4 * self.blur / self.factor + max(self.thickness - 1, 0))

    def positions(self, samples: int) -> Doubles:
        """Where each fine pixel lies among a line of samples."""
        fine = np.arange(int(self.first * self.factor), int((self.first + samples) * self.factor))
        return (fine - self.offset) / float(self.factor) - self.first

    def nearest(self, samples: int) -> Indices:
        """Each fine pixel's nearest sample."""
        return np.ceil(self.positions(samples) - 0.5).clip(0, samples - 1).astype(np.int32)

    def interpolating(self, samples: int, kernel: Kernel) -> AxisMatrix | None:
        """From samples to fine pixels."""
        if self.factor == 1:
            return None
        return resampling_matrix(kernel, self.positions(samples), samples)

    def observing(self, samples: int) -> AxisMatrix | None:
        """From fine pixels to samples."""
        if self.factor == 1:
            return None
        factor, size = float(self.factor), len(self.positions(samples))
        start = float(self.first * self.factor % 1) + self.offset
        width = factor * self.thickness if self.sampling == "area" else 1
        is_box = self.profile == "box" or self.sampling == "point"
        profile = box(width) if is_box else gaussian(max(width / _HALF_WIDTH, _LEAST_SIGMA))
        sample = resampling_matrix(profile, start + np.arange(samples) * factor, size)
        if not self.blur:
            return sample
        return sample @ resampling_matrix(gaussian(self.blur), np.arange(size, dtype=float), size)


@dataclass(frozen=True)
class Sensor:
    """How the samples of a plane or a volume came from its fine pixels."""

    axes: tuple[AxisSensor, ...]
    error: float = 0.0
    """The sigma of the samples' error. It regularises deblurring, which would magnify it."""

    @property
    def coarsest(self) -> AxisSensor:
        """The axis with the largest factor."""
        return max(self.axes, key=lambda axis: axis.factor)

    def at(self, origin: Sequence[int]) -> Sensor:
        """For a tile that starts at these samples."""
        pairs = zip(self.axes, origin, strict=True)
        return replace(self, axes=tuple(replace(axis, first=first) for axis, first in pairs))

    def nearest(self, samples: NDArray[Any]) -> NDArray[Any]:
        """Each fine pixel's nearest sample, along an array's last axes."""
        for at, axis in enumerate(self.axes, -len(self.axes)):
            samples = samples.take(axis.nearest(samples.shape[at]), at)
        return samples

    def interpolate(self, samples: NDArray[Any], kernel: Kernel) -> NDArray[Any]:
        """The fine pixels of each component, interpolated between its samples."""
        pairs = zip(self.axes, samples.shape[1:], strict=True)
        matrices = Separable(axis.interpolating(size, kernel) for axis, size in pairs)
        return matrices.astype(samples.dtype)(samples)

    def observing(self, samples: NDArray[Any]) -> Separable:
        """`DH`, for the fine image that gave these samples."""
        pairs = zip(self.axes, samples.shape[1:], strict=True)
        return Separable(axis.observing(size) for axis, size in pairs)


class Projection:
    """The least change to a fine image that makes it agree with the samples."""

    def __init__(self, sensor: Sensor, samples: NDArray[Any]) -> None:
        exact, dtype = sensor.observing(samples), samples.dtype
        self.samples, self.observe, self._error = samples, exact.astype(dtype), sensor.error
        self._adjoint = self.observe.adjoint()
        powers, modes = zip(*map(_diagonalised, exact), strict=True)
        power = functools.reduce(np.multiply.outer, powers)
        self._eigenvectors = Separable(modes).astype(dtype)
        ridge = _MIN_RIDGE * power.max() if any(each is not None for each in modes) else 0
        self._eigenvalues = (power + ridge).astype(dtype)

    def __call__(self, fine: NDArray[Any], sigma: float = _DEFAULT_SIGMA) -> NDArray[Any]:
        """`x + A^T (A A^T + (error / sigma)^2)^-1 (y - A x)`, for `A = DH` and x's error sigma."""
        return np.asarray(fine + self._pseudo_inverse(self.samples - self.observe(fine), sigma))

    def null_component(self, fine: NDArray[Any]) -> NDArray[Any]:
        """The part of a fine image that no sample depends on."""
        return np.asarray(fine - self._pseudo_inverse(self.observe(fine), _DEFAULT_SIGMA))

    def _pseudo_inverse(self, samples: NDArray[Any], sigma: float) -> NDArray[Any]:
        gain = 1 / (self._eigenvalues + (self._error / sigma) ** 2)
        return self._adjoint(self._eigenvectors(self._eigenvectors.adjoint()(samples) * gain))


def _diagonalised(observing: AxisMatrix | None) -> tuple[Doubles, Doubles | None]:
    """The eigenvalues of `A A^T`, and its eigenvectors if the samples overlap."""
    if observing is None:
        return np.ones(1), None
    gram = observing @ observing.T
    if gram.count_nonzero() == gram.shape[0]:
        return gram.diagonal(), None
    powers, modes = np.linalg.eigh(gram.toarray())
    return powers, modes
