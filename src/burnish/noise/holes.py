"""Standing in for pixels that must not be used, so that they cannot spread."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.arrays import Mask


def fill_holes(plane: NDArray[Any], known: Mask) -> NDArray[Any]:
    """Mirror the known pixels into the others, which keeps both their level and their noise."""
    if known.all():
        return plane
    if not known.any():
        return np.zeros_like(plane)
    from scipy import ndimage

    nearest = ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True)
    beyond = 2 * nearest - np.indices(plane.shape, np.int32)
    mirrored = tuple(np.clip(at, 0, size - 1) for at, size in zip(beyond, plane.shape, strict=True))
    filled: NDArray[Any] = np.where(known[mirrored], plane[mirrored], plane[tuple(nearest)])
    return filled
