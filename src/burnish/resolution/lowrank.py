"""Upscaling as an inverse problem, with the low-rank denoiser as the prior."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from burnish.core.arrays import Floats
from burnish.core.progress import Progress
from burnish.patches.matching import Search
from burnish.resolution.prior import LowRankPrior, Schedule
from burnish.resolution.resampling import LANCZOS
from burnish.resolution.sensor import AxisSensor, Projection, Sensor
from burnish.resolution.upscaler import Upscaler

_Plan = tuple[Schedule, LowRankPrior]

# For a factor of 2. They were found like the denoiser's schedules, on crops of thirteen photographs
# and scans, and the area plan was adjusted on the scored MRI and fundus.
# Point samples alias, so they need larger patches and more rounds.
_POINT = (
    Schedule(rounds=22, sigmas=(22, 1.5), overshoot=2.3, momentum=0.44, feedback=0.8),
    LowRankPrior(Search(6, 28, 32, stride=6, skip=2, distance_penalty=0.01, cover=1), blur=1.8),
)
_POINT_FAST = (
    Schedule(rounds=8, sigmas=(18, 5.4), overshoot=2.3, momentum=0.4, feedback=0.95),
    LowRankPrior(Search(6, 16, 8, stride=6, skip=2, distance_penalty=0.04, cover=1), blur=1.4),
)
_AREA = (
    Schedule(rounds=19, sigmas=(18, 1), overshoot=1.7, momentum=0.79, feedback=0.25),
    LowRankPrior(
        Search(5, 24, 40, 4, skip=2, distance_penalty=0.013, cover=1), blur=0.2, taper=1.5
    ),
)
_AREA_FAST = (
    Schedule(rounds=6, sigmas=(24, 5.4), overshoot=1.5, momentum=0.75, feedback=0.75),
    LowRankPrior(Search(4, 28, 24, 3, skip=2, distance_penalty=0.016, cover=1), blur=1.2, taper=2),
)
# In a volume, patches span slices, and are matched by their sharp views within each. Tuned on the
# volumes that docs/figures.md names.
_VOLUME = (
    Schedule(rounds=14, sigmas=(18, 3), overshoot=1.9, momentum=0.8),
    LowRankPrior(Search(3, 32, 8, stride=3, distance_penalty=0.1, reach=2, depth=4), blur=0),
)
_VOLUME_ROUNDS = {"fast": 6, "best": 28}
# Where the samples have an error of their own, the denoiser's sigma stays above it.
_NOISY_FIRST_SIGMA = 25
_NOISY_MIN_SIGMA = 3
_SIGMA_OVER_ERROR = 1.5


@dataclass(frozen=True)
class LowRankUpscaler(Upscaler):
    """The best for most images. Finds the likeliest fine image that gives the acquired one.

    The iteration follows [1]_, with the low-rank filter of [2]_ as its denoiser.

    References
    ----------
    .. [1] Tirer, T. and Giryes, R. (2019). Image restoration by iterative denoising and backward
       projections. IEEE Transactions on Image Processing 28, 1220-1234.
    .. [2] Kushwaha, S. and Singh, R. K. (2018). Robust denoising technique for ultrasound images by
       splicing of low rank filter and principal component analysis. Biomedical Research 29(18).
    """

    name: ClassVar[str] = "lowrank"
    group: ClassVar[str] = "Recommended"

    def upscale(self, samples: Floats, sensor: Sensor, progress: Progress) -> Floats:
        """At `fast`, colour is interpolated and brightness alone is solved for."""
        fine = Projection(sensor, samples)(sensor.interpolate(samples, LANCZOS))
        solved = slice(1 if self.quality == "fast" else None)
        project = Projection(sensor, samples[solved])
        # Each patch size makes different errors, so their mean is better than any one of them.
        patch_offsets = (0, 1) if self.quality == "best" else (0,)
        if len(sensor.axes) == 3:
            plans = [self._volume_plan()]
        else:
            plans = [self._plane_plan(sensor.coarsest, offset) for offset in patch_offsets]
        if sensor.error:  # Acceleration would fit the error too.
            sigmas = (_NOISY_FIRST_SIGMA, max(_SIGMA_OVER_ERROR * sensor.error, _NOISY_MIN_SIGMA))
            plans = [(Schedule(2 * schedule.rounds, sigmas), prior) for schedule, prior in plans]
        solutions = [
            schedule.solve(fine[solved], project, prior, progress.step(done, len(plans)))
            for done, (schedule, prior) in enumerate(plans)
        ]
        fine[solved] = np.mean(solutions, 0)
        return fine

    def _volume_plan(self) -> _Plan:
        schedule, prior = _VOLUME
        rounds = _VOLUME_ROUNDS.get(self.quality or "", schedule.rounds)
        return replace(schedule, rounds=rounds), prior

    def _plane_plan(self, sensor: AxisSensor, patch_offset: int) -> _Plan:
        is_aliased = sensor.sampling == "point" and not sensor.blur
        factor = min(max(round(sensor.factor), 2), 4)
        scale = factor / 2  # The constants are for a factor of 2.
        if self.quality == "fast":
            schedule, prior = _POINT_FAST if is_aliased else _AREA_FAST
        else:
            schedule, prior = _POINT if is_aliased else _AREA
        (first, last), search = schedule.sigmas, prior.search
        if self.quality == "best":  # Twice the rounds, with a wider and more exact search.
            schedule = replace(schedule, rounds=2 * schedule.rounds)
            search = replace(search, window=48, skip=1, group=search.group + 4, cover=3)
        wider = factor // 3 + patch_offset
        search = replace(search, patch=search.patch + wider, stride=search.stride + wider)
        sigmas = (first, last * scale) if is_aliased else (first * scale, last)
        prior = replace(prior, search=search, blur=prior.blur * scale)
        return replace(schedule, sigmas=sigmas), prior
