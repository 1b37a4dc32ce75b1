"""Finding the axis of rotation, and whatever else a scan does not say of its geometry."""

import math
from dataclasses import replace

import numpy as np
from scipy import fft, ndimage

from burnish.core.arrays import Doubles, Floats
from burnish.tomography.faults import without_faults
from burnish.tomography.geometry import Geometry
from burnish.tomography.mirrors import best_mirror, even_angles, opposite_pairs

_MOST_HARMONICS, _FINE = 200, 64


def find_geometry(
    sinograms: Floats, angles: Doubles | None, center: float | None, source: float
) -> Geometry:
    """Complete a geometry from line integrals `(row, angle, column)`."""
    # A stripe is its own mirror image, and so passes for the axis.
    mended = np.array([without_faults(views, None)[0] for views in sinograms])
    if angles is None:
        angles = even_angles(mended, None if math.isinf(source) else 360)
    if math.isfinite(source):
        return _fan(mended, angles, source, center)
    if center is None:
        only_stripes = best_mirror(*opposite_pairs(mended, angles))[1] > 0.5  # A wire, then.
        center = find_center(sinograms if only_stripes else mended, angles)
        mended = np.array([without_faults(views, center)[0] for views in sinograms])
        center = find_center(mended, angles, center)
    return Geometry(angles, center)


def find_center(sinograms: Floats, angles: Doubles, start: float | None = None) -> float:
    """The axis's column, from parallel views `(row, angle, column)`."""
    bases, width = _harmonics(angles), sinograms.shape[-1]
    center = best_mirror(*opposite_pairs(sinograms, angles))[0] if start is None else start
    for _ in range(4):  # The window moves with the estimate.
        previous, center = center, _refined(sinograms, bases, center)
        if abs(center - previous) < 0.05:
            break
    return float(np.clip(center, 0, width - 1))


def _fan(sinograms: Floats, angles: Doubles, source: float, center: float | None) -> Geometry:
    """The axis of a fan beam, and the side that its source is on, which files do not state."""
    fits = []
    for side in (source, -source):
        start = best_mirror(*opposite_pairs(sinograms, angles))[0] if center is None else center
        geometry = Geometry(angles, start, side)
        for _ in range(3 if center is None else 1):
            rebinned, (flat, *_) = zip(*map(geometry.rebinned, sinograms), strict=True)
            if center is None:
                geometry = replace(geometry, center=find_center(np.array(rebinned), flat.angles))
        misfit = best_mirror(*opposite_pairs(np.array(rebinned), flat.angles))[1]
        fits.append((misfit, geometry))
    return min(fits, key=lambda fit: fit[0])[1]


def _harmonics(angles: Doubles) -> tuple[Floats, Floats]:
    """Orthonormal rows that span the even harmonics of the angle in order, and the odd ones."""
    directions = len(np.unique((angles % 180).round(2) % 180))
    orders = np.arange(1, int(np.clip(0.8 * directions, 2, _MOST_HARMONICS)))
    waves = np.exp(1j * np.radians(angles)[:, None] * orders)
    odd, even = (np.ascontiguousarray(waves[:, start::2]).view(float) for start in (0, 1))
    even = np.hstack([np.ones((len(angles), 1)), even])
    return np.linalg.qr(even)[0].T.astype(np.float32), np.linalg.qr(odd)[0].T.astype(np.float32)


def _refined(sinograms: Floats, bases: tuple[Floats, Floats], center: float) -> float:
    """The centre that best meets Helgason and Ludwig's conditions.

    About the true axis, a view's spectrum at frequency w has a real part made of even harmonics of
    the angle and an imaginary part made of odd ones, up to order w times the object's radius. The
    energy that fits is a sinusoid in the centre for each w, so one FFT tries every centre.
    """
    width = sinograms.shape[-1]
    views, radius, slack = _isolated(sinograms, center)
    even, odd = (fft.rfft(basis @ views, 2 * width).astype(complex) for basis in bases)
    fits = [np.cumsum((part**2).sum(axis=0), axis=0) for part in (even, odd)]
    highest = np.pi * np.arange(width + 1) / width * radius
    orders = np.ceil(highest + slack + highest ** (1 / 3)).astype(int)
    usable = np.flatnonzero(orders < min(map(len, fits)) - 1)[1:]
    if not usable.size:  # So few views leave only the centre of mass.
        return center
    gain = np.zeros(width + 1, complex)
    gain[usable] = fits[0][orders[usable] // 2 * 2, usable]
    gain[usable] -= fits[1][(orders[usable] - 1) // 2 * 2 + 1, usable]
    scores = fft.irfft(gain, 2 * width * _FINE)
    centers = np.arange(len(scores)) / (2 * _FINE)
    scores[abs(centers - center) > radius / 2] = -np.inf
    return float(centers[scores.argmax()]) if gain.any() else center


def _isolated(sinograms: Floats, center: float) -> tuple[Floats, float, float]:
    """Views that are zero at both ends, their radius, and the harmonics that this has added."""
    width, profile = sinograms.shape[-1], sinograms.mean(axis=0)
    offsets, rim = np.arange(width) - center, max(width // 100, 1)
    ends = np.array([profile[:, :rim].mean(), profile[:, -rim:].mean()])
    shadow = ndimage.uniform_filter(profile, (max(len(profile) // 30, 1), 3)).max(axis=0)
    solid = shadow - ends.min() > 0.1 * (shadow.max() - ends.min())
    if solid.any() and not (solid[0] or solid[-1]):
        air = np.linspace(ends[0], ends[1], width, dtype=np.float32)
        radius = min(1.1 * abs(offsets[solid]).max() + 2, abs(offsets).max())
        return sinograms - air, float(radius), 1
    radius = max(min(center, width - 1 - center), 2)
    window = np.cos(np.pi / 2 * np.clip(offsets / radius, -1, 1)).astype(np.float32) ** 2
    level = (sinograms @ window / window.sum()).mean(axis=1)[:, None, None]
    # What lies outside the window crosses it faster than anything inside.
    return (sinograms - level) * window, max(radius, width - radius), math.pi
