"""Runs an estimator on overlapping regions of a plane, so that it adapts to each.

A spectrum or a basis learnt from a whole tile would fit no part of it well, and would jump at the
tile's edge.
"""

import itertools
import math
from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from burnish.core.arrays import Doubles, Floats
from burnish.core.progress import Progress

Estimator = Callable[[Doubles], Doubles]


def by_regions(
    plane: Floats, side: int, overlap: int, estimate: Estimator, progress: Progress
) -> Floats:
    """Blend the estimates of square regions, which share at least `overlap` pixels."""
    shape = [min(size, side) for size in plane.shape]
    taper = np.outer(*(np.sin(np.pi * (np.arange(n) + 0.5) / n) ** 2 for n in shape))
    spans = (_spans(size, n, side - overlap) for size, n in zip(plane.shape, shape, strict=True))
    regions = list(itertools.product(*spans))
    total, weight = np.zeros((2, *plane.shape))
    for done, region in enumerate(regions):
        progress(done / len(regions))
        total[region] += taper * estimate(plane[region].astype(float))
        weight[region] += taper
    return np.asarray(total / weight, np.float32)


def _spans(size: int, length: int, step: int) -> list[slice]:
    starts = np.linspace(0, size - length, math.ceil((size - length) / step) + 1).round()
    return [slice(start, start + length) for start in starts.astype(int)]


def by_patches(region: Doubles, taper: Doubles, estimate: Estimator, stride: int = 1) -> Doubles:
    """Average the estimates of all patches. `estimate` maps `(pixels, patches)` to the same.

    The square `taper` weighs a patch's pixels. Those where it is zero are not part of the patch.
    """
    side, lead = len(taper), len(taper) // 2
    padded = np.pad(region, (lead, side - 1 - lead + stride - 1), "symmetric")
    windows = sliding_window_view(padded, taper.shape)[::stride, ::stride]
    rows, columns = np.nonzero(taper)
    patches = windows.transpose(2, 3, 0, 1)[rows, columns]
    estimates = estimate(patches.reshape(len(rows), -1)).reshape(patches.shape)
    total, weight = np.zeros((2, *padded.shape))
    height, width = (stride * count for count in windows.shape[:2])
    for i, j, layer in zip(rows, columns, estimates, strict=True):
        place = np.s_[i : i + height : stride, j : j + width : stride]
        total[place] += taper[i, j] * layer
        weight[place] += taper[i, j]
    inner = np.s_[lead : lead + region.shape[0], lead : lead + region.shape[1]]
    return np.asarray(total[inner] / weight[inner])
