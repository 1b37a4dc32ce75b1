"""Fills masked and non-finite pixels, so that their values cannot spread through a filter."""

from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from burnish.core.arrays import Mask


def fill_holes(plane: NDArray[Any], known: Mask) -> NDArray[Any]:
    """Mirror the known pixels into the others, which keeps both their level and their noise."""
    if known.all():
        return plane
    if not known.any():
        return np.zeros_like(plane)
    nearest = scipy.ndimage.distance_transform_edt(
        ~known, return_distances=False, return_indices=True
    )
    holes = np.nonzero(~known)
    rim = tuple(along[holes] for along in nearest)
    mirrored = tuple(
        np.clip(2 * at - own, 0, size - 1)
        for at, own, size in zip(rim, holes, plane.shape, strict=True)
    )
    filled = plane.copy()
    filled[holes] = np.where(known[mirrored], plane[mirrored], plane[rim])
    return filled
