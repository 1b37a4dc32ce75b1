"""How a fine image becomes the acquired one, `y = DHx`, and the way back."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from burnish.core.arrays import Doubles, Indices
from burnish.resolution.resampling import Kernel, Matrix, Separable, box, gaussian, reading

Sampling = Literal["area", "point"]

# Detail that a blur has weakened below this share of its power is lost to float32's rounding.
_LEAST_RIDGE = 1e-7
_USUAL_DOUBT = 6.0


@dataclass(frozen=True)
class Sensor:
    """A Gaussian blur, and then one sample for each block of `factor` x `factor` fine pixels."""

    factor: int
    sampling: Sampling
    """A sample is the mean of its block, or the block's first pixel."""
    blur: float = 0.0
    """The sigma, in fine pixels."""
    error: float = 0.0
    """The sigma of the samples' own error. Undoing a blur would magnify it without bound."""

    @property
    def offset(self) -> float:
        """Where the first sample lies, in fine pixels."""
        return (self.factor - 1) / 2 if self.sampling == "area" else 0.0

    @property
    def reach(self) -> int:
        """How many samples away the blur is felt."""
        return math.ceil(4 * self.blur / self.factor)

    def positions(self, samples: int) -> Doubles:
        """Where each fine pixel lies among a line of samples."""
        return (np.arange(samples * self.factor, dtype=float) - self.offset) / self.factor

    def nearest(self, planes: NDArray[Any]) -> NDArray[Any]:
        """Each fine pixel's nearest sample, from `(..., rows, columns)`."""
        rows, columns = map(self._nearest, planes.shape[-2:])
        return planes.take(rows, -2).take(columns, -1)

    def interpolate(self, planes: NDArray[Any], kernel: Kernel) -> NDArray[Any]:
        """The fine pixels, read from between the samples."""
        lines = (reading(kernel, self.positions(n), n, planes.dtype) for n in planes.shape[1:])
        return Separable(*lines)(planes)

    def observing(self, shape: tuple[int, ...], dtype: DTypeLike) -> Separable:
        """`DH` for a fine plane."""
        return Separable(*(self._line(size).astype(dtype) for size in shape))

    def _line(self, size: int) -> Matrix:
        width = self.factor if self.sampling == "area" else 1
        sample = reading(box(width), np.arange(0, size, self.factor) + self.offset, size)
        if not self.blur:
            return sample
        return sample @ reading(gaussian(self.blur), np.arange(size, dtype=float), size)

    def _nearest(self, samples: int) -> Indices:
        return np.ceil(self.positions(samples) - 0.5).clip(0, samples - 1).astype(np.int32)


class Projection:
    """The least change to a fine image that makes it agree with the samples."""

    def __init__(self, sensor: Sensor, samples: NDArray[Any]) -> None:
        fine = tuple(size * sensor.factor for size in samples.shape[1:])
        self.samples, self.observe = samples, sensor.observing(fine, samples.dtype)
        self._spread = self.observe.adjoint()
        self._modes: Separable | None = None
        self._power: Any = sensor.factor**-2 if sensor.sampling == "area" else 1
        self._error = sensor.error
        if sensor.blur:  # Samples now overlap, so `DH (DH)^T` has to be diagonalised.
            lines = sensor.observing(fine, float)
            powers, modes = zip(*(np.linalg.eigh((a @ a.T).toarray()) for a in lines), strict=True)
            power = np.outer(*powers)
            self._power = (power + _LEAST_RIDGE * power.max()).astype(samples.dtype)
            self._modes = Separable(*(each.astype(samples.dtype) for each in modes))

    def __call__(self, fine: NDArray[Any], doubt: float = _USUAL_DOUBT) -> NDArray[Any]:
        """`x + A^T (A A^T + (error / doubt)^2)^-1 (y - A x)`, for `A = DH` and x's own `doubt`."""
        return np.asarray(fine + self._explaining(self.samples - self.observe(fine), doubt))

    def unseen(self, fine: NDArray[Any]) -> NDArray[Any]:
        """The part of a fine image that no sample sees."""
        return np.asarray(fine - self._explaining(self.observe(fine), _USUAL_DOUBT))

    def _explaining(self, samples: NDArray[Any], doubt: float) -> NDArray[Any]:
        gain = 1 / (self._power + (self._error / doubt) ** 2)
        if self._modes is None:
            return self._spread(samples * gain)
        return self._spread(self._modes(self._modes.adjoint()(samples) * gain))
