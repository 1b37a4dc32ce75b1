"""`fogsm`: a field of Gaussian scale mixtures.

Each band is `sqrt(z) u`, where `log z` is a Markov random field and `u` is Gaussian. First the
multipliers `z` get their maximum a posteriori (MAP) values, given the `gsm` estimate. Then the
image gets its MAP value given them, from one linear system over all bands and pixels.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import scipy

from burnish.core.arrays import Floats
from burnish.core.progress import Progress
from burnish.core.solvers import conjugate_gradients
from burnish.denoising.denoiser import Conditions, Denoiser, SpectrumUse
from burnish.denoising.mixtures import multipliers
from burnish.denoising.mixtures.bands import (
    ORIENTATIONS,
    HaarFrame,
    SteerablePyramid,
    TightFrame,
    extended,
)
from burnish.denoising.mixtures.local import local_estimate, noise_power

# The constants in this module were chosen by trial. Stencils fitted to the image collapse.
_ACROSS, _ALONG = 1.0, 12.0  # the multiplier field's stiffness across and along a band's contours
_WEIGHT = 0.11  # The transforms are redundant, so each band's prior counts for less than 1.
_WHITENING = 0.75  # the power of the image's spectrum that is divided out, to decorrelate `u`
_NOISE_FLOOR = 0.03  # of the noise's power, added to that spectrum so that whitening is bounded
_LEAST_ENERGY, _LEAST_EDGE_ENERGY = 0.002, 0.006  # of the noise's: floors on the multipliers
_POWER, _EDGE_POWER = 1.05, 1.2  # exponents on the multipliers; above 1 favours sparse bands
_STEPS = 12  # of conjugate gradients
_EDGE_SCALES = 3  # of the Haar transform


@dataclass(frozen=True)
class MixtureField(Denoiser):
    """Scale mixtures that follow contours. Slower than gsm, and cleaner beside edges.

    References
    ----------
    .. [1] Lyu, S. and Simoncelli, E. P. (2009). Modeling multiscale subbands of photographic images
           with fields of Gaussian scale mixtures. IEEE Transactions on Pattern Analysis and Machine
           Intelligence.
    .. [2] Portilla, J., Strela, V., Wainwright, M. J. and Simoncelli, E. P. (2003). Image denoising
           using scale mixtures of Gaussians in the wavelet domain. IEEE Transactions on Image
           Processing 12, 1338-1351.
    .. [3] Arun Kumar, K., Nandhini, R., Dhivya, S. and Logeshwari, M. (n.d.). A survey on image
           denoising using different denoising methods.
    """

    name: ClassVar[str] = "fogsm"
    group: ClassVar[str] = "Wavelet and spectral"
    spectrum: ClassVar[SpectrumUse] = "given"

    @property
    def halo(self) -> int:
        """The context that a tile needs, in pixels."""
        return 32

    def denoise_plane(self, noisy: Floats, conditions: Conditions, progress: Progress) -> Floats:
        """Estimate one plane."""
        plane, inside = extended(noisy)
        spectrum = conditions.noise.spectrum
        power = noise_power(spectrum, plane.shape)
        start = local_estimate(plane, SteerablePyramid, spectrum, progress.part(0, 0.125))
        contours = _contour_prior(start, power, progress.part(0.125, 0.25))
        edges = _edge_prior(start, power)

        def hessian(image: Floats) -> Floats:
            return _filtered(image, 1 / power) + contours(image) + edges(image)

        return conjugate_gradients(
            hessian,
            _filtered(plane, 1 / power),
            start,
            _STEPS,
            progress.part(0.25, 1),
            precondition=lambda residual: _filtered(residual, power),
        )[inside]


class _BandPrior(NamedTuple):
    """The gradient of `sum(weight * coefficient ** 2) / 2` over a frame's bands."""

    frame: TightFrame
    weights: Sequence[Floats]

    def __call__(self, image: Floats) -> Floats:
        bands = zip(self.frame.split(image), self.weights, strict=True)
        return self.frame.join(band.values * weight for band, weight in bands)


def _contour_prior(
    estimate: Floats, noise: Floats, progress: Progress
) -> Callable[[Floats], Floats]:
    """The gradient of the prior on the steerable pyramid's bands."""
    pyramid = SteerablePyramid(estimate.shape)
    rings = len(pyramid) // ORIENTATIONS
    shaping = (_smooth_power(estimate) + _NOISE_FLOOR * noise) ** (-_WHITENING / 2)
    levels = _band_powers(pyramid, shaping**2 * noise)
    fields = []
    for index, band in enumerate(pyramid.split(_filtered(estimate, shaping))):
        progress(index / len(pyramid))
        angle = index // rings * np.pi / ORIENTATIONS
        stencil = multipliers.precision(band.values.shape, angle, _ACROSS, _ALONG)
        energy = band.values**2 / levels[index] + _LEAST_ENERGY
        fields.append(multipliers.most_probable(energy, stencil))
    weights = []
    for index, gain in enumerate(_band_powers(pyramid, np.ones_like(noise))):
        # A contour leaks into the adjacent orientations, where it is not signal.
        adjacent = (fields[index - rings] + fields[(index + rings) % len(fields)]) / 2
        weights.append(_WEIGHT * gain / levels[index] * (adjacent / fields[index] ** 2) ** _POWER)
    weighted = _BandPrior(pyramid, weights)
    return lambda image: _filtered(weighted(_filtered(image, shaping)), shaping)


def _edge_prior(estimate: Floats, noise: Floats) -> _BandPrior:
    """The gradient of the prior on Haar bands, which suppresses the pyramid's ringing."""
    frame = HaarFrame(estimate.shape, _EDGE_SCALES)
    levels, gains = _band_powers(frame, noise), _band_powers(frame, np.ones_like(noise))
    weights = []
    for index, band in enumerate(frame.split(estimate)):
        coarseness = 1.5 ** (_EDGE_SCALES - 1 - index // 3)
        multiplier = (band.values**2 / levels[index] + _LEAST_EDGE_ENERGY) ** _EDGE_POWER
        weights.append(_WEIGHT * coarseness * gains[index] / levels[index] / multiplier)
    return _BandPrior(frame, weights)


def _band_powers(frame: TightFrame, power: Floats) -> list[float]:
    """The variance that a process with this spectrum has in each band."""
    impulse = np.fft.irfft2(np.sqrt(power), norm="ortho")
    return [float(np.mean(band.values**2)) for band in frame.split(impulse)]


def _smooth_power(plane: Floats) -> Floats:
    periodogram = np.abs(scipy.fft.fft2(plane - plane.mean())) ** 2 / plane.size
    smooth = scipy.ndimage.gaussian_filter(periodogram, np.divide(plane.shape, 75), mode="wrap")
    return np.asarray(smooth[:, : plane.shape[1] // 2 + 1])


def _filtered(plane: Floats, gain: Floats) -> Floats:
    return np.asarray(scipy.fft.irfft2(scipy.fft.rfft2(plane) * gain))
