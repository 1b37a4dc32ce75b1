"""Taking pixels to the domain that a method declares, and its estimate back."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from burnish.arrays import Floats, Tick
from burnish.denoising.denoiser import Conditions, Denoiser
from burnish.noise.colour import OPPONENT, mix
from burnish.noise.curves import Law
from burnish.noise.model import NoiseModel
from burnish.noise.stabilise import stabiliser

# Whitening stops at this share of the mean power, or it would blow up rounding errors.
_SPECTRAL_FLOOR = 0.2
_LEAST_COLOUR_NOISE = 0.05
_LARGEST = 1e6  # sigmas: far enough from float32's limit for the squares to be summed
_MOST_COUNTS = 1e12
_LEAST_ROOT = 30  # of counts: high enough for the offset to make no difference


def denoise_in_domain(
    denoiser: Denoiser, noisy: NDArray[Any], conditions: Conditions, tick: Tick
) -> NDArray[Any]:
    """Estimate `(samples, frames, rows, columns)`, in the image's own values."""
    curve = conditions.noise.curve
    if denoiser.domain == "intensity":
        return denoiser.denoise(noisy, conditions, tick)
    is_linear = (
        isinstance(curve, Law) and len(curve.coefficients) == 2 and curve.coefficients[1] > 0
    )
    if denoiser.domain == "counts" and is_linear and conditions.noise.spectrum is None:
        return _counted(denoiser, noisy, conditions, tick)
    return _stabilised(denoiser, noisy, conditions, tick)


def _counted(
    denoiser: Denoiser, noisy: NDArray[Any], conditions: Conditions, tick: Tick
) -> NDArray[Any]:
    """Undo the detector's gain and offset. Read noise may leave some counts below zero."""
    law = cast(Law, conditions.noise.curve)
    at_origin, gain = law.coefficients
    with np.errstate(over="ignore"):
        counts = (noisy - (law.origin - at_origin / gain)) / gain
    held = np.clip(counts, -_MOST_COUNTS, _MOST_COUNTS).astype(np.float32, copy=False)
    estimate = denoiser.denoise(held, conditions._replace(noise=NoiseModel.poisson()), tick)
    return np.where(np.abs(counts) < _MOST_COUNTS, noisy + gain * (estimate - held), noisy)


def _stabilised(
    denoiser: Denoiser, noisy: NDArray[Any], conditions: Conditions, tick: Tick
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
    removed = mix(back, _removed_noise(denoiser, mix(there, unit), conditions, tick))
    estimate = transform.inverse(stabilised - removed)
    return np.where(np.abs(centred) < _LARGEST, estimate, noisy)


def _removed_noise(denoiser: Denoiser, unit: Floats, conditions: Conditions, tick: Tick) -> Floats:
    spectrum, white = conditions.noise.spectrum, conditions._replace(noise=NoiseModel.white(1))
    if spectrum is None or denoiser.spectrum != "whitened":
        told = conditions if denoiser.spectrum == "given" else white
        return unit - _estimate(denoiser, unit, told, tick)
    amplitude = np.sqrt(spectrum.for_cosines(unit.shape) + _SPECTRAL_FLOOR)
    whitened = _filtered(unit, 1 / amplitude)
    return _filtered(whitened - _estimate(denoiser, whitened, white, tick), amplitude)


def _estimate(denoiser: Denoiser, unit: Floats, conditions: Conditions, tick: Tick) -> Floats:
    if denoiser.domain == "stabilised":
        return denoiser.denoise(unit, conditions, tick)
    # A method for counts, given other noise: Anscombe's transform, run backwards, makes it Poisson.
    boost, darkest = np.float32(conditions.boost), unit.min()
    counts = np.square((unit - darkest) * (boost / 2) + _LEAST_ROOT)
    estimate = denoiser.denoise(counts, conditions._replace(noise=NoiseModel.poisson()), tick)
    return np.asarray((np.sqrt(estimate - 0.25) - _LEAST_ROOT) * (2 / boost) + darkest)


def _filtered(planes: Floats, gain: Floats) -> Floats:
    from scipy import fft

    return np.asarray(fft.idctn(fft.dctn(planes, axes=(-2, -1)) * gain, axes=(-2, -1)))
