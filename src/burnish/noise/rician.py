"""Rician noise: the magnitude of a complex signal, whose mean has a floor of 1.25 sigma.

References
----------
.. [1] Gudbjartsson, H. and Patz, S. (1995). The Rician distribution of noisy MRI data. Magnetic
       Resonance in Medicine 34, 910-914. doi:10.1002/mrm.1910340618
"""

from functools import cache
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from burnish.core.arrays import Doubles
from burnish.noise.curves import Curve, VarianceTable

_FLOOR = np.sqrt(np.pi / 2)  # the mean magnitude with no signal, in sigmas


@cache
def _amplitudes_and_means() -> tuple[Doubles, Doubles]:
    """A table of true amplitudes and their mean magnitudes, both in sigmas."""
    amplitude = np.concatenate([np.linspace(0, 4, 21), np.geomspace(4.5, 300, 24)])
    half = amplitude**2 / 4
    laguerre = (1 + 2 * half) * scipy.special.i0e(half) + 2 * half * scipy.special.i1e(half)
    return amplitude, _FLOOR * laguerre


def rician_curve(sigma: float) -> VarianceTable:
    """The variance of the magnitude against its mean."""
    amplitude, mean = _amplitudes_and_means()
    variance = 2 + amplitude**2 - mean**2
    return VarianceTable(tuple((sigma * mean).tolist()), tuple((sigma**2 * variance).tolist()))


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
