"""Resizing, so that coarse speckle can be measured and filtered at its native resolution."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image


def reduced_shape(shape: tuple[int, ...], factors: tuple[float, ...]) -> tuple[int, int]:
    """The rows and columns of `shape`, divided by the factors."""
    return max(round(shape[-2] / factors[0]), 1), max(round(shape[-1] / factors[1]), 1)


def resized(planes: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Resize to the last two axes of `shape`, with a Lanczos kernel that prevents aliasing."""
    if planes.shape[-2:] == shape[-2:]:
        return planes
    # Pillow works in float32, which would lose faint noise on a large offset.
    middle = np.median(planes[..., ::8, ::8])
    flat = (planes - middle).astype(np.float32).reshape(-1, *planes.shape[-2:])
    size, kernel = (shape[-1], shape[-2]), Image.Resampling.LANCZOS
    results = np.array(
        [Image.fromarray(plane).resize(size, kernel) for plane in flat], planes.dtype
    )
    return np.asarray(results.reshape(*planes.shape[:-2], *shape[-2:]) + middle)
