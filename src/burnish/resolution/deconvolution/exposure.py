"""One scale of values for a whole channel, on which its noise is that of a camera.

Deconvolution makes peaks brighter and gaps darker than any pixel at which the noise was measured.
So the measured curve is replaced by the law that holds beyond it: photon noise over read noise.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
import scipy
from numpy.typing import NDArray

from burnish.core.arrays import Doubles, Floats
from burnish.noise.model import NoiseModel
from burnish.simd.stencils import gaussian_smoothed, lowest

# A real blur is never quite the one stated, so even a clean image has some error. This is its sigma
# as a share of the image's range, as in upscaling.
_LEAST_ERROR = 0.002
_ANSCOMBE = 3 / 8  # The variance that an empty pixel counts for, in photons squared.
_FITTED_QUANTILES = np.linspace(0.02, 0.999, 32)
_SMOOTHED = 1.4  # pixels: the sigma of a blur against noise
_EVEN = 15  # pixels a side: the least area that counts as even
_NOISE_RANGE = 1.5  # sigmas between the extremes of an even area, once it is smoothed
_HIDDEN = 10  # Blur may have made dark detail this many times shallower.


class Exposure(NamedTuple):
    """Values count from `dark` in units of `sigma`. Their variance is then `1 + gain * value`."""

    dark: float
    sigma: float
    gain: float
    span: float
    """The image's range, in units of its noise."""
    least: float
    """What no result may go below, in the image's own units: 0, unless the image does."""
    background: float = -math.inf
    """What the scene does not go below, by the look of the image: see `background_of`."""

    @classmethod
    def of(cls, smoothed: Doubles, noise: NoiseModel, least: float) -> Self:
        """For an image whose expected values are distributed like `smoothed`."""
        low, high = np.quantile(smoothed, (0.001, 0.999)).tolist()
        if high == low:  # A few spots on an even ground.
            low, high = float(smoothed.min()), float(smoothed.max())
        at_low, slope = _line(np.quantile(smoothed, _FITTED_QUANTILES) - low, noise, low)
        floor = max(_ANSCOMBE * slope**2, (_LEAST_ERROR * (high - low)) ** 2) or 1
        below = np.clip((at_low - floor) / slope, 0, max(low - least, 0)) if slope else 0
        sigma = max(at_low - slope * below, floor) ** 0.5
        exposure = cls(float(low - below), float(sigma), float(slope / sigma), 0, least)
        ends = exposure.stabilised(exposure.scaled(np.array([low, high])))
        return exposure._replace(span=float(np.ptp(ends)))

    def scaled(self, pixels: NDArray[Any] | float) -> Floats:
        """The image's values on this scale."""
        return np.asarray((np.asarray(pixels) - self.dark) / self.sigma, np.float32)

    def restored(self, values: Floats, dtype: Any) -> NDArray[Any]:
        """The inverse of `scaled`."""
        return np.asarray(np.maximum(values.astype(dtype) * self.sigma + self.dark, self.least))

    def variance(self, values: Floats) -> Floats:
        """That of a pixel with this expected value."""
        return np.asarray(1 + self.gain * np.maximum(values, 0))

    def stabilised(self, values: Floats) -> Floats:
        """The integral of one over sigma, along which the noise is 1 everywhere."""
        return np.asarray(2 * values / (1 + np.sqrt(self.variance(values))))

    def unstabilised(self, stabilised: Floats) -> Floats:
        """The inverse of `stabilised`."""
        return np.asarray(stabilised + self.gain / 4 * np.square(np.maximum(stabilised, 0)))


def background_of(pixels: NDArray[Any], noise: NoiseModel) -> float:
    """The level of the darkest area if that is even, and far below it if it is a gap or a line.

    An even, darkest area is the camera's offset and stray light. A PSF that is a little too wide
    would dig a moat into it, around everything bright.
    """
    smoothed = gaussian_smoothed(pixels, _SMOOTHED)
    darkest, darkest_area = float(smoothed.min()), -float(lowest(-smoothed, _EVEN).max())
    depth = darkest_area - darkest - _NOISE_RANGE * float(noise.level(darkest_area))
    return darkest - _HIDDEN * max(depth, 0)


def _line(heights: Doubles, noise: NoiseModel, low: float) -> tuple[float, float]:
    """The variance at `low` and its slope, neither negative, with the least relative error."""
    variances, reach = noise.curve(low + heights), heights.max() or 1
    if not variances.any():
        return 0.0, 0.0
    weights = 1 / (variances + 0.01 * variances.max())
    terms = np.stack([weights, weights * heights / reach], 1) * variances.max()
    at_low, rise = scipy.optimize.nnls(terms, weights * variances)[0] * variances.max()
    return float(at_low), float(rise / reach)
