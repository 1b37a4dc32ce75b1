"""Taking pixels to the domain that a method declares, and its estimate back."""

from dataclasses import replace
from typing import Any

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


def denoise_in_domain(
    denoiser: Denoiser, noisy: NDArray[Any], conditions: Conditions, tick: Tick
) -> NDArray[Any]:
    """Estimate `(samples, frames, rows, columns)`, in the image's own values."""
    if denoiser.domain == "stabilised":
        return _stabilised(denoiser, noisy, conditions, tick)
    model = conditions.noise.scaled(conditions.boost)
    if denoiser.domain == "intensity":
        return denoiser.denoise(noisy.astype(np.float32), conditions._replace(noise=model), tick)
    gain, zero = _gain_and_zero(model, noisy)
    counts = np.maximum((noisy - zero) / gain, 0).astype(np.float32)
    estimate = denoiser.denoise(counts, conditions._replace(noise=NoiseModel.poisson()), tick)
    return np.asarray(estimate.astype(noisy.dtype) * gain + zero)


def _gain_and_zero(model: NoiseModel, noisy: NDArray[Any]) -> tuple[float, float]:
    """The line of variance against intensity that makes these values look most like counts."""
    curve = model.curve
    if isinstance(curve, Law) and len(curve.coefficients) == 2:
        at_origin, gain = curve.coefficients
        return gain, curve.origin - at_origin / gain
    # No such line was found, so put zero far enough down for the variance to be nearly level.
    middle = float(np.median([x for x, _ in model.points] or noisy))
    variance = float(curve(middle))
    height = max(middle, 30 * variance**0.5, 3 * (middle - float(noisy.min())))
    return variance / height, middle - height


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
        return unit - denoiser.denoise(
            unit, conditions if denoiser.spectrum == "given" else white, tick
        )
    amplitude = np.sqrt(spectrum.for_cosines(unit.shape) + _SPECTRAL_FLOOR)
    whitened = _filtered(unit, 1 / amplitude)
    return _filtered(whitened - denoiser.denoise(whitened, white, tick), amplitude)


def _filtered(planes: Floats, gain: Floats) -> Floats:
    from scipy import fft

    return np.asarray(fft.idctn(fft.dctn(planes, axes=(-2, -1)) * gain, axes=(-2, -1)))
