"""Finding the axis of rotation, and whatever else a scan does not say of its geometry."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from burnish.core.arrays import Doubles, Floats
from burnish.core.progress import Progress
from burnish.core.solvers import conjugate_gradients
from burnish.tomography.angles import directions_in, is_full_turn, missing_wedge
from burnish.tomography.faults import without_faults
from burnish.tomography.geometry import Geometry, Rays
from burnish.tomography.mirrors import best_mirror, even_angles, opposite_pairs
from burnish.tomography.support import side_for_object

Spectra = NDArray[np.complex128]

UNSURE = 0.3
"""The standard error of a centre, in columns, from which it may be far enough off to blur edges."""

# All were chosen by trial.
_CLEAR_TILT = 4  # standard errors
_CLEAR_SIDE = 2  # Over a short arc, the source is put above the axis if that fits so much better.
_COARSE_WIDTH = 32  # columns, at least, on which the two sides are compared
_FITTING_STEPS = 20
_NOISE_MARGIN = 1.5  # A frequency counts once its power is this many times the noise's median.
_NEAR_EDGE = 0.3  # of the width, from the middle
_CLEAR_MISFIT = 0.3  # below which an axis near the edge is believed
_MOST_LEVERAGE = 14  # that of a scan over 80 degrees
_LEAST_ERROR = 0.03  # columns: how far hardening of the beam and scatter move a view
_LEAST_MIRROR_ARC = 150  # degrees. In a shorter scan, no two views mirror each other.
_MAX_HARMONICS = 200  # of the angle, that are fitted
_HARMONICS_PER_VIEW = 0.8  # Fewer harmonics than views leave a residual to test a centre by.
_UPSAMPLING = 64  # Candidate centres lie half a column apart, divided by this.
_MAX_REFINEMENTS = 4
_TOLERANCE = 0.05  # columns. Refinement stops once the centre moves less.
_MAX_MIRROR_MISFIT = 0.5  # Above it, opposite views do not mirror each other.
_OBJECT_LEVEL = 0.1  # the share of the peak attenuation from which a column shows the object


class Axis(NamedTuple):
    """A column, and its standard error."""

    center: float
    error: float


def find_angles(sinograms: Floats, source: float) -> Doubles:
    """Even steps over a half or a full turn, for line integrals `(row, angle, column)`."""
    return even_angles(_without_faults(sinograms, None), None if math.isinf(source) else 360)


def find_geometry(
    sinograms: Floats, heights: Doubles, angles: Doubles, center: float | None, source: float
) -> tuple[Geometry, float]:
    """The geometry of rows at these heights above the middle, and its centre's standard error."""
    # A stripe is its own mirror image, and so passes for the axis.
    repaired = _without_faults(sinograms, None)
    if math.isfinite(source):
        source = _side_of_source(repaired, Geometry(angles, center or 0, source), center is None)
    if center is not None:
        return Geometry(angles, center, source), 0
    whole = _axis(sinograms, repaired, angles, source)
    if len(sinograms) > 1:
        rows = zip(sinograms[:, None], repaired[:, None], strict=True)
        if tilted := _tilted_axis([_axis(*row, angles, source) for row in rows], heights):
            return Geometry(angles, tilted[0].center, source, tilted[1]), tilted[0].error
    middle = (sinograms.shape[2] - 1) / 2
    is_no_better = whole.error > max(abs(whole.center - middle), UNSURE)
    if _is_short_arc(angles) or (is_no_better and missing_wedge(angles)):
        return Geometry(angles, middle, source), math.inf
    return Geometry(angles, whole.center, source), whole.error


def _without_faults(sinograms: Floats, center: float | None) -> Floats:
    return np.array([without_faults(views, center)[0] for views in sinograms])


def _axis(sinograms: Floats, repaired: Floats, angles: Doubles, source: float) -> Axis:
    """The axis that some rows share, given them with and without their faulty columns."""
    if math.isfinite(source):
        return _fan_axis(repaired, Geometry(angles, _rough_center(repaired, angles), source))
    # If nothing is left that mirrors, the stripe was the object, such as a centred wire.
    only_stripes = best_mirror(*opposite_pairs(repaired, angles))[1] > _MAX_MIRROR_MISFIT
    first = sinograms if only_stripes and not missing_wedge(angles) else repaired
    center = _parallel_axis(first, angles, _rough_center(first, angles)).center
    return _parallel_axis(_without_faults(sinograms, center), angles, center)


def _tilted_axis(axes: list[Axis], heights: Doubles) -> tuple[Axis, float] | None:
    """The axis at height 0 and its tilt, if the rows' own axes clearly lie on a slope."""
    centers, errors = np.transpose(axes)
    if (sure := errors < UNSURE).sum() < 2:
        return None
    weights = 1 / np.maximum(errors[sure], _TOLERANCE)
    (tilt, center), spread = np.polyfit(heights[sure], centers[sure], 1, w=weights, cov="unscaled")
    tilt_error, error = np.sqrt(np.diag(spread))
    misfit = abs(centers - center - tilt * heights)[sure].max()
    if abs(tilt) < max(_CLEAR_TILT * tilt_error, _CLEAR_TILT * misfit / np.ptp(heights[sure])):
        return None
    return Axis(float(center), float(max(error, misfit))), float(tilt)


def _rough_center(sinograms: Floats, angles: Doubles) -> float:
    """To a few columns. Unless opposite views show where, it is the middle."""
    width = sinograms.shape[-1]
    if np.ptp(angles) >= _LEAST_MIRROR_ARC:
        center, misfit = best_mirror(*opposite_pairs(sinograms, angles))
        if not _is_near_edge(center, width) or (is_full_turn(angles) and misfit < _CLEAR_MISFIT):
            return center
    return float((width - 1) / 2)


def _is_near_edge(center: float, width: int) -> bool:
    """There, few columns face each other, and they mirror by chance."""
    return abs(center - (width - 1) / 2) > _NEAR_EDGE * width


def _parallel_axis(sinograms: Floats, angles: Doubles, start: float) -> Axis:
    bases, axis = _harmonics(angles), Axis(start, math.inf)
    for _ in range(_MAX_REFINEMENTS):  # The window moves with the estimate.
        previous, axis = axis, _refined_center(sinograms, bases, axis.center)
        if abs(axis.center - previous.center) < _TOLERANCE:
            break
    center = float(np.clip(axis.center, 0, sinograms.shape[-1] - 1))
    if _is_near_edge(center, sinograms.shape[-1]) and not is_full_turn(angles):
        return Axis(center, math.inf)
    errors = axis.error, abs(center - previous.center), _LEAST_ERROR * _leverage(angles)
    return Axis(center, max(errors))


def _is_short_arc(angles: Doubles) -> bool:
    """Whether the views cannot tell a move of the axis from a move of the object."""
    return _leverage(angles) > _MOST_LEVERAGE


def _leverage(angles: Doubles) -> float:
    """How far the axis can move, if the object moves too, for the views to move by one column."""
    shifts = np.column_stack([np.cos(np.radians(angles)), np.sin(np.radians(angles))])
    left = 1 - shifts @ np.linalg.lstsq(shifts, np.ones(len(angles)))[0]
    return float(1 / max(np.sqrt(np.mean(left**2)), 1e-9))


def _fan_axis(sinograms: Floats, geometry: Geometry) -> Axis:
    for _ in range(3):  # Rebinning needs the centre.
        axis = _parallel_axis(*_rebinned(sinograms, geometry), geometry.center)
        geometry = replace(geometry, center=axis.center)
    return axis


def _rebinned(sinograms: Floats, geometry: Geometry) -> tuple[Floats, Doubles]:
    views, (parallel, *_) = zip(*map(geometry.rebinned, sinograms), strict=True)
    return np.array(views), parallel.angles


def _side_of_source(sinograms: Floats, geometry: Geometry, find_axis: bool) -> float:
    """The source's distance with the sign for its side, which files do not state.

    On the wrong side, rebinning doubles the fan's distortion where it should remove it.
    """
    angles, misfits = geometry.angles, {}
    start = _rough_center(sinograms, angles) if find_axis else geometry.center
    for side in (geometry.source, -geometry.source):
        trial = Geometry(angles, start, side)
        if find_axis and not _is_short_arc(angles):
            trial = replace(trial, center=_fan_axis(sinograms, trial).center)
        misfits[side] = _misfit(Rays(sinograms.mean(axis=0, keepdims=True), [trial]))
    usual, other = misfits
    margin = _CLEAR_SIDE if _is_short_arc(angles) else 1
    return other if margin * misfits[other] < misfits[usual] else usual


def _misfit(rays: Rays) -> float:
    """How much of one row's rays no slice explains, at a coarse scale."""
    while rays.views.shape[2] >= 2 * _COARSE_WIDTH:
        rays = rays.binned()
    (views,), (geometry,) = ndimage.gaussian_filter1d(rays.views, 1), rays.geometries
    side = side_for_object(views, geometry.center)
    projector = geometry.projector(views.shape[1], side)
    image = conjugate_gradients(
        lambda image: projector.back_project(projector.project(image)),
        projector.back_project(views),
        np.zeros((side, side), np.float32),
        _FITTING_STEPS,
        Progress(),
    )
    return float(np.mean((projector.project(image) - views) ** 2))


def _harmonics(angles: Doubles) -> tuple[Floats, Floats]:
    """Orthonormal rows that span the even harmonics of the angle in order, and the odd ones."""
    directions = directions_in(angles)
    orders = np.arange(1, int(np.clip(_HARMONICS_PER_VIEW * directions, 2, _MAX_HARMONICS)))
    waves = np.exp(1j * np.radians(angles)[:, None] * orders)
    odd, even = (np.ascontiguousarray(waves[:, start::2]).view(float) for start in (0, 1))
    even = np.hstack([np.ones((len(angles), 1)), even])
    return np.linalg.qr(even)[0].T.astype(np.float32), np.linalg.qr(odd)[0].T.astype(np.float32)


def _refined_center(sinograms: Floats, bases: tuple[Floats, Floats], center: float) -> Axis:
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
        return Axis(center, math.inf)
    gain = np.zeros(width + 1, complex)
    gain[usable] = fits[0][orders[usable] // 2 * 2, usable]
    gain[usable] -= fits[1][(orders[usable] - 1) // 2 * 2 + 1, usable]
    gain[usable] *= _signal_shares(even, odd, orders)[usable]
    scores = fft.irfft(gain, 2 * width * _UPSAMPLING)
    centers = np.arange(len(scores)) / (2 * _UPSAMPLING)
    scores[abs(centers - center) > radius / 2] = -np.inf
    if not gain.any():
        return Axis(center, math.inf)
    best = float(centers[scores.argmax()])
    return Axis(best, _standard_error(gain, best, width / radius))


def _signal_shares(even: Spectra, odd: Spectra, orders: NDArray[np.intp]) -> Doubles:
    """Wiener's weight for each frequency. Those of noise alone would add false peaks."""
    count = min(even.shape[1], odd.shape[1])
    power = (abs(even[:, :count]) ** 2 + abs(odd[:, :count]) ** 2).mean(axis=0)
    is_fitted = np.arange(count)[:, None] <= orders
    if is_fitted.all():
        return np.ones(len(orders))
    noise = np.median(power[~is_fitted])  # The object has no harmonics beyond its orders.
    fitted = ndimage.gaussian_filter1d((power * is_fitted).sum(axis=0) / is_fitted.sum(axis=0), 2)
    return np.asarray(np.clip(1 - _NOISE_MARGIN * noise / np.maximum(fitted, 1e-300), 0, 1))


def _standard_error(gain: Spectra, center: float, run: float) -> float:
    """How much the frequencies disagree about the centre, by the jackknife.

    Each `run` of neighbours says the same, because the object is narrower than the padded view.
    """
    turns = 2 * np.pi * np.arange(len(gain)) / (len(gain) - 1)
    terms, starts = gain * np.exp(1j * turns * center), np.arange(0, len(gain), math.ceil(run))
    slopes = np.add.reduceat(turns * terms.imag, starts)
    curvatures = np.add.reduceat(turns**2 * terms.real, starts)
    others = curvatures.sum() - curvatures
    return float(np.sqrt(np.sum((slopes / others) ** 2))) if (others > 0).all() else math.inf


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
