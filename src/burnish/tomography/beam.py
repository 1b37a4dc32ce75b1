"""How the beam's strength departs from the flats', which shows in the air beside the object."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from burnish.core.arrays import Floats

# All were chosen by trial, on generated scans.
JUMP = 9  # times the median change from view to view, which is six standard deviations
_RIM = 64  # The edge of the detector is two strips, each of the width over this.
_FLAT_RIM = 0.02  # of the shadow's depth. In air the two strips differ by less.
_NEAR_FLATS = 0.1  # At some time, air must have a line integral below this.
_MOST_OFFSET = 0.5  # of the shadow's depth. A level rim that is darker is taken for matter.
_SAME_SHAPE = 1.5  # times the usual change of shape from one view to the next
_LEAST_DRIFT = 0.01  # from the brightest view to the dimmest
_STEADIER = 0.8  # Removing a true drift leaves less than this of the variance of the views' sums.


def air_level(integrals: Floats) -> float:
    """What a beam unlike the flats' adds to all line integrals, or 0 if no air shows it."""
    depth = float(np.ptp(integrals.mean(axis=(0, 1))))
    air = air_in_views(integrals, np.arange(integrals.shape[1]), _MOST_OFFSET * depth)
    return float(air[0].mean()) if air else 0.0


def air_in_views(
    integrals: Floats, views: NDArray[np.intp], highest: float = _NEAR_FLATS
) -> tuple[Floats, float] | None:
    """Each view's line integral beside the object, and its noise's variance, if there is air."""
    rim = max(integrals.shape[2] // _RIM, 1)
    profile = np.median(integrals[:, views[:: max(len(views) // 16, 1)]].mean(axis=0), axis=0)
    tolerance = _FLAT_RIM * np.ptp(profile)
    levels, variances = [], []
    for side in (integrals, integrals[..., ::-1]):
        outer, inner = (side[..., at : at + rim].mean(axis=(0, 2)) for at in (0, rim))
        slope, run = (outer - inner)[views], max(len(views) // 16, 1)
        variance = float(np.median(np.diff(slope) ** 2)) if len(slope) > 1 else 0
        steepest = np.quantile(abs(ndimage.uniform_filter1d(slope, run)), 0.9)
        is_flat = steepest <= tolerance + 3 * np.sqrt(variance / run)
        if is_flat and np.quantile(outer[views], 0.1) < np.maximum(highest, tolerance):
            levels.append((outer + inner) / 2)
            variances.append(variance / 4)
    if not levels:
        return None
    return np.mean(levels, axis=0), sum(variances) / len(variances) ** 2


def sudden_steps(integrals: Floats, level: Floats, views: NDArray[np.intp]) -> Floats:
    """What shows of the beam without air: sudden steps, which leave the view's shape as it was."""
    changes, beam = np.diff(level[views]), np.zeros_like(level)
    if (is_step := abs(changes) > max(JUMP * usual_change(level[views]), _LEAST_DRIFT)).any():
        reshaping = np.diff(integrals[:, views], axis=1).std(axis=(0, 2))
        is_step &= reshaping <= _SAME_SHAPE * np.median(reshaping)
        beam[views[1:]] = np.cumsum(changes * is_step)
        beam -= np.quantile(beam[views], 0.1)
    return beam


def usual_change(series: Floats) -> float:
    """From one view to the next. Blank views do not change at all, and are not counted."""
    changes = abs(np.diff(series))
    changing = changes[changes > 0]
    return float(np.median(changing)) if len(changing) > len(changes) / 4 else 0


def drift_of(air: Floats, noise: float, level: Floats) -> Floats:
    """The air's level without its noise, or zero unless whole views rise and fall with it."""
    slow = ndimage.gaussian_filter1d(air, max(len(air) / 32, 1), mode="nearest")
    flicker = air - slow
    drift = slow + flicker * max(1 - noise / max(float(flicker.var()), 1e-30), 0)
    is_real = np.ptp(drift) > _LEAST_DRIFT and np.var(level - drift) < _STEADIER * np.var(level)
    return np.asarray(drift * is_real)
