"""Finding the axis of rotation, and whatever else a scan does not say of its geometry."""

import math
from dataclasses import replace

import numpy as np
from scipy import ndimage

from burnish.core.arrays import Doubles, Floats
from burnish.core.progress import Progress
from burnish.core.solvers import conjugate_gradients
from burnish.tomography.angles import is_full_turn, missing_wedge
from burnish.tomography.consistency import Axis, harmonics, refined_center
from burnish.tomography.faults import without_faults
from burnish.tomography.geometry import Geometry, Rays
from burnish.tomography.mirrors import best_mirror, even_angles, opposite_pairs
from burnish.tomography.support import side_for_object

UNSURE = 0.3
"""The standard error of a centre, in columns, from which it may be far enough off to blur edges."""

# All were chosen by trial.
_CLEAR_TILT = 4  # standard errors
_CLEAR_SIDE = 2  # Over a short arc, the source is put above the axis if that fits so much better.
_COARSE_WIDTH = 32  # columns, at least, on which the two sides are compared
_FITTING_STEPS = 20
_NEAR_EDGE = 0.3  # of the width, from the middle
_CLEAR_MISFIT = 0.3  # below which an axis near the edge is believed
_MOST_LEVERAGE = 14  # that of a scan over 80 degrees
_LEAST_ERROR = 0.03  # columns: how far hardening of the beam and scatter move a view
_LEAST_MIRROR_ARC = 150  # degrees. In a shorter scan, no two views mirror each other.
_MAX_REFINEMENTS = 4
_TOLERANCE = 0.05  # columns. Refinement stops once the centre moves less.
_MAX_MIRROR_MISFIT = 0.5  # Above it, opposite views do not mirror each other.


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
    bases, axis = harmonics(angles), Axis(start, math.inf)
    for _ in range(_MAX_REFINEMENTS):  # The window moves with the estimate.
        previous, axis = axis, refined_center(sinograms, bases, axis.center)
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
