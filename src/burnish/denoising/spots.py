"""Restores the brightness of isolated spots, which have no similar patches and so get dimmed."""

from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from burnish.core.arrays import Doubles, Floats
from burnish.denoising.local import box_mean
from burnish.noise.model import NoiseModel
from burnish.noise.windows import HOP, SHARES, SIDE
from burnish.simd.matrices import matmul
from burnish.simd.stencils import doubled, halved, lowest, smoothed

# The constants in this module were chosen by trial.
_RADIUS = 7  # pixels: about three sigmas of the widest spot
_SIDE = 2 * _RADIUS + 1
_WIDTHS = (1.0, 1.25, 1.55, 1.9, 2.4)  # the sigmas of the Gaussian templates, in pixels
# Pairs of (spots in the tile, z-score that each needs). Noise alone never reaches the first score.
# Where spots are many, a rare false one is a fair price for finding the faintest.
_SIGNIFICANCE = ((1, 6.2), (5, 4.9), (16, 4.2))
_CLUTTER = 0.2  # the most energy around an isolated spot, as a share of its own
_LEAST_PEAK = 0.6  # sigmas: the band-pass response that makes a pixel a candidate


def refit_spots(
    noisy: NDArray[Any], estimate: NDArray[Any], noise: NoiseModel, power: Floats | None
) -> None:
    """Give each significant isolated spot in a plane its least-squares amplitude, in place.

    `power` is the local noise in the plane's windows, if there is any.
    """
    if min(noisy.shape) < _SIDE:
        return
    rows, columns = _candidates(noisy, noise)
    views = [sliding_window_view(plane, (_SIDE, _SIDE)) for plane in (noisy, estimate)]
    planes, shapes, filters = _templates()
    observed = views[0][rows, columns].reshape(-1, _SIDE**2)
    background = observed.mean(1)
    heights = matmul(observed - background[:, None], filters.T)
    best, height = heights.argmax(1), heights.max(1)
    # Counts are noisier on the spot than beside it.
    sigma = noise.level(background + height * shapes.max(1)[best] / 3)
    if power is not None:
        window = [(at + _RADIUS + HOP // 2) // HOP for at in (rows, columns)]
        # A spot raises the estimate in its own window, so the windows around it count too.
        variances = matmul(power, _noise_gains()).transpose(2, 0, 1)
        sigma *= np.sqrt(box_mean(box_mean(variances))[best, *window])
    significance = height / (sigma + 1e-300)
    strong = np.flatnonzero(significance > _SIGNIFICANCE[-1][1])
    denoised = views[1][rows[strong], columns[strong]].reshape(-1, _SIDE**2).astype(float)
    denoised -= np.einsum("nk,kp->np", np.einsum("np,kp->nk", denoised, planes), planes)
    clutter = (denoised**2).sum(1) - (denoised * filters[best[strong]]).sum(1) ** 2
    significance[strong[clutter >= _CLUTTER * np.square(height[strong], dtype=float)]] = 0
    needed = [least for count, least in _SIGNIFICANCE if (significance > least).sum() >= count]
    for i in np.flatnonzero(significance > min(needed, default=np.inf)):
        spot = np.s_[rows[i] : rows[i] + _SIDE, columns[i] : columns[i] + _SIDE]
        missing = (noisy[spot] - estimate[spot]).ravel() @ filters[best[i]]
        estimate[spot] += missing * shapes[best[i]].reshape(_SIDE, _SIDE)


def _candidates(noisy: NDArray[Any], noise: NoiseModel) -> tuple[NDArray[np.intp], ...]:
    """The corners of windows around the peaks of a band-pass filter."""
    smooth = smoothed(smoothed(noisy, 0.25), 0.25)
    around = doubled(box_mean(box_mean(halved(smooth))), noisy.shape)  # about 9 pixels wide
    troughs, inner = around - smooth, np.s_[_RADIUS:-_RADIUS, _RADIUS:-_RADIUS]
    rows, columns = np.nonzero((troughs == lowest(troughs, 3))[inner] & (troughs[inner] < 0))
    at = rows + _RADIUS, columns + _RADIUS
    is_high = -troughs[at] > _LEAST_PEAK * noise.level(around[at])
    return rows[is_high], columns[is_high]


@cache
def _templates() -> tuple[Doubles, Doubles, Doubles]:
    """A basis of planar backgrounds, the Gaussian spots, and their unit-norm matched filters."""
    y, x = np.indices((_SIDE, _SIDE)).reshape(2, -1) - _RADIUS
    planes = np.linalg.qr(np.transpose([np.ones_like(x), y, x]))[0].T
    shapes = np.exp(-(y**2 + x**2) / 2 / np.square(_WIDTHS)[:, None])
    filters = shapes - shapes @ planes.T @ planes
    norms = np.linalg.norm(filters, axis=1, keepdims=True)
    return planes, shapes / norms, filters / norms


@cache
def _noise_gains() -> Floats:
    """`(BINS, filters)`: how much of the noise power in each bin a matched filter passes."""
    filters = _templates()[2].reshape(-1, _SIDE, _SIDE)
    power = np.abs(np.fft.rfft2(filters, (SIDE, SIDE))).reshape(len(filters), -1) ** 2
    return np.asarray((power * SHARES).T, np.float32)
