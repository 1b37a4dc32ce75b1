"""Noise variance as a function of intensity: a polynomial, or a table."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from burnish.core.arrays import Doubles


@dataclass(frozen=True)
class VarianceLaw:
    """A polynomial in `intensity - origin`, of degree 2 at most, that stays above `least`."""

    coefficients: tuple[float, ...]
    origin: float = 0.0
    least: float = 0.0

    def __post_init__(self) -> None:
        if not 1 <= len(self.coefficients) <= 3 or min(self.coefficients[-1], self.least) < 0:
            raise ValueError(
                "a variance law needs 1 to 3 coefficients; the last, and `least`, must be 0 or more"
            )

    def __call__(self, intensity: ArrayLike) -> Doubles:
        """The variance."""
        values = np.polyval(self.coefficients[::-1], np.asarray(intensity, float) - self.origin)
        variance: Doubles = np.maximum(values, self.least)
        return variance

    def times(self, factor: float) -> VarianceLaw:
        """The curve with its variance multiplied."""
        coefficients = tuple(c * factor for c in self.coefficients)
        return VarianceLaw(coefficients, self.origin, self.least * factor)


@dataclass(frozen=True)
class VarianceTable:
    """Linear interpolation between points, and constant beyond them."""

    intensities: tuple[float, ...]
    variances: tuple[float, ...]

    def __post_init__(self) -> None:
        is_paired = 0 < len(self.intensities) == len(self.variances)
        if not is_paired or min(self.variances) < 0 or (np.diff(self.intensities) < 0).any():
            raise ValueError(
                "a variance table needs rising intensities, each with a variance of 0 or more"
            )

    def __call__(self, intensity: ArrayLike) -> Doubles:
        """The variance."""
        return np.asarray(np.interp(np.asarray(intensity, float), self.intensities, self.variances))

    def times(self, factor: float) -> VarianceTable:
        """The curve with its variance multiplied."""
        return VarianceTable(self.intensities, tuple(v * factor for v in self.variances))


Curve = VarianceLaw | VarianceTable
