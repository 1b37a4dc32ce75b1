"""Boxes and coarse copies of a plane. Pixels have their channels first."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from burnish.core.arrays import Floats, Mask

Box = tuple[slice, slice]


def box_around(mask: Mask, margin: int = 0) -> Box:
    """The box around a mask's pixels, with as much of a margin as the plane has room for."""
    rows, columns = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
    return box_of(np.array([[rows[0], columns[0]], [rows[-1], columns[-1]]]), margin, mask.shape)


def box_of(places: NDArray[Any], margin: int, shape: tuple[int, ...]) -> Box:
    """The same for a list of rows and columns."""
    top, left = np.maximum(places.min(0) - margin, 0).tolist()
    bottom, right = np.minimum(places.max(0) + margin + 1, shape).tolist()
    return slice(top, bottom), slice(left, right)


def longer_side(box: Box) -> int:
    """In pixels."""
    return int(max(side.stop - side.start for side in box))


def binned(pixels: NDArray[Any], factor: int) -> Floats:
    """The means of squares of pixels. The last row and column fill up the squares at the edge."""
    means = np.asarray(pixels, np.float32)
    if factor == 1:
        return means
    padding = [(0, 0)] * (means.ndim - 2) + [(0, -side % factor) for side in means.shape[-2:]]
    means = np.pad(means, padding, "edge")
    rows = np.sum([means[..., first::factor, :] for first in range(factor)], axis=0)
    sums = np.sum([rows[..., first::factor] for first in range(factor)], axis=0)
    return np.asarray(sums / factor**2)


def enlarged(values: Floats, factor: int, shape: tuple[int, ...]) -> Floats:
    """A binned plane on its first grid again, by linear interpolation."""
    for axis, size in enumerate(shape if factor > 1 else ()):
        last = values.shape[axis] - 1
        places = np.clip((np.arange(size) + 0.5) / factor - 0.5, 0, last)
        below = places.astype(int)
        share = np.expand_dims(places - below, 1 - axis).astype(np.float32)
        above = np.minimum(below + 1, last)
        values = values.take(below, axis) * (1 - share) + values.take(above, axis) * share
    return values


def blurred(pixels: Floats, sigma: float) -> Floats:
    """Each channel after a Gaussian blur."""
    return np.asarray(ndimage.gaussian_filter(pixels, sigma, truncate=3, axes=(-2, -1)))


def depth_in(mask: Mask) -> Floats:
    """How far each pixel lies inside a mask. The plane's edge counts as outside."""
    return np.asarray(ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1], np.float32)


def parts_with(mask: Mask, seeds: Mask) -> Mask:
    """The connected parts of a mask that hold a seed."""
    parts, count = ndimage.label(mask, np.ones((3, 3)))
    wanted = np.zeros(count + 1, bool)
    wanted[parts[seeds & mask]] = True
    return np.asarray(wanted[parts])


def without_holes(mask: Mask, kept: Mask | None = None) -> Mask:
    """A mask with its holes filled, but for those that hold a pixel of `kept`."""
    parts, count = ndimage.label(np.pad(~mask, 1, constant_values=True))
    filled = np.ones(count + 1, bool)
    filled[parts[0, 0]] = False
    if kept is not None:
        filled[parts[1:-1, 1:-1][kept & ~mask]] = False
    return np.asarray(filled[parts[1:-1, 1:-1]])
