"""Measuring a noise model from a sample of an image."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from burnish.arrays import Doubles
from burnish.noise.blocks import Blocks, Plane, band_power, cut_blocks, frequencies
from burnish.noise.colour import OPPONENT
from burnish.noise.curves import Curve, Law
from burnish.noise.levels import Levels, band_levels, fit_curve, white_levels
from burnish.noise.model import NoiseModel
from burnish.noise.rician import is_rician_floor
from burnish.noise.spectrum import (
    Spectrum,
    is_correlated_noise,
    weighted_power,
    without_scene,
)

_LEVEL_SIDE, _SPECTRUM_SIDE = 8, 16
_MID_BAND, _HIGH_BAND = 0.4, 0.75  # lowest frequencies, where Nyquist's is 1
_LEAST_FOR_SPECTRUM = 400  # blocks, which overlap in a small image
_QUIETEST = 0.22  # of the expected power. Real noise leaves 3% of tiny blocks under about 0.4.
_ROOMY, _MOST_KURTOSIS = 200 * 200, 3.08  # pixels; a block of Gaussian noise has about 2.9
_COARSE_GRAIN, _LARGE_SCAN = 4.5, 220_000  # pixels


def measure_noise(planes: Sequence[Plane]) -> NoiseModel:
    """The noise of planes whose texture must be kept."""
    return _measure(small_blocks(planes), cut_blocks(planes, _SPECTRUM_SIDE), planes)


def measure_speckle(planes: Sequence[Plane]) -> NoiseModel:
    """The grain of B-mode planes, where all even texture is speckle."""
    model = _speckle(planes, _LEVEL_SIDE) or measure_noise(planes)
    # Larger blocks see a coarse grain whole, but in a small scan they see only anatomy.
    if min(model.grain) > _COARSE_GRAIN and planes[0].usable.sum() > _LARGE_SCAN:
        return _speckle(planes, 2 * _LEVEL_SIDE) or model
    return model


def _speckle(planes: Sequence[Plane], side: int) -> NoiseModel | None:
    small, large, band = cut_blocks(planes, side), cut_blocks(planes, 2 * side), 2.8 / side
    levels = band_levels(small, band)
    if len(large) < _LEAST_FOR_SPECTRUM / 10 or not len(levels.variances):
        return None
    curve = fit_curve(levels)
    power = without_scene(weighted_power(large, curve, levels.spans, 0.25), 0.3)
    return replace(_correlated(levels, curve, power, band), kind="speckle")


def measure_differences(pairs: Sequence[Plane]) -> NoiseModel:
    """The noise in what changes within pairs of planes."""
    small, large = (
        blocks.mixed(0.5**0.5, -(0.5**0.5))
        for blocks in (small_blocks(pairs), cut_blocks(pairs, _SPECTRUM_SIDE))
    )
    return _measure(small, large)


def measure_colour(pictures: Sequence[Plane]) -> NoiseModel:
    """One curve for red, green and blue, and how their noise is shared between them."""
    model = measure_noise([Plane(p.pixels[[i]], p.usable[[i]]) for p in pictures for i in range(3)])
    blocks = small_blocks(pictures)
    if model.is_silent or not len(blocks):
        return model
    band = frequencies(blocks.side) >= (_HIGH_BAND if model.spectrum is None else _MID_BAND)
    powers = [blocks.mixed(*row).power() for row in OPPONENT]
    flat = np.argsort(band_power(sum(powers), ~band))[: max(len(blocks) // 4, 1)]  # type: ignore[arg-type]
    shares = np.array([np.median(band_power(power[flat], band)) for power in powers], float)
    return replace(model, colour=tuple(np.sqrt(shares / (shares.mean() or 1)).tolist()))


def small_blocks(planes: Sequence[Plane]) -> Blocks:
    """Of the usual side, or smaller where the image or its mask holds too few of those."""
    for side in (_LEVEL_SIDE, 4, 2):
        if len(blocks := cut_blocks(planes, side)) >= 16:
            break
    return blocks


def _measure(small: Blocks, large: Blocks, planes: Sequence[Plane] = ()) -> NoiseModel:
    if len(large) >= _LEAST_FOR_SPECTRUM and len(
        (levels := band_levels(small, _MID_BAND)).variances
    ):
        curve = fit_curve(levels)
        if is_correlated_noise(large, curve):
            power = without_scene(weighted_power(large, curve, levels.spans, 0.1), 0.6)
            model = _correlated(levels, curve, power, _MID_BAND)
            if _is_everywhere(model, planes) and (_is_roomy(planes) or _is_gaussian(large, curve)):
                return model
    levels = white_levels(small, min(_HIGH_BAND, 1 - 1 / small.side))
    return _model(levels, fit_curve(levels), None)


def _is_everywhere(model: NoiseModel, planes: Sequence[Plane]) -> bool:
    """A crowd of small, even objects has the spectrum of coarse noise, but quiet spots too."""
    tiny, steps = cut_blocks(planes[:4], 4), (np.arange(4) + 0.5) / 4
    if model.spectrum is None or not len(tiny):
        return True
    band = frequencies(4) > 0
    expected = model.curve(tiny.means) * model.spectrum.at(steps, steps).ravel()[band].mean()
    shares = band_power(tiny.power(), band) * (tiny.unit**2 / expected)
    return bool(np.quantile(shares, 0.03) > _QUIETEST)


def _is_roomy(planes: Sequence[Plane]) -> bool:
    """Whether the sample is large enough to be likely to hold some even area."""
    return not planes or sum(plane.usable.sum() for plane in planes) > _ROOMY


def _is_gaussian(blocks: Blocks, curve: Curve) -> bool:
    """Whether the flattest blocks have the slopes of noise, and not the heavy tails of edges."""
    flattest = np.argsort(blocks.power().sum(1) / curve(blocks.means))[: len(blocks) // 4]
    squares = np.square(np.diff(blocks.pixels(flattest)), dtype=float)
    kurtosis = np.square(squares).mean((1, 2)) / (squares.mean((1, 2)) ** 2 + 1e-300)
    return bool(np.median(kurtosis) < _MOST_KURTOSIS)


def _correlated(levels: Levels, curve: Curve, power: Doubles, band: float) -> NoiseModel:
    """The levels were measured in one band, and the spectrum says what the whole then is."""
    spectrum, side = Spectrum(power), len(power) // 2
    steps = np.arange(side) / side
    whole = float(1 / spectrum.at(steps, steps).ravel()[frequencies(side) >= band].mean())
    return _model(levels._replace(variances=levels.variances * whole), curve.times(whole), spectrum)


def _model(levels: Levels, curve: Curve, spectrum: Spectrum | None) -> NoiseModel:
    points = tuple(
        zip(levels.intensities.tolist(), np.sqrt(levels.variances).tolist(), strict=True)
    )
    return NoiseModel(curve, _kind(levels, curve, spectrum), spectrum, points=points)


def _kind(levels: Levels, curve: Curve, spectrum: Spectrum | None) -> str:
    """Words for people. The filter goes by the curve and the spectrum alone."""
    if not len(levels.variances):
        return "white"
    terms = curve.coefficients if isinstance(curve, Law) else ()
    if len(terms) == 2:
        at_zero = terms[0] - terms[1] * curve.origin  # type: ignore[union-attr]
        counts = abs(terms[1] - 1) < 0.12 and abs(at_zero) < 0.15 * np.median(levels.variances)
        return "Poisson" if counts else "Poisson-Gaussian"
    if not terms and is_rician_floor(levels.intensities[0], levels.variances[0]):
        return "Rician"
    if len(terms) == 1:
        return "white" if spectrum is None else "correlated"
    return "multiplicative" if terms else "signal-dependent"
