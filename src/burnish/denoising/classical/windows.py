"""The mean, median and Gaussian filters. At a strength of 1 they give what scipy gives."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from burnish.core.arrays import Floats
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.denoising.denoiser import Conditions, Denoiser, Domain, check_odd

_WIDEST = 41  # pixels; a median's time grows with its window's area
_WORK_A_TICK = 4e6  # pixels times the window's area


@dataclass(frozen=True)
class _Fixed(Denoiser):
    group: ClassVar[str] = "Classical"
    domain: ClassVar[Domain] = "intensity"
    is_fixed: ClassVar[bool] = True


@dataclass(frozen=True)
class Gaussian(_Fixed):
    """For very dim images with no fine detail. Blurs with a Gaussian."""

    name: ClassVar[str] = "gaussian"

    sigma: Annotated[float, Control("The blur's standard deviation, in pixels.", (0.1, 20))] = 1.0

    @property
    def halo(self) -> int:
        """The context that a tile needs, in pixels."""
        return int(4 * self.sigma) + 1

    def denoise_plane(self, noisy: Floats, conditions: Conditions, progress: Progress) -> Floats:
        """Strength multiplies the blur's area."""
        from scipy import ndimage

        return np.asarray(ndimage.gaussian_filter(noisy, self.sigma * conditions.boost**0.5))


@dataclass(frozen=True)
class _Square(_Fixed):
    size: Annotated[int, Control("The side of the window, in pixels. Odd.", (3, 31))] = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        check_odd(size=self.size)

    @property
    def halo(self) -> int:
        """The context that a tile needs, in pixels."""
        return self.size // 2 + 2

    def denoise_plane(self, noisy: Floats, conditions: Conditions, progress: Progress) -> Floats:
        """Strength multiplies the window's area. Between two odd sides, their results blend."""
        radius, share = divmod((min(self.size * conditions.boost**0.5, _WIDEST) - 1) / 2, 1)
        result = self._filtered(noisy, 2 * int(radius) + 1, progress)
        if share:
            return (1 - share) * result + share * self._filtered(
                noisy, 2 * int(radius) + 3, progress
            )
        return result

    def _filtered(self, plane: Floats, size: int, progress: Progress) -> Floats:
        raise NotImplementedError


@dataclass(frozen=True)
class Mean(_Square):
    """The simplest baseline. Averages a square window, edges and all."""

    name: ClassVar[str] = "mean"

    def _filtered(self, plane: Floats, size: int, progress: Progress) -> Floats:
        from scipy import ndimage

        # Not `uniform_filter`, whose running sum carries a huge value's rounding along its row.
        for axis in (0, 1):
            plane = ndimage.correlate1d(plane, np.full(size, 1 / size), axis)
        return plane


@dataclass(frozen=True)
class Median(_Square):
    """For salt and pepper. Takes the median of a square window, which erases thin lines."""

    name: ClassVar[str] = "median"

    def _filtered(self, plane: Floats, size: int, progress: Progress) -> Floats:
        from scipy import ndimage

        radius, result = size // 2, np.empty_like(plane)
        padded = np.pad(plane, radius, "symmetric")
        rows = max(int(_WORK_A_TICK / size**2 / plane.shape[1]), size // 2)
        for top in range(0, len(plane), rows):
            progress(top / len(plane))
            strip = ndimage.median_filter(padded[top : top + rows + 2 * radius], size)
            result[top : top + rows] = strip[radius:-radius, radius:-radius]
        return result
