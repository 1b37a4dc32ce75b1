"""A denoiser as the prior of an inverse problem.

The error in the part of an image that the measurements do not determine looks like noise. So
denoising alternates with projection onto the measurements, at a falling noise level [1]_.

References
----------
.. [1] Tirer, T. and Giryes, R. (2019). Image restoration by iterative denoising and backward
   projections. IEEE Transactions on Image Processing 28, 1220-1234.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from burnish.core.arrays import Floats
from burnish.core.progress import Progress
from burnish.patches.canvas import Canvas
from burnish.patches.engine import GuidedImage, filter_groups
from burnish.patches.matching import Search
from burnish.patches.shrinkage import Shrinkage
from burnish.simd.stencils import gaussian_smoothed

RANGE = 200.0
"""What an image's range of values is scaled to. Noise levels and thresholds are on this scale."""

Prior = Callable[[Floats, int, float, Progress], Floats]
"""Denoises planes of unit noise, given the round's number and the share of rounds still to come."""

_PLAIN_ROUNDS = 3  # The last rounds are not over-relaxed, so that the result settles.


@dataclass(frozen=True)
class Schedule:
    """The rounds of the iteration. The last three fields cut their number several times over."""

    rounds: int
    sigmas: tuple[float, float]
    """The denoiser's noise level in the first round and in the last."""
    overshoot: float = 1.0
    """Over-relaxation: multiplies what the denoiser changes."""
    momentum: float = 0.0
    feedback: float = 0.0
    """The share of the accumulated residual that is fed back, as in ADMM."""

    def solve(
        self,
        start: Floats,
        project: Callable[[Floats, float], Floats],
        prior: Prior,
        progress: Progress,
    ) -> Floats:
        """Planes that fit the measurements, which `project` restores at a given noise level."""
        estimate = extrapolated = start
        residual = np.zeros_like(start)
        for done, sigma in enumerate(np.geomspace(*self.sigmas, self.rounds).tolist()):
            remaining, share = 1 - done / (self.rounds - 1), progress.step(done, self.rounds)
            denoised = sigma * prior((extrapolated + residual) / sigma, done, remaining, share)
            if done < self.rounds - _PLAIN_ROUNDS:
                denoised = extrapolated + self.overshoot * (denoised - extrapolated)
            previous, estimate = estimate, project(denoised, sigma)
            residual = self.feedback * (residual + estimate - denoised)
            extrapolated = estimate + self.momentum * (estimate - previous)
        return estimate


@dataclass(frozen=True)
class LowRankPrior:
    """Groups of similar patches have few components."""

    search: Search
    blur: float = 1.0
    """The sigma that hides aliasing from patch matching in the first round. It falls to zero."""
    taper: float = 1.0

    def __call__(
        self, planes: Floats, round_index: int, remaining: float, progress: Progress
    ) -> Floats:
        """One pass of the patch engine, with groups from the first of the planes or volumes."""
        volumes = planes.reshape(len(planes), -1, *planes.shape[-2:])
        frames, height, width = volumes.shape[1:]
        search = replace(self.search, phase=round_index, depth=min(self.search.depth, frames))
        short = [(0, max(search.least_side - side, 0)) for side in (height, width)]
        padded = (
            np.pad(volumes, [(0, 0), (0, 0), *short], "symmetric") if np.any(short) else volumes
        )
        canvas = Canvas(*padded.shape[1:])
        unit, flats = canvas.flatten(1), list(map(canvas.flatten, padded))
        sigma = self.blur * remaining
        guide = canvas.flatten(gaussian_smoothed(padded[0], sigma)) if sigma else flats[0]
        channels = [GuidedImage(flat, flat, unit) for flat in flats]
        shrinkage = Shrinkage("pixels", taper=self.taper)
        results = filter_groups(canvas, guide, channels, search, shrinkage, progress)
        kept = [canvas.view(result)[:, :height, :width] for result in results]
        return np.reshape(kept, planes.shape)
