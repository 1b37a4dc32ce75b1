"""What went wrong in a scan: bad views, and a beam that drifts.

They are found before anything is estimated, since one blank view outweighs all the good ones.
Every view sees the same matter, so the sum of its line integrals changes slowly if at all. A view
is bad where that sum jumps away and back.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from burnish.core.arrays import Doubles, Floats, Mask
from burnish.tomography.beam import JUMP, air_in_views, drift_of, sudden_steps, usual_change
from burnish.tomography.columns import unlit_columns
from burnish.tomography.counts import one_count
from burnish.tomography.gaps import bridged, interpolate_missing

# All were chosen by trial, on generated scans.
_MIN_VIEWS = 8
_BLANK = 0.01  # of a bright view's counts, below which the shutter was closed
_LEAST_JUMP = 0.1  # of the object's shadow
_TOO_DIM = 1.5  # in the line integral of air. With under a quarter of the beam, a view is left out.


@dataclass(frozen=True, eq=False)
class Screening:
    """The faults that all detector rows share."""

    order: NDArray[np.intp]
    """The views by rising angle."""
    bad: Mask
    drift: Floats | None = None
    """What the beam's drift adds to each view's line integrals."""

    def _interpolated(self, values: Floats) -> Floats:
        """`(row, angle, column)`, with the bad views interpolated from their neighbours."""
        if not self.bad.any():
            return values
        mended, missing = values.copy(), self.bad[self.order]
        for views in mended:
            views[self.order] = interpolate_missing(views[self.order].T, missing).T
        return mended

    def mended_integrals(self, integrals: Floats) -> Floats:
        """Line integrals without the drift, and with the bad views bridged."""
        return self._interpolated(
            integrals if self.drift is None else integrals - self.drift[:, None]
        )

    def mended_counts(self, counts: Floats) -> Floats:
        """The same for counts."""
        steady = counts if self.drift is None else counts * np.exp(self.drift)[:, None]
        return self._interpolated(steady)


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
        bad = np.asarray(~np.isfinite(integrals).any(axis=(0, 2)))
        integrals = bridged(integrals)
        sums = integrals.sum(axis=(0, 2))
    if bad.all():
        raise ValueError("No view holds a finite value. Check the file, and its flats and darks.")
    if (~bad).sum() < _MIN_VIEWS or not sums.any():
        return Screening(order, bad)
    level, kept = sums / integrals[:, 0].size, order[~bad[order]]
    in_air = air_in_views(integrals, kept[sums[kept] != 0])
    air, air_variance = in_air or (sudden_steps(integrals, level, kept), 0)
    bad[kept] = _departures(air[kept], _TOO_DIM, sums[kept] != 0)
    kept = kept[~bad[kept]]
    # The air's own noise may be larger than the flicker that it would take out.
    shadows = level[kept] - air[kept], level[kept] - ndimage.median_filter(air[kept], 7)
    shadow = min(shadows, key=usual_change)
    bad[kept] = _departures(
        shadow, _LEAST_JUMP * float(np.quantile(abs(shadow), 0.9)), sums[kept] != 0
    )
    drift = np.zeros(count, np.float32)
    drift[~bad] = drift_of(air[~bad], air_variance, level[~bad])
    return Screening(order, bad, drift if drift.any() else None)


def _departures(series: Floats, least: float, is_filled: Mask) -> Mask:
    """The runs that jump away from the course of the others, by more than `least`."""
    changes, usual = abs(np.diff(series)), usual_change(series)
    limit = max(JUMP * usual, least)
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
