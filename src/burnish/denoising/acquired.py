"""Restricts a filter to acquired pixels, leaving out holes, padding and repeated rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Mask
from burnish.noise.holes import fill_holes
from burnish.noise.padding import find_padding
from burnish.noise.repeats import Repeats


def filter_acquired(
    volume: NDArray[Any],
    usable: Mask,
    estimate: Callable[[NDArray[Any]], NDArray[Any]],
    *,
    drops_repeats: bool = True,
) -> Mask:
    """Filter `(samples, frames, rows, columns)` in place, and return the mask of acquired pixels.

    `estimate` gets a copy in which the other pixels are filled in.
    """
    repeats = Repeats.of(volume, usable) if drops_repeats else Repeats.none(volume.shape)
    pixels, usable = repeats.dropped(volume), repeats.dropped(usable)
    usable = usable & ~np.array([find_padding(frame) for frame in pixels.swapaxes(0, 1)])
    acquired: Mask = repeats.restored(usable)
    if usable.any():
        noisy = np.empty(pixels.shape, pixels.dtype)
        for index in np.ndindex(pixels.shape[:2]):
            noisy[index] = fill_holes(pixels[index], usable[index])
        np.copyto(volume, repeats.restored(estimate(noisy)), "same_kind", acquired)
    return acquired
