"""Taking pixels to the domain that a method declares, and its estimate back."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Floats
from burnish.core.progress import Progress
from burnish.denoising.denoiser import Conditions, Denoiser
from burnish.noise.colour import OPPONENT, mix
from burnish.noise.curves import Law
from burnish.noise.model import NoiseModel
from burnish.noise.stabilise import stabiliser
from burnish.noise.windows import filtered

# Whitening stops at this share of a window's own noise, and of the model's, or it would blow up
# rounding errors. Both were tuned as the margins of `scales.py` were.
_SPECTRAL_FLOOR, _LEAST_POWER = 0.05, 0.01
_LEAST_COLOUR_NOISE = 0.05
_LARGEST = 1e6  # sigmas: far enough from float32's limit for the squares to be summed
_MOST_COUNTS = 1e12
_LEAST_ROOT = 30  # of counts: high enough for the offset to make no difference


def denoise_in_domain(
    denoiser: Denoiser, noisy: NDArray[Any], conditions: Conditions, progress: Progress
) -> NDArray[Any]:
    """Estimate `(samples, frames, rows, columns)`, in the image's own values."""
    curve = conditions.noise.curve
    if denoiser.domain == "intensity":
        return denoiser.denoise(noisy, conditions, progress)
    is_linear = (
        isinstance(curve, Law) and len(curve.coefficients) == 2 and curve.coefficients[1] > 0
    )
    if denoiser.domain == "counts" and is_linear and conditions.noise.spectrum is None:
        return _counted(denoiser, noisy, conditions, progress)
    return _stabilised(denoiser, noisy, conditions, progress)


def _counted(
    denoiser: Denoiser, noisy: NDArray[Any], conditions: Conditions, progress: Progress
) -> NDArray[Any]:
    """Undo the detector's gain and offset. Read noise may leave some counts below zero."""
    law = cast(Law, conditions.noise.curve)
    at_origin, gain = law.coefficients
    with np.errstate(over="ignore"):
        counts = (noisy - (law.origin - at_origin / gain)) / gain
    held = np.clip(counts, -_MOST_COUNTS, _MOST_COUNTS).astype(np.float32, copy=False)
    estimate = denoiser.denoise(held, conditions._replace(noise=NoiseModel.poisson()), progress)
    return np.where(np.abs(counts) < _MOST_COUNTS, noisy + gain * (estimate - held), noisy)


def _stabilised(
    denoiser: Denoiser, noisy: NDArray[Any], conditions: Conditions, progress: Progress
) -> NDArray[Any]:
    model = conditions.noise
    transform = stabiliser(model.curve, noisy)
    with np.errstate(over="ignore"):
        stabilised = transform.forward(noisy)
    centred = stabilised - np.median(stabilised[..., ::8, ::8], axis=(1, 2, 3), keepdims=True)
    unit = np.clip(centred, -_LARGEST, _LARGEST).astype(np.float32, copy=False)
    if len(unit) == 3:
        levels = (
            np.maximum(np.array(model.colour, np.float32), _LEAST_COLOUR_NOISE) * conditions.boost
        )
        there, back = OPPONENT / levels[:, None], OPPONENT.T * levels
    else:
        there, back = np.array([[[1 / conditions.boost]], [[conditions.boost]]], np.float32)
    conditions = conditions._replace(noise=replace(NoiseModel.white(1), spectrum=model.spectrum))
    removed = mix(back, _removed_noise(denoiser, mix(there, unit), conditions, progress))
    estimate = transform.inverse(stabilised - removed)
    return np.where(np.abs(centred) < _LARGEST, estimate, noisy)


def _removed_noise(
    denoiser: Denoiser, unit: Floats, conditions: Conditions, progress: Progress
) -> Floats:
    """Each window is filtered so that its noise is what the method is told, and then back again."""
    local, model = conditions.local, conditions.noise
    told = model if denoiser.spectrum == "given" else NoiseModel.white(1)
    conditions = conditions._replace(noise=told, local=None)
    if local is None:
        return unit - _estimate(denoiser, unit, conditions, progress)
    variance = local.variance[..., None]
    power = variance if denoiser.spectrum == "ignored" else local.power
    floored = power + _SPECTRAL_FLOOR * variance + _LEAST_POWER
    amplitude = np.sqrt(floored / (told.window_spectrum + _SPECTRAL_FLOOR))
    # All windows' means get one gain, or even areas that are alike would no longer look so.
    lowest = amplitude[..., 0]
    whitened = _filtered(unit, 1 / amplitude, np.full_like(lowest, np.mean(lowest**2) ** -0.5))
    return _filtered(
        whitened - _estimate(denoiser, whitened, conditions, progress), amplitude, lowest
    )


def _estimate(
    denoiser: Denoiser, unit: Floats, conditions: Conditions, progress: Progress
) -> Floats:
    if denoiser.domain == "stabilised":
        return denoiser.denoise(unit, conditions, progress)
    # A method for counts, given other noise: Anscombe's transform, run backwards, makes it Poisson.
    boost, darkest = np.float32(conditions.boost), unit.min()
    counts = np.square((unit - darkest) * (boost / 2) + _LEAST_ROOT)
    estimate = denoiser.denoise(counts, conditions._replace(noise=NoiseModel.poisson()), progress)
    return np.asarray((np.sqrt(estimate - 0.25) - _LEAST_ROOT) * (2 / boost) + darkest)


def _filtered(components: Floats, gains: Floats, mean_gains: Floats) -> Floats:
    return np.array([list(map(filtered, frames, gains, mean_gains)) for frames in components])
