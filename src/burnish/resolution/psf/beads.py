"""A PSF as the mean of the single, whole, unclipped beads in an image."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from burnish.core.arrays import Doubles, Floats
from burnish.resolution.psf.measured import lines_through, width_of, without_offset

_SIGNIFICANT = 6  # sigmas of the smoothed image's noise
_DIMMEST = 0.15  # of a bright bead's peak. Anything dimmer is a ring of one, or dirt.
_MOST_BEADS = 500  # the brightest, of which more would only take time
_LOOKED_AT = 24  # pixels around a bead in which its width is measured
_RADIUS = 4  # of the PSF, in widths at half maximum
_LEAST_RADIUS = 2  # the same, where beads are crowded or near the border
_CLUMP = 1.5  # A bead with this much more light than the median is two or more.
_CLIPPED = 3  # pixels at the image's highest value, which show that a bead is saturated


class Beads(NamedTuple):
    """The beads of one plane or volume."""

    light: Floats
    """The image without its background."""
    peaks: np.ndarray
    """`(beads, axes)` pixel coordinates."""
    widths: Doubles


def find_beads(pixels: Floats) -> Beads:
    """Every distinct bright point, and the median of their widths."""
    light = pixels - np.median(pixels)
    smoothed = scipy.ndimage.gaussian_filter(light, 1)
    noise = scipy.stats.median_abs_deviation(smoothed.ravel()[::7], scale="normal")
    is_peak = (smoothed == scipy.ndimage.maximum_filter(smoothed, 5)) & (
        smoothed > _SIGNIFICANT * noise
    )
    if not is_peak.any():
        return Beads(light, np.zeros((0, pixels.ndim), int), np.zeros(pixels.ndim))
    peaks, heights = np.argwhere(is_peak), smoothed[is_peak]
    order = np.argsort(-heights, kind="stable")
    typical = np.median(heights[heights > _DIMMEST * heights.max()])
    peaks = peaks[order][heights[order] > _DIMMEST * typical][:_MOST_BEADS]
    width = np.median([_widths_at(light, peak) for peak in peaks], 0)
    # A bead between two pixels, or a noisy one, peaks more than once.
    pairs = scipy.spatial.KDTree(peaks / width).query_pairs(0.75, output_type="ndarray")
    return Beads(light, np.delete(peaks, pairs[:, 1], 0), width)


def mean_bead(found: Sequence[Beads]) -> tuple[Floats, int]:
    """The PSF, and the number of beads in it. It is as large as half of the usable beads allow."""
    found = [each for each in found if len(each.peaks)]
    if not found:
        raise ValueError("No beads were found. They must be small, bright and well apart.")
    width = np.median([each.widths for each in found], 0)
    rooms = [_room(each, width) for each in found]
    usable = np.concatenate(rooms)
    usable = usable[(usable >= _LEAST_RADIUS * width).all(1)]
    if not len(usable):
        raise ValueError(
            f"None of the {sum(map(len, rooms))} bright spots is a single, whole bead. Beads must "
            "be well apart, away from the first and last slices, and not saturated."
        )
    typical = usable[np.argsort((usable / width).min(1))[len(usable) // 2]]
    radii = np.minimum(typical, np.ceil(_RADIUS * width) + 1).astype(int)
    crops = np.array(
        [
            _centred(each.light, peak, radii, width)
            for each, room in zip(found, rooms, strict=True)
            for peak in each.peaks[(room >= radii).all(1)]
        ]
    )
    totals = crops.reshape(len(crops), -1).sum(1)
    singles = crops[totals <= _CLUMP * np.quantile(totals, 0.5, method="lower")]
    psf = without_offset(singles.mean(0, dtype=float))
    return np.asarray(psf / psf.sum(), np.float32), len(singles)


def _box(centre: np.ndarray, radii: np.ndarray | int) -> tuple[slice, ...]:
    return tuple(map(slice, np.maximum(centre - radii, 0), centre + radii + 1, strict=True))


def _widths_at(light: Floats, peak: np.ndarray) -> list[float]:
    lines = lines_through(light, peak)
    near = (line[part].clip(0) for line, part in zip(lines, _box(peak, _LOOKED_AT), strict=True))
    return [width_of(line) if line.any() else 1 for line in near]


def _room(beads: Beads, width: Doubles) -> Doubles:
    """The radii around each bead that hold no border and no half of another. Clipped have none."""
    peaks, top = beads.peaks, beads.light.max()
    to_border = np.minimum(peaks, np.array(beads.light.shape) - 1 - peaks)
    to_neighbour = scipy.spatial.KDTree(peaks / width).query(peaks / width, [2], p=np.inf)[0]
    near = np.ceil(width).astype(int)
    is_clipped = [np.count_nonzero(beads.light[_box(p, near)] == top) >= _CLIPPED for p in peaks]
    room = np.minimum(to_border, np.floor((to_neighbour - _LEAST_RADIUS) * width))
    return np.asarray(np.where(np.array(is_clipped)[:, None], 0, room))


def _centred(light: Floats, peak: np.ndarray, radii: np.ndarray, width: Doubles) -> Floats:
    """A bead, moved by the fraction of a pixel that puts its centre in the middle."""
    crop, near = light[_box(peak, radii)], np.minimum(np.ceil(width).astype(int), radii)
    core = crop[_box(radii, near)]
    centre = np.array(scipy.ndimage.center_of_mass(np.maximum(core - core.max() / 4, 0)))
    return np.asarray(scipy.ndimage.shift(crop, near - centre, mode="nearest"))
