"""Geodesic distances between Gamma distributions, under the metric of an entropy.

The metric is minus the entropy's Hessian. For the density `f` of shape `a` and rate `b`, and an
order `q`, every entropy here is a function of `M`, the integral of `f ** q`. The approach is that
of [1]_, but the closed forms are our own derivation.

References
----------
.. [1] Góes, D. A. and Mascarenhas, N. D. A. (2020). Poisson denoising under a Bayesian nonlocal
       approach using geodesic distances with low-dose CT applications. Digital Signal Processing
       106, 102835. doi:10.1016/j.dsp.2020.102835
"""

from typing import Literal

import numpy as np
import scipy

from burnish.core.arrays import Doubles, Floats
from burnish.denoising.nonlocal_means.distances import Formula, PixelFeatures

Entropy = Literal["shannon", "renyi", "tsallis", "havrda-charvat", "arimoto"]


def gamma_features(shape: Floats, mean: Floats, entropy: Entropy, order: float) -> PixelFeatures:
    """Features whose distance is the squared geodesic between Gamma distributions."""
    if entropy == "shannon":
        # Fisher's metric is (trigamma(a) - 1 / a) da^2 + a (d ln mean)^2. The first factor is
        # close to 1 / (2 a^2), which makes it the hyperbolic plane's, whose geodesics are known.
        x, y = np.log(mean) * np.float32(0.5**0.5), shape**-0.5
        return PixelFeatures.of(Formula.HYPERBOLIC, x, y)
    aa, ab, bb = metric(shape.astype(float), shape / mean.astype(float), entropy, order)
    # From the logarithms of shape and rate to those of shape and mean, where it is near diagonal.
    entries = aa + 2 * ab + bb, -ab - bb, bb
    return PixelFeatures.of(Formula.QUADRATIC, np.log(shape), np.log(mean), *entries)


def metric(a: Doubles, b: Doubles, entropy: Entropy, q: float) -> tuple[Doubles, Doubles, Doubles]:
    """The metric's three entries, in the logarithms of shape and rate. Not for Shannon's."""
    escort = q * (a - 1) + 1  # the shape of f ** q
    # The covariance and the mean of the score under that distribution.
    covariance = (a**2 * scipy.special.zeta(2, escort), -a / q, escort / q**2)
    by_shape = a * (scipy.special.digamma(escort) - np.log(q) - scipy.special.digamma(a))
    by_rate = (q - 1) / q
    log_m = (q - 1) * np.log(b) + scipy.special.gammaln(escort) - q * scipy.special.gammaln(a)
    log_m -= escort * np.log(q)
    match entropy:
        case "renyi":
            scale, drift = q, 1 / (1 - q)
        case "tsallis":
            scale, drift = q * np.exp(log_m), 1
        case "havrda-charvat":
            scale, drift = q * np.exp(log_m) * (1 - q) / (2 ** (1 - q) - 1), 1
        case _:
            scale, drift = q * np.exp(log_m / q), 0
    outer = (by_shape**2, by_shape * by_rate, by_rate**2)
    aa, ab, bb = (scale * (c + drift * e) for c, e in zip(covariance, outer, strict=True))
    return aa, ab, bb
