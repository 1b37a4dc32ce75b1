"""3 x 3 statistics over the last two axes. Array slicing is faster here than scipy's filters."""

import numpy as np

from burnish.core.arrays import Floats
from burnish.simd.stencils import smoothed

# Noise power, averaged over about 17 pixels, seldom exceeds this many times its variance.
_MOST_NOISE = 2.2


def box_mean(frames: Floats) -> Floats:
    """The 3 x 3 mean."""
    return smoothed(frames, 1 / 3)


def box_variance(frames: Floats, mean: Floats) -> Floats:
    """The 3 x 3 variance, from deviations: E[x^2] - E[x]^2 cancels in float32 at high counts."""
    padded, total, (height, width) = _edge_padded(frames), np.zeros_like(mean), frames.shape[-2:]
    for i, j in np.ndindex(3, 3):
        total += np.square(padded[..., i : i + height, j : j + width] - mean)
    return total * np.float32(1 / 9)


def local_wiener(means: Floats, variance: Floats) -> Floats:
    """Wiener-filter the noise `variance` that remains where few similar patches were found."""
    detail = (means - box_mean(means)) * np.float32(0.9)
    power = box_mean(box_mean(np.square(detail)))
    return means - detail * (variance / (variance + power + np.float32(1e-20)))


def with_lost_detail(estimate: Floats, noisy: Floats, variance: Floats | float) -> Floats:
    """Restore part of the residual where it is far stronger than noise of this `variance`."""
    removed = noisy - estimate
    power, most = box_mean(box_mean(np.square(removed))), np.float32(_MOST_NOISE) * variance
    return estimate + removed * (1 - most / np.maximum(power, most))


def _edge_padded(frames: Floats) -> Floats:
    rows = np.concatenate([frames[..., :1, :], frames, frames[..., -1:, :]], -2)
    return np.concatenate([rows[..., :1], rows, rows[..., -1:]], -1)
