"""The Wiener filter, `signal / (signal + noise)` at each frequency of each region's spectrum."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, ClassVar

import numpy as np
import scipy

from burnish.core.arrays import Doubles, Floats
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.denoising.denoiser import Conditions, Denoiser, SpectrumUse
from burnish.denoising.regions import by_regions

_LEAST_POWER = 1.3  # times the noise power, which a smoothed periodogram of noise often reaches


@dataclass(frozen=True)
class Wiener(Denoiser):
    """For periodic texture or correlated noise. Weighs each frequency by its share of signal.

    References
    ----------
    .. [1] Wiener, N. (1949). Extrapolation, Interpolation, and Smoothing of Stationary Time Series.
           MIT Press.
    """

    name: ClassVar[str] = "wiener"
    group: ClassVar[str] = "Wavelet and spectral"
    spectrum: ClassVar[SpectrumUse] = "given"

    window: Annotated[
        int, Control("Width of the regions in which spectra are measured, in pixels.", (8, 256))
    ] = 24

    @property
    def halo(self) -> int:
        """The context that a tile needs, in pixels."""
        return self.window

    def denoise_plane(self, noisy: Floats, conditions: Conditions, progress: Progress) -> Floats:
        """Regions overlap by two thirds."""
        spectrum = conditions.noise.spectrum

        @cache
        def noise_power(shape: tuple[int, ...]) -> Floats | float:
            return 1.0 if spectrum is None else spectrum.for_cosines(shape) + np.float32(1e-6)

        def estimate(region: Doubles) -> Doubles:
            mean = region.mean()
            cosines = scipy.fft.dctn(region - mean, norm="ortho")
            # A periodogram's error is as large as its value, so average adjacent frequencies.
            power = scipy.ndimage.uniform_filter(cosines**2 / noise_power(region.shape), 3)
            gain = 1 - _LEAST_POWER / np.maximum(power, _LEAST_POWER)
            return np.asarray(mean + scipy.fft.idctn(gain * cosines, norm="ortho"))

        return by_regions(noisy, self.window, 2 * self.window // 3, estimate, progress)
