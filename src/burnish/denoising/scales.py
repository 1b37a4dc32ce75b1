"""Coarser scales: binned pixels have less noise and more photons, and fix the low frequencies."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.arrays import Tick, portion
from burnish.denoising.denoiser import Conditions, Denoiser
from burnish.denoising.domains import denoise_in_domain

# Stabilised or whitened noise has heavier tails than Gaussian noise, and too low a sigma costs far
# more than one too high. At coarser scales the opposite holds: smoothing twice loses contrast.
_MARGIN, _COARSE_MARGIN = 1.15, 0.9
_LEAST_SIDE = 48
_RIPPLE = 0.11  # sigmas
_TRUST_FOR_WHITE = 0.6  # There the fine estimate is about as good, and a blend beats both.


def denoise_scales(
    denoiser: Denoiser, noisy: NDArray[Any], conditions: Conditions, scales: int, tick: Tick
) -> NDArray[Any]:
    """Estimate `(samples, frames, rows, columns)`, with the help of up to `scales` halvings."""
    is_last = not scales or min(noisy.shape[2:]) < _LEAST_SIDE
    margin = _COARSE_MARGIN if conditions.scale else 1 if conditions.noise.is_white else _MARGIN
    boost = conditions.boost * (margin if denoiser.wants_margin else 1)
    told = conditions._replace(boost=boost)
    fine = denoise_in_domain(denoiser, noisy, told, tick if is_last else portion(tick, 0, 8, 7))
    if is_last:
        return fine
    binned = conditions._replace(noise=conditions.noise.binned(), scale=conditions.scale + 1)
    coarse = denoise_scales(denoiser, _halved(noisy), binned, scales - 1, portion(tick, 7, 8))
    # The coarse estimate's own finest detail is its least reliable, so only a blur of it is taken.
    trust = _TRUST_FOR_WHITE if conditions.noise.is_white else 1
    correction = _doubled(_blurred(coarse - _halved(fine)), fine.shape)
    return _without_ripple(fine + trust * correction, conditions)


def _without_ripple(estimate: NDArray[Any], conditions: Conditions) -> NDArray[Any]:
    """Fade the finest octave where it holds no more than the filter leaves of pure noise."""
    smooth = _blurred(_halved(estimate))
    detail = estimate - _doubled(smooth, estimate.shape)
    sigma = (conditions.noise.level(smooth) * conditions.boost * _RIPPLE).astype(detail.dtype)
    size = _halved(np.abs(detail))
    for _ in range(3):
        size = _blurred(size)
    faded = np.square(sigma / (np.hypot(sigma, size) + 1e-30))
    return np.asarray(estimate - detail * _doubled(faded**2, estimate.shape))


def _halved(planes: NDArray[Any]) -> NDArray[Any]:
    planes = np.pad(planes, [(0, 0)] * 2 + [(0, side % 2) for side in planes.shape[2:]], "reflect")
    rows = planes[..., ::2, :] / 4 + planes[..., 1::2, :] / 4
    return np.asarray(rows[..., ::2] + rows[..., 1::2])


def _blurred(planes: NDArray[Any]) -> NDArray[Any]:
    for _ in range(2):
        before, after = _neighbours(planes)
        planes = (planes + 0.2 * (before + after - 2 * planes)).swapaxes(-1, -2)
    return planes


def _doubled(planes: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    for _ in range(2):
        between = [0.75 * planes + 0.25 * neighbour for neighbour in _neighbours(planes)]
        planes = (
            np.stack(between, -2).reshape(*planes.shape[:2], -1, planes.shape[3]).swapaxes(-1, -2)
        )
    return planes[..., : shape[2], : shape[3]]


def _neighbours(planes: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The rows above and below."""
    padded = np.concatenate([planes[..., :1, :], planes, planes[..., -1:, :]], -2)
    return padded[..., :-2, :], padded[..., 2:, :]
