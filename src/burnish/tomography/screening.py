"""What went wrong in a scan: bad views, bad columns, and a beam that drifts.

They are found before anything is estimated, since one blank view outweighs all the good ones.
Every view sees the same matter, so the sum of its line integrals changes slowly if at all. A view
is bad where that sum jumps away and back. The beam shows in the air beside the object.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from burnish.core.arrays import Doubles, Floats, Mask
from burnish.tomography.counts import one_count
from burnish.tomography.gaps import interpolate_missing

# All were chosen by trial, on generated scans.
# For views:
_MIN_VIEWS = 8
_BLANK = 0.01  # of a bright view's counts, below which the shutter was closed
_JUMP = 9  # times the median change from view to view, which is six standard deviations
_LEAST_JUMP = 0.1  # of the object's shadow
_TOO_DIM = 1.5  # in the line integral of air. With under a quarter of the beam, a view is left out.
# For the beam:
_RIM = 64  # The edge of the detector is two strips, each of the width over this.
_FLAT_RIM = 0.02  # of the shadow's depth. In air the two strips differ by less.
_NEAR_FLATS = 0.1  # At some time, air must have a line integral below this.
_SAME_SHAPE = 1.5  # times the usual change of shape from one view to the next
_LEAST_DRIFT = 0.01  # from the brightest view to the dimmest
_STEADIER = 0.8  # Removing a true drift leaves less than this of the variance of the views' sums.
# For columns:
_AROUND = 31  # columns
_UNLIT = 0.1  # of the beam in the columns around
_UNLIT_IN_ROW = 0.002  # or of the beam in the whole row, for a wide gap
_MAX_STUCK_WIDTH = 8  # A wider run of constant columns is taken for air or padding.
_MAX_STUCK_SHARE = 0.1  # If more of the columns are constant, none is taken for stuck.


@dataclass(frozen=True, eq=False)
class Screening:
    """The faults that all detector rows share."""

    order: NDArray[np.intp]
    """The views by rising angle."""
    bad: Mask
    drift: Floats | None = None
    """What the beam's drift adds to each view's line integrals."""

    def bridged(self, values: Floats) -> Floats:
        """`(row, angle, column)`, with the bad views interpolated from their neighbours."""
        if not self.bad.any():
            return values
        bridged, missing = values.copy(), self.bad[self.order]
        for views in bridged:
            views[self.order] = interpolate_missing(views[self.order].T, missing).T
        return bridged

    def mended_integrals(self, integrals: Floats) -> Floats:
        """Line integrals without the drift, and with the bad views bridged."""
        return self.bridged(integrals if self.drift is None else integrals - self.drift[:, None])

    def mended_counts(self, counts: Floats) -> Floats:
        """The same for counts."""
        steady = counts if self.drift is None else counts * np.exp(self.drift)[:, None]
        return self.bridged(steady)


def screen_counts(counts: Floats, beam: Floats, angles: Doubles | None) -> Screening:
    """The faults in some rows of counts above the dark level, whose beam is `(row, 1, column)`."""
    lit = ~unlit_columns(beam)
    usable = np.isfinite(counts) & lit
    transmission = np.where(usable, counts, 0) / np.where(lit, beam, 1)
    brightness = transmission.mean(axis=(0, 2))
    usable[:, brightness < _BLANK * np.quantile(brightness, 0.9)] = False
    typical = float(np.median(beam[lit])) if lit.any() else 1
    least = one_count(typical) / 2 / typical
    return screen(np.where(usable, -np.log(np.maximum(transmission, least)), np.nan), angles)


def screen(integrals: Floats, angles: Doubles | None) -> Screening:
    """The faults in some rows of line integrals, `(row, angle, column)`."""
    count = integrals.shape[1]
    order = np.arange(count) if angles is None else np.argsort(angles, kind="stable")
    bad, sums = np.zeros(count, bool), integrals.sum(axis=(0, 2))
    if not np.isfinite(sums).all():
        missing = ~np.isfinite(integrals)
        bad = np.asarray(missing.all(axis=(0, 2)))
        integrals = np.array(list(map(interpolate_missing, integrals, missing, strict=True)))
        sums = integrals.sum(axis=(0, 2))
    if bad.all():
        raise ValueError("No view holds a finite value. Check the file, and its flats and darks.")
    if (~bad).sum() < _MIN_VIEWS or not sums.any():
        return Screening(order, bad)
    level, kept = sums / integrals[:, 0].size, order[~bad[order]]
    air, air_variance = _air(integrals, kept[sums[kept] != 0]) or (
        _steps(integrals, level, kept),
        0,
    )
    bad[kept] = _departures(air[kept], _TOO_DIM, sums[kept] != 0)
    kept = kept[~bad[kept]]
    # The air's own noise may be larger than the flicker that it would take out.
    shadows = level[kept] - air[kept], level[kept] - ndimage.median_filter(air[kept], 7)
    shadow = min(shadows, key=_usual_change)
    bad[kept] = _departures(
        shadow, _LEAST_JUMP * float(np.quantile(abs(shadow), 0.9)), sums[kept] != 0
    )
    drift = np.zeros(count, np.float32)
    drift[~bad] = _drift(air[~bad], air_variance, level[~bad])
    return Screening(order, bad, drift if drift.any() else None)


def _air(integrals: Floats, views: NDArray[np.intp]) -> tuple[Floats, float] | None:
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
        if is_flat and np.quantile(outer[views], 0.1) < np.maximum(_NEAR_FLATS, tolerance):
            levels.append((outer + inner) / 2)
            variances.append(variance / 4)
    if not levels:
        return None
    return np.mean(levels, axis=0), sum(variances) / len(variances) ** 2


def _steps(integrals: Floats, level: Floats, views: NDArray[np.intp]) -> Floats:
    """What shows of the beam without air: sudden steps, which leave the view's shape as it was."""
    changes, beam = np.diff(level[views]), np.zeros_like(level)
    if (is_step := abs(changes) > max(_JUMP * _usual_change(level[views]), _LEAST_DRIFT)).any():
        reshaping = np.diff(integrals[:, views], axis=1).std(axis=(0, 2))
        is_step &= reshaping <= _SAME_SHAPE * np.median(reshaping)
        beam[views[1:]] = np.cumsum(changes * is_step)
        beam -= np.quantile(beam[views], 0.1)
    return beam


def _usual_change(series: Floats) -> float:
    """From one view to the next. Blank views do not change at all, and are not counted."""
    changes = abs(np.diff(series))
    changing = changes[changes > 0]
    return float(np.median(changing)) if len(changing) > len(changes) / 4 else 0


def _departures(series: Floats, least: float, is_filled: Mask) -> Mask:
    """The runs that jump away from the course of the others, by more than `least`."""
    changes, usual = abs(np.diff(series)), _usual_change(series)
    limit = max(_JUMP * usual, least)
    cuts = [0, *(np.flatnonzero(changes > limit) + 1).tolist(), len(series)]
    runs, departs = list(pairwise(cuts)), np.zeros(len(series), bool)
    if len(runs) == 1 or not is_filled.any():
        return departs
    filled = np.flatnonzero(is_filled)  # Blank views are not typical, however many they are.
    typical = filled[np.argsort(series[filled])[len(filled) // 2]]
    home = int(np.searchsorted(cuts, typical, "right")) - 1
    spans = [np.arange(start, stop) for start, stop in runs]
    for outward in (spans[home:], [span[::-1] for span in spans[home::-1]]):
        last = outward[0]
        for span in outward[1:]:
            jump = np.median(series[span[:3]]) - np.median(series[last[-3:]])
            if abs(jump) > limit + usual * (abs(span[0] - last[-1]) - 1):
                departs[span] = True
            else:
                last = span
    return departs


def _drift(air: Floats, noise: float, level: Floats) -> Floats:
    """The air's level without its noise, or zero unless whole views rise and fall with it."""
    slow = ndimage.gaussian_filter1d(air, max(len(air) / 32, 1), mode="nearest")
    flicker = air - slow
    drift = slow + flicker * max(1 - noise / max(float(flicker.var()), 1e-30), 0)
    is_real = np.ptp(drift) > _LEAST_DRIFT and np.var(level - drift) < _STEADIER * np.var(level)
    return np.asarray(drift * is_real)


def unlit_columns(beam: Floats) -> Mask:
    """Pixels whose flat is too near their dark to measure anything, in `(row, 1, column)`."""
    beam = np.nan_to_num(beam, posinf=0, neginf=0)
    around = ndimage.median_filter(beam, (1, 1, _AROUND), mode="mirror")
    in_row = np.median(beam, axis=-1, keepdims=True)
    return np.asarray(beam <= np.maximum(_UNLIT * around, _UNLIT_IN_ROW * in_row).clip(0))


def dead_columns(counts: Floats) -> Mask:
    """Columns that never count, and short runs that are stuck among columns that change."""
    highest = counts.max(axis=0)
    constant = highest == counts.min(axis=0)
    broad = ndimage.binary_opening(
        np.pad(constant, _MAX_STUCK_WIDTH, "edge"), np.ones(_MAX_STUCK_WIDTH + 1)
    )
    stuck = constant & ~broad[_MAX_STUCK_WIDTH:-_MAX_STUCK_WIDTH]
    return np.asarray((highest <= 0) | (stuck & (constant.mean() < _MAX_STUCK_SHARE)))
