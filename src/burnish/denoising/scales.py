"""Multiscale denoising. Binned pixels have less noise, so they correct the low frequencies."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from burnish.core.progress import Progress
from burnish.denoising.denoiser import Conditions, Denoiser
from burnish.denoising.domains import denoise_in_domain
from burnish.denoising.local import box_mean
from burnish.noise.resampling import reduced_shape, resized
from burnish.noise.windows import HOP, at_pixels
from burnish.simd.stencils import doubled, halved, smoothed

_LEAST_SIDE = 48  # pixels: a smaller image is not binned again


class _Margins(NamedTuple):
    """Safety factors on sigma, and how the scales are blended.

    Underestimating sigma costs far more than overestimating it, but smoothing twice loses contrast.
    """

    fine: float
    """The factor at full size."""
    coarse: float
    """The factor at the binned scales."""
    coarse_weight: float
    """How much of the coarse estimate's correction is applied."""
    ripple: float = 0.11
    """The noise that the filter leaves in the finest octave of a flat region, in sigmas."""


# Under white noise the fine estimate is about as good as the coarse one, and a blend beats both.
_FOR_WHITE = _Margins(fine=1, coarse=0.9, coarse_weight=0.6)
# Stabilised noise has heavier tails than Gaussian noise.
_FOR_STABILISED = _Margins(fine=1.15, coarse=0.9, coarse_weight=1)
# `LocalNoise` has its own margin for tails. These were tuned on half of a set of real CT, OCT and
# microscope pairs, and of nine scenes under thirteen kinds of simulated noise.
_FOR_LOCAL = _Margins(fine=1, coarse=0.85, coarse_weight=1, ripple=0.16)
# 3D patches give a better fine estimate, with less ripple. Tuned on MRI and confocal stacks.
_VOLUME_WEIGHT, _VOLUME_RIPPLE = 0.5, 0.05


def denoise_scales(
    denoiser: Denoiser, noisy: NDArray[Any], conditions: Conditions, scales: int, progress: Progress
) -> NDArray[Any]:
    """Denoise `(samples, frames, rows, columns)`, with the help of up to `scales` halvings."""
    is_last = not scales or min(noisy.shape[2:]) < _LEAST_SIDE
    stated = _FOR_WHITE if conditions.noise.is_white else _FOR_STABILISED
    margins = _FOR_LOCAL if conditions.local else stated
    if conditions.is_volume and noisy.shape[1] > 1:
        margins = margins._replace(coarse_weight=_VOLUME_WEIGHT, ripple=_VOLUME_RIPPLE)
    margin = margins.coarse if conditions.scale else margins.fine
    boost = conditions.boost * (margin if denoiser.wants_margin else 1)
    fine_progress = progress if is_last else progress.part(0, 0.875)
    fine = denoise_in_domain(denoiser, noisy, conditions._replace(boost=boost), fine_progress)
    if is_last:
        return fine
    coarse = denoise_scales(
        denoiser, halved(noisy), conditions.binned(), scales - 1, progress.part(0.875, 1)
    )
    correction = enlarged(coarse - halved(fine), fine.shape)
    return _without_ripple(fine + margins.coarse_weight * correction, conditions, margins.ripple)


def at_native_resolution(
    noisy: NDArray[Any],
    factors: tuple[float, ...],
    estimate: Callable[[NDArray[Any]], NDArray[Any]],
) -> NDArray[Any]:
    """Denoise a magnified image at the reduced size where its noise grain is small.

    The detail lost in reducing is restored in proportion to how much fine detail the filter kept
    there: fully at a sharp boundary, and not at all in plain speckle.
    """
    small = resized(noisy, reduced_shape(noisy.shape, factors))
    smooth = estimate(small)
    before, after = (planes - box_mean(planes) for planes in (small, smooth))
    unit = np.abs(before).max() or 1
    agreement, power = (box_mean(box_mean(before / unit * each / unit)) for each in (after, before))
    kept = np.clip(agreement / (power + 1e-20), 0, 1)
    lost = noisy - resized(small, noisy.shape)
    return np.asarray(resized(smooth, noisy.shape) + resized(kept, noisy.shape) * lost)


def _without_ripple(estimate: NDArray[Any], conditions: Conditions, ripple: float) -> NDArray[Any]:
    """Attenuate the finest octave where it is no stronger than the filter's residual noise."""
    smooth = _blurred(halved(estimate))
    detail = estimate - doubled(smooth, estimate.shape)
    sigma = (conditions.noise.level(smooth) * conditions.boost * ripple).astype(detail.dtype)
    if conditions.local:
        sigma *= at_pixels(np.sqrt(conditions.local.variance), smooth.shape, HOP // 2)
    size = halved(np.abs(detail))
    for _ in range(3):
        size = _blurred(size)
    faded = np.square(sigma / (np.hypot(sigma, size) + 1e-30))
    return np.asarray(estimate - detail * doubled(faded**2, estimate.shape))


def enlarged(correction: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """A coarse correction at twice the size. Its finest detail is least reliable, so is blurred."""
    return doubled(_blurred(correction), shape)


def _blurred(planes: NDArray[Any]) -> NDArray[Any]:
    return smoothed(planes, 0.2)
