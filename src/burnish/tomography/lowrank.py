"""Statistically weighted iterative reconstruction, with the patch filter as its prior.

Each round filters the slices, and then moves them towards the rays. With A the projector, y the
rays, V their covariance and z the filtered slice, whose error has the variance t, the likeliest
slice is

    x = z + A' u,  where  (A A' + V / t) u = y - A z.

A A' blurs each view by about 1 / |f|, so FBP's ramp filter nearly inverts it. One step of steepest
descent with that filter is enough in a round, because u carries over to the next.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from burnish.core.arrays import Floats
from burnish.core.progress import Progress
from burnish.patches.matching import Search
from burnish.resolution.prior import LowRankPrior, Schedule
from burnish.tomography.angles import missing_wedge, view_weights
from burnish.tomography.geometry import Geometry, Projecting, Rays
from burnish.tomography.support import disc, middle_disc, side_for_object

Direct = Callable[[Rays, int, Progress], Floats]


class Plan(NamedTuple):
    """The settings of the iteration. Sigmas and errors are shares of the slice's contrast."""

    search: Search
    sigmas: tuple[float, float]
    """The filter's first and last, over the slice's noise."""
    error: float
    """That of a filtered slice, over the filter's sigma."""
    streaks: float = 0.0
    """The least first sigma: what missing views leave in the start."""
    momentum: float = 0.0
    least_noise: float = 0.012
    """Pixels describe no object more exactly, and fitting the rays beyond that draws moire."""


# All were chosen on simulated scans of an abdomen, a head and Shepp and Logan's phantom, with 40 to
# 360 views and 1,000 to 1,000,000 photons a ray. Against noise alone, patches are sought close by,
# since distant ones match by their noise and draw wrinkles.
FOR_NOISE = Plan(Search(4, group=32, window=12, stride=4, distance_penalty=0.03), (1, 0.22), 0.7)
FOR_STREAKS = Plan(
    Search(5, group=20, window=16, stride=5, distance_penalty=0.003), (1, 0.15), 0.9, streaks=0.1
)
# At coarse scales. With a momentum of 0.9 the iteration diverges on real scans.
_FOR_WEDGE = FOR_STREAKS._replace(streaks=0.2, momentum=0.6, least_noise=0.03)
_COARSEST = 30  # columns
_COARSE_ROUNDS = 2  # times those of the next finer scale
_IN_STACK = {"patch": 3, "stride": 3, "window": 8, "depth": 3, "reach": 1}
_START_BLUR = 0.7  # pixels. The first step restores as much of this as the rays support.
_START_ERROR = 0.12
# The best sigma grows more slowly than the noise: as its power of 3/4, about this share of the
# contrast.
_PIVOT_NOISE = 0.06
# Columns are too coarse for a sharp edge, and fitting its aliasing would draw ripples. That error
# is taken for noise of this sigma in the slice at Nyquist's frequency, falling as sin(pi f)^3.
_ALIASING = 0.07
_ALIASING_TAPS = np.array([-1, 6, -15, 20, -15, 6, -1]) / 64
_EDGE_ERROR = 0.06  # A ray that grazes an edge is wrong by this share of the bend in its view.
_NOISE_BEND = 36  # variances, which the squared bend of noise alone seldom exceeds
_VARIANCE_LEVELS = 3  # that each get a ramp filter of their own
_LOWEST_FREQUENCY = 0.4  # cycles across the slice, below which A A' grows no more
_VIEW_OVERLAP = 0.3  # of a view's own response, which its neighbours add at any frequency


def solved(rays: Rays, direct: Direct, plan: Plan, rounds: int, progress: Progress) -> Floats:
    """The slices that the iteration makes of a `direct` method's, as wide as the detector."""
    return middle_disc(_whole_object(rays, direct, plan, rounds, progress), rays.views.shape[2])


def _whole_object(
    rays: Rays, direct: Direct, plan: Plan, rounds: int, progress: Progress
) -> Floats:
    """A wedge spoils shapes far larger than a patch, so it is filled at coarser scales first."""
    width, geometry = rays.views.shape[2], rays.geometries[0]
    side = side_for_object(rays.views, geometry.center)
    if plan.streaks and missing_wedge(geometry.angles) and width >= 2 * _COARSEST:
        more = _COARSE_ROUNDS * rounds
        coarse = _whole_object(rays.binned(), direct, _FOR_WEDGE, more, progress.part(0, 0.5))
        start, progress = _doubled(coarse, side), progress.part(0.5, 1)
    else:
        start = direct(rays, side, progress.part(0, 1 / rounds))
        progress = progress.part(1 / rounds, 1)
    return _iterated(rays, start, plan, rounds, progress)


def _doubled(slices: Floats, side: int) -> Floats:
    """The attenuation per pixel, for pixels of half the size about the same middle."""
    places = (np.indices((side, side)) - (side - 1) / 2) / 2 + (slices.shape[1] - 1) / 2
    return np.array([ndimage.map_coordinates(each, places, order=1) / 2 for each in slices])


def _iterated(rays: Rays, start: Floats, plan: Plan, rounds: int, progress: Progress) -> Floats:
    start = ndimage.gaussian_filter(start, _START_BLUR, axes=(1, 2))
    if rays.variance is None or not (contrast := _contrast(start)) > 0:
        return start
    # In units of the contrast, no product leaves the range of float32.
    views, count = rays.views / contrast, rays.views.shape[1]
    variance = rays.variance / contrast**2 + plan.least_noise**2 * count
    through_object = np.maximum(views, np.finfo(np.float32).eps)
    noise = float(np.sqrt(np.average(variance, weights=through_object) / count))  # that of FBP
    first, last = np.multiply(plan.sigmas, noise**0.75 * _PIVOT_NOISE**0.25).tolist()
    variance += _grazing_variance(views, variance)
    projector_for = cache(lambda geometry: geometry.projector(views.shape[2], start.shape[1]))
    fits = [
        _RayFit(row, its_variance, geometry, projector_for(geometry), start.shape[1])
        for row, its_variance, geometry in zip(views, variance, rays.geometries, strict=True)
    ]

    def towards_rays(slices: Floats, sigma: float) -> Floats:
        # Attenuation is never negative, which says much about the views that are missing.
        slices = np.maximum(slices[0], 0) if plan.streaks else slices[0]
        fitted = np.empty_like(slices)
        for row, fit in enumerate(fits):
            progress(0)
            fitted[row] = fit(slices[row], plan.error * sigma)
        return np.asarray(fitted[None])

    begun = towards_rays(start[None] / contrast, _START_ERROR / plan.error)
    for fit in fits:
        fit.forget()
    schedule = Schedule(rounds, (max(first, plan.streaks), last), momentum=plan.momentum)
    search = replace(plan.search, **_IN_STACK) if len(start) >= _IN_STACK["depth"] else plan.search
    prior = LowRankPrior(search, blur=0)
    return np.asarray(schedule.solve(begun, towards_rays, prior, progress)[0] * contrast)


def _grazing_variance(views: Floats, variance: Floats) -> Floats:
    bend = ndimage.correlate1d(views, [1, -2, 1], mode="nearest")
    return np.asarray(_EDGE_ERROR**2 * np.maximum(bend**2 - _NOISE_BEND * variance, 0))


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
