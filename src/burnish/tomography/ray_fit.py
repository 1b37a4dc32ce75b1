"""The iteration's step towards the rays, each of which counts by its own noise.

With A the projector, y the rays, V their covariance and z the filtered slice, whose error has the
variance t, the likeliest slice is

    x = z + A' u,  where  (A A' + V / t) u = y - A z.

A A' blurs each view by about 1 / |f|, so FBP's ramp filter nearly inverts it. One step of steepest
descent with that filter is enough in a round, because u carries over to the next.
"""

import numpy as np
from scipy import fft, ndimage

from burnish.core.arrays import Floats
from burnish.tomography.angles import view_weights
from burnish.tomography.geometry import Geometry, Projecting
from burnish.tomography.support import disc

# All were chosen by trial, on the scans that `lowrank` names.
# Columns are too coarse for a sharp edge, and fitting its aliasing would draw ripples. That error
# is taken for noise of this sigma in the slice at Nyquist's frequency, falling as sin(pi f)^3.
_ALIASING = 0.07
_ALIASING_TAPS = np.array([-1, 6, -15, 20, -15, 6, -1]) / 64
_VARIANCE_LEVELS = 3  # that each get a ramp filter of their own
_LOWEST_FREQUENCY = 0.4  # cycles across the slice, below which A A' grows no more
_VIEW_OVERLAP = 0.3  # of a view's own response, which its neighbours add at any frequency


class RayFit:
    """The step towards the rays of one detector row."""

    def __init__(
        self, views: Floats, variance: Floats, geometry: Geometry, projector: Projecting, side: int
    ) -> None:
        self._views, self._variance, self._projector = views, variance, projector
        self._support = disc(side)
        self._period = 2 * fft.next_fast_len(views.shape[1], real=True)
        frequencies = fft.rfftfreq(self._period)
        per_radian = len(views) / view_weights(geometry.angles).sum()
        blur = per_radian / np.maximum(frequencies, _LOWEST_FREQUENCY / side) + _VIEW_OVERLAP * side
        self._response = (blur * np.sinc(frequencies) ** 2).astype(np.float32)
        self._aliasing = _ALIASING**2 * len(views)
        self._aliasing_spectrum = (self._aliasing * np.sin(np.pi * frequencies) ** 6).astype("f4")
        # A ray is shared between the two levels of variance that are nearest to its own.
        logs = np.log(variance)
        low, high = np.quantile(logs[:, ::4], (0.02, 0.99)).tolist()
        self._levels = np.exp(np.linspace(low, high, _VARIANCE_LEVELS)).tolist()
        self._places = np.clip((logs - low) / max(high - low, 1e-3), 0, 1) * (_VARIANCE_LEVELS - 1)
        self.forget()

    def forget(self) -> None:
        """Start the next step afresh."""
        self._dual = np.zeros_like(self._views)
        self._correction = np.zeros(self._support.shape, np.float32)

    def __call__(self, filtered: Floats, error: float) -> Floats:
        """The slice that best agrees with the rays and with one that has this error."""
        filtered = filtered * self._support
        residual = self._views - self._projector.project(filtered + self._correction)
        residual -= self._covariance_times(self._dual) / error**2
        direction = self._ramp_filtered(residual, error)
        change = self._projector.back_project(direction) * self._support
        from_noise = (direction * self._covariance_times(direction)).sum(dtype=float) / error**2
        curvature = np.square(change).sum(dtype=float) + from_noise
        if curvature > 0:
            length = float((residual * direction).sum(dtype=float) / curvature)
            self._dual += length * direction
            self._correction += length * change
        return np.asarray(filtered + self._correction)

    def _covariance_times(self, rays: Floats) -> Floats:
        aliased = ndimage.correlate1d(rays, self._aliasing * _ALIASING_TAPS, mode="constant")
        return np.asarray(self._variance * rays + aliased)

    def _ramp_filtered(self, residual: Floats, error: float) -> Floats:
        """About `(A A' + V / t)^-1` times the residual: a ramp that levels off for noisy rays."""
        total = np.zeros_like(residual)
        for index, level in enumerate(self._levels):
            share = np.sqrt(np.maximum(1 - abs(self._places - index), 0))
            spectra = fft.rfft(share * residual, self._period)
            spectra *= 1 / (self._response + (level + self._aliasing_spectrum) / error**2)
            total += share * fft.irfft(spectra)[:, : residual.shape[1]]
        return total
