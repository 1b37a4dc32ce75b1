"""Statistics of the 3 x 3 window over the last two axes. Slices beat scipy's filters here."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Floats

_MOST_NOISE = 2.2  # times its variance, in a mean over about 17 pixels


def box_mean(frames: Floats) -> Floats:
    """The mean."""
    padded = _edged(frames)
    rows = padded[..., :-2, :] + padded[..., 1:-1, :] + padded[..., 2:, :]
    return (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) * np.float32(1 / 9)


def box_variance(frames: Floats, mean: Floats) -> Floats:
    """From deviations, since float32 cannot subtract the squares of high counts."""
    padded, total, (height, width) = _edged(frames), np.zeros_like(mean), frames.shape[-2:]
    for i, j in np.ndindex(3, 3):
        total += np.square(padded[..., i : i + height, j : j + width] - mean)
    return total * np.float32(1 / 9)


def lowest(frames: NDArray[Any], side: int) -> NDArray[Any]:
    """The minimum over a square of an odd side, as scipy's `minimum_filter` gives it."""
    for _ in range(side // 2):
        padded = _edged(frames)
        rows = np.minimum(np.minimum(padded[..., :-2, :], padded[..., 1:-1, :]), padded[..., 2:, :])
        frames = np.minimum(np.minimum(rows[..., :-2], rows[..., 1:-1]), rows[..., 2:])
    return frames


def polished(means: Floats, variance: Floats) -> Floats:
    """A local Wiener filter for the `variance` left in pixels that found few look-alikes."""
    detail = (means - box_mean(means)) * np.float32(0.9)
    power = box_mean(box_mean(np.square(detail)))
    return means - detail * (variance / (variance + power + np.float32(1e-20)))


def with_lost_detail(estimate: Floats, noisy: Floats, variance: Floats | float) -> Floats:
    """Give back what was removed, where there is far more of it than noise of `variance` has."""
    removed = noisy - estimate
    power, most = box_mean(box_mean(np.square(removed))), np.float32(_MOST_NOISE) * variance
    return estimate + removed * (1 - most / np.maximum(power, most))


def _edged(frames: Floats) -> Floats:
    rows = np.concatenate([frames[..., :1, :], frames, frames[..., -1:, :]], -2)
    return np.concatenate([rows[..., :1], rows, rows[..., -1:]], -1)
