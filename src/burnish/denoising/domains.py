"""Converts pixels to the domain that a method works in, and converts its result back."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Floats
from burnish.core.progress import Progress
from burnish.denoising.denoiser import Conditions, Denoiser
from burnish.noise.colour import OPPONENT, mix
from burnish.noise.curves import VarianceLaw
from burnish.noise.model import NoiseModel
from burnish.noise.stabilise import stabiliser
from burnish.noise.windows import filtered

# Floors on the noise spectrum, so that whitening does not amplify rounding errors. Both were tuned
# on the same data as the margins in `scales.py`.
_SPECTRAL_FLOOR = 0.05  # of the window's own noise variance
_LEAST_POWER = 0.01  # of the model's variance
_LEAST_COLOUR_NOISE = 0.05  # Grey saved as RGB has no chroma noise to divide by.
_MOST_SIGMAS = 1e6  # Larger values pass through unfiltered, so sums of squares fit float32.
_MOST_COUNTS = 1e12  # the same limit for photon counts
_LEAST_ROOT = 30  # the root of the darkest pseudo-count: high enough for Poisson to be Gaussian


def denoise_in_domain(
    denoiser: Denoiser, noisy: NDArray[Any], conditions: Conditions, progress: Progress
) -> NDArray[Any]:
    """Denoise `(samples, frames, rows, columns)`, in the image's own values."""
    curve = conditions.noise.curve
    if denoiser.domain == "intensity":
        return denoiser.denoise(noisy, conditions, progress)
    terms = curve.coefficients if isinstance(curve, VarianceLaw) else ()
    is_linear = len(terms) == 2 and terms[1] > 0
    if denoiser.domain == "counts" and is_linear and conditions.noise.spectrum is None:
        return _denoise_counts(denoiser, noisy, conditions, progress)
    return _denoise_stabilised(denoiser, noisy, conditions, progress)


def _denoise_counts(
    denoiser: Denoiser, noisy: NDArray[Any], conditions: Conditions, progress: Progress
) -> NDArray[Any]:
    """Undo the detector's gain and offset. Read noise may leave some counts below zero."""
    law = cast(VarianceLaw, conditions.noise.curve)
    at_origin, gain = law.coefficients
    with np.errstate(over="ignore"):
        counts = (noisy - (law.origin - at_origin / gain)) / gain
    clipped = np.clip(counts, -_MOST_COUNTS, _MOST_COUNTS).astype(np.float32, copy=False)
    estimate = denoiser.denoise(clipped, conditions._replace(noise=NoiseModel.poisson()), progress)
    return np.where(np.abs(counts) < _MOST_COUNTS, noisy + gain * (estimate - clipped), noisy)


def _denoise_stabilised(
    denoiser: Denoiser, noisy: NDArray[Any], conditions: Conditions, progress: Progress
) -> NDArray[Any]:
    model = conditions.noise
    transform = stabiliser(model.curve, noisy)
    with np.errstate(over="ignore"):
        stabilised = transform.forward(noisy)
    centred = stabilised - np.median(stabilised[..., ::8, ::8], axis=(1, 2, 3), keepdims=True)
    unit = np.clip(centred, -_MOST_SIGMAS, _MOST_SIGMAS).astype(np.float32, copy=False)
    if len(unit) == 3:
        colour = np.maximum(np.array(model.colour, np.float32), _LEAST_COLOUR_NOISE)
        levels = colour * conditions.boost
        forward, back = OPPONENT / levels[:, None], OPPONENT.T * levels
    else:
        forward, back = np.array([[[1 / conditions.boost]], [[conditions.boost]]], np.float32)
    conditions = conditions._replace(noise=replace(NoiseModel.white(1), spectrum=model.spectrum))
    removed = mix(back, _removed_noise(denoiser, mix(forward, unit), conditions, progress))
    estimate = transform.inverse(stabilised - removed)
    return np.where(np.abs(centred) < _MOST_SIGMAS, estimate, noisy)


def _removed_noise(
    denoiser: Denoiser, unit: Floats, conditions: Conditions, progress: Progress
) -> Floats:
    """Whiten each window, denoise, and undo the whitening on the noise that was removed."""
    local, model = conditions.local, conditions.noise
    assumed = model if denoiser.spectrum == "given" else NoiseModel.white(1)
    conditions = conditions._replace(noise=assumed, local=None)
    if local is None:
        return unit - _denoise_unit_noise(denoiser, unit, conditions, progress)
    variance = local.variance[..., None]
    power = variance if denoiser.spectrum == "ignored" else local.power
    floored = power + _SPECTRAL_FLOOR * variance + _LEAST_POWER
    amplitude = np.sqrt(floored / (assumed.window_spectrum + _SPECTRAL_FLOOR))
    # One gain for all the windows' means, so that regions of equal intensity still match.
    at_dc = amplitude[..., 0]
    whitened = _apply_gains(unit, 1 / amplitude, np.full_like(at_dc, np.mean(at_dc**2) ** -0.5))
    removed = whitened - _denoise_unit_noise(denoiser, whitened, conditions, progress)
    return _apply_gains(removed, amplitude, at_dc)


def _denoise_unit_noise(
    denoiser: Denoiser, unit: Floats, conditions: Conditions, progress: Progress
) -> Floats:
    if shared := conditions.shared:
        whitened, independent = shared.whitened(unit, 1), conditions._replace(shared=None)
        return shared.coloured(_denoise_unit_noise(denoiser, whitened, independent, progress), 1)
    if denoiser.domain == "stabilised":
        return denoiser.denoise(unit, conditions, progress)
    # The method needs counts. The inverse Anscombe transform makes unit noise Poisson-like.
    boost, darkest = np.float32(conditions.boost), unit.min()
    counts = np.square((unit - darkest) * (boost / 2) + _LEAST_ROOT)
    estimate = denoiser.denoise(counts, conditions._replace(noise=NoiseModel.poisson()), progress)
    return np.asarray((np.sqrt(estimate - 0.25) - _LEAST_ROOT) * (2 / boost) + darkest)


def _apply_gains(components: Floats, gains: Floats, mean_gains: Floats) -> Floats:
    return np.array(
        [list(map(filtered, frames, gains, mean_gains, strict=True)) for frames in components]
    )
