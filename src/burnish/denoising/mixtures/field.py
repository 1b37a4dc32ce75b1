"""`fogsm`: a field of Gaussian scale mixtures (after Lyu and Simoncelli, 2009).

Each band is `sqrt(z) u`, where `log z` is a Markov field and `u` a Gaussian one. The multipliers
are the most probable given the local estimate. The image is then the most probable given them,
which ties all bands and pixels together in one linear system.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from burnish.core.arrays import Floats
from burnish.core.progress import Progress
from burnish.core.solvers import conjugate_gradients
from burnish.denoising.denoiser import Conditions, Denoiser, SpectrumUse
from burnish.denoising.mixtures import multipliers
from burnish.denoising.mixtures.bands import (
    ORIENTATIONS,
    Frame,
    HaarFrame,
    SteerablePyramid,
    extended,
)
from burnish.denoising.mixtures.local import local_estimate, noise_power

_ACROSS, _ALONG = 1.0, 12.0  # how stiff the multipliers' field is, against a band's contours
_WEIGHT = 0.11  # The frames are redundant, so each band's prior counts for less than 1.
_WHITENING = 0.75  # how far the image's own spectrum is divided out, which correlates `u`
_STEPS, _EDGE_SCALES = 12, 3


@dataclass(frozen=True)
class MixtureField(Denoiser):
    """Scale mixtures that follow contours. Slower than gsm, and cleaner beside edges."""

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
        contours, edges = _contours(start, power, progress.part(0.125, 0.25)), _edges(start, power)

        def curvature(image: Floats) -> Floats:
            return _filtered(image, 1 / power) + contours(image) + edges(image)

        return conjugate_gradients(
            curvature,
            _filtered(plane, 1 / power),
            start,
            _STEPS,
            progress.part(0.25, 1),
            precondition=lambda residual: _filtered(residual, power),
        )[inside]


class _Weighted(NamedTuple):
    """The gradient of `sum(weight * coefficient ** 2) / 2` over a frame's bands."""

    frame: Frame
    weights: Sequence[Floats]

    def __call__(self, image: Floats) -> Floats:
        bands = zip(self.frame.split(image), self.weights, strict=True)
        return self.frame.join(band.values * weight for band, weight in bands)


def _contours(estimate: Floats, noise: Floats, progress: Progress) -> Callable[[Floats], Floats]:
    """The prior on oriented bands."""
    pyramid = SteerablePyramid(estimate.shape)
    rings = len(pyramid) // ORIENTATIONS
    shaping = (_smooth_power(estimate) + 0.03 * noise) ** (-_WHITENING / 2)
    levels = _band_powers(pyramid, shaping**2 * noise)
    fields = []
    for index, band in enumerate(pyramid.split(_filtered(estimate, shaping))):
        progress(index / len(pyramid))
        angle = index // rings * np.pi / ORIENTATIONS
        stencil = multipliers.precision(band.values.shape, angle, _ACROSS, _ALONG)
        fields.append(multipliers.most_probable(band.values**2 / levels[index] + 0.002, stencil))
    weights = []
    for index, gain in enumerate(_band_powers(pyramid, np.ones_like(noise))):
        # A contour leaks into the orientations beside its own, where it is no signal.
        beside = (fields[index - rings] + fields[(index + rings) % len(fields)]) / 2
        weights.append(_WEIGHT * gain / levels[index] * (beside / fields[index] ** 2) ** 1.05)
    weighted = _Weighted(pyramid, weights)
    return lambda image: _filtered(weighted(_filtered(image, shaping)), shaping)


def _edges(estimate: Floats, noise: Floats) -> _Weighted:
    """The prior on short filters, which keeps the pyramid's long ones from ringing."""
    frame = HaarFrame(estimate.shape, _EDGE_SCALES)
    levels, gains = _band_powers(frame, noise), _band_powers(frame, np.ones_like(noise))
    weights = []
    for index, band in enumerate(frame.split(estimate)):
        coarseness = 1.5 ** (_EDGE_SCALES - 1 - index // 3)
        multiplier = (band.values**2 / levels[index] + 0.006) ** 1.2
        weights.append(_WEIGHT * coarseness * gains[index] / levels[index] / multiplier)
    return _Weighted(frame, weights)


def _band_powers(frame: Frame, power: Floats) -> list[float]:
    """The variance that a process with this spectrum has in each band."""
    impulse = np.fft.irfft2(np.sqrt(power), norm="ortho")
    return [float(np.mean(band.values**2)) for band in frame.split(impulse)]


def _smooth_power(plane: Floats) -> Floats:
    from scipy import fft, ndimage

    periodogram = np.abs(fft.fft2(plane - plane.mean())) ** 2 / plane.size
    smooth = ndimage.gaussian_filter(periodogram, np.divide(plane.shape, 75), mode="wrap")
    return np.asarray(smooth[:, : plane.shape[1] // 2 + 1])


def _filtered(plane: Floats, gain: Floats) -> Floats:
    from scipy import fft

    return np.asarray(fft.irfft2(fft.rfft2(plane) * gain))
