"""How far each ray can be trusted: the variance of its line integral."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from burnish.core.arrays import Doubles, Floats
from burnish.noise.curves import VarianceTable
from burnish.noise.model import NoiseModel

_MOST_LEVELS = 64  # of brightness, at which views are compared with their neighbours
_LEAST_RAYS = 200  # at a level, which gives its variance to a sixth
_KNOTS = 33  # of the bounded curve
_READ_NOISE_ALLOWANCE = 2  # Dark rays may have this many times the variance of photons alone.
_MEDIAN_SQUARED_CURVATURE = 6 * 0.455  # of white noise of unit variance
_MOST_LOG_RATIO = 30  # between the counts of two rays, which keeps the exponential finite


def bounded_by_photons(model: NoiseModel, values: Floats, are_counts: bool) -> NoiseModel:
    """The measured noise of `(row, angle, column)`, held to what photon statistics allow.

    Views that lie far apart differ by the object's texture, which passes for noise. But it only
    ever adds to the noise, and the quietest rays, those through air, tell the noise of all others.
    """
    curvature = np.diff(values, 2, axis=1)
    varies = curvature != 0  # Padding and saturated pixels say nothing of the noise.
    if varies.sum() < _LEAST_RAYS:
        return model
    levels = ndimage.uniform_filter1d(values, 3, axis=1)[:, 1:-1][varies]
    order = np.array_split(np.argsort(levels), min(len(levels) // _LEAST_RAYS, _MOST_LEVELS))
    squares = np.square(curvature[varies], dtype=float)
    measured_at = np.array([np.median(levels[part]) for part in order], float)
    measured = np.array([np.median(squares[part]) for part in order]) / _MEDIAN_SQUARED_CURVATURE
    knots = np.unique(np.quantile(levels.astype(float), np.linspace(0, 1, _KNOTS)))
    growth = _growth(knots[:, None], measured_at, are_counts)
    bound = _READ_NOISE_ALLOWANCE * (measured * growth).min(axis=1)
    variances = np.minimum(model.curve(knots), bound)
    return replace(model, curve=VarianceTable(tuple(knots.tolist()), tuple(variances.tolist())))


def _growth(level: Doubles, known: Doubles, are_counts: bool) -> Doubles:
    """The most that the variance at one level can be, over that at another."""
    if are_counts:
        least = max(known.max() * np.exp(-_MOST_LOG_RATIO), np.finfo(float).tiny)
        # Of any two levels the brighter has the larger variance, and so bounds the darker.
        ratio = np.maximum(level, least) / np.maximum(known, least)
        return np.asarray(np.where(known < known.max(), np.maximum(ratio, 1), ratio))
    return np.asarray(np.exp(np.clip(level - known, 0, _MOST_LOG_RATIO)))


def weighed_integrals(integrals: Floats, model: NoiseModel) -> tuple[Floats, Floats]:
    """Line integrals and their variance, where the model describes them directly."""
    return integrals, model.curve(_local_mean(integrals)).astype(np.float32)


def weighed_counts(
    integrals: Floats, beam: Floats, count: float, model: NoiseModel
) -> tuple[Floats, Floats]:
    """Line integrals and their variance, where the model describes the counts behind them.

    The logarithm of few photons is too low on average. Half a photon more takes that bias away.
    """
    counts = beam * np.exp(-integrals)
    expected = np.maximum(_local_mean(counts), count / 2)
    variance = model.curve(expected).astype(np.float32)
    half_photon = np.minimum(variance / (2 * expected), np.sqrt(variance))
    counts[counts < 0.75 * count] = 0  # These were given half a count already.
    return np.log(beam / np.maximum(counts + half_photon, count / 2)), variance / expected**2


def _local_mean(values: Floats) -> Floats:
    """Weights that followed each ray's own noise would favour the rays that came out bright."""
    return np.asarray(ndimage.uniform_filter(values, 3, axes=(1, 2)))
