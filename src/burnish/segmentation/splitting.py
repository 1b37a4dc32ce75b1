"""Splitting objects that touch, at the necks between them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage import morphology, segmentation

from burnish.core.arrays import Mask

# Chosen by trial.
_NECK = 0.1  # A neck must be about this share narrower than the smaller of the two parts.
_MAX_HALO = 256  # pixels
_SMALL_HOLE_RATIO = 6  # A hole is filled if it is this many times narrower than an object.


@dataclass(frozen=True)
class Watershed:
    """A watershed of the distance transform, seeded at its prominent peaks."""

    size: float
    """The objects' width, in pixels along X."""
    steps: tuple[float, ...]
    """The distance between pixels along each axis of a volume, relative to X."""

    @property
    def halo(self) -> tuple[int, ...]:
        """The context in which both sides of a neck are seen."""
        return tuple(math.ceil(min(2 * self.size, _MAX_HALO) / max(s, 1)) for s in self.steps)

    def __call__(self, mask: Mask) -> NDArray[Any]:
        """A number for each basin."""
        if mask.all() or not mask.any():
            return mask
        distance = ndimage.distance_transform_edt(_without_small_holes(mask, self.size), self.steps)
        distance = ndimage.gaussian_filter(distance, [1 / step for step in self.steps])
        # The h-maxima transform of the log distance merges peaks that have no clear neck between.
        cross = ndimage.generate_binary_structure(mask.ndim, 1)
        depth = np.log(distance + 2) * mask
        levelled = morphology.reconstruction(np.maximum(depth - _NECK, 0), depth, footprint=cross)
        peaks = ndimage.label(morphology.local_maxima(levelled, connectivity=1) & mask)[0]
        basins = segmentation.watershed(-distance, peaks, mask=mask)
        return np.asarray(basins + mask)


def _without_small_holes(mask: Mask, size: float) -> Mask:
    """A small hole would make a ring of peaks. The gap between several objects stays."""
    holes, _ = ndimage.label(~mask)
    small = np.bincount(holes.ravel()) < (size / _SMALL_HOLE_RATIO) ** 2
    return mask | small[holes] if small[1:].sum() < len(small) - 1 else mask
