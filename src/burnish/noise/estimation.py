"""Measuring the noise model of a whole image, from a sample of it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Doubles, Floats, Mask, float_type
from burnish.noise.colour import OPPONENT, mix
from burnish.noise.curves import VarianceTable
from burnish.noise.features import (
    WindowFeatures,
    brightness_scale,
    features,
    log_power,
    padded_to_window,
    typical_power,
)
from burnish.noise.holes import fill_holes
from burnish.noise.learnt import network
from burnish.noise.model import NoiseModel
from burnish.noise.network import KNOTS, knot_weights
from burnish.noise.padding import find_padding
from burnish.noise.repeats import Repeats
from burnish.noise.resampling import reduced_shape, resized
from burnish.noise.spectrum import Spectrum
from burnish.noise.windows import ACROSS, HOP, windows

_MOST_WINDOWS = 1500  # bounds the time; the networks were trained on samples of 192
_COLOUR_WINDOWS = 400  # for each colour component, of which only one number is wanted
_NATIVE_GRAIN = 2.5  # pixels. Speckle is reduced to this width; any finer blurs boundaries.
_MOST_EXTRAPOLATION = 3  # of the noise curve, in multiples of the range of the windows' means


class MaskedPixels(NamedTuple):
    """Pixels to measure, as `(planes, rows, columns)`, and the mask of those to use."""

    pixels: NDArray[Any]
    usable: Mask


def usable_parts(crops: Sequence[MaskedPixels]) -> list[MaskedPixels]:
    """Prepare crops for measuring: drop repeated rows, trim to the usable area, and fill holes.

    Each mask that is returned is 2D, and excludes padding too. A crop with no usable pixel is
    dropped.
    """
    parts = []
    for crop in crops:
        repeats = Repeats.of(*crop)
        pixels, usable = repeats.dropped(crop.pixels), repeats.dropped(crop.usable).all(0)
        usable = usable & ~find_padding(pixels)
        rows, columns = (np.flatnonzero(usable.any(axis)) for axis in (1, 0))
        if len(rows):
            box = np.s_[..., rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
            filled = [fill_holes(plane, usable[box]) for plane in pixels[box]]
            parts.append(MaskedPixels(np.array(filled, float_type(pixels)), usable[box]))
    return parts


def measure_noise(crops: Sequence[MaskedPixels]) -> NoiseModel:
    """The noise of grey or RGB crops. Texture counts as signal."""
    parts = usable_parts(crops)
    model = summarise(
        [MaskedPixels(plane, usable) for planes, usable in parts for plane in planes]
    )[0]
    if model.is_silent or len(parts[0].pixels) == 1:
        return model
    mixed = [MaskedPixels(mix(OPPONENT, planes), usable) for planes, usable in parts]
    components = ([MaskedPixels(planes[i], usable) for planes, usable in mixed] for i in range(3))
    variances = np.array(
        [summarise(each, most=_COLOUR_WINDOWS)[0].sigma ** 2 for each in components]
    )
    return replace(model, colour=tuple(np.sqrt(variances / (variances.mean() or 1)).tolist()))


def measure_speckle(crops: Sequence[MaskedPixels]) -> NoiseModel:
    """The speckle of grey B-mode crops. All uniform texture counts as speckle.

    Scanners magnify speckle beyond what a window can show. So it is measured twice: first for its
    width, and then at its native resolution.
    """
    planes = [MaskedPixels(pixels[0], usable) for pixels, usable in usable_parts(crops)]
    model, grain = summarise(planes, is_speckle=True)
    factors = tuple(max(width / _NATIVE_GRAIN, 1.0) for width in grain)
    if max(factors) == 1:
        return model
    reduced = [
        MaskedPixels(resized(pixels, shape), resized(usable.astype(np.float32), shape) > 0.5)
        for pixels, usable in planes
        for shape in [reduced_shape(usable.shape, factors)]
    ]
    return replace(summarise(reduced, is_speckle=True)[0], magnification=factors)


def summarise(
    planes: Sequence[MaskedPixels], *, is_speckle: bool = False, most: int = _MOST_WINDOWS
) -> tuple[NoiseModel, list[float]]:
    """The noise of single planes that have no holes, and the width of their speckle."""
    steps = np.abs(np.concatenate([np.zeros(0), *map(_sampled_differences, planes)]))
    if not steps.any():
        return NoiseModel.white(0), [1.0, 1.0]
    middle, step = float(np.median(planes[0].pixels[::4, ::4])), float(np.median(steps[steps > 0]))
    area = sum(np.count_nonzero(plane.usable) for plane in planes)
    hop = HOP * math.ceil(math.sqrt(area / most) / HOP)
    measured = _usable_windows(
        [MaskedPixels((p.pixels - middle) / step, p.usable) for p in planes], hop
    )

    unit, (intensities, positions) = typical_power(measured), brightness_scale(measured.means)
    knots = np.linspace(0, 1, KNOTS)
    on_curve = np.interp(measured.means, intensities, positions)
    shares = knot_weights(on_curve, knots).astype(np.float32)
    summary = network().summarise(
        log_power(measured.powers / unit),
        measured.shapes,
        log_power(measured.quadrant / unit),
        shares,
        np.array([is_speckle], np.float32),
    )
    at_knots = np.interp(knots, positions, intensities) * step + middle
    variances = np.exp(summary.curve, dtype=float) * unit * step**2
    model = NoiseModel(
        _curve(at_knots, variances, max(float(plane.pixels.max()) for plane in planes)),
        "speckle" if is_speckle else "measured",
        Spectrum.sampled(np.exp(summary.spectrum).reshape(len(ACROSS), -1)),
        points=tuple(zip(at_knots.tolist(), np.sqrt(variances).tolist(), strict=True)),
        variation=tuple(summary.variation.tolist()),
        doubt=float(summary.doubt),
        share=_share_of_noise(measured, np.exp(np.einsum("wk,k->w", shares, summary.curve)) * unit),
    )
    return model, summary.grain.tolist()


def _share_of_noise(measured: WindowFeatures, noise: Floats) -> float:
    """The share of the variance that is noise, in the median window."""
    variance = np.einsum("wq,q->w", measured.quadrant, network().weights["spectrum.areas"])
    return float(np.median(noise / np.maximum(variance, noise)))


def _sampled_differences(plane: MaskedPixels) -> Doubles:
    pixels = plane.pixels
    return np.concatenate([np.diff(pixels[::7]).ravel(), np.diff(pixels[:, ::7], axis=0).ravel()])


def _usable_windows(planes: Sequence[MaskedPixels], hop: int) -> WindowFeatures:
    """Features of the windows with the fewest filled-in pixels. Even a thin mask keeps some."""
    measured, shares = [], []
    for plane in planes:
        grid = features(plane.pixels, hop)
        measured.append([part.reshape(-1, *part.shape[2:]) for part in grid])
        shares.append(windows(padded_to_window(plane.usable), hop).mean((2, 3)).ravel())
    share = np.concatenate(shares)
    # Keep the windows that are nearly as complete as the median one.
    chosen = share >= 0.95 * np.quantile(share, 0.5, weights=share + 1e-9, method="inverted_cdf")
    columns = zip(*measured, strict=True)
    return WindowFeatures._make(np.concatenate(parts)[chosen] for parts in columns)


def _curve(intensities: Doubles, variances: Doubles, brightest: float) -> VarianceTable:
    """The noise curve. A rising one is extrapolated, since spots exceed every window's mean."""
    middle, span = KNOTS // 2, intensities[-1] - intensities[0]
    # Over a range that is no wider than the noise, a rise is mostly the estimate's own error.
    run = intensities[-1] - intensities[middle] + np.sqrt(variances[middle])
    rise = (variances[-1] - variances[middle]) / run
    beyond = min(brightest - intensities[-1], _MOST_EXTRAPOLATION * span)
    if rise > 0 and beyond > 0:
        variances = np.append(variances, variances[-1] + rise * beyond)
        intensities = np.append(intensities, intensities[-1] + beyond)
    intensities, first = np.unique(intensities, return_index=True)
    return VarianceTable(tuple(intensities.tolist()), tuple(variances[first].tolist()))
