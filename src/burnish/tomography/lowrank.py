"""Statistically weighted iterative reconstruction, with the patch filter as its prior.

Each round filters the slices, and then moves them towards the rays.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from burnish.core.arrays import Floats
from burnish.core.progress import Progress
from burnish.patches.matching import Search
from burnish.resolution.prior import LowRankPrior, Schedule
from burnish.tomography.angles import missing_wedge
from burnish.tomography.geometry import Rays
from burnish.tomography.ray_fit import RayFit
from burnish.tomography.support import middle_disc, side_for_object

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
# 360 views and 1,000 to 1,000,000 photons a ray, and the first sigma against noise on those of
# benchmarks/tomography.py too. Against noise alone, patches are sought close by, since distant ones
# match by their noise and draw wrinkles.
FOR_NOISE = Plan(Search(4, group=32, window=12, stride=4, distance_penalty=0.03), (1.5, 0.22), 0.7)
FOR_STREAKS = Plan(
    Search(5, group=20, window=16, stride=5, distance_penalty=0.003), (1, 0.15), 0.9, streaks=0.1
)
# At coarse scales, chosen on discs with holes and on the Helsinki scan. A momentum of 0.8 diverges.
_FOR_WEDGE = FOR_STREAKS._replace(sigmas=(1, 1), streaks=0.2, momentum=0.6, least_noise=0.03)
_COARSEST = 30  # columns
_COARSE_ROUNDS = 3  # times those of the next finer scale
_COARSE_SHARE = _COARSE_ROUNDS / 4  # of the time, since a coarser scale has a quarter of the pixels
_IN_STACK = {"patch": 3, "stride": 3, "window": 8, "depth": 3, "reach": 1}
_START_BLUR = 0.7  # pixels. The first step restores as much of this as the rays support.
_START_ERROR = 0.12
# The best sigma grows more slowly than the noise: as its power of 3/4, about this share of the
# contrast.
_PIVOT_NOISE = 0.06
_RUNS = 16  # of columns in a view, whose means show the sign of the object
_NEGATIVE_SIGMAS = 5
_FRINGES = 0.1  # of the darkest run, by which refraction or a poor flat can take one below zero
_EDGE_ERROR = 0.06  # A ray that grazes an edge is wrong by this share of the bend in its view.
_NOISE_BEND = 36  # variances, which the squared bend of noise alone seldom exceeds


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
        more, earlier = _COARSE_ROUNDS * rounds, progress.part(0, _COARSE_SHARE)
        coarse = _whole_object(rays.binned(), direct, _FOR_WEDGE, more, earlier)
        start, progress = _doubled(coarse, side), progress.part(_COARSE_SHARE, 1)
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
    if rays.variance is None:
        return start
    is_positive = _is_positive(rays.views, rays.variance)
    if not (contrast := _contrast(start if is_positive else abs(start))) > 0:
        return start
    # In units of the contrast, no product leaves the range of float32.
    views, count = rays.views / contrast, rays.views.shape[1]
    variance = rays.variance / contrast**2 + plan.least_noise**2 * count
    through_object = np.maximum(views if is_positive else abs(views), np.finfo(np.float32).eps)
    noise = float(np.sqrt(np.average(variance, weights=through_object) / count))  # that of FBP
    first, last = np.multiply(plan.sigmas, noise**0.75 * _PIVOT_NOISE**0.25).tolist()
    variance += _grazing_variance(views, variance)
    projector_for = cache(lambda geometry: geometry.projector(views.shape[2], start.shape[1]))
    fits = [
        RayFit(row, its_variance, geometry, projector_for(geometry), start.shape[1])
        for row, its_variance, geometry in zip(views, variance, rays.geometries, strict=True)
    ]

    def towards_rays(slices: Floats, sigma: float) -> Floats:
        # Attenuation is never negative, which says much about the views that are missing.
        slices = np.maximum(slices[0], 0) if plan.streaks and is_positive else slices[0]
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


def _is_positive(views: Floats, variance: Floats) -> bool:
    """Whether the rays allow a slice that is nowhere negative, unlike those of phase shifts."""
    run = max(views.shape[2] // _RUNS, 1)
    mean, noise = (ndimage.uniform_filter1d(each, run) for each in (views, variance))
    return bool(
        (mean + _NEGATIVE_SIGMAS * np.sqrt(abs(noise) / run)).min() >= -_FRINGES * mean.max()
    )


def _grazing_variance(views: Floats, variance: Floats) -> Floats:
    bend = ndimage.correlate1d(views, [1, -2, 1], mode="nearest")
    return np.asarray(_EDGE_ERROR**2 * np.maximum(bend**2 - _NOISE_BEND * variance, 0))


def _contrast(slices: Floats) -> float:
    """The attenuation of the denser matter, however little of the slice it fills."""
    matter = np.maximum(slices[:, ::2, ::2], 0).astype(float)
    return float((matter**3).sum() / max((matter**2).sum(), np.finfo(float).tiny))
