"""A fluorescence microscope's PSF, by scalar diffraction through a sample of another index [1]_.

References
----------
.. [1] Gibson, S. F. and Lanni, F. (1992). Experimental test of an analytical model of aberration in
   an oil-immersion objective lens used in three-dimensional light microscopy. Journal of the
   Optical Society of America A 9, 154-166.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import scipy

from burnish.core.arrays import Doubles, Floats
from burnish.core.optics import Optics

# A widefield PSF's cone has no end. Light beyond these limits is an even haze, and stays.
_SLICES, _PIXELS = 16, 32  # on either side of the centre
_LEAST_DEPTHS, _LEAST_AIRY_RADII = 3, 6  # the same, for voxels much finer than the resolution
_MOST_PIXELS = 256  # on either side. Beyond it, the pixel size is in the wrong unit.
_SAMPLES_AN_AIRY_RADIUS = 6
_MOST_SUBPIXELS = 9
_PHASE_STEP = 0.7  # radians between neighbouring rays, at most
_MOST_RAYS = 4000


class _Objective(NamedTuple):
    """Lengths are in micrometres."""

    aperture: float
    immersion: float
    sample_index: float
    depth: float

    @classmethod
    def of(cls, optics: Optics) -> Self:
        aperture, index = optics.aperture or 0, optics.immersion_index or 0
        if aperture >= index:
            raise ValueError(
                f"An aperture of {aperture:g} needs an immersion index above it, not {index:g}. "
                "Air is 1.0, water 1.333, glycerol 1.47 and oil 1.515."
            )
        return cls(aperture, index, optics.sample_index or index, optics.depth or 0)

    def airy_radius(self, wavelength: float) -> float:
        return 0.61 * wavelength / self.aperture

    def focal_depth(self, wavelength: float) -> float:
        """The axial width at half maximum."""
        return (
            0.88 * wavelength / (self.immersion - math.sqrt(self.immersion**2 - self.aperture**2))
        )

    def focus(self, wavelength: float) -> float:
        """How far the objective moves to where a point at the specimen's depth is brightest."""
        if not self.depth:
            return 0.0
        nominal = self.depth * self.immersion / self.sample_index
        reach = self.depth / 2 + 2 * self.focal_depth(wavelength)
        heights = nominal + np.linspace(-reach, reach, 2001)
        return float(heights[self.intensity(wavelength, heights, np.zeros(1)).argmax()])

    def intensity(self, wavelength: float, heights: Doubles, radii: Doubles) -> Doubles:
        """The light of a point at each height of the focus and each distance from the axis."""
        wavenumber, widest = 2 * np.pi / wavelength, math.asin(self.aperture / self.immersion)
        path = self.immersion * (abs(heights).max() + radii.max() + self.depth) * widest
        rays = min(64 + int(wavenumber * path / _PHASE_STEP), _MOST_RAYS)
        angles = (np.arange(rays) + 0.5) * widest / rays
        across = self.immersion * np.sin(angles)
        # Rays beyond the critical angle have an imaginary path in the sample, and fade.
        in_sample = self.depth * np.sqrt(self.sample_index**2 - across**2 + 0j)
        paths = in_sample - np.outer(heights, self.immersion * np.cos(angles))
        pupil = np.exp(1j * wavenumber * paths) * np.sqrt(np.cos(angles)) * np.sin(angles)
        field = pupil @ scipy.special.j0(wavenumber * np.outer(across, radii))
        return np.asarray(np.square(np.abs(field)))


def computed_psf(optics: Optics, steps: Sequence[float], slices: int = 1) -> Floats:
    """The PSF on voxels of `(z, y, x)` micrometres in a stack of `slices`, or on `(y, x)` pixels.

    Slices run from the cover glass into the specimen. Each pixel is the mean over its area.

    Examples
    --------
    >>> psf = computed_psf(Optics("widefield", 1.4, 520, 1.515), (0.2, 0.1, 0.1), slices=9)
    >>> psf.shape, round(float(psf.sum()), 3)
    ((9, 65, 65), 1.0)
    """
    lens, emitted = _Objective.of(optics), (optics.wavelength or 0) / 1000
    airy, heights = lens.airy_radius(emitted), np.full(1, lens.focus(emitted))
    if len(steps) == 3:
        wanted = max(_SLICES, math.ceil(_LEAST_DEPTHS * lens.focal_depth(emitted) / steps[0]))
        reach = min(wanted, max(slices // 2, 1))
        heights = heights + np.arange(-reach, reach + 1) * steps[0]
    radii = [max(_PIXELS, math.ceil(_LEAST_AIRY_RADII * airy / step)) for step in steps[-2:]]
    if max(radii) > _MOST_PIXELS:
        raise ValueError(
            f"Pixels of {min(steps[-2:]):.3g} µm are far finer than these optics resolve, which is "
            f"{airy:.3g} µm. Check the pixel size and its unit, or downsample first."
        )
    parts = [
        min(math.ceil(_SAMPLES_AN_AIRY_RADIUS * step / airy) | 1, _MOST_SUBPIXELS)
        for step in steps[-2:]
    ]
    rows, columns = (
        np.arange(-(size := r * n + n // 2), size + 1) * step / n
        for r, n, step in zip(radii, parts, steps[-2:], strict=True)
    )
    distances = np.hypot(rows[:, None], columns)

    def planes(wavelength: float) -> Doubles:
        samples = min(4 * _SAMPLES_AN_AIRY_RADIUS * distances.max() / airy, 2 * len(rows))
        knots = np.linspace(0, distances.max(), math.ceil(samples))
        profiles = lens.intensity(wavelength, heights, knots)
        return np.array([np.interp(distances, knots, profile) for profile in profiles])

    light = planes(emitted)
    if optics.microscope == "confocal":  # The laser's focus, times what passes the pinhole.
        pinhole = distances <= (optics.pinhole or 0) * airy
        passed = scipy.signal.fftconvolve(light, pinhole[None], "same", axes=(1, 2))
        light = planes((optics.excitation or 0) / 1000) * np.maximum(passed, 0)
    psf = light.reshape(len(light), -1, parts[0], 2 * radii[1] + 1, parts[1]).sum((2, 4))
    return np.asarray((psf if len(steps) == 3 else psf[0]) / psf.sum(), np.float32)
