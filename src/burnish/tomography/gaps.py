"""Filling in the pixels of a view that measured nothing."""

import numpy as np

from burnish.core.arrays import Floats, Mask
from burnish.simd.compiler import kernel


def interpolate_missing(views: Floats, missing: Mask) -> Floats:
    """The views, interpolated linearly across missing pixels. A wholly missing view is zero."""
    if not missing.any():
        return views
    filled = np.array(views, np.float32, order="C")
    _bridge(filled, np.array(np.broadcast_to(missing, views.shape), order="C"))
    return filled


def bridged(rows: Floats) -> Floats:
    """`(row, angle, column)`, interpolated across NaN and infinity."""
    missing = ~np.isfinite(rows)
    if not missing.any():
        return rows
    return np.array(list(map(interpolate_missing, rows, missing, strict=True)))


@kernel
def _bridge(views: Floats, missing: Mask) -> None:
    width = views.shape[1]
    for view in range(len(views)):
        last = -1
        for column in range(width + 1):
            if column < width and missing[view, column]:
                continue
            right = views[view, column] if column < width else np.float32(0)
            left = views[view, last] if last >= 0 else right
            slope = (right - left) / (column - last) if column < width else 0.0
            for gap in range(last + 1, column):
                views[view, gap] = left + slope * (gap - last)
            last = column
