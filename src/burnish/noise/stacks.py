"""Compares adjacent slices or frames, to choose 3D denoising and to refine the noise level."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from burnish.noise.estimation import MaskedPixels, summarise, usable_parts
from burnish.noise.model import NoiseModel
from burnish.noise.resampling import reduced_shape, resized
from burnish.noise.windows import ACROSS, DOWN, SIDE, periodograms

# Limits on the correlation between adjacent slices, for denoising in 3D. Chosen by trial.
_MOST_NOISE_CORRELATION = 0.8  # Beyond it, even whitened slices add little to each other.
_LEAST_SCENE_CORRELATION = 0.4
_LOW = np.hypot(DOWN[:, None], ACROSS).ravel() < 0.4  # the frequencies where the scene dominates
_BINNING = 8
_MOST_PAIRS = 8  # bounds the time
_MOST_DOUBTS = 3  # The error of a measured level seldom exceeds this many times its `doubt`.


def correlations(pairs: Sequence[MaskedPixels]) -> tuple[float, float]:
    """How neighbouring planes correlate in the scene's detail, and in the noise.

    The first is read at low frequencies in the busiest windows, and the second at high frequencies
    in the flattest.
    """
    powers = []
    for (first, second), usable in usable_parts(pairs[:_MOST_PAIRS]):
        if min(usable.shape) >= SIDE:
            span = np.ptp(first) or 1
            mixed = np.array([first + second - 2 * first.mean(), first - second]) / span
            is_whole = periodograms(usable.astype(np.float32), SIDE)[0] > 0.99
            spectra = (periodograms(each.astype(np.float32), SIDE)[1] for each in mixed)
            powers.append([power[is_whole] for power in spectra])
    if not any(len(shared) for shared, _ in powers):
        return 0.0, 0.0
    shared, different = np.concatenate(powers, 1)
    order = np.argsort((shared + different)[:, _LOW].sum(1))
    count = max(len(order) // 5, 1)

    def correlation(chosen: np.ndarray, band: np.ndarray) -> float:
        alike, unlike = (power[chosen][:, band].sum(1) for power in (shared, different))
        return float(np.median((alike - unlike) / (alike + unlike + 1e-30)))

    return correlation(order[-count:], _LOW), correlation(order[:count], ~_LOW)


def suits_3d_denoising(pairs: Sequence[MaskedPixels]) -> bool:
    """Whether adjacent slices show the same structures, and do not share all of their noise."""
    scene, noise = correlations(pairs)
    return scene > _LEAST_SCENE_CORRELATION and noise < _MOST_NOISE_CORRELATION


def show_one_scene(pairs: Sequence[MaskedPixels]) -> bool:
    """Whether adjacent frames look alike once they are binned, as they do under any noise."""
    found = []
    for planes, usable in usable_parts(pairs[:_MOST_PAIRS]):
        binned = resized(planes, reduced_shape(usable.shape, (_BINNING, _BINNING))).reshape(2, -1)
        if np.ptp(binned, axis=1).all():
            found.append(np.corrcoef(binned)[0, 1])
    return bool(found) and bool(np.median(found) > _LEAST_SCENE_CORRELATION)


def refined_by_time(model: NoiseModel, pairs: Sequence[MaskedPixels]) -> NoiseModel:
    """The model, lowered toward the noise in the differences between frames.

    A static scene cancels in a difference, texture included. But so does noise that frames share,
    as in compressed video, so the level is lowered only within its own uncertainty.
    """
    parts = usable_parts(pairs[:_MOST_PAIRS])
    if model.is_silent or not parts:
        return model
    changes = summarise([MaskedPixels((a - b) * 0.5**0.5, usable) for (a, b), usable in parts])[0]
    factor = np.clip((changes.sigma / model.sigma) ** 2, np.exp(-_MOST_DOUBTS * model.doubt), 1)
    return replace(model, curve=model.curve.times(float(factor)))
