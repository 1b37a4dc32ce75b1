"""`gsm`: each neighbourhood of each band has a multiplier of its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np

from burnish.core.arrays import Floats
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.denoising.denoiser import Conditions, Denoiser, SpectrumUse
from burnish.denoising.mixtures.bands import HaarFrame, SteerablePyramid, TightFrame, extended
from burnish.denoising.mixtures.estimator import covariance, estimate_band, neighbourhoods
from burnish.noise.spectrum import Spectrum

IMPULSE_SHAPE = (128, 128)
"""Large enough to hold the coarsest filter."""
_LEAST_POWER = 0.01  # of the mean power: a measured spectrum is unreliable below this


@dataclass(frozen=True)
class ScaleMixture(Denoiser):
    """For a natural look, with no patch artefacts. Bayesian shrinkage of wavelet bands.

    References
    ----------
    .. [1] Portilla, J., Strela, V., Wainwright, M. J. and Simoncelli, E. P. (2003). Image denoising
           using scale mixtures of Gaussians in the wavelet domain. IEEE Transactions on Image
           Processing 12, 1338-1351.
    .. [2] Arun Kumar, K., Nandhini, R., Dhivya, S. and Logeshwari, M. (n.d.). A survey on image
           denoising using different denoising methods.
    """

    name: ClassVar[str] = "gsm"
    group: ClassVar[str] = "Wavelet and spectral"
    spectrum: ClassVar[SpectrumUse] = "given"

    transform: Annotated[
        Literal["pyramid", "haar"] | None,
        Control("The steerable pyramid suits texture. Haar wavelets are faster, and suit edges."),
    ] = None

    @property
    def halo(self) -> int:
        """The context that a tile needs, in pixels."""
        return 32

    def denoise_plane(self, noisy: Floats, conditions: Conditions, progress: Progress) -> Floats:
        """Estimate one plane."""
        transform = self.transform or ("haar" if self.quality == "fast" else "pyramid")
        kind = HaarFrame if transform == "haar" else SteerablePyramid
        plane, inside = extended(noisy)
        return local_estimate(plane, kind, conditions.noise.spectrum, progress)[inside]


def local_estimate(
    noisy: Floats, kind: type[TightFrame], spectrum: Spectrum | None, progress: Progress
) -> Floats:
    """Estimate every band of an extended plane whose noise has a variance of 1."""
    frame = kind(noisy.shape)
    responses = kind(IMPULSE_SHAPE).split(noise_impulse(spectrum), parents=True)

    def removed() -> Iterator[Floats]:
        for index, band in enumerate(frame.split(noisy, parents=True)):
            progress(index / len(frame))
            yield band.values - estimate_band(band, covariance(neighbourhoods(next(responses))))

    return noisy - frame.join(removed())


def noise_power(spectrum: Spectrum | None, shape: tuple[int, ...]) -> Floats:
    """The noise's power at each frequency of a real Fourier transform."""
    down, across = 2 * np.fft.fftfreq(shape[0]), 2 * np.fft.rfftfreq(shape[1])
    if spectrum is None:
        return np.ones((len(down), len(across)), np.float32)
    return np.maximum(spectrum.at(down, across), _LEAST_POWER).astype(np.float32)


def noise_impulse(spectrum: Spectrum | None) -> Floats:
    """An impulse with the noise's spectrum. Filtering it gives the noise's exact covariances."""
    return np.fft.irfft2(np.sqrt(noise_power(spectrum, IMPULSE_SHAPE)), norm="ortho")
