"""Lone spots have no look-alikes, so patch filters dim them. This gives their brightness back."""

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

_RADIUS = 7
_SIDE = 2 * _RADIUS + 1
_WIDTHS = (1.0, 1.25, 1.55, 1.9, 2.4)
# The significance, in sigmas, that a spot needs where a tile shows this many. Noise never reaches
# the first; a false spot among dozens of true ones is a fair price for the faintest of them.
_SIGNIFICANCE = ((1, 6.2), (5, 4.9), (16, 4.2))
_CLUTTER = 0.2  # the most that may lie around a lone spot, as a share of its own energy


def refit_spots(
    noisy: NDArray[Any], estimate: NDArray[Any], noise: NoiseModel, power: Floats | None
) -> None:
    """Give each significant lone spot in a plane its least-squares amplitude, in place.

    `power` is the local noise in the plane's windows, if there is any.
    """
    if min(noisy.shape) < _SIDE:
        return
    rows, columns = _candidates(noisy, noise)
    seen, kept = (
        sliding_window_view(plane, (_SIDE, _SIDE))[rows, columns]
        .reshape(-1, _SIDE**2)
        .astype(float)
        for plane in (noisy, estimate)
    )
    slopes, shapes, probes = _templates()
    background = kept.mean(1)
    kept -= np.einsum("nk,kp->np", np.einsum("np,kp->nk", kept, slopes), slopes)
    heights = np.einsum("np,wp->nw", seen, probes)
    best = heights.argmax(1)
    height, kept_height = heights.max(1), (kept * probes[best]).sum(1)
    # Counts are noisier on the spot than beside it.
    sigma = noise.level(background + height * shapes[best].max(1) / 3)
    if power is not None:
        window = [(at + _RADIUS + HOP // 2) // HOP for at in (rows, columns)]
        # A spot raises the estimate in its own window, so the windows around it count too.
        sigma *= np.sqrt(
            box_mean(box_mean(matmul(power, _pickup()).transpose(2, 0, 1)))[best, *window]
        )
    clutter = (kept**2).sum(1) - kept_height**2
    significance = np.where(clutter < _CLUTTER * height**2, height / (sigma + 1e-300), 0)
    needed = [least for count, least in _SIGNIFICANCE if (significance > least).sum() >= count]
    for i in np.flatnonzero(significance > min(needed, default=np.inf)):
        spot = np.s_[rows[i] : rows[i] + _SIDE, columns[i] : columns[i] + _SIDE]
        missing = (noisy[spot] - estimate[spot]).ravel() @ probes[best[i]]
        estimate[spot] += missing * shapes[best[i]].reshape(_SIDE, _SIDE)


def _candidates(noisy: NDArray[Any], noise: NoiseModel) -> tuple[NDArray[np.intp], ...]:
    """The corners of windows around the peaks of a band-pass filter."""
    from scipy import ndimage

    smooth = noisy
    for axis in (0, 1):
        smooth = ndimage.correlate1d(smooth, np.array([1, 4, 6, 4, 1]) / 16, axis)
    around = ndimage.uniform_filter(smooth, 9)
    peaks, inner = smooth - around, np.s_[_RADIUS:-_RADIUS, _RADIUS:-_RADIUS]
    is_peak = peaks[inner] > 0.6 * noise.level(around[inner])
    rows, columns = np.nonzero(is_peak)
    near = sliding_window_view(peaks, (3, 3))[rows + _RADIUS - 1, columns + _RADIUS - 1]
    highest = near.reshape(-1, 9).argmax(1) == 4
    return rows[highest], columns[highest]


@cache
def _templates() -> tuple[Doubles, Doubles, Doubles]:
    """Orthonormal backgrounds; Gaussian spots; and those less their backgrounds, of norm 1."""
    y, x = np.indices((_SIDE, _SIDE)).reshape(2, -1) - _RADIUS
    slopes = np.linalg.qr(np.transpose([np.ones_like(x), y, x]))[0].T
    shapes = np.exp(-(y**2 + x**2) / 2 / np.square(_WIDTHS)[:, None])
    probes = shapes - shapes @ slopes.T @ slopes
    norms = np.linalg.norm(probes, axis=1, keepdims=True)
    return slopes, shapes / norms, probes / norms


@cache
def _pickup() -> Floats:
    """`(BINS, probes)`: how much of the noise's power in each bin a probe picks up."""
    probes = _templates()[2].reshape(-1, _SIDE, _SIDE)
    power = np.abs(np.fft.rfft2(probes, (SIDE, SIDE))).reshape(len(probes), -1) ** 2
    return np.asarray((power * SHARES).T, np.float32)
