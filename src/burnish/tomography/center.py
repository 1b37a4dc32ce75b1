"""Finding the axis of rotation, and whatever else a scan does not say of its geometry."""

import math
from dataclasses import replace

import numpy as np
from scipy import fft, ndimage

from burnish.core.arrays import Doubles, Floats
from burnish.tomography.faults import without_faults
from burnish.tomography.geometry import Geometry
from burnish.tomography.mirrors import best_mirror, even_angles, opposite_pairs

# All were chosen by trial.
_MAX_HARMONICS = 200  # of the angle, that are fitted
_HARMONICS_PER_VIEW = 0.8  # Fewer harmonics than views leave a residual to test a centre by.
_UPSAMPLING = 64  # Candidate centres lie half a column apart, divided by this.
_MAX_REFINEMENTS = 4
_TOLERANCE = 0.05  # columns. Refinement stops once the centre moves less.
_MAX_MIRROR_MISFIT = 0.5  # Above it, opposite views do not mirror each other.
_OBJECT_LEVEL = 0.1  # the share of the peak attenuation from which a column shows the object


def find_geometry(
    sinograms: Floats, angles: Doubles | None, center: float | None, source: float
) -> Geometry:
    """Complete a geometry from line integrals `(row, angle, column)`."""
    # A stripe is its own mirror image, and so passes for the axis.
    repaired = np.array([without_faults(views, None)[0] for views in sinograms])
    if angles is None:
        angles = even_angles(repaired, None if math.isinf(source) else 360)
    if math.isfinite(source):
        return _fan_geometry(repaired, angles, source, center)
    if center is None:
        # If nothing is left that mirrors, the stripe was the object, such as a centred wire.
        only_stripes = best_mirror(*opposite_pairs(repaired, angles))[1] > _MAX_MIRROR_MISFIT
        center = find_center(sinograms if only_stripes else repaired, angles)
        repaired = np.array([without_faults(views, center)[0] for views in sinograms])
        center = find_center(repaired, angles, center)
    return Geometry(angles, center)


def find_center(sinograms: Floats, angles: Doubles, start: float | None = None) -> float:
    """The axis's column, from parallel views `(row, angle, column)`."""
    bases, width = _harmonics(angles), sinograms.shape[-1]
    center = best_mirror(*opposite_pairs(sinograms, angles))[0] if start is None else start
    for _ in range(_MAX_REFINEMENTS):  # The window moves with the estimate.
        previous, center = center, _refined_center(sinograms, bases, center)
        if abs(center - previous) < _TOLERANCE:
            break
    return float(np.clip(center, 0, width - 1))


def _fan_geometry(
    sinograms: Floats, angles: Doubles, source: float, center: float | None
) -> Geometry:
    """The axis of a fan beam, and the side that its source is on, which files do not state."""
    fits = []
    for side in (source, -source):
        start = best_mirror(*opposite_pairs(sinograms, angles))[0] if center is None else center
        geometry = Geometry(angles, start, side)
        for _ in range(3 if center is None else 1):
            rebinned, (parallel, *_) = zip(*map(geometry.rebinned, sinograms), strict=True)
            if center is None:
                geometry = replace(
                    geometry, center=find_center(np.array(rebinned), parallel.angles)
                )
        misfit = best_mirror(*opposite_pairs(np.array(rebinned), parallel.angles))[1]
        fits.append((misfit, geometry))
    return min(fits, key=lambda fit: fit[0])[1]


def _harmonics(angles: Doubles) -> tuple[Floats, Floats]:
    """Orthonormal rows that span the even harmonics of the angle in order, and the odd ones."""
    directions = len(np.unique((angles % 180).round(2) % 180))
    orders = np.arange(1, int(np.clip(_HARMONICS_PER_VIEW * directions, 2, _MAX_HARMONICS)))
    waves = np.exp(1j * np.radians(angles)[:, None] * orders)
    odd, even = (np.ascontiguousarray(waves[:, start::2]).view(float) for start in (0, 1))
    even = np.hstack([np.ones((len(angles), 1)), even])
    return np.linalg.qr(even)[0].T.astype(np.float32), np.linalg.qr(odd)[0].T.astype(np.float32)


def _refined_center(sinograms: Floats, bases: tuple[Floats, Floats], center: float) -> float:
    """The centre that best meets Helgason and Ludwig's conditions.

    About the true axis, a view's spectrum at frequency w has a real part made of even harmonics of
    the angle and an imaginary part made of odd ones, up to order w times the object's radius. The
    energy that fits is a sinusoid in the centre for each w, so one FFT tries every centre.
    """
    width = sinograms.shape[-1]
    views, radius, extra_orders = _tapered(sinograms, center)
    even, odd = (fft.rfft(basis @ views, 2 * width).astype(complex) for basis in bases)
    fits = [np.cumsum((part**2).sum(axis=0), axis=0) for part in (even, odd)]
    highest = np.pi * np.arange(width + 1) / width * radius
    orders = np.ceil(highest + extra_orders + highest ** (1 / 3)).astype(int)
    usable = np.flatnonzero(orders < min(map(len, fits)) - 1)[1:]
    if not usable.size:  # There are too few views to test any frequency.
        return center
    gain = np.zeros(width + 1, complex)
    gain[usable] = fits[0][orders[usable] // 2 * 2, usable]
    gain[usable] -= fits[1][(orders[usable] - 1) // 2 * 2 + 1, usable]
    scores = fft.irfft(gain, 2 * width * _UPSAMPLING)
    centers = np.arange(len(scores)) / (2 * _UPSAMPLING)
    scores[abs(centers - center) > radius / 2] = -np.inf
    return float(centers[scores.argmax()]) if gain.any() else center


def _tapered(sinograms: Floats, center: float) -> tuple[Floats, float, float]:
    """Views that are zero at both ends, their radius, and how many harmonics the tapering adds."""
    width, profile = sinograms.shape[-1], sinograms.mean(axis=0)
    offsets, rim = np.arange(width) - center, max(width // 100, 1)
    ends = np.array([profile[:, :rim].mean(), profile[:, -rim:].mean()])
    shadow = ndimage.uniform_filter(profile, (max(len(profile) // 30, 1), 3)).max(axis=0)
    in_object = shadow - ends.min() > _OBJECT_LEVEL * (shadow.max() - ends.min())
    if in_object.any() and not (in_object[0] or in_object[-1]):
        air = np.linspace(ends[0], ends[1], width, dtype=np.float32)
        radius = min(1.1 * abs(offsets[in_object]).max() + 2, abs(offsets).max())
        return sinograms - air, float(radius), 1
    radius = max(min(center, width - 1 - center), 2)
    window = np.cos(np.pi / 2 * np.clip(offsets / radius, -1, 1)).astype(np.float32) ** 2
    level = (sinograms @ window / window.sum()).mean(axis=1)[:, None, None]
    # What lies outside the window crosses it faster than anything inside.
    return (sinograms - level) * window, max(radius, width - radius), math.pi
