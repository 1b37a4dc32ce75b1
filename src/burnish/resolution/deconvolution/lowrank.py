"""Deconvolution with the low-rank denoiser: the mean of two estimates that err in opposite ways.

Richardson-Lucy on the denoised image is right about fine texture, but its edges are soft and ring.
With the denoiser as a prior, edges and spots are sharp, but texture turns into facets. Their mean
is about as good as the better one wherever they differ, and often better than both.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from burnish.core.arrays import Floats
from burnish.core.progress import Progress
from burnish.denoising.lowrank import LowRank
from burnish.denoising.pipeline import Denoising
from burnish.patches.matching import Search
from burnish.resolution.deconvolution.data_step import DataStep
from burnish.resolution.deconvolution.deconvolver import Deconvolver, Observation
from burnish.resolution.deconvolution.richardson_lucy import best_iterations, richardson_lucy
from burnish.resolution.prior import LowRankPrior, Schedule


class _Plan(NamedTuple):
    rounds: int
    search: Search
    doubt: float
    """An estimate's error variance, over the variance that the denoiser is told."""
    first_sigma: float
    """The denoiser's first noise level, as a share of the image's range."""
    last_sigma: float
    """Its last, in units of the image's noise."""
    most_iterations: int
    """Of Richardson-Lucy, which bounds the time."""


# By the number of axes. These and the next were tuned on the scenes that docs/figures.md names.
_PLANS = {
    2: _Plan(8, Search(5, 24, 24, stride=4, distance_penalty=0.01), 3.3, 0.2, 0.7, 60),
    3: _Plan(
        5, Search(4, 24, 10, stride=4, distance_penalty=0.01, reach=1, depth=3), 5, 0.15, 1, 25
    ),
}
_OVERSHOOT, _MOMENTUM = 1.8, 0.3
_LONGER, _EXTRA = 1.4, 2.5  # A denoised image bears this many times the iterations, plus these.
_FLUX_SIGMA = 16  # pixels: wider than any detail that deconvolution moves light across


@dataclass(frozen=True)
class LowRankDeconvolver(Deconvolver):
    """The best for most images. Sharpens as far as the noise allows, and removes that noise.

    It is the mean of Richardson-Lucy on the denoised image, and of the iteration of [1]_. Both use
    the low-rank filter of [2]_. At `fast` it is the first alone.

    References
    ----------
    .. [1] Tirer, T. and Giryes, R. (2019). Image restoration by iterative denoising and backward
       projections. IEEE Transactions on Image Processing 28, 1220-1234.
    .. [2] Kushwaha, S. and Singh, R. K. (2018). Robust denoising technique for ultrasound images by
       splicing of low rank filter and principal component analysis. Biomedical Research 29(18).
    """

    name: ClassVar[str] = "lowrank"
    group: ClassVar[str] = "Recommended"
    keeps_background: ClassVar[bool] = True

    def iterations_for(self, crop: Observation) -> int:
        """More than the noisy image would bear."""
        most = _PLANS[crop.pixels.ndim].most_iterations * (3 if self.quality == "best" else 1)
        return round(_LONGER * best_iterations(crop, round((most - _EXTRA) / _LONGER)) + _EXTRA)

    def deconvolve(self, seen: Observation, iterations: int, progress: Progress) -> NDArray[Any]:
        """The first estimate is also the start of the second."""
        least = max(seen.exposure.least, seen.exposure.background)
        seen = seen._replace(exposure=seen.exposure._replace(least=least))
        is_fast = self.quality == "fast"
        early = progress.part(0, 1 if is_fast else 0.4)
        denoised = self._denoised(seen, early.part(0, 0.4))
        scene = richardson_lucy(seen._replace(pixels=denoised), iterations, early.part(0.4, 1))
        if not is_fast:
            scene += self._with_prior(seen, denoised, scene, progress.part(0.4, 1))
            scene /= 2
        return seen.exposure.restored(_with_observed_flux(scene, seen), seen.pixels.dtype)

    def _denoised(self, seen: Observation, progress: Progress) -> NDArray[Any]:
        pixels = seen.pixels
        is_thorough = self.quality == "best" or (self.quality != "fast" and pixels.ndim == 2)
        denoising = Denoising(
            LowRank(quality="balanced" if is_thorough else "fast"), "ZYX"[-pixels.ndim :]
        )
        volume = pixels.reshape(1, -1, *pixels.shape[-2:])
        return denoising.estimate(volume, seen.noise, progress).reshape(pixels.shape)

    def _with_prior(
        self, seen: Observation, denoised: NDArray[Any], start: Floats, progress: Progress
    ) -> Floats:
        plan, exposure = _PLANS[denoised.ndim], seen.exposure
        if self.quality == "best":
            plan = plan._replace(rounds=plan.rounds * 2, search=replace(plan.search, stride=3))
        sigmas = max(plan.first_sigma * exposure.span, plan.last_sigma), plan.last_sigma
        schedule, prior = (
            Schedule(plan.rounds, sigmas, _OVERSHOOT, _MOMENTUM),
            LowRankPrior(plan.search, 0),
        )
        # Half of the noise is left in the data, and with it half of what the denoiser missed.
        data = DataStep(seen, (seen.pixels + denoised) / 2, denoised, start, plan.doubt, progress)
        solved = schedule.solve(data.estimate, data, prior, progress.part(0, 0.9))
        last = sigmas[1] * prior(solved / sigmas[1], plan.rounds, 0, progress.part(0.9, 1))
        return data.scene_with(last)


def _with_observed_flux(scene: Floats, seen: Observation) -> Floats:
    """The scene's window, scaled smoothly so that it gives as much light as was observed.

    Denoising square roots loses a little light, and cutting off negative values adds some.
    """
    blur, values = seen.blur, scene[seen.blur.window]
    ground = min(float(values.min()), 0) - 1

    def flux(pixels: Floats) -> Floats:
        light = ((pixels - ground) * blur.known).reshape(-1, *pixels.shape[-2:]).sum(0)
        return np.asarray(np.maximum(scipy.ndimage.gaussian_filter(light, _FLUX_SIGMA), 1e-6))

    ratio = flux(seen.exposure.scaled(seen.pixels)) / flux(blur(blur.scene_from(values)))
    return np.asarray(ground + (values - ground) * ratio)
