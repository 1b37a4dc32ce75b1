"""Measuring the noise model of a whole image, from a sample of it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Doubles, Floats, Mask, float_type
from burnish.noise.colour import OPPONENT, mix
from burnish.noise.curves import Table
from burnish.noise.features import (
    Features,
    at_least_a_window,
    brightness_scale,
    features,
    log_power,
    typical_power,
)
from burnish.noise.holes import fill_holes
from burnish.noise.learnt import network
from burnish.noise.model import NoiseModel
from burnish.noise.network import KNOTS
from burnish.noise.padding import find_padding
from burnish.noise.repeats import Repeats
from burnish.noise.resampling import reduced_shape, resized
from burnish.noise.spectrum import Spectrum
from burnish.noise.windows import ACROSS, HOP, windows

_MOST_WINDOWS = 1500  # The networks were fitted on samples of 192.
_OWN_GRAIN = 2.5  # pixels. Speckle is reduced to this width: any finer, and walls lose sharpness.
_MOST_EXTRAPOLATION = 3  # times the range of the windows' means


class Crop(NamedTuple):
    """Pixels to measure, as `(planes, rows, columns)`, and which of them count."""

    pixels: NDArray[Any]
    usable: Mask


def measured_parts(crops: Sequence[Crop]) -> list[Crop]:
    """Each crop without its repeats, cut to what is usable in all its planes, with holes filled.

    The masks have one plane, and leave out padding too. A crop with nothing left is dropped.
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
            parts.append(Crop(np.array(filled, float_type(pixels)), usable[box]))
    return parts


def measure_noise(crops: Sequence[Crop]) -> NoiseModel:
    """The noise of grey or RGB crops, whose texture must be kept."""
    parts = measured_parts(crops)
    model = summarise([Crop(plane, usable) for planes, usable in parts for plane in planes])[0]
    if model.is_silent or len(parts[0].pixels) == 1:
        return model
    mixed = [Crop(mix(OPPONENT, planes), usable) for planes, usable in parts]
    components = ([Crop(planes[i], usable) for planes, usable in mixed] for i in range(3))
    variances = np.array([summarise(component)[0].sigma ** 2 for component in components])
    return replace(model, colour=tuple(np.sqrt(variances / (variances.mean() or 1)).tolist()))


def measure_speckle(crops: Sequence[Crop]) -> NoiseModel:
    """The grain of grey B-mode crops, where all even texture is speckle.

    Scanners magnify their speckle beyond what a window can show. So it is measured twice: for its
    width, and then at its own resolution.
    """
    planes = [Crop(pixels[0], usable) for pixels, usable in measured_parts(crops)]
    model, grain = summarise(planes, is_speckle=True)
    factors = tuple(max(width / _OWN_GRAIN, 1.0) for width in grain)
    if max(factors) == 1:
        return model
    reduced = [
        Crop(resized(pixels, shape), resized(usable.astype(np.float32), shape) > 0.5)
        for pixels, usable in planes
        for shape in [reduced_shape(usable.shape, factors)]
    ]
    return replace(summarise(reduced, is_speckle=True)[0], magnification=factors)


def summarise(
    planes: Sequence[Crop], *, is_speckle: bool = False
) -> tuple[NoiseModel, list[float]]:
    """The noise of single planes that have no holes, and the width of their speckle."""
    steps = np.abs(np.concatenate([np.zeros(0), *map(_some_steps, planes)]))
    if not steps.any():
        return NoiseModel.white(0), [1.0, 1.0]
    middle, step = float(np.median(planes[0].pixels[::4, ::4])), float(np.median(steps[steps > 0]))
    area = sum(np.count_nonzero(plane.usable) for plane in planes)
    hop = HOP * math.ceil(math.sqrt(area / _MOST_WINDOWS) / HOP)
    found = _usable_windows([Crop((p.pixels - middle) / step, p.usable) for p in planes], hop)

    unit, (intensities, places) = typical_power(found), brightness_scale(found.means)
    knots = np.linspace(0, 1, KNOTS)
    distances = np.abs(np.interp(found.means, intensities, places)[:, None] - knots) * (KNOTS - 1)
    shares = (1 - distances).clip(0).astype(np.float32)
    summary = network().summarise(
        log_power(found.powers / unit),
        found.shapes,
        log_power(found.quadrant / unit),
        shares,
        np.array([is_speckle], np.float32),
    )
    at_knots = np.interp(knots, places, intensities) * step + middle
    variances = np.exp(summary.curve, dtype=float) * unit * step**2
    model = NoiseModel(
        _curve(at_knots, variances, max(float(plane.pixels.max()) for plane in planes)),
        "speckle" if is_speckle else "measured",
        Spectrum.sampled(np.exp(summary.spectrum).reshape(len(ACROSS), -1)),
        points=tuple(zip(at_knots.tolist(), np.sqrt(variances).tolist(), strict=True)),
        variation=tuple(summary.variation.tolist()),
        doubt=float(summary.doubt),
        share=_share_of_noise(found, np.exp(np.einsum("wk,k->w", shares, summary.curve)) * unit),
    )
    return model, summary.grain.tolist()


def _share_of_noise(found: Features, noise: Floats) -> float:
    """In the median window."""
    variance = np.einsum("wq,q->w", found.quadrant, network().weights["spectrum.areas"])
    return float(np.median(noise / np.maximum(variance, noise)))


def _some_steps(plane: Crop) -> Doubles:
    pixels = plane.pixels
    return np.concatenate([np.diff(pixels[::7]).ravel(), np.diff(pixels[:, ::7], axis=0).ravel()])


def _usable_windows(planes: Sequence[Crop], hop: int) -> Features:
    """The windows with the fewest pixels that were filled in, so that a thin mask has some too."""
    found, shares = [], []
    for plane in planes:
        grid = features(plane.pixels, hop)
        found.append([part.reshape(-1, *part.shape[2:]) for part in grid])
        shares.append(windows(at_least_a_window(plane.usable), hop).mean((2, 3)).ravel())
    share = np.concatenate(shares)
    chosen = share >= 0.95 * np.quantile(share, 0.5, weights=share + 1e-9, method="inverted_cdf")
    return Features._make(np.concatenate(parts)[chosen] for parts in zip(*found, strict=True))


def _curve(intensities: Doubles, variances: Doubles, brightest: float) -> Table:
    """Spots are brighter than any window's mean, so a variance that rises goes on rising."""
    middle, span = KNOTS // 2, intensities[-1] - intensities[0]
    # Over a range that is no wider than the noise, a rise is mostly the estimate's own error.
    run = intensities[-1] - intensities[middle] + np.sqrt(variances[middle])
    rise = (variances[-1] - variances[middle]) / run
    beyond = min(brightest - intensities[-1], _MOST_EXTRAPOLATION * span)
    if rise > 0 and beyond > 0:
        variances = np.append(variances, variances[-1] + rise * beyond)
        intensities = np.append(intensities, intensities[-1] + beyond)
    intensities, first = np.unique(intensities, return_index=True)
    return Table(tuple(intensities.tolist()), tuple(variances[first].tolist()))
