"""Statistically weighted iterative reconstruction, with the patch filter as its prior.

Each round filters the slices, and then moves them towards the rays. With A the projector, y the
rays, V their variance and z the filtered slice, whose error has the variance t, the likeliest
slice is

    x = z + A' u,  where  (A A' + V / t) u = y - A z.

A A' blurs each view by about 1 / |f|, so FBP's ramp filter nearly inverts it. One step of steepest
descent with that filter is enough in a round, because u carries over to the next.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from scipy import fft, ndimage

from burnish.core.arrays import Floats
from burnish.core.progress import Progress
from burnish.patches.matching import Search
from burnish.resolution.prior import LowRankPrior, Schedule
from burnish.tomography.angles import view_weights
from burnish.tomography.geometry import Geometry, Projecting, Rays
from burnish.tomography.support import disc, middle_disc, side_for_object

# All were chosen on simulated scans of an abdomen, a head and Shepp and Logan's phantom, with 40 to
# 360 views and 1,000 to 1,000,000 photons a ray.
_IN_PLANE = Search(patch=5, group=20, window=16, stride=5, distance_penalty=0.003)
_IN_STACK = replace(_IN_PLANE, patch=3, stride=3, window=12, depth=3, reach=1)
_START_BLUR = 0.9  # pixels. The first step restores as much of this as the rays support.
_START_ERROR = 0.12  # of the contrast
_STREAKS = 0.12  # of the contrast: the filter's first sigma where views are missing
_SIGMAS = (1.5, 0.28)  # the filter's first and last, over the slice's noise
_FILTERED_ERROR = 0.5  # the error of a filtered slice, over the filter's sigma
# The best sigma grows more slowly than the noise: as its power of 3/4, about this share of the
# contrast.
_PIVOT_NOISE = 0.06
_LEAST_NOISE = 0.004  # of the contrast. Pixels describe no object more exactly.
_VARIANCE_LEVELS = 3  # that each get a ramp filter of their own
_LOWEST_FREQUENCY = 0.4  # cycles across the slice, below which A A' grows no more
_VIEW_OVERLAP = 0.3  # of a view's own response, which its neighbours add at any frequency


def solved(
    rays: Rays,
    direct: Callable[[Rays, int, Progress], Floats],
    rounds: int,
    progress: Progress,
    *,
    streaky: bool,
) -> Floats:
    """A `direct` method's slices without their noise, and if they are `streaky`, their streaks."""
    side = side_for_object(rays.views, rays.geometries[0].center)
    start = direct(rays, side, progress.part(0, 1 / rounds))
    slices = _iterated(rays, start, rounds, streaky, progress.part(1 / rounds, 1))
    return middle_disc(slices, rays.views.shape[2])


def _iterated(rays: Rays, start: Floats, rounds: int, streaky: bool, progress: Progress) -> Floats:
    start = ndimage.gaussian_filter(start, _START_BLUR, axes=(1, 2))
    if rays.variance is None or not (contrast := _contrast(start)) > 0:
        return start
    # In units of the contrast, no product leaves the range of float32.
    views, count = rays.views / contrast, rays.views.shape[1]
    variance = rays.variance / contrast**2 + _LEAST_NOISE**2 * count
    through_object = np.maximum(views, np.finfo(np.float32).eps)
    noise = float(np.sqrt(np.average(variance, weights=through_object) / count))  # that of FBP
    first, last = np.multiply(_SIGMAS, noise**0.75 * _PIVOT_NOISE**0.25).tolist()
    projector_for = cache(lambda geometry: geometry.projector(views.shape[2], start.shape[1]))
    fits = [
        _RayFit(*row, geometry, projector_for(geometry), start.shape[1])
        for *row, geometry in zip(views, variance, rays.geometries, strict=True)
    ]

    def towards_rays(slices: Floats, sigma: float) -> Floats:
        # Attenuation is never negative, which says much about the views that are missing.
        slices = np.maximum(slices[0], 0) if streaky else slices[0]
        fitted = np.empty_like(slices)
        for row, fit in enumerate(fits):
            progress(0)
            fitted[row] = fit(slices[row], _FILTERED_ERROR * sigma)
        return fitted[None]

    begun = towards_rays(start[None] / contrast, _START_ERROR / _FILTERED_ERROR)
    for fit in fits:
        fit.forget()
    schedule = Schedule(rounds, (max(first, _STREAKS) if streaky else first, last))
    prior = LowRankPrior(_IN_STACK if len(start) >= _IN_STACK.depth else _IN_PLANE, blur=0)
    return np.asarray(schedule.solve(begun, towards_rays, prior, progress)[0] * contrast)


def _contrast(slices: Floats) -> float:
    """The attenuation of the denser matter, however little of the slice it fills."""
    matter = np.maximum(slices[:, ::2, ::2], 0).astype(float)
    return float((matter**3).sum() / max((matter**2).sum(), np.finfo(float).tiny))


class _RayFit:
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
        filtered, noise = filtered * self._support, self._variance / error**2
        residual = self._views - self._projector.project(filtered + self._correction)
        residual -= noise * self._dual
        direction = self._ramp_filtered(residual, error)
        change = self._projector.back_project(direction) * self._support
        curvature = np.square(change).sum(dtype=float) + (noise * direction**2).sum(dtype=float)
        if curvature > 0:
            length = float((residual * direction).sum(dtype=float) / curvature)
            self._dual += length * direction
            self._correction += length * change
        return np.asarray(filtered + self._correction)

    def _ramp_filtered(self, residual: Floats, error: float) -> Floats:
        """About `(A A' + V / t)^-1` times the residual: a ramp that levels off for noisy rays."""
        total = np.zeros_like(residual)
        for index, level in enumerate(self._levels):
            share = np.sqrt(np.maximum(1 - abs(self._places - index), 0))
            spectra = fft.rfft(share * residual, self._period)
            spectra *= 1 / (self._response + level / error**2)
            total += share * fft.irfft(spectra)[:, : residual.shape[1]]
        return total
