"""The two forms that a curve of variance against intensity takes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from burnish.core.arrays import Doubles


@dataclass(frozen=True)
class Law:
    """A polynomial in `intensity - origin`, of degree 2 at most, that stays above `least`."""

    coefficients: tuple[float, ...]
    origin: float = 0.0
    least: float = 0.0

    def __post_init__(self) -> None:
        if not 1 <= len(self.coefficients) <= 3 or min(self.coefficients[-1], self.least) < 0:
            raise ValueError(
                "a law has 1 to 3 coefficients, and neither the last nor `least` is negative"
            )

    def __call__(self, intensity: ArrayLike) -> Doubles:
        """The variance."""
        values = np.polyval(self.coefficients[::-1], np.asarray(intensity, float) - self.origin)
        variance: Doubles = np.maximum(values, self.least)
        return variance

    def times(self, factor: float) -> "Law":
        """The curve with its variance multiplied."""
        return Law(tuple(c * factor for c in self.coefficients), self.origin, self.least * factor)


@dataclass(frozen=True)
class Table:
    """Straight lines between points, and level beyond them."""

    intensities: tuple[float, ...]
    variances: tuple[float, ...]

    def __post_init__(self) -> None:
        is_paired = 0 < len(self.intensities) == len(self.variances)
        if not is_paired or min(self.variances) < 0 or (np.diff(self.intensities) < 0).any():
            raise ValueError(
                "a table has a variance of 0 or more for each of its rising intensities"
            )

    def __call__(self, intensity: ArrayLike) -> Doubles:
        """The variance."""
        return np.asarray(np.interp(np.asarray(intensity, float), self.intensities, self.variances))

    def times(self, factor: float) -> "Table":
        """The curve with its variance multiplied."""
        return Table(self.intensities, tuple(v * factor for v in self.variances))


Curve = Law | Table
