"""The mean, median and Gaussian filters. At a strength of 1 they give what scipy gives."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
import scipy

from burnish.core.arrays import Floats
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.denoising.denoiser import Conditions, Denoiser, Domain, check_odd

_WIDEST = 41  # pixels; a median's time grows with its window's area
_WORK_PER_STRIP = 4e6  # pixels times window area, between progress reports


@dataclass(frozen=True)
class _FixedFilter(Denoiser):
    group: ClassVar[str] = "Classical"
    domain: ClassVar[Domain] = "intensity"
    ignores_noise: ClassVar[bool] = True


@dataclass(frozen=True)
class Gaussian(_FixedFilter):
    """For very dim images with no fine detail. Blurs with a Gaussian.

    References
    ----------
    .. [1] Gonzalez, R. C. and Woods, R. E. (2008). Digital Image Processing, 3rd edition. Prentice
           Hall.
    """

    name: ClassVar[str] = "gaussian"

    sigma: Annotated[float, Control("The blur's standard deviation, in pixels.", (0.1, 20))] = 1.0

    @property
    def halo(self) -> int:
        """The context that a tile needs, in pixels."""
        return int(4 * self.sigma) + 1

    def denoise_plane(self, noisy: Floats, conditions: Conditions, progress: Progress) -> Floats:
        """Strength multiplies the blur's area."""
        return np.asarray(scipy.ndimage.gaussian_filter(noisy, self.sigma * conditions.boost**0.5))


@dataclass(frozen=True)
class _SquareFilter(_FixedFilter):
    size: Annotated[int, Control("Window width, in pixels. Must be odd.", (3, 31))] = 3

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
            wider = self._filtered(noisy, 2 * int(radius) + 3, progress)
            return (1 - share) * result + share * wider
        return result

    def _filtered(self, plane: Floats, size: int, progress: Progress) -> Floats:
        raise NotImplementedError


@dataclass(frozen=True)
class Mean(_SquareFilter):
    """The simplest baseline. Averages a square window, and blurs edges.

    References
    ----------
    .. [1] Gonzalez, R. C. and Woods, R. E. (2008). Digital Image Processing, 3rd edition. Prentice
           Hall.
    """

    name: ClassVar[str] = "mean"

    def _filtered(self, plane: Floats, size: int, progress: Progress) -> Floats:
        # Not `uniform_filter`, whose running sum carries a huge value's rounding along its row.
        for axis in (0, 1):
            plane = scipy.ndimage.correlate1d(plane, np.full(size, 1 / size), axis)
        return plane


@dataclass(frozen=True)
class Median(_SquareFilter):
    """For salt-and-pepper noise. Takes the median of a square window. Erases thin lines.

    References
    ----------
    .. [1] Huang, T. S., Yang, G. J. and Tang, G. Y. (1979). A fast two-dimensional median filtering
           algorithm. IEEE Transactions on Acoustics, Speech, and Signal Processing 27, 13-18.
    """

    name: ClassVar[str] = "median"

    def _filtered(self, plane: Floats, size: int, progress: Progress) -> Floats:
        radius, result = size // 2, np.empty_like(plane)
        padded = np.pad(plane, radius, "symmetric")
        rows = max(int(_WORK_PER_STRIP / size**2 / plane.shape[1]), size // 2)
        for top in range(0, len(plane), rows):
            progress(top / len(plane))
            strip = scipy.ndimage.median_filter(padded[top : top + rows + 2 * radius], size)
            result[top : top + rows] = strip[radius:-radius, radius:-radius]
        return result
