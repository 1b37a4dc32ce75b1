"""How the noise's power is spread over spatial frequencies."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from burnish.core.arrays import Doubles, Floats


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Relative power, with a mean of 1. Row `i` of `n` is at `i / n` of Nyquist's frequency."""

    power: Doubles

    def __post_init__(self) -> None:
        power = np.array(self.power, float)
        if power.ndim != 2 or not (np.isfinite(power).all() and power.min() >= 0 and power.any()):
            raise ValueError(
                "A noise spectrum must be a 2-D array of finite powers, none negative."
            )
        object.__setattr__(self, "power", power / power.mean())

    @classmethod
    def sampled(cls, power: Floats) -> Spectrum:
        """From samples whose last row and column are at Nyquist's frequency itself."""
        wanted = np.arange(2 * (len(power) - 1)) / 2
        return cls(_interpolated(power, wanted, wanted))

    def __eq__(self, other: Any) -> bool:
        alike = isinstance(other, Spectrum) and self.power.shape == other.power.shape
        return alike and np.allclose(self.power, other.power, 1e-12, 0)

    __hash__ = None  # type: ignore[assignment]

    def at(self, rows: ArrayLike, columns: ArrayLike) -> Doubles:
        """The power on a grid of frequencies, where 1 is Nyquist's."""
        height, width = self.power.shape
        return _interpolated(self.power, np.abs(rows) * height, np.abs(columns) * width)

    def for_cosines(self, shape: tuple[int, ...]) -> Floats:
        """The power of each coefficient in the cosine transform of a plane."""
        return self.at(*(np.arange(size) / size for size in shape[-2:])).astype(np.float32)

    @property
    def grain(self) -> tuple[float, float]:
        """The width at half height of the noise's autocorrelation, down and across, in pixels."""
        widths = []
        for marginal in (self.power.mean(1), self.power.mean(0)):
            lags = np.arange(len(marginal))
            ends = np.where(lags, 1, 0.5)
            correlation = np.cos(np.pi * np.outer(lags, lags) / len(lags)) @ (marginal * ends)
            falling = np.minimum.accumulate(correlation / correlation[0])
            widths.append(2 * float(np.interp(-0.5, -falling, lags)))
        return widths[0], widths[1]


def _interpolated(grid: NDArray[Any], rows: Doubles, columns: Doubles) -> Doubles:
    """Bilinear interpolation at fractional rows and columns, and constant beyond the last."""
    for places in (rows, columns):
        below = np.minimum(places.astype(int), len(grid) - 1)
        above, share = np.minimum(below + 1, len(grid) - 1), (places - below)[:, None]
        grid = (grid[below] + share * (grid[above] - grid[below])).T
    return grid
