"""Rician noise: the magnitude of a complex signal, whose mean has a floor of 1.25 sigma."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Doubles
from burnish.noise.curves import Curve, Table

FLOOR = np.sqrt(np.pi / 2)
FLOOR_SPREAD = np.sqrt(2 - np.pi / 2)


@cache
def _amplitudes_and_means() -> tuple[Doubles, Doubles]:
    """In sigmas."""
    from scipy.special import i0e, i1e

    amplitude = np.concatenate([np.linspace(0, 4, 21), np.geomspace(4.5, 300, 24)])
    half = amplitude**2 / 4
    return amplitude, FLOOR * ((1 + 2 * half) * i0e(half) + 2 * half * i1e(half))


def rician_curve(sigma: float) -> Table:
    """The variance of the magnitude against its mean."""
    amplitude, mean = _amplitudes_and_means()
    variance = 2 + amplitude**2 - mean**2
    return Table(tuple((sigma * mean).tolist()), tuple((sigma**2 * variance).tolist()))


def is_rician_floor(mean: float, variance: float) -> bool:
    """Whether a background has the ratio of mean to spread that no signal at all would give."""
    return bool(abs(mean / np.sqrt(variance) * FLOOR_SPREAD / FLOOR - 1) < 0.12)


def rician_curve_from(floor: float, variance: float) -> Table:
    """The curve whose darkest mean is `floor`, with this variance there. It allows an offset."""
    curve = rician_curve(float(np.sqrt(variance) / FLOOR_SPREAD))
    offset = float(floor) - curve.intensities[0]
    return Table(tuple(mean + offset for mean in curve.intensities), curve.variances)


def rician_sigma(curve: Curve, darkest: float) -> float:
    """The sigma whose Rician curve agrees with a measured one at the `darkest` intensity."""
    darkest = min(darkest, 1e100)
    spread = float(np.sqrt(curve(darkest)))
    amplitude, mean = _amplitudes_and_means()
    relative = np.sqrt(2 + amplitude**2 - mean**2)
    return spread / float(np.interp(darkest / spread, mean / relative, relative))


def without_floor(mean: NDArray[Any], sigma: float) -> Doubles:
    """The amplitude that has this expected magnitude."""
    amplitudes, means = _amplitudes_and_means()
    # The square is nearly linear in the mean's square, so it interpolates well.
    excess = np.interp(mean / sigma, means, means**2 - amplitudes**2) * sigma**2
    return np.asarray(np.sqrt(np.maximum(np.maximum(mean, 0, dtype=float) ** 2 - excess, 0)))
