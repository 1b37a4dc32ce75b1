"""`y = DHx` solved with the low-rank denoiser as the prior."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from burnish.core.arrays import Floats
from burnish.core.progress import Progress
from burnish.patches.matching import Search
from burnish.resolution.prior import LowRankPrior, Schedule
from burnish.resolution.resampling import LANCZOS
from burnish.resolution.sensor import Projection, Sensor
from burnish.resolution.upscaler import Upscaler

# Point samples alias, which takes larger patches and groups to see through.
_POINT = Schedule(40, (22, 2), 1.9, 0.3, 0.8), LowRankPrior(Search(6, 36, 32, 6, nearness=0.01))
_AREA = Schedule(44, (15, 1), 1.5, 0.8), LowRankPrior(Search(5, 24, 48, 5, nearness=0.03), 1.5)


@dataclass(frozen=True)
class LowRankUpscaler(Upscaler):
    """The best for most images. Finds the likeliest fine image that gives the acquired one."""

    name: ClassVar[str] = "lowrank"
    group: ClassVar[str] = "Recommended"

    def upscale(self, samples: Floats, sensor: Sensor, progress: Progress) -> Floats:
        """At `fast`, colour is interpolated and brightness alone is solved for."""
        fine = Projection(sensor, samples)(sensor.interpolate(samples, LANCZOS))
        solved = slice(1 if self.quality == "fast" else None)
        project = Projection(sensor, samples[solved])
        # Other patch sizes err in other ways, so their mean is better than any.
        plans = [self._plan(sensor, n) for n in ((-1, 0, 1, 2) if self.quality == "best" else (0,))]
        solutions = [
            schedule.solve(fine[solved], project, prior, progress.step(done, len(plans)))
            for done, (schedule, prior) in enumerate(plans)
        ]
        fine[solved] = np.mean(solutions, 0)
        return fine

    def _plan(self, sensor: Sensor, wider: int) -> tuple[Schedule, LowRankPrior]:
        aliases, coarser = sensor.sampling == "point" and not sensor.blur, sensor.factor / 2
        schedule, prior = _POINT if aliases else _AREA
        (first, last), patch = schedule.sigmas, prior.search.patch + sensor.factor // 3 + wider
        search = replace(prior.search, patch=patch, stride=patch)
        if self.quality == "fast":
            search, first, last = replace(search, group=24, window=24, skip=2), 22, 2 * last
            schedule = replace(schedule, rounds=9, overshoot=1.9)
        sigmas = (first, last * coarser) if aliases else (first * coarser, last)
        if sensor.error:  # Speeding up would fit the error too.
            schedule, sigmas = Schedule(schedule.rounds, sigmas), (25, max(1.5 * sensor.error, 3))
        return replace(schedule, sigmas=sigmas), LowRankPrior(search, prior.blur * coarser)
