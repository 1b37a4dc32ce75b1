"""Filtered back-projection, with the back-projection done by Fourier gridding."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import fft

from burnish.core.arrays import Doubles, Floats
from burnish.tomography.angles import view_weights
from burnish.tomography.projector import Projector
from burnish.tomography.support import disc, overhang

_WINDOWS: dict[str, Callable[[Doubles], Any]] = {
    "ramp": np.ones_like,
    "shepp-logan": np.sinc,
    "hann": lambda frequency: np.cos(np.pi * frequency) ** 2,
}


def fbp(views: Floats, angles: Doubles, center: float, size: int, window: str) -> Floats:
    """The attenuation per pixel, and zero outside the disc that fits the image."""
    width = views.shape[1]
    # No column is then further than half a period from a pixel, so the filter does not wrap.
    period = 2 * max(center + 0.5, width - 0.5 - center) + size
    projector = Projector(angles, width, center, size, period)
    frequencies = projector.frequencies
    # The squared sinc is what linear interpolation does to a direct back-projection.
    response = _ramp(projector.period) * _WINDOWS[window](frequencies) * np.sinc(frequencies) ** 2
    padded = _extrapolated(views, projector.period)
    padded *= view_weights(angles).astype(np.float32)[:, None]
    spectra = fft.rfft(padded)
    spectra *= response.astype(np.float32)
    image = projector.back_project_spectra(spectra)
    image *= disc(size)
    return image


def _ramp(period: int) -> Doubles:
    """Sampled in space, since sampling |f| itself would shift the image's mean."""
    distance = np.minimum(np.arange(period), period - np.arange(period))
    taps = -(distance % 2) / (np.pi * np.maximum(distance, 1)) ** 2
    taps[0] = 0.25
    return np.asarray(fft.rfft(taps).real)


def _extrapolated(views: Floats, period: int) -> Floats:
    """Views that fade out beyond the detector. A step there would give a bright rim."""
    width, profile = views.shape[1], views.mean(axis=0)
    padded = np.zeros((len(views), period), np.float32)
    padded[:, :width] = views
    for edge, beyond, step in ((0, padded[:, ::-1], 1), (-1, padded[:, width:], -1)):
        length = overhang(profile[::step], min(width, period - width) // 2)
        fade = np.cos(np.linspace(0, np.pi / 2, length + 2, dtype=np.float32)[1:-1])
        beyond[:, :length] = views[:, edge, None] * fade
    return padded
