"""Detector columns that measure nothing."""

import numpy as np
from scipy import ndimage

from burnish.core.arrays import Floats, Mask

# All were chosen by trial, on generated scans.
_AROUND = 31  # columns
_UNLIT = 0.1  # of the beam in the columns around
_UNLIT_IN_ROW = 0.002  # or of the beam in the whole row, for a wide gap
_MAX_STUCK_WIDTH = 8  # A wider run of constant columns is taken for air or padding.
_MAX_STUCK_SHARE = 0.1  # If more of the columns are constant, none is taken for stuck.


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
