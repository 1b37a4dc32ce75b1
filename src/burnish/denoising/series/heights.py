"""Gives changes their height back. Least error means shrinking them, but people measure them."""

from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from burnish.core.arrays import Floats
from burnish.core.progress import Progress
from burnish.denoising.scales import enlarged
from burnish.denoising.series.windows import shrink_windows
from burnish.simd.stencils import halved

_REGION_SCALE = 3  # halvings. What is removed at that scale is a 700th of the noise's power.
_EVENT_WIDTHS = (1, 2, 4)  # the sigmas at which events are sought, in bins of 2 pixels
_EVENT_BLUR = 0.8  # pixels, so that an eighth of the noise's power comes back with an event
_LEAST_SCORE = 5  # in sigmas. Noise reaches it at fewer than one place in a million.
_NORMAL_MEDIAN = 0.675  # the median size of normal noise, in sigmas
_TESTED_SCALES = range(2, 6)  # from bins of 4 pixels to bins of 32
_LEAST_FRAMES = 6  # for the test of alternation to have two degrees of freedom
_FALSE_ALARMS = 1e-3  # for each tile and scale
_OUTLIER = 3  # times the median size, beyond which a difference is clipped


def lost_from_time_courses(
    removed: Floats, estimate: Floats, error: float, progress: Progress
) -> Floats:
    """The smooth part of what was removed that follows the estimate's own time courses nearby.

    `error` is the estimate's, as a sigma. Weaker time courses are not followed.
    """
    return enlarged(
        shrink_windows(halved(removed), progress, error, halved(estimate)), removed.shape
    )


def lost_from_events(removed: Floats) -> Floats:
    """What was removed around a blob that unit noise cannot explain, such as a brief spark."""
    binned = halved(removed)
    is_near = np.zeros(binned.shape, bool)
    for width in _EVENT_WIDTHS:  # Narrow ones first, so that each gets the least area back.
        rest = np.where(is_near, 0, binned)
        sizes = np.abs(scipy.ndimage.gaussian_filter(rest, width, mode="constant", axes=(-2, -1)))
        of_unit_noise = 1 / (4 * np.pi**0.5 * width)
        sigma = max(of_unit_noise, np.median(sizes[..., ::4, ::4]) / _NORMAL_MEDIAN)
        stands_out = sizes > _LEAST_SCORE * sigma
        planes = stands_out.any((-2, -1))
        is_near[planes] |= scipy.ndimage.maximum_filter(
            stands_out[planes], 2 * width + 3, axes=(-2, -1)
        )
    shares = enlarged(is_near.astype(np.float32), removed.shape)
    planes = shares.any((-2, -1))
    shares[planes] *= scipy.ndimage.gaussian_filter(removed[planes], _EVENT_BLUR, axes=(-2, -1))
    return shares


def lost_from_regions(removed: Floats, scale: int = _REGION_SCALE) -> Floats:
    """The coarsest part of what was removed, so that a large region keeps its time course."""
    return (
        enlarged(lost_from_regions(halved(removed), scale - 1), removed.shape) if scale else removed
    )


def alternates(series: NDArray[Any]) -> bool:
    """Whether any region's odd frames differ from its even ones, as in arterial spin labelling.

    This is Student's test on each frame's difference from the mean of its two neighbours.
    """
    frames = series.shape[1]
    if frames < _LEAST_FRAMES:
        return False
    binned = series.mean(0, dtype=float)
    for scale in range(1, _TESTED_SCALES.stop):
        binned = halved(binned)
        if scale not in _TESTED_SCALES:
            continue
        swings = np.diff(binned, 2, axis=0) * _signs(frames - 2)
        limit = _OUTLIER * np.median(np.abs(swings), axis=0)  # A calibration frame is one outlier.
        swings = swings.clip(-limit, limit)
        # Adjacent differences share frames. Under white noise, 3 in 8 count for the mean, and 1 in
        # 2 for the spread.
        least = -scipy.special.stdtrit(len(swings) / 2 - 1, _FALSE_ALARMS / swings[0].size)
        if (np.abs(swings.mean(0)) * (len(swings) * 3 / 8) ** 0.5 > least * swings.std(0)).any():
            return True
    return False


def lost_from_alternation(removed: NDArray[Any]) -> NDArray[Any]:
    """What was removed from the difference between odd and even frames.

    That difference is far weaker than one frame's noise, so any filter would take from it.
    """
    signs = _signs(removed.shape[1])
    signs -= signs.mean()
    return np.asarray(signs * (removed * signs).sum(1, keepdims=True) / np.square(signs).sum())


def _signs(frames: int) -> Floats:
    return np.resize(np.array([1, -1], np.float32), (frames, 1, 1, 1))
