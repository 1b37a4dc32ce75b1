"""Variance-stabilising transforms, which give noise a sigma of 1, and their unbiased inverses."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import float_type
from burnish.noise.curves import Curve, VarianceLaw
from burnish.simd.compiler import kernel

Values = NDArray[Any]
_KNOTS = 256  # a power of two, for the bisection
_RUN = 256  # values that are interpolated together
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(7)


class Stabiliser(Protocol):
    """A variance-stabilising transform and its inverse."""

    def forward(self, values: Values) -> Values:
        """Observed values, in units of their noise."""

    def inverse(self, estimate: Values) -> Values:
        """The expected observed value, given the expected value of `forward`."""


def stabiliser(curve: Curve, values: Values) -> Stabiliser:
    """The transform for a curve. It need only serve the range of `values`."""
    if isinstance(curve, VarianceLaw) and len(curve.coefficients) == 1:
        return ConstantStabiliser(float(np.sqrt(curve.coefficients[0])))
    if isinstance(curve, VarianceLaw) and len(curve.coefficients) == 2:
        at_origin, gain = curve.coefficients
        return Anscombe(gain, curve.origin - at_origin / gain, curve.least / gain**2)
    return IntegralStabiliser.of(curve, float(values.min()), float(values.max()))


@dataclass(frozen=True)
class ConstantStabiliser:
    """For noise whose sigma is constant."""

    sigma: float

    def forward(self, values: Values) -> Values:
        """Divide by sigma."""
        return values / self.sigma

    def inverse(self, estimate: Values) -> Values:
        """Multiply by sigma."""
        return estimate * self.sigma


@dataclass(frozen=True)
class Anscombe:
    """For variance that is linear in intensity, where `(values - zero) / gain` acts as counts.

    References
    ----------
    .. [1] Anscombe, F. J. (1948). The transformation of Poisson, binomial and negative-binomial
           data. Biometrika 35, 246-254. doi:10.1093/biomet/35.3-4.246
    .. [2] Mäkitalo, M. and Foi, A. (2011). A closed-form approximation of the exact unbiased
           inverse of the Anscombe variance-stabilizing transformation. IEEE Transactions on Image
           Processing 20, 2697-2698. doi:10.1109/TIP.2011.2121085
    """

    gain: float
    zero: float
    least: float
    """The count below which the variance falls no further, and the transform is a straight line."""

    def forward(self, values: Values) -> Values:
        """`2 sqrt(counts + 3/8)`."""
        counts = (values - self.zero) / self.gain
        root = np.sqrt(np.maximum(counts, self.least) + 3 / 8)
        return np.asarray(2 * root + np.minimum(counts - self.least, 0) / root)

    def inverse(self, estimate: Values) -> Values:
        """Mäkitalo and Foi's closed-form approximation of the exact unbiased inverse."""
        knee = float(2 * np.sqrt(self.least + 3 / 8))
        t = np.maximum(estimate, knee)
        root = np.float32(1.5**0.5)
        counts = t * t / 4 - 1 / 8 + (root / 4 - (11 / 8 - 5 / 8 * root / t) / t) / t
        if self.least:  # Only read noise goes below the knee; plain counts stop at zero.
            counts += np.minimum(estimate - knee, 0) * (knee / 2)
        return np.asarray(counts * self.gain + self.zero)


@dataclass(frozen=True)
class IntegralStabiliser:
    """For any curve: the integral of `1 / sigma`, at knots."""

    observed: Values
    stabilised: Values
    expected: Values

    @classmethod
    @lru_cache(16)  # Measuring a tile's noise and filtering it need the same one.
    def of(cls, curve: Curve, low: float, high: float) -> IntegralStabiliser:
        """Knots are dense where the noise is least, and reach well past the values."""
        probes = np.linspace(low, high, 64)
        quietest = probes[np.argmin(curve(probes))]
        reach = high - low + 10 * np.sqrt(curve(probes).max())
        step = max(float(np.sqrt(curve(quietest))), reach * 1e-6, 1e-150)
        observed = quietest + step * np.sinh(np.linspace(-1, 1, _KNOTS) * np.arcsinh(reach / step))
        sigmas = np.maximum(np.sqrt(curve((observed[1:] + observed[:-1]) / 2)), step)
        stabilised = np.concatenate([[0], np.cumsum(np.diff(observed) / sigmas)])
        # Averaging the algebraic inverse over unit noise removes the bias of its curvature.
        shifted = np.interp(stabilised[:, None] + _NODES, stabilised, observed)
        return cls(observed, stabilised, np.average(shifted, 1, _WEIGHTS))

    def forward(self, values: Values) -> Values:
        """Interpolate between knots."""
        return _interpolated(values, self.observed, self.stabilised)

    def inverse(self, estimate: Values) -> Values:
        """Interpolate between knots."""
        return _interpolated(estimate, self.stabilised, self.expected)


def _interpolated(values: Values, knots: Values, results: Values) -> Values:
    """`np.interp`, five times faster on noisy pixels, where NumPy's search guesses wrong."""
    flat, slopes = values.astype(float_type(values)).ravel(), np.diff(results)
    slopes /= np.maximum(np.diff(knots), 1e-300)
    _interpolate(flat, knots, results, slopes, np.empty(_RUN, np.uintp))
    return flat.reshape(values.shape)


@kernel
def _interpolate(
    values: Values, knots: Values, results: Values, slopes: Values, at: Values
) -> None:
    """A run of values is bisected together, so that no load has to wait for the one before."""
    for start in range(0, len(values), _RUN):
        run = values[start : start + _RUN]
        for index in range(len(run)):
            at[index] = 0
        for step in (128, 64, 32, 16, 8, 4, 2, 1):
            for index in range(len(run)):
                above = at[index] + np.uintp(step)
                at[index] += np.uintp(step) * np.uintp(knots[above] < run[index])
        for index in range(len(run)):
            value, knot = min(max(run[index], knots[0]), knots[-1]), at[index]
            run[index] = results[knot] + (value - knots[knot]) * slopes[knot]
